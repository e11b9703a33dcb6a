#include "ops/hold.h"

typedef struct {
    wr_op op;
    wr_batch *in; // while some of its changes are still to be given
    uint32_t at;  // two for each of its live rows
} hold_op;

wr_status wr_hold_promise(wr_op *op, wr_worker *worker, uint32_t time, const wr_progress *p) {
    if (p->kind == WR_PROGRESS_END) return wr_op_status(worker, wr_op_promise(op, *p));
    if (p->kind != WR_PROGRESS_WATERMARK || p->column != time) return WR_OK;
    return wr_op_status(worker, wr_op_promise_instant(op, p->watermark));
}

static wr_status hold_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    const wr_hold_spec *spec = op->spec;
    return wr_hold_promise(op, worker, spec->watermarked ? spec->time : WR_NONE, p);
}

static wr_status hold_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    hold_op *self = (hold_op *)op;
    const wr_hold_spec *spec = op->spec;
    if (spec->range != WR_FOR_EVER) {
        self->in = in;
        self->at = 0;
        return WR_OK;
    }
    op->ready = wr_batch_derive(worker->pool, in, in->column_count);
    if (op->ready) op->ready->instants = in->columns[spec->time].i64;
    return wr_op_status(worker, op->ready != NULL);
}

static int64_t last_time(wr_kind kind) {
    return kind == WR_TIMESTAMP ? WR_TIMESTAMP_MAX : kind == WR_DATE ? WR_DATE_MAX : INT64_MAX;
}

// A row's loss follows its gain, so that a bad row further down cuts off no earlier row's.
static wr_status hold_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    hold_op *self = (hold_op *)op;
    const wr_hold_spec *spec = op->spec;
    wr_batch *in = self->in;
    if (!in) return WR_OK;
    const wr_vector *time = &in->columns[spec->time];
    const int64_t last_to_expire = last_time(time->type.kind) - spec->range;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    int64_t weights[WR_BATCH_ROWS_MAX], instants[WR_BATCH_ROWS_MAX];
    for (; self->at < 2 * in->count && count < worker->batch_rows; self->at++) {
        const uint32_t row = in->rows[self->at / 2];
        const bool expires = self->at % 2;
        if (expires && time->i64[row] > last_to_expire) continue;
        rows[count] = row;
        weights[count] = expires ? -1 : 1;
        instants[count++] = time->i64[row] + (expires ? spec->range : 0);
    }
    if (count == 0) {
        self->in = NULL;
        return WR_OK;
    }
    wr_batch *batch = *out = wr_batch_gather(worker->pool, in, rows, count, in->column_count);
    if (!batch) return wr_error_no_memory(worker->err);
    batch->weights = wr_arena_copy(&batch->arena, weights, count * sizeof *weights);
    batch->instants = wr_arena_copy(&batch->arena, instants, count * sizeof *instants);
    return wr_op_status(worker, batch->weights && batch->instants);
}

static uint64_t hold_copies(const void *spec) {
    return ((const wr_hold_spec *)spec)->range == WR_FOR_EVER ? 1 : 2;
}

const wr_op_class wr_hold_op = {.size = sizeof(hold_op),
                                .push = hold_push,
                                .progress = hold_progress,
                                .next = hold_next,
                                .copies = hold_copies};

// ---- The clock

static wr_status clock_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_hold_spec *spec = op->spec;
    const wr_vector *time = &in->columns[spec->time];
    const int64_t *stamps = spec->watermarked ? time->stamps : NULL;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t row = in->rows[i];
        if (!wr_vector_has(time, row) || (stamps && time->i64[row] < stamps[row])) continue;
        if (count == 0 || time->i64[row] != time->i64[rows[count - 1]]) rows[count++] = row;
    }
    op->ready = wr_batch_select(worker->pool, in, rows, count);
    if (!op->ready) return wr_error_no_memory(worker->err);
    op->ready->column_count = 0;
    op->ready->instants = time->i64;
    return WR_OK;
}

const wr_op_class wr_clock_op = {
    .size = sizeof(wr_op), .push = clock_push, .progress = hold_progress};
