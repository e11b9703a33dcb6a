#include "hub/session_settings.h"

#include "data/parse.h"
#include "hub/begin.h"

#include <stdio.h>

// Each takes a value, writes how it is shown, and says whether it can be honoured.
typedef bool acceptor(wr_session_settings *settings, wr_str value, char *shown);

static bool show(char *shown, const char *text) {
    (void)snprintf(shown, WR_SETTING_SIZE, "%s", text);
    return true;
}

// `words` are in lower case, with spaces between them.
static bool is_among(wr_str value, const char *words) {
    while (*words) {
        const size_t size = strcspn(words, " ");
        if (wr_name_equal(value, (wr_str){words, size})) return true;
        words += size + (words[size] != '\0');
    }
    return false;
}

// Takes an item off a list with commas, without its quotes.
static wr_str take_item(wr_str *list) {
    const char *comma = memchr(list->data, ',', list->size);
    const size_t size = comma ? (size_t)(comma - list->data) : list->size;
    wr_str item = wr_str_trim((wr_str){list->data, size});
    *list = (wr_str){list->data + size + (comma != NULL), list->size - size - (comma != NULL)};
    if (item.size >= 2 && (item.data[0] == '"' || item.data[0] == '\'') &&
        item.data[item.size - 1] == item.data[0])
        item = (wr_str){item.data + 1, item.size - 2};
    return item;
}

// Cut as PostgreSQL cuts a name.
static bool any_name(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    value.size = wr_utf8_valid_prefix((wr_str){value.data, WR_MIN(value.size, 63)});
    for (size_t i = 0; i < value.size; i++)
        shown[i] = (char)((uint8_t)value.data[i] < ' ' ? '?' : value.data[i]);
    shown[value.size] = '\0';
    return true;
}

static bool any_switch(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    if (is_among(value, "on true yes 1 t y")) return show(shown, "on");
    return is_among(value, "off false no 0 f n") && show(shown, "off");
}

static bool only_on(wr_session_settings *settings, wr_str value, char *shown) {
    return any_switch(settings, value, shown) && strcmp(shown, "on") == 0;
}

static bool read_only(wr_session_settings *settings, wr_str value, char *shown) {
    if (!any_switch(settings, value, shown)) return false;
    settings->is_read_only = strcmp(shown, "on") == 0;
    return true;
}

// Whatever is asked for, more is done.
static bool always_synchronous(wr_session_settings *settings, wr_str value, char *shown) {
    return (is_among(value, "local remote_write remote_apply") ||
            any_switch(settings, value, shown)) &&
           show(shown, "on");
}

// SQL_ASCII asks for no conversion.
static bool encoding(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    const wr_str name = take_item(&value);
    if (is_among(name, "sql_ascii")) return show(shown, "SQL_ASCII");
    return is_among(name, "utf8 utf-8 utf_8 unicode") && show(shown, "UTF8");
}

// The order of day and month only matters to dates that Weir does not read.
static bool date_style(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    while (value.size) {
        if (!is_among(take_item(&value), "iso mdy dmy ymd us european")) return false;
    }
    return show(shown, "ISO, MDY");
}

static bool interval_style(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    if (is_among(value, "iso_8601")) return show(shown, "iso_8601");
    return is_among(value, "postgres") && show(shown, "postgres");
}

static bool time_zone(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    if (value.size > 4 && wr_name_equal((wr_str){value.data, 4}, WR_STR("etc/")))
        value = (wr_str){value.data + 4, value.size - 4};
    return is_among(value, "utc gmt uct universal zulu greenwich z local 0 +00 +00:00 -00:00 gmt0 "
                           "gmt+0 gmt-0 utc+0 utc-0 gmt+00:00 gmt-00:00") &&
           show(shown, "UTC");
}

static bool float_digits(wr_session_settings *settings, wr_str value, char *shown) {
    int64_t digits;
    return wr_parse_bigint(value, &digits) && digits >= -15 && digits <= 3 &&
           any_name(settings, value, shown);
}

static bool search_path(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    bool has_public = false;
    for (wr_str rest = value; rest.size;) {
        const wr_str schema = take_item(&rest);
        if (!is_among(schema, "public $user pg_catalog pg_temp")) return false;
        has_public |= is_among(schema, "public");
    }
    return has_public && value.size < WR_SETTING_SIZE &&
           snprintf(shown, WR_SETTING_SIZE, "%.*s", (int)value.size, value.data) > 0;
}

static bool isolation(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    return (wr_is_word(value, "read committed") || wr_is_word(value, "read uncommitted")) &&
           show(shown, "read committed");
}

static bool message_level(wr_session_settings *settings, wr_str value, char *shown) {
    if (!is_among(value, "debug debug1 debug2 debug3 debug4 debug5 log info notice warning error"))
        return false;
    settings->hides_notes = is_among(value, "warning error");
    settings->hides_warnings = is_among(value, "error");
    return any_name(settings, value, shown);
}

// A duration of weeks or less, or a whole number in units of `bare_us`.
static bool read_length(wr_str value, int64_t bare_us, int64_t *length_us) {
    int64_t count;
    double bare;
    wr_interval interval;
    if (wr_parse_bigint(value, &count))
        return count >= 0 && !__builtin_mul_overflow(count, bare_us, length_us);
    if (wr_parse_double(value, &bare) || !wr_parse_interval(value, &interval) || interval.months)
        return false;
    const wr_i128 span = wr_interval_span(interval);
    *length_us = (int64_t)WR_MIN(span, INT64_MAX);
    return span >= 0;
}

static bool timeout(wr_session_settings *settings, wr_str value, char *shown) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}, {"ms", 1}};
    int64_t length_us;
    if (!read_length(value, 1000, &length_us) || length_us / 1000 > INT32_MAX) return false;
    const int64_t ms = (length_us + 999) / 1000;
    settings->statement_timeout_us = ms * 1000;
    size_t unit = 0;
    while (ms % units[unit].ms) unit++;
    return snprintf(shown, WR_SETTING_SIZE, "%" PRId64 "%s", ms / units[unit].ms,
                    ms ? units[unit].name : "") > 0;
}

static bool no_timeout(wr_session_settings *settings, wr_str value, char *shown) {
    (void)settings;
    int64_t length_us;
    return read_length(value, 1000, &length_us) && length_us == 0 && show(shown, "0");
}

static bool state_ttl(wr_session_settings *settings, wr_str value, char *shown) {
    int64_t length_us;
    if (is_among(value, "default")) return show(shown, "default");
    return value.size < 64 && read_length(value, 1, &length_us) && any_name(settings, value, shown);
}

// One with no `accept` takes only the value that it has.
static const struct {
    const char *name, *initial;
    acceptor *accept;
    const char *purpose;
} known[] = {
    {"application_name", "", any_name, "It names the client."},
    {"bytea_output", "hex", NULL, "It is always hex."},
    {"check_function_bodies", "on", only_on, "Functions are always checked."},
    {"client_encoding", "UTF8", encoding, "Text is always UTF8."},
    {"client_min_messages", "notice", message_level, "It is notice, warning or error."},
    {"DateStyle", "ISO, MDY", date_style, "Dates are always ISO."},
    {"default_table_access_method", "heap", NULL, "It is what drivers should assume."},
    {"default_transaction_isolation", "read committed", isolation,
     "Each statement sees what was committed before it."},
    {"default_transaction_read_only", "off", read_only, "If on, writes are refused."},
    {"extra_float_digits", "1", float_digits, "It is from -15 to 3; above 0, doubles are exact."},
    {"idle_in_transaction_session_timeout", "0", no_timeout, "BEGIN holds nothing, so it is 0."},
    {"in_hot_standby", "off", NULL, "It is always off."},
    {"integer_datetimes", "on", NULL, "It is always on."},
    {"IntervalStyle", "postgres", interval_style, "It is postgres or iso_8601."},
    {"is_superuser", "", NULL, "It tells whether the user is an admin."},
    {"jit", "off", NULL, "It is always off."},
    {"lc_collate", "C", NULL, "Text is always ordered by code point."},
    {"lock_timeout", "0", no_timeout, "It is always 0; statement_timeout limits any wait."},
    {"max_identifier_length", "63", NULL, "It is the length to which clients should keep names."},
    {"max_index_keys", "32", NULL, "Drivers ask for it, but a key may have more columns."},
    {"row_security", "off", any_switch, "It is on or off; no row has a policy."},
    {"search_path", "public", search_path, "Every definition is in the schema public."},
    {"server_encoding", "UTF8", NULL, "Text is always UTF8."},
    {"server_version", "15.0 (Weir " WEIR_VERSION ")", NULL, "It is what drivers should assume."},
    {"server_version_num", "150000", NULL, "It is what drivers should assume."},
    {"session_authorization", "", NULL, "It names the user."},
    {"standard_conforming_strings", "on", only_on, "A backslash escapes only in E'...'."},
    {"state_ttl", "default", state_ttl,
     "It is a duration, such as '1 day', a whole number, or DEFAULT."},
    {"statement_timeout", "0", timeout,
     "It is a duration, such as '5s', or milliseconds; 0 for none."},
    {"synchronous_commit", "on", always_synchronous, "An acknowledged write is always on disk."},
    {"TimeZone", "UTC", time_zone, "It is always UTC; convert a time with AT TIME ZONE."},
    {"transaction_isolation", "read committed", isolation,
     "Each statement sees what was committed before it."},
    {"transaction_read_only", "off", NULL, "It tells whether writes are refused."},
};
_Static_assert(WR_COUNT(known) <= WR_SETTINGS_MAX, "each has a value");

void wr_session_settings_init(wr_session_settings *settings) {
    *settings = (wr_session_settings){0};
    for (size_t i = 0; i < WR_COUNT(known); i++)
        memcpy(settings->values[i], known[i].initial, strlen(known[i].initial));
}

uint32_t wr_setting_count(void) {
    return WR_COUNT(known);
}

const char *wr_setting_name(uint32_t setting) {
    return known[setting].name;
}

const char *wr_setting_purpose(uint32_t setting) {
    return known[setting].purpose;
}

const char *wr_setting_value(weir_session *session, uint32_t setting) {
    const char *name = known[setting].name;
    if (strcmp(name, "is_superuser") == 0)
        return atomic_load(&session->rights) & WR_MAY_ADMINISTER ? "on" : "off";
    if (strcmp(name, "session_authorization") == 0) return session->user ? session->user : "weir";
    if (strcmp(name, "transaction_read_only") == 0)
        return wr_session_is_read_only(session) ? "on" : "off";
    return session->settings->values[setting];
}

static uint32_t number_of(wr_str name) {
    for (uint32_t i = 0; i < WR_COUNT(known); i++) {
        if (strlen(known[i].name) == name.size && wr_name_equal(name, wr_str_of(known[i].name)))
            return i;
    }
    return WR_NONE;
}

wr_status wr_setting_find(wr_str name, uint32_t *setting, wr_error *err) {
    if ((*setting = number_of(name)) != WR_NONE) return WR_OK;
    wr_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < WR_COUNT(known); i++)
        wr_suggestion_offer(&suggestion, wr_str_of(known[i].name));
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42704", "there is no setting %s", wr_quote(name).text);
    if (!wr_error_suggest(err, &suggestion)) wr_error_hint(err, "SHOW ALL lists them.");
    return WR_BAD_SCRIPT;
}

wr_status wr_session_settings_set(wr_session_settings *settings, wr_str name, wr_str value,
                                  wr_error *err) {
    uint32_t i;
    WR_TRY(wr_setting_find(name, &i, err));
    const wr_str initial = wr_str_of(known[i].initial);
    const wr_str text = value.data ? wr_str_trim(value) : initial;
    char shown[WR_SETTING_SIZE];
    if (known[i].accept ? known[i].accept(settings, text, shown) : wr_name_equal(text, initial)) {
        show(settings->values[i], known[i].accept ? shown : initial.data);
        return WR_OK;
    }
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, known[i].accept ? "22023" : "55P02", "%s cannot be %s",
                     known[i].name, wr_quote(text).text);
    wr_error_hint(err, "%s", known[i].purpose);
    return WR_BAD_SCRIPT;
}

weir_status weir_session_set(weir_session *session, const char *name, const char *value,
                             weir_error **error) {
    wr_error err;
    const wr_str text = value ? wr_str_of(value) : (wr_str){0};
    wr_session_settings *const each[] = {session->settings, session->default_settings,
                                         wr_session_settings_after_block(session)};
    wr_status status = WR_OK;
    for (size_t i = 0; status == WR_OK && i < WR_COUNT(each) && each[i]; i++)
        status = wr_session_settings_set(each[i], wr_str_of(name), text, &err);
    return wr_report(NULL, NULL, status, &err, error);
}

const char *weir_session_setting(weir_session *session, const char *name) {
    const uint32_t setting = number_of(wr_str_of(name));
    return setting == WR_NONE ? NULL : wr_setting_value(session, setting);
}

bool wr_session_state_ttl(weir_session *session, wr_arena *arena, wr_catalog *catalog) {
    const wr_str text = wr_str_of(weir_session_setting(session, "state_ttl"));
    catalog->state_ttl = NULL;
    if (wr_is_word(text, "default")) return true;
    const wr_ast_expr value = {.kind = WR_AST_STRING,
                               .text = {wr_arena_text(arena, text), text.size}};
    return value.text.data && (catalog->state_ttl = wr_arena_copy(arena, &value, sizeof value));
}
