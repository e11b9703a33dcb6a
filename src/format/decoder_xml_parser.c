// Expat, made to read one document after another, within the limits, and to refuse whatever it
// would otherwise leave out in silence. Expat itself stops entities that expand without bound.
#include "format/decoder_xml.h"
#include "json/scan.h"

#include <expat.h>

// Expat passes its allocator no context. This is set only while a call below is running.
static _Thread_local wr_budget *budget_of_call;

static void *resize(void *block, size_t size) {
    return wr_library_realloc(budget_of_call, block, size);
}

static void *allocate(size_t size) {
    return resize(NULL, size);
}

uint64_t wr_xml_byte(const wr_xml_parser *parser) {
    const XML_Index index = parser->in_document ? XML_GetCurrentByteIndex(parser->expat) : -1;
    return index < 0 ? parser->next.byte : parser->origin.byte + (uint64_t)index;
}

uint64_t wr_xml_line(const wr_xml_parser *parser) {
    if (!parser->in_document) return parser->next.line;
    return parser->origin.line + XML_GetCurrentLineNumber(parser->expat) - 1;
}

static void add_place(const wr_xml_parser *parser, wr_error *err) {
    const uint64_t line = wr_xml_line(parser);
    const uint64_t column = XML_GetCurrentColumnNumber(parser->expat) +
                            (line == parser->origin.line ? parser->origin.column : 0);
    wr_error_where(err, "%s, line %" PRIu64 ", column %" PRIu64,
                   wr_quote(wr_str_of(parser->reading->name)).text, line + 1, column + 1);
}

wr_status wr_xml_too_long(const wr_xml_parser *parser, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "%s is longer than the limit of %s",
                 parser->in_record ? "a record" : "a piece of XML markup",
                 wr_size_name(parser->reading->limits.max_record_size).text);
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(parser->reading->name)).text,
                   parser->record_line + 1);
    wr_error_hint(err, "Check that element names what holds one row. If it is meant to be so long, "
                       "raise max_record_size (--max-record-size).");
    return WR_BAD_ROW;
}

// A stopped Expat may still call a handler or two.
static bool is_stopped(const wr_xml_parser *parser) {
    return parser->status != WR_OK || parser->root_has_ended;
}

static void stop_unless_ok(wr_xml_parser *parser, wr_status status) {
    if (status == WR_OK) return;
    parser->status = status;
    if (status == WR_BAD_ROW && !parser->err->where[0]) add_place(parser, parser->err);
    (void)XML_StopParser(parser->expat, XML_FALSE);
}

static void refuse_entity(wr_xml_parser *parser, wr_str name) {
    if (is_stopped(parser)) return;
    wr_error_set(parser->err, WR_BAD_ROW,
                 "the XML entity %s depends on another file, and those are never loaded",
                 wr_quote(name).text);
    wr_error_hint(parser->err, "If you trust the input, expand its entities with: xmllint --noent "
                               "--loaddtd --dropdtd");
    stop_unless_ok(parser, WR_BAD_ROW);
}

static void on_skipped_entity(void *data, const char *name, int is_parameter) {
    if (!is_parameter) refuse_entity(data, wr_str_of(name));
}

static int on_external_entity(XML_Parser expat, const char *context, const char *base,
                              const char *system_id, const char *public_id) {
    (void)context, (void)base, (void)public_id;
    refuse_entity(XML_GetUserData(expat), wr_str_of(system_id));
    return XML_STATUS_ERROR;
}

static int on_external_dtd(void *data) {
    ((wr_xml_parser *)data)->may_lack_entities = true;
    return XML_STATUS_OK;
}

// In an attribute, Expat drops an entity that an external DTD might define, and tells nobody.
static void check_entities_of_tag(void *data, const char *tag, int size) {
    static const char *const built_in[] = {"&#", "&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (wr_str rest = {tag, (size_t)size}; rest.size; rest = wr_str_after(rest, 1)) {
        bool known = rest.data[0] != '&';
        for (size_t at = 0; !known && at < WR_COUNT(built_in); at++)
            known = wr_str_starts_with(rest, wr_str_of(built_in[at]));
        const char *end = known ? NULL : memchr(rest.data, ';', rest.size);
        if (!end) continue;
        refuse_entity(data, (wr_str){rest.data + 1, (size_t)(end - rest.data - 1)});
        return;
    }
}

static void on_declaration(void *data, const char *version, const char *encoding, int standalone) {
    (void)version, (void)encoding, (void)standalone; // the text has been converted already
    ((wr_xml_parser *)data)->declarations++;
}

static void measure_from_here(wr_xml_parser *parser) {
    parser->record_byte = wr_xml_byte(parser);
    parser->record_line = wr_xml_line(parser);
}

void wr_xml_start_record(wr_xml_parser *parser) {
    parser->in_record = true;
    measure_from_here(parser);
}

static wr_status start_element(wr_xml_parser *parser, const char *name, const char **attributes) {
    if (parser->depth >= parser->reading->limits.max_nesting) {
        wr_error_set(parser->err, WR_BAD_ROW, "the XML nests deeper than the limit of %" PRIu32,
                     parser->reading->limits.max_nesting);
        wr_error_hint(parser->err, "Look for elements that are never closed, or raise max_nesting "
                                   "(--max-nesting).");
        return WR_BAD_ROW;
    }
    WR_TRY(parser->listener->start(parser->context, wr_str_of(name), attributes, parser->err));
    parser->depth++;
    return WR_OK;
}

static void on_start(void *data, const char *name, const char **attributes) {
    wr_xml_parser *parser = data;
    if (!is_stopped(parser)) stop_unless_ok(parser, start_element(parser, name, attributes));
    if (!parser->may_lack_entities || !parser->in_record || !*attributes) return;
    XML_SetDefaultHandlerExpand(parser->expat, check_entities_of_tag);
    XML_DefaultCurrent(parser->expat);
    XML_SetDefaultHandlerExpand(parser->expat, NULL);
}

static void on_end(void *data, const char *name) {
    wr_xml_parser *parser = data;
    if (is_stopped(parser)) return;
    parser->depth--;
    stop_unless_ok(parser, parser->listener->end(parser->context, wr_str_of(name), parser->err));
    if (parser->depth || is_stopped(parser)) return;
    parser->root_has_ended = true;
    parser->end_byte = wr_xml_byte(parser) + (uint64_t)XML_GetCurrentByteCount(parser->expat);
    (void)XML_StopParser(parser->expat, XML_FALSE);
}

static void on_text(void *data, const char *text, int size) {
    wr_xml_parser *parser = data;
    if (!parser->in_record || is_stopped(parser)) return;
    const wr_str piece = {text, (size_t)size};
    stop_unless_ok(parser, parser->listener->text(parser->context, piece, parser->err));
}

static bool start_document(wr_xml_parser *parser) {
    static const XML_Memory_Handling_Suite memory = {allocate, resize, wr_library_free};
    if (parser->expat && !XML_ParserReset(parser->expat, "UTF-8")) return false;
    if (!parser->expat) parser->expat = XML_ParserCreate_MM("UTF-8", &memory, NULL);
    XML_Parser expat = parser->expat;
    if (!expat) return false;
    XML_SetUserData(expat, parser);
    XML_SetElementHandler(expat, on_start, on_end);
    XML_SetCharacterDataHandler(expat, on_text);
    XML_SetXmlDeclHandler(expat, on_declaration);
    XML_SetSkippedEntityHandler(expat, on_skipped_entity);
    XML_SetExternalEntityRefHandler(expat, on_external_entity);
    XML_SetNotStandaloneHandler(expat, on_external_dtd);
    parser->may_lack_entities = false;
    measure_from_here(parser);
    parser->origin = parser->next;
    parser->in_document = true;
    return true;
}

static wr_status explain(const wr_xml_parser *parser, bool at_end, wr_error *err) {
    const enum XML_Error code = XML_GetErrorCode(parser->expat);
    if (code == XML_ERROR_NO_MEMORY) return wr_error_no_memory(err);
    if (code == XML_ERROR_AMPLIFICATION_LIMIT_BREACH) {
        wr_error_set(err, WR_BAD_ROW, "the XML's entities expand to far more than its own size");
    } else if (at_end) {
        wr_error_set(err, WR_BAD_ROW, "the XML is truncated: it ends %s",
                     parser->depth ? "before its elements are closed" : "without a whole element");
        wr_error_hint(err, "If it is still being written or copied, wait for that to end.");
    } else {
        wr_error_set(err, WR_BAD_ROW, "the XML is malformed: %s", XML_ErrorString(code));
        if (code == XML_ERROR_INVALID_TOKEN) {
            wr_error_hint(err, "In text, write & as &amp; and < as &lt;. If the input is not "
                               "UTF-8, set encoding. If it is not XML, set format.");
        }
    }
    add_place(parser, err);
    return WR_BAD_ROW;
}

// Counts as Expat does, for which a lone CR ends a line in any file.
static void advance(wr_xml_parser *parser, wr_str *text, size_t size) {
    struct wr_xml_place next = parser->next;
    for (size_t at = 0; at < size; at++) {
        const char byte = text->data[at];
        if (byte == '\r' || byte == '\n') {
            next.line += byte == '\r' || !next.follows_return;
            next.column = 0;
        } else {
            next.column += !wr_utf8_continues(byte);
        }
        next.follows_return = byte == '\r';
    }
    next.byte += size;
    parser->next = next;
    *text = wr_str_after(*text, size);
}

static wr_status seek_document(wr_xml_parser *parser, wr_str *text, wr_error *err) {
    if (wr_json_is_space(text->data[0])) {
        advance(parser, text, 1);
        return WR_OK;
    }
    if (!start_document(parser)) return wr_error_no_memory(err);
    if (text->data[0] == '<' || text->data[0] == WR_UTF8_BOM.data[0]) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "the XML is malformed: there is text outside any element");
    if (!parser->documents) wr_error_hint(err, "If the input is not XML, set format.");
    add_place(parser, err);
    return WR_BAD_ROW;
}

static wr_status parse_slice(wr_xml_parser *parser, wr_str *text, wr_error *err) {
    enum { SLICE_MIN = 512, SLICE_MAX = 1 << 20, LONG_MARKUP = 64 << 10 };
    const uint64_t measured = parser->next.byte - parser->record_byte;
    const uint64_t allowed = parser->reading->limits.max_record_size - measured;
    if (!allowed) return wr_xml_too_long(parser, err);
    // Expat copies all that it is given, so a document that may be short gets little at first.
    const uint64_t slice = WR_MIN(parser->next.byte - parser->origin.byte + SLICE_MIN, SLICE_MAX);
    size_t size = WR_MIN(text->size, WR_MIN(slice, allowed));

    // Expat scans an unfinished tag anew each time, unless it may defer, which could delay a row.
    const bool defer = measured > LONG_MARKUP && !memchr(text->data, '>', size);
    (void)XML_SetReparseDeferralEnabled(parser->expat, defer);
    const bool parsed = XML_Parse(parser->expat, text->data, (int)size, false) == XML_STATUS_OK;
    WR_TRY(parser->status);
    if (parser->root_has_ended) {
        size = parser->end_byte - parser->next.byte;
        parser->root_has_ended = parser->in_document = false;
        parser->documents++;
    } else if (!parsed) {
        return explain(parser, false, err);
    }
    advance(parser, text, size);
    if (parser->depth && !parser->in_record && !defer) measure_from_here(parser);
    return WR_OK;
}

// Comments may follow the last root.
static wr_status finish(wr_xml_parser *parser, wr_error *err) {
    if (!parser->in_document) return WR_OK;
    (void)XML_Parse(parser->expat, "", 0, true);
    WR_TRY(parser->status);
    const bool only_comments = parser->documents && !parser->depth &&
                               XML_GetErrorCode(parser->expat) == XML_ERROR_NO_ELEMENTS;
    return only_comments ? WR_OK : explain(parser, true, err);
}

wr_status wr_xml_parse(wr_xml_parser *parser, wr_str text, bool last, wr_error *err) {
    budget_of_call = parser->budget;
    parser->err = err;
    wr_status status = WR_OK;
    while (status == WR_OK && text.size) {
        status = parser->in_document ? parse_slice(parser, &text, err)
                                     : seek_document(parser, &text, err);
    }
    if (status == WR_OK && last) status = finish(parser, err);
    budget_of_call = NULL;
    return status;
}

void wr_xml_parser_free(wr_xml_parser *parser) {
    if (parser->expat) XML_ParserFree(parser->expat);
}
