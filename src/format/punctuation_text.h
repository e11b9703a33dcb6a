// Punctuations as text. The pattern is a JSON object, with a constant, a list or a range for each
// column that it names: {"symbol": ["IBM", "HP"], "ts": {"lt": "2004-05-18 12:00"}}. In JSON Lines
// it is the only member of {"$punctuation": ...}, and in CSV it follows `#punctuation `.
#ifndef WR_PUNCTUATION_TEXT_H
#define WR_PUNCTUATION_TEXT_H

#include "data/punctuation.h"
#include "format/layout.h"
#include "format/writer.h"

// Only this very spelling marks a line, so a column of that name is written with an escape.
#define WR_PUNCTUATION_KEY "\"$punctuation\""
#define WR_PUNCTUATION_PREFIX "#punctuation "

// The most patterns that the lists of one punctuation may multiply out to.
enum { WR_PATTERNS_MAX = 65536 };

typedef struct {
    uint32_t column; // of the parser's schema
    bool is_range;
    wr_range range;

    const wr_value *constants; // which may repeat, and be NULL
    uint32_t constant_count;
    uint32_t stride; // how many patterns in succession share a constant
} wr_parsed_term;

// The terms are in the order of their columns. With none, the one pattern matches every row.
typedef struct {
    uint32_t pattern_count; // 0 if a list or a range is empty, so that nothing is promised
    uint32_t term_count;
    wr_parsed_term terms[WR_TERMS_MAX];
} wr_parsed_punctuation;

static inline const wr_value *wr_parsed_constant(const wr_parsed_term *term, uint32_t pattern) {
    return &term->constants[pattern / term->stride % term->constant_count];
}

// Immutable, so all threads share one.
typedef struct wr_punctuation_parser wr_punctuation_parser;

// For a stream with these fields and options. Borrows what the options point to.
WR_MUST_USE wr_status wr_punctuation_parser_create(wr_schema schema,
                                                   const wr_format_options *options,
                                                   wr_limits limits, wr_arena *arena,
                                                   const wr_punctuation_parser **out,
                                                   wr_error *err);

// Reads a pattern, alone or inside {"$punctuation": ...}, with any space around it. If the text is
// of an input with a `layout`, values are spelled as that has found its columns to be. Constants
// and long text go in the arena. A malformed one is WR_BAD_ROW, with a hint and no place.
WR_MUST_USE wr_status wr_punctuation_parse(const wr_punctuation_parser *parser,
                                           const wr_layout *layout, wr_str text, wr_arena *arena,
                                           wr_parsed_punctuation *out, wr_error *err);

// ---- punctuation_print.c

// Appends the pattern in a slot, as an object on one line. `schema` names the batch's columns.
// Times are spelled as `writer` spells them, or in ISO 8601 if that is NULL.
void wr_punctuation_print(const wr_writer *writer, wr_schema schema, const wr_batch *patterns,
                          uint32_t slot, wr_buffer *out);

#endif
