// Finds again, among what an input's path leads to now, the files that an earlier run was reading.
#ifndef WR_CONNECT_RESUME_H
#define WR_CONNECT_RESUME_H

#include "connect/bookmark.h"

typedef struct {
    wr_input *input;
    wr_bookmarks saved; // by number
    wr_ledger *ledger;  // for those that are forgotten, which get a receipt of 0
    wr_arena *scratch;
    uint64_t next_partition;
    int64_t saved_at_us; // on the wall clock
    bool resets_changed;
    bool may_be_rotated; // although it is not followed
    bool has_ended;      // so nothing more is read
} wr_resumption;

// Attaches the saved bookmarks to their parts, and gives the other parts new partitions. Refuses a
// file that has changed, and a gap. Writes nothing.
WR_MUST_USE wr_status wr_input_resume(wr_resumption *resumption, wr_error *err);

// ---- For the files of this folder

WR_MUST_USE wr_status wr_follower_resume(wr_resumption *resumption, wr_error *err);

// Does nothing unless a file that rotation has named is to be read.
WR_MUST_USE wr_status wr_resume_rotated(wr_resumption *resumption, bool *was_rotated,
                                        wr_error *err);

void wr_resumption_forget(wr_resumption *resumption, wr_bookmark *bookmark);
void wr_resumption_forget_unfound(wr_resumption *resumption);

// No file that was written after the checkpoint has an earlier time.
int64_t wr_resumption_saved_at_ns(const wr_resumption *resumption);

// A path that is no glob has one partition, whatever file it names in this run.
static inline uint64_t wr_resumption_only_partition(const wr_resumption *resumption) {
    return WR_MAX(resumption->next_partition, 1) - 1;
}

// The error is set. This adds the hint and fails or, if changes are reset, warns and is WR_OK.
// `outcome` completes "--reset-changed ...".
WR_MUST_USE wr_status wr_resumption_refuse(const wr_resumption *resumption, const char *remedy,
                                           const char *outcome, wr_error *err);

#endif
