// The reversible forms that keep their rows in order: those that pick one row, the lists, and
// DISTINCT. A row is an item of a multiset: a sort key, then the inputs that the result is made of.
// Rows with equal keys therefore go by their values, whichever came first.
#include "data/row_codec.h"
#include "expr/aggregate_members.h"
#include "expr/aggregate_reversible.h"
#include "expr/sketch.h"
#include "expr/sort_key.h"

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

static const wr_aggregate *inner_of(const wr_aggregate *aggregate) {
    return &((const wr_reversal *)aggregate->prepared)->inner;
}

static const void *slot_of(const wr_vector *input, uint32_t row) {
    if (!wr_vector_has(input, row)) return NULL;
    return (const char *)input->values + row * wr_kind_width(input->type.kind);
}

// Completes an item whose key has been written from `start` on.
static wr_str end_item(const ordered_plan *plan, char *start, trailer sizes,
                       const wr_vector *inputs, uint32_t row) {
    if (!plan->kept_count) return (wr_str){start, sizes.key_size};
    char *end = wr_row_encode(inputs, plan->kept_count, row, start + sizes.key_size);
    memcpy(end, &sizes, sizeof sizes);
    return (wr_str){start, (size_t)(end - start) + sizeof sizes};
}

static wr_str make_item(const ordered_plan *plan, const wr_vector *inputs, uint32_t row,
                        wr_arena *scratch) {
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
    return end_item(plan, (char *)start, sizes, inputs, row);
}

static trailer trailer_of(wr_str item) {
    trailer sizes;
    memcpy(&sizes, item.data + item.size - sizeof sizes, sizeof sizes);
    return sizes;
}

static inline wr_outcome keep_row(WR_STEP_CHANGE) {
    const wr_str item =
        make_item(call->aggregate->prepared, call->changes->inputs, row, call->scratch);
    return item.data ? wr_kept_rows_add(call->heap, state, item, weight) : WR_OUT_OF_MEMORY;
}

WR_CHANGE_KERNEL(ordered_change, keep_row, NULL)

// Reads the next item into the arena. Its data is NULL if memory ran out.
typedef wr_str item_getter(const wr_aggregate *aggregate, wr_cursor *in, wr_arena *scratch);

static bool get_items(WR_STEP_GET, item_getter *get_item, int64_t repeats_max) {
    wr_kept_rows *kept = state;
    bool ok = true;
    for (int64_t left = kept->counts.taken, repeats; ok && (repeats = wr_get_repeats(in, &left));) {
        const wr_arena before = *scratch;
        const wr_str item = get_item(aggregate, in, scratch);
        ok = item.data && (!wr_cursor_check(in, repeats <= repeats_max) ||
                           wr_kept_rows_add(heap, kept, item, repeats) == WR_APPLIED);
        wr_arena_rewind(scratch, before);
    }
    return ok;
}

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

// The key follows from the value, unless there are other inputs, of which only the key is left.
static void pick_put(WR_STEP_PUT) {
    wr_multiset_item item;
    for (int64_t rank = 0; wr_kept_rows_next(heap, state, &rank, &item);) {
        const wr_str key = {item.bytes.data, trailer_of(item.bytes).key_size};
        wr_row_cursor cursor = wr_row_open(key.data + key.size, 1);
        const wr_value value = wr_row_next(&cursor, aggregate->inputs[0]->type);
        wr_put_uint(out, (uint64_t)item.count);
        wr_put_input(aggregate, 0, &value.as, out);
        if (aggregate->input_count > 1) wr_put_bytes(out, key);
    }
}

static wr_str get_picked(const wr_aggregate *aggregate, wr_cursor *in, wr_arena *scratch) {
    wr_value value = wr_get_input(aggregate, 0, in);
    const wr_vector input = wr_vector_of(&value);
    if (aggregate->input_count == 1) return make_item(aggregate->prepared, &input, 0, scratch);
    const wr_str key = wr_get_bytes(in);
    char *start = wr_arena_alloc(scratch, key.size + wr_row_size(&input, 1, 0) + sizeof(trailer));
    if (!start) return (wr_str){0};
    memcpy(start, key.data, key.size);
    return end_item(aggregate->prepared, start, (trailer){.key_size = (uint32_t)key.size}, &input,
                    0);
}

static bool pick_get(WR_STEP_GET) {
    return get_items(aggregate, heap, state, in, scratch, get_picked, INT64_MAX);
}

WR_FINISH_KERNEL(pick_finish, give_first)

static bool reverse_pick(wr_binding *binding, uint32_t first_term) {
    static const wr_aggregate_function pick = {.change = ordered_change,
                                               .finish = pick_finish,
                                               .put = pick_put,
                                               .get = pick_get,
                                               .release = wr_kept_rows_release};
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

static void read_inputs(const wr_aggregate *aggregate, wr_str item, wr_value *values) {
    wr_row_cursor cursor =
        wr_row_open(item.data + trailer_of(item).key_size, aggregate->input_count);
    for (uint32_t at = 0; at < aggregate->input_count; at++)
        values[at] = wr_row_next(&cursor, aggregate->inputs[at]->type);
}

static bool feed_item(const wr_finishing *call, wr_str item, int64_t times, void *plain) {
    const wr_aggregate *inner = inner_of(call->aggregate);
    wr_value values[INPUTS_MAX];
    wr_vector inputs[INPUTS_MAX];
    read_inputs(inner, item, values);
    for (uint32_t at = 0; at < inner->input_count; at++) inputs[at] = wr_vector_of(&values[at]);
    for (; times > 0; times--) {
        if (!wr_update_one(inner, call->heap, plain, inputs)) return false;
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

// An item that the result repeats is saved that often, so a few bytes cannot ask for a vast list.
static int64_t repeats_max(const wr_aggregate *aggregate) {
    return ((const ordered_plan *)aggregate->prepared)->same_terms ? INT64_MAX : 1;
}

static void put_listed(const wr_aggregate *aggregate, wr_str item, wr_buffer *out) {
    const wr_members_plan *plan = inner_of(aggregate)->prepared;
    wr_value values[INPUTS_MAX] = {0};
    read_inputs(aggregate, item, values);
    wr_row_putter row = wr_put_row_start(out, plan->value_count);
    for (const wr_value *value = values; value < values + plan->value_count; value++)
        wr_put_column(&row, value->type.kind, value->null ? NULL : &value->as);
    if (plan->key != WR_NONE) wr_put_input(aggregate, plan->key, &values[plan->key].as, out);
}

static void list_put(WR_STEP_PUT) {
    wr_multiset_item item;
    for (int64_t rank = 0; wr_kept_rows_next(heap, state, &rank, &item);) {
        const int64_t repeats = WR_MIN(item.count, repeats_max(aggregate));
        for (int64_t left = item.count; left > 0 && !out->failed; left -= repeats) {
            wr_put_uint(out, (uint64_t)repeats);
            put_listed(aggregate, item.bytes, out);
        }
    }
}

static wr_str get_listed(const wr_aggregate *aggregate, wr_cursor *in, wr_arena *scratch) {
    const wr_vector *inputs = wr_member_get(inner_of(aggregate), in, scratch);
    return inputs ? make_item(aggregate->prepared, inputs, 0, scratch) : (wr_str){0};
}

static bool list_get(WR_STEP_GET) {
    return get_items(aggregate, heap, state, in, scratch, get_listed, repeats_max(aggregate));
}

WR_SUMMARY_KERNEL(list_finish, as_list)

bool wr_reverse_list(wr_binding *binding) {
    static const wr_aggregate_function list = {.change = ordered_change,
                                               .finish = list_finish,
                                               .put = list_put,
                                               .get = list_get,
                                               .release = wr_kept_rows_release};
    const wr_members_plan *members = binding->out->prepared;
    ordered_plan plan = {.reversal.needed_count = members->needed_count,
                         .kept_count = binding->out->input_count,
                         .same_terms = members->distinct ? members->value_count : 0};
    assert(plan.kept_count <= INPUTS_MAX);
    add_terms(&plan, 0, plan.same_terms);
    if (members->key != WR_NONE) add_terms(&plan, members->key, members->key + 1);
    add_terms(&plan, plan.same_terms, members->value_count);
    return wr_binding_reverse(binding, &list, sizeof(wr_kept_rows), &plan.reversal, sizeof plan);
}

// ---- Sketches: each value is fed to a new one, with its count

static bool as_sketch(const wr_finishing *call, const void *state, void *plain) {
    const wr_aggregate *inner = inner_of(call->aggregate);
    const wr_sketch_plan *plan = inner->prepared;
    wr_multiset_item item;
    for (int64_t rank = 0; wr_kept_rows_next(call->heap, state, &rank, &item);) {
        wr_value values[INPUTS_MAX];
        read_inputs(call->aggregate, item.bytes, values);
        if (!plan->feed(inner, call->heap, plain, &values[0].as, item.count)) return false;
    }
    return true;
}

WR_SUMMARY_KERNEL(sketch_finish, as_sketch)

bool wr_reverse_sketch(wr_binding *binding) {
    static const wr_aggregate_function sketch = {.change = ordered_change,
                                                 .finish = sketch_finish,
                                                 .put = pick_put,
                                                 .get = pick_get,
                                                 .release = wr_kept_rows_release};
    ordered_plan plan = {.reversal.needed_count = 1, .term_count = 1, .kept_count = 1};
    binding->out->input_count = 1;
    binding->out->has_order = false;
    return wr_binding_reverse(binding, &sketch, sizeof(wr_kept_rows), &plan.reversal, sizeof plan);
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
    const wr_aggregate *inner = inner_of(call->aggregate);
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
    const wr_str item =
        make_item(call->aggregate->prepared, call->changes->inputs, row, call->scratch);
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
    inner.aggregate = inner_of(call->aggregate);
    inner.states = inner_states(call->states);
    return inner.aggregate->function->finish(&inner);
}

static void distinct_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    char *record = state;
    wr_kept_rows_release(aggregate, heap, state);
    wr_aggregate_release(inner_of(aggregate), heap, inner_states((wr_states){&record, 0}), 1);
}

static void distinct_put(WR_STEP_PUT) {
    wr_multiset_item item;
    for (int64_t rank = 0; wr_kept_rows_next(heap, state, &rank, &item);) {
        wr_put_uint(out, (uint64_t)item.count);
        wr_put_bytes(out, item.bytes);
    }
    wr_aggregate_put(inner_of(aggregate), heap, (const wr_kept_rows *)state + 1, out);
}

static wr_str get_key(WR_SPARE const wr_aggregate *aggregate, wr_cursor *in,
                      WR_SPARE wr_arena *scratch) {
    return wr_get_bytes(in);
}

static bool distinct_get(WR_STEP_GET) {
    return get_items(aggregate, heap, state, in, scratch, get_key, INT64_MAX) &&
           wr_aggregate_get(inner_of(aggregate), heap, (wr_kept_rows *)state + 1, in, scratch);
}

bool wr_reverse_distinct(wr_binding *binding) {
    static const wr_aggregate_function distinct = {.change = distinct_change,
                                                   .finish = distinct_finish,
                                                   .put = distinct_put,
                                                   .get = distinct_get,
                                                   .release = distinct_release};
    ordered_plan plan = {.reversal.needed_count = binding->out->input_count};
    add_terms(&plan, 0, binding->out->input_count);
    return wr_binding_reverse(binding, &distinct, sizeof(wr_kept_rows) + binding->out->state_size,
                              &plan.reversal, sizeof plan);
}
