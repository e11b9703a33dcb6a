#include "ops/union.h"

typedef struct {
    wr_op op;

    // For each column and then for the instants, each input's; INT64_MAX once that has ended.
    int64_t *watermarks;
    uint32_t ended;
} union_op;

static size_t watermark_count(const wr_op *op) {
    return (size_t)op->input_count * (op->output.count + 1);
}

static void union_close(wr_op *op) {
    wr_free(op->budget, ((union_op *)op)->watermarks, watermark_count(op) * sizeof(int64_t));
}

static wr_status union_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    return wr_op_status(worker, wr_op_pass(op, worker, in, in->rows, in->count));
}

static bool advance(union_op *self, uint32_t input, uint32_t column, int64_t watermark) {
    const wr_union_spec *spec = self->op.spec;
    const bool of_instants = column == self->op.output.count;
    if (!of_instants && !spec->watermarked[column]) return true;
    int64_t *of_column = self->watermarks + (size_t)column * self->op.input_count;
    int64_t before = of_column[input], least = of_column[input] = watermark;
    for (uint32_t other = 0; other < self->op.input_count; other++)
        least = WR_MIN(least, of_column[other]);
    if (least <= before) return true;
    return of_instants ? wr_op_promise_instant(&self->op, least)
                       : wr_op_promise_watermark(&self->op, column, least);
}

static wr_status union_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    union_op *self = (union_op *)op;
    if (!self->watermarks) { // only one instance sees progress
        self->watermarks = wr_alloc(op->budget, watermark_count(op) * sizeof(int64_t));
        if (!self->watermarks) return wr_error_no_memory(worker->err);
        for (size_t i = 0; i < watermark_count(op); i++) self->watermarks[i] = WR_NO_WATERMARK;
    }
    if (p->kind == WR_PROGRESS_WATERMARK)
        return wr_op_status(worker, advance(self, input, p->column, p->watermark));
    if (p->kind == WR_PROGRESS_INSTANT)
        return wr_op_status(worker, advance(self, input, op->output.count, p->watermark));
    if (++self->ended == op->input_count) return wr_op_status(worker, wr_op_promise(op, *p));
    bool ok = true;
    for (uint32_t column = 0; ok && column <= op->output.count; column++)
        ok = advance(self, input, column, INT64_MAX);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_union_op = {
    .size = sizeof(union_op), .close = union_close, .push = union_push, .progress = union_progress};
