// GET /v1/subscribe. Rows are taken from the query only as fast as the client takes them, so the
// buffer here is one batch.
#include "server/http_exchange.h"
#include "server/script.h"

static void add_events(wr_buffer *out, wr_str rows) {
    while (rows.size) {
        wr_buffer_add(out, WR_STR("data: "));
        wr_buffer_add(out, wr_http_cut(&rows, '\n'));
        wr_buffer_add(out, WR_STR("\n\n"));
    }
}

// The first call fixes its place, so whatever is written after the client has the headers is seen.
static void follow(wr_exchange *x, weir_statement *statement) {
    const int64_t heartbeat_ms = (int64_t)x->limits->heartbeat_ms;
    x->content_type = "text/event-stream";
    x->is_event_stream = true;
    wr_buffer_add_text(&x->out, "event: ready\n\n");
    wr_connection_watch(x->connection, true);
    for (int64_t due_ms = 0;;) {
        weir_error *error = NULL;
        wr_str rows = {0};
        const int64_t timeout_ms = WR_MAX(due_ms - wr_link_clock_ms(), 0);
        const weir_status status = weir_statement_next_text(statement, timeout_ms, "jsonl",
                                                            &rows.data, &rows.size, &error);
        if (!wr_http_check(x, status, &error)) return;
        if (status == WEIR_DONE) break;
        if (status == WEIR_OK) add_events(&x->out, rows);
        if (!x->out.size && wr_link_clock_ms() < due_ms) continue;
        if (!x->out.size) wr_buffer_add_text(&x->out, ": heartbeat\n\n");
        if (!wr_http_flush(x)) return;
        if (wr_str_equal(x->head.method, WR_STR("HEAD"))) break;
        due_ms = wr_link_clock_ms() + heartbeat_ms;
    }
    wr_buffer_add_text(&x->out, "event: end\ndata: {}\n\n");
    wr_http_finish(x);
}

static bool refuse_statement(wr_exchange *x) {
    return wr_http_refuse(x, 400, "25006", "POST other statements to /v1/sql.",
                          "sql must be one SUBSCRIBE, one query, or a name");
}

static bool is_one(const wr_server_script *script, weir_statement_kind kind) {
    return script->steps.count == 1 &&
           weir_statement_kind_of(script->steps.items[0].statement) == kind;
}

// A query or a name gets SUBSCRIBE put before it, in `text`.
static bool prepare(wr_exchange *x, wr_str sql, wr_buffer *text, wr_server_script *script) {
    weir_engine *engine = x->connection->engine;
    if (!wr_sql_starts_with(wr_sql_skip_comments(engine, sql), "SUBSCRIBE")) {
        if (wr_server_script_prepare(script, engine, x->session, sql, NULL) == WEIR_OK &&
            !is_one(script, WEIR_READS))
            return refuse_statement(x);
        wr_server_script_close(script);
        wr_buffer_add_text(text, "SUBSCRIBE ");
        x->sql_prefix = text->size;
    }
    wr_buffer_add(text, sql);
    if (text->failed) return wr_http_refuse_memory(x);
    weir_error *error = NULL;
    const weir_status status =
        wr_server_script_prepare(script, engine, x->session, wr_buffer_str(text), &error);
    return wr_http_check(x, status, &error);
}

static void subscribe(wr_exchange *x, wr_http_arguments *arguments) {
    wr_server_script script = {.budget = x->connection->budget};
    wr_buffer text = {.budget = x->connection->budget};
    if (prepare(x, wr_http_text_of(arguments, arguments->sql), &text, &script)) {
        if (!is_one(&script, WEIR_SUBSCRIBES)) {
            refuse_statement(x);
        } else if (wr_http_bind(x, arguments, script.steps.items[0].statement) &&
                   wr_http_check_all_used(x, arguments)) {
            follow(x, script.steps.items[0].statement);
        }
    }
    wr_server_script_close(&script);
    wr_buffer_free(&text);
}

void wr_http_subscribe(wr_exchange *x) {
    wr_http_arguments arguments = {.text.budget = x->connection->budget};
    if (wr_http_read_query(x, &arguments)) {
        if (arguments.sql.size) {
            subscribe(x, &arguments);
        } else {
            wr_http_refuse(x, 400, "08P01", "Try /v1/subscribe?sql=SELECT+*+FROM+name.",
                           "the URL has no sql");
        }
    }
    wr_http_arguments_free(&arguments);
}
