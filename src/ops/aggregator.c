#include "ops/aggregator.h"

#include "ops/instalments.h"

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
    if (aggregator->instalments) wr_instalments_close(aggregator);
    wr_heap_destroy(aggregator->heap);
}

static wr_vector *inputs_of(const wr_call *call, const wr_batch *in, wr_arena *scratch) {
    wr_vector *inputs = WR_NEW_RAW(scratch, wr_vector, call->aggregate->input_count);
    for (uint32_t i = 0; inputs && i < call->aggregate->input_count; i++)
        inputs[i] = in->columns[call->inputs[i]];
    return inputs;
}

// Fills in the call's own columns.
static bool change_call(wr_aggregator *aggregator, const wr_call *call, wr_states states,
                        const wr_batch *in, wr_changes changes, wr_arena *scratch,
                        uint32_t *applied) {
    changes.inputs = inputs_of(call, in, scratch);
    changes.filter = call->filter == WR_NONE ? NULL : &in->columns[call->filter];
    return changes.inputs && wr_aggregate_change(call->aggregate, aggregator->heap, states,
                                                 &changes, scratch, applied);
}

static bool update_call(wr_aggregator *aggregator, const wr_call *call, wr_states states,
                        const wr_batch *in, wr_arena *scratch) {
    if (call->aggregate->is_reversible)
        return change_call(aggregator, call, states, in,
                           (wr_changes){.rows = in->rows, .count = in->count}, scratch,
                           &(uint32_t){0});
    const wr_vector *inputs = inputs_of(call, in, scratch);
    if (!inputs) return false;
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
    return !aggregator->instalments || wr_instalments_update(aggregator, states, in, scratch);
}

// Takes changes out of the first calls again, the last change first.
static bool undo(wr_aggregator *aggregator, uint32_t call_count, char *const *states,
                 const wr_batch *in, const uint32_t *rows, uint32_t count, wr_arena *scratch) {
    char **records = WR_NEW_RAW(scratch, char *, count);
    uint32_t *backward = WR_NEW_RAW(scratch, uint32_t, count);
    int64_t weights[WR_BATCH_ROWS_MAX];
    if (!records || !backward) return false;
    for (uint32_t i = 0; i < count; i++) {
        records[i] = states[count - 1 - i];
        backward[i] = rows[count - 1 - i];
        weights[backward[i]] = -in->weights[backward[i]];
    }
    const wr_changes changes = {.weights = weights, .rows = backward, .count = count};
    for (uint32_t i = 0, offset = 0; i < call_count; i++) {
        const wr_call *call = &aggregator->grouping->calls[i];
        if (!change_call(aggregator, call, (wr_states){records, offset}, in, changes, scratch,
                         &(uint32_t){0}))
            return false;
        offset += call->aggregate->state_size;
    }
    return true;
}

bool wr_aggregator_change(wr_aggregator *aggregator, char *const *states, const wr_batch *in,
                          uint32_t first, uint32_t count, wr_arena *scratch, uint32_t *applied) {
    wr_changes changes = {.weights = in->weights, .rows = in->rows + first, .count = count};
    for (uint32_t i = 0, offset = 0, reached; i < aggregator->grouping->call_count; i++) {
        const wr_call *call = &aggregator->grouping->calls[i];
        if (!change_call(aggregator, call, (wr_states){states, offset}, in, changes, scratch,
                         &reached) ||
            (reached < changes.count &&
             !undo(aggregator, i, states + reached, in, changes.rows + reached,
                   changes.count - reached, scratch)))
            return false;
        changes.count = reached;
        offset += call->aggregate->state_size;
    }
    *applied = changes.count;
    return true;
}

bool wr_aggregator_finish(wr_aggregator *aggregator, char *const *states, uint32_t count,
                          wr_arena *arena, wr_vector *results, wr_failures *failures) {
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (!wr_aggregate_finish(aggregate, aggregator->heap, (wr_states){states, offset}, count,
                                 arena, &results[i], failures))
            return false;
        offset += aggregate->state_size;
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
    return !aggregator->instalments || wr_instalments_merge(aggregator, into, from, count);
}

void wr_aggregator_release(wr_aggregator *aggregator, char *const *states, uint32_t count) {
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (aggregate->uses_heap)
            wr_aggregate_release(aggregate, aggregator->heap, (wr_states){states, offset}, count);
        offset += aggregate->state_size;
    }
    if (aggregator->instalments) wr_instalments_release(aggregator, states, count);
}

void wr_aggregator_put(const wr_aggregator *aggregator, const char *state, wr_buffer *out) {
    for (uint32_t i = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        wr_aggregate_put(aggregate, aggregator->heap, state, out);
        state += aggregate->state_size;
    }
}

bool wr_aggregator_get(wr_aggregator *aggregator, char *const *states, wr_cursor *cursors,
                       uint32_t count, wr_arena *scratch) {
    for (uint32_t i = 0, offset = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        for (uint32_t at = 0; at < count; at++) {
            if (!wr_aggregate_get(aggregate, aggregator->heap, states[at] + offset, &cursors[at],
                                  scratch))
                return false;
        }
        offset += aggregate->state_size;
    }
    return true;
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

bool wr_results_add_ended(wr_results *results, const wr_table *table, const uint32_t *ids,
                          uint32_t count, int64_t *ends) {
    if (count == 0) return true;
    assert(!results->batch);
    if (!open_results(results)) return false;
    wr_vector *next = &results->batch->columns[results->aggregator->grouping->key_count];
    const wr_vector own = *next;
    *next = (wr_vector){.type = WR_TYPE(WR_BIGINT)};
    next->i64 = ends;
    const bool ok = wr_results_add(results, table, ids, count);
    *next = own;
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
    return wr_aggregator_finish(results->aggregator, states, batch->count, &batch->arena,
                                batch->columns + grouping->key_count, &failures) &&
           wr_op_refuse_failures(results->worker, &failures, batch, results->op->output, batch);
}
