#include "ops/filter.h"

#include "ops/punctuate.h"

static wr_status filter_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_filter_spec *spec = op->spec;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, in->column_count);
    uint32_t *kept = out ? WR_NEW_RAW(&out->arena, uint32_t, in->count) : NULL;
    if (!kept) return wr_error_no_memory(worker->err);
    out->rows = kept;

    wr_arena scratch = {.pool = worker->pool};
    wr_eval eval = wr_op_eval(worker, in, &scratch);
    bool ok = wr_eval_filter(&eval, spec->condition, in->rows, in->count, kept, &out->count) &&
              wr_op_refuse_failures(worker, &eval.failures, in, op->input, out);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_filter_op = {
    .size = sizeof(wr_op), .push = filter_push, .punctuate = wr_op_pass_punctuation};
