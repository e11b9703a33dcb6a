#include "plan/bind_over.h"

#include "expr/extension.h"

typedef struct {
    const char *name, *usage;
    uint8_t least_args, most_args;
    wr_kind result; // WR_NULL for that of its value
} signature;

static const signature signatures[WR_OVER_AGGREGATE] = {
    [WR_OVER_ROW_NUMBER] = {"row_number", "row_number()", 0, 0, WR_BIGINT},
    [WR_OVER_RANK] = {"rank", "rank()", 0, 0, WR_BIGINT},
    [WR_OVER_DENSE_RANK] = {"dense_rank", "dense_rank()", 0, 0, WR_BIGINT},
    [WR_OVER_PERCENT_RANK] = {"percent_rank", "percent_rank()", 0, 0, WR_DOUBLE},
    [WR_OVER_CUME_DIST] = {"cume_dist", "cume_dist()", 0, 0, WR_DOUBLE},
    [WR_OVER_NTILE] = {"ntile", "ntile(4)", 1, 1, WR_BIGINT},
    [WR_OVER_LAG] = {"lag", "lag(x [, offset [, default]])", 1, 3, WR_NULL},
    [WR_OVER_LEAD] = {"lead", "lead(x [, offset [, default]])", 1, 3, WR_NULL},
    [WR_OVER_FIRST_VALUE] = {"first_value", "first_value(x)", 1, 1, WR_NULL},
    [WR_OVER_LAST_VALUE] = {"last_value", "last_value(x)", 1, 1, WR_NULL},
    [WR_OVER_NTH_VALUE] = {"nth_value", "nth_value(x, n)", 2, 2, WR_NULL},
};

static wr_over_function function_named(wr_str name) {
    wr_over_function function = 0;
    while (function < WR_OVER_AGGREGATE &&
           !wr_name_equal(name, wr_str_of(signatures[function].name)))
        function++;
    return function;
}

bool wr_is_over_call(const wr_ast_expr *call) {
    return call->over ||
           (!call->is_operator && function_named(call->name.text) != WR_OVER_AGGREGATE);
}

bool wr_is_stateful_call(const wr_planner *p, const wr_ast_expr *call) {
    return !call->is_operator &&
           wr_extensions_function_kind(p->builder.extensions, call->name.text) ==
               WR_EXTENSION_STATEFUL;
}

// ---- The function

static bool check_syntax(wr_planner *p, const wr_ast_expr *ast, const signature *wanted) {
    const char *part = ast->star          ? "*"
                       : ast->distinct    ? "DISTINCT"
                       : ast->filter      ? "FILTER"
                       : ast->order.count ? "an ORDER BY of its own"
                                          : NULL;
    const char *hint = wr_planner_text(p, "Write %s OVER (...).", wanted->usage);
    if (!hint) return false;
    if (part) return WR_REFUSE(p, ast->at, hint, "%s cannot take %s", wanted->name, part);
    const size_t count = ast->args.count;
    if (count >= wanted->least_args && count <= wanted->most_args) return true;
    return WR_REFUSE(p, ast->at, hint, "%s cannot take %zu argument%s", wanted->name, count,
                     count == 1 ? "" : "s");
}

// A negative offset looks the other way, and 0 need not look ahead.
static bool bind_shift(const wr_scope *constants, const wr_ast_expr *ast, wr_over_call *call) {
    const wr_expr *offset = wr_bind_constant(constants, ast, WR_BIGINT);
    if (!offset) return false;
    if (offset->type.kind != WR_BIGINT || offset->constant.null || offset->constant.as.i64 > 0)
        return wr_bind_row_count(constants, ast, 0, &call->count);
    call->count = -WR_MAX(offset->constant.as.i64, -WR_LENGTH_MAX);
    call->function = call->function == WR_OVER_LAG && call->count ? WR_OVER_LEAD : WR_OVER_LAG;
    return true;
}

static bool bind_count(const wr_scope *scope, const wr_ast_expr *ast, wr_over_call *call) {
    wr_scope constants = wr_scope_of(scope->binder, scope->catalog, "the offset", NULL);
    constants.function = scope->function, constants.arguments = scope->arguments;
    const wr_ast_exprs *args = &ast->args;
    call->count = 1;
    if (call->function == WR_OVER_LAG || call->function == WR_OVER_LEAD)
        return args->count < 2 || bind_shift(&constants, args->items[1], call);
    if (call->function != WR_OVER_NTILE && call->function != WR_OVER_NTH_VALUE) return true;
    constants.clause = call->function == WR_OVER_NTILE ? "the number of tiles" : "the position";
    return wr_bind_row_count(&constants, args->items[args->count - 1], 1, &call->count);
}

// The value and any default, as one type.
static bool bind_values(const wr_scope *scope, const wr_ast_expr *ast, wr_exprs *values) {
    wr_planner *p = scope->binder->p;
    for (size_t i = 0; i < ast->args.count; i += 2) {
        const wr_expr *value = wr_bind_expr(scope, ast->args.items[i]);
        if (!value || !WR_ADD(p, values, value)) return false;
    }
    wr_type type;
    const wr_status status =
        wr_expr_common_type(&p->builder, values->items, (uint32_t)values->count, &type);
    if (!wr_planner_check(p, status, ast->at)) return false;
    if (type.kind == WR_NULL) type = WR_TYPE(WR_TEXT);
    for (size_t i = 0; i < values->count; i++) {
        if (!(values->items[i] = wr_expr_coerce(&p->builder, values->items[i], type))) return false;
    }
    return true;
}

static bool bind_function(const wr_scope *scope, const wr_ast_expr *ast, wr_over_call *call) {
    wr_planner *p = scope->binder->p;
    const signature *wanted = &signatures[call->function];
    wr_exprs values = {0};
    if (!check_syntax(p, ast, wanted) || !bind_count(scope, ast, call) ||
        (wanted->result == WR_NULL && !bind_values(scope, ast, &values)))
        return false;
    call->ignore_nulls = ast->ignore_nulls && call->count;
    call->call.request = (wr_aggregate_request){.name = wr_str_of(signatures[call->function].name),
                                                .args = values.items,
                                                .arg_count = (uint32_t)values.count};
    const wr_type type = values.count ? values.items[0]->type : WR_TYPE(wanted->result);
    if (!(call->call.result = wr_column_create(p, call->call.request.name, type))) return false;
    call->call.result->is_aggregate = true;
    return true;
}

static bool bind_aggregate(const wr_scope *scope, const wr_ast_expr *ast, wr_over_call *call) {
    wr_planner *p = scope->binder->p;
    wr_aggregate_order needs = WR_ORDER_NONE;
    if (wr_is_stateful_call(p, ast)) {
        const char *name = wr_arena_text(&p->arena, ast->name.text);
        const char *usage = name ? wr_planner_text(p, "%s(...)", name) : NULL;
        if (!wr_planner_got(p, usage) ||
            !check_syntax(p, ast, &(signature){name, usage, 0, UINT8_MAX, WR_NULL}))
            return false;
    } else if (ast->name.text.data[0] == '$' ||
               !wr_extensions_find_aggregate(p->builder.extensions, ast->name.text, &needs)) {
        wr_suggestion suggestion = {.wanted = ast->name.text};
        wr_aggregate_suggest(&suggestion);
        for (size_t i = 0; i < WR_COUNT(signatures); i++)
            wr_suggestion_offer(&suggestion, wr_str_of(signatures[i].name));
        wr_planner_refuse(p, ast->name.at,
                          "OVER follows an aggregate, or a function such as lag or row_number.",
                          "%s cannot take OVER", wr_quote(ast->name.text).text);
        wr_error_suggest(p->err, &suggestion);
        return false;
    }
    wr_aggregation alone = {0};
    if (!wr_bind_aggregate_request(scope, ast, needs, &call->call) ||
        !wr_aggregation_add(p, &alone, call->call))
        return false;
    call->call = alone.calls.items[0];
    return true;
}

// ---- The window

static bool windows_equal(const wr_over_window *a, const wr_over_window *b) {
    if (a->partition.count != b->partition.count || a->order.count != b->order.count) return false;
    for (size_t i = 0; i < a->partition.count; i++) {
        if (!wr_expr_equal(a->partition.items[i], b->partition.items[i])) return false;
    }
    return wr_terms_equal(a->order.items, b->order.items, a->order.count);
}

static wr_over_window *bind_window(const wr_scope *scope, wr_overs *overs, const wr_ast_over *ast,
                                   wr_str at) {
    wr_planner *p = scope->binder->p;
    wr_over_window window = {.at = at};
    for (size_t i = 0; i < ast->partition_by.count; i++) {
        const wr_expr *key = wr_bind_expr(scope, ast->partition_by.items[i]);
        if (!key || !WR_ADD(p, &window.partition, key)) return NULL;
    }
    if (!wr_bind_order(scope, &ast->order, &window.order) ||
        !wr_planner_spend(p, overs->windows.count * WR_WORK_COPY))
        return NULL;
    for (size_t i = 0; i < overs->windows.count; i++) {
        if (windows_equal(&overs->windows.items[i], &window)) return &overs->windows.items[i];
    }
    return WR_ADD(p, &overs->windows, window) ? &overs->windows.items[overs->windows.count - 1]
                                              : NULL;
}

static wr_column *add_call(wr_planner *p, wr_over_calls *calls, const wr_over_call *call) {
    if (!wr_planner_spend(p, calls->count * WR_WORK_COPY)) return NULL;
    for (size_t i = 0; i < calls->count; i++) {
        const wr_over_call *other = &calls->items[i];
        if (wr_rel_calls_equal(&other->call, &call->call) && other->count == call->count &&
            other->ignore_nulls == call->ignore_nulls &&
            wr_frames_equal(&other->frame, &call->frame))
            return other->call.result;
    }
    return WR_ADD(p, calls, *call) ? call->call.result : NULL;
}

// ---- The call

static bool check_place(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    const wr_quoted name = wr_quote(ast->name.text);
    if (!ast->over && wr_is_stateful_call(p, ast)) {
        if (scope->overs && !scope->in_aggregate) return true;
        return WR_REFUSE(p, ast->at,
                         "It belongs in the select list, QUALIFY or ORDER BY. To filter by it, use "
                         "QUALIFY; to go on from it, a subquery.",
                         "%s cannot use the stateful function %s",
                         scope->in_aggregate ? "an aggregate" : scope->clause, name.text);
    }
    if (!ast->over)
        return WR_REFUSE(p, ast->at,
                         "Add OVER (PARTITION BY k ORDER BY t). In a group or a window, use "
                         "first(x), last(x) or arg_max(x, by).",
                         "%s needs OVER", name.text);
    if (!scope->overs)
        return WR_REFUSE(p, ast->at,
                         "Such functions belong in the select list, QUALIFY and ORDER BY. To "
                         "filter by one, use QUALIFY; to go on from one, a subquery.",
                         "%s cannot use %s with OVER", scope->clause, name.text);
    if (scope->function && ast->over->base.text.size)
        return WR_REFUSE(p, ast->over->base.at, "Write the window out, with its arguments.",
                         "a function cannot use the named windows of a query");
    if (scope->in_aggregate)
        return WR_REFUSE(p, ast->at, "Compute it in a subquery.",
                         "an aggregate cannot hold %s with OVER", name.text);
    return true;
}

static wr_column *bind_call(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    wr_overs *overs = scope->overs;
    wr_scope inner = *scope;
    inner.overs = NULL;
    inner.clause = "a function with OVER";
    // In the select list, the keys are not known yet, so a name is a column wherever there is one.
    inner.columns_first = !scope->aliases_allowed;
    inner.aliases = overs->aliases;
    inner.aliases_allowed = true;

    wr_over_call call = {.function = function_named(ast->name.text)};
    wr_ast_over over;
    if (!(call.function == WR_OVER_AGGREGATE ? bind_aggregate(&inner, ast, &call)
                                             : bind_function(&inner, ast, &call)) ||
        !wr_resolve_window(p, overs->query, ast->over ? ast->over : &(wr_ast_over){0}, &over))
        return NULL;
    const bool is_stateful = wr_is_stateful_call(p, ast);
    if (is_stateful && over.frame.unit != WR_AST_NO_FRAME)
        return WR_REFUSE(p, ast->at, "Remove it: the function sees each row of its partition once.",
                         "the stateful function %s cannot take a frame",
                         wr_quote(ast->name.text).text);
    wr_over_window *window = bind_window(&inner, overs, &over, ast->at);
    if (!window || !wr_bind_frame(scope, &over.frame, &window->order, &call.frame)) return NULL;
    if (!wr_over_has_frame(call.function)) call.frame = (wr_frame){0};
    if (is_stateful) call.frame = (wr_frame){.unit = WR_FRAME_ROWS, .start.unbounded = true};
    return add_call(p, &window->calls, &call);
}

const wr_expr *wr_bind_over(const wr_scope *scope, const wr_ast_expr *call) {
    wr_planner *p = scope->binder->p;
    if (!check_place(scope, call)) return NULL;
    wr_overs *overs = scope->overs;
    if (!wr_planner_spend(p, overs->uses.count)) return NULL;
    for (size_t i = 0; !scope->function && i < overs->uses.count; i++) {
        if (overs->uses.items[i].ast == call) return overs->uses.items[i].result->ref;
    }
    wr_column *result = bind_call(scope, call);
    return result && WR_ADD(p, &overs->uses, (wr_over_use){call, result}) ? result->ref : NULL;
}
