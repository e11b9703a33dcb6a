#include "plan/bind_subquery.h"

#include "base/hash.h"
#include "expr/placeholder.h"
#include "plan/bind_cql.h"
#include "plan/join_tree.h"
#include "plan/subquery.h"

// ---- Outer values

typedef struct {
    const wr_expr *value; // or NULL
    size_t parts;
    bool is_element;
} outer_column;

// A column of a query further out is handed down through each query in between.
static bool find_column(wr_planner *p, wr_outer_query *outer, const wr_ast_expr *name,
                        outer_column *found) {
    if (!outer) return true;
    const wr_named_column *named;
    size_t parts;
    if (!wr_relation_find(p, &outer->scope->from->rows, name, &named, &parts)) return false;
    if (named && parts > found->parts)
        *found = (outer_column){named->column->ref, parts, named->is_element};
    const wr_expr *own = found->value;
    found->value = NULL;
    if (found->parts < name->parts.count && !find_column(p, outer->names->outer, name, found))
        return false;
    if (!found->value) found->value = own;
    return !found->value || (found->value = wr_take_outer_value(p, &outer->values, found->value));
}

bool wr_find_outer_column(const wr_scope *scope, const wr_ast_expr *name, const wr_expr **value,
                          size_t *parts) {
    wr_binder *b = scope->binder;
    outer_column found = {.parts = *parts};
    *value = NULL;
    if (!b->names || !scope->from || *parts == name->parts.count) return true;
    if (!find_column(b->p, b->names->outer, name, &found)) return false;
    if (!found.value) return true;
    *parts = found.parts;
    return (*value = found.is_element ? wr_expr_unwrap(&b->p->builder, found.value) : found.value);
}

typedef struct {
    bool inner, outer;
} mentions;

static bool note_mentions(const wr_scope *scope, const wr_ast_expr *ast, mentions *seen) {
    if (ast->kind == WR_AST_NAME) {
        const wr_named_column *named;
        size_t parts;
        if (!wr_relation_find(scope->binder->p, &scope->from->rows, ast, &named, &parts))
            return false;
        const bool is_path =
            named && (parts == ast->parts.count || named->column->type.kind == WR_JSON);
        *(is_path ? &seen->inner : &seen->outer) = true;
    }
    seen->inner |= ast->query != NULL;
    for (size_t i = 0; i < ast->args.count; i++) {
        if (!note_mentions(scope, ast->args.items[i], seen)) return false;
    }
    for (size_t i = 0; i < ast->order.count; i++) {
        if (!note_mentions(scope, ast->order.items[i].expr, seen)) return false;
    }
    return !ast->filter || note_mentions(scope, ast->filter, seen);
}

bool wr_bind_outer_aggregate(const wr_scope *scope, const wr_ast_expr *call,
                             const wr_expr **value) {
    wr_binder *b = scope->binder;
    const wr_namespace *names = b->names;
    mentions seen = {0};
    *value = NULL;
    if (!names || !names->outer || !scope->from || scope->function) return true;
    if (!note_mentions(scope, call, &seen)) return false;
    if (seen.inner || !seen.outer) return true;
    b->names = names->outer->names;
    const wr_expr *result = wr_bind_expr(names->outer->scope, call);
    b->names = names;
    return (*value = wr_take_outer_value(b->p, &names->outer->values, result));
}

// ---- Windows

// There the outer rows have no node yet.
static bool is_in_on(const wr_from *from) {
    return !from->rows.node;
}

// A nested subquery reads a bound only to share the window.
static bool names_bound(const wr_planner *p, const wr_window *window, const wr_expr *expr) {
    for (uint32_t i = 0; !wr_expr_is_subquery(expr) && i < expr->arg_count; i++) {
        if (names_bound(p, window, expr->args[i])) return true;
    }
    return expr->kind == WR_EXPR_COLUMN &&
           wr_columns_hold(&window->bounds, wr_column_read_by(p, expr));
}

static bool is_correlated_on_bounds(wr_planner *p, const wr_rel *node, const wr_window *window) {
    for (; node->correlated; node = wr_rel_input(node)) {
        for (size_t i = 0; i < node->conjuncts.count; i++) {
            const wr_expr *conjunct = node->conjuncts.items[i];
            if (conjunct->is_correlated && names_bound(p, window, conjunct)) return true;
        }
    }
    return false;
}

// The window_time of the outer rows, if they are in such windows or are the results of such.
static const wr_column *find_same_windows(const wr_from *from, const wr_window *bracket) {
    const wr_column *time =
        from->window ? from->window->bounds.items[WR_WINDOW_TIME] : from->rows.time;
    if (!time || time->bound != WR_WINDOW_TIME || (!from->window && from->rows.time_dropped))
        return NULL;
    const wr_window *window = from->window ? from->window : time->home->window;
    return window && window->bracket && wr_windows_can_pair(window, bracket) ? time : NULL;
}

// Under equal brackets a subquery sees the outer row's window, unless it names one itself.
static bool share_window(wr_planner *p, wr_outer_query *outer, const wr_relation *rows,
                         wr_subquery *subquery) {
    const wr_from *from = outer->scope->from;
    if (!rows->bracket || is_correlated_on_bounds(p, rows->node, rows->bracket)) return true;
    const wr_column *time = find_same_windows(from, rows->bracket);
    if (time) {
        subquery->bound = rows->time;
        return (subquery->outer_bound = wr_take_outer_value(p, &outer->values, time->ref));
    }
    if (!is_in_on(from) && !(from->window && from->window->bracket)) return true;
    return WR_REFUSE(p, subquery->at,
                     "Give both queries the same RANGE and SLIDE of time, or choose the window in "
                     "the subquery's WHERE, as in i.window_end = o.window_end.",
                     "it is not clear which of this subquery's windows an outer row is to see");
}

// A join could reorder the rows that a window counts. Reading a bound has the window formed first.
static bool follow_row_window(wr_planner *p, wr_outer_query *outer, const wr_rel *rows) {
    const wr_window *window = outer->scope->from->window;
    return !window || window->kind != WR_BY_ROWS || wr_rel_is_table(rows) ||
           wr_take_outer_value(p, &outer->values, window->bounds.items[WR_WINDOW_END]->ref);
}

// ---- CQL

static bool is_relation(const wr_relation *rows) {
    return rows->node && rows->node->change == WR_TIMED;
}

// As in a join, if either side is a relation, so is the other, ahead of its own aggregates.
static bool align(const wr_scope *scope, wr_relation *rows, wr_str at) {
    wr_planner *p = scope->binder->p;
    wr_from *from = (wr_from *)scope->from;
    if (is_relation(&from->rows)) return wr_align_with_relation(p, rows, at);
    const bool can_align = !is_in_on(from) && !from->window && !from->resample;
    return !is_relation(rows) || !can_align || wr_align_with_relation(p, &from->rows, at);
}

// ---- Subqueries

static bool check_width(wr_planner *p, const wr_ast_expr *ast, size_t width) {
    const size_t wanted = ast->kind == WR_AST_ANY ? ast->args.count : 1;
    if (ast->kind == WR_AST_EXISTS || width == wanted) return true;
    if (ast->kind == WR_AST_SCALAR_QUERY)
        return WR_REFUSE(p, ast->query->at,
                         "Select one column. For several, join the subquery in FROM.",
                         "a subquery that stands for a value has %zu columns", width);
    return WR_REFUSE(p, ast->query->at,
                     "Select one column for each value, as in (a, b) IN (SELECT x, y FROM ...).",
                     "%zu value%s compared with a subquery of %zu column%s", wanted,
                     wanted == 1 ? " is" : "s are", width, width == 1 ? "" : "s");
}

// Gives the results of ANY, and its operands, the types in which they are compared.
static bool bind_operands(const wr_scope *scope, const wr_ast_expr *ast, const wr_relation *rows,
                          wr_subquery *subquery, wr_exprs *values) {
    wr_planner *p = scope->binder->p;
    for (size_t i = 0; i < ast->args.count; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        const wr_expr *pair[] = {wr_bind_expr(scope, ast->args.items[i]),
                                 named->literal ? named->literal : wr_named_value(p, named)};
        if (!wr_expr_make_comparable(&p->builder, pair) || !WR_ADD(p, values, pair[0]) ||
            !WR_ADD(p, &subquery->results, pair[1]))
            return false;
    }
    return true;
}

static const wr_expr *bind_anew(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_binder *b = scope->binder;
    wr_planner *p = b->p;
    wr_outer_query outer = {.scope = scope, .names = b->names};
    const wr_namespace names = {b->names->catalog, b->names->with, &outer,
                                is_relation(&scope->from->rows)};
    wr_subquery *subquery = WR_MAKE(p, wr_subquery, 1);
    if (!subquery) return NULL;
    subquery->at = ast->at;
    wr_relation rows;
    if (!wr_bind_query(b, names, ast->query, &rows) || !check_width(p, ast, rows.columns.count) ||
        !align(scope, &rows, ast->at) || !share_window(p, &outer, &rows, subquery) ||
        !follow_row_window(p, &outer, rows.node))
        return NULL;
    subquery->rows = rows.node;
    subquery->bracket = rows.bracket;
    subquery->outer_time = scope->from->rows.time;
    subquery->outer_count = (uint32_t)outer.values.count;

    wr_type type = WR_TYPE(WR_BOOLEAN);
    if (ast->kind == WR_AST_ANY) {
        subquery->kind = WR_SUBQUERY_ANY;
        subquery->comparison = ast->name.text;
        if (!bind_operands(scope, ast, &rows, subquery, &outer.values)) return NULL;
    } else if (ast->kind == WR_AST_EXISTS) {
        subquery->kind = WR_SUBQUERY_EXISTS;
    } else {
        subquery->kind = WR_SUBQUERY_VALUE;
        type = rows.columns.items[0].column->type;
        if (!WR_ADD(p, &subquery->results, rows.columns.items[0].column->ref)) return NULL;
    }
    if (!WR_ADD(p, &p->subqueries, subquery)) return NULL;
    return wr_expr_subquery(&p->builder, (uint32_t)p->subqueries.count - 1, type,
                            outer.values.items, (uint32_t)outer.values.count);
}

// BETWEEN and the aliases of a select list bind the same text again, and must get the same value.
const wr_expr *wr_bind_subquery(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_binder *b = scope->binder;
    wr_planner *p = b->p;
    if (!b->names || !scope->from || scope->function)
        return WR_REFUSE(p, ast->at,
                         "A subquery can stand in the select list, WHERE, ON, GROUP BY, HAVING, "
                         "QUALIFY and ORDER BY.",
                         "%s cannot hold a subquery",
                         scope->function ? "a function"
                         : b->names      ? scope->clause
                                         : "a stream's column");
    const uint64_t hash = wr_hash_word(0, (uintptr_t)ast->query);
    WR_EACH_CANDIDATE(&b->subqueries_by_text, hash, at) {
        const wr_bound_subquery *bound = &b->subqueries.items[at];
        if (bound->query == ast->query && bound->outer == scope->from->rows.node &&
            (scope->aggregation || !wr_expr_awaits_aggregate(p, bound->placeholder))) {
            p->subqueries.items[wr_placeholder_number(bound->placeholder)]->is_repeated = true;
            return bound->placeholder;
        }
    }
    const wr_expr *placeholder = bind_anew(scope, ast);
    const wr_bound_subquery bound = {ast->query, scope->from->rows.node, placeholder};
    const bool kept = bound.placeholder && WR_ADD(p, &b->subqueries, bound) &&
                      wr_planner_index(p, &b->subqueries_by_text, hash);
    return kept ? bound.placeholder : NULL;
}

bool wr_name_subquery(wr_planner *p, const wr_ast_expr *ast, wr_str *out) {
    *out = ast->kind == WR_AST_EXISTS ? WR_STR("exists") : (wr_str){0};
    if (ast->kind != WR_AST_SCALAR_QUERY) return true;
    const wr_ast_query *query = ast->query;
    while (query->inputs.count) query = query->inputs.items[0];
    if (!query->items.count) return true;
    const wr_ast_item *item = &query->items.items[0];
    *out = item->alias.text;
    return out->size || wr_default_name(p, &(wr_relation){0}, item->expr, out);
}
