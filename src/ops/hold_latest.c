#include "ops/hold_latest.h"

#include "data/row_codec.h"
#include "data/value_codec.h"
#include "ops/hold.h"
#include "ops/instants.h"
#include "state/table.h"

enum { KIND_ROW };

// The encoded row follows. Without a ledger, it starts in the receipt's place.
typedef struct {
    wr_handle newer;
    wr_receipt receipt; // 0 until it is saved
} held_row;

typedef struct {
    wr_handle oldest, newest;
    uint64_t count;
    int64_t oldest_time;     // of a snapshot
    wr_handle first_unsaved; // only with a ledger; all newer ones are unsaved too
} partition;

typedef struct {
    wr_op op;
    wr_key_layout keys;
    wr_table partitions;
    wr_batch *in;
    uint32_t at;                     // among its live rows
    uint32_t ids[WR_BATCH_ROWS_MAX]; // their partitions
} latest_op;

static size_t row_offset(const latest_op *self) {
    return self->op.ledger ? sizeof(held_row) : offsetof(held_row, receipt);
}

static const char *encoded_row(const latest_op *self, wr_handle held) {
    return (const char *)wr_heap_read(self->partitions.heap, held) + row_offset(self);
}

static uint32_t latest_key_count(const void *spec) {
    return ((const wr_hold_latest_spec *)spec)->key_count;
}

static wr_status latest_open(wr_op *op, wr_worker *worker) {
    latest_op *self = (latest_op *)op;
    self->keys = wr_key_layout_of((wr_schema){op->input.fields, latest_key_count(op->spec)});
    wr_table_init(&self->partitions, &self->keys,
                  op->ledger ? sizeof(partition) : offsetof(partition, first_unsaved),
                  wr_heap_create(op->budget), op->budget);
    wr_store_track(&self->partitions.entries, op->ledger);
    return wr_op_status(worker, self->partitions.heap != NULL);
}

static void latest_close(wr_op *op) {
    wr_table *partitions = &((latest_op *)op)->partitions;
    wr_table_destroy(partitions);
    wr_heap_destroy(partitions->heap);
}

static wr_status latest_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    latest_op *self = (latest_op *)op;
    self->in = in;
    self->at = 0;
    return wr_op_status(worker, wr_table_find_or_add_rows(&self->partitions, in->columns, in->rows,
                                                          in->count, worker->pool, self->ids));
}

static wr_status latest_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    (void)input;
    return wr_hold_promise(op, worker, ((const wr_hold_latest_spec *)op->spec)->time, p);
}

static wr_handle copy_in(latest_op *self, const wr_vector *columns, uint32_t row) {
    wr_heap *heap = self->partitions.heap;
    const uint32_t count = self->op.input.count;
    const wr_handle held = wr_heap_alloc(heap, row_offset(self) + wr_row_size(columns, count, row));
    if (held)
        wr_row_encode(columns, count, row, (char *)wr_heap_edit(heap, held) + row_offset(self));
    return held;
}

static bool copy_out(const latest_op *self, wr_handle held, wr_batch *out) {
    return wr_row_decode(encoded_row(self, held), out->columns, out->column_count, out->count,
                         out->size, &out->arena);
}

static wr_handle *newer_of(wr_heap *heap, wr_handle held) {
    return &((held_row *)wr_heap_edit(heap, held))->newer;
}

static void append(wr_heap *heap, partition *rows, wr_handle held) {
    *newer_of(heap, held) = 0;
    *(rows->oldest ? newer_of(heap, rows->newest) : &rows->oldest) = held;
    rows->newest = held;
}

static bool push_out_oldest(latest_op *self, partition *rows, wr_batch *out) {
    wr_heap *heap = self->partitions.heap;
    const wr_handle oldest = rows->oldest;
    if (!copy_out(self, oldest, out)) return false;
    rows->oldest = *newer_of(heap, oldest);
    rows->count--;
    if (self->op.ledger) {
        wr_ledger_drop(self->op.ledger, ((const held_row *)wr_heap_read(heap, oldest))->receipt);
        if (rows->first_unsaved == oldest) rows->first_unsaved = rows->oldest;
    }
    wr_heap_free(heap, oldest);
    return true;
}

static bool take_in(latest_op *self, partition *rows, const wr_batch *in, uint32_t row,
                    wr_batch *out) {
    wr_heap *heap = self->partitions.heap;
    const wr_handle held = copy_in(self, in->columns, row);
    if (!held) return false;
    append(heap, rows, held);
    rows->count++;
    if (self->op.ledger) {
        ((held_row *)wr_heap_edit(heap, held))->receipt = 0;
        if (!rows->first_unsaved) rows->first_unsaved = held;
    }
    return copy_out(self, held, out);
}

static wr_status latest_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    latest_op *self = (latest_op *)op;
    const wr_hold_latest_spec *spec = op->spec;
    const wr_batch *in = self->in;
    if (!in) return WR_OK;
    int64_t *weights, *instants;
    wr_batch *out = *result = wr_instants_open_batch(op, worker, &weights, &instants);
    if (!out) return wr_error_no_memory(worker->err);

    for (; self->at < in->count && out->count < out->size; out->count++) {
        const uint32_t row = in->rows[self->at];
        const int64_t time = instants[out->count] = in->columns[spec->time].i64[row];
        partition *rows = wr_table_value(&self->partitions, self->ids[self->at]);
        if (rows->count == 0) rows->oldest_time = time;
        const bool is_full = spec->limit ? rows->count == spec->limit : rows->oldest_time < time;
        weights[out->count] = is_full ? -1 : 1;
        if (!(is_full ? push_out_oldest(self, rows, out) : take_in(self, rows, in, row, out)))
            return wr_error_no_memory(worker->err);
        self->at += !is_full;
    }
    if (self->at == in->count) self->in = NULL;
    wr_op_close_batch(out);
    return WR_OK;
}

// ---- Checkpoints. Each row is an entry, and a partition's come back oldest first.

static void save_partition(latest_op *self, uint32_t id, wr_saver *saver) {
    wr_table *partitions = &self->partitions;
    partition *rows = wr_table_value(partitions, id);
    while (rows->first_unsaved) {
        held_row *held = wr_heap_edit(partitions->heap, rows->first_unsaved);
        wr_buffer *out = wr_entry_begin(saver, KIND_ROW, wr_table_key_group(partitions, id));
        wr_put_encoded_row(out, self->op.input, encoded_row(self, rows->first_unsaved));
        held->receipt = wr_entry_end(saver);
        rows->first_unsaved = held->newer;
    }
    wr_store_saved(&partitions->entries, id, 0);
}

static wr_status latest_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    latest_op *self = (latest_op *)op;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&self->partitions.entries, id)) != WR_NONE;)
        save_partition(self, id, saver);
    return WR_OK;
}

static bool restore_row(latest_op *self, const wr_vector *columns, const wr_entries *entries,
                        uint32_t row) {
    const wr_hold_latest_spec *spec = self->op.spec;
    wr_cursor *in = &entries->cursors[row];
    partition *rows = wr_table_value(&self->partitions, self->ids[row]);
    const int64_t time = columns[spec->time].i64[row];
    if (rows->count++ == 0) rows->oldest_time = time;
    wr_cursor_check(in, entries->kind == KIND_ROW &&
                            (spec->limit ? rows->count <= spec->limit : time == rows->oldest_time));
    const wr_handle held = copy_in(self, columns, row);
    if (!held) return false;
    append(self->partitions.heap, rows, held);
    ((held_row *)wr_heap_edit(self->partitions.heap, held))->receipt = entries->receipts[row];
    return true;
}

static wr_status latest_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    latest_op *self = (latest_op *)op;
    wr_arena scratch = {.pool = worker->pool};
    const wr_vector *columns = wr_get_rows(entries->cursors, entries->count, op->input, &scratch);
    bool ok = columns && wr_table_find_or_add_rows(&self->partitions, columns, wr_all_rows,
                                                   entries->count, worker->pool, self->ids);
    for (uint32_t row = 0; ok && row < entries->count; row++)
        ok = restore_row(self, columns, entries, row);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_hold_latest_op = {.size = sizeof(latest_op),
                                       .key_count = latest_key_count,
                                       .gives_instants = true,
                                       .open = latest_open,
                                       .close = latest_close,
                                       .push = latest_push,
                                       .progress = latest_progress,
                                       .next = latest_next,
                                       .save = latest_save,
                                       .restore = latest_restore};
