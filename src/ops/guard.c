#include "ops/guard.h"

#include "ops/punctuate.h"

static wr_status guard_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_guard_spec *spec = op->spec;
    const wr_origin *origin = in->origin;
    if (!origin || origin->faults.count == 0)
        return wr_op_status(worker, wr_op_pass(op, worker, in, in->rows, in->count));

    uint64_t bad[WR_BATCH_ROWS_MAX / 64] = {0};
    for (size_t i = 0; i < origin->faults.count; i++) {
        const wr_fault *fault = &origin->faults.items[i];
        if (fault->column != WR_NONE && spec->reads[fault->column]) wr_bit_set(bad, fault->row);
    }
    uint32_t kept[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        if (!wr_bit(bad, wr_batch_origin_row(in, in->rows[i]))) kept[count++] = in->rows[i];
    }
    return wr_op_status(worker, wr_op_pass(op, worker, in, kept, count));
}

const wr_op_class wr_guard_op = {
    .size = sizeof(wr_op), .push = guard_push, .punctuate = wr_op_pass_punctuation};
