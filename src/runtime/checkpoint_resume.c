// Bringing a network back to where its checkpoint left it.
#include "data/print.h"
#include "runtime/checkpoint_parts.h"
#include "runtime/eviction.h"
#include "runtime/flow.h"
#include "runtime/reread.h"
#include "runtime/sink.h"
#include "runtime/source.h"

wr_status wr_checkpoints_open(wr_network *network, wr_error *err) {
    if (!network->config.folder) return WR_OK;
    network->checkpoints = WR_NEW(&network->arena, wr_checkpoints, 1);
    if (!network->checkpoints) return wr_error_no_memory(err);
    network->checkpoints->is_first = true;
    return wr_folder_scan(network->config.folder, err);
}

wr_status wr_checkpoints_admit(wr_network *network, wr_node *node, wr_error *err) {
    const wr_op_class *op = node->plan.op;
    const wr_saved_node *saved = node->plan.saved;
    if (!network->checkpoints) return WR_OK;
    if (op && op->key_count && !op->save) {
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s cannot be checkpointed",
                       wr_quote(wr_str_of(node->plan.name)).text);
    }
    node->ledger.budget = &node->budget;
    node->owner =
        saved && saved->owner ? saved->owner : wr_folder_new_number(network->config.folder);
    return WR_OK;
}

// ---- Lanes

static wr_status restore_entries(void *context, const wr_entries *entries, wr_error *err) {
    wr_task *task = context;
    const wr_node *node = task->network->head;
    wr_lane *lane = &node->lanes[task->index];
    if (entries->kind < WR_OP_KINDS && node->plan.op->restore)
        return node->plan.op->restore(lane->op, &task->worker, entries);
    if (entries->kind != WR_RECENCY_KIND)
        return wr_folder_damaged(task->network->config.folder, node->plan.name, err);
    if (lane->eviction) {
        return wr_op_status(&task->worker, wr_recency_restore(&lane->eviction->recency, entries,
                                                              task->worker.pool));
    }
    for (uint32_t i = 0; i < entries->count; i++) { // the script no longer sets state_ttl
        wr_get_span(&entries->cursors[i], wr_cursor_left(&entries->cursors[i]));
        wr_ledger_drop(&lane->ledger, entries->receipts[i]);
    }
    return WR_OK;
}

// The first key group that goes to the lane.
static uint32_t first_group_of(uint32_t lane, uint32_t lane_count) {
    return (lane * WR_KEY_GROUPS + lane_count - 1) / lane_count;
}

static wr_status restore_lane(wr_task *task) {
    const wr_node *node = task->network->head;
    const wr_op_class *op = node->plan.op;
    const wr_saved_node *saved = node->plan.saved;
    wr_folder *folder = task->network->config.folder;
    wr_lane *lane = &node->lanes[task->index];
    for (uint32_t i = 0; i < saved->summary_count; i++) {
        wr_cursor summary = wr_cursor_of(saved->summaries[i]);
        if (op->restore_summary) WR_TRY(op->restore_summary(lane->op, &task->worker, &summary));
        if (!wr_cursor_is_done(&summary))
            return wr_folder_damaged(folder, node->plan.name, &task->error);
    }
    WR_TRY(wr_folder_read(folder, saved, first_group_of(task->index, node->lane_count),
                          first_group_of(task->index + 1, node->lane_count), task->worker.pool,
                          restore_entries, task, &task->error));
    if (lane->eviction && !wr_recency_restored(&lane->eviction->recency))
        return wr_error_no_memory(&task->error);
    const wr_status status = op->restored ? op->restored(lane->op, &task->worker) : WR_OK;
    lane->draining |= lane->op->promises.count > 0;
    return status == WR_FAILED ? wr_folder_damaged(folder, node->plan.name, &task->error) : status;
}

static void run_restore(wr_task *task) {
    task->error.status = restore_lane(task);
}

wr_status wr_checkpoints_restore_lanes(wr_network *network, wr_node *node, wr_error *err) {
    const wr_saved_node *saved = node->plan.saved;
    if (!node->lanes || !saved || saved->ended) return WR_OK;
    if (!saved->summary_count)
        return wr_folder_damaged(network->config.folder, node->plan.name, err);
    wr_tasks_run(network, node, node->lane_count, saved->entry_bytes >= WR_STATE_WORTH_THREADS,
                 run_restore);
    return wr_network_has_failed(network) ? (*err = network->failure).status : WR_OK;
}

// ---- The whole network

static void restore_counts(wr_node *node) {
    const wr_saved_counts *counts = &node->plan.saved->counts;
    node->rows_in = counts->rows_in;
    node->rows_out = counts->rows_out;
    node->evicted = counts->evicted;
    memcpy(node->rejected, counts->rejected, sizeof node->rejected);
    if (node->source) node->source->rows_in = counts->rows_in;
    if (node->sink) node->sink->rows = counts->rows_out;
}

static void tell_of_resuming(wr_network *network, const wr_manifest *saved) {
    bool is_live = false;
    for (size_t i = 0; i < network->nodes.count; i++) is_live |= network->nodes.items[i]->live;
    char time[WR_PRINT_MAX + 1];
    const int64_t taken_at_us = WR_MIN(WR_MAX(saved->taken_at_us, 0), WR_TIMESTAMP_MAX);
    *wr_print_timestamp(time, taken_at_us - taken_at_us % WR_US_PER_SECOND) = '\0';
    if (is_live) {
        wr_notify(network->config.connect, WR_NOTE,
                  "Resuming from the checkpoint of %s, after %" PRIu64 " row%s.", time,
                  network->rows_before, network->rows_before == 1 ? "" : "s");
    } else if (!network->config.keeper) {
        wr_notify(network->config.connect, WR_NOTE,
                  "This job finished at %s, so there is nothing to add. To run it afresh, give it "
                  "another state folder.",
                  time);
    }
}

void wr_checkpoints_resume(wr_network *network) {
    const wr_manifest *saved =
        network->checkpoints ? wr_folder_manifest(network->config.folder) : NULL;
    if (!saved) return;
    for (uint32_t i = 0; i < saved->node_count; i++) {
        if (saved->nodes[i].role != WR_SAVED_REJECTS) continue;
        memcpy(network->rejects.counts, saved->nodes[i].counts.rejected,
               sizeof network->rejects.counts);
    }
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (!node->plan.saved) continue;
        restore_counts(node);
        if (node->source) wr_source_resume(node->source);
        if (node->lanes && node->plan.saved->ended) wr_flow_end(network, node);
        if (node->sink) node->ended |= node->plan.saved->ended; // its stream may be read again
    }
    network->rows_before = wr_network_counts(network).rows_in;
    wr_network_retire(network);
    tell_of_resuming(network, saved);
    wr_reread_start(network);
}
