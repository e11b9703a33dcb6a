#include "plan/horizon.h"

#include "connect/supply.h"
#include "expr/limits_of_time.h"
#include "plan/cql.h"
#include "plan/identity.h"
#include "plan/memo.h"
#include "plan/over.h"
#include "runtime/source_state.h"

#define NOT_YET_KNOWN INT64_MIN

enum { DAYS_IN_LONGEST_MONTH = 31 };

// What is asked of a column, as things stood when a step was started.
typedef struct {
    uint32_t asker;
    bool of_watermark; // and not of the rows
} question;

static const wr_expr *trace(wr_horizons *h, question q, const wr_rel *rows,
                            const wr_column *column);

static wr_memo *memo_at(const wr_horizons *h, uint32_t step) {
    return h->network->steps.items[step].memo;
}

static uint32_t main_step(const wr_horizons *h, const wr_rel *node) {
    uint32_t at = node->step;
    while (h->network->steps.items[at].helps) at = h->network->nodes.items[at].inputs[0];
    return at;
}

// Without checkpoints there are no memos.
static uint64_t birth_of(const wr_horizons *h, uint32_t step) {
    return memo_at(h, step) ? memo_at(h, step)->born : 0;
}

static bool is_older(const wr_horizons *h, const wr_rel *node, uint32_t asker) {
    return birth_of(h, main_step(h, node)) < birth_of(h, asker);
}

static bool may_have_missed(const wr_horizons *h, uint32_t step) {
    return birth_of(h, step) || h->network->steps.items[step].starts_late;
}

// ---- Limits

static const wr_expr *built(wr_horizons *h, const wr_expr *limit) {
    h->failed |= !limit;
    return limit && limit->kind == WR_EXPR_CONSTANT && limit->constant.null ? NULL : limit;
}

static const wr_expr *constant(wr_horizons *h, wr_type type, int64_t ticks) {
    return built(h, wr_expr_time(&h->p->builder, type, ticks));
}

const wr_expr *wr_horizon_after(wr_horizons *h, const wr_expr *limit, int64_t ticks) {
    return limit ? built(h, wr_expr_time_after(&h->p->builder, limit, ticks)) : NULL;
}

const wr_expr *wr_horizon_later(wr_horizons *h, const wr_expr *a, const wr_expr *b) {
    if (!a || !b) return a ? a : b;
    return built(h, WR_CALL(h->p, "greatest", a, b));
}

static const wr_expr *earlier(wr_horizons *h, const wr_expr *a, const wr_expr *b) {
    return a && b ? built(h, WR_CALL(h->p, "least", a, b)) : NULL;
}

// ---- Sources

bool wr_source_starts_late(const wr_rel_source *source) {
    return source->options && source->options->supply && source->options->supply->missed.rows;
}

// The rows are the same under any watermark that the column had.
static wr_start start_as_saved(const wr_memo *source, const wr_column *column) {
    const wr_saved_node *saved = source->saved;
    wr_start start = {saved->id, wr_timed_print_of(column), NOT_YET_KNOWN, WR_NO_WATERMARK};
    for (size_t i = 0; saved->summary_count && i < source->watermarks.count; i++) {
        const uint64_t watermark = source->watermarks.items[i];
        wr_saved_times times;
        if (source->timed_columns.items[i] != column->fingerprint ||
            !wr_source_saved_times(saved->summaries[0], watermark, &times))
            continue;
        start.largest = WR_MAX(start.largest, times.largest);
        if (watermark == start.watermark)
            start.promised = saved->ended ? INT64_MAX : times.promised;
    }
    return start;
}

// NULL if no row had been read.
static wr_start *find_start(wr_horizons *h, uint32_t asker, const wr_saved_node *source,
                            const wr_column *column) {
    wr_memo *memo = memo_at(h, asker);
    for (size_t i = 0; i < memo->starts.count; i++) {
        wr_start *start = &memo->starts.items[i];
        if (start->source == source->id && start->watermark == wr_timed_print_of(column))
            return start;
    }
    if (h->network->nodes.items[asker].saved || !source->counts.rows_in) return NULL;
    const bool added =
        WR_ADD(h->p, &memo->starts, start_as_saved(wr_memo_of(h->p, source), column));
    h->failed |= !added;
    return added ? &memo->starts.items[memo->starts.count - 1] : NULL;
}

static const wr_expr *await_first_time(wr_horizons *h, const wr_rel *source,
                                       const wr_column *column) {
    size_t at = 0;
    while (source->needed.items[at] != column) at++;
    int64_t **first = &source->source->columns[at].first_time;
    if (!*first) *first = wr_planner_copy(h->p, &(int64_t){NOT_YET_KNOWN}, sizeof **first);
    return built(h, *first ? wr_expr_time_to_come(&h->p->builder, column->type, *first) : NULL);
}

// Of the rows that a database's stream had before the first that the source ever read.
static const wr_expr *before_source(wr_horizons *h, const wr_rel *source, const wr_column *column) {
    if (!wr_source_starts_late(source->source)) return NULL;
    const wr_missed *missed = &source->source->options->supply->missed;
    const wr_column *original = column->original ? column->original : column;
    if (original->source.kind == WR_COLUMN_ROW_SEQ)
        return constant(h, column->type, (int64_t)missed->rows - 1);
    if (original->source.kind == WR_COLUMN_ARRIVAL_TIME)
        return constant(h, column->type, missed->arrival_us);
    if (original == source->source->time)
        return missed->time == NOT_YET_KNOWN ? NULL : constant(h, column->type, missed->time);

    const wr_watermark_spec *watermark = column->source.watermark;
    if (watermark && wr_columns_hold(&source->needed, column))
        return wr_horizon_after(h, await_first_time(h, source, column),
                                watermark->by_rows ? 0 : watermark->slack);
    h->is_unknown = true;
    return NULL;
}

static const wr_expr *at_source(wr_horizons *h, question q, const wr_rel *source,
                                const wr_column *column) {
    const wr_saved_node *saved = h->network->nodes.items[source->step].saved;
    if (!saved || source->source->spec.is_table || !is_older(h, source, q.asker)) return NULL;
    const wr_watermark_spec *watermark = column->source.watermark;
    if (!watermark || !wr_columns_hold(&source->needed, column)) {
        h->is_unknown |= saved->counts.rows_in > 0;
        return NULL;
    }
    wr_start *start = find_start(h, q.asker, saved, column);
    if (!start) return NULL;
    if (q.of_watermark)
        return start->promised == WR_NO_WATERMARK ? NULL
                                                  : constant(h, column->type, start->promised);

    const int64_t slack = watermark->by_rows ? 0 : watermark->slack;
    wr_saved_times times;
    if (start->largest == NOT_YET_KNOWN && saved->summary_count &&
        wr_source_saved_times(saved->summaries[0], start->watermark, &times))
        start->largest = wr_add_clamped(times.first, slack);
    return start->largest == NOT_YET_KNOWN
               ? wr_horizon_after(h, await_first_time(h, source, column), slack)
               : constant(h, column->type, start->largest);
}

// ---- Windows

typedef enum { LAST_BEGUN, LAST_CLOSED, FIRST_OPEN } which_window;

static int64_t end_of(const wr_windows *shape, which_window which, int64_t time) {
    time = WR_MIN(WR_MAX(time, 1 - WR_WINDOW_TIME_MAX), WR_WINDOW_TIME_MAX - 1);
    const int64_t unit = wr_windows_unit_of(shape, time), open = wr_windows_end_after(shape, unit);
    const bool is_per_row = shape->kind == WR_WINDOW_PER_ROW;
    const int64_t slide = is_per_row ? 1 : shape->slide;
    if (which != LAST_BEGUN) return which == FIRST_OPEN ? open : open - slide;
    if (shape->kind == WR_WINDOW_LANDMARK) return open;
    if (shape->kind == WR_WINDOW_CUMULATE) return wr_windows_start(shape, open) + shape->range;
    return wr_windows_end_after(shape, unit + shape->range) - slide;
}

// A day of the calendar may have 25 hours.
static int64_t longest_span(const wr_windows *shape) {
    const int64_t units = WR_MAX(shape->range, shape->slide);
    if (shape->unit == WR_UNIT_TICK) return units;
    const wr_i128 days = (wr_i128)units * (shape->unit == WR_UNIT_DAY ? 1 : DAYS_IN_LONGEST_MONTH);
    return (int64_t)WR_MIN((days + (shape->zone != NULL)) * shape->ticks_per_day, WR_LENGTH_MAX);
}

static const wr_expr *bound_of(wr_horizons *h, const wr_window *window, const wr_column *bound,
                               which_window which, const wr_expr *time) {
    if (!time) return NULL;
    const wr_windows *shape = &window->shape;
    h->is_unknown |= shape->loop != NULL; // its ends may depend on the first row
    if (shape->loop) return NULL;
    const int64_t before_end = bound->bound == WR_WINDOW_TIME;
    if (window->kind == WR_BY_SESSION) {
        const int64_t gaps = bound->bound == WR_WINDOW_START ? 1 : 2;
        return wr_horizon_after(h, time,
                                (which == LAST_BEGUN ? gaps * shape->range - 1 : 0) - before_end);
    }
    if (time->kind != WR_EXPR_CONSTANT)
        return wr_horizon_after(
            h, time, bound->bound == WR_WINDOW_START ? 0 : longest_span(shape) - before_end);
    const wr_bounds bounds = wr_windows_bounds(shape, end_of(shape, which, time->constant.as.i64));
    const int64_t values[] = {bounds.start, bounds.end, bounds.time};
    return constant(h, bound->type, values[bound->bound]);
}

// ---- Groupings

// The greatest value of a window's bound or of a key, over the groups that have begun or closed.
static const wr_expr *of_groups(wr_horizons *h, uint32_t asker, const wr_rel *node,
                                const wr_column *column, which_window which) {
    const question q = {asker, which != LAST_BEGUN};
    if (wr_rel_makes(node, column))
        return bound_of(h, node->window, column, which,
                        trace(h, q, wr_rel_input(node), node->window->time));
    return wr_horizon_after(h, trace(h, q, wr_rel_input(node), column),
                            which == LAST_CLOSED ? -1 : 0);
}

// What is missed of an older grouping is what it had given, or what it leaves out itself.
static const wr_expr *at_grouping(wr_horizons *h, question q, const wr_rel *node,
                                  const wr_column *column) {
    if (q.of_watermark) return of_groups(h, q.asker, node, column, FIRST_OPEN);
    const wr_expr *begun = of_groups(h, q.asker, node, column, LAST_BEGUN);
    if (node->kind == WR_REL_EXPAND || !is_older(h, node, q.asker)) return begun;
    const wr_expr *given = earlier(h, begun, of_groups(h, q.asker, node, column, LAST_CLOSED));
    const uint32_t own = main_step(h, node);
    return wr_horizon_later(
        h, given, may_have_missed(h, own) ? of_groups(h, own, node, column, LAST_BEGUN) : NULL);
}

// ---- Frames

int64_t wr_reach_of_frames(const wr_planner *p, const wr_rel *node) {
    if (node->kind != WR_REL_OVER || !node->time || !node->order.count ||
        node->order.items[0].descending ||
        wr_column_read_by(p, node->order.items[0].expr) != node->time)
        return -1;
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    const int64_t day = node->time->type.kind == WR_TIMESTAMP ? WR_US_PER_DAY : 1;
    wr_i128 reach = -1;
    for (size_t i = 0; i < calls->count; i++) {
        const wr_frame *frame = &calls->items[i].frame;
        if (!wr_over_has_frame(calls->items[i].function) || frame->unit != WR_FRAME_RANGE ||
            frame->start.unbounded)
            continue;
        const wr_i128 months = (wr_i128)frame->start.months * DAYS_IN_LONGEST_MONTH * day;
        reach = WR_MAX(reach, WR_MAX(-frame->start.steps, 0) + WR_MAX(-months, 0));
    }
    return (int64_t)WR_MIN(reach, WR_LENGTH_MAX);
}

const wr_expr *wr_horizon_of_frames(wr_horizons *h, const wr_rel *node) {
    const int64_t reach = wr_reach_of_frames(h->p, node);
    if (reach < 0) return NULL;
    return wr_horizon_after(h, wr_horizon_of(h, main_step(h, node), wr_rel_input(node), node->time),
                            reach);
}

// ---- Other nodes

// A row of one input may also have lost a match that the join missed in the other.
static const wr_expr *at_join(wr_horizons *h, question q, const wr_rel *node, wr_column *column) {
    const wr_join *join = wr_join_of(node);
    const wr_expr *limit = NULL;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_column *origin = wr_join_origin(node, column, side);
        if (!origin) continue;
        limit = wr_horizon_later(h, limit, trace(h, q, node->inputs.items[side], origin));
        const wr_join_timing *other = &join->timings[!side];
        if (q.of_watermark || !join->timed || other->latest.column != other->time ||
            other->time->type.kind != column->type.kind)
            continue;
        const wr_expr *missed =
            wr_horizon_of(h, node->step, node->inputs.items[!side], other->time);
        limit = wr_horizon_later(h, limit, wr_horizon_after(h, missed, other->latest.offset));
    }
    return limit;
}

static const wr_expr *put_limit(wr_planner *p, const wr_expr *part, const void *limit) {
    (void)p;
    return part->kind == WR_EXPR_COLUMN ? limit : part;
}

static const wr_expr *at_projection(wr_horizons *h, question q, const wr_rel *node,
                                    const wr_column *column) {
    const wr_column *behind = wr_column_behind(h->p, column->definition);
    h->is_unknown |= !behind;
    const wr_expr *limit = behind ? trace(h, q, wr_rel_input(node), behind) : NULL;
    return limit ? built(h, wr_planner_rewrite(h->p, column->definition, put_limit, limit)) : NULL;
}

const wr_expr *wr_horizon_of_relation(wr_horizons *h, uint32_t asker, const wr_rel *observer) {
    const wr_rels *holds = &wr_observation_of(observer)->sources.holds;
    const wr_expr *limit = NULL;
    for (size_t i = 0; i < holds->count; i++) {
        const wr_rel *hold = holds->items[i];
        const int64_t stay = wr_hold_expires(hold) ? wr_hold_of(hold)->length : 0;
        const wr_expr *missed = wr_horizon_of(h, asker, wr_rel_input(hold), hold->time);
        limit = wr_horizon_later(h, limit, wr_horizon_after(h, missed, stay));
    }
    return limit;
}

static bool closes_by(const wr_rel *node, const wr_column *column) {
    if (wr_rel_makes(node, column))
        return node->window && node->window->time && column->bound != WR_NOT_A_BOUND;
    return node->kind == WR_REL_GROUP &&
           (column == node->time || wr_columns_hold(&node->other_times, column));
}

static const wr_expr *trace(wr_horizons *h, question q, const wr_rel *rows,
                            const wr_column *column) {
    if (h->failed || (h->failed = !wr_planner_spend(h->p, WR_WORK_COPY))) return NULL;
    if (rows->kind == WR_REL_SOURCE)
        return wr_horizon_later(h, at_source(h, q, rows, column),
                                q.of_watermark ? NULL : before_source(h, rows, column));
    if (rows->kind == WR_REL_JOIN) return at_join(h, q, rows, h->p->columns.items[column->id]);
    if (closes_by(rows, column)) return at_grouping(h, q, rows, column);
    if (rows->kind == WR_REL_OVER && column == rows->time && !q.of_watermark)
        return wr_horizon_later(h, trace(h, q, wr_rel_input(rows), column),
                                wr_horizon_of_frames(h, rows));
    if (!wr_rel_makes(rows, column)) return trace(h, q, wr_rel_input(rows), column);
    if (rows->kind == WR_REL_PROJECT) return at_projection(h, q, rows, column);
    if (rows->kind == WR_REL_MARK) {
        h->is_unknown |= q.of_watermark;
        return q.of_watermark ? NULL : at_projection(h, q, rows, column);
    }
    if (rows->kind == WR_REL_OBSERVE && column->timing)
        return wr_horizon_of_relation(h, q.asker, rows);
    h->is_unknown |= !column->timing;
    const wr_expr *limit = NULL;
    for (size_t i = 0; column->branches && i < rows->inputs.count; i++)
        limit = wr_horizon_later(h, limit, trace(h, q, rows->inputs.items[i], column->branches[i]));
    return limit;
}

const wr_expr *wr_horizon_of(wr_horizons *h, uint32_t asker, const wr_rel *rows,
                             const wr_column *column) {
    return may_have_missed(h, asker) ? trace(h, (question){asker, false}, rows, column) : NULL;
}
