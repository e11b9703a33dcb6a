// Lays out paragraphs, tables and bars for a screen of some width. Whatever text it is given, none
// of it can command the terminal.
#ifndef WR_CLI_PROFILE_PAGE_H
#define WR_CLI_PROFILE_PAGE_H

#include "base/buffer.h"

typedef enum { WR_INK_PLAIN, WR_INK_BOLD, WR_INK_DIM, WR_INK_LOSS, WR_INK_SAFE } wr_ink;

enum { WR_PAGE_COLUMNS_MAX = 6, WR_PAGE_GAP = 2 };

// Start with the first three set.
typedef struct {
    wr_buffer *out;
    size_t width;
    bool color;
    wr_buffer draft; // the caller composes text here, and the next call takes it
    wr_buffer safe;
} wr_page;

void wr_page_close(wr_page *page); // passes any failure on to `out`

// Each ends its last line.
void wr_page_paragraph(wr_page *page, wr_ink ink);
void wr_page_line(wr_page *page, wr_ink ink); // never broken, so that it can be pasted

typedef struct {
    const char *heading;
    size_t width; // 0 to leave the column out
    bool left;
} wr_page_column;

// The cells that the draft would take. It is discarded.
size_t wr_page_measure(wr_page *page);

// Leaves out columns from the right, but not the first two, until the rest fit with `spare` cells
// left over. Gives how many are.
size_t wr_page_fit(const wr_page *page, wr_page_column *columns, size_t count, size_t spare);

// Text too wide for its column is cut short.
void wr_page_cell(wr_page *page, const wr_page_column *columns, size_t column, wr_ink ink);
void wr_page_headings(wr_page *page, const wr_page_column *columns, size_t count);

// Any share above 0 shows.
void wr_page_bar(wr_page *page, double share, size_t width);

#endif
