// Random JSON arrays, logs and TSV, cut at every byte. A sound input is checked against the values
// that it was made from, and a damaged one against itself when read in one piece.
#include "examples.h"
#include "format/pattern.h"

// A value as it is written, and as the trial writes it down.
typedef struct {
    const char *written, *read;
} spelling;

static const wr_field texts[] = {{WR_STR("a"), {WR_TEXT, 0, 0}}, {WR_STR("b"), {WR_TEXT, 0, 0}}};

static void add_value(example *e, spelling value) {
    wr_buffer_add_text(&e->input, value.written);
    wr_buffer_add_text(&e->expected, value.read);
}

static void start_row(example *e) {
    unsigned line = 1;
    for (size_t at = 0; at < e->input.size; at++) line += e->input.data[at] == '\n';
    wr_buffer_printf(&e->expected, "%u:", line);
}

static void end_line(example *e, bool is_last) {
    static const char *const ends[] = {"\n", "\r\n", ""};
    add_value(e, (spelling){ends[pick(&e->seed, 2 + is_last)], " "});
}

// Damages the input from `from` on, if the seed is odd.
static void check_every_cut(example *e, uint32_t seed, size_t from, const char *harm) {
    if (seed % 2) {
        for (uint32_t left = 1 + pick(&e->seed, 4); left; left--)
            damage(&e->input, from, harm, &e->seed);
        assert_ok(trial_read(&e->t, wr_buffer_str(&e->input)));
        e->expected.size = 0;
        wr_buffer_printf(&e->expected, "%s ", e->t.rows.data);
    }
    const wr_str expected = {e->expected.data, e->expected.size - (e->expected.size > 0)};
    for (e->t.first_cut = e->input.size; e->t.first_cut; e->t.first_cut--) {
        assert_ok(trial_read(&e->t, wr_buffer_str(&e->input)));
        if (!wr_str_equal(wr_buffer_str(&e->t.rows), expected))
            fail_msg("cut at %zu: %s\ngave %s", e->t.first_cut, wr_buffer_text(&e->input),
                     e->t.rows.data);
    }
    check_every_way(e);
}

// ---- JSON

static void add_space(example *e, uint32_t untidiness) {
    static const char *const spaces[] = {"", " ", "\n    ", "\r\n\n\t"};
    wr_buffer_add_text(&e->input, spaces[untidiness < 3 ? untidiness : pick(&e->seed, 4)]);
}

static void add_object(example *e, uint32_t untidiness) {
    static const spelling values[] = {{"null", "~"},
                                      {"-12.5", "[-12.5]"},
                                      {"true", "[true]"},
                                      {"\"\"", "[]"},
                                      {"\"},{\\\"a\\\":1}]\"", "[},{\"a\":1}]]"},
                                      {"\"é\\\\\"", "[é\\]"},
                                      {"[{\"a\":1},\n {\"a\":2}]", "[[{\"a\":1},{\"a\":2}]]"}};
    start_row(e);
    for (int member = 0; member < 2; member++) {
        wr_buffer_add_char(&e->input, member ? ',' : '{');
        add_space(e, untidiness);
        wr_buffer_add_text(&e->input, member ? "\"b\":" : "\"a\":");
        add_space(e, untidiness);
        add_value(e, PICK_FROM(&e->seed, values));
    }
    add_space(e, untidiness);
    add_value(e, (spelling){"}", " "});
}

static void json(void **state) {
    (void)state;
    static const struct {
        const char *before, *between, *after, *element;
    } shapes[] = {{"[", ",", "]", NULL},
                  {"", "", "", NULL},
                  {"{\"x\":[],\"y\":{\"rows\":[", ",", "],\"z\":[{}]}}", "y.rows"}};
    for (uint32_t seed = 0; seed < 240; seed++) {
        example e;
        start(&e, seed, texts, 2);
        const uint32_t shape = seed / 2 % 3, untidiness = seed / 6 % 4;
        e.t.options.format = shape == 1 ? WR_FORMAT_XML : WR_FORMAT_JSON;
        if (shapes[shape].element) e.t.options.element = wr_str_of(shapes[shape].element);
        wr_buffer_add_text(&e.input, shapes[shape].before);
        add_object(&e, untidiness);
        const size_t from = e.input.size;
        for (uint32_t left = pick(&e.seed, 5); left; left--) {
            wr_buffer_add_text(&e.input, shapes[shape].between);
            add_space(&e, untidiness);
            add_object(&e, untidiness);
        }
        wr_buffer_add_text(&e.input, shapes[shape].after);
        add_space(&e, untidiness);
        check_every_cut(&e, seed, from, "\"\\,:{}[]\n 0\xC3");
    }
}

static void an_array_cut_anywhere_is_broken(void **state) {
    (void)state;
    const wr_str whole = WR_STR("[ {\"a\":[1,{}]} ,\n{\"b\":\"]\"}\n]");
    trial t;
    trial_start(&t);
    t.schema = (wr_schema){texts, 2};
    for (size_t size = 1; size <= whole.size; size++) {
        assert_ok(trial_read(&t, (wr_str){whole.data, size}));
        assert_int_equal(strstr(t.rows.data, "broken") != NULL, size < whole.size);
    }
    assert_true(trial_end(&t));
}

// From each byte, the guess must be the end of the row that the byte after it lies in.
static void rows_are_found_from_any_byte(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 8; seed++) {
        example e;
        start(&e, seed, texts, 2);
        size_t ends[12];
        for (size_t row = 0; row < WR_COUNT(ends); row++) {
            wr_buffer_add_char(&e.input, row ? ',' : '[');
            add_object(&e, seed % 4);
            ends[row] = e.input.size - 1;
        }
        wr_schema schema;
        wr_layout *layout;
        assert_ok(
            trial_detect(&e.t, &(wr_sample){.head = wr_buffer_str(&e.input)}, &schema, &layout));
        for (size_t at = 0, row = 0; at < ends[WR_COUNT(ends) - 3]; at++) {
            row += at == ends[row];
            assert_int_equal(
                at + wr_layout_guess_start(layout, e.input.data + at, e.input.size - at),
                ends[row]);
        }
        wr_buffer_add_char(&e.input, ']');
        check_every_way(&e);
    }
}

// ---- Formats with a row on each line

typedef struct {
    wr_format_options options;
    const char *expression, *header;
    wr_schema schema;
    const char *before[2], *after; // around the two values
    const spelling *values;
    uint32_t value_count;
} line_format;

static void check_lines(const line_format *format) {
    for (uint32_t seed = 0; seed < 60; seed++) {
        example e;
        start(&e, seed, format->schema.fields, format->schema.count);
        e.t.options = format->options;
        if (format->expression) {
            assert_ok(wr_pattern_compile(wr_str_of(format->expression), &e.t.arena,
                                         &e.t.options.pattern, &e.t.err));
        }
        wr_buffer_add_text(&e.input, format->header);
        const size_t from = e.input.size;
        for (uint32_t left = 1 + pick(&e.seed, 6); left; left--) {
            start_row(&e);
            const size_t line_start = e.input.size;
            for (uint32_t cell = 0; cell < format->schema.count; cell++) {
                wr_buffer_add_text(&e.input, format->before[cell]);
                add_value(&e, format->values[pick(&e.seed, format->value_count)]);
            }
            wr_buffer_add_text(&e.input, format->after);
            end_line(&e, left == 1 && e.input.size > line_start);
        }
        check_every_cut(&e, seed, from, "\"\\=\t\n -[]\xC3");
    }
}

static void lines(void **state) {
    (void)state;
    static const wr_field line = {WR_STR("line"), {WR_TEXT, 0, 0}};
    static const spelling values[] = {{"", "[]"},
                                      {" ", "[ ]"},
                                      {"\"", "[\"]"},
                                      {"\"a\"\"b\",\\n", "[\"a\"\"b\",\\n]"},
                                      {"null and é", "[null and é]"},
                                      {"x\xFF", "!"}};
    check_lines(&(line_format){.options = {.format = WR_FORMAT_LINES},
                               .header = "",
                               .schema = {&line, 1},
                               .before = {""},
                               .after = "",
                               .values = values,
                               .value_count = WR_COUNT(values)});
}

static void regex(void **state) {
    (void)state;
    static const spelling values[] = {{"", "~"},
                                      {"<>", "[]"},
                                      {"<\"x\">", "[\"x\"]"},
                                      {"<\"é\\x41>", "[\"é\\x41]"},
                                      {"<more than twelve bytes>", "[more than twelve bytes]"}};
    check_lines(&(line_format){.options = {.format = WR_FORMAT_REGEX},
                               .expression = "^(<(?<a>[^>]*)>)?;(<(?<b>[^>]*)>)?$",
                               .header = "",
                               .schema = {texts, 2},
                               .before = {"", ";"},
                               .after = "",
                               .values = values,
                               .value_count = WR_COUNT(values)});
}

static void access_log(void **state) {
    (void)state;
    static const wr_field fields[] = {{WR_STR("referer"), {WR_TEXT, 0, 0}},
                                      {WR_STR("user_agent"), {WR_TEXT, 0, 0}}};
    static const spelling values[] = {{"-", "~"},
                                      {"", "[]"},
                                      {"a [b] c", "[a [b] c]"},
                                      {"\\\" \\x22\\\\", "[\" \"\\]"},
                                      {"\\xC3\\xA9", "[é]"},
                                      {"\\x00\\xFF", "[\\x00\\xFF]"}};
    check_lines(
        &(line_format){.options = {.format = WR_FORMAT_REGEX, .pattern = &wr_access_log_pattern},
                       .header = "",
                       .schema = {fields, 2},
                       .before = {"::1 - - [1] \"GET /?q HTTP/2\" 200 - \"", "\" \""},
                       .after = "\"",
                       .values = values,
                       .value_count = WR_COUNT(values)});
}

static void syslog_lines(void **state) {
    (void)state;
    static const wr_field fields[] = {{WR_STR("host"), {WR_TEXT, 0, 0}},
                                      {WR_STR("msgid"), {WR_TEXT, 0, 0}}};
    static const spelling values[] = {{"-", "~"}, {"::1", "[::1]"}, {"\"x\\\"", "[\"x\\\"]"}};
    check_lines(
        &(line_format){.options = {.format = WR_FORMAT_REGEX, .pattern = &wr_syslog_pattern},
                       .header = "",
                       .schema = {fields, 2},
                       .before = {"<13>1 2024-03-01T12:00:00Z ", " app 7 "},
                       .after = " [x y=\"]\"] hello",
                       .values = values,
                       .value_count = WR_COUNT(values)});
}

static void logfmt(void **state) {
    (void)state;
    static const spelling values[] = {{"", "[true]"},
                                      {"=", "~"},
                                      {"=\"\"", "[]"},
                                      {"=x=\"\\n", "[x=\"\\n]"},
                                      {"=\"a b=c\"", "[a b=c]"},
                                      {"=\"\\\"\\ud83d\\ude00\\q\\\\\"", "[\"😀\\q\\]"}};
    check_lines(&(line_format){.options = {.format = WR_FORMAT_LOGFMT},
                               .header = "",
                               .schema = {texts, 2},
                               .before = {"other=1 a", "\t B"},
                               .after = "",
                               .values = values,
                               .value_count = WR_COUNT(values)});
}

static void unquoted_tsv(void **state) {
    (void)state;
    static const spelling values[] = {
        {"x", "[x]"}, {"\"", "[\"]"}, {"\"é", "[\"é]"}, {"y\"", "[y\"]"}, {"\"z\"", "[\"z\"]"}};
    check_lines(&(line_format){
        .options = {.format = WR_FORMAT_CSV, .delimiter = '\t', .header = WR_YES, .quoting = WR_NO},
        .header = "a\tb\n",
        .schema = {texts, 2},
        .before = {"", "\t"},
        .after = "",
        .values = values,
        .value_count = WR_COUNT(values)});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(json),
                                       cmocka_unit_test(an_array_cut_anywhere_is_broken),
                                       cmocka_unit_test(rows_are_found_from_any_byte),
                                       cmocka_unit_test(lines),
                                       cmocka_unit_test(regex),
                                       cmocka_unit_test(access_log),
                                       cmocka_unit_test(syslog_lines),
                                       cmocka_unit_test(logfmt),
                                       cmocka_unit_test(unquoted_tsv)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
