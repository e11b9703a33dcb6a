// JSON, as one value and as rows. Inputs are as in reader_oracle.h.
#include "reader_oracle.h"
#include "json/json.h"

enum { NESTING_MAX = 16 };

// The string's text is UTF-8, and survives being quoted and read again.
static void check_string(wr_str string) {
    char *text = malloc(string.size);
    REQUIRE(text);
    const wr_str unquoted = {text, wr_json_unquote(string, text)};
    REQUIRE(is_utf8(unquoted));

    wr_buffer quoted = {0};
    wr_json_quote(&quoted, unquoted);
    REQUIRE(!quoted.failed && !wr_json_problem(wr_buffer_str(&quoted), NESTING_MAX));
    char *again = malloc(quoted.size);
    REQUIRE(again);
    REQUIRE(
        wr_str_equal((wr_str){again, wr_json_unquote(wr_buffer_str(&quoted), again)}, unquoted));
    free(again);
    wr_buffer_free(&quoted);
    free(text);
}

// Writes the value out from its parts, each of which is JSON too.
static void rebuild(wr_buffer *out, wr_str json) {
    REQUIRE(!wr_json_problem(json, NESTING_MAX));
    const wr_json_kind kind = wr_json_kind_of(json);
    if (kind == WR_JSON_STRING) check_string(json);
    if (kind != WR_JSON_ARRAY && kind != WR_JSON_OBJECT) {
        wr_buffer_add(out, json);
        return;
    }
    wr_buffer_add_char(out, json.data[0]);
    wr_json_cursor cursor = wr_json_open(json);
    wr_str key, value;
    for (size_t count = 0; wr_json_next(&cursor, &key, &value); count++) {
        if (count) wr_buffer_add_char(out, ',');
        if (kind == WR_JSON_OBJECT) {
            rebuild(out, key);
            wr_buffer_add_char(out, ':');
        }
        rebuild(out, value);
    }
    wr_buffer_add_char(out, json.data[json.size - 1]);
}

// The checker, the walker and the compactor agree on what the value holds.
static void check_value(wr_str text) {
    if (wr_json_problem(text, NESTING_MAX)) return;
    REQUIRE(is_utf8(text));
    wr_buffer rebuilt = {0}, compact = {0};
    rebuild(&rebuilt, wr_str_trim(text));
    wr_json_compact(&compact, wr_str_trim(text));
    REQUIRE(wr_str_equal(wr_buffer_str(&rebuilt), wr_buffer_str(&compact)));
    wr_buffer_free(&rebuilt);
    wr_buffer_free(&compact);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wr_str input = {(const char *)data, size};
    require_one_reading(input);
    while (take_line(&input).size) {
    }
    check_value(input);
    return 0;
}
