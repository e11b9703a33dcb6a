// The functions that keep one row: first, last, arg_min, arg_max, and min and max of values
// wider than a word. A state is a word that says whether there is a row, then a cell for each
// input. The result is the first input; those from `first_key` on decide which row wins.
#include "data/row_codec.h"
#include "expr/aggregate_kernel.h"

enum { CELLS_MAX = 3 };

typedef struct {
    wr_kind kind;
    uint32_t offset;
    int wins; // WR_LEAST or WR_GREATEST
} cell;

typedef struct {
    cell cells[CELLS_MAX];
    uint32_t count, first_key;
    bool later_wins_ties;
} pick_plan;

// A cell holds a value as a vector does, but for long text, whose second word is a handle.
// Reading one gives a value that may point into the heap.
static inline const void *read_cell(const cell *layout, const wr_heap *heap, const char *state,
                                    wr_text *room) {
    const char *value = state + layout->offset;
    if (!wr_kind_is_text(layout->kind) || wr_load_u32(value) <= WR_TEXT_INLINE) return value;
    room->head = wr_load_u64(value);
    room->pointer = wr_heap_read(heap, wr_load_u64(value + 8));
    return room;
}

static wr_handle block_of(const wr_text *stored) {
    return stored->size > WR_TEXT_INLINE ? stored->words[1] : 0;
}

static bool write_text(wr_heap *heap, wr_text *stored, wr_text text) {
    wr_handle block = block_of(stored);
    if (text.size > WR_TEXT_INLINE) {
        if (!wr_heap_grow(heap, &block, text.size)) return false;
        memcpy(wr_heap_edit(heap, block), text.pointer, text.size);
        text.words[1] = block;
    } else if (block) {
        wr_heap_free(heap, block);
    }
    *stored = text;
    return true;
}

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_text(const wr_text *a, const wr_text *b) {
    uint32_t a_start = __builtin_bswap32((uint32_t)(a->head >> 32));
    uint32_t b_start = __builtin_bswap32((uint32_t)(b->head >> 32));
    if (a_start != b_start) return THREE_WAY(a_start, b_start);
    int order = wr_str_compare(wr_text_str(a), wr_text_str(b));
    return THREE_WAY(order, 0);
}

static WR_ALWAYS_INLINE int compare(wr_kind kind, const void *a, const void *b) {
    switch (kind) {
    case WR_DECIMAL: return THREE_WAY(*(const wr_i128 *)a, *(const wr_i128 *)b);
    case WR_BIGINT:
    case WR_TIMESTAMP:
    case WR_DATE: return THREE_WAY(*(const int64_t *)a, *(const int64_t *)b);
    case WR_DOUBLE: // adding zero makes -0.0 equal to it
        return THREE_WAY(wr_double_to_ordered(*(const double *)a + 0.0),
                         wr_double_to_ordered(*(const double *)b + 0.0));
    case WR_INTERVAL:
        return THREE_WAY(wr_interval_span(*(const wr_interval *)a),
                         wr_interval_span(*(const wr_interval *)b));
    case WR_NULL:
    case WR_BOOLEAN: return THREE_WAY(*(const uint8_t *)a, *(const uint8_t *)b);
    default: return compare_text(a, b);
    }
}

static WR_ALWAYS_INLINE bool beats(const pick_plan *plan, const wr_heap *heap, const char *state,
                                   const void *const *values) {
    if (!*state) return true;
    for (uint32_t at = plan->first_key; at < plan->count; at++) {
        const cell *layout = &plan->cells[at];
        wr_text room;
        int order = compare(layout->kind, values[at], read_cell(layout, heap, state, &room));
        if (order) return order == layout->wins;
    }
    // '1 day' equals '24 hours' but prints otherwise, so arrival must not choose between them.
    if (plan->count == 1 && plan->first_key == 0 && plan->cells[0].kind == WR_INTERVAL) {
        const wr_interval *offered = values[0],
                          *kept = (const void *)(state + plan->cells[0].offset);
        return offered->months != kept->months ? offered->months > kept->months
                                               : offered->days > kept->days;
    }
    return plan->later_wins_ties;
}

static WR_ALWAYS_INLINE bool offer(const pick_plan *plan, wr_heap *heap, char *state,
                                   const void *const *values) {
    if (!beats(plan, heap, state, values)) return true;
    *state = true;
    for (uint32_t at = 0; at < plan->count; at++) {
        const cell *layout = &plan->cells[at];
        void *stored = state + layout->offset;
        if (!wr_kind_is_text(layout->kind)) {
            wr_slot_copy(stored, values[at], wr_kind_width(layout->kind));
        } else if (!write_text(heap, stored, *(const wr_text *)values[at])) {
            return false;
        }
    }
    return true;
}

// Inlined for each number of inputs, so that the loops over cells unroll.
static WR_ALWAYS_INLINE bool offer_rows(const wr_updating *call, uint32_t input_count) {
    pick_plan plan = *(const pick_plan *)call->aggregate->prepared;
    plan.count = input_count;
    size_t widths[CELLS_MAX];
    bool has_nulls = false;
    for (uint32_t at = 0; at < plan.count; at++) {
        widths[at] = wr_kind_width(plan.cells[at].kind);
        has_nulls |= call->inputs[at].valid != NULL;
    }
    for (uint32_t index = 0; index < call->count; index++) {
        uint32_t row = call->rows[index];
        const void *values[CELLS_MAX] = {0};
        bool whole = true;
        for (uint32_t at = 0; has_nulls && at < plan.count; at++)
            whole &= wr_vector_has(&call->inputs[at], row);
        for (uint32_t at = 0; at < plan.count; at++)
            values[at] = (const char *)call->inputs[at].values + row * widths[at];
        if (whole && !offer(&plan, call->heap, wr_state_at(call->states, index), values))
            return false;
    }
    return true;
}

static bool pick_update(const wr_updating *call) {
    switch (call->aggregate->input_count) {
    case 1: return offer_rows(call, 1);
    case 2: return offer_rows(call, 2);
    default: return offer_rows(call, CELLS_MAX);
    }
}

static inline bool offer_state(WR_STEP_MERGE) {
    if (!*(const char *)from) return true;
    const pick_plan *plan = call->aggregate->prepared;
    const void *values[CELLS_MAX] = {0};
    wr_text rooms[CELLS_MAX];
    for (uint32_t at = 0; at < plan->count; at++)
        values[at] = read_cell(&plan->cells[at], call->heap, from, &rooms[at]);
    return offer(plan, call->heap, into, values);
}

static inline bool give_first_cell(WR_STEP_FINISH) {
    if (!*(const char *)state) return wr_finish_null(call, row);
    const cell *layout = ((const pick_plan *)call->aggregate->prepared)->cells;
    wr_text room;
    const void *value = read_cell(layout, call->heap, state, &room);
    if (wr_kind_is_text(layout->kind))
        return wr_text_copy(call->arena, wr_text_str(value), &call->out->texts[row]);
    size_t width = wr_kind_width(layout->kind);
    wr_slot_copy((char *)call->out->values + row * width, value, width);
    return true;
}

static void pick_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const pick_plan *plan = aggregate->prepared;
    for (const cell *layout = plan->cells; layout < plan->cells + plan->count; layout++) {
        if (wr_kind_is_text(layout->kind))
            wr_heap_free(heap, block_of((const void *)((char *)state + layout->offset)));
    }
}

static void pick_put(WR_STEP_PUT) {
    const pick_plan *plan = aggregate->prepared;
    const bool has_row = *(const char *)state;
    wr_put_bool(out, has_row);
    for (uint32_t at = 0; has_row && at < plan->count; at++) {
        wr_text room;
        wr_put_input(aggregate, at, read_cell(&plan->cells[at], heap, state, &room), out);
    }
}

static bool pick_get(WR_STEP_GET) {
    if (!wr_get_bool(in)) return true;
    const pick_plan *plan = aggregate->prepared;
    wr_scalar scalars[CELLS_MAX];
    const void *values[CELLS_MAX] = {&scalars[0], &scalars[1], &scalars[2]};
    for (uint32_t at = 0; at < plan->count; at++) scalars[at] = wr_get_input(aggregate, at, in).as;
    return offer(plan, heap, state, values);
}

#define PICK(updater)                                                                              \
    {                                                                                              \
        .update = (updater), .merge = pick_merge, .finish = pick_finish, .put = pick_put,          \
        .get = pick_get, .release = pick_release                                                   \
    }

WR_MERGE_KERNEL(pick_merge, offer_state)
WR_FINISH_KERNEL(pick_finish, give_first_cell)

// first and last of a word by a sort pair, as a price bar's open and close are.
typedef struct {
    char seen;
    uint64_t value;
    wr_i128 key;
} word_by_pair;

static WR_ALWAYS_INLINE bool offer_word(bool last, word_by_pair *kept, uint64_t value,
                                        wr_i128 key) {
    if (!kept->seen || (key < kept->key) != last) {
        kept->seen = true;
        kept->value = value;
        kept->key = key;
    }
    return true;
}

static inline bool first_word(WR_STEP_UPDATE) {
    return offer_word(false, state, ((const uint64_t *)values)[row], call->inputs[1].i128[row]);
}

static inline bool last_word(WR_STEP_UPDATE) {
    return offer_word(true, state, ((const uint64_t *)values)[row], call->inputs[1].i128[row]);
}

WR_UPDATE_KERNEL(first_word_update, first_word)
WR_UPDATE_KERNEL(last_word_update, last_word)

// Of the inputs that have been added. The first key goes by the variant; any other is an order,
// in which the earliest wins.
static bool bind_pick(wr_binding *binding, uint32_t first_key, bool later_wins_ties) {
    static const wr_aggregate_function pick = PICK(pick_update);
    pick_plan plan = {.count = binding->out->input_count,
                      .first_key = first_key,
                      .later_wins_ties = later_wins_ties};
    uint32_t size = sizeof(uint64_t);
    bool has_text = false;
    for (uint32_t at = 0; at < plan.count; at++) {
        wr_kind kind = binding->inputs[at]->type.kind;
        plan.cells[at] = (cell){kind, size, at == first_key ? binding->variant : WR_LEAST};
        size += wr_round_up(wr_kind_width(kind), 8);
        has_text |= wr_kind_is_text(kind);
    }
    wr_binding_use(binding, &pick, binding->inputs[0]->type, size);
    binding->out->uses_heap = has_text;
    binding->out->grows = false;
    return wr_binding_prepare(binding, &plan, sizeof plan);
}

bool wr_bind_wide_extreme(wr_binding *binding) {
    return bind_pick(binding, 0, false);
}

bool wr_bind_arg_extreme(wr_binding *binding) {
    return wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) &&
           wr_binding_add(binding, wr_binding_comparable(binding, binding->args[1])) &&
           wr_binding_add_order(binding) && bind_pick(binding, 1, false);
}

bool wr_bind_first_or_last(wr_binding *binding) {
    static const wr_aggregate_function of_word[] = {PICK(first_word_update),
                                                    PICK(last_word_update)};
    bool last = binding->variant == WR_GREATEST;
    if (!wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) ||
        !wr_binding_add_order(binding) || !bind_pick(binding, 1, last))
        return false;
    if (binding->out->input_count == 2 && wr_kind_width(binding->inputs[0]->type.kind) == 8 &&
        binding->inputs[1]->type.kind == WR_DECIMAL)
        binding->out->function = &of_word[last];
    return true;
}
