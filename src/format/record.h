// Records and their cells, a byte at a time. This is the definition of every syntax: detection,
// inference and rejects use it, and the fast readers hand it whatever is unusual.
//
// In CSV, only a quote that starts a cell, after any padding, opens a quoted part; any other
// outside one is an ordinary character. A "cell" here is the text as written, with its quotes, or
// a JSON value.
#ifndef WR_RECORD_H
#define WR_RECORD_H

#include "base/buffer.h"
#include "format/format.h"
#include "format/pattern.h"
#include "json/json.h"

// Lines among the rows of a CSV that hold no data.
typedef enum {
    WR_NO_ASIDE,
    WR_ASIDE_HEADER, // again, where files were joined
    WR_ASIDE_UNITS,
    WR_ASIDE_SEPARATORS,
    WR_ASIDE_TOTALS,
    WR_ASIDE_COUNT,
} wr_aside;

// Which of them are passed over. {0} reads every line.
typedef struct {
    wr_str header, units; // lines with this text, and ...
    bool separators;      // ... those with nothing else, wherever they are
    bool last_separators; // a run of those at the end of the input, and ...
    bool totals;          // ... totals right above it
} wr_asides;

// For each kind, the line of the first that was passed over, counting from 1; else 0.
typedef struct {
    uint64_t lines[WR_ASIDE_COUNT];
} wr_passed_lines;

typedef enum {
    WR_QUOTES_USUAL,       // by the rules of the format
    WR_QUOTES_NONE,        // they are ordinary characters
    WR_QUOTES_WHOLE_CELLS, // they enclose no delimiter or line end, and count only if well formed
} wr_quoting;

typedef struct {
    wr_format format;
    char delimiter;
    wr_quoting quoting;
    const wr_pattern *pattern; // of WR_FORMAT_REGEX
    uint32_t cell_count;       // of a record without keys
    uint32_t max_nesting;
    wr_str null;
    wr_asides asides;
    bool padded;          // the spaces around a CSV cell are not part of it
    bool extra_separator; // a CSV row may end in one

    bool may_be_lines; // it is taken for CSV only since nothing else fits
    bool is_debezium;  // a record's cells are those of the row in it
    bool has_punctuations;

    // For WR_FORMAT_JSON.
    bool in_array;
    bool is_untyped;         // its strings are like CSV cells, since it was XML
    uint32_t wrapper_count;  // objects around the array
    uint64_t first_key_hash; // of the first row
    const char *inner_rows;  // if the input is one object: the key of an array of objects in it
} wr_syntax;

static inline bool wr_syntax_has_asides_anywhere(const wr_syntax *syntax) {
    return syntax->asides.header.size || syntax->asides.separators;
}

// These three take a line of CSV without its end. An aside counts as blank.
wr_aside wr_line_aside(const wr_syntax *syntax, wr_str line);
bool wr_line_is_separators(const wr_syntax *syntax, wr_str line);
bool wr_line_repeats_header(wr_str line, wr_str header);

// Whether cells are found by their keys, and not by their places.
static inline bool wr_syntax_has_keys(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_JSONL || syntax->format == WR_FORMAT_JSON ||
           syntax->format == WR_FORMAT_LOGFMT;
}

// Whether each cell is a JSON value.
static inline bool wr_syntax_is_json(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_JSONL || syntax->format == WR_FORMAT_JSON;
}

// Whether a record is a line, whose cells no scan can find.
static inline bool wr_syntax_is_free_text(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_LINES || syntax->format == WR_FORMAT_REGEX ||
           syntax->format == WR_FORMAT_LOGFMT;
}

// Whether a backslash in free text starts an escape.
static inline bool wr_syntax_has_backslashes(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_LOGFMT || (syntax->pattern && syntax->pattern->has_escapes);
}

// Whether quotes say that a value is no number. CSV writers often quote everything.
static inline bool wr_syntax_has_types(const wr_syntax *syntax) {
    return wr_syntax_is_json(syntax) && !syntax->is_untyped;
}

// Such as "JSON Lines".
const char *wr_syntax_name(const wr_syntax *syntax);

typedef enum {
    WR_RECORD_SOUND,
    WR_RECORD_BLANK,
    WR_RECORD_RAGGED,
    WR_RECORD_TEXT_AFTER_QUOTE,
    WR_RECORD_LONE_CR,
    WR_RECORD_UNCLOSED_QUOTE,
    WR_RECORD_OPEN_CELL, // with WR_QUOTES_WHOLE_CELLS: a quote that may enclose more than its cell
    WR_RECORD_BROKEN_JSON,
    WR_RECORD_NO_OBJECT,
    WR_RECORD_UNCLOSED_JSON, // the input ends inside the array of rows, or an object around it
    WR_RECORD_AFTER_ARRAY,
    WR_RECORD_UNMATCHED,
    WR_RECORD_BROKEN_LOGFMT,
} wr_record_state;

typedef struct {
    wr_record_state state;
    wr_str text;            // without its line end
    const char *next;       // where the next record starts
    bool terminated;        // by more than the end of the bytes
    uint32_t line_breaks;   // its own included
    uint32_t breaks_before; // those of them that come before `text`
    uint32_t cell_count;    // in CSV
    wr_aside aside;         // that makes it blank
    bool is_punctuation;    // which does too
    const char *problem;    // with broken JSON or logfmt
    wr_match match;         // of a pattern
} wr_record;

uint32_t wr_count_line_feeds(const char *at, const char *end);

// The record that starts at `at`, which is before `end`.
wr_record wr_record_at(const wr_syntax *syntax, const char *at, const char *end);

// Takes the next record that is not blank from `text`. False if there is none, or only one that
// may be unfinished because the input goes on.
bool wr_record_take(const wr_syntax *syntax, wr_str *text, bool at_end, wr_record *out);

// Says what is wrong with a record that is neither sound nor blank.
void wr_record_explain(const wr_syntax *syntax, const wr_record *record, wr_error *err);

// Where the first sound record after bytes[0] probably starts, or `size`.
size_t wr_record_guess_start(const wr_syntax *syntax, const char *bytes, size_t size);

// The same for a caller that cannot check the guess: it passes over whatever may be part of a
// quoted cell.
size_t wr_record_safe_start(const wr_syntax *syntax, const char *bytes, size_t size);

// The cell of CSV that starts at `at`, in a record that ends at `end`.
wr_str wr_csv_cell_at(const wr_syntax *syntax, const char *at, const char *end);

// ---- punctuation_lines.c

// By their spelling alone. The line is one of CSV, and the key has its quotes.
bool wr_line_is_punctuation(wr_str line);
bool wr_key_is_punctuation(wr_str key);
bool wr_text_has_punctuation_line(wr_str text);

// Takes a record of JSON.
wr_record wr_record_or_punctuation(const wr_syntax *syntax, wr_record record);

// ---- cell.c

// Walks the cells of a sound or ragged record.
typedef struct {
    const wr_syntax *syntax;
    wr_json_cursor rest; // in CSV, `at` is NULL after the last cell
    uint32_t index;
    wr_str key; // in JSON, a string with its quotes
    wr_str cell;
    bool is_missing;   // outside JSON: the cell is not even empty text
    bool lacks_memory; // to match the pattern, so that every cell seems to be missing
    wr_str matched[WR_PATTERN_CELLS_MAX];
} wr_cell_cursor;

wr_cell_cursor wr_cells_open(const wr_syntax *syntax, const wr_record *record);
bool wr_cells_next(wr_cell_cursor *cursor);

// An empty cell, or JSON's null: NULL in a column of any type.
static inline bool wr_cell_is_null(const wr_syntax *syntax, wr_str cell) {
    return !cell.size || (wr_syntax_is_json(syntax) && cell.data[0] == 'n');
}

// Whether it is one quoted cell of CSV, in which every other quote is doubled.
bool wr_cell_is_well_quoted(wr_str cell);

static inline bool wr_cell_is_quoted(const wr_syntax *syntax, wr_str cell) {
    if (cell.size < 2 || cell.data[0] != '"') return false;
    return syntax->quoting == WR_QUOTES_USUAL ||
           (syntax->quoting == WR_QUOTES_WHOLE_CELLS && wr_cell_is_well_quoted(cell));
}

// Without its quotes, but with its escapes.
static inline wr_str wr_cell_inside(const wr_syntax *syntax, wr_str cell) {
    return wr_cell_is_quoted(syntax, cell) ? (wr_str){cell.data + 1, cell.size - 2} : cell;
}

// What the cell says. It is written to `scratch`, replacing what was there, only if it has
// escapes; if that fails, `scratch` shows it and the result is empty.
wr_str wr_cell_text(const wr_syntax *syntax, wr_str cell, wr_buffer *scratch);

// The name of the column that a key stands for. Uses `scratch` in the same way.
wr_str wr_key_name(const wr_syntax *syntax, wr_str key, wr_buffer *scratch);

#endif
