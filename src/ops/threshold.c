// How rows and thresholds enter and leave the operator's state.
#include "ops/threshold_parts.h"

static uint32_t threshold_key_count(const void *spec) {
    return ((const wr_threshold_spec *)spec)->key_count;
}

static wr_status threshold_open(wr_op *op, wr_worker *worker) {
    wr_thresholder *self = (wr_thresholder *)op;
    const wr_threshold_spec *spec = self->spec = op->spec;
    self->box = (wr_outbox){.heap = wr_heap_create(op->budget), .has_weights = true};
    self->layout = wr_key_layout_of((wr_schema){spec->inputs[0].fields, spec->key_count});
    wr_table_init(&self->keys, &self->layout, sizeof(wr_threshold_key), self->box.heap, op->budget);
    for (wr_store *entries = self->entries; entries < self->entries + 2; entries++) {
        wr_store_init(entries, sizeof(wr_threshold_entry), op->budget);
        wr_store_track(entries, op->ledger);
    }
    return wr_op_status(worker, self->box.heap);
}

static void threshold_close(wr_op *op) {
    wr_thresholder *self = (wr_thresholder *)op;
    WR_ARRAY_FREE(op->budget, &self->moves);
    wr_store_destroy(&self->entries[0]);
    wr_store_destroy(&self->entries[1]);
    wr_table_destroy(&self->keys);
    wr_outbox_destroy(&self->box);
}

// ---- Keys

static bool can_match(const wr_threshold_spec *spec, const wr_batch *in, uint32_t row) {
    for (uint32_t key = 0; key < spec->key_count; key++) {
        if (!wr_vector_has(&in->columns[key], row) && !(spec->null_safe && spec->null_safe[key]))
            return false;
    }
    return true;
}

// Adds or removes the padding of a key that has no row in input 1.
static bool pad(wr_thresholder *self, wr_threshold_key *key, int64_t weight) {
    int64_t count;
    return !self->spec->pads || key->given ||
           wr_multiset_add(self->box.heap, &key->thresholds, self->padding.bytes, weight, &count);
}

static bool open_key(wr_thresholder *self, wr_threshold_key *key) {
    if (key->is_open) return true;
    key->is_open = true;
    return pad(self, key, 1);
}

static bool find_keys(wr_thresholder *self, wr_worker *worker, uint32_t input, const wr_batch *in,
                      uint32_t *ids) {
    uint32_t picks[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        ids[i] = WR_NONE;
        picks[count] = i;
        count += (input == 0 && self->spec->pads) || can_match(self->spec, in, in->rows[i]);
    }
    if (count == 0) return true;
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    bool ok = wr_keys_build(&self->layout, in->columns, in->rows, in->count, &scratch, &keys) &&
              wr_table_find_or_add(&self->keys, keys, picks, count, ids);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = open_key(self, wr_threshold_key_at(self, ids[picks[i]]));
    return ok;
}

bool wr_threshold_read_batch(wr_thresholder *self, wr_worker *worker, uint32_t input,
                             const wr_batch *in, uint32_t *keys, wr_threshold_item *items) {
    return (!self->spec->pads || self->padding.block || wr_threshold_make_padding(self, worker)) &&
           find_keys(self, worker, input, in, keys) &&
           wr_threshold_make_items(self, worker, input, in, items);
}

// ---- Changes

static bool add_item(wr_thresholder *self, wr_threshold_change *c, wr_handle *items) {
    if (self->op.ledger) return wr_threshold_add_tracked(self, c, items);
    return wr_multiset_add(self->box.heap, items, c->item.bytes, c->weight, &c->count);
}

// The padding is out of the way while a threshold changes, as the two may be equal.
bool wr_threshold_apply(wr_thresholder *self, wr_threshold_change *c) {
    wr_threshold_key *key = wr_threshold_key_at(self, c->key);
    if (c->input == 0) return add_item(self, c, &key->rows);
    c->count = key->given + c->weight;
    if (c->count < 0) return true;
    if (!pad(self, key, -1) || !add_item(self, c, &key->thresholds)) return false;
    if (c->count >= 0) key->given += c->weight;
    return pad(self, key, 1);
}

static wr_status refuse(wr_thresholder *self, wr_worker *worker, const wr_threshold_change *c,
                        const char *message) {
    const wr_refusal refusal = {WR_REASON_ERROR, c->batch, c->row, self->spec->inputs[c->input],
                                message,         WR_NONE};
    self->stopped = !worker->refuse(worker, &refusal);
    return WR_OK;
}

static const char not_there[] = "it deletes a row that is not there";

static wr_status take_row(wr_thresholder *self, wr_worker *worker, wr_threshold_change *c) {
    wr_heap *heap = self->box.heap;
    wr_threshold_key *key = wr_threshold_key_at(self, c->key);
    const wr_str item = c->item.bytes;
    const bool stays = self->spec->rows_change || !self->ended[1];
    if (!wr_outbox_retire(&self->box, c->item.block) || (stays && !wr_threshold_apply(self, c)))
        return wr_error_no_memory(worker->err);
    if (c->count < 0) return refuse(self, worker, c, not_there);
    if (!key->thresholds) return WR_OK;

    const char *failure = item.data[0] == WR_ITEM_FAILED
                              ? item.data + 1
                              : wr_threshold_failure_in(heap, key->thresholds);
    if (failure && c->weight > 0) WR_TRY(refuse(self, worker, c, failure));
    if (self->stopped || item.data[0] != WR_ITEM_VALUE) return WR_OK;
    return wr_threshold_give(self, worker, (wr_multiset_item){item, c->weight},
                             wr_multiset_rank(heap, key->thresholds, item));
}

static wr_status take_threshold(wr_thresholder *self, wr_worker *worker, wr_threshold_change *c) {
    const wr_threshold_key *key = wr_threshold_key_at(self, c->key);
    const bool had_none = key->given == 0;
    if (!WR_ARRAY_RESERVE(self->op.budget, &self->moves, self->moves.count + 2) ||
        !wr_threshold_apply(self, c))
        return wr_error_no_memory(worker->err);
    self->moves.items[self->moves.count++] =
        (wr_threshold_move){c->key, c->count < 0 ? 0 : c->weight, c->item.bytes, c->item.block};
    if (c->count < 0) return refuse(self, worker, c, not_there);

    const int64_t padded = (key->given == 0) - had_none;
    if (self->spec->pads && padded) {
        self->moves.items[self->moves.count++] =
            (wr_threshold_move){c->key, padded, self->padding.bytes, 0};
    }
    return WR_OK;
}

static wr_status take_batch(wr_thresholder *self, wr_worker *worker, uint32_t input,
                            const wr_batch *in) {
    if (self->stopped || in->count == 0) return WR_OK;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_threshold_item items[WR_BATCH_ROWS_MAX];
    const uint32_t count = in->count;
    if (!wr_threshold_read_batch(self, worker, input, in, ids, items))
        return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = in->rows[i];
        wr_threshold_change c = {
            in, input, row, ids[i], in->weights ? in->weights[row] : 1, .item = items[i]};
        if (c.key == WR_NONE || self->stopped) {
            wr_heap_free(self->box.heap, c.item.block);
        } else {
            WR_TRY(input ? take_threshold(self, worker, &c) : take_row(self, worker, &c));
        }
    }
    for (uint32_t i = 0; input == 0 && i < count; i++) {
        if (ids[i] != WR_NONE) wr_threshold_drop_key_if_empty(self, ids[i]);
    }
    return WR_OK;
}

// ---- The interface

// Moves wait for as long as they may, since an update's - and + can be in different batches.
static wr_status threshold_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_thresholder *self = (wr_thresholder *)op;
    if (input == 0) {
        self->waiting = in;
    } else {
        WR_TRY(take_batch(self, worker, 1, in));
        if (worker->more_follows && !self->stopped) return WR_OK;
    }
    return wr_threshold_show_moves(self, worker);
}

static wr_status threshold_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_thresholder *self = (wr_thresholder *)op;
    const wr_batch *rows = self->waiting;
    if (rows && wr_outbox_count(&self->box) == 0) {
        self->waiting = NULL;
        WR_TRY(take_batch(self, worker, 0, rows));
    }
    return wr_outbox_next(&self->box, op, worker, out);
}

static wr_status threshold_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                    const wr_progress *p) {
    wr_thresholder *self = (wr_thresholder *)op;
    if (p->kind != WR_PROGRESS_END || self->stopped) return WR_OK;
    self->ended[input] = true;
    return wr_op_status(worker, !self->ended[!input] || wr_op_promise(op, *p));
}

static wr_status threshold_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                                 uint32_t *evicted) {
    wr_thresholder *self = (wr_thresholder *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!wr_op_find_keys(worker, &self->keys, keys, ids, evicted))
        return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < *evicted; i++) wr_threshold_drop_key(self, ids[i]);
    return WR_OK;
}

const wr_op_class wr_threshold_op = {.size = sizeof(wr_thresholder),
                                     .key_count = threshold_key_count,
                                     .open = threshold_open,
                                     .close = threshold_close,
                                     .push = threshold_push,
                                     .progress = threshold_progress,
                                     .evict = threshold_evict,
                                     .next = threshold_next,
                                     .save = wr_threshold_save,
                                     .restore = wr_threshold_restore};
