#include "ops/repeat.h"

#include "ops/punctuate.h"

typedef struct {
    wr_op op;
    wr_batch *in;
    uint32_t at;   // among the live rows of `in`
    int64_t given; // copies of that row
} repeat_op;

static bool differ_only_in_copies(const wr_batch *in, uint32_t copies, uint32_t a, uint32_t b) {
    bool same = !in->instants || in->instants[a] == in->instants[b];
    for (uint32_t i = 0; same && i < in->column_count; i++)
        same = i == copies || wr_vector_same(&in->columns[i], a, &in->columns[i], b);
    return same;
}

// When a row's count changes, only the difference is given.
static bool multiply_weights(wr_op *op, wr_worker *worker, wr_batch *in) {
    const wr_repeat_spec *spec = op->spec;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    int64_t *weights = out ? wr_arena_zeroed(&out->arena, in->size * sizeof *weights) : NULL;
    uint32_t *rows = weights ? WR_NEW_RAW(&out->arena, uint32_t, in->size) : NULL;
    if (!rows) return false;
    const int64_t *copies = in->columns[spec->copies].i64;
    uint32_t count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t row = in->rows[i];
        weights[row] = copies[row] * (in->weights ? in->weights[row] : 1);
        if (count && differ_only_in_copies(in, spec->copies, rows[count - 1], row))
            weights[row] += weights[rows[--count]];
        if (weights[row]) rows[count++] = row;
    }
    out->rows = rows;
    out->count = count;
    out->weights = weights;
    return true;
}

static wr_status repeat_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    repeat_op *self = (repeat_op *)op;
    const wr_repeat_spec *spec = op->spec;
    if (spec->by_weight) return wr_op_status(worker, multiply_weights(op, worker, in));
    self->in = in;
    self->at = 0;
    self->given = 0;
    return WR_OK;
}

static bool add_numbers(wr_batch *out, const int64_t *numbers) {
    wr_vector *column = &out->columns[out->column_count - 1];
    if (!wr_vector_init(column, WR_TYPE(WR_BIGINT), out->size, &out->arena)) return false;
    memcpy(column->i64, numbers, out->count * sizeof *numbers);
    return true;
}

static wr_status repeat_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    repeat_op *self = (repeat_op *)op;
    const wr_repeat_spec *spec = op->spec;
    wr_batch *in = self->in;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    int64_t numbers[WR_BATCH_ROWS_MAX];
    while (in && self->at < in->count && count < worker->batch_rows) {
        const uint32_t row = rows[count] = in->rows[self->at];
        numbers[count++] = ++self->given;
        if (self->given < in->columns[spec->copies].i64[row]) continue;
        self->at++;
        self->given = 0;
    }
    if (count == 0) {
        self->in = NULL;
        return WR_OK;
    }
    *out = wr_batch_gather(worker->pool, in, rows, count, op->output.count);
    return wr_op_status(worker, *out && (!spec->numbered || add_numbers(*out, numbers)));
}

const wr_op_class wr_repeat_op = {.size = sizeof(repeat_op),
                                  .push = repeat_push,
                                  .punctuate = wr_op_pass_punctuation,
                                  .next = repeat_next};
