// Parse, and the life of prepared statements.
#include "server/pg_prepared.h"

#include "data/parse.h"

// The link to it, or else the list's end. Counts those with names on the way.
static wr_pg_prepared **find_prepared(wr_pg_client *client, wr_str text, size_t *count) {
    const wr_pg_name name = wr_pg_name_of(text);
    wr_pg_prepared **link = &client->statements;
    for (; *link && strcmp((*link)->name.text, name.text) != 0; link = &(*link)->next) {
        if (count) *count += *(*link)->name.text != 0;
    }
    return link;
}

wr_pg_prepared *wr_pg_find_prepared(wr_pg_client *client, wr_str name) {
    wr_pg_prepared *prepared = *find_prepared(client, name, NULL);
    if (!prepared)
        (void)WR_PG_FAIL(client, "26000", "there is no prepared statement %s", wr_quote(name).text);
    return prepared;
}

// ---- Closing

void wr_pg_release_prepared(wr_pg_client *client, wr_pg_prepared *prepared) {
    if (--prepared->references) return;
    weir_statement_close(prepared->spare);
    wr_buffer_free(&prepared->sql);
    WR_ARRAY_FREE(client->budget, &prepared->parameters);
    WR_ARRAY_FREE(client->budget, &prepared->oids);
    wr_free(client->budget, prepared, sizeof *prepared);
}

static void close_prepared(wr_pg_client *client, wr_pg_prepared **link) {
    wr_pg_prepared *prepared = *link;
    if (!prepared) return;
    *link = prepared->next;
    wr_pg_release_prepared(client, prepared);
}

void wr_pg_give_back(wr_pg_client *client, wr_pg_prepared *prepared, wr_pg_run_state *run) {
    wr_pg_end_run(client, run);
    if (prepared->spare) {
        weir_statement_close(run->statement);
    } else if (run->statement) {
        weir_statement_reset(run->statement);
        prepared->spare = run->statement;
    }
}

void wr_pg_close_statements(wr_pg_client *client) {
    while (client->statements) close_prepared(client, &client->statements);
}

void wr_pg_close_statement(wr_pg_client *client, wr_str name) {
    close_prepared(client, find_prepared(client, name, NULL));
}

static bool is_word_byte(char c) {
    return wr_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           (c & 0x80);
}

// The last name in SQL that has only names, comments and a semicolon, and that ends before a NUL.
static wr_pg_name last_name(wr_str sql) {
    wr_pg_name name = {0};
    for (const char *at = sql.data, *end = at + sql.size; at < end;) {
        const bool is_quoted = *at == '"';
        if (strncmp(at, "--", 2) == 0) {
            at += strcspn(at, "\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            const char *close = strstr(at + 2, "*/");
            at = close ? close + 2 : end;
        } else if (is_quoted || is_word_byte(*at)) {
            name = (wr_pg_name){0};
            at += is_quoted;
            for (size_t size = 0; at < end && (is_quoted || is_word_byte(*at)); at++) {
                if (*at == '"' && *++at != '"') break;
                const bool folds = !is_quoted && *at >= 'A' && *at <= 'Z';
                if (size < WR_PG_NAME_MAX) name.text[size++] = (char)(folds ? *at | 0x20 : *at);
            }
        } else {
            at++;
        }
    }
    return name;
}

void wr_pg_deallocate(wr_pg_client *client, const wr_pg_run_state *run) {
    const char *tag = weir_statement_tag(run->statement);
    if (strcmp(tag, "DEALLOCATE ALL") == 0 || strcmp(tag, "DISCARD ALL") == 0)
        wr_pg_close_statements(client);
    if (strcmp(tag, "DEALLOCATE") == 0)
        wr_pg_close_statement(client, wr_str_of(last_name(run->text).text));
}

// ---- Parse

static bool parse_one(wr_pg_client *client, wr_str sql, weir_statement **out) {
    size_t offset = 0;
    weir_statement *second = NULL;
    weir_status status =
        weir_session_prepare(client->session, sql.data, sql.size, &offset, out, &client->failure);
    if (status >= 0 && *out && offset < sql.size) {
        status = weir_session_prepare(client->session, sql.data, sql.size, &offset, &second,
                                      &client->failure);
    }
    if (status >= 0 && !second) return true;
    weir_statement_close(*out);
    weir_statement_close(second);
    *out = NULL;
    return wr_pg_check(client, status, sql) &&
           WR_PG_FAIL(client, "42601", "a prepared statement cannot hold several statements");
}

bool wr_pg_borrow(wr_pg_client *client, wr_pg_prepared *prepared, wr_pg_run_state *run) {
    const wr_str sql = {prepared->sql.data, prepared->sql.size - 1};
    *run = (wr_pg_run_state){.statement = prepared->spare, .sql = sql, .text = sql};
    prepared->spare = NULL;
    if (run->statement) return true;
    if (!parse_one(client, sql, &run->statement)) return false;
    for (size_t at = 0; run->statement && at < prepared->parameters.count; at++) {
        const wr_pg_parameter *given = &prepared->parameters.items[at];
        if (given->is_declared &&
            !wr_pg_declare(client, run->statement, at, given->oid, WR_STR("")))
            return false;
    }
    return true;
}

static bool note_types(wr_pg_client *client, wr_pg_prepared *prepared, const wr_pg_run_state *run,
                       const weir_description *description) {
    if (description->parameter_count > UINT16_MAX)
        return WR_PG_FAIL(client, "54023", "the protocol takes at most %d parameters", UINT16_MAX);
    prepared->used_count = description->parameter_count;
    while (prepared->parameters.count < prepared->used_count) {
        if (!WR_ARRAY_PUSH(client->budget, &prepared->parameters, (wr_pg_parameter){0}))
            return wr_pg_no_memory(client);
    }
    for (size_t at = 0; at < prepared->parameters.count; at++) {
        const char *type = at < prepared->used_count ? description->parameter_types[at] : NULL;
        wr_pg_parameter *given = &prepared->parameters.items[at];
        if (!given->is_declared) given->oid = wr_pg_oid_of(wr_pg_type_named(type).kind);
    }
    for (size_t at = 0; at < run->columns.count; at++) {
        const uint32_t oid = wr_pg_oid_of(run->columns.items[at].type.kind);
        if (!WR_ARRAY_PUSH(client->budget, &prepared->oids, oid)) return wr_pg_no_memory(client);
    }
    return true;
}

static bool prepare(wr_pg_client *client, wr_pg_prepared *prepared, const wr_pg_message *message) {
    wr_pg_put_string(&prepared->sql, message->text.data);
    if (prepared->sql.failed) return wr_pg_no_memory(client);
    for (wr_cursor oids = message->items; wr_cursor_left(&oids);) {
        const uint32_t oid = (uint32_t)wr_pg_get(&oids, 4);
        const wr_pg_parameter given = {oid, oid && oid != WR_PG_UNKNOWN};
        if (!WR_ARRAY_PUSH(client->budget, &prepared->parameters, given))
            return wr_pg_no_memory(client);
    }
    wr_pg_run_state run;
    const weir_description *description;
    const bool is_good = wr_pg_borrow(client, prepared, &run) &&
                         wr_pg_describe(client, &run, &description) &&
                         note_types(client, prepared, &run, description);
    wr_pg_give_back(client, prepared, &run);
    return is_good;
}

bool wr_pg_take_parse(wr_pg_client *client, const wr_pg_message *message) {
    if (!message->name.size) close_prepared(client, find_prepared(client, message->name, NULL));
    size_t count = 0;
    if (*find_prepared(client, message->name, &count)) {
        return WR_PG_FAIL(client, "42P05", "there is already a prepared statement %s",
                          wr_quote(message->name).text);
    }
    if (message->name.size && count >= WR_PG_STATEMENTS_MAX) {
        (void)WR_PG_FAIL(client, "54000", "a connection may have at most %d prepared statements",
                         WR_PG_STATEMENTS_MAX);
        wr_error_hint(&client->err, "Close or DEALLOCATE those that are no longer used.");
        return false;
    }
    wr_pg_prepared *prepared = wr_alloc(client->budget, sizeof *prepared);
    if (!prepared) return wr_pg_no_memory(client);
    *prepared = (wr_pg_prepared){.next = client->statements,
                                 .name = wr_pg_name_of(message->name),
                                 .references = 1,
                                 .sql.budget = client->budget};
    if (!prepare(client, prepared, message)) {
        wr_pg_release_prepared(client, prepared);
        return false;
    }
    client->statements = prepared;
    wr_pg_put_message(&client->out, '1', WR_STR(""));
    return true;
}
