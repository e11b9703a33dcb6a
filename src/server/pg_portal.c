// Bind, Describe and Execute.
#include "server/pg_prepared.h"

struct wr_pg_portal {
    wr_pg_portal *next;
    wr_pg_name name;
    wr_pg_prepared *prepared;
    wr_pg_run_state run;
    wr_buffer columns; // its RowDescription, or nothing
};

// The link to it, or else the list's end. Counts those with names on the way.
static wr_pg_portal **find_portal(wr_pg_client *client, wr_str text, size_t *count) {
    const wr_pg_name name = wr_pg_name_of(text);
    wr_pg_portal **link = &client->portals;
    for (; *link && strcmp((*link)->name.text, name.text) != 0; link = &(*link)->next) {
        if (count) *count += *(*link)->name.text != 0;
    }
    return link;
}

static bool lacks_portal(wr_pg_client *client, wr_str name) {
    (void)WR_PG_FAIL(client, "34000", "there is no portal %s", wr_quote(name).text);
    wr_error_hint(&client->err, "A portal lasts until Sync or, after BEGIN, until COMMIT.");
    return false;
}

static void close_portal(wr_pg_client *client, wr_pg_portal **link) {
    wr_pg_portal *portal = *link;
    if (!portal) return;
    *link = portal->next;
    wr_pg_give_back(client, portal->prepared, &portal->run);
    wr_pg_release_prepared(client, portal->prepared);
    wr_buffer_free(&portal->columns);
    wr_free(client->budget, portal, sizeof *portal);
}

void wr_pg_close_portal(wr_pg_client *client, wr_str name) {
    close_portal(client, find_portal(client, name, NULL));
}

void wr_pg_close_portals(wr_pg_client *client) {
    while (client->portals) close_portal(client, &client->portals);
}

// Definitions may have changed since Parse, and a numeric's type depends on its value.
static bool describe_again(wr_pg_client *client, wr_pg_prepared *prepared, wr_pg_run_state *run,
                           const weir_description **description) {
    if (!wr_pg_describe(client, run, description)) return false;
    bool is_same = run->columns.count == prepared->oids.count;
    for (size_t at = 0; is_same && at < run->columns.count; at++) {
        const uint32_t oid = wr_pg_oid_of(run->columns.items[at].type.kind);
        if (!prepared->is_relied_on) prepared->oids.items[at] = oid;
        is_same = prepared->oids.items[at] == oid;
    }
    prepared->is_relied_on = true;
    return is_same || WR_PG_FAIL(client, "0A000", WR_PG_STALE_PLAN);
}

// ---- Bind

static bool bind_values(wr_pg_client *client, wr_pg_portal *portal, const wr_pg_message *message) {
    const wr_pg_prepared *prepared = portal->prepared;
    if (message->count != prepared->parameters.count) {
        return WR_PG_FAIL(client, "08P01", "the statement takes %zu parameters, but was given %u",
                          prepared->parameters.count, message->count);
    }
    wr_cursor values = message->items;
    for (size_t at = 0; at < prepared->used_count; at++) {
        if (!wr_pg_bind_value(client, portal->run.statement, at, prepared->parameters.items[at],
                              wr_pg_is_binary(message->item_formats, at), wr_pg_get_value(&values)))
            return false;
    }
    return true;
}

static bool bind_columns(wr_pg_client *client, wr_pg_portal *portal, wr_pg_formats formats) {
    wr_pg_run_state *run = &portal->run;
    if (!portal->prepared->oids.count) return true;
    const weir_description *description;
    if (!describe_again(client, portal->prepared, run, &description)) return false;
    if (run->copies_in || run->copies_out) return true;
    if (formats.count > 1 && formats.count != run->columns.count) {
        return WR_PG_FAIL(client, "08P01", "the statement gives %zu columns, but has %u formats",
                          run->columns.count, formats.count);
    }
    for (size_t at = 0; at < run->columns.count; at++)
        run->columns.items[at].is_binary = wr_pg_is_binary(formats, at);
    wr_pg_put_columns(&portal->columns, run, description);
    return !portal->columns.failed || wr_pg_no_memory(client);
}

bool wr_pg_take_bind(wr_pg_client *client, const wr_pg_message *message) {
    if (!message->name.size) wr_pg_close_portal(client, message->name);
    size_t count = 0;
    if (*find_portal(client, message->name, &count)) {
        return WR_PG_FAIL(client, "42P03", "there is already a portal %s",
                          wr_quote(message->name).text);
    }
    if (message->name.size && count >= WR_PG_PORTALS_MAX) {
        return WR_PG_FAIL(client, "54000", "a connection may have at most %d open portals",
                          WR_PG_PORTALS_MAX);
    }
    wr_pg_prepared *prepared = wr_pg_find_prepared(client, message->statement);
    if (!prepared) return false;
    wr_pg_portal *portal = wr_alloc(client->budget, sizeof *portal);
    if (!portal) return wr_pg_no_memory(client);
    *portal = (wr_pg_portal){.next = client->portals,
                             .name = wr_pg_name_of(message->name),
                             .prepared = prepared,
                             .columns.budget = client->budget};
    prepared->references++;
    client->portals = portal;
    if (!wr_pg_borrow(client, prepared, &portal->run) || !bind_values(client, portal, message) ||
        !bind_columns(client, portal, message->result_formats)) {
        close_portal(client, &client->portals);
        return false;
    }
    wr_pg_put_message(&client->out, '2', WR_STR(""));
    return true;
}

// ---- Describe

static bool describe_statement(wr_pg_client *client, wr_str name) {
    wr_pg_prepared *prepared = wr_pg_find_prepared(client, name);
    if (!prepared) return false;
    wr_pg_run_state run;
    const weir_description *description = NULL;
    const bool is_good = wr_pg_borrow(client, prepared, &run) &&
                         describe_again(client, prepared, &run, &description);
    if (is_good) {
        wr_buffer *out = &client->out;
        const size_t start = wr_pg_begin(out, 't');
        wr_pg_put(out, prepared->parameters.count, 2);
        for (size_t at = 0; at < prepared->parameters.count; at++)
            wr_pg_put(out, prepared->parameters.items[at].oid, 4);
        wr_pg_end(out, start);
        if (!wr_pg_put_columns(out, &run, description)) wr_pg_put_message(out, 'n', WR_STR(""));
    }
    wr_pg_give_back(client, prepared, &run);
    return is_good;
}

// In PostgreSQL a cursor is a portal too, and psycopg asks for its columns in this way.
static bool describe_cursor(wr_pg_client *client, wr_str name) {
    if (!name.size || wr_pg_check_text(name, &client->err) != WR_OK)
        return lacks_portal(client, name);
    wr_buffer *sql = &client->scratch;
    sql->size = 0;
    wr_buffer_add_text(sql, "FETCH FROM \"");
    for (size_t at = 0; at < name.size; at++) {
        if (name.data[at] == '"') wr_buffer_add_char(sql, '"');
        wr_buffer_add_char(sql, name.data[at]);
    }
    wr_buffer_add_char(sql, '"');
    if (sql->failed) return wr_pg_no_memory(client);

    wr_pg_run_state run = {0};
    size_t offset = 0;
    const weir_description *description;
    const weir_status status = weir_session_prepare(client->session, sql->data, sql->size, &offset,
                                                    &run.statement, &client->failure);
    const bool is_good =
        wr_pg_check(client, status, run.sql) && wr_pg_describe(client, &run, &description);
    if (is_good && !wr_pg_put_columns(&client->out, &run, description))
        wr_pg_put_message(&client->out, 'n', WR_STR(""));
    wr_pg_end_run(client, &run);
    weir_statement_close(run.statement);
    return is_good;
}

bool wr_pg_take_describe(wr_pg_client *client, const wr_pg_message *message) {
    if (message->target == 'S') return describe_statement(client, message->name);
    const wr_pg_portal *portal = *find_portal(client, message->name, NULL);
    if (!portal) return describe_cursor(client, message->name);
    wr_buffer_add(&client->out, wr_buffer_str(&portal->columns));
    if (!portal->columns.size) wr_pg_put_message(&client->out, 'n', WR_STR(""));
    return true;
}

// ---- Execute

static bool execute(wr_pg_client *client, wr_pg_portal *portal, uint32_t limit) {
    wr_pg_run_state *run = &portal->run;
    if (run->statement && run->is_done && !portal->columns.size)
        return WR_PG_FAIL(client, "55000", "the portal has already been run");
    if (!wr_pg_run(client, run, limit)) return false;

    // Only appends wait for Sync: other changes hold a lock, which a slow client must not keep.
    if (weir_session_is_changing(client->session) && !wr_pg_commit(client)) return false;
    if (run->is_done) {
        wr_pg_send_completion(client, run);
    } else {
        wr_pg_put_message(&client->out, 's', WR_STR(""));
    }
    run->is_resumed = true;
    return true;
}

bool wr_pg_take_execute(wr_pg_client *client, const wr_pg_message *message) {
    wr_pg_portal **link = find_portal(client, message->name, NULL);
    if (!*link) return lacks_portal(client, message->name);
    if (execute(client, *link, message->count)) return true;
    close_portal(client, link);
    return false;
}
