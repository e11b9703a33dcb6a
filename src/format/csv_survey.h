// The first records of a table, as one delimiter would cut them, and what they look like. The
// search for a CSV's separator, title and header works on these.
#ifndef WR_CSV_SURVEY_H
#define WR_CSV_SURVEY_H

#include "format/dialect.h"

// In order of preference when two fit equally: a comma is the likeliest to be part of a value.
#define WR_USUAL_DELIMITERS "\t;|,"

enum { WR_SURVEY_ROWS = 40 };

typedef struct {
    wr_syntax syntax; // cell_count is that of the first
    wr_record records[WR_SURVEY_ROWS];
    uint32_t count; // at least 1, but the first may be unfinished
} wr_survey;

// `table` is not empty.
void wr_survey_take(wr_syntax syntax, char delimiter, wr_str table, bool at_end, wr_survey *out);

static inline bool wr_record_has_cells(const wr_record *record) {
    return record->state == WR_RECORD_SOUND || record->state == WR_RECORD_RAGGED;
}

// How many of the records from this one on have so many cells.
uint32_t wr_survey_count_rows(const wr_survey *rows, uint32_t from, uint32_t cell_count);

// How many of the names a record has.
uint32_t wr_record_count_names(const wr_syntax *syntax, const wr_record *record,
                               const wr_names *names);

// The delimiter that suits a table best. Without a header, only the number of names counts.
char wr_survey_choose_delimiter(const wr_dialect *dialect, bool at_end, const wr_names *expected);

// Whether these are the looks of text, and of any other type.
bool wr_looks_like_word(unsigned looks);
bool wr_looks_like_value(unsigned looks);

typedef struct {
    uint32_t words, values;
} wr_cell_tally;

wr_cell_tally wr_record_tally(const wr_syntax *syntax, const wr_record *record);

// Tallies the cells of a record that have mostly values below them, in the rows from `from` on.
wr_cell_tally wr_survey_tally_above_values(const wr_survey *rows, const wr_record *record,
                                           uint32_t from);

#endif
