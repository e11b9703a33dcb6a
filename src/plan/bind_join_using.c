// USING and NATURAL: columns that a join equates, and that have one name afterwards.
#include "plan/join_tree.h"

// As in DuckDB, ASOF takes the last name in USING for its time.
static bool is_asof_time(const wr_ast_join *join, wr_str at) {
    return join->asof && join->using.count &&
           join->using.items[join->using.count - 1].at.data == at.data;
}

wr_column *wr_joins_equate(wr_joins *j, wr_join_tree *tree, const wr_named_column *const pair[2],
                           wr_str at) {
    wr_planner *p = j->p;
    const wr_expr *const values[] = {wr_named_value(p, pair[0]), wr_named_value(p, pair[1])};
    const wr_str comparison = is_asof_time(&tree->ast->join, at) ? WR_STR(">=") : WR_STR("=");
    const wr_expr *equal = wr_expr_call(&p->builder, comparison, values, 2);
    if (!wr_joins_add_conditions(j, wr_planner_placed(p, equal, at), &tree->on)) return NULL;

    const wr_ast_join_form form = tree->ast->join.form;
    wr_join_merger merger = {.values = {pair[0]->column->ref, pair[1]->column->ref}};
    if (form == WR_AST_SEMI || form == WR_AST_ANTI) return pair[0]->column;
    if (!wr_type_equal(merger.values[0]->type, merger.values[1]->type)) {
        for (uint32_t side = 0; side < 2; side++)
            merger.values[side] = wr_expr_unwrap(&p->builder, merger.values[side]);
        if (!merger.values[0] || !merger.values[1]) return NULL;
    }
    wr_type type;
    if (!wr_planner_check(p, wr_expr_common_type(&p->builder, merger.values, 2, &type), at))
        return NULL;
    wr_column *kept = pair[form == WR_AST_RIGHT]->column;
    if (form != WR_AST_FULL && wr_type_equal(kept->type, type)) return kept;

    for (uint32_t side = 0; side < 2; side++) {
        merger.values[side] = wr_expr_coerce(&p->builder, merger.values[side], type);
        if (!wr_planner_placed(p, merger.values[side], at)) return NULL;
    }
    for (size_t i = 0; i < tree->mergers.count; i++) { // USING may name a bracket's bound
        if (tree->mergers.items[i].values[0] == merger.values[0])
            return tree->mergers.items[i].merged;
    }
    merger.merged = wr_joins_add_variable(j, tree, pair[0]->name, type, NULL);
    return merger.merged && WR_ADD(p, &tree->mergers, merger) ? merger.merged : NULL;
}

// *found is NULL if the side has no such column.
static bool find_column(wr_planner *p, wr_relation *side, wr_ast_name name,
                        wr_named_column **found) {
    const wr_ast_expr ast = {
        .kind = WR_AST_NAME, .at = name.at, .parts = {.items = &name, .count = 1}};
    const wr_named_column *named;
    size_t parts;
    if (!wr_relation_find(p, side, &ast, &named, &parts)) return false;
    *found = named ? &side->columns.items[named - side->columns.items] : NULL;
    return true;
}

static bool list_common_names(wr_planner *p, wr_relation sides[2], wr_str at, wr_ast_names *out) {
    for (size_t i = 0; i < sides[0].columns.count; i++) {
        const wr_named_column *left = &sides[0].columns.items[i];
        const wr_ast_name name = {left->name, at};
        wr_named_column *right = NULL;
        if (!left->shadowed && !left->not_in_star && !find_column(p, &sides[1], name, &right))
            return false;
        if (right && !right->not_in_star && !WR_ADD(p, out, name)) return false;
    }
    return true;
}

static bool refuse_missing(wr_planner *p, const wr_relation *side, bool is_right,
                           wr_ast_name name) {
    wr_refuse_column(p, side, NULL, name);
    const wr_error cause = *p->err;
    return WR_REFUSE(p, name.at, cause.hint, "the %s input of this join has no column %s",
                     is_right ? "right" : "left", wr_quote(name.text).text);
}

static bool merge(wr_joins *j, wr_join_tree *tree, wr_relation sides[2], wr_ast_name name,
                  wr_relation *out) {
    wr_named_column *pair[2];
    for (uint32_t side = 0; side < 2; side++) {
        if (!find_column(j->p, &sides[side], name, &pair[side])) return false;
        if (!pair[side]) return refuse_missing(j->p, &sides[side], side, name);
    }
    wr_named_column merged = *pair[0];
    merged.table = (wr_str){0};
    merged.column =
        wr_joins_equate(j, tree, (const wr_named_column *[]){pair[0], pair[1]}, name.at);
    const wr_ast_join_form form = tree->ast->join.form;
    if (!merged.column || form == WR_AST_SEMI || form == WR_AST_ANTI) return merged.column;
    merged.is_element &= merged.column->type.kind == WR_JSON;
    for (uint32_t side = 0; side < 2; side++) pair[side]->shadowed = pair[side]->merged = true;
    return WR_ADD(j->p, &out->columns, merged);
}

// As in PostgreSQL, the merged columns come first.
bool wr_joins_merge_names(wr_joins *j, wr_join_tree *tree, wr_relation sides[2], wr_relation *out) {
    wr_planner *p = j->p;
    const wr_ast_join *join = &tree->ast->join;
    wr_ast_names shared = join->using;
    *out = (wr_relation){0};
    if (join->natural && !list_common_names(p, sides, join->at, &shared)) return false;
    for (size_t i = 0; i < shared.count; i++) {
        if (!merge(j, tree, sides, shared.items[i], out)) return false;
    }
    for (uint32_t side = 0; side < 2; side++) {
        if (!wr_planner_spend(p, sides[side].columns.count * WR_WORK_COPY)) return false;
        for (size_t i = 0; i < sides[side].columns.count; i++) {
            if (!WR_ADD(p, &out->columns, sides[side].columns.items[i])) return false;
        }
    }
    return true;
}
