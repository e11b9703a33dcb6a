// A result that changes, for a person at a terminal: the sum of its changes, in order, drawn over
// and over in one place. Rows that a watermark has made final leave it, and are written above it
// as an ordinary table.
//
// After a frame the cursor rests on an empty line above it. Whatever the terminal echoes lands
// there, and erasing all below the cursor removes the frame even if its lines have been rewrapped.
#ifndef WR_LIVE_TABLE_H
#define WR_LIVE_TABLE_H

#include "format/terminal_table.h"

// Columns are counted without _op.
typedef struct {
    uint32_t column;
    bool descending, nulls_first;
} wr_live_term;

typedef struct {
    const wr_live_term *order; // ties go by the columns, from the left
    uint32_t order_count;
    bool starts_with_time; // the first term ascends, and has a watermark
} wr_live_layout;

typedef struct wr_live_table wr_live_table;

// Borrows the layout and the schema, whose first column is _op.
WR_MUST_USE wr_live_table *wr_live_table_create(wr_schema schema, const wr_live_layout *layout,
                                                wr_table_style style, wr_budget *budget);
void wr_live_table_destroy(wr_live_table *table); // accepts NULL

// False if memory ran out. Deletions of rows that are not there are only counted.
WR_MUST_USE bool wr_live_table_add(wr_live_table *table, const wr_batch *changes);

typedef struct {
    uint64_t rows; // in the result, the final ones included
    uint64_t absent;
} wr_live_counts;

wr_live_counts wr_live_table_counts(const wr_live_table *table);

// These append to `out`, and say there if memory ran out.

// Writes some of the rows whose time is before the watermark, or with `last`, some of any that are
// left. Returns whether there may be more.
bool wr_live_table_write_final(wr_live_table *table, int64_t watermark, bool last, uint32_t width,
                               wr_buffer *out);

// Draws as many rows as fit. With `stays`, the cursor goes on below them.
void wr_live_table_draw(wr_live_table *table, uint32_t width, uint32_t height, bool stays,
                        wr_buffer *out);

void wr_live_table_erase(wr_live_table *table, wr_buffer *out);

#endif
