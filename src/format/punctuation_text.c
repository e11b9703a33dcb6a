// Reads a pattern. Keys and values go by the rules of JSON rows, except that no number is rounded:
// a promise about a neighbouring value might be false.
#include "format/punctuation_text.h"

#include "data/parse.h"
#include "format/look.h"
#include "format/reader_parts.h"

#define EXAMPLE "{\"symbol\": [\"IBM\", \"HP\"], \"id\": {\"ge\": 10, \"lt\": 20}}"

struct wr_punctuation_parser {
    const wr_layout *layout; // of JSON Lines, with every field wanted
    bool has_marking_column; // one that is named $punctuation
};

typedef struct {
    const wr_layout *own, *input;
    wr_arena *arena;
    wr_buffer scratch;
    wr_error *err;
} parsing;

wr_status wr_punctuation_parser_create(wr_schema schema, const wr_format_options *options,
                                       wr_limits limits, wr_arena *arena,
                                       const wr_punctuation_parser **out, wr_error *err) {
    static const char empty_row[3 + WR_PADDING] = "{}\n";
    const wr_format_options as_json = {.format = WR_FORMAT_JSONL,
                                       .decimal = options->decimal,
                                       .epoch_unit_ns = options->epoch_unit_ns,
                                       .serial_days = options->serial_days,
                                       .time_pattern = options->time_pattern,
                                       .year_start = options->year_start,
                                       .time_zone = options->time_zone};
    const wr_reading reading = {.name = "punctuation", .options = &as_json, .limits = limits};
    const wr_sample sample = {.head = wr_str_of(empty_row), .head_is_all = true};
    wr_punctuation_parser *parser = WR_NEW(arena, wr_punctuation_parser, 1);
    uint32_t *wanted = WR_NEW_RAW(arena, uint32_t, schema.count);
    if (!parser || !wanted) return wr_error_no_memory(err);
    for (uint32_t at = 0; at < schema.count; at++) wanted[at] = at;
    wr_layout *layout;
    WR_TRY(wr_layout_detect(&reading, &sample, schema, false, wanted, schema.count, arena, &layout,
                            err));
    parser->layout = layout;
    parser->has_marking_column =
        wr_layout_find_key(layout, WR_STR("$punctuation")).column != WR_NONE;
    *out = parser;
    return WR_OK;
}

// ---- Values

// The input's own column if it is read, since its rows may have shown an epoch's unit or a date's
// order.
static const wr_layout_column *spelling_of(const parsing *job, const wr_layout_column *column) {
    for (uint32_t at = 0; job->input && at < job->input->column_count; at++) {
        const wr_layout_column *read = &job->input->columns[at];
        if (wr_str_equal(read->name, column->name) && wr_type_equal(read->type, column->type))
            return read;
    }
    return column;
}

// Whether it is a number with more decimals than the column keeps.
static bool is_too_fine(const parsing *job, const wr_layout_column *column, wr_str json,
                        wr_str text) {
    if (column->type.kind != WR_BIGINT && column->type.kind != WR_DECIMAL) return false;
    wr_plain_number room;
    if (!wr_cell_is_bare_json(&job->own->syntax, json))
        text = wr_number_as_plain(text, column->number, &room);
    const wr_type widest = {WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, column->type.scale};
    wr_i128 value;
    bool rounded;
    return text.size && wr_parse_decimal(text, widest, &value, &rounded) && rounded;
}

static wr_status refuse_value(const parsing *job, const wr_layout_column *column, wr_str json,
                              wr_str text) {
    const wr_kind kind = column->type.kind;
    wr_error_set(job->err, WR_BAD_ROW, "the punctuation has %s for %s, which is not %s %s",
                 wr_quote(text).text, wr_quote(column->name).text, kind == WR_INTERVAL ? "an" : "a",
                 wr_type_name(column->type).text);
    int64_t time;
    if (is_too_fine(job, column, json, text) ||
        (kind == WR_DATE && wr_time_read(&job->own->time_rules, &column->time, kind, text, &time) ==
                                WR_TIME_NOT_MIDNIGHT)) {
        wr_error_hint(job->err, "A promise is never rounded. Give a value that the column holds.");
    } else {
        wr_error_hint(job->err, "Write it as the column's values are written%s.",
                      wr_kind_is_time(kind) ? ", or set time_format to match" : "");
    }
    return WR_BAD_ROW;
}

// A stored column that no query reads has shown no spelling, and a pattern on it goes unused.
// Whether it is malformed should not depend on that, so any spelling that rows could have shown
// will do.
static bool fits_unread(const parsing *job, const wr_layout_column *column, wr_str json,
                        wr_str text, wr_scalar *out) {
    static const int64_t units_ns[] = {1, 1000, 1000000, 1000000000};
    bool is_unread = false;
    for (uint32_t at = 0; job->input && at < job->input->field_count; at++)
        is_unread |= column == &job->own->columns[at];
    wr_layout_column tried = *column;
    for (uint32_t i = 0; is_unread && i < WR_COUNT(units_ns); i++) {
        tried.time.order = (wr_date_order)i;
        tried.time.epoch_unit_ns = units_ns[i];
        tried.time.unit_is_open = false;
        tried.number = (wr_number_spelling){i % 2 ? WR_COMMA : WR_POINT, true};
        if (wr_parse_cell(job->own, &tried, json, text, out) &&
            !is_too_fine(job, &tried, json, text))
            return true;
    }
    return false;
}

static wr_status read_value(parsing *job, const wr_layout_column *column, wr_str json,
                            wr_value *out) {
    const wr_syntax *syntax = &job->own->syntax;
    const wr_kind kind = column->type.kind;
    *out = (wr_value){.type = column->type, .as.i128 = 0};
    out->null = kind == WR_TEXT || kind == WR_JSON ? wr_cell_is_null(syntax, json)
                                                   : wr_cell_is_absent(syntax, json);
    if (out->null) return WR_OK;
    if (kind != WR_JSON && wr_json_kind_of(json) >= WR_JSON_ARRAY) {
        wr_error_set(job->err, WR_BAD_ROW, "the punctuation has %s where %s needs one value",
                     wr_quote(json).text, wr_quote(column->name).text);
        wr_error_hint(job->err, "Lists and ranges do not nest. Send a punctuation for each.");
        return WR_BAD_ROW;
    }
    wr_str text = kind == WR_JSON ? json : wr_cell_text(syntax, json, &job->scratch);
    if (job->scratch.failed) return wr_error_no_memory(job->err);
    if (wr_kind_is_text(kind))
        return wr_text_copy(job->arena, text, &out->as.text) ? WR_OK : wr_error_no_memory(job->err);
    text = wr_str_trim(text);
    const bool fits = wr_parse_cell(job->own, column, json, text, &out->as) &&
                      (kind != WR_DECIMAL || !is_too_fine(job, column, json, text));
    return fits || fits_unread(job, column, json, text, &out->as)
               ? WR_OK
               : refuse_value(job, column, json, text);
}

// ---- Terms

static wr_status read_constants(parsing *job, const wr_layout_column *column, wr_str json,
                                wr_parsed_term *term) {
    const bool is_list = wr_json_kind_of(json) == WR_JSON_ARRAY;
    uint32_t count = !is_list;
    wr_str key, item;
    if (is_list) {
        for (wr_json_cursor at = wr_json_open(json); wr_json_next(&at, &key, &item);) count++;
    }
    wr_value *next = WR_NEW_RAW(job->arena, wr_value, count);
    if (!next) return wr_error_no_memory(job->err);
    term->constants = next;
    term->constant_count = count;
    if (!is_list) return read_value(job, column, json, next);
    for (wr_json_cursor at = wr_json_open(json); wr_json_next(&at, &key, &item);)
        WR_TRY(read_value(job, column, item, next++));
    return WR_OK;
}

static wr_status refuse_range(const parsing *job, const wr_layout_column *column, const char *fault,
                              wr_str bound, const char *hint) {
    wr_error_set(job->err, WR_BAD_ROW, "the punctuation's range of %s has %s %s",
                 wr_quote(column->name).text, fault, wr_quote(bound).text);
    wr_error_hint(job->err, "%s", hint);
    return WR_BAD_ROW;
}

static wr_status read_range(parsing *job, const wr_layout_column *column, wr_str json,
                            wr_range *out) {
    static const struct {
        const char *name;
        bool is_high, cuts_after;
    } bounds[] = {
        {"lt", true, false}, {"le", true, true}, {"ge", false, false}, {"gt", false, true}};
    *out = (wr_range){{.side = WR_CUT_BELOW_ALL}, {.side = WR_CUT_ABOVE_ALL}};
    bool has_end[2] = {false, false};
    wr_str key, item;
    for (wr_json_cursor at = wr_json_open(json); wr_json_next(&at, &key, &item);) {
        const wr_str name = wr_cell_text(&job->own->syntax, key, &job->scratch);
        size_t which = 0;
        while (which < WR_COUNT(bounds) && !wr_is_word(name, bounds[which].name)) which++;
        if (which == WR_COUNT(bounds))
            return refuse_range(job, column, "the unknown bound", name,
                                "The bounds are gt, ge, lt and le.");
        const bool is_high = bounds[which].is_high;
        if (has_end[is_high])
            return refuse_range(job, column,
                                is_high ? "a second upper bound," : "a second lower bound,", name,
                                "Give at most one of gt and ge, and one of lt and le.");
        has_end[is_high] = true;
        wr_value value;
        WR_TRY(read_value(job, column, item, &value));
        if (value.null)
            return refuse_range(job, column, "null for", wr_str_of(bounds[which].name),
                                "Leave the bound out for a range with no end on that side.");
        *(is_high ? &out->high : &out->low) = bounds[which].cuts_after
                                                  ? wr_cut_after(column->type.kind, value.as)
                                                  : wr_cut_before(value.as);
    }
    return WR_OK;
}

static void explain_unknown_column(const parsing *job, wr_str name) {
    wr_error_set(job->err, WR_BAD_ROW, "the punctuation names %s, which the stream does not have",
                 wr_quote(name).text);
    wr_suggestion suggestion = {.wanted = name};
    for (uint32_t at = 0; at < job->own->column_count; at++)
        wr_suggestion_offer(&suggestion, job->own->columns[at].name);
    if (!wr_error_suggest(job->err, &suggestion))
        wr_error_hint(job->err, "A punctuation's keys are columns that the stream reads.");
}

// Makes room for the key's term, in its place among the others.
static wr_status add_term(parsing *job, wr_str key, wr_parsed_punctuation *out,
                          wr_parsed_term **term) {
    const wr_str name = wr_key_name(&job->own->syntax, key, &job->scratch);
    const uint32_t column = wr_layout_find_key(job->own, name).column;
    if (column == WR_NONE) {
        explain_unknown_column(job, name);
        return WR_BAD_ROW;
    }
    uint32_t place = 0;
    while (place < out->term_count && out->terms[place].column < column) place++;
    if (place < out->term_count && out->terms[place].column == column) {
        wr_error_set(job->err, WR_BAD_ROW, "the punctuation names %s twice", wr_quote(name).text);
        wr_error_hint(job->err, "Put its values in one list, or send two punctuations.");
        return WR_BAD_ROW;
    }
    if (out->term_count == WR_TERMS_MAX) {
        wr_error_set(job->err, WR_BAD_ROW, "the punctuation names more than %d columns",
                     WR_TERMS_MAX);
        wr_error_hint(job->err, "Name only those of one PUNCTUATED ON.");
        return WR_BAD_ROW;
    }
    *term = &out->terms[place];
    memmove(*term + 1, *term, (out->term_count++ - place) * sizeof **term);
    **term = (wr_parsed_term){.column = column};
    return WR_OK;
}

static wr_status count_patterns(const parsing *job, wr_parsed_punctuation *out) {
    uint64_t count = 1;
    for (uint32_t at = out->term_count; at--;) {
        wr_parsed_term *term = &out->terms[at];
        const wr_kind kind = job->own->columns[term->column].type.kind;
        term->stride = (uint32_t)WR_MAX(count, 1);
        count *= term->is_range ? !wr_range_is_empty(kind, &term->range) : term->constant_count;
        count = WR_MIN(count, WR_PATTERNS_MAX + 1);
    }
    out->pattern_count = (uint32_t)count;
    if (count <= WR_PATTERNS_MAX) return WR_OK;
    wr_error_set(job->err, WR_BAD_ROW, "the punctuation's lists make more than %d patterns",
                 WR_PATTERNS_MAX);
    wr_error_hint(job->err, "Lists multiply out. Use a range, or send several punctuations.");
    return WR_BAD_ROW;
}

static wr_status read_pattern(parsing *job, wr_str json, wr_parsed_punctuation *out) {
    wr_str key, value;
    for (wr_json_cursor at = wr_json_open(json); wr_json_next(&at, &key, &value);) {
        wr_parsed_term *term;
        WR_TRY(add_term(job, key, out, &term));
        const wr_layout_column *column = &job->own->columns[term->column];
        if (!wr_kind_is_text(column->type.kind)) column = spelling_of(job, column);
        term->is_range = wr_json_kind_of(value) == WR_JSON_OBJECT;
        WR_TRY(term->is_range ? read_range(job, column, value, &term->range)
                              : read_constants(job, column, value, term));
    }
    return count_patterns(job, out);
}

// ---- The whole

static wr_status check_object(wr_str json, wr_error *err) {
    if (wr_json_kind_of(json) == WR_JSON_OBJECT) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the punctuation %s is not a JSON object", wr_quote(json).text);
    wr_error_hint(err, "Write a pattern such as " EXAMPLE ".");
    return WR_BAD_ROW;
}

// Leaves a bare pattern as it is. In CSV, that may name a column $punctuation.
static wr_status unwrap(const wr_punctuation_parser *parser, const wr_layout *layout, wr_str *json,
                        wr_error *err) {
    if (parser->has_marking_column && layout && layout->syntax.format == WR_FORMAT_CSV)
        return WR_OK;
    wr_str key, value, pattern = {0}, other = {0};
    for (wr_json_cursor at = wr_json_open(*json); wr_json_next(&at, &key, &value);) {
        if (!pattern.size && wr_str_equal(key, WR_STR(WR_PUNCTUATION_KEY))) {
            pattern = value;
        } else if (!other.size) {
            other = key;
        }
    }
    if (!pattern.size) return WR_OK;
    *json = pattern;
    if (!other.size) return check_object(pattern, err);
    wr_error_set(err, WR_BAD_ROW, "the punctuation has the key %s beside $punctuation",
                 wr_quote((wr_str){other.data + 1, other.size - 2}).text);
    wr_error_hint(err, "A punctuation is a line of its own, with its columns inside: "
                       "{\"$punctuation\": {\"id\": 7}}.");
    return WR_BAD_ROW;
}

wr_status wr_punctuation_parse(const wr_punctuation_parser *parser, const wr_layout *layout,
                               wr_str text, wr_arena *arena, wr_parsed_punctuation *out,
                               wr_error *err) {
    enum { OWN_NESTING = 3 }; // the wrapper, the pattern, and a list or a range
    out->pattern_count = out->term_count = 0;
    const uint32_t max_nesting = WR_MAX(parser->layout->syntax.max_nesting, OWN_NESTING);
    wr_str json = wr_str_trim(text);
    const char *problem = json.size ? wr_json_problem(json, max_nesting) : "it is empty";
    if (problem) {
        wr_error_set(err, WR_BAD_ROW, "the punctuation is not JSON: %s", problem);
        wr_error_hint(err, "Write a pattern on one line, such as " EXAMPLE ".");
        return WR_BAD_ROW;
    }
    WR_TRY(check_object(json, err));
    WR_TRY(unwrap(parser, layout, &json, err));
    parsing job = {parser->layout, layout, arena, {.budget = arena->pool->budget}, err};
    wr_status status = read_pattern(&job, json, out);
    if (job.scratch.failed) status = wr_error_no_memory(err);
    wr_buffer_free(&job.scratch);
    return status;
}
