// What the journal's files share.
//
// One thread at a time leads. Only the leader adds to a log's files or writes the marker.
//
// Invariants:
//   P1. A group of commits is written only when all before it is synced, and what failed has been
//       cut off. So only the last group, in a log's last segment, can be unfinished.
//   P2. A segment gets its name only once its head is synced.
//   P3. A log's segments go oldest first, and the last only when the log is dropped.
#ifndef WR_JOURNAL_PARTS_H
#define WR_JOURNAL_PARTS_H

#include "store/journal.h"
#include "store/journal_format.h"
#include "store/place.h"

#include <pthread.h>

#define WR_MARKER_NAME "commits"
#define WR_SEGMENT_NAME "%" PRIu64 "-%" PRIu64 ".log"
#define WR_DRAFT_NAME "%" PRIu64 ".draft"

enum {
    WR_JOURNAL_NAME_BYTES_MAX = 48,
    WR_SEGMENT_BYTES = 16 << 20, // no group starts beyond this
    WR_DRAFT_BYTES_MIN = 4 << 20,
    WR_SYNC_STRIDE_BYTES = 4 << 20, // more that is unsynced would delay other files' syncs
    WR_TAIL_BYTES = 64 << 10,
};

typedef struct {
    wr_log_totals before;
    uint64_t size;         // up to the end of its last commit
    uint64_t bytes_before; // in the log, since the journal was opened
} wr_segment_file;

typedef struct wr_pending_records wr_pending_records;

struct wr_journal_log {
    wr_journal *journal;
    uint64_t id;

    // Under the journal's `lock`. Only the leader changes `totals`.
    size_t takers;
    bool is_dropped;
    WR_ARRAY(wr_segment_file) segments;
    size_t trimmed; // so many segments are out of use, but still have files
    wr_log_totals totals;
    wr_journal_reader *readers; // changed under `wake_lock` too

    // A ring with the last segment's last `tail_size` bytes, while there are readers.
    char *tail;
    size_t tail_size;

    pthread_mutex_t wake_lock;

    // The leader's.
    int file;         // of the last segment, or -1
    uint64_t size;    // of the last segment, as in `segments`; 0 if there is none
    uint64_t written; // beyond `size` while a group is unfinished
    uint64_t filled;  // with zeros, up to here
    wr_pending_records *first_part, *last_part;
    wr_journal_log *next_touched;
};

struct wr_journal {
    wr_system *system;
    wr_budget *budget;
    char path[PATH_MAX - WR_JOURNAL_NAME_BYTES_MAX];
    int folder;
    atomic_uint_fast64_t last_commit, drafts;

    pthread_mutex_t lock; // never held while the disk is waited for
    WR_ARRAY(wr_journal_log *) logs;
    size_t trimming_pauses;
    int64_t clock_us;      // never goes back
    bool clock_is_stopped; // at the time of the group that is being written

    pthread_mutex_t trim_lock; // held while trimmed files are removed

    pthread_mutex_t queue_lock;
    struct wr_journal_turn *first_turn, *last_turn; // that wait
    size_t lone_turns;                              // of those, how many must be alone in a group
    bool is_led;

    // The leader's.
    int marker_file;
    uint64_t marker_turn;
    int64_t last_commit_at_us;
    wr_journal_log *touched; // by the group; after it, those that are still to be cut
    bool marker_is_in_doubt, names_are_in_doubt;
    char *scratch; // of WR_TAIL_BYTES
};

typedef struct wr_record_chunk {
    struct wr_record_chunk *next;
    size_t size, capacity;
    char bytes[];
} wr_record_chunk;

// A commit's part for one log.
struct wr_pending_records {
    wr_pending_records *next;
    wr_journal_log *log;
    wr_record_chunk *first, *last;
    wr_frame_head frame;
    int64_t largest_time;

    // A large part is written to a file of its own before its turn comes, to become a segment.
    uint64_t draft; // its number, or 0
    int draft_file;

    wr_pending_records *next_in_log; // in its group
};

// ---- journal_files.c

typedef struct {
    char text[PATH_MAX];
} wr_journal_path;

// `folder` is no longer than a journal's `path`.
WR_PRINTF(2, 3) wr_journal_path wr_journal_path_in(const char *folder, const char *format, ...);
wr_journal_path wr_segment_path(const wr_journal_log *log, uint64_t place);

// For what a call to the system has returned.
void wr_journal_set_refused(int code, const char *action, const char *path, wr_error *err);
WR_MUST_USE static inline wr_status wr_journal_check(int code, const char *action, const char *path,
                                                     wr_error *err) {
    if (!code) return WR_OK;
    wr_journal_set_refused(code, action, path, err);
    return WR_FAILED;
}

WR_PRINTF(3, 4)
void wr_journal_set_damaged(const char *path, wr_error *err, const char *fault, ...);
#define WR_JOURNAL_DAMAGED(...) (wr_journal_set_damaged(__VA_ARGS__), WR_FAILED)

// Refuses the head of a segment or a marker if a newer Weir wrote it.
WR_MUST_USE wr_status wr_journal_check_version(uint64_t version, const char *path, wr_error *err);

int wr_write_at(wr_system *system, int file, uint64_t offset, wr_str bytes);

// Fills all of `into`: a file that is too short is damaged.
WR_MUST_USE wr_status wr_journal_read_at(wr_system *system, int file, const char *path,
                                         uint64_t offset, void *into, size_t size, wr_error *err);

// For a folder that has none. The caller syncs the folder.
WR_MUST_USE wr_status wr_journal_make_marker(wr_system *system, const char *folder,
                                             wr_journal_marker marker, wr_error *err);

// For the leader. After a failure, the next call overwrites the same slot.
WR_MUST_USE wr_status wr_journal_mark(wr_journal *journal, wr_journal_marker marker, wr_error *err);

static inline wr_journal_marker wr_journal_marker_now(wr_journal *journal) {
    return (wr_journal_marker){.settled = journal->last_commit,
                               .settled_at_us = journal->last_commit_at_us};
}

// ---- journal.c

// Finds or makes it, under `lock`. NULL for want of memory.
wr_journal_log *wr_journal_log_for(wr_journal *journal, uint64_t id);
void wr_journal_keep_log(wr_journal_log *log); // which the caller has already

static inline wr_segment_file *wr_last_segment(const wr_journal_log *log) {
    return &log->segments.items[log->segments.count - 1];
}

static inline uint64_t wr_log_first_place(const wr_journal_log *log) {
    return log->segments.count ? log->segments.items[log->trimmed].before.place : 0;
}

static inline uint64_t wr_log_bytes_ever(const wr_journal_log *log) {
    if (!log->segments.count) return 0;
    return wr_last_segment(log)->bytes_before + wr_last_segment(log)->size;
}

// ---- journal_recover.c

WR_MUST_USE wr_status wr_journal_recover(wr_journal *journal, wr_error *err);

// ---- journal_commit.c

// Runs `act` as the leader.
typedef wr_status wr_leader_act(wr_journal *journal, void *context, wr_error *err);
WR_MUST_USE wr_status wr_journal_lead(wr_journal *journal, wr_leader_act *act, void *context,
                                      wr_error *err);

// ---- journal_write.c

// Any thread.
WR_MUST_USE wr_status wr_journal_write_draft(wr_pending_records *part, wr_error *err);
void wr_journal_discard_draft(wr_pending_records *part);

// The rest are for the leader. This one takes back what a failure has left, if anything.
WR_MUST_USE wr_status wr_journal_repair(wr_journal *journal, wr_error *err);

// Starts a new segment, after a repair.
WR_MUST_USE wr_status wr_journal_roll(wr_journal_log *log, wr_error *err);

// After a repair, makes a group of commits, whose numbers and time are in their frames, and ends
// it. A commit with a draft is alone in its group.
void wr_journal_add_to_group(wr_pending_records *part);
WR_MUST_USE wr_status wr_journal_write_group(wr_journal *journal, wr_journal_marker after,
                                             wr_error *err);

// ---- journal_read.c

// These two are called under `lock`.
void wr_log_add_to_tail(wr_journal_log *log, uint64_t offset, wr_str bytes);
uint64_t wr_log_least_held(const wr_journal_log *log); // UINT64_MAX if it has no reader

void wr_log_wake_readers(wr_journal_log *log);

// ---- journal_upkeep.c

// Of a dropped log that nobody has. If this fails, the next opening finds a stray.
WR_MUST_USE wr_status wr_log_remove_files(wr_journal_log *log, wr_error *err);

#endif
