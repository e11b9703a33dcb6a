#include "runtime/eviction.h"

#include "runtime/source.h"

bool wr_eviction_open(wr_network *network, wr_node *node, wr_lane *lane) {
    network->evicts = true;
    lane->eviction = WR_NEW(&network->arena, wr_eviction, 1);
    if (!lane->eviction) return false;
    lane->eviction->now = WR_NO_WATERMARK;
    const wr_schema keys = {lane->op->input.fields, node->plan.ttl_key_count};
    return wr_recency_open(&lane->eviction->recency, keys, &node->budget, lane->op->ledger);
}

void wr_eviction_close(wr_lane *lane) {
    if (lane->eviction) wr_recency_close(&lane->eviction->recency);
}

// ---- Stream time

static const wr_time_span no_time = {INT64_MAX, WR_NO_WATERMARK};

static wr_time_span time_of_source(const wr_node *node, bool is_duration) {
    for (uint32_t i = 0; i < node->source->mark_count; i++) {
        const uint32_t column = node->source->marks[i].column;
        const wr_kind kind = node->plan.schema.fields[column].type.kind;
        int64_t time = node->watermarks[column];
        if (is_duration == (kind == WR_BIGINT)) continue;
        if (kind == WR_DATE && time != WR_NO_WATERMARK)
            time = WR_MAX(time, WR_TIMESTAMP_MIN / WR_US_PER_DAY) * WR_US_PER_DAY;
        return (wr_time_span){node->live ? time : INT64_MAX, time};
    }
    return no_time;
}

static wr_time_span time_of(const wr_network *network, const wr_node *node, bool is_duration) {
    wr_time_span span = node->source ? time_of_source(node, is_duration) : no_time;
    for (uint32_t i = 0; i < node->plan.input_count; i++) {
        const wr_time_span input =
            network->nodes.items[node->plan.inputs[i]]->stream_times[is_duration];
        span =
            (wr_time_span){WR_MIN(span.least, input.least), WR_MAX(span.greatest, input.greatest)};
    }
    return span;
}

static int64_t stale_until(const wr_node *node, const wr_eviction *eviction) {
    const wr_i128 time = (wr_i128)eviction->now - node->plan.ttl.ticks;
    return (int64_t)WR_MAX(time, INT64_MIN);
}

void wr_evictions_tell_time(wr_network *network) {
    for (size_t at = 0; network->evicts && at < network->nodes.count; at++) {
        wr_node *node = network->nodes.items[at];
        node->stream_times[false] = time_of(network, node, false);
        node->stream_times[true] = time_of(network, node, true);
        const wr_time_span span = node->stream_times[node->plan.ttl.is_duration];
        const int64_t now = span.least;
        if (!node->live || !node->plan.ttl.ticks || now == WR_NO_WATERMARK || now == INT64_MAX)
            continue;
        for (uint32_t i = 0; i < node->lane_count; i++) {
            wr_eviction *eviction = node->lanes[i].eviction;
            uint32_t id;
            eviction->now = now;
            wr_recency_tell_time(&eviction->recency, span.greatest);
            eviction->is_due =
                wr_recency_list_stale(&eviction->recency, stale_until(node, eviction), 1, &id);
        }
    }
}

// ---- In a lane

wr_status wr_eviction_see(wr_task *task, wr_lane *lane, const wr_batch *rows) {
    wr_arena scratch = {.pool = task->worker.pool};
    const bool ok =
        wr_recency_see(&lane->eviction->recency, rows->columns, rows->rows, rows->count, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(&task->worker, ok);
}

wr_status wr_evict_some(wr_task *task, wr_node *node, wr_lane *lane) {
    wr_recency *recency = &lane->eviction->recency;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const uint32_t count = wr_recency_list_stale(recency, stale_until(node, lane->eviction),
                                                 task->worker.batch_rows, ids);
    lane->eviction->is_due = count > 0;
    if (count == 0) return WR_OK;
    lane->pushed = wr_table_key_batch(&recency->keys, ids, count, task->worker.pool);
    if (!lane->pushed) return wr_error_no_memory(&task->error);
    for (uint32_t i = 0; i < count; i++) wr_recency_remove(recency, ids[i]);
    uint32_t evicted = 0;
    const wr_status status = node->plan.op->evict(lane->op, &task->worker, lane->pushed, &evicted);
    atomic_fetch_add_explicit(&node->evicted, evicted, memory_order_relaxed);
    return status;
}

void wr_evictions_sum_up(wr_network *network) {
    const uint64_t count = wr_network_counts(network).evicted;
    if (count == 0) return;
    wr_notify(network->config.connect, WR_NOTE,
              "state_ttl evicted %" PRIu64 " key%s. One that came again started afresh.", count,
              count == 1 ? "" : "s");
}
