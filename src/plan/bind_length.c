// Constants that shape a query: lengths of time, counts of rows, and the watermarks made of them.
#include "plan/binder.h"

const wr_expr *wr_bind_constant(const wr_scope *scope, const wr_ast_expr *ast, wr_kind if_quoted) {
    wr_planner *p = scope->binder->p;
    const wr_expr *value = wr_bind_expr(scope, ast);
    if (value && value->flexible)
        value =
            wr_planner_placed(p, wr_expr_coerce(&p->builder, value, WR_TYPE(if_quoted)), ast->at);
    if (!value || value->kind == WR_EXPR_CONSTANT) return value;
    return WR_REFUSE(p, ast->at, "Write a literal, or a parameter such as ${name}.",
                     "%s needs a constant that can be worked out before the query starts",
                     scope->clause);
}

static bool check_least(const wr_scope *scope, const wr_ast_expr *ast, int64_t value,
                        int64_t least) {
    if (value >= least) return true;
    return WR_REFUSE(scope->binder->p, ast->at, "Give it a larger value.", "%s %s", scope->clause,
                     least ? "must be more than zero" : "cannot be negative");
}

static bool check_size(const wr_scope *scope, const wr_ast_expr *ast, wr_i128 size) {
    if (size >= -WR_LENGTH_MAX && size <= WR_LENGTH_MAX) return true;
    return WR_REFUSE(scope->binder->p, ast->at, "Give it a smaller value.", "%s is too large",
                     scope->clause);
}

static const char *kind_of_value(const wr_value *value, wr_type_label *label) {
    *label = wr_type_name(value->type);
    return value->null ? "NULL" : label->text;
}

bool wr_bind_row_count(const wr_scope *scope, const wr_ast_expr *ast, int64_t least, int64_t *out) {
    const wr_expr *count = wr_bind_constant(scope, ast, WR_BIGINT);
    if (!count) return false;
    wr_type_label label;
    if (count->type.kind != WR_BIGINT || count->constant.null)
        return WR_REFUSE(scope->binder->p, ast->at, "Write a number of rows, such as 10.",
                         "%s needs a whole number, not %s", scope->clause,
                         kind_of_value(&count->constant, &label));
    // So many rows never come, and the bound leaves room to add two counts.
    *out = WR_MIN(count->constant.as.i64, WR_LENGTH_MAX);
    return check_least(scope, ast, *out, least);
}

static bool refuse_length(const wr_scope *scope, const wr_ast_expr *ast, const wr_column *time,
                          const wr_value *value) {
    wr_planner *p = scope->binder->p;
    const wr_quoted name = wr_quote(wr_column_name(p, time));
    wr_type_label label;
    if (time->type.kind != WR_BIGINT)
        return WR_REFUSE(p, ast->at, "Give it a unit, as in 5 SECONDS or 1 DAY.",
                         "%s needs a duration, not %s, since %s is a %s", scope->clause,
                         kind_of_value(value, &label), name.text, wr_type_name(time->type).text);
    return WR_REFUSE(p, ast->at,
                     "Write it in the column's own units. If the column counts from 1970, declare "
                     "it as TIMESTAMP, or convert it with to_timestamp(seconds) or "
                     "epoch_ms(millis) in a computed column or a subquery.",
                     "%s needs a plain whole number, not %s, since %s is a BIGINT", scope->clause,
                     kind_of_value(value, &label), name.text);
}

static wr_i128 fixed_micros(wr_interval interval) {
    return (wr_i128)interval.days * WR_US_PER_DAY + interval.micros;
}

bool wr_bind_length(const wr_scope *scope, const wr_ast_expr *ast, const wr_column *time,
                    wr_length *out) {
    wr_planner *p = scope->binder->p;
    const wr_kind kind = time->type.kind;
    const wr_expr *length = wr_bind_constant(scope, ast, kind == WR_BIGINT ? kind : WR_INTERVAL);
    if (!length) return false;
    const wr_value *value = &length->constant;
    *out = (wr_length){0};

    // A plain number counts days on a DATE. Zero is the same in any unit.
    if (!value->null && value->type.kind == WR_BIGINT && (kind != WR_TIMESTAMP || !value->as.i64)) {
        out->ticks = value->as.i64;
        return check_size(scope, ast, out->ticks);
    }
    if (value->null || value->type.kind != WR_INTERVAL || kind == WR_BIGINT)
        return refuse_length(scope, ast, time, value);

    const wr_i128 micros = fixed_micros(value->as.interval);
    const int64_t tick_us = kind == WR_DATE ? WR_US_PER_DAY : 1;
    if (!check_size(scope, ast, micros)) return false;
    if (micros % tick_us)
        return WR_REFUSE(p, ast->at, "Write it in days, or cast the column to TIMESTAMP.",
                         "%s must be whole days, since %s is a DATE", scope->clause,
                         wr_quote(wr_column_name(p, time)).text);
    *out = (wr_length){(int64_t)micros / tick_us, value->as.interval.months};
    return true;
}

static bool refuse_months(const wr_scope *scope, const wr_ast_expr *ast) {
    return WR_REFUSE(scope->binder->p, ast->at, "Write it in days.",
                     "%s cannot be in months or years, whose lengths vary", scope->clause);
}

bool wr_bind_ticks(const wr_scope *scope, const wr_ast_expr *ast, const wr_column *time,
                   int64_t least, int64_t *out) {
    wr_length length;
    if (!wr_bind_length(scope, ast, time, &length)) return false;
    *out = length.ticks;
    return length.months ? refuse_months(scope, ast) : check_least(scope, ast, *out, least);
}

bool wr_bind_micros(const wr_scope *scope, const wr_ast_expr *ast, int64_t least, int64_t *out) {
    const wr_expr *length = wr_bind_constant(scope, ast, WR_INTERVAL);
    if (!length) return false;
    wr_type_label label;
    if (length->type.kind != WR_INTERVAL || length->constant.null)
        return WR_REFUSE(scope->binder->p, ast->at, "Give it a unit, as in 5 SECONDS.",
                         "%s needs a duration, not %s", scope->clause,
                         kind_of_value(&length->constant, &label));
    if (length->constant.as.interval.months) return refuse_months(scope, ast);
    const wr_i128 micros = fixed_micros(length->constant.as.interval);
    *out = (int64_t)micros;
    return check_size(scope, ast, micros) && check_least(scope, ast, *out, least);
}

bool wr_check_time_type(wr_planner *p, wr_str name, wr_type type, wr_str at) {
    if (wr_kind_is_i64(type.kind)) return true;
    const char *hint =
        type.kind == WR_DOUBLE || type.kind == WR_DECIMAL
            ? "If it counts from 1970, declare it as TIMESTAMP, or convert it with "
              "to_timestamp(seconds) or epoch_ms(millis) in a computed column or a subquery."
            : "Declare it as one of those, or convert it with CAST or strptime(text, format) in a "
              "computed column or a subquery.";
    return WR_REFUSE(p, at, hint, "%s is %s, but a time must be TIMESTAMP, DATE or BIGINT",
                     wr_quote(name).text, wr_type_name(type).text);
}

static bool names_column(const wr_ast_expr *ast, wr_ast_name column) {
    return ast->kind == WR_AST_NAME && ast->parts.count == 1 &&
           wr_name_equal(ast->parts.items[0].text, column.text);
}

// The d of `AS ts - d`, or NULL for `AS ts`.
static bool find_slack(wr_planner *p, const wr_ast_watermark *ast, const wr_ast_expr **slack) {
    const wr_ast_expr *as = ast->as;
    *slack = ast->slack;
    if (!as || names_column(as, ast->column)) return true;
    if (as->kind != WR_AST_CALL || !wr_str_equal(as->name.text, WR_STR("-")) ||
        as->args.count != 2 || !names_column(as->args.items[0], ast->column))
        return WR_REFUSE(p, as->at, "Write AS ts - INTERVAL '5' SECOND, or SLACK 5 SECONDS.",
                         "a watermark must be its column, %s, less a constant",
                         wr_quote(ast->column.text).text);
    *slack = as->args.items[1];
    return true;
}

static bool bind_percentile(const wr_scope *scope, const wr_ast_expr *ast, double *out) {
    wr_planner *p = scope->binder->p;
    const wr_expr *value = wr_bind_constant(scope, ast, WR_DOUBLE);
    if (value)
        value =
            wr_planner_placed(p, wr_expr_coerce(&p->builder, value, WR_TYPE(WR_DOUBLE)), ast->at);
    if (!value) return false;
    *out = value->kind == WR_EXPR_CONSTANT && !value->constant.null ? value->constant.as.f64 : 0;
    if (*out > 0 && *out <= 100) return true;
    return WR_REFUSE(p, ast->at, "Give the share of rows to wait for, as in 99 PERCENT.",
                     "SLACK ADAPTIVE needs a percentage above 0 and at most 100");
}

const wr_watermark_spec *wr_bind_watermark(wr_binder *b, wr_catalog catalog,
                                           const wr_ast_watermark *ast, const wr_column *time) {
    wr_planner *p = b->p;
    wr_watermark_spec spec = {.by_rows = ast->by_rows,
                              .ignores_rows = ast->is_punctuated,
                              .max_jump = -1,
                              .max_ahead_us = -1,
                              .idle_us = -1};
    const wr_ast_expr *slack;
    if (!find_slack(p, ast, &slack)) return NULL;

    wr_scope scope = wr_scope_of(b, catalog, "SLACK", NULL);
    if (slack && !(ast->adapts    ? bind_percentile(&scope, slack, &spec.percentile)
                   : ast->by_rows ? wr_bind_row_count(&scope, slack, 0, &spec.slack)
                                  : wr_bind_ticks(&scope, slack, time, 0, &spec.slack)))
        return NULL;
    scope.clause = "MAX JUMP";
    if (ast->max_jump && !wr_bind_ticks(&scope, ast->max_jump, time, 0, &spec.max_jump))
        return NULL;
    scope.clause = "MAX AHEAD";
    if (ast->max_ahead && time->type.kind == WR_BIGINT)
        return WR_REFUSE(p, ast->max_ahead->at, "Use MAX JUMP, or make the column a TIMESTAMP.",
                         "MAX AHEAD compares times with the clock, but %s is a BIGINT",
                         wr_quote(wr_column_name(p, time)).text);
    if (ast->max_ahead && !wr_bind_micros(&scope, ast->max_ahead, 0, &spec.max_ahead_us))
        return NULL;
    scope.clause = "IDLE";
    if (ast->idle && !wr_bind_micros(&scope, ast->idle, 1, &spec.idle_us)) return NULL;
    return wr_planner_copy(p, &spec, sizeof spec);
}
