// The rows of JSON that is not cut into lines: the elements of an array, or objects that follow
// each other.
//
// A record starts at the last byte of what came before it: the array's '[', or the '}' of the
// previous row. So a row is complete as soon as its own '}' has arrived, yet a byte is always left
// by which the end of the input is noticed, and a position is all that a reader needs to know.
#ifndef WR_JSON_ROWS_H
#define WR_JSON_ROWS_H

#include "format/record.h"
#include "json/scan.h"

// The '{' of the record at `at`, if it is where it should be; else NULL.
static inline const char *wr_json_row_start(const wr_syntax *syntax, const char *at,
                                            const char *end) {
    const bool follows_row = *at == '}';
    at = wr_json_skip_space(at + (follows_row || (syntax->in_array && *at == '[')), end);
    if (at < end && *at == ',') {
        at = wr_json_skip_space(at + 1, end);
    } else if (follows_row && syntax->in_array) {
        return NULL;
    }
    return at < end && *at == '{' ? at : NULL;
}

// As wr_record_at. The array's end is a blank record that lasts to the end of the input.
wr_record wr_json_row_at(const wr_syntax *syntax, const char *at, const char *end);

// The same for text that starts with the row itself.
wr_record wr_json_row_of(const wr_syntax *syntax, wr_str text);

// As wr_record_guess_start and wr_record_safe_start.
size_t wr_json_rows_guess_start(const wr_syntax *syntax, const char *bytes, size_t size);
size_t wr_json_rows_safe_start(const wr_syntax *syntax, const char *bytes, size_t size);

// Stands for the first key of the object at `at`, which may be cut off. 0 if there is none.
uint64_t wr_json_first_key_hash(const char *at, const char *end);

// Reads `"key":` and the space around it. Returns where the value starts, or NULL.
const char *wr_json_take_key(const char *at, const char *end, wr_str *key);

#endif
