// An input's columns, from samples of its files or from what first arrives.
#include "connect/follow.h"

enum {
    FILES_SAMPLED = 16, // spread over a glob
    PIPE_WAIT_US = 250 * 1000,
    PIPE_SAMPLE_BYTES = 1 << 20, // enough to stop waiting early
};

static int64_t clock_us(const wr_input *input) {
    return input->context->system->steady_clock_us(input->context->system);
}

// Sets *ready if `file` (-1 for none) can be read.
static wr_status wait_for(const wr_input *input, int file, int64_t timeout_us, bool *ready,
                          wr_error *err) {
    wr_system *system = input->context->system;
    wr_waker *waker = input->context->waker;
    bool woken[2] = {0};
    system->wait(system, (int[]){waker->file, file}, woken, file < 0 ? 1 : 2, timeout_us);
    if (woken[0]) wr_waker_clear(waker);
    *ready = woken[1];
    return atomic_load(&waker->cancelled) ? WR_FAIL(err, WR_CANCELLED, "cancelled") : WR_OK;
}

// ---- Files

typedef struct {
    wr_reading readings[FILES_SAMPLED];
    wr_sample samples[FILES_SAMPLED];
    size_t count;
} samples;

// A followed file that has no whole row yet is left out.
static wr_status add_sample(samples *taken, wr_part *part, uint32_t attempt, wr_arena *scratch,
                            wr_error *err) {
    wr_reading *reading = &taken->readings[taken->count];
    wr_sample *sample = &taken->samples[taken->count];
    *reading = wr_part_reading(part);
    if (part->trace && (part->info.size == 0 || wr_part_try_open(part))) return WR_OK;
    bool is_whole;
    WR_TRY(wr_part_open(part, err));
    WR_TRY(wr_part_sample(part, attempt, scratch, sample, &is_whole, err));
    wr_part_rest(part);
    wr_schema own = {0};
    if (part->trace && is_whole) WR_TRY(wr_infer_schema(reading, sample, 1, scratch, &own, err));
    taken->count += own.count || !part->trace || !is_whole;
    return WR_OK;
}

static wr_status sample_files(wr_input *input, uint32_t attempt, wr_arena *scratch, samples *taken,
                              wr_error *err) {
    wr_part *const *parts = input->parts.items;
    const size_t all = input->parts.count, count = WR_MIN(all, FILES_SAMPLED);
    for (size_t i = 0; i < count; i++) {
        size_t at = i ? i * (all - 1) / (count - 1) : 0;
        while (at + 1 < all && parts[at]->info.size == 0) at++;
        WR_TRY(add_sample(taken, parts[at], attempt, scratch, err));
    }
    return WR_OK;
}

// Leaves `out` empty if the files are followed and have no rows.
static wr_status infer_from_files(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    wr_status status = WR_OK;
    for (uint32_t attempt = 0; status == WR_OK && out->count == 0; attempt++) {
        wr_arena scratch = {.pool = input->context->pool};
        samples taken = {.count = 0};
        status = sample_files(input, attempt, &scratch, &taken, err);
        if (status == WR_OK && taken.count)
            status = wr_infer_schema(taken.readings, taken.samples, taken.count, arena, out, err);
        wr_arena_clear(&scratch);
        if (taken.count == 0) break;
    }
    return status;
}

static wr_status wait_for_changes(wr_input *input, int64_t until_us, wr_error *err) {
    wr_follower *follower = input->follower;
    const int64_t left_us = WR_MIN(until_us, wr_follower_due_us(follower)) - clock_us(input);
    bool ready;
    WR_TRY(wait_for(input, follower->watcher, WR_MAX(left_us, 0), &ready, err));
    return wr_follower_look(follower, err);
}

static wr_status infer_from_followed(wr_input *input, wr_arena *arena, wr_schema *out,
                                     wr_error *err) {
    WR_TRY(infer_from_files(input, arena, out, err));
    if (out->count) return WR_OK;
    const wr_quoted path = wr_quote(wr_str_of(input->options.path));
    if (input->context->only_files)
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s has no rows yet", path.text);
    wr_notify(input->context, WR_NOTE, "Waiting for a row in %s, to infer its columns.", path.text);
    while (out->count == 0) {
        input->follower->has_news = false;
        WR_TRY(wait_for_changes(input, INT64_MAX, err));
        if (input->follower->has_news) WR_TRY(infer_from_files(input, arena, out, err));
    }
    for (const int64_t deadline_us = clock_us(input) + PIPE_WAIT_US; clock_us(input) < deadline_us;)
        WR_TRY(wait_for_changes(input, deadline_us, err));
    wr_schema fuller = {0};
    WR_TRY(infer_from_files(input, arena, &fuller, err));
    if (fuller.count) *out = fuller;
    return WR_OK;
}

// ---- Pipes

static wr_status wait_for_text(wr_part *part, int64_t timeout_us, wr_error *err) {
    if (wr_part_can_fill(part)) {
        wr_part_fill(part, wr_inflow_pending(part->inflow).size + PIPE_SAMPLE_BYTES);
        return WR_OK;
    }
    bool ready;
    WR_TRY(wait_for(part->input, part->file, timeout_us, &ready, err));
    if (ready) wr_part_receive(part);
    return WR_OK;
}

static wr_sample pending_sample(const wr_part *part) {
    return (wr_sample){.head = wr_inflow_pending(part->inflow), .head_is_all = part->inflow->ended};
}

static wr_status infer_from_pending(const wr_part *part, wr_arena *arena, wr_schema *out,
                                    wr_error *err) {
    const wr_reading reading = wr_part_reading(part);
    const wr_sample sample = pending_sample(part);
    return part->inflow->block ? wr_infer_schema(&reading, &sample, 1, arena, out, err) : WR_OK;
}

static wr_status infer_from_pipe(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    wr_part *part = wr_input_only_part(input);
    const wr_inflow *inflow = part->inflow;
    while (out->count == 0) {
        if (inflow->fault.status != WR_OK) return wr_part_fault(part, inflow, 0, err);
        const size_t seen = wr_inflow_pending(inflow).size;
        if (seen / 2 > input->context->limits.max_record_size)
            return wr_part_record_too_long(part, 1, err);
        if (!inflow->ended) WR_TRY(wait_for_text(part, -1, err));
        if (wr_inflow_is_worth_another_look(inflow, seen))
            WR_TRY(infer_from_pending(part, arena, out, err));
    }
    const int64_t deadline_us = clock_us(input) + PIPE_WAIT_US;
    while (!wr_inflow_has_stopped(inflow) && wr_inflow_pending(inflow).size < PIPE_SAMPLE_BYTES) {
        const int64_t left_us = deadline_us - clock_us(input);
        if (left_us <= 0) break;
        WR_TRY(wait_for_text(part, left_us, err));
    }
    wr_schema fuller = {0};
    WR_TRY(infer_from_pending(part, arena, &fuller, err));
    if (fuller.count) *out = fuller;
    return WR_OK;
}

static wr_status infer_from_any(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    if (input->follower) return infer_from_followed(input, arena, out, err);
    if (input->parts.count == 0) return wr_input_refuse_missing(input, false, err);
    if (input->kind == WR_INPUT_FILES) return infer_from_files(input, arena, out, err);
    if (input->kind == WR_INPUT_PIPE) return infer_from_pipe(input, arena, out, err);
    return WR_FAIL(err, WR_BAD_SCRIPT, "a stream with no path must declare its columns");
}

wr_status wr_input_infer(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    *out = (wr_schema){0};
    const wr_status status = infer_from_any(input, arena, out, err);
    if (status == WR_NO_MEMORY && !err->where[0] && input->options.path)
        wr_error_where(err, "the sample of %s", wr_quote(wr_str_of(input->options.path)).text);
    return status;
}

// ---- Describing

static void describe_decoding(const wr_decoder_facts *facts, wr_buffer *out) {
    if (facts->compression) {
        wr_buffer_printf(out, "compressed with %s\n",
                         facts->compression == WR_GZIP ? "gzip" : "zstd");
    }
    if (facts->encoding) {
        wr_buffer_printf(out, "encoded in %s%s\n", facts->encoding,
                         facts->encoding_guessed ? ", by the look of it" : "");
    }
    if (facts->lone_returns) wr_buffer_add_text(out, "lines end in CR\n");
    if (facts->is_xml) {
        wr_buffer_printf(out, "one row for each element %s\n",
                         wr_quote(wr_str_of(facts->element)).text);
    }
}

static wr_status detect(wr_part *part, wr_schema inferred, wr_arena *scratch, wr_layout **out,
                        wr_error *err) {
    uint32_t *wanted = WR_NEW(scratch, uint32_t, inferred.count);
    if (!wanted) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < inferred.count; i++) wanted[i] = i;
    WR_TRY(wr_part_open(part, err));
    const wr_reading reading = wr_part_reading(part);
    bool is_whole = false;
    for (uint32_t attempt = 0; !*out && !is_whole; attempt++) {
        wr_sample sample;
        is_whole = part->input->kind != WR_INPUT_FILES;
        if (is_whole) {
            sample = pending_sample(part);
        } else {
            WR_TRY(wr_part_sample(part, attempt, scratch, &sample, &is_whole, err));
        }
        WR_TRY(wr_layout_detect(&reading, &sample, inferred, true, wanted, inferred.count, scratch,
                                out, err));
    }
    return WR_OK;
}

wr_status wr_input_describe(wr_input *input, wr_schema inferred, wr_arena *arena,
                            wr_layout **layout, wr_buffer *out, wr_error *err) {
    size_t first = 0;
    while (first + 1 < input->parts.count && input->parts.items[first]->info.size == 0) first++;
    wr_part *part = input->parts.items[first];
    *layout = NULL;
    const wr_status status = detect(part, inferred, arena, layout, err);
    if (input->parts.count > 1) {
        wr_buffer_printf(out, "%zu files, of which this describes %s\n", input->parts.count,
                         wr_quote(wr_str_of(part->name)).text);
    }
    describe_decoding(&part->facts, out);
    if (*layout) wr_layout_describe(*layout, out);
    return status;
}
