// What follows from the changes of thresholds. They are taken in order with a running sum, which
// is 0 outside the span of an update, so no row beyond that span is visited.
#include "data/row_codec.h"
#include "ops/threshold_parts.h"

#include <stdlib.h>

void wr_threshold_drop_key(wr_thresholder *self, uint32_t id) {
    wr_threshold_key *key = wr_threshold_key_at(self, id);
    if (self->op.ledger) wr_threshold_untrack_key(self, key);
    wr_multiset_free(self->box.heap, key->rows);
    wr_multiset_free(self->box.heap, key->thresholds);
    key->is_open = false; // other rows of the batch may ask again
    wr_table_remove(&self->keys, id);
}

void wr_threshold_drop_key_if_empty(wr_thresholder *self, uint32_t id) {
    const wr_threshold_key *key = wr_threshold_key_at(self, id);
    if (key->is_open && !key->rows && !key->given) wr_threshold_drop_key(self, id);
}

wr_status wr_threshold_give(wr_thresholder *self, wr_worker *worker, wr_multiset_item row,
                            int64_t passed) {
    wr_outgoing given = {.row = wr_threshold_row_of(row.bytes)};
    if (__builtin_mul_overflow(row.count, passed, &given.weight))
        return WR_FAIL(worker->err, WR_FAILED, "a join makes more than 2^63 copies of one row");
    return wr_op_status(worker, !given.weight || wr_outbox_add(&self->box, given));
}

static bool refuse_row(wr_thresholder *self, wr_worker *worker, wr_str item, const char *message) {
    wr_batch *row = wr_op_open_batch(&self->op, worker, 1);
    const bool ok = row && wr_row_decode(wr_threshold_row_of(item), row->columns, row->column_count,
                                         0, 1, &row->arena);
    if (ok) {
        row->count = 1;
        const wr_refusal refusal = {WR_REASON_ERROR, row, 0, self->op.output, message, WR_NONE};
        self->stopped = !worker->refuse(worker, &refusal);
    }
    wr_batch_release(row);
    return ok;
}

// Refuses the rows that cannot be compared with a new threshold.
static bool refuse_rows(wr_thresholder *self, wr_worker *worker, wr_handle rows, wr_str threshold) {
    const char before = threshold.data[0] == WR_ITEM_FAILED ? 0 : WR_ITEM_NULL;
    for (wr_multiset_item row = wr_multiset_after(self->box.heap, rows, (wr_str){&before, 1});
         row.count && !self->stopped; row = wr_multiset_after(self->box.heap, rows, row.bytes)) {
        const wr_str failed = row.bytes.data[0] == WR_ITEM_FAILED ? row.bytes : threshold;
        if (!refuse_row(self, worker, row.bytes, failed.data + 1)) return false;
    }
    return true;
}

static wr_status give_between(wr_thresholder *self, wr_worker *worker, wr_handle rows, wr_str from,
                              wr_str to, int64_t passed) {
    for (wr_multiset_item row = wr_multiset_after(self->box.heap, rows, from);
         row.count && row.bytes.data[0] == WR_ITEM_VALUE && wr_str_compare(row.bytes, to) < 0;
         row = wr_multiset_after(self->box.heap, rows, row.bytes))
        WR_TRY(wr_threshold_give(self, worker, row, passed));
    return WR_OK;
}

static int compare_moves(const void *first, const void *second) {
    const wr_threshold_move *a = first, *b = second;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return wr_str_compare(a->threshold, b->threshold);
}

// The moves are those of one key, in order.
static wr_status show_key(wr_thresholder *self, wr_worker *worker, const wr_threshold_move *moves,
                          size_t count) {
    const wr_handle rows = wr_threshold_key_at(self, moves->key)->rows;
    const wr_str after_values = {&(char){WR_ITEM_NULL}, 1};
    int64_t passed = 0, gained = 0;
    for (size_t i = 0; i < count && !self->stopped; i++) {
        const wr_str from = moves[i].threshold;
        const wr_str to = i + 1 < count ? moves[i + 1].threshold : after_values;
        gained += moves[i].weight;
        if (wr_str_equal(from, to)) continue;
        if (gained > 0 && !refuse_rows(self, worker, rows, from))
            return wr_error_no_memory(worker->err);
        passed += gained;
        gained = 0;
        if (passed && !self->stopped) WR_TRY(give_between(self, worker, rows, from, to, passed));
    }
    return WR_OK;
}

wr_status wr_threshold_show_moves(wr_thresholder *self, wr_worker *worker) {
    wr_threshold_move *moves = self->moves.items;
    const size_t count = self->moves.count;
    if (count) qsort(moves, count, sizeof *moves, compare_moves);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && moves[end].key == moves[first].key) end++;
        WR_TRY(show_key(self, worker, moves + first, end - first));
        wr_threshold_drop_key_if_empty(self, moves[first].key);
    }
    for (size_t i = 0; i < count; i++) wr_heap_free(self->box.heap, moves[i].block);
    self->moves.count = 0;
    return WR_OK;
}
