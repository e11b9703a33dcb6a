// Any bytes must give the same rows, or the same refusal, on the portable path a row at a time as
// on the fastest. The first byte chooses the options and whether the columns are declared.
//
//   cmake -S . -B build-fuzz -DCMAKE_C_COMPILER=clang -DWEIR_SANITIZE=address,fuzzer-no-link
//   cmake --build build-fuzz --target weir_static
//   clang -fsanitize=address,fuzzer -Isrc tests/fuzz/fuzz_reader.c build-fuzz/libweir.a
//       -lutf8proc -lm -o build-fuzz/fuzz_reader
#include "../unit/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void set_up(trial *t, uint8_t choice) {
    static const wr_field fields[] = {
        {WR_STR("a"), {WR_BIGINT, 0, 0}},    {WR_STR("b"), {WR_TEXT, 0, 0}},
        {WR_STR("c"), {WR_TIMESTAMP, 0, 0}}, {WR_STR("d"), {WR_DOUBLE, 0, 0}},
        {WR_STR("e"), {WR_JSON, 0, 0}},      {WR_STR("f"), {WR_DECIMAL, 20, 3}},
        {WR_STR("g"), {WR_DATE, 0, 0}},      {WR_STR("h"), {WR_INTERVAL, 0, 0}},
        {WR_STR("i"), {WR_BOOLEAN, 0, 0}}};
    trial_start(t);
    t->schema = (wr_schema){fields + choice % 8, choice >> 3 & 1 ? 1 + (choice >> 4 & 1) : 0};
    t->options.header = choice & 32 ? WR_NO : WR_DETECT;
    t->options.null = choice & 64 ? WR_STR("0") : (wr_str){0};
    t->options.skip = choice >> 7;
    t->limits.max_columns = 64;
    t->limits.max_nesting = 4;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    wr_str input = {(const char *)data + 1, size - 1};
    trial fast, plain;
    set_up(&fast, data[0]);
    set_up(&plain, data[0]);
    plain.simd = WR_SIMD_PORTABLE;
    plain.max_rows = 1;
    plain.max_chunk_size = 100;
    plain.seed = size;
    if (trial_read(&fast, input) != trial_read(&plain, input) ||
        !wr_str_equal(wr_buffer_str(&fast.rows), wr_buffer_str(&plain.rows)) ||
        !wr_str_equal(wr_buffer_str(&fast.faults), wr_buffer_str(&plain.faults)) ||
        !trial_end(&fast) || !trial_end(&plain))
        abort();
    return 0;
}
