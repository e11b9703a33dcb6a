#include "cli/profile_jumps.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    GAIN = 10,           // a MAX JUMP is worth having if it divides the slack needed by this
    ROWS_PER_JUMP = 100, // more jumps than that, beyond a few, are the stream's habit
    FEW_JUMPS = 3,
    ROWS_PER_LEAP = 5, // more leaps than that are its ordinary pace
};

static const struct {
    int64_t seconds, number;
} lengths[WR_JUMP_TRIALS] = {
    {INT64_C(365) * DAY, 1000000000},
    {INT64_C(30) * DAY, 10000000},
    {DAY, 1000000},
    {HOUR, 100000},
    {INT64_C(10) * MINUTE, 10000},
    {MINUTE, 1000},
    {10, 100},
    {1, 10},
};

bool wr_jump_meter_init(wr_jump_meter *meter, const wr_ruler *ruler, wr_arena *arena) {
    *meter = (wr_jump_meter){.ruler = ruler, .pool = arena->pool};
    const int64_t tick_ns = ruler->scale.tick_ns;
    for (size_t i = 0; i < WR_JUMP_TRIALS; i++) {
        wr_jump_trial *trial = &meter->trials[i];
        trial->max_jump = tick_ns ? lengths[i].seconds * 1000000000 / tick_ns : lengths[i].number;
        trial->extra = WR_NEW(arena, uint64_t, ruler->marks.count);
        if (!trial->extra) return false;
    }
    return true;
}

static int64_t distance(int64_t from, int64_t to) {
    return WR_MAX(wr_subtract_clamped(to, from), 0);
}

static void note_jump(const wr_jump_meter *meter, wr_jump_trial *trial, const wr_timed_rows *rows,
                      uint32_t next) {
    if (trial->jumps++) return;
    const int64_t time = next ? rows->times[next - 1] : meter->last_time;
    trial->first_jump = (wr_leap){distance(rows->times[next], time), time, rows->file_name,
                                  next ? rows->lines[next - 1] : meter->last_line};
}

// `trusted` holds the largest trusted time that each row met.
static void compare(const wr_jump_meter *meter, wr_jump_trial *trial, const wr_timed_rows *rows,
                    const int64_t *trusted, const wr_plain_pass *plain) {
    for (uint32_t i = 0; i < rows->count; i++) {
        const int64_t time = rows->times[i], before = i ? rows->times[i - 1] : meter->last_time;
        const int64_t trail = distance(time, trusted[i]);
        trial->extra[wr_ruler_place(meter->ruler, trail)]++;
        trial->extra[plain->places[i]]--;
        trial->worst_trail = WR_MAX(trial->worst_trail, trail);
        if (distance(WR_MAX(time, trusted[i]), before) > trial->max_jump)
            note_jump(meter, trial, rows, i);
        if (trusted[i] == WR_NO_WATERMARK) continue;
        const int64_t after = i + 1 < rows->count ? trusted[i + 1] : trial->tracker.watermark;
        trial->advance = wr_add_clamped(trial->advance, distance(trusted[i], after));
        trial->leaps += distance(trusted[i], time) > trial->max_jump;
    }
}

static bool follow(const wr_jump_meter *meter, wr_jump_trial *trial, const wr_timed_rows *rows,
                   const wr_plain_pass *plain) {
    const wr_watermark_spec spec = {.max_jump = trial->max_jump};
    wr_vector times = {WR_TYPE(rows->kind), .i64 = (int64_t *)rows->times};
    const wr_batch batch = {
        .size = rows->count, .count = rows->count, .rows = wr_all_rows, .columns = &times};
    wr_arena scratch = {.pool = meter->pool};
    wr_trail trail;
    const bool ok = wr_tracker_advance(&trial->tracker, &spec, &batch, 0, &scratch, &trail);
    if (ok) compare(meter, trial, rows, trail.watermarks, plain);
    wr_arena_clear(&scratch);
    return ok;
}

static bool keeps_step(wr_jump_trial *trial, const wr_plain_pass *plain) {
    if (plain->starts_file || trial->tracker.jumps || plain->longest_leap > trial->max_jump ||
        trial->tracker.largest != plain->largest_before)
        return false;
    trial->tracker.largest = trial->tracker.watermark = plain->largest_after;
    trial->worst_trail = WR_MAX(trial->worst_trail, plain->worst_trail);
    trial->advance =
        wr_add_clamped(trial->advance, distance(plain->largest_before, plain->largest_after));
    return true;
}

bool wr_jump_meter_add(wr_jump_meter *meter, const wr_timed_rows *rows,
                       const wr_plain_pass *plain) {
    if (plain->starts_file) meter->last_time = INT64_MIN;
    for (wr_jump_trial *trial = meter->trials; trial < meter->trials + WR_JUMP_TRIALS; trial++) {
        if (trial->max_jump == 0) continue; // shorter than a tick
        if (plain->starts_file) trial->tracker = wr_tracker_make(NULL);
        if (!keeps_step(trial, plain) && !follow(meter, trial, rows, plain)) return false;
    }
    meter->last_time = rows->times[rows->count - 1];
    meter->last_line = rows->lines[rows->count - 1];
    return true;
}

static bool finds_rare_jumps(const wr_jump_trial *trial, uint64_t rows) {
    return trial->jumps && trial->jumps <= WR_MAX(FEW_JUMPS, rows / ROWS_PER_JUMP) &&
           WR_MAX(trial->leaps, 1) * ROWS_PER_LEAP <= rows;
}

// A shorter length guards against more, but is taken only if it distrusts no ordinary row.
static bool is_as_good(const wr_jump_trial *shorter, const wr_jump_trial *best) {
    return shorter->leaps == best->leaps && shorter->jumps == best->jumps &&
           shorter->worst_trail <= shorter->max_jump / GAIN;
}

const wr_jump_trial *wr_jump_meter_verdict(const wr_jump_meter *meter, const wr_disorder *plain) {
    const wr_jump_trial *best = NULL;
    for (size_t i = 0; i < WR_JUMP_TRIALS; i++) {
        const wr_jump_trial *trial = &meter->trials[i];
        if (!finds_rare_jumps(trial, plain->rows) || trial->worst_trail > trial->max_jump) continue;
        const int64_t needed = best ? best->worst_trail : plain->worst_trail;
        if (trial->worst_trail < needed / GAIN || (best && is_as_good(trial, best))) best = trial;
    }
    return best;
}
