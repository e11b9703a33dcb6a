#include "expr/aggregate_reversible.h"

bool wr_binding_reverse(wr_binding *binding, const wr_aggregate_function *function,
                        size_t state_size, wr_reversal *plan, size_t plan_size) {
    wr_aggregate *out = binding->out;
    plan->inner = *out;
    wr_binding_use(binding, function, out->result, state_size);
    out->is_reversible = true;
    out->rereads = false;
    return wr_binding_prepare(binding, plan, plan_size);
}

bool wr_aggregate_change(const wr_aggregate *aggregate, wr_heap *heap, wr_states states,
                         const wr_changes *changes, wr_arena *scratch, uint32_t *applied) {
    return aggregate->function->change(
        &(wr_changing){aggregate, heap, states, changes, scratch, applied});
}

bool wr_finish_summaries(const wr_finishing *call, wr_summary *summarise) {
    const wr_aggregate *inner = &((const wr_reversal *)call->aggregate->prepared)->inner;
    char **records = WR_NEW_RAW(call->arena, char *, call->count);
    char *states = wr_arena_zeroed(call->arena, (size_t)call->count * inner->state_size);
    wr_finishing plain = *call;
    plain.aggregate = inner;
    plain.states = (wr_states){records, 0};
    bool ok = records && states;
    uint32_t filled = 0;
    for (; ok && filled < call->count; filled++) {
        const wr_row_counts *counts = wr_state_at(call->states, filled);
        records[filled] = states + (size_t)filled * inner->state_size;
        ok = counts->taken == 0 || summarise(call, counts, records[filled]);
    }
    ok = ok && inner->function->finish(&plain);
    wr_aggregate_release(inner, call->heap, plain.states, filled);
    return ok;
}

wr_outcome wr_kept_rows_add(wr_heap *heap, wr_kept_rows *kept, wr_str item, int64_t weight) {
    int64_t count;
    if (!wr_multiset_add(heap, &kept->root, item, weight, &count)) return WR_OUT_OF_MEMORY;
    return count < 0 ? WR_ABSENT : WR_APPLIED;
}

bool wr_kept_rows_next(const wr_heap *heap, const wr_kept_rows *kept, int64_t *rank,
                       wr_multiset_item *item) {
    *item = wr_multiset_at(heap, kept->root, *rank);
    *rank += item->count;
    return item->count > 0;
}

void wr_kept_rows_release(const wr_aggregate *aggregate, wr_heap *heap, void *state) {
    (void)aggregate;
    wr_multiset_free(heap, ((wr_kept_rows *)state)->root);
}
