#include "ops/aggregator.h"

bool wr_aggregator_open(wr_aggregator *aggregator, const wr_op *op, const wr_grouping *grouping) {
    *aggregator = (wr_aggregator){
        .grouping = grouping,
        .keys = wr_key_layout_of((wr_schema){op->input.fields, grouping->key_count}),
        .heap = wr_heap_create(op->budget)};
    for (uint32_t i = 0; i < grouping->call_count; i++) {
        const wr_aggregate *aggregate = grouping->calls[i].aggregate;
        aggregator->state_size += aggregate->state_size;
        aggregator->uses_heap |= aggregate->uses_heap;
        aggregator->grows |= aggregate->grows;
    }
    return aggregator->heap != NULL;
}

void wr_aggregator_close(wr_aggregator *aggregator) {
    wr_heap_destroy(aggregator->heap);
}

static bool update_call(wr_aggregator *aggregator, const wr_call *call, wr_states states,
                        const wr_batch *in, wr_arena *scratch) {
    wr_vector *inputs = WR_NEW_RAW(scratch, wr_vector, call->aggregate->input_count);
    if (!inputs) return false;
    for (uint32_t i = 0; i < call->aggregate->input_count; i++)
        inputs[i] = in->columns[call->inputs[i]];
    if (call->filter == WR_NONE)
        return wr_aggregate_update(call->aggregate, aggregator->heap, states, inputs, in->rows,
                                   in->count);

    const wr_vector *filter = &in->columns[call->filter];
    char *records[WR_BATCH_ROWS_MAX];
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        uint32_t row = rows[count] = in->rows[i];
        records[count] = states.records[i];
        count += wr_vector_has(filter, row) && filter->booleans[row];
    }
    return wr_aggregate_update(call->aggregate, aggregator->heap,
                               (wr_states){records, states.offset}, inputs, rows, count);
}

bool wr_aggregator_update(wr_aggregator *aggregator, char *const *states, const wr_batch *in,
                          wr_arena *scratch) {
    if (in->partials) {
        char *partials[WR_BATCH_ROWS_MAX];
        for (uint32_t i = 0; i < in->count; i++)
            partials[i] = (char *)in->partials + (size_t)in->rows[i] * aggregator->state_size;
        return wr_aggregator_merge(aggregator, states, partials, in->count);
    }
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_call *call = &aggregator->grouping->calls[i];
        if (!update_call(aggregator, call, (wr_states){states, offset}, in, scratch)) return false;
        offset += call->aggregate->state_size;
    }
    return true;
}

bool wr_aggregator_merge(wr_aggregator *aggregator, char *const *into, char *const *from,
                         uint32_t count) {
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (!wr_aggregate_merge(aggregate, aggregator->heap, (wr_states){into, offset},
                                (wr_states){from, offset}, count))
            return false;
        offset += aggregate->state_size;
    }
    return true;
}

void wr_aggregator_release(wr_aggregator *aggregator, char *const *states, uint32_t count) {
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (aggregate->uses_heap)
            wr_aggregate_release(aggregate, aggregator->heap, (wr_states){states, offset}, count);
        offset += aggregate->state_size;
    }
}

static bool open_results(wr_results *results) {
    const wr_grouping *grouping = results->aggregator->grouping;
    const wr_schema output = results->op->output;
    const uint32_t size = results->worker->batch_rows;
    wr_batch *batch = results->batch = wr_batch_create(results->worker->pool, size, output.count);
    if (!batch) return false;
    batch->count = 0;
    for (uint32_t column = 0; column < output.count; column++) {
        bool is_result = column - grouping->key_count < grouping->call_count;
        if (!is_result && !wr_vector_init(&batch->columns[column], output.fields[column].type, size,
                                          &batch->arena))
            return false;
    }
    batch->instants = results->instants = WR_NEW_RAW(&batch->arena, int64_t, size);
    return results->instants != NULL;
}

bool wr_results_add(wr_results *results, const wr_table *table, const uint32_t *ids,
                    uint32_t count) {
    if (count == 0) return true;
    if (!results->batch && !open_results(results)) return false;
    wr_batch *batch = results->batch;
    bool ok = wr_table_copy_keys(table, ids, count, batch->columns, batch->count, batch->size,
                                 &batch->arena);
    batch->count += count;
    return ok;
}

static void fill(int64_t *values, uint32_t count, int64_t value) {
    for (uint32_t i = 0; i < count; i++) values[i] = value;
}

bool wr_results_set_window(wr_results *results, uint32_t first, uint32_t count, int64_t instant,
                           wr_bounds bounds) {
    if (count == 0) return true;
    const wr_grouping *grouping = results->aggregator->grouping;
    wr_batch *batch = results->batch;
    fill(results->instants + first, count, instant);
    if (batch->column_count == grouping->key_count + grouping->call_count) return true;
    wr_vector *columns = &batch->columns[batch->column_count - 3];
    fill(columns[0].i64 + first, count, bounds.start);
    fill(columns[1].i64 + first, count, bounds.end);
    fill(columns[2].i64 + first, count, bounds.time);
    for (uint32_t i = 0; bounds.start == INT64_MIN && i < count; i++) {
        if (!wr_vector_set_null(columns, first + i, batch->size, &batch->arena)) return false;
    }
    return true;
}

bool wr_results_finish(wr_results *results, char *const *states) {
    wr_batch *batch = wr_op_close_batch(results->batch);
    if (!batch) return true;
    const wr_grouping *grouping = results->aggregator->grouping;
    wr_failures failures = {0};
    for (uint32_t i = 0, offset = 0; i < grouping->call_count; i++) {
        const wr_aggregate *aggregate = grouping->calls[i].aggregate;
        if (!wr_aggregate_finish(aggregate, results->aggregator->heap, (wr_states){states, offset},
                                 batch->count, &batch->arena,
                                 &batch->columns[grouping->key_count + i], &failures))
            return false;
        offset += aggregate->state_size;
    }
    return wr_op_refuse_failures(results->worker, &failures, batch, results->op->output, batch);
}
