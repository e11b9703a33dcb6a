// A key is an entry, with its count of rows and the pane that is filling. Each full pane is
// another.
#include "ops/row_windows_parts.h"

enum { KEY_KIND = WR_INSTALMENT_KIND + 1, PANE_KIND };

#define ROWS_MAX (INT64_C(1) << 61)

static bool is_routed(const wr_row_windows *self) {
    return wr_row_windows_op.key_count(self->op.spec) > 0;
}

// Marks nothing as edited.
static wr_row_partition *partition_at(wr_row_windows *self, uint32_t id) {
    return (wr_row_partition *)wr_table_read(&self->partitions, id);
}

wr_status wr_row_windows_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_row_windows *self = (wr_row_windows *)op;
    wr_store *keys = &self->partitions.entries;
    const wr_group_saver to = {saver, &self->aggregator, is_routed(self)};
    for (uint32_t id = 0; (id = wr_store_next_unsaved(keys, id)) != WR_NONE;) {
        const wr_row_partition *of_key = partition_at(self, id);
        const char *state =
            of_key->open_pane ? wr_pane_read(&self->panes, of_key->open_pane)->state : NULL;
        wr_buffer *out = wr_group_entry_begin(&to, KEY_KIND, &self->partitions, id, state);
        wr_put_uint(out, (uint64_t)of_key->rows);
        if (wr_row_windows_time_out(self)) wr_row_windows_put_deadlines(self, id, out);
        if (state) wr_instalments_put_rest(&self->aggregator, state, out);
        wr_store_saved(keys, id, wr_entry_end(saver));
    }
    wr_panes_save(&self->panes, &self->partitions, PANE_KIND, &to);
    return WR_OK;
}

// How many of a key's rows are in the pane that is filling.
static int64_t open_rows(const wr_row_windows_spec *spec, int64_t phase) {
    const int64_t end_phase = spec->size % spec->slide;
    if (phase >= spec->size) return 0;
    return phase < end_phase ? phase : phase - end_phase;
}

static bool restore_keys(wr_row_windows *self, const wr_entries *entries, wr_keys keys,
                         wr_arena *scratch) {
    const wr_row_windows_spec *spec = self->op.spec;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    if ((!self->partitions.entries.count &&
         !wr_store_reserve(&self->partitions.entries, wr_group_entries_room(entries))) ||
        !wr_group_entries_append(entries, keys, 0, entries->count, &self->partitions, ids))
        return false;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_row_partition *of_key = partition_at(self, ids[i]);
        of_key->rows = (int64_t)wr_get_at_most(&entries->cursors[i], ROWS_MAX);
        of_key->phase = of_key->rows % spec->slide;
        if (spec->timeout_us && !wr_row_windows_get_deadlines(self, ids[i], &entries->cursors[i]))
            return false;
        const int64_t open = open_rows(spec, of_key->phase);
        if (!open) continue;
        of_key->open_pane = wr_pane_create(&self->panes, of_key->rows - open);
        if (!of_key->open_pane) return false;
        char *state = wr_pane_state(&self->panes, of_key->open_pane);
        if (!wr_instalments_get_rest(&self->aggregator, &state, &entries->cursors[i], 1, scratch))
            return false;
    }
    return true;
}

static bool restore_panes(wr_row_windows *self, const wr_entries *entries, wr_keys keys,
                          wr_arena *scratch) {
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_table_find(&self->partitions, keys, wr_all_rows, entries->count, ids);
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        if (!wr_cursor_check(in, ids[i] != WR_NONE)) break;
        wr_row_partition *of_key = partition_at(self, ids[i]);
        const int64_t start = wr_get_int(in);
        wr_cursor_check(in, start >= 0 &&
                                start < of_key->rows - open_rows(self->op.spec, of_key->phase));
        if (!wr_panes_restore(&self->panes, &of_key->queue, ids[i], start, in, entries->receipts[i],
                              scratch))
            return false;
    }
    return true;
}

static bool restore(wr_row_windows *self, const wr_entries *entries, wr_arena *scratch) {
    if (entries->kind == WR_INSTALMENT_KIND)
        return wr_instalments_restore(&self->aggregator, entries, scratch);
    if (entries->kind > PANE_KIND) return wr_group_entries_refuse(entries);
    wr_vector *columns;
    wr_keys keys;
    if (!wr_group_entries_get_keys(entries, &self->aggregator.keys, is_routed(self), scratch,
                                   &columns, &keys))
        return false;
    return entries->kind == KEY_KIND ? restore_keys(self, entries, keys, scratch)
                                     : restore_panes(self, entries, keys, scratch);
}

static wr_status index_keys_once(wr_row_windows *self, wr_error *err) {
    return self->partitions.slots ? WR_OK : wr_table_index(&self->partitions, NULL, NULL, err);
}

wr_status wr_row_windows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    const wr_status indexing =
        entries->kind == PANE_KIND ? index_keys_once((wr_row_windows *)op, worker->err) : WR_OK;
    if (indexing != WR_OK)
        return indexing == WR_FAILED ? wr_op_status(worker, wr_group_entries_refuse(entries))
                                     : indexing;

    wr_arena scratch = {.pool = worker->pool};
    const bool ok = restore((wr_row_windows *)op, entries, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

wr_status wr_row_windows_restored(wr_op *op, wr_worker *worker) {
    wr_row_windows *self = (wr_row_windows *)op;
    WR_TRY(wr_instalments_restored(&self->aggregator));
    WR_TRY(index_keys_once(self, worker->err));
    for (uint32_t id = 0; id < self->partitions.entries.count; id++)
        WR_TRY(wr_panes_restored(&self->panes, &partition_at(self, id)->queue, worker));
    return wr_op_status(worker, wr_deadlines_sort(&self->deadlines) && wr_panes_run(&self->panes));
}
