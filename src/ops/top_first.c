// The first row of each partition of input that grows: deduplication, keep-last and top-1. If rows
// are ordered by a time, the watermark makes a first row final, and only a flag stays for its key.
#include "data/row_codec.h"
#include "ops/top_partitions.h"
#include "state/keyed_rows.h"

static int compare_parts(wr_str a, wr_str b) {
    return memcmp(a.data, b.data, WR_MIN(a.size, b.size));
}

static bool precedes_row(const wr_batch *in, uint32_t row, uint32_t other) {
    const int order = compare_parts(wr_top_order_key(in, row), wr_top_order_key(in, other));
    return order ? order < 0
                 : compare_parts(wr_top_tie_key(in, row), wr_top_tie_key(in, other)) < 0;
}

// A kept row's key is its two keys, one after the other.
static bool precedes_kept(const wr_batch *in, uint32_t row, wr_str kept) {
    const wr_str key = wr_top_order_key(in, row);
    const int order = compare_parts(key, kept);
    if (order || key.size > kept.size) return order < 0;
    const wr_str kept_ties = {kept.data + key.size, kept.size - key.size};
    return compare_parts(wr_top_tie_key(in, row), kept_ties) < 0;
}

static bool give(wr_top *top, wr_handle row, int64_t weight, int64_t instant) {
    const char *values = wr_keyed_row_values(top->out.heap, row);
    return wr_outbox_add(&top->out, (wr_outgoing){values, weight, 1, instant});
}

// The caller frees the row that the partition had.
static WR_ALWAYS_INLINE bool keep(wr_top *top, uint32_t id, const wr_batch *in, uint32_t row) {
    const wr_top_spec *spec = top->op.spec;
    wr_top_partition *partition = wr_top_partition_of(top, id);
    top->bytes.size = 0;
    wr_buffer_add(&top->bytes, wr_top_order_key(in, row));
    wr_buffer_add(&top->bytes, wr_top_tie_key(in, row));
    if (top->bytes.failed) return false;
    const bool had_row = partition->rows;
    wr_top_note_change(top, id);
    partition->rows = wr_keyed_row_add(top->out.heap, wr_buffer_str(&top->bytes),
                                       top->carried.items, spec->carried_count, row);
    if (!partition->rows || !wr_top_hold_watermarks(top, in, row)) return false;
    if (spec->time != WR_NONE &&
        (!had_row || partition->time != in->columns[spec->time].i64[row])) {
        partition->time = in->columns[spec->time].i64[row];
        if (!spec->clock.key_count &&
            !wr_wheel_add(&top->firsts.wheel, (wr_timer){partition->time, id}))
            return false;
    }
    return true;
}

// For partitions that have rows, each with its key in row rows[i].
static bool set_alarms(wr_top *top, wr_worker *worker, wr_timed_rows rows, const uint32_t *ids) {
    if (!wr_key_timers_are_open(&top->alarms)) return true;
    int64_t times[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < rows.count; i++) times[i] = wr_top_partition_of(top, ids[i])->time;
    return wr_key_timers_set(&top->alarms, rows, ids, times, worker->pool);
}

static bool replace(wr_top *top, uint32_t id, const wr_batch *in, uint32_t row) {
    const wr_top_spec *spec = top->op.spec;
    const wr_top_partition *partition = wr_top_partition_of(top, id);
    const wr_handle old = partition->rows;
    if (!keep(top, id, in, row)) return false;
    if (!spec->gives_changes) {
        wr_heap_free(top->out.heap, old);
        return true;
    }
    return (!old || (give(top, old, -1, 0) && wr_outbox_retire(&top->out, old))) &&
           give(top, partition->rows, 1, 0);
}

// Only the best of a batch's rows for a partition is compared with the kept one, or copied.
static wr_status first_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_top *top = (wr_top *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX], best[WR_BATCH_ROWS_MAX], count = 0;
    if (!wr_top_find_partitions(top, worker, in, ids)) return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < in->count; i++) {
        wr_top_partition *partition = wr_top_partition_of(top, ids[i]);
        if (partition->is_final) continue;
        if (!partition->mark) {
            ids[count++] = ids[i];
            if (partition->rows) wr_prefetch(wr_heap_read(top->out.heap, partition->rows));
        } else if (!precedes_row(in, in->rows[i], partition->mark - 1)) {
            continue;
        }
        partition->mark = in->rows[i] + 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (i + WR_TOP_ROWS_AHEAD < count)
            wr_top_prefetch_row(top,
                                wr_top_partition_of(top, ids[i + WR_TOP_ROWS_AHEAD])->mark - 1);
        wr_top_partition *partition = wr_top_partition_of(top, ids[i]);
        const uint32_t row = best[i] = partition->mark - 1;
        partition->mark = 0;
        if (partition->is_stale) wr_top_note_change(top, ids[i]);
        partition->is_stale = false;
        const bool wins = !partition->rows ||
                          precedes_kept(in, row, wr_keyed_row_key(top->out.heap, partition->rows));
        if (wins && !replace(top, ids[i], in, row)) return wr_error_no_memory(worker->err);
    }
    return wr_op_status(worker,
                        set_alarms(top, worker, (wr_timed_rows){in->columns, best, count}, ids));
}

static inline bool make_final(wr_top *top, uint32_t id, int64_t instant) {
    wr_top_partition *partition = wr_top_partition_of(top, id);
    const wr_handle row = partition->rows;
    if (!row) return true;
    wr_top_note_change(top, id);
    partition->rows = 0;
    partition->is_final = true;
    return (top->out.has_weights || give(top, row, 1, instant)) && wr_outbox_retire(&top->out, row);
}

static bool release(wr_top *top, uint32_t wanted) {
    wr_timer timer;
    while (wr_outbox_count(&top->out) < wanted && wr_top_take_timer(&top->firsts, &timer)) {
        // The timer of a row that was replaced may outlive its partition, whose id is then reused.
        wr_top_partition *partition = wr_top_partition_of(top, (uint32_t)timer.payload);
        if (partition->time != timer.time) continue;
        if (!make_final(top, (uint32_t)timer.payload, timer.time)) return false;
        if (partition->is_stale) wr_top_forget(top, (uint32_t)timer.payload);
    }
    while (wr_outbox_count(&top->out) < wanted && wr_top_take_closed(top, &timer)) {
        if (!make_final(top, (uint32_t)timer.payload, timer.time)) return false;
        wr_top_forget(top, (uint32_t)timer.payload);
    }
    return true;
}

static wr_status first_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_top *top = (wr_top *)op;
    if (!release(top, worker->batch_rows)) return wr_error_no_memory(worker->err);
    return wr_outbox_next(&top->out, op, worker, out);
}

static wr_status first_open(wr_op *op, wr_worker *worker) {
    WR_TRY(wr_top_open(op, worker));
    wr_store_track(&((wr_top *)op)->partitions.entries, op->ledger);
    return WR_OK;
}

// ---- Checkpoints. A partition is an entry.

static void save_partition(wr_top *top, wr_saver *saver, uint32_t id) {
    const wr_top_spec *spec = top->op.spec;
    const wr_top_partition *partition = wr_top_partition_of(top, id);
    const wr_handle row = partition->rows;
    wr_buffer *out =
        wr_top_begin_entry(top, saver, id, row ? wr_keyed_row_values(top->out.heap, row) : NULL);
    if (row) wr_put_bytes(out, wr_keyed_row_key(top->out.heap, row));
    if (row && spec->time != WR_NONE) {
        wr_put_int(out, partition->time);
        wr_put_bool(out, partition->is_stale);
    }
    wr_store_saved(&top->partitions.entries, id, wr_entry_end(saver));
}

static wr_status first_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    (void)worker;
    wr_top *top = (wr_top *)op;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX], from = 0, count;
    while ((count = wr_store_take_unsaved(&top->partitions.entries, &from, WR_COUNT(ids), ids))) {
        uint32_t finals = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (wr_top_partition_of(top, ids[i])->is_final) {
                ids[finals++] = ids[i];
            } else {
                save_partition(top, saver, ids[i]);
            }
        }
        for (uint32_t i = 0; i < finals; i++) save_partition(top, saver, ids[i]);
    }
    return WR_OK;
}

static bool restore_row(wr_top *top, uint32_t id, wr_batch *in, uint32_t row, wr_cursor *entry) {
    const wr_top_spec *spec = top->op.spec;
    wr_top_set_keys(in, row, wr_get_bytes(entry), WR_STR(""));
    if (spec->time != WR_NONE) {
        in->columns[spec->time].i64[row] = wr_get_int(entry);
        // A partition that a watermark closes is never evicted.
        wr_top_partition_of(top, id)->is_stale = wr_get_at_most(entry, spec->closer == WR_NONE);
    }
    return keep(top, id, in, row);
}

static wr_status first_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    const bool are_final = entries->kind == WR_TOP_FINAL_ENTRY && spec->time != WR_NONE;
    if (!wr_cursor_check(entries->cursors, are_final || entries->kind == WR_TOP_ROW_ENTRY))
        return WR_OK;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_batch *in = wr_top_read_entries(top, worker, entries, ids);
    bool ok = in;
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        wr_top_partition *partition = wr_top_partition_of(top, ids[i]);
        if (!wr_cursor_check(&entries->cursors[i], !partition->rows && !partition->is_final)) break;
        partition->is_final = are_final;
        ok = are_final || restore_row(top, ids[i], in, i, &entries->cursors[i]);
        wr_store_saved(&top->partitions.entries, ids[i], entries->receipts[i]);
    }
    ok = ok && (are_final || set_alarms(top, worker, wr_timed_rows_of(in), ids));
    wr_batch_release(in);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_top_first_op = {.size = sizeof(wr_top),
                                     .key_count = wr_top_key_count,
                                     .open = first_open,
                                     .close = wr_top_close,
                                     .push = first_push,
                                     .progress = wr_top_progress,
                                     .punctuate = wr_top_punctuate,
                                     .key_table = wr_top_key_table,
                                     .evict = wr_top_evict,
                                     .next = first_next,
                                     .save = first_save,
                                     .restore = first_restore,
                                     .is_waiting = wr_top_is_waiting};
