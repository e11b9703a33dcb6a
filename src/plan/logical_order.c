// Arrival order and sorting. A row's rank is a list of terms over hidden columns, which are built
// only when something asks for them.
#include "plan/join.h"
#include "plan/rel_rules.h"

static bool add_ascending(wr_planner *p, wr_terms *terms, const wr_column *column) {
    return column && wr_planner_spend(p, WR_WORK_COPY) &&
           WR_ADD(p, terms, (wr_order_term){.expr = column->ref});
}

static bool add_terms(wr_planner *p, wr_terms *terms, const wr_terms *more) {
    for (size_t i = 0; i < more->count; i++) {
        if (!WR_ADD(p, terms, more->items[i])) return false;
    }
    return wr_planner_spend(p, more->count * WR_WORK_COPY);
}

static wr_column *source_rank(wr_planner *p, wr_rel *node) {
    wr_column *rank = wr_column_create(p, WR_STR("rank"), WR_TYPE(WR_BIGINT));
    if (!rank) return NULL;
    rank->source.kind = WR_COLUMN_RANK;
    return wr_rel_make(p, node, rank) ? rank : NULL;
}

// The branches' ranks may have different terms, so each is packed into one key.
static wr_column *union_rank(wr_planner *p, wr_rel *node) {
    wr_column **branches = WR_MAKE(p, wr_column *, node->inputs.count);
    if (!branches) return NULL;
    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_terms terms = {0};
        wr_order_term branch = {.expr = wr_planner_bigint(p, (int64_t)i)};
        if (!branch.expr || !wr_rel_rank(p, node->inputs.items[i], &terms) ||
            !WR_ADD(p, &terms, branch))
            return NULL;
        const wr_expr *key = wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count);
        branches[i] = wr_rel_compute(p, &node->inputs.items[i], key, WR_STR("rank"));
        if (!branches[i]) return NULL;
    }
    return wr_rel_union_column(p, node, WR_STR("rank"), branches);
}

// Windows are numbered in the order in which threads happen to finish them.
static bool is_window_number(const wr_column *column) {
    return column->home->kind == WR_REL_COLLECT && column->bound == WR_NOT_A_BOUND;
}

static bool add_group_rank(wr_planner *p, const wr_rel *node, wr_terms *terms) {
    const wr_columns *keys = &node->operands;
    const wr_columns *bounds = node->window ? &node->window->bounds : keys;
    if (node->time && !is_window_number(node->time) && !add_ascending(p, terms, node->time))
        return false;
    static const wr_window_bound leading[] = {WR_WINDOW_END, WR_WINDOW_START};
    for (size_t lead = 0; lead < WR_COUNT(leading); lead++) {
        for (size_t i = 0; i < bounds->count; i++) {
            const wr_column *bound = bounds->items[i];
            if (bound->bound == leading[lead] && !add_ascending(p, terms, bound)) return false;
        }
    }
    for (size_t i = 0; i < keys->count; i++) {
        if (!is_window_number(keys->items[i]) && !add_ascending(p, terms, keys->items[i]))
            return false;
    }
    return true;
}

bool wr_rel_rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    if (!node) return false;
    if (node->rules && node->rules->rank) return node->rules->rank(p, node, terms);
    switch (node->kind) {
    case WR_REL_SOURCE:
        if (!node->rank) node->rank = source_rank(p, node);
        return add_ascending(p, terms, node->rank);
    case WR_REL_UNION:
        if (!node->rank) node->rank = union_rank(p, node);
        return add_ascending(p, terms, node->rank);
    case WR_REL_UNNEST:
        return wr_rel_rank(p, wr_rel_input(node), terms) &&
               add_ascending(p, terms, node->made.items[1]);
    case WR_REL_EXPAND:
        return wr_rel_rank(p, wr_rel_input(node), terms) &&
               add_ascending(p, terms, node->window->bounds.items[WR_WINDOW_END]);
    case WR_REL_GROUP: return add_group_rank(p, node, terms);
    case WR_REL_COLLECT: return add_group_rank(p, node, terms) && add_terms(p, terms, &node->order);
    case WR_REL_SORT: return add_terms(p, terms, &node->order);
    default: return wr_planner_spend(p, 1) && wr_rel_rank(p, wr_rel_input(node), terms);
    }
}

static bool arrives_by(wr_planner *p, const wr_rel *node, const wr_column *time) {
    return node->flow != WR_FLOW_IN_ORDER && time && wr_rel_timing(p, node, time);
}

bool wr_rel_arrival(wr_planner *p, wr_rel *node, const wr_column *time, wr_terms *terms) {
    return node && (!arrives_by(p, node, time) || add_ascending(p, terms, time)) &&
           wr_rel_rank(p, node, terms);
}

// A column's second term could never break a tie.
static bool drop_repeats(wr_planner *p, wr_terms *terms) {
    wr_columns seen;
    wr_set_start(p, &seen);
    for (size_t i = 0; i < terms->count; i++) {
        terms->items[seen.count] = terms->items[i];
        if (!wr_set_add(p, &seen, wr_column_read_by(p, terms->items[i].expr))) return false;
    }
    terms->count = seen.count;
    return true;
}

// A window's bounds move together and are never late, so sorting by one keeps the others'
// watermarks. Any other column could have rows behind its own, which a sort does not refuse.
static bool pass_on_bounds(wr_planner *p, wr_rel *node) {
    const wr_window *window = node->time ? node->time->home->window : NULL;
    for (size_t i = 0; window && i < window->bounds.count; i++) {
        wr_column *bound = window->bounds.items[i];
        if (bound != node->time && wr_rel_timing(p, wr_rel_input(node), bound) == WR_NEVER_LATE &&
            !WR_ADD(p, &node->other_times, bound))
            return false;
    }
    return true;
}

wr_rel *wr_rel_sort(wr_planner *p, wr_rel *input, wr_terms terms, uint64_t limit) {
    if (!wr_rel_rank(p, input, &terms)) return NULL;
    if (!terms.count) return input; // only a single row has no rank
    if (!drop_repeats(p, &terms)) return NULL;

    wr_column *time = wr_column_read_by(p, terms.items[0].expr);
    bool streams = !terms.items[0].descending && wr_rel_timing(p, input, time) &&
                   !wr_join_pads_time(p, input, time);
    if (streams) input = wr_rel_judge(p, input, &(wr_columns){.items = &time, .count = 1});
    if (!input) return NULL;

    const wr_expr *packed = wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count);
    wr_column *key = wr_rel_compute(p, &input, packed, WR_STR("sort_key"));
    wr_rel *node = key ? wr_rel_create(p, WR_REL_SORT, input) : NULL;
    if (!node || !WR_ADD(p, &node->operands, key)) return NULL;
    node->order = terms;
    node->time = streams ? time : NULL;
    node->limit = limit;
    node->flow = WR_FLOW_IN_ORDER;
    node->at_end |= !streams;
    return pass_on_bounds(p, node) ? node : NULL;
}

wr_rel *wr_rel_in_arrival_order(wr_planner *p, wr_rel *input, const wr_column *time,
                                uint64_t limit) {
    if (!input) return NULL;
    wr_terms terms = {0};
    if (arrives_by(p, input, time)) {
        if (!add_ascending(p, &terms, time)) return NULL;
    } else if (input->flow != WR_FLOW_GROUPED) {
        return input;
    }
    wr_rel *sorted = wr_rel_sort(p, input, terms, limit);
    if (sorted && sorted != input) sorted->implied = true;
    return sorted;
}
