// Joins two parts of a FROM clause, and moves their variables to the result.
#include "plan/join_tree.h"

void wr_joins_swap(wr_join_pairing *pair) {
    const wr_join_part first = pair->parts[0];
    pair->parts[0] = pair->parts[1];
    pair->parts[1] = first;
    pair->swapped = !pair->swapped;
}

bool wr_bind_within(wr_binder *b, wr_catalog catalog, const wr_ast_join *join,
                    wr_join_request *request) {
    wr_column *const *times = request->times;
    if (!times[0] || !times[1])
        return WR_REFUSE(b->p, join->within->at,
                         "Declare a WATERMARK on each stream, or compare two columns in ON, as in "
                         "b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND.",
                         "WITHIN needs a time on each side, but one input has none");
    if (times[0]->type.kind != times[1]->type.kind)
        return WR_REFUSE(b->p, join->within->at, "Convert one, and compare the two in ON.",
                         "WITHIN needs times of one type, but these are %s and %s",
                         wr_type_name(times[0]->type).text, wr_type_name(times[1]->type).text);
    const wr_scope scope = wr_scope_of(b, catalog, "WITHIN", NULL);
    request->within = true;
    return wr_bind_ticks(&scope, join->within, times[0], 0, &request->within_ticks);
}

static bool merge_columns(wr_joins *j, wr_join_pairing *pair, wr_columns *merged) {
    for (size_t i = 0; pair->tree && i < pair->tree->mergers.count; i++) {
        const wr_join_merger *merger = &pair->tree->mergers.items[i];
        const wr_str name = wr_column_name(j->p, merger->merged);
        const bool is_full = pair->request.form == WR_JOIN_FULL;
        wr_column *columns[2];
        for (uint32_t side = 0; side <= is_full; side++) {
            const wr_expr *value = wr_joins_resolve(j, merger->values[side ^ pair->swapped]);
            columns[side] = wr_rel_compute(j->p, &pair->parts[side].rows.node, value, name);
            if (!columns[side]) return false;
        }
        wr_column *value = is_full ? wr_join_merge(j->p, &pair->request, columns) : columns[0];
        wr_joins_variable(j, merger->merged)->value = value;
        if (!value || !WR_ADD(j->p, merged, merger->merged)) return false;
    }
    return true;
}

// The bounds of a window that is still open are not columns of the part yet.
static bool give_twins(wr_joins *j, wr_join_request *request, uint32_t side,
                       const wr_join_part *input) {
    for (size_t i = 0; i < input->variables.count; i++) {
        wr_join_variable *variable = wr_joins_variable(j, input->variables.items[i]);
        if (!variable->value->home) continue;
        if (!(variable->value = wr_join_twin(j->p, request, side, variable->value))) return false;
        j->p->names.items[variable->value->id] = wr_column_name(j->p, variable->column);
    }
    return true;
}

// A borrowed conjunct that is neither a key nor a bound must not raise its errors this early.
static bool screen_borrowed(wr_planner *p, const wr_join_pairing *pair, wr_rel *node) {
    for (size_t i = 0; i < pair->borrowed.count; i++) {
        const wr_expr *conjunct = pair->request.conjuncts.items[i];
        if (!wr_planner_spend(p, node->conjuncts.count)) return false;
        for (size_t at = 0; wr_expr_can_fail(conjunct) && at < node->conjuncts.count; at++) {
            if (node->conjuncts.items[at] != conjunct) continue;
            if (!(node->conjuncts.items[at] = wr_join_screen(p, conjunct))) return false;
            pair->borrowed.items[i]->state = WR_SCREENED;
        }
    }
    return true;
}

// The times that the result could have, best first; each is one that no padding can make NULL.
static bool list_times(wr_planner *p, wr_join_pairing *pair, wr_column *times[2]) {
    wr_join_request *request = &pair->request;
    wr_column *own[] = {pair->parts[0].rows.time, pair->parts[1].rows.time};
    times[0] = times[1] = NULL;
    if (request->form == WR_JOIN_FULL)
        return !own[0] || !own[1] || own[0]->type.kind != own[1]->type.kind ||
               (times[0] = wr_join_merge(p, request, own));
    times[0] = own[0];
    return request->form != WR_JOIN_INNER || !own[1] ||
           (times[1] = wr_join_twin(p, request, 1, own[1]));
}

// A join that goes by other columns than its inputs' times, such as their windows, has one of
// those.
static void choose_time(const wr_joins *j, const wr_join_pairing *pair, wr_column *const times[2],
                        wr_relation *rows) {
    bool timed[2];
    for (uint32_t side = 0; side < 2; side++)
        timed[side] = times[side] && wr_rel_timing(j->p, rows->node, times[side]);
    const uint32_t side = times[1] && (!times[0] || timed[1] > timed[0]);
    rows->time = times[side];
    rows->time_dropped = pair->parts[side].rows.time_dropped;
    if (timed[side] || pair->request.form == WR_JOIN_FULL || !wr_join_of(rows->node)->timed) return;

    const wr_columns *variables = &pair->parts[0].variables;
    for (size_t i = 0, found = 0; i < variables->count; i++) {
        wr_column *column = wr_joins_variable(j, variables->items[i])->value;
        if (!column->home || !wr_rel_timing(j->p, rows->node, column)) continue;
        if (!found++ || column->bound == WR_WINDOW_TIME) rows->time = column;
        rows->time_dropped = false;
    }
}

bool wr_joins_pair(wr_joins *j, wr_join_pairing *pair, wr_join_part *out) {
    wr_planner *p = j->p;
    wr_join_request *request = &pair->request;
    const wr_join_tree *tree = pair->tree;
    wr_join_part *parts = pair->parts;
    if (request->form == WR_JOIN_INNER && !request->asof && wr_rel_is_table(parts[0].rows.node) &&
        !wr_rel_is_table(parts[1].rows.node))
        wr_joins_swap(pair);

    wr_columns merged = {0};
    if (!merge_columns(j, pair, &merged) || !wr_joins_imply_bounds(j, pair)) return false;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_relation *rows = &parts[side].rows;
        request->inputs[side] = rows->node;
        request->times[side] = rows->time_dropped ? NULL : rows->time;
    }
    wr_column *times[2];
    if ((request->form == WR_JOIN_FULL && !give_twins(j, request, 0, &parts[0])) ||
        !give_twins(j, request, 1, &parts[1]) || !list_times(p, pair, times) ||
        !wr_joins_take_conjuncts(j, &pair->borrowed, &request->conjuncts) ||
        (tree && !wr_joins_take_conjuncts(j, &tree->on, &request->conjuncts)) ||
        (tree && tree->ast->join.within &&
         !wr_bind_within(j->b, j->names.catalog, &tree->ast->join, request)) ||
        (tree && tree->as_of && !(request->as_of = wr_joins_resolve(j, tree->as_of))))
        return false;

    *out = (wr_join_part){.rows.node = wr_rel_join(p, request), .variables = parts[0].variables};
    if (!out->rows.node || !screen_borrowed(p, pair, out->rows.node)) return false;
    choose_time(j, pair, times, &out->rows);
    return wr_columns_append(p, &out->variables, &merged) &&
           (!wr_join_yields_pairs(request->form) ||
            wr_columns_append(p, &out->variables, &parts[1].variables));
}
