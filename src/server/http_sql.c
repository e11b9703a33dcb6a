// POST /v1/sql. The first rows are held back, so that most failures can still have their status.
#include "server/http_exchange.h"
#include "server/script.h"

enum { HELD_BYTES = 1 << 16 };

// Finds the format of the statement's rows, which is NULL for a COPY's own.
static bool choose_format(wr_exchange *x, const wr_script_step *step, const char **format) {
    *format = "jsonl";
    if (!wr_sql_starts_with(step->text, "COPY")) return true;
    weir_error *error = NULL;
    const weir_description *copy;
    if (!wr_http_check(x, weir_statement_describe(step->statement, &copy, &error), &error))
        return false;
    if (copy->copies_in) {
        return wr_http_refuse(x, 400, "0A000", "POST the rows to /v1/streams/NAME.",
                              "COPY FROM STDIN needs the PostgreSQL protocol");
    }
    if (!copy->copies_out) return true;
    if (strcmp(copy->copy_format, "binary") == 0)
        return wr_http_refuse(x, 400, "0A000", NULL, "a binary COPY needs the PostgreSQL protocol");
    *format = NULL;
    if (strcmp(copy->copy_format, "jsonl") != 0) x->content_type = "text/plain; charset=utf-8";
    return true;
}

static bool run(wr_exchange *x, weir_statement *statement, const char *format) {
    const weir_statement_kind kind = weir_statement_kind_of(statement);
    const bool is_endless = kind == WEIR_SUBSCRIBES;
    wr_connection_watch(x->connection, is_endless || kind == WEIR_READS);
    for (int64_t timeout_ms = is_endless ? 0 : -1;; timeout_ms = -1) {
        weir_error *error = NULL;
        wr_str rows = {0};
        const weir_status status =
            weir_statement_next_text(statement, timeout_ms, format, &rows.data, &rows.size, &error);
        if (!wr_http_check(x, status, &error)) return false;
        if (status == WEIR_DONE) break;
        if (status == WEIR_OK) wr_buffer_add(&x->out, rows);
        if ((is_endless || x->out.size > HELD_BYTES) && !wr_http_flush(x)) return false;
    }
    wr_connection_watch(x->connection, false);
    return true;
}

static bool run_all(wr_exchange *x, wr_server_script *script, wr_http_arguments *arguments) {
    weir_error *error = NULL;
    for (size_t i = 0; i < script->steps.count; i++) {
        wr_script_step *step = &script->steps.items[i];
        const bool is_last = i + 1 == script->steps.count;
        const char *format;
        if (!choose_format(x, step, &format) || !wr_http_bind(x, arguments, step->statement) ||
            (is_last && !wr_http_check_all_used(x, arguments)) || !run(x, step->statement, format))
            return false;
        if (is_last) {
            if (!wr_http_check(x, weir_session_commit(x->session, &error), &error)) return false;
            wr_buffer_printf(&x->headers, "Weir-Tag: %s\r\n", weir_statement_tag(step->statement));
        }
        weir_statement_close(step->statement);
        step->statement = NULL;
    }
    return script->steps.count || wr_http_refuse(x, 400, "42601", "Send SQL as the request's body.",
                                                 "there is no statement");
}

static bool find_sql(wr_exchange *x, wr_str body, wr_http_arguments *arguments, wr_str *sql) {
    const wr_str trimmed = wr_str_trim(body);
    if (!wr_http_read_query(x, arguments)) return false;
    *sql = body;
    if (wr_str_starts_with(trimmed, WR_STR("{"))) {
        if (!wr_http_read_json(x, trimmed, arguments)) return false;
    } else if (arguments->has_sql && trimmed.size) {
        return wr_http_refuse(x, 400, "08P01", NULL, "there is SQL in both the URL and the body");
    }
    if (arguments->has_sql) *sql = wr_http_text_of(arguments, arguments->sql);
    return true;
}

void wr_http_sql(wr_exchange *x) {
    wr_budget *budget = x->connection->budget;
    wr_buffer body = {.budget = budget};
    wr_http_arguments arguments = {.text.budget = budget};
    wr_server_script script = {.budget = budget};
    weir_error *error = NULL;
    wr_str sql;
    x->content_type = "application/x-ndjson";
    if (wr_http_read_body(x, &body) && find_sql(x, wr_buffer_str(&body), &arguments, &sql)) {
        const weir_status status =
            wr_server_script_prepare(&script, x->connection->engine, x->session, sql, &error);
        if (wr_http_check(x, status, &error) && run_all(x, &script, &arguments)) wr_http_finish(x);
    }
    wr_server_script_close(&script);
    wr_http_arguments_free(&arguments);
    wr_buffer_free(&body);
}
