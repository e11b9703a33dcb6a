#include "runtime/stage.h"

#include "runtime/eviction.h"
#include "runtime/flow.h"
#include "runtime/memory.h"
#include "runtime/purge.h"
#include "runtime/sink.h"
#include "state/keys.h"

enum {
    STEP_OUTPUT_BYTES = 2 << 20, // for each lane
    ROWS_WORTH_THREADS = 4096,
};

// ---- Instances

static wr_status open_instance(wr_network *network, wr_node *node, wr_ledger *ledger, wr_op **out,
                               wr_error *err) {
    const wr_op_class *kind = node->plan.op;
    wr_op *op = *out = wr_alloc_zeroed(wr_network_budget(network), kind->size);
    if (!op) return wr_error_no_memory(err);
    *op = (wr_op){.spec = node->plan.spec,
                  .input = network->nodes.items[node->plan.inputs[0]]->plan.schema,
                  .output = node->plan.schema,
                  .input_count = node->plan.input_count,
                  .repeats = node->plan.repeats,
                  .budget = &node->budget,
                  .ledger = ledger,
                  .is_resumed = ledger && node->plan.saved};
    wr_task *task = wr_task_between_steps(network);
    task->worker.err = err;
    return kind->open ? kind->open(op, &task->worker) : WR_OK;
}

static void close_instance(wr_network *network, wr_node *node, wr_op **instance) {
    wr_op *op = *instance;
    if (!op) return;
    if (node->plan.op->close) node->plan.op->close(op);
    wr_batch_release(op->ready);
    WR_ARRAY_FREE(op->budget, &op->promises);
    while (op->punctuations_taken < op->punctuations.count)
        wr_batch_release(op->punctuations.items[op->punctuations_taken++]);
    WR_ARRAY_FREE(op->budget, &op->punctuations);
    wr_free(wr_network_budget(network), op, node->plan.op->size);
    *instance = NULL;
}

static wr_status open_lanes(wr_network *network, wr_node *node, wr_error *err) {
    const wr_schema input = network->nodes.items[node->plan.inputs[0]]->plan.schema;
    node->keys = (wr_schema){input.fields, node->plan.op->key_count(node->plan.spec)};
    node->budget.parent = &network->state;
    const bool spreads = node->keys.count && !node->plan.uses_punctuation;
    const uint32_t count = spreads ? WR_MIN(network->config.threads, WR_KEY_GROUPS) : 1;
    node->lanes = WR_NEW(&network->arena, wr_lane, count);
    if (!node->lanes) return wr_error_no_memory(err);
    node->lane_count = count;
    for (wr_lane *lane = node->lanes; lane < node->lanes + count; lane++) {
        lane->watermarks = wr_network_no_watermarks(network, node->plan.schema.count + 1);
        if (!lane->watermarks) return wr_error_no_memory(err);
        lane->ledger.budget = &node->budget;
        WR_TRY(open_instance(network, node, network->checkpoints ? &lane->ledger : NULL, &lane->op,
                             err));
        if (node->plan.ttl.ticks && !wr_eviction_open(network, node, lane))
            return wr_error_no_memory(err);
        lane->draining = lane->op->promises.count > 0 || lane->op->ready;
    }
    return WR_OK;
}

wr_status wr_operator_open(wr_network *network, wr_node *node, wr_error *err) {
    if (node->plan.op->key_count) WR_TRY(open_lanes(network, node, err));
    if (node->lanes && !node->plan.op->probes_table) return WR_OK;
    node->instances = WR_NEW(&network->arena, wr_op *, network->config.threads + 1);
    if (!node->instances) return wr_error_no_memory(err);
    for (uint32_t i = 0; i <= network->config.threads; i++)
        WR_TRY(open_instance(network, node, NULL, &node->instances[i], err));
    return WR_OK;
}

void wr_operator_close(wr_network *network, wr_node *node) {
    for (uint32_t i = 0; node->instances && i <= network->config.threads; i++)
        close_instance(network, node, &node->instances[i]);
    for (uint32_t i = 0; i < node->lane_count; i++) {
        wr_lane *lane = &node->lanes[i];
        lane->ledger.is_closed = true;
        WR_ARRAY_FREE(&node->budget, &lane->ledger.dropped);
        close_instance(network, node, &lane->op);
        wr_eviction_close(lane);
        wr_purge_close(node, lane);
        wr_batch_release(lane->pushed);
        while (lane->taken < lane->inbox.count)
            wr_batch_release(lane->inbox.items[lane->taken++].batch);
        WR_ARRAY_FREE(wr_network_budget(network), &lane->inbox);
        *lane = (wr_lane){0};
    }
}

// ---- Exchange

static bool send(wr_task *task, wr_edge edge, uint32_t lane, wr_batch *batch) {
    if (!batch) return false;
    wr_delivery delivery = {
        .to = edge.node, .lane = lane, .input = edge.input, .batch = batch, .rows = batch->count};
    if (WR_ARRAY_PUSH(wr_network_budget(task->network), &task->deliveries, delivery)) return true;
    wr_batch_release(batch);
    return false;
}

static bool split(wr_task *task, wr_edge edge, wr_batch *batch, wr_arena *scratch) {
    const uint32_t lane_count = edge.node->lane_count, count = batch->count;
    const wr_key_layout layout = wr_key_layout_of(edge.node->keys);
    wr_keys keys;
    uint32_t *rows = WR_NEW_RAW(scratch, uint32_t, (size_t)lane_count * count);
    if (!rows || !wr_keys_build(&layout, batch->columns, batch->rows, count, scratch, &keys))
        return false;
    assert(lane_count > 0);
    uint32_t *ends[WR_KEY_GROUPS] = {0};
    for (size_t lane = 0; lane < lane_count; lane++) ends[lane] = rows + lane * count;
    for (size_t i = 0; i < count; i++) {
        uint32_t lane = wr_key_group(keys.words[i * layout.width]) * lane_count / WR_KEY_GROUPS;
        *ends[lane]++ = batch->rows[i];
    }
    for (uint32_t lane = 0; lane < lane_count; lane++, rows += count) {
        const uint32_t size = (uint32_t)(ends[lane] - rows);
        if (size && !send(task, edge, lane, wr_batch_select(task->worker.pool, batch, rows, size)))
            return false;
    }
    return true;
}

wr_status wr_stage_route(wr_task *task, wr_edge edge, wr_batch *batch) {
    task->bytes_held += wr_batch_bytes(batch);
    wr_arena scratch = {.pool = task->worker.pool};
    bool ok = edge.node->lane_count == 1 ? send(task, edge, 0, wr_batch_retain(batch))
                                         : split(task, edge, batch, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(&task->worker, ok);
}

wr_status wr_stage_accept(wr_network *network, wr_delivery *delivery, wr_error *err) {
    wr_lane *lane = &delivery->to->lanes[delivery->lane];
    wr_message message = {.input = delivery->input, .batch = delivery->batch};
    if (!WR_ARRAY_PUSH(wr_network_budget(network), &lane->inbox, message))
        return wr_error_no_memory(err);
    lane->rows_waiting += delivery->rows;
    delivery->batch = NULL;
    return WR_OK;
}

wr_status wr_stage_post_progress(wr_network *network, wr_edge edge, const wr_progress *progress,
                                 wr_error *err) {
    const wr_message message = {.input = edge.input, .progress = *progress};
    for (uint32_t i = 0; i < edge.node->lane_count; i++) {
        if (!WR_ARRAY_PUSH(wr_network_budget(network), &edge.node->lanes[i].inbox, message))
            return wr_error_no_memory(err);
    }
    return WR_OK;
}

// ---- Steps

static bool lane_has_work(const wr_lane *lane) {
    return lane->draining || lane->taken < lane->inbox.count || lane->awaits_tick ||
           lane->purge.patterns || (lane->eviction && lane->eviction->is_due);
}

// After a bad row, the other lanes go on as far as its instant, since one of them may meet an
// earlier one, and so that the windows before it come out whole.
static const wr_lane *first_halted(const wr_node *node) {
    const wr_lane *first = NULL;
    for (const wr_lane *lane = node->lanes; lane < node->lanes + node->lane_count; lane++) {
        if (lane->bad_row.status != WR_OK && (!first || lane->frontier < first->frontier))
            first = lane;
    }
    return first;
}

static bool may_work(const wr_lane *lane, const wr_lane *halted) {
    return lane_has_work(lane) && (!halted || lane->frontier < halted->frontier);
}

bool wr_stage_has_work(const wr_node *node) {
    const wr_lane *halted = node->lanes ? first_halted(node) : NULL;
    for (uint32_t i = 0; i < node->lane_count; i++) {
        if (may_work(&node->lanes[i], halted)) return true;
    }
    return false;
}

bool wr_stage_is_waiting(const wr_node *node) {
    for (uint32_t i = 0; node->live && i < node->lane_count && node->plan.op->is_waiting; i++) {
        if (node->plan.op->is_waiting(node->lanes[i].op)) return true;
    }
    return false;
}

static void take_promises(wr_lane *lane) {
    for (size_t i = 0; i < lane->op->promises.count; i++) {
        const wr_progress *promise = &lane->op->promises.items[i];
        if (promise->kind == WR_PROGRESS_END) {
            lane->ended = true;
        } else {
            const bool of_instants = promise->kind == WR_PROGRESS_INSTANT;
            int64_t *watermark =
                &lane->watermarks[of_instants ? lane->op->output.count : promise->column];
            *watermark = WR_MAX(*watermark, promise->watermark);
        }
    }
    lane->op->promises.count = 0;
}

static wr_status take_message(wr_task *task, wr_node *node, wr_lane *lane) {
    lane->draining = true;
    task->running = node;
    if (lane->purge.patterns) return wr_purge_some(task, node, lane);
    if (lane->eviction && lane->eviction->is_due) return wr_evict_some(task, node, lane);
    if (lane->taken == lane->inbox.count) {
        lane->awaits_tick = false;
        return lane->ended ? WR_OK
                           : node->plan.op->tick(lane->op, &task->worker, task->worker.now_us);
    }
    const wr_message message = lane->inbox.items[lane->taken++];
    if (lane->taken == lane->inbox.count) lane->taken = lane->inbox.count = 0;
    lane->pushed = message.batch;
    if (!message.batch)
        return node->plan.op->progress(lane->op, &task->worker, message.input, &message.progress);
    lane->rows_waiting -= message.batch->count;
    if (message.batch->punctuation) {
        lane->pushed = NULL;
        return wr_purge_start(task, node, lane, message.input, message.batch);
    }
    const wr_batch *next =
        lane->taken < lane->inbox.count ? lane->inbox.items[lane->taken].batch : NULL;
    task->worker.more_follows = !lane->eviction && next && !next->punctuation;
    if (lane->eviction) WR_TRY(wr_eviction_see(task, lane, message.batch));
    return node->plan.op->push(lane->op, &task->worker, message.input, message.batch);
}

static wr_status work_lane(wr_task *task, wr_node *node, wr_lane *lane) {
    // A batch may only point to its text, and so be far smaller than what a sink makes of it.
    const size_t room = wr_room_for_output(task->network) / node->lane_count;
    for (size_t bytes = 0; bytes < STEP_OUTPUT_BYTES && task->piece_bytes <= room &&
                           lane_has_work(lane) && !wr_task_has_stopped(task);) {
        if (!lane->draining) WR_TRY(take_message(task, node, lane));
        wr_batch *batch;
        WR_TRY(wr_flow_next(task, node, lane->op, &batch));
        if (!batch) {
            take_promises(lane);
            wr_batch_release(lane->pushed);
            lane->pushed = NULL;
            lane->draining = false;
            continue;
        }
        if (batch->instants) lane->frontier = batch->instants[batch->size - 1];
        bytes += wr_batch_bytes(batch);
        wr_status status = wr_flow_rows(task, node, batch);
        wr_batch_release(batch);
        task->stop_origin = NULL;
        WR_TRY(status);
    }
    return WR_OK;
}

static int64_t least_frontier(const wr_node *node) {
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < node->lane_count; i++) {
        if (lane_has_work(&node->lanes[i])) least = WR_MIN(least, node->lanes[i].frontier);
    }
    return least;
}

static void run_lane(wr_task *task) {
    wr_node *node = task->network->head;
    wr_lane *lane = &node->lanes[task->index];
    if (lane->resting) return;
    if (node->lane_count > 1) task->lane = task->index;
    lane->earlier_frontier = lane->frontier;
    if (work_lane(task, node, lane) != WR_OK || task->error.status != WR_BAD_ROW) return;
    lane->bad_row = task->error;
    lane->frontier = task->stop_instant;
    task->error.status = WR_OK;
}

static void pass_on_promises(wr_network *network, wr_node *node) {
    bool ended = true;
    for (uint32_t i = 0; i < node->lane_count; i++) ended &= node->lanes[i].ended;
    if (ended) wr_flow_end(network, node);
    for (uint32_t column = 0; column <= node->plan.schema.count; column++) {
        int64_t least = INT64_MAX;
        for (uint32_t i = 0; i < node->lane_count; i++)
            least = WR_MIN(least, node->lanes[i].watermarks[column]);
        wr_flow_watermark(network, node, column, least);
    }
}

void wr_stage_step(wr_network *network, wr_node *node) {
    // Sinks hold a lane's rows until the others reach the same instant, so a lane that is more
    // than a step ahead rests. The one furthest behind never does.
    const int64_t behind = least_frontier(node);
    network->steps++;
    const wr_lane *halted = first_halted(node);
    size_t rows = 0;
    bool amid_output = false;
    for (wr_lane *lane = node->lanes; lane < node->lanes + node->lane_count; lane++) {
        lane->resting =
            !may_work(lane, halted) || (lane->frontier > behind && lane->earlier_frontier > behind);
        rows += lane->rows_waiting;
        amid_output |= lane->draining;
    }
    wr_tasks_run(network, node, node->lane_count, amid_output || rows >= ROWS_WORTH_THREADS,
                 run_lane);
    halted = first_halted(node);
    int64_t reached = least_frontier(node);
    if (halted && reached == halted->frontier) reached = wr_subtract_clamped(reached, 1);
    if (node->lane_count > 1) wr_sinks_merge(network, reached);
    if (halted && !wr_stage_has_work(node)) {
        if (node->plan.op->gives_instants && halted->frontier != INT64_MAX)
            wr_flow_watermark(network, node, node->plan.schema.count, halted->frontier);
        wr_network_fail(network, node, &halted->bad_row);
    }
    if (!halted && network->failed != node) pass_on_promises(network, node);
}
