// Writes each row of XML as a JSON object, on the line where its element starts.
//
// Unless `element` is given, the start of the input is parsed twice: once to survey its elements,
// and again for the rows. Whatever repeats outside the rows that were so chosen is an error, since
// it could be rows too.
#include "format/decoder_xml.h"

#include "base/hash.h"
#include "json/scan.h"

#include <stdio.h>

enum {
    SURVEY_STEP = 256 << 10,
    EXPANSION_MAX = 16, // bytes of JSON for each of XML, beyond one record's worth
};

struct wr_xml {
    const wr_reading *reading;
    wr_budget *budget;
    bool live;
    enum { DETECTING, PASSING, SURVEYING, CONVERTING } mode;
    wr_buffer held; // the input from its first tag, until the rows are chosen
    wr_buffer out;
    struct wr_xml_place start; // of `held`

    wr_xml_parser parser;
    wr_xml_census census;
    wr_xml_row row;
    wr_xml_kind chosen; // by the survey; its count is 0 if none was
    char passed_over[sizeof(wr_xml_kind){0}.name];
    bool has_rows, has_nested_rows, lacks_element;
    uint64_t line;                // that the output has reached, from 0
    uint64_t credit, credit_byte; // what may yet be written, as of that byte of the input
};

static wr_status survey_start(void *context, wr_str name, const char **attributes, wr_error *err) {
    wr_xml *xml = context;
    const wr_xml_kind *kind;
    WR_TRY(wr_xml_census_enter(&xml->census, &xml->parser, name, *attributes, &kind, err));
    if (!xml->live || !kind) return WR_OK;
    const bool is_enough =
        kind->depth ? kind->depth == 1 && kind->repeats && kind->has_parts : kind->count > 1;
    return is_enough ? WR_CANCELLED : WR_OK;
}

static wr_status survey_end(void *context, wr_str name, wr_error *err) {
    (void)name, (void)err;
    wr_xml_census_leave(&((wr_xml *)context)->census);
    return WR_OK;
}

static void reach_line(wr_xml *xml, uint64_t line) {
    for (; xml->line < line; xml->line++) wr_buffer_add_char(&xml->out, '\n');
}

static bool is_row(const wr_xml *xml, wr_str name) {
    const wr_str element = xml->reading->options->element;
    if (element.size)
        return wr_str_equal(name, element) || wr_str_equal(wr_xml_local_name(name), element);
    return xml->chosen.count && xml->parser.depth == xml->chosen.depth &&
           wr_hash_bytes(name) == xml->chosen.hash;
}

// With `element`, what lies outside the rows matters only if there turn out to be none.
static bool counts_others(const wr_xml *xml) {
    return !xml->reading->options->element.size || !xml->has_rows;
}

static wr_status start_other(wr_xml *xml, wr_str name, wr_error *err) {
    if (!counts_others(xml)) return WR_OK;
    const wr_xml_kind *kind;
    WR_TRY(wr_xml_census_enter(&xml->census, &xml->parser, name, false, &kind, err));
    if (!kind || !xml->chosen.count) return WR_OK;
    if (kind->repeats) return wr_xml_rivals(xml->reading, xml->chosen.name, kind->name, err);
    if (!xml->passed_over[0] && kind->depth == xml->chosen.depth)
        memcpy(xml->passed_over, kind->name, sizeof xml->passed_over);
    return WR_OK;
}

// The parser limits a record's own bytes, but entities can make it grow.
static wr_status check_row(const wr_xml *xml, bool has_memory, wr_error *err) {
    if (!has_memory) return wr_error_no_memory(err);
    const size_t size = WR_MAX(xml->row.bytes.size, xml->row.text.size);
    return size > xml->reading->limits.max_record_size ? wr_xml_too_long(&xml->parser, err) : WR_OK;
}

// Many rows could each repeat a long entity, or a long default of an attribute.
static wr_status write_row(wr_xml *xml, wr_error *err) {
    const wr_str json = wr_buffer_str(&xml->row.json);
    const size_t limit = xml->reading->limits.max_record_size;
    if (json.size > limit) return wr_xml_too_long(&xml->parser, err);
    const uint64_t byte = wr_xml_byte(&xml->parser);
    xml->credit = WR_MIN(xml->credit + (byte - xml->credit_byte) * EXPANSION_MAX, limit);
    xml->credit_byte = byte;
    if (json.size > xml->credit)
        return WR_FAIL(err, WR_BAD_ROW, "the XML's entities expand to far more than its own size");
    xml->credit -= json.size;
    wr_buffer_add(&xml->out, json);
    xml->parser.in_record = false;
    return WR_OK;
}

static wr_status convert_start(void *context, wr_str name, const char **attributes, wr_error *err) {
    wr_xml *xml = context;
    if (!xml->parser.in_record) {
        if (!is_row(xml, name)) return start_other(xml, name, err);
        reach_line(xml, wr_xml_line(&xml->parser));
        wr_xml_start_record(&xml->parser);
        xml->has_rows = true;
    }
    return check_row(xml, wr_xml_row_start(&xml->row, attributes), err);
}

static wr_status convert_end(void *context, wr_str name, wr_error *err) {
    wr_xml *xml = context;
    if (!xml->parser.in_record) return counts_others(xml) ? survey_end(xml, name, err) : WR_OK;
    xml->has_nested_rows |=
        xml->row.levels.count > 1 && wr_xml_row_has_parts(&xml->row) && is_row(xml, name);
    WR_TRY(check_row(xml, wr_xml_row_end(&xml->row, name), err));
    return xml->row.levels.count ? WR_OK : write_row(xml, err);
}

static wr_status convert_text(void *context, wr_str text, wr_error *err) {
    wr_xml *xml = context;
    return check_row(xml, wr_xml_row_add_text(&xml->row, text), err);
}

static void start_parsing(wr_xml *xml, bool surveying) {
    static const wr_xml_listener surveyor = {survey_start, survey_end, NULL};
    static const wr_xml_listener converter = {convert_start, convert_end, convert_text};
    wr_xml_parser_free(&xml->parser);
    wr_xml_census_free(&xml->census);
    xml->mode = surveying ? SURVEYING : CONVERTING;
    xml->parser = (wr_xml_parser){.reading = xml->reading,
                                  .budget = xml->budget,
                                  .listener = surveying ? &surveyor : &converter,
                                  .context = xml,
                                  .next = xml->start};
}

// Looks up only at fixed distances, so that the choice does not depend on how the input was cut.
static wr_status survey_on(wr_xml *xml, bool last, bool *enough, wr_error *err) {
    while (xml->parser.next.byte < xml->held.size) {
        const size_t at = xml->parser.next.byte, stop = wr_round_up(at + 1, SURVEY_STEP);
        const wr_str text = {xml->held.data + at, WR_MIN(xml->held.size, stop) - at};
        WR_TRY(wr_xml_parse(&xml->parser, text, false, err));
        if (xml->parser.next.byte < stop) break;
        const wr_xml_kind *leader = wr_xml_census_leader(&xml->census);
        *enough = (leader && leader->depth <= 1) || xml->parser.documents > 1 ||
                  stop > xml->reading->limits.max_record_size;
        if (*enough) return WR_OK;
    }
    *enough = last;
    return wr_xml_parse(&xml->parser, WR_STR(""), last, err);
}

static wr_status survey(wr_xml *xml, bool last, wr_error *err) {
    bool enough = false;
    wr_error fault;
    const wr_status status = survey_on(xml, last, &enough, &fault);
    if (status == WR_OK && !enough) return WR_OK;
    const wr_xml_kind *kind;
    const wr_status choice = wr_xml_census_choose(&xml->census, &xml->parser, &kind, err);
    // Otherwise a fault is met again, after the rows before it.
    if (status == WR_NO_MEMORY || (status == WR_BAD_ROW && choice != WR_OK)) {
        *err = fault;
        return status;
    }
    WR_TRY(choice);
    if (kind) xml->chosen = *kind;
    start_parsing(xml, false);
    return WR_OK;
}

static wr_status convert(wr_xml *xml, wr_str text, bool last, wr_error *err) {
    const wr_status status = wr_xml_parse(&xml->parser, text, last, err);
    if (!xml->parser.in_record) reach_line(xml, wr_xml_line(&xml->parser));
    WR_TRY(status);
    if (!last || xml->has_rows || !xml->reading->options->element.size) return WR_OK;
    WR_TRY(wr_xml_census_check_absence(&xml->census, xml->reading, err));
    xml->lacks_element = true;
    return WR_OK;
}

// Leading space is at home in any format, and passes before the format is known.
static void pass_space(wr_xml *xml, wr_str *text) {
    for (; text->size && wr_json_is_space(text->data[0]); *text = wr_str_after(*text, 1)) {
        wr_buffer_add_char(&xml->out, text->data[0]);
        xml->start.line += text->data[0] == '\n';
        xml->start.column = text->data[0] == '\n' ? 0 : xml->start.column + 1;
    }
    xml->line = xml->start.line;
}

static void detect(wr_xml *xml, bool last) {
    const wr_format_options *options = xml->reading->options;
    wr_choice is_xml = wr_xml_by_options(options);
    if (is_xml == WR_DETECT) is_xml = wr_xml_by_content(wr_buffer_str(&xml->held));
    if (is_xml == WR_YES && xml->held.size) start_parsing(xml, !options->element.size);
    if (is_xml == WR_NO || (is_xml == WR_DETECT && last)) xml->mode = PASSING;
}

static wr_status take(wr_xml *xml, wr_str text, bool last, wr_error *err) {
    if (xml->mode == CONVERTING) return convert(xml, text, last, err);
    if (!xml->held.size) pass_space(xml, &text);
    wr_buffer_add(&xml->held, text);
    if (xml->held.failed) return wr_error_no_memory(err);
    if (xml->mode == DETECTING) detect(xml, last);
    if (xml->mode == SURVEYING) WR_TRY(survey(xml, last, err));
    text = xml->held.data ? wr_buffer_str(&xml->held) : WR_STR("");
    if (xml->mode == PASSING) wr_buffer_add(&xml->out, text);
    if (xml->mode == CONVERTING) WR_TRY(convert(xml, text, last, err));
    if (xml->mode == PASSING || xml->mode == CONVERTING) wr_buffer_free(&xml->held);
    return WR_OK;
}

bool wr_xml_passes(const wr_xml *xml) {
    return xml->mode == PASSING;
}

wr_status wr_xml_convert(wr_xml *xml, wr_str *text, bool last, wr_error *err) {
    if (xml->mode == PASSING) return WR_OK;
    xml->out.size = 0;
    const wr_status status = take(xml, *text, last, err);
    *text = xml->out.failed ? WR_STR("") : wr_buffer_str(&xml->out);
    return xml->out.failed ? wr_error_no_memory(err) : status;
}

wr_xml *wr_xml_create(const wr_reading *reading, bool live, wr_budget *budget) {
    wr_xml *xml = wr_alloc(budget, sizeof *xml);
    if (!xml) return NULL;
    const wr_buffer empty = {.budget = budget};
    *xml = (wr_xml){.reading = reading,
                    .budget = budget,
                    .live = live,
                    .mode = wr_xml_by_options(reading->options) == WR_NO ? PASSING : DETECTING,
                    .held = empty,
                    .out = empty,
                    .census = {.budget = budget},
                    .row = {.bytes = empty, .text = empty, .json = empty},
                    .credit = reading->limits.max_record_size};
    return xml;
}

void wr_xml_tell(const wr_xml *xml, wr_decoder_facts *facts) {
    const wr_format_options *options = xml->reading->options;
    const wr_str element = options->element.size ? options->element : wr_str_of(xml->chosen.name);
    facts->is_xml =
        options->format == WR_FORMAT_XML || xml->mode == SURVEYING || xml->mode == CONVERTING;
    (void)snprintf(facts->element, sizeof facts->element, "%.*s", (int)element.size, element.data);
    (void)snprintf(facts->passed_over, sizeof facts->passed_over, "%s", xml->passed_over);
    facts->has_nested_rows = xml->has_nested_rows;
    if (xml->lacks_element && xml->census.kinds.count > 1) // an empty root hides nothing
        (void)snprintf(facts->instead, sizeof facts->instead, "%s",
                       xml->census.kinds.items[1].name);
}

void wr_xml_destroy(wr_xml *xml) {
    if (!xml) return;
    wr_xml_parser_free(&xml->parser);
    wr_xml_census_free(&xml->census);
    wr_xml_row_free(&xml->row);
    wr_buffer_free(&xml->held);
    wr_buffer_free(&xml->out);
    wr_free(xml->budget, xml, sizeof *xml);
}
