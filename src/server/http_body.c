// A request's body: its length or chunks, and gzip. It is read whole before any of it is used, so a
// slow client holds up no other writer.
#include "server/http_exchange.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16, LINE_BYTES_MAX = 4096, GZIP_WINDOW = MAX_WBITS + 16 };

typedef struct {
    wr_exchange *x;
    wr_buffer *body;
    size_t used;         // of the input
    uint64_t sent_bytes; // of the body, as it came
    int64_t deadline_ms;
    z_stream *gzip; // or NULL
    bool is_gzip_whole;
} body_reader;

static bool refuse_size(wr_exchange *x, const char *when) {
    return wr_http_refuse(
        x, 413, "54000", "Send it in parts. The server's --max-body-size raises the limit.",
        "the body is larger than %s%s", wr_size_name(x->limits->body_bytes).text, when);
}

static bool refuse_form(wr_exchange *x, const char *problem) {
    return wr_http_refuse(x, 400, "08P01", NULL, "%s", problem);
}

static void drop_used(body_reader *reader) {
    wr_buffer *input = reader->x->input;
    input->size -= reader->used;
    if (input->size) memmove(input->data, input->data + reader->used, input->size);
    reader->used = 0;
}

// Each byte earns a millisecond, up to the whole timeout, so a trickle runs out as silence does.
static bool receive(body_reader *reader) {
    wr_exchange *x = reader->x;
    drop_used(reader);
    char *room = wr_buffer_reserve(x->input, BLOCK_BYTES);
    if (!room) return wr_http_refuse_memory(x);
    size_t size;
    const int64_t left_ms = WR_MAX(reader->deadline_ms - wr_link_clock_ms(), 0);
    const wr_link_status status =
        wr_link_read(&x->connection->link, room, BLOCK_BYTES, left_ms, &size);
    x->input->size += size;
    reader->deadline_ms = WR_MIN(reader->deadline_ms + (int64_t)size,
                                 wr_link_clock_ms() + (int64_t)x->limits->client_ms);
    if (wr_server_is_stopping(x->connection->server)) return wr_http_refuse_stopping(x);
    if (status == WR_LINK_CLOSED) return refuse_form(x, "the body is cut short");
    return status == WR_LINK_OK ||
           wr_http_refuse(x, 408, "57014", "The server's --client-timeout allows more time.",
                          "the request's body came too slowly");
}

static wr_str unused(const body_reader *reader) {
    const wr_buffer *input = reader->x->input;
    return (wr_str){input->data + reader->used, input->size - reader->used};
}

// Members may follow one another, as they do in files that were joined.
static bool inflate_more(body_reader *reader, wr_str bytes) {
    z_stream *gzip = reader->gzip;
    gzip->next_in = (const Bytef *)bytes.data;
    gzip->avail_in = (uInt)bytes.size;
    do {
        if (reader->is_gzip_whole) inflateReset(gzip);
        Bytef block[BLOCK_BYTES];
        gzip->next_out = block;
        gzip->avail_out = sizeof block;
        const int code = inflate(gzip, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR) return wr_http_refuse_memory(reader->x);
        if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
            return refuse_form(reader->x, "the body is not valid gzip");
        reader->is_gzip_whole = code == Z_STREAM_END;
        const size_t size = sizeof block - gzip->avail_out;
        if (size > reader->x->limits->body_bytes - reader->body->size)
            return refuse_size(reader->x, " once it is inflated");
        wr_buffer_add(reader->body, (wr_str){(const char *)block, size});
        if (reader->body->failed) return wr_http_refuse_memory(reader->x);
    } while (gzip->avail_in || (!gzip->avail_out && !reader->is_gzip_whole));
    return true;
}

static bool read_bytes(body_reader *reader, uint64_t size) {
    if (size > reader->x->limits->body_bytes - reader->sent_bytes)
        return refuse_size(reader->x, "");
    reader->sent_bytes += size;
    while (size) {
        if (!unused(reader).size && !receive(reader)) return false;
        const wr_str bytes = {unused(reader).data, WR_MIN(unused(reader).size, size)};
        reader->used += bytes.size;
        size -= bytes.size;
        if (reader->gzip && !inflate_more(reader, bytes)) return false;
        if (!reader->gzip) wr_buffer_add(reader->body, bytes);
        if (reader->body->failed) return wr_http_refuse_memory(reader->x);
    }
    return true;
}

static bool read_line(body_reader *reader, wr_str *line) {
    for (;;) {
        const wr_str rest = unused(reader);
        const char *end = memchr(rest.data, '\n', WR_MIN(rest.size, LINE_BYTES_MAX));
        if (end && end > rest.data && end[-1] == '\r') {
            *line = (wr_str){rest.data, (size_t)(end - rest.data) - 1};
            reader->used += line->size + 2;
            return true;
        }
        if (end || rest.size >= LINE_BYTES_MAX)
            return refuse_form(reader->x, "a line between the body's chunks does not end in CRLF");
        if (!receive(reader)) return false;
    }
}

static bool read_chunks(body_reader *reader) {
    wr_str line = {0};
    for (uint64_t size;;) {
        if (!read_line(reader, &line)) return false;
        if (!wr_http_chunk_size(line, &size))
            return refuse_form(reader->x, "a chunk's size is not a hexadecimal number");
        if (!size) break;
        if (!read_bytes(reader, size) || !read_line(reader, &line)) return false;
        if (line.size) return refuse_form(reader->x, "a chunk is longer than its size");
    }
    for (size_t trailer_bytes = 0; line.size; trailer_bytes += line.size) {
        if (trailer_bytes > reader->x->limits->header_bytes)
            return refuse_form(reader->x, "the body's trailers are too long");
        if (!read_line(reader, &line)) return false;
    }
    return true;
}

static bool invite(wr_exchange *x) {
    if (!x->head.expect.size || x->head.is_old) return true;
    if (!wr_http_is(x->head.expect, "100-continue"))
        return wr_http_refuse(x, 417, "08P01", NULL, "the only Expect is 100-continue");
    const wr_str line = WR_STR("HTTP/1.1 100 Continue\r\n\r\n");
    return wr_link_write(&x->connection->link, line.data, line.size,
                         (int64_t)x->limits->client_ms) == WR_LINK_OK ||
           refuse_form(x, "the body is cut short");
}

bool wr_http_read_body(wr_exchange *x, wr_buffer *body) {
    const wr_str encoding = x->head.content_encoding;
    const bool is_gzip = wr_http_is(encoding, "gzip") || wr_http_is(encoding, "x-gzip");
    if (!is_gzip && encoding.size && !wr_http_is(encoding, "identity")) {
        return wr_http_refuse(x, 415, "0A000", "Use gzip, or none.",
                              "the Content-Encoding %s is not supported", wr_quote(encoding).text);
    }
    if (x->head.length > x->limits->body_bytes) return refuse_size(x, "");
    if (!invite(x)) return false;

    z_stream gzip = {0};
    if (is_gzip && inflateInit2(&gzip, GZIP_WINDOW) != Z_OK) return wr_http_refuse_memory(x);
    body_reader reader = {x, body, .gzip = is_gzip ? &gzip : NULL,
                          .deadline_ms = wr_link_clock_ms() + (int64_t)x->limits->client_ms};
    const bool is_read =
        x->head.is_chunked ? read_chunks(&reader) : read_bytes(&reader, x->head.length);
    drop_used(&reader);
    if (is_gzip) inflateEnd(&gzip);
    if (!is_read) return false;
    x->has_unread_body = false;
    if (is_gzip && !reader.is_gzip_whole) return refuse_form(x, "the body's gzip is cut short");
    if (!wr_buffer_text(body)) return wr_http_refuse_memory(x);
    return !wr_str_starts_with(wr_buffer_str(body), WR_STR("\x1F\x8B")) ||
           wr_http_refuse(x, 415, "0A000", "Add the header Content-Encoding: gzip.",
                          "the body is compressed");
}
