// Calls of aggregate functions. Each becomes a column that the query's grouping will make.
#include "base/hash.h"
#include "expr/extension.h"
#include "plan/bind_resample.h"
#include "plan/bind_subquery.h"

bool wr_check_orderable(wr_planner *p, const wr_expr *expr, wr_str at) {
    if (!wr_expr_is_path(expr) && expr->type.kind != WR_JSON) return true;
    return WR_REFUSE(p, at, "Add a cast, such as a.b::DOUBLE or a.b::TEXT.",
                     "ORDER BY cannot tell whether to compare JSON as numbers or as text");
}

bool wr_bind_order(const wr_scope *scope, const wr_ast_order *order, wr_terms *terms) {
    wr_planner *p = scope->binder->p;
    for (size_t i = 0; i < order->count; i++) {
        const wr_ast_order_term *ast = &order->items[i];
        wr_order_term term = {wr_bind_expr(scope, ast->expr), ast->descending, ast->nulls_first};
        if (!term.expr || !wr_check_orderable(p, term.expr, ast->expr->at) ||
            !WR_ADD(p, terms, term))
            return false;
    }
    return true;
}

// f(fraction) WITHIN GROUP (ORDER BY x) is f(x, fraction).
static bool bind_within_group(const wr_scope *scope, const wr_ast_expr *call, wr_exprs *args) {
    wr_planner *p = scope->binder->p;
    if (!wr_name_equal(call->name.text, WR_STR("percentile_cont")) || call->order.count != 1 ||
        call->args.count != 1)
        return WR_REFUSE(p, call->at, "Write percentile_cont(0.95) WITHIN GROUP (ORDER BY x).",
                         "%s cannot take this WITHIN GROUP", wr_quote(call->name.text).text);
    const wr_expr *value = wr_bind_expr(scope, call->order.items[0].expr);
    const wr_expr *fraction = value ? wr_bind_expr(scope, call->args.items[0]) : NULL;
    if (fraction && call->order.items[0].descending) {
        if (fraction->flexible)
            fraction = wr_expr_coerce(&p->builder, fraction, WR_TYPE(WR_DOUBLE));
        fraction = WR_CALL(p, "-", wr_planner_bigint(p, 1), fraction);
    }
    return fraction && WR_ADD(p, args, value) && WR_ADD(p, args, fraction);
}

static bool add_stream_order(wr_planner *p, const wr_from *from, wr_aggregate_order needs,
                             wr_terms *terms) {
    const wr_relation *rows = &from->rows;
    if (from->resample) return wr_resample_order(p, from, terms);
    if (needs == WR_ORDER_LIST || !rows->time || rows->time_dropped)
        return wr_rel_arrival(p, rows->node, rows->time, terms);
    return WR_ADD(p, terms, (wr_order_term){.expr = rows->time->ref}) &&
           wr_rel_rank(p, rows->node, terms);
}

static bool reads_any(const wr_planner *p, const wr_columns *columns, const wr_exprs *args,
                      const wr_terms *terms) {
    for (size_t i = 0; i < args->count; i++) {
        if (wr_columns_find_in(p, columns, args->items[i])) return true;
    }
    for (size_t i = 0; i < terms->count; i++) {
        if (wr_columns_find_in(p, columns, terms->items[i].expr)) return true;
    }
    return false;
}

// The copies of a row in several windows have one rank, which matters only if they differ.
static bool break_ties_by_window(wr_planner *p, const wr_from *from, const wr_exprs *args,
                                 wr_terms *terms) {
    const wr_window *window = from->window;
    if (!window || window->bracket || from->formed || !reads_any(p, &window->bounds, args, terms))
        return true;
    return WR_ADD(p, terms, (wr_order_term){.expr = window->bounds.items[WR_WINDOW_END]->ref});
}

bool wr_terms_equal(const wr_order_term *a, const wr_order_term *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (a[i].descending != b[i].descending || a[i].nulls_first != b[i].nulls_first ||
            !wr_expr_equal(a[i].expr, b[i].expr))
            return false;
    }
    return true;
}

bool wr_rel_calls_equal(const wr_rel_call *a, const wr_rel_call *b) {
    const wr_aggregate_request *x = &a->request, *y = &b->request;
    if (!wr_name_equal(x->name, y->name) || x->distinct != y->distinct ||
        x->arg_count != y->arg_count || x->order_count != y->order_count ||
        (a->filter && b->filter ? !wr_expr_equal(a->filter, b->filter) : a->filter != b->filter))
        return false;
    for (uint32_t i = 0; i < x->arg_count; i++) {
        if (!wr_expr_equal(x->args[i], y->args[i])) return false;
    }
    return wr_terms_equal(x->order, y->order, x->order_count);
}

static uint64_t hash_call(const wr_rel_call *call) {
    const wr_aggregate_request *request = &call->request;
    uint64_t hash = wr_name_hash(call->filter ? wr_expr_hash(call->filter) : 0, request->name);
    for (uint32_t i = 0; i < request->arg_count; i++)
        hash = wr_hash_word(hash, wr_expr_hash(request->args[i]));
    for (uint32_t i = 0; i < request->order_count; i++)
        hash = wr_hash_word(hash, wr_expr_hash(request->order[i].expr));
    return hash;
}

// As it would be written, without its order or filter: sum(qty).
static const char *name_result(wr_planner *p, const wr_rel_call *call) {
    enum { ARGUMENTS_MAX = 48 };
    wr_buffer name = wr_planner_buffer(p);
    wr_buffer_printf(&name, "%s(%s", call->aggregate->name,
                     call->request.distinct ? "DISTINCT " : "");
    const size_t start = name.size;
    if (!call->request.arg_count) wr_buffer_add_char(&name, '*');
    for (uint32_t i = 0; i < call->request.arg_count; i++) {
        if (i) wr_buffer_add_text(&name, ", ");
        wr_expr_print(&name, call->request.args[i], p->names.items);
    }
    if (name.size > start + ARGUMENTS_MAX) {
        name.size = start;
        wr_buffer_add_text(&name, "...");
    }
    wr_buffer_add_text(&name, call->filter ? ") FILTER (...)" : ")");
    return wr_planner_keep(p, &name);
}

wr_column *wr_aggregation_add(wr_planner *p, wr_aggregation *aggregation, wr_rel_call call) {
    wr_index *index = &aggregation->calls_by_hash;
    while (index->count < aggregation->calls.count) {
        if (!wr_planner_index(p, index, hash_call(&aggregation->calls.items[index->count])))
            return NULL;
    }
    WR_EACH_CANDIDATE(index, hash_call(&call), i) {
        const wr_rel_call *other = &aggregation->calls.items[i];
        if (wr_rel_calls_equal(other, &call)) return other->result;
    }
    call.aggregate = wr_aggregate_bind(&p->builder, &call.request);
    const char *name = call.aggregate ? name_result(p, &call) : NULL;
    call.result = name ? wr_column_create(p, wr_str_of(name), call.aggregate->result) : NULL;
    if (!call.result || !WR_ADD(p, &aggregation->calls, call)) return NULL;
    call.result->is_aggregate = true;
    return call.result;
}

static bool holds_aggregate(const wr_planner *p, const wr_exprs *args, const wr_terms *terms,
                            const wr_expr *filter) {
    bool holds = filter && wr_expr_awaits_aggregate(p, filter);
    for (size_t i = 0; i < args->count; i++) holds |= wr_expr_awaits_aggregate(p, args->items[i]);
    for (size_t i = 0; i < terms->count; i++)
        holds |= wr_expr_awaits_aggregate(p, terms->items[i].expr);
    return holds;
}

static bool check_star(wr_planner *p, const wr_ast_expr *call) {
    bool is_count = wr_name_equal(call->name.text, WR_STR("count"));
    if (call->star && !is_count)
        return WR_REFUSE(p, call->at, "Name a column.", "only count can take *, not %s",
                         wr_quote(call->name.text).text);
    if (is_count && !call->star && !call->args.count)
        return WR_REFUSE(p, call->at, "Write count(*) or count(x).", "count needs an argument");
    return true;
}

static bool check_order(wr_planner *p, const wr_ast_expr *call) {
    if (!call->order.count || !wr_extensions_function_kind(p->builder.extensions, call->name.text))
        return true;
    return WR_REFUSE(p, call->at,
                     "An extension's aggregate takes its rows in any order. Pass it the time as an "
                     "argument, or use a stateful function.",
                     "%s cannot take ORDER BY", wr_quote(call->name.text).text);
}

static bool bind_parts(const wr_scope *scope, const wr_ast_expr *call, wr_aggregate_order needs,
                       wr_exprs *args, wr_terms *order, const wr_expr **filter) {
    if (!check_star(scope->binder->p, call) || !check_order(scope->binder->p, call)) return false;
    if (call->within_group && needs == WR_ORDER_NONE
            ? !bind_within_group(scope, call, args)
            : !wr_bind_arguments(scope, call, args) || !wr_bind_order(scope, &call->order, order))
        return false;
    wr_scope in_filter = *scope;
    in_filter.clause = "FILTER";
    *filter = call->filter ? wr_bind_condition(&in_filter, call->filter) : NULL;
    return *filter || !call->filter;
}

static wr_aggregate_request request_of(const wr_ast_expr *call, wr_aggregate_order needs,
                                       const wr_exprs *args, const wr_terms *order) {
    return (wr_aggregate_request){.name = call->name.text,
                                  .args = args->items,
                                  .arg_count = (uint32_t)args->count,
                                  .distinct = call->distinct,
                                  .order = order->items,
                                  .order_count =
                                      needs == WR_ORDER_NONE ? 0 : (uint32_t)order->count};
}

bool wr_bind_aggregate_request(const wr_scope *scope, const wr_ast_expr *call,
                               wr_aggregate_order needs, wr_rel_call *out) {
    wr_exprs args = {0};
    wr_terms order = {0};
    if (!bind_parts(scope, call, needs, &args, &order, &out->filter)) return false;
    out->request = request_of(call, needs, &args, &order);
    return true;
}

const wr_expr *wr_bind_aggregate(const wr_scope *scope, const wr_ast_expr *call,
                                 wr_aggregate_order needs) {
    wr_planner *p = scope->binder->p;
    const wr_quoted name = wr_quote(call->name.text);
    const wr_expr *outer;
    if (!wr_bind_outer_aggregate(scope, call, &outer)) return NULL;
    if (outer) return outer;
    if (!scope->aggregation)
        return WR_REFUSE(p, call->at,
                         "Aggregates belong in the select list, HAVING and ORDER BY. To filter "
                         "groups, use HAVING.",
                         "%s cannot use the aggregate %s", scope->clause, name.text);
    wr_scope inner = *scope;
    inner.in_aggregate = true;

    wr_exprs args = {0};
    wr_terms order = {0};
    const wr_expr *filter;
    if (!bind_parts(&inner, call, needs, &args, &order, &filter)) return NULL;
    if (holds_aggregate(p, &args, &order, filter))
        return WR_REFUSE(p, call->at, "Compute the inner one in a subquery.",
                         "the aggregate %s cannot hold another aggregate", name.text);
    if (needs != WR_ORDER_NONE && (!add_stream_order(p, scope->from, needs, &order) ||
                                   !break_ties_by_window(p, scope->from, &args, &order)))
        return NULL;
    const wr_rel_call bound = {.request = request_of(call, needs, &args, &order), .filter = filter};
    const wr_column *result = wr_aggregation_add(p, scope->aggregation, bound);
    return result ? result->ref : NULL;
}
