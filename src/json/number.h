// Numbers as they are written, of any length: compared, added and respelled with no rounding.
#ifndef WR_JSON_NUMBER_H
#define WR_JSON_NUMBER_H

#include "base/buffer.h"

// It borrows its text. The digit in place p counts 10^p.
typedef struct {
    wr_str whole, fraction; // the digits before and after the point
    int64_t exponent;
    int64_t highest, lowest; // the places of the outermost digits that are not 0
    int sign;                // -1, 0 or 1
} wr_json_number;

// Reads a JSON number, or a string that holds one, as in " +07.50". False for anything else, and
// for an exponent of more than nine digits.
WR_MUST_USE bool wr_json_number_read(wr_str json, wr_json_number *out);

// Whether it is written with no digit more than `places` from the point.
bool wr_json_number_is_within(const wr_json_number *number, int64_t places);

int wr_json_number_compare(const wr_json_number *a, const wr_json_number *b);

// Appends the sum, with no exponent, and as many decimals as the term that has more.
void wr_json_number_add(wr_buffer *out, const wr_json_number *a, const wr_json_number *b);

// Appends the one spelling that all equal numbers have: 1.5, 100, 1e99.
void wr_json_number_respell(wr_buffer *out, const wr_json_number *number);

#endif
