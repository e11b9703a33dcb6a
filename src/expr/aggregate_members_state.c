// Members are saved as the inputs that they were made from, and restored by adding those again.
#include "data/row_codec.h"
#include "expr/aggregate_members.h"
#include "expr/sort_key.h"

static void put_values(const wr_aggregate *aggregate, wr_str kept, wr_buffer *out) {
    const wr_members_plan *plan = aggregate->prepared;
    wr_row_putter row = wr_put_row_start(out, plan->value_count);
    if (plan->plain) {
        wr_put_bytes(out, kept);
        return;
    }
    wr_row_cursor cursor = wr_row_open(kept.data, plan->value_count);
    for (uint32_t at = 0; at < plan->value_count; at++) {
        const wr_value value = wr_row_next(&cursor, aggregate->inputs[at]->type);
        wr_put_column(&row, value.type.kind, value.null ? NULL : &value.as);
    }
}

void wr_member_key_put(const wr_aggregate *aggregate, uint32_t input, wr_str key, wr_buffer *out) {
    wr_scalar value;
    if (aggregate->inputs[input]->type.kind == WR_DECIMAL) {
        value.i128 = wr_member_pair(key);
    } else {
        value.text = wr_text_of(key);
    }
    wr_put_input(aggregate, input, &value, out);
}

void wr_members_put(WR_STEP_PUT) {
    const wr_members_plan *plan = aggregate->prepared;
    wr_member member;
    size_t count = 0;
    for (size_t offset = 0; wr_members_next(heap, state, &offset, &member);) count++;
    wr_put_uint(out, count);
    for (size_t offset = 0; wr_members_next(heap, state, &offset, &member);) {
        put_values(aggregate, member.value, out);
        if (plan->key != WR_NONE) wr_member_key_put(aggregate, plan->key, member.key, out);
    }
}

static const void *slot_of(const wr_value *value) {
    return value->null ? NULL : &value->as;
}

static bool make_identity(const wr_value *values, uint32_t count, wr_arena *scratch, wr_text *out) {
    size_t room = 0;
    for (uint32_t at = 0; at < count; at++)
        room += wr_sort_term_room(values[at].type.kind, slot_of(&values[at]));
    uint8_t *const start = wr_arena_alloc(scratch, room), *end = start;
    if (!start) return false;
    for (uint32_t at = 0; at < count; at++)
        end = wr_sort_term_write(end, values[at].type.kind, slot_of(&values[at]), 0);
    *out = wr_text_of((wr_str){(const char *)start, (size_t)(end - start)});
    return true;
}

wr_vector *wr_member_get(const wr_aggregate *aggregate, wr_cursor *in, wr_arena *scratch) {
    const wr_members_plan *plan = aggregate->prepared;
    wr_value *values = WR_NEW(scratch, wr_value, aggregate->input_count);
    wr_vector *inputs = WR_NEW_RAW(scratch, wr_vector, aggregate->input_count);
    if (!values || !inputs) return NULL;
    const wr_str nulls = wr_get_span(in, (plan->value_count + 7) / 8);
    for (uint32_t at = 0; at < plan->value_count; at++) {
        values[at].type = aggregate->inputs[at]->type;
        values[at].null = !nulls.size || (uint8_t)nulls.data[at / 8] >> at % 8 & 1;
        if (!values[at].null) values[at].as = wr_get_scalar(in, values[at].type);
        wr_cursor_check(in, at >= plan->needed_count || !values[at].null);
    }
    if (plan->key != WR_NONE) values[plan->key] = wr_get_input(aggregate, plan->key, in);
    if (plan->identity != WR_NONE) {
        values[plan->identity].type = aggregate->inputs[plan->identity]->type;
        if (!make_identity(values, plan->value_count, scratch, &values[plan->identity].as.text))
            return NULL;
    }
    for (uint32_t at = 0; at < aggregate->input_count; at++) inputs[at] = wr_vector_of(&values[at]);
    return inputs;
}

bool wr_members_get(WR_STEP_GET) {
    bool ok = true;
    for (size_t left = wr_get_count(in); ok && left && !in->is_bad; left--) {
        const wr_arena before = *scratch;
        const wr_vector *inputs = wr_member_get(aggregate, in, scratch);
        ok = inputs && wr_update_one(aggregate, heap, state, inputs);
        wr_arena_rewind(scratch, before);
    }
    return ok;
}
