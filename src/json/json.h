// JSON held as text. wr_json_skip checks it once, where it enters; the other functions take
// text that has passed, without surrounding space, and read no byte outside it.
#ifndef WR_JSON_H
#define WR_JSON_H

#include "base/buffer.h"

typedef enum {
    WR_JSON_NULL,
    WR_JSON_BOOLEAN,
    WR_JSON_NUMBER,
    WR_JSON_STRING,
    WR_JSON_ARRAY,
    WR_JSON_OBJECT,
} wr_json_kind;

// Checks the value that starts at `at`, its UTF-8 included, and returns its end. If it is
// broken or nests too deep, returns NULL and points *problem at a static phrase.
const char *wr_json_skip(const char *at, const char *end, uint32_t max_nesting,
                         const char **problem);

// NULL if `text` is one value, with or without space around it; else a phrase as above.
const char *wr_json_problem(wr_str text, uint32_t max_nesting);

// Whether the problem is only that the text ends too soon.
bool wr_json_is_cut_off(const char *problem);

wr_json_kind wr_json_kind_of(wr_str json);

// Walks the members of an object or the elements of an array.
typedef struct {
    const char *at, *end;
    bool object;
} wr_json_cursor;

wr_json_cursor wr_json_open(wr_str container);

// *key is the member's name as a JSON string, quotes and all; for an array it is empty.
bool wr_json_next(wr_json_cursor *cursor, wr_str *key, wr_str *value);

// Each is false if `json` is of another kind or has no such part. With `any_case`, a name that
// differs in letter case will do if none is exact. Of repeated names the last counts, as in
// PostgreSQL. A negative index counts from the end.
bool wr_json_member(wr_str json, wr_str name, bool any_case, wr_str *out);
bool wr_json_element(wr_str json, int64_t index, wr_str *out);

// Writes the text of a JSON string to `out`, which has room for string.size bytes, and returns
// its length. Half a surrogate pair becomes U+FFFD.
size_t wr_json_unquote(wr_str string, char *out);

// Appends text as a JSON string. Broken UTF-8 becomes U+FFFD.
void wr_json_quote(wr_buffer *out, wr_str text);

// Appends a value without the space between its tokens, so that it fits on one line.
void wr_json_compact(wr_buffer *out, wr_str json);

#endif
