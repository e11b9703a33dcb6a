// Samples of a file's start, middle and end.
#include "connect/bookmark.h"

enum {
    PIECE_BYTES = 64 * 1024,

    // The files of a glob share these two. A file up to the first is its own sample. The middle and
    // end of a compressed one cannot be reached without decoding all before them, so they are those
    // of its start, up to the second.
    WHOLE_BYTES_MAX = 2 << 20,
    DECODED_BYTES_MAX = 16 << 20,
    SHARES_MAX = 32,
};

static size_t share_of(const wr_part *part, size_t bytes) {
    return bytes / WR_MIN(part->input->parts.count, SHARES_MAX);
}

static size_t head_size(uint32_t attempt) {
    return (size_t)PIECE_BYTES << attempt;
}

static size_t most_taken_whole(const wr_part *part, uint32_t attempt) {
    return WR_MAX(share_of(part, WHOLE_BYTES_MAX), head_size(attempt) + (size_t)2 * PIECE_BYTES);
}

// A followed file may have been truncated since it was measured, and then gives less.
static wr_status read_piece(const wr_part *part, uint64_t offset, size_t size, wr_arena *arena,
                            wr_str *out, wr_error *err) {
    wr_system *system = part->input->context->system;
    char *bytes = wr_arena_alloc(arena, size);
    if (!bytes) return wr_error_no_memory(err);
    *out = (wr_str){bytes, size};
    if (part->trace && !system->read(system, part->file, (int64_t)offset, bytes, size, &out->size))
        return WR_OK;
    return wr_part_read_at(part, offset, bytes, size, err);
}

wr_status wr_part_sample_bytes(const wr_part *part, uint32_t attempt, wr_arena *arena,
                               wr_sample *out, wr_error *err) {
    const uint64_t size = part->info.size;
    uint64_t head = head_size(attempt);
    if (size <= most_taken_whole(part, attempt)) head = size;
    *out = (wr_sample){.head_is_all = head == size && !part->trace};
    WR_TRY(read_piece(part, 0, head, arena, &out->head, err));
    if (head == size) return WR_OK;
    uint64_t tail = size - PIECE_BYTES, middle = (head + tail - PIECE_BYTES) / 2;
    WR_TRY(read_piece(part, middle, PIECE_BYTES, arena, &out->middle, err));
    return read_piece(part, tail, PIECE_BYTES, arena, &out->tail, err);
}

static bool copy_piece(wr_str text, size_t from, size_t size, wr_arena *arena, wr_str *out) {
    *out = (wr_str){wr_arena_copy(arena, text.data + from, size), size};
    return out->data;
}

// Passes through the text after the head, of which more than two pieces are pending.
static bool sample_rest(wr_part *part, wr_inflow *inflow, wr_arena *arena, wr_sample *out) {
    const uint64_t most = share_of(part, DECODED_BYTES_MAX);
    for (;;) {
        const wr_str text = wr_inflow_pending(inflow);
        const bool is_last = text.size < (size_t)2 * PIECE_BYTES || inflow->consumed >= most;
        const uint64_t decoded_bytes = inflow->received - inflow->step.in.size;
        if (!out->middle.data &&
            (is_last || inflow->consumed >= most / 2 || decoded_bytes >= part->info.size / 2) &&
            !copy_piece(text, 0, PIECE_BYTES, arena, &out->middle))
            return false;
        if (is_last)
            return copy_piece(text, text.size - PIECE_BYTES, PIECE_BYTES, arena, &out->tail);
        wr_inflow_consume(inflow, text.size - PIECE_BYTES);
        wr_part_fill_other(part, inflow, (size_t)2 * PIECE_BYTES);
    }
}

static wr_status sample_text(wr_part *part, wr_inflow *inflow, uint32_t attempt, wr_arena *arena,
                             wr_sample *out, wr_error *err) {
    const size_t head = head_size(attempt), whole = most_taken_whole(part, attempt);
    wr_part_fill_other(part, inflow, whole + 1);
    const wr_str text = wr_inflow_pending(inflow);
    const bool is_short = text.size <= whole;
    // The rows before a fault can be read, unless they are too few to tell how.
    const wr_status fault = inflow->fault.status;
    if (fault == WR_NO_MEMORY || (fault != WR_OK && is_short && attempt > 0))
        return wr_part_fault(part, inflow, 0, err);

    *out = (wr_sample){.head_is_all = is_short && inflow->ended};
    if (!copy_piece(text, 0, is_short ? text.size : head, arena, &out->head))
        return wr_error_no_memory(err);
    wr_inflow_consume(inflow, out->head.size);
    return is_short || sample_rest(part, inflow, arena, out) ? WR_OK : wr_error_no_memory(err);
}

static wr_status sample_decoded(wr_part *part, uint32_t attempt, wr_arena *arena, wr_sample *out,
                                bool *is_faulty, wr_error *err) {
    wr_inflow *inflow;
    WR_TRY(wr_part_create_inflow(part, &inflow, err));
    // Inference and the reading then see the same rows, and only one of them decodes.
    const bool keeps = attempt == 0 && part->input->parts.count <= SHARES_MAX && !part->trace;
    if (keeps) arena = &part->sample_arena;
    wr_status status = sample_text(part, inflow, attempt, arena, out, err);
    *is_faulty = inflow->fault.status != WR_OK;
    if (status == WR_OK && keeps && !*is_faulty)
        part->sample = wr_arena_copy(arena, out, sizeof *out);
    wr_inflow_destroy(inflow);
    return status;
}

// Half a line could pass for a value of another type.
static void end_at_line(wr_str *piece) {
    while (piece->size && piece->data[piece->size - 1] != '\n') piece->size--;
}

bool wr_part_may_be_direct(const wr_part *part) {
    return !part->trace && part->input->options.rate == 0 && part->input->options.replay == 0;
}

// A file that has a place is read on in the way that led there.
static bool is_to_be_decoded(const wr_part *part, const wr_sample *bytes) {
    if (part->bookmark && part->bookmark->text.size) return !part->bookmark->offset;
    const wr_reading reading = wr_part_reading(part);
    return wr_decoder_is_needed(&reading, bytes);
}

wr_status wr_part_sample(wr_part *part, uint32_t attempt, wr_arena *arena, wr_sample *out,
                         bool *is_whole, wr_error *err) {
    *is_whole = false;
    if (attempt && head_size(attempt) / 4 > part->input->context->limits.max_record_size)
        return wr_part_record_too_long(part, 1, err); // the header, and one row
    if (attempt == 0 && part->sample) {
        *out = *part->sample;
        *is_whole = out->head_is_all;
        return WR_OK;
    }
    WR_TRY(wr_part_sample_bytes(part, attempt, arena, out, err));
    const bool is_decoded = is_to_be_decoded(part, out);
    bool is_faulty = false;
    if (is_decoded) WR_TRY(sample_decoded(part, attempt, arena, out, &is_faulty, err));
    if (part->trace) end_at_line(&out->tail);
    part->is_direct = !is_decoded && wr_part_may_be_direct(part);
    *is_whole = !out->middle.data && !is_faulty;
    return WR_OK;
}

void wr_part_drop_sample(wr_part *part) {
    wr_arena_clear(&part->sample_arena);
    part->sample = NULL;
}
