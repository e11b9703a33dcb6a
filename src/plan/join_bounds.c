// Reads a comparison as a bound on the difference of two times, however it is spelled. Both of its
// sides are gathered in one sum, which must come to a time of each input and a constant.
#include "plan/join_bounds.h"

#include <math.h>

// What 1 counts for in a sum. It leaves room for decimals, and for a count of any unit of time.
#define ONE ((wr_i128)WR_US_PER_DAY * 1000)

// What tells the two times apart: a join's inputs, or with no join, which column is the right one.
typedef struct {
    const wr_rel *node;
    const wr_column *right;
} divide;

typedef struct {
    const wr_planner *p;
    divide by;
    int abs_sign; // what abs(x) is read as: x or -x, since it is at least both

    const wr_expr *times[2];
    wr_i128 weights[2];
    wr_i128 constant; // the least that it can be
    uint32_t abs_count;
    bool inexact;
} sum;

static wr_i128 magnitude(wr_i128 value) {
    return value < 0 ? -value : value;
}

static bool add_product(sum *s, wr_i128 amount, wr_i128 weight) {
    const wr_i128 most = (wr_i128)1 << 120;
    if (weight && magnitude(amount) > most / magnitude(weight)) return false;
    s->constant += amount * weight;
    return magnitude(s->constant) <= most;
}

static bool add_constant(sum *s, const wr_value *value, wr_i128 weight) {
    if (value->null) return false;
    if (value->type.kind == WR_DOUBLE) {
        double micros = round(value->as.f64 * WR_US_PER_SECOND);
        if (micros / WR_US_PER_SECOND != value->as.f64) micros += weight > 0 ? -1 : 1;
        s->inexact = true;
        return fabs(micros) < (double)WR_LENGTH_MAX && weight % WR_US_PER_SECOND == 0 &&
               add_product(s, (int64_t)micros, weight / WR_US_PER_SECOND);
    }
    if (value->type.kind == WR_DECIMAL) {
        for (uint32_t digit = 0; digit < value->type.scale; digit++, weight /= 10) {
            if (weight % 10) return false;
        }
        return add_product(s, value->as.i128, weight);
    }
    if (wr_kind_is_i64(value->type.kind)) return add_product(s, value->as.i64, weight);
    if (value->type.kind != WR_INTERVAL) return false;
    const wr_gap length = wr_gap_of_length(value);
    s->inexact |= length.least != length.most;
    return wr_gap_has_least(length) && wr_gap_has_most(length) &&
           add_product(s, weight > 0 ? length.least : length.most, weight);
}

static unsigned sides_of(const sum *s, const wr_expr *time) {
    if (s->by.node) return wr_join_sides(s->p, s->by.node, time);
    if (time->kind != WR_EXPR_COLUMN) return WR_READS_BOTH;
    return wr_column_read_by(s->p, time) == s->by.right ? WR_READS_RIGHT : WR_READS_LEFT;
}

static bool add_time(sum *s, const wr_expr *time, wr_i128 weight) {
    const unsigned sides = sides_of(s, time);
    const uint32_t side = sides == WR_READS_RIGHT;
    if (!wr_kind_is_i64(time->type.kind) || sides != 1U << side || s->times[side]) return false;
    s->times[side] = time;
    s->weights[side] = weight;
    return true;
}

static bool add(sum *s, const wr_expr *expr, wr_i128 weight);

// date_diff() counts the boundaries between two times, which is within one of their difference.
static bool add_date_diff(sum *s, const wr_expr *call, wr_i128 weight) {
    static const struct {
        const char *one, *many;
        int64_t micros;
    } units[] = {{"millisecond", "milliseconds", 1000},
                 {"second", "seconds", WR_US_PER_SECOND},
                 {"minute", "minutes", WR_US_PER_MINUTE},
                 {"hour", "hours", WR_US_PER_HOUR},
                 {"day", "days", WR_US_PER_DAY}};
    const wr_expr *unit = call->args[0];
    if (unit->kind != WR_EXPR_CONSTANT || unit->constant.null) return false;
    const wr_str name = wr_text_str(&unit->constant.as.text);
    for (size_t i = 0; i < WR_COUNT(units); i++) {
        if (!wr_name_equal(name, wr_str_of(units[i].one)) &&
            !wr_name_equal(name, wr_str_of(units[i].many)))
            continue;
        const wr_i128 per_micro = weight / units[i].micros;
        s->inexact = true;
        return weight % units[i].micros == 0 && add_product(s, -1, magnitude(weight)) &&
               add(s, call->args[2], per_micro) && add(s, call->args[1], -per_micro);
    }
    return false;
}

static bool add_cast(sum *s, const wr_expr *cast, wr_i128 weight) {
    const wr_type from = cast->args[0]->type, to = cast->type;
    if (from.kind == WR_DATE && to.kind == WR_TIMESTAMP)
        return magnitude(weight) <= ONE && add(s, cast->args[0], weight * WR_US_PER_DAY);
    const bool widens =
        to.kind == WR_DECIMAL &&
        (from.kind == WR_BIGINT || (from.kind == WR_DECIMAL && from.scale <= to.scale));
    return widens ? add(s, cast->args[0], weight) : add_time(s, cast, weight);
}

// Seconds in another unit, as in epoch(b.ts - a.ts) / 60.
static bool add_scaled(sum *s, const wr_expr *call, wr_i128 weight) {
    const bool divides = wr_expr_is_call(call, "/");
    const uint32_t at = divides || call->args[0]->kind != WR_EXPR_CONSTANT;
    const wr_expr *constant = call->args[at];
    if (constant->kind != WR_EXPR_CONSTANT || constant->type.kind != WR_DOUBLE ||
        constant->constant.null)
        return false;
    const double number = constant->constant.as.f64;
    if (!(number >= 1 && number <= WR_US_PER_SECOND) || number != round(number)) return false;
    const int64_t factor = (int64_t)number;
    s->inexact = true;
    return divides ? weight % factor == 0 && add(s, call->args[0], weight / factor)
                   : magnitude(weight) <= ONE && add(s, call->args[!at], weight * factor);
}

static bool add(sum *s, const wr_expr *expr, wr_i128 weight) {
    if (expr->kind == WR_EXPR_CONSTANT) return add_constant(s, &expr->constant, weight);
    if (wr_expr_is_call(expr, "+"))
        return add(s, expr->args[0], weight) && add(s, expr->args[1], weight);
    if (wr_expr_is_call(expr, "-"))
        return (expr->arg_count == 1 || add(s, expr->args[0], weight)) &&
               add(s, expr->args[expr->arg_count - 1], -weight);
    if (wr_expr_is_call(expr, "abs")) {
        s->abs_count++;
        return weight > 0 && add(s, expr->args[0], weight * s->abs_sign);
    }
    if (wr_expr_is_call(expr, "epoch")) {
        s->inexact = true;
        return weight % WR_US_PER_SECOND == 0 && add(s, expr->args[0], weight / WR_US_PER_SECOND);
    }
    if (expr->type.kind == WR_DOUBLE && (wr_expr_is_call(expr, "*") || wr_expr_is_call(expr, "/")))
        return add_scaled(s, expr, weight);
    if (wr_expr_is_call(expr, "date_diff")) return add_date_diff(s, expr, weight);
    return wr_expr_is_call(expr, "cast") ? add_cast(s, expr, weight) : add_time(s, expr, weight);
}

// ---- Comparisons

typedef struct {
    wr_planner *p;
    divide by;
    const wr_expr *times[2];
    bool as_timestamp[2]; // a DATE that is compared with one
    wr_gap gap;
    bool inexact;
} reading;

static wr_i128 divide_down(wr_i128 value, wr_i128 divisor) {
    return value / divisor - (value % divisor < 0);
}

// Takes in that the sum is below zero, or unless it is `strict`, zero.
static bool narrow(reading *r, sum *s, bool strict) {
    if (!s->times[0] || !s->times[1]) return false;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_kind own = s->times[side]->type.kind, other = s->times[!side]->type.kind;
        r->as_timestamp[side] = own == WR_DATE && other == WR_TIMESTAMP;
        if (r->as_timestamp[side] && s->weights[side] % WR_US_PER_DAY) return false;
        if (r->as_timestamp[side]) s->weights[side] /= WR_US_PER_DAY;
        if (own == WR_BIGINT && other != WR_BIGINT) return false;
    }
    if (s->weights[0] != -s->weights[1]) return false;

    const wr_i128 room = -s->constant - (strict && !s->inexact);
    const wr_i128 limit = divide_down(room, magnitude(s->weights[1]));
    if (magnitude(limit) > WR_LENGTH_MAX) return false;
    if (s->weights[1] > 0) {
        r->gap.most = WR_MIN(r->gap.most, (int64_t)limit);
    } else {
        r->gap.least = WR_MAX(r->gap.least, (int64_t)-limit);
    }
    r->times[0] = s->times[0];
    r->times[1] = s->times[1];
    return true;
}

static void read_at_most(reading *r, const wr_expr *low, const wr_expr *high, bool strict) {
    for (int abs_sign = 1; abs_sign >= -1; abs_sign -= 2) {
        sum s = {.p = r->p, .by = r->by, .abs_sign = abs_sign};
        const bool understood = add(&s, low, ONE) && add(&s, high, -ONE) && narrow(r, &s, strict);
        r->inexact |= !understood || s.inexact || s.abs_count > 1;
        if (!s.abs_count) return;
    }
}

static void read_comparison(reading *r, const wr_expr *call, bool negated) {
    static const struct {
        const char *name;
        bool ascending, strict;
    } orders[] = {{"<", true, true}, {"<=", true, false}, {">", false, true}, {">=", false, false}};
    if (wr_expr_is_call(call, negated ? "<>" : "=")) {
        read_at_most(r, call->args[0], call->args[1], false);
        read_at_most(r, call->args[1], call->args[0], false);
    }
    for (size_t i = 0; i < WR_COUNT(orders); i++) {
        if (!wr_expr_is_call(call, orders[i].name)) continue;
        const bool ascending = orders[i].ascending != negated;
        read_at_most(r, call->args[!ascending], call->args[ascending], orders[i].strict != negated);
    }
}

// ---- Conditions

static void read_condition(reading *r, const wr_expr *condition, bool negated);

static bool has_same_times(const reading *a, const reading *b) {
    return b->times[0] && wr_expr_equal(a->times[0], b->times[0]) &&
           wr_expr_equal(a->times[1], b->times[1]);
}

static bool has_watermarks(const reading *r) {
    if (!r->by.node) return false;
    for (uint32_t side = 0; side < 2; side++) {
        wr_column *column = r->times[side] ? wr_column_behind(r->p, r->times[side]) : NULL;
        const wr_column *origin = column ? wr_join_origin(r->by.node, column, side) : NULL;
        if (!origin || (!origin->timing &&
                        !wr_join_has_keyed_time(r->p, r->by.node->inputs.items[side], origin)))
            return false;
    }
    return true;
}

// Either all the parts hold, or just one; and then a bound must be one that each of them gives.
static void read_parts(reading *r, const wr_expr *call, bool negated) {
    const bool all_hold = wr_expr_is_call(call, negated ? "or" : "and");
    const reading blank = *r;
    for (uint32_t i = 0; i < call->arg_count; i++) {
        reading part = blank;
        read_condition(&part, call->args[i], negated);
        if (i == 0 || (all_hold && (!r->times[0] || has_watermarks(&part) > has_watermarks(r)))) {
            *r = part;
        } else if (r->times[0] && has_same_times(r, &part)) {
            r->gap = all_hold ? wr_gap_within_both(r->gap, part.gap)
                              : wr_gap_around_both(r->gap, part.gap);
        } else if (!all_hold) {
            *r = blank;
        }
    }
    if (!wr_gap_has_least(r->gap) && !wr_gap_has_most(r->gap)) *r = blank;
    r->inexact = true;
}

static void read_condition(reading *r, const wr_expr *condition, bool negated) {
    if (wr_expr_is_call(condition, "not")) {
        read_condition(r, condition->args[0], !negated);
    } else if (wr_expr_is_call(condition, "and") || wr_expr_is_call(condition, "or")) {
        read_parts(r, condition, negated);
    } else {
        read_comparison(r, condition, negated);
    }
}

static bool is_date_of_timestamp(const wr_expr *time) {
    return wr_expr_is_call(time, "cast") && time->type.kind == WR_DATE &&
           time->args[0]->type.kind == WR_TIMESTAMP;
}

// Dates of timestamps are read as time buckets, so that the timestamps keep their watermarks.
static bool count_days_in_micros(reading *r) {
    if (!r->times[0] || !is_date_of_timestamp(r->times[0]) || !is_date_of_timestamp(r->times[1]))
        return true;
    const wr_gap gap =
        wr_gap_of((wr_i128)r->gap.least * WR_US_PER_DAY, (wr_i128)r->gap.most * WR_US_PER_DAY);
    r->inexact |= wr_gap_has_least(gap) != wr_gap_has_least(r->gap) ||
                  wr_gap_has_most(gap) != wr_gap_has_most(r->gap);
    r->gap = gap;
    const wr_expr *day = wr_expr_quoted(&r->p->builder, WR_STR("day"));
    for (uint32_t side = 0; side < 2; side++)
        r->times[side] = WR_CALL(r->p, "date_trunc", day, r->times[side]->args[0]);
    return r->times[0] && r->times[1];
}

bool wr_join_find_bound(wr_planner *p, wr_rel *node, const wr_expr *conjunct, wr_join_bound *out) {
    reading r = {.p = p, .by.node = node, .gap = WR_ANY_GAP};
    if (!wr_expr_is_volatile(conjunct)) read_condition(&r, conjunct, false);
    if (!count_days_in_micros(&r)) return false;
    *out = (wr_join_bound){.gap = r.gap, .exact = !r.inexact};
    for (uint32_t side = 0; r.times[0] && side < 2; side++) {
        const wr_expr *time = wr_join_below(p, node, r.times[side]);
        if (r.as_timestamp[side]) time = wr_expr_coerce(&p->builder, time, WR_TYPE(WR_TIMESTAMP));
        out->columns[side] = wr_column_for(p, time, (wr_str){0}, &wr_join_of(node)->computed[side]);
        if (!out->columns[side]) return false;
    }
    return wr_planner_spend(p, conjunct->size);
}

bool wr_find_bound_on_columns(wr_planner *p, const wr_expr *conjunct, wr_join_bound *out) {
    *out = (wr_join_bound){.gap = WR_ANY_GAP};
    wr_columns read;
    wr_set_start(p, &read);
    if (!wr_set_add_inputs(p, &read, conjunct)) return false;
    for (size_t i = 0; i < read.count && !out->columns[0]; i++) {
        wr_column *right = read.items[i];
        if (!wr_kind_is_i64(right->type.kind)) continue;
        reading r = {.p = p, .by.right = right, .gap = WR_ANY_GAP};
        read_condition(&r, conjunct, false);
        if (r.times[0] && r.times[0]->type.kind == right->type.kind)
            *out = (wr_join_bound){{wr_column_read_by(p, r.times[0]), right}, r.gap, !r.inexact};
        if (!wr_planner_spend(p, conjunct->size)) return false;
    }
    return true;
}
