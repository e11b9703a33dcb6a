#include "ops/settle.h"

#include "data/row_codec.h"
#include "state/bag.h"

enum { KIND_ROW };

typedef struct {
    wr_op op;
    wr_bag rows;
    bool ended;
    uint32_t giving; // the id from which rows are left to give
} settle_op;

static uint32_t settle_key_count(const void *spec) {
    return ((const wr_settle_spec *)spec)->column_count;
}

static wr_status settle_open(wr_op *op, wr_worker *worker) {
    return wr_op_status(worker, wr_bag_open(&((settle_op *)op)->rows, 0, op->ledger, op->budget));
}

static void settle_close(wr_op *op) {
    wr_bag_close(&((settle_op *)op)->rows);
}

static wr_status settle_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_bag *rows = &((settle_op *)op)->rows;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = worker->pool};
    const bool ok =
        wr_bag_find_or_add(rows, in->columns, op->input.count, in->rows, in->count, &scratch, ids);
    wr_arena_clear(&scratch);
    if (!ok) return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < in->count; i++) {
        int64_t *held = wr_bag_weight(rows, ids[i]);
        const int64_t sum = *held + (in->weights ? in->weights[in->rows[i]] : 1);
        if (sum >= 0) {
            *held = sum;
        } else if (!wr_op_refuse_deletion(op, worker, in, in->rows[i])) {
            break;
        }
    }
    wr_bag_sweep(rows, ids, in->count);
    return WR_OK;
}

static wr_status settle_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    if (p->kind != WR_PROGRESS_END) return WR_OK;
    ((settle_op *)op)->ended = true;
    return wr_op_status(worker, wr_op_promise(op, *p));
}

static wr_status settle_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    settle_op *self = (settle_op *)op;
    uint32_t id = self->ended ? wr_bag_next(&self->rows, self->giving) : WR_NONE;
    if (id == WR_NONE) return WR_OK;
    wr_batch *out = *result = wr_op_open_batch(op, worker, worker->batch_rows);
    if (!out) return wr_error_no_memory(worker->err);
    for (; id != WR_NONE && out->count < out->size; id = wr_bag_next(&self->rows, id)) {
        if (!wr_row_decode(wr_bag_row(&self->rows, id).data, out->columns, out->column_count,
                           out->count++, out->size, &out->arena))
            return wr_error_no_memory(worker->err);
        --*wr_bag_weight(&self->rows, id);
    }
    self->giving = id;
    wr_op_close_batch(out);
    return WR_OK;
}

static wr_status settle_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    return wr_op_status(worker,
                        wr_bag_save(&((settle_op *)op)->rows, op->input, settle_key_count(op->spec),
                                    KIND_ROW, worker->pool, saver));
}

static wr_status settle_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    if (!wr_cursor_check(entries->cursors, entries->kind == KIND_ROW)) return WR_OK;
    return wr_op_status(worker,
                        wr_bag_restore(&((settle_op *)op)->rows, op->input, entries, worker->pool));
}

const wr_op_class wr_settle_op = {.size = sizeof(settle_op),
                                  .key_count = settle_key_count,
                                  .open = settle_open,
                                  .close = settle_close,
                                  .push = settle_push,
                                  .progress = settle_progress,
                                  .next = settle_next,
                                  .save = settle_save,
                                  .restore = settle_restore};
