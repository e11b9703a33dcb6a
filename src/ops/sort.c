#include "ops/sort.h"

#include "data/row_codec.h"
#include "data/value_codec.h"
#include "state/keyed_rows.h"
#include "state/wheel.h"

// With a limit, rows pile up to twice as many, and at least this, before the rest are let go.
enum { LEAST_ROWS_TO_TRIM = 1024 };

typedef struct {
    wr_timers waiting; // its value in each waiting row, with the row's own time as the payload
    int64_t watermark;
} other_time;

// If the sort is checkpointed, this follows each row's key. No key is a prefix of another, so it
// orders only rows that tie, and those can be restored in any order.
typedef struct {
    uint64_t arrival; // with the most significant byte first
    uint64_t record;
} key_suffix;

enum { ROW_ENTRY };

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_wheel waiting;             // the rows of a sort that streams, by time
    WR_ARRAY(wr_sort_entry) rows; // else all of them; and then those that are coming out
    size_t emitted;               // of `rows`
    wr_handle last_wanted;        // once `limit` rows are known to precede all after it
    other_time *others;
    int64_t watermark;
    bool ended;

    // Only if it is checkpointed.
    wr_store records; // the handle of each row
    uint64_t arrivals;
    wr_buffer suffixed_key;
} sort_op;

static wr_status sort_open(wr_op *op, wr_worker *worker) {
    sort_op *self = (sort_op *)op;
    const wr_sort_spec *spec = op->spec;
    self->waiting.budget = self->suffixed_key.budget = op->budget;
    wr_store_init(&self->records, sizeof(wr_handle), op->budget);
    wr_store_track(&self->records, op->ledger);
    self->watermark = WR_NO_WATERMARK;
    self->heap = wr_heap_create(op->budget);
    self->others = wr_alloc(op->budget, spec->other_time_count * sizeof(other_time));
    for (uint32_t i = 0; self->others && i < spec->other_time_count; i++)
        self->others[i] = (other_time){{.budget = op->budget}, WR_NO_WATERMARK};
    return wr_op_status(worker, self->heap && self->others);
}

static void sort_close(wr_op *op) {
    sort_op *self = (sort_op *)op;
    const wr_sort_spec *spec = op->spec;
    for (uint32_t i = 0; self->others && i < spec->other_time_count; i++)
        wr_timers_destroy(&self->others[i].waiting);
    wr_free(op->budget, self->others, spec->other_time_count * sizeof(other_time));
    wr_wheel_destroy(&self->waiting);
    WR_ARRAY_FREE(op->budget, &self->rows);
    wr_store_destroy(&self->records);
    wr_buffer_free(&self->suffixed_key);
    wr_heap_destroy(self->heap);
}

// ---- Keeping rows

// Without its suffix.
static wr_str key_of(const sort_op *self, wr_handle row) {
    wr_str key = wr_keyed_row_key(self->heap, row);
    if (self->op.ledger) key.size -= sizeof(key_suffix);
    return key;
}

static key_suffix suffix_of(const sort_op *self, wr_handle row) {
    const wr_str key = key_of(self, row);
    key_suffix suffix;
    memcpy(&suffix, key.data + key.size, sizeof suffix);
    return suffix;
}

static wr_handle keep_row(sort_op *self, const wr_vector *columns, uint32_t row, wr_str key) {
    return wr_keyed_row_add(self->heap, key, columns, self->op.output.count, row);
}

static wr_handle keep_recorded_row(sort_op *self, const wr_vector *columns, uint32_t row,
                                   wr_str key, uint64_t arrival) {
    const uint32_t record = wr_store_add(&self->records);
    const key_suffix suffix = {__builtin_bswap64(arrival), record};
    self->arrivals = WR_MAX(self->arrivals, arrival + 1);
    self->suffixed_key.size = 0;
    wr_buffer_add(&self->suffixed_key, key);
    wr_buffer_add(&self->suffixed_key, (wr_str){(const char *)&suffix, sizeof suffix});
    if (record == WR_NONE || self->suffixed_key.failed) return 0;
    return *(wr_handle *)wr_store_edit(&self->records, record) =
               keep_row(self, columns, row, wr_buffer_str(&self->suffixed_key));
}

static inline void free_row(sort_op *self, wr_handle row) {
    if (self->op.ledger) wr_store_remove(&self->records, (uint32_t)suffix_of(self, row).record);
    wr_heap_free(self->heap, row);
}

static WR_ALWAYS_INLINE bool line_up(sort_op *self, const wr_vector *columns, uint32_t row,
                                     wr_handle kept) {
    const wr_sort_spec *spec = self->op.spec;
    if (spec->time == WR_NONE)
        return WR_ARRAY_PUSH(self->op.budget, &self->rows, (wr_sort_entry){.row = kept});
    const wr_vector *time = &columns[spec->time];
    const int64_t due = wr_vector_has(time, row) ? time->i64[row] : INT64_MAX;
    for (uint32_t i = 0; i < spec->other_time_count; i++) {
        const wr_vector *other = &columns[spec->other_times[i]];
        if (wr_vector_has(other, row) &&
            !wr_timers_add(&self->others[i].waiting, (wr_timer){other->i64[row], (uint64_t)due}))
            return false;
    }
    return wr_wheel_add(&self->waiting, (wr_timer){due, kept});
}

static bool sort_and_trim(sort_op *self) {
    const wr_sort_spec *spec = self->op.spec;
    if (!wr_keyed_rows_sort(self->heap, self->rows.items, self->rows.count, self->op.budget))
        return false;
    while (self->rows.count > spec->limit) free_row(self, self->rows.items[--self->rows.count].row);
    if (self->rows.count) self->last_wanted = self->rows.items[self->rows.count - 1].row;
    return true;
}

static bool add_row(sort_op *self, const wr_batch *in, uint32_t row) {
    const wr_sort_spec *spec = self->op.spec;
    wr_str key = wr_text_str(&in->columns[spec->key].texts[row]);
    if (self->last_wanted && wr_str_compare(key, key_of(self, self->last_wanted)) >= 0) return true;
    const wr_handle kept = self->op.ledger
                               ? keep_recorded_row(self, in->columns, row, key, self->arrivals)
                               : keep_row(self, in->columns, row, key);
    if (!kept || !line_up(self, in->columns, row, kept)) return false;
    if (spec->time != WR_NONE) return true;
    return self->rows.count < LEAST_ROWS_TO_TRIM || self->rows.count / 2 < spec->limit ||
           sort_and_trim(self);
}

static wr_status sort_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    bool ok = true;
    for (uint32_t i = 0; ok && i < in->count; i++) ok = add_row((sort_op *)op, in, in->rows[i]);
    return wr_op_status(worker, ok);
}

// ---- Giving them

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

static bool promise_other_times(sort_op *self, const wr_progress *p) {
    const wr_sort_spec *spec = self->op.spec;
    for (uint32_t i = 0; i < spec->other_time_count; i++) {
        other_time *other = &self->others[i];
        if (spec->other_times[i] == p->column) other->watermark = p->watermark;
        const wr_timer *least;
        while ((least = wr_timers_first(&other->waiting)) &&
               (int64_t)least->payload < self->watermark)
            wr_timers_take(&other->waiting);
        const int64_t held = least ? WR_MIN(least->time, other->watermark) : other->watermark;
        if (!wr_op_promise_watermark(&self->op, spec->other_times[i], held)) return false;
    }
    return true;
}

static wr_status sort_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    sort_op *self = (sort_op *)op;
    const wr_sort_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END) {
        self->ended = true;
        bool sorted = spec->time == WR_NONE ? sort_and_trim(self) : release(self, INT64_MAX);
        return wr_op_status(worker, sorted && wr_op_promise(op, *p));
    }
    if (p->column == spec->time) {
        self->watermark = p->watermark;
        if (!release(self, p->watermark - 1) || !wr_op_promise(op, *p))
            return wr_error_no_memory(worker->err);
    }
    return wr_op_status(worker, promise_other_times(self, p));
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
        free_row(self, row);
    }
    return WR_OK;
}

static bool sort_is_waiting(const wr_op *op) {
    return ((const sort_op *)op)->waiting.count > 0;
}

// ---- Checkpoints

static wr_status sort_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    sort_op *self = (sort_op *)op;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&self->records, id)) != WR_NONE; id++) {
        const wr_handle row = *(const wr_handle *)wr_store_read(&self->records, id);
        wr_buffer *out = wr_entry_begin(saver, ROW_ENTRY, 0);
        wr_put_encoded_row(out, op->output, wr_keyed_row_values(self->heap, row));
        wr_put_bytes(out, key_of(self, row));
        wr_put_uint(out, __builtin_bswap64(suffix_of(self, row).arrival));
        wr_store_saved(&self->records, id, wr_entry_end(saver));
    }
    return WR_OK;
}

static wr_status sort_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    sort_op *self = (sort_op *)op;
    if (entries->kind != ROW_ENTRY) {
        wr_cursor_check(entries->cursors, false);
        return WR_OK;
    }
    wr_arena scratch = {.pool = worker->pool};
    const wr_vector *columns = wr_get_rows(entries->cursors, entries->count, op->output, &scratch);
    bool ok = columns;
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        const wr_str key = wr_get_bytes(&entries->cursors[i]);
        const uint64_t arrival = wr_get_at_most(&entries->cursors[i], INT64_MAX);
        const wr_handle kept = keep_recorded_row(self, columns, i, key, arrival);
        ok = kept && line_up(self, columns, i, kept);
        if (ok)
            wr_store_saved(&self->records, (uint32_t)suffix_of(self, kept).record,
                           entries->receipts[i]);
    }
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_sort_op = {.size = sizeof(sort_op),
                                .key_count = wr_op_one_lane,
                                .open = sort_open,
                                .close = sort_close,
                                .push = sort_push,
                                .progress = sort_progress,
                                .next = sort_next,
                                .save = sort_save,
                                .restore = sort_restore,
                                .is_waiting = sort_is_waiting};
