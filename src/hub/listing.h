// The result of a statement that works out a few rows of text, all at once.
#ifndef WR_LISTING_H
#define WR_LISTING_H

#include "hub/statement.h"

// The instance of such a class. A cell that could not be added shows when rows are given.
typedef struct {
    weir_statement base;
    wr_arena arena;
    WR_ARRAY(wr_str) cells; // row after row
    size_t given;
    bool is_made, has_failed;
} wr_listing;

// True the first time that it is asked in a run.
bool wr_listing_starts(wr_listing *listing);

void wr_listing_add(wr_listing *listing, wr_str cell);           // copies it
void wr_listing_add_text(wr_listing *listing, const char *cell); // NULL is NULL

// The rest of a class's `next`. Every column is TEXT.
WR_MUST_USE wr_status wr_listing_give(wr_listing *listing, wr_schema columns, const char *tag,
                                      wr_batch **rows, bool *is_done, wr_error *err);

void wr_listing_reset(weir_statement *listing);

#define WR_TEXT_FIELD(name)                                                                        \
    {                                                                                              \
        {"" name, sizeof(name) - 1}, {                                                             \
            .kind = WR_TEXT                                                                        \
        }                                                                                          \
    }

#endif
