// The functions that give one row's value. Each takes the n-th candidate from one end of a frame:
// lag from the end of all the rows before, and lead from the start of all those after. With IGNORE
// NULLS, a row whose value is NULL is no candidate.
#include "data/value_codec.h"
#include "ops/over_call.h"
#include "state/cell.h"
#include "state/ring.h"

typedef struct {
    int64_t row;
    wr_cell value;
} candidate;

typedef struct {
    wr_ring candidates; // that a later frame could choose
    int64_t framed_end; // those before this one are before the end of the last frame
} choices;

static bool counts_from_end(const wr_over_caller *caller) {
    return caller->spec->function == WR_OVER_LAG || caller->spec->function == WR_OVER_LAST_VALUE;
}

static candidate *candidate_at(wr_heap *heap, const choices *state, int64_t number) {
    return wr_ring_at(heap, &state->candidates, sizeof(candidate), number);
}

static bool value_open(wr_over_caller *caller, wr_schema input) {
    (void)input;
    caller->state_size = sizeof(choices);
    return true;
}

static bool value_admit(wr_over_caller *caller, const wr_over_rows *rows) {
    const wr_over_call_spec *spec = caller->spec;
    const wr_vector *values = &rows->columns[spec->call.inputs[0]];
    const int64_t wanted =
        !counts_from_end(caller) && caller->frame->start.unbounded ? spec->count : INT64_MAX;
    for (uint32_t i = 0; i < rows->count; i++) {
        choices *state = wr_over_state(caller, rows->partitions[i]);
        if (state->candidates.end == wanted || (spec->ignore_nulls && !wr_vector_has(values, i)))
            continue;
        candidate *added = wr_ring_add(caller->heap, &state->candidates, sizeof *added);
        if (!added) return false;
        *added = (candidate){.row = rows->numbers[i]};
        if (!wr_cell_set(caller->heap, &added->value, values, i)) return false;
    }
    return true;
}

bool wr_over_lead_has_come(wr_over_caller *caller, char *partition, int64_t number) {
    const choices *state = wr_over_state(caller, partition);
    const int64_t count = caller->spec->count;
    return state->candidates.count >= count &&
           candidate_at(caller->heap, state, state->candidates.end - count)->row > number;
}

// Keeps only the candidates of this frame and later ones that could still be chosen.
static bool move_to(wr_over_caller *caller, choices *state, wr_row_span frame) {
    wr_heap *heap = caller->heap;
    while (state->framed_end < state->candidates.end &&
           candidate_at(heap, state, state->framed_end)->row < frame.end)
        state->framed_end++;
    const int64_t least = counts_from_end(caller) ? state->framed_end - caller->spec->count : 0;
    int64_t first = wr_ring_first(&state->candidates);
    for (; first < state->framed_end; first++) {
        candidate *oldest = candidate_at(heap, state, first);
        if (first >= least && oldest->row >= frame.start) break;
        wr_cell_clear(heap, &oldest->value);
    }
    return wr_ring_drop_before(heap, &state->candidates, sizeof(candidate), first);
}

static bool give_default(const wr_over_caller *caller, const wr_over_request *request, uint32_t i,
                         wr_vector *out) {
    const wr_over_call_spec *spec = caller->spec;
    const wr_vector *given =
        spec->input_count > 1 ? &request->rows.columns[spec->call.inputs[1]] : NULL;
    const size_t width = wr_kind_width(out->type.kind);
    char *slot = (char *)out->values + i * width;
    if (given && wr_vector_has(given, i)) {
        wr_slot_copy(slot, (const char *)given->values + i * width, width);
        return true;
    }
    wr_slot_copy(slot, &(wr_scalar){.i128 = 0}, width);
    return wr_vector_set_null(out, i, request->rows.count, request->arena);
}

static bool value_answer(wr_over_caller *caller, const wr_over_request *request, wr_vector *out) {
    const wr_over_rows *rows = &request->rows;
    const int64_t count = caller->spec->count;
    bool ok = wr_vector_init(out, caller->result, rows->count, request->arena);
    for (uint32_t i = 0; ok && i < rows->count; i++) {
        choices *state = wr_over_state(caller, rows->partitions[i]);
        if (!move_to(caller, state, request->frames[i])) return false;
        const int64_t first = wr_ring_first(&state->candidates);
        if (state->framed_end - first < count) {
            ok = give_default(caller, request, i, out);
        } else {
            const int64_t chosen = counts_from_end(caller) ? first : first + count - 1;
            ok = wr_cell_get(caller->heap, &candidate_at(caller->heap, state, chosen)->value, out,
                             i, rows->count, request->arena);
        }
        // The next frame of lag is known, so a quiet key need not keep the value just given.
        if (ok && caller->spec->function == WR_OVER_LAG)
            ok = move_to(caller, state, (wr_row_span){0, request->frames[i].end + 1});
    }
    return ok;
}

static void value_forget(wr_over_caller *caller, char *partition) {
    choices *state = wr_over_state(caller, partition);
    for (int64_t at = wr_ring_first(&state->candidates); at < state->candidates.end; at++)
        wr_cell_clear(caller->heap, &candidate_at(caller->heap, state, at)->value);
    wr_heap_free(caller->heap, state->candidates.block);
}

// ---- Checkpoints. An item is a candidate.

static bool value_get_rest(wr_over_caller *caller, char *partition,
                           const wr_over_standing *standing, wr_cursor *in, wr_arena *scratch) {
    (void)in, (void)scratch;
    choices *state = wr_over_state(caller, partition);
    state->framed_end = standing->queue.start; // the next frame moves it on
    return true;
}

static size_t value_item_size(const wr_over_caller *caller) {
    (void)caller;
    return sizeof(candidate);
}

static void value_put_item(const wr_over_caller *caller, char *partition, int64_t number,
                           wr_buffer *out) {
    const candidate *item = candidate_at(caller->heap, wr_over_state(caller, partition), number);
    wr_put_value(out, &(wr_value){caller->result, !item->value.has,
                                  .as.text = wr_cell_text(caller->heap, &item->value)});
    wr_put_uint(out, (uint64_t)(item->row - number));
}

static bool value_get_items(wr_over_caller *caller, char *partition, wr_cursor *items,
                            uint32_t count, wr_arena *scratch) {
    choices *state = wr_over_state(caller, partition);
    const wr_field field = {.type = caller->result};
    const wr_vector *values = wr_get_rows(items, count, (wr_schema){&field, 1}, scratch);
    for (uint32_t i = 0; values && i < count; i++) {
        const int64_t row =
            state->candidates.end + (int64_t)wr_get_at_most(&items[i], WR_OVER_ROWS_MAX);
        candidate *added = wr_ring_add(caller->heap, &state->candidates, sizeof *added);
        if (!added) return false;
        *added = (candidate){.row = row};
        if (!wr_cell_set(caller->heap, &added->value, values, i)) return false;
    }
    return values;
}

const wr_over_call_class wr_over_value_class = {.size = sizeof(wr_over_caller),
                                                .open = value_open,
                                                .admit = value_admit,
                                                .answer = value_answer,
                                                .forget = value_forget,
                                                .get_rest = value_get_rest,
                                                .item_size = value_item_size,
                                                .put_item = value_put_item,
                                                .get_items = value_get_items};
