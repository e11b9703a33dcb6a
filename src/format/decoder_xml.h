// The decoder's last filter, which turns XML into JSON objects, and its three parts: a parser, a
// census of elements that finds which of them are the rows, and the builder of one row.
#ifndef WR_DECODER_XML_H
#define WR_DECODER_XML_H

#include "format/decoder_parts.h"

// Without its namespace prefix.
static inline wr_str wr_xml_local_name(wr_str name) {
    const char *colon = memchr(name.data, ':', name.size - 1);
    return colon ? wr_str_after(name, (size_t)(colon + 1 - name.data)) : name;
}

// Any status but WR_OK stops the parser for good. `attributes` is names and values in turn, and
// ends with NULL.
typedef struct {
    wr_status (*start)(void *context, wr_str name, const char **attributes, wr_error *err);
    wr_status (*end)(void *context, wr_str name, wr_error *err);
    wr_status (*text)(void *context, wr_str text, wr_error *err);
} wr_xml_listener;

// Reads UTF-8 documents or bare elements that follow each other. It never opens anything.
typedef struct {
    const wr_reading *reading;
    wr_budget *budget;
    const wr_xml_listener *listener;
    void *context;
    struct wr_xml_place {
        uint64_t byte, line, column; // each from 0
        bool follows_return;
    } next; // of the byte that it will be given next

    uint32_t depth;        // of the element at hand: 0 for a root
    uint64_t documents;    // roots that have ended
    uint64_t declarations; // of <?xml ...?>
    bool in_record;        // the listener clears it when the record's element ends

    struct XML_ParserStruct *expat;
    bool in_document, root_has_ended, may_lack_entities;
    struct wr_xml_place origin;        // of the document
    uint64_t record_byte, record_line; // where the record, or the unfinished markup, starts
    uint64_t end_byte;                 // of the root
    wr_status status;
    wr_error *err;
} wr_xml_parser;

WR_MUST_USE wr_status wr_xml_parse(wr_xml_parser *parser, wr_str text, bool last, wr_error *err);
void wr_xml_parser_free(wr_xml_parser *parser);

// Where the event at hand starts, or else how far parsing has come.
uint64_t wr_xml_byte(const wr_xml_parser *parser);
uint64_t wr_xml_line(const wr_xml_parser *parser);

// Makes the element that is starting a record: its text is heard, and its size is limited.
void wr_xml_start_record(wr_xml_parser *parser);
WR_MUST_USE wr_status wr_xml_too_long(const wr_xml_parser *parser, wr_error *err);

// The elements that have one name and the same ancestors.
typedef struct {
    uint64_t hash;
    char name[128]; // perhaps cut short
    uint32_t parent, depth;
    uint64_t count;
    uint64_t last_parent; // the parent's count when it was last met
    bool repeats;         // within one parent
    bool has_parts;       // attributes or children
} wr_xml_kind;

// Counts elements by kind, as far as it has room. Start with {.budget = budget}.
typedef struct {
    wr_budget *budget;
    WR_ARRAY(wr_xml_kind) kinds;
    uint32_t open;      // 1 + the index of the innermost open element, or 0
    uint32_t uncounted; // open elements within that one
} wr_xml_census;

// *out is the element's kind until the next call, or NULL if there was no room for it.
WR_MUST_USE wr_status wr_xml_census_enter(wr_xml_census *census, const wr_xml_parser *parser,
                                          wr_str name, bool has_attributes, const wr_xml_kind **out,
                                          wr_error *err);
void wr_xml_census_leave(wr_xml_census *census);
void wr_xml_census_free(wr_xml_census *census); // it can be used again

// Of the kinds that repeat, the outermost and then the most frequent; or NULL.
const wr_xml_kind *wr_xml_census_leader(const wr_xml_census *census);

// The kind that is the rows, or NULL if there are none. Fails if that is in doubt.
WR_MUST_USE wr_status wr_xml_census_choose(const wr_xml_census *census, const wr_xml_parser *parser,
                                           const wr_xml_kind **out, wr_error *err);
WR_MUST_USE wr_status wr_xml_rivals(const wr_reading *reading, const char *one, const char *other,
                                    wr_error *err);

// Fails if it seems that the option `element`, which matched nothing, is a mistake.
WR_MUST_USE wr_status wr_xml_census_check_absence(const wr_xml_census *census,
                                                  const wr_reading *reading, wr_error *err);

// An attribute, a child or the text of an open element. Its parts lie in the row's `bytes`.
typedef struct {
    size_t name_at, name_size; // as written, with @ before an attribute's
    size_t local_at, local_size;
    size_t value_at, value_size;
    size_t first_namesake; // the name_at of the first member with this name
    bool clashes;          // another name has the same local part
} wr_xml_member;

// Where an open element's share of each of the row's stacks starts.
typedef struct {
    size_t members, bytes, text;
    bool has_text; // of its own, other than space
} wr_xml_level;

// Start with a budget in each buffer.
typedef struct {
    WR_ARRAY(wr_xml_level) levels;
    WR_ARRAY(wr_xml_member) members;
    wr_buffer bytes; // the members' names, and their values as JSON
    wr_buffer text;  // all that the row has had, of which each open element has an end
    wr_buffer json;  // the row, once its own element has ended
} wr_xml_row;

// These are false if memory ran out.
WR_MUST_USE bool wr_xml_row_start(wr_xml_row *row, const char **attributes);
WR_MUST_USE bool wr_xml_row_add_text(wr_xml_row *row, wr_str text);
WR_MUST_USE bool wr_xml_row_end(wr_xml_row *row, wr_str name);
void wr_xml_row_free(wr_xml_row *row);

// Whether the innermost open element has attributes or children.
bool wr_xml_row_has_parts(const wr_xml_row *row);

// Whether an input is XML, or WR_DETECT if that takes more text.
wr_choice wr_xml_by_options(const wr_format_options *options);
wr_choice wr_xml_by_content(wr_str text);

// Text that is not XML passes untouched.
typedef struct wr_xml wr_xml;

// A `live` input's rows are chosen at the first chance. NULL if memory ran out.
WR_MUST_USE wr_xml *wr_xml_create(const wr_reading *reading, bool live, wr_budget *budget);
WR_MUST_USE wr_status wr_xml_convert(wr_xml *xml, wr_str *text, bool last, wr_error *err);
bool wr_xml_passes(const wr_xml *xml); // the input has proved not to be XML
void wr_xml_tell(const wr_xml *xml, wr_decoder_facts *facts);
void wr_xml_destroy(wr_xml *xml); // accepts NULL

#endif
