// A connection's loop over its messages, and the simple protocol.
#include "server/pg_client.h"

// ---- The simple protocol

static bool run_statement(wr_pg_client *client, wr_pg_run_state *run, bool is_last) {
    const weir_description *description;
    if (!wr_pg_describe(client, run, &description)) return false;
    wr_pg_put_columns(&client->out, run, description);
    if (!wr_pg_run(client, run, 0) || (is_last && !wr_pg_commit(client))) return false;
    wr_pg_send_completion(client, run);
    return is_last || wr_pg_flush_if_full(client);
}

static bool prepare_next(wr_pg_client *client, wr_str sql, size_t *offset, weir_statement **out) {
    *out = NULL;
    return *offset == sql.size ||
           wr_pg_check(client,
                       weir_session_prepare(client->session, sql.data, sql.size, offset, out,
                                            &client->failure),
                       sql);
}

// Nothing runs unless all of it can be parsed. Those after the first are then parsed again in their
// turn, so that a long script does not need all its trees at once.
static bool run_script(wr_pg_client *client, wr_str sql) {
    size_t start = 0, end = 0, left = 0;
    weir_statement *statement;
    bool is_good = prepare_next(client, sql, &end, &statement);
    for (size_t offset = end; is_good && statement; left++) {
        weir_statement *later;
        is_good = prepare_next(client, sql, &offset, &later);
        if (!later) break;
        weir_statement_close(later);
    }
    while (is_good) {
        wr_pg_run_state run = {
            .statement = statement, .sql = sql, .text = {sql.data + start, end - start}};
        is_good = run_statement(client, &run, left == 0);
        wr_pg_end_run(client, &run);
        if (!is_good || !left--) break;
        weir_statement_close(statement);
        start = end;
        is_good = prepare_next(client, sql, &end, &statement);
    }
    weir_statement_close(statement);
    return is_good;
}

static bool take_query(wr_pg_client *client, wr_str text) {
    wr_pg_close_portal(client, WR_STR(""));
    wr_pg_close_statement(client, WR_STR(""));
    wr_buffer sql = {.budget = client->budget}; // a COPY reads more messages, over this one
    wr_pg_put_string(&sql, text.data);
    const bool is_good =
        sql.failed ? wr_pg_no_memory(client) : run_script(client, (wr_str){sql.data, text.size});
    wr_buffer_free(&sql);
    return is_good;
}

// ---- Messages

static bool take_message(wr_pg_client *client, const wr_pg_message *message) {
    switch (message->type) {
    case 'Q': return take_query(client, message->text);
    case 'P': return wr_pg_take_parse(client, message);
    case 'B': return wr_pg_take_bind(client, message);
    case 'D': return wr_pg_take_describe(client, message);
    case 'E': return wr_pg_take_execute(client, message);
    case 'C':
        (message->target == 'S' ? wr_pg_close_statement : wr_pg_close_portal)(client,
                                                                              message->name);
        wr_pg_put_message(&client->out, '3', WR_STR(""));
        return true;
    case 'H': return wr_pg_flush(client);
    case 'S': return wr_pg_commit(client);
    case 'X': client->is_closing = true; return true;
    case 'F': return WR_PG_FAIL(client, "0A000", "calls of functions by id are not supported");
    case 'p': return WR_PG_FATAL(client, "08P01", "the client has already logged in");
    default: return true; // the rest of a COPY that has failed
    }
}

static void serve_message(wr_pg_client *client) {
    wr_pg_message message;
    const bool is_read = wr_pg_read(client, &message);
    if (message.type == 'S') client->is_skipping = false;
    if (client->is_skipping && !client->is_closing && message.type != 'X') return;

    const bool ends_request = message.type == 'Q' || message.type == 'S' || message.type == 'F';
    const bool is_good = is_read && take_message(client, &message) && wr_pg_flush_if_full(client);
    if (!is_good) {
        weir_session_abandon(client->session);
        wr_pg_send_error(client);
        client->is_skipping = !ends_request;
        if (client->scratch.failed) wr_buffer_free(&client->scratch);
    }
    if (ends_request && !client->is_closing) {
        if (!weir_session_has_begun(client->session)) wr_pg_close_portals(client);
        wr_pg_renew_patience(client);
        wr_pg_send_ready(client);
    }
    if ((ends_request || !is_good) && !wr_pg_flush(client)) wr_pg_send_error(client);
}

void wr_pg_serve(wr_connection *connection) {
    wr_budget *budget = connection->budget;
    wr_pg_client client = {.connection = connection,
                           .budget = budget,
                           .in.budget = budget,
                           .out.budget = budget,
                           .scratch.budget = budget};
    if (!wr_pg_start(&client)) {
        client.is_closing = true;
        wr_pg_send_error(&client);
    }
    while (!client.is_closing) serve_message(&client);

    wr_pg_close_portals(&client);
    wr_pg_close_statements(&client);
    wr_connection_set_session(connection, NULL);
    weir_session_close(client.session);
    client.session = NULL;
    wr_pg_flush(&client);
    for (size_t at = 0; at < WR_COUNT(client.reported); at++) wr_buffer_free(&client.reported[at]);
    wr_buffer_free(&client.in);
    wr_buffer_free(&client.out);
    wr_buffer_free(&client.scratch);
}
