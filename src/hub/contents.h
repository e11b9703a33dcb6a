// The rows of a table or a materialized view. They are in memory, and in the object's log as
// weighted changes and now and then a copy of them all, from which a restart rebuilds them.
//
// There is one writer at a time: the session that holds hub->changing, or the view's job. Its
// changes form a draft, which no other thread sees until it has been committed.
//
// Invariants:
//   C1. A snapshot holds whole commits, and is the sum of the changes before its place in the log.
//   C2. Taking a snapshot copies nothing, and reading one holds back no writer.
#ifndef WR_CONTENTS_H
#define WR_CONTENTS_H

#include "data/batch.h"
#include "store/journal.h"

typedef struct wr_contents wr_contents;

// Rebuilds them from the log, which it borrows. Copies the columns and `key`, which lists those of
// a primary key. A table `remembers` its latest versions.
WR_MUST_USE wr_status wr_contents_load(wr_journal *journal, wr_journal_log *log, wr_schema columns,
                                       const uint32_t *key, uint32_t key_count, bool remembers,
                                       wr_budget *budget, wr_contents **out, wr_error *err);

// Objects that replace each other may share them. Releasing accepts NULL.
wr_contents *wr_contents_retain(wr_contents *contents);
void wr_contents_release(wr_contents *contents);

typedef struct {
    uint64_t rows, bytes; // in memory
    uint64_t commit;      // the last that changed them, or 0
} wr_contents_figures;

wr_contents_figures wr_contents_figures_of(wr_contents *contents);

// On any thread: frees the records before the latest copy that no reader holds.
WR_MUST_USE wr_status wr_contents_trim(wr_contents *contents, wr_error *err);

// ---- Reading, on any thread

typedef struct wr_snapshot wr_snapshot;

// Keeps the contents. With `changes`, also opens a reader of the log at the snapshot's place; see
// wr_journal_reader_open() for `wake`.
WR_MUST_USE wr_status wr_snapshot_take(wr_contents *contents, void (*wake)(void *context),
                                       void *context, wr_journal_reader **changes,
                                       wr_snapshot **out, wr_error *err);

// Of a table as it was after that commit; or if that has been forgotten, as soon after as is known.
WR_MUST_USE wr_status wr_snapshot_take_as_of(wr_contents *contents, uint64_t commit,
                                             wr_snapshot **out, wr_error *err);

// Whether a snapshot whose wr_snapshot_commit() is `had` does as well as that would.
bool wr_contents_is_as_of(wr_contents *contents, uint64_t had, uint64_t commit);

// The commit of a table's first change after that one, as far as it remembers.
uint64_t wr_contents_change_after(wr_contents *contents, uint64_t commit);

void wr_snapshot_close(wr_snapshot *snapshot); // accepts NULL

uint64_t wr_snapshot_commit(const wr_snapshot *snapshot); // as in wr_contents_figures

// Up to `most` rows, oldest first, with no weights; or NULL after the last. A row that is there
// twice comes twice. The batch has `spare` more columns, which are yet to be set.
WR_MUST_USE wr_status wr_snapshot_next(wr_snapshot *snapshot, wr_pool *pool, uint32_t most,
                                       uint32_t spare, wr_batch **out, wr_error *err);

// For one who follows the log: the record's changes, with weights of 1 and -1 and `spare` more
// columns; or NULL if it has none, as with a copy. Within a commit, no row is taken back before it
// has been given.
WR_MUST_USE wr_status wr_contents_read_changes(const wr_contents *contents,
                                               const wr_journal_record *record, wr_pool *pool,
                                               uint32_t spare, wr_batch **out, wr_error *err);

#endif
