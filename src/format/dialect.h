// What the first lines of an input say about it: format, separator, header and first row.
// Whatever cannot be read rightly is refused here, by its cause.
#ifndef WR_DIALECT_H
#define WR_DIALECT_H

#include "base/names.h"
#include "format/layout.h"
#include "format/record.h"

// A last row of CSV that starts with a word such as Total.
typedef struct {
    wr_str line;          // empty if there is none
    uint32_t label;       // the cell with that word
    bool is_among_values; // the cells above that one hold numbers or times
    bool adds_up;         // in every number that it has
    bool is_unchecked;    // the input is too long to add up
} wr_totals;

typedef struct {
    bool known; // false if the head is too short to tell
    bool empty; // the input ends before any header or row
    wr_syntax syntax;
    uint64_t first_byte, first_line; // of the rows

    const wr_field *fields; // for each cell, if the format names them; else NULL

    // For CSV. Where there are `fields`, the last three are set too.
    bool has_header;
    wr_str table;          // the head, from the first line that is neither skipped nor blank
    uint64_t table_line;   // that line's number
    uint64_t title_lines;  // how many of those above it were found to be a title
    wr_str title;          // the first of them
    const wr_str *headers; // for each cell, as written
    const wr_str *names;   // the same, made distinct and never empty
    wr_names cells;        // by name

    // Lines of CSV that are rows, unless the option tidy says otherwise.
    wr_str suspected_units;
    wr_totals suspected_totals;
    bool ends_in_null_rows;
    bool may_end_in_totals; // that the sample does not reach
} wr_dialect;

// The columns of `expected`, which may have none, help to choose the separator.
WR_MUST_USE wr_status wr_dialect_detect(const wr_reading *reading, const wr_sample *sample,
                                        wr_schema expected, wr_arena *arena, wr_dialect *out,
                                        wr_error *err);

// The records of a sample: those of the head, then of the middle, then of the tail.
typedef struct {
    const wr_syntax *syntax;
    wr_str parts[3];
    size_t part;
    bool head_is_all;
} wr_sample_cursor;

wr_sample_cursor wr_sample_open(const wr_dialect *dialect, const wr_sample *sample);
bool wr_sample_next(wr_sample_cursor *cursor, wr_record *out);

// Adds the input's name and a line to the error, and returns WR_BAD_ROW.
wr_status wr_reading_blame(const wr_reading *reading, uint64_t line, wr_error *err);

// Returns the status of reading a CSV. If that is a refusal, and the input may be no CSV at all,
// it adds the option for that to the hint.
wr_status wr_offer_lines(const wr_syntax *syntax, wr_status status, wr_error *err);

// Refuses more columns than the limit allows.
WR_MUST_USE wr_status wr_reading_check_width(const wr_reading *reading, size_t column_count,
                                             wr_error *err);

#endif
