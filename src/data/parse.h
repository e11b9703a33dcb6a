// Text to values, for casts and readers alike. None of it depends on the locale.
#ifndef WR_PARSE_H
#define WR_PARSE_H

#include "base/zone.h"
#include "data/type.h"

// Each takes text without surrounding spaces, reads no byte outside it, and returns false
// unless all of it is a value of the type, in range.
WR_MUST_USE bool wr_parse_boolean(wr_str text, uint8_t *out);
WR_MUST_USE bool wr_parse_bigint(wr_str text, int64_t *out);
WR_MUST_USE bool wr_parse_double(wr_str text, double *out); // correctly rounded
WR_MUST_USE bool wr_parse_date(wr_str text, int64_t *out);

// Extra decimals round half away from zero; *rounded says whether any digit was lost.
WR_MUST_USE bool wr_parse_decimal(wr_str text, wr_type type, wr_i128 *out, bool *rounded);

// ISO 8601, or a date alone. A time with no offset is in `zone`. Rounds to microseconds.
WR_MUST_USE bool wr_parse_timestamp(wr_str text, const wr_zone *zone, int64_t *out);

// What may follow a time of day: 'Z', ' UTC', '+05', '-0330', '+05:30'. Microseconds east.
WR_MUST_USE bool wr_parse_utc_offset(wr_str text, int64_t *out);

// '5 seconds', '1 day 02:30:00', '1.5h', '250ms', 'PT5S', and whatever Weir prints.
WR_MUST_USE bool wr_parse_interval(wr_str text, wr_interval *out);

static inline bool wr_is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Whether `text` is `word`, which is in lower case, but for the case of ASCII letters.
bool wr_is_word(wr_str text, const char *word);

// 10^0 to 10^19.
extern const uint64_t wr_powers_of_ten[20];

// digits * 10^exponent, correctly rounded. The exponent is at most WR_EXACT_EXPONENT_MAX either
// way, since 5^27 is the last power that fits in a word.
enum { WR_EXACT_EXPONENT_MAX = 27 };
double wr_double_from_digits(uint64_t digits, int exponent);

#endif
