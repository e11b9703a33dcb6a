// Reads an input as the runtime would, and writes down the result, for the reader's tests and its
// fuzz target. A row is "LINE:" and its values, each in brackets, or ~ for NULL, or ! for a fault.
#ifndef WR_TESTS_READING_H
#define WR_TESTS_READING_H

#include "data/print.h"
#include "format/reader.h"

#include <stdlib.h>

static inline uint32_t pick(uint64_t *seed, uint32_t count) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((*seed >> 32) * count >> 32);
}

#define PICK_FROM(seed, array) ((array)[pick((seed), WR_COUNT(array))])

typedef struct {
    wr_budget budget;
    wr_pool pool;
    wr_arena arena;

    wr_format_options options;
    wr_limits limits;
    wr_simd simd;
    wr_schema schema; // inferred if it has no columns
    uint32_t max_rows;
    uint32_t max_chunk_size; // each is of a random size up to this
    size_t first_cut;        // if not 0, the first chunk has just this many bytes
    uint64_t seed;

    wr_buffer rows;   // as above
    wr_buffer faults; // each with its hint, one a line
    wr_error err;
} trial;

static inline void trial_start(trial *t) {
    *t =
        (trial){.limits = WR_DEFAULT_LIMITS, .simd = wr_simd_best(), .max_rows = WR_BATCH_ROWS_MAX};
    wr_pool_init(&t->pool, &t->budget);
    t->arena.pool = &t->pool;
    t->rows.budget = t->faults.budget = &t->budget;
}

// Says whether all memory came back.
static inline bool trial_end(trial *t) {
    wr_buffer_free(&t->rows);
    wr_buffer_free(&t->faults);
    wr_arena_clear(&t->arena);
    wr_pool_destroy(&t->pool);
    return t->budget.used == 0;
}

// A copy with just the promised padding, which is filled with bytes that would mislead.
static inline char *padded_copy(wr_str text, uint64_t *seed) {
    char *copy = malloc(text.size + WR_PADDING);
    if (!copy || (text.size && !text.data)) abort();
    if (text.size) memcpy(copy, text.data, text.size);
    for (size_t at = 0; at < WR_PADDING; at++)
        copy[text.size + at] = "\",\n\r1-.}\\\xFF"[pick(seed, 10)];
    return copy;
}

static inline void write_down(trial *t, const wr_batch *batch, uint64_t first_line) {
    const wr_origin *origin = batch->origin;
    for (uint32_t row = 0; row < batch->count; row++) {
        wr_buffer_printf(&t->rows, "%" PRIu64 ":", first_line + origin->lines[row]);
        uint64_t faulty = 0;
        bool broken = false;
        for (const wr_fault *fault = origin->faults.items;
             fault && fault < origin->faults.items + origin->faults.count; fault++) {
            if (fault->row != row) continue;
            broken |= fault->column == WR_NONE;
            faulty |= UINT64_C(1) << fault->column % 64;
            wr_buffer_printf(&t->faults, "%s. %s\n", fault->message,
                             fault->hint ? fault->hint : "");
        }
        for (uint32_t column = 0; column < batch->column_count; column++) {
            wr_value value = wr_vector_get(&batch->columns[column], row);
            if (value.null) {
                if (!broken) wr_buffer_add_char(&t->rows, faulty >> column % 64 & 1 ? '!' : '~');
                continue;
            }
            wr_buffer_add_char(&t->rows, '[');
            wr_print_value(&t->rows, &value);
            wr_buffer_add_char(&t->rows, ']');
        }
        wr_buffer_add_text(&t->rows, broken ? "broken " : " ");
    }
}

static inline wr_status read_chunk(trial *t, wr_reader *reader, const wr_layout *layout,
                                   uint32_t column_count, wr_chunk *chunk, uint64_t first_line) {
    for (;;) {
        wr_batch *batch;
        WR_TRY(wr_reader_next(reader, layout, chunk, t->max_rows, column_count, &batch, &t->err));
        if (!batch) return WR_OK;
        write_down(t, batch, first_line);
        wr_batch_release(batch);
    }
}

static inline wr_status read_chunks(trial *t, const wr_layout *layout, uint32_t column_count,
                                    wr_str input) {
    wr_reader *reader = wr_reader_create(&t->pool);
    wr_status status = reader ? WR_OK : wr_error_no_memory(&t->err);
    uint64_t line = wr_layout_first_line(layout);
    size_t unfinished = 0;
    bool is_first = true;
    for (size_t at = wr_layout_first_byte(layout); status == WR_OK && at < input.size;) {
        size_t left = input.size - at, size = left, stop = left;
        if (t->max_chunk_size) {
            size = 2 * unfinished + 1 + pick(&t->seed, t->max_chunk_size);
            size = WR_MIN(size, left);
            stop = 1 + pick(&t->seed, (uint32_t)size);
        }
        if (t->first_cut && is_first) size = stop = WR_MIN(t->first_cut, left);
        is_first = false;
        char *bytes = padded_copy((wr_str){input.data + at, size}, &t->seed);
        wr_chunk chunk = {.bytes = bytes, .stop = stop, .size = size, .at_end = size == left};
        status = read_chunk(t, reader, layout, column_count, &chunk, line);
        free(bytes);
        unfinished = chunk.position < stop ? size - chunk.position : 0;
        at += chunk.position;
        line += chunk.line;
    }
    wr_reader_destroy(reader);
    return status;
}

static inline wr_reading trial_reading(const trial *t) {
    return (wr_reading){"in.txt", &t->options, t->limits, t->simd, false};
}

static inline wr_status trial_detect(trial *t, const wr_sample *sample, wr_schema *schema,
                                     wr_layout **layout) {
    wr_reading reading = trial_reading(t);
    *schema = t->schema;
    *layout = NULL;
    if (!schema->count) WR_TRY(wr_infer_schema(&reading, sample, 1, &t->arena, schema, &t->err));
    uint32_t *wanted = WR_NEW(&t->arena, uint32_t, schema->count);
    if (!wanted) return wr_error_no_memory(&t->err);
    for (uint32_t at = 0; at < schema->count; at++) wanted[at] = at;
    return wr_layout_detect(&reading, sample, *schema, !t->schema.count, wanted, schema->count,
                            &t->arena, layout, &t->err);
}

// Reads every column. Detection sees only the first `sample_size` bytes.
static inline wr_status trial_read_sampled(trial *t, wr_str input, size_t sample_size) {
    t->rows.size = t->faults.size = 0;
    char *head = padded_copy((wr_str){input.data, sample_size}, &t->seed);
    wr_sample sample = {.head = {head, sample_size}, .head_is_all = sample_size == input.size};
    wr_schema schema;
    wr_layout *layout;
    wr_status status = trial_detect(t, &sample, &schema, &layout);
    free(head);
    if (status != WR_OK) return status;
    if (!layout) return WR_FAIL(&t->err, WR_FAILED, "the sample is too short");
    size_t first = wr_layout_first_byte(layout);
    WR_TRY(wr_layout_settle(layout, (wr_str){input.data + first, input.size - first}, &t->pool,
                            &t->err));
    WR_TRY(read_chunks(t, layout, schema.count, input));
    if (t->rows.size) t->rows.size--;
    return wr_buffer_text(&t->rows) && wr_buffer_text(&t->faults) ? WR_OK
                                                                  : wr_error_no_memory(&t->err);
}

static inline wr_status trial_read(trial *t, wr_str input) {
    return trial_read_sampled(t, input, input.size);
}

#endif
