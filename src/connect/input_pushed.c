// The text and batches that a program has pushed, until the runtime takes them.
#include "connect/intake.h"
#include "format/punctuation_lines.h"

enum { RECEIVED_BYTES_MAX = 1 << 20 };

static size_t bytes_of(const wr_pushed *pushed) {
    return pushed->block->capacity + (pushed->batch ? wr_batch_bytes(pushed->batch) : 0);
}

static void remove_first_pushed(wr_input *input) {
    wr_pushed *first = input->first_pushed;
    input->first_pushed = first->next;
    input->pushed_bytes -= bytes_of(first);
    wr_block_release(first->block);
}

bool wr_input_receive_pushed(wr_input *input) {
    wr_part *part = wr_input_only_part(input);
    wr_inflow *inflow = part->inflow;
    bool changed = false;
    pthread_mutex_lock(&input->lock);
    for (size_t left = RECEIVED_BYTES_MAX; left && wr_inflow_wants_bytes(inflow) &&
                                           input->first_pushed && !input->first_pushed->batch;) {
        wr_str *text = &input->first_pushed->text;
        const size_t size = WR_MIN(text->size, left);
        char *room = wr_inflow_room(inflow, size);
        changed = true;
        if (!room) break;
        memcpy(room, text->data, size);
        wr_inflow_receive(inflow, size, false);
        left -= size;
        *text = (wr_str){text->data + size, text->size - size};
        if (text->size == 0) remove_first_pushed(input);
    }
    if (!input->first_pushed && input->push_ended && wr_inflow_wants_bytes(inflow)) {
        wr_inflow_receive(inflow, 0, true);
        changed = true;
    }
    pthread_mutex_unlock(&input->lock);
    return changed;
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
        input->pushed_bytes += bytes_of(pushed);
    }
    pthread_mutex_unlock(&input->lock);
    wr_waker_wake(input->context->waker);
    if (!ended) return WR_OK;
    wr_block_release(block);
    return WR_FAIL(err, WR_BAD_SCRIPT, "the stream %s has already been ended",
                   wr_quote(wr_str_of(wr_input_only_part(input)->name)).text);
}

static wr_status check_punctuation(const wr_input *input, wr_str pattern, wr_error *err) {
    const size_t limit = input->context->limits.max_record_size;
    if (!input->parser) {
        wr_error_set(err, WR_BAD_SCRIPT, "the stream %s takes no punctuations",
                     wr_quote(wr_str_of(wr_input_only_part(input)->name)).text);
        wr_error_hint(err, "Declare PUNCTUATED ON (columns), or WATERMARK FOR column PUNCTUATED.");
        return WR_BAD_SCRIPT;
    }
    if (pattern.size <= limit) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the punctuation is longer than %s", wr_size_name(limit).text);
    wr_error_hint(err, "Send several, or raise the setting max_record_size.");
    return WR_BAD_ROW;
}

wr_status wr_input_read_punctuation(const wr_input *input, wr_str pattern, wr_batch **out,
                                    wr_error *err) {
    *out = NULL;
    WR_TRY(check_punctuation(input, pattern, err));
    wr_batch *batch = wr_batch_create(input->context->pool, 0, 0);
    if (batch) batch->origin = WR_NEW(&batch->arena, wr_origin, 1);
    wr_parsed_punctuation parsed;
    wr_status status = batch && batch->origin ? wr_punctuation_parse(input->parser, NULL, pattern,
                                                                     &batch->arena, &parsed, err)
                                              : wr_error_no_memory(err);
    if (status == WR_OK && !wr_batch_add_punctuation(batch, 0, 0, &parsed))
        status = wr_error_no_memory(err);
    if (status == WR_OK) {
        *out = batch;
    } else {
        wr_batch_release(batch);
    }
    return status;
}

wr_status wr_input_push_batch(wr_input *input, wr_batch *batch, wr_error *err) {
    const bool has_punctuation = batch->origin && batch->origin->punctuations.count;
    return batch->count || has_punctuation ? push(input, batch, (wr_str){0}, err) : WR_OK;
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

wr_batch *wr_input_take_rows(wr_input *input, uint64_t most, uint64_t *from, uint64_t *to) {
    pthread_mutex_lock(&input->lock);
    wr_pushed *first = input->first_pushed;
    wr_batch *batch = first ? first->batch : NULL;
    if (batch) {
        *from = first->rows_taken;
        *to = first->rows_taken += (uint32_t)WR_MIN(batch->count - *from, most);
    }
    if (batch && *to == batch->count) {
        remove_first_pushed(input);
    } else if (batch) {
        wr_batch_retain(batch);
    }
    pthread_mutex_unlock(&input->lock);
    return batch;
}

size_t wr_input_pushed_bytes(wr_input *input) {
    pthread_mutex_lock(&input->lock);
    const size_t bytes = input->pushed_bytes;
    pthread_mutex_unlock(&input->lock);
    return bytes;
}

uint64_t wr_input_pushed_rows(wr_input *input) {
    uint64_t rows = 0;
    pthread_mutex_lock(&input->lock);
    for (const wr_pushed *at = input->first_pushed; at; at = at->next)
        rows += at->batch ? at->batch->count - at->rows_taken : 0;
    pthread_mutex_unlock(&input->lock);
    return rows;
}

void wr_input_drop_pushed(wr_input *input) {
    pthread_mutex_lock(&input->lock);
    while (input->first_pushed) {
        wr_batch *batch = input->first_pushed->batch;
        remove_first_pushed(input);
        wr_batch_release(batch);
    }
    pthread_mutex_unlock(&input->lock);
}
