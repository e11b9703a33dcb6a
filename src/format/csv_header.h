// The separator and the header of a CSV input.
#ifndef WR_CSV_HEADER_H
#define WR_CSV_HEADER_H

#include "format/csv_survey.h"

// Completes a dialect whose `table` is set and not empty.
WR_MUST_USE wr_status wr_csv_detect(const wr_reading *reading, const wr_sample *sample,
                                    wr_schema expected, wr_arena *arena, wr_dialect *dialect,
                                    wr_error *err);

// Refuses an input whose first line seems to be a title or a row. For use when the names that it
// holds cannot vouch for it.
WR_MUST_USE wr_status wr_csv_check_header(const wr_reading *reading, const wr_sample *sample,
                                          const wr_dialect *dialect, wr_error *err);

// Whether the first lines of a dialect's table all have the same several cells, by CSV's quotes and
// a delimiter other than the tab.
bool wr_csv_is_table_without_tabs(const wr_dialect *dialect, bool at_end);

// Two steps of wr_csv_detect.

typedef struct {
    char best;
    char rival; // that suits the table as well, or 0
} wr_delimiter_choice;

// Without a header, only the number of names counts.
wr_delimiter_choice wr_csv_choose_delimiter(const wr_dialect *dialect, bool at_end,
                                            const wr_names *expected);

// Where in the dialect's table the header starts, or NULL if it may be yet to come. The dialect has
// the delimiter that suits its first line.
const char *wr_csv_find_header(const wr_dialect *dialect, bool at_end, bool delimiter_is_given,
                               const wr_names *expected);

#endif
