// The first records of a table, as one delimiter would cut them, and what they look like. The
// search for a CSV's separator, title and header works on these.
#ifndef WR_CSV_SURVEY_H
#define WR_CSV_SURVEY_H

#include "format/dialect.h"

// In order of preference: a comma is the likeliest to be part of a value.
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

// Whether every line has spaces beside its separators, as in "id, name" or an aligned table.
bool wr_survey_is_padded(const wr_survey *rows);

// What a cell says, without quotes or spaces around it, but with its escapes.
static inline wr_str wr_csv_cell_content(const wr_syntax *syntax, wr_str cell) {
    return wr_str_trim(wr_cell_inside(syntax, wr_str_trim(cell)));
}

static inline bool wr_record_ends_in_separator(const wr_syntax *syntax, const wr_record *record) {
    return record->text.size && record->text.data[record->text.size - 1] == syntax->delimiter;
}

static inline bool wr_text_is_comment(wr_str text) {
    return text.size >= 2 && (text.data[0] == '#' || !memcmp(text.data, "//", 2));
}

// In any letter case.
bool wr_text_is_among(wr_str text, const char *const *words, size_t count);

// Whether these are the looks of text, and of any other type. NaN is neither, like NULL.
bool wr_looks_like_word(unsigned looks);
bool wr_looks_like_value(unsigned looks);

typedef struct {
    uint32_t words, values;
    uint32_t names; // words unlike the marks for missing values, which repeat or start with a sign
    wr_str last_name;
} wr_cell_tally;

wr_cell_tally wr_record_tally(const wr_syntax *syntax, const wr_record *record);

// Tallies the cells of a record that have mostly values below them, in the rows from `from` on.
wr_cell_tally wr_survey_tally_above_values(const wr_survey *rows, const wr_record *record,
                                           uint32_t from);

#endif
