// Values to text, for casts, writers and messages alike. None of it depends on the locale.
#ifndef WR_PRINT_H
#define WR_PRINT_H

#include "base/buffer.h"
#include "data/type.h"

// The room that any of these needs; they may scribble on all of it.
enum { WR_PRINT_MAX = 80 };

// Each returns the end of what it wrote, and adds no NUL.
char *wr_print_boolean(char *out, bool value);
char *wr_print_bigint(char *out, int64_t value);
char *wr_print_decimal(char *out, wr_i128 value, uint8_t scale);
char *wr_print_interval(char *out, wr_interval value); // 1 year 2 months -3 days 04:05:06.5

// The shortest text that reads back the same, and as a double: 2.0, 0.0001, 1e-05, 1.5e+16, NaN,
// -Infinity.
char *wr_print_double(char *out, double value);

// These two take any value. Years run on past 9999, and back through 0000 to -0001.
char *wr_print_date(char *out, int64_t days);
char *wr_print_timestamp(char *out, int64_t micros); // 2024-03-01T12:00:00.500Z

// Any value that is neither NULL nor held as text.
char *wr_print_fixed(char *out, const wr_value *value);

// As CAST(value AS TEXT) gives it; NULL as "NULL".
void wr_print_value(wr_buffer *out, const wr_value *value);

// As a JSON value: numbers, booleans and JSON bare, NULL as null, all else as a string,
// NaN and the infinities too. It holds no line break.
void wr_print_json(wr_buffer *out, const wr_value *value);

#endif
