// A random input and the rows that it must give, for the reader's random tests.
#ifndef WR_TESTS_EXAMPLES_H
#define WR_TESTS_EXAMPLES_H

#include "check.h"
#include "reading.h"

typedef struct {
    trial t;
    uint64_t seed;
    wr_buffer input, expected;
} example;

static inline void start(example *e, uint64_t seed, const wr_field *fields, uint32_t count) {
    trial_start(&e->t);
    e->t.schema = (wr_schema){fields, count};
    e->t.seed = e->seed = seed * 0x9E3779B97F4A7C15;
    e->input = e->expected = (wr_buffer){.budget = &e->t.budget};
}

static inline void check_every_way(example *e) {
    static const uint32_t chunk_sizes[] = {9, 70, 300, 5000}, batch_sizes[] = {1, 3, 50, 2048};
    if (e->expected.size) e->expected.size--;
    for (wr_simd simd = WR_SIMD_PORTABLE; simd <= WR_SIMD_AVX512; simd++) {
        for (int cut = 0; cut < 2 && wr_simd_supported(simd); cut++) {
            e->t.simd = simd;
            e->t.max_chunk_size = cut ? PICK_FROM(&e->seed, chunk_sizes) : 0;
            e->t.max_rows = cut ? PICK_FROM(&e->seed, batch_sizes) : WR_BATCH_ROWS_MAX;
            assert_ok(trial_read(&e->t, wr_buffer_str(&e->input)));
            assert_string_equal(e->t.rows.data, wr_buffer_text(&e->expected));
        }
    }
    wr_buffer_free(&e->input);
    wr_buffer_free(&e->expected);
    assert_true(trial_end(&e->t));
}

// Replaces, removes or adds a byte.
static inline void damage(wr_buffer *text, size_t from, const char *bytes, uint64_t *seed) {
    wr_buffer_add_char(text, ' ');
    size_t at = from + pick(seed, (uint32_t)(text->size - from)), after = text->size - at - 1;
    char byte = bytes[pick(seed, (uint32_t)strlen(bytes))];
    uint32_t way = after ? pick(seed, 3) : 0;
    if (way == 0) memmove(text->data + at + 1, text->data + at, after);
    text->data[at] = byte;
    if (way == 2) memmove(text->data + at, text->data + at + 1, after);
    text->size -= way;
}

#endif
