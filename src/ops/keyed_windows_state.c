// An open slice is an entry, as is a pane, and a key that has panes. The trees and timers are
// rebuilt.
#include "ops/keyed_windows_parts.h"
#include "ops/window_ranges.h"

enum { SLICE_KIND = WR_INSTALMENT_KIND + 1, KEY_KIND, PANE_KIND };

wr_status wr_keyed_windows_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    const wr_group_saver to = {saver, &self->aggregator, true};
    for (uint32_t id = 1; (id = wr_store_next_unsaved(&self->slices, id)) != WR_NONE;) {
        const wr_open_slice *slice = wr_open_slice_at(self, id);
        wr_buffer *out =
            wr_group_entry_begin(&to, SLICE_KIND, &self->keys, slice->key, slice->state);
        wr_put_int(out, slice->start.time);
        wr_instalments_put_rest(&self->aggregator, slice->state, out);
        wr_store_saved(&self->slices, id, wr_entry_end(saver));
    }
    wr_store *keys = &self->keys.entries;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(keys, id)) != WR_NONE; id++) {
        const wr_windowed_key *key = wr_windowed_key_at(self, id);
        if (!key->queue.first) continue;
        wr_put_int(wr_group_entry_begin(&to, KEY_KIND, &self->keys, id, NULL), key->next_end);
        wr_store_saved(keys, id, wr_entry_end(saver));
    }
    wr_panes_save(&self->panes, &self->keys, PANE_KIND, &to);
    return WR_OK;
}

// Whether a row that a window holds can be in a slice that starts there.
static bool starts_slice(const wr_windows *windows, int64_t start) {
    const int64_t earliest = WR_MAX(start, -WR_WINDOW_TIME_MAX);
    const wr_placement placed = wr_windows_place(windows, earliest);
    return placed.slice.start == start && !placed.in_gap && earliest < placed.first_end;
}

// Until it is restored, a key's `batch` says whether it has had an entry of its own.
static bool restore_entry(wr_keyed_windows *self, const wr_entries *entries, uint32_t at,
                          uint32_t id, wr_arena *scratch) {
    const wr_windows *windows = self->spec->windows;
    wr_cursor *in = &entries->cursors[at];
    wr_windowed_key *key = wr_windowed_key_at(self, id);
    const int64_t time = wr_get_int(in);
    if (entries->kind == KEY_KIND) {
        if (!wr_cursor_check(in, !key->batch && wr_windows_is_end(windows, time))) return true;
        key->batch = 1;
        key->next_end = time;
        wr_store_saved(&self->keys.entries, id, entries->receipts[at]);
        return true;
    }
    if (!wr_cursor_check(in, starts_slice(windows, time))) return true;
    if (entries->kind == PANE_KIND) {
        const int64_t unit = wr_windows_unit_of(windows, time);
        return !wr_cursor_check(in, key->batch && unit < key->next_end) ||
               wr_panes_restore(&self->panes, &key->queue, id, time, in, entries->receipts[at],
                                scratch);
    }
    const uint32_t before = wr_ordered_around(&self->slices, key->slices, time).at_or_before;
    if (!wr_cursor_check(in, !before || wr_open_slice_at(self, before)->start.time < time))
        return true;
    const uint32_t slice = wr_keyed_windows_add_slice(self, id, time);
    if (!slice) return false;
    wr_store_saved(&self->slices, slice, entries->receipts[at]);
    return wr_instalments_get_rest(
        &self->aggregator, (char *[]){wr_open_slice_at(self, slice)->state}, in, 1, scratch);
}

static bool restore(wr_keyed_windows *self, const wr_entries *entries, wr_arena *scratch) {
    if (entries->kind == WR_INSTALMENT_KIND)
        return wr_instalments_restore(&self->aggregator, entries, scratch);
    if (entries->kind > PANE_KIND) return wr_group_entries_refuse(entries);
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_vector *columns;
    wr_keys keys;
    bool ok = wr_group_entries_get_keys(entries, &self->aggregator.keys, true, scratch, &columns,
                                        &keys) &&
              wr_table_find_or_add(&self->keys, keys, wr_all_rows, entries->count, ids);
    for (uint32_t i = 0; ok && i < entries->count; i++)
        ok = restore_entry(self, entries, i, ids[i], scratch);
    return ok;
}

wr_status wr_keyed_windows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = restore((wr_keyed_windows *)op, entries, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

wr_status wr_keyed_windows_restored(wr_op *op, wr_worker *worker) {
    wr_keyed_windows *self = (wr_keyed_windows *)op;
    WR_TRY(wr_instalments_restored(&self->aggregator));
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    int64_t dues[WR_BATCH_ROWS_MAX];
    for (uint32_t id = 0; id < self->keys.entries.count; id++) {
        wr_windowed_key *key = wr_windowed_key_at(self, id);
        if (key->batch && !key->queue.first) return WR_FAILED;
        WR_TRY(wr_panes_restored(&self->panes, &key->queue, worker));
        ids[count] = id;
        dues[count++] = wr_keyed_windows_next_end(self, key);
        if (count < WR_BATCH_ROWS_MAX && id + 1 < self->keys.entries.count) continue;
        WR_TRY(wr_op_status(
            worker, wr_due_keys_restore(&self->due, &self->keys, ids, dues, count, worker->pool)));
        count = 0;
    }
    return wr_op_status(worker, wr_panes_run(&self->panes));
}
