// How a partition of OVER ends: a watermark closes it, its rows fall out of every frame to come,
// a punctuation completes it, state_ttl evicts it, or the input ends.
#include "ops/over_partitions.h"

enum { ENDINGS_AT_ONCE = 4096, ENDING_MAX = INT32_MAX };

int64_t wr_over_lifetime_of(const wr_over_spec *spec, wr_kind kind) {
    if (spec->release != WR_OVER_BY_TIME || spec->closing != WR_NONE) return -1;
    int64_t lifetime = 0;
    for (uint32_t i = 0; i < spec->call_count; i++) {
        if (!wr_over_has_frame(spec->calls[i].function)) return -1;
        const wr_frame *frame = &spec->frames[spec->calls[i].frame];
        if (!wr_frame_is_measured(frame)) return -1;
        lifetime = WR_MAX(lifetime, wr_axis_longest(&frame->start, kind));
        lifetime = WR_MAX(lifetime, wr_axis_longest(&frame->end, kind));
    }
    return lifetime;
}

static int64_t expiry_after(const wr_over_partitions *set, wr_i128 time) {
    return wr_add_clamped((int64_t)time, set->lifetime);
}

bool wr_over_set_ending(wr_over_partitions *set, uint32_t id, int64_t time) {
    set->last_ending = set->last_ending % ENDING_MAX + 1;
    wr_over_peek(set, id)->ending = set->last_ending & ENDING_MAX;
    return wr_timers_add(&set->endings, (wr_timer){time, (uint64_t)set->last_ending << 32 | id});
}

bool wr_over_time_partitions(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                             const uint32_t *ids, const int64_t *numbers, wr_pool *pool) {
    const uint32_t closing = set->spec->closing;
    if (arrivals->are_last) return true;
    if (wr_key_timers_are_open(&set->alarms)) {
        const wr_timed_rows rows = {arrivals->columns, wr_all_rows, arrivals->count};
        return wr_key_timers_set(&set->alarms, rows, ids, NULL, pool);
    }
    if (closing == WR_NONE && set->lifetime < 0) return true;
    for (uint32_t i = 0; i < arrivals->count; i++) {
        if (numbers[i] > 0) continue;
        const int64_t ending = closing == WR_NONE ? expiry_after(set, arrivals->instants[i])
                                                  : arrivals->columns[closing].i64[i];
        if (!wr_over_set_ending(set, ids[i], ending)) return false;
    }
    return true;
}

static int64_t expiry_of(wr_over_partitions *set, uint32_t id) {
    const wr_over_partition *partition = wr_over_peek(set, id);
    return expiry_after(set, wr_over_entry_at(set, partition, partition->entries.end - 1)->place);
}

bool wr_over_time_expiry(wr_over_partitions *set, uint32_t id) {
    return set->spec->clock.key_count || wr_over_set_ending(set, id, expiry_of(set, id));
}

static void remove_closed(wr_over_partitions *set) {
    for (; set->closed.count; set->closed.count--) {
        const uint32_t id = set->closed.items[set->closed.count - 1];
        wr_over_partition *partition = wr_table_value(&set->table, id);
        for (uint32_t i = 0; i < set->spec->call_count; i++) {
            wr_over_caller *caller = set->callers[i];
            if (caller->class->forget) caller->class->forget(caller, (char *)partition);
        }
        if (set->ledger) wr_over_drop_pages(set, (char *)partition);
        wr_heap_free(set->heap, partition->entries.block);
        if (set->spec->peer_key != WR_NONE)
            wr_cell_clear(set->heap, wr_over_peer_key(set, partition));
        wr_table_remove(&set->table, id);
    }
}

static bool close_partition(wr_over_partitions *set, uint32_t id, int64_t instant) {
    wr_over_partition *partition = wr_table_value(&set->table, id);
    partition->ending = 0;
    wr_key_timers_cancel(&set->alarms, id);
    return wr_over_make_ready(set, id, partition, partition->entries.end, instant) &&
           WR_ARRAY_PUSH(set->heap->budget, &set->closed, id);
}

static bool fire_endings(wr_over_partitions *set, int64_t watermark) {
    const wr_timer *first;
    while ((first = wr_timers_first(&set->endings)) && first->time < watermark &&
           set->closed.count < ENDINGS_AT_ONCE) {
        const uint32_t id = (uint32_t)first->payload;
        if (wr_over_peek(set, id)->ending != first->payload >> 32) {
            wr_timers_take(&set->endings);
            continue;
        }
        if (set->lifetime >= 0) {
            const int64_t expiry = expiry_of(set, id);
            if (expiry >= watermark) {
                wr_timers_replace_first(&set->endings, (wr_timer){expiry, first->payload});
                continue;
            }
        }
        const int64_t ending = wr_timers_take(&set->endings).time;
        if (!close_partition(set, id, set->spec->release == WR_OVER_AT_CLOSE ? ending : INT64_MIN))
            return false;
    }
    return true;
}

// The partitions stay, as their memory goes with the operator. A removed one has no rows left.
static bool end_all(wr_over_partitions *set) {
    for (; set->waiting && set->ready.count < ENDINGS_AT_ONCE; set->next_to_end++) {
        wr_over_partition *partition = wr_over_peek(set, set->next_to_end);
        if (!wr_over_make_ready(set, set->next_to_end, partition, partition->entries.end,
                                INT64_MAX))
            return false;
    }
    return true;
}

bool wr_over_advance(wr_over_partitions *set, wr_over_progress progress) {
    if (!wr_over_fire_watches(set, progress.horizon)) return false;
    while (!set->ready.count) {
        remove_closed(set);
        if (!fire_endings(set, set->lifetime < 0 ? progress.closing : progress.horizon))
            return false;
        if (!set->closed.count) return !progress.ended || end_all(set);
    }
    return true;
}

// ---- Punctuation

bool wr_over_complete(wr_over_partitions *set, const uint32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!close_partition(set, ids[i], INT64_MIN)) return false;
    }
    return true;
}

// Leaves the alarm at or after the watermark, if it leaves it at all.
static bool ring_alarm(wr_over_partitions *set, uint32_t id, int64_t watermark) {
    int64_t next = INT64_MAX;
    if (wr_over_peek(set, id)->entries.count) { // else it was restored without rows
        const int64_t expiry = set->lifetime < 0 ? INT64_MAX : expiry_of(set, id);
        if (expiry < watermark) return close_partition(set, id, INT64_MIN);
        if (!wr_over_catch_up(set, id, watermark, &next)) return false;
        next = WR_MIN(next, expiry);
    }
    if (next == INT64_MAX) {
        wr_key_timers_cancel(&set->alarms, id);
    } else {
        wr_key_timers_move(&set->alarms, id, next);
    }
    return true;
}

bool wr_over_ring_alarms(wr_over_partitions *set, const wr_batch *watermarks, wr_pool *pool) {
    if (!wr_key_timers_are_open(&set->alarms)) return true;
    uint32_t queues[WR_BATCH_ROWS_MAX];
    if (!wr_key_timers_find(&set->alarms, wr_timed_rows_of(watermarks), pool, queues)) return false;
    for (uint32_t i = 0; i < watermarks->count; i++) {
        const int64_t watermark =
            wr_key_clock_watermark(&set->spec->clock, watermarks, watermarks->rows[i]);
        wr_timer alarm;
        while (wr_key_timers_first(&set->alarms, queues[i], &alarm) && alarm.time < watermark) {
            if (!ring_alarm(set, (uint32_t)alarm.payload, watermark)) return false;
        }
    }
    return true;
}

bool wr_over_set_all_alarms(wr_over_partitions *set, wr_pool *pool) {
    const uint32_t end = wr_key_timers_are_open(&set->alarms) ? set->table.entries.end : 0;
    for (uint32_t id = 0; id < end;) {
        uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
        while (id < end && count < WR_BATCH_ROWS_MAX) ids[count++] = id++;
        wr_batch *keys = wr_table_key_batch(&set->table, ids, count, pool);
        const bool ok =
            keys && wr_key_timers_set(&set->alarms, wr_timed_rows_of(keys), ids, NULL, pool);
        wr_batch_release(keys);
        if (!ok) return false;
    }
    return true;
}

// ---- Eviction

bool wr_over_expect(wr_over_partitions *set, const wr_batch *in, bool are_new, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&set->keys, in->columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&set->table, keys, wr_all_rows, in->count, ids))
        return false;
    for (uint32_t i = 0; i < in->count; i++) {
        wr_over_partition *partition = wr_over_peek(set, ids[i]);
        partition->expected++;
        if (are_new && partition->evicted)
            ((wr_over_partition *)wr_table_value(&set->table, ids[i]))->evicted = false;
    }
    return true;
}

bool wr_over_evict(wr_over_partitions *set, const uint32_t *ids, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        wr_over_partition *partition = wr_table_value(&set->table, ids[i]);
        partition->evicted = true;
        if (!partition->expected && !close_partition(set, ids[i], INT64_MIN)) return false;
    }
    return true;
}

bool wr_over_meet_expected(wr_over_partitions *set, const uint32_t *ids, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        wr_over_partition *partition = wr_table_value(&set->table, ids[i]);
        if (--partition->expected == 0 && partition->evicted &&
            !close_partition(set, ids[i], INT64_MIN))
            return false;
    }
    return true;
}
