#include "connect/intake.h"

#include <errno.h>

// Reads start small, for a feed that trickles, and grow while they come back full.
enum { READ_BYTES_MIN = 16 * 1024, READ_BYTES_MAX = 1 << 20 };

static bool make_room(wr_input *input, size_t room) {
    wr_block *old = input->block;
    const size_t pending = input->end - input->start;
    if (old && pending == 0 && atomic_load(&old->references) == 1) input->start = input->end = 0;
    if (old && old->capacity - input->end >= room) return true;
    wr_block *block = wr_block_create(input->context->pool, pending + WR_MAX(room, pending));
    if (!block) return false;
    if (old) memcpy(block->data, old->data + input->start, pending);
    wr_block_release(old);
    input->block = block;
    input->start = 0;
    input->end = pending;
    return true;
}

static wr_status receive_from_pipe(wr_input *input, bool *changed, wr_error *err) {
    wr_system *system = input->context->system;
    const size_t size = input->read_size = WR_MAX(input->read_size, READ_BYTES_MIN);
    if (!make_room(input, size)) return wr_error_no_memory(err);
    size_t got;
    int code =
        system->read(system, input->parts[0].file, -1, input->block->data + input->end, size, &got);
    if (code == EAGAIN) return WR_OK;
    if (code) {
        wr_error_system(err, WR_FAILED, code, "read", input->parts[0].name);
        return WR_FAILED;
    }
    if (got == size && size < READ_BYTES_MAX) input->read_size *= 2;
    input->end += got;
    input->ended = got == 0;
    *changed = true;
    return WR_OK;
}

static void remove_first_pushed(wr_input *input) {
    wr_pushed *first = input->first_pushed;
    input->first_pushed = first->next;
    wr_block_release(first->block);
}

static wr_status receive_pushed(wr_input *input, bool *changed, wr_error *err) {
    bool ok = true;
    pthread_mutex_lock(&input->lock);
    for (size_t room = READ_BYTES_MAX;
         room && input->first_pushed && !input->first_pushed->batch;) {
        wr_str *text = &input->first_pushed->text;
        const size_t size = WR_MIN(text->size, room);
        ok = make_room(input, size);
        if (!ok) break;
        memcpy(input->block->data + input->end, text->data, size);
        input->end += size;
        room -= size;
        *text = (wr_str){text->data + size, text->size - size};
        *changed = true;
        if (text->size == 0) remove_first_pushed(input);
    }
    if (!input->first_pushed && input->push_ended) *changed = input->ended = true;
    pthread_mutex_unlock(&input->lock);
    return ok ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_input_receive(wr_input *input, bool *changed, wr_error *err) {
    *changed = false;
    return input->kind == WR_INPUT_PIPE ? receive_from_pipe(input, changed, err)
                                        : receive_pushed(input, changed, err);
}

static wr_status push(wr_input *input, wr_batch *batch, wr_str text, wr_error *err) {
    wr_block *block = wr_block_create(input->context->pool, sizeof(wr_pushed) + text.size);
    if (!block) return wr_error_no_memory(err);
    wr_pushed *pushed = (wr_pushed *)block->data;
    *pushed = (wr_pushed){.block = block, .text = {(char *)(pushed + 1), text.size}};
    if (text.size) memcpy(pushed + 1, text.data, text.size);

    pthread_mutex_lock(&input->lock);
    const bool ended = input->push_ended;
    if (!ended) {
        pushed->batch = batch ? wr_batch_retain(batch) : NULL;
        *(input->first_pushed ? &input->last_pushed->next : &input->first_pushed) = pushed;
        input->last_pushed = pushed;
    }
    pthread_mutex_unlock(&input->lock);
    wr_waker_wake(input->context->waker);
    if (!ended) return WR_OK;
    wr_block_release(block);
    return WR_FAIL(err, WR_BAD_SCRIPT, "the stream %s has already been ended",
                   wr_quote(wr_str_of(input->parts[0].name)).text);
}

wr_status wr_input_push_batch(wr_input *input, wr_batch *batch, wr_error *err) {
    return batch->count ? push(input, batch, (wr_str){0}, err) : WR_OK;
}

wr_status wr_input_push_text(wr_input *input, wr_str text, wr_error *err) {
    return text.size ? push(input, NULL, text, err) : WR_OK;
}

void wr_input_push_end(wr_input *input) {
    pthread_mutex_lock(&input->lock);
    input->push_ended = true;
    pthread_mutex_unlock(&input->lock);
    wr_waker_wake(input->context->waker);
}

bool wr_input_has_batch(wr_input *input) {
    if (input->kind != WR_INPUT_PUSHED) return false;
    pthread_mutex_lock(&input->lock);
    bool has = input->first_pushed && input->first_pushed->batch;
    pthread_mutex_unlock(&input->lock);
    return has;
}

wr_batch *wr_input_take_batch(wr_input *input) {
    pthread_mutex_lock(&input->lock);
    wr_batch *batch = input->first_pushed ? input->first_pushed->batch : NULL;
    if (batch) remove_first_pushed(input);
    pthread_mutex_unlock(&input->lock);
    return batch;
}

void wr_input_drop_pushed(wr_input *input) {
    while (input->first_pushed) {
        wr_batch_release(input->first_pushed->batch);
        remove_first_pushed(input);
    }
}
