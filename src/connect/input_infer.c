#include "connect/intake.h"

enum {
    FILES_SAMPLED = 16, // spread over a glob
    PIPE_WAIT_US = 250 * 1000,
    PIPE_SAMPLE_BYTES = 1 << 20, // enough to stop waiting early
};

static wr_status sample_files(wr_input *input, uint32_t attempt, wr_arena *scratch, wr_arena *arena,
                              wr_schema *out, wr_error *err) {
    wr_reading readings[FILES_SAMPLED];
    wr_sample samples[FILES_SAMPLED];
    const uint32_t count = WR_MIN(input->part_count, FILES_SAMPLED);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t part = i ? (uint32_t)((uint64_t)i * (input->part_count - 1) / (count - 1)) : 0;
        while (part + 1 < input->part_count && input->parts[part].info.size == 0) part++;
        readings[i] = wr_input_reading(input, part);
        WR_TRY(wr_input_open_part(input, part, err));
        WR_TRY(wr_input_sample(input, part, attempt, scratch, &samples[i], err));
        if (input->part_count > 1) wr_input_close_part(input, part);
    }
    return wr_infer_schema(readings, samples, count, arena, out, err);
}

static wr_status infer_from_files(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    wr_status status = WR_OK;
    for (uint32_t attempt = 0; status == WR_OK && out->count == 0; attempt++) {
        wr_arena scratch = {.pool = input->context->pool};
        status = sample_files(input, attempt, &scratch, arena, out, err);
        wr_arena_clear(&scratch);
    }
    return status;
}

static wr_status wait_for_bytes(wr_input *input, int64_t timeout_us, wr_error *err) {
    wr_system *system = input->context->system;
    wr_waker *waker = input->context->waker;
    bool ready[2], changed;
    system->wait(system, (int[]){input->parts[0].file, waker->file}, ready, 2, timeout_us);
    if (ready[1]) wr_waker_clear(waker);
    if (atomic_load(&waker->cancelled)) return WR_FAIL(err, WR_CANCELLED, "cancelled");
    return ready[0] ? wr_input_receive(input, &changed, err) : WR_OK;
}

static wr_status infer_from_pending(wr_input *input, wr_arena *arena, wr_schema *out,
                                    wr_error *err) {
    wr_reading reading = wr_input_reading(input, 0);
    wr_sample sample = {.head = wr_input_pending(input), .head_is_all = input->ended};
    return wr_infer_schema(&reading, &sample, 1, arena, out, err);
}

static wr_status infer_from_pipe(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    wr_system *system = input->context->system;
    while (out->count == 0) {
        if (wr_input_pending(input).size / 2 > input->context->limits.max_record_size)
            return wr_input_record_too_long(input, 0, 1, err);
        if (!input->ended) WR_TRY(wait_for_bytes(input, -1, err));
        if (input->block) WR_TRY(infer_from_pending(input, arena, out, err));
    }
    const int64_t deadline = system->steady_clock_us(system) + PIPE_WAIT_US;
    while (!input->ended && wr_input_pending(input).size < PIPE_SAMPLE_BYTES) {
        int64_t left = deadline - system->steady_clock_us(system);
        if (left <= 0) break;
        WR_TRY(wait_for_bytes(input, left, err));
    }
    wr_schema fuller = {0};
    WR_TRY(infer_from_pending(input, arena, &fuller, err));
    if (fuller.count) *out = fuller;
    return WR_OK;
}

wr_status wr_input_infer(wr_input *input, wr_arena *arena, wr_schema *out, wr_error *err) {
    *out = (wr_schema){0};
    if (input->kind == WR_INPUT_FILES) return infer_from_files(input, arena, out, err);
    if (input->kind == WR_INPUT_PIPE) return infer_from_pipe(input, arena, out, err);
    return WR_FAIL(err, WR_BAD_SCRIPT, "a stream with no path must declare its columns");
}

wr_status wr_input_describe(wr_input *input, wr_schema inferred, wr_buffer *out, wr_error *err) {
    wr_arena scratch = {.pool = input->context->pool};
    uint32_t *wanted = WR_NEW(&scratch, uint32_t, inferred.count);
    wr_status status = wanted ? wr_input_open_part(input, 0, err) : wr_error_no_memory(err);
    for (uint32_t i = 0; wanted && i < inferred.count; i++) wanted[i] = i;
    const wr_reading reading = wr_input_reading(input, 0);
    wr_layout *layout = NULL;
    for (uint32_t attempt = 0; status == WR_OK && !layout; attempt++) {
        wr_sample sample = {.head = wr_input_pending(input), .head_is_all = input->ended};
        if (input->kind == WR_INPUT_FILES)
            status = wr_input_sample(input, 0, attempt, &scratch, &sample, err);
        if (status == WR_OK)
            status = wr_layout_detect(&reading, &sample, inferred, true, wanted, inferred.count,
                                      &scratch, &layout, err);
    }
    if (layout) wr_layout_describe(layout, out);
    wr_arena_clear(&scratch);
    return status;
}
