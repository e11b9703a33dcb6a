#include "ops/spell.h"

#include "ops/punctuate.h"

typedef struct {
    wr_op op;
    uint32_t rows[WR_BATCH_ROWS_MAX]; // of the pushed batch, that are to be given
    uint32_t count;
    wr_batch *in;   // if some of them must be repeated
    uint32_t at;    // among them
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

static bool cancel(const wr_batch *in, uint32_t old_row, uint32_t new_row) {
    bool same = in->weights[old_row] < 0 && in->weights[new_row] == -in->weights[old_row];
    for (uint32_t i = 0; same && i < in->column_count; i++)
        same = wr_vector_same(&in->columns[i], old_row, &in->columns[i], new_row);
    return same;
}

static wr_status spell_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    spell_op *self = (spell_op *)op;
    self->count = self->at = 0;
    bool repeats = false;
    for (uint32_t i = 0; i < in->count; i++) {
        if (in->weights && i + 1 < in->count && cancel(in, in->rows[i], in->rows[i + 1])) {
            i++;
        } else {
            self->rows[self->count++] = in->rows[i];
            repeats |= in->weights && copies_of(in, in->rows[i]) != 1;
        }
    }
    if (repeats) {
        self->in = in;
        self->given = 0;
        return WR_OK;
    }
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    if (out && self->count < in->count) {
        out->rows = wr_arena_copy(&out->arena, self->rows, self->count * sizeof *self->rows);
        out->count = self->count;
    }
    return wr_op_status(worker, out && out->rows && replace_weights(out));
}

static wr_status spell_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    spell_op *self = (spell_op *)op;
    wr_batch *in = self->in;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    while (in && self->at < self->count && count < worker->batch_rows) {
        if (self->given < copies_of(in, self->rows[self->at])) {
            rows[count++] = self->rows[self->at];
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

const wr_op_class wr_spell_op = {.size = sizeof(spell_op),
                                 .push = spell_push,
                                 .punctuate = wr_op_pass_punctuation,
                                 .next = spell_next};
