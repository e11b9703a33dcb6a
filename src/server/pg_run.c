// Running one statement and sending its rows, for the simple and the extended protocol alike.
#include "server/pg_client.h"

#include <stdio.h>

bool wr_pg_describe(wr_pg_client *client, wr_pg_run_state *run,
                    const weir_description **description) {
    static const weir_description nothing = {.kind = WEIR_CONTROLS};
    *description = &nothing;
    if (!run->statement) return true;
    const weir_status status =
        weir_statement_describe(run->statement, description, &client->failure);
    if (!wr_pg_check(client, status, run->sql)) return false;

    const weir_description *found = *description;
    run->takes_lock = found->kind == WEIR_CHANGES;
    run->copies_in = found->copies_in;
    run->copies_out = found->copies_out;
    run->copies_binary = found->copy_format && strcmp(found->copy_format, "binary") == 0;
    run->copies_csv = found->copy_format && strcmp(found->copy_format, "csv") == 0;
    run->columns.count = 0;
    if (found->column_count > INT16_MAX)
        return WR_PG_FAIL(client, "54011", "the protocol takes at most %d columns", INT16_MAX);
    for (size_t at = 0; at < found->column_count; at++) {
        const wr_pg_column column = {wr_pg_type_named(found->columns[at].type), run->copies_binary};
        if (!WR_ARRAY_PUSH(client->budget, &run->columns, column)) return wr_pg_no_memory(client);
    }
    return true;
}

bool wr_pg_put_columns(wr_buffer *out, const wr_pg_run_state *run,
                       const weir_description *description) {
    if (!run->columns.count || run->copies_in || run->copies_out) return false;
    const size_t start = wr_pg_begin(out, 'T');
    wr_pg_put(out, run->columns.count, 2);
    for (size_t at = 0; at < run->columns.count; at++) {
        wr_pg_put_string(out, description->columns[at].name);
        wr_pg_put(out, 0, 6); // the table and the column in it, which are not known
        wr_pg_put_type(out, run->columns.items[at].type);
        wr_pg_put(out, run->columns.items[at].is_binary, 2);
    }
    wr_pg_end(out, start);
    return true;
}

static void release_batch(wr_pg_run_state *run) {
    if (run->batch.release) run->batch.release(&run->batch);
    run->batch = (struct ArrowArray){0};
    run->next_row = 0;
}

bool wr_pg_fetch(wr_pg_client *client, wr_pg_run_state *run, wr_str *lines) {
    const bool is_endless = weir_statement_kind_of(run->statement) == WEIR_SUBSCRIBES;
    for (;;) {
        release_batch(run);
        const int64_t timeout_ms = is_endless && client->out.size ? 0 : -1;
        if (lines) *lines = WR_STR("");
        const weir_status status =
            lines ? weir_statement_next_text(run->statement, timeout_ms, NULL, &lines->data,
                                             &lines->size, &client->failure)
                  : weir_statement_next(run->statement, timeout_ms, &run->batch, &client->failure);
        if (!wr_pg_check(client, status, run->sql)) return false;
        run->is_done = status == WEIR_DONE;
        if (run->is_done || run->batch.length || (lines && lines->size)) return true;
        if (is_endless && !wr_pg_flush(client)) return false;
    }
}

bool wr_pg_send_rows(wr_pg_client *client, wr_pg_run_state *run, char type, uint32_t limit) {
    const wr_postgres_style style =
        run->columns.count ? wr_pg_style(client) : (wr_postgres_style){0};
    while (!run->is_done && (!limit || run->sent < limit)) {
        if (run->next_row == run->batch.length) {
            if (!wr_pg_fetch(client, run, NULL)) return false;
            continue;
        }
        const size_t start = wr_pg_begin(&client->out, type);
        if (run->copies_out && !run->sent) wr_buffer_add(&client->out, WR_PG_COPY_HEADER);
        wr_pg_put_row(&client->out, run->columns.items, run->columns.count, &run->batch,
                      run->next_row++, &style);
        wr_pg_end(&client->out, start);
        run->sent++;
        if (!wr_pg_flush_if_full(client)) return false;
    }
    return true;
}

bool wr_pg_run(wr_pg_client *client, wr_pg_run_state *run, uint32_t limit) {
    run->sent = 0;
    if (!run->statement) run->is_done = true;
    if (run->is_done) return true;
    const weir_statement_kind kind = weir_statement_kind_of(run->statement);
    const bool reads = kind == WEIR_READS || kind == WEIR_SUBSCRIBES;
    client->may_have_new_settings |= kind != WEIR_APPENDS;
    if (run->copies_in && !wr_pg_copy_in(client, run)) return false;

    if (reads) wr_connection_watch(client->connection, true);
    const bool has_run = run->copies_out ? wr_pg_copy_out(client, run)
                                         : wr_pg_send_rows(client, run, 'D', reads ? limit : 0);
    if (reads) wr_connection_watch(client->connection, false);
    if (has_run && kind == WEIR_CONTROLS) wr_pg_deallocate(client, run);
    return has_run;
}

void wr_pg_send_completion(wr_pg_client *client, const wr_pg_run_state *run) {
    if (!run->statement) {
        wr_pg_put_message(&client->out, 'I', WR_STR(""));
        return;
    }
    const char *tag = weir_statement_tag(run->statement);
    char last_part[32];
    if (run->is_resumed && strncmp(tag, "SELECT ", 7) == 0) { // it counts this Execute's rows
        snprintf(last_part, sizeof last_part, "SELECT %" PRIu64, run->sent);
        tag = last_part;
    }
    wr_pg_put_message(&client->out, 'C', (wr_str){tag, strlen(tag) + 1});
}

void wr_pg_end_run(wr_pg_client *client, wr_pg_run_state *run) {
    release_batch(run);
    WR_ARRAY_FREE(client->budget, &run->columns);
}
