// Raising the watermark to one window's end closes all earlier ones. So only a row that opens a
// window later than any before it sets an alarm, and alarms rise both in time and in their ends.
#include "ops/timeout.h"

#include "ops/punctuate.h"
#include "state/deadlines.h"

typedef struct {
    int64_t due_us;
    int64_t end; // the watermark that closes its windows
} window_alarm;

typedef struct {
    wr_op op;
    int64_t raised;  // by timeouts
    int64_t covered; // windows that end by this have closed, or have an alarm
    WR_ARRAY(window_alarm) alarms;
    size_t first; // those before it are spent
} timeout_op;

static wr_status timeout_open(wr_op *op, wr_worker *worker) {
    (void)worker;
    timeout_op *self = (timeout_op *)op;
    self->raised = self->covered = WR_NO_WATERMARK;
    return WR_OK;
}

static void timeout_close(wr_op *op) {
    WR_ARRAY_FREE(op->budget, &((timeout_op *)op)->alarms);
}

uint32_t wr_timeout_judge(const wr_op *op, wr_worker *worker, const wr_batch *in, uint32_t column,
                          int64_t raised, uint32_t *kept) {
    const int64_t *times = in->columns[column].i64;
    uint32_t count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t row = in->rows[i];
        if (WR_LIKELY(times[row] >= raised)) {
            kept[count++] = row;
            continue;
        }
        const wr_refusal refusal = {WR_REASON_LATE,
                                    in,
                                    row,
                                    op->input,
                                    "a TIMEOUT had already closed the window for its time",
                                    column};
        if (!worker->refuse(worker, &refusal)) break;
    }
    return count;
}

static bool set_alarm(timeout_op *self, window_alarm added) {
    if (added.end <= self->covered) return true;
    self->covered = added.end;
    if (self->first == self->alarms.count ||
        self->alarms.items[self->alarms.count - 1].due_us < added.due_us)
        return WR_ARRAY_PUSH(self->op.budget, &self->alarms, added);
    self->alarms.items[self->alarms.count - 1].end = added.end;
    return true;
}

static wr_status timeout_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    timeout_op *self = (timeout_op *)op;
    const wr_timeout_spec *spec = op->spec;
    uint32_t kept[WR_BATCH_ROWS_MAX];
    const uint32_t count = wr_timeout_judge(op, worker, in, spec->time, self->raised, kept);
    if (count == 0) return WR_OK;
    const int64_t *times = in->columns[spec->time].i64;
    int64_t latest = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) latest = WR_MAX(latest, times[kept[i]]);
    const window_alarm alarm = {wr_add_clamped(worker->now_us, spec->timeout_us),
                                wr_windows_last_end(spec->windows, latest)};
    return wr_op_status(worker, set_alarm(self, alarm) && wr_op_pass(op, worker, in, kept, count));
}

// Passes on a watermark, and drops the alarms of the windows that it closes.
static wr_status close_until(timeout_op *self, wr_worker *worker, int64_t watermark) {
    const wr_timeout_spec *spec = self->op.spec;
    self->covered = WR_MAX(self->covered, watermark);
    window_alarm *alarms = self->alarms.items;
    while (self->first < self->alarms.count && alarms[self->first].end <= watermark) self->first++;
    if (self->first > self->alarms.count / 2) {
        self->alarms.count -= self->first;
        memmove(alarms, alarms + self->first, self->alarms.count * sizeof *alarms);
        self->first = 0;
    }
    return wr_op_status(worker, wr_op_promise_watermark(&self->op, spec->time, watermark));
}

static wr_status timeout_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                  const wr_progress *p) {
    (void)input;
    const wr_timeout_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END) return wr_op_status(worker, wr_op_promise(op, *p));
    if (p->kind != WR_PROGRESS_WATERMARK || !spec->watermarked || p->column != spec->time)
        return WR_OK;
    return close_until((timeout_op *)op, worker, p->watermark);
}

static int64_t timeout_due_us(const wr_op *op) {
    const timeout_op *self = (const timeout_op *)op;
    return self->first < self->alarms.count ? self->alarms.items[self->first].due_us
                                            : WR_NO_DEADLINE;
}

static wr_status timeout_tick(wr_op *op, wr_worker *worker, int64_t now_us) {
    timeout_op *self = (timeout_op *)op;
    const window_alarm *alarms = self->alarms.items;
    for (size_t i = self->first; i < self->alarms.count && alarms[i].due_us <= now_us; i++)
        self->raised = alarms[i].end;
    return close_until(self, worker, self->raised);
}

static wr_status timeout_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    const timeout_op *self = (timeout_op *)op;
    wr_put_int(&saver->summary, self->raised);
    for (size_t i = self->first; i < self->alarms.count; i++) {
        wr_put_int(&saver->summary, self->alarms.items[i].due_us);
        wr_put_int(&saver->summary, self->alarms.items[i].end);
    }
    return WR_OK;
}

static wr_status timeout_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    timeout_op *self = (timeout_op *)op;
    const wr_timeout_spec *spec = op->spec;
    const int64_t raised = wr_get_int(summary);
    self->raised = WR_MAX(self->raised, raised);
    WR_TRY(close_until(self, worker, self->raised));
    while (wr_cursor_left(summary)) {
        window_alarm alarm = {
            .due_us = wr_get_deadline(summary, wr_add_clamped(worker->now_us, spec->timeout_us))};
        alarm.end = wr_get_int(summary);
        if (!wr_cursor_check(summary, alarm.end > self->covered)) break;
        WR_TRY(wr_op_status(worker, set_alarm(self, alarm)));
    }
    return WR_OK;
}

const wr_op_class wr_timeout_op = {.size = sizeof(timeout_op),
                                   .key_count = wr_op_one_lane,
                                   .open = timeout_open,
                                   .close = timeout_close,
                                   .push = timeout_push,
                                   .progress = timeout_progress,
                                   .punctuate = wr_op_pass_punctuation,
                                   .tick = timeout_tick,
                                   .due_us = timeout_due_us,
                                   .save = timeout_save,
                                   .restore_summary = timeout_restore_summary};
