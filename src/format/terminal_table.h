// Rows as aligned columns, for a person at a terminal. Rows wait until the next flush, so that
// the first of them choose the widths; a later, wider value widens its column from there on.
// Nothing is cut short, and no character that would command the terminal gets through.
//
// On a screen of known width, the heading is repeated whenever the columns move, long text wraps
// within its column, and if that is not enough, each row becomes a list of names and values.
#ifndef WR_TERMINAL_TABLE_H
#define WR_TERMINAL_TABLE_H

#include "base/codec.h"
#include "data/batch.h"

typedef struct {
    uint32_t width; // of the screen, in cells; 0 if there is none
    bool color;
} wr_table_style;

typedef struct wr_terminal_table wr_terminal_table;

// Borrows the schema.
WR_MUST_USE wr_terminal_table *wr_terminal_table_create(wr_schema schema, wr_table_style style,
                                                        wr_budget *budget);
void wr_terminal_table_destroy(wr_terminal_table *table); // accepts NULL

// Copies the live rows. False if memory ran out.
WR_MUST_USE bool wr_terminal_table_add(wr_terminal_table *table, const wr_batch *batch);

// Likewise, of one row in wr_row_encode()'s form.
WR_MUST_USE bool wr_terminal_table_add_encoded(wr_terminal_table *table, const char *row);

void wr_terminal_table_resize(wr_terminal_table *table, uint32_t width);

// Appends the waiting rows, after the heading if that is still to come. With `last`, a table
// that never had a row gets its heading too.
void wr_terminal_table_flush(wr_terminal_table *table, bool last, wr_buffer *out);

// Appends the heading and the waiting rows, one line each: what does not fit the screen is cut off.
// Returns how many columns it shows.
uint32_t wr_terminal_table_flush_cut(wr_terminal_table *table, wr_buffer *out);

// The widths, so that another table can go on below this one's rows, with no heading.
void wr_terminal_table_save(const wr_terminal_table *table, wr_buffer *out);
void wr_terminal_table_restore(wr_terminal_table *table, wr_cursor *in);

#endif
