// Aggregates whose state grows with its rows, which two stacks would copy for every row. A
// partition has one state, which follows its frame, and one result, which lasts while the frame
// stays the same. A reversible aggregate takes back the rows that leave; any other starts again.
#include "ops/over_call.h"
#include "state/cell.h"
#include "state/ring.h"
#include "state/row_store.h"

enum { FEED_ROWS = 256 };

typedef struct {
    wr_over_caller caller;
    wr_row_store inputs;
} grow_caller;

typedef struct {
    wr_ring inputs; // by the row's number: its id, or 0 if FILTER discards it
    wr_row_span frame;
    wr_cell result; // or the message of its failure
    bool has_result, failed;
    uint32_t spent_max; // how many inputs that are in the state may stay, for a checkpoint's sake
    _Alignas(8) char state[];
} follower;

static const wr_aggregate *aggregate_of(const grow_caller *self) {
    return self->caller.spec->call.aggregate;
}

static uint32_t *input_at(const grow_caller *self, const follower *f, int64_t row) {
    return wr_ring_at(self->caller.heap, &f->inputs, sizeof(uint32_t), row);
}

static bool grow_open(wr_over_caller *caller, wr_schema input) {
    grow_caller *self = (grow_caller *)caller;
    const wr_over_call_spec *spec = caller->spec;
    wr_field fields[WR_OVER_INPUTS_MAX];
    for (uint32_t i = 0; i < spec->input_count; i++) fields[i] = input.fields[spec->call.inputs[i]];
    caller->state_size = (uint32_t)sizeof(follower) + aggregate_of(self)->state_size;
    return wr_row_store_init(&self->inputs, (wr_schema){fields, spec->input_count}, NULL, 0,
                             caller->heap);
}

static void grow_close(wr_over_caller *caller) {
    wr_row_store_destroy(&((grow_caller *)caller)->inputs);
}

static bool grow_admit(wr_over_caller *caller, const wr_over_rows *rows) {
    grow_caller *self = (grow_caller *)caller;
    wr_vector inputs[WR_OVER_INPUTS_MAX];
    uint32_t passed[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    wr_over_inputs(caller, rows, inputs);
    const wr_vector *filter = wr_over_filter(caller, rows);
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        passed[count] = i;
        count += wr_over_passes(filter, i);
    }
    if (!wr_row_store_add(&self->inputs, inputs, passed, count, ids)) return false;
    for (uint32_t i = 0, taken = 0; i < rows->count; i++) {
        follower *f = wr_over_state(caller, rows->partitions[i]);
        uint32_t *id = wr_ring_add(caller->heap, &f->inputs, sizeof *id);
        if (!id) return false;
        *id = wr_over_passes(filter, i) ? ids[taken++] : 0;
    }
    return true;
}

// ---- Answering

static bool apply(grow_caller *self, wr_states states, const wr_changes *changes,
                  wr_arena *scratch) {
    const wr_aggregate *aggregate = aggregate_of(self);
    wr_heap *heap = self->caller.heap;
    uint32_t applied;
    return aggregate->is_reversible
               ? wr_aggregate_change(aggregate, heap, states, changes, scratch, &applied)
               : wr_aggregate_update(aggregate, heap, states, changes->inputs, changes->rows,
                                     changes->count);
}

// Adds the rows to the state, or with a weight of -1, takes them back.
static bool feed(grow_caller *self, follower *f, wr_row_span rows, int64_t weight,
                 wr_arena *scratch) {
    uint32_t ids[FEED_ROWS];
    int64_t weights[FEED_ROWS];
    char *states[FEED_ROWS];
    wr_vector inputs[WR_OVER_INPUTS_MAX];
    for (int64_t row = rows.start; row < rows.end;) {
        uint32_t count = 0;
        for (; row < rows.end && count < FEED_ROWS; row++) {
            states[count] = f->state;
            weights[count] = weight;
            ids[count] = *input_at(self, f, row);
            count += ids[count] != 0;
        }
        const wr_arena before = *scratch;
        for (uint32_t i = 0; i < self->caller.spec->input_count; i++) {
            if (!wr_row_store_gather(&self->inputs, i, ids, count, true, scratch, &inputs[i]))
                return false;
        }
        const wr_changes changes = {inputs, NULL, weights, wr_all_rows, count};
        if (!apply(self, (wr_states){states, 0}, &changes, scratch)) return false;
        wr_arena_rewind(scratch, before);
    }
    return true;
}

static void empty_state(grow_caller *self, follower *f) {
    char *state = f->state;
    wr_aggregate_release(aggregate_of(self), self->caller.heap, (wr_states){&state, 0}, 1);
}

static void remove_inputs(grow_caller *self, const follower *f, int64_t end) {
    for (int64_t row = wr_ring_first(&f->inputs); row < end; row++) {
        const uint32_t id = *input_at(self, f, row);
        if (id) wr_row_store_remove(&self->inputs, id);
    }
}

static bool move_to(grow_caller *self, follower *f, wr_row_span frame, wr_arena *scratch) {
    wr_row_span leaving = {f->frame.start, WR_MIN(frame.start, f->frame.end)};
    wr_row_span entering = {WR_MAX(frame.start, f->frame.end), frame.end};
    while (leaving.start < leaving.end && !*input_at(self, f, leaving.start)) leaving.start++;
    if (leaving.start < leaving.end &&
        (!aggregate_of(self)->is_reversible || frame.start >= f->frame.end)) {
        empty_state(self, f);
        leaving.end = leaving.start;
        entering = frame;
    }
    if (!feed(self, f, leaving, -1, scratch) || !feed(self, f, entering, 1, scratch)) return false;
    f->frame = frame;
    const int64_t kept = self->caller.frame->start.unbounded ? frame.end : frame.start;
    if (kept - wr_ring_first(&f->inputs) <= f->spent_max) return true;
    f->spent_max = 0;
    remove_inputs(self, f, kept);
    return wr_ring_drop_before(self->caller.heap, &f->inputs, sizeof(uint32_t), kept);
}

static bool keep_result(grow_caller *self, follower *f, wr_arena *scratch) {
    wr_heap *heap = self->caller.heap;
    char *state = f->state;
    wr_vector result;
    wr_failures failures = {0};
    if (!wr_aggregate_finish(aggregate_of(self), heap, (wr_states){&state, 0}, 1, scratch, &result,
                             &failures))
        return false;
    f->has_result = true;
    f->failed = failures.count;
    if (!f->failed) return wr_cell_set(heap, &f->result, &result, 0);
    wr_text message = wr_text_of(wr_str_of(failures.messages[0]));
    return wr_cell_set(heap, &f->result, &(wr_vector){WR_TYPE(WR_TEXT), .texts = &message}, 0);
}

static bool give_result(wr_heap *heap, const follower *f, const wr_over_request *request,
                        uint32_t i, wr_vector *out) {
    const uint32_t size = request->rows.count;
    if (!f->failed) return wr_cell_get(heap, &f->result, out, i, size, request->arena);
    const wr_text kept = wr_cell_text(heap, &f->result);
    const char *message = wr_arena_text(request->arena, wr_text_str(&kept));
    return message && wr_failures_add(request->failures, i, message, size, request->arena) &&
           wr_cell_get(heap, &(wr_cell){0}, out, i, size, request->arena);
}

static bool grow_answer(wr_over_caller *caller, const wr_over_request *request, wr_vector *out) {
    grow_caller *self = (grow_caller *)caller;
    const wr_over_rows *rows = &request->rows;
    bool ok = wr_vector_init(out, caller->result, rows->count, request->arena);
    for (uint32_t i = 0; ok && i < rows->count; i++) {
        follower *f = wr_over_state(caller, rows->partitions[i]);
        const wr_row_span frame = request->frames[i];
        if (!f->has_result || frame.start != f->frame.start || frame.end != f->frame.end) {
            const wr_arena before = *rows->scratch;
            ok = move_to(self, f, frame, rows->scratch) && keep_result(self, f, rows->scratch);
            wr_arena_rewind(rows->scratch, before);
        }
        ok = ok && give_result(caller->heap, f, request, i, out);
    }
    return ok;
}

static void grow_forget(wr_over_caller *caller, char *partition) {
    grow_caller *self = (grow_caller *)caller;
    follower *f = wr_over_state(caller, partition);
    empty_state(self, f);
    remove_inputs(self, f, f->inputs.end);
    wr_heap_free(caller->heap, f->inputs.block);
    wr_cell_clear(caller->heap, &f->result);
}

// ---- Checkpoints. An item is a row's inputs. Only the state of the rows before the queue is
// saved: the next answer feeds it the rest of its frame again.

static void grow_put_rest(const wr_over_caller *caller, char *partition,
                          const wr_over_standing *standing, wr_buffer *out) {
    (void)standing;
    const follower *f = wr_over_state(caller, partition);
    if (caller->frame->start.unbounded)
        wr_aggregate_put(caller->spec->call.aggregate, caller->heap, f->state, out);
}

static bool grow_get_rest(wr_over_caller *caller, char *partition, const wr_over_standing *standing,
                          wr_cursor *in, wr_arena *scratch) {
    follower *f = wr_over_state(caller, partition);
    const bool is_running = caller->frame->start.unbounded;
    const wr_row_span frame = standing->frame, queue = standing->queue;
    f->frame = (wr_row_span){frame.start, queue.start};
    wr_cursor_check(in, queue.end == standing->rows &&
                            (is_running ? queue.start <= frame.end : queue.start == frame.start));
    return !is_running ||
           wr_aggregate_get(caller->spec->call.aggregate, caller->heap, f->state, in, scratch);
}

static void grow_keep_items(wr_over_caller *caller, char *partition, uint32_t count) {
    ((follower *)wr_over_state(caller, partition))->spent_max = count;
}

static size_t grow_item_size(const wr_over_caller *caller) {
    (void)caller;
    return sizeof(uint32_t);
}

static void grow_put_item(const wr_over_caller *caller, char *partition, int64_t number,
                          wr_buffer *out) {
    const grow_caller *self = (const grow_caller *)caller;
    const uint32_t id = *input_at(self, wr_over_state(caller, partition), number);
    wr_row_store_put(&self->inputs, id, out);
    wr_put_bool(out, id);
}

static bool grow_get_items(wr_over_caller *caller, char *partition, wr_cursor *items,
                           uint32_t count, wr_arena *scratch) {
    grow_caller *self = (grow_caller *)caller;
    follower *f = wr_over_state(caller, partition);
    const wr_vector *inputs = wr_row_store_get(&self->inputs, items, count, scratch);
    for (uint32_t i = 0; inputs && i < count; i++) {
        uint32_t *id = wr_ring_add(caller->heap, &f->inputs, sizeof *id);
        if (!id) return false;
        *id = 0;
        if (wr_get_bool(&items[i]) && !wr_row_store_add(&self->inputs, inputs, &i, 1, id))
            return false;
    }
    return inputs;
}

const wr_over_call_class wr_over_grow_class = {.size = sizeof(grow_caller),
                                               .open = grow_open,
                                               .close = grow_close,
                                               .admit = grow_admit,
                                               .answer = grow_answer,
                                               .forget = grow_forget,
                                               .put_rest = grow_put_rest,
                                               .get_rest = grow_get_rest,
                                               .item_size = grow_item_size,
                                               .put_item = grow_put_item,
                                               .keep_items = grow_keep_items,
                                               .get_items = grow_get_items};
