// COPY, which has messages of its own in each direction.
#include "server/pg_client.h"

static void send_response(wr_pg_client *client, const wr_pg_run_state *run, char type) {
    wr_buffer *out = &client->out;
    const size_t start = wr_pg_begin(out, type);
    wr_pg_put(out, run->copies_binary, 1);
    wr_pg_put(out, run->columns.count, 2);
    for (size_t at = 0; at < run->columns.count; at++) wr_pg_put(out, run->copies_binary, 2);
    wr_pg_end(out, start);
}

// ---- In

typedef struct {
    wr_pg_client *client;
    weir_statement *statement;
    wr_pg_copy_reader *reader; // NULL for text
    wr_buffer held;
    size_t held_max; // 0 once the data is passed on as it comes
} intake;

static wr_status take_batch(void *context, const struct ArrowSchema *schema,
                            const struct ArrowArray *rows, wr_error *err) {
    (void)err; // the client keeps the error
    const intake *self = context;
    const weir_status status =
        weir_statement_write_rows(self->statement, schema, rows, &self->client->failure);
    return wr_pg_check(self->client, status, WR_STR("")) ? WR_OK : WR_FAILED;
}

static bool pass_on(const intake *self, wr_str data) {
    wr_pg_client *client = self->client;
    if (self->reader) return wr_pg_copy_reader_add(self->reader, data, &client->err) == WR_OK;
    const weir_status status =
        weir_statement_write(self->statement, data.data, data.size, &client->failure);
    return wr_pg_check(client, status, WR_STR(""));
}

static bool stop_holding(intake *self) {
    self->held_max = 0;
    if (self->held.failed) return wr_pg_no_memory(self->client);
    const bool is_taken = !self->held.size || pass_on(self, wr_buffer_str(&self->held));
    wr_buffer_free(&self->held);
    return is_taken;
}

// A table's first row takes a lock, so its data is held back until the client has sent it all.
static bool take_data(intake *self, wr_str data) {
    if (self->held.size + data.size > self->held_max)
        return stop_holding(self) && pass_on(self, data);
    wr_buffer_add(&self->held, data);
    return true;
}

// After a failure, the main loop ignores the rest of the COPY's messages.
static bool receive(intake *self) {
    wr_pg_client *client = self->client;
    for (wr_pg_message message; wr_pg_read(client, &message);) {
        switch (message.type) {
        case 'd':
            if (!take_data(self, message.text)) return false;
            break;
        case 'c':
            return stop_holding(self) &&
                   (!self->reader || wr_pg_copy_reader_finish(self->reader, &client->err) == WR_OK);
        case 'f':
            return WR_PG_FAIL(client, "57014", "the client gave up its COPY: %s",
                              wr_quote(message.text).text);
        case 'H':
        case 'S': break; // drivers send these before they know that a statement copies
        default:
            return WR_PG_FATAL(client, "08P01", "a message of type '%c' came during a COPY",
                               message.type);
        }
    }
    return false;
}

bool wr_pg_copy_in(wr_pg_client *client, wr_pg_run_state *run) {
    const size_t most = client->connection->options->limits.body_bytes;
    intake self = {.client = client,
                   .statement = run->statement,
                   .held.budget = client->budget,
                   .held_max = run->takes_lock ? most : 0};
    if (run->copies_binary) {
        const weir_description *description;
        if (!wr_pg_describe(client, run, &description)) return false;
        self.reader = wr_pg_copy_reader_create(client->budget, description->columns,
                                               description->column_count, most, take_batch, &self);
        if (!self.reader) return wr_pg_no_memory(client);
    }
    send_response(client, run, 'G');
    const bool is_received = wr_pg_flush(client) && receive(&self);
    wr_pg_copy_reader_destroy(self.reader);
    wr_buffer_free(&self.held);
    return is_received;
}

// ---- Out

// The protocol promises a message for each row, and in CSV a row may have line breaks in quotes.
static bool send_lines(wr_pg_client *client, wr_str lines, bool has_quotes) {
    const char *start = lines.data, *end = start + lines.size;
    bool is_quoted = false;
    for (const char *at = start; at < end;) {
        const char *line_break = memchr(at, '\n', (size_t)(end - at));
        const char *next = line_break ? line_break + 1 : end;
        for (; has_quotes && at < next; at++) is_quoted ^= *at == '"';
        at = next;
        if (is_quoted && at < end) continue;
        wr_pg_put_message(&client->out, 'd', (wr_str){start, (size_t)(at - start)});
        start = at;
    }
    return wr_pg_flush_if_full(client);
}

static bool send_text(wr_pg_client *client, wr_pg_run_state *run) {
    for (wr_str lines; wr_pg_fetch(client, run, &lines);) {
        if (run->is_done) return true;
        if (!send_lines(client, lines, run->copies_csv)) return false;
    }
    return false;
}

// As in PostgreSQL, the header shares its message with the first row, or else with the trailer.
static bool send_binary(wr_pg_client *client, wr_pg_run_state *run) {
    if (!wr_pg_send_rows(client, run, 'd', 0)) return false;
    const size_t start = wr_pg_begin(&client->out, 'd');
    if (!run->sent) wr_buffer_add(&client->out, WR_PG_COPY_HEADER);
    wr_buffer_add(&client->out, WR_PG_COPY_TRAILER);
    wr_pg_end(&client->out, start);
    return true;
}

bool wr_pg_copy_out(wr_pg_client *client, wr_pg_run_state *run) {
    send_response(client, run, 'H');
    if (!(run->copies_binary ? send_binary(client, run) : send_text(client, run))) return false;
    wr_pg_put_message(&client->out, 'c', WR_STR(""));
    return true;
}
