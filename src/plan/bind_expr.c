// Scalar expressions, and the SQL functions that are inlined into them.
#include "data/parse.h"
#include "expr/decimal.h"
#include "expr/extension.h"
#include "plan/bind_over.h"
#include "plan/bind_parameter.h"
#include "plan/bind_resample.h"
#include "plan/bind_session.h"
#include "plan/bind_subquery.h"

bool wr_bind_text(wr_planner *p, const wr_ast_expr *ast, wr_str *out) {
    *out = ast->kind == WR_AST_PARAMETER ? ast->parameter->value : ast->text;
    if (wr_ast_is_unbound(ast))
        return WR_REFUSE(p, ast->at, "Write the value itself.",
                         "the statement cannot be described without the parameter %s",
                         wr_quote(ast->parameter->name.text).text);
    if (ast->kind != WR_AST_PARAMETER || !ast->parameter->null) return true;
    return WR_REFUSE(p, ast->at, "Give it a value.", "the parameter %s cannot be NULL here",
                     wr_quote(ast->parameter->name.text).text);
}

static const wr_expr *bind_duration(wr_planner *p, const wr_ast_expr *ast) {
    if (wr_ast_is_unbound(ast->args.items[0])) return wr_bind_unbound_duration(p, ast);
    wr_str text;
    if (!wr_bind_text(p, ast->args.items[0], &text)) return NULL;
    text = wr_str_trim(text);
    if (ast->unit != WR_AST_NO_UNIT) {
        double amount;
        if (!wr_parse_double(text, &amount))
            return WR_REFUSE(p, ast->args.items[0]->at, "Write a duration like 5 SECONDS.",
                             "%s is not a number of %s", wr_quote(text).text,
                             wr_ast_unit_name(ast->unit));
        wr_buffer whole = wr_planner_buffer(p);
        wr_buffer_add(&whole, text);
        wr_buffer_printf(&whole, " %s", wr_ast_unit_name(ast->unit));
        text.size = whole.size;
        if (!(text.data = wr_planner_keep(p, &whole))) return NULL;
    }
    wr_value value = {.type = WR_TYPE(WR_INTERVAL)};
    if (wr_parse_interval(text, &value.as.interval)) return wr_expr_constant(&p->builder, value);
    return WR_REFUSE(p, ast->at, "Write a duration like 5 SECONDS or INTERVAL '1 day 2 hours'.",
                     "%s is not a duration, or is too long for one", wr_quote(text).text);
}

bool wr_bind_arguments(const wr_scope *scope, const wr_ast_expr *call, wr_exprs *out) {
    for (size_t i = 0; i < call->args.count; i++) {
        const wr_expr *arg = wr_bind_expr(scope, call->args.items[i]);
        if (!arg || !WR_ADD(scope->binder->p, out, arg)) return false;
    }
    return true;
}

static bool check_argument_count(wr_planner *p, const wr_ast_statement *function,
                                 const wr_ast_expr *call) {
    const size_t count = function->columns.count;
    if (call->args.count == count) return true;
    return WR_REFUSE(p, call->at, "Give it one value for each argument in its CREATE FUNCTION.",
                     "the function %s takes %zu argument%s, not %zu",
                     wr_quote(function->name.text).text, count, count == 1 ? "" : "s",
                     call->args.count);
}

static wr_scope function_scope(const wr_scope *caller, const wr_definition *definition,
                               const wr_expr *const *arguments) {
    wr_scope body = *caller;
    body.catalog = definition->before;
    body.function = definition->statement;
    body.arguments = arguments;
    body.inlining = true;
    return body;
}

static const wr_expr *inline_function(const wr_scope *scope, const wr_definition *definition,
                                      const wr_ast_expr *call) {
    wr_planner *p = scope->binder->p;
    const wr_ast_statement *function = definition->statement;
    wr_exprs args = {0};
    if (!check_argument_count(p, function, call) || !wr_bind_arguments(scope, call, &args))
        return NULL;
    for (size_t i = 0; i < args.count; i++) {
        const wr_type type = function->columns.items[i].type;
        if (type.kind == WR_NULL) continue;
        args.items[i] = wr_expr_coerce(&p->builder, args.items[i], type);
        if (!wr_planner_placed(p, args.items[i], call->args.items[i]->at)) return NULL;
    }
    const wr_scope body = function_scope(scope, definition, args.items);
    return wr_bind_expr(&body, function->body);
}

static bool is_source_function(wr_str name) {
    return wr_name_equal(name, WR_STR("row_seq")) || wr_name_equal(name, WR_STR("arrival_time"));
}

// For names that users bring from other systems, where a near spelling would mislead.
static const char *advice_on(wr_str name) {
    static const char *const advice[][2] = {
        {"unnest", "UNNEST goes in FROM: FROM s CROSS JOIN UNNEST(array) AS t(x)."},
        {"json_array_elements", "Write FROM s CROSS JOIN UNNEST(array) AS t(x)."},
        {"count_if", "Write count(*) FILTER (WHERE condition)."},
        {"len", "Write length(text), or json_array_length(array)."},
        {"json_extract", "Write a dotted path such as a.b.c, or use -> and ->>."},
        {"json_value", "Write a dotted path such as a.b.c, or use -> and ->>."},
        {"date_add", "Add a duration: ts + INTERVAL '1 day'."},
        {"date_format", "Write strftime(ts, '%Y-%m-%d') or to_char(ts, 'YYYY-MM-DD')."},
        {"timestampdiff", "Write date_diff('second', from, to), or subtract the times."},
        {"to_timestamp_ltz", "Write to_timestamp(seconds) or epoch_ms(millis)."},
        {"proctime", "Declare a column of the stream: t AS arrival_time()."},
        {"today", "Write current_date."},
        {"mode", "Count each value in a subquery, and take arg_max(value, count)."},
    };
    for (size_t i = 0; i < WR_COUNT(advice); i++) {
        if (wr_name_equal(name, wr_str_of(advice[i][0]))) return advice[i][1];
    }
    return NULL;
}

static bool check_builtin(wr_planner *p, wr_catalog catalog, const wr_ast_expr *call) {
    const wr_str name = call->name.text;
    if (call->is_operator || wr_expr_is_function(name) ||
        wr_extensions_function_kind(p->builder.extensions, name))
        return true;
    if (is_source_function(name))
        return WR_REFUSE(p, call->at,
                         "Give it a column of its own in CREATE STREAM, with no arguments: "
                         "t AS arrival_time(), or n AS row_seq().",
                         "%s can only define a column of a stream", wr_quote(name).text);
    const char *advice = wr_needs_session(call) ? "Only a query that a client of `weir serve` runs "
                                                  "once has it, and no standing query or function."
                                                : advice_on(name);
    if (advice)
        return WR_REFUSE(p, call->name.at, advice, "there is no function %s", wr_quote(name).text);
    wr_suggestion suggestion = {.wanted = name};
    wr_catalog_suggest(catalog, WR_CATALOG_FUNCTIONS, &suggestion);
    wr_aggregate_suggest(&suggestion);
    wr_expr_suggest_function(&suggestion);
    wr_extensions_suggest_function(p->builder.extensions, &suggestion);
    wr_planner_refuse(p, call->name.at,
                      "Define it with CREATE FUNCTION before its first use. A function cannot "
                      "call itself. That of an extension needs --load.",
                      "there is no function %s", wr_quote(name).text);
    wr_error_suggest(p->err, &suggestion);
    return false;
}

static bool check_scalar_syntax(wr_planner *p, const wr_ast_expr *call) {
    const char *part = call->star          ? "*"
                       : call->distinct    ? "DISTINCT"
                       : call->filter      ? "FILTER"
                       : call->order.count ? "ORDER BY"
                                           : NULL;
    if (!part) return true;
    return WR_REFUSE(p, call->at, "Remove it, or call an aggregate such as count or sum.",
                     "%s is not an aggregate, so it cannot take %s", wr_quote(call->name.text).text,
                     part);
}

static const wr_definition *find_function(wr_catalog catalog, const wr_ast_expr *call) {
    return call->is_operator ? NULL
                             : wr_catalog_find(catalog, WR_CATALOG_FUNCTIONS, call->name.text);
}

static bool is_aggregate(const wr_planner *p, const wr_ast_expr *call, wr_aggregate_order *needs) {
    return !call->is_operator && call->name.text.data[0] != '$' &&
           wr_extensions_find_aggregate(p->builder.extensions, call->name.text, needs);
}

// Its digits alone are too many for a BIGINT.
static bool is_least_bigint(const wr_ast_expr *call) {
    return call->is_operator && wr_str_equal(call->name.text, WR_STR("-")) &&
           call->args.count == 1 && call->args.items[0]->kind == WR_AST_NUMBER &&
           wr_str_equal(call->args.items[0]->text, WR_STR("9223372036854775808"));
}

// Whether it is CASE x, and several WHENs compare with that.
static bool shares_operand(const wr_ast_expr *call) {
    if (!call->is_operator || call->args.count <= 3 ||
        !wr_str_equal(call->name.text, WR_STR("case")))
        return false;
    const wr_ast_exprs *first = &call->args.items[0]->args, *second = &call->args.items[2]->args;
    return first->count && second->count && first->items[0] == second->items[0];
}

// A volatile operand is bound once, so that every WHEN sees the same value.
static bool bind_whens(const wr_scope *scope, const wr_ast_expr *call, wr_exprs *out) {
    wr_planner *p = scope->binder->p;
    const wr_expr *operand = NULL;
    for (size_t i = 0; i + 1 < call->args.count; i += 2) {
        const wr_ast_expr *test = call->args.items[i];
        if (!operand || !wr_expr_is_volatile(operand))
            operand = wr_bind_expr(scope, test->args.items[0]);
        const wr_expr *value = operand ? wr_bind_expr(scope, test->args.items[1]) : NULL;
        const wr_expr *is_equal =
            value ? wr_planner_placed(p, WR_CALL(p, "=", operand, value), test->at) : NULL;
        const wr_expr *result = is_equal ? wr_bind_expr(scope, call->args.items[i + 1]) : NULL;
        if (!result || !WR_ADD(p, out, is_equal) || !WR_ADD(p, out, result)) return false;
    }
    const wr_expr *otherwise = wr_bind_expr(scope, call->args.items[call->args.count - 1]);
    return otherwise && WR_ADD(p, out, otherwise);
}

static const wr_expr *bind_call(const wr_scope *scope, const wr_ast_expr *call) {
    wr_planner *p = scope->binder->p;
    if (is_least_bigint(call)) return wr_planner_bigint(p, INT64_MIN);
    if (call->is_operator && wr_str_equal(call->name.text, WR_STR("$in array")))
        return wr_bind_in_array(scope, call);
    const wr_definition *function = find_function(scope->catalog, call);
    wr_aggregate_order needs;
    if (function ? call->over != NULL : wr_is_over_call(call) || wr_is_stateful_call(p, call))
        return wr_bind_over(scope, call);
    if (!function && is_aggregate(p, call, &needs)) return wr_bind_aggregate(scope, call, needs);
    if (!function && wr_is_interpolate(call)) return wr_bind_interpolate(scope, call);
    if (!function && !wr_extensions_function_kind(p->builder.extensions, call->name.text) &&
        wr_is_session_function(scope, call))
        return check_scalar_syntax(p, call) ? wr_bind_session_function(scope, call) : NULL;
    if (!function && !check_builtin(p, scope->catalog, call)) return NULL;
    if (!check_scalar_syntax(p, call)) return NULL;
    if (function) return inline_function(scope, function, call);

    wr_exprs args = {0};
    if (!(shares_operand(call) ? bind_whens : wr_bind_arguments)(scope, call, &args)) return NULL;
    if (!wr_settle_unbound_arguments(p, call->name.text, &args)) return NULL;
    return wr_expr_call(&p->builder, call->name.text, args.items, (uint32_t)args.count);
}

static const wr_expr *bind_cast(const wr_scope *scope, const wr_ast_expr *ast) {
    const wr_expr *in = wr_bind_expr(scope, ast->args.items[0]);
    wr_type type = ast->type;
    if (in && ast->any_scale && (in->type.kind == WR_DECIMAL || in->type.kind == WR_BIGINT))
        type.scale = in->type.scale;
    wr_type own;
    if (in && ast->any_scale && in->flexible && in->kind == WR_EXPR_CONSTANT &&
        !in->constant.null &&
        wr_decimal_type_of_text(wr_str_trim(wr_text_str(&in->constant.as.text)), &own))
        type.scale = own.scale;
    return wr_expr_cast(&scope->binder->p->builder, in, type, ast->lenient);
}

static const wr_expr *bind_node(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    switch (ast->kind) {
    case WR_AST_NULL: return wr_planner_null(p, WR_TYPE(WR_NULL));
    case WR_AST_BOOLEAN: return wr_planner_boolean(p, ast->truth);
    case WR_AST_NUMBER: return wr_expr_number(&p->builder, ast->text);
    case WR_AST_STRING: return wr_expr_quoted(&p->builder, ast->text);
    case WR_AST_PARAMETER: return wr_bind_parameter(p, ast->parameter);
    case WR_AST_DEFAULT:
        return WR_REFUSE(p, ast->at, "Write the value itself.", "DEFAULT cannot stand here");
    case WR_AST_NAME: return wr_bind_name(scope, ast);
    case WR_AST_CAST: return bind_cast(scope, ast);
    case WR_AST_DURATION: return bind_duration(p, ast);
    case WR_AST_CALL: return bind_call(scope, ast);
    case WR_AST_SCALAR_QUERY:
    case WR_AST_EXISTS:
    case WR_AST_ANY: return wr_bind_subquery(scope, ast);
    default: return WR_REFUSE(p, ast->at, "Name a column.", "* cannot stand in an expression");
    }
}

// A few calls such as repeat() can fold into far more text than the script has.
static size_t constant_text_size(const wr_expr *expr) {
    const bool is_text = expr->kind == WR_EXPR_CONSTANT && wr_kind_is_text(expr->type.kind);
    return is_text ? expr->constant.as.text.size : 0;
}

const wr_expr *wr_bind_expr(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_binder *b = scope->binder;
    const bool is_literal = ast->kind == WR_AST_NUMBER || ast->kind == WR_AST_STRING;
    const uint64_t work = scope->inlining && !is_literal ? WR_WORK_INLINE : WR_WORK_BIND;
    if (!wr_planner_nest(b->p, b->expr_depth + 1, "expressions", ast->at) ||
        !wr_planner_spend(b->p, work))
        return NULL;
    b->expr_depth++;
    const wr_expr *bound = bind_node(scope, ast);
    b->expr_depth--;
    if (bound && !wr_planner_spend(b->p, constant_text_size(bound))) return NULL;
    return wr_planner_placed(b->p, bound, ast->at);
}

const wr_expr *wr_bind_condition(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    const wr_expr *condition = wr_bind_expr(scope, ast);
    if (!condition) return NULL;
    if (condition->type.kind != WR_BOOLEAN && condition->type.kind != WR_NULL &&
        !condition->flexible)
        return WR_REFUSE(p, ast->at, "Compare it with something, as in x > 0 or x IS NOT NULL.",
                         "%s needs a BOOLEAN, not %s", scope->clause,
                         wr_type_name(condition->type).text);
    return wr_planner_placed(p, wr_expr_coerce(&p->builder, condition, WR_TYPE(WR_BOOLEAN)),
                             ast->at);
}

static bool check_names(const wr_scope *body, const wr_ast_expr *ast) {
    wr_planner *p = body->binder->p;
    if (ast->kind == WR_AST_NAME) return wr_bind_name(body, ast);
    if (ast->query) return wr_bind_subquery(body, ast);
    if (ast->kind == WR_AST_CALL) {
        const wr_definition *callee = find_function(body->catalog, ast);
        wr_aggregate_order needs;
        if (callee ? !check_argument_count(p, callee->statement, ast)
                   : !is_aggregate(p, ast, &needs) && !wr_is_over_call(ast) &&
                         !check_builtin(p, body->catalog, ast))
            return false;
    }
    for (size_t i = 0; i < ast->args.count; i++) {
        if (!check_names(body, ast->args.items[i])) return false;
    }
    for (size_t i = 0; i < ast->order.count; i++) {
        if (!check_names(body, ast->order.items[i].expr)) return false;
    }
    return !ast->filter || check_names(body, ast->filter);
}

bool wr_check_function(wr_binder *b, const wr_definition *definition) {
    // The arguments' types are not known yet. JSON is the one with which any name is right.
    const size_t count = definition->statement->columns.count;
    const wr_expr **arguments = WR_MAKE(b->p, const wr_expr *, count);
    const wr_column *any = wr_column_create(b->p, WR_STR("argument"), WR_TYPE(WR_JSON));
    if (!arguments || !any) return false;
    for (size_t i = 0; i < count; i++) arguments[i] = any->ref;
    const wr_scope caller = wr_scope_of(b, definition->before, "a function", NULL);
    const wr_scope body = function_scope(&caller, definition, arguments);
    return check_names(&body, definition->statement->body);
}
