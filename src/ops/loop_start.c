#include "ops/loop_start.h"

#include "ops/time_checks.h"

typedef struct {
    wr_op op;
    WR_ARRAY(wr_progress) held; // the latest watermark of each column
} loop_start_op;

static const wr_loop *loop_of(const wr_op *op) {
    return ((const wr_loop_start_spec *)op->spec)->loop;
}

static wr_status loop_start_open(wr_op *op, wr_worker *worker) {
    (void)worker;
    *loop_of(op)->start = WR_START_UNKNOWN;
    return WR_OK;
}

static void loop_start_close(wr_op *op) {
    WR_ARRAY_FREE(op->budget, &((loop_start_op *)op)->held);
}

// A row whose time cannot have a window is left for the window's judge to refuse.
static wr_status loop_start_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    loop_start_op *self = (loop_start_op *)op;
    const wr_vector *time = &in->columns[((const wr_loop_start_spec *)op->spec)->time];
    _Atomic int64_t *start = loop_of(op)->start;
    for (uint32_t i = 0; i < in->count && *start == WR_START_UNKNOWN; i++) {
        const uint32_t row = in->rows[i];
        if (wr_vector_has(time, row) && wr_time_fits_windows(time->i64[row]))
            *start = time->i64[row];
    }
    bool ok = wr_op_pass(op, worker, in, in->rows, in->count);
    while (ok && *start != WR_START_UNKNOWN && self->held.count)
        ok = wr_op_promise(op, self->held.items[--self->held.count]);
    return wr_op_status(worker, ok);
}

static wr_status loop_start_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                     const wr_progress *p) {
    (void)input;
    loop_start_op *self = (loop_start_op *)op;
    if (p->kind == WR_PROGRESS_END || *loop_of(op)->start != WR_START_UNKNOWN)
        return wr_op_status(worker, wr_op_promise(op, *p));
    for (size_t i = 0; i < self->held.count; i++) {
        if (self->held.items[i].column != p->column) continue;
        self->held.items[i] = *p;
        return WR_OK;
    }
    return wr_op_status(worker, WR_ARRAY_PUSH(op->budget, &self->held, *p));
}

static wr_status loop_start_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_loop_put_start(loop_of(op), &saver->summary);
    return WR_OK;
}

static wr_status loop_start_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    wr_loop_get_start(loop_of(op), summary);
    return WR_OK;
}

const wr_op_class wr_loop_start_op = {.size = sizeof(loop_start_op),
                                      .key_count = wr_op_one_lane,
                                      .open = loop_start_open,
                                      .close = loop_start_close,
                                      .push = loop_start_push,
                                      .progress = loop_start_progress,
                                      .save = loop_start_save,
                                      .restore_summary = loop_start_restore_summary};
