// The separator and the header of a CSV input.
#ifndef WR_CSV_HEADER_H
#define WR_CSV_HEADER_H

#include "format/dialect.h"

// Completes a dialect whose `table` is set and not empty.
WR_MUST_USE wr_status wr_csv_detect(const wr_reading *reading, const wr_sample *sample,
                                    wr_schema expected, wr_arena *arena, wr_dialect *dialect,
                                    wr_error *err);

// Refuses an input whose first line seems to be a title or a row. For use when the names that it
// holds cannot vouch for it.
WR_MUST_USE wr_status wr_csv_check_header(const wr_reading *reading, const wr_sample *sample,
                                          const wr_dialect *dialect, wr_error *err);

#endif
