#include "ops/limit.h"

#include "ops/punctuate.h"

typedef struct {
    wr_op op;
    uint64_t skipped, passed;
    bool ended;
} limit_op;

static bool end(limit_op *self) {
    self->ended = true;
    return wr_op_promise(&self->op, (wr_progress){.kind = WR_PROGRESS_END});
}

static wr_status limit_open(wr_op *op, wr_worker *worker) {
    const wr_limit_spec *spec = op->spec;
    return wr_op_status(worker, spec->limit > 0 || end((limit_op *)op));
}

static wr_status limit_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    limit_op *self = (limit_op *)op;
    const wr_limit_spec *spec = op->spec;
    if (self->ended) return WR_OK;
    uint32_t skipped = (uint32_t)WR_MIN(in->count, spec->offset - self->skipped);
    uint32_t passed = (uint32_t)WR_MIN(in->count - skipped, spec->limit - self->passed);
    self->skipped += skipped;
    self->passed += passed;
    return wr_op_status(worker, wr_op_pass(op, worker, in, in->rows + skipped, passed) &&
                                    (self->passed < spec->limit || end(self)));
}

static wr_status limit_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    (void)input;
    return wr_op_status(worker, ((limit_op *)op)->ended || wr_op_promise(op, *p));
}

static wr_status limit_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    const limit_op *self = (const limit_op *)op;
    wr_put_uint(&saver->summary, self->skipped);
    wr_put_uint(&saver->summary, self->passed);
    return WR_OK;
}

// One that had passed all its rows had ended, and was not saved.
static wr_status limit_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    limit_op *self = (limit_op *)op;
    const wr_limit_spec *spec = op->spec;
    self->skipped = wr_get_at_most(summary, spec->offset);
    self->passed = wr_get_at_most(summary, WR_MAX(spec->limit, 1) - 1);
    return WR_OK;
}

const wr_op_class wr_limit_op = {.size = sizeof(limit_op),
                                 .key_count = wr_op_one_lane,
                                 .open = limit_open,
                                 .push = limit_push,
                                 .punctuate = wr_op_pass_punctuation,
                                 .progress = limit_progress,
                                 .save = limit_save,
                                 .restore_summary = limit_restore_summary};
