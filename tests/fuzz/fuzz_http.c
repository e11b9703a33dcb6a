// The head of an HTTP request, the escapes of its URL, and the line before a chunk.
#include "fuzz.h"
#include "server/http_head.h"

static void check_part(wr_str part, wr_str whole) {
    if (!part.size) return;
    REQUIRE(part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
    REQUIRE(!memchr(part.data, '\r', part.size) && !memchr(part.data, '\n', part.size));
    REQUIRE(!memchr(part.data, '\0', part.size));

    wr_buffer text = {0};
    if (wr_http_unescape(part, true, &text))
        REQUIRE(text.size <= part.size && strlen(wr_buffer_text(&text)) == text.size);
    wr_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const wr_str input = {(const char *)data, size};
    const wr_str text = {input.data, wr_http_head_size(input, 0)};
    size_t found = 0;
    for (size_t i = 0; i < size && !found; i++)
        found = wr_http_head_size((wr_str){input.data, i + 1}, i);
    REQUIRE(found == text.size);

    wr_http_head head;
    const char *problem = NULL;
    if (wr_http_head_parse(text, &head, &problem)) {
        REQUIRE(problem);
        return 0;
    }
    REQUIRE(head.method.size && head.path.size && !(head.is_chunked && head.length));
    const wr_str parts[] = {head.method, head.path,          head.query,          head.host,
                            head.origin, head.authorization, head.idempotency_key};
    for (size_t i = 0; i < WR_COUNT(parts); i++) check_part(parts[i], text);

    wr_str body = {input.data + text.size, size - text.size};
    const wr_str line = wr_http_cut(&body, '\r');
    uint64_t chunk_size;
    if (wr_http_chunk_size(line, &chunk_size)) check_part(line, input);
    return 0;
}
