#include "ops/spell.h"

typedef struct {
    wr_op op;
    wr_batch *in;   // if some of its rows must be repeated
    uint32_t at;    // among its live rows
    uint64_t given; // copies of that row
} spell_op;

static uint64_t copies_of(const wr_batch *in, uint32_t row) {
    const int64_t weight = in->weights[row];
    return weight < 0 ? 0 - (uint64_t)weight : (uint64_t)weight;
}

static bool replace_weights(wr_batch *out) {
    wr_vector *signs = &out->columns[out->column_count - 1];
    if (!wr_vector_init(signs, WR_TYPE(WR_TEXT), out->size, &out->arena)) return false;
    const wr_text spelled[] = {wr_text_of(WR_STR("+")), wr_text_of(WR_STR("-"))};
    for (uint32_t i = 0; i < out->count; i++) {
        const uint32_t row = out->rows[i];
        signs->texts[row] = spelled[out->weights && out->weights[row] < 0];
    }
    out->weights = NULL;
    return true;
}

static wr_status spell_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    spell_op *self = (spell_op *)op;
    bool repeats = false;
    for (uint32_t i = 0; in->weights && i < in->count; i++)
        repeats |= copies_of(in, in->rows[i]) != 1;
    if (repeats) {
        self->in = in;
        self->at = 0;
        self->given = 0;
        return WR_OK;
    }
    op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    return wr_op_status(worker, op->ready && replace_weights(op->ready));
}

static wr_status spell_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    spell_op *self = (spell_op *)op;
    wr_batch *in = self->in;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    while (in && self->at < in->count && count < worker->batch_rows) {
        if (self->given < copies_of(in, in->rows[self->at])) {
            rows[count++] = in->rows[self->at];
            self->given++;
        } else {
            self->at++;
            self->given = 0;
        }
    }
    if (count == 0) {
        self->in = NULL;
        return WR_OK;
    }
    *out = wr_batch_gather(worker->pool, in, rows, count, op->output.count);
    return wr_op_status(worker, *out && replace_weights(*out));
}

const wr_op_class wr_spell_op = {.size = sizeof(spell_op), .push = spell_push, .next = spell_next};
