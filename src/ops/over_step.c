// Extensions' stateful functions. A row is stepped when it is admitted, and its result waits in a
// queue, as another call may hold the row back.
#include "data/value_codec.h"
#include "expr/extension.h"
#include "ops/over_call.h"
#include "state/cell.h"
#include "state/ring.h"

typedef struct {
    wr_cell value; // or the message of its failure
    bool failed;
} outcome;

typedef struct {
    wr_ring outcomes; // by the row's number
    _Alignas(8) char state[];
} stepper;

static const wr_aggregate *function_of(const wr_over_caller *caller) {
    return caller->spec->call.aggregate;
}

static outcome *outcome_at(const wr_over_caller *caller, const stepper *s, int64_t row) {
    return wr_ring_at(caller->heap, &s->outcomes, sizeof(outcome), row);
}

static bool add_outcome(wr_heap *heap, stepper *s, const wr_vector *values, uint32_t row,
                        bool failed) {
    outcome *added = wr_ring_add(heap, &s->outcomes, sizeof *added);
    if (!added) return false;
    *added = (outcome){.failed = failed};
    return wr_cell_set(heap, &added->value, values, row);
}

static bool step_open(wr_over_caller *caller, wr_schema input) {
    (void)input;
    caller->state_size = (uint32_t)sizeof(stepper) + function_of(caller)->state_size;
    return true;
}

static bool step_admit(wr_over_caller *caller, const wr_over_rows *rows) {
    wr_vector inputs[WR_OVER_INPUTS_MAX], results;
    wr_over_inputs(caller, rows, inputs);
    wr_failures failures = {0};
    const wr_states states = {rows->partitions,
                              caller->state_offset + (uint32_t)offsetof(stepper, state)};
    bool ok = wr_aggregate_step(function_of(caller), caller->heap, states, inputs, rows->count,
                                rows->scratch, &results, &failures);
    for (uint32_t i = 0; ok && i < rows->count; i++) {
        stepper *s = wr_over_state(caller, rows->partitions[i]);
        if (failures.count && failures.messages[i]) {
            wr_text message = wr_text_of(wr_str_of(failures.messages[i]));
            ok = add_outcome(caller->heap, s, &(wr_vector){WR_TYPE(WR_TEXT), .texts = &message}, 0,
                             true);
        } else {
            ok = add_outcome(caller->heap, s, &results, i, false);
        }
    }
    return ok;
}

static bool give(wr_heap *heap, const outcome *given, const wr_over_request *request, uint32_t i,
                 wr_vector *out) {
    const uint32_t size = request->rows.count;
    if (!given->failed) return wr_cell_get(heap, &given->value, out, i, size, request->arena);
    const wr_text kept = wr_cell_text(heap, &given->value);
    const char *message = wr_arena_text(request->arena, wr_text_str(&kept));
    return message && wr_failures_add(request->failures, i, message, size, request->arena) &&
           wr_cell_get(heap, &(wr_cell){0}, out, i, size, request->arena);
}

static bool step_answer(wr_over_caller *caller, const wr_over_request *request, wr_vector *out) {
    const wr_over_rows *rows = &request->rows;
    if (!wr_vector_init(out, caller->result, rows->count, request->arena)) return false;
    for (uint32_t i = 0; i < rows->count; i++) {
        stepper *s = wr_over_state(caller, rows->partitions[i]);
        outcome *next = outcome_at(caller, s, rows->numbers[i]);
        if (!give(caller->heap, next, request, i, out)) return false;
        wr_cell_clear(caller->heap, &next->value);
        if (!wr_ring_drop_before(caller->heap, &s->outcomes, sizeof *next, rows->numbers[i] + 1))
            return false;
    }
    return true;
}

static void step_forget(wr_over_caller *caller, char *partition) {
    stepper *s = wr_over_state(caller, partition);
    wr_aggregate_release(function_of(caller), caller->heap, (wr_states){&(char *){s->state}, 0}, 1);
    for (int64_t row = wr_ring_first(&s->outcomes); row < s->outcomes.end; row++)
        wr_cell_clear(caller->heap, &outcome_at(caller, s, row)->value);
    wr_heap_free(caller->heap, s->outcomes.block);
}

// ---- Checkpoints. An item is the outcome of a row that is yet to come out.

static void step_put_rest(const wr_over_caller *caller, char *partition,
                          const wr_over_standing *standing, wr_buffer *out) {
    (void)standing;
    const stepper *s = wr_over_state(caller, partition);
    wr_aggregate_put(function_of(caller), caller->heap, s->state, out);
}

static bool step_get_rest(wr_over_caller *caller, char *partition, const wr_over_standing *standing,
                          wr_cursor *in, wr_arena *scratch) {
    stepper *s = wr_over_state(caller, partition);
    wr_cursor_check(in, standing->queue.start == standing->answered &&
                            standing->queue.end == standing->rows);
    return wr_aggregate_get(function_of(caller), caller->heap, s->state, in, scratch);
}

static size_t step_item_size(const wr_over_caller *caller) {
    (void)caller;
    return sizeof(outcome);
}

static void step_put_item(const wr_over_caller *caller, char *partition, int64_t number,
                          wr_buffer *out) {
    const outcome *item = outcome_at(caller, wr_over_state(caller, partition), number);
    wr_put_bool(out, item->failed);
    wr_put_value(out,
                 &(wr_value){item->failed ? WR_TYPE(WR_TEXT) : caller->result, !item->value.has,
                             .as.text = wr_cell_text(caller->heap, &item->value)});
}

static bool step_get_items(wr_over_caller *caller, char *partition, wr_cursor *items,
                           uint32_t count, wr_arena *scratch) {
    (void)scratch;
    for (uint32_t i = 0; i < count; i++) {
        const bool failed = wr_get_bool(&items[i]);
        wr_value value = wr_get_value(&items[i], failed ? WR_TYPE(WR_TEXT) : caller->result);
        wr_cursor_check(&items[i], !failed || !value.null);
        uint64_t valid = !value.null;
        const wr_vector values = {value.type, .values = &value.as, .valid = &valid};
        if (!add_outcome(caller->heap, wr_over_state(caller, partition), &values, 0, failed))
            return false;
    }
    return true;
}

const wr_over_call_class wr_over_step_class = {.size = sizeof(wr_over_caller),
                                               .open = step_open,
                                               .admit = step_admit,
                                               .answer = step_answer,
                                               .forget = step_forget,
                                               .put_rest = step_put_rest,
                                               .get_rest = step_get_rest,
                                               .item_size = step_item_size,
                                               .put_item = step_put_item,
                                               .get_items = step_get_items};
