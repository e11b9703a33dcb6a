// Random inputs, read at every SIMD level and cut at random places, against expectations that are
// worked out here in another way.
#include "data/parse.h"
#include "examples.h"
#include "format/time_spelling.h"
#include "json/json.h"

#include <stdio.h>

// ---- CSV structure

static const wr_field texts[] = {
    {WR_STR("a"), {WR_TEXT, 0, 0}}, {WR_STR("b"), {WR_TEXT, 0, 0}}, {WR_STR("c"), {WR_TEXT, 0, 0}}};

typedef struct {
    enum { AT_START, BARE, QUOTED, AFTER_QUOTE } place;
    char cell[4096], row[16384];
    size_t cell_size, row_size;
    uint32_t cells;
    bool broken, filled;
} csv_model;

static void end_cell(csv_model *m) {
    wr_str cell = {m->cell, m->cell_size};
    const char *mark = m->place == AT_START                     ? "~"
                       : wr_utf8_valid_prefix(cell) < cell.size ? "!"
                                                                : NULL;
    m->row_size +=
        (size_t)(mark ? sprintf(m->row + m->row_size, "%s", mark)
                      : sprintf(m->row + m->row_size, "[%.*s]", (int)cell.size, cell.data));
    m->cells++;
    m->cell_size = 0;
    m->place = AT_START;
}

// Takes one byte, and says whether it ended the record.
static bool step(csv_model *m, char c, char next) {
    m->filled |= !strchr(" \r\n", c);
    if (m->place == QUOTED) {
        if (c == '"') m->place = AFTER_QUOTE;
        if (c != '"') m->cell[m->cell_size++] = c;
    } else if (c == ',' || c == '\n') {
        end_cell(m);
        return c == '\n';
    } else if (c == '"' && m->place != BARE) {
        if (m->place == AFTER_QUOTE) m->cell[m->cell_size++] = c;
        m->place = QUOTED;
    } else if (c != '\r' || next != '\n') {
        m->broken |= c == '\r' || m->place == AFTER_QUOTE;
        m->cell[m->cell_size++] = c;
        m->place = BARE;
    }
    return false;
}

static void expect_csv(example *e, size_t from, uint32_t width) {
    wr_str input = wr_buffer_str(&e->input);
    for (uint32_t line = 2; from < input.size;) {
        csv_model m;
        m.place = AT_START, m.cell_size = m.row_size = m.cells = 0, m.broken = m.filled = false;
        uint32_t first_line = line;
        bool ended = false;
        for (; !ended && from < input.size; from++) {
            line += input.data[from] == '\n';
            ended = step(&m, input.data[from], from + 1 < input.size ? input.data[from + 1] : '\n');
        }
        if (!ended && !step(&m, '\n', 0)) m.broken = true;
        if (!m.filled && !m.broken && width > 1) continue;
        wr_buffer_printf(&e->expected, "%u:%s ", first_line,
                         m.broken || m.cells != width ? "broken" : m.row);
    }
}

static void add_csv_cell(example *e, bool quoted, uint32_t variety) {
    static const char *const bare[] = {"x", "word ", "0123456789", "é", "5\"", "\xE9"};
    static const char *const inside[] = {"x", "word ", ",", "\"\"", "\n", "\r\n"};
    if (quoted) wr_buffer_add_char(&e->input, '"');
    for (uint32_t left = pick(&e->seed, 6); left; left--)
        wr_buffer_add_text(&e->input, (quoted ? inside : bare)[pick(&e->seed, variety)]);
    if (quoted) wr_buffer_add_char(&e->input, '"');
}

static void csv_structure(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 600; seed++) {
        example e;
        uint32_t width = 1 + seed % 3;
        start(&e, seed, texts, width);
        e.t.options.delimiter = ',';
        wr_buffer_printf(&e.input, "%.*s\n", 2 * (int)width - 1, "a,b,c");
        size_t from = e.input.size;
        uint32_t quoting = pick(&e.seed, 4), variety = 3 + pick(&e.seed, 4),
                 crlf = pick(&e.seed, 3);
        for (uint32_t left = width * pick(&e.seed, 40); left; left--) {
            add_csv_cell(&e, pick(&e.seed, 3) < quoting, variety);
            wr_buffer_add_text(&e.input, (left - 1) % width        ? ","
                                         : pick(&e.seed, 2) < crlf ? "\r\n"
                                                                   : "\n");
        }
        for (uint32_t left = seed % 2 * pick(&e.seed, 12); left; left--)
            damage(&e.input, from, "\"\",\n\n\r ", &e.seed);
        if (e.input.size > from) e.input.size -= pick(&e.seed, 2);
        expect_csv(&e, from, width);
        check_every_way(&e);
    }
}

// ---- JSON structure

static const wr_field members[] = {{WR_STR("a"), {WR_JSON, 0, 0}},
                                   {WR_STR("a key of more than 24 bytes"), {WR_JSON, 0, 0}},
                                   {WR_STR("note"), {WR_TEXT, 0, 0}}};

static void add_json_line(example *e, uint32_t untidiness) {
    static const char *const keys[] = {
        "a",    "other",  "a key of more than 24 bytes", "note", "a key of more than 24 bytez",
        "NOTE", "\\u0061"};
    static const char *const values[] = {
        "0",
        "-12",
        "3.25",
        "1e-7",
        "true",
        "false",
        "null",
        "\"\"",
        "\"short\"",
        "\"twelve bytes\"",
        "\"a\\\"b\\\\\"",
        "\"é\\u00e9\"",
        "[]",
        "{\"a\": [1, {\"note\": \"}\"}]}",
        "123456789012345678901234567890123456789012345678901234567890123456789",
        "\"a string that runs on for more than one word of a bitmap, and so takes two looks\""};
    static const char *const spaces[] = {"", " ", "\t ", "  "};
    uint32_t count = untidiness ? pick(&e->seed, 7) : 4;
    wr_buffer_printf(&e->input, "%s{", spaces[pick(&e->seed, untidiness + 1)]);
    for (uint32_t at = 0; at < count; at++) {
        const char *space = spaces[pick(&e->seed, untidiness + 1)],
                   *before = untidiness == 3 ? space : "";
        const char *key = untidiness > 1 ? PICK_FROM(&e->seed, keys) : keys[at];
        wr_buffer_printf(&e->input, "%s%s\"%s\"%s:%s%s%s", at ? "," : "", space, key, before, space,
                         PICK_FROM(&e->seed, values), before);
    }
    wr_buffer_add_text(&e->input, untidiness == 3 ? "} \r\n" : "}\n");
}

static void expect_json_line(example *e, wr_str line, uint32_t number) {
    if (!line.size) return;
    wr_buffer_printf(&e->expected, "%u:", number);
    bool sound = !wr_json_problem(line, 256) && wr_json_kind_of(line) == WR_JSON_OBJECT;
    for (size_t column = 0; sound && column < WR_COUNT(members); column++) {
        wr_str value, key, found = WR_STR("null");
        bool any = false;
        char text[1024];
        for (wr_json_cursor at = wr_json_open(line); wr_json_next(&at, &key, &value);) {
            wr_str name = wr_str_trim((wr_str){text, wr_json_unquote(key, text)});
            if (!wr_name_equal(name, members[column].name)) continue;
            if (!any || wr_str_equal(name, members[column].name)) found = value;
            any = true;
        }
        wr_json_kind kind = wr_json_kind_of(found);
        if (kind == WR_JSON_STRING && members[column].type.kind == WR_TEXT)
            found = (wr_str){text, wr_json_unquote(found, text)};
        wr_buffer_printf(&e->expected, kind == WR_JSON_NULL ? "~" : "[%.*s]", (int)found.size,
                         found.data);
    }
    wr_buffer_add_text(&e->expected, sound ? " " : "broken ");
}

static void json_structure(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 400; seed++) {
        example e;
        start(&e, seed, members, WR_COUNT(members));
        wr_buffer_add_text(&e.input, "{}\n");
        for (uint32_t left = pick(&e.seed, 40); left; left--) add_json_line(&e, seed % 4);
        for (uint32_t left = pick(&e.seed, 30); left; left--)
            damage(&e.input, 3, "\"\\,:{}[]\n\t 0-.e\xC3", &e.seed);
        wr_str rest = wr_buffer_str(&e.input);
        for (uint32_t number = 1; rest.data && rest.size; number++) {
            const char *end = memchr(rest.data, '\n', rest.size);
            size_t size = end ? (size_t)(end + 1 - rest.data) : rest.size;
            expect_json_line(&e, wr_str_trim((wr_str){rest.data, size}), number);
            rest = (wr_str){rest.data + size, rest.size - size};
        }
        check_every_way(&e);
    }
}

// ---- Values. Each column keeps one style, as real ones do, so that the wide kernels get to run.

static void add_digits(wr_buffer *out, uint32_t count, uint64_t *seed) {
    while (count--) wr_buffer_add_char(out, (char)('0' + pick(seed, 10)));
}

static void add_number(wr_buffer *out, uint32_t style, bool fraction, uint64_t *seed) {
    if (style % 2 && pick(seed, 2)) wr_buffer_add_char(out, '-');
    wr_buffer_add_char(out, (char)('1' + pick(seed, 9)));
    add_digits(out, pick(seed, 1 + style % 21), seed);
    if (!fraction || !pick(seed, 8)) return;
    wr_buffer_add_char(out, '.');
    add_digits(out, 1 + pick(seed, 1 + style % 13), seed);
}

static void add_time(wr_buffer *out, uint32_t style, bool clock, uint64_t *seed) {
    static const char *const days[] = {"2024-02-29", "1969-12-31", "0001-01-01", "9999-12-31",
                                       "2023-02-29"};
    static const char *const offsets[] = {"", "Z", "+05:30", "-0800", "+01", " UTC", " +02:00"};
    wr_buffer_add_text(out, pick(seed, 40) ? days[style % 4] : PICK_FROM(seed, days));
    if (!clock) return;
    wr_buffer_printf(out, "%c%02u:%02u:%02u", "T "[style % 3 % 2], pick(seed, 25), pick(seed, 60),
                     pick(seed, 61));
    uint32_t decimals = pick(seed, 40) ? style % 11 : pick(seed, 11);
    if (decimals) wr_buffer_add_char(out, '.');
    add_digits(out, decimals, seed);
    wr_buffer_add_text(out, pick(seed, 40) ? offsets[style % 7] : PICK_FROM(seed, offsets));
}

static bool is_whole_number(wr_str text, int64_t *out) {
    wr_i128 value;
    bool rounded;
    if (!wr_parse_decimal(text, (wr_type){WR_DECIMAL, 38, 0}, &value, &rounded) || rounded)
        return false;
    *out = (int64_t)value;
    return *out == value;
}

static void expect_cell(example *e, wr_type type, bool epoch, wr_str text) {
    wr_value value = {.type = type};
    bool fits, rounded;
    wr_plain_number room;
    wr_str plain = wr_number_as_plain(text, (wr_number_spelling){WR_POINT, true}, &room);
    wr_time_spelling spelling = {.epoch_unit_ns = epoch ? 1000000 : 0, .order = WR_YEAR_FIRST};
    switch (type.kind) {
    case WR_BIGINT: fits = is_whole_number(plain, &value.as.i64); break;
    case WR_DOUBLE: fits = wr_parse_double(plain, &value.as.f64); break;
    case WR_DECIMAL: fits = wr_parse_decimal(plain, type, &value.as.i128, &rounded); break;
    default:
        fits = wr_time_read(&(wr_time_rules){0}, &spelling, type.kind, text, &value.as.i64) ==
               WR_TIME_READ;
    }
    wr_buffer_add_char(&e->expected, !text.size ? '~' : fits ? '[' : '!');
    if (fits) wr_print_value(&e->expected, &value);
    wr_buffer_add_text(&e->expected, fits ? "] " : " ");
}

static void values(void **state) {
    (void)state;
    static const wr_type types[] = {{WR_BIGINT, 0, 0}, {WR_DOUBLE, 0, 0},    {WR_DECIMAL, 24, 6},
                                    {WR_DATE, 0, 0},   {WR_TIMESTAMP, 0, 0}, {WR_TIMESTAMP, 0, 0}};
    for (uint32_t seed = 0; seed < 900; seed++) {
        example e;
        wr_field field = {WR_STR("v"), types[seed % 6]};
        start(&e, seed, &field, 1);
        bool epoch = seed % 6 == 5, time = seed % 6 == 3 || seed % 6 == 4;
        uint32_t style = pick(&e.seed, 1000000), quoting = pick(&e.seed, 3);
        // Damage must not choose the decimal mark or the order of dates.
        e.t.options = (wr_format_options){.epoch_unit_ns = epoch ? 1000000 : 0,
                                          .decimal = '.',
                                          .time_pattern = WR_STR("%Y_%m_%d"),
                                          .skip_is_set = true,
                                          .tidy = WR_NO};
        wr_buffer_add_text(&e.input, "v\n");
        for (uint32_t line = 2; line < 100; line++) {
            const char *quote = pick(&e.seed, 2) < quoting ? "\"" : "";
            wr_buffer_add_text(&e.input, quote);
            size_t from = e.input.size;
            if (time) {
                add_time(&e.input, style, field.type.kind == WR_TIMESTAMP, &e.seed);
            } else {
                add_number(&e.input, style,
                           field.type.kind != WR_BIGINT && (!epoch || style % 5 == 0), &e.seed);
            }
            if (!pick(&e.seed, 12)) damage(&e.input, from, "0069.:/-+e ", &e.seed);
            wr_buffer_printf(&e.expected, "%u:", line);
            expect_cell(&e, field.type, epoch,
                        wr_str_trim((wr_str){e.input.data + from, e.input.size - from}));
            wr_buffer_printf(&e.input, "%s\n", quote);
        }
        check_every_way(&e);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(csv_structure),
                                       cmocka_unit_test(json_structure), cmocka_unit_test(values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
