#include "ops/over_partitions.h"

enum { LONGEST_MONTH_DAYS = 31, ENDINGS_AT_ONCE = 4096 };

// ---- What the frames need

static wr_over_lookahead lookahead_of(const wr_over_spec *spec) {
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

static int64_t longest(const wr_frame_edge *edge, wr_kind kind) {
    const wr_i128 month = LONGEST_MONTH_DAYS * (kind == WR_DATE ? 1 : WR_US_PER_DAY);
    const wr_i128 length = edge->steps + edge->months * month;
    return (int64_t)WR_MIN(length < 0 ? -length : length, INT64_MAX);
}

static int64_t lifetime_of(const wr_over_spec *spec, wr_kind kind) {
    if (spec->release != WR_OVER_BY_TIME || spec->closing != WR_NONE) return -1;
    int64_t lifetime = 0;
    for (uint32_t i = 0; i < spec->call_count; i++) {
        if (!wr_over_has_frame(spec->calls[i].function)) return -1;
        const wr_frame *frame = &spec->frames[spec->calls[i].frame];
        if (!wr_frame_is_measured(frame)) return -1;
        lifetime = WR_MAX(lifetime, longest(&frame->start, kind));
        lifetime = WR_MAX(lifetime, longest(&frame->end, kind));
    }
    return lifetime;
}

int64_t wr_over_delay(const wr_over_partitions *set) {
    int64_t delay = 0;
    for (uint32_t i = 0; i < set->spec->frame_count; i++) {
        const wr_frame *frame = &set->spec->frames[i];
        if (frame->unit == WR_FRAME_RANGE && wr_frame_edge_follows(&frame->end))
            delay = WR_MAX(delay, longest(&frame->end, set->axis.kind));
    }
    return delay;
}

void wr_over_partitions_open(wr_over_partitions *set, const wr_op *op, wr_heap *heap,
                             wr_over_caller *const *callers) {
    const wr_over_spec *spec = op->spec;
    const wr_over_term value = spec->value;
    const bool has_places = value.column != WR_NONE;
    const wr_kind kind = has_places ? op->input.fields[value.column].type.kind : WR_NULL;
    *set = (wr_over_partitions){
        .spec = spec,
        .heap = heap,
        .callers = callers,
        .axis = {kind, value.descending, value.nulls_first},
        .entry_size = wr_over_entry_size(has_places),
        .lookahead = lookahead_of(spec),
        .lifetime = lifetime_of(spec, kind),
        .keys = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count}),
        .endings.budget = op->budget,
        .instant = INT64_MIN};
    uint32_t size = (uint32_t)(sizeof(wr_over_partition) + spec->frame_count * sizeof(wr_row_span));
    for (uint32_t i = 0; i < spec->call_count; i++) {
        callers[i]->state_offset = size;
        size += callers[i]->state_size;
    }
    wr_table_init(&set->table, &set->keys, size, heap, op->budget);
}

void wr_over_partitions_close(wr_over_partitions *set) {
    if (!set->heap) return;
    wr_table_destroy(&set->table);
    wr_timers_destroy(&set->endings);
    WR_ARRAY_FREE(set->heap->budget, &set->ready);
    WR_ARRAY_FREE(set->heap->budget, &set->closed);
}

// ---- Final rows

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

static inline bool make_ready(wr_over_partitions *set, uint32_t id, wr_over_partition *partition,
                              int64_t end, int64_t instant) {
    if (end <= partition->final) return true;
    set->instant = WR_MAX(set->instant, instant);
    const wr_over_run run = {id, (uint32_t)(end - partition->final), set->instant};
    set->waiting -= run.count;
    partition->final = end;
    return WR_ARRAY_PUSH(set->heap->budget, &set->ready, run);
}

// Makes the final rows ready, as far as the watched one.
static bool collect(wr_over_partitions *set, wr_over_partition *partition, wr_over_watch watch,
                    int64_t horizon) {
    int64_t end = partition->final;
    while (end <= watch.number && end < partition->entries.end &&
           is_final(set, partition, end, horizon))
        end++;
    return make_ready(set, watch.partition, partition, end, watch.time);
}

// A watch may outlive its partition. That does no harm: a removed partition has no rows left, and
// another with its id is asked afresh.
static bool fire_watches(wr_over_partitions *set, int64_t horizon) {
    int64_t at = wr_ring_first(&set->watches);
    for (; at < set->watches.end; at++) {
        const wr_over_watch watch =
            *(wr_over_watch *)wr_ring_at(set->heap, &set->watches, sizeof watch, at);
        if (watch.time >= horizon || !ranges_end_before(set, watch.time, horizon)) break;
        if (!collect(set, wr_table_value(&set->table, watch.partition), watch, horizon))
            return false;
    }
    return wr_ring_drop_before(set->heap, &set->watches, sizeof(wr_over_watch), at);
}

// ---- Admitting

static int64_t expiry_after(const wr_over_partitions *set, wr_i128 time) {
    return wr_add_clamped((int64_t)time, set->lifetime);
}

// Keeps the row's key if it differs from the last row's.
static bool compare_peer_keys(wr_heap *heap, wr_over_partition *partition, const wr_vector *keys,
                              uint32_t i, bool *differs) {
    const wr_text last = wr_cell_text(heap, &partition->peer_key);
    *differs = !partition->peer_key.has || !wr_text_equal(&last, &keys->texts[i]);
    return !*differs || wr_cell_set(heap, &partition->peer_key, keys, i);
}

static bool start_partitions(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                             const uint32_t *ids, const int64_t *numbers) {
    const uint32_t closing = set->spec->closing;
    if (closing == WR_NONE && set->lifetime < 0) return true;
    for (uint32_t i = 0; i < arrivals->count; i++) {
        if (numbers[i] > 0) continue;
        const int64_t ending = closing == WR_NONE ? expiry_after(set, arrivals->instants[i])
                                                  : arrivals->columns[closing].i64[i];
        if (!wr_timers_add(&set->endings, (wr_timer){ending, ids[i]})) return false;
    }
    return true;
}

// `places` and `peer_keys` are NULL if the spec has none.
static WR_ALWAYS_INLINE bool append_each(wr_heap *heap, const wr_over_arrivals *arrivals,
                                         const wr_i128 *places, const wr_vector *peer_keys,
                                         char *const *partitions, int64_t *restrict numbers) {
    const size_t size = wr_over_entry_size(places);
    for (uint32_t i = 0, count = arrivals->count; i < count; i++) {
        wr_over_partition *partition = (wr_over_partition *)partitions[i];
        wr_over_entry *entry = wr_ring_add(heap, &partition->entries, size);
        if (!entry) return false;
        const int64_t number = numbers[i] = partition->entries.end - 1;
        entry->id = arrivals->ids[i];
        entry->group = 0;
        if (places) entry->place = places[i];
        if (!places && !peer_keys) continue;

        const wr_over_entry *before =
            wr_ring_at(heap, &partition->entries, size, number - (number > 0));
        bool differs = places && before->place != places[i];
        if (peer_keys && !compare_peer_keys(heap, partition, peer_keys, i, &differs)) return false;
        entry->group = before->group + differs;
    }
    return true;
}

static bool append(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                   char *const *partitions, int64_t *numbers) {
    const wr_over_spec *spec = set->spec;
    const wr_vector *peer_keys =
        spec->peer_key == WR_NONE ? NULL : &arrivals->columns[spec->peer_key];
    set->waiting += arrivals->count;
    if (spec->value.column == WR_NONE)
        return append_each(set->heap, arrivals, NULL, peer_keys, partitions, numbers);
    wr_i128 places[WR_BATCH_ROWS_MAX];
    wr_axis_places(set->axis, &arrivals->columns[spec->value.column], arrivals->count, places);
    return append_each(set->heap, arrivals, places, peer_keys, partitions, numbers);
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

static bool collect_or_watch(wr_over_partitions *set, const wr_over_arrivals *arrivals,
                             const uint32_t *ids, const wr_over_rows *rows) {
    const wr_over_lookahead *ahead = &set->lookahead;
    if (ahead->all) return true;
    const uint32_t settled = count_settled(set, arrivals);
    for (uint32_t i = 0; i < settled; i++) {
        if (!make_ready(set, ids[i], (wr_over_partition *)rows->partitions[i], rows->numbers[i] + 1,
                        arrivals->instants[i]))
            return false;
    }
    const bool watches =
        set->spec->release == WR_OVER_BY_TIME && (ahead->groups >= 0 || ahead->ranges);
    for (uint32_t i = settled; i < rows->count; i++) {
        wr_over_partition *partition = (wr_over_partition *)rows->partitions[i];
        const wr_over_watch watch = {ids[i], rows->numbers[i], arrivals->instants[i]};
        if (!collect(set, partition, watch, arrivals->horizon)) return false;
        if (partition->final > watch.number || !watches) continue;
        wr_over_watch *added = wr_ring_add(set->heap, &set->watches, sizeof watch);
        if (!added) return false;
        *added = watch;
    }
    return true;
}

bool wr_over_admit(wr_over_partitions *set, const wr_over_arrivals *arrivals, wr_arena *scratch) {
    const uint32_t count = arrivals->count;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    char *partitions[WR_BATCH_ROWS_MAX];
    int64_t numbers[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&set->keys, arrivals->columns, wr_all_rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&set->table, keys, wr_all_rows, count, ids))
        return false;
    wr_table_values(&set->table, ids, wr_all_rows, count, partitions);
    if (!append(set, arrivals, partitions, numbers) ||
        !start_partitions(set, arrivals, ids, numbers))
        return false;

    const wr_over_rows rows = {count, partitions, numbers, arrivals->columns, scratch};
    for (uint32_t i = 0; i < set->spec->call_count; i++) {
        wr_over_caller *caller = set->callers[i];
        if (caller->class->admit && !caller->class->admit(caller, &rows)) return false;
    }
    return fire_watches(set, arrivals->horizon) && collect_or_watch(set, arrivals, ids, &rows);
}

// ---- Ending

static void remove_closed(wr_over_partitions *set) {
    for (; set->closed.count; set->closed.count--) {
        const uint32_t id = set->closed.items[set->closed.count - 1];
        wr_over_partition *partition = wr_table_value(&set->table, id);
        for (uint32_t i = 0; i < set->spec->call_count; i++) {
            wr_over_caller *caller = set->callers[i];
            if (caller->class->forget) caller->class->forget(caller, (char *)partition);
        }
        wr_heap_free(set->heap, partition->entries.block);
        wr_cell_clear(set->heap, &partition->peer_key);
        wr_table_remove(&set->table, id);
    }
}

static bool close_partition(wr_over_partitions *set, uint32_t id, int64_t instant) {
    wr_over_partition *partition = wr_table_value(&set->table, id);
    return make_ready(set, id, partition, partition->entries.end, instant) &&
           WR_ARRAY_PUSH(set->heap->budget, &set->closed, id);
}

static bool fire_endings(wr_over_partitions *set, int64_t watermark) {
    const wr_timer *first;
    while ((first = wr_timers_first(&set->endings)) && first->time < watermark &&
           set->closed.count < ENDINGS_AT_ONCE) {
        const uint32_t id = (uint32_t)first->payload;
        if (set->lifetime >= 0) {
            const wr_over_partition *partition = wr_table_value(&set->table, id);
            const wr_over_entry *last =
                wr_over_entry_at(set, partition, partition->entries.end - 1);
            const int64_t expiry = expiry_after(set, last->place);
            if (expiry >= watermark) {
                wr_timers_replace_first(&set->endings, (wr_timer){expiry, id});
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
        wr_over_partition *partition = wr_table_value(&set->table, set->next_to_end);
        if (!make_ready(set, set->next_to_end, partition, partition->entries.end, INT64_MAX))
            return false;
    }
    return true;
}

bool wr_over_advance(wr_over_partitions *set, wr_over_progress progress) {
    if (!fire_watches(set, progress.horizon)) return false;
    while (!set->ready.count) {
        remove_closed(set);
        if (!fire_endings(set, set->lifetime < 0 ? progress.closing : progress.horizon))
            return false;
        if (!set->closed.count) return !progress.ended || end_all(set);
    }
    return true;
}
