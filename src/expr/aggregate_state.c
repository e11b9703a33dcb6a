// What the aggregate functions share in saving and restoring their states.
#include "expr/aggregate_reversible.h"

void wr_aggregate_put(const wr_aggregate *aggregate, const wr_heap *heap, const void *state,
                      wr_buffer *out) {
    if (aggregate->is_reversible) {
        const wr_row_counts *counts = state;
        wr_put_uint(out, (uint64_t)counts->taken);
        wr_put_uint(out, (uint64_t)counts->skipped);
    }
    aggregate->function->put(aggregate, heap, state, out);
}

bool wr_aggregate_get(const wr_aggregate *aggregate, wr_heap *heap, void *state, wr_cursor *in,
                      wr_arena *scratch) {
    if (aggregate->is_reversible) {
        wr_row_counts *counts = state;
        counts->taken = wr_get_row_count(in);
        counts->skipped = wr_get_row_count(in);
    }
    return aggregate->function->get(aggregate, heap, state, in, scratch);
}

size_t wr_aggregate_bulk(const wr_aggregate *aggregate, const void *state) {
    return aggregate->function->bulk(state);
}

static bool is_sort_pair(const wr_aggregate *aggregate, uint32_t input) {
    return aggregate->has_order && input == aggregate->input_count - 1 &&
           aggregate->inputs[input]->type.kind == WR_DECIMAL;
}

void wr_put_input(const wr_aggregate *aggregate, uint32_t input, const void *slot, wr_buffer *out) {
    if (is_sort_pair(aggregate, input)) {
        const wr_i128 pair = *(const wr_i128 *)slot;
        wr_put_int(out, (int64_t)(pair >> 64));
        wr_put_int(out, (int64_t)((uint64_t)pair ^ WR_SIGN_BIT));
    } else {
        wr_put_slot(out, aggregate->inputs[input]->type.kind, slot);
    }
}

wr_value wr_get_input(const wr_aggregate *aggregate, uint32_t input, wr_cursor *in) {
    wr_value value = {.type = aggregate->inputs[input]->type};
    if (is_sort_pair(aggregate, input)) {
        const wr_u128 major = (uint64_t)wr_get_int(in);
        value.as.i128 = (wr_i128)(major << 64 | ((uint64_t)wr_get_int(in) ^ WR_SIGN_BIT));
    } else {
        value.as = wr_get_scalar(in, value.type);
    }
    return value;
}
