#include "runtime/memory.h"

#include "base/governor.h"
#include "connect/intake.h"
#include "runtime/reload.h"
#include "runtime/source.h"
#include "runtime/stage.h"

#include <stdio.h>

enum { BYTES_FOR_EACH_THREAD = 4 << 20, OUTPUT_FOR_EACH_THREAD = 16 << 20 };

uint32_t wr_threads_within(const wr_budget *budget, uint32_t threads) {
    const size_t limit = wr_budget_limit(budget);
    return limit ? (uint32_t)WR_MIN(threads, WR_MAX(limit / BYTES_FOR_EACH_THREAD, 1)) : threads;
}

size_t wr_room_for_output(const wr_network *network) {
    const size_t usual = (size_t)network->config.threads * OUTPUT_FOR_EACH_THREAD;
    const size_t limit = wr_budget_limit(wr_network_budget(network));
    return limit ? WR_MIN(usual, limit / 8) : usual;
}

static void fail_for_memory(wr_network *network) {
    wr_error err;
    wr_error_no_memory(&err);
    wr_network_fail(network, NULL, &err);
}

void wr_network_mind_limit(wr_network *network) {
    wr_budget *budget = wr_network_budget(network);
    wr_governor *governor = wr_budget_governor(budget);
    if (!governor || !wr_residence_is_excessive(&governor->residence)) return;
    if (wr_budget_charge(budget, 1)) {
        wr_budget_refund(budget, 1);
    } else {
        fail_for_memory(network);
    }
}

// ---- Explaining

typedef struct {
    const wr_node *node;
    size_t bytes;
} holder;

static size_t bytes_held(const wr_node *node) {
    wr_input *input = node->source ? node->source->input : NULL;
    return node->budget.used + (input ? wr_input_pushed_bytes(input) : 0);
}

static holder largest_holder(const wr_network *network) {
    holder largest = {0};
    for (size_t i = 0; i < network->nodes.count; i++) {
        const holder next = {network->nodes.items[i], bytes_held(network->nodes.items[i])};
        if (next.bytes > largest.bytes) largest = next;
    }
    return largest;
}

// The names of sources and sinks have their quotes already.
static wr_quoted name_of(const wr_node *node) {
    wr_quoted name = wr_quote(wr_str_of(node->plan.name));
    if (node->plan.kind != WR_NODE_OP)
        (void)snprintf(name.text, sizeof name.text, "%s", node->plan.name);
    return name;
}

static const char *advice_for(const wr_node *node) {
    if (node->source)
        return "These are rows that were pushed and not yet taken. Let the query work between "
               "pushes.";
    if (node->sink)
        return "The table on the terminal keeps every row of the result. With --format csv, "
               "changes are written as they come.";
    return node->plan.would_bound ? node->plan.would_bound : "";
}

static void blame_holder(const wr_network *network, holder largest, size_t limit, wr_error *err) {
    const char *advice = advice_for(largest.node);
    if (limit == WR_SYSTEM_LIMIT) {
        wr_error_set(err, WR_NO_MEMORY, "out of memory: the system has no more, and %s holds %s",
                     name_of(largest.node).text, wr_size_name(largest.bytes).text);
        wr_error_hint(err, "%s", advice);
        return;
    }
    wr_error_set(
        err, WR_NO_MEMORY, "the memory limit of %s was reached: besides the buffers, %s holds %s",
        wr_size_name(limit).text, name_of(largest.node).text, wr_size_name(largest.bytes).text);
    const bool holds_little =
        WR_MAX(largest.bytes, network->state.used) < wr_network_budget(network)->peak / 4;
    wr_error_hint(
        err, "%s%s%s--memory-limit raises the limit.", advice, *advice ? " " : "",
        holds_little ? "The buffers take most, and shrink with --threads and --batch-rows. " : "");
}

// Whoever met the limit may have said in the hint why it needed so much.
static void blame_buffers(const wr_network *network, size_t limit, wr_error *err) {
    const wr_error cause = *err;
    wr_error_set(err, WR_NO_MEMORY, "the memory limit of %s is too small for the buffers%s%s",
                 wr_size_name(limit).text, network->failed ? " of " : "",
                 network->failed ? name_of(network->failed).text : "");
    if (cause.hint[0]) {
        wr_error_hint(err, "%s --memory-limit raises the limit.", cause.hint);
    } else {
        wr_error_hint(err,
                      "They grow with long rows, the files of a glob and compressed sinks. Raise "
                      "--memory-limit, or lower %s--batch-rows.",
                      network->config.threads > 1 ? "--threads or " : "");
    }
}

// Nodes are restored as they are added.
static bool is_restoring(const wr_network *network) {
    return network->failed && network->failed->lanes && network->failed->plan.saved &&
           network->failed->index + 1 == network->nodes.count;
}

static void blame_saved_state(const wr_network *network, size_t limit, wr_error *err) {
    wr_error_set(err, WR_NO_MEMORY, "the memory limit of %s was reached in restoring %s",
                 wr_size_name(limit).text, name_of(network->failed).text);
    wr_error_hint(err, "The state folder is as it was. Raise --memory-limit to go on from it.");
}

void wr_network_explain_memory(const wr_network *network, wr_error *err) {
    const wr_budget *budget = wr_network_budget(network);
    const size_t limit = budget->refused_at;
    if (!limit || network->is_evicted) return;
    const holder largest = largest_holder(network->owner ? network->owner : network);
    if (is_restoring(network) && limit != WR_SYSTEM_LIMIT) {
        blame_saved_state(network, limit, err);
    } else if (largest.node && largest.bytes >= budget->used / 16) {
        blame_holder(network, largest, limit, err);
    } else if (limit != WR_SYSTEM_LIMIT) {
        blame_buffers(network, limit, err);
    }
}

// ---- Evicting

void wr_network_evict(wr_network *network) {
    if (network->results_taken) wr_network_release_results(network);
    if (!network->finished) {
        fail_for_memory(network);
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
