// Finds the frames of final rows, and has the calls answer them.
#include "ops/over_partitions.h"

// A list has a copy of each row of its frame, so a batch of them holds about this many.
enum { LISTED_ROWS_MAX = 1 << 16 };

static int64_t rows_listed(const wr_over_partitions *set, const wr_over_partition *partition) {
    int64_t listed = 0;
    for (uint32_t i = 0; i < set->spec->call_count; i++) {
        if (!wr_over_lists_rows(set->callers[i])) continue;
        const wr_row_span last = partition->frames[set->spec->calls[i].frame];
        listed += partition->answered ? last.end - last.start : partition->entries.end;
    }
    return listed;
}

void wr_over_take_ready(wr_over_partitions *set, uint32_t most, wr_over_finals *restrict out) {
    bool lists = false;
    for (uint32_t i = 0; i < set->spec->call_count; i++)
        lists |= !set->spec->in_place && wr_over_lists_rows(set->callers[i]);
    wr_over_run *run = set->ready.items + set->next_ready;
    const wr_over_run *const end = set->ready.items + set->ready.count;
    uint32_t count = 0;
    for (int64_t listed = 0; count < most && run < end && listed < LISTED_ROWS_MAX; count++) {
        wr_over_partition *partition = wr_table_value(&set->table, run->partition);
        if (lists) listed += rows_listed(set, partition);
        const wr_over_entry *entry = wr_over_entry_at(set, partition, partition->answered);
        out->partitions[count] = (char *)partition;
        out->numbers[count] = partition->answered++;
        out->totals[count] = partition->entries.end;
        out->instants[count] = run->instant;
        out->ids[count] = entry->id;
        out->groups[count] = entry->group;
        run += --run->count == 0;
    }
    set->next_ready = (size_t)(run - set->ready.items);
    if (run == end) set->next_ready = set->ready.count = 0;

    out->count = count;
    out->last_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        out->lasts[out->last_count] = i;
        out->last_count +=
            out->numbers[i] + 1 == ((wr_over_partition *)out->partitions[i])->answered;
    }
}

// ---- Frames. A start never passes its end, so that an empty frame moves like any other.

static wr_row_span count_rows(const wr_frame *frame, int64_t number, int64_t total) {
    const int64_t start = frame->start.unbounded ? 0 : number + (int64_t)frame->start.steps;
    const int64_t end = frame->end.unbounded ? total : number + (int64_t)frame->end.steps + 1;
    wr_row_span span = {.end = WR_MIN(WR_MAX(end, 0), total)};
    span.start = WR_MIN(WR_MAX(start, 0), span.end);
    return span;
}

static wr_row_span count_groups(const wr_frame *frame, wr_ring_view entries, int64_t number,
                                int64_t total, wr_row_span span) {
    const uint32_t own = ((const wr_over_entry *)wr_ring_item(entries, number))->group;
    if (frame->end.unbounded) span.end = total;
    for (; span.end < total; span.end++) {
        const wr_over_entry *next = wr_ring_item(entries, span.end);
        if ((int32_t)(next->group - own) > frame->end.steps) break;
    }
    for (; !frame->start.unbounded && span.start < span.end; span.start++) {
        const wr_over_entry *first = wr_ring_item(entries, span.start);
        if ((int32_t)(first->group - own) >= frame->start.steps) break;
    }
    return span;
}

static inline wr_i128 place_at(wr_ring_view entries, int64_t number) {
    return ((const wr_over_entry *)wr_ring_item(entries, number))->place;
}

static wr_row_span measure_range(wr_axis axis, const wr_frame *frame, wr_ring_view entries,
                                 int64_t number, int64_t total, wr_row_span span) {
    const wr_i128 own = place_at(entries, number);
    const wr_i128 highest = wr_axis_shift(axis, own, &frame->end);
    if (frame->end.unbounded) span.end = total;
    while (span.end < total && place_at(entries, span.end) <= highest) span.end++;
    if (frame->start.unbounded) return span;
    const wr_i128 lowest = wr_axis_shift(axis, own, &frame->start);
    while (span.start < span.end && place_at(entries, span.start) < lowest) span.start++;
    return span;
}

static WR_ALWAYS_INLINE void find_each(wr_frame_unit unit, const wr_over_partitions *set,
                                       const wr_over_finals *finals, uint32_t which,
                                       wr_row_span *restrict spans) {
    const wr_frame frame = set->spec->frames[which];
    const wr_axis axis = set->axis;
    const size_t size = unit == WR_FRAME_RANGE ? sizeof(wr_over_entry) : set->entry_size;
    for (uint32_t i = 0, count = finals->count; i < count; i++) {
        wr_over_partition *partition = (wr_over_partition *)finals->partitions[i];
        const int64_t number = finals->numbers[i], total = finals->totals[i];
        wr_row_span span = partition->frames[which];
        if (unit == WR_FRAME_ROWS) {
            span = count_rows(&frame, number, total);
        } else {
            const wr_ring_view entries = wr_ring_open(set->heap, &partition->entries, size);
            wr_ring_prefetch_after(entries, span.start);
            span = unit == WR_FRAME_GROUPS
                       ? count_groups(&frame, entries, number, total, span)
                       : measure_range(axis, &frame, entries, number, total, span);
        }
        spans[i] = partition->frames[which] = span;
    }
}

static void find_frames(const wr_over_partitions *set, const wr_over_finals *finals, uint32_t which,
                        wr_row_span *spans) {
    switch (set->spec->frames[which].unit) {
    case WR_FRAME_ROWS: find_each(WR_FRAME_ROWS, set, finals, which, spans); break;
    case WR_FRAME_GROUPS: find_each(WR_FRAME_GROUPS, set, finals, which, spans); break;
    case WR_FRAME_RANGE: find_each(WR_FRAME_RANGE, set, finals, which, spans); break;
    }
}

bool wr_over_frame_is_sound(const wr_over_spec *spec, const wr_over_partition *partition,
                            int64_t rows, uint32_t which) {
    const wr_frame *frame = &spec->frames[which];
    const wr_row_span span = partition->frames[which];
    if (!partition->answered) return wr_row_span_is(span, 0, 0);
    if (frame->unit != WR_FRAME_ROWS) return !frame->start.unbounded || span.start == 0;
    const wr_row_span furthest = count_rows(frame, partition->answered - 1, rows);
    return span.start <= furthest.start && span.end <= furthest.end;
}

int64_t wr_over_first_needed(const wr_over_spec *spec, const wr_over_partition *partition) {
    int64_t first = WR_MIN(partition->answered, partition->entries.end - 1);
    for (uint32_t f = 0; f < spec->frame_count; f++) {
        if (spec->frames[f].unit == WR_FRAME_ROWS) continue;
        const wr_row_span last = partition->frames[f];
        first = WR_MIN(first, spec->frames[f].start.unbounded ? last.end : last.start);
    }
    return first;
}

static bool drop_entries(wr_over_partitions *set, const wr_over_finals *finals) {
    for (uint32_t i = 0; i < finals->last_count; i++) {
        wr_over_partition *partition = (wr_over_partition *)finals->partitions[finals->lasts[i]];
        const int64_t kept = wr_over_first_needed(set->spec, partition);
        if (!wr_ring_drop_before(set->heap, &partition->entries, set->entry_size, kept))
            return false;
    }
    return true;
}

bool wr_over_answer(wr_over_partitions *set, const wr_over_finals *finals, wr_over_request request,
                    wr_vector *results) {
    const wr_over_spec *spec = set->spec;
    const size_t count = finals->count;
    wr_row_span *spans = WR_NEW_RAW(request.rows.scratch, wr_row_span, spec->frame_count * count);
    if (!spans) return false;
    for (uint32_t f = 0; f < spec->frame_count; f++) find_frames(set, finals, f, spans + f * count);

    request.rows.count = finals->count;
    request.rows.partitions = finals->partitions;
    request.rows.numbers = finals->numbers;
    request.groups = finals->groups;
    request.totals = finals->totals;
    request.lasts = finals->lasts;
    request.last_count = finals->last_count;
    for (uint32_t i = 0; i < spec->call_count; i++) {
        wr_over_caller *caller = set->callers[i];
        request.frames = caller->frame ? spans + spec->calls[i].frame * count : NULL;
        if (!caller->class->answer(caller, &request, &results[i])) return false;
    }
    return drop_entries(set, finals);
}
