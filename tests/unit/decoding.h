// Runs a decoder over bytes in memory, for its tests and its fuzzer.
#ifndef WR_TESTS_DECODING_H
#define WR_TESTS_DECODING_H

#include "format/decoder.h"

#include <stdlib.h>

typedef struct {
    wr_format_options options;
    wr_limits limits; // {0}: the defaults
    bool is_file;     // so the decoder gets a sample
    bool stays_open;  // the input does not end
    size_t first_cut; // if not 0, the size of the first step's input
    size_t step_size; // if not 0, of the others'
    size_t room;      // if not 0, of each step's output
    size_t failing_allocation;
} decoding_plan;

typedef struct {
    wr_status status;
    wr_error err;
    wr_buffer text; // the caller frees it
    wr_decoder_facts facts;
    bool is_needed;
    size_t peak_memory;
} decoded;

static inline void *must_allocate(size_t size) {
    void *block = malloc(size ? size : 1);
    if (!block) abort();
    return block;
}

// Input and output are blocks of their own, so that a sanitizer sees any use beyond or after them.
static inline void decode_step(wr_decoder *decoder, wr_str bytes, bool last, size_t room,
                               decoded *result) {
    char *in = must_allocate(bytes.size);
    memcpy(in, bytes.data, bytes.size);
    wr_decoding step = {.in = {in, bytes.size}, .in_is_last = last};
    do {
        char *out = step.out = must_allocate(room);
        step.out_end = out + room;
        result->status = wr_decoder_run(decoder, &step, &result->err);
        wr_buffer_add(&result->text, (wr_str){out, (size_t)(step.out - out)});
        free(out);
    } while (result->status == WR_OK && step.has_more);
    if (result->status == WR_OK && step.in.size) abort();
    free(in);
}

static inline decoded decode(const decoding_plan *plan, wr_str input) {
    wr_budget budget = {.fail_countdown = plan->failing_allocation};
    const wr_reading reading = {"in", &plan->options,
                                plan->limits.max_record_size ? plan->limits : WR_DEFAULT_LIMITS,
                                WR_SIMD_PORTABLE, false};
    const wr_sample sample = {.head = input, .head_is_all = true};
    decoded result = {.is_needed = wr_decoder_is_needed(&reading, &sample)};
    wr_decoder *decoder;
    result.status =
        wr_decoder_create(&reading, plan->is_file ? &sample : NULL, &budget, &decoder, &result.err);
    if (result.status != WR_OK) return result;

    size_t wanted = plan->first_cut ? plan->first_cut : plan->step_size;
    do {
        const wr_str bytes = {input.data, wanted ? WR_MIN(wanted, input.size) : input.size};
        input = (wr_str){input.data + bytes.size, input.size - bytes.size};
        decode_step(decoder, bytes, !input.size && !plan->stays_open,
                    plan->room ? plan->room : 1 << 14, &result);
        wanted = plan->step_size;
    } while (result.status == WR_OK && input.size);
    result.facts = wr_decoder_facts_of(decoder);
    wr_decoder_destroy(decoder);
    if (budget.used) abort();
    result.peak_memory = budget.peak;
    return result;
}

static inline bool decoded_alike(const decoded *a, const decoded *b) {
    if (a->status != b->status || !wr_str_equal(wr_buffer_str(&a->text), wr_buffer_str(&b->text)))
        return false;
    if (a->status != WR_OK)
        return !strcmp(a->err.message, b->err.message) && !strcmp(a->err.where, b->err.where);
    return a->facts.compression == b->facts.compression && a->facts.encoding == b->facts.encoding &&
           a->facts.lone_returns == b->facts.lone_returns &&
           !strcmp(a->facts.element, b->facts.element);
}

#endif
