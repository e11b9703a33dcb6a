#include "ops/op.h"

bool wr_op_promise(wr_op *op, wr_progress progress) {
    return WR_ARRAY_PUSH(op->budget, &op->promises, progress);
}

bool wr_op_promise_watermark(wr_op *op, uint32_t column, int64_t watermark) {
    return watermark == WR_NO_WATERMARK ||
           wr_op_promise(op, (wr_progress){WR_PROGRESS_WATERMARK, column, watermark});
}

bool wr_op_promise_instant(wr_op *op, int64_t instant) {
    return wr_op_promise(op, (wr_progress){WR_PROGRESS_INSTANT, WR_NONE, instant});
}

bool wr_op_promise_bounds(wr_op *op, uint32_t first_column, wr_bounds bounds) {
    return wr_op_promise_watermark(op, first_column, bounds.start) &&
           wr_op_promise_watermark(op, first_column + 1, bounds.end) &&
           wr_op_promise_watermark(op, first_column + 2, bounds.time);
}

wr_eval wr_op_eval(wr_worker *worker, const wr_batch *in, wr_arena *arena) {
    return (wr_eval){.evaluator = worker->evaluator,
                     .columns = in->columns,
                     .size = in->size,
                     .arena = arena,
                     .now_us = worker->now_us};
}

bool wr_op_refuse_failures(wr_worker *worker, const wr_failures *failures, const wr_batch *in,
                           wr_schema schema, wr_batch *out) {
    if (failures->count == 0) return true;
    uint32_t stop = in->size;
    for (uint32_t i = 0; i < in->count && stop == in->size; i++) {
        uint32_t row = in->rows[i];
        wr_refusal refusal = {WR_REASON_ERROR, in, row, schema, failures->messages[row], WR_NONE};
        // A row that leaves a CQL relation failed in the same way when it came.
        const bool leaves = in->instants && in->weights && in->weights[row] < 0;
        if (refusal.detail && !leaves && !worker->refuse(worker, &refusal)) stop = row;
    }
    uint32_t *kept = WR_NEW_RAW(&out->arena, uint32_t, out->count), count = 0;
    if (!kept) return false;
    for (uint32_t i = 0; i < out->count && out->rows[i] < stop; i++) {
        if (!failures->messages[out->rows[i]]) kept[count++] = out->rows[i];
    }
    out->rows = kept;
    out->count = count;
    return true;
}

bool wr_op_refuse_deletion(const wr_op *op, wr_worker *worker, const wr_batch *in, uint32_t row) {
    return worker->refuse(worker, &(wr_refusal){WR_REASON_ERROR, in, row, op->input,
                                                "it deletes a row that is not there", WR_NONE});
}

bool wr_op_pass(wr_op *op, wr_worker *worker, wr_batch *in, const uint32_t *rows, uint32_t count) {
    if (count == 0) return true;
    op->ready =
        count == in->count ? wr_batch_retain(in) : wr_batch_select(worker->pool, in, rows, count);
    return op->ready != NULL;
}

wr_batch *wr_op_open_batch(const wr_op *op, wr_worker *worker, uint32_t size) {
    wr_batch *batch = wr_batch_create(worker->pool, size, op->output.count);
    if (!batch) return NULL;
    batch->count = 0;
    for (uint32_t column = 0; column < op->output.count; column++) {
        wr_type type = op->output.fields[column].type;
        if (!wr_vector_init(&batch->columns[column], type, size, &batch->arena)) {
            wr_batch_release(batch);
            return NULL;
        }
    }
    return batch;
}

bool wr_op_find_keys(wr_worker *worker, const wr_table *table, const wr_batch *keys, uint32_t *ids,
                     uint32_t *count) {
    wr_arena scratch = {.pool = worker->pool};
    wr_keys built;
    const bool ok =
        wr_keys_build(table->layout, keys->columns, keys->rows, keys->count, &scratch, &built);
    if (ok) wr_table_find(table, built, wr_all_rows, keys->count, ids);
    wr_arena_clear(&scratch);
    *count = 0;
    for (uint32_t i = 0; ok && i < keys->count; i++) {
        if (ids[i] != WR_NONE) ids[(*count)++] = ids[i];
    }
    return ok;
}

uint32_t wr_op_one_lane(const void *spec) {
    (void)spec;
    return 0;
}
