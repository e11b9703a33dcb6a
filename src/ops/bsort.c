#include "ops/bsort.h"

#include "data/row_codec.h"
#include "data/value_codec.h"
#include "expr/sort_key.h"
#include "state/keyed_rows.h"

enum { ROW_ENTRY };

// This follows the value's bytes in each row's key, so that no two keys are equal.
typedef struct {
    uint64_t arrival; // with the most significant byte first
    uint64_t record;  // only if it is checkpointed
} key_suffix;

// A binary heap, with the least row first. A row's `digits` are the first bytes of its value.
typedef struct {
    wr_handle rows;
    uint64_t count;
} buffer;

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_key_layout keys;
    wr_table partitions;
    buffer whole; // if there are no keys
    WR_ARRAY(wr_sort_entry) leaving;
    size_t left; // of those, how many have
    uint64_t arrivals, departures;
    wr_store records; // the handle of each row, if it is checkpointed
    wr_buffer key;
    uint32_t ids[WR_BATCH_ROWS_MAX]; // the partitions of the rows at hand
} bsort_op;

static const wr_bsort_spec *spec_of(const bsort_op *self) {
    return self->op.spec;
}

static wr_status bsort_open(wr_op *op, wr_worker *worker) {
    bsort_op *self = (bsort_op *)op;
    self->heap = wr_heap_create(op->budget);
    self->key.budget = op->budget;
    self->keys = wr_key_layout_of((wr_schema){op->input.fields, spec_of(self)->key_count});
    wr_table_init(&self->partitions, &self->keys, sizeof(buffer), self->heap, op->budget);
    wr_store_init(&self->records, sizeof(wr_handle), op->budget);
    wr_store_track(&self->records, op->ledger);
    return wr_op_status(worker, self->heap != NULL);
}

static void bsort_close(wr_op *op) {
    bsort_op *self = (bsort_op *)op;
    wr_table_destroy(&self->partitions);
    wr_store_destroy(&self->records);
    WR_ARRAY_FREE(op->budget, &self->leaving);
    wr_buffer_free(&self->key);
    wr_heap_destroy(self->heap);
}

// ---- Rows

static key_suffix suffix_of(const bsort_op *self, wr_handle row) {
    const wr_str key = wr_keyed_row_key(self->heap, row);
    key_suffix suffix;
    memcpy(&suffix, key.data + key.size - sizeof suffix, sizeof suffix);
    return suffix;
}

// Its `row` is 0 if memory ran out.
static wr_sort_entry keep_row(bsort_op *self, const wr_vector *columns, uint32_t row,
                              uint64_t arrival) {
    const wr_vector *by = &columns[spec_of(self)->column];
    const wr_kind kind = by->type.kind;
    const void *value =
        wr_vector_has(by, row) ? (const char *)by->values + row * wr_kind_width(kind) : NULL;
    const uint32_t record = self->op.ledger ? wr_store_add(&self->records) : 0;
    const key_suffix suffix = {__builtin_bswap64(arrival), record};
    char *key = wr_buffer_reserve(&self->key, wr_sort_term_room(kind, value) + sizeof suffix);
    if (!key || record == WR_NONE) return (wr_sort_entry){0};
    char *end = (char *)wr_sort_term_write((uint8_t *)key, kind, value, 0);
    memcpy(end, &suffix, sizeof suffix);
    const wr_str whole_key = {key, (size_t)(end - key) + sizeof suffix};
    const wr_handle kept =
        wr_keyed_row_add(self->heap, whole_key, columns, self->op.input.count, row);
    if (self->op.ledger) *(wr_handle *)wr_store_edit(&self->records, record) = kept;
    return (wr_sort_entry){kept, value ? __builtin_bswap64(wr_load_u64(key + 1)) : UINT64_MAX};
}

static inline bool precedes(const wr_heap *heap, wr_sort_entry a, wr_sort_entry b) {
    if (a.digits != b.digits) return a.digits < b.digits;
    return wr_str_compare(wr_keyed_row_key(heap, a.row), wr_keyed_row_key(heap, b.row)) < 0;
}

// ---- Buffers

static void lift(const wr_heap *heap, wr_sort_entry *rows, size_t hole, wr_sort_entry row) {
    for (; hole && precedes(heap, row, rows[(hole - 1) / 2]); hole = (hole - 1) / 2)
        rows[hole] = rows[(hole - 1) / 2];
    rows[hole] = row;
}

static bool add(wr_heap *heap, buffer *into, wr_sort_entry row) {
    const size_t used = into->count * sizeof row;
    if (used + sizeof row > wr_heap_size(heap, into->rows) &&
        !wr_heap_grow(heap, &into->rows, WR_MAX(2 * used, sizeof row)))
        return false;
    lift(heap, wr_heap_edit(heap, into->rows), into->count++, row);
    return true;
}

// Adds the row to a full buffer, and takes out the least. A new row is most often among the
// greatest, so its place is sought from the bottom.
static wr_sort_entry exchange(wr_heap *heap, const buffer *full, wr_sort_entry row) {
    wr_sort_entry *rows = full->count ? wr_heap_edit(heap, full->rows) : NULL;
    if (!rows || precedes(heap, row, rows[0])) return row;
    const wr_sort_entry least = rows[0];
    size_t hole = 0;
    for (size_t child = 1; child < full->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < full->count && precedes(heap, rows[child + 1], rows[child]);
        rows[hole] = rows[child];
    }
    lift(heap, rows, hole, row);
    return least;
}

static bool find_partitions(bsort_op *self, const wr_vector *columns, const uint32_t *rows,
                            uint32_t count, wr_pool *pool) {
    return !spec_of(self)->key_count ||
           wr_table_find_or_add_rows(&self->partitions, columns, rows, count, pool, self->ids);
}

static buffer *buffer_at(bsort_op *self, uint32_t at) {
    return spec_of(self)->key_count ? wr_table_value(&self->partitions, self->ids[at])
                                    : &self->whole;
}

static wr_status bsort_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    bsort_op *self = (bsort_op *)op;
    bool ok = find_partitions(self, in->columns, in->rows, in->count, worker->pool) &&
              WR_ARRAY_RESERVE(op->budget, &self->leaving, in->count);
    for (uint32_t i = 0; ok && i < in->count; i++) {
        const wr_sort_entry row = keep_row(self, in->columns, in->rows[i], self->arrivals++);
        buffer *own = buffer_at(self, i);
        if (!row.row) return wr_error_no_memory(worker->err);
        if (own->count < spec_of(self)->kept) {
            ok = add(self->heap, own, row);
        } else {
            self->leaving.items[self->leaving.count++] = exchange(self->heap, own, row);
        }
    }
    return wr_op_status(worker, ok);
}

// ---- Giving rows

static bool empty(bsort_op *self, buffer *own) {
    for (size_t i = 0; i < own->count; i++) {
        const wr_sort_entry *rows = wr_heap_read(self->heap, own->rows);
        if (!WR_ARRAY_PUSH(self->op.budget, &self->leaving, rows[i])) return false;
    }
    wr_heap_free(self->heap, own->rows);
    *own = (buffer){0};
    return true;
}

static bool sort_leaving(bsort_op *self) {
    return wr_keyed_rows_sort(self->heap, self->leaving.items, self->leaving.count,
                              self->op.budget);
}

static wr_status bsort_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    (void)input;
    bsort_op *self = (bsort_op *)op;
    if (p->kind != WR_PROGRESS_END) return WR_OK;
    // A partition that has been evicted is still here, and empty.
    bool ok = empty(self, &self->whole);
    for (uint32_t id = 0; ok && id < self->partitions.entries.end; id++)
        ok = empty(self, wr_table_value(&self->partitions, id));
    return wr_op_status(worker, ok && sort_leaving(self) && wr_op_promise(op, *p));
}

static wr_status bsort_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                             uint32_t *evicted) {
    bsort_op *self = (bsort_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_op_find_keys(worker, &self->partitions, keys, ids, evicted);
    for (uint32_t i = 0; ok && i < *evicted; i++) {
        ok = empty(self, wr_table_value(&self->partitions, ids[i]));
        wr_table_remove(&self->partitions, ids[i]);
    }
    return wr_op_status(worker, ok && sort_leaving(self));
}

static wr_status bsort_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    bsort_op *self = (bsort_op *)op;
    const uint32_t size = (uint32_t)WR_MIN(self->leaving.count - self->left, worker->batch_rows);
    if (size == 0) {
        self->leaving.count = self->left = 0;
        return WR_OK;
    }
    wr_batch *out = *result = wr_op_open_batch(op, worker, size);
    if (!out) return wr_error_no_memory(worker->err);
    const wr_sort_entry *rows = self->leaving.items + self->left;
    const char *encoded[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < size; i++) encoded[i] = wr_keyed_row_values(self->heap, rows[i].row);
    if (!wr_rows_decode(encoded, size, out->columns, op->input.count, &out->arena))
        return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < size; i++) {
        out->columns[op->input.count].i64[i] = (int64_t)self->departures++;
        if (op->ledger)
            wr_store_remove(&self->records, (uint32_t)suffix_of(self, rows[i].row).record);
        wr_heap_free(self->heap, rows[i].row);
    }
    self->left += out->count = size;
    return WR_OK;
}

// ---- Checkpoints

static wr_status bsort_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    bsort_op *self = (bsort_op *)op;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&self->records, id)) != WR_NONE; id++) {
        const wr_handle row = *(const wr_handle *)wr_store_read(&self->records, id);
        wr_buffer *out = wr_entry_begin(saver, ROW_ENTRY, 0);
        wr_put_encoded_row(out, op->input, wr_keyed_row_values(self->heap, row));
        wr_put_uint(out, __builtin_bswap64(suffix_of(self, row).arrival));
        wr_store_saved(&self->records, id, wr_entry_end(saver));
    }
    wr_put_uint(&saver->summary, self->arrivals);
    return WR_OK;
}

static wr_status bsort_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    ((bsort_op *)op)->arrivals = wr_get_at_most(summary, INT64_MAX / 2);
    return WR_OK;
}

static wr_status bsort_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    bsort_op *self = (bsort_op *)op;
    if (!wr_cursor_check(entries->cursors, entries->kind == ROW_ENTRY)) return WR_OK;
    wr_arena scratch = {.pool = worker->pool};
    const wr_vector *columns = wr_get_rows(entries->cursors, entries->count, op->input, &scratch);
    bool ok = columns && find_partitions(self, columns, wr_all_rows, entries->count, worker->pool);
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const uint64_t arrival = wr_get_at_most(in, INT64_MAX);
        buffer *own = buffer_at(self, i);
        if (!wr_cursor_check(in, arrival < self->arrivals && own->count < spec_of(self)->kept))
            break;
        const wr_sort_entry row = keep_row(self, columns, i, arrival);
        ok = row.row && add(self->heap, own, row);
        if (ok)
            wr_store_saved(&self->records, (uint32_t)suffix_of(self, row.row).record,
                           entries->receipts[i]);
    }
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static wr_status bsort_restored(wr_op *op, wr_worker *worker) {
    (void)worker;
    bsort_op *self = (bsort_op *)op;
    if (self->records.count > self->arrivals) return WR_FAILED;
    self->departures = self->arrivals - self->records.count;
    return WR_OK;
}

const wr_op_class wr_bsort_op = {.size = sizeof(bsort_op),
                                 .key_count = wr_op_one_lane,
                                 .open = bsort_open,
                                 .close = bsort_close,
                                 .push = bsort_push,
                                 .progress = bsort_progress,
                                 .evict = bsort_evict,
                                 .next = bsort_next,
                                 .save = bsort_save,
                                 .restore_summary = bsort_restore_summary,
                                 .restore = bsort_restore,
                                 .restored = bsort_restored};
