// A window's geometry: its lengths, its calendar and its offset.
#include "expr/unbound.h"
#include "ops/loop.h"
#include "plan/bind_loop.h"
#include "plan/bind_window.h"

enum { FIRST_MONDAY = -3 }; // 1969-12-29, as for time_bucket

static bool is_in_weeks(const wr_ast_expr *length) {
    if (length->kind == WR_AST_DURATION) {
        if (length->unit != WR_AST_NO_UNIT) return length->unit == WR_AST_WEEK;
        length = length->args.items[0];
    }
    wr_str amount,
        text = length->kind == WR_AST_PARAMETER ? length->parameter->value : length->text;
    return wr_ast_duration_split(text, &amount) == WR_AST_WEEK;
}

static bool bind_zone(wr_window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_expr *ast = w->ast->time_zone;
    const wr_column *time = w->window->time;
    if (time->type.kind == WR_BIGINT)
        return WR_REFUSE(p, ast->at, "Remove it, or make the column a TIMESTAMP.",
                         "TIME ZONE needs a calendar, but %s is a BIGINT",
                         wr_quote(wr_column_name(p, time)).text);
    const wr_expr *name =
        wr_bind_constant(wr_window_clause(w, "TIME ZONE", "TIME ZONE"), ast, WR_TEXT);
    if (!name || wr_expr_stands_for_unbound(name)) return name;
    if (name->type.kind != WR_TEXT || name->constant.null)
        return WR_REFUSE(p, ast->at, "Write TIME ZONE 'Europe/Berlin'.",
                         "TIME ZONE needs the name of a zone");
    const wr_zone *zone;
    wr_status status = wr_zone_load(wr_text_str(&name->constant.as.text), &p->arena, &zone, p->err);
    if (!wr_planner_check(p, status, ast->at)) return false;
    if (time->type.kind == WR_TIMESTAMP) w->window->shape.zone = zone;
    return true;
}

// A range or a slide, in the shape's units.
static bool to_units(const wr_scope *scope, const wr_ast_expr *ast, const wr_windows *shape,
                     wr_length length, int64_t *out) {
    wr_planner *p = scope->binder->p;
    if (shape->unit == WR_UNIT_MONTH && length.ticks)
        return WR_REFUSE(p, ast->at, "Write both lengths in months or years, or both in days.",
                         "%s mixes months with shorter units", scope->clause);
    if (shape->unit == WR_UNIT_DAY && length.ticks % shape->ticks_per_day)
        return WR_REFUSE(p, ast->at,
                         "Remove TIME ZONE. To shift shorter windows, use OFFSET, as in OFFSET 30 "
                         "MINUTES.",
                         "with TIME ZONE, %s must be whole days, weeks or months", scope->clause);
    *out = shape->unit == WR_UNIT_MONTH ? length.months
           : shape->unit == WR_UNIT_DAY ? length.ticks / shape->ticks_per_day
                                        : length.ticks;
    if (*out > 0) return true;
    return WR_REFUSE(p, ast->at, "Give it a larger value.", "%s must be more than zero",
                     scope->clause);
}

static bool bind_offset(wr_window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_window *ast = w->ast;
    wr_windows *shape = &w->window->shape;
    wr_length length = {0};
    if (ast->offset && !wr_bind_length(wr_window_clause(w, "OFFSET", "the offset"), ast->offset,
                                       w->window->time, &length))
        return false;
    if (length.months && shape->unit != WR_UNIT_MONTH)
        return WR_REFUSE(p, ast->offset->at, "Write it in days.",
                         "only windows of months can be shifted by months");

    int64_t offset = length.ticks;
    if (shape->unit == WR_UNIT_DAY) {
        offset = wr_floor_div(length.ticks, shape->ticks_per_day);
        const int64_t period = shape->kind == WR_WINDOW_CUMULATE ? shape->range : shape->slide;
        if (period % 7 == 0 && (is_in_weeks(ast->slide) || (ast->range && is_in_weeks(ast->range))))
            offset += FIRST_MONDAY;
        shape->day_starts_at = wr_floor_mod(length.ticks, shape->ticks_per_day);
    } else if (shape->unit == WR_UNIT_MONTH) {
        if (length.ticks / shape->ticks_per_day / 28)
            return WR_REFUSE(p, ast->offset->at, "Write it in months and days.",
                             "windows of months can be shifted by less than 28 days");
        offset = length.months;
        shape->day_starts_at = length.ticks;
    }
    shape->offset =
        wr_floor_mod(offset, shape->kind == WR_WINDOW_CUMULATE ? shape->range : shape->slide);
    return true;
}

// Like a landmark, a loop with an end that stands still is not limited.
static uint64_t windows_per_row(const wr_windows *shape) {
    const wr_loop *loop = shape->loop;
    if (loop && wr_loop_slides(loop)) return wr_loop_overlap(loop);
    return (uint64_t)((shape->range - 1) / shape->slide) + 1;
}

static bool check_overlap(wr_window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_windows *shape = &w->window->shape;
    if (shape->kind == WR_WINDOW_CUMULATE && shape->range % shape->slide)
        return WR_REFUSE(p, w->ast->range->at, "Write CUMULATE(s, ts, step, size), the step first.",
                         "the size of CUMULATE must be a multiple of its step");
    const uint64_t per_row = windows_per_row(shape);
    const uint64_t limit = p->options->limits.max_windows_per_row;
    if (per_row <= limit) return true;
    return WR_REFUSE(
        p, w->ast->at,
        "Slide further or shorten the range, or raise the setting max_windows_per_row.",
        "each row would be in %" PRIu64 " windows, and the limit is %" PRIu64, per_row, limit);
}

static bool bind_sliding(wr_window_binding *w, wr_window_kind kind) {
    const wr_ast_window *ast = w->ast;
    const wr_ast_expr *range_ast = kind == WR_WINDOW_LANDMARK ? ast->slide : ast->range;
    const wr_column *time = w->window->time;
    const wr_scope range_scope =
        *wr_window_clause(w, kind == WR_WINDOW_LANDMARK ? "SLIDE" : "RANGE", "the window's size");
    const wr_scope slide_scope = *wr_window_clause(w, "SLIDE", "the window's step");
    wr_windows *shape = &w->window->shape;
    wr_length range, slide;
    if (!wr_bind_length(&range_scope, range_ast, time, &range) ||
        !wr_bind_length(&slide_scope, ast->slide, time, &slide) ||
        (ast->time_zone && !bind_zone(w)))
        return false;

    shape->kind = kind;
    shape->unit = range.months || slide.months ? WR_UNIT_MONTH
                  : ast->time_zone             ? WR_UNIT_DAY
                                               : WR_UNIT_TICK;
    shape->ticks_per_day = time->type.kind == WR_TIMESTAMP ? WR_US_PER_DAY : 1;
    return to_units(&range_scope, range_ast, shape, range, &shape->range) &&
           to_units(&slide_scope, ast->slide, shape, slide, &shape->slide) && bind_offset(w) &&
           check_overlap(w);
}

static bool bind_per_row(wr_window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_window *ast = w->ast;
    wr_windows *shape = &w->window->shape;
    shape->kind = WR_WINDOW_PER_ROW;
    if (!wr_bind_ticks(wr_window_clause(w, "RANGE", "RANGE"), ast->range, w->window->time, 1,
                       &shape->range) ||
        !wr_bind_row_count(wr_window_clause(w, "SLIDE", "SLIDE"), ast->slide, 1, &shape->slide))
        return false;
    if (shape->slide != 1)
        return WR_REFUSE(p, ast->slide->at, "Write SLIDE 1 ROW, or slide by a length of time.",
                         "a range of time can slide by one row, but not by several");
    if (ast->partition_by.count)
        return WR_REFUSE(p, ast->partition_by.items[0]->at,
                         "Use GROUP BY, which gives every group of each row's window.",
                         "PARTITION BY is not supported with SLIDE 1 ROW");
    return true;
}

bool wr_bind_window_shape(wr_window_binding *w) {
    const wr_ast_window *ast = w->ast;
    wr_window *window = w->window;
    wr_windows *shape = &window->shape;
    if (ast->kind == WR_AST_WINDOW_RANGE) return bind_sliding(w, WR_WINDOW_FIXED);
    if (ast->kind == WR_AST_WINDOW_CUMULATE) return bind_sliding(w, WR_WINDOW_CUMULATE);
    if (ast->kind == WR_AST_WINDOW_LANDMARK) return bind_sliding(w, WR_WINDOW_LANDMARK);

    if (ast->offset || ast->time_zone)
        return WR_REFUSE(w->constants.binder->p, (ast->offset ? ast->offset : ast->time_zone)->at,
                         "Remove it.", "%s applies only to windows that slide by a length of time",
                         ast->offset ? "OFFSET" : "TIME ZONE");
    if (ast->kind == WR_AST_WINDOW_PER_ROW) return bind_per_row(w);
    if (ast->loop) return wr_bind_loop(w->constants, ast, window) && check_overlap(w);
    if (ast->kind == WR_AST_WINDOW_SESSION) {
        window->kind = WR_BY_SESSION;
        const wr_scope *gap = wr_window_clause(w, "SESSION", "the session's gap");
        return wr_bind_ticks(gap, ast->range, window->time, 1, &shape->range);
    }
    window->kind = WR_BY_ROWS;
    return wr_bind_row_count(wr_window_clause(w, "ROWS", "ROWS"), ast->range, 1, &shape->range) &&
           wr_bind_row_count(wr_window_clause(w, "SLIDE", "SLIDE"), ast->slide, 1, &shape->slide) &&
           check_overlap(w);
}
