// The nodes of one SELECT, from its WHERE to its LIMIT.
#include "plan/bind_select.h"

#include "expr/extension.h"
#include "plan/bind_resample.h"

// ---- Grouping

// Where the expression names the column outside an aggregate, or NULL.
static const wr_ast_expr *find_mention(const wr_select *s, const wr_ast_expr *ast,
                                       const wr_column *column) {
    wr_aggregate_order needs;
    if (ast->kind == WR_AST_CALL && !ast->over &&
        wr_extensions_find_aggregate(s->p->builder.extensions, ast->name.text, &needs))
        return NULL;
    if (ast->kind == WR_AST_NAME) {
        const wr_named_column *found;
        size_t parts;
        bool ok = wr_relation_find(s->p, &s->from->rows, ast, &found, &parts);
        return ok && found && found->column == column ? ast : NULL;
    }
    for (size_t i = 0; i < ast->args.count; i++) {
        const wr_ast_expr *mention = find_mention(s, ast->args.items[i], column);
        if (mention) return mention;
    }
    const wr_ast_expr *mention = NULL;
    for (size_t i = 0; ast->over && !mention && i < ast->over->partition_by.count; i++)
        mention = find_mention(s, ast->over->partition_by.items[i], column);
    for (size_t i = 0; ast->over && !mention && i < ast->over->order.count; i++)
        mention = find_mention(s, ast->over->order.items[i].expr, column);
    return mention;
}

static void refuse_ungrouped(const wr_select *s, const wr_output *output, const wr_column *column) {
    const wr_ast_expr *mention = output->ast ? find_mention(s, output->ast, column) : NULL;
    const wr_str name = mention       ? mention->at
                        : output->ast ? wr_column_name(s->p, column)
                                      : output->name;
    wr_planner_refuse(s->p, mention ? mention->at : output->at,
                      "Add it to GROUP BY, or choose one of its values with an aggregate such as "
                      "max or first.",
                      "%s must appear in GROUP BY or be used in an aggregate", wr_quote(name).text);
}

// Makes an expression read the grouping's output, which is the planner's set.
static const wr_expr *regroup(const wr_select *s, const wr_aggregation *aggregation,
                              const wr_output *output) {
    const wr_expr *expr = wr_group_keys_apply(s->p, &aggregation->keys, output->expr);
    if (!wr_planner_placed(s->p, expr, output->at)) return NULL;
    const wr_column *loose = wr_set_lacks(s->p, expr);
    if (!loose) return expr;
    if (aggregation != &s->aggregation)
        return WR_REFUSE(s->p, output->at, "Select it too, or order by a selected column.",
                         "with DISTINCT, ORDER BY can use only what is selected");
    refuse_ungrouped(s, output, loose);
    return NULL;
}

static const wr_expr *regroup_over(const void *select, const wr_ast_expr *call,
                                   const wr_expr *expr) {
    const wr_select *s = select;
    return regroup(s, &s->aggregation, &(wr_output){.at = call->at, .ast = call, .expr = expr});
}

// Functions with OVER see the groups, and what follows sees their results too.
static bool regroup_overs(wr_select *s) {
    if (!wr_overs_rewrite(s->p, &s->overs, regroup_over, s)) return false;
    wr_columns results = {0};
    for (size_t i = 0; i < s->overs.uses.count; i++) {
        if (!wr_set_add(s->p, &results, s->overs.uses.items[i].result)) return false;
    }
    if (!s->qualify.count) return true;
    const wr_ast_expr *ast = s->query->qualify;
    const wr_output qualify = {.at = ast->at, .ast = ast, .expr = s->qualify.items[0]};
    return (s->qualify.items[0] = regroup(s, &s->aggregation, &qualify));
}

static bool group(wr_select *s, wr_aggregation *aggregation) {
    if (!wr_from_group(s->p, s->from, s->where, aggregation) ||
        (aggregation == &s->aggregation && !regroup_overs(s)))
        return false;
    for (size_t i = 0; i < s->outputs.count; i++) {
        wr_output *output = &s->outputs.items[i];
        if (!(output->expr = regroup(s, aggregation, output))) return false;
    }
    wr_exprs conjuncts = {0};
    if (s->having.count) {
        const wr_ast_expr *ast = s->query->having;
        assert(ast);
        const wr_output having = {.at = ast->at, .ast = ast, .expr = s->having.items[0]};
        if (!wr_add_conjuncts(s->p, regroup(s, aggregation, &having), &conjuncts)) return false;
    }
    s->where = s->having = (wr_exprs){0};
    return (s->from->rows.node = wr_rel_filter(s->p, s->from->rows.node, conjuncts));
}

static bool filter(wr_select *s) {
    const wr_exprs where = s->where;
    s->where = (wr_exprs){0};
    return wr_from_filter(s->p, s->from, where);
}

static bool add_overs(wr_select *s) {
    wr_relation *rows = &s->from->rows;
    wr_exprs conjuncts = {0};
    return filter(s) && wr_overs_plan(s->p, &s->overs, rows) &&
           (!s->qualify.count || wr_add_conjuncts(s->p, s->qualify.items[0], &conjuncts)) &&
           (rows->node = wr_rel_filter(s->p, rows->node, conjuncts));
}

static bool plan_rows(wr_select *s) {
    const wr_ast_query *query = s->query;
    if (s->from->resample && !wr_plan_resample(s)) return false;
    const bool grouped = s->aggregation.keys.count || s->aggregation.calls.count || query->having;
    if (grouped && !group(s, &s->aggregation)) return false;
    if ((s->overs.windows.count || query->qualify) && !add_overs(s)) return false;
    if (!query->distinct) return filter(s);

    wr_aggregation distinct = {0};
    for (size_t i = 0; i < s->selected.count; i++) {
        if (!wr_select_add_key(s, &distinct.keys, s->outputs.items[i].expr)) return false;
    }
    return group(s, &distinct);
}

// ---- The result

static bool project(wr_select *s, wr_columns *columns, wr_relation *out) {
    wr_planner *p = s->p;
    wr_definitions defined = {0};
    for (size_t i = 0; i < s->outputs.count; i++) {
        const wr_output *output = &s->outputs.items[i];
        // An element of UNNEST stays JSON, so that an outer query can still reach into it.
        const wr_expr *json = wr_expr_path_as_json(&p->builder, output->expr);
        if (!json) return false;
        const bool is_element = json != output->expr && json->kind == WR_EXPR_COLUMN;
        const wr_expr *expr = is_element ? json : output->expr;
        const bool is_null = expr->type.kind == WR_NULL;
        const bool is_literal = is_null || (expr->flexible && expr->kind == WR_EXPR_CONSTANT);
        const bool is_named = !wr_str_equal(output->name, WR_STR("?column?"));
        wr_column *column = wr_column_for(p, is_null ? wr_planner_null(p, WR_TYPE(WR_TEXT)) : expr,
                                          is_named ? output->name : (wr_str){0}, &defined);
        if (!column || !WR_ADD(p, columns, column)) return false;
        if (i >= s->selected.count) continue;
        if (!wr_relation_add(p, out, output->name, column)) return false;
        out->columns.items[i].is_element = is_element;
        if (is_literal && expr->kind == WR_EXPR_CONSTANT) out->columns.items[i].literal = expr;
    }
    return (out->node = wr_rel_project(p, s->from->rows.node, &defined.columns));
}

static bool bind_bound(wr_select *s, const char *clause, const wr_ast_expr *ast, uint64_t *out) {
    bool is_null =
        ast && (ast->kind == WR_AST_NULL || (ast->kind == WR_AST_PARAMETER &&
                                             ast->parameter->null && !ast->parameter->used_as));
    if (!ast || is_null) return true;
    const wr_scope scope = wr_scope_of(s->b, s->catalog, clause, NULL);
    int64_t count;
    if (!wr_bind_row_count(&scope, ast, 0, &count)) return false;
    *out = (uint64_t)count;
    return true;
}

static bool sort_and_limit(wr_select *s, const wr_columns *columns, wr_rel **node) {
    uint64_t offset = 0, limit = UINT64_MAX;
    if (!bind_bound(s, "LIMIT", s->query->limit, &limit) ||
        !bind_bound(s, "OFFSET", s->query->offset, &offset))
        return false;
    const bool limited = offset || limit != UINT64_MAX;
    const uint64_t wanted = limit == UINT64_MAX ? limit : offset + limit;

    wr_terms terms = {0};
    for (size_t i = 0; i < s->order.count; i++) {
        const wr_sort_term term = s->order.items[i];
        assert(term.output < columns->count);
        const wr_expr *column = columns->items[term.output]->ref;
        if (!WR_ADD(s->p, &terms, (wr_order_term){column, term.descending, term.nulls_first}))
            return false;
    }
    if (terms.count) {
        *node = wr_rel_sort(s->p, *node, terms, wanted);
    } else if (limited) {
        *node = wr_rel_in_arrival_order(s->p, *node, s->from->rows.time, wanted);
    }
    if (limited) *node = wr_rel_limit(s->p, *node, offset, limit);
    return *node;
}

// How well a selected column that has a watermark stands in for the stream's time.
static int time_merit(const wr_planner *p, const wr_column *column, const wr_column *time) {
    if (column->definition && wr_column_behind(p, column->definition) == time) return 3;
    return column->bound == WR_WINDOW_TIME ? 2 : 1;
}

// A window's result keeps window_time as its time even if that is not selected, so windows stack.
static void choose_time(wr_planner *p, const wr_relation *input, wr_relation *out) {
    wr_column *time = out->time = input->time;
    if (time && time->bound == WR_WINDOW_TIME && !input->time_dropped) return;
    int best = 0;
    for (size_t i = 0; i < out->columns.count; i++) {
        wr_column *column = out->columns.items[i].column;
        int merit = column == time                        ? 4
                    : wr_rel_timing(p, out->node, column) ? time_merit(p, column, time)
                                                          : 0;
        if (merit <= best) continue;
        best = merit;
        out->time = column;
    }
    out->time_dropped = best == 0;
}

bool wr_bind_select(wr_binder *b, wr_catalog catalog, const wr_ast_query *query, wr_from *from,
                    wr_relation *out) {
    wr_select s = {.b = b, .p = b->p, .catalog = catalog, .query = query, .from = from};
    wr_columns columns = {0};
    *out = (wr_relation){0};
    if (!wr_bind_clauses(&s) || !plan_rows(&s) || !project(&s, &columns, out) ||
        !sort_and_limit(&s, &columns, &out->node))
        return false;
    choose_time(b->p, &from->rows, out);
    return true;
}
