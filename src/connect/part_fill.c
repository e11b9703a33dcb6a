// Brings a part's bytes to its inflow.
#include "connect/follow.h"

#include <errno.h>

enum {
    // Reads of a pipe start small, for a feed that trickles, and grow while they come back full.
    PIPE_READ_BYTES_MIN = 16 * 1024,
    PIPE_READ_BYTES_MAX = 1 << 20,

    LONG_RECORD_BYTES = 256 * 1024,
    LONG_RECORD_PATIENCE_US = 2000,

    // With less, a file that is still being written is decoded as a pipe is.
    FOLLOWED_SAMPLE_BYTES_MIN = 4096,
};

// A program pushes UTF-8, unless the options say otherwise.
static bool needs_decoder(const wr_part *part, const wr_reading *reading) {
    static const char nothing[WR_PADDING];
    const wr_sample empty = {.head = {nothing, 0}, .head_is_all = true};
    return part->input->kind != WR_INPUT_PUSHED || wr_decoder_is_needed(reading, &empty);
}

wr_status wr_part_create_inflow(wr_part *part, wr_inflow **out, wr_error *err) {
    const wr_input *input = part->input;
    const wr_reading reading = wr_part_reading(part);
    bool can_look = input->kind == WR_INPUT_FILES;
    if (part->trace) {
        can_look = part->info.size >= FOLLOWED_SAMPLE_BYTES_MIN && !part->trace->may_have_hole &&
                   wr_part_try_open(part) == 0;
    } else if (can_look) {
        WR_TRY(wr_part_open(part, err));
    }
    wr_arena scratch = {.pool = input->context->pool};
    wr_sample bytes;
    wr_decoder *decoder = NULL;
    wr_status status = can_look ? wr_part_sample_bytes(part, 0, &scratch, &bytes, err) : WR_OK;
    if (status == WR_OK && needs_decoder(part, &reading)) {
        status = wr_decoder_create(&reading, can_look ? &bytes : NULL, wr_input_budget(input),
                                   &decoder, err);
    }
    wr_arena_clear(&scratch);
    WR_TRY(status);
    *out = wr_inflow_create(input->context->pool, decoder);
    return *out ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_part_start_inflow(wr_part *part, wr_error *err) {
    return part->inflow ? WR_OK : wr_part_create_inflow(part, &part->inflow, err);
}

static void decode(wr_part *part, wr_inflow *inflow, size_t wanted) {
    if (!inflow->decoder) return;
    wr_inflow_decode(inflow, wanted);
    const wr_decoder_facts facts = wr_decoder_facts_of(inflow->decoder);
    if (facts.is_xml && part->format.format != WR_FORMAT_XML) part->format.format = WR_FORMAT_XML;
    // A sample may have seen further than the reading has come.
    if (facts.encoding || !part->facts.encoding) part->facts = facts;
}

static bool has_bytes(const wr_part *part, const wr_inflow *inflow) {
    if (part->input->kind != WR_INPUT_FILES) return false;
    if (!part->trace) return true; // or else its end, which is news too
    return inflow == part->inflow ? wr_trace_has_bytes(part) : inflow->received < part->info.size;
}

static void read_file(wr_part *part, wr_inflow *inflow, size_t wanted) {
    if (part->trace && inflow == part->inflow) {
        wr_trace_read(part, wr_inflow_best_read(inflow, wanted));
        return;
    }
    const uint64_t left = part->info.size - inflow->received;
    const size_t size = WR_MIN(left, wr_inflow_best_read(inflow, wanted));
    char *room = wr_inflow_room(inflow, size);
    if (room && wr_part_open(part, &inflow->fault) == WR_OK &&
        wr_part_read_at(part, inflow->received, room, size, &inflow->fault) == WR_OK)
        wr_inflow_receive(inflow, size, size == left && !part->trace);
}

void wr_part_fill_other(wr_part *part, wr_inflow *inflow, size_t wanted) {
    decode(part, inflow, wanted);
    while (wr_inflow_pending(inflow).size < wanted && wr_inflow_wants_bytes(inflow) &&
           has_bytes(part, inflow)) {
        read_file(part, inflow, wanted);
        decode(part, inflow, wanted);
    }
}

void wr_part_fill(wr_part *part, size_t wanted) {
    wr_part_fill_other(part, part->inflow, wanted);
    if (part->trace) wr_trace_keep_head(part);
}

bool wr_part_can_fill(const wr_part *part) {
    const wr_inflow *inflow = part->inflow;
    return !wr_inflow_has_stopped(inflow) && (inflow->step.has_more || has_bytes(part, inflow));
}

// What one writer has sent must not run into what the next does.
static void end_last_line(wr_part *part, char *room) {
    const wr_decoder_facts *facts = &part->facts;
    if (!part->is_in_line || facts->compression || (facts->encoding && !facts->encoding_guessed))
        return;
    *room = '\n';
    part->is_in_line = false;
    wr_inflow_receive(part->inflow, 1, false);
    decode(part, part->inflow, wr_inflow_pending(part->inflow).size + PIPE_READ_BYTES_MIN);
}

// A fresh descriptor does not report the end until another writer has come and gone. The old one
// stays open meanwhile, or the pipe would lose what that writer may have sent already.
static int await_next_writer(wr_part *part) {
    wr_system *system = part->input->context->system;
    int file, code = system->open(system, part->name, WR_OPEN_READ, &file);
    if (!code) wr_part_take_file(part, file);
    return code;
}

static void read_pipe(wr_part *part) {
    wr_system *system = part->input->context->system;
    wr_inflow *inflow = part->inflow;
    const size_t size = part->read_size = WR_MAX(part->read_size, PIPE_READ_BYTES_MIN);
    char *room = wr_inflow_wants_bytes(inflow) ? wr_inflow_room(inflow, size) : NULL;
    if (!room) return;
    size_t got;
    int code = system->read(system, part->file, -1, room, size, &got);
    if (!code && got == 0 && part->input->options.follow) {
        end_last_line(part, room);
        code = await_next_writer(part);
    } else if (!code) {
        if (got == size && size < PIPE_READ_BYTES_MAX) part->read_size *= 2;
        part->is_in_line = got && room[got - 1] != '\n' && room[got - 1] != '\r';
        wr_inflow_receive(inflow, got, got == 0);
        decode(part, inflow, wr_inflow_pending(inflow).size + size + 1);
    }
    if (code && code != EAGAIN)
        wr_error_system(&inflow->fault, WR_FAILED, code, "read", part->name);
}

static bool has_more_soon(const wr_part *part) {
    wr_system *system = part->input->context->system;
    bool ready = false;
    system->wait(system, &part->file, &ready, 1, LONG_RECORD_PATIENCE_US);
    return ready;
}

// A long record is parsed again at each look, so while its bytes keep coming they are doubled
// first.
void wr_part_receive(wr_part *part) {
    const size_t unfinished = wr_inflow_pending(part->inflow).size;
    do read_pipe(part);
    while (unfinished >= LONG_RECORD_BYTES && wr_inflow_wants_bytes(part->inflow) &&
           wr_inflow_pending(part->inflow).size < 2 * unfinished &&
           !atomic_load(&part->input->context->waker->cancelled) && has_more_soon(part));
}

wr_status wr_part_fault(const wr_part *part, const wr_inflow *inflow, uint64_t line,
                        wr_error *err) {
    *err = inflow->fault;
    if (err->status != WR_BAD_ROW || err->where[0]) return err->status;
    const wr_quoted name = wr_quote(wr_str_of(part->name));
    if (line) {
        wr_error_where(err, "%s, line %" PRIu64, name.text, line);
    } else {
        wr_error_where(err, "%s", name.text);
    }
    return WR_BAD_ROW;
}
