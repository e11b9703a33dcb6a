// The reversible forms that keep their rows in order: those that pick one row, the lists, and
// DISTINCT. A row is an item of a multiset: a sort key, then the inputs that the result is made of.
// Rows with equal keys therefore go by their values, whichever came first.
#include "data/row_codec.h"
#include "expr/aggregate_entries.h"
#include "expr/aggregate_reversible.h"
#include "expr/sort_key.h"
#include "state/multiset.h"

enum { INPUTS_MAX = 4 }; // a value, a separator, an identity and an order key

typedef struct {
    wr_reversal reversal;
    uint32_t terms[INPUTS_MAX]; // the inputs that make up the key
    uint32_t term_count;
    bool descends;       // by the first term
    uint32_t kept_count; // the first so many inputs follow the key
    uint32_t same_terms; // with DISTINCT, rows that agree in the first so many terms are repeats
} ordered_plan;

// Ends an item that has kept inputs.
typedef struct {
    uint32_t same_size, key_size;
} trailer;

static const void *slot_of(const wr_vector *input, uint32_t row) {
    if (!wr_vector_has(input, row)) return NULL;
    return (const char *)input->values + row * wr_kind_width(input->type.kind);
}

static wr_str make_item(const wr_changing *call, uint32_t row, wr_arena *scratch) {
    const ordered_plan *plan = call->aggregate->prepared;
    const wr_vector *inputs = call->changes->inputs;
    size_t room = wr_row_size(inputs, plan->kept_count, row) + sizeof(trailer);
    for (uint32_t at = 0; at < plan->term_count; at++) {
        const wr_vector *term = &inputs[plan->terms[at]];
        room += wr_sort_term_room(term->type.kind, slot_of(term, row));
    }
    uint8_t *const start = wr_arena_alloc(scratch, room), *end = start;
    if (!start) return (wr_str){0};
    trailer sizes = {0};
    for (uint32_t at = 0; at < plan->term_count; at++) {
        const wr_vector *term = &inputs[plan->terms[at]];
        end = wr_sort_term_write(end, term->type.kind, slot_of(term, row),
                                 at == 0 && plan->descends ? WR_SORT_DESCENDING : 0);
        sizes.key_size = (uint32_t)(end - start);
        if (at < plan->same_terms) sizes.same_size = sizes.key_size;
    }
    if (!plan->kept_count) return (wr_str){(char *)start, sizes.key_size};
    char *kept_end = wr_row_encode(inputs, plan->kept_count, row, (char *)end);
    memcpy(kept_end, &sizes, sizeof sizes);
    return (wr_str){(char *)start, (size_t)(kept_end - (char *)start) + sizeof sizes};
}

static trailer trailer_of(wr_str item) {
    trailer sizes;
    memcpy(&sizes, item.data + item.size - sizeof sizes, sizeof sizes);
    return sizes;
}

static inline wr_outcome keep_row(WR_STEP_CHANGE) {
    const wr_str item = make_item(call, row, call->scratch);
    return item.data ? wr_kept_rows_add(call->heap, state, item, weight) : WR_OUT_OF_MEMORY;
}

WR_CHANGE_KERNEL(ordered_change, keep_row, NULL)

static void add_terms(ordered_plan *plan, uint32_t first, uint32_t end) {
    for (uint32_t input = first; input < end; input++) plan->terms[plan->term_count++] = input;
}

// ---- One row: the first item's first input

static inline bool give_first(WR_STEP_FINISH) {
    const wr_multiset_item first =
        wr_multiset_at(call->heap, ((const wr_kept_rows *)state)->root, 0);
    if (!first.count) return wr_finish_null(call, row);
    return wr_row_decode(first.bytes.data + trailer_of(first.bytes).key_size, call->out, 1, row,
                         call->count, call->arena) != NULL;
}

WR_FINISH_KERNEL(pick_finish, give_first)

static bool reverse_pick(wr_binding *binding, uint32_t first_term) {
    static const wr_aggregate_function pick = {
        .change = ordered_change, .finish = pick_finish, .release = wr_kept_rows_release};
    const uint32_t count = binding->out->input_count;
    ordered_plan plan = {.reversal.needed_count = count,
                         .descends = binding->variant == WR_GREATEST,
                         .kept_count = 1};
    add_terms(&plan, first_term, count);
    const bool ok =
        wr_binding_reverse(binding, &pick, sizeof(wr_kept_rows), &plan.reversal, sizeof plan);
    binding->out->grows = count > 1 || binding->out->result.kind != WR_BOOLEAN;
    return ok;
}

bool wr_reverse_extreme(wr_binding *binding) {
    return reverse_pick(binding, 0);
}

// Where no order is known, first and last go by the value itself.
bool wr_reverse_pick(wr_binding *binding) {
    return reverse_pick(binding, binding->out->input_count > 1);
}

// ---- Lists: the items are fed to the plain function

static bool feed_item(const wr_finishing *call, wr_str item, int64_t times, void *plain) {
    char *record = plain;
    const wr_aggregate *inner = &((const wr_reversal *)call->aggregate->prepared)->inner;
    wr_row_cursor cursor = wr_row_open(item.data + trailer_of(item).key_size, inner->input_count);
    wr_value values[INPUTS_MAX];
    wr_vector inputs[INPUTS_MAX];
    uint64_t none_valid = 0;
    for (uint32_t at = 0; at < inner->input_count; at++) {
        values[at] = wr_row_next(&cursor, inner->inputs[at]->type);
        inputs[at] = (wr_vector){.type = values[at].type,
                                 .values = &values[at].as,
                                 .valid = values[at].null ? &none_valid : NULL};
    }
    for (; times > 0; times--) {
        if (!wr_aggregate_update(inner, call->heap, (wr_states){&record, 0}, inputs, wr_all_rows,
                                 1))
            return false;
    }
    return true;
}

// With DISTINCT it steps over a value's repeats, so it takes no longer than the result is long.
static bool as_list(const wr_finishing *call, const void *state, void *plain) {
    const bool distinct = ((const ordered_plan *)call->aggregate->prepared)->same_terms;
    const wr_handle root = ((const wr_kept_rows *)state)->root;
    for (wr_multiset_item item = wr_multiset_at(call->heap, root, 0); item.count;) {
        wr_str passed = item.bytes;
        if (!feed_item(call, passed, distinct ? 1 : item.count, plain)) return false;
        if (distinct) passed.size = trailer_of(passed).same_size;
        item = wr_multiset_after(call->heap, root, passed);
    }
    return true;
}

WR_SUMMARY_KERNEL(list_finish, as_list)

bool wr_reverse_list(wr_binding *binding) {
    static const wr_aggregate_function list = {
        .change = ordered_change, .finish = list_finish, .release = wr_kept_rows_release};
    const wr_entries_plan *entries = binding->out->prepared;
    ordered_plan plan = {.reversal.needed_count = entries->needed_count,
                         .kept_count = binding->out->input_count,
                         .same_terms = entries->distinct ? entries->value_count : 0};
    assert(plan.kept_count <= INPUTS_MAX);
    add_terms(&plan, 0, plan.same_terms);
    if (entries->key != WR_NONE) add_terms(&plan, entries->key, entries->key + 1);
    add_terms(&plan, plan.same_terms, entries->value_count);
    return wr_binding_reverse(binding, &list, sizeof(wr_kept_rows), &plan.reversal, sizeof plan);
}

// ---- DISTINCT: a value reaches the inner function with its first row, and leaves with its last

static wr_states inner_states(wr_states states) {
    return (wr_states){states.records, states.offset + (uint32_t)sizeof(wr_kept_rows)};
}

// '1 day' may come and '24 hours' leave, so the inner function gets one form for both.
static wr_interval in_days(wr_interval value) {
    const wr_i128 span = wr_interval_span(value), days = span / WR_US_PER_DAY;
    if (days != (int32_t)days) return value;
    return (wr_interval){.micros = (int64_t)(span % WR_US_PER_DAY), .days = (int32_t)days};
}

static wr_outcome change_inner(const wr_changing *call, void *state, uint32_t row, int64_t weight) {
    char *record = state;
    const wr_aggregate *inner = &((const wr_reversal *)call->aggregate->prepared)->inner;
    wr_scalar values[INPUTS_MAX];
    wr_vector inputs[INPUTS_MAX];
    for (uint32_t at = 0; at < inner->input_count; at++) {
        const wr_vector *input = &call->changes->inputs[at];
        values[at] = wr_vector_get(input, row).as;
        if (input->type.kind == WR_INTERVAL) values[at].interval = in_days(values[at].interval);
        inputs[at] = (wr_vector){.type = input->type, .values = &values[at]};
    }
    const wr_changes change = {inputs, NULL, &weight, wr_all_rows, 1};
    uint32_t applied;
    return wr_aggregate_change(inner, call->heap, inner_states((wr_states){&record, 0}), &change,
                               call->scratch, &applied)
               ? WR_APPLIED
               : WR_OUT_OF_MEMORY;
}

static inline wr_outcome count_value(WR_STEP_CHANGE) {
    const wr_str item = make_item(call, row, call->scratch);
    int64_t count;
    if (!item.data ||
        !wr_multiset_add(call->heap, &((wr_kept_rows *)state)->root, item, weight, &count))
        return WR_OUT_OF_MEMORY;
    if (count < 0) return WR_ABSENT;
    if (count != 0 && count != weight) return WR_APPLIED;
    return change_inner(call, state, row, count ? 1 : -1);
}

WR_CHANGE_KERNEL(distinct_change, count_value, NULL)

static bool distinct_finish(const wr_finishing *call) {
    wr_finishing inner = *call;
    inner.aggregate = &((const wr_reversal *)call->aggregate->prepared)->inner;
    inner.states = inner_states(call->states);
    return inner.aggregate->function->finish(&inner);
}

static void distinct_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    char *record = state;
    wr_kept_rows_release(aggregate, heap, state);
    wr_aggregate_release(&((const wr_reversal *)aggregate->prepared)->inner, heap,
                         inner_states((wr_states){&record, 0}), 1);
}

bool wr_reverse_distinct(wr_binding *binding) {
    static const wr_aggregate_function distinct = {
        .change = distinct_change, .finish = distinct_finish, .release = distinct_release};
    ordered_plan plan = {.reversal.needed_count = binding->out->input_count};
    add_terms(&plan, 0, binding->out->input_count);
    return wr_binding_reverse(binding, &distinct, sizeof(wr_kept_rows) + binding->out->state_size,
                              &plan.reversal, sizeof plan);
}
