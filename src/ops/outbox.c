#include "ops/outbox.h"

#include "data/row_codec.h"

static bool fill(const wr_outbox *box, const wr_outgoing *rows, wr_batch *out) {
    const uint32_t size = out->size, encoded = out->column_count - box->has_numbers;
    int64_t *weights = box->has_weights ? WR_NEW_RAW(&out->arena, int64_t, size) : NULL;
    int64_t *instants = box->has_instants ? WR_NEW_RAW(&out->arena, int64_t, size) : NULL;
    if ((box->has_weights && !weights) || (box->has_instants && !instants)) return false;
    out->weights = weights;
    out->instants = instants;
    const char *encodings[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < size; i++) {
        wr_prefetch(encodings[i] = rows[i].row);
        if (weights) weights[i] = rows[i].weight;
        if (instants) instants[i] = rows[i].instant;
        if (box->has_numbers) out->columns[encoded].i64[i] = rows[i].number;
    }
    out->count = size;
    return wr_rows_decode(encodings, size, out->columns, encoded, &out->arena);
}

wr_status wr_outbox_next(wr_outbox *box, const wr_op *op, wr_worker *worker, wr_batch **out) {
    const uint32_t size = (uint32_t)WR_MIN(wr_outbox_count(box), worker->batch_rows);
    if (size) {
        *out = wr_op_open_batch(op, worker, size);
        if (!*out || !fill(box, box->rows.items + box->given, *out))
            return wr_error_no_memory(worker->err);
        box->given += size;
    }
    if (wr_outbox_count(box)) return WR_OK;
    box->given = box->rows.count = 0;
    for (size_t i = 0; i < box->retired.count; i++) wr_heap_free(box->heap, box->retired.items[i]);
    box->retired.count = 0;
    return WR_OK;
}

void wr_outbox_destroy(wr_outbox *box) {
    if (!box->heap) return;
    WR_ARRAY_FREE(box->heap->budget, &box->rows);
    WR_ARRAY_FREE(box->heap->budget, &box->retired);
    wr_heap_destroy(box->heap);
}
