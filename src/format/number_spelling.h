// Numbers as countries and spreadsheets write them: 1.234,5 and 1,234.5, 1 234, (7.5) and 7.5-.
#ifndef WR_NUMBER_SPELLING_H
#define WR_NUMBER_SPELLING_H

#include "base/text.h"

// What marks the decimals of a column. The other mark then groups thousands. Only a "lone" mark,
// with one to three digits before it and three after, could be either.
typedef enum {
    WR_POINT_ASSUMED, // nothing shows it, so 1.234 has decimals, but 1,234 is not read
    WR_POINT,
    WR_COMMA,
    WR_MARK_IN_DOUBT, // neither of those two is read, and any other number as it must be
} wr_decimal_mark;

// A number rewritten for the parsers of data/parse.h.
typedef struct {
    char text[80];
    size_t size;
    bool has_mark;   // a point or a comma, in either role
    bool is_whole;   // it has no decimals and no exponent
    bool is_dressed; // it might as well be a code: (7), 7-, 555 123 456 or 192.168.100.200
} wr_plain_number;

static inline wr_str wr_plain_number_text(const wr_plain_number *number) {
    return (wr_str){number->text, number->size};
}

// False unless the text is a number in which `decimal`, a point or a comma, marks the decimals.
WR_MUST_USE bool wr_number_rewrite(wr_str text, char decimal, wr_plain_number *out);

// The text's lone mark, or 0.
char wr_number_lone_mark(wr_str text);

// The text as the parsers take it, which may be written in `room`; empty if this column cannot
// have such a number. Any text that has no marks and is not understood is left as it is.
wr_str wr_number_as_plain(wr_str text, wr_decimal_mark mark, wr_plain_number *room);

// A quick look through many rows for a number such as 3,5 or 1.234.567. It errs toward yes.
bool wr_text_may_hold_local_number(wr_str text, bool comma_needs_quotes);

// Whether a plain number stands for a code: it has leading zeros, or is an integer past 64 bits.
bool wr_number_is_code(wr_str text);

#endif
