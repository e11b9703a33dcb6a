// EMIT CHANGES reaches down from its sink for as long as the nodes take changes, and makes eager
// each one that can be. ORDER BY does not hold it up: changes come in no order, and with LIMIT, the
// first rows are a set that changes too. The same goes for ORDER BY in a CQL relation.
#include "plan/changes.h"
#include "plan/rel_rules.h"
#include "plan/top.h"

typedef struct {
    bool streams; // some of its rows come from a stream, and not from tables alone
    bool gains;   // it has an early form that differs from it

    // What its consumers want of it.
    bool wanted_early, wanted_final;
    bool feeds_failure; // on the early way up, an expression can fail
    wr_emit_effect emit;

    wr_rel *early;
} marks;

static bool can_fail(const wr_rel *node) {
    bool found = false;
    for (size_t i = 0; node->kind == WR_REL_PROJECT && i < node->made.count; i++)
        found |= wr_expr_can_fail(node->made.items[i]->definition);
    for (size_t i = 0; i < node->conjuncts.count; i++)
        found |= wr_expr_can_fail(node->conjuncts.items[i]);
    return found;
}

bool wr_rel_takes_changes(const wr_rel *node) {
    if (wr_rel_is_volatile(node)) return false;
    switch (node->kind) {
    case WR_REL_FILTER:
    case WR_REL_PROJECT:
    case WR_REL_UNNEST:
    case WR_REL_UNION: return true;
    case WR_REL_JUDGE:
    case WR_REL_GROUP: return !node->window;
    default: return node->rules && node->rules->takes_changes && node->rules->takes_changes(node);
    }
}

static bool rereads(const wr_rel *node) {
    for (size_t i = 0; i < node->calls.count; i++) {
        if (node->calls.items[i].aggregate->rereads) return true;
    }
    return false;
}

// Sessions merge their states, so their calls cannot be made reversible. Of the other windows, a
// landmark's groups would all change with each step, and the rest are made by single rows.
static bool can_be_eager(const wr_rel *node) {
    if (node->kind != WR_REL_GROUP)
        return !wr_rel_is_volatile(node) && node->rules && node->rules->can_be_eager &&
               node->rules->can_be_eager(node);
    const wr_window *window = node->window;
    if (window && window->kind == WR_BY_SESSION) return !rereads(node);
    return !window || (window->kind == WR_BY_TIME && (window->shape.kind == WR_WINDOW_FIXED ||
                                                      window->shape.kind == WR_WINDOW_CUMULATE));
}

// ---- ORDER BY and LIMIT

static bool orders_rows(const wr_rel *node) {
    return node->kind == WR_REL_SORT || node->kind == WR_REL_LIMIT;
}

// Where rows come final and in order as the stream goes on, LIMIT still ends the query.
static bool limits_a_set(const wr_rel *node) {
    if (node->kind != WR_REL_LIMIT) return false;
    const wr_rel *input = wr_rel_input(node);
    return input->change == WR_TIMED ||
           (node->limit && (input->change != WR_GROWS || input->at_end));
}

bool wr_order_limits(wr_planner *p, const wr_rels *nodes) {
    bool has_changes = false;
    for (size_t i = 0; i < nodes->count; i++)
        has_changes |= nodes->items[i]->kind == WR_REL_SPELL || nodes->items[i]->change == WR_TIMED;
    for (size_t i = 0; has_changes && i < nodes->count; i++) {
        wr_rel *node = nodes->items[i];
        if (limits_a_set(node) && !wr_rel_rank(p, wr_rel_input(node), &node->order)) return false;
    }
    return true;
}

// What its early form reads: a LIMIT does its own ordering.
static wr_rel *early_input(const wr_rel *node, size_t i) {
    wr_rel *input = node->inputs.items[i];
    return node->kind == WR_REL_LIMIT && input->kind == WR_REL_SORT ? wr_rel_input(input) : input;
}

// ---- Marking

static bool reads_relation(const wr_rel *node) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (node->inputs.items[i]->change == WR_TIMED) return true;
    }
    return node->change == WR_TIMED;
}

static void mark_gain(const wr_rel *node, marks *all) {
    marks *own = &all[node->place];
    bool input_gains = false;
    own->streams = node->source && node->source->spec.input && !node->source->is_table;
    for (size_t i = 0; i < node->inputs.count; i++) {
        own->streams |= all[node->inputs.items[i]->place].streams;
        input_gains |= all[node->inputs.items[i]->place].gains;
    }
    if (!own->streams || reads_relation(node)) return;
    if (node->kind == WR_REL_SORT) {
        own->gains = input_gains || node->change != WR_GROWS || (node->on_pipe && !node->time);
    } else {
        own->gains =
            limits_a_set(node) || can_be_eager(node) || (input_gains && wr_rel_takes_changes(node));
    }
}

static bool check_repeatable(wr_planner *p, const wr_rel *node, const marks *own) {
    if (node->change == WR_GROWS || (!own->wanted_early && node->change != WR_TIMED) ||
        !wr_rel_is_volatile(node))
        return true;
    return WR_REFUSE(p, node->at,
                     node->change == WR_TIMED
                         ? "Use them before the window, or outside ISTREAM, DSTREAM or RSTREAM."
                         : "Remove them, or leave out EMIT CHANGES.",
                     "now(), random() and other volatile functions cannot be used on rows that "
                     "change, since a row must be taken back just as it was given");
}

static void mark_inputs(wr_rel *node, marks *all) {
    marks *own = &all[node->place];
    if (node->kind == WR_REL_SINK) own->wanted_final = true;
    if (node->kind == WR_REL_SPELL) *own = (marks){.gains = own->gains, .wanted_early = true};
    const bool passes =
        !reads_relation(node) && (orders_rows(node) ? own->gains : wr_rel_takes_changes(node));
    if (node->change == WR_CHANGES || (own->gains && can_be_eager(node))) node->emit = own->emit;
    if (node->kind == WR_REL_LIMIT && own->gains) wr_rel_input(node)->emit = own->emit;

    wr_emit_effect emit = own->emit;
    if (!passes && emit == WR_EMIT_WOULD_HELP) emit = WR_EMIT_USELESS;
    if (!passes && own->wanted_early && !reads_relation(node)) emit = WR_EMIT_IS_STOPPED;
    if (node->kind == WR_REL_SINK) emit = WR_EMIT_WOULD_HELP;
    for (size_t i = 0; i < node->inputs.count; i++) {
        marks *below = &all[early_input(node, i)->place];
        below->emit = WR_MAX(below->emit, emit);
        below->wanted_early |= passes && own->wanted_early;
        below->feeds_failure |= own->wanted_early && (own->feeds_failure || can_fail(node));
        if (own->wanted_final || (own->wanted_early && !passes))
            all[node->inputs.items[i]->place].wanted_final = true;
    }
}

// ---- Early forms

static wr_rel *early_form_of(wr_rel *node, const marks *all) {
    return all[node->place].early ? all[node->place].early : node;
}

static wr_rel *without_order(wr_planner *p, const wr_rel *node, const marks *all) {
    wr_rel *input = early_form_of(early_input(node, 0), all);
    if (node->kind == WR_REL_SORT) return input;
    wr_rel *top = wr_rel_first_rows(p, input, node->order, node->offset, node->limit);
    if (!top) return NULL;
    top->at = node->at;
    top->eager = top->shows_changes = node->change != WR_TIMED;
    top->at_end = input->at_end;
    return top;
}

static wr_rel *make_early(wr_planner *p, wr_rel *node, const marks *all) {
    const marks *own = &all[node->place];
    if (orders_rows(node)) return without_order(p, node, all);
    wr_rel *early = own->wanted_final ? wr_rel_copy(p, node) : node;
    if (!early) return NULL;
    early->eager = can_be_eager(node);
    early->shows_changes = true;
    early->waits_for_rows =
        own->feeds_failure && node->kind == WR_REL_GROUP && !node->window && !node->operands.count;
    early->at_end = true;
    const bool passes = wr_rel_takes_changes(node);
    for (size_t i = 0; i < early->inputs.count; i++) {
        if (passes) early->inputs.items[i] = early_form_of(early->inputs.items[i], all);
        early->at_end &= early->inputs.items[i]->at_end;
    }
    return early;
}

// A relation has only the one form, so its consumers are changed where they are.
static void unorder_relations(const wr_rels *nodes, const marks *all) {
    for (size_t at = 0; at < nodes->count; at++) {
        const wr_rels *inputs = &nodes->items[at]->inputs;
        for (size_t i = 0; i < inputs->count; i++) {
            if (inputs->items[i]->change == WR_TIMED && orders_rows(inputs->items[i]))
                inputs->items[i] = all[inputs->items[i]->place].early;
        }
    }
}

bool wr_make_eager(wr_planner *p, const wr_rels *nodes) {
    marks *all = WR_MAKE(p, marks, nodes->count);
    if (!all) return false;
    for (size_t at = 0; at < nodes->count; at++) {
        nodes->items[at]->place = (uint32_t)at;
        mark_gain(nodes->items[at], all);
    }
    for (size_t at = nodes->count; at-- > 0;) {
        mark_inputs(nodes->items[at], all);
        if (!check_repeatable(p, nodes->items[at], &all[at])) return false;
    }
    for (size_t at = 0; at < nodes->count; at++) {
        wr_rel *node = nodes->items[at];
        node->shows_changes = all[at].wanted_early && !all[at].gains;
        const bool is_replaced =
            node->change == WR_TIMED ? orders_rows(node) : all[at].wanted_early && all[at].gains;
        if (is_replaced && !(all[at].early = make_early(p, node, all))) return false;
    }
    unorder_relations(nodes, all);
    return true;
}
