// Chooses the pair of times that a join goes by, and works out what follows: how far each row
// reaches, which rows are late, and which columns have watermarks afterwards.
//
// A window join is the case in which the times are the windows' ends, and must be equal.
#include "plan/join_bounds.h"

typedef struct {
    wr_planner *p;
    wr_rel *node;
    const wr_join_request *request;
    wr_join_bound *bounds; // one for each conjunct, then WITHIN's or the implied ones
    size_t count;
} time_search;

static bool has_watermark(const time_search *s, uint32_t side, const wr_column *column) {
    wr_rel *input = s->node->inputs.items[side];
    return wr_rel_timing(s->p, input, column) || wr_join_has_keyed_time(s->p, input, column);
}

// The bound, as one on two other columns of the same rows.
static wr_join_bound restate(wr_planner *p, const wr_join_bound *bound, wr_column *const times[2]) {
    wr_join_bound restated = {{times[0], times[1]}, WR_ANY_GAP, false};
    if (!bound->columns[0]) return restated;
    const wr_gap shift = wr_gap_sum(wr_gap_between(p, times[0], bound->columns[0]),
                                    wr_gap_between(p, bound->columns[1], times[1]));
    restated.gap = wr_gap_sum(bound->gap, shift);
    restated.exact = bound->exact && shift.least == shift.most &&
                     wr_gap_has_least(restated.gap) == wr_gap_has_least(bound->gap) &&
                     wr_gap_has_most(restated.gap) == wr_gap_has_most(bound->gap);
    return restated;
}

// All that the bounds say of the right time less the left.
static wr_gap gap_of(const time_search *s, wr_column *const times[2]) {
    wr_gap all = WR_ANY_GAP;
    for (size_t i = 0; i < s->count; i++)
        all = wr_gap_within_both(all, restate(s->p, &s->bounds[i], times).gap);
    return all;
}

// Where the gap is open, another column may say when a row expires: b.ts <= a.expires.
static wr_join_reach find_expiry(const time_search *s, uint32_t side, const wr_column *other_time) {
    for (size_t i = 0; i < s->count; i++) {
        const wr_join_bound *bound = &s->bounds[i];
        const wr_gap gap = side ? wr_gap_negated(bound->gap) : bound->gap;
        if (bound->columns[!side] == other_time && wr_gap_has_most(gap) &&
            !(bound->columns[side]->definition && !bound->columns[side]->home))
            return (wr_join_reach){bound->columns[side], gap.most};
    }
    return (wr_join_reach){0};
}

static void find_timings(const time_search *s, wr_column *const times[2], wr_join_timing out[2]) {
    wr_gap gap = gap_of(s, times);
    for (uint32_t side = 0; side < 2; side++, gap = wr_gap_negated(gap)) {
        out[side] = (wr_join_timing){.time = times[side]};
        if (wr_gap_has_least(gap)) out[side].earliest = (wr_join_reach){times[side], gap.least};
        out[side].latest = wr_gap_has_most(gap) ? (wr_join_reach){times[side], gap.most}
                                                : find_expiry(s, side, times[!side]);
    }
}

// ---- Choosing

// Without watermarks on both, a pair only orders the stored rows, which keys do better.
static bool is_usable(const time_search *s, const wr_join_bound *bound) {
    unsigned watermarks = 0;
    bool can_fail = false;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_column *time = bound->columns[side];
        watermarks += has_watermark(s, side, time);
        can_fail |= !time->home && wr_expr_can_fail(time->definition);
    }
    return watermarks == 2 || (bound->gap.least != bound->gap.most && !can_fail);
}

// In order of importance: watermarks, rows that can be freed, windows, equality, the streams'
// times.
static unsigned merit_of(const time_search *s, const wr_join_bound *bound) {
    if (!bound->columns[0] || !is_usable(s, bound)) return 0;
    wr_join_timing timings[2];
    find_timings(s, bound->columns, timings);
    const wr_gap gap = gap_of(s, bound->columns);
    unsigned watermarks = 0, freed = 0, windows = 0, ends = 0, own_times = 0;
    for (uint32_t side = 0; side < 2; side++) {
        const wr_column *time = bound->columns[side];
        assert(time);
        windows += time->bound != WR_NOT_A_BOUND;
        ends += time->bound == WR_WINDOW_END;
        watermarks += has_watermark(s, side, time);
        freed += (timings[side].latest.column != NULL) + (timings[side].latest.column == time);
        own_times += time == s->request->times[side];
    }
    const unsigned ranks[] = {watermarks, freed, windows, ends, gap.least == gap.most, own_times};
    unsigned merit = 1;
    for (size_t i = 0; i < WR_COUNT(ranks); i++) merit = merit * 8 + ranks[i];
    return merit;
}

// *best is NULL if no pair is of use.
static bool choose_times(const time_search *s, const wr_join_bound **best) {
    *best = s->request->within ? &s->bounds[s->count - 1] : NULL;
    unsigned best_merit = 0;
    for (size_t i = 0; !s->request->within && i < s->count; i++) {
        const unsigned merit = merit_of(s, &s->bounds[i]);
        if (merit > best_merit) *best = &s->bounds[i], best_merit = merit;
        if (!wr_planner_spend(s->p, s->bounds[i].columns[0] ? s->count : 1)) return false;
    }
    return true;
}

static bool frees_both(const time_search *s, const wr_join_bound *bound) {
    if (!bound) return false;
    wr_join_timing timings[2];
    find_timings(s, bound->columns, timings);
    return timings[0].latest.column && has_watermark(s, 0, timings[0].time) &&
           timings[1].latest.column && has_watermark(s, 1, timings[1].time);
}

// An implied bound can make rows late, so it is taken only where it makes the state bounded.
static bool choose_implied_times(time_search *s, const wr_join_bound **best) {
    if (!s->request->implied.count || frees_both(s, *best)) return true;
    time_search wider = *s;
    for (size_t i = 0; i < s->request->implied.count; i++)
        wider.bounds[wider.count++] = s->request->implied.items[i];
    const wr_join_bound *better;
    if (!choose_times(&wider, &better)) return false;
    if (frees_both(&wider, better)) *s = wider, *best = better;
    return true;
}

static bool find_bounds(time_search *s) {
    const wr_exprs *conjuncts = &s->node->conjuncts;
    if (!(s->bounds =
              WR_MAKE(s->p, wr_join_bound, conjuncts->count + s->request->implied.count + 1)))
        return false;
    for (; s->count < conjuncts->count; s->count++) {
        if (!wr_join_find_bound(s->p, s->node, conjuncts->items[s->count], &s->bounds[s->count]))
            return false;
    }
    const wr_join_request *request = s->request;
    if (request->within)
        s->bounds[s->count++] = (wr_join_bound){{request->times[0], request->times[1]},
                                                {-request->within_ticks, request->within_ticks},
                                                true};
    return true;
}

// Equalities stay, to become keys.
static void drop_covered_conjuncts(const time_search *s, wr_column *const times[2]) {
    wr_exprs *conjuncts = &s->node->conjuncts;
    size_t kept = 0;
    for (size_t i = 0; i < conjuncts->count; i++) {
        const wr_expr *conjunct = conjuncts->items[i];
        if (!restate(s->p, &s->bounds[i], times).exact || wr_expr_is_call(conjunct, "="))
            conjuncts->items[kept++] = conjunct;
    }
    conjuncts->count = kept;
}

static bool check_inputs_grow(const time_search *s, const char *what) {
    wr_rel *const *inputs = s->node->inputs.items;
    return wr_rel_check_grows(s->p, inputs[0], what, s->request->at) &&
           wr_rel_check_grows(s->p, inputs[1], what, s->request->at);
}

// Rows that change have lost their source's watermark, so an interval on it would free none.
static bool check_no_interval(const time_search *s) {
    for (size_t i = 0; i < s->count; i++) {
        wr_column *const *times = s->bounds[i].columns;
        if (!times[0] || !times[0]->timing || !times[1]->timing) continue;
        const wr_gap gap = gap_of(s, times);
        if (wr_gap_has_least(gap) && wr_gap_has_most(gap) && gap.least != gap.most)
            return check_inputs_grow(s, "an interval join");
        if (!wr_planner_spend(s->p, s->count)) return false;
    }
    return true;
}

const wr_column *wr_join_padded_twin(wr_planner *p, const wr_column *column) {
    if (!column->home && column->definition) column = wr_column_behind(p, column->definition);
    while (column && column->home && column->home->kind != WR_REL_SOURCE) {
        p->work++;
        if (column->twin_of && wr_join_pads(wr_join_of(column->home)->form, column->side))
            return column;
        for (size_t i = 0; column->branches && i < column->home->inputs.count; i++) {
            const wr_column *twin = wr_join_padded_twin(p, column->branches[i]);
            if (twin) return twin;
        }
        column = column->definition ? wr_column_behind(p, column->definition) : column->twin_of;
    }
    return NULL;
}

bool wr_join_pads_time(wr_planner *p, const wr_rel *rows, const wr_column *time) {
    return wr_join_padded_twin(p, time) && wr_rel_timing(p, rows, time) != WR_STAMPED;
}

bool wr_join_judge_input(wr_planner *p, wr_rel *node, uint32_t side, wr_column *time) {
    wr_rel **input = &node->inputs.items[side];
    if (wr_join_keeps_unmatched(wr_join_of(node)->form, side) && wr_join_pads_time(p, *input, time))
        return true;
    return (*input = wr_rel_judge(p, *input, &(wr_columns){.items = &time, .count = 1}));
}

bool wr_join_take_times(wr_planner *p, wr_rel *node, const wr_join_request *request) {
    time_search s = {.p = p, .node = node, .request = request};
    if (request->within && !check_inputs_grow(&s, "WITHIN")) return false;
    if (node->change == WR_TIMED) return true;
    if (!find_bounds(&s)) return false;
    if (node->change == WR_CHANGES) return check_no_interval(&s);
    const wr_join_bound *best;
    if (!choose_times(&s, &best) || (!request->within && !choose_implied_times(&s, &best)))
        return false;
    if (!best) return true;

    wr_join *join = wr_join_of(node);
    wr_column *times[] = {best->columns[0], best->columns[1]};
    find_timings(&s, times, join->timings);
    join->timed =
        request->within || (has_watermark(&s, 0, times[0]) && has_watermark(&s, 1, times[1]));
    if (join->timed) drop_covered_conjuncts(&s, times);

    // A lone watermark is worth its late rows only in an interval between two streams.
    const wr_gap gap = gap_of(&s, times);
    for (uint32_t side = 0; side < 2; side++) {
        const bool is_interval = wr_gap_has_least(gap) && wr_gap_has_most(gap) &&
                                 !wr_rel_is_table(node->inputs.items[!side]);
        wr_join_timing *timing = &join->timings[side];
        const bool is_used = (join->timed || is_interval) && has_watermark(&s, side, timing->time);
        timing->watermarked = is_used && wr_rel_timing(p, node->inputs.items[side], timing->time);
        timing->is_keyed = is_used && !timing->watermarked;

        const wr_columns time = {.items = &timing->time, .count = 1};
        wr_rel **input = &node->inputs.items[side];
        *input = wr_rel_project(p, *input, &time);
        if (!*input ||
            ((join->timed || is_used) && !wr_join_judge_input(p, node, side, timing->time)))
            return false;
    }
    return true;
}

// ---- Watermarks

wr_join_passing wr_join_watermark_of(wr_planner *p, const wr_rel *node, uint32_t side,
                                     const wr_column *column) {
    const wr_join *join = wr_join_of(node);
    const wr_column *time = join->timings[side].time;
    if (!join->timed || !wr_join_frees(join, side)) return WR_PASSES_NONE;

    // Later operators refuse a NULL in a column that has a watermark. So of the columns that
    // padding makes NULL, only those that the join goes by keep theirs.
    const bool are_bounds = column->bound != WR_NOT_A_BOUND && time->bound != WR_NOT_A_BOUND;
    if (wr_join_pads(join->form, side) && column != time && !are_bounds) return WR_PASSES_NONE;

    const wr_timing timing = wr_rel_timing(p, node->inputs.items[side], column);
    if (!timing) return WR_PASSES_NONE;
    if (timing == WR_NEVER_LATE || wr_on_time_with(p, time, column)) return WR_PASSES_OWN;

    // A join on equal time buckets takes rows that are behind their watermark, as a window does.
    const bool is_bucketed =
        time->bound == WR_NOT_A_BOUND && wr_gap_between(p, time, column).least >= 0;
    return is_bucketed && join->timings[side].watermarked ? WR_PASSES_TIME : WR_PASSES_NONE;
}
