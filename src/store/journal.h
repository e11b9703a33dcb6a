// The logs of a database: numbered sequences of records, each kept in files of its own, and added
// to by commits that are atomic across logs and durable when they return.
//
// Invariants:
//   J1. A reader sees a record only once its commit is on disk, and then all of that commit.
//   J2. Commits are numbered from 1, in the order in which every log has them.
//   J3. A commit that fails leaves no trace, now or after a crash, and later ones may succeed.
#ifndef WR_JOURNAL_H
#define WR_JOURNAL_H

#include "store/copier.h"

typedef struct wr_journal wr_journal;
typedef struct wr_journal_log wr_journal_log;

// Locks the folder, which it makes if need be, and cuts off what no commit finished.
WR_MUST_USE wr_status wr_journal_open(wr_system *system, const char *path, wr_budget *budget,
                                      wr_journal **out, wr_error *err);
void wr_journal_close(wr_journal *journal); // accepts NULL; every log has been released

// Any thread may call what follows. A log that has had no record is empty, and has no file.
WR_MUST_USE wr_status wr_journal_take_log(wr_journal *journal, uint64_t id, wr_journal_log **out,
                                          wr_error *err);
void wr_journal_release_log(wr_journal_log *log); // accepts NULL

// Its files go once it has been released by all. A later commit to it fails.
void wr_journal_drop_log(wr_journal_log *log);

// After opening: drops every log that nobody has taken.
void wr_journal_drop_strays(wr_journal *journal);

// A place in a log is a number of records from its very first, and lasts through trimming.
typedef struct {
    uint8_t kind; // the owner's to number
    wr_str bytes;
    int64_t time;  // the owner's, to trim and seek by: the largest of its rows, say
    uint32_t rows; // the owner's: how many it holds

    // Set by the journal.
    uint64_t place, commit;
    uint64_t rows_before;    // in all earlier records of the log, trimmed or not
    int64_t committed_at_us; // never less than that of an earlier commit
    bool ends_commit;        // in this log
} wr_journal_record;

// ---- Writing

// Records that wait for a commit. Start with {.budget = budget}.
typedef struct {
    wr_budget *budget;
    struct wr_pending_records *records;
    size_t size; // in bytes
} wr_commit;

// Copies the record, and keeps the log.
WR_MUST_USE bool wr_commit_add(wr_commit *commit, wr_journal_log *log, wr_journal_record record);
void wr_commit_clear(wr_commit *commit);

// Commits that wait at the same time share their syncs. Clears it, whatever happens.
WR_MUST_USE wr_status wr_journal_commit(wr_journal *journal, wr_commit *commit, uint64_t *number,
                                        wr_error *err);

// It has counted a commit by the time that its readers are woken.
uint64_t wr_journal_last_commit(wr_journal *journal);

// The wall clock, held back so that no commit which cannot be read yet will have an earlier time.
int64_t wr_journal_clock_us(wr_journal *journal);

// ---- Reading

typedef struct {
    uint64_t first, end;  // places
    uint64_t bytes;       // on disk
    uint64_t rows;        // in all its records ever
    int64_t largest_time; // of all its records ever; INT64_MIN if it has had none
} wr_journal_extent;

wr_journal_extent wr_journal_extent_of(wr_journal_log *log);

// The first place from `first` on at which the largest time so far has reached `time`, or the end.
// *largest_before is that of all records before it, trimmed or not.
WR_MUST_USE wr_status wr_journal_seek(wr_journal_log *log, int64_t time, uint64_t *place,
                                      int64_t *largest_before, wr_error *err);

// One thread's. It keeps the log, and the records from its `held` place on.
typedef struct wr_journal_reader wr_journal_reader;

// `wake` is called after each commit to the log, on any thread, and must not wait; it may be NULL.
// A place of UINT64_MAX is the end. WR_FAILED if the place has been trimmed.
WR_MUST_USE wr_status wr_journal_reader_open(wr_journal_log *log, uint64_t place,
                                             void (*wake)(void *context), void *context,
                                             wr_journal_reader **out, wr_error *err);
void wr_journal_reader_close(wr_journal_reader *reader); // accepts NULL

// The record's bytes are followed by WR_PADDING more, and last until the next call.
WR_MUST_USE wr_status wr_journal_read(wr_journal_reader *reader, wr_journal_record *out,
                                      bool *found, wr_error *err);
uint64_t wr_journal_reader_place(const wr_journal_reader *reader);
uint64_t wr_journal_reader_rows(const wr_journal_reader *reader); // before its place
uint64_t wr_journal_reader_lag(const wr_journal_reader *reader);  // in bytes; any thread

bool wr_journal_has_readers(wr_journal_log *log);

// It holds the place at which it opened, until it is told a later one. If that is beyond its
// own place, it is only there to hold, and reads no more.
void wr_journal_reader_hold(wr_journal_reader *reader, uint64_t place);

// ---- Upkeep

// Frees, a file at a time, the records before `place` that no reader holds. Ends the file that is
// being written if some of it could go, which takes a few syncs.
WR_MUST_USE wr_status wr_journal_trim(wr_journal_log *log, uint64_t place, wr_error *err);

// Between these, which nest, trimming does nothing.
void wr_journal_pause_trimming(wr_journal *journal);
void wr_journal_resume_trimming(wr_journal *journal);

// ---- Copying

// Every log as of one commit. Commits go on, but nothing is trimmed until it is freed.
typedef struct wr_journal_snapshot wr_journal_snapshot;

WR_MUST_USE wr_status wr_journal_snapshot_take(wr_journal *journal, wr_journal_snapshot **out,
                                               wr_error *err);
void wr_journal_snapshot_free(wr_journal_snapshot *snapshot); // accepts NULL

// The folder is new. From the first call until the second has succeeded, opening it is refused.
WR_MUST_USE wr_status wr_journal_start_copy(const wr_copier *copier, const char *path,
                                            wr_error *err);
WR_MUST_USE wr_status wr_journal_finish_copy(const wr_journal_snapshot *snapshot,
                                             const wr_copier *copier, const char *path,
                                             wr_error *err);

#endif
