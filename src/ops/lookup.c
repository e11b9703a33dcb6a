#include "ops/lookup.h"

// What came to the first input before the table had ended.
typedef struct {
    wr_batch *batch; // NULL for progress
    wr_progress progress;
} early_message;

typedef struct lookup_op {
    wr_op op;
    const struct lookup_op *keeper; // itself, unless it is a worker's instance
    wr_pairing pairing;

    wr_lookup_index *index;
    bool is_sealed;
    WR_ARRAY(early_message) early;
    size_t early_taken;
    bool has_ended;          // the first input
    uint32_t last_unmatched; // that has been looked at
} lookup_op;

static wr_status lookup_open(wr_op *op, wr_worker *worker) {
    (void)worker;
    ((lookup_op *)op)->keeper = (lookup_op *)op;
    return WR_OK;
}

static void forget_early(lookup_op *self) {
    for (size_t i = 0; i < self->early.count; i++) wr_batch_release(self->early.items[i].batch);
    WR_ARRAY_FREE(self->op.budget, &self->early);
    self->early_taken = 0;
}

static void lookup_close(wr_op *op) {
    forget_early((lookup_op *)op);
    wr_lookup_index_destroy(((lookup_op *)op)->index);
}

static bool has_index(lookup_op *self) {
    if (!self->index) self->index = wr_lookup_index_create(self->op.spec, self->op.budget);
    return self->index != NULL;
}

static bool hold(lookup_op *self, early_message message) {
    if (!WR_ARRAY_PUSH(self->op.budget, &self->early, message)) return false;
    if (message.batch) wr_batch_retain(message.batch);
    return true;
}

static bool pass_watermark(wr_op *op, const wr_progress *p) {
    const wr_join_column *columns = ((const wr_lookup_spec *)op->spec)->columns;
    bool ok = true;
    for (uint32_t at = 0; ok && at < wr_lookup_column_count(op); at++) {
        if (columns[at].watermarked && columns[at].from[0] == p->column)
            ok = wr_op_promise_watermark(op, at, p->watermark);
    }
    return ok;
}

static bool take(lookup_op *self, wr_worker *worker, early_message message) {
    if (!self->keeper->is_sealed) return hold(self, message);
    if (message.batch)
        return wr_lookup_index_search(self->keeper->index, message.batch, worker->pool,
                                      &self->pairing);
    const wr_progress *p = &message.progress;
    if (p->kind == WR_PROGRESS_WATERMARK) return pass_watermark(&self->op, p);
    self->has_ended |= p->kind == WR_PROGRESS_END;
    return wr_op_promise(&self->op, *p);
}

static wr_status lookup_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    lookup_op *self = (lookup_op *)op;
    if (input == 0) return wr_op_status(worker, take(self, worker, (early_message){.batch = in}));
    assert(!in->weights);
    return wr_op_status(worker,
                        has_index(self) && wr_lookup_index_add(self->index, in, worker->pool));
}

static wr_status lookup_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    lookup_op *self = (lookup_op *)op;
    if (input == 0)
        return wr_op_status(worker, take(self, worker, (early_message){.progress = *p}));
    if (p->kind != WR_PROGRESS_END) return WR_OK;
    self->is_sealed = has_index(self) && wr_lookup_index_seal(self->index);
    return wr_op_status(worker, self->is_sealed);
}

static wr_status lookup_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    lookup_op *self = (lookup_op *)op;
    WR_TRY(wr_pairing_next(&self->pairing, op, worker, out));
    if (!self->is_sealed) return WR_OK;
    while (!*out && self->early_taken < self->early.count) {
        if (!take(self, worker, self->early.items[self->early_taken++]))
            return wr_error_no_memory(worker->err);
        WR_TRY(wr_pairing_next(&self->pairing, op, worker, out));
    }
    if (*out) return WR_OK;
    forget_early(self);
    if (!self->has_ended) return WR_OK;
    return wr_lookup_index_unmatched(self->index, op, worker, &self->last_unmatched, out);
}

const wr_op_class wr_lookup_op = {.size = sizeof(lookup_op),
                                  .key_count = wr_op_one_lane,
                                  .probes_table = true,
                                  .open = lookup_open,
                                  .close = lookup_close,
                                  .push = lookup_push,
                                  .progress = lookup_progress,
                                  .next = lookup_next};

const wr_lookup_index *wr_lookup_index_of(const wr_op *keeper) {
    const lookup_op *self = (const lookup_op *)keeper;
    return self->is_sealed ? self->index : NULL;
}

void wr_lookup_share(wr_op *instance, const wr_op *keeper) {
    ((lookup_op *)instance)->keeper = (const lookup_op *)keeper;
}

void wr_lookup_replace_index(wr_op *keeper, wr_lookup_index *index) {
    lookup_op *self = (lookup_op *)keeper;
    wr_lookup_index_destroy(self->index);
    self->index = index;
}
