#include "cli/profile_meter.h"

#include "cli/profile_jumps.h"
#include "cli/profile_keys.h"
#include "cli/profile_sequence.h"
#include "plan/logical.h"

enum {
    DEPTH_MAX = 1000000, // that is measured exactly
    DEPTHS_KEPT = 1 << 20,
    STRETCHES_MAX = 256,
};

static_assert(DEPTHS_KEPT > DEPTH_MAX, "a depth that is not exact must be past the last mark");

typedef struct {
    wr_ruler ruler;
    uint64_t *counts; // for each mark
} histogram;

struct wr_meter {
    wr_meter_options options;
    wr_arena *arena;
    wr_sequence stream;
    histogram trails, depths;
    wr_jump_meter jumps;
    wr_key_meter keys;
    wr_plain_pass pass;

    int64_t earliest, latest;
    wr_leap longest_leap;
    int64_t trace[STRETCHES_MAX];
    int stretch_bits; // a stretch has 2 to this power of rows
};

wr_meter *wr_meter_create(wr_meter_options options, wr_arena *arena) {
    wr_meter *meter = WR_NEW(arena, wr_meter, 1);
    if (!meter) return NULL;
    meter->options = options;
    meter->arena = arena;
    meter->earliest = INT64_MAX;
    meter->latest = INT64_MIN;
    if (!options.keys.count || wr_key_meter_init(&meter->keys, options.keys, arena->pool))
        return meter;
    wr_meter_destroy(meter);
    return NULL;
}

void wr_meter_destroy(wr_meter *meter) {
    if (!meter) return;
    wr_depths_clear(&meter->stream.depths, meter->arena->pool->budget);
    wr_key_meter_destroy(&meter->keys);
}

static bool make_histogram(histogram *out, wr_scale scale, int64_t longest, wr_slacks asked,
                           wr_arena *arena) {
    if (!wr_ruler_init(&out->ruler, scale, longest, asked, arena)) return false;
    out->counts = WR_NEW(arena, uint64_t, out->ruler.marks.count);
    return out->counts != NULL;
}

static wr_status start(wr_meter *meter, wr_scale scale, wr_error *err) {
    wr_slacks ticks = {0}, rows = {0};
    for (size_t i = 0; i < meter->options.slack_count; i++) {
        const wr_typed_slack slack = meter->options.slacks[i];
        int64_t amount = slack.amount;
        if (slack.unit != WR_SLACK_ROWS) {
            WR_TRY(wr_typed_slack_ticks(slack, scale, &amount, err));
        } else if (amount > DEPTH_MAX) {
            return WR_FAIL(err, WR_BAD_SCRIPT, "--slack %s is past the %d rows that are measured",
                           wr_quote(wr_str_of(slack.text)).text, DEPTH_MAX);
        }
        if (!WR_ARENA_PUSH(meter->arena, slack.unit == WR_SLACK_ROWS ? &rows : &ticks, amount))
            return wr_error_no_memory(err);
    }
    const bool ok = make_histogram(&meter->trails, scale, WR_LENGTH_MAX, ticks, meter->arena) &&
                    make_histogram(&meter->depths, WR_PLAIN_SCALE, DEPTH_MAX, rows, meter->arena) &&
                    wr_jump_meter_init(&meter->jumps, &meter->trails.ruler, meter->arena);
    meter->depths.ruler.brief = true;
    meter->keys.ruler = &meter->trails.ruler;
    meter->keys.counts = WR_NEW(meter->arena, uint64_t, meter->trails.ruler.marks.count);
    return ok && meter->keys.counts ? WR_OK : wr_error_no_memory(err);
}

// Doubles the stretches until that many rows fit.
static void widen_trace(wr_meter *meter, uint64_t rows) {
    int64_t *trace = meter->trace;
    for (; (rows - 1) >> meter->stretch_bits >= STRETCHES_MAX; meter->stretch_bits++) {
        for (size_t i = 0; i < STRETCHES_MAX; i++)
            trace[i] = i < STRETCHES_MAX / 2 ? WR_MAX(trace[2 * i], trace[2 * i + 1]) : 0;
    }
}

static void measure_extent(wr_meter *meter, const wr_timed_rows *rows) {
    int64_t largest = meter->stream.largest, longest = 0, earliest = meter->earliest;
    uint32_t leaper = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        const int64_t time = rows->times[i], leap = wr_subtract_clamped(time, largest);
        leaper = leap > longest ? i : leaper;
        longest = WR_MAX(longest, leap);
        largest = WR_MAX(largest, time);
        earliest = WR_MIN(earliest, time);
    }
    meter->pass.largest_before = meter->stream.largest;
    meter->pass.largest_after = largest;
    meter->pass.longest_leap = longest;
    meter->earliest = earliest;
    meter->latest = WR_MAX(meter->latest, largest);
    if (longest > meter->longest_leap.length) {
        meter->longest_leap =
            (wr_leap){longest, rows->times[leaper], rows->file_name, rows->lines[leaper]};
    }
}

static bool measure_lags(wr_meter *meter, const wr_timed_rows *rows) {
    wr_budget *budget = meter->arena->pool->budget;
    wr_plain_pass *pass = &meter->pass;
    pass->worst_trail = 0;
    widen_trace(meter, meter->stream.rows + rows->count);
    for (uint32_t i = 0; i < rows->count; i++) {
        int64_t *stretch = &meter->trace[meter->stream.rows >> meter->stretch_bits];
        const wr_lag lag = wr_sequence_add(&meter->stream, rows->times[i], DEPTHS_KEPT, budget);
        if (lag.depth < 0) return false;
        pass->places[i] = wr_ruler_place(&meter->trails.ruler, lag.trail);
        pass->worst_trail = WR_MAX(pass->worst_trail, lag.trail);
        *stretch = WR_MAX(*stretch, lag.trail);
        meter->trails.counts[pass->places[i]]++;
        meter->depths.counts[wr_ruler_place(&meter->depths.ruler, lag.depth)]++;
    }
    return true;
}

wr_status wr_meter_add(wr_meter *meter, const wr_timed_rows *rows, wr_error *err) {
    if (meter->stream.rows == 0)
        WR_TRY(start(meter, wr_scale_of(rows->kind, rows->times, rows->count), err));
    meter->pass.starts_file =
        wr_sequence_enter(&meter->stream, rows->file, rows->times[0], meter->arena->pool->budget);
    measure_extent(meter, rows);
    const bool ok = measure_lags(meter, rows) &&
                    wr_jump_meter_add(&meter->jumps, rows, &meter->pass) &&
                    (!meter->options.keys.count || wr_key_meter_add(&meter->keys, rows));
    return ok ? WR_OK : wr_error_no_memory(err);
}

static bool set_jumps_aside(wr_meter *meter, wr_profile *out) {
    const wr_jump_trial *trial = wr_jump_meter_verdict(&meter->jumps, &out->disorder);
    if (!trial) return true;
    const wr_ruler *ruler = &meter->trails.ruler;
    uint64_t *counts = WR_NEW(meter->arena, uint64_t, ruler->marks.count);
    if (!counts) return false;
    for (size_t i = 0; i < ruler->marks.count; i++)
        counts[i] = meter->trails.counts[i] + trial->extra[i];

    out->wild = (wr_wild_jumps){trial->jumps, trial->first_jump, .max_jump = trial->max_jump};
    wr_steps steps = meter->stream.steps;
    out->advance = steps.advance = trial->advance;
    steps.back -= trial->jumps;
    steps.spikes -= WR_MIN(steps.spikes, trial->jumps);
    out->disorder.shape = wr_shape_of(steps, out->disorder.rows - counts[0], trial->worst_trail);
    return wr_ruler_curve(ruler, counts, trial->worst_trail, meter->arena, &out->wild.curve);
}

wr_status wr_meter_finish(wr_meter *meter, wr_profile *out, wr_error *err) {
    const wr_sequence *stream = &meter->stream;
    const histogram *trails = &meter->trails, *depths = &meter->depths;
    wr_arena *arena = meter->arena;
    *out = (wr_profile){
        .scale = trails->ruler.scale,
        .earliest = meter->earliest,
        .latest = meter->latest,
        .advance = stream->steps.advance,
        .longest_leap = meter->longest_leap,
        .disorder = wr_sequence_disorder(stream),
        .trace = {meter->trace, ((stream->rows - 1) >> meter->stretch_bits) + 1, STRETCHES_MAX},
        .stretch_rows = UINT64_C(1) << meter->stretch_bits,
    };
    const bool ok =
        wr_ruler_curve(&trails->ruler, trails->counts, stream->worst_trail, arena, &out->by_time) &&
        wr_ruler_curve(&depths->ruler, depths->counts, stream->worst_depth, arena, &out->by_rows) &&
        set_jumps_aside(meter, out) &&
        (!meter->options.keys.count || wr_key_meter_finish(&meter->keys, arena, &out->keys));
    return ok ? WR_OK : wr_error_no_memory(err);
}
