#include "runtime/flow.h"

#include "runtime/sink.h"
#include "runtime/stage.h"

static wr_batch *take_punctuation(wr_op *op) {
    if (op->punctuations_taken < op->punctuations.count)
        return op->punctuations.items[op->punctuations_taken++];
    op->punctuations_taken = op->punctuations.count = 0;
    return NULL;
}

// Operators are left in the midst of their work, so one who keeps their state must see a failure.
static WR_COLD wr_status abandon(wr_task *task) {
    if (!task->network->checkpoints) return WR_FAIL(&task->error, WR_CANCELLED, "cancelled");
    return WR_FAIL(&task->error, WR_FAILED,
                   "it took too long to stop, and so has no last checkpoint");
}

wr_status wr_flow_next(wr_task *task, wr_node *node, wr_op *op, wr_batch **out) {
    *out = op->ready;
    op->ready = NULL;
    wr_status status = WR_OK;
    if (atomic_load(&task->network->config.connect->waker->abandoned)) {
        status = abandon(task);
    } else if (!*out && node->plan.op->next && !op->punctuations_taken) {
        task->running = node;
        status = node->plan.op->next(op, &task->worker, out);
    }
    if (status != WR_OK) {
        wr_batch_release(*out);
        *out = NULL;
    } else if (!*out) {
        *out = take_punctuation(op);
    }
    return status;
}

// Once a row has stopped the run further down, the batches that follow it go no further.
static wr_status drain(wr_task *task, wr_node *node, wr_op *op) {
    for (const uint32_t stops = task->stops;;) {
        wr_batch *batch;
        WR_TRY(wr_flow_next(task, node, op, &batch));
        if (!batch) return WR_OK;
        wr_status status = task->stops == stops ? wr_flow_rows(task, node, batch) : WR_OK;
        wr_batch_release(batch);
        WR_TRY(status);
    }
}

static wr_status flow_punctuation(wr_task *task, wr_node *from, wr_batch *patterns) {
    for (size_t i = 0; i < from->consumers.count; i++) {
        const wr_edge edge = from->consumers.items[i];
        wr_node *to = edge.node;
        if (!to->live || edge.passage != WR_PASS_ROWS) continue;
        if (to->sink) {
            if (to->plan.uses_punctuation) WR_TRY(wr_sink_prepare(task, to, patterns));
        } else if (to->lanes && !to->is_shared) {
            if (to->plan.uses_punctuation) WR_TRY(wr_stage_route(task, edge, patterns));
        } else if (to->plan.op->punctuate) {
            wr_op *op = to->instances[task->seat];
            task->running = to;
            WR_TRY(to->plan.op->punctuate(op, &task->worker, edge.input, patterns));
            WR_TRY(drain(task, to, op));
        }
    }
    return WR_OK;
}

wr_status wr_flow_rows(wr_task *task, wr_node *from, wr_batch *batch) {
    if (batch->count == 0) return WR_OK;
    if (batch->punctuation) return flow_punctuation(task, from, batch);
    atomic_fetch_add_explicit(&from->rows_out, batch->count, memory_order_relaxed);
    for (size_t i = 0; i < from->consumers.count; i++) {
        const wr_edge edge = from->consumers.items[i];
        wr_node *to = edge.node;
        if (!to->live || edge.passage == WR_PASS_NO_ROWS) continue;
        if (edge.passage == WR_PASS_ROWS)
            atomic_fetch_add_explicit(&to->rows_in, batch->count, memory_order_relaxed);
        if (to->sink) {
            WR_TRY(wr_sink_prepare(task, to, batch));
            wr_task_limit_text(task);
        } else if (to->lanes && !to->is_shared) {
            WR_TRY(wr_stage_route(task, edge, batch));
        } else {
            task->running = to;
            WR_TRY(to->plan.op->push(to->instances[task->seat], &task->worker, edge.input, batch));
            WR_TRY(drain(task, to, to->instances[task->seat]));
        }
    }
    return WR_OK;
}

void wr_flow_tick(wr_task *task) {
    const wr_network *network = task->network;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (!node->live || !node->instances || !node->plan.op->tick) continue;
        wr_op *op = node->instances[task->seat];
        if (node->plan.op->tick(op, &task->worker, network->now_us) != WR_OK ||
            drain(task, node, op) != WR_OK)
            return;
    }
}

static wr_status pass_progress(wr_task *task, wr_node *from, const wr_progress *progress);

static wr_status progress_through(wr_task *task, wr_edge edge, const wr_progress *progress) {
    wr_node *node = edge.node;
    if (!node->plan.op->progress) return pass_progress(task, node, progress);
    wr_op *op = node->instances[task->network->config.threads];
    WR_TRY(node->plan.op->progress(op, &task->worker, edge.input, progress));
    for (size_t i = 0; i < op->promises.count; i++)
        WR_TRY(pass_progress(task, node, &op->promises.items[i]));
    op->promises.count = 0;
    return WR_OK;
}

static wr_status pass_progress(wr_task *task, wr_node *from, const wr_progress *progress) {
    from->ended |= progress->kind == WR_PROGRESS_END;
    for (size_t i = 0; i < from->consumers.count; i++) {
        const wr_edge edge = from->consumers.items[i];
        if (!edge.node->live) continue;
        if (edge.node->sink) {
            edge.node->ended |= progress->kind == WR_PROGRESS_END;
            wr_live_sink_progress(&edge.node->sink->live, progress);
            WR_TRY(wr_sink_take_progress(task->network, edge.node, progress, &task->error));
        } else if (edge.node->lanes &&
                   (!edge.node->is_shared || progress->kind == WR_PROGRESS_END)) {
            WR_TRY(wr_stage_post_progress(task->network, edge, progress, &task->error));
        } else {
            WR_TRY(progress_through(task, edge, progress));
        }
    }
    return WR_OK;
}

static void promise(wr_network *network, wr_node *head, wr_progress progress) {
    wr_task *task = wr_task_between_steps(network);
    if (pass_progress(task, head, &progress) != WR_OK) wr_network_fail(network, head, &task->error);
}

void wr_flow_watermark(wr_network *network, wr_node *head, uint32_t column, int64_t watermark) {
    if (watermark <= head->watermarks[column] || head->ended) return;
    head->watermarks[column] = watermark;
    promise(network, head,
            column < head->plan.schema.count
                ? (wr_progress){WR_PROGRESS_WATERMARK, column, watermark}
                : (wr_progress){WR_PROGRESS_INSTANT, WR_NONE, watermark});
}

void wr_flow_end(wr_network *network, wr_node *head) {
    if (!head->ended) promise(network, head, (wr_progress){.kind = WR_PROGRESS_END});
}
