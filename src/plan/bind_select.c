// One SELECT, from its select list to its LIMIT.
#include "data/parse.h"
#include "plan/binder.h"

typedef struct {
    size_t output;
    bool descending, nulls_first;
} sort_term;

typedef struct {
    wr_binder *b;
    wr_planner *p;
    wr_catalog catalog;
    const wr_ast_query *query;
    wr_from *from;

    wr_outputs selected;
    WR_ARRAY(wr_output) outputs; // those, then what only ORDER BY reads; rewritten by each grouping
    wr_exprs where, having;
    wr_aggregation aggregation;
    WR_ARRAY(sort_term) order;
} select_binding;

static wr_scope scope_of(select_binding *s, const char *clause, bool aggregates, bool aliases) {
    wr_scope scope = wr_scope_of(s->b, s->catalog, clause, s->from);
    scope.aggregation = aggregates ? &s->aggregation : NULL;
    scope.aliases = &s->selected;
    scope.aliases_allowed = aliases;
    return scope;
}

// ---- Binding the clauses

static bool add_selected(select_binding *s, wr_output output) {
    const uint32_t limit = s->p->options->limits.max_columns;
    if (s->selected.count == limit)
        return WR_REFUSE(s->p, output.at, "Select fewer, or raise the setting max_columns.",
                         "a query can have at most %" PRIu32 " columns", limit);
    return wr_planner_spend(s->p, WR_WORK_COPY * 4) && WR_ADD(s->p, &s->selected, output) &&
           wr_planner_index(s->p, &s->selected.by_name, wr_name_hash(0, output.name)) &&
           wr_planner_index(s->p, &s->selected.by_expr, wr_expr_hash(output.expr)) &&
           WR_ADD(s->p, &s->outputs, output);
}

static bool expand_star(select_binding *s, const wr_ast_name *table, wr_str at) {
    const wr_relation *rows = &s->from->rows;
    const size_t before = s->selected.count;
    wr_suggestion suggestion = {.wanted = table ? table->text : (wr_str){0}};
    for (size_t i = 0; i < rows->columns.count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        if (named->not_in_star) continue;
        if (table && !wr_name_equal(named->table, table->text)) {
            if (named->table.size) wr_suggestion_offer(&suggestion, named->table);
            continue;
        }
        const wr_expr *value = wr_named_value(s->p, named);
        if (!value || !add_selected(s, (wr_output){named->name, at, NULL, value})) return false;
    }
    if (s->selected.count > before) return true;
    if (!table) return WR_REFUSE(s->p, at, "Name an input with FROM.", "* has no columns to give");
    wr_planner_refuse(s->p, table->at, "Use the name or the alias that it has in FROM.",
                      "there is no table %s in FROM", wr_quote(table->text).text);
    wr_error_suggest(s->p->err, &suggestion);
    return false;
}

static bool bind_items(select_binding *s) {
    const wr_ast_query *query = s->query;
    if (query->kind != WR_AST_SELECT) return expand_star(s, NULL, query->at);
    const wr_scope scope = scope_of(s, "the select list", true, false);
    for (size_t i = 0; i < query->items.count; i++) {
        const wr_ast_expr *ast = query->items.items[i].expr;
        if (ast->kind == WR_AST_STAR) {
            if (!expand_star(s, ast->parts.count ? ast->parts.items : NULL, ast->at)) return false;
            continue;
        }
        wr_output output = {query->items.items[i].alias.text, ast->at, ast,
                            wr_bind_expr(&scope, ast)};
        if (!output.expr ||
            (!output.name.size && !wr_default_name(s->p, &s->from->rows, ast, &output.name)) ||
            !add_selected(s, output))
            return false;
    }
    return true;
}

static bool add_conjuncts(wr_planner *p, const wr_expr *condition, wr_exprs *conjuncts) {
    if (!condition) return false;
    if (!wr_expr_is_call(condition, "and")) return WR_ADD(p, conjuncts, condition);
    for (uint32_t i = 0; i < condition->arg_count; i++) {
        if (!add_conjuncts(p, condition->args[i], conjuncts)) return false;
    }
    return true;
}

// *output is NULL unless the expression is a whole number.
static bool find_position(const select_binding *s, const char *clause, const wr_ast_expr *ast,
                          const wr_output **output) {
    *output = NULL;
    int64_t position;
    if (ast->kind != WR_AST_NUMBER || !wr_parse_bigint(ast->text, &position)) return true;
    const size_t count = s->selected.count;
    if (position < 1 || (uint64_t)position > count)
        return WR_REFUSE(s->p, ast->at, "Positions count the selected columns, from 1.",
                         "%s has position %" PRId64 ", but the select list has %zu column%s",
                         clause, position, count, count == 1 ? "" : "s");
    *output = &s->selected.items[position - 1];
    return true;
}

// The first name that the select list gives it.
static wr_str name_of_selected(const select_binding *s, const wr_expr *expr) {
    wr_str name = {0};
    WR_EACH_CANDIDATE(&s->selected.by_expr, wr_expr_hash(expr), at) {
        const wr_output *output = &s->selected.items[at];
        if (wr_expr_equal(output->expr, expr) && !wr_str_equal(output->name, WR_STR("?column?")))
            name = output->name;
    }
    return name;
}

static bool add_key(select_binding *s, wr_group_keys *keys, const wr_expr *expr) {
    return expr && (wr_group_keys_find(keys, expr) ||
                    wr_group_keys_add(s->p, keys, expr, name_of_selected(s, expr)));
}

static bool bind_keys(select_binding *s) {
    wr_group_keys *keys = &s->aggregation.keys;
    const wr_scope scope = scope_of(s, "GROUP BY", false, true);
    for (size_t i = 0; i < s->query->group_by.count; i++) {
        const wr_ast_expr *ast = s->query->group_by.items[i];
        const wr_output *output;
        if (!find_position(s, "GROUP BY", ast, &output) ||
            !add_key(s, keys,
                     output ? wr_bind_output_again(&scope, output) : wr_bind_expr(&scope, ast)))
            return false;
    }
    for (size_t i = 0; s->query->group_by_all && i < s->selected.count; i++) {
        const wr_expr *expr = s->selected.items[i].expr;
        bool is_key = expr->kind != WR_EXPR_CONSTANT && !wr_expr_awaits_aggregate(s->p, expr);
        if (is_key && !add_key(s, keys, expr)) return false;
    }
    return true;
}

// A bare name in ORDER BY is a selected column before it is one of the input.
static bool bind_sort_term(select_binding *s, const wr_ast_order_term *term) {
    const wr_ast_expr *ast = term->expr;
    const wr_output *output;
    if (!find_position(s, "ORDER BY", ast, &output) ||
        (ast->kind == WR_AST_NAME && ast->parts.count == 1 &&
         !wr_outputs_find(s->p, &s->selected, ast->parts.items[0], &output)))
        return false;

    wr_output added = {.at = ast->at, .ast = ast};
    const size_t at = output ? (size_t)(output - s->selected.items) : s->outputs.count;
    if (!output) {
        const wr_scope scope = scope_of(s, "ORDER BY", s->query->kind == WR_AST_SELECT, true);
        if (!(added.expr = wr_bind_expr(&scope, ast)) || !WR_ADD(s->p, &s->outputs, added))
            return false;
        output = &added;
    }
    return wr_check_orderable(s->p, output->expr, ast->at) &&
           WR_ADD(s->p, &s->order, (sort_term){at, term->descending, term->nulls_first});
}

static bool bind_clauses(select_binding *s) {
    const wr_ast_query *query = s->query;
    const wr_scope where = scope_of(s, "WHERE", false, false);
    const wr_scope having = scope_of(s, "HAVING", true, true);
    if (!bind_items(s) ||
        (query->where &&
         !add_conjuncts(s->p, wr_bind_condition(&where, query->where), &s->where)) ||
        !bind_keys(s))
        return false;
    if (query->having) {
        const wr_expr *condition = wr_bind_condition(&having, query->having);
        if (!condition || !WR_ADD(s->p, &s->having, condition)) return false;
    }
    for (size_t i = 0; i < query->order.count; i++) {
        if (!bind_sort_term(s, &query->order.items[i])) return false;
    }
    return true;
}

// ---- Grouping

// Where the expression names the column outside an aggregate, or NULL.
static const wr_ast_expr *find_mention(const select_binding *s, const wr_ast_expr *ast,
                                       const wr_column *column) {
    wr_aggregate_order needs;
    if (ast->kind == WR_AST_CALL && wr_aggregate_find(ast->name.text, &needs)) return NULL;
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
    return NULL;
}

static void refuse_ungrouped(const select_binding *s, const wr_output *output,
                             const wr_column *column) {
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
static const wr_expr *regroup(const select_binding *s, const wr_aggregation *aggregation,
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

static bool group(select_binding *s, wr_aggregation *aggregation) {
    if (!wr_from_group(s->p, s->from, s->where, aggregation)) return false;
    for (size_t i = 0; i < s->outputs.count; i++) {
        wr_output *output = &s->outputs.items[i];
        if (!(output->expr = regroup(s, aggregation, output))) return false;
    }
    wr_exprs conjuncts = {0};
    if (s->having.count) {
        const wr_ast_expr *ast = s->query->having;
        const wr_output having = {.at = ast->at, .ast = ast, .expr = s->having.items[0]};
        if (!add_conjuncts(s->p, regroup(s, aggregation, &having), &conjuncts)) return false;
    }
    s->where = s->having = (wr_exprs){0};
    return (s->from->rows.node = wr_rel_filter(s->p, s->from->rows.node, conjuncts));
}

static bool plan_rows(select_binding *s) {
    const wr_ast_query *query = s->query;
    const bool grouped = s->aggregation.keys.count || s->aggregation.calls.count || query->having;
    if (grouped && !group(s, &s->aggregation)) return false;
    if (!query->distinct) return grouped || wr_from_filter(s->p, s->from, s->where);

    wr_aggregation distinct = {0};
    for (size_t i = 0; i < s->selected.count; i++) {
        if (!add_key(s, &distinct.keys, s->outputs.items[i].expr)) return false;
    }
    return group(s, &distinct);
}

// ---- The result

static bool project(select_binding *s, wr_columns *columns, wr_relation *out) {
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

static bool bind_bound(select_binding *s, const char *clause, const wr_ast_expr *ast,
                       uint64_t *out) {
    bool is_null = ast && (ast->kind == WR_AST_NULL ||
                           (ast->kind == WR_AST_PARAMETER && ast->parameter->null));
    if (!ast || is_null) return true;
    const wr_scope scope = wr_scope_of(s->b, s->catalog, clause, NULL);
    int64_t count;
    if (!wr_bind_row_count(&scope, ast, 0, &count)) return false;
    *out = (uint64_t)count;
    return true;
}

static bool sort_and_limit(select_binding *s, const wr_columns *columns, wr_rel **node) {
    uint64_t offset = 0, limit = UINT64_MAX;
    if (!bind_bound(s, "LIMIT", s->query->limit, &limit) ||
        !bind_bound(s, "OFFSET", s->query->offset, &offset))
        return false;
    const bool limited = offset || limit != UINT64_MAX;
    const uint64_t wanted = limit == UINT64_MAX ? limit : offset + limit;

    wr_terms terms = {0};
    for (size_t i = 0; i < s->order.count; i++) {
        const sort_term term = s->order.items[i];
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
    select_binding s = {.b = b, .p = b->p, .catalog = catalog, .query = query, .from = from};
    wr_columns columns = {0};
    *out = (wr_relation){0};
    if (!bind_clauses(&s) || !plan_rows(&s) || !project(&s, &columns, out) ||
        !sort_and_limit(&s, &columns, &out->node))
        return false;
    choose_time(b->p, &from->rows, out);
    return true;
}
