// Punctuations from text, and back.
#include "format/punctuation_text.h"
#include "samples.h"

static const wr_field fields[] = {
    {{"id", 2}, {.kind = WR_BIGINT}},    {{"Name", 4}, {.kind = WR_TEXT}},
    {{"ts", 2}, {.kind = WR_TIMESTAMP}}, {{"day", 3}, {.kind = WR_DATE}},
    {{"price", 5}, {WR_DECIMAL, 8, 2}},  {{"x", 1}, {.kind = WR_DOUBLE}},
    {{"ok", 2}, {.kind = WR_BOOLEAN}},   {{"doc", 3}, {.kind = WR_JSON}}};
static const wr_schema schema = {fields, WR_COUNT(fields)};
static const wr_format_options usual = {0};

static void print_pattern(samples *s, const wr_parsed_punctuation *parsed, uint32_t pattern) {
    wr_punctuation *shape;
    wr_batch *batch = present(wr_punctuation_create(&s->pool, 1, schema.count, &shape));
    for (uint32_t at = 0; at < parsed->term_count; at++) {
        const wr_parsed_term *term = &parsed->terms[at];
        shape->terms[shape->term_count++] =
            (wr_term){term->column, term->is_range ? &term->range : NULL};
        if (term->is_range) continue;
        wr_vector *column = &batch->columns[term->column];
        assert_true(wr_vector_init(column, fields[term->column].type, 1, &s->arena));
        set_cell(s, column, 0, 1, wr_parsed_constant(term, pattern));
    }
    wr_punctuation_print(NULL, schema, batch, 0, &s->text);
    wr_batch_release(batch);
}

// The patterns, or the error and its hint, with ' for ".
static const char *read_with(samples *s, const wr_format_options *options, const wr_layout *layout,
                             const char *text) {
    const wr_punctuation_parser *parser;
    wr_parsed_punctuation parsed;
    wr_error err;
    char *json = present(wr_arena_text(&s->arena, wr_str_of(text)));
    for (char *at = json; (at = strchr(at, '\''));) *at = '"';
    assert_int_equal(
        wr_punctuation_parser_create(schema, options, WR_DEFAULT_LIMITS, &s->arena, &parser, &err),
        WR_OK);
    if (wr_punctuation_parse(parser, layout, wr_str_of(json), &s->arena, &parsed, &err) != WR_OK) {
        assert_int_equal(err.status, WR_BAD_ROW);
        assert_true(err.hint[0]);
        return wr_arena_printf(&s->arena, "%s. %s", err.message, err.hint);
    }
    for (uint32_t at = 0; at < parsed.pattern_count; at++) print_pattern(s, &parsed, at);
    for (size_t at = 0; at < s->text.size; at++) {
        if (s->text.data[at] == '"') s->text.data[at] = '\'';
    }
    return take_text(s);
}

static void check_each(samples *s, const char *const (*cases)[2], size_t count, bool whole) {
    for (size_t at = 0; at < count; at++) {
        const char *found = read_with(s, &usual, NULL, cases[at][0]);
        if (whole || !strstr(found, cases[at][1])) assert_string_equal(found, cases[at][1]);
    }
}

static void reads_all_five_patterns(void **state) {
    static const char *const cases[][2] = {
        {" {} ", "{}"},
        {"{'$punctuation': {'id': 7}}\r\n", "{'id':7}"},
        {"{'name': 'a long \\u00e9 name here', 'ID': '3.0'}",
         "{'id':3,'Name':'a long é name here'}"},
        {"{'name': ['a', null], 'id': [1, 2]}",
         "{'id':1,'Name':'a'}{'id':1,'Name':null}{'id':2,'Name':'a'}{'id':2,'Name':null}"},
        {"{'id': {'gt': 1, 'le': 5}}", "{'id':{'ge':2,'lt':6}}"},
        {"{'id': {'le': 9223372036854775807}}", "{'id':{}}"},
        {"{'x': {'gt': 1.5, 'le': 'NaN'}, 'ok': true}", "{'x':{'gt':1.5,'le':'NaN'},'ok':true}"},
        {"{'ts': {'lt': '2004-05-18 12:00'}, 'day': '2004-05-18', 'price': 1.50000}",
         "{'ts':{'lt':'2004-05-18T12:00:00Z'},'day':'2004-05-18','price':1.50}"},
        {"{'doc': [[1], 'a']}", "{'doc':[[1]]}{'doc':['a']}"},
        {"{'id': [1, 2], 'name': []}", ""},
        {"{'id': {'gt': 1, 'lt': 2}}", ""},
        {"{'name': {'ge': 'b', 'le': 'a'}}", ""}};
    check_each(*state, cases, WR_COUNT(cases), true);
}

static void says_what_is_malformed(void **state) {
    static const char *const cases[][2] = {
        {"", "is not JSON"},
        {"{'id': 1", "is not JSON"},
        {"[1]", "'[1]' is not a JSON object"},
        {"{'$punctuation': 5}", "'5' is not a JSON object"},
        {"{'id': 1, '$punctuation': {}}", "the key 'id' beside $punctuation"},
        {"{'$punctuation': {}, '$punctuation': {}}", "the key '$punctuation' beside"},
        {"{'prise': 1}", "'prise', which the stream does not have. Did you mean"},
        {"{'id': 1, 'ID': 2}", "names 'ID' twice"},
        {"{'id': 'x', 'name': []}", "'x' for 'id', which is not a BIGINT"},
        {"{'id': {'lt': 1.5}}", "never rounded"},
        {"{'price': 1.005}", "never rounded"},
        {"{'day': {'lt': '2004-05-18 12:00'}}", "never rounded"},
        {"{'day': {'lt': 1.5}}", "not a DATE"},
        {"{'name': [['a']]}", "do not nest"},
        {"{'id': {'lte': 1}}", "unknown bound 'lte'"},
        {"{'id': {'lt': null}}", "null for 'lt'"},
        {"{'id': {'gt': 1, 'ge': 1}}", "second lower bound, 'ge'"},
        {"{'id': {'lt': 1, 'lt': 1}}", "second upper bound, 'lt'"}};
    check_each(*state, cases, WR_COUNT(cases), false);
}

static void limits_the_product_of_lists(void **state) {
    samples *s = *state;
    for (int at = 0; at <= 256; at++) wr_buffer_printf(&s->text, "%s%d", at ? "," : "", at);
    const char *list = take_text(s);
    const char *many = wr_arena_printf(&s->arena, "{'id':[%s],'x':[%s]}", list, list);
    assert_non_null(strstr(read_with(s, &usual, NULL, many), "more than 65536 patterns"));
    const char *none = wr_arena_printf(&s->arena, "{'id':[],'x':[%s],'price':[%s]}", list, list);
    assert_string_equal(read_with(s, &usual, NULL, none), "");
}

static void reads_times_as_the_rows_have_them(void **state) {
    samples *s = *state;
    const wr_format_options written = {.time_pattern = WR_STR("%d/%m/%Y %H:%M")};
    assert_string_equal(read_with(s, &written, NULL, "{'ts': '03/04/2024 10:00'}"),
                        "{'ts':'2024-04-03T10:00:00Z'}");

    static const char rows[32 + WR_PADDING] = "ts\n1700000000000\n";
    const wr_reading reading = {"rows", &usual, WR_DEFAULT_LIMITS, 0, false};
    const wr_sample sample = {.head = wr_str_of(rows), .head_is_all = true};
    wr_layout *layout;
    wr_error err;
    assert_int_equal(wr_layout_detect(&reading, &sample, schema, true, &(uint32_t){2}, 1, &s->arena,
                                      &layout, &err),
                     WR_OK);
    assert_string_equal(read_with(s, &usual, layout, "{'ts': 1500}"),
                        "{'ts':'1970-01-01T00:00:01.500Z'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(reads_all_five_patterns),
        SAMPLE_TEST(says_what_is_malformed),
        SAMPLE_TEST(limits_the_product_of_lists),
        SAMPLE_TEST(reads_times_as_the_rows_have_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
