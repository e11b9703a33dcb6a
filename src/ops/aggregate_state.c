// A group in a slice is an entry, and stays the same entry when it becomes a pane. The end of the
// last window tells the two apart: every lane has turned into panes the slices before it and no
// others, and every lane that has a pane has emitted that window. Floors follow from the keys.
#include "ops/aggregate_parts.h"

enum { GROUP_KIND = WR_INSTALMENT_KIND + 1, SLICE_ROWS_KIND };

static const wr_aggregate_spec *spec_of(const wr_grouper *self) {
    return self->op.spec;
}

static bool is_routed(const wr_grouper *self) {
    return wr_aggregate_op.key_count(self->op.spec) > 0;
}

static bool counts_rows(const wr_grouper *self) {
    return self->overlaps && spec_of(self)->windows->kind == WR_WINDOW_PER_ROW;
}

// ---- Saving

static void save_groups(wr_grouper *self, wr_slice *slice, const wr_group_saver *to) {
    wr_table *table = &slice->table;
    const bool has_windows = spec_of(self)->windows;
    uint32_t ids[WR_SAVING_RUN];
    for (uint32_t from = 0, count;
         (count = wr_store_take_unsaved(&table->entries, &from, WR_SAVING_RUN, ids));) {
        for (uint32_t i = 0; i < count; i++) wr_prefetch(wr_table_read(table, ids[i]));
        for (uint32_t i = 0; i < count; i++) {
            const char *state = wr_table_read(table, ids[i]);
            wr_buffer *out = wr_group_entry_begin(to, GROUP_KIND, table, ids[i], state);
            if (has_windows) wr_put_int(out, slice->start);
            if (self->overlaps) wr_put_bool(out, false);
            wr_instalments_put_rest(&self->aggregator, state, out);
            wr_store_saved(&table->entries, ids[i], wr_entry_end(to->saver));
        }
    }
}

static void save_slice_rows(wr_grouper *self, uint32_t id, wr_saver *saver) {
    const wr_slice *slice = wr_slices_get(&self->slices, id);
    wr_buffer *out = wr_entry_begin(saver, SLICE_ROWS_KIND, 0);
    wr_put_int(out, slice->start);
    wr_put_uint(out, slice->rows);
    wr_store_saved(&self->slices.directory.entries, id, wr_entry_end(saver));
}

wr_status wr_grouper_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_grouper *self = (wr_grouper *)op;
    const wr_group_saver to = {saver, &self->aggregator, is_routed(self)};
    wr_store *directory = &self->slices.directory.entries;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    for (uint32_t from = 0, count;
         (count = wr_store_take_unsaved(directory, &from, WR_COUNT(ids), ids));) {
        for (uint32_t i = 0; i < count; i++)
            save_groups(self, wr_slices_get(&self->slices, ids[i]), &to);
        for (uint32_t i = 0; counts_rows(self) && i < count; i++)
            save_slice_rows(self, ids[i], saver);
    }
    if (self->overlaps) {
        wr_panes_save(&self->overlap.panes, &self->overlap.groups, GROUP_KIND, &to);
        wr_loop_put_start(spec_of(self)->windows->loop, &saver->summary);
        wr_put_int(&saver->summary, self->overlap.end);
    }
    return WR_OK;
}

// ---- Restoring

wr_status wr_grouper_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    wr_grouper *self = (wr_grouper *)op;
    if (!self->overlaps) return WR_OK;
    wr_overlap *overlap = &self->overlap;
    wr_loop_get_start(overlap->windows->loop, summary); // the step that found it may have ended
    const int64_t end = wr_get_int(summary);
    if (end > overlap->end &&
        wr_cursor_check(summary, end > wr_windows_unit_of(overlap->windows, INT64_MIN))) {
        overlap->end = end;
        overlap->bounds = wr_windows_bounds(overlap->windows, end);
    }
    return WR_OK;
}

static bool has_become_pane(const wr_grouper *self, int64_t start) {
    const wr_overlap *overlap = &self->overlap;
    return self->overlaps && overlap->end != INT64_MIN &&
           start < wr_windows_time_of(overlap->windows, overlap->end);
}

// A slice that no window could take in would never go.
static bool is_within_reach(const wr_grouper *self, int64_t start) {
    const wr_windows *windows = spec_of(self)->windows;
    return !windows ||
           (start <= WR_WINDOW_TIME_MAX && start < wr_windows_place(windows, start).first_end);
}

// Entries that follow one another and have the same start.
typedef struct {
    const wr_entries *entries;
    wr_keys keys;
    int64_t start;
    uint32_t first, count;
} run;

static bool restore_panes(wr_overlap *overlap, const run *panes, wr_arena *scratch) {
    const wr_entries *entries = panes->entries;
    uint32_t groups[WR_BLOCK_ENTRIES_MAX];
    if (!wr_table_find_or_add(&overlap->groups, panes->keys, wr_all_rows + panes->first,
                              panes->count, groups))
        return false;
    const int64_t start = wr_overlap_pane_start(overlap, panes->start);
    for (uint32_t i = panes->first; i < panes->first + panes->count; i++) {
        if (!wr_panes_restore(&overlap->panes, wr_table_value(&overlap->groups, groups[i]),
                              groups[i], start, &entries->cursors[i], entries->receipts[i],
                              scratch))
            return false;
    }
    return true;
}

static bool restore_in_slice(wr_grouper *self, const run *groups, wr_arena *scratch) {
    const wr_entries *entries = groups->entries;
    const uint32_t slice_id = wr_slices_open(&self->slices, groups->start, scratch);
    if (slice_id == WR_NONE) return false;
    wr_table *table = &wr_slices_get(&self->slices, slice_id)->table;
    const bool is_only_slice = spec_of(self)->time == WR_NONE;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    if ((is_only_slice && !table->entries.count &&
         !wr_store_reserve(&table->entries, wr_group_entries_room(entries))) ||
        !wr_group_entries_append(entries, groups->keys, groups->first, groups->count, table, ids))
        return false;
    wr_cursor *cursors = entries->cursors + groups->first;
    char *states[WR_BLOCK_ENTRIES_MAX];
    for (uint32_t i = 0; i < groups->count; i++) {
        states[i] = (char *)wr_table_read(table, ids[groups->first + i]);
        if (!wr_cursor_check(&cursors[i], !self->overlaps || !wr_get_bool(&cursors[i])))
            return true;
    }
    return wr_instalments_get_rest(&self->aggregator, states, cursors, groups->count, scratch);
}

static bool restore_groups(wr_grouper *self, const wr_entries *entries, wr_arena *scratch) {
    const wr_aggregate_spec *spec = spec_of(self);
    wr_batch rows = {.size = entries->count, .count = entries->count, .rows = wr_all_rows};
    run next = {.entries = entries};
    if (!wr_group_entries_get_keys(entries, &self->aggregator.keys, is_routed(self), scratch,
                                   &rows.columns, &next.keys))
        return false;
    int64_t starts[WR_BLOCK_ENTRIES_MAX];
    if (spec->windows) {
        for (uint32_t i = 0; i < entries->count; i++) starts[i] = wr_get_int(&entries->cursors[i]);
    } else {
        wr_aggregate_slice_starts(spec, &rows, starts);
    }
    if (!wr_floors_lower(&self->floors, &rows, scratch)) return false;
    for (; next.first < entries->count; next.first += next.count) {
        next.start = starts[next.first];
        next.count = 1;
        while (next.first + next.count < entries->count &&
               starts[next.first + next.count] == next.start)
            next.count++;
        if (!wr_cursor_check(&entries->cursors[next.first], is_within_reach(self, next.start)))
            break;
        if (!(has_become_pane(self, next.start) ? restore_panes(&self->overlap, &next, scratch)
                                                : restore_in_slice(self, &next, scratch)))
            return false;
    }
    return true;
}

static bool restore_slice_rows(wr_grouper *self, const wr_entries *entries, wr_arena *scratch) {
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const uint32_t id = wr_slices_open(&self->slices, wr_get_int(in), scratch);
        if (id == WR_NONE) return false;
        wr_slice *slice = wr_slices_get(&self->slices, id);
        const uint64_t rows = wr_get_at_most(in, INT64_MAX), groups = slice->table.entries.count;
        if (!wr_cursor_check(in, !slice->rows && groups && rows >= groups)) break;
        slice->rows = rows;
        wr_store_saved(&self->slices.directory.entries, id, entries->receipts[i]);
    }
    return true;
}

wr_status wr_grouper_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_grouper *self = (wr_grouper *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool ok;
    if (entries->kind == WR_INSTALMENT_KIND) {
        ok = wr_instalments_restore(&self->aggregator, entries, &scratch);
    } else if (entries->kind == GROUP_KIND) {
        ok = restore_groups(self, entries, &scratch);
    } else if (entries->kind == SLICE_ROWS_KIND && counts_rows(self)) {
        ok = restore_slice_rows(self, entries, &scratch);
    } else {
        ok = wr_group_entries_refuse(entries);
    }
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status finish_overlap(wr_overlap *overlap, wr_worker *worker) {
    const uint32_t count = overlap->groups.entries.count;
    WR_TRY(wr_op_status(worker, WR_ARRAY_RESERVE(overlap->slices->budget, &overlap->live, count)));
    for (uint32_t group = 0; group < count; group++) {
        overlap->live.items[overlap->live.count++] = group;
        WR_TRY(wr_panes_restored(&overlap->panes, wr_table_value(&overlap->groups, group), worker));
    }
    return wr_op_status(worker, wr_panes_run(&overlap->panes));
}

wr_status wr_grouper_restored(wr_op *op, wr_worker *worker) {
    wr_grouper *self = (wr_grouper *)op;
    const wr_aggregate_spec *spec = op->spec;
    WR_TRY(wr_instalments_restored(&self->aggregator));
    const size_t slice_count = wr_slices_count(&self->slices);
    if (!spec->windows && spec->grouping.key_count == 0 && slice_count == 0) return WR_FAILED;
    for (size_t i = 0; i < slice_count; i++) {
        wr_slice *slice = wr_slices_at(&self->slices, i);
        if (counts_rows(self) && !slice->rows) return WR_FAILED;
        WR_TRY(wr_table_index(&slice->table, NULL, NULL, worker->err));
    }
    return self->overlaps ? finish_overlap(&self->overlap, worker) : WR_OK;
}
