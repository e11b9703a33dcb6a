// XML to JSON objects.
#include "decoding_checks.h"

#define ROWS_ARE(name, ...)                                                                        \
    PIPE(.options = {.format = WR_FORMAT_XML, .element = WR_STR(name)}, __VA_ARGS__)
#define SMALL_LIMITS .limits = {.max_record_size = 200, .max_nesting = 3}
#define TEN "0123456789"
#define FIFTY TEN TEN TEN TEN TEN

static void members_are_attributes_and_children(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r"), "<r id='1' no=''><a> x </a><b/><c></c><d><e f='2'/></d></r>",
          "{\"id\":\"1\",\"no\":\"\",\"a\":\" x "
          "\",\"b\":null,\"c\":null,\"d\":{\"e\":{\"f\":\"2\"}}}");
    GIVES(ROWS_ARE("r"), "<r><z>1</z><a>2</a><z/><r>3</r><z><y>4</y></z></r>",
          "{\"z\":[\"1\",null,{\"y\":\"4\"}],\"a\":\"2\",\"r\":\"3\"}");
    GIVES(ROWS_ARE("r"), "<r><a>&lt;\"\\&#233;<!-- no --><![CDATA[<&\n>]]></a></r>",
          "{\"a\":\"<\\\"\\\\é<&\\n>\"}\n");
    GIVES(ROWS_ARE("r"), "<r/>", "{}");
}

static void text_beside_other_members_is_kept(void **state) {
    (void)state;
    GIVES(ROWS_ARE("t"), "<t unit='C'>21</t>", "{\"unit\":\"C\",\"t\":\"21\"}");
    GIVES(ROWS_ARE("t"), "<t>1<t>2</t></t>", "{\"t\":\"2\",\"#text\":\"12\"}");
    GIVES(ROWS_ARE("r"), "<r> <p in='EUR'>9</p> <q>a<b>c</b>d</q> </r>",
          "{\"p\":{\"in\":\"EUR\",\"#text\":\"9\"},\"q\":{\"b\":\"c\",\"#text\":\"acd\"}}");
    GIVES(ROWS_ARE("p"), "<p>a <b>b <i>c</i></b></p><p>d</p>",
          "{\"b\":{\"i\":\"c\",\"#text\":\"b c\"},\"p\":\"a b c\"}{\"p\":\"d\"}");
}

static void prefixes_go_unless_names_clash(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r"), "<g:r xmlns='u' xmlns:g='v' g:k='1'><g:a>2</g:a><b xsi:nil='true'/></g:r>",
          "{\"k\":\"1\",\"a\":\"2\",\"b\":null}");
    GIVES(ROWS_ARE("r"), "<r id='1'><dc:id>2</dc:id><id>3</id><id>4</id></r>",
          "{\"@id\":\"1\",\"dc:id\":\"2\",\"id\":[\"3\",\"4\"]}");
    GIVES(ROWS_ARE("g:r"), "<all><r a='1'/><g:r a='2'/></all>", "{\"a\":\"2\"}");
}

static void rows_start_on_their_lines(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r"), "\n<?xml version='1.0'?>\r\n<all>\r\n<r\r\n/><r/>\n\n<r>\n</r>\n</all>\n",
          "\n\n\n{}\n{}\n\n{}\n\n\n");
    GIVES(ROWS_ARE("r"), "<all>\r<r/>\r<r/></all>", "\n{}\n{}");
    GIVES(ROWS_ARE("r"), "<all>\n\r\r<r/></all>\r<r/>", "\n\n\n{}\n{}");
    GIVES(ROWS_ARE("r"), "<r></r\n><r/>\n<!-- end -->\n", "{}\n{}\n\n");
}

static void a_row_is_not_held_back(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r", .stays_open = true), "<all><r a='" FIFTY "'/>", "{\"a\":\"" FIFTY "\"}");
    GIVES(PIPE(.stays_open = true), "<e a='1'/>\n<e a='2'/>\n", "{\"a\":\"1\"}\n{\"a\":\"2\"}\n");
    GIVES(PIPE(.stays_open = true), "<all><e a='1'/><e a='2'/>", "{\"a\":\"1\"}{\"a\":\"2\"}");
}

static void xml_is_known_by_content(void **state) {
    (void)state;
    assert_true(GIVES(PIPE(), " <e><a>1</a></e>", " {\"a\":\"1\"}").is_xml);
    assert_false(KEEPS(PIPE(), "<DATE>\t<OPEN>\n").is_xml);
    KEEPS(PIPE(), "<first name>,<age>\n");
    KEEPS(PIPE(), "<34>Oct 11 22:14:15 host su: failed\n");
    KEEPS(PIPE(), "<ann@example.org> wrote\n");
    KEEPS(PIPE(), "\n<");
    KEEPS(PIPE(.options.format = WR_FORMAT_LINES), "<e/>\n");
}

static void the_rows_are_what_repeats(void **state) {
    (void)state;
    const wr_decoder_facts facts =
        GIVES(STORED(), "<all n='2'><head/><e><t/><t/></e><e a='2'/></all>",
              "{\"t\":[null,null]}{\"a\":\"2\"}");
    assert_string_equal(facts.element, "e");
    assert_string_equal(facts.passed_over, "head");
    GIVES(PIPE(), "<ids><id>1</id><id>2</id></ids>", "{\"id\":\"1\"}{\"id\":\"2\"}");
    GIVES(PIPE(), "<e><t>1</t><t>2</t></e><e/>", "{\"t\":[\"1\",\"2\"]}{}");
    GIVES(STORED(), "<?xml version='1.0'?><all><e/><e/></all><?xml version='1.0'?><all><e/></all>",
          "{}{}{}");
    GIVES(STORED(), "<?xml version='1.0'?><e><a/></e><?xml version='1.0'?><e><a/></e>",
          "{\"a\":null}{\"a\":null}");
}

static void one_row_or_none(void **state) {
    (void)state;
    GIVES(STORED(), "<all><e a='1'/></all>", "{\"a\":\"1\"}");
    GIVES(STORED(), "<e a='1'/>", "{\"a\":\"1\"}");
    GIVES(STORED(), "<?xml version='1.0'?><all count='0'/>", "");
    GIVES(STORED(), "<all></all>", "");
    GIVES(ROWS_ARE("item"), "<rss><channel><title/></channel></rss>", "");
    GIVES(ROWS_ARE("item"), "", "");
}

static void doubt_about_the_rows_is_an_error(void **state) {
    (void)state;
    FAILS(STORED(), "<rss><channel><item/><item/></channel></rss>", "", "element = 'item'");
    FAILS(STORED(), "<all><buy a=''/><buy/><sell/><sell/></all>", "", "<buy> or <sell>");
    FAILS(PIPE(), "<all><buy a=''/><buy/><sell/><sell/></all>", "{\"a\":\"\"}{}",
          "<buy> or <sell>");
    FAILS(STORED(), "<all><k/><k/><data><e/><e/></data></all>", "", "<k> or <e>");
    FAILS(STORED(), "<all><made>today</made><e a='1'/></all>", "", "<e> or <all>");
    FAILS(PIPE(), "<login/><logout/>", "", "<login> or <logout>");
    FAILS(ROWS_ARE("itme"), "<all><item/></all>", "", "no element 'itme'; ; Did you mean 'item'?");
    FAILS(ROWS_ARE("row"), "<all><entry/><entry/></all>", "", "Did you mean 'entry'?");
}

static void the_declared_encoding_counts(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r"), "<?xml version='1.0'\nencoding = \"windows-1251\"?><r>\xC4\xE0</r>",
          "\n{\"r\":\"Да\"}");
    GIVES(ROWS_ARE("r"), "<?xml version='1.0' encoding='utf-16'?><r>é</r>", "{\"r\":\"é\"}");
    GIVES(PIPE(), "\xFF\xFE<\0r\0 \0z\0=\0'\0\xE9\0'\0/\0>\0", "{\"z\":\"é\"}");
    GIVES(PIPE(.options.encoding = "latin1"),
          "<?xml version='1.0' encoding='UTF-8'?><r><z>\xE9</z></r>", "{\"z\":\"é\"}");
    FAILS(PIPE(), "<?xml version='1.0' encoding='UTF-8'?><r>\xE9</r>", "", "set encoding");
    FAILS(PIPE(), "<?xml version='1.0' encoding='utf-8//ignore'?><r/>", "", "does not know");
}

static void faults_have_a_line_and_column(void **state) {
    (void)state;
    FAILS(PIPE(), "<all>\n<e a='1'/>\n<e a='2'></f>", "\n{\"a\":\"1\"}\n",
          "mismatched tag; 'in', line 3, column 12");
    FAILS(ROWS_ARE("e"), "<e/>\n<e>é</e> <e>&</e>", "{}\n{\"e\":\"é\"}", "line 2, column 14");
    FAILS(STORED(), "<all><e/><e/>\n<e><a>1", "{}{}\n", "truncated");
    FAILS(STORED(), "<a><b><e/><e/>", "", "truncated");
    FAILS(ROWS_ARE("e"), "<e/><e", "{}", "truncated");
    FAILS(ROWS_ARE("e"), "<?xml version='1.0'?>", "", "truncated");
    FAILS(ROWS_ARE("e"), "<e/>junk\n", "{}", "outside any element; 'in', line 1, column 5");
}

static void other_files_are_never_loaded(void **state) {
    (void)state;
    GIVES(ROWS_ARE("r"), "<!DOCTYPE r [<!ENTITY me 'Ann'>]><r a='&me;'>&me;</r>",
          "{\"a\":\"Ann\",\"r\":\"Ann\"}");
    GIVES(ROWS_ARE("r"), "<!DOCTYPE r SYSTEM 'absent.dtd'><r a='&amp;&#65;'/>", "{\"a\":\"&A\"}");
    FAILS(ROWS_ARE("r"), "<!DOCTYPE r [<!ENTITY x SYSTEM 'other.txt'>]><r>&x;</r>", "",
          "'other.txt' depends on another file");
    FAILS(ROWS_ARE("r"), "<!DOCTYPE r SYSTEM 'absent.dtd'><r>&nbsp;</r>", "", "'nbsp' depends");
    FAILS(ROWS_ARE("r"), "<!DOCTYPE r SYSTEM 'absent.dtd'><r a='&nbsp;'/>", "", "'nbsp' depends");
}

static void the_limits_hold(void **state) {
    (void)state;
    FAILS(ROWS_ARE("r", SMALL_LIMITS), "<a><a><a><a>", "", "max_nesting");
    FAILS(ROWS_ARE("r", SMALL_LIMITS), "<a>\n<r>" FIFTY FIFTY FIFTY FIFTY "</r></a>", "\n",
          "a record is longer than the limit of 200 bytes; 'in', line 2");
    FAILS(ROWS_ARE("r", SMALL_LIMITS), "<a><!--" FIFTY FIFTY FIFTY FIFTY "--></a>", "",
          "max_record_size");
    GIVES(ROWS_ARE("r", SMALL_LIMITS), "<a>" FIFTY FIFTY FIFTY FIFTY FIFTY "<r/></a>", "{}");
    FAILS(ROWS_ARE("r", SMALL_LIMITS),
          "<!DOCTYPE r [<!ENTITY x '" FIFTY "'>]><r>&x;&x;&x;&x;&x;</r>", "", "max_record_size");
    FAILS(ROWS_ARE("r", SMALL_LIMITS),
          "<!DOCTYPE a [<!ATTLIST r k CDATA '" FIFTY FIFTY FIFTY "'>]><a><r/><r/></a>",
          "{\"k\":\"" FIFTY FIFTY FIFTY "\"}", "expand to far more");
}

static void entities_cannot_multiply_without_bound(void **state) {
    (void)state;
    wr_buffer input = {0};
    wr_buffer_add_text(&input, "<!DOCTYPE r [<!ENTITY e0 '" FIFTY FIFTY "'>");
    for (int level = 0; level < 40; level++)
        wr_buffer_printf(&input, "<!ENTITY e%d '&e%d;&e%d;'>", level + 1, level, level);
    wr_buffer_add_text(&input, "]><r a='&e40;'/>");
    decoded result = decode(&ROWS_ARE("r"), wr_buffer_str(&input));
    assert_non_null(strstr(result.err.message, "expand to far more"));
    assert_true(result.peak_memory < 32 << 20);
    wr_buffer_free(&result.text);
    wr_buffer_free(&input);
}

static void a_long_input_needs_little_memory(void **state) {
    (void)state;
    for (int has_root = 0; has_root <= 1; has_root++) {
        wr_buffer input = {0}, expected = {0};
        wr_buffer_add_text(&input, has_root ? "<all>" : "");
        while (input.size < 3 << 20) {
            wr_buffer_printf(&expected, "{\"n\":\"%zu\",\"a\":\"" FIFTY "\"}\n", input.size);
            wr_buffer_printf(&input, "<e n='%zu'><a>" FIFTY "</a></e>\n", input.size);
        }
        wr_buffer_add_text(&input, has_root ? "</all>" : "");
        decoded result = decode(&STORED(), wr_buffer_str(&input));
        assert_ok(result.status);
        assert_true(wr_str_equal(wr_buffer_str(&result.text), wr_buffer_str(&expected)));
        assert_true(result.peak_memory < 2 << 20);
        wr_buffer_free(&result.text);
        wr_buffer_free(&input);
        wr_buffer_free(&expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_attributes_and_children),
        cmocka_unit_test(text_beside_other_members_is_kept),
        cmocka_unit_test(prefixes_go_unless_names_clash),
        cmocka_unit_test(rows_start_on_their_lines),
        cmocka_unit_test(a_row_is_not_held_back),
        cmocka_unit_test(xml_is_known_by_content),
        cmocka_unit_test(the_rows_are_what_repeats),
        cmocka_unit_test(one_row_or_none),
        cmocka_unit_test(doubt_about_the_rows_is_an_error),
        cmocka_unit_test(the_declared_encoding_counts),
        cmocka_unit_test(faults_have_a_line_and_column),
        cmocka_unit_test(other_files_are_never_loaded),
        cmocka_unit_test(the_limits_hold),
        cmocka_unit_test(entities_cannot_multiply_without_bound),
        cmocka_unit_test(a_long_input_needs_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
