// How far apart two times of one row can be, such as a window's start and its end.
#include "ops/loop.h"
#include "plan/join_bounds.h"

// A calendar's days and months vary, and its zone's offset changes by less than a day in all.
enum { MONTH_DAYS_MIN = 28, MONTH_DAYS_MAX = 31, ZONE_SHIFT_HOURS_MAX = 25 };

static bool is_near(wr_i128 ticks) {
    return ticks >= -WR_LENGTH_MAX && ticks <= WR_LENGTH_MAX;
}

wr_gap wr_gap_of(wr_i128 least, wr_i128 most) {
    return (wr_gap){is_near(least) ? (int64_t)least : INT64_MIN,
                    is_near(most) ? (int64_t)most : INT64_MAX};
}

wr_gap wr_gap_sum(wr_gap a, wr_gap b) {
    return wr_gap_of((wr_i128)a.least + b.least, (wr_i128)a.most + b.most);
}

wr_gap wr_gap_negated(wr_gap gap) {
    return wr_gap_of(-(wr_i128)gap.most, -(wr_i128)gap.least);
}

wr_gap wr_gap_of_length(const wr_value *length) {
    if (length->null) return WR_ANY_GAP;
    if (length->type.kind != WR_INTERVAL) return wr_gap_of(length->as.i64, length->as.i64);
    const wr_interval interval = length->as.interval;
    const wr_i128 fixed = (wr_i128)interval.days * WR_US_PER_DAY + interval.micros;
    const wr_i128 shortest = (wr_i128)interval.months * MONTH_DAYS_MIN * WR_US_PER_DAY;
    const wr_i128 longest = (wr_i128)interval.months * MONTH_DAYS_MAX * WR_US_PER_DAY;
    return wr_gap_of(fixed + WR_MIN(shortest, longest), fixed + WR_MAX(shortest, longest));
}

// ---- Windows

static wr_gap length_of_window(const wr_window *window) {
    const wr_windows *shape = &window->shape;
    if (shape->loop && wr_loop_slides(shape->loop)) {
        const int64_t length = shape->loop->high.ticks - shape->loop->low.ticks;
        return wr_gap_of(length, length);
    }
    if (window->kind != WR_BY_TIME ||
        (shape->kind != WR_WINDOW_FIXED && shape->kind != WR_WINDOW_CUMULATE))
        return WR_ANY_GAP;
    wr_i128 least = shape->kind == WR_WINDOW_FIXED ? shape->range : shape->slide;
    wr_i128 most = shape->range;
    if (shape->unit == WR_UNIT_TICK) return wr_gap_of(least, most);
    if (!is_near(most * shape->ticks_per_day)) return WR_ANY_GAP;
    if (shape->unit == WR_UNIT_MONTH) least *= MONTH_DAYS_MIN, most *= MONTH_DAYS_MAX;
    const int64_t shift = shape->zone ? ZONE_SHIFT_HOURS_MAX * WR_US_PER_HOUR : 0;
    return wr_gap_of(WR_MAX(least * shape->ticks_per_day - shift, 0),
                     most * shape->ticks_per_day + shift);
}

// NULL unless the node that made the column is a window, and the column one of its bounds.
static const wr_window *window_of(const wr_column *column) {
    return column->bound != WR_NOT_A_BOUND && column->home ? column->home->window : NULL;
}

// The window's end less the bound.
static wr_gap gap_to_end(const wr_column *bound) {
    const wr_window *window = window_of(bound);
    if (bound->bound == WR_WINDOW_START) return length_of_window(window);
    if (bound->bound == WR_WINDOW_END || window->shape.loop) return (wr_gap){0, 0};
    return length_of_window(window).least > INT64_MIN ? (wr_gap){1, 1} : (wr_gap){0, 1};
}

// ---- Columns

static bool rounds_down(const wr_expr *call) {
    return wr_expr_is_call(call, "time_bucket") || wr_expr_is_call(call, "date_bin") ||
           wr_expr_is_call(call, "date_trunc");
}

// The value of an expression through which a watermark passes, less that of its column.
static wr_gap shift_of(const wr_expr *expr) {
    if (expr->kind == WR_EXPR_COLUMN) return (wr_gap){0, 0};
    uint32_t varying = 0;
    while (expr->args[varying]->kind == WR_EXPR_CONSTANT) varying++;
    if (expr->args[varying]->type.kind != expr->type.kind) return WR_ANY_GAP;
    const wr_gap inner = shift_of(expr->args[varying]);
    if (rounds_down(expr)) return wr_gap_sum(inner, (wr_gap){INT64_MIN, 0});
    const bool adds = wr_expr_is_call(expr, "+");
    if (!adds && !wr_expr_is_call(expr, "-")) return WR_ANY_GAP;
    const wr_gap length = wr_gap_of_length(&expr->args[!varying]->constant);
    return wr_gap_sum(inner, adds ? length : wr_gap_negated(length));
}

// The column of the same row that this one was made from, or NULL; *gap is this one less that.
static const wr_column *parent_of(const wr_planner *p, const wr_column *column, wr_gap *gap) {
    if (column->home && column->home->kind == WR_REL_EXPAND) {
        const wr_window *window = column->home->window;
        const wr_i128 longest = length_of_window(window).most;
        const int open_end = !window->shape.loop; // a loop's windows hold their ends
        *gap = column->bound == WR_WINDOW_START ? wr_gap_of(open_end - longest, 0)
               : column->bound == WR_WINDOW_END ? wr_gap_of(open_end, longest)
                                                : wr_gap_of(0, longest - open_end);
        return window->time;
    }
    const wr_column *parent = column->definition ? wr_column_behind(p, column->definition) : NULL;
    if (parent) *gap = shift_of(column->definition);
    return parent;
}

static wr_gap gap_in_branches(wr_planner *p, const wr_column *base, const wr_column *column) {
    wr_gap all = wr_gap_between(p, base->branches[0], column->branches[0]);
    for (size_t i = 1; i < base->home->inputs.count; i++)
        all = wr_gap_around_both(all, wr_gap_between(p, base->branches[i], column->branches[i]));
    return all;
}

wr_gap wr_gap_between(wr_planner *p, const wr_column *base, const wr_column *column) {
    p->work++;
    if (base == column) return (wr_gap){0, 0};
    if (base->type.kind != column->type.kind) return WR_ANY_GAP;
    if (base->home && base->home == column->home) {
        if (base->twin_of && column->twin_of && base->side == column->side)
            return wr_gap_between(p, base->twin_of, column->twin_of);
        if (base->branches && column->branches) return gap_in_branches(p, base, column);
        if (window_of(base) && window_of(column))
            return wr_gap_sum(gap_to_end(base), wr_gap_negated(gap_to_end(column)));
    }
    // The newer of the two could have been made from the other, but not the reverse.
    wr_gap from_parent = WR_ANY_GAP, from_base_parent = WR_ANY_GAP;
    const wr_column *parent = parent_of(p, column, &from_parent);
    const wr_column *base_parent = parent_of(p, base, &from_base_parent);
    if (parent && (!base_parent || column->id > base->id))
        return wr_gap_sum(wr_gap_between(p, base, parent), from_parent);
    if (!base_parent) return WR_ANY_GAP;
    return wr_gap_sum(wr_gap_between(p, base_parent, column), wr_gap_negated(from_base_parent));
}

// A source's column has a watermark of its own, even if it is computed from another that has one.
static const wr_column *watermark_parent(const wr_planner *p, const wr_column *column,
                                         wr_gap *gap) {
    return column->source.watermark ? NULL : parent_of(p, column, gap);
}

bool wr_on_time_with(wr_planner *p, const wr_column *base, const wr_column *column) {
    p->work++;
    if (base == column) return true;
    if (base->home && base->home == column->home) {
        if (window_of(base) && window_of(column)) return true;
        if (base->branches && column->branches) {
            bool in_all = true;
            for (size_t i = 0; in_all && i < base->home->inputs.count; i++)
                in_all = wr_on_time_with(p, base->branches[i], column->branches[i]);
            return in_all;
        }
    }
    wr_gap gap = WR_ANY_GAP;
    const wr_column *parent = watermark_parent(p, column, &gap);
    const wr_column *base_parent = watermark_parent(p, base, &gap);
    const bool is_shifted = base_parent && gap.least == gap.most && !window_of(base);
    if (parent && (!is_shifted || column->id > base->id)) return wr_on_time_with(p, base, parent);
    return is_shifted && wr_on_time_with(p, base_parent, column);
}
