#include "runtime/purge.h"

#include "ops/punctuate.h"

// A longer list of entries is not kept for the next punctuation.
enum { IDS_KEPT_MAX = 2 * WR_BATCH_ROWS_MAX };

static bool names_only_keys(const wr_punctuation *shape, const wr_table *table) {
    for (uint32_t i = 0; i < shape->term_count; i++) {
        if (shape->terms[i].column >= table->layout->columns.count) return false;
    }
    return true;
}

wr_status wr_purge_start(wr_task *task, wr_node *node, wr_lane *lane, uint32_t input,
                         wr_batch *patterns) {
    const wr_op_class *kind = node->plan.op;
    wr_table *table = kind->key_table ? kind->key_table(lane->op) : NULL;
    if (!table || !names_only_keys(patterns->punctuation, table)) {
        lane->pushed = patterns;
        return kind->punctuate ? kind->punctuate(lane->op, &task->worker, input, patterns) : WR_OK;
    }
    lane->purge.patterns = patterns;
    if (!wr_table_search(table, patterns, task->worker.pool, &lane->purge.ids))
        return wr_error_no_memory(&task->error);
    return wr_purge_some(task, node, lane);
}

static wr_status propagate(wr_task *task, wr_node *node, wr_lane *lane) {
    wr_purge *purge = &lane->purge;
    lane->pushed = purge->patterns;
    purge->patterns = NULL;
    purge->done = purge->ids.count = 0;
    if (purge->ids.capacity > IDS_KEPT_MAX) WR_ARRAY_FREE(&node->budget, &purge->ids);
    return wr_op_pass_punctuation(lane->op, &task->worker, 0, lane->pushed);
}

wr_status wr_purge_some(wr_task *task, wr_node *node, wr_lane *lane) {
    wr_purge *purge = &lane->purge;
    const uint32_t count =
        (uint32_t)WR_MIN(purge->ids.count - purge->done, task->worker.batch_rows);
    if (count == 0) return propagate(task, node, lane);
    lane->pushed = wr_table_key_batch(node->plan.op->key_table(lane->op),
                                      purge->ids.items + purge->done, count, task->worker.pool);
    if (!lane->pushed) return wr_error_no_memory(&task->error);
    purge->done += count;
    uint32_t evicted;
    return node->plan.op->evict(lane->op, &task->worker, lane->pushed, &evicted);
}

void wr_purge_close(wr_node *node, wr_lane *lane) {
    wr_batch_release(lane->purge.patterns);
    WR_ARRAY_FREE(&node->budget, &lane->purge.ids);
}
