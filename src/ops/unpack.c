#include "ops/unpack.h"

#include "data/row_codec.h"
#include "ops/punctuate.h"

typedef struct {
    wr_op op;
    wr_batch *in;
    uint32_t at;   // among the live rows of `in`
    size_t offset; // in that row's collection
    int64_t number;
} unpack_op;

static wr_status unpack_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)worker, (void)input;
    unpack_op *self = (unpack_op *)op;
    self->in = in;
    self->at = 0;
    return WR_OK;
}

// Decodes rows into `out`, and lists in `windows` the input row that each came from.
static bool decode_rows(unpack_op *self, wr_batch *out, uint32_t *windows) {
    const wr_unpack_spec *spec = self->op.spec;
    const wr_vector *collections = &self->in->columns[spec->collection];
    const uint32_t first = self->op.input.count - 1, last = out->column_count - 1;
    while (self->at < self->in->count && out->count < out->size) {
        uint32_t window = self->in->rows[self->at];
        wr_str rows = {0};
        if (wr_vector_has(collections, window)) rows = wr_text_str(&collections->texts[window]);
        if (self->offset < rows.size) {
            const char *end = wr_row_decode(rows.data + self->offset, out->columns + first,
                                            last - first, out->count, out->size, &out->arena);
            if (!end) return false;
            self->offset = (size_t)(end - rows.data);
            out->columns[last].i64[out->count] = self->number;
            windows[out->count++] = window;
        }
        if (self->offset == rows.size) {
            self->at++;
            self->offset = 0;
            self->number++;
        }
    }
    return true;
}

static wr_status unpack_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    unpack_op *self = (unpack_op *)op;
    const wr_unpack_spec *spec = op->spec;
    if (!self->in) return WR_OK;
    if (self->at == self->in->count) {
        self->in = NULL;
        return wr_op_status(worker,
                            wr_op_promise_watermark(op, op->output.count - 1, self->number));
    }
    uint32_t windows[WR_BATCH_ROWS_MAX];
    wr_batch *out = *result = wr_op_open_batch(op, worker, worker->batch_rows);
    if (!out || !decode_rows(self, out, windows)) return wr_error_no_memory(worker->err);
    wr_op_close_batch(out);
    out->parent = wr_batch_retain(self->in);
    bool ok = true;
    for (uint32_t column = 0; ok && column + 1 < op->input.count; column++) {
        ok = wr_vector_gather(&self->in->columns[column + (column >= spec->collection)], windows,
                              out->count, &out->arena, &out->columns[column]);
    }
    return wr_op_status(worker, ok);
}

static wr_status unpack_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    const wr_unpack_spec *spec = op->spec;
    wr_progress moved = *p;
    moved.column -= p->column > spec->collection;
    return wr_op_status(worker, wr_op_promise(op, moved));
}

// Between rounds it holds only how many windows it has numbered.
static wr_status unpack_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_put_uint(&saver->summary, (uint64_t)((unpack_op *)op)->number);
    return WR_OK;
}

static wr_status unpack_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    unpack_op *self = (unpack_op *)op;
    self->number = (int64_t)wr_get_at_most(summary, WR_WINDOW_TIME_MAX / 2);
    return wr_op_status(worker, wr_op_promise_watermark(op, op->output.count - 1, self->number));
}

const wr_op_class wr_unpack_op = {.size = sizeof(unpack_op),
                                  .key_count = wr_op_one_lane,
                                  .push = unpack_push,
                                  .progress = unpack_progress,
                                  .punctuate = wr_op_pass_punctuation,
                                  .next = unpack_next,
                                  .save = unpack_save,
                                  .restore_summary = unpack_restore_summary};
