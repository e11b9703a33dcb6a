#include "ops/sort.h"

#include "data/row_codec.h"
#include "state/keyed_rows.h"
#include "state/wheel.h"

// With a limit, rows pile up to twice as many, and at least this, before the rest are let go.
enum { LEAST_ROWS_TO_TRIM = 1024 };

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_wheel waiting;             // the rows of a sort that streams, by time
    WR_ARRAY(wr_sort_entry) rows; // else all of them; and then those that are coming out
    size_t emitted;               // of `rows`
    wr_handle last_wanted;        // once `limit` rows are known to precede all after it
    bool ended;
} sort_op;

static wr_status sort_open(wr_op *op, wr_worker *worker) {
    sort_op *self = (sort_op *)op;
    self->waiting.budget = op->budget;
    self->heap = wr_heap_create(op->budget);
    return wr_op_status(worker, self->heap != NULL);
}

static void sort_close(wr_op *op) {
    sort_op *self = (sort_op *)op;
    wr_wheel_destroy(&self->waiting);
    WR_ARRAY_FREE(op->budget, &self->rows);
    wr_heap_destroy(self->heap);
}

static bool sort_and_trim(sort_op *self) {
    const wr_sort_spec *spec = self->op.spec;
    if (!wr_keyed_rows_sort(self->heap, self->rows.items, self->rows.count, self->op.budget))
        return false;
    while (self->rows.count > spec->limit)
        wr_heap_free(self->heap, self->rows.items[--self->rows.count].row);
    if (self->rows.count) self->last_wanted = self->rows.items[self->rows.count - 1].row;
    return true;
}

static bool add_row(sort_op *self, const wr_batch *in, uint32_t row) {
    const wr_sort_spec *spec = self->op.spec;
    wr_str key = wr_text_str(&in->columns[spec->key].texts[row]);
    if (self->last_wanted &&
        wr_str_compare(key, wr_keyed_row_key(self->heap, self->last_wanted)) >= 0)
        return true;
    wr_handle kept = wr_keyed_row_add(self->heap, key, in->columns, self->op.output.count, row);
    if (!kept) return false;
    if (spec->time != WR_NONE) {
        const wr_vector *time = &in->columns[spec->time];
        int64_t due = wr_vector_has(time, row) ? time->i64[row] : INT64_MAX;
        return wr_wheel_add(&self->waiting, (wr_timer){due, kept});
    }
    if (!WR_ARRAY_PUSH(self->op.budget, &self->rows, (wr_sort_entry){.row = kept})) return false;
    return self->rows.count < LEAST_ROWS_TO_TRIM || self->rows.count / 2 < spec->limit ||
           sort_and_trim(self);
}

static wr_status sort_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    bool ok = true;
    for (uint32_t i = 0; ok && i < in->count; i++) ok = add_row((sort_op *)op, in, in->rows[i]);
    return wr_op_status(worker, ok);
}

// Moves the rows at or before `time` to `rows`, in order.
static bool release(sort_op *self, int64_t time) {
    wr_timer_list *fired = &self->waiting.fired;
    self->rows.count = self->emitted = 0;
    if (!wr_wheel_advance(&self->waiting, time) || !wr_wheel_sort_fired(&self->waiting) ||
        !WR_ARRAY_RESERVE(self->op.budget, &self->rows, fired->count))
        return false;
    for (size_t i = 0, first_tie = 0; i < fired->count; i++) {
        self->rows.items[self->rows.count++] = (wr_sort_entry){.row = fired->items[i].payload};
        if (i + 1 < fired->count && fired->items[i + 1].time == fired->items[i].time) continue;
        if (i > first_tie && !wr_keyed_rows_sort(self->heap, self->rows.items + first_tie,
                                                 i + 1 - first_tie, self->op.budget))
            return false;
        first_tie = i + 1;
    }
    fired->count = 0;
    return true;
}

static wr_status sort_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    sort_op *self = (sort_op *)op;
    const wr_sort_spec *spec = op->spec;
    bool ok = true;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        ok = spec->time == WR_NONE ? sort_and_trim(self) : release(self, INT64_MAX);
    } else if (p->column == spec->time) {
        ok = release(self, p->watermark - 1);
    } else {
        return WR_OK;
    }
    return wr_op_status(worker, ok && wr_op_promise(op, *p));
}

static wr_status sort_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    sort_op *self = (sort_op *)op;
    const wr_sort_spec *spec = op->spec;
    const uint32_t size = (uint32_t)WR_MIN(self->rows.count - self->emitted, worker->batch_rows);
    if (size == 0 || (spec->time == WR_NONE && !self->ended)) return WR_OK;

    wr_batch *out = *result = wr_op_open_batch(op, worker, size);
    if (!out) return wr_error_no_memory(worker->err);
    const wr_sort_entry *entries = self->rows.items + self->emitted;
    for (uint32_t i = 0; i < size; i++) wr_prefetch(wr_heap_read(self->heap, entries[i].row));
    for (; out->count < size; out->count++, self->emitted++) {
        wr_handle row = entries[out->count].row;
        if (!wr_row_decode(wr_keyed_row_values(self->heap, row), out->columns, out->column_count,
                           out->count, size, &out->arena))
            return wr_error_no_memory(worker->err);
        wr_heap_free(self->heap, row);
    }
    return WR_OK;
}

static bool sort_is_waiting(const wr_op *op) {
    return ((const sort_op *)op)->waiting.count > 0;
}

const wr_op_class wr_sort_op = {.size = sizeof(sort_op),
                                .key_count = wr_op_one_lane,
                                .open = sort_open,
                                .close = sort_close,
                                .push = sort_push,
                                .progress = sort_progress,
                                .next = sort_next,
                                .is_waiting = sort_is_waiting};
