#include "expr/sketch_sample.h"

#include "data/print.h"
#include "data/range.h"

#include <stdlib.h>

enum { WANTED_MAX = 100000 };

static inline size_t count_of(const wr_sample *sample) {
    return sample->draws.size / sizeof(wr_draw);
}

static inline wr_draw *draw_at(const wr_heap *heap, const wr_sample *sample, size_t at) {
    return (wr_draw *)wr_heap_read(heap, sample->draws.block) + at;
}

static size_t draws_max(const wr_sample_plan *plan) {
    return (size_t)plan->wanted + plan->wanted / 2;
}

static int compare_lots(const void *a, const void *b) {
    return (wr_load_u64(a) > wr_load_u64(b)) - (wr_load_u64(a) < wr_load_u64(b));
}

// Puts at draws[rank] what sorting would, with nothing greater before it.
static void select_draw(wr_draw *draws, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t first = 0, last = count - 1; first < last;) {
        const uint64_t pivot = draws[first + (last - first) / 2].lot;
        ptrdiff_t left = first, right = last;
        while (left <= right) {
            while (draws[left].lot < pivot) left++;
            while (draws[right].lot > pivot) right--;
            if (left > right) break;
            const wr_draw moved = draws[left];
            draws[left++] = draws[right];
            draws[right--] = moved;
        }
        if (right < rank) first = left;
        if (rank < left) last = right;
    }
}

// Moves the draws that stay to the front, and counts them. If any go, the greatest lot is last.
static size_t choose(const wr_sample_plan *plan, wr_draw *draws, size_t count) {
    if (!plan->sketch.distinct) {
        if (count > plan->wanted) select_draw(draws, (ptrdiff_t)count, (ptrdiff_t)plan->wanted - 1);
        return WR_MIN(count, plan->wanted);
    }
    qsort(draws, count, sizeof *draws, compare_lots);
    size_t kept = 1;
    for (size_t at = 1; at < count && kept < plan->wanted; at++) {
        if (draws[at].lot == draws[kept - 1].lot) continue;
        const wr_draw repeat = draws[kept];
        draws[kept++] = draws[at];
        draws[at] = repeat;
    }
    return kept;
}

static bool keep(const wr_aggregate *aggregate, wr_heap *heap, wr_sample *sample, uint64_t lot,
                 const void *slot) {
    const wr_sample_plan *plan = aggregate->prepared;
    const wr_kind kind = wr_sketch_kind(aggregate);
    wr_draw *added = (void *)wr_pile_reserve(heap, &sample->draws, sizeof *added);
    if (!added || !wr_held_copy(heap, kind, slot, &added->value)) return false;
    added->lot = lot;
    sample->draws.size += sizeof *added;
    const size_t count = count_of(sample);
    if (count <= draws_max(plan)) return true;

    wr_draw *draws = draw_at(heap, sample, 0);
    const size_t kept = choose(plan, draws, count);
    for (size_t at = kept; at < count; at++) wr_held_free(heap, kind, &draws[at].value);
    sample->draws.size = kept * sizeof *draws;
    if (kept == plan->wanted) sample->bar = draws[kept - 1].lot;
    return true;
}

static inline bool offer(const wr_aggregate *aggregate, wr_heap *heap, wr_sample *sample,
                         uint64_t lot, const void *slot) {
    return lot > sample->bar - 1 || keep(aggregate, heap, sample, lot, slot);
}

bool wr_sample_add_row(WR_STEP_UPDATE) {
    const wr_aggregate *aggregate = call->aggregate;
    const wr_vector *inputs = call->inputs;
    wr_sample *sample = state;
    uint64_t place = 0;
    if (aggregate->has_order) {
        place = wr_sketch_hash(inputs[1].type.kind, wr_sketch_slot(&inputs[1], row));
    } else if (!((const wr_sketch_plan *)aggregate->prepared)->distinct) {
        place = sample->seen;
    }
    sample->seen++;
    const void *slot = wr_sketch_slot(inputs, row);
    return offer(aggregate, call->heap, sample,
                 wr_sketch_mix(wr_sketch_hash(inputs->type.kind, slot) + place), slot);
}

// A value's repeats are numbered, so the sample changes little when one row comes or goes.
bool wr_sample_feed(const wr_aggregate *aggregate, wr_heap *heap, void *state, const void *slot,
                    int64_t count) {
    enum { DRAWS_MAX = 1 << 30 }; // a damaged checkpoint can claim any count
    const uint64_t hash = wr_sketch_hash(wr_sketch_kind(aggregate), slot);
    const bool distinct = ((const wr_sketch_plan *)aggregate->prepared)->distinct;
    const uint64_t draws = distinct ? 1 : (uint64_t)WR_MIN(count, DRAWS_MAX);
    ((wr_sample *)state)->seen += (uint64_t)count;
    for (uint64_t place = 0; place < draws; place++) {
        if (!offer(aggregate, heap, state, wr_sketch_mix(hash + place), slot)) return false;
    }
    return true;
}

bool wr_sample_unite(WR_STEP_MERGE) {
    const wr_sample *other = from;
    ((wr_sample *)into)->seen += other->seen;
    for (size_t at = 0; at < count_of(other); at++) {
        const wr_draw *draw = draw_at(call->heap, other, at);
        const wr_scalar value =
            wr_held_read(call->heap, wr_sketch_kind(call->aggregate), &draw->value);
        if (!offer(call->aggregate, call->heap, into, draw->lot, &value)) return false;
    }
    return true;
}

void wr_sample_put(WR_STEP_PUT) {
    const wr_sample *sample = state;
    wr_put_uint(out, sample->seen);
    if (sample->seen) wr_put_uint(out, count_of(sample));
    for (size_t at = 0; at < count_of(sample); at++) {
        const wr_draw *draw = draw_at(heap, sample, at);
        const wr_scalar value = wr_held_read(heap, wr_sketch_kind(aggregate), &draw->value);
        wr_put_word(out, draw->lot);
        wr_put_input(aggregate, 0, &value, out);
    }
}

bool wr_sample_get(WR_STEP_GET) {
    const uint64_t seen = (uint64_t)wr_get_row_count(in);
    if (!seen) return true;
    const size_t count = wr_get_at_most(in, WR_MIN(seen, draws_max(aggregate->prepared)));
    for (size_t at = 0; at < count; at++) {
        const uint64_t lot = wr_get_word(in);
        const wr_value value = wr_get_input(aggregate, 0, in);
        if (in->is_bad) break;
        if (!keep(aggregate, heap, state, lot, &value.as)) return false;
    }
    if (wr_cursor_check(in, count > 0)) ((wr_sample *)state)->seen = seen;
    return true;
}

void wr_sample_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    const wr_sample *sample = state;
    for (size_t at = 0; at < count_of(sample); at++)
        wr_held_free(heap, wr_sketch_kind(aggregate), &draw_at(heap, sample, at)->value);
    wr_heap_free(heap, sample->draws.block);
}

static int compare_values(const void *a, const void *b) {
    const wr_value *left = a, *right = b;
    return wr_scalar_compare(left->type.kind, &left->as, &right->as);
}

wr_handle wr_sample_list(const wr_finishing *call, const wr_sample *sample, size_t *count) {
    const wr_type type = call->aggregate->inputs[0]->type;
    wr_draw *draws = draw_at(call->heap, sample, 0); // their order means nothing
    *count = choose(call->aggregate->prepared, draws, count_of(sample));
    const wr_handle block = wr_heap_alloc(call->heap, *count * sizeof(wr_value));
    if (!block) return 0;
    wr_value *values = wr_heap_edit(call->heap, block);
    for (size_t at = 0; at < *count; at++)
        values[at] = (wr_value){type, false, wr_held_read(call->heap, type.kind, &draws[at].value)};
    qsort(values, *count, sizeof *values, compare_values);
    return block;
}

bool wr_sample_bind(wr_binding *binding, wr_sample_plan *plan) {
    plan->sketch.distinct = binding->request->distinct;
    return (plan->sketch.distinct || wr_binding_add_order(binding)) &&
           wr_binding_prepare(binding, plan, sizeof *plan);
}

// ---- reservoir_sample

static bool write_sample(const wr_finishing *call, const void *state, wr_buffer *out) {
    if (count_of(state) == 0) return true;
    size_t count;
    const wr_handle block = wr_sample_list(call, state, &count);
    if (!block) return false;
    for (size_t at = 0; at < count; at++) {
        wr_buffer_add_char(out, at ? ',' : '[');
        wr_print_json(out, (const wr_value *)wr_heap_read(call->heap, block) + at);
    }
    wr_buffer_add_char(out, ']');
    wr_heap_free(call->heap, block);
    return true;
}

static bool sample_finish(const wr_finishing *call) {
    return wr_sketch_finish_json(call, write_sample);
}

WR_UPDATE_KERNEL(sample_update, wr_sample_add_row)
WR_MERGE_KERNEL(sample_merge, wr_sample_unite)

bool wr_bind_reservoir(wr_binding *binding) {
    static const wr_aggregate_function function = {.update = sample_update,
                                                   .merge = sample_merge,
                                                   .finish = sample_finish,
                                                   .put = wr_sample_put,
                                                   .get = wr_sample_get,
                                                   .release = wr_sample_release};
    wr_sample_plan plan = {.sketch.feed = wr_sample_feed};
    return wr_sketch_read_size(binding, 1, "values", WANTED_MAX, &plan.wanted) &&
           wr_binding_add(binding, wr_binding_settle(binding, binding->args[0], WR_TEXT)) &&
           wr_sample_bind(binding, &plan) &&
           wr_sketch_use(binding, &function, WR_TYPE(WR_JSON), sizeof(wr_sample));
}
