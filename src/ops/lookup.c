#include "ops/lookup_parts.h"
#include "ops/meet.h"

static wr_status lookup_open(wr_op *op, wr_worker *worker) {
    (void)worker;
    ((wr_looker *)op)->keeper = (wr_looker *)op;
    return WR_OK;
}

static void forget_early(wr_looker *self) {
    for (size_t i = 0; i < self->early.count; i++) wr_batch_release(self->early.items[i].batch);
    WR_ARRAY_FREE(self->op.budget, &self->early);
    wr_lookup_drop_entries(self, &self->saved.early);
    self->early_taken = self->saved.early_count = 0;
}

static void lookup_close(wr_op *op) {
    wr_looker *self = (wr_looker *)op;
    forget_early(self);
    WR_ARRAY_FREE(op->budget, &self->saved.table);
    WR_ARRAY_FREE(op->budget, &self->saved.matches);
    wr_lookup_index_destroy(self->index);
}

static bool has_index(wr_looker *self) {
    if (!self->index) self->index = wr_lookup_index_create(self->op.spec, self->op.budget);
    return self->index != NULL;
}

// A table that was restored whole is sealed before its input is known to have ended.
bool wr_lookup_fill(wr_looker *self, const wr_batch *rows, wr_pool *pool) {
    return self->keeper->is_sealed ||
           (has_index(self) && wr_lookup_index_add(self->index, rows, pool));
}

bool wr_lookup_seal(wr_looker *self) {
    if (!self->is_sealed)
        self->is_sealed =
            has_index(self) && wr_lookup_index_seal(self->index, self->op.ledger != NULL);
    return self->is_sealed;
}

bool wr_lookup_hold(wr_looker *self, wr_early_message message) {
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

static bool take(wr_looker *self, wr_worker *worker, wr_early_message message) {
    if (!self->keeper->is_sealed) return wr_lookup_hold(self, message);
    if (message.batch)
        return wr_lookup_index_search(self->keeper->index, message.batch, worker->pool,
                                      &self->pairing);
    const wr_progress *p = &message.progress;
    if (p->kind == WR_PROGRESS_WATERMARK) return pass_watermark(&self->op, p);
    self->has_ended |= p->kind == WR_PROGRESS_END;
    return wr_op_promise(&self->op, *p);
}

static wr_status lookup_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_looker *self = (wr_looker *)op;
    if (input == 0)
        return wr_op_status(worker, take(self, worker, (wr_early_message){.batch = in}));
    assert(!in->weights);
    return wr_op_status(worker, wr_lookup_fill(self, in, worker->pool));
}

static wr_status lookup_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    wr_looker *self = (wr_looker *)op;
    if (input == 0)
        return wr_op_status(worker, take(self, worker, (wr_early_message){.progress = *p}));
    return wr_op_status(worker, p->kind != WR_PROGRESS_END || wr_lookup_seal(self));
}

// Only a worker's instance gets these, and it holds no row back. A table's key equals the row's.
static wr_status lookup_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                  wr_batch *patterns) {
    const wr_lookup_spec *spec = op->spec;
    if (input != 0 || !spec->passes_punctuation) return WR_OK;
    wr_arena scratch = {.pool = worker->pool};
    wr_alias *aliases = WR_NEW_RAW(&scratch, wr_alias, op->output.count);
    uint32_t counts[2] = {0}, count = 0;
    for (uint32_t side = 0; aliases && side < 2; counts[side++] = count) {
        for (uint32_t at = 0; at < wr_lookup_column_count(op); at++) {
            const uint32_t from = spec->columns[at].from[side];
            if (side ? from < spec->key_count && spec->passed_keys[from] : from != WR_NONE)
                aliases[count++] = (wr_alias){from, at, NULL};
        }
    }
    const bool ok = aliases && wr_op_punctuate_padded(op, worker, patterns, aliases,
                                                      counts[spec->form != WR_JOIN_LEFT], count);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status lookup_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_looker *self = (wr_looker *)op;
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

const wr_op_class wr_lookup_op = {.size = sizeof(wr_looker),
                                  .key_count = wr_op_one_lane,
                                  .probes_table = true,
                                  .open = lookup_open,
                                  .close = lookup_close,
                                  .push = lookup_push,
                                  .progress = lookup_progress,
                                  .punctuate = lookup_punctuate,
                                  .next = lookup_next,
                                  .save = wr_lookup_save,
                                  .restore_summary = wr_lookup_restore_summary,
                                  .restore = wr_lookup_restore,
                                  .restored = wr_lookup_restored};

const wr_lookup_index *wr_lookup_index_of(const wr_op *keeper) {
    const wr_looker *self = (const wr_looker *)keeper;
    return self->is_sealed ? self->index : NULL;
}

void wr_lookup_share(wr_op *instance, const wr_op *keeper) {
    ((wr_looker *)instance)->keeper = (const wr_looker *)keeper;
}

void wr_lookup_replace_index(wr_op *keeper, wr_lookup_index *index) {
    wr_looker *self = (wr_looker *)keeper;
    wr_lookup_index_destroy(self->index);
    self->index = index;
    wr_lookup_omit_table(keeper);
}
