#include "runtime/memory.h"

#include "connect/intake.h"
#include "runtime/reload.h"
#include "runtime/source.h"
#include "runtime/stage.h"

enum { BYTES_FOR_EACH_THREAD = 4 << 20 };

uint32_t wr_threads_within(const wr_budget *budget, uint32_t threads) {
    const size_t limit = wr_budget_limit(budget);
    return limit ? (uint32_t)WR_MIN(threads, WR_MAX(limit / BYTES_FOR_EACH_THREAD, 1)) : threads;
}

// ---- Explaining

typedef struct {
    const char *name, *advice;
    size_t bytes;
} holder;

static holder holder_of(const wr_node *node) {
    const size_t pushed =
        node->source && node->source->input ? wr_input_pushed_bytes(node->source->input) : 0;
    if (pushed > node->budget.used) {
        return (holder){node->plan.name,
                        "These rows were pushed and not yet taken. Let the query work between "
                        "pushes.",
                        pushed};
    }
    return (holder){node->plan.name,
                    node->sink ? "The table on the terminal keeps every row of the result. With "
                                 "--format csv, changes are written as they come."
                               : node->plan.would_bound,
                    node->budget.used};
}

static holder largest_holder(const wr_network *network) {
    holder largest = {0};
    for (size_t i = 0; i < network->nodes.count; i++) {
        const holder next = holder_of(network->nodes.items[i]);
        if (next.bytes > largest.bytes) largest = next;
    }
    return largest;
}

static void blame_holder(holder largest, size_t limit, wr_error *err) {
    const wr_quoted name = wr_quote(wr_str_of(largest.name));
    const char *advice = largest.advice ? largest.advice : "";
    if (limit == WR_SYSTEM_LIMIT) {
        wr_error_set(err, WR_NO_MEMORY, "out of memory: the system has no more, and %s holds %s",
                     name.text, wr_size_name(largest.bytes).text);
        wr_error_hint(err, "%s", advice);
        return;
    }
    wr_error_set(err, WR_NO_MEMORY,
                 "the memory limit of %s was reached: besides the buffers, %s holds %s",
                 wr_size_name(limit).text, name.text, wr_size_name(largest.bytes).text);
    wr_error_hint(err, "%s%s--memory-limit raises the limit.", advice, *advice ? " " : "");
}

static void blame_buffers(const wr_network *network, size_t limit, wr_error *err) {
    const wr_error cause = *err;
    const uint32_t threads = network->config.threads;
    if (network->failed) {
        wr_error_set(err, WR_NO_MEMORY, "the memory limit of %s is too small for the buffers of %s",
                     wr_size_name(limit).text,
                     wr_quote(wr_str_of(network->failed->plan.name)).text);
    } else {
        wr_error_set(err, WR_NO_MEMORY, "the memory limit of %s is too small for the buffers",
                     wr_size_name(limit).text);
    }
    if (cause.hint[0]) {
        wr_error_hint(err, "%s --memory-limit raises the limit.", cause.hint);
    } else {
        wr_error_hint(err, "Raise --memory-limit, or lower %s--batch-rows.",
                      threads > 1 ? "--threads or " : "");
    }
}

void wr_network_explain_memory(const wr_network *network, wr_error *err) {
    const wr_budget *budget = wr_network_budget(network);
    const size_t limit = budget->refused_at;
    if (!limit || network->is_evicted) return;
    const holder largest = largest_holder(network->owner ? network->owner : network);
    if (largest.name && largest.bytes >= budget->used / 16) {
        blame_holder(largest, limit, err);
    } else if (limit != WR_SYSTEM_LIMIT) {
        blame_buffers(network, limit, err);
    }
}

// ---- Evicting

void wr_network_evict(wr_network *network) {
    if (network->results_taken) wr_network_release_results(network);
    if (!network->finished) {
        wr_error err;
        wr_error_no_memory(&err);
        wr_network_fail(network, NULL, &err);
        if (network->failure.status == WR_NO_MEMORY)
            wr_network_explain_memory(network, &network->failure);
        network->is_evicted = true;
    }
    wr_reloads_abandon(network);
    for (size_t i = network->nodes.count; i--;) {
        wr_node *node = network->nodes.items[i];
        if (node->source && node->source->input) wr_input_drop_pushed(node->source->input);
        if (node->plan.kind != WR_NODE_OP || !node->live) continue;
        node->live = false;
        wr_operator_close(network, node);
    }
}
