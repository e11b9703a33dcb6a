// The expressions of one SELECT, from its select list to its ORDER BY.
#include "data/parse.h"
#include "plan/bind_select.h"

static wr_scope scope_of(wr_select *s, const char *clause, bool aggregates, bool aliases) {
    wr_scope scope = wr_scope_of(s->b, s->catalog, clause, s->from);
    scope.aggregation = aggregates ? &s->aggregation : NULL;
    scope.aliases = &s->selected;
    scope.aliases_allowed = aliases;
    return scope;
}

// For the clauses that come after the rows are grouped and filtered.
static wr_scope final_scope_of(wr_select *s, const char *clause, bool aliases) {
    const bool is_select = s->query->kind == WR_AST_SELECT;
    wr_scope scope = scope_of(s, clause, is_select, aliases);
    scope.overs = is_select ? &s->overs : NULL;
    return scope;
}

static bool add_selected(wr_select *s, wr_output output) {
    const uint32_t limit = s->p->options->limits.max_columns;
    if (s->selected.count == limit)
        return WR_REFUSE(s->p, output.at, "Select fewer, or raise the setting max_columns.",
                         "a query can have at most %" PRIu32 " columns", limit);
    return wr_planner_spend(s->p, WR_WORK_COPY * 4) && WR_ADD(s->p, &s->selected, output) &&
           wr_planner_index(s->p, &s->selected.by_name, wr_name_hash(0, output.name)) &&
           wr_planner_index(s->p, &s->selected.by_expr, wr_expr_hash(output.expr)) &&
           WR_ADD(s->p, &s->outputs, output);
}

static bool expand_star(wr_select *s, const wr_ast_name *table, wr_str at) {
    const wr_relation *rows = &s->from->rows;
    const size_t before = s->selected.count;
    wr_suggestion suggestion = {.wanted = table ? table->text : (wr_str){0}};
    for (size_t i = 0; i < rows->columns.count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        if (named->not_in_star || (named->merged && !table)) continue;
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

static bool bind_items(wr_select *s) {
    const wr_ast_query *query = s->query;
    if (query->kind != WR_AST_SELECT) return expand_star(s, NULL, query->at);
    const wr_scope scope = final_scope_of(s, "the select list", false);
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

bool wr_add_conjuncts(wr_planner *p, const wr_expr *condition, wr_exprs *conjuncts) {
    if (!condition) return false;
    if (!wr_expr_is_call(condition, "and")) return WR_ADD(p, conjuncts, condition);
    for (uint32_t i = 0; i < condition->arg_count; i++) {
        if (!wr_add_conjuncts(p, condition->args[i], conjuncts)) return false;
    }
    return true;
}

// *output is NULL unless the expression is a whole number.
static bool find_position(const wr_select *s, const char *clause, const wr_ast_expr *ast,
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
static wr_str name_of_selected(const wr_select *s, const wr_expr *expr) {
    wr_str name = {0};
    WR_EACH_CANDIDATE(&s->selected.by_expr, wr_expr_hash(expr), at) {
        const wr_output *output = &s->selected.items[at];
        if (wr_expr_equal(output->expr, expr) && !wr_str_equal(output->name, WR_STR("?column?")))
            name = output->name;
    }
    return name;
}

bool wr_select_add_key(wr_select *s, wr_group_keys *keys, const wr_expr *expr) {
    return expr && (wr_group_keys_find(keys, expr) ||
                    wr_group_keys_add(s->p, keys, expr, name_of_selected(s, expr)));
}

static bool bind_keys(wr_select *s) {
    wr_group_keys *keys = &s->aggregation.keys;
    const wr_scope scope = scope_of(s, "GROUP BY", false, true);
    for (size_t i = 0; i < s->query->group_by.count; i++) {
        const wr_ast_expr *ast = s->query->group_by.items[i];
        const wr_output *output;
        if (!find_position(s, "GROUP BY", ast, &output) ||
            !wr_select_add_key(
                s, keys, output ? wr_bind_output_again(&scope, output) : wr_bind_expr(&scope, ast)))
            return false;
    }
    for (size_t i = 0; s->query->group_by_all && i < s->selected.count; i++) {
        const wr_expr *expr = s->selected.items[i].expr;
        bool is_key = expr->kind != WR_EXPR_CONSTANT && !wr_expr_awaits_aggregate(s->p, expr);
        if (is_key && !wr_select_add_key(s, keys, expr)) return false;
    }
    return true;
}

// A bare name in ORDER BY is a selected column before it is one of the input.
static bool bind_sort_term(wr_select *s, const wr_ast_order_term *term) {
    const wr_ast_expr *ast = term->expr;
    const wr_output *output;
    if (!find_position(s, "ORDER BY", ast, &output) ||
        (ast->kind == WR_AST_NAME && ast->parts.count == 1 &&
         !wr_outputs_find(s->p, &s->selected, ast->parts.items[0], &output)))
        return false;

    wr_output added = {.at = ast->at, .ast = ast};
    const size_t at = output ? (size_t)(output - s->selected.items) : s->outputs.count;
    if (!output) {
        const wr_scope scope = final_scope_of(s, "ORDER BY", true);
        if (!(added.expr = wr_bind_expr(&scope, ast)) || !WR_ADD(s->p, &s->outputs, added))
            return false;
        output = &added;
    }
    return wr_check_orderable(s->p, output->expr, ast->at) &&
           WR_ADD(s->p, &s->order, (wr_sort_term){at, term->descending, term->nulls_first});
}

static bool bind_filter(const wr_scope *scope, const wr_ast_expr *ast, wr_exprs *out) {
    if (!ast) return true;
    const wr_expr *condition = wr_bind_condition(scope, ast);
    return condition && WR_ADD(scope->binder->p, out, condition);
}

bool wr_bind_clauses(wr_select *s) {
    const wr_ast_query *query = s->query;
    const wr_scope where = scope_of(s, "WHERE", false, false);
    const wr_scope having = scope_of(s, "HAVING", true, true);
    const wr_scope qualify = final_scope_of(s, "QUALIFY", true);
    s->overs = (wr_overs){.query = query, .aliases = &s->selected};
    if (!wr_check_named_windows(s->p, query) || !bind_items(s) ||
        (query->where &&
         !wr_add_conjuncts(s->p, wr_bind_condition(&where, query->where), &s->where)) ||
        !bind_keys(s) || !bind_filter(&having, query->having, &s->having) ||
        !bind_filter(&qualify, query->qualify, &s->qualify))
        return false;
    for (size_t i = 0; i < query->order.count; i++) {
        if (!bind_sort_term(s, &query->order.items[i])) return false;
    }
    return true;
}
