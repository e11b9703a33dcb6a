// The messages of PostgreSQL's protocol 3.0, to and from bytes. Nothing here touches a socket, and
// what is parsed borrows the bytes that it came from.
#ifndef WR_PG_MESSAGE_H
#define WR_PG_MESSAGE_H

#include "base/codec.h"
#include "base/error.h"

// ---- Reading. Numbers are big-endian. A cursor that runs out turns bad, and gives zeros.

static inline uint64_t wr_pg_get(wr_cursor *in, size_t width) {
    const wr_str bytes = wr_get_span(in, width);
    uint64_t number = 0;
    for (size_t at = 0; at < bytes.size; at++) number = number << 8 | (uint8_t)bytes.data[at];
    return number;
}

// Text up to a NUL, which stays behind it.
wr_str wr_pg_get_string(wr_cursor *in);

// Bytes after their length. `data` is NULL for SQL's NULL.
wr_str wr_pg_get_value(wr_cursor *in);

// What a connection starts with: a request, or a protocol version, major in the upper half.
enum {
    WR_PG_VERSION = 3 << 16,
    WR_PG_CANCEL_REQUEST = 80877102,
    WR_PG_SSL_REQUEST = 80877103,
    WR_PG_GSS_REQUEST = 80877104,
};

typedef struct {
    uint32_t code;
    uint32_t id, secret; // of a request to cancel
    wr_cursor settings;  // of version 3: strings, a name and a value in turn, up to an empty name
} wr_pg_startup;

// Takes what follows the length.
WR_MUST_USE wr_status wr_pg_parse_startup(wr_str body, wr_pg_startup *out, wr_error *err);

// Format codes: none if all values are text, one for them all, or one for each.
typedef struct {
    const char *codes;
    uint32_t count;
} wr_pg_formats;

static inline bool wr_pg_is_binary(wr_pg_formats formats, size_t index) {
    return formats.count && formats.codes[formats.count == 1 ? 1 : 2 * index + 1];
}

// Which fields are set depends on the type.
typedef struct {
    char type;
    char target;      // Describe and Close: 'S' for a statement, 'P' for a portal
    wr_str name;      // of the statement for Parse, and else of the target or the portal
    wr_str statement; // Bind
    wr_str text;      // the SQL of Query and Parse, CopyFail's reason; all of CopyData and of 'p'
    uint32_t count;   // of `items`; or Execute's limit on rows, or 0
    wr_cursor items;  // Parse's type ids, or Bind's values
    wr_pg_formats item_formats, result_formats;
} wr_pg_message;

bool wr_pg_is_message_type(char type);

// Takes what follows the type and the length. The type has been set even if it fails.
WR_MUST_USE wr_status wr_pg_parse_message(char type, wr_str body, wr_pg_message *out,
                                          wr_error *err);

// Fails unless it is UTF-8 with no NUL.
WR_MUST_USE wr_status wr_pg_check_text(wr_str text, wr_error *err);

#define WR_PG_VIOLATION(err, ...) WR_FAIL_AS(err, WR_BAD_SCRIPT, "08P01", __VA_ARGS__)

// ---- Writing

static inline char *wr_pg_store(char *out, uint64_t number, size_t width) {
    const uint64_t turned = __builtin_bswap64(number << (64 - 8 * width));
    return (char *)memcpy(out, &turned, width) + width;
}

static inline void wr_pg_put(wr_buffer *out, uint64_t number, size_t width) {
    char *end = wr_buffer_reserve(out, width);
    if (!end) return;
    wr_pg_store(end, number, width);
    out->size += width;
}

static inline void wr_pg_put_string(wr_buffer *out, const char *text) {
    wr_buffer_add(out, (wr_str){text, strlen(text) + 1});
}

// Starts a message, and returns what wr_pg_end() needs to fill in its length.
static inline size_t wr_pg_begin(wr_buffer *out, char type) {
    wr_pg_put(out, (uint64_t)type << 32, 5);
    return out->size - 4;
}

static inline void wr_pg_end(wr_buffer *out, size_t start) {
    if (!out->failed) wr_pg_store(out->data + start, out->size - start, 4);
}

static inline void wr_pg_put_message(wr_buffer *out, char type, wr_str body) {
    const size_t start = wr_pg_begin(out, type);
    wr_buffer_add(out, body);
    wr_pg_end(out, start);
}

#endif
