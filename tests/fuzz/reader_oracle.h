// For the targets that read data. An input is lines of `name=value`, an empty line, and the data.
// The names are the options of WITH (...), so the fuzzer reaches every format and reading rule.
// There are two more: `columns` declares the columns a, b, c, ... with a letter for each one's
// type, and `punctuated` has punctuations passed over.
#ifndef WR_TESTS_READER_ORACLE_H
#define WR_TESTS_READER_ORACLE_H

#include "../unit/reading.h"
#include "fuzz.h"

static inline bool declare_columns(trial *t, wr_str letters) {
    static const char names[] = "abcdefgh", known[] = "bifntjsdv";
    static const wr_type types[] = {{WR_BOOLEAN, 0, 0},   {WR_BIGINT, 0, 0}, {WR_DOUBLE, 0, 0},
                                    {WR_DECIMAL, 20, 3},  {WR_TEXT, 0, 0},   {WR_JSON, 0, 0},
                                    {WR_TIMESTAMP, 0, 0}, {WR_DATE, 0, 0},   {WR_INTERVAL, 0, 0}};
    if (letters.size >= sizeof names) return false;
    wr_field *fields = WR_NEW(&t->arena, wr_field, letters.size);
    REQUIRE(fields);
    for (size_t i = 0; i < letters.size; i++) {
        const char *letter = memchr(known, letters.data[i], WR_COUNT(types));
        if (!letter) return false;
        fields[i] = (wr_field){{&names[i], 1}, types[letter - known]};
    }
    t->schema = (wr_schema){fields, (uint32_t)letters.size};
    return true;
}

static inline bool set_option(trial *t, wr_str name, wr_str value) {
    if (wr_str_equal(name, WR_STR("columns"))) return declare_columns(t, value);
    if (wr_str_equal(name, WR_STR("punctuated"))) return t->options.has_punctuations = true;
    bool known = false;
    wr_suggestion unused = {.wanted = name};
    return wr_format_options_set(&t->options, false, name, value, &t->arena, &known, &unused,
                                 &t->err) == WR_OK &&
           known;
}

// Leaves the data in *input. False if an option is refused, or could not be written in SQL.
static inline bool take_options(trial *t, wr_str *input) {
    for (wr_str line; (line = take_line(input)).size;) {
        const char *equals = memchr(line.data, '=', line.size);
        if (!equals || !is_utf8(line) || memchr(line.data, 0, line.size)) return false;
        const wr_str name = {line.data, (size_t)(equals - line.data)};
        if (!set_option(t, name, (wr_str){equals + 1, line.size - name.size - 1})) return false;
    }
    return true;
}

// A whole reading. The limits are low, so that small inputs meet them.
static inline wr_status read_with_options(trial *t, wr_str input) {
    t->limits.max_columns = 64;
    t->limits.max_nesting = 4;
    if (take_options(t, &input)) return trial_read(t, input);
    return WR_FAIL(&t->err, WR_BAD_SCRIPT, "bad option");
}

// The data gives the same rows and faults, or the same refusal, in small chunks and batches at
// every SIMD level as it does all at once. Rows and messages are UTF-8, and all memory comes back.
static inline void require_one_reading(wr_str input) {
    trial whole;
    trial_start(&whole);
    const wr_status status = read_with_options(&whole, input);
    REQUIRE(is_utf8(wr_buffer_str(&whole.rows)) && is_utf8(wr_buffer_str(&whole.faults)));
    REQUIRE(status == WR_OK || (whole.err.message[0] && is_utf8(wr_str_of(whole.err.message))));

    for (wr_simd simd = WR_SIMD_PORTABLE; simd <= wr_simd_best(); simd++) {
        trial pieces;
        trial_start(&pieces);
        pieces.simd = simd;
        pieces.seed = input.size + simd;
        pieces.max_rows = 1 + pick(&pieces.seed, 3);
        pieces.max_chunk_size = 1 + pick(&pieces.seed, 200);
        REQUIRE(read_with_options(&pieces, input) == status);
        REQUIRE(wr_str_equal(wr_buffer_str(&pieces.rows), wr_buffer_str(&whole.rows)));
        REQUIRE(wr_str_equal(wr_buffer_str(&pieces.faults), wr_buffer_str(&whole.faults)));
        REQUIRE(trial_end(&pieces));
    }
    REQUIRE(trial_end(&whole));
}

#endif
