#include "check.h"
#include "json/json.h"

#include <stdlib.h>

// Checks a copy of the exact size, so that a sanitizer sees any read past the end.
static const char *problem_of(wr_str text, uint32_t max_nesting) {
    char *copy = malloc(WR_MAX(text.size, 1));
    assert_non_null(copy);
    memcpy(copy, text.data, text.size);
    const char *problem = wr_json_problem((wr_str){copy, text.size}, max_nesting);
    free(copy);
    return problem;
}

static void assert_text(wr_str text, const char *expected) {
    assert_int_equal(text.size, strlen(expected));
    assert_memory_equal(text.data, expected, text.size);
}

static void sound_values_pass(void **state) {
    (void)state;
    static const char *const sound[] = {"0",
                                        "-0",
                                        "-1.50e+10",
                                        "2E3",
                                        "true",
                                        "false",
                                        " null\r\n",
                                        "\"\"",
                                        "{}",
                                        "[ ]",
                                        "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u00Ef\\uD800\"",
                                        "\"é東😀\x7F\"",
                                        "[[],{},[{}]]"};
    for (size_t at = 0; at < WR_COUNT(sound); at++)
        assert_null(problem_of(wr_str_of(sound[at]), 3));
}

static void broken_values_fail(void **state) {
    (void)state;
    static const char *const broken[] = {"",
                                         " ",
                                         "01",
                                         "-",
                                         "+1",
                                         "1.",
                                         ".5",
                                         "1e",
                                         "1e+",
                                         "NaN",
                                         "tru",
                                         "True",
                                         "nulll",
                                         "1 2",
                                         "'a'",
                                         "\"\\x\"",
                                         "\"\\u12G4\"",
                                         "\"a\tb\"",
                                         "\"\xC0\x80\"",
                                         "\"\xE0\x9F\xBF\"",
                                         "\"\xED\xA0\x80\"",
                                         "\"\xF4\x90\x80\x80\"",
                                         "\"\xE6\x9D\"",
                                         "\"\x80\"",
                                         "[1,]",
                                         "[,1]",
                                         "[1 2]",
                                         "[1}",
                                         "{\"a\":1]",
                                         "{\"a\":1,}",
                                         "{\"a\"}",
                                         "{\"a\":}",
                                         "{a:1}",
                                         "{1:1}",
                                         "[]]"};
    for (size_t at = 0; at < WR_COUNT(broken); at++)
        assert_non_null(problem_of(wr_str_of(broken[at]), 3));

    wr_str whole =
        WR_STR("{ \"a long key\" : [ -1.5e3, \"é\\u00e9\\n\", true, { } ], \"b\": null }");
    assert_null(problem_of(whole, 3));
    while (whole.size--) assert_non_null(problem_of(whole, 3));
}

static void nesting_is_limited(void **state) {
    (void)state;
    enum { DEPTH = 300 };
    wr_budget budget = {0};
    wr_buffer text = {.budget = &budget};
    for (int level = 0; level < DEPTH; level++)
        wr_buffer_add_text(&text, level % 3 ? "[0," : "{\"k\":");
    wr_buffer_add_char(&text, '1');
    for (int level = DEPTH; level--;) wr_buffer_add_text(&text, level % 3 ? ",2]" : ",\"z\":2}");
    assert_null(problem_of(wr_buffer_str(&text), DEPTH));
    assert_non_null(strstr(problem_of(wr_buffer_str(&text), DEPTH - 1), "max_nesting"));
    wr_buffer_free(&text);
}

static void members_and_elements_are_found(void **state) {
    (void)state;
    wr_str object = WR_STR("{ \"Id\" : 1 , \"box\":{\"id\":\"}\\\"\"}, \"id\":2,\"id\":3, "
                           "\"\\u00c9\":[4, [5] ,\"6\" ],\"\":7}");
    wr_str value, array;
    assert_true(wr_json_member(object, WR_STR("id"), true, &value));
    assert_text(value, "3");
    assert_true(wr_json_member(object, WR_STR("ID"), true, &value));
    assert_text(value, "1");
    assert_true(wr_json_member(object, WR_STR(""), false, &value));
    assert_text(value, "7");
    assert_false(wr_json_member(object, WR_STR("ID"), false, &value));
    assert_false(wr_json_member(object, WR_STR("i"), true, &value));
    assert_false(wr_json_element(object, 0, &value));

    assert_true(wr_json_member(object, WR_STR("é"), true, &array));
    assert_true(wr_json_element(array, 1, &value));
    assert_text(value, "[5]");
    assert_true(wr_json_element(array, -1, &value));
    assert_text(value, "\"6\"");
    assert_false(wr_json_element(array, 3, &value));
    assert_false(wr_json_element(array, -4, &value));
    assert_false(wr_json_element(array, INT64_MIN, &value));
    assert_false(wr_json_member(array, WR_STR(""), true, &value));
}

static void text_is_rewritten(void **state) {
    (void)state;
    char text[64];
    size_t size =
        wr_json_unquote(WR_STR("\"a\\n\\/\\\\\\u00e9\\ud83d\\ude00\\ud83dx\\ude00\""), text);
    assert_text((wr_str){text, size}, "a\n/\\é😀\xEF\xBF\xBDx\xEF\xBF\xBD");

    wr_budget budget = {0};
    wr_buffer out = {.budget = &budget};
    wr_json_quote(&out, WR_STR("say \"é\"\\/\t\0\x1F\xFF"));
    wr_json_quote(&out, (wr_str){0});
    wr_json_compact(&out, WR_STR("{ \"a b\" :\n[ 1 , \"\\\" \" ] }"));
    assert_text(wr_buffer_str(&out),
                "\"say \\\"é\\\"\\\\/\\t\\u0000\\u001f\xEF\xBF\xBD\"\"\"{\"a b\":[1,\"\\\" \"]}");
    wr_buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_values_pass), cmocka_unit_test(broken_values_fail),
        cmocka_unit_test(nesting_is_limited), cmocka_unit_test(members_and_elements_are_found),
        cmocka_unit_test(text_is_rewritten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
