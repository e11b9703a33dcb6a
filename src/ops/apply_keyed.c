#include "ops/apply_keyed.h"

#include "data/row_codec.h"
#include "data/value_codec.h"
#include "ops/outbox.h"
#include "state/bag.h"
#include "state/keyed_rows.h"
#include "state/table.h"

enum { GONE = -1 };
enum { KIND_ROW };

typedef struct {
    wr_handle row;
    int64_t copies; // 0 only within a batch; GONE once the entry has been removed
} entry;

typedef struct {
    wr_op op;
    wr_outbox out;
    wr_key_layout layout;
    wr_table rows;
    bool ended;
    uint32_t next_to_give; // at the end
} keyed_op;

// An update may move a row from any key to any other.
static uint32_t keyed_key_count(const void *spec) {
    const wr_apply_keyed_spec *keyed = spec;
    return keyed->has_old_keys ? 0 : keyed->key_count;
}

static wr_status keyed_open(wr_op *op, wr_worker *worker) {
    keyed_op *self = (keyed_op *)op;
    const wr_apply_keyed_spec *spec = op->spec;
    self->out = (wr_outbox){wr_heap_create(op->budget), .has_weights = !spec->at_end};
    self->layout = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count});
    wr_table_init(&self->rows, &self->layout, sizeof(entry), self->out.heap, op->budget);
    wr_store_track(&self->rows.entries, op->ledger);
    return wr_op_status(worker, self->out.heap);
}

static void keyed_close(wr_op *op) {
    keyed_op *self = (keyed_op *)op;
    wr_table_destroy(&self->rows);
    wr_outbox_destroy(&self->out);
}

static bool give(keyed_op *self, wr_handle row, int64_t weight) {
    const char *values = wr_keyed_row_values(self->out.heap, row);
    return wr_outbox_add(&self->out, (wr_outgoing){values, .weight = weight});
}

static bool tell(keyed_op *self, wr_handle row, int64_t weight) {
    return !self->out.has_weights || give(self, row, weight);
}

static const entry *read_entry(const keyed_op *self, uint32_t id) {
    return wr_table_read(&self->rows, id);
}

static bool delete_row(keyed_op *self, uint32_t id) {
    entry *kept = wr_table_value(&self->rows, id);
    return tell(self, kept->row, -1) && (--kept->copies || wr_outbox_retire(&self->out, kept->row));
}

// Encodings are never a prefix of one another.
static bool are_alike(const wr_heap *heap, wr_handle a, wr_handle b, size_t size_of_b) {
    return wr_heap_size(heap, a) == wr_heap_size(heap, b) &&
           !memcmp(wr_keyed_row_values(heap, a), wr_keyed_row_values(heap, b), size_of_b);
}

static bool insert_row(keyed_op *self, uint32_t id, const wr_batch *in, uint32_t row) {
    const wr_apply_keyed_spec *spec = self->op.spec;
    wr_heap *heap = self->out.heap;
    const entry before = *read_entry(self, id);
    wr_handle added = before.row;
    if (spec->is_primary || !before.copies) {
        const wr_vector *columns = in->columns + spec->key_count;
        const uint32_t count = self->op.output.count;
        added = wr_keyed_row_add(heap, WR_STR(""), columns, count, row);
        if (!added) return false;
        if (before.copies && are_alike(heap, before.row, added, wr_row_size(columns, count, row))) {
            wr_heap_free(heap, added);
            return true;
        }
        if (before.copies && !delete_row(self, id)) return false;
    }
    entry *kept = wr_table_value(&self->rows, id);
    *kept = (entry){added, kept->copies + 1};
    return tell(self, added, 1);
}

static bool update_row(keyed_op *self, uint32_t old, uint32_t kept, const wr_batch *in,
                       uint32_t row) {
    const wr_apply_keyed_spec *spec = self->op.spec;
    if (old == kept) return !spec->is_primary || insert_row(self, kept, in, row);
    return (!read_entry(self, old)->copies || delete_row(self, old)) &&
           insert_row(self, kept, in, row);
}

// ids[i] is the entry of row i's key, and old_ids[i] that of its old key.
static bool apply(keyed_op *self, wr_worker *worker, const wr_batch *in, const uint32_t *ids,
                  const uint32_t *old_ids) {
    const wr_apply_keyed_spec *spec = self->op.spec;
    const int64_t *weights = spec->has_weights ? in->columns[in->column_count - 1].i64 : NULL;
    bool ok = true;
    for (uint32_t i = 0; ok && i < in->count; i++) {
        const uint32_t row = in->rows[i];
        const int64_t weight = weights ? weights[row] : 1;
        const uint32_t kept = ids[i], old = weight ? kept : old_ids[i];
        // A feed may start after its table did, so an update of an unknown primary key inserts.
        const bool needs_old = weight < 0 || (weight == 0 && !spec->is_primary);
        if (needs_old && !read_entry(self, old)->copies) {
            const wr_refusal refusal = {WR_REASON_ERROR, in,           row,
                                        self->op.input,  spec->absent, WR_NONE};
            if (!worker->refuse(worker, &refusal)) break;
        } else {
            ok = weight > 0   ? insert_row(self, kept, in, row)
                 : weight < 0 ? delete_row(self, old)
                              : update_row(self, old, kept, in, row);
        }
    }
    return ok;
}

static bool find(keyed_op *self, const wr_batch *in, uint32_t first_column, wr_arena *scratch,
                 uint32_t *ids) {
    wr_keys keys;
    return wr_keys_build(&self->layout, in->columns + first_column, in->rows, in->count, scratch,
                         &keys) &&
           wr_table_find_or_add(&self->rows, keys, wr_all_rows, in->count, ids);
}

static void remove_empty_entries(keyed_op *self, const uint32_t *ids, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (read_entry(self, ids[i])->copies) continue;
        ((entry *)wr_table_value(&self->rows, ids[i]))->copies = GONE;
        wr_table_remove(&self->rows, ids[i]);
    }
}

static wr_status keyed_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    keyed_op *self = (keyed_op *)op;
    const wr_apply_keyed_spec *spec = op->spec;
    uint32_t ids[WR_BATCH_ROWS_MAX], old_ids[WR_BATCH_ROWS_MAX];
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = find(self, in, 0, &scratch, ids) &&
                    (!spec->has_old_keys ||
                     find(self, in, spec->key_count + op->output.count, &scratch, old_ids)) &&
                    apply(self, worker, in, ids, spec->has_old_keys ? old_ids : ids);
    wr_arena_clear(&scratch);
    if (ok && spec->has_weights) remove_empty_entries(self, ids, in->count);
    if (ok && spec->has_old_keys) remove_empty_entries(self, old_ids, in->count);
    return wr_op_status(worker, ok);
}

static wr_status keyed_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                const wr_progress *p) {
    (void)input;
    if (p->kind != WR_PROGRESS_END) return WR_OK;
    ((keyed_op *)op)->ended = true;
    return wr_op_status(worker, wr_op_promise(op, *p));
}

// A punctuation on another column says nothing of the rows that are yet to be taken back.
static wr_table *keyed_key_table(wr_op *op) {
    return &((keyed_op *)op)->rows;
}

static wr_status keyed_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                             uint32_t *evicted) {
    keyed_op *self = (keyed_op *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok = wr_op_find_keys(worker, &self->rows, keys, ids, evicted);
    for (uint32_t i = 0; i < *evicted; i++) {
        entry *kept = wr_table_value(&self->rows, ids[i]);
        wr_heap_free(self->out.heap, kept->row);
        kept->copies = 0;
    }
    remove_empty_entries(self, ids, *evicted);
    return wr_op_status(worker, ok);
}

static bool give_final_rows(keyed_op *self, uint32_t wanted) {
    while (self->next_to_give < self->rows.entries.end && wr_outbox_count(&self->out) < wanted) {
        entry *kept = wr_table_value(&self->rows, self->next_to_give);
        if (kept->copies > 0 && !give(self, kept->row, 1)) return false;
        if (--kept->copies <= 0) self->next_to_give++;
    }
    return true;
}

static wr_status keyed_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    keyed_op *self = (keyed_op *)op;
    const wr_apply_keyed_spec *spec = op->spec;
    if (self->ended && spec->at_end && !give_final_rows(self, worker->batch_rows))
        return wr_error_no_memory(worker->err);
    return wr_outbox_next(&self->out, op, worker, out);
}

// ---- Checkpoints

static wr_status keyed_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    keyed_op *self = (keyed_op *)op;
    wr_table *rows = &self->rows;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&rows->entries, id)) != WR_NONE;) {
        const entry *kept = read_entry(self, id);
        const uint32_t group = keyed_key_count(op->spec) ? wr_table_key_group(rows, id) : 0;
        wr_buffer *out = wr_entry_begin(saver, KIND_ROW, group);
        wr_table_put_key(rows, id, out);
        wr_put_encoded_row(out, op->output, wr_keyed_row_values(self->out.heap, kept->row));
        wr_put_int(out, kept->copies);
        wr_store_saved(&rows->entries, id, wr_entry_end(saver));
    }
    return WR_OK;
}

static bool restore_row(keyed_op *self, uint32_t id, const wr_vector *columns,
                        const wr_entries *entries, uint32_t row) {
    const wr_apply_keyed_spec *spec = self->op.spec;
    wr_cursor *in = &entries->cursors[row];
    entry *kept = wr_table_value(&self->rows, id);
    const int64_t copies = wr_get_weight(in);
    if (!wr_cursor_check(in, entries->kind == KIND_ROW && !kept->copies &&
                                 (spec->is_primary ? copies == 1 : copies > 0)))
        return true;
    *kept = (entry){
        wr_keyed_row_add(self->out.heap, WR_STR(""), columns, self->op.output.count, row), copies};
    wr_store_saved(&self->rows.entries, id, entries->receipts[row]);
    return kept->row != 0;
}

static wr_status keyed_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    keyed_op *self = (keyed_op *)op;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    const wr_vector *columns = NULL;
    bool ok = wr_keys_get(&self->layout, entries->cursors, entries->count, &scratch, &keys) &&
              wr_table_find_or_add(&self->rows, keys, wr_all_rows, entries->count, ids) &&
              (columns = wr_get_rows(entries->cursors, entries->count, op->output, &scratch));
    for (uint32_t row = 0; ok && row < entries->count; row++)
        ok = restore_row(self, ids[row], columns, entries, row);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_apply_keyed_op = {.size = sizeof(keyed_op),
                                       .key_count = keyed_key_count,
                                       .open = keyed_open,
                                       .close = keyed_close,
                                       .push = keyed_push,
                                       .progress = keyed_progress,
                                       .key_table = keyed_key_table,
                                       .evict = keyed_evict,
                                       .next = keyed_next,
                                       .save = keyed_save,
                                       .restore = keyed_restore};
