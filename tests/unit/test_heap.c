// The heap, and the rows that are kept in it.
#include "data/row_codec.h"
#include "samples.h"
#include "state/heap.h"

typedef struct {
    wr_handle handle;
    const void *address;
    size_t size;
    uint8_t fill;
} block;

static void check_block(const wr_heap *heap, const block *kept) {
    if (!kept->handle) return;
    const uint8_t *bytes = wr_heap_read(heap, kept->handle);
    assert_ptr_equal(bytes, kept->address);
    assert_int_equal((uintptr_t)bytes % 8, 0);
    assert_true(bytes[0] == kept->fill && memcmp(bytes, bytes + 1, kept->size - 1) == 0);
}

// Frees, grows and makes blocks at random. Says whether every allocation succeeded.
static bool churn(samples *s, wr_heap *heap, int steps) {
    block blocks[500] = {0};
    bool all = true;
    for (int step = 0; step < steps; step++) {
        block *chosen = &blocks[draw(s) % WR_COUNT(blocks)];
        check_block(heap, chosen);
        size_t size = draw(s) % (UINT64_C(8) << step % 12);
        if (step % 5) {
            wr_heap_free(heap, chosen->handle);
            *chosen = (block){.handle = wr_heap_alloc(heap, size)};
        } else if (!wr_heap_grow(heap, &chosen->handle, size)) {
            all = false;
            continue;
        } else if (chosen->size) {
            chosen->address = wr_heap_read(heap, chosen->handle);
            check_block(heap, chosen);
        }
        all &= chosen->handle != 0;
        if (!chosen->handle) continue;
        chosen->size = wr_heap_size(heap, chosen->handle);
        assert_true(chosen->size >= size);
        chosen->fill = (uint8_t)step;
        chosen->address = memset(wr_heap_edit(heap, chosen->handle), chosen->fill, chosen->size);
    }
    for (size_t at = 0; at < WR_COUNT(blocks); at++) check_block(heap, &blocks[at]);
    return all;
}

static void blocks_keep_their_place_and_contents(void **state) {
    samples *s = *state;
    wr_heap *heap = present(wr_heap_create(&s->budget));
    assert_true(churn(s, heap, 50000));
    wr_heap_destroy(heap);
}

static void any_allocation_may_fail(void **state) {
    samples *s = *state;
    size_t nth = 0;
    for (bool all = false; !all;) {
        s->draws = 0;
        s->budget.fail_countdown = ++nth;
        wr_heap *heap = wr_heap_create(&s->budget);
        all = heap && churn(s, heap, 300);
        wr_heap_destroy(heap);
        assert_int_equal(s->budget.used, 0);
    }
    assert_true(nth > 30);
}

static void memory_follows_what_is_held(void **state) {
    samples *s = *state;
    wr_heap *heap = present(wr_heap_create(&s->budget));
    wr_handle first = wr_heap_alloc(heap, 20);
    assert_in_range(s->budget.used, 1, 1024);

    size_t before = s->budget.used;
    wr_heap_free(heap, wr_heap_alloc(heap, 1 << 20));
    assert_int_equal(s->budget.used, before);
    assert_int_equal(wr_heap_alloc(heap, SIZE_MAX), 0);

    static wr_handle many[50000];
    for (size_t at = 0; at < WR_COUNT(many); at++) many[at] = wr_heap_alloc(heap, 24);
    assert_in_range(s->budget.used, 24 * WR_COUNT(many), 25 * WR_COUNT(many));
    for (size_t at = 0; at < WR_COUNT(many); at++) wr_heap_free(heap, many[at]);
    wr_heap_free(heap, first);
    assert_in_range(s->budget.used, 1, 32 * 1024);
    wr_heap_destroy(heap);
}

static void rows_decode_as_they_were(void **state) {
    enum { ROWS = 300, COLUMNS = WR_COUNT(sample_types) };
    samples *s = *state;
    wr_schema schema;
    const wr_vector *in = sample_batch(s, ROWS, &schema).columns;
    wr_vector out[COLUMNS];
    for (uint32_t at = 0; at < COLUMNS; at++)
        assert_true(wr_vector_init(&out[at], in[at].type, ROWS, &s->arena));

    for (uint32_t row = 0; row < ROWS; row++) {
        size_t size = wr_row_size(in, COLUMNS, row);
        char *bytes = present(malloc(size));
        assert_ptr_equal(wr_row_encode(in, COLUMNS, row, bytes), bytes + size);
        assert_ptr_equal(wr_row_decode(bytes, out, COLUMNS, row, ROWS, &s->arena), bytes + size);
        memset(bytes, 0, size);
        free(bytes);
        for (uint32_t at = 0; at < COLUMNS; at++)
            assert_string_equal(cell_text(s, &out[at], row), cell_text(s, &in[at], row));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(blocks_keep_their_place_and_contents),
        SAMPLE_TEST(any_allocation_may_fail),
        SAMPLE_TEST(memory_follows_what_is_held),
        SAMPLE_TEST(rows_decode_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
