// Finds top-N and deduplication: a ranking whose every use passes a filter that bounds it. A use is
// whatever ends a chain of filters and projections from the OVER node. The node's judge stays, so
// the same rows are refused.
#include "plan/over.h"
#include "plan/top.h"

// Both ends are included.
typedef struct {
    int64_t least, most;
    bool is_exact; // the condition holds for every number in it
} range;

static const range any_number = {1, WR_NO_LIMIT, false};

static range both(range a, range b) {
    return (range){WR_MAX(a.least, b.least), WR_MIN(a.most, b.most), a.is_exact && b.is_exact};
}

static range either(range a, range b) {
    if (a.least > a.most || b.least > b.most) return a.least > a.most ? b : a;
    const bool has_gap = a.least - 1 > b.most || b.least - 1 > a.most;
    return (range){WR_MIN(a.least, b.least), WR_MAX(a.most, b.most),
                   a.is_exact && b.is_exact && !has_gap};
}

// ---- Conditions

static bool is_integer(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && expr->type.kind == WR_BIGINT && !expr->constant.null;
}

static bool is_column(const wr_expr *expr, const wr_column *column) {
    return expr->kind == WR_EXPR_COLUMN && expr->column == column->id;
}

// No partition has so many rows that a bound near the ends of BIGINT matters.
static int64_t bound_of(const wr_expr *integer) {
    return WR_MAX(WR_MIN(integer->constant.as.i64, WR_NO_LIMIT - 1), 0);
}

static range range_of_comparison(const wr_expr *call, const wr_column *number) {
    const bool is_turned = is_column(call->args[1], number);
    if (!is_column(call->args[is_turned], number) || !is_integer(call->args[!is_turned]))
        return any_number;
    const int64_t bound = bound_of(call->args[!is_turned]);
    range found = {1, WR_NO_LIMIT, true};
    if (wr_expr_is_call(call, "=")) {
        found.least = WR_MAX(bound, 1), found.most = bound;
    } else if (wr_expr_is_call(call, is_turned ? ">=" : "<=")) {
        found.most = bound;
    } else if (wr_expr_is_call(call, is_turned ? ">" : "<")) {
        found.most = WR_MAX(bound - 1, 0);
    } else if (wr_expr_is_call(call, is_turned ? "<=" : ">=")) {
        found.least = WR_MAX(bound, 1);
    } else if (wr_expr_is_call(call, is_turned ? "<" : ">")) {
        found.least = bound + 1;
    } else {
        return any_number;
    }
    return found;
}

static range range_of_list(const wr_expr *call) {
    range found = {1, 0, true};
    for (uint32_t i = 1; i < call->arg_count; i++) {
        if (!is_integer(call->args[i])) return any_number;
        const int64_t bound = bound_of(call->args[i]);
        found = either(found, (range){WR_MAX(bound, 1), bound, true});
    }
    return found;
}

// The numbers for which a condition can be true.
static range range_of(const wr_expr *condition, const wr_column *number) {
    if (condition->kind != WR_EXPR_CALL || condition->arg_count < 2) return any_number;
    const bool is_and = wr_expr_is_call(condition, "and");
    if (is_and || wr_expr_is_call(condition, "or")) {
        range found = range_of(condition->args[0], number);
        for (uint32_t i = 1; i < condition->arg_count; i++) {
            const range next = range_of(condition->args[i], number);
            found = is_and ? both(found, next) : either(found, next);
        }
        return found;
    }
    if (wr_expr_is_call(condition, "in"))
        return is_column(condition->args[0], number) ? range_of_list(condition) : any_number;
    return condition->arg_count == 2 ? range_of_comparison(condition, number) : any_number;
}

// ---- Uses

typedef struct {
    wr_rel *over;
    wr_rels uses; // the last node of each chain, which may be the OVER node itself
} candidate;

typedef WR_ARRAY(candidate) candidates;

static bool only_ranks(const wr_rel *node) {
    if (node->kind != WR_REL_OVER || wr_over_of(node)->release == WR_OVER_AS_THEY_COME)
        return false;
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    for (size_t i = 0; i < calls->count; i++) {
        if (!wr_over_is_ranking(calls->items[i].function)) return false;
    }
    return calls->count > 0;
}

// A candidate's first result holds its place in the list.
static bool find_candidates(wr_planner *p, const wr_rels *nodes, candidates *found) {
    for (size_t at = 0; at < nodes->count; at++) {
        wr_rel *node = nodes->items[at];
        for (size_t i = 0; found->count && !wr_rel_maps_rows(node) && i < node->inputs.count; i++) {
            const wr_rel *below = node->inputs.items[i];
            for (; wr_rel_maps_rows(below); p->work++) below = wr_rel_input(below);
            if (only_ranks(below) && !WR_ADD(p, &found->items[below->made.items[0]->position].uses,
                                             node->inputs.items[i]))
                return false;
        }
        if (!only_ranks(node)) continue;
        node->made.items[0]->position = (uint32_t)found->count;
        if (!WR_ADD(p, found, (candidate){.over = node})) return false;
    }
    return true;
}

static range range_wanted(wr_planner *p, const candidate *c, const wr_column *number) {
    range wanted = {1, 0, false};
    for (size_t use = 0; use < c->uses.count; use++) {
        range passed = any_number;
        for (const wr_rel *node = c->uses.items[use]; node != c->over; node = wr_rel_input(node)) {
            p->work++;
            for (size_t i = 0; i < node->conjuncts.count; i++) {
                p->work += node->conjuncts.items[i]->size;
                passed = both(passed, range_of(node->conjuncts.items[i], number));
            }
        }
        wanted = either(wanted, passed);
    }
    return wanted.least > wanted.most ? (range){1, 0, false} : wanted;
}

// Without them, the number may not be read at all, and rows that only move need not be told.
static void drop_implied_conjuncts(const candidate *c, const wr_column *number, range given) {
    for (size_t use = 0; use < c->uses.count; use++) {
        for (wr_rel *node = c->uses.items[use]; node != c->over; node = wr_rel_input(node)) {
            size_t kept = 0;
            for (size_t i = 0; i < node->conjuncts.count; i++) {
                const range passed = range_of(node->conjuncts.items[i], number);
                if (!passed.is_exact || passed.least > given.least || passed.most < given.most)
                    node->conjuncts.items[kept++] = node->conjuncts.items[i];
            }
            node->conjuncts.count = kept;
        }
    }
}

// ---- Nodes

// `node` starts as a copy of the OVER node.
static bool become_top(wr_planner *p, wr_rel *node, const wr_over_call *call, range given) {
    const wr_terms ties = wr_over_of(node)->ties;
    node->made = (wr_columns){0};
    if (node->time && !node->order.count &&
        !WR_ADD(p, &node->order, (wr_order_term){.expr = node->time->ref}))
        return false;
    if (!wr_top_define(p, node, call->function, ties, call->call.result)) return false;
    node->offset = (uint64_t)given.least - 1;
    node->limit = (uint64_t)given.most;
    return true;
}

// The node below that holds each window's rows only for these partitions to rank, or NULL.
static wr_rel *windows_collected_for(const wr_rel *top) {
    wr_rel *node = wr_rel_input(top);
    while (node->consumers == 1 && (wr_rel_maps_rows(node) || node->kind == WR_REL_JUDGE))
        node = wr_rel_input(node);
    const bool suits = node->kind == WR_REL_COLLECT && node->consumers == 1 &&
                       !node->operands.count && node->window->kind == WR_BY_TIME &&
                       !node->window->timeout_us && node->window->shape.kind == WR_WINDOW_FIXED &&
                       top->limit != WR_NO_LIMIT && !top->time && !top->promises.count &&
                       top->other_times.count &&
                       wr_columns_hold(&node->window->bounds, top->other_times.items[0]);
    return suits ? node : NULL;
}

// For the top of each window, rows can go to their windows' partitions as they come, where few of
// them stay. The judge below is the window's, so none of them is late.
static bool expand_instead_of_collecting(wr_planner *p, wr_rel *top) {
    wr_rel *windows = windows_collected_for(top);
    if (!windows) return true;
    wr_terms rank = {0};
    if (!wr_rel_rank(p, top, &rank)) return false;
    wr_top_of(top)->rank = rank;
    windows->kind = WR_REL_EXPAND;
    windows->made = windows->window->bounds;
    for (wr_rel *node = top; node != windows;) {
        node = wr_rel_input(node);
        node->flow = wr_rel_input(windows)->flow;
    }
    return true;
}

// The first rows by one ranking are the first by any other, so the calls that `bounded` leaves
// are answered by nodes that number what it gives.
static bool stack_tops(wr_planner *p, wr_rel *node, size_t bounded, range given) {
    const wr_over_calls calls = wr_over_of(node)->calls;
    for (size_t level = 0; level < calls.count; level++) {
        const bool is_last = level + 1 == calls.count;
        wr_rel *top = is_last ? node : wr_planner_copy(p, node, sizeof *node);
        if (!top || !wr_planner_spend(p, WR_WORK_MAKE) ||
            !become_top(p, top, &calls.items[(bounded + level) % calls.count],
                        level ? any_number : given))
            return false;
        if (level == 0 && !expand_instead_of_collecting(p, top)) return false;
        if (is_last) break;
        node->inputs = (wr_rels){0};
        if (!WR_ADD(p, &node->inputs, top)) return false;
    }
    return true;
}

// OVER numbers rows in the order of their time as cheaply as can be, unless only the first is
// wanted. With no limit it sorts, which is faster than a tree but cannot give changes.
static bool suits_top(const wr_rel *node, range given, bool emits_changes) {
    const wr_over *over = wr_over_of(node);
    if (over->release == WR_OVER_BY_TIME)
        return over->calls.count == 1 && over->calls.items[0].function == WR_OVER_ROW_NUMBER &&
               given.most == 1;
    return given.most != WR_NO_LIMIT || emits_changes || node->change != WR_GROWS;
}

static bool rewrite(wr_planner *p, const candidate *c, bool emits_changes) {
    wr_rel *node = c->over;
    size_t bounded = 0;
    range given = any_number;
    for (size_t i = 0; i < node->made.count; i++) {
        const range wanted = range_wanted(p, c, node->made.items[i]);
        if (i == 0 || wanted.most < given.most) bounded = i, given = wanted;
    }
    if (node->made.count > 1) given.least = 1;
    if (!wr_planner_spend(p, 1)) return false;
    if (!suits_top(node, given, emits_changes)) return true;
    drop_implied_conjuncts(c, node->made.items[bounded], given);
    return stack_tops(p, node, bounded, given);
}

// By each node's place: whether its rows go on to EMIT CHANGES.
static const bool *find_emitters(wr_planner *p, const wr_rels *nodes) {
    bool *emits = WR_MAKE(p, bool, nodes->count);
    for (size_t at = 0; at < nodes->count; at++) nodes->items[at]->place = (uint32_t)at;
    for (size_t at = nodes->count; emits && at-- > 0;) {
        const wr_rel *node = nodes->items[at];
        for (size_t i = 0; i < node->inputs.count; i++)
            emits[node->inputs.items[i]->place] |= emits[at] || node->kind == WR_REL_SPELL;
    }
    return emits;
}

bool wr_rewrite_tops(wr_planner *p, const wr_rels *nodes) {
    candidates found = {0};
    if (!find_candidates(p, nodes, &found)) return false;
    const bool *emits_changes = find_emitters(p, nodes);
    if (!emits_changes) return false;
    for (size_t i = 0; i < found.count; i++) {
        if (!rewrite(p, &found.items[i], emits_changes[found.items[i].over->place])) return false;
    }
    return true;
}
