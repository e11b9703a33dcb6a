#include "server/pg_client.h"

#include <stdio.h>

enum { READ_BYTES_MIN = 8 << 10, READ_BYTES_MAX = 256 << 10, KEPT_BYTES_MAX = 1 << 20 };

static int64_t as_timeout(uint64_t limit_ms) {
    return limit_ms ? (int64_t)WR_MIN(limit_ms, INT64_MAX) : INT64_MAX;
}

static bool is_changing(const wr_pg_client *client) {
    return client->session && weir_session_is_changing(client->session);
}

void wr_pg_renew_patience(wr_pg_client *client) {
    client->patience_ms = as_timeout(client->connection->options->limits.client_ms);
}

// ---- Reading

static bool fail_to_read(wr_pg_client *client, wr_link_status status, bool is_idle) {
    const wr_server_limits *limits = &client->connection->options->limits;
    if (wr_server_is_stopping(client->connection->server))
        return WR_PG_FATAL(client, "57P01", "the server is stopping");
    if (status == WR_LINK_CLOSED) {
        client->is_gone = true;
        return WR_PG_FATAL(client, "08006", "the client has gone");
    }
    if (is_idle) {
        return WR_PG_FATAL(client, "57P05", "the connection has been idle for %g seconds",
                           (double)limits->idle_ms / 1000);
    }
    return WR_PG_FATAL(client, "08006", "the client has not %s in %g seconds",
                       client->session ? "sent the rest of its request" : "logged in",
                       (double)limits->client_ms / 1000);
}

// Waits until `size` bytes are there to take. Memory grows with what comes, not with what is
// announced.
static bool fill(wr_pg_client *client, size_t size) {
    wr_buffer *in = &client->in;
    if (in->size - client->taken >= size) return true;
    const wr_server_limits *limits = &client->connection->options->limits;
    size_t wanted = in->size > READ_BYTES_MIN / 2 ? READ_BYTES_MAX : READ_BYTES_MIN;
    in->size -= client->taken;
    if (in->size) memmove(in->data, in->data + client->taken, in->size);
    client->taken = 0;
    if (!in->size && in->capacity > KEPT_BYTES_MAX) wr_buffer_free(in);

    for (; in->size < size; wanted = READ_BYTES_MAX) {
        char *end = wr_buffer_reserve(in, client->session ? wanted : READ_BYTES_MIN);
        if (!end) return WR_PG_FATAL(client, "53200", "out of memory for the client's message");
        const bool is_hurried = !client->session || is_changing(client);
        const bool is_idle = !is_hurried && !in->size;
        const int64_t start_ms = is_hurried ? wr_link_clock_ms() : 0;
        const int64_t pause_ms = as_timeout(is_idle ? limits->idle_ms : limits->client_ms);
        size_t count = 0;
        const wr_link_status status =
            wr_link_read(&client->connection->link, end, in->capacity - in->size,
                         is_hurried ? WR_MAX(client->patience_ms, 0) : pause_ms, &count);
        if (is_hurried) client->patience_ms -= wr_link_clock_ms() - start_ms;
        if (status != WR_LINK_OK) return fail_to_read(client, status, is_idle);
        in->size += count;
    }
    return true;
}

// The length counts itself, but not the `lead` bytes before it.
static bool read_body(wr_pg_client *client, size_t lead, wr_str *body) {
    if (!fill(client, lead + 4)) return false;
    wr_cursor header = wr_cursor_of((wr_str){client->in.data + client->taken + lead, 4});
    const uint64_t length = wr_pg_get(&header, 4);
    const uint64_t most =
        client->session ? client->connection->options->limits.body_bytes : WR_PG_LOGIN_BYTES_MAX;
    if (length < 4 || length > INT32_MAX)
        return WR_PG_FATAL(client, "08P01", "a message has an invalid length");
    if (length - 4 > most && !client->session) {
        (void)WR_PG_FATAL(client, "08P01", "a message before login is longer than %d bytes",
                          WR_PG_LOGIN_BYTES_MAX);
        wr_error_hint(&client->err, "This port speaks PostgreSQL's protocol.");
        return false;
    }
    if (length - 4 > most) {
        (void)WR_PG_FATAL(client, "54000", "a message is longer than %s", wr_size_name(most).text);
        wr_error_hint(&client->err, "Send the rows in several statements, or by COPY.");
        return false;
    }
    if (!fill(client, lead + length)) return false;
    *body = (wr_str){client->in.data + client->taken + lead + 4, length - 4};
    client->taken += lead + length;
    return true;
}

bool wr_pg_read_startup(wr_pg_client *client, wr_pg_startup *out) {
    wr_str body;
    return read_body(client, 0, &body) && wr_pg_parse_startup(body, out, &client->err) == WR_OK;
}

bool wr_pg_read(wr_pg_client *client, wr_pg_message *out) {
    out->type = 0;
    if (!fill(client, 1)) return false;
    const char type = client->in.data[client->taken];
    if (!wr_pg_is_message_type(type))
        return WR_PG_FATAL(client, "08P01", "unknown message type %d", (uint8_t)type);
    wr_str body;
    return read_body(client, 1, &body) &&
           wr_pg_parse_message(type, body, out, &client->err) == WR_OK;
}

// ---- Writing

bool wr_pg_flush(wr_pg_client *client) {
    wr_buffer *out = &client->out;
    if (out->failed) { // it may end inside a message, so none of it can be sent
        wr_buffer_free(out);
        return WR_PG_FATAL(client, "53200", "out of memory for the answer");
    }
    const int64_t timeout_ms = as_timeout(client->connection->options->limits.client_ms);
    if (!client->is_gone && out->size) {
        client->is_gone = wr_link_write(&client->connection->link, out->data, out->size,
                                        timeout_ms) != WR_LINK_OK;
    }
    out->size = 0;
    if (out->capacity > KEPT_BYTES_MAX) wr_buffer_free(out);
    return !client->is_gone || WR_PG_FATAL(client, "08006", "the client does not read");
}

bool wr_pg_flush_if_full(wr_pg_client *client) {
    // While others wait for the commit, it must not depend on the client's reading.
    const bool is_due = client->out.size >= WR_PG_FLUSH_BYTES && !is_changing(client);
    return (!is_due && !client->out.failed) || wr_pg_flush(client);
}

// ---- Errors and notices

bool wr_pg_check(wr_pg_client *client, weir_status status, wr_str sql) {
    if (status >= 0) return true;
    if (!client->failure) return wr_pg_no_memory(client);
    const size_t byte = weir_error_position(client->failure);
    client->position = byte && sql.size;
    for (size_t at = 0; at + 1 < byte && at < sql.size; at++)
        client->position += !wr_utf8_continues(sql.data[at]);
    return false;
}

static void put_field(wr_buffer *out, char field, const char *text) {
    if (!text || !*text) return;
    wr_buffer_add_char(out, field);
    wr_pg_put_string(out, text);
}

typedef struct {
    const char *severity, *code, *message, *detail, *hint;
    size_t position;
} report;

static void put_report(wr_buffer *out, char type, report parts) {
    const size_t start = wr_pg_begin(out, type);
    put_field(out, 'S', parts.severity);
    put_field(out, 'V', parts.severity);
    put_field(out, 'C', parts.code);
    put_field(out, 'M', parts.message);
    put_field(out, 'D', parts.detail);
    put_field(out, 'H', parts.hint);
    if (parts.position) wr_buffer_printf(out, "P%zu%c", parts.position, 0);
    // The JDBC driver prepares again only if it sees the name of PostgreSQL's routine.
    if (strcmp(parts.message, WR_PG_STALE_PLAN) == 0) put_field(out, 'R', "RevalidateCachedQuery");
    wr_buffer_add_char(out, 0);
    wr_pg_end(out, start);
}

void wr_pg_send_error(wr_pg_client *client) {
    const wr_error *err = &client->err;
    const weir_error *failure = client->failure;
    report parts = {.code = err->status == WR_NO_MEMORY ? "53200" : err->code,
                    .message = err->message,
                    .detail = err->where,
                    .hint = err->hint};
    if (failure) {
        parts = (report){.code = weir_error_code(failure),
                         .message = weir_error_summary(failure),
                         .detail = weir_error_place(failure),
                         .hint = weir_error_hint(failure),
                         .position = client->position};
    }
    if (!parts.code) parts.code = "XX000";
    if (strcmp(parts.code, "57014") == 0 && wr_server_is_stopping(client->connection->server)) {
        client->is_closing = true;
        parts = (report){.code = "57P01", .message = "the server is stopping"};
    }
    parts.severity = client->is_closing ? "FATAL" : "ERROR";
    put_report(&client->out, 'E', parts);
    weir_error_free(client->failure);
    client->failure = NULL;
}

void wr_pg_send_notice(void *context, weir_severity severity, const char *message) {
    wr_pg_client *client = context;
    const bool warns = severity == WEIR_WARNING;
    put_report(&client->out, 'N',
               (report){.severity = warns ? "WARNING" : "NOTICE",
                        .code = warns ? "01000" : "00000",
                        .message = message});
    if (!client->out.failed) wr_pg_flush_if_full(client); // a statement may warn, and give no row
}

// ---- Settings

void wr_pg_send_settings(wr_pg_client *client) {
    static const char *const names[WR_PG_REPORTED_SETTINGS] = {"application_name",
                                                               "client_encoding",
                                                               "DateStyle",
                                                               "default_transaction_read_only",
                                                               "integer_datetimes",
                                                               "IntervalStyle",
                                                               "is_superuser",
                                                               "server_encoding",
                                                               "server_version",
                                                               "standard_conforming_strings",
                                                               "session_authorization",
                                                               "TimeZone"};
    for (size_t at = 0; at < WR_COUNT(names); at++) {
        const char *value = weir_session_setting(client->session, names[at]);
        wr_buffer *told = &client->reported[at];
        if (!value || (told->size && strcmp(told->data, value) == 0)) continue;
        *told = (wr_buffer){client->budget, told->data, 0, told->capacity, false};
        wr_pg_put_string(told, value);
        const size_t start = wr_pg_begin(&client->out, 'S');
        wr_pg_put_string(&client->out, names[at]);
        wr_pg_put_string(&client->out, value);
        wr_pg_end(&client->out, start);
    }
    client->may_have_new_settings = false;
}

void wr_pg_send_ready(wr_pg_client *client) {
    if (client->may_have_new_settings) wr_pg_send_settings(client);
    wr_pg_put_message(&client->out, 'Z',
                      weir_session_has_begun(client->session) ? WR_STR("T") : WR_STR("I"));
}

wr_postgres_style wr_pg_style(wr_pg_client *client) {
    char intervals[32]; // a setting lasts only until the next is asked for
    snprintf(intervals, sizeof intervals, "%s",
             weir_session_setting(client->session, "IntervalStyle"));
    return wr_postgres_style_of(intervals,
                                weir_session_setting(client->session, "extra_float_digits"));
}

bool wr_pg_commit(wr_pg_client *client) {
    return wr_pg_check(client, weir_session_commit(client->session, &client->failure), WR_STR(""));
}
