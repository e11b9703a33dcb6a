#include "plan/state_advice.h"

#include "ops/asof.h"
#include "ops/sort.h"

#define LESS_SLACK                                                                                 \
    "Rows wait for the watermark, so less SLACK frees them sooner, and an input that is silent "   \
    "holds them back."

// Its state is bounded because its input is, or by a LIMIT.
static const char *advise_finite(const wr_rel *node) {
    const bool is_limited = node->kind == WR_REL_SORT || node->kind == WR_REL_TOP;
    return is_limited && node->limit != UINT64_MAX
               ? "Ask for fewer of the first rows, or for fewer columns."
               : "It keeps its input until that ends. Filter the rows first, or read fewer "
                 "columns.";
}

static const char *advise_windows(const wr_rel *node) {
    if (node->window && node->window->kind == WR_BY_SESSION)
        return "It keeps each open session. Use a shorter gap, less SLACK or fewer keys.";
    if (node->window && node->window->kind == WR_BY_ROWS) return "Use windows of fewer rows.";
    return node->kind == WR_REL_COLLECT
               ? "It keeps the rows of each open window. Use shorter windows or less SLACK."
               : "It keeps the groups of each open window. Use shorter windows, less SLACK or "
                 "fewer keys.";
}

static bool is_asof(const wr_node_plan *step) {
    return step->op == &wr_asof_op || step->op == &wr_asof_at_end_op ||
           step->op == &wr_asof_by_key_op;
}

static const char *advise_bounded(const wr_rel *node, const wr_state_report *state,
                                  const wr_node_plan *step) {
    if (step->ttl.ticks) return "A shorter state_ttl forgets keys sooner.";
    if (step->op->probes_table)
        return "It keeps the whole table, and twice while that is reloaded. Filter its rows, or "
               "read fewer of its columns.";
    if (node->change == WR_TIMED || node->kind == WR_REL_OBSERVE)
        return "It keeps what is in the relation's windows. Use a shorter RANGE, fewer ROWS or "
               "less SLACK.";
    if (!state->freed_by || strcmp(state->freed_by, WR_FREED_AT_END) == 0)
        return advise_finite(node);
    switch (node->kind) {
    case WR_REL_GROUP:
    case WR_REL_COLLECT:
        if (node->window || node->time) return advise_windows(node);
        return node->promises.count ? "It keeps each group until that is promised complete. "
                                      "Punctuate sooner, or give CLUSTERED ON less SLACK."
                                    : advise_finite(node);
    case WR_REL_JOIN:
        return is_asof(step) ? LESS_SLACK
                             : "It keeps the rows that can still match. Narrow the interval or the "
                               "window. " LESS_SLACK;
    case WR_REL_OVER: return "Use shorter frames or partitions. " LESS_SLACK;
    case WR_REL_TOP:
        return "It keeps the first rows of each open partition. Ask for fewer, or use shorter "
               "windows or less SLACK.";
    case WR_REL_SORT: return LESS_SLACK;
    case WR_REL_BSORT: return "Give BSORT a smaller buffer.";
    default: return advise_finite(node);
    }
}

// The sort before a CQL window that counts rows.
static const char *advise_helper(const wr_node_plan *step) {
    if (step->op != &wr_sort_op) return NULL;
    return ((const wr_sort_spec *)step->spec)->time != WR_NONE
               ? LESS_SLACK
               : "The window's time has no watermark, so all rows wait to be put in order. Declare "
                 "WATERMARK FOR it on the stream.";
}

// State that is kept for each key may not be the most of it.
static bool also_reorders(const wr_rel *node, const wr_state_report *state,
                          const wr_node_plan *step) {
    return state->bound == WR_BOUNDED_PER_KEY &&
           (is_asof(step) || (node->kind == WR_REL_OVER && node->time));
}

bool wr_advise_for_limit(wr_planner *p, const wr_rel *node, const wr_state_report *state,
                         wr_node_plan *step) {
    if (!step->op || !step->op->key_count) return true;
    if (!state->would_bound) {
        step->would_bound = state->holds ? advise_bounded(node, state, step) : advise_helper(step);
        return true;
    }
    step->would_bound = also_reorders(node, state, step)
                            ? wr_planner_text(p, "%s " LESS_SLACK, state->would_bound)
                            : state->would_bound;
    return step->would_bound != NULL;
}
