// Named windows, and frames.
#include "plan/bind_over.h"

#include <math.h>

// ---- Named windows

// Among the first `count` of the query's; SIZE_MAX if there is none.
static size_t find_named(wr_planner *p, const wr_ast_query *query, size_t count, wr_ast_name name) {
    wr_suggestion suggestion = {.wanted = name.text};
    if (!wr_planner_spend(p, count)) return SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (wr_name_equal(query->windows.items[i]->name.text, name.text)) return i;
    }
    for (size_t i = 0; i < count; i++)
        wr_suggestion_offer(&suggestion, query->windows.items[i]->name.text);
    wr_planner_refuse(p, name.at,
                      "Define it after HAVING, and before any window that builds on it: WINDOW w "
                      "AS (PARTITION BY k ORDER BY t).",
                      "there is no window %s", wr_quote(name.text).text);
    wr_error_suggest(p->err, &suggestion);
    return SIZE_MAX;
}

static bool inherit(wr_planner *p, const wr_ast_over *base, wr_ast_over *over) {
    const bool has_frame = over->frame.unit != WR_AST_NO_FRAME;
    const char *clash = over->partition_by.count                           ? "PARTITION BY"
                        : over->order.count && base->order.count           ? "ORDER BY"
                        : has_frame && base->frame.unit != WR_AST_NO_FRAME ? "frame"
                                                                           : NULL;
    if (clash)
        return WR_REFUSE(p, over->at, "Write the whole window here, or name another.",
                         "a window that builds on %s cannot have its own %s",
                         wr_quote(base->name.text).text, clash);
    over->base = base->base;
    over->partition_by = base->partition_by;
    if (base->order.count) over->order = base->order;
    if (!has_frame) over->frame = base->frame;
    return true;
}

// It can build only on the first `visible` named windows, so there are no cycles.
static bool resolve(wr_planner *p, const wr_ast_query *query, size_t visible, wr_ast_over *over) {
    while (over->base.text.size) {
        visible = find_named(p, query, visible, over->base);
        if (visible == SIZE_MAX || !inherit(p, query->windows.items[visible], over)) return false;
    }
    return true;
}

bool wr_check_named_windows(wr_planner *p, const wr_ast_query *query) {
    for (size_t i = 0; i < query->windows.count; i++) {
        wr_ast_over window = *query->windows.items[i];
        if (!resolve(p, query, i, &window)) return false;
    }
    return true;
}

bool wr_resolve_window(wr_planner *p, const wr_ast_query *query, const wr_ast_over *over,
                       wr_ast_over *out) {
    *out = *over;
    return resolve(p, query, query->windows.count, out);
}

// ---- Frames

static bool refuse_negative(const wr_scope *scope, const wr_ast_expr *ast) {
    return WR_REFUSE(scope->binder->p, ast->at, "Swap PRECEDING and FOLLOWING instead.",
                     "%s cannot be negative", scope->clause);
}

static bool bind_time_offset(const wr_scope *scope, const wr_ast_expr *ast, const wr_expr *term,
                             wr_frame_edge *out) {
    const wr_column *time =
        wr_column_for(scope->binder->p, term, (wr_str){0}, &(wr_definitions){0});
    wr_length length;
    if (!time || !wr_bind_length(scope, ast, time, &length)) return false;
    out->steps = length.ticks;
    out->months = length.months;
    return (length.ticks >= 0 && length.months >= 0) || refuse_negative(scope, ast);
}

static bool bind_number_offset(const wr_scope *scope, const wr_ast_expr *ast, wr_type type,
                               wr_frame_edge *out) {
    wr_planner *p = scope->binder->p;
    const wr_expr *given = wr_bind_constant(scope, ast, WR_DOUBLE);
    if (!given) return false;
    const wr_kind kind = given->type.kind;
    if (given->constant.null || (kind != WR_BIGINT && kind != WR_DECIMAL && kind != WR_DOUBLE))
        return WR_REFUSE(p, ast->at, "Write it in the units of what is ordered by.",
                         "%s needs a number, since ORDER BY has a %s", scope->clause,
                         wr_type_name(type).text);
    if (type.kind == WR_DECIMAL) type.precision = WR_DECIMAL_DIGITS_MAX;
    const wr_expr *offset = wr_expr_cast(&p->builder, given, type, true);
    const wr_expr *exact = offset ? WR_CALL(p, "=", offset, given) : NULL;
    if (!exact) return wr_planner_placed(p, NULL, ast->at);
    if (exact->kind != WR_EXPR_CONSTANT || exact->constant.null || !exact->constant.as.boolean ||
        (type.kind == WR_DOUBLE && !isfinite(offset->constant.as.f64)))
        return WR_REFUSE(p, ast->at, "Round it, or cast what is ordered by.",
                         "%s must be a finite %s", scope->clause, wr_type_name(type).text);
    if (type.kind == WR_DOUBLE) {
        out->real = offset->constant.as.f64;
    } else {
        out->steps = offset->constant.as.i128;
    }
    return !wr_frame_edge_precedes(out) || refuse_negative(scope, ast);
}

static bool bind_range_offset(const wr_scope *scope, const wr_ast_edge *ast, const wr_terms *order,
                              wr_frame_edge *out) {
    wr_planner *p = scope->binder->p;
    if (order->count != 1)
        return WR_REFUSE(p, ast->at, "Order by the one column that the offset measures.",
                         "RANGE with an offset needs exactly one term in ORDER BY");
    const wr_expr *term = order->items[0].expr;
    if (wr_kind_is_i64(term->type.kind)) return bind_time_offset(scope, ast->offset, term, out);
    if (term->type.kind == WR_DOUBLE || term->type.kind == WR_DECIMAL)
        return bind_number_offset(scope, ast->offset, term->type, out);
    return WR_REFUSE(p, ast->at, "Order by a time or a number, or count ROWS instead.",
                     "RANGE cannot measure an offset in %s", wr_type_name(term->type).text);
}

static bool bind_edge(const wr_scope *scope, wr_ast_frame_unit unit, const wr_ast_edge *ast,
                      const wr_terms *order, wr_frame_edge *out) {
    out->unbounded = !ast->offset && ast->kind != WR_AST_CURRENT_ROW;
    if (!ast->offset) return true;
    if (unit == WR_AST_FRAME_RANGE) {
        if (!bind_range_offset(scope, ast, order, out)) return false;
    } else {
        int64_t count;
        if (!wr_bind_row_count(scope, ast->offset, 0, &count)) return false;
        out->steps = count;
    }
    if (ast->kind == WR_AST_PRECEDING)
        *out = (wr_frame_edge){.steps = -out->steps, .months = -out->months, .real = -out->real};
    return true;
}

static bool is_offset(const wr_frame_edge *edge) {
    return wr_frame_edge_follows(edge) || wr_frame_edge_precedes(edge);
}

bool wr_bind_frame(const wr_scope *scope, const wr_ast_frame *ast, const wr_terms *order,
                   wr_frame *out) {
    *out = (wr_frame){.unit = WR_FRAME_GROUPS, .start.unbounded = true};
    if (ast->unit == WR_AST_NO_FRAME) return true;
    if (ast->unit == WR_AST_FRAME_GROUPS && !order->count)
        return WR_REFUSE(scope->binder->p, ast->at, "Add one, or count ROWS instead.",
                         "GROUPS needs an ORDER BY");
    const wr_scope constants = wr_scope_of(scope->binder, scope->catalog, "a frame's offset", NULL);
    if (!bind_edge(&constants, ast->unit, &ast->start, order, &out->start) ||
        !bind_edge(&constants, ast->unit, &ast->end, order, &out->end))
        return false;
    if (ast->unit == WR_AST_FRAME_ROWS) out->unit = WR_FRAME_ROWS;
    if (ast->unit == WR_AST_FRAME_RANGE && (is_offset(&out->start) || is_offset(&out->end)))
        out->unit = WR_FRAME_RANGE;
    return true;
}
