#include "ops/loop.h"

// Every end is kept within this, which is beyond any time that has a window.
#define END_MAX (WR_WINDOW_TIME_MAX + WR_WINDOW_TIME_MAX / 2)

// One end of the windows: window k has it at first + k * step.
typedef struct {
    wr_i128 first;
    int64_t step; // 0 if it stands still
} edge;

static wr_i128 fixed_value(const wr_loop *loop, wr_loop_term term) {
    if (term.base != WR_FROM_START) return term.ticks;
    const int64_t start = atomic_load_explicit(loop->start, memory_order_relaxed);
    return (wr_i128)(start == WR_START_UNKNOWN ? 0 : start) + term.ticks;
}

static edge edge_of(const wr_loop *loop, wr_loop_term term) {
    if (!wr_loop_term_moves(term)) return (edge){fixed_value(loop, term), 0};
    return (edge){fixed_value(loop, loop->from) + term.ticks, loop->step};
}

static int64_t edge_at(edge e, int64_t number) {
    const wr_i128 time = e.first + (wr_i128)number * e.step;
    return (int64_t)WR_MAX(-END_MAX, WR_MIN(time, END_MAX));
}

// How many of the windows up to `last` have this end at or before the time.
static int64_t count_until(edge e, wr_i128 time, int64_t last) {
    if (time < e.first) return 0;
    return e.step ? (int64_t)WR_MIN((time - e.first) / e.step, last) + 1 : last + 1;
}

static bool terms_equal(wr_loop_term a, wr_loop_term b) {
    return a.base == b.base && a.ticks == b.ticks;
}

bool wr_loops_equal(const wr_loop *a, const wr_loop *b) {
    return terms_equal(a->from, b->from) && a->has_to == b->has_to && terms_equal(a->to, b->to) &&
           a->step == b->step && terms_equal(a->low, b->low) && terms_equal(a->high, b->high);
}

int64_t wr_loop_last(const wr_loop *loop) {
    const int64_t most = INT64_MAX - 2;
    if (!loop->has_to) return most;
    const edge variable = {fixed_value(loop, loop->from), loop->step};
    return count_until(variable, fixed_value(loop, loop->to), most) - 1;
}

int64_t wr_loop_first_reaching(const wr_loop *loop, int64_t time) {
    return count_until(edge_of(loop, loop->high), (wr_i128)time - 1, wr_loop_last(loop));
}

int64_t wr_loop_last_begun(const wr_loop *loop, int64_t time) {
    return count_until(edge_of(loop, loop->low), time, wr_loop_last(loop)) - 1;
}

wr_bounds wr_loop_bounds(const wr_loop *loop, int64_t number) {
    number = WR_MAX(WR_MIN(number, wr_loop_last(loop)), 0);
    const int64_t high = edge_at(edge_of(loop, loop->high), number);
    return (wr_bounds){edge_at(edge_of(loop, loop->low), number), high, high};
}

wr_placement wr_loop_place(const wr_loop *loop, int64_t time) {
    const edge low = edge_of(loop, loop->low), high = edge_of(loop, loop->high);
    const int64_t last = wr_loop_last(loop);
    const int64_t ended = count_until(high, (wr_i128)time - 1, last);
    const int64_t begun = count_until(low, time, last);
    wr_span slice = {INT64_MIN, INT64_MAX};
    if (ended > 0) slice.start = edge_at(high, ended - 1) + 1;
    if (begun > 0) slice.start = WR_MAX(slice.start, edge_at(low, begun - 1));
    if (ended <= last) slice.end = edge_at(high, ended) + 1;
    if (begun <= last) slice.end = WR_MIN(slice.end, edge_at(low, begun));
    const bool in_gap = begun <= ended;
    return (wr_placement){slice, in_gap ? INT64_MIN : edge_at(high, ended) + 1, in_gap};
}

int64_t wr_loop_last_end(const wr_loop *loop, int64_t time) {
    if (!wr_loop_term_moves(loop->low)) return wr_loop_place(loop, time).first_end;
    return wr_loop_bounds(loop, wr_loop_last_begun(loop, time)).end + 1;
}

wr_bounds wr_loop_first_open(const wr_loop *loop, int64_t watermark) {
    const int64_t number = wr_loop_first_reaching(loop, watermark);
    if (number > wr_loop_last(loop)) return (wr_bounds){watermark, watermark, watermark};
    return wr_loop_bounds(loop, number);
}

void wr_loop_put_start(const wr_loop *loop, wr_buffer *out) {
    if (loop && loop->start) wr_put_int(out, *loop->start);
}

void wr_loop_get_start(const wr_loop *loop, wr_cursor *in) {
    if (!loop || !loop->start) return;
    const int64_t start = wr_get_int(in);
    if (start != WR_START_UNKNOWN &&
        wr_cursor_check(in, start > -WR_WINDOW_TIME_MAX && start < WR_WINDOW_TIME_MAX))
        *loop->start = start;
}
