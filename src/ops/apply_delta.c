#include "ops/apply_delta.h"

#include "ops/punctuate.h"

static wr_status delta_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    if (out) out->weights = in->columns[op->input.count - 1].i64;
    return wr_op_status(worker, out);
}

static wr_status delta_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    (void)input;
    return wr_op_status(worker, p->kind != WR_PROGRESS_END || wr_op_promise(op, *p));
}

static wr_status delta_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    const wr_apply_delta_spec *spec = op->spec;
    return spec->is_punctuated ? wr_op_pass_punctuation(op, worker, input, patterns) : WR_OK;
}

const wr_op_class wr_apply_delta_op = {.size = sizeof(wr_op),
                                       .push = delta_push,
                                       .progress = delta_progress,
                                       .punctuate = delta_punctuate};
