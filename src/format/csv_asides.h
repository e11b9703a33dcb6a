// Lines among the rows of a CSV that may hold no data. A clean file may have rows that look the
// same, so most are passed over only with tidy = true, and none in silence: a reader records each
// kind that it passes.
#ifndef WR_CSV_ASIDES_H
#define WR_CSV_ASIDES_H

#include "format/csv_survey.h"

// Sets the asides and the suspects of a dialect that is otherwise complete, or else clears `known`.
// `top` starts at its first line. False if memory ran out.
WR_MUST_USE bool wr_csv_find_asides(const wr_reading *reading, const wr_sample *sample,
                                    const wr_survey *top, wr_arena *arena, wr_dialect *dialect);

// Refuses an input that very probably has totals or units, which would be read as a row. A cell
// that does not fit its `declared` column is left to the readers.
WR_MUST_USE wr_status wr_csv_check_suspects(const wr_reading *reading, const wr_dialect *dialect,
                                            wr_schema declared, wr_error *err);

// How much of `rows` comes before the lines that are passed over if the input ends with them.
size_t wr_csv_size_before_ending(const wr_syntax *syntax, wr_str rows);

bool wr_text_is_unit(wr_str text);

// ---- csv_totals.c

bool wr_text_is_totals_label(wr_str text);

// The first cell that is filled, if it is a word for totals and the line has numbers and no times.
// Otherwise WR_NONE.
uint32_t wr_csv_find_totals_label(const wr_syntax *syntax, wr_str line);

// Compares a last line that has such a label with the other rows. False if memory ran out.
WR_MUST_USE bool wr_csv_weigh_totals(wr_sample_cursor rows, wr_pool *pool, wr_totals *totals);

#endif
