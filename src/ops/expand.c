#include "ops/expand.h"

#include "ops/loop.h"
#include "ops/time_checks.h"
#include "ops/window_ranges.h"

typedef struct {
    wr_op op;
    wr_batch *in;
    uint32_t at;  // among the live rows of `in`
    bool started; // whether the rest describes that row
    bool late;
    int64_t unit, next_end;
    int64_t last_end; // of a loop, whose windows have numbers for ends
} expand_op;

static wr_status expand_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)worker, (void)input;
    expand_op *self = (expand_op *)op;
    self->in = in;
    self->at = 0;
    self->started = false;
    return WR_OK;
}

static bool start_row(expand_op *self, wr_worker *worker, uint32_t row) {
    const wr_expand_spec *spec = self->op.spec;
    wr_time_verdict verdict = wr_time_check(&self->op, worker, self->in, row, spec->time, true);
    if (verdict == WR_TIME_STOPS_RUN) self->at = self->in->count;
    if (verdict != WR_TIME_FINE) return false;
    const wr_vector *time = &self->in->columns[spec->time];
    self->unit = wr_windows_unit_of(&spec->windows, time->i64[row]);
    self->next_end = wr_windows_end_after(&spec->windows, self->unit);
    if (spec->windows.loop) self->last_end = wr_loop_last_begun(spec->windows.loop, time->i64[row]);
    self->late = spec->watermarked && time->stamps &&
                 wr_windows_time_of(&spec->windows, self->next_end) <= time->stamps[row];
    return true;
}

static bool next_copy(expand_op *self, wr_worker *worker, uint32_t *row, wr_bounds *bounds) {
    const wr_windows *windows = &((const wr_expand_spec *)self->op.spec)->windows;
    for (; self->at < self->in->count; self->at++, self->started = false) {
        *row = self->in->rows[self->at];
        if (!self->started && !start_row(self, worker, *row)) continue;
        self->started = true;
        if (windows->loop ? self->next_end > self->last_end
                          : wr_windows_start(windows, self->next_end) > self->unit)
            continue;
        *bounds = wr_windows_bounds(windows, self->next_end);
        self->next_end = wr_add_clamped(self->next_end, windows->slide);
        return true;
    }
    return false;
}

static bool add_columns(const wr_op *op, wr_batch *out, const wr_bounds *bounds,
                        const int64_t *stamps) {
    wr_vector *columns = &out->columns[op->input.count];
    for (uint32_t i = 0; i < 3; i++) {
        wr_type type = op->output.fields[op->input.count + i].type;
        if (!wr_vector_init(&columns[i], type, out->size, &out->arena)) return false;
    }
    for (uint32_t row = 0; row < out->size; row++) {
        columns[0].i64[row] = bounds[row].start;
        columns[1].i64[row] = bounds[row].end;
        columns[2].i64[row] = bounds[row].time;
    }
    if (!stamps) return true;
    stamps = wr_arena_copy(&out->arena, stamps, out->size * sizeof *stamps);
    columns[0].stamps = columns[1].stamps = columns[2].stamps = stamps;
    return stamps != NULL;
}

static wr_status expand_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    expand_op *self = (expand_op *)op;
    if (!self->in) return WR_OK;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    wr_bounds bounds[WR_BATCH_ROWS_MAX];
    int64_t stamps[WR_BATCH_ROWS_MAX];
    bool any_late = false;
    while (count < worker->batch_rows && next_copy(self, worker, &rows[count], &bounds[count])) {
        stamps[count++] = self->late ? WR_STAMP_LATE : WR_NO_WATERMARK;
        any_late |= self->late;
    }
    if (count == 0) {
        self->in = NULL;
        return WR_OK;
    }
    *out = wr_batch_gather(worker->pool, self->in, rows, count, op->output.count);
    return wr_op_status(worker, *out && add_columns(op, *out, bounds, any_late ? stamps : NULL));
}

static wr_status expand_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    const wr_expand_spec *spec = op->spec;
    bool ok = wr_op_promise(op, *p);
    if (ok && p->kind == WR_PROGRESS_WATERMARK && spec->watermarked && p->column == spec->time) {
        ok = wr_op_promise_bounds(op, op->input.count,
                                  wr_windows_first_open(&spec->windows, p->watermark));
    }
    return wr_op_status(worker, ok);
}

static wr_status expand_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                  wr_batch *patterns) {
    (void)input;
    const wr_expand_spec *spec = op->spec;
    return wr_op_status(worker,
                        wr_op_punctuate_windows(op, worker, patterns, &spec->windows, spec->time));
}

static uint64_t expand_copies(const void *spec) {
    const wr_windows *windows = &((const wr_expand_spec *)spec)->windows;
    if (windows->loop) return wr_loop_overlap(windows->loop);
    return (uint64_t)((windows->range - 1) / windows->slide + 1);
}

const wr_op_class wr_expand_op = {.copies = expand_copies,
                                  .size = sizeof(expand_op),
                                  .push = expand_push,
                                  .progress = expand_progress,
                                  .punctuate = expand_punctuate,
                                  .next = expand_next};
