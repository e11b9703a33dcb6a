// A session is an entry. The keys, their trees and the timers are rebuilt.
#include "ops/group_entries.h"
#include "ops/sessions_parts.h"

enum { SESSION_KIND = WR_INSTALMENT_KIND + 1 };

static bool is_routed(const wr_sessions *self) {
    return wr_sessions_op.key_count(self->op.spec) > 0;
}

static bool is_open(wr_sessions *self, uint32_t id) {
    return id && wr_session_at(self, id)->key != WR_NONE;
}

wr_status wr_sessions_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_sessions *self = (wr_sessions *)op;
    const wr_group_saver to = {saver, &self->aggregator, is_routed(self)};
    uint32_t ids[WR_SAVING_RUN];
    for (uint32_t from = 0, count;
         (count = wr_store_take_unsaved(&self->sessions, &from, WR_SAVING_RUN, ids));) {
        for (uint32_t i = 0; i < count; i++) {
            if (is_open(self, ids[i]))
                wr_prefetch(wr_store_read(&self->keys.entries, wr_session_at(self, ids[i])->key));
        }
        for (uint32_t i = 0; i < count; i++) {
            if (!is_open(self, ids[i])) continue;
            const wr_session *session = wr_session_at(self, ids[i]);
            const char *state = wr_session_state(self, ids[i]);
            wr_buffer *out =
                wr_group_entry_begin(&to, SESSION_KIND, &self->keys, session->key, state);
            wr_put_int(out, session->start.time);
            wr_put_uint(out, (uint64_t)session->end - (uint64_t)session->start.time);
            if (session->deadline)
                wr_put_int(out, wr_deadline_at(&self->deadlines, session->deadline)->due_us);
            wr_instalments_put_rest(&self->aggregator, state, out);
            wr_store_saved(&self->sessions, ids[i], wr_entry_end(saver));
        }
    }
    wr_put_uint(&saver->summary, self->sessions.count - 1);
    wr_put_uint(&saver->summary, self->keys.entries.count);
    if (wr_sessions_time_out(self)) wr_put_int(&saver->summary, self->raised);
    return WR_OK;
}

wr_status wr_sessions_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    wr_sessions *self = (wr_sessions *)op;
    const uint64_t sessions = wr_get_uint(summary);
    self->saved_sessions += (double)sessions;
    self->saved_keys += (double)wr_get_at_most(summary, sessions);
    if (wr_sessions_time_out(self)) self->raised = wr_get_int(summary);
    return WR_OK;
}

static bool has_room_for(wr_sessions *self, uint32_t key, int64_t start, int64_t end) {
    const wr_neighbours near =
        wr_ordered_around(&self->sessions, *(uint32_t *)wr_table_value(&self->keys, key), start);
    return start < end &&
           (!near.at_or_before || wr_session_at(self, near.at_or_before)->end <= start) &&
           (!near.after || end <= wr_session_at(self, near.after)->start.time);
}

// Appending is the faster way, but until the keys are indexed each session takes room for one.
static bool appends_keys(const wr_sessions *self) {
    return self->saved_keys >= self->saved_sessions * 7 / 8;
}

static bool make_room(wr_sessions *self, uint64_t sessions) {
    if (!wr_store_reserve(&self->sessions, sessions)) return false;
    if (appends_keys(self)) return wr_store_reserve(&self->keys.entries, sessions);
    const double keys = (double)sessions * self->saved_keys / self->saved_sessions;
    return wr_table_reserve(&self->keys, (uint64_t)keys);
}

static bool find_keys(wr_sessions *self, wr_keys keys, uint32_t count, uint32_t *ids) {
    return appends_keys(self) ? wr_table_append(&self->keys, keys, 0, count, ids)
                              : wr_table_find_or_add(&self->keys, keys, wr_all_rows, count, ids);
}

static bool restore_sessions(wr_sessions *self, const wr_entries *entries, wr_arena *scratch) {
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_vector *columns;
    wr_keys keys;
    if ((!self->keys.entries.count && !make_room(self, wr_group_entries_room(entries))) ||
        !wr_group_entries_get_keys(entries, &self->aggregator.keys, is_routed(self), scratch,
                                   &columns, &keys) ||
        !find_keys(self, keys, entries->count, ids))
        return false;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const int64_t start = wr_get_int(in), end = (int64_t)((uint64_t)start + wr_get_uint(in));
        if (!wr_cursor_check(in, start > INT64_MIN && end > self->raised &&
                                     has_room_for(self, ids[i], start, end)))
            return true;
        ids[i] = wr_sessions_start(self, ids[i], start, end);
        if (!ids[i] ||
            (wr_sessions_time_out(self) &&
             !wr_sessions_set_deadline(self, ids[i], wr_get_deadline(in, self->new_due_us))))
            return false;
        wr_store_saved(&self->sessions, ids[i], entries->receipts[i]);
    }
    char *states[WR_BLOCK_ENTRIES_MAX];
    for (uint32_t i = 0; i < entries->count; i++) states[i] = wr_session_state(self, ids[i]);
    return wr_instalments_get_rest(&self->aggregator, states, entries->cursors, entries->count,
                                   scratch);
}

wr_status wr_sessions_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_sessions *self = (wr_sessions *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool ok;
    switch (entries->kind) {
    case WR_INSTALMENT_KIND:
        ok = wr_instalments_restore(&self->aggregator, entries, &scratch);
        break;
    case SESSION_KIND: ok = restore_sessions(self, entries, &scratch); break;
    default: ok = wr_group_entries_refuse(entries);
    }
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// An appended key has one session.
static bool move_session(void *context, uint32_t from_key, uint32_t to_key) {
    wr_sessions *self = context;
    const uint32_t id = wr_load_u32(wr_table_read(&self->keys, from_key));
    wr_session *moved = wr_session_at(self, id);
    if (!has_room_for(self, to_key, moved->start.time, moved->end)) return false;
    moved->key = to_key;
    wr_ordered_insert(&self->sessions, wr_table_value(&self->keys, to_key), id);
    return true;
}

wr_status wr_sessions_restored(wr_op *op, wr_worker *worker) {
    wr_sessions *self = (wr_sessions *)op;
    WR_TRY(wr_instalments_restored(&self->aggregator));
    if (wr_sessions_time_out(self))
        WR_TRY(wr_op_status(worker, wr_deadlines_sort(&self->deadlines) &&
                                        wr_sessions_close_until(self, self->raised)));
    if (appends_keys(self)) WR_TRY(wr_table_index(&self->keys, move_session, self, worker->err));
    return wr_op_status(worker, wr_sessions_restore_key_timers(self, worker->pool));
}
