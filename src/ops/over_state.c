// Checkpoints of OVER. A row of the reorder buffer is an entry, and is put in it again as if it had
// just come. Once it is admitted, it is saved with its partition.
#include "ops/over_parts.h"

static int64_t arrival_of(const wr_over_instance *self, uint32_t id) {
    return *(const int64_t *)wr_store_read(&self->rows.records, id);
}

static bool save_waiting(wr_over_instance *self, wr_saver *saver, wr_arena *scratch) {
    const wr_key_layout *layout = &self->partitions.keys;
    uint32_t ids[WR_BATCH_ROWS_MAX], from = 0, count;
    while ((count = wr_store_take_unsaved(&self->rows.records, &from, WR_COUNT(ids), ids))) {
        const wr_vector *columns = wr_over_gather(self, WR_FOR_ADMITTING, ids, count, scratch);
        wr_keys keys;
        if (!columns || !wr_keys_build(layout, columns, wr_all_rows, count, scratch, &keys))
            return false;
        for (size_t i = 0; i < count; i++) {
            wr_buffer *out = wr_entry_begin(saver, WR_OVER_WAITING_ENTRY,
                                            wr_key_group(keys.words[i * layout->width]));
            wr_row_store_put(&self->rows, ids[i], out);
            wr_put_uint(out, (uint64_t)arrival_of(self, ids[i]));
            wr_store_saved(&self->rows.records, ids[i], wr_entry_end(saver));
        }
        wr_arena_clear(scratch);
    }
    return true;
}

wr_status wr_over_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_over_instance *self = (wr_over_instance *)op;
    wr_put_int(&saver->summary, wr_over_watched_from(&self->partitions));
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = save_waiting(self, saver, &scratch) && wr_over_save_partitions(self, saver);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// ---- Restoring

wr_status wr_over_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    wr_over_instance *self = (wr_over_instance *)op;
    const int64_t watched_from = wr_get_int(summary);
    self->watched_from = WR_MIN(self->watched_from, watched_from);
    return WR_OK;
}

static bool restore_waiting(wr_over_instance *self, const wr_entries *entries, wr_arena *scratch) {
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    const wr_vector *columns =
        wr_row_store_get(&self->rows, entries->cursors, entries->count, scratch);
    if (!columns || !wr_row_store_add(&self->rows, columns, wr_all_rows, entries->count, ids))
        return false;
    for (uint32_t i = 0; i < entries->count; i++) {
        const int64_t arrival = (int64_t)wr_get_at_most(&entries->cursors[i], WR_OVER_ROWS_MAX);
        *(int64_t *)wr_row_store_header(&self->rows, ids[i]) = arrival;
        self->arrivals = WR_MAX(self->arrivals, arrival + 1);
        wr_store_saved(&self->rows.records, ids[i], entries->receipts[i]);
    }
    return true;
}

wr_status wr_over_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_over_instance *self = (wr_over_instance *)op;
    const wr_over_spec *spec = op->spec;
    const bool are_waiting = entries->kind == WR_OVER_WAITING_ENTRY;
    if (!wr_cursor_check(entries->cursors, are_waiting ? spec->release != WR_OVER_AS_THEY_COME
                                                       : entries->kind <= WR_OVER_BASE_ENTRY))
        return WR_OK;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = are_waiting ? restore_waiting(self, entries, &scratch)
                                : wr_over_restore_partitions(self, entries, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

static bool wait_again(wr_over_instance *self, const wr_timer *rows, uint32_t count,
                       wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) ids[i] = (uint32_t)rows[i].payload;
    const wr_batch in = {.size = count,
                         .count = count,
                         .rows = wr_all_rows,
                         .column_count = self->op.input.count,
                         .columns = wr_over_gather(self, WR_FOR_RESUMING, ids, count, scratch)};
    return in.columns && wr_reorder_add(&self->reorder, &in, ids, scratch->pool) &&
           (!wr_over_expects_rows(self->op.spec) ||
            wr_over_expect(&self->partitions, &in, false, scratch));
}

// Rows of different lanes may have the same place in the order, but not the same partition.
static bool refill_reorder_buffer(wr_over_instance *self, wr_arena *scratch) {
    const wr_store *records = &self->rows.records;
    wr_budget *budget = self->op.budget;
    wr_timer_list rows = {0};
    bool ok = true;
    for (uint32_t id = 0; ok && id < records->end; id++) {
        if (records->receipts[id])
            ok = WR_ARRAY_PUSH(budget, &rows, (wr_timer){arrival_of(self, id), id});
    }
    ok = ok && wr_timer_list_sort(&rows, budget);
    for (size_t at = 0; ok && at < rows.count; at += WR_BATCH_ROWS_MAX) {
        const uint32_t count = (uint32_t)WR_MIN(rows.count - at, WR_BATCH_ROWS_MAX);
        ok = wait_again(self, rows.items + at, count, scratch);
        wr_arena_clear(scratch);
    }
    WR_ARRAY_FREE(budget, &rows);
    return ok;
}

wr_status wr_over_restored(wr_op *op, wr_worker *worker) {
    wr_over_instance *self = (wr_over_instance *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool is_sound;
    const bool ok = wr_over_restore_shelved(self, &scratch, &is_sound) &&
                    (!is_sound || (wr_over_watch_again(&self->partitions, self->watched_from) &&
                                   wr_over_set_all_alarms(&self->partitions, worker->pool) &&
                                   refill_reorder_buffer(self, &scratch)));
    wr_arena_clear(&scratch);
    return ok && !is_sound ? WR_FAILED : wr_op_status(worker, ok);
}
