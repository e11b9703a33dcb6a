#include "ops/union.h"

#include "ops/meet.h"

typedef struct {
    wr_op op;

    // For each column and then for the instants, each input's; INT64_MAX once that has ended.
    int64_t *watermarks;
    uint32_t ended;

    // If it takes punctuations: meet i is of what the first i + 1 inputs promise, and the next.
    wr_meet *meets;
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

// ---- With punctuations

static uint32_t meet_count(const wr_op *op) {
    return op->input_count - 1;
}

static wr_status meeting_open(wr_op *op, wr_worker *worker) {
    wr_meet *meets = ((union_op *)op)->meets = wr_alloc(op->budget, meet_count(op) * sizeof *meets);
    for (uint32_t i = 0; meets && i < meet_count(op); i++) wr_meet_init(&meets[i], op, op->output);
    return wr_op_status(worker, meets);
}

static void meeting_close(wr_op *op) {
    wr_meet *meets = ((union_op *)op)->meets;
    for (uint32_t i = 0; meets && i < meet_count(op); i++) wr_meet_destroy(&meets[i]);
    wr_free(op->budget, meets, meet_count(op) * sizeof *meets);
    union_close(op);
}

// Takes an input's patterns, or with NULL its end, through the meets from its own to the last.
static bool bring(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    wr_meet *meet = ((union_op *)op)->meets + (input ? input - 1 : 0);
    const wr_meet *end = ((union_op *)op)->meets + meet_count(op);
    wr_batches common = {0};
    bool ok = patterns ? wr_meet_take(meet, input > 0, patterns, worker->pool, &common)
                       : wr_meet_end(meet, input > 0, worker->pool, &common);
    while (ok && ++meet < end && (common.count || !patterns)) {
        wr_batches given = common;
        common = (wr_batches){0};
        for (size_t i = 0; ok && i < given.count; i++)
            ok = wr_meet_take(meet, 0, given.items[i], worker->pool, &common);
        wr_batches_free(&given, op->budget);
        if (ok && !meet->ended[0] && meet[-1].ended[0] && meet[-1].ended[1])
            ok = wr_meet_end(meet, 0, worker->pool, &common);
    }
    for (size_t i = 0; ok && i < common.count; i++)
        ok = wr_op_punctuate(op, wr_batch_retain(common.items[i]));
    wr_batches_free(&common, op->budget);
    return ok;
}

// Other queries may have asked for more, which no judge behind the union would enforce.
static bool is_usable(const wr_op *op, uint32_t input, const wr_punctuation *shape) {
    const wr_union_spec *spec = op->spec;
    const bool *promised = spec->promised + (size_t)input * op->output.count;
    bool fits = memchr(promised, true, op->output.count) &&
                (!shape->is_keyed_time || spec->takes_keyed_time[input]);
    for (uint32_t i = 0; i < shape->term_count; i++) fits &= promised[shape->terms[i].column];
    return fits;
}

static wr_status meeting_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                   wr_batch *patterns) {
    return wr_op_status(worker, !is_usable(op, input, patterns->punctuation) ||
                                    bring(op, worker, input, patterns));
}

static wr_status meeting_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                  const wr_progress *p) {
    const wr_union_spec *spec = op->spec;
    WR_TRY(union_progress(op, worker, input, p));
    if (((union_op *)op)->ended == op->input_count) return WR_OK;
    if (p->kind == WR_PROGRESS_END) return wr_op_status(worker, bring(op, worker, input, NULL));
    if (p->kind != WR_PROGRESS_WATERMARK ||
        !spec->promises_watermark[(size_t)input * op->output.count + p->column])
        return WR_OK;
    wr_batch *patterns = wr_punctuation_of_watermark(worker->pool, op->output.count, p);
    const bool ok = patterns && bring(op, worker, input, patterns);
    wr_batch_release(patterns);
    return wr_op_status(worker, ok);
}

static wr_status meeting_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_meets_save(((union_op *)op)->meets, meet_count(op), saver, 0);
    return WR_OK;
}

static wr_status meeting_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    if (!wr_cursor_check(entries->cursors, entries->kind == 0)) return WR_OK;
    return wr_op_status(
        worker, wr_meets_restore(((union_op *)op)->meets, meet_count(op), entries, worker->pool));
}

static wr_status meeting_restored(wr_op *op, wr_worker *worker) {
    return wr_op_status(worker, wr_meets_restored(((union_op *)op)->meets, meet_count(op)));
}

const wr_op_class wr_meeting_union_op = {.size = sizeof(union_op),
                                         .key_count = wr_op_one_lane,
                                         .open = meeting_open,
                                         .close = meeting_close,
                                         .push = union_push,
                                         .progress = meeting_progress,
                                         .punctuate = meeting_punctuate,
                                         .save = meeting_save,
                                         .restore = meeting_restore,
                                         .restored = meeting_restored};
