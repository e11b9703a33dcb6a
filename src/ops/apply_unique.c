#include "ops/apply_unique.h"

#include "state/table.h"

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
    return wr_op_status(worker, self->heap);
}

static void unique_close(wr_op *op) {
    unique_op *self = (unique_op *)op;
    wr_table_destroy(&self->seen);
    wr_heap_destroy(self->heap);
}

static wr_status unique_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    unique_op *self = (unique_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX], kept[WR_BATCH_ROWS_MAX], count = 0;
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    const bool found =
        wr_keys_build(&self->layout, in->columns, in->rows, in->count, &scratch, &keys) &&
        wr_table_find_or_add(&self->seen, keys, wr_all_rows, in->count, ids);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; found && i < in->count; i++) {
        bool *has_passed = wr_table_value(&self->seen, ids[i]);
        if (!*has_passed) kept[count++] = in->rows[i];
        *has_passed = true;
    }
    return wr_op_status(worker, found && wr_op_pass(op, worker, in, kept, count));
}

static wr_status unique_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    return wr_op_status(worker, wr_op_promise(op, *p));
}

static wr_status unique_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                              uint32_t *evicted) {
    unique_op *self = (unique_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok = wr_op_find_keys(worker, &self->seen, keys, ids, evicted);
    for (uint32_t i = 0; i < *evicted; i++) wr_table_remove(&self->seen, ids[i]);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_apply_unique_op = {.size = sizeof(unique_op),
                                        .key_count = wr_op_one_lane,
                                        .open = unique_open,
                                        .close = unique_close,
                                        .push = unique_push,
                                        .progress = unique_progress,
                                        .evict = unique_evict};
