// Sessions under EMIT CHANGES. One whose bounds move is another row of the result, so one row goes
// and one comes.
#include "ops/sessions_parts.h"

typedef struct {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    bool shown[WR_BATCH_ROWS_MAX];
    uint32_t count;
} session_list;

static void list_session(wr_sessions *self, uint32_t id, bool shown, session_list *list) {
    wr_session *found = wr_session_at(self, id);
    if (!id || found->listed || found->key == WR_NONE) return;
    found->listed = true;
    list->ids[list->count] = id;
    list->states[list->count] = wr_session_state(self, id);
    list->shown[list->count++] = shown;
}

static bool begin_revisions(wr_sessions *self, wr_worker *worker, const session_list *list,
                            wr_revisions *revisions) {
    if (!wr_revisions_begin(revisions, &self->op, worker, &self->aggregator, list->states,
                            list->shown, list->count))
        return false;
    wr_batch *rows = revisions->groups;
    uint32_t keys[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < list->count; i++) {
        const wr_session *listed = wr_session_at(self, list->ids[i]);
        keys[i] = listed->key;
        wr_revisions_set_bounds(revisions, i,
                                (wr_bounds){listed->start.time, listed->end, listed->end - 1});
    }
    return wr_table_copy_keys(&self->keys, keys, list->count, rows->columns, 0, rows->size,
                              &rows->arena);
}

// Those that are still the same row stay listed.
static bool end_former(wr_sessions *self, wr_worker *worker, session_list *list) {
    const wr_vector *bounds = self->former.groups->columns + self->op.output.count - 3;
    for (uint32_t i = 0; i < list->count; i++) {
        wr_session *former = wr_session_at(self, list->ids[i]);
        list->states[i] = wr_session_state(self, list->ids[i]);
        former->listed = list->shown[i] = former->key != WR_NONE &&
                                          former->start.time == bounds[0].i64[i] &&
                                          former->end == bounds[1].i64[i];
    }
    return wr_revisions_end(&self->former, &self->op, worker, &self->aggregator, list->states,
                            list->shown);
}

static bool add_eagerly(wr_sessions *self, wr_worker *worker, const wr_batch *in,
                        wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    session_list list;
    list.count = 0;
    if (!wr_sessions_find_keys(self, in, scratch, ids)) return false;
    for (uint32_t i = 0; i < in->count; i++) {
        const wr_neighbours near =
            wr_sessions_joined_by(self, ids[i], wr_sessions_times(self, in)[in->rows[i]]);
        list_session(self, near.at_or_before, true, &list);
        list_session(self, near.after, true, &list);
    }
    if (!begin_revisions(self, worker, &list, &self->former) ||
        !wr_sessions_add_rows(self, in, scratch, ids) || !end_former(self, worker, &list))
        return false;
    list.count = 0;
    for (uint32_t i = 0; i < in->count; i++) list_session(self, ids[i], false, &list);
    for (uint32_t i = 0; i < in->count; i++) wr_session_at(self, ids[i])->listed = false;
    if (!begin_revisions(self, worker, &list, &self->fresh)) return false;
    memset(list.shown, true, list.count);
    return wr_revisions_end(&self->fresh, &self->op, worker, &self->aggregator, list.states,
                            list.shown);
}

// A row can join two sessions, so half a batch is added at a time.
bool wr_sessions_next_changes(wr_sessions *self, wr_worker *worker, wr_batch **out) {
    const wr_grouping *grouping = self->aggregator.grouping;
    for (;;) {
        if (!wr_revisions_next(&self->former, worker, grouping, out) ||
            (!*out && !wr_revisions_next(&self->fresh, worker, grouping, out)))
            return false;
        const wr_batch *in = self->in;
        if (*out || !in) return true;
        const wr_batch part = {.size = in->size,
                               .count = WR_MIN(in->count - self->added, WR_BATCH_ROWS_MAX / 2),
                               .rows = in->rows + self->added,
                               .columns = in->columns};
        self->added += part.count;
        if (self->added == in->count) self->in = NULL;
        wr_arena scratch = {.pool = worker->pool};
        const bool ok = add_eagerly(self, worker, &part, &scratch);
        wr_arena_clear(&scratch);
        if (!ok) return false;
    }
}
