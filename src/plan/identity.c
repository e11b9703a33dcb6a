// The ids of the logical nodes, and the fingerprints of their columns.
#include "plan/identity.h"

#include "base/hash.h"
#include "plan/declarations.h"
#include "plan/join.h"
#include "plan/keyed_watermark.h"
#include "plan/over.h"

const char *wr_rel_tag(const wr_rel *node) {
    static const char *const tags[] = {
        [WR_REL_SOURCE] = "source",   [WR_REL_FILTER] = "filter", [WR_REL_PROJECT] = "project",
        [WR_REL_GUARD] = "guard",     [WR_REL_JUDGE] = "judge",   [WR_REL_UNNEST] = "unnest",
        [WR_REL_EXPAND] = "expand",   [WR_REL_GROUP] = "group",   [WR_REL_COLLECT] = "collect",
        [WR_REL_SORT] = "sort",       [WR_REL_LIMIT] = "limit",   [WR_REL_UNION] = "union",
        [WR_REL_SINK] = "sink",       [WR_REL_JOIN] = "join",     [WR_REL_OVER] = "over",
        [WR_REL_TOP] = "top",         [WR_REL_REPEAT] = "repeat", [WR_REL_APPLY] = "apply",
        [WR_REL_SETTLE] = "settle",   [WR_REL_HOLD] = "hold",     [WR_REL_SPELL] = "spell",
        [WR_REL_OBSERVE] = "observe", [WR_REL_CLOCK] = "clock",   [WR_REL_NET] = "net",
        [WR_REL_BSORT] = "bsort",     [WR_REL_MARK] = "mark"};
    return tags[node->kind];
}

// ---- Columns

// Two calls of random() read alike, so they go by how many such columns come before.
static uint64_t count_volatile_before(wr_planner *p, const wr_rel *node, size_t at) {
    for (uint64_t count = 0;; node = wr_rel_input(node), at = node->made.count) {
        p->work += at;
        for (size_t i = 0; i < at; i++) {
            const wr_expr *definition = node->made.items[i]->definition;
            count += definition && wr_expr_is_volatile(definition);
        }
        if (!node->inputs.count) return count;
    }
}

static wr_columns branches_of(const wr_rel *home, const wr_column *column) {
    return (wr_columns){.items = column->branches, .count = home->inputs.count};
}

// What tells a column that no expression computes from the others of its home.
static uint64_t tell_apart(const wr_planner *p, const wr_rel *home, size_t at) {
    const wr_column *column = home->made.items[at];
    if (column->source.kind == WR_COLUMN_BREAKS)
        return wr_identify_declaration(home, column->source.field);
    if (home->kind == WR_REL_SOURCE) return wr_identify_source_column(home->source, column);
    if (column->twin_of) return WR_DIGEST("twin", column->side, column->twin_of->fingerprint);
    if (column->branches) {
        const wr_columns branches = branches_of(home, column);
        return WR_DIGEST("branches", wr_identify_list(&branches, wr_print_of));
    }
    if (home->kind == WR_REL_JOIN) return wr_digest_text("mark");
    if (home->kind == WR_REL_OVER)
        return wr_identify_over_call(p, &wr_over_of(home)->calls.items[at]);
    return column->bound != WR_NOT_A_BOUND ? WR_DIGEST("bound", column->bound)
                                           : WR_DIGEST("place", at);
}

// Those of a window's bounds are in its id.
static uint64_t watermarks_of(const wr_planner *p, const wr_rel *home, const wr_column *column) {
    if (home->kind == WR_REL_SOURCE || home->kind == WR_REL_MARK)
        return wr_identify_watermark(column->source.watermark);
    if (column->branches) {
        uint64_t list = 0;
        for (size_t i = 0; column->timing && i < home->inputs.count; i++)
            list = wr_hash_word(list, column->branches[i]->watermarks);
        return list;
    }
    const wr_column *from =
        column->definition ? wr_column_behind(p, column->definition) : column->twin_of;
    return from ? from->watermarks : 0;
}

static void set_fingerprint(const wr_rel *home, wr_column *column, uint64_t own) {
    column->fingerprint = WR_DIGEST("column", home->seed, own, wr_digest_type(column->type));
}

static void identify_columns(wr_planner *p, const wr_rel *node) {
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        if (!call->result->fingerprint)
            set_fingerprint(node, call->result, wr_identify_call(p, call));
    }
    for (size_t at = 0; at < node->made.count; at++) {
        wr_column *column = node->made.items[at];
        if (column->fingerprint) continue;
        column->watermarks = watermarks_of(p, node, column);
        if (!column->definition || column->source.kind == WR_COLUMN_WEIGHT) {
            set_fingerprint(node, column, tell_apart(p, node, at));
            continue;
        }
        column->fingerprint = wr_identify_expr(p, column->definition);
        if (wr_expr_is_volatile(column->definition))
            column->fingerprint =
                WR_DIGEST("volatile", column->fingerprint, count_volatile_before(p, node, at));
    }
    for (size_t at = 0; at < node->made.count; at++) { // once its keys have their fingerprints
        wr_column *column = node->made.items[at];
        if (column->source.keyed_watermark)
            column->watermarks = wr_identify_keyed_watermark(column);
    }
}

// ---- Nodes

static uint64_t identify_inputs(const wr_planner *p, const wr_rel *node) {
    if (node->kind == WR_REL_SOURCE) return wr_identify_source(p, node->source);
    uint64_t list = 0;
    for (size_t i = 0; i < node->inputs.count; i++)
        list = wr_hash_word(list, node->inputs.items[i]->id);
    return list;
}

static uint64_t identify_operands(const wr_rel *node) {
    if (node->kind == WR_REL_JUDGE) return wr_identify_set(&node->operands, wr_timed_print_of);
    if (node->kind == WR_REL_UNNEST) return wr_print_of(node->operands.items[0]);
    return wr_rel_has_keys(node) ? wr_identify_set(&node->operands, wr_print_of)
                                 : wr_identify_list(&node->operands, wr_print_of);
}

// What pruning gives a collecting node is no part of its definition.
static uint64_t identify_calls(const wr_planner *p, const wr_rel *node) {
    uint64_t set = 0;
    for (size_t i = 0; node->kind == WR_REL_GROUP && i < node->calls.count; i++)
        set += wr_identify_call(p, &node->calls.items[i]);
    return set;
}

static uint64_t identify_detail(const wr_planner *p, const wr_rel *node) {
    if (node->kind == WR_REL_SINK)
        return node->sink.options ? wr_digest_text(node->sink.options->path) : 0;
    return node->rules && node->rules->identify ? node->rules->identify(p, node) : 0;
}

// Conjuncts add up, so that it does not matter how they are shared out among such nodes.
static bool only_filters_by_conjuncts(const wr_rel *node) {
    return node->kind == WR_REL_FILTER ||
           (node->kind == WR_REL_JOIN && wr_join_of(node)->form == WR_JOIN_INNER);
}

static uint64_t meaning_of(const wr_planner *p, const wr_rel *node) {
    if (node->kind == WR_REL_SOURCE) return wr_identify_source(p, node->source);
    if (wr_rel_maps_rows(node) || node->kind == WR_REL_GUARD) return wr_rel_input(node)->id;
    // A LIMIT has an order only in case it should become a TOP.
    const size_t terms = node->kind == WR_REL_LIMIT ? 0 : node->order.count;
    return WR_DIGEST(
        wr_rel_tag(node), identify_inputs(p, node), identify_operands(node),
        wr_timed_print_of(node->time), wr_identify_set(&node->other_times, wr_timed_print_of),
        only_filters_by_conjuncts(node) ? 0 : wr_identify_conjuncts(p, &node->conjuncts),
        wr_identify_window(node->window), identify_calls(p, node),
        wr_identify_terms(p, node->order.items, terms), node->offset, node->limit, node->keep_empty,
        node->at_once, node->change, node->eager, node->waits_for_rows, identify_detail(p, node));
}

// Its conditions may read its columns, so those go by its inputs alone.
static bool identify(wr_planner *p, wr_rel *node, bool afresh) {
    if (!node->seed) node->seed = WR_DIGEST(wr_rel_tag(node), identify_inputs(p, node));
    identify_columns(p, node);
    if (afresh || !node->id) {
        node->id = node->meaning = meaning_of(p, node);
        if (node->kind == WR_REL_MARK) node->id = wr_rel_input(node)->id; // it has the same rows
        if (only_filters_by_conjuncts(node)) node->id += wr_identify_conjuncts(p, &node->conjuncts);
    }
    return wr_planner_spend(p, 1);
}

static bool identify_all(wr_planner *p, const wr_rels *nodes, bool afresh) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (!identify(p, nodes->items[i], afresh)) return false;
    }
    return true;
}

bool wr_identify_nodes(wr_planner *p, const wr_rels *nodes) {
    return identify_all(p, nodes, true);
}

bool wr_identify_additions(wr_planner *p, const wr_rels *nodes) {
    return identify_all(p, nodes, false);
}
