// The line and the headers of an HTTP request. Whatever two programs might frame in different ways
// is refused.
#ifndef WR_HTTP_HEAD_H
#define WR_HTTP_HEAD_H

#include "base/buffer.h"

// The text is borrowed. A header that is absent has NULL for its data.
typedef struct {
    wr_str method, path, query;
    bool is_old; // HTTP/1.0
    bool closes, is_chunked;
    uint64_t length; // of a body that is not in chunks
    wr_str host, origin, referer, fetch_site, authorization;
    wr_str content_type, content_encoding, expect, idempotency_key;
} wr_http_head;

// The size of the head with its empty line, or 0 if that has not come. No earlier search found it
// in the first `searched` bytes.
size_t wr_http_head_size(wr_str text, size_t searched);

// Gives 0; or else a status, and a static phrase.
int wr_http_head_parse(wr_str text, wr_http_head *head, const char **problem);

// Reads the line before a chunk, without its CRLF.
bool wr_http_chunk_size(wr_str line, uint64_t *size);

// Appends the text with its %XX decoded, and in a query its + too. False for a bad escape or a NUL.
bool wr_http_unescape(wr_str text, bool is_query, wr_buffer *out);

// Takes from *text all that comes before the next separator, and drops that.
wr_str wr_http_cut(wr_str *text, char separator);

// In any letter case of ASCII.
bool wr_http_is(wr_str text, const char *word);

#endif
