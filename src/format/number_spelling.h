// Numbers as countries and spreadsheets write them: 1.234,5 and 1,234.5, 1 234 and 1'234.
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

// What is settled for one column.
typedef struct {
    wr_decimal_mark mark;
    bool has_groups; // of thousands; without them, 555 123 456 and 101,102,103 are not read
} wr_number_spelling;

// A number rewritten for the parsers of data/parse.h.
typedef struct {
    char text[80];
    size_t size;
    bool has_mark;        // a point or a comma, in either role
    bool is_whole;        // it has no decimals and no exponent
    bool has_groups;      // of thousands
    bool has_short_start; // its first group is shorter than the others, which have three digits
    bool may_be_code;     // 555 123 456 or 192.168.100.200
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
wr_str wr_number_as_plain(wr_str text, wr_number_spelling spelling, wr_plain_number *room);

// Quick looks through many rows, which err toward yes: for a number such as 3,5, 1.234.567 or
// 1 234, and for one with groups of thousands.
bool wr_text_may_hold_local_number(wr_str text, bool comma_needs_quotes);
bool wr_text_may_hold_groups(wr_str text);

// Whether it is integers with commas between them, as 1,2 is and 1,05 is not.
bool wr_number_may_be_list(wr_str text);

// Whether a plain number stands for a code: it has leading zeros, or is an integer past 64 bits.
bool wr_number_is_code(wr_str text);

#endif
