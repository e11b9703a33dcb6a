#include "ops/settle.h"

#include "data/row_codec.h"
#include "state/bag.h"
#include "state/key_timers.h"
#include "state/table_search.h"

enum { KIND_ROW };

typedef struct {
    wr_op op;
    wr_bag rows;
    bool ended;
    uint32_t giving; // the id from which rows are left to give

    // If it is punctuated, each row has a timer under its promised columns.
    wr_key_timers index;
    wr_ids final; // the queues that are left to give, from `giving` on
} settle_op;

static uint32_t settle_key_count(const void *spec) {
    return ((const wr_settle_spec *)spec)->column_count;
}

static wr_status settle_open(wr_op *op, wr_worker *worker) {
    settle_op *self = (settle_op *)op;
    const uint32_t promised = ((const wr_settle_spec *)op->spec)->promised_count;
    return wr_op_status(worker,
                        wr_bag_open(&self->rows, 0, op->ledger, op->budget) &&
                            (!promised || wr_key_timers_open(&self->index, op->input, wr_all_rows,
                                                             promised, self->rows.table.heap)));
}

static void settle_close(wr_op *op) {
    settle_op *self = (settle_op *)op;
    WR_ARRAY_FREE(op->budget, &self->final);
    wr_key_timers_close(&self->index);
    wr_bag_close(&self->rows);
}

static bool add_to_index(settle_op *self, wr_worker *worker, const wr_batch *in,
                         const uint32_t *ids) {
    const wr_timed_rows rows = {in->columns, in->rows, in->count};
    return !wr_key_timers_are_open(&self->index) ||
           wr_key_timers_set(&self->index, rows, ids, NULL, worker->pool);
}

static wr_status settle_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    settle_op *self = (settle_op *)op;
    wr_bag *rows = &self->rows;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = worker->pool};
    const bool ok =
        wr_bag_find_or_add(rows, in->columns, op->input.count, in->rows, in->count, &scratch, ids);
    wr_arena_clear(&scratch);
    if (!ok || !add_to_index(self, worker, in, ids)) return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < in->count; i++) {
        int64_t *held = wr_bag_weight(rows, ids[i]);
        const int64_t sum = *held + (in->weights ? in->weights[in->rows[i]] : 1);
        if (sum >= 0) {
            *held = sum;
        } else if (!wr_op_refuse_deletion(op, worker, in, in->rows[i])) {
            break;
        }
    }
    for (uint32_t i = 0; wr_key_timers_are_open(&self->index) && i < in->count; i++) {
        if (wr_bag_read_weight(rows, ids[i]) == 0) wr_key_timers_cancel(&self->index, ids[i]);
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

static wr_table *settle_key_table(wr_op *op) {
    settle_op *self = (settle_op *)op;
    return wr_key_timers_are_open(&self->index) ? &self->index.queues : NULL;
}

static wr_status settle_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                              uint32_t *evicted) {
    settle_op *self = (settle_op *)op;
    const bool ok = WR_ARRAY_RESERVE(op->budget, &self->final, keys->count) &&
                    wr_op_find_keys(worker, &self->index.queues, keys, self->final.items, evicted);
    if (ok) self->final.count = *evicted;
    return wr_op_status(worker, ok);
}

// The row of which a copy is to be given next, or WR_NONE.
static uint32_t find_final(settle_op *self) {
    if (self->ended) {
        const uint32_t id = wr_bag_next(&self->rows, self->giving);
        self->giving = WR_MIN(id, self->rows.table.entries.end);
        return id;
    }
    for (wr_timer first; self->giving < self->final.count; self->giving++) {
        if (wr_key_timers_first(&self->index, self->final.items[self->giving], &first))
            return (uint32_t)first.payload;
    }
    self->final.count = self->giving = 0;
    return WR_NONE;
}

static wr_status settle_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    settle_op *self = (settle_op *)op;
    uint32_t id = find_final(self);
    if (id == WR_NONE) return WR_OK;
    wr_batch *out = *result = wr_op_open_batch(op, worker, worker->batch_rows);
    if (!out) return wr_error_no_memory(worker->err);
    for (; id != WR_NONE && out->count < out->size; id = find_final(self)) {
        if (!wr_row_decode(wr_bag_row(&self->rows, id).data, out->columns, out->column_count,
                           out->count++, out->size, &out->arena))
            return wr_error_no_memory(worker->err);
        if (--*wr_bag_weight(&self->rows, id) || self->ended) continue;
        wr_key_timers_cancel(&self->index, id);
        wr_bag_remove(&self->rows, id);
    }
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

static wr_status settle_restored(wr_op *op, wr_worker *worker) {
    settle_op *self = (settle_op *)op;
    uint32_t id = wr_key_timers_are_open(&self->index) ? wr_bag_next(&self->rows, 0) : WR_NONE;
    while (id != WR_NONE) {
        uint32_t ids[WR_BATCH_ROWS_MAX];
        wr_batch *rows = wr_op_open_batch(op, worker, WR_BATCH_ROWS_MAX);
        bool ok = rows;
        for (; ok && id != WR_NONE && rows->count < rows->size;
             id = wr_bag_next(&self->rows, id + 1)) {
            ids[rows->count] = id;
            ok = wr_row_decode(wr_bag_row(&self->rows, id).data, rows->columns, rows->column_count,
                               rows->count++, rows->size, &rows->arena);
        }
        ok = ok && add_to_index(self, worker, rows, ids);
        wr_batch_release(rows);
        if (!ok) return wr_error_no_memory(worker->err);
    }
    return WR_OK;
}

const wr_op_class wr_settle_op = {.size = sizeof(settle_op),
                                  .key_count = settle_key_count,
                                  .open = settle_open,
                                  .close = settle_close,
                                  .push = settle_push,
                                  .progress = settle_progress,
                                  .key_table = settle_key_table,
                                  .evict = settle_evict,
                                  .next = settle_next,
                                  .save = settle_save,
                                  .restore = settle_restore,
                                  .restored = settle_restored};
