// What a cell looks like, and which type suits a set of looks.
#ifndef WR_LOOK_H
#define WR_LOOK_H

#include "data/type.h"
#include "format/record.h"

// Bits, so that a column's looks can be gathered in one word. NULL has none.
enum {
    WR_LOOKS_BOOLEAN = 1 << 0,
    WR_LOOKS_INTEGER = 1 << 1,
    WR_LOOKS_REAL = 1 << 2,
    WR_LOOKS_NOT_FINITE = 1 << 3, // NaN or Infinity, which may also be words
    WR_LOOKS_DATE = 1 << 4,
    WR_LOOKS_TIMESTAMP = 1 << 5,
    WR_LOOKS_NESTED = 1 << 6,
    WR_LOOKS_TEXT = 1 << 7,

    // Spellings that cannot be read yet. Their columns still get the type, so that a query which
    // uses one stops, where text would compare and sort wrongly in silence.
    WR_LOOKS_LOCAL_NUMBER = 1 << 8,    // 3,5 or 1,234.5
    WR_LOOKS_LOCAL_TIME = 1 << 9,      // 03/04/2024 or 1 Mar 2024
    WR_LOOKS_DRESSED_NUMBER = 1 << 10, // (7.5), 7.5- or 1 234; only beside plain numbers
};

enum { WR_LOOKS_ODD_NUMBER = WR_LOOKS_LOCAL_NUMBER | WR_LOOKS_DRESSED_NUMBER };

// Whether the cell is NULL in a column that is not text.
bool wr_cell_is_absent(const wr_syntax *syntax, wr_str cell);

unsigned wr_cell_looks(const wr_syntax *syntax, wr_str cell);

// Whether a number stands for a code: it has leading zeros, or is an integer past 64 bits.
bool wr_number_is_code(wr_str text);

wr_kind wr_kind_for_looks(unsigned looks);

// The narrowest kind that holds both the values of `kind` and one with these looks.
wr_kind wr_kind_widened(wr_kind kind, unsigned looks);

#endif
