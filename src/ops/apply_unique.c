#include "ops/apply_unique.h"

#include "ops/punctuate.h"
#include "state/table.h"

enum { KIND_KEY };

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_key_layout layout;
    wr_table seen; // a value says whether the key's row has passed
} unique_op;

static wr_status unique_open(wr_op *op, wr_worker *worker) {
    unique_op *self = (unique_op *)op;
    const wr_apply_unique_spec *spec = op->spec;
    self->heap = wr_heap_create(op->budget);
    self->layout = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count});
    wr_table_init(&self->seen, &self->layout, sizeof(bool), self->heap, op->budget);
    wr_store_track(&self->seen.entries, op->ledger);
    return wr_op_status(worker, self->heap);
}

static void unique_close(wr_op *op) {
    unique_op *self = (unique_op *)op;
    wr_table_destroy(&self->seen);
    wr_heap_destroy(self->heap);
}

// Says whether the key is new, which it then is no longer.
static bool let_pass(wr_table *seen, uint32_t id) {
    if (*(const bool *)wr_table_read(seen, id)) return false;
    *(bool *)wr_table_value(seen, id) = true;
    return true;
}

static wr_status unique_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    unique_op *self = (unique_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX], kept[WR_BATCH_ROWS_MAX], count = 0;
    const bool found =
        wr_table_find_or_add_rows(&self->seen, in->columns, in->rows, in->count, worker->pool, ids);
    for (uint32_t i = 0; found && i < in->count; i++) {
        if (let_pass(&self->seen, ids[i])) kept[count++] = in->rows[i];
    }
    return wr_op_status(worker, found && wr_op_pass(op, worker, in, kept, count));
}

static wr_status unique_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    return wr_op_status(worker, wr_op_promise(op, *p));
}

static wr_table *unique_key_table(wr_op *op) {
    const wr_apply_unique_spec *spec = op->spec;
    return spec->is_punctuated ? &((unique_op *)op)->seen : NULL;
}

static wr_status unique_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                              uint32_t *evicted) {
    unique_op *self = (unique_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok = wr_op_find_keys(worker, &self->seen, keys, ids, evicted);
    for (uint32_t i = 0; i < *evicted; i++) wr_table_remove(&self->seen, ids[i]);
    return wr_op_status(worker, ok);
}

static wr_status unique_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_table *seen = &((unique_op *)op)->seen;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&seen->entries, id)) != WR_NONE;) {
        wr_table_put_key(seen, id, wr_entry_begin(saver, KIND_KEY, 0));
        wr_store_saved(&seen->entries, id, wr_entry_end(saver));
    }
    return WR_OK;
}

static wr_status unique_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_table *seen = &((unique_op *)op)->seen;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    const bool ok = wr_keys_get(seen->layout, entries->cursors, entries->count, &scratch, &keys) &&
                    wr_table_find_or_add(seen, keys, wr_all_rows, entries->count, ids);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        wr_cursor_check(&entries->cursors[i], entries->kind == KIND_KEY && let_pass(seen, ids[i]));
        wr_store_saved(&seen->entries, ids[i], entries->receipts[i]);
    }
    return wr_op_status(worker, ok);
}

const wr_op_class wr_apply_unique_op = {.size = sizeof(unique_op),
                                        .key_count = wr_op_one_lane,
                                        .open = unique_open,
                                        .close = unique_close,
                                        .push = unique_push,
                                        .progress = unique_progress,
                                        .punctuate = wr_op_pass_punctuation,
                                        .key_table = unique_key_table,
                                        .evict = unique_evict,
                                        .save = unique_save,
                                        .restore = unique_restore};
