// A ROUTE is a chain. Each link computes one test for the rows that no earlier test took, and two
// filters part them by its value. So a test is evaluated at most once for a row, and a branch does
// not depend on the tests after its own.
#include "plan/bind_route.h"

#include "base/hash.h"

typedef struct wr_bound_route {
    const wr_ast_route *ast;
    wr_relation rows;
    wr_rels branches; // one for each test, and then the rest
} wr_bound_route;

// No part of the statement can name one of its own branches.
static bool find_catalog(wr_planner *p, const wr_definition *branch, wr_catalog *out) {
    *out = branch->before;
    while (out->newest && out->newest->statement->route == branch->statement->route)
        *out = out->newest->before;
    return wr_planner_spend(p, branch->statement->branch);
}

static bool bind_input(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    if (!wr_bind_from(b, names, ast, from)) return false;
    if (from->window && from->window->bracket)
        return WR_REFUSE(b->p, ast->bracket ? ast->bracket->at : ast->at,
                         "Put the window on a branch, or route a subquery that has it.",
                         "the input of ROUTE cannot have a window that slides");
    if (from->window && !wr_from_form_window(b->p, from)) return false;
    *from = (wr_from){.rows = from->rows};
    return true;
}

static wr_rel *keep(wr_planner *p, wr_rel *input, const wr_expr *condition) {
    wr_exprs conjuncts = {0};
    return condition && WR_ADD(p, &conjuncts, condition) ? wr_rel_filter(p, input, conjuncts)
                                                         : NULL;
}

static bool bind_chain(wr_binder *b, wr_namespace names, wr_bound_route *route) {
    wr_planner *p = b->p;
    wr_from from = {0};
    if (!bind_input(b, names, route->ast->from, &from)) return false;
    const wr_scope scope = wr_scope_of(b, names.catalog, "a test of ROUTE", &from);
    wr_rel **rest = &from.rows.node;
    for (size_t i = 0; i < route->ast->tests.count; i++) {
        const wr_expr *test = wr_bind_condition(&scope, route->ast->tests.items[i]);
        const wr_expr *holds = WR_CALL(p, "is true", test);
        const char *name = holds ? wr_planner_text(p, "route_test_%zu", i + 1) : NULL;
        const wr_column *taken = name ? wr_rel_compute(p, rest, holds, wr_str_of(name)) : NULL;
        wr_rel *branch = taken ? keep(p, *rest, taken->ref) : NULL;
        if (!branch || !WR_ADD(p, &route->branches, branch) ||
            !(*rest = keep(p, *rest, WR_CALL(p, "not", taken->ref))))
            return false;
    }
    route->rows = from.rows;
    return WR_ADD(p, &route->branches, *rest);
}

static const wr_bound_route *bind_route(wr_binder *b, const wr_definition *branch) {
    wr_planner *p = b->p;
    const wr_ast_statement *statement = branch->statement;
    const uint64_t hash = wr_hash_word(0, (uintptr_t)statement->at.data);
    WR_EACH_CANDIDATE(&b->routes_by_text, hash, i) {
        assert(i < b->routes.count);
        if (b->routes.items[i]->ast == statement->route) return b->routes.items[i];
    }
    wr_namespace names = {0};
    wr_bound_route *route = WR_MAKE(p, wr_bound_route, 1);
    if (!route || !find_catalog(p, branch, &names.catalog) ||
        !wr_planner_nest(p, b->query_depth + 1, "views and subqueries", statement->name.at))
        return NULL;
    route->ast = statement->route;
    const wr_namespace *around = b->names;
    b->names = &names;
    b->query_depth++;
    const bool ok = bind_chain(b, names, route);
    b->query_depth--;
    b->names = around;
    return ok && WR_ADD(p, &b->routes, route) && wr_planner_index(p, &b->routes_by_text, hash)
               ? route
               : NULL;
}

bool wr_bind_branch(wr_binder *b, const wr_definition *branch, wr_relation *out) {
    const wr_bound_route *route = bind_route(b, branch);
    if (!route) return false;
    wr_from from = {.rows = route->rows};
    from.rows.node = route->branches.items[branch->statement->branch];
    const wr_ast_query all_columns = {.kind = WR_AST_NESTED, .at = branch->statement->name.at};
    return wr_bind_select(b, branch->before, &all_columns, &from, out);
}
