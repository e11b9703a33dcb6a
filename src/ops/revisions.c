#include "ops/revisions.h"

#include "data/row_codec.h"

enum { OLD_ROW = 1, NEW_ROW = 2 };

static bool has_failed(const wr_failures *failures, uint32_t row) {
    return failures->count && failures->messages[row];
}

bool wr_revisions_begin(wr_revisions *revisions, const wr_op *op, wr_worker *worker,
                        wr_aggregator *aggregator, char *const *states, const bool *shown,
                        uint32_t count) {
    wr_batch *groups = revisions->groups = wr_batch_create(worker->pool, count, op->output.count);
    if (!groups) return false;
    const wr_grouping *grouping = aggregator->grouping;
    for (uint32_t column = 0; column < op->output.count; column++) {
        const bool is_result = column - grouping->key_count < grouping->call_count;
        if (!is_result && !wr_vector_init(&groups->columns[column], op->output.fields[column].type,
                                          count, &groups->arena))
            return false;
    }
    revisions->before = WR_NEW_RAW(&groups->arena, wr_vector, grouping->call_count);
    revisions->due = WR_NEW_RAW(&groups->arena, uint8_t, count);
    wr_failures failures = {0};
    if (!revisions->before || !revisions->due ||
        !wr_aggregator_finish(aggregator, states, count, &groups->arena, revisions->before,
                              &failures))
        return false;
    // A row that failed was refused then, and never given.
    for (uint32_t i = 0; i < count; i++)
        revisions->due[i] = shown[i] && !has_failed(&failures, i) ? OLD_ROW : 0;
    return true;
}

bool wr_revisions_end(wr_revisions *revisions, const wr_op *op, wr_worker *worker,
                      wr_aggregator *aggregator, char *const *states, const bool *shown) {
    const wr_grouping *grouping = aggregator->grouping;
    wr_batch *groups = revisions->groups;
    wr_vector *after = groups->columns + grouping->key_count;
    wr_failures failures = {0};
    if (!wr_aggregator_finish(aggregator, states, groups->size, &groups->arena, after, &failures))
        return false;
    for (uint32_t i = 0; i < groups->count; i++) {
        if (!shown[i]) continue;
        if (has_failed(&failures, i)) {
            const wr_refusal refusal = {WR_REASON_ERROR,      groups, i, op->output,
                                        failures.messages[i], WR_NONE};
            if (!worker->refuse(worker, &refusal)) groups->count = i;
            continue;
        }
        bool same = revisions->due[i];
        for (uint32_t call = 0; same && call < grouping->call_count; call++)
            same = wr_vector_same(&revisions->before[call], i, &after[call], i);
        revisions->due[i] = same ? 0 : revisions->due[i] | NEW_ROW;
    }
    return true;
}

// Puts the old results in the rows that take them back.
static bool restore_old(wr_batch *out, wr_vector *column, const wr_vector *old,
                        const uint32_t *groups, uint32_t count) {
    const size_t width = wr_kind_width(old->type.kind);
    for (uint32_t row = 0; row < count; row++) {
        if (out->weights[row] > 0) continue;
        wr_slot_copy((char *)column->values + row * width,
                     (const char *)old->values + groups[row] * width, width);
        if (!wr_vector_has(old, groups[row])) {
            if (!wr_vector_set_null(column, row, out->size, &out->arena)) return false;
        } else if (column->valid) {
            wr_bit_set(column->valid, row);
        }
    }
    return true;
}

bool wr_revisions_next(wr_revisions *revisions, wr_worker *worker, const wr_grouping *grouping,
                       wr_batch **out) {
    uint32_t groups[WR_BATCH_ROWS_MAX], count = 0;
    int64_t weights[WR_BATCH_ROWS_MAX];
    const uint32_t end = revisions->groups ? revisions->groups->count : 0;
    while (revisions->at < end && count < worker->batch_rows) {
        uint8_t *due = &revisions->due[revisions->at];
        const bool is_update = *due == (OLD_ROW | NEW_ROW);
        if (is_update && count && count + 1 == worker->batch_rows) break; // its rows stay together
        if (*due) {
            weights[count] = *due & OLD_ROW ? -1 : 1;
            groups[count++] = revisions->at;
            *due &= *due - 1;
        }
        revisions->at += !*due;
    }
    if (count == 0) {
        wr_revisions_clear(revisions);
        return true;
    }
    wr_batch *batch = *out = wr_batch_gather(worker->pool, revisions->groups, groups, count,
                                             revisions->groups->column_count);
    if (!batch ||
        !(batch->weights = wr_arena_copy(&batch->arena, weights, count * sizeof *weights)))
        return false;
    for (uint32_t call = 0; call < grouping->call_count; call++) {
        if (!restore_old(batch, &batch->columns[grouping->key_count + call],
                         &revisions->before[call], groups, count))
            return false;
    }
    return true;
}

void wr_revisions_clear(wr_revisions *revisions) {
    wr_batch_release(revisions->groups);
    *revisions = (wr_revisions){0};
}
