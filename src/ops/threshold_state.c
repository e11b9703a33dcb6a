// A threshold operator's entries: one for each item, whose kind is its input. It has a row that
// makes the item, and its weight. The values are computed again, and the padding follows from the
// rest.
#include "data/row_codec.h"
#include "data/value_codec.h"
#include "ops/threshold_parts.h"
#include "state/input_rows.h"

// ---- Keeping track

static void remove_entry(wr_thresholder *self, uint32_t input, uint32_t id) {
    const wr_threshold_entry *entry = wr_store_read(&self->entries[input], id);
    wr_heap_free(self->box.heap, entry->block);
    wr_store_remove(&self->entries[input], id);
}

static bool copy_row(wr_heap *heap, const wr_threshold_change *c, wr_threshold_entry *entry) {
    const wr_batch *in = c->batch;
    entry->block = wr_heap_alloc(heap, wr_row_size(in->columns, in->column_count, c->row));
    if (!entry->block) return false;
    wr_row_encode(in->columns, in->column_count, c->row, wr_heap_edit(heap, entry->block));
    entry->row = wr_heap_read(heap, entry->block);
    return true;
}

bool wr_threshold_add_tracked(wr_thresholder *self, wr_threshold_change *c, wr_handle *items) {
    wr_store *entries = &self->entries[c->input];
    const uint32_t unused = c->entry = wr_store_add(entries);
    wr_multiset_item item = {c->item.bytes, c->weight};
    if (unused == WR_NONE || !wr_multiset_add_tagged(self->box.heap, items, &item, &c->entry))
        return false;
    c->count = item.count;
    const bool is_new = c->entry == unused;
    if (!is_new) wr_store_remove(entries, unused);
    if (item.count <= 0) {
        if (is_new || item.count == 0) remove_entry(self, c->input, c->entry);
        return true;
    }
    wr_threshold_entry *entry = wr_store_edit(entries, c->entry);
    entry->weight = item.count;
    entry->key = c->key;
    if (c->input == 0) entry->row = wr_threshold_row_of(item.bytes);
    return entry->row || copy_row(self->box.heap, c, entry);
}

static void remove_entries(wr_thresholder *self, uint32_t input, wr_handle items) {
    wr_multiset_item item;
    for (int64_t rank = 0; (item = wr_multiset_at(self->box.heap, items, rank)).count;
         rank += item.count)
        remove_entry(self, input, wr_multiset_tag(item));
}

void wr_threshold_untrack_key(wr_thresholder *self, const wr_threshold_key *key) {
    remove_entries(self, 0, key->rows);
    if (key->given) remove_entries(self, 1, key->thresholds);
}

// ---- Saving and restoring

wr_status wr_threshold_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_thresholder *self = (wr_thresholder *)op;
    for (uint8_t input = 0; input < 2; input++) {
        wr_store *entries = &self->entries[input];
        for (uint32_t id = 0; (id = wr_store_next_unsaved(entries, id)) != WR_NONE;) {
            const wr_threshold_entry *entry = wr_store_read(entries, id);
            wr_buffer *out =
                wr_entry_begin(saver, input, wr_table_key_group(&self->keys, entry->key));
            wr_put_encoded_row(out, self->spec->inputs[input], entry->row);
            wr_put_uint(out, (uint64_t)entry->weight);
            wr_store_saved(entries, id, wr_entry_end(saver));
        }
    }
    return WR_OK;
}

static bool restore_items(wr_thresholder *self, wr_worker *worker, const wr_batch *rows,
                          const wr_entries *entries) {
    const uint32_t input = entries->kind;
    uint32_t keys[WR_BATCH_ROWS_MAX];
    wr_threshold_item items[WR_BATCH_ROWS_MAX];
    if (!wr_threshold_read_batch(self, worker, input, rows, keys, items)) return false;
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        wr_threshold_change c = {.batch = rows,
                                 .input = input,
                                 .row = i,
                                 .key = keys[i],
                                 .weight = wr_get_copies(in, &self->restored_weight[input]),
                                 .item = items[i]};
        if (!wr_cursor_check(in, c.key != WR_NONE &&
                                     wr_table_key_group(&self->keys, c.key) == entries->groups[i]))
            return true;
        if (!wr_threshold_apply(self, &c)) return false;
        if (!wr_cursor_check(in, c.count == c.weight)) return true;
        wr_store_saved(&self->entries[input], c.entry, entries->receipts[i]);
        wr_heap_free(self->box.heap, c.item.block);
    }
    return true;
}

wr_status wr_threshold_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_thresholder *self = (wr_thresholder *)op;
    if (!wr_cursor_check(entries->cursors, entries->kind < 2)) return WR_OK;
    wr_batch *rows = wr_input_rows_get(entries, self->spec->inputs[entries->kind], worker->pool);
    const bool ok =
        rows && (!wr_entries_are_sound(entries) || restore_items(self, worker, rows, entries));
    wr_batch_release(rows);
    return wr_op_status(worker, ok);
}
