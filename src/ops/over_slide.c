// Aggregates over a moving frame, in amortised constant time for each row and without ever
// subtracting. Each row has a state, and those of a frame are two stacks:
//
//   in the front, before `middle`, a row's state holds it and the rest of the front;
//   in the back, the state of the row at `middle` holds the whole back, and the others their own.
//
// A frame is its first row's state merged with the back's. When its start passes `middle`, the back
// becomes the front. A frame that starts with the partition is one running total instead.
//
// Merges are noted down and run a batch at a time, in order, so no state moves until all have run.
#include "ops/over_call.h"
#include "state/ring.h"

typedef struct {
    wr_ring states; // by the row's number
    int64_t middle, end;
    char total[];
} stacks;

typedef struct {
    wr_over_caller caller;
    int64_t covered; // while a partition is restored: the furthest reach of its items so far
} slide_caller;

typedef struct {
    char *into[WR_BATCH_ROWS_MAX], *from[WR_BATCH_ROWS_MAX];
} merge_pairs;

// Small enough to stay in registers.
typedef struct {
    const wr_over_caller *caller;
    merge_pairs *pairs;
    size_t count;
    bool ok;
} merge_list;

static size_t size_of(const wr_over_caller *caller) {
    return caller->spec->call.aggregate->state_size;
}

static bool is_running(const wr_over_caller *caller) {
    return caller->frame->start.unbounded;
}

static bool slide_open(wr_over_caller *caller, wr_schema input) {
    (void)input;
    caller->state_size = (uint32_t)(sizeof(stacks) + (is_running(caller) ? size_of(caller) : 0));
    return true;
}

// Most states are one or two words, which are not worth a call.
static inline void empty(char *state, size_t size) {
    if (size > 16) {
        memset(state, 0, size);
        return;
    }
    memset(state, 0, 8);
    memset(state + size - 8, 0, 8);
}

static bool slide_admit(wr_over_caller *caller, const wr_over_rows *rows) {
    const wr_call *call = &caller->spec->call;
    const size_t size = size_of(caller);
    for (uint32_t i = 0; i < rows->count; i++) {
        stacks *of_partition = wr_over_state(caller, rows->partitions[i]);
        if (!wr_ring_add(caller->heap, &of_partition->states, size)) return false;
    }
    // No ring grows from here on.
    const wr_vector *filter = wr_over_filter(caller, rows);
    char *states[WR_BATCH_ROWS_MAX];
    uint32_t passed[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        const stacks *of_partition = wr_over_state(caller, rows->partitions[i]);
        states[count] = wr_ring_at(caller->heap, &of_partition->states, size, rows->numbers[i]);
        empty(states[count], size);
        passed[count] = i;
        count += wr_over_passes(filter, i);
    }
    wr_vector inputs[WR_OVER_INPUTS_MAX];
    wr_over_inputs(caller, rows, inputs);
    return wr_aggregate_update(call->aggregate, caller->heap, (wr_states){states, 0}, inputs,
                               passed, count);
}

// ---- Answering

static WR_ALWAYS_INLINE void run_merges(merge_list *merges) {
    const wr_over_caller *caller = merges->caller;
    merges->ok &= wr_aggregate_merge(caller->spec->call.aggregate, caller->heap,
                                     (wr_states){merges->pairs->into, 0},
                                     (wr_states){merges->pairs->from, 0}, (uint32_t)merges->count);
    merges->count = 0;
}

static WR_ALWAYS_INLINE void merge(merge_list *merges, char *into, char *from) {
    merges->pairs->into[merges->count] = into;
    merges->pairs->from[merges->count] = from;
    if (WR_UNLIKELY(++merges->count == WR_BATCH_ROWS_MAX)) run_merges(merges);
}

static WR_ALWAYS_INLINE void total_running(merge_list *merges, stacks *s, wr_ring_view states,
                                           wr_row_span frame, char *out) {
    for (; s->end < frame.end; s->end++) merge(merges, s->total, wr_ring_item(states, s->end));
    merge(merges, out, s->total);
}

static WR_ALWAYS_INLINE void total_sliding(merge_list *merges, stacks *s, wr_ring_view states,
                                           wr_row_span frame, char *out) {
    if (frame.start > s->middle) {
        for (int64_t row = s->end - 1; row > frame.start; row--)
            merge(merges, wr_ring_item(states, row - 1), wr_ring_item(states, row));
        s->middle = s->end = WR_MAX(s->end, frame.start);
    }
    wr_ring_prefetch_after(states, frame.start);
    char *back = wr_ring_item(states, s->middle);
    for (int64_t row = WR_MAX(s->end, s->middle + 1); row < frame.end; row++)
        merge(merges, back, wr_ring_item(states, row));
    s->end = frame.end;
    if (frame.start < s->middle) merge(merges, out, wr_ring_item(states, frame.start));
    if (s->middle < frame.end) merge(merges, out, back);
}

// Merges each row's frame into an empty state.
static bool total_frames(const wr_over_caller *caller, const wr_over_request *request,
                         char *const *totals) {
    const size_t size = size_of(caller);
    const bool running = is_running(caller);
    merge_pairs pairs;
    merge_list merges = {caller, &pairs, 0, true};
    for (uint32_t i = 0; i < request->rows.count; i++) {
        stacks *s = wr_over_state(caller, request->rows.partitions[i]);
        const wr_ring_view states = wr_ring_open(caller->heap, &s->states, size);
        if (running) {
            total_running(&merges, s, states, request->frames[i], totals[i]);
        } else {
            total_sliding(&merges, s, states, request->frames[i], totals[i]);
        }
    }
    run_merges(&merges);
    return merges.ok;
}

static void release_before(wr_over_caller *caller, const wr_ring *states, int64_t end) {
    const wr_aggregate *aggregate = caller->spec->call.aggregate;
    for (int64_t row = wr_ring_first(states); aggregate->uses_heap && row < end; row++) {
        char *state = wr_ring_at(caller->heap, states, aggregate->state_size, row);
        wr_aggregate_release(aggregate, caller->heap, (wr_states){&state, 0}, 1);
    }
}

static bool drop_spent(wr_over_caller *caller, const wr_over_request *request) {
    for (uint32_t at = 0; at < request->last_count; at++) {
        const uint32_t i = request->lasts[at];
        stacks *s = wr_over_state(caller, request->rows.partitions[i]);
        const int64_t kept = is_running(caller) ? request->frames[i].end : request->frames[i].start;
        release_before(caller, &s->states, kept);
        if (!wr_ring_drop_before(caller->heap, &s->states, size_of(caller), kept)) return false;
    }
    return true;
}

static bool slide_answer(wr_over_caller *caller, const wr_over_request *request, wr_vector *out) {
    const wr_aggregate *aggregate = caller->spec->call.aggregate;
    const wr_over_rows *rows = &request->rows;
    char *room = wr_arena_zeroed(rows->scratch, rows->count * size_of(caller));
    if (!room) return false;
    char *totals[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < rows->count; i++) totals[i] = room + i * size_of(caller);
    const wr_states states = {totals, 0};
    const bool ok = total_frames(caller, request, totals) &&
                    wr_aggregate_finish(aggregate, caller->heap, states, rows->count,
                                        request->arena, out, request->failures);
    wr_aggregate_release(aggregate, caller->heap, states, rows->count);
    return ok && drop_spent(caller, request);
}

static void slide_forget(wr_over_caller *caller, char *partition) {
    stacks *s = wr_over_state(caller, partition);
    char *total = s->total;
    if (is_running(caller))
        wr_aggregate_release(caller->spec->call.aggregate, caller->heap, (wr_states){&total, 0}, 1);
    release_before(caller, &s->states, s->states.end);
    wr_heap_free(caller->heap, s->states.block);
}

// ---- Checkpoints. An item is a row's state, and how many of the next rows it holds too. That
// stays true when the row's state later takes in more, so it need not be saved again: restoring
// repeats the merges that it has missed, in their order, and so to the last bit.

static void slide_put_rest(const wr_over_caller *caller, char *partition,
                           const wr_over_standing *standing, wr_buffer *out) {
    const stacks *s = wr_over_state(caller, partition);
    if (is_running(caller)) {
        wr_aggregate_put(caller->spec->call.aggregate, caller->heap, s->total, out);
    } else {
        wr_put_uint(out, (uint64_t)(s->middle - standing->frame.start));
    }
}

static bool slide_get_rest(wr_over_caller *caller, char *partition,
                           const wr_over_standing *standing, wr_cursor *in, wr_arena *scratch) {
    stacks *s = wr_over_state(caller, partition);
    const wr_row_span frame = standing->frame;
    const int64_t first = is_running(caller) ? frame.end : frame.start;
    ((slide_caller *)caller)->covered = first;
    s->end = frame.end;
    wr_cursor_check(in, wr_row_span_is(standing->queue, first, standing->rows));
    if (is_running(caller))
        return wr_aggregate_get(caller->spec->call.aggregate, caller->heap, s->total, in, scratch);
    s->middle = first + (int64_t)wr_get_at_most(in, (uint64_t)(frame.end - first));
    return true;
}

// The end of the rows that a row's state holds.
static int64_t reach_of(const wr_over_caller *caller, const stacks *s, int64_t row) {
    if (is_running(caller) || row > s->middle) return row + 1;
    return row < s->middle ? s->middle : WR_MAX(s->end, row + 1);
}

static void slide_put_item(const wr_over_caller *caller, char *partition, int64_t number,
                           wr_buffer *out) {
    const stacks *s = wr_over_state(caller, partition);
    wr_put_uint(out, (uint64_t)(reach_of(caller, s, number) - number - 1));
    wr_aggregate_put(caller->spec->call.aggregate, caller->heap,
                     wr_ring_at(caller->heap, &s->states, size_of(caller), number), out);
}

static bool merge_rows(const wr_over_caller *caller, const stacks *s, int64_t into, int64_t from) {
    const wr_ring_view view = wr_ring_open(caller->heap, &s->states, size_of(caller));
    char *states[] = {wr_ring_item(view, into), wr_ring_item(view, from)};
    return wr_aggregate_merge(caller->spec->call.aggregate, caller->heap, (wr_states){states, 0},
                              (wr_states){states + 1, 0}, 1);
}

// The front has items that hold only their own rows, from before it was turned, and then those that
// hold the rest of it.
static bool restack(slide_caller *self, const stacks *s, int64_t row, wr_cursor *item,
                    int64_t reach) {
    const wr_over_caller *caller = &self->caller;
    const bool was_covered = row < self->covered;
    self->covered = WR_MAX(self->covered, reach);
    if (row >= s->middle) {
        const bool is_missed =
            !is_running(caller) && row > s->middle && row < s->end && !was_covered;
        return !is_missed || merge_rows(caller, s, s->middle, row);
    }
    wr_cursor_check(item, reach == s->middle || (reach == row + 1 && !was_covered));
    for (; reach == s->middle && !was_covered && row > wr_ring_first(&s->states); row--) {
        if (!merge_rows(caller, s, row - 1, row)) return false;
    }
    return true;
}

static bool slide_get_items(wr_over_caller *caller, char *partition, wr_cursor *items,
                            uint32_t count, wr_arena *scratch) {
    stacks *s = wr_over_state(caller, partition);
    for (wr_cursor *item = items; item < items + count; item++) {
        const int64_t row = s->states.end;
        const uint64_t further =
            wr_get_at_most(item, (uint64_t)(reach_of(caller, s, row) - row - 1));
        char *state = wr_ring_add(caller->heap, &s->states, size_of(caller));
        if (!state) return false;
        empty(state, size_of(caller));
        if (!wr_aggregate_get(caller->spec->call.aggregate, caller->heap, state, item, scratch))
            return false;
        if (item->is_bad) break;
        if (!restack((slide_caller *)caller, s, row, item, row + 1 + (int64_t)further))
            return false;
    }
    return true;
}

const wr_over_call_class wr_over_slide_class = {.size = sizeof(slide_caller),
                                                .open = slide_open,
                                                .admit = slide_admit,
                                                .answer = slide_answer,
                                                .forget = slide_forget,
                                                .put_rest = slide_put_rest,
                                                .get_rest = slide_get_rest,
                                                .item_size = size_of,
                                                .put_item = slide_put_item,
                                                .get_items = slide_get_items};
