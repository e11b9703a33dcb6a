// What a cell looks like, and which type suits a set of looks.
#ifndef WR_LOOK_H
#define WR_LOOK_H

#include "data/type.h"
#include "format/number_spelling.h"
#include "format/record.h"

// Bits, so that a column's looks can be gathered in one word. NULL has none.
enum {
    WR_LOOKS_BOOLEAN = 1 << 0,
    WR_LOOKS_INTEGER = 1 << 1,
    WR_LOOKS_REAL = 1 << 2,
    WR_LOOKS_NOT_FINITE = 1 << 3, // NaN or Infinity, which may also be words
    WR_LOOKS_DATE = 1 << 4,
    WR_LOOKS_TIMESTAMP = 1 << 5,
    WR_LOOKS_YEARLESS = 1 << 6, // Mar  1 12:00:00
    WR_LOOKS_NESTED = 1 << 7,
    WR_LOOKS_TEXT = 1 << 8,

    // Numbers that are integers or not, as the column's decimal mark has it.
    WR_LOOKS_LONE_POINT = 1 << 9,  // 1.234
    WR_LOOKS_LONE_COMMA = 1 << 10, // 1,234

    // The rest come with a number.
    WR_SHOWS_POINT = 1 << 11, // only this decimal mark can read it
    WR_SHOWS_COMMA = 1 << 12,
    WR_HAS_COMMA = 1 << 13,
    WR_HAS_GROUPS = 1 << 14,      // of thousands, and is no code
    WR_HAS_SHORT_START = 1 << 15, // 1,234,567, where a list would have items of one size
    WR_IS_NO_LIST = 1 << 16,      // 1,05 or 1,234.5
    WR_MAY_BE_CODE = 1 << 17,     // 555 123 456
    WR_EXCEEDS_DOUBLE = 1 << 18,  // an integer that it would round
};

enum {
    WR_LOOKS_NUMBER = WR_LOOKS_INTEGER | WR_LOOKS_REAL | WR_LOOKS_LONE_POINT | WR_LOOKS_LONE_COMMA,
    WR_SHOWS_MARK = WR_SHOWS_POINT | WR_SHOWS_COMMA,
    WR_NUMBER_TRAITS = WR_SHOWS_MARK | WR_HAS_COMMA | WR_HAS_GROUPS | WR_HAS_SHORT_START |
                       WR_IS_NO_LIST | WR_MAY_BE_CODE | WR_EXCEEDS_DOUBLE,
};

// Whether there is nothing but numbers and NULLs.
static inline bool wr_looks_are_numeric(unsigned looks) {
    return !(looks & ~(unsigned)(WR_LOOKS_NUMBER | WR_LOOKS_NOT_FINITE | WR_NUMBER_TRAITS));
}

// Whether the cell is NULL in a column that is not text.
bool wr_cell_is_absent(const wr_syntax *syntax, wr_str cell);

// A number in JSON has a point, whatever the strings of its column have.
static inline bool wr_cell_is_bare_json(const wr_syntax *syntax, wr_str cell) {
    return wr_syntax_is_json(syntax) && !wr_cell_is_quoted(syntax, cell);
}

typedef struct {
    char bytes[128];
} wr_short_text;

// What the cell says, without the spaces around it, if it is short enough to be a number or a
// time. A longer one keeps its escapes.
wr_str wr_cell_short_text(const wr_syntax *syntax, wr_str cell, wr_short_text *room);

unsigned wr_cell_looks(const wr_syntax *syntax, wr_str cell);

// The looks of a number, even of one that stands for a code; 0 for any other text.
unsigned wr_number_looks(wr_str text);

// $12.50, 12%, 3 kg, (7.5) or 7.5-, but not A320 or 3rd.
bool wr_text_is_number_with_unit(wr_str text);

// Whether its writer would use decimal commas freely, as they need no quotes there.
static inline bool wr_syntax_suits_commas(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_CSV && syntax->delimiter != ',';
}

// What a column with these looks shows to the others of its input.
unsigned wr_looks_shown_to_others(const wr_syntax *syntax, unsigned looks);

// The decimal mark of a column, by the option, else its own looks, else what the others show.
wr_decimal_mark wr_mark_for_looks(const wr_syntax *syntax, char option, unsigned looks,
                                  unsigned others);

// Whether a column's numbers might as well be lists, such as 1,2 and 101,102,103, or codes.
// Inference then leaves it as text.
bool wr_looks_may_be_lists(const wr_syntax *syntax, unsigned looks, wr_decimal_mark mark);
bool wr_looks_may_be_codes(unsigned looks);

// Turns lone marks into integers or reals.
unsigned wr_looks_with_mark(unsigned looks, wr_decimal_mark mark);

wr_kind wr_kind_for_looks(unsigned looks);

// The narrowest kind that holds both the values of `kind` and one with these looks.
wr_kind wr_kind_widened(wr_kind kind, unsigned looks);

#endif
