// Brackets and window table functions: their bounds, and the nodes that form them.
#include "plan/bind_window.h"

#include "plan/bind_cql.h"
#include "plan/bind_loop.h"

// A table function's column replaces an older one of that name. A bracket's only hides it, and
// leaves it its table's name.
static bool displace(wr_relation *rows, wr_str name, bool bracket) {
    bool any = false;
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column named = rows->columns.items[i];
        bool clashes = wr_name_equal(named.name, name);
        any |= clashes;
        named.shadowed |= clashes;
        if (!clashes || bracket) rows->columns.items[kept++] = named;
    }
    rows->columns.count = kept;
    return any && bracket;
}

static bool name_bounds(wr_planner *p, wr_window *window, wr_str table, wr_relation *rows) {
    static const char *const names[] = {"window_start", "window_end", "window_time"};
    const wr_type type = window->time ? window->time->type : WR_TYPE(WR_BIGINT);
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        const wr_str name = wr_str_of(names[i]);
        wr_column *bound = wr_column_create(p, name, type);
        if (!bound || !WR_ADD(p, &window->bounds, bound)) return false;
        bound->bound = (wr_window_bound)i;
        bound->never_null = i != WR_WINDOW_START || window->shape.kind != WR_WINDOW_LANDMARK;
        wr_named_column named = {.name = name, .column = bound, .not_in_star = window->bracket};
        if (!displace(rows, name, window->bracket)) named.table = table;
        if (!WR_ADD(p, &rows->columns, named)) return false;
    }
    wr_forget_searched_names(p);
    return true;
}

bool wr_bind_window(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast, bool bracket,
                    wr_str table, wr_from *from) {
    wr_planner *p = b->p;
    if (from->window && from->window->bracket)
        return WR_REFUSE(p, ast->at, "Put the first window in a subquery or a view.",
                         "this input already has a window");
    if (from->window && !wr_from_form_window(p, from)) return false;
    if (!wr_rel_check_grows(p, from->rows.node, "a window", ast->at)) return false;
    *from = (wr_from){.rows = from->rows};

    wr_window_binding w = {wr_scope_of(b, catalog, NULL, NULL), ast, WR_MAKE(p, wr_window, 1)};
    if (!w.window) return false;
    w.window->bracket = bracket;
    const wr_rel *as_named = from->rows.node;
    if (!wr_bind_window_time(&w, from)) return false;
    if (!ast->slide && ast->kind != WR_AST_WINDOW_SESSION)
        return wr_bind_hold(b, catalog, ast, w.window->time, from);
    if (!wr_bind_window_shape(&w) ||
        (ast->timeout && !wr_bind_micros(wr_window_clause(&w, "TIMEOUT", "TIMEOUT"), ast->timeout,
                                         1, &w.window->timeout_us)))
        return false;

    const wr_scope scope = wr_scope_of(b, catalog, "PARTITION BY", from);
    for (size_t i = 0; i < ast->partition_by.count; i++) {
        const wr_expr *key = wr_bind_expr(&scope, ast->partition_by.items[i]);
        if (key && key->is_deferred)
            return WR_REFUSE(p, ast->partition_by.items[i]->at,
                             "Give it a name in a subquery in FROM, and use that.",
                             "a window's PARTITION BY cannot hold a subquery or an outer column");
        if (!wr_group_keys_add(p, &from->partition, key, (wr_str){0})) return false;
    }
    from->window = w.window;
    return name_bounds(p, w.window, table, &from->rows) &&
           wr_find_loop_start(p, w.window, as_named, &from->rows.node);
}

bool wr_window_precedes_where(const wr_window *window) {
    return window->kind == WR_BY_ROWS || (window->kind == WR_BY_SESSION && !window->bracket);
}

bool wr_from_form_window(wr_planner *p, wr_from *from) {
    const wr_window *window = from->window;
    wr_relation *rows = &from->rows;
    if (from->formed) return true;
    from->formed = true;
    if (!window->bracket && window->kind == WR_BY_TIME)
        return (rows->node = wr_rel_expand(p, rows->node, window));

    if (window->kind == WR_BY_ROWS)
        rows->node = wr_rel_in_arrival_order(p, rows->node, rows->time, UINT64_MAX);
    wr_terms order = {0};
    wr_columns keys = {0};
    if (!wr_rel_arrival(p, rows->node, rows->time, &order) ||
        !wr_group_keys_columns(p, &from->partition, &keys) ||
        !(rows->node = wr_rel_collect(p, rows->node, keys, window, order)))
        return false;
    from->number = rows->node->made.items[rows->node->made.count - 1];
    if (window->bracket && window->time) rows->time = window->bounds.items[WR_WINDOW_TIME];
    return true;
}
