// The entries of the ASOF join that goes by punctuations. Its keys follow from its rows, and their
// alarms come back set to ring at the next watermark.
#include "data/value_codec.h"
#include "ops/asof_by_key_parts.h"

// These numbers are stored. Each kind is followed by the same for input 1.
enum { ROW = 0, CLOCK = 2, PATTERN = 4 };

static void save_input(wr_keyed_asof *self, uint8_t side, wr_saver *saver) {
    wr_asof_input *input = &self->inputs[side];
    wr_store *records = &input->rows.records;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(records, id)) != WR_NONE;) {
        const wr_sequence_node *node = wr_sequence_node_of(records, id);
        wr_buffer *out = wr_entry_begin(saver, ROW + side, 0);
        wr_table_put_key(&self->keys, node->owner, out);
        wr_row_store_put(&input->rows, id, out);
        wr_put_int(out, node->order);
        wr_store_saved(records, id, wr_entry_end(saver));
    }
    records = &input->clocks.entries;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(records, id)) != WR_NONE;) {
        wr_buffer *out = wr_entry_begin(saver, CLOCK + side, 0);
        wr_table_put_key(&input->clocks, id, out);
        wr_put_int(out, wr_asof_read_clock(input, id));
        wr_store_saved(records, id, wr_entry_end(saver));
    }
    wr_patterns_save(&input->done, saver, PATTERN + side, WR_STR(""));
}

wr_status wr_keyed_asof_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    for (uint8_t side = 0; side < 2; side++) save_input((wr_keyed_asof *)op, side, saver);
    return WR_OK;
}

// ---- Restoring

static bool restore_rows(wr_keyed_asof *self, uint32_t side, const wr_entries *entries,
                         wr_arena *scratch) {
    wr_row_store *rows = &self->inputs[side].rows;
    const uint32_t count = entries->count;
    uint32_t keys[WR_BLOCK_ENTRIES_MAX], ids[WR_BLOCK_ENTRIES_MAX];
    const wr_vector *key = wr_get_rows(entries->cursors, count, self->layout.columns, scratch);
    const wr_vector *row = key ? wr_row_store_get(rows, entries->cursors, count, scratch) : NULL;
    if (!row || !wr_row_store_add(rows, row, wr_all_rows, count, ids) ||
        !wr_asof_add_keys(self, (wr_timed_rows){key, wr_all_rows, count}, scratch->pool, keys))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        wr_cursor *in = &entries->cursors[i];
        wr_store_saved(&rows->records, ids[i], entries->receipts[i]);
        wr_cursor_check(in, !wr_asof_file_row(self, side, ids[i], keys[i], wr_get_int(in)));
    }
    return true;
}

static bool restore_clocks(wr_asof_input *input, const wr_entries *entries, wr_arena *scratch) {
    wr_table *clocks = &input->clocks;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_keys keys;
    if (!wr_keys_get(clocks->layout, entries->cursors, entries->count, scratch, &keys) ||
        !wr_table_find_or_add(clocks, keys, wr_all_rows, entries->count, ids))
        return false;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor_check(&entries->cursors[i], !clocks->entries.receipts[ids[i]]);
        wr_asof_set_clock(input, ids[i], wr_get_int(&entries->cursors[i]));
        wr_store_saved(&clocks->entries, ids[i], entries->receipts[i]);
    }
    return true;
}

wr_status wr_keyed_asof_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    const wr_lookup_spec *spec = op->spec;
    const uint32_t side = entries->kind % 2U, kind = entries->kind - side;
    const bool is_expected = kind == ROW || (kind == CLOCK && spec->clocks[side].key_count) ||
                             (kind == PATTERN && spec->is_completed[side]);
    if (!wr_cursor_check(entries->cursors, is_expected)) return WR_OK;
    wr_asof_input *input = &self->inputs[side];
    wr_arena scratch = {.pool = worker->pool};
    bool ok = true;
    if (kind == ROW) ok = restore_rows(self, side, entries, &scratch);
    if (kind == CLOCK) ok = restore_clocks(input, entries, &scratch);
    for (uint32_t i = 0; ok && kind == PATTERN && i < entries->count; i++)
        ok = wr_patterns_restore(&input->done, &entries->cursors[i], entries->receipts[i],
                                 worker->pool);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

wr_status wr_keyed_asof_restored(wr_op *op, wr_worker *worker) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    bool ok =
        wr_patterns_restored(&self->inputs[0].done) && wr_patterns_restored(&self->inputs[1].done);
    for (uint32_t id = 0; ok && id < self->keys.entries.end;) {
        uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
        while (id < self->keys.entries.end && count < WR_BATCH_ROWS_MAX) ids[count++] = id++;
        wr_batch *keys = wr_table_key_batch(&self->keys, ids, count, worker->pool);
        ok = keys && wr_asof_meet_keys(self, wr_timed_rows_of(keys), ids, worker->pool);
        wr_batch_release(keys);
    }
    return wr_op_status(worker, ok);
}
