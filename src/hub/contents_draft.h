// The inside of contents, and what their writer may do. Rows here are as in data/row_codec.h.
#ifndef WR_CONTENTS_DRAFT_H
#define WR_CONTENTS_DRAFT_H

#include "base/buffer.h"
#include "hub/contents.h"
#include "hub/generation.h"
#include "hub/hub.h"
#include "hub/records.h"

// docs/state-format/contents.md. Changes are of kind WR_RECORD_ROWS.
enum { WR_RECORD_COPY_START = WR_RECORD_OWNERS, WR_RECORD_COPY_ROWS, WR_RECORD_MARK };

typedef struct {
    wr_stored_row *row;
    int64_t weight; // 1 or -1
} wr_row_change;

// The rows as one commit left them.
typedef struct {
    uint64_t commit;
    uint64_t version, count; // for a wr_row_walk
} wr_contents_version;

struct wr_contents {
    atomic_uint references;
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;
    wr_journal *journal;
    wr_journal_log *log;
    wr_schema columns;
    bool *is_key; // for each column; NULL with no primary key
    bool remembers;

    // The writer's.
    uint64_t draft_version;
    WR_ARRAY(wr_row_change) draft;
    size_t staged; // of those, that are in a commit
    wr_buffer row, key, record;
    uint64_t copies;            // ever written
    uint64_t logged;            // rows in the log, from the start of the latest copy
    struct wr_table_edit *edit; // that will end the draft of a table, or NULL

    // What has been committed. The writer reads these without the lock.
    pthread_mutex_t lock;
    wr_generation *rows;
    wr_contents_version now;
    WR_ARRAY(wr_contents_version) earlier; // oldest first
    size_t readable; // how many of those, from the newest back, can still be read
    uint64_t live_count, place, copy_place;
    bool is_staged; // so the log may be ahead of `place`, until `settled`
    pthread_cond_t settled;
};

// ---- contents.c. Here false means that memory ran out, and that this call changed nothing.

// The row lasts until the next such call.
WR_MUST_USE bool wr_contents_encode(wr_contents *contents, const wr_vector *columns, uint32_t slot,
                                    wr_str *row);

// *out is the row that has this one's primary key, or with no key is the same; or NULL.
WR_MUST_USE bool wr_contents_find(wr_contents *contents, wr_str row, wr_stored_row **out);

WR_MUST_USE bool wr_contents_add(wr_contents *contents, wr_str row);
WR_MUST_USE bool wr_contents_remove(wr_contents *contents, wr_stored_row *row);
WR_MUST_USE bool wr_contents_remove_all(wr_contents *contents); // may fail after removing some

// Each ends the draft, after which a stored row may have moved. The first is for one that was
// staged whole, in the commit of that number.
void wr_contents_accept(wr_contents *contents, uint64_t commit);
void wr_contents_revert(wr_contents *contents);

// A batch of these rows, with `spare` more columns; or NULL.
WR_MUST_USE wr_batch *wr_contents_decode(const wr_contents *contents, const char *const *rows,
                                         uint32_t count, uint32_t spare, wr_pool *pool);

// ---- contents_object.c

// For one that is growing: it may take as much memory as all contents together leave free.
WR_MUST_USE wr_status wr_contents_check_room(const wr_object *object, wr_error *err);

// ---- contents_snapshot.c

// With the draft as it is now.
WR_MUST_USE wr_status wr_snapshot_of_draft(wr_contents *contents, wr_snapshot **out, wr_error *err);

// Of just this row, which may be NULL.
WR_MUST_USE wr_status wr_snapshot_of_row(wr_contents *contents, const wr_stored_row *row,
                                         wr_snapshot **out, wr_error *err);

// ---- contents_log.c

WR_MUST_USE wr_status wr_contents_replay(wr_contents *contents, wr_error *err);

// Adds the changes of the draft that are not yet in the commit.
WR_MUST_USE wr_status wr_contents_stage(wr_contents *contents, wr_commit *commit, wr_error *err);

WR_MUST_USE bool wr_contents_stage_mark(wr_contents *contents, uint64_t checkpoint,
                                        wr_commit *commit);

// With no draft: if the log has grown to twice the rows, writes a copy of them, with a mark after
// it unless `checkpoint` is 0, and trims what came before.
WR_MUST_USE wr_status wr_contents_compact(wr_contents *contents, uint64_t checkpoint,
                                          wr_error *err);

// WR_FAILED, with a message that says so.
wr_status wr_contents_damaged(wr_error *err);

#endif
