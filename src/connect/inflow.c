#include "connect/inflow.h"

enum {
    DECODING_ROOM = 4096,
    RAW_BYTES_MAX = 128 * 1024,
    SHORT_RECORD_BYTES = 64 * 1024, // costs little to look through again
};

wr_inflow *wr_inflow_create(wr_pool *pool, wr_decoder *decoder) {
    wr_inflow *inflow = wr_alloc_zeroed(pool->budget, sizeof *inflow);
    if (!inflow) {
        wr_decoder_destroy(decoder);
        return NULL;
    }
    inflow->pool = pool;
    inflow->decoder = decoder;
    return inflow;
}

void wr_inflow_destroy(wr_inflow *inflow) {
    if (!inflow) return;
    wr_decoder_destroy(inflow->decoder);
    wr_block_release(inflow->block);
    wr_block_release(inflow->raw);
    wr_free(inflow->pool->budget, inflow, sizeof *inflow);
}

bool wr_inflow_is_worth_another_look(const wr_inflow *inflow, size_t seen) {
    const wr_str text = wr_inflow_pending(inflow);
    return seen < SHORT_RECORD_BYTES || wr_inflow_has_stopped(inflow) ||
           memchr(text.data + seen, '\n', text.size - seen) ||
           memchr(text.data + seen, '}', text.size - seen);
}

static bool move_to_new_block(wr_inflow *inflow, size_t start, size_t size) {
    const wr_str pending = wr_inflow_pending(inflow);
    wr_block *block = wr_block_create(inflow->pool, start + size);
    if (!block) return false;
    memcpy(block->data + start, pending.data, pending.size);
    wr_block_release(inflow->block);
    inflow->block = block;
    inflow->start = start;
    inflow->end = start + pending.size;
    return true;
}

// A new block has space for `ample` bytes in all, or twice what is pending, so that a long record
// is copied only a few times.
static char *room_for_text(wr_inflow *inflow, size_t room, size_t ample) {
    wr_block *old = inflow->block;
    const size_t pending = inflow->end - inflow->start;
    if (old && pending == 0 && atomic_load(&old->references) == 1)
        inflow->start = inflow->end = WR_MIN(inflow->start, WR_INFLOW_HEADROOM);
    if ((old && old->capacity - inflow->end >= room) ||
        move_to_new_block(inflow, 0, WR_MAX(ample, pending + WR_MAX(room, pending))))
        return inflow->block->data + inflow->end;
    (void)wr_error_no_memory(&inflow->fault);
    return NULL;
}

static char *room_for_raw(wr_inflow *inflow, size_t size) {
    if (!inflow->raw || inflow->raw->capacity < size) {
        wr_block_release(inflow->raw);
        inflow->raw = wr_block_create(inflow->pool, size);
    }
    if (inflow->raw) return inflow->raw->data;
    (void)wr_error_no_memory(&inflow->fault);
    return NULL;
}

static bool is_text(const wr_inflow *inflow, wr_str bytes) {
    return !inflow->decoder || wr_decoder_can_skip(inflow->decoder, bytes);
}

size_t wr_inflow_best_read(const wr_inflow *inflow, size_t wanted) {
    const size_t missing = WR_MAX(wanted - (inflow->end - inflow->start), DECODING_ROOM);
    return is_text(inflow, WR_STR("")) ? missing : WR_MIN(missing, RAW_BYTES_MAX);
}

// While the bytes are the text, they are read straight to where it goes.
char *wr_inflow_room(wr_inflow *inflow, size_t size) {
    return is_text(inflow, WR_STR("")) ? room_for_text(inflow, size, 0)
                                       : room_for_raw(inflow, size);
}

void wr_inflow_receive(wr_inflow *inflow, size_t size, bool is_last) {
    inflow->received += size;
    if (size && is_text(inflow, WR_STR(""))) {
        const wr_str bytes = {inflow->block->data + inflow->end, size};
        if (is_text(inflow, bytes)) {
            inflow->end += size;
            size = 0;
        } else if (room_for_raw(inflow, size)) {
            memcpy(inflow->raw->data, bytes.data, size);
        } else {
            return;
        }
    }
    inflow->ended = is_last && !inflow->decoder;
    inflow->step = (wr_decoding){.in = {size ? inflow->raw->data : "", size},
                                 .in_is_last = is_last,
                                 .has_more = inflow->decoder && (size || is_last)};
}

void wr_inflow_decode(wr_inflow *inflow, size_t wanted) {
    wr_decoding *step = &inflow->step;
    while (step->has_more && !wr_inflow_has_stopped(inflow) &&
           inflow->end - inflow->start < wanted) {
        const size_t missing = wanted - (inflow->end - inflow->start);
        // A trickle of a few bytes does not get a block for a whole round.
        const size_t likely = WR_MIN(wanted, 8 * WR_MAX(step->in.size, inflow->end));
        step->out = room_for_text(inflow, DECODING_ROOM, likely);
        if (!step->out) return;
        step->out_end = step->out + WR_MIN(inflow->block->capacity - inflow->end,
                                           WR_MAX(missing, DECODING_ROOM));
        inflow->fault.status = wr_decoder_run(inflow->decoder, step, &inflow->fault);
        inflow->end = (size_t)(step->out - inflow->block->data);
        inflow->ended = inflow->fault.status == WR_OK && step->in_is_last && !step->has_more;
    }
}

bool wr_inflow_set_aside(wr_inflow *inflow, size_t wanted) {
    wr_inflow_consume(inflow, inflow->end - inflow->start);
    return move_to_new_block(inflow, WR_INFLOW_HEADROOM, wanted + DECODING_ROOM);
}

bool wr_inflow_put_back(wr_inflow *inflow, wr_str unread) {
    if (inflow->start < unread.size &&
        !move_to_new_block(inflow, unread.size, inflow->end - inflow->start))
        return false;
    inflow->start -= unread.size;
    inflow->consumed -= unread.size;
    memcpy(inflow->block->data + inflow->start, unread.data, unread.size);
    return true;
}

void wr_inflow_shrink(wr_inflow *inflow) {
    const size_t pending = inflow->end - inflow->start;
    if (inflow->block && pending < inflow->block->capacity / 4)
        (void)move_to_new_block(inflow, 0, pending);
    if (inflow->step.has_more) return;
    wr_block_release(inflow->raw);
    inflow->raw = NULL;
}
