// The inside of a source's state, for the files that save and restore it.
#ifndef WR_SOURCE_SAVED_H
#define WR_SOURCE_SAVED_H

#include "connect/bookmark.h"
#include "runtime/source.h"

// These numbers are stored.
enum {
    WR_PARTITION_ENTRY = 0,
    WR_FILE_ENTRY = 1,
    WR_FORMER_HEAD_ENTRY = 2,
    WR_POSITION_ENTRY = 3,
    WR_KEYED_WATERMARK_ENTRY = 4,
    WR_PROMISE_COUNTS_ENTRY = 5,
    WR_PROMISE_ENTRY = 6,
};

static inline bool wr_is_promise_entry(uint8_t kind) {
    return kind == WR_PROMISE_COUNTS_ENTRY || kind == WR_PROMISE_ENTRY;
}

typedef struct {
    uint64_t id;
    wr_kind kind;
    int64_t watermark; // that the source had promised
    int64_t highest, first, largest, slack_needed;
} wr_saved_mark;

typedef struct {
    uint64_t next_partition;
    int64_t now_us;
    wr_str layout; // the latest of followed files; may be empty

    // Only for describing.
    uint64_t files, finished_files;
    wr_str name; // of the file that was read last
    uint64_t line;

    wr_cursor marks; // at each in turn
} wr_source_summary;

// Borrows from the cursor, and leaves it done or bad.
wr_source_summary wr_get_source_summary(wr_cursor *in);
wr_saved_mark wr_get_saved_mark(wr_cursor *in);

// Checks that a column of this kind could have the time, or that watermark.
int64_t wr_get_saved_time(wr_cursor *in, wr_kind kind);

// ---- source_restore.c

// Opens the partitions and files as plan.saved has them.
WR_MUST_USE wr_status wr_source_restore(wr_source *source, wr_error *err);

#endif
