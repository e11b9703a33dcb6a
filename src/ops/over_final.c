// When a row of OVER is final.
#include "ops/over_partitions.h"

#include <stdlib.h>

wr_over_lookahead wr_over_lookahead_of(const wr_over_spec *spec) {
    wr_over_lookahead ahead = {.groups = -1};
    for (const wr_over_call_spec *call = spec->calls; call < spec->calls + spec->call_count;
         call++) {
        const wr_frame *frame = call->frame == WR_NONE ? NULL : &spec->frames[call->frame];
        if (call->function == WR_OVER_LEAD) {
            ahead.values |= call->ignore_nulls;
            ahead.rows = WR_MAX(ahead.rows, call->count);
        } else if (wr_over_needs_total(call->function) || (frame && frame->end.unbounded)) {
            ahead.all = true;
        } else if (frame && frame->unit == WR_FRAME_RANGE) {
            ahead.ranges = true;
        } else if (frame) {
            int64_t *most = frame->unit == WR_FRAME_ROWS ? &ahead.rows : &ahead.groups;
            *most = WR_MAX(*most, (int64_t)frame->end.steps);
        }
    }
    return ahead;
}

int64_t wr_over_delay(const wr_over_partitions *set) {
    int64_t delay = 0;
    for (uint32_t i = 0; i < set->spec->frame_count; i++) {
        const wr_frame *frame = &set->spec->frames[i];
        if (frame->unit == WR_FRAME_RANGE && wr_frame_edge_follows(&frame->end))
            delay = WR_MAX(delay, wr_axis_longest(&frame->end, set->axis.kind));
    }
    return delay;
}

// Whether all the rows that a RANGE frame could hold are before `limit`.
static inline bool ranges_end_before(const wr_over_partitions *set, wr_i128 place, wr_i128 limit) {
    const wr_frame *frames = set->spec->frames;
    for (uint32_t i = 0; i < set->spec->frame_count; i++) {
        if (frames[i].unit == WR_FRAME_RANGE &&
            wr_axis_shift(set->axis, place, &frames[i].end) >= limit)
            return false;
    }
    return true;
}

static bool leads_have_come(const wr_over_partitions *set, wr_over_partition *partition,
                            int64_t number) {
    for (uint32_t i = 0; i < set->spec->call_count; i++) {
        const wr_over_call_spec *call = &set->spec->calls[i];
        if (call->function == WR_OVER_LEAD && call->ignore_nulls &&
            !wr_over_lead_has_come(set->callers[i], (char *)partition, number))
            return false;
    }
    return true;
}

static bool is_final(const wr_over_partitions *set, wr_over_partition *partition, int64_t number,
                     int64_t horizon) {
    const wr_over_lookahead *ahead = &set->lookahead;
    const int64_t last_number = partition->entries.end - 1;
    if (ahead->all || last_number - number < ahead->rows ||
        (ahead->values && !leads_have_come(set, partition, number)))
        return false;
    if (ahead->groups < 0 && !ahead->ranges) return true;

    const wr_over_entry *row = wr_over_entry_at(set, partition, number);
    const wr_over_entry *last = wr_over_entry_at(set, partition, last_number);
    const bool by_time = set->spec->release == WR_OVER_BY_TIME;
    const int64_t groups_after = last->group - row->group;
    if (groups_after < ahead->groups ||
        (groups_after == ahead->groups && !(by_time && last->place < horizon)))
        return false;
    return !ahead->ranges || ranges_end_before(set, row->place, by_time ? horizon : last->place);
}

// Makes the final rows ready, as far as the watched one.
static bool collect(wr_over_partitions *set, wr_over_partition *partition, wr_over_watch watch,
                    int64_t horizon) {
    int64_t end = partition->final;
    while (end <= watch.number && end < partition->entries.end &&
           is_final(set, partition, end, horizon))
        end++;
    return wr_over_make_ready(set, watch.partition, partition, end, watch.time);
}

// A watch may outlive its partition. That does no harm: a removed partition has no rows left, and
// another with its id is asked afresh.
bool wr_over_fire_watches(wr_over_partitions *set, int64_t horizon) {
    int64_t at = wr_ring_first(&set->watches);
    for (; at < set->watches.end; at++) {
        const wr_over_watch watch =
            *(wr_over_watch *)wr_ring_at(set->heap, &set->watches, sizeof watch, at);
        if (watch.time >= horizon || !ranges_end_before(set, watch.time, horizon)) break;
        if (!collect(set, wr_over_peek(set, watch.partition), watch, horizon)) return false;
    }
    return wr_ring_drop_before(set->heap, &set->watches, sizeof(wr_over_watch), at);
}

// How many of the first arrivals are final, whatever their partitions hold.
static uint32_t count_settled(const wr_over_partitions *set, const wr_over_arrivals *arrivals) {
    const wr_over_lookahead *ahead = &set->lookahead;
    if (ahead->rows > 0 || ahead->groups > 0 || ahead->values) return 0;
    if (ahead->groups < 0 && !ahead->ranges) return arrivals->count;
    if (set->spec->release != WR_OVER_BY_TIME) return 0;
    const int64_t limit = wr_subtract_clamped(arrivals->horizon, wr_over_delay(set));
    uint32_t count = arrivals->count;
    while (count && arrivals->instants[count - 1] >= limit) count--;
    return count;
}

bool wr_over_waits_for_time(const wr_over_partitions *set) {
    const wr_over_lookahead *ahead = &set->lookahead;
    return set->spec->release == WR_OVER_BY_TIME && !ahead->all &&
           (ahead->groups >= 0 || ahead->ranges);
}

static bool needs_watches(const wr_over_partitions *set) {
    return wr_over_waits_for_time(set) && !set->spec->clock.key_count;
}

static bool add_watch(wr_over_partitions *set, wr_over_watch watch) {
    wr_over_watch *added = wr_ring_add(set->heap, &set->watches, sizeof watch);
    if (added) *added = watch;
    return added;
}

bool wr_over_collect(wr_over_partitions *set, const wr_over_arrivals *arrivals, const uint32_t *ids,
                     const wr_over_rows *rows) {
    const wr_over_lookahead *ahead = &set->lookahead;
    if (ahead->all || arrivals->are_last) return true;
    const uint32_t settled = count_settled(set, arrivals);
    for (uint32_t i = 0; i < settled; i++) {
        if (!wr_over_make_ready(set, ids[i], (wr_over_partition *)rows->partitions[i],
                                rows->numbers[i] + 1, arrivals->instants[i]))
            return false;
    }
    const bool watches = needs_watches(set);
    for (uint32_t i = settled; i < rows->count; i++) {
        wr_over_partition *partition = (wr_over_partition *)rows->partitions[i];
        const wr_over_watch watch = {ids[i], rows->numbers[i], arrivals->instants[i]};
        if (!collect(set, partition, watch, arrivals->horizon)) return false;
        if (watches && partition->final <= watch.number && !add_watch(set, watch)) return false;
    }
    return true;
}

// A row that waits for anything but time is looked at again when its partition has a new one.
bool wr_over_catch_up(wr_over_partitions *set, uint32_t id, int64_t watermark, int64_t *next) {
    wr_over_partition *partition = wr_over_peek(set, id);
    *next = INT64_MAX;
    if (!collect(set, partition, (wr_over_watch){id, INT64_MAX, INT64_MIN}, watermark))
        return false;
    if (partition->final == partition->entries.end || !wr_over_waits_for_time(set)) return true;
    const wr_i128 place = wr_over_entry_at(set, partition, partition->final)->place;
    const wr_frame *frames = set->spec->frames;
    wr_i128 end = set->lookahead.groups < 0
                      ? INT64_MIN
                      : wr_over_entry_at(set, partition, partition->entries.end - 1)->place;
    for (uint32_t i = 0; i < set->spec->frame_count; i++) {
        if (frames[i].unit == WR_FRAME_RANGE)
            end = WR_MAX(end, wr_axis_shift(set->axis, place, &frames[i].end));
    }
    if (end >= watermark && end < INT64_MAX) *next = (int64_t)end;
    return true;
}

// ---- Checkpoints

int64_t wr_over_watched_from(const wr_over_partitions *set) {
    if (!set->watches.count) return INT64_MAX;
    const wr_over_watch *first =
        wr_ring_at(set->heap, &set->watches, sizeof *first, wr_ring_first(&set->watches));
    return first->time;
}

static int compare_watches(const void *a_pointer, const void *b_pointer) {
    const wr_over_watch *a = a_pointer, *b = b_pointer;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

bool wr_over_watch_again(wr_over_partitions *set, int64_t from) {
    for (uint32_t id = 0; needs_watches(set) && id < set->table.entries.end; id++) {
        const wr_over_partition *partition = wr_over_peek(set, id);
        for (int64_t number = partition->final; number < partition->entries.end; number++) {
            const int64_t time = (int64_t)wr_over_entry_at(set, partition, number)->place;
            if (time >= from && !add_watch(set, (wr_over_watch){id, number, time})) return false;
        }
    }
    // Nothing has been dropped from the ring, so it is an array.
    if (set->watches.count)
        qsort(wr_heap_edit(set->heap, set->watches.block), set->watches.count,
              sizeof(wr_over_watch), compare_watches);
    return true;
}
