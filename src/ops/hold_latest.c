#include "ops/hold_latest.h"

#include "data/row_codec.h"
#include "ops/hold.h"
#include "ops/instants.h"
#include "state/table.h"

typedef struct {
    wr_handle newer;
    char row[]; // encoded
} held_row;

typedef struct {
    wr_handle oldest, newest;
    uint64_t count;
    int64_t oldest_time; // of a snapshot
} partition;

typedef struct {
    wr_op op;
    wr_key_layout keys;
    wr_table partitions;
    wr_batch *in;
    uint32_t at;                     // among its live rows
    uint32_t ids[WR_BATCH_ROWS_MAX]; // their partitions
} latest_op;

static uint32_t latest_key_count(const void *spec) {
    return ((const wr_hold_latest_spec *)spec)->key_count;
}

static wr_status latest_open(wr_op *op, wr_worker *worker) {
    latest_op *self = (latest_op *)op;
    self->keys = wr_key_layout_of((wr_schema){op->input.fields, latest_key_count(op->spec)});
    wr_table_init(&self->partitions, &self->keys, sizeof(partition), wr_heap_create(op->budget),
                  op->budget);
    return wr_op_status(worker, self->partitions.heap != NULL);
}

static void latest_close(wr_op *op) {
    wr_table *partitions = &((latest_op *)op)->partitions;
    wr_table_destroy(partitions);
    wr_heap_destroy(partitions->heap);
}

static wr_status latest_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    latest_op *self = (latest_op *)op;
    self->in = in;
    self->at = 0;
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    bool ok = wr_keys_build(&self->keys, in->columns, in->rows, in->count, &scratch, &keys) &&
              wr_table_find_or_add(&self->partitions, keys, wr_all_rows, in->count, self->ids);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status latest_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    return wr_hold_promise(op, worker, ((const wr_hold_latest_spec *)op->spec)->time, p);
}

static bool copy_out(const wr_heap *heap, wr_handle handle, wr_batch *out) {
    const held_row *held = wr_heap_read(heap, handle);
    return wr_row_decode(held->row, out->columns, out->column_count, out->count, out->size,
                         &out->arena);
}

static bool push_out_oldest(wr_heap *heap, partition *rows, wr_batch *out) {
    const wr_handle oldest = rows->oldest;
    if (!copy_out(heap, oldest, out)) return false;
    rows->oldest = ((const held_row *)wr_heap_read(heap, oldest))->newer;
    rows->count--;
    wr_heap_free(heap, oldest);
    return true;
}

static bool take_in(wr_heap *heap, partition *rows, const wr_batch *in, uint32_t row,
                    wr_batch *out) {
    const wr_handle handle =
        wr_heap_alloc(heap, sizeof(held_row) + wr_row_size(in->columns, in->column_count, row));
    if (!handle) return false;
    held_row *held = wr_heap_edit(heap, handle);
    held->newer = 0;
    wr_row_encode(in->columns, in->column_count, row, held->row);
    if (rows->count++) {
        ((held_row *)wr_heap_edit(heap, rows->newest))->newer = handle;
    } else {
        rows->oldest = handle;
    }
    rows->newest = handle;
    return copy_out(heap, handle, out);
}

static wr_status latest_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    latest_op *self = (latest_op *)op;
    const wr_hold_latest_spec *spec = op->spec;
    const wr_batch *in = self->in;
    if (!in) return WR_OK;
    int64_t *weights, *instants;
    wr_batch *out = *result = wr_instants_open_batch(op, worker, &weights, &instants);
    if (!out) return wr_error_no_memory(worker->err);

    wr_heap *heap = self->partitions.heap;
    for (; self->at < in->count && out->count < out->size; out->count++) {
        const uint32_t row = in->rows[self->at];
        const int64_t time = instants[out->count] = in->columns[spec->time].i64[row];
        partition *rows = wr_table_value(&self->partitions, self->ids[self->at]);
        if (rows->count == 0) rows->oldest_time = time;
        const bool is_full = spec->limit ? rows->count == spec->limit : rows->oldest_time < time;
        weights[out->count] = is_full ? -1 : 1;
        if (!(is_full ? push_out_oldest(heap, rows, out) : take_in(heap, rows, in, row, out)))
            return wr_error_no_memory(worker->err);
        self->at += !is_full;
    }
    if (self->at == in->count) self->in = NULL;
    wr_op_close_batch(out);
    return WR_OK;
}

const wr_op_class wr_hold_latest_op = {.size = sizeof(latest_op),
                                       .key_count = latest_key_count,
                                       .gives_instants = true,
                                       .open = latest_open,
                                       .close = latest_close,
                                       .push = latest_push,
                                       .progress = latest_progress,
                                       .next = latest_next};
