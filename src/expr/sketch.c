#include "expr/sketch.h"

#include "data/row_codec.h"

bool wr_held_copy(wr_heap *heap, wr_kind kind, const void *slot, wr_held *out) {
    *out = (wr_held){.as.i128 = 0};
    wr_slot_copy(&out->as, slot, wr_kind_width(kind));
    if (kind == WR_DOUBLE) out->as.f64 += 0.0; // which zero came first must not show
    if (!wr_held_is_apart(kind, out)) return true;
    const wr_handle block = wr_heap_alloc(heap, out->as.text.size);
    if (!block) return false;
    memcpy(wr_heap_edit(heap, block), out->as.text.pointer, out->as.text.size);
    out->as.text.words[1] = block;
    return true;
}

bool wr_sketch_clear_index(wr_heap *heap, wr_sketch_entries *entries, size_t count) {
    size_t slots = WR_MAX(entries->mask + 1, 4);
    while (slots < 2 * count) slots *= 2;
    if (slots > entries->mask + 1) {
        const wr_handle index = wr_heap_alloc(heap, slots * sizeof(uint32_t));
        if (!index) return false;
        wr_heap_free(heap, entries->index);
        entries->index = index;
        entries->mask = slots - 1;
    }
    memset(wr_heap_edit(heap, entries->index), 0, slots * sizeof(uint32_t));
    return true;
}

static bool give_json(const wr_finishing *call, uint32_t row, wr_sketch_writer *write,
                      wr_buffer *text) {
    text->size = 0;
    if (!write(call, wr_state_at(call->states, row), text) || text->failed) return false;
    if (text->size == 0) return wr_finish_null(call, row);
    if (text->size > UINT32_MAX) return wr_finish_out_of_range(call, row);
    return wr_text_copy(call->arena, wr_buffer_str(text), &call->out->texts[row]);
}

bool wr_sketch_finish_json(const wr_finishing *call, wr_sketch_writer *write) {
    wr_buffer text = {.budget = call->heap->budget};
    bool ok = true;
    for (uint32_t row = 0; ok && row < call->count; row++) ok = give_json(call, row, write, &text);
    wr_buffer_free(&text);
    return ok;
}

bool wr_sketch_read_size(wr_binding *binding, uint32_t at, const char *what, uint32_t most,
                         uint32_t *out) {
    const wr_expr *size = wr_binding_settle(binding, binding->args[at], WR_BIGINT);
    if (!size) return false;
    if (size->kind == WR_EXPR_CONSTANT && size->type.kind == WR_BIGINT && !size->constant.null &&
        size->constant.as.i64 >= 1 && size->constant.as.i64 <= most) {
        *out = (uint32_t)size->constant.as.i64;
        return true;
    }
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT,
                 "%s's number of %s must be a constant whole number from 1 to %" PRIu32,
                 binding->out->name, what, most);
    wr_error_hint(err, "Write a number such as 10 as its last argument.");
    return false;
}

bool wr_sketch_use(wr_binding *binding, const wr_aggregate_function *function, wr_type result,
                   size_t state_size) {
    wr_binding_use(binding, function, result, state_size);
    binding->out->grows = false;
    return true;
}
