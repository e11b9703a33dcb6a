// Builds a join, and says what its columns are.
#include "plan/join.h"

#include "plan/identity.h"
#include "plan/lookup.h"
#include "plan/promises_met.h"
#include "plan/subquery.h"

// ---- Twins

static wr_column *add_twin(wr_planner *p, wr_columns *twins, wr_join_form form, uint32_t side,
                           wr_column *column) {
    wr_column *twin = wr_column_create(p, wr_column_name(p, column), column->type);
    if (!twin) return NULL;
    twin->twin_of = column;
    twin->side = side;
    twin->bound = column->bound;
    twin->never_null = column->never_null && !wr_join_pads(form, side);
    return WR_ADD(p, twins, twin) ? twin : NULL;
}

wr_column *wr_join_twin(wr_planner *p, wr_join_request *request, uint32_t side, wr_column *column) {
    if (!column) return NULL;
    wr_columns *twins = &request->twins;
    wr_column *last = column->position < twins->count ? twins->items[column->position] : NULL;
    if (last && last->twin_of == column && last->side == side) return last;
    column->position = (uint32_t)twins->count;
    return add_twin(p, twins, request->form, side, column);
}

wr_column *wr_join_merge(wr_planner *p, wr_join_request *request, wr_column *const pair[2]) {
    wr_column *merged = wr_column_create(p, wr_column_name(p, pair[0]), pair[0]->type);
    if (!merged || !(merged->branches = wr_planner_copy(p, pair, 2 * sizeof(wr_column *))))
        return NULL;
    if (pair[0]->bound == pair[1]->bound) merged->bound = pair[0]->bound;
    merged->never_null = pair[0]->never_null && pair[1]->never_null;
    return WR_ADD(p, &request->twins, merged) ? merged : NULL;
}

bool wr_join_set_right(wr_planner *p, wr_join_request *request, wr_relation *rows) {
    request->inputs[1] = rows->node;
    request->times[1] = rows->time_dropped ? NULL : rows->time;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column *named = &rows->columns.items[i];
        if (!(named->column = wr_join_twin(p, request, 1, named->column))) return false;
    }
    return !rows->time || (rows->time = wr_join_twin(p, request, 1, rows->time));
}

wr_column *wr_join_origin(const wr_rel *node, wr_column *column, uint32_t side) {
    if (!wr_rel_makes(node, column)) return side ? NULL : column;
    if (column->branches) return column->branches[side];
    return column->side == side ? column->twin_of : NULL;
}

unsigned wr_join_sides(const wr_planner *p, const wr_rel *node, const wr_expr *expr) {
    if (expr->kind == WR_EXPR_COLUMN) {
        const wr_column *column = wr_column_read_by(p, expr);
        if (!wr_rel_makes(node, column)) return WR_READS_LEFT;
        return column->twin_of ? 1U << column->side : WR_READS_BOTH;
    }
    unsigned sides = 0;
    for (uint32_t i = 0; i < expr->arg_count; i++) sides |= wr_join_sides(p, node, expr->args[i]);
    return sides;
}

static const wr_expr *read_origin(wr_planner *p, const wr_expr *part, const void *node) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    const wr_column *column = wr_column_read_by(p, part);
    return wr_rel_makes(node, column) ? column->twin_of->ref : part;
}

const wr_expr *wr_join_below(wr_planner *p, const wr_rel *node, const wr_expr *expr) {
    return wr_planner_rewrite(p, expr, read_origin, node);
}

// ---- Rules

uint64_t wr_join_identify_key(const wr_rel *node, size_t at) {
    const wr_join *join = wr_join_of(node);
    return WR_DIGEST("key", wr_print_of(join->keys[0].items[at]),
                     wr_print_of(join->keys[1].items[at]), join->nulls_match.items[at]);
}

static uint64_t identify_timing(const wr_join_timing *timing) {
    return WR_DIGEST("timing", wr_timed_print_of(timing->time),
                     timing->watermarked + 2 * timing->is_keyed,
                     wr_print_of(timing->earliest.column), timing->earliest.offset,
                     wr_print_of(timing->latest.column), timing->latest.offset);
}

// Its limits only speed up a search.
static uint64_t identify_lookup(const wr_lookup *lookup) {
    if (!lookup) return 0;
    return WR_DIGEST("lookup", lookup->asof, wr_timed_print_of(lookup->times[0]),
                     wr_timed_print_of(lookup->times[1]), wr_print_of(lookup->rank),
                     wr_print_of(lookup->weight));
}

uint64_t wr_join_identify(const wr_planner *p, const wr_rel *node) {
    (void)p;
    const wr_join *join = wr_join_of(node);
    uint64_t keys = 0;
    for (size_t at = 0; at < join->keys[0].count; at++) keys += wr_join_identify_key(node, at);
    return WR_DIGEST("join", join->form, keys, join->timed, identify_timing(&join->timings[0]),
                     identify_timing(&join->timings[1]), join->leading_side,
                     identify_lookup(join->lookup));
}

static bool add_reads(wr_planner *p, const wr_rel *node, uint32_t side, const wr_expr *expr,
                      wr_columns *set) {
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (!add_reads(p, node, side, expr->args[i], set)) return false;
    }
    wr_column *origin = expr->kind == WR_EXPR_COLUMN
                            ? wr_join_origin(node, wr_column_read_by(p, expr), side)
                            : NULL;
    return !origin || wr_set_add(p, set, origin);
}

bool wr_join_reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                   wr_columns *set) {
    const wr_join *join = wr_join_of(node);
    const wr_join_timing *timing = &join->timings[input];
    wr_column *const times[] = {timing->time, timing->earliest.column, timing->latest.column};
    if (!wr_set_add_all(p, set, &join->keys[input]) ||
        !wr_set_add_all(p, set, &node->stored[input]))
        return false;
    for (size_t i = 0; i < WR_COUNT(times); i++) {
        if (times[i] && !wr_set_add(p, set, times[i])) return false;
    }
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        if (!add_reads(p, node, (uint32_t)input, node->conjuncts.items[i], set)) return false;
    }
    for (size_t i = 0; i < needed->count; i++) {
        if (!add_reads(p, node, (uint32_t)input, needed->items[i]->ref, set)) return false;
    }
    return true;
}

static wr_column *find_twin(wr_planner *p, wr_rel *node, uint32_t side, wr_column *column) {
    if (!wr_planner_spend(p, node->made.count)) return NULL;
    for (size_t i = 0; i < node->made.count; i++) {
        wr_column *made = node->made.items[i];
        if (made->twin_of == column && made->side == side) return made;
    }
    wr_column *twin = add_twin(p, &node->made, wr_join_of(node)->form, side, column);
    if (twin) twin->home = node;
    return twin;
}

bool wr_join_rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    const wr_join_form form = wr_join_of(node)->form;
    for (uint32_t turn = 0; turn < (wr_join_yields_pairs(form) ? 2 : 1); turn++) {
        const uint32_t side = turn ^ wr_join_of(node)->leading_side;
        const size_t first = terms->count;
        if (!wr_rel_rank(p, node->inputs.items[side], terms)) return false;
        for (size_t i = first; (side || form == WR_JOIN_FULL) && i < terms->count; i++) {
            wr_order_term *term = &terms->items[i];
            const wr_column *twin = find_twin(p, node, side, wr_column_read_by(p, term->expr));
            if (!twin) return false;
            term->expr = twin->ref;
        }
    }
    return true;
}

static wr_timing timing_from(wr_planner *p, const wr_rel *node, uint32_t side,
                             const wr_column *column) {
    return wr_join_watermark_of(p, node, side, column) ? WR_NEVER_LATE : WR_UNWATERMARKED;
}

static wr_timing timing_of_left(wr_planner *p, const wr_rel *node, const wr_column *column) {
    return timing_from(p, node, 0, column);
}

static bool takes_changes(const wr_rel *node) {
    return !wr_join_of(node)->timed;
}

// It is, if unmatched rows would otherwise wait for the end of the other input.
static bool can_be_eager(const wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    bool waits = false;
    for (uint32_t side = 0; side < 2; side++)
        waits |= wr_join_keeps_unmatched(join->form, side) &&
                 !(join->timed && (wr_join_frees(join, side) || wr_join_frees_by_key(join, side)));
    return waits;
}

static const wr_rel_rules stream_join_rules = {.describe = wr_join_describe,
                                               .identify = wr_join_identify,
                                               .reads = wr_join_reads,
                                               .timing = timing_of_left,
                                               .promises = wr_join_promises,
                                               .rank = wr_join_rank,
                                               .takes_changes = takes_changes,
                                               .can_be_eager = can_be_eager,
                                               .analyse = wr_join_analyse,
                                               .lower = wr_join_lower};

// ---- Building

bool wr_rel_is_table(const wr_rel *node) {
    if (node->change == WR_TIMED) return false;
    if (node->kind == WR_REL_SOURCE) return node->source->is_table || !node->source->spec.input;
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (!wr_rel_is_table(node->inputs.items[i])) return false;
    }
    return true;
}

wr_rel *wr_join_create(wr_planner *p, const wr_join_request *request, const wr_rel_rules *rules) {
    wr_rel *node = wr_rel_create_with(p, WR_REL_JOIN, rules, request->inputs, 2);
    wr_join *join = node ? WR_MAKE(p, wr_join, 1) : NULL;
    if (!join) return NULL;
    *join = (wr_join){.form = request->form, .at = request->at, .mark = request->mark};
    node->detail = join;
    if (!wr_join_yields_pairs(join->form)) node->extent = wr_rel_input(node)->extent;
    for (size_t i = 0; i < request->twins.count; i++) {
        if (!wr_rel_make(p, node, request->twins.items[i])) return NULL;
    }
    for (size_t i = 0; i < request->conjuncts.count; i++) {
        if (!WR_ADD(p, &node->conjuncts, request->conjuncts.items[i])) return NULL;
    }
    return !join->mark || wr_rel_make(p, node, join->mark) ? node : NULL;
}

static void set_timings(wr_planner *p, wr_rel *node) {
    for (size_t i = 0; i < node->made.count; i++) {
        wr_column *column = node->made.items[i];
        if (column->twin_of) column->timing = timing_from(p, node, column->side, column->twin_of);
        if (column->branches)
            column->timing = WR_MIN(timing_from(p, node, 0, column->branches[0]),
                                    timing_from(p, node, 1, column->branches[1]));
    }
}

wr_rel *wr_rel_join(wr_planner *p, const wr_join_request *request) {
    for (size_t i = 0; i < request->conjuncts.count; i++) {
        if (request->conjuncts.items[i]->is_deferred) return wr_join_with_subqueries(p, request);
    }
    if (!request->inputs[0] || !request->inputs[1]) return NULL;
    const uint32_t side = wr_lookup_side(p, request);
    if (side != WR_NONE) return wr_rel_table_join(p, request, side);
    if (request->asof) return wr_rel_asof_join(p, request);
    if (!wr_lookup_check_no_reload(p, request)) return NULL;
    wr_rel *node = wr_join_create(p, request, &stream_join_rules);
    if (!node || (!request->inputs_filtered && !wr_join_filter_inputs(p, node)) ||
        !wr_join_take_times(p, node, request) || !wr_join_take_keys(p, node) ||
        !wr_join_take_promises(p, node))
        return NULL;
    node->flow = wr_flow_of_several(p, node);
    set_timings(p, node);
    return node;
}
