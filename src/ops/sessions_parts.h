// What the sessions operator's files share.
#ifndef WR_SESSIONS_PARTS_H
#define WR_SESSIONS_PARTS_H

#include "ops/due_keys.h"
#include "ops/revisions.h"
#include "ops/sessions.h"
#include "state/deadlines.h"
#include "state/ordered.h"
#include "state/table_search.h"
#include "state/wheel.h"

typedef struct {
    wr_ordered_node start;
    int64_t end;            // the last time plus the gap
    uint32_t key;           // WR_NONE once merged away
    uint32_t listed : 1;    // among those whose changes are being worked out
    uint32_t deadline : 31; // with a TIMEOUT; else 0
} wr_session;               // followed by its state

typedef struct {
    wr_op op;
    wr_aggregator aggregator;
    wr_table keys; // to the root of the key's sessions
    wr_store sessions;
    wr_wheel timers;
    size_t emitted;     // of the timers that have fired, which are those of ended sessions
    bool leaves_timers; // those sessions were ended by a punctuation, and still have theirs
    wr_ids merged;      // without timers: the records to free once their changes have been given
    wr_due_keys due;    // open only under PER

    double saved_sessions, saved_keys; // while restoring: what all lanes had

    // If eager: the changes to the sessions that were there, and then those with new bounds.
    wr_revisions former, fresh;
    const wr_batch *in;
    uint32_t added; // of its live rows

    // With a TIMEOUT.
    wr_deadlines deadlines;
    int64_t raised;     // the watermark, as far as timeouts have taken it
    int64_t new_due_us; // of a session that starts now
    wr_batch *admitted; // the pushed rows that are not behind that watermark
} wr_sessions;

static inline bool wr_sessions_time_out(const wr_sessions *self) {
    return ((const wr_sessions_spec *)self->op.spec)->timeout_us > 0;
}

// Without, no watermark of the stream's comes to fire them.
static inline bool wr_sessions_have_timers(const wr_sessions *self) {
    return ((const wr_sessions_spec *)self->op.spec)->watermarked || wr_sessions_time_out(self);
}

// Whoever changes a session's bounds or state takes it from wr_session_edit(), so it is saved
// again.
static inline wr_session *wr_session_at(wr_sessions *self, uint32_t id) {
    return wr_store_relink(&self->sessions, id);
}

static inline wr_session *wr_session_edit(wr_sessions *self, uint32_t id) {
    return wr_store_edit(&self->sessions, id);
}

static inline char *wr_session_state(wr_sessions *self, uint32_t id) {
    return (char *)wr_session_at(self, id) + sizeof(wr_session);
}

static inline int64_t wr_session_end_after(const wr_sessions *self, int64_t time) {
    return wr_add_clamped(time, ((const wr_sessions_spec *)self->op.spec)->gap);
}

// The sessions on either side that a row would join, or 0.
static inline wr_neighbours wr_sessions_joined_by(wr_sessions *self, uint32_t key, int64_t time) {
    wr_neighbours near =
        wr_ordered_around(&self->sessions, *(uint32_t *)wr_table_value(&self->keys, key), time);
    if (time >= wr_session_at(self, near.at_or_before)->end) near.at_or_before = 0;
    if (wr_session_at(self, near.after)->start.time >= wr_session_end_after(self, time))
        near.after = 0;
    return near;
}

static inline const int64_t *wr_sessions_times(const wr_sessions *self, const wr_batch *in) {
    return in->columns[((const wr_sessions_spec *)self->op.spec)->time].i64;
}

// Adds an empty one, which overlaps none of its key's. 0 if memory ran out.
WR_MUST_USE uint32_t wr_sessions_start(wr_sessions *self, uint32_t key, int64_t time, int64_t end);

// The first sets ids[i] to the i-th live row's key, and the second replaces that by its session.
WR_MUST_USE bool wr_sessions_find_keys(wr_sessions *self, const wr_batch *in, wr_arena *scratch,
                                       uint32_t *ids);
WR_MUST_USE bool wr_sessions_add_rows(wr_sessions *self, const wr_batch *in, wr_arena *scratch,
                                      uint32_t *ids);

// If eager: adds the pushed rows, as far as it takes to yield some of their changes.
WR_MUST_USE bool wr_sessions_next_changes(wr_sessions *self, wr_worker *worker, wr_batch **out);

// Has the sessions that end by a watermark emitted, and promises it.
WR_MUST_USE bool wr_sessions_close_until(wr_sessions *self, int64_t watermark);

// ---- sessions_timeout.c

WR_MUST_USE bool wr_sessions_set_deadline(wr_sessions *self, uint32_t id, int64_t due_us);
void wr_sessions_merge_deadlines(wr_sessions *self, uint32_t into, uint32_t from);

// Refuses the rows that a timeout has made late. The caller releases the others; NULL if memory ran
// out.
WR_MUST_USE wr_batch *wr_sessions_admit(wr_sessions *self, wr_worker *worker, wr_batch *in);

int64_t wr_sessions_due_us(const wr_op *op);
wr_status wr_sessions_tick(wr_op *op, wr_worker *worker, int64_t now_us);

// ---- sessions_keyed.c

// Under PER, sets the timers of the keys of these rows, each of which has started a session.
WR_MUST_USE bool wr_sessions_set_key_timers(wr_sessions *self, wr_timed_rows rows,
                                            const uint32_t *keys, wr_pool *pool);
WR_MUST_USE bool wr_sessions_restore_key_timers(wr_sessions *self, wr_pool *pool);

wr_status wr_sessions_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns);
wr_table *wr_sessions_key_table(wr_op *op);
wr_status wr_sessions_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted);

// ---- sessions_state.c

wr_status wr_sessions_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_sessions_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary);
wr_status wr_sessions_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_sessions_restored(wr_op *op, wr_worker *worker);

#endif
