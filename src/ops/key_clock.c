#include "ops/key_clock.h"

bool wr_key_clock_is_told(const wr_key_clock *clock, const wr_batch *patterns) {
    const wr_punctuation *shape = patterns->punctuation;
    if (!clock->key_count || shape->term_count != clock->key_count + 1) return false;
    for (uint32_t i = 0; i < clock->key_count; i++) {
        const wr_term *key = wr_punctuation_term(shape, clock->keys[i]);
        if (!key || key->ranges) return false;
    }
    const wr_term *time = wr_punctuation_term(shape, clock->time);
    return time && time->ranges;
}

int64_t wr_key_clock_watermark(const wr_key_clock *clock, const wr_batch *patterns, uint32_t slot) {
    const wr_range *range = &wr_punctuation_term(patterns->punctuation, clock->time)->ranges[slot];
    if (range->low.side != WR_CUT_BELOW_ALL) return WR_NO_WATERMARK;
    return wr_cut_has_value(&range->high) ? range->high.value.i64 : INT64_MAX;
}

static bool is_key(const wr_key_clock *clock, uint32_t column) {
    for (uint32_t i = 0; i < clock->key_count; i++) {
        if (clock->keys[i] == column) return true;
    }
    return false;
}

// watermarks[i] is for the i-th pattern.
static bool promise(const wr_key_clock *clock, wr_op *op, wr_worker *worker, wr_batch *patterns,
                    const int64_t *watermarks, uint32_t count) {
    wr_batch *holder = wr_batch_derive(worker->pool, patterns, patterns->column_count);
    wr_range *ranges = holder ? WR_NEW(&holder->arena, wr_range, holder->size) : NULL;
    WR_ARRAY(wr_alias) aliases = {0};
    bool ok = ranges != NULL;
    for (uint32_t i = 0; ok && i < count; i++) {
        if (watermarks[i] != WR_NO_WATERMARK)
            ranges[patterns->rows[i]] = wr_range_below(watermarks[i]);
    }
    for (uint32_t to = 0; ok && to < op->output.count; to++) {
        const uint32_t from = op->repeats[to];
        const wr_alias alias = {from, to, from == clock->time ? ranges : NULL};
        if (alias.ranges || is_key(clock, from))
            ok = WR_ARENA_PUSH(&holder->arena, &aliases, alias);
    }
    ok = ok && wr_op_punctuate_as(op, worker, holder, aliases.items, (uint32_t)aliases.count);
    wr_batch_release(holder);
    return ok;
}

bool wr_key_clock_pass(const wr_key_clock *clock, wr_op *op, wr_worker *worker, wr_batch *patterns,
                       int64_t delay) {
    const uint32_t count = patterns->count;
    int64_t watermarks[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++)
        watermarks[i] =
            wr_subtract_clamped(wr_key_clock_watermark(clock, patterns, patterns->rows[i]), delay);
    return promise(clock, op, worker, patterns, watermarks, count);
}

bool wr_key_clock_pass_follower(const wr_key_clock *clock, wr_op *op, wr_worker *worker,
                                wr_batch *patterns, const wr_key_timers *waiting,
                                wr_waiting_value *value_of) {
    for (uint32_t at = 0; at < clock->follower_count; at++) {
        const wr_key_clock follower = {clock->keys, clock->key_count, .time = clock->followers[at]};
        if (!wr_key_clock_is_told(&follower, patterns)) continue;
        uint32_t queues[WR_BATCH_ROWS_MAX];
        int64_t watermarks[WR_BATCH_ROWS_MAX];
        if (!wr_key_timers_find(waiting, wr_timed_rows_of(patterns), worker->pool, queues))
            return false;
        const uint32_t count = patterns->count;
        for (uint32_t i = 0; i < count; i++) {
            wr_timer first;
            const int64_t held = wr_key_timers_first(waiting, queues[i], &first)
                                     ? value_of(op, (uint32_t)first.payload, follower.time)
                                     : INT64_MAX;
            watermarks[i] =
                WR_MIN(held, wr_key_clock_watermark(&follower, patterns, patterns->rows[i]));
        }
        return promise(&follower, op, worker, patterns, watermarks, count);
    }
    return true;
}
