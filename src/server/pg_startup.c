// From a connection's first bytes to its first ReadyForQuery.
#include "server/pg_client.h"

static bool answer_request(wr_pg_client *client, bool accepts) {
    // Bytes that came in the clear must never pass for ones that were encrypted.
    if (client->taken != client->in.size)
        return WR_PG_FAIL(client, "08P01", "data came before the request to encrypt was answered");
    wr_buffer_add_char(&client->out, accepts ? 'S' : 'N');
    if (!wr_pg_flush(client)) return false;
    if (!accepts || wr_link_start_tls(&client->connection->link, client->connection->tls))
        return true;
    client->is_gone = true;
    return false;
}

static bool negotiate(wr_pg_client *client, wr_pg_startup *startup) {
    wr_connection *connection = client->connection;
    bool has_asked_ssl = false, has_asked_gss = false;
    while (wr_pg_read_startup(client, startup)) {
        if (startup->code == WR_PG_CANCEL_REQUEST) {
            wr_server_cancel(connection->server, startup->id, startup->secret);
            client->is_gone = true; // it gets no answer, whether or not its key was right
            return false;
        }
        const bool is_ssl = startup->code == WR_PG_SSL_REQUEST;
        if (!is_ssl && startup->code != WR_PG_GSS_REQUEST) return true;
        bool *has_asked = is_ssl ? &has_asked_ssl : &has_asked_gss;
        if (*has_asked || connection->link.tls)
            return WR_PG_FAIL(client, "08P01", "the request to encrypt was repeated");
        *has_asked = true;
        if (!answer_request(client, is_ssl && connection->tls)) return false;
    }
    return false;
}

static bool is_extension(wr_str name) {
    return wr_str_starts_with(name, WR_STR("_pq_."));
}

static bool next_setting(wr_cursor *settings, wr_str *name, wr_str *value) {
    *name = wr_pg_get_string(settings);
    *value = wr_pg_get_string(settings);
    return name->size;
}

// Tells a client that asks for more than 3.0 what it will not get.
static void send_version(wr_pg_client *client, uint32_t code, wr_cursor settings) {
    uint32_t count = 0;
    wr_str name, value;
    for (wr_cursor all = settings; next_setting(&all, &name, &value);) count += is_extension(name);
    if (code == WR_PG_VERSION && !count) return;
    const size_t start = wr_pg_begin(&client->out, 'v');
    wr_pg_put(&client->out, WR_PG_VERSION, 4);
    wr_pg_put(&client->out, count, 4);
    while (next_setting(&settings, &name, &value)) {
        if (is_extension(name)) wr_pg_put_string(&client->out, name.data);
    }
    wr_pg_end(&client->out, start);
}

static const char *find_setting(wr_cursor settings, wr_str wanted) {
    for (wr_str name, value; next_setting(&settings, &name, &value);) {
        if (wr_str_equal(name, wanted)) return value.data;
    }
    return "";
}

static bool set(wr_pg_client *client, const char *name, const char *value) {
    // JDBC always sends the zone of its machine. The client is told that it has UTC instead.
    if (wr_name_equal(wr_str_of(name), WR_STR("TimeZone"))) return true;
    return wr_pg_check(client, weir_session_set(client->session, name, value, &client->failure),
                       WR_STR(""));
}

// A command line of "-c name=value" and "--name=value", in which a backslash keeps a space.
static bool set_options(wr_pg_client *client, const char *at) {
    wr_buffer *word = &client->scratch;
    for (bool follows_c = false; *(at += strspn(at, " \t\n"));) {
        for (word->size = 0; *at && !strchr(" \t\n", *at); at++) {
            at += *at == '\\' && at[1];
            wr_buffer_add_char(word, *at);
        }
        if (!wr_buffer_text(word)) return wr_pg_no_memory(client);
        char *name = word->data, *equals = strchr(name, '=');
        const bool has_flag = strncmp(name, "-c", 2) == 0 || strncmp(name, "--", 2) == 0;
        if (!follows_c && strcmp(name, "-c") == 0) {
            follows_c = true;
            continue;
        }
        if (!equals || has_flag == follows_c) {
            return WR_PG_FAIL(client, "42601", "the option %s is not like -c name=value",
                              wr_quote(wr_buffer_str(word)).text);
        }
        *equals = 0;
        name += has_flag ? 2 : 0;
        for (char *dash = name; (dash = strchr(dash, '-'));) *dash = '_';
        if (!set(client, name, equals + 1)) return false;
        follows_c = false;
    }
    return true;
}

static bool apply_settings(wr_pg_client *client, wr_cursor settings) {
    if (!set_options(client, find_setting(settings, WR_STR("options")))) return false;
    for (wr_str name, value; next_setting(&settings, &name, &value);) {
        if (wr_str_equal(name, WR_STR("replication"))) {
            if (strchr("0fFnN", *value.data) || wr_name_equal(value, WR_STR("off"))) continue;
            return WR_PG_FAIL(client, "0A000", "replication is not supported");
        }
        const bool is_setting = !is_extension(name) && !wr_str_equal(name, WR_STR("user")) &&
                                !wr_str_equal(name, WR_STR("database")) &&
                                !wr_str_equal(name, WR_STR("options"));
        if (is_setting && !set(client, name.data, value.data)) return false;
    }
    return true;
}

static bool admit(wr_pg_client *client, uint32_t code, wr_cursor settings) {
    wr_connection *connection = client->connection;
    if (connection->is_surplus) {
        return WR_PG_FAIL(client, "53300", "too many connections: the server takes %" PRIu64,
                          connection->options->limits.connections);
    }
    if (connection->is_exposed && connection->tls && !connection->link.tls) {
        (void)WR_PG_FAIL(client, "28000", "this server takes only connections that use TLS");
        wr_error_hint(&client->err, "Connect with sslmode=require, or stricter.");
        return false;
    }
    const char *user = find_setting(settings, WR_STR("user"));
    if (!*user) return WR_PG_FAIL(client, "28000", "the start-up message names no user");
    send_version(client, code, settings);
    const bool is_open = !wr_connection_needs_login(connection);
    if (!is_open && !wr_pg_log_in(client, user)) return false;

    const weir_status status =
        weir_session_open(connection->engine, user, &client->session, &client->failure);
    if (!wr_pg_check(client, status, WR_STR(""))) return false;
    if (is_open && wr_connection_needs_login(connection))
        return WR_PG_FAIL(client, "28000", "the first user has just been created: connect again");
    wr_connection_set_session(connection, client->session);
    wr_pg_put_message(&client->out, 'R', WR_STR("\0\0\0\0"));
    weir_session_on_message(client->session, wr_pg_send_notice, client);
    if (!apply_settings(client, settings)) return false;

    wr_pg_send_settings(client);
    const size_t start = wr_pg_begin(&client->out, 'K');
    wr_pg_put(&client->out, connection->id, 4);
    wr_pg_put(&client->out, connection->secret, 4);
    wr_pg_end(&client->out, start);
    wr_pg_renew_patience(client);
    wr_pg_send_ready(client);
    return wr_pg_flush(client);
}

bool wr_pg_start(wr_pg_client *client) {
    wr_pg_renew_patience(client);
    wr_pg_startup startup;
    if (!negotiate(client, &startup)) return false;

    // Logging in reads more messages, over this one.
    wr_buffer settings = {.budget = client->budget};
    wr_buffer_add(&settings, (wr_str){startup.settings.at, wr_cursor_left(&startup.settings)});
    const bool is_admitted =
        settings.failed ? wr_pg_no_memory(client)
                        : admit(client, startup.code, wr_cursor_of(wr_buffer_str(&settings)));
    wr_buffer_free(&settings);
    return is_admitted;
}
