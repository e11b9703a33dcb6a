// Punctuations in OVER. One on the partition's keys completes those partitions, and a watermark PER
// key does for its key what the stream's does for all. Either first releases rows from the reorder
// buffer, and reaches the partitions once those have been admitted.
#include "ops/over_parts.h"

// The batch has patterns, or else keys.
static bool find_entries(wr_over_instance *self, wr_worker *worker, wr_table *table,
                         const wr_batch *batch) {
    wr_ids *found = &self->found;
    found->count = 0;
    if (batch->punctuation) return wr_table_search(table, batch, worker->pool, found);
    uint32_t count = 0;
    const bool ok = WR_ARRAY_RESERVE(self->op.budget, found, batch->count) &&
                    wr_op_find_keys(worker, table, batch, found->items, &count);
    found->count = count;
    return ok;
}

static bool start_completing(wr_over_instance *self, wr_worker *worker, const wr_batch *batch) {
    wr_reorder *reorder = &self->reorder;
    self->completing = batch;
    return !wr_key_timers_are_open(&reorder->by_partition) ||
           (find_entries(self, worker, &reorder->by_partition.queues, batch) &&
            wr_reorder_release_partitions(reorder, &self->found));
}

static int64_t waiting_value(wr_op *op, uint32_t id, uint32_t column) {
    const wr_row_store *rows = &((wr_over_instance *)op)->rows;
    const wr_value value = wr_row_store_value(rows, wr_row_store_field(rows, column), id);
    return value.null ? WR_NO_WATERMARK : value.as.i64;
}

wr_status wr_over_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    wr_over_instance *self = (wr_over_instance *)op;
    const wr_over_spec *spec = op->spec;
    if (spec->is_completed && wr_punctuation_is_within(patterns->punctuation, spec->key_count)) {
        if (!start_completing(self, worker, patterns)) return wr_error_no_memory(worker->err);
        return wr_op_pass_punctuation(op, worker, input, patterns);
    }
    if (spec->in_place) return wr_op_pass_punctuation(op, worker, input, patterns);
    if (!wr_key_clock_is_told(&spec->clock, patterns))
        return wr_op_status(worker,
                            wr_key_clock_pass_follower(&spec->clock, op, worker, patterns,
                                                       &self->reorder.by_time, waiting_value));
    self->key_watermarks = patterns;
    return wr_op_status(
        worker, wr_reorder_release_keys(&self->reorder, patterns, worker->pool) &&
                    (!spec->passes_clock || wr_key_clock_pass(&spec->clock, op, worker, patterns,
                                                              wr_over_delay(&self->partitions))));
}

// A silent key's own watermark stands still, so its rows do not wait for that.
bool wr_over_evict_at_once(wr_over_instance *self, wr_worker *worker, const wr_batch *keys,
                           uint32_t *evicted) {
    const wr_key_timers *waiting = &self->reorder.by_partition;
    uint32_t queues[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX], rows[WR_BATCH_ROWS_MAX];
    wr_batch others = *keys; // those with no row in the buffer
    if (wr_key_timers_are_open(waiting)) {
        if (!wr_key_timers_find(waiting, wr_timed_rows_of(keys), worker->pool, queues))
            return false;
        others.rows = rows;
        others.count = 0;
        for (uint32_t i = 0; i < keys->count; i++) {
            if (queues[i] == WR_NONE) rows[others.count++] = keys->rows[i];
        }
    }
    if (others.count && !wr_op_find_keys(worker, &self->partitions.table, &others, ids, evicted))
        return false;
    *evicted = (others.count ? *evicted : 0) + keys->count - others.count;
    return start_completing(self, worker, keys);
}

bool wr_over_finish_punctuation(wr_over_instance *self, wr_worker *worker) {
    wr_over_partitions *set = &self->partitions;
    const wr_batch *completing = self->completing, *watermarks = self->key_watermarks;
    self->completing = self->key_watermarks = NULL;
    if (watermarks) return wr_over_ring_alarms(set, watermarks, worker->pool);
    return find_entries(self, worker, &set->table, completing) &&
           wr_over_complete(set, self->found.items, self->found.count);
}
