#include "runtime/marker.h"

#include "runtime/watermark_state.h"

typedef struct {
    wr_op op;
    wr_tracker tracker;
} marker_op;

static wr_status marker_open(wr_op *op, wr_worker *worker) {
    (void)worker;
    ((marker_op *)op)->tracker = wr_tracker_make(op->budget);
    return WR_OK;
}

static void marker_close(wr_op *op) {
    wr_tracker_destroy(&((marker_op *)op)->tracker);
}

static wr_status promise(wr_op *op, wr_worker *worker) {
    const int64_t watermark = ((marker_op *)op)->tracker.watermark;
    return wr_op_status(worker, wr_op_promise_watermark(op, op->input.count, watermark));
}

static wr_status marker_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_marker_spec *spec = op->spec;
    const uint32_t column = op->input.count;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, column + 1);
    if (!out) return wr_error_no_memory(worker->err);
    wr_eval eval = wr_op_eval(worker, in, &out->arena);
    wr_trail trail;
    if (!wr_eval_vector(&eval, spec->time, in->rows, in->count, &out->columns[column]) ||
        !wr_tracker_advance(&((marker_op *)op)->tracker, spec->watermark, out, column, &out->arena,
                            &trail))
        return wr_error_no_memory(worker->err);
    out->columns[column].stamps = trail.any_behind ? trail.watermarks : NULL;
    return promise(op, worker);
}

static wr_status marker_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    return wr_op_status(worker, wr_op_promise(op, *p));
}

static wr_status marker_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    const wr_marker_spec *spec = op->spec;
    wr_tracker_put(&saver->summary, spec->watermark, &((marker_op *)op)->tracker);
    return WR_OK;
}

static wr_status marker_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    const wr_marker_spec *spec = op->spec;
    return wr_op_status(worker, wr_tracker_get(summary, spec->watermark, spec->time->type.kind,
                                               &((marker_op *)op)->tracker));
}

const wr_op_class wr_marker_op = {.size = sizeof(marker_op),
                                  .key_count = wr_op_one_lane,
                                  .open = marker_open,
                                  .close = marker_close,
                                  .push = marker_push,
                                  .progress = marker_progress,
                                  .save = marker_save,
                                  .restore_summary = marker_restore_summary,
                                  .restored = promise};
