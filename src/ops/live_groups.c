#include "ops/live_groups.h"

typedef struct {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *states[WR_BATCH_ROWS_MAX];
    bool shown[WR_BATCH_ROWS_MAX];
    int64_t instants[WR_BATCH_ROWS_MAX]; // if the operator is timed
    uint32_t count;
} group_list;

static wr_live_group *group_at(wr_live_groups *self, uint32_t id) {
    return wr_table_value(&self->table, id);
}

static size_t key_fields_size(const wr_live_groups *self) {
    return (self->spec->grouping.key_count + 1) * sizeof(wr_field);
}

bool wr_live_groups_open(wr_live_groups *self, const wr_op *op) {
    const wr_live_aggregate_spec *spec = op->spec;
    self->op = op;
    self->spec = &spec->groups;
    self->eager = spec->eager;
    wr_store_init(&self->closings, sizeof(wr_sequence_node), op->budget);
    self->key_fields = wr_alloc(op->budget, key_fields_size(self));
    if (!self->key_fields || !wr_aggregator_open(&self->aggregator, op, &self->spec->grouping))
        return false;
    uint32_t count = self->spec->grouping.key_count;
    for (uint32_t i = 0; i < count; i++) self->key_fields[i] = op->input.fields[i];
    if (self->spec->windows) self->key_fields[count++] = (wr_field){.type = WR_TYPE(WR_BIGINT)};
    self->keys = wr_key_layout_of((wr_schema){self->key_fields, count});
    wr_table_init(&self->table, &self->keys, sizeof(wr_live_group) + self->aggregator.state_size,
                  self->aggregator.heap, op->budget);
    wr_store_track(&self->table.entries, op->ledger);
    return wr_store_add(&self->closings) == 0 &&
           (self->eager || wr_floors_open(&self->floors, self->spec, op->budget));
}

void wr_live_groups_close(wr_live_groups *self) {
    for (size_t i = 0; i < self->touched.count; i++)
        wr_revisions_clear(&self->touched.items[i].revisions);
    WR_ARRAY_FREE(self->op->budget, &self->touched);
    wr_floors_close(&self->floors);
    wr_store_destroy(&self->closings);
    wr_table_destroy(&self->table);
    wr_aggregator_close(&self->aggregator);
    wr_free(self->op->budget, self->key_fields, key_fields_size(self));
}

bool wr_live_groups_has(const wr_live_groups *self, uint32_t id) {
    return ((const wr_live_group *)wr_table_read(&self->table, id))->shown;
}

bool wr_live_groups_schedule(wr_live_groups *self, uint32_t id) {
    const wr_aggregate_spec *spec = self->spec;
    wr_scalar time;
    if (!spec->watermarked || !wr_table_key_value(&self->table, id, spec->time, &time)) return true;
    const uint32_t closing = wr_store_add(&self->closings);
    if (closing == WR_NONE) return false;
    *(wr_sequence_node *)wr_store_edit(&self->closings, closing) =
        (wr_sequence_node){.owner = id, .order = spec->windows ? time.i64 - 1 : time.i64};
    wr_sequence_insert(&self->closings, &self->by_closing, group_at(self, id)->closing = closing);
    return true;
}

static void drop_group(wr_live_groups *self, uint32_t id) {
    wr_live_group *dropped = group_at(self, id);
    wr_aggregator_release(&self->aggregator, (char *[]){dropped->states}, 1);
    if (dropped->closing) {
        wr_sequence_remove(&self->closings, &self->by_closing, dropped->closing);
        wr_store_remove(&self->closings, dropped->closing);
    }
    *dropped = (wr_live_group){0};
    wr_table_remove(&self->table, id);
}

uint32_t wr_live_groups_passed(const wr_live_groups *self, int64_t watermark, uint32_t *ids,
                               uint32_t room) {
    const wr_windows *windows = self->spec->windows;
    const int64_t open = windows ? wr_windows_unit_of(windows, watermark) : watermark;
    uint32_t count = 0;
    for (uint32_t id = wr_sequence_first(&self->closings, self->by_closing); id && count < room;
         id = wr_sequence_next(&self->closings, self->by_closing, id)) {
        const wr_sequence_node *closing = wr_sequence_node_of(&self->closings, id);
        if (closing->order >= open) break;
        ids[count++] = closing->owner;
    }
    return count;
}

// ---- Before the rows are added

// Sets ids[i] to the group of the i-th live row, and lists those that were not yet touched.
static bool touch_groups(wr_live_groups *self, const wr_batch *in, const int64_t *ends,
                         wr_arena *scratch, uint32_t *ids, group_list *list) {
    const uint32_t key_count = self->spec->grouping.key_count;
    const uint32_t count = wr_live_groups_are_one(self) ? WR_MAX(in->count, 1) : in->count;
    wr_vector *columns = in->columns;
    if (ends) {
        if (!(columns = WR_NEW_RAW(scratch, wr_vector, key_count + 1))) return false;
        memcpy(columns, in->columns, key_count * sizeof *columns);
        columns[key_count] = (wr_vector){.type = WR_TYPE(WR_BIGINT), .i64 = (int64_t *)ends};
    }
    wr_keys keys;
    if (!wr_keys_build(&self->keys, columns, in->rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&self->table, keys, wr_all_rows, count, ids))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        wr_live_group *found = group_at(self, ids[i]);
        if (found->touched) continue;
        found->touched = true;
        if (!found->shown && !wr_live_groups_schedule(self, ids[i])) return false;
        if (self->op->is_timed)
            list->instants[list->count] = in->count ? in->instants[in->rows[i]] : WR_DAWN;
        list->ids[list->count] = ids[i];
        list->states[list->count] = found->states;
        list->shown[list->count++] = found->shown;
    }
    return true;
}

// With windows, the key's last column turns into the three bounds.
static bool fill_keys(wr_live_groups *self, const group_list *list, wr_revisions *revisions) {
    wr_batch *out = revisions->groups;
    const uint32_t key_count = self->spec->grouping.key_count, count = list->count;
    wr_vector *keys = WR_NEW_RAW(&out->arena, wr_vector, key_count + 1);
    int64_t *ends = WR_NEW_RAW(&out->arena, int64_t, self->spec->windows ? count : 0);
    if (!keys || !ends) return false;
    memcpy(keys, out->columns, key_count * sizeof *keys);
    keys[key_count] = (wr_vector){.type = WR_TYPE(WR_BIGINT), .i64 = ends};
    if (!wr_table_copy_keys(&self->table, list->ids, count, keys, 0, count, &out->arena))
        return false;
    memcpy(out->columns, keys, key_count * sizeof *keys);
    wr_bounds bounds = {0};
    for (uint32_t i = 0; self->spec->windows && i < count; i++) {
        if (i == 0 || ends[i] != ends[i - 1])
            bounds = wr_windows_bounds(self->spec->windows, ends[i]);
        wr_revisions_set_bounds(revisions, i, bounds);
    }
    return true;
}

static bool note_old_rows(wr_live_groups *self, wr_worker *worker, const group_list *list) {
    if (!WR_ARRAY_PUSH(self->op->budget, &self->touched, (wr_touched_groups){0})) return false;
    wr_touched_groups *noted = &self->touched.items[self->touched.count - 1];
    if (!wr_revisions_begin(&noted->revisions, self->op, worker, &self->aggregator, list->states,
                            list->shown, list->count))
        return false;
    wr_batch *rows = noted->revisions.groups;
    noted->ids = wr_arena_copy(&rows->arena, list->ids, list->count * sizeof *list->ids);
    if (self->op->is_timed && !(rows->instants = wr_arena_copy(&rows->arena, list->instants,
                                                               list->count * sizeof(int64_t))))
        return false;
    return noted->ids && fill_keys(self, list, &noted->revisions);
}

// ---- Adding them

static bool add_weighted(wr_live_groups *self, wr_worker *worker, const wr_batch *in,
                         char *const *states, wr_arena *scratch) {
    // After a bad deletion the rows go one by one, so that many of them cost no more than that.
    for (uint32_t at = 0, stride = in->count; at < in->count && !self->stopped;) {
        const uint32_t count = WR_MIN(stride, in->count - at), end = at + count;
        uint32_t applied;
        if (!wr_aggregator_change(&self->aggregator, states + at, in, at, count, scratch, &applied))
            return false;
        for (; applied; applied--, at++) {
            wr_live_group *changed = (wr_live_group *)(void *)states[at] - 1;
            const int64_t rows = changed->rows + in->weights[in->rows[at]];
            if (rows < 0) break; // only if there are no calls, which would have seen it
            changed->rows = rows;
        }
        if (at == end) continue;
        self->stopped = !wr_op_refuse_deletion(self->op, worker, in, in->rows[at++]);
        stride = 1;
    }
    return true;
}

static bool add_rows(wr_live_groups *self, wr_worker *worker, const wr_batch *in,
                     const uint32_t *ids, wr_arena *scratch) {
    if (in->count == 0) return true;
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) {
        wr_live_group *found = group_at(self, ids[i]);
        found->rows += !in->weights;
        states[i] = found->states;
    }
    return in->weights ? add_weighted(self, worker, in, states, scratch)
                       : wr_aggregator_update(&self->aggregator, states, in, scratch);
}

// ---- Afterwards

// Reads what has become of the listed groups, and drops those that have emptied.
static bool let_go(wr_live_groups *self, wr_worker *worker, group_list *list,
                   wr_revisions *revisions) {
    for (uint32_t i = 0; i < list->count; i++) {
        wr_live_group *found = group_at(self, list->ids[i]);
        found->touched = false;
        found->shown = list->shown[i] = found->rows > 0 || wr_live_groups_are_one(self);
        list->states[i] = found->states;
    }
    if (revisions && !wr_revisions_end(revisions, self->op, worker, &self->aggregator, list->states,
                                       list->shown))
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!list->shown[i]) drop_group(self, list->ids[i]);
    }
    return true;
}

bool wr_live_groups_step(wr_live_groups *self, wr_worker *worker, const wr_batch *in,
                         const int64_t *ends) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    group_list list;
    list.count = 0;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = touch_groups(self, in, ends, &scratch, ids, &list) &&
                    (!self->eager || list.count == 0 || note_old_rows(self, worker, &list)) &&
                    add_rows(self, worker, in, ids, &scratch) &&
                    wr_floors_lower(&self->floors, in, &scratch) &&
                    (self->eager || let_go(self, worker, &list, NULL));
    wr_arena_clear(&scratch);
    return ok;
}

static bool note_new_rows(wr_live_groups *self, wr_worker *worker, wr_touched_groups *touched) {
    group_list list;
    list.count = touched->revisions.groups->size;
    memcpy(list.ids, touched->ids, list.count * sizeof *list.ids);
    touched->is_read = true;
    return let_go(self, worker, &list, &touched->revisions);
}

bool wr_live_groups_give_changes(wr_live_groups *self, wr_worker *worker, wr_batch **out) {
    for (; self->given < self->touched.count; self->given++) {
        wr_touched_groups *touched = &self->touched.items[self->given];
        if ((!touched->is_read && !note_new_rows(self, worker, touched)) ||
            !wr_revisions_next(&touched->revisions, worker, &self->spec->grouping, out))
            return false;
        if (*out) return true;
    }
    self->given = self->touched.count = 0;
    return true;
}

static bool add_windows(wr_live_groups *self, const uint32_t *ids, uint32_t count,
                        wr_results *results) {
    int64_t ends[WR_BATCH_ROWS_MAX];
    bool ok = wr_results_add_ended(results, &self->table, ids, count, ends);
    for (uint32_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && ends[end] == ends[first]) end++;
        const wr_bounds bounds = wr_windows_bounds(self->spec->windows, ends[first]);
        ok = wr_results_set_window(results, first, end - first, INT64_MAX, bounds);
    }
    return ok;
}

bool wr_live_groups_give_rows(wr_live_groups *self, wr_worker *worker, const uint32_t *ids,
                              uint32_t count, wr_batch **out) {
    char *states[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) states[i] = group_at(self, ids[i])->states;
    wr_results results = {.op = self->op, .worker = worker, .aggregator = &self->aggregator};
    const bool ok = self->spec->windows
                        ? add_windows(self, ids, count, &results)
                        : wr_results_add(&results, &self->table, ids, count) &&
                              wr_results_set_window(&results, 0, count, INT64_MAX, (wr_bounds){0});
    *out = results.batch;
    return ok && wr_results_finish(&results, states);
}

bool wr_live_groups_finish(wr_live_groups *self, wr_worker *worker, const uint32_t *ids,
                           uint32_t count, wr_batch **out) {
    wr_table_prefetch_entries(&self->table, ids, count);
    if (!self->eager && !wr_live_groups_give_rows(self, worker, ids, count, out)) return false;
    for (uint32_t i = 0; i < count; i++) drop_group(self, ids[i]);
    return true;
}
