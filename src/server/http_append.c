// POST /v1/streams/NAME.
#include "server/http_exchange.h"
#include "json/json.h"

enum { JSON_NESTING_MAX = 256, KEY_BYTES_MAX = 255, WRITE_BYTES = 1 << 20 };

typedef enum { UNTOLD, CSV, JSON_LINES, JSON } body_type;

static bool find_type(wr_exchange *x, body_type *type) {
    static const struct {
        const char *name;
        body_type type;
    } types[] = {
        {"", UNTOLD},
        {"text/plain", UNTOLD},
        {"application/octet-stream", UNTOLD},
        {"application/x-www-form-urlencoded", UNTOLD}, // as curl calls any body
        {"text/csv", CSV},
        {"application/csv", CSV},
        {"application/json", JSON},
        {"application/x-ndjson", JSON_LINES},
        {"application/ndjson", JSON_LINES},
        {"application/jsonl", JSON_LINES},
        {"application/jsonlines", JSON_LINES},
        {"application/x-jsonlines", JSON_LINES},
    };
    wr_str header = x->head.content_type;
    const wr_str name = header.size ? wr_str_trim(wr_http_cut(&header, ';')) : header;
    for (size_t i = 0; i < WR_COUNT(types); i++) {
        *type = types[i].type;
        if (wr_http_is(name, types[i].name)) return true;
    }
    return wr_http_refuse(x, 415, "0A000",
                          "Send application/x-ndjson, application/json or text/csv.",
                          "the Content-Type %s is not supported", wr_quote(name).text);
}

static wr_str content_of(wr_str body) {
    const size_t mark = wr_str_starts_with(body, WR_UTF8_BOM) ? WR_UTF8_BOM.size : 0;
    return wr_str_trim((wr_str){body.data + mark, body.size - mark});
}

static bool is_json_lines(wr_str content) {
    return !wr_str_starts_with(content, WR_STR("[")) &&
           !wr_json_problem(wr_http_cut(&content, '\n'), JSON_NESTING_MAX);
}

// Puts each row on a line, be they in arrays, spread over lines, or run together by curl -d.
static bool split_json(wr_exchange *x, wr_str content, wr_buffer *lines) {
    for (size_t count = 1; content.size; count++) {
        const char *problem, *end = content.data + content.size;
        const char *after = wr_json_skip(content.data, end, JSON_NESTING_MAX, &problem);
        if (!after) {
            return wr_http_refuse(x, 400, "22P02", NULL, "value %zu of the body is not JSON: %s",
                                  count, problem);
        }
        wr_str value = {content.data, (size_t)(after - content.data)}, key;
        if (wr_json_kind_of(value) == WR_JSON_ARRAY) {
            for (wr_json_cursor rows = wr_json_open(value); wr_json_next(&rows, &key, &value);) {
                wr_json_compact(lines, value);
                wr_buffer_add_char(lines, '\n');
            }
        } else {
            wr_json_compact(lines, value);
            wr_buffer_add_char(lines, '\n');
        }
        content = wr_str_trim((wr_str){after, (size_t)(end - after)});
    }
    return !lines->failed || wr_http_refuse_memory(x);
}

// Leaves JSON Lines or CSV in the body, and *type says which.
static bool settle_type(wr_exchange *x, wr_buffer *body, body_type *type) {
    const wr_str content = content_of(wr_buffer_str(body));
    if (*type == UNTOLD) {
        const bool is_json = !content.size || content.data[0] == '{' || content.data[0] == '[';
        if (!is_json && !strpbrk(body->data, "\r\n")) {
            return wr_http_refuse(x, 400, "22P04",
                                  "CSV starts with a header. curl -d @FILE drops line breaks: use "
                                  "--data-binary @FILE.",
                                  "the body is neither JSON nor lines of CSV");
        }
        *type = is_json ? JSON : CSV;
    }
    if (*type != JSON) return true;
    *type = JSON_LINES;
    if (is_json_lines(content)) return true;
    wr_buffer lines = {.budget = body->budget};
    const bool is_split = split_json(x, content, &lines);
    wr_buffer_free(body);
    *body = lines;
    return is_split;
}

static void append(wr_exchange *x, const char *name, const char *key, body_type type, wr_str rows) {
    weir_error *error = NULL;
    weir_statement *statement = NULL;
    weir_status status = weir_session_append(x->session, name, type == CSV ? "csv" : "jsonl", key,
                                             &statement, &error);
    for (size_t at = 0; at < rows.size && status == WEIR_OK; at += WRITE_BYTES) {
        status = weir_statement_write(statement, rows.data + at,
                                      WR_MIN(rows.size - at, WRITE_BYTES), &error);
    }
    while (status == WEIR_OK || status == WEIR_WAITING) {
        wr_str none;
        status = weir_statement_next_text(statement, -1, "jsonl", &none.data, &none.size, &error);
    }
    if (status == WEIR_DONE) status = weir_session_commit(x->session, &error);
    if (wr_http_check(x, status, &error)) {
        wr_buffer_printf(&x->out, "{\"rows\":%" PRIu64 "}\n", weir_statement_count(statement));
        wr_http_finish(x);
    }
    weir_statement_close(statement);
}

static bool read_names(wr_exchange *x, wr_buffer *name, wr_buffer *key) {
    const size_t start = strlen("/v1/streams/");
    const wr_str escaped = {x->head.path.data + start, x->head.path.size - start};
    if (!wr_http_unescape(escaped, false, name))
        return wr_http_refuse(x, 400, "08P01", NULL, "the stream's name has a bad escape");
    const wr_str given = x->head.idempotency_key;
    if (given.data && (!given.size || given.size > KEY_BYTES_MAX)) {
        return wr_http_refuse(x, 400, "08P01", NULL, "an Idempotency-Key has from 1 to %d bytes",
                              KEY_BYTES_MAX);
    }
    if (given.data) wr_buffer_add(key, given);
    return (wr_buffer_text(name) && wr_buffer_text(key)) || wr_http_refuse_memory(x);
}

void wr_http_append(wr_exchange *x) {
    wr_buffer name = {0}, key = {0}, body = {.budget = x->connection->budget};
    body_type type;
    if (read_names(x, &name, &key) && find_type(x, &type) && wr_http_read_body(x, &body) &&
        settle_type(x, &body, &type))
        append(x, name.data, key.size ? key.data : NULL, type, wr_buffer_str(&body));
    wr_buffer_free(&body);
    wr_buffer_free(&key);
    wr_buffer_free(&name);
}
