// The entries of a join to a table. The table's rows are among them until the runtime says that it
// can have them again; the others cannot be had again at all.
#include "data/value_codec.h"
#include "ops/lookup_parts.h"
#include "state/input_rows.h"

// These numbers are stored.
enum { TABLE_ROW, MATCHES, EARLY_ROW };
enum { TABLE_IS_PARTIAL, TABLE_IS_WHOLE, TABLE_IS_OMITTED };
enum { ROWS_FOR_EACH_RUN = 512 };

void wr_lookup_drop_entries(wr_looker *self, wr_lookup_receipts *receipts) {
    for (size_t i = 0; i < receipts->count; i++)
        wr_ledger_drop(self->op.ledger, receipts->items[i]);
    WR_ARRAY_FREE(self->op.budget, receipts);
}

// Which rows have had a match means nothing for another reading, even of the same file, since a
// query over it may give them in another order.
void wr_lookup_omit_table(wr_op *keeper) {
    wr_looker *self = (wr_looker *)keeper;
    if (!self->is_sealed || wr_lookup_index_matched(self->index)) return;
    self->saved.omits_table = true;
    wr_lookup_drop_entries(self, &self->saved.table);
    wr_lookup_index_forget_keys(self->index);
}

bool wr_lookup_lacks_table(wr_str summary) {
    wr_cursor in = wr_cursor_of(summary);
    return wr_get_uint(&in) == TABLE_IS_OMITTED;
}

// Of the rows in a run; 0 if there is no such run.
static uint32_t run_length(const wr_lookup_index *index, uint64_t run) {
    const uint64_t count = wr_lookup_index_row_count(index), first = run * ROWS_FOR_EACH_RUN;
    return first < count ? (uint32_t)WR_MIN(count - first, ROWS_FOR_EACH_RUN) : 0;
}

static bool list_runs(wr_looker *self) {
    while (run_length(self->index, self->saved.matches.count)) {
        if (!WR_ARRAY_PUSH(self->op.budget, &self->saved.matches, (wr_saved_matches){0}))
            return false;
    }
    return true;
}

// ---- Saving

static bool save_table(wr_looker *self, wr_pool *pool, wr_saver *saver) {
    const wr_lookup_spec *spec = self->op.spec;
    wr_lookup_receipts *receipts = &self->saved.table;
    const uint32_t end = wr_lookup_index_row_count(self->index);
    bool ok = WR_ARRAY_RESERVE(self->op.budget, receipts, end - receipts->count);
    while (ok && receipts->count < end) {
        wr_arena scratch = {.pool = pool};
        const uint32_t first = (uint32_t)receipts->count;
        const uint32_t count = WR_MIN(end - first, WR_BATCH_ROWS_MAX);
        const wr_vector *columns = wr_lookup_index_rows(self->index, first, count, &scratch);
        ok = columns != NULL;
        for (uint32_t i = 0; ok && i < count; i++) {
            wr_put_row(wr_entry_begin(saver, TABLE_ROW, 0), columns, spec->other.count, i);
            receipts->items[receipts->count++] = wr_entry_end(saver);
        }
        wr_arena_clear(&scratch);
    }
    if (self->is_sealed) wr_lookup_index_forget_keys(self->index);
    return ok;
}

// The workers note no change. But a flag is never cleared, so a run's count shows any.
static void save_run(wr_looker *self, uint32_t run, wr_saver *saver) {
    const atomic_bool *matched =
        wr_lookup_index_matched(self->index) + (size_t)run * ROWS_FOR_EACH_RUN;
    const uint32_t length = run_length(self->index, run);
    uint8_t bits[ROWS_FOR_EACH_RUN / 8] = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < length; i++) {
        const bool is_set = atomic_load_explicit(&matched[i], memory_order_relaxed);
        bits[i / 8] |= (uint8_t)(is_set << i % 8);
        count += is_set;
    }
    wr_saved_matches *saved = &self->saved.matches.items[run];
    if (count == saved->count) return;
    wr_ledger_drop(self->op.ledger, saved->receipt);
    wr_buffer *out = wr_entry_begin(saver, MATCHES, 0);
    wr_put_uint(out, run);
    wr_put_bytes(out, (wr_str){(const char *)bits, (length + 7) / 8});
    *saved = (wr_saved_matches){wr_entry_end(saver), count};
}

static bool save_matches(wr_looker *self, wr_saver *saver) {
    if (!list_runs(self)) return false;
    for (uint32_t run = 0; run < self->saved.matches.count; run++) save_run(self, run, saver);
    return true;
}

static bool is_behind(const wr_vector *column, uint32_t row) {
    return column->stamps && column->stamps[row] != WR_NO_WATERMARK;
}

static void put_early_row(const wr_lookup_spec *spec, const wr_batch *in, uint32_t row,
                          wr_buffer *out) {
    wr_put_row(out, in->columns, in->column_count, row);
    if (spec->has_weights) wr_put_int(out, in->weights ? in->weights[row] : 1);
    if (spec->has_instants) wr_put_int(out, in->instants[row]);
    for (uint32_t column = 0; column < in->column_count; column++) {
        if (!is_behind(&in->columns[column], row)) continue;
        wr_put_uint(out, column);
        wr_put_int(out, in->columns[column].stamps[row]);
    }
}

static bool save_early(wr_looker *self, wr_saver *saver) {
    wr_lookup_saved *saved = &self->saved;
    for (; saved->early_count < self->early.count; saved->early_count++) {
        const wr_batch *in = self->early.items[saved->early_count].batch;
        if (!in) continue;
        if (!WR_ARRAY_RESERVE(self->op.budget, &saved->early, in->count)) return false;
        for (uint32_t i = 0; i < in->count; i++) {
            put_early_row(self->op.spec, in, in->rows[i], wr_entry_begin(saver, EARLY_ROW, 0));
            saved->early.items[saved->early.count++] = wr_entry_end(saver);
        }
    }
    return true;
}

wr_status wr_lookup_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_looker *self = (wr_looker *)op;
    wr_put_uint(&saver->summary, self->saved.omits_table ? TABLE_IS_OMITTED
                                 : self->is_sealed       ? TABLE_IS_WHOLE
                                                         : TABLE_IS_PARTIAL);
    if (self->saved.omits_table) return WR_OK;
    const bool has_matches = self->is_sealed && wr_lookup_index_matched(self->index);
    return wr_op_status(worker, (!self->index || save_table(self, worker->pool, saver)) &&
                                    (!has_matches || save_matches(self, saver)) &&
                                    save_early(self, saver));
}

// ---- Restoring

wr_status wr_lookup_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    ((wr_looker *)op)->saved.was_sealed =
        wr_get_at_most(summary, TABLE_IS_OMITTED) == TABLE_IS_WHOLE;
    return WR_OK;
}

static bool keep_receipts(wr_looker *self, const wr_entries *entries, wr_lookup_receipts *to) {
    if (!WR_ARRAY_RESERVE(self->op.budget, to, entries->count)) return false;
    for (uint32_t i = 0; i < entries->count; i++) to->items[to->count++] = entries->receipts[i];
    return true;
}

static bool restore_table(wr_looker *self, const wr_entries *entries, wr_pool *pool) {
    const wr_lookup_spec *spec = self->op.spec;
    wr_batch *rows = wr_input_rows_get(entries, spec->other, pool);
    const bool ok = rows && wr_lookup_fill(self, rows, pool) &&
                    keep_receipts(self, entries, &self->saved.table);
    wr_batch_release(rows);
    return ok;
}

static void restore_run(wr_looker *self, wr_cursor *in, wr_receipt receipt) {
    atomic_bool *matched = wr_lookup_index_matched(self->index);
    const uint64_t run = wr_get_at_most(in, UINT32_MAX);
    const wr_str bits = wr_get_bytes(in);
    const uint32_t length = run_length(self->index, run);
    if (!wr_cursor_check(in, matched && length && bits.size == (length + 7) / 8 &&
                                 !self->saved.matches.items[run].receipt))
        return;
    wr_saved_matches *saved = &self->saved.matches.items[run];
    saved->receipt = receipt;
    for (uint32_t i = 0; i < length; i++) {
        const bool is_set = (uint8_t)bits.data[i / 8] >> i % 8 & 1;
        atomic_store_explicit(&matched[run * ROWS_FOR_EACH_RUN + i], is_set, memory_order_relaxed);
        saved->count += is_set;
    }
}

static bool restore_matches(wr_looker *self, const wr_entries *entries) {
    if (!wr_cursor_check(entries->cursors, self->saved.was_sealed)) return true;
    if (!wr_lookup_seal(self) || !list_runs(self)) return false;
    for (uint32_t i = 0; i < entries->count; i++)
        restore_run(self, &entries->cursors[i], entries->receipts[i]);
    return true;
}

static bool get_stamps(wr_cursor *in, wr_batch *batch, uint32_t row) {
    while (wr_cursor_left(in)) {
        const uint64_t at = wr_get_uint(in);
        if (!wr_cursor_check(in, at < batch->column_count)) return true;
        int64_t *stamps = (int64_t *)batch->columns[at].stamps;
        if (!stamps) {
            if (!(stamps = WR_NEW_RAW(&batch->arena, int64_t, batch->size))) return false;
            for (uint32_t i = 0; i < batch->size; i++) stamps[i] = WR_NO_WATERMARK;
            batch->columns[at].stamps = stamps;
        }
        stamps[row] = wr_get_int(in);
    }
    return true;
}

static bool get_side_columns(const wr_lookup_spec *spec, const wr_entries *entries,
                             wr_batch *batch) {
    int64_t *weights = WR_NEW_RAW(&batch->arena, int64_t, batch->size);
    int64_t *instants = WR_NEW_RAW(&batch->arena, int64_t, batch->size);
    if (!weights || !instants) return false;
    batch->weights = spec->has_weights ? weights : NULL;
    batch->instants = spec->has_instants ? instants : NULL;
    for (uint32_t row = 0; row < batch->size; row++) {
        wr_cursor *in = &entries->cursors[row];
        weights[row] = spec->has_weights ? wr_get_int(in) : 1;
        instants[row] = spec->has_instants ? wr_get_int(in) : 0;
        wr_cursor_check(in,
                        weights[row] > -WR_SAVED_NUMBER_MAX && weights[row] < WR_SAVED_NUMBER_MAX);
        if (!get_stamps(in, batch, row)) return false;
    }
    return true;
}

// The entries' bytes last only for the call.
static bool own_text(wr_batch *batch) {
    for (wr_vector *column = batch->columns; column < batch->columns + batch->column_count;
         column++) {
        for (uint32_t row = 0; wr_kind_is_text(column->type.kind) && row < batch->size; row++) {
            wr_text *text = &column->texts[row];
            if (text->size > WR_TEXT_INLINE &&
                !wr_text_copy(&batch->arena, wr_text_str(text), text))
                return false;
        }
    }
    return true;
}

static bool restore_early(wr_looker *self, const wr_entries *entries, wr_pool *pool) {
    wr_batch *rows = wr_input_rows_get(entries, self->op.input, pool);
    const bool ok = rows && own_text(rows) && get_side_columns(self->op.spec, entries, rows) &&
                    wr_lookup_hold(self, (wr_early_message){.batch = rows}) &&
                    keep_receipts(self, entries, &self->saved.early);
    self->saved.early_count = self->early.count;
    wr_batch_release(rows);
    return ok;
}

wr_status wr_lookup_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_looker *self = (wr_looker *)op;
    if (entries->kind == TABLE_ROW)
        return wr_op_status(worker, restore_table(self, entries, worker->pool));
    if (entries->kind == MATCHES) return wr_op_status(worker, restore_matches(self, entries));
    if (!wr_cursor_check(entries->cursors, entries->kind == EARLY_ROW && !self->saved.was_sealed))
        return WR_OK;
    return wr_op_status(worker, restore_early(self, entries, worker->pool));
}

wr_status wr_lookup_restored(wr_op *op, wr_worker *worker) {
    wr_looker *self = (wr_looker *)op;
    return wr_op_status(worker, !self->saved.was_sealed || wr_lookup_seal(self));
}
