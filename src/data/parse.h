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

// ISO 8601. A time with no offset is in `zone`.
WR_MUST_USE bool wr_parse_timestamp(wr_str text, const wr_zone *zone, int64_t *out);

// '5 seconds', '1 day 02:30:00', '1.5h', '250ms', 'PT5S', and whatever Weir prints.
WR_MUST_USE bool wr_parse_interval(wr_str text, wr_interval *out);

#endif
