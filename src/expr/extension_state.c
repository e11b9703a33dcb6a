// The life of an extension's state: starting it, charging for it, saving it and ending it.
#include "expr/extension_parts.h"

// Of a state that has `destroy`.
typedef struct {
    wr_heap_holder holder;
    const wr_extension *extension;
    wr_budget *budget;
    size_t charged;
    _Alignas(8) char bytes[];
} state_block;

size_t wr_extension_state_size(const wr_extension *extension) {
    return sizeof(wr_state_head) +
           (extension->state.destroy ? sizeof(wr_handle) : wr_round_up(extension->state.size, 8));
}

static state_block *block_of(const wr_heap *heap, const wr_state_head *head) {
    return (state_block *)wr_heap_read(heap, wr_load_u64(head + 1));
}

void *wr_extension_state(const wr_extension *extension, const wr_heap *heap,
                         const wr_state_head *head) {
    return extension->state.destroy ? block_of(heap, head)->bytes : (char *)(head + 1);
}

static bool init(const wr_extension *extension, void *state) {
    if (!extension->state.init) return true;
    weir_call call = wr_extension_call(extension, "init");
    wr_extension_enter(extension);
    const weir_status status = extension->state.init(&call, state);
    if (status == WEIR_OK && call.status != WR_OK && extension->state.destroy)
        extension->state.destroy(extension->context, state);
    const bool ok = wr_extension_returned(&call, status);
    wr_extension_end(&call, NULL);
    return ok;
}

static void let_go(wr_heap_holder *holder) {
    state_block *block = (state_block *)holder;
    const wr_extension *extension = block->extension;
    wr_extension_enter(extension);
    extension->state.destroy(extension->context, block->bytes);
    wr_extension_leave(extension);
    wr_budget_refund(block->budget, block->charged);
}

static bool start_block(const wr_extension *extension, wr_heap *heap, wr_state_head *head) {
    const size_t size = sizeof(state_block) + extension->state.size;
    const wr_handle handle = wr_heap_alloc(heap, size);
    if (!handle) return false;
    state_block *block = memset(wr_heap_edit(heap, handle), 0, size);
    block->holder.let_go = let_go;
    block->extension = extension;
    block->budget = heap->budget;
    if (!init(extension, block->bytes)) {
        wr_budget_refund(block->budget, block->charged);
        wr_heap_free(heap, handle);
        return false;
    }
    wr_heap_add_holder(heap, &block->holder);
    memcpy(head + 1, &handle, sizeof handle);
    return true;
}

void *wr_extension_start(const wr_extension *extension, wr_heap *heap, wr_state_head *head) {
    if (WR_UNLIKELY(!head->is_started)) {
        head->is_started = extension->state.destroy ? start_block(extension, heap, head)
                                                    : init(extension, head + 1);
        if (!head->is_started) return NULL;
    }
    return wr_extension_state(extension, heap, head);
}

void wr_extension_stop(const wr_extension *extension, wr_heap *heap, wr_state_head *head) {
    if (head->is_started && extension->state.destroy) {
        wr_heap_remove_holder(&block_of(heap, head)->holder);
        wr_heap_free(heap, wr_load_u64(head + 1));
    }
    memset(head, 0, wr_extension_state_size(extension));
}

weir_status weir_call_charge(weir_call *call, void *state, size_t bytes) {
    if (!call->extension->state.destroy || !state)
        return wr_extension_blame(call, "only a state that has destroy can be charged for");
    state_block *block = (state_block *)((char *)state - offsetof(state_block, bytes));
    if (bytes <= block->charged) {
        wr_budget_refund(block->budget, block->charged - bytes);
    } else if (bytes > SIZE_MAX / 4 || !wr_budget_charge(block->budget, bytes - block->charged)) {
        if (call->status == WR_OK) call->status = WR_NO_MEMORY;
        return WEIR_NO_MEMORY;
    }
    block->charged = bytes;
    return WEIR_OK;
}

// ---- Checkpoints: see docs/state-format/extensions.md

void wr_extension_put(const wr_extension *extension, const wr_heap *heap, const wr_state_head *head,
                      wr_buffer *out) {
    wr_put_bool(out, head->is_started);
    if (!head->is_started) return;
    wr_put_uint(out, head->failed_rows);
    if (head->failed_rows) wr_put_bytes(out, wr_str_of(head->failure));

    wr_buffer bytes = {.budget = out->budget};
    weir_call call = wr_extension_call(extension, "save");
    call.saved = &bytes;
    const void *state = wr_extension_state(extension, heap, head);
    out->failed |= !WR_CALL_BACK(&call, extension->state.save(&call, state));
    wr_put_bytes(out, wr_buffer_str(&bytes));
    wr_extension_end(&call, NULL);
    wr_buffer_free(&bytes);
}

bool wr_extension_get(const wr_extension *extension, wr_heap *heap, wr_state_head *head,
                      wr_cursor *in) {
    if (!wr_get_bool(in)) return true;
    const uint32_t failed_rows = (uint32_t)wr_get_at_most(in, UINT32_MAX);
    const wr_str failure = failed_rows ? wr_get_bytes(in) : WR_STR(""), bytes = wr_get_bytes(in);
    if (!wr_cursor_check(in, failure.size <= (size_t)2 * WR_EXTENSION_MESSAGE_MAX &&
                                 wr_utf8_valid_prefix(failure) == failure.size &&
                                 !memchr(failure.data, 0, failure.size)))
        return true;
    void *state = wr_extension_start(extension, heap, head);
    if (!state) return false;
    head->failed_rows = failed_rows;
    if (failed_rows) head->failure = wr_extensions_keep_message(extension->set, failure);

    weir_call call = wr_extension_call(extension, "restore");
    const bool ok =
        WR_CALL_BACK(&call, extension->state.restore(&call, state, bytes.data, bytes.size));
    wr_extension_end(&call, NULL);
    return ok;
}
