#include "cli/serve_options.h"

#include "cli/screen.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { BODIES_AT_ONCE = 8 };

typedef enum { TEXT, LIST, COUNT, SIZE, DURATION, SHARED, SETTING } option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    size_t offset;
} option;

#define AT(member) offsetof(wr_serve_arguments, member)

static const option options[] = {
    {"--state", TEXT, AT(server.state)},
    {"--pg", TEXT, AT(server.pg)},
    {"--http", TEXT, AT(server.http)},
    {"--init", TEXT, AT(server.init)},
    {"--files", TEXT, AT(server.files)},
    {"--secrets", TEXT, AT(server.secrets)},
    {"--tls-cert", TEXT, AT(server.tls_cert)},
    {"--tls-key", TEXT, AT(server.tls_key)},
    {"--allow-host", LIST, AT(hosts)},
    {"--allow-origin", LIST, AT(origins)},
    {"--max-connections", COUNT, AT(server.limits.connections)},
    {"--max-body-size", SIZE, AT(server.limits.body_bytes)},
    {"--max-header-size", SIZE, AT(server.limits.header_bytes)},
    {"--max-request-memory", SIZE, AT(server.limits.memory_bytes)},
    {"--idle-timeout", DURATION, AT(server.limits.idle_ms)},
    {"--client-timeout", DURATION, AT(server.limits.client_ms)},
    {"--heartbeat-every", DURATION, AT(server.limits.heartbeat_ms)},
    {"--max-write-size", SETTING, 0},
    {"--max-subscriber-lag", SETTING, 0},
    {"--load", SHARED, 0},
    {"--set", SHARED, 0},
    {"--threads", SHARED, 0},
    {"--memory-limit", SHARED, 0},
    {"--checkpoint-every", SHARED, 0},
    {"--batch-rows", SHARED, 0},
    {"--simd", SHARED, 0},
    {"--max-record-size", SHARED, 0},
    {"--max-script-size", SHARED, 0},
    {"--max-columns", SHARED, 0},
    {"--max-nesting", SHARED, 0},
    {"--max-windows-per-row", SHARED, 0},
    {NULL, TEXT, 0},
};

static const wr_server_options defaults = {
    .pg = "127.0.0.1:5480",
    .http = "127.0.0.1:8480",
    .limits = {.connections = 1000,
               .body_bytes = 64 << 20,
               .header_bytes = 64 << 10,
               .idle_ms = 3600000,
               .client_ms = 30000,
               .heartbeat_ms = 15000},
};

// 0 if it is no unit of that kind. The names of each are separated by spaces.
static double unit_of(option_kind kind, const char *name) {
    static const struct {
        option_kind kind;
        const char *names;
        double factor;
    } units[] = {
        {SIZE, "B", 1},
        {SIZE, "kB", 1e3},
        {SIZE, "MB", 1e6},
        {SIZE, "GB", 1e9},
        {SIZE, "K Ki KiB", 1 << 10},
        {SIZE, "M Mi MiB", 1 << 20},
        {SIZE, "G Gi GiB", 1 << 30},
        {DURATION, "ms millisecond milliseconds", 1},
        {DURATION, "s sec second seconds", 1e3},
        {DURATION, "m min minute minutes", 60e3},
        {DURATION, "h hour hours", 3600e3},
        {DURATION, "d day days", 86400e3},
    };
    if (!*name) return kind != DURATION;
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++) {
        for (const char *at = units[i].names; *at && units[i].kind == kind;) {
            const size_t size = strcspn(at, " ");
            if (size == strlen(name) && strncasecmp(at, name, size) == 0) return units[i].factor;
            at += size + (at[size] == ' ');
        }
    }
    return 0;
}

static bool read_amount(const option *given, const char *value, uint64_t *out) {
    static const char *const forms[] = {[COUNT] = "a whole number of at least 1",
                                        [SIZE] = "a size such as 512kB or 64MiB",
                                        [DURATION] = "a duration such as 500ms, 30s or 1h"};
    char *unit;
    const double number = strtod(value, &unit);
    const size_t digits = strspn(value, given->kind == COUNT ? "0123456789" : "0123456789.");
    const double amount = number * unit_of(given->kind, unit + strspn(unit, " "));
    if (unit != value + digits || amount < 1 || amount > 1e12)
        return wr_screen_error("%s must be %s, not '%s'", given->name, forms[given->kind], value);
    *out = (uint64_t)amount;
    return true;
}

// One of the engine's that only a server has use for.
static bool set(const option *given, const char *value, weir_engine *engine) {
    char name[32] = "";
    for (size_t i = 0; given->name[i + 2] && i + 1 < sizeof name; i++)
        name[i] = (char)(given->name[i + 2] == '-' ? '_' : given->name[i + 2]);
    weir_error *error = NULL;
    if (weir_set(engine, name, value, &error) == WEIR_OK) return true;
    wr_screen_error("%s: %s", given->name, weir_error_message(error));
    weir_error_free(error);
    return false;
}

static bool apply(const option *given, char *value, weir_engine *engine, wr_serve_arguments *out) {
    void *member = (char *)out + given->offset;
    if (given->kind == SHARED) {
        char *words[] = {"weir", (char *)given->name, value, NULL};
        return wr_cli_parse(3, words, engine, &out->shared);
    }
    if (given->kind == SETTING) return set(given, value, engine);
    if (given->kind == LIST) return wr_cli_list_add(member, value);
    if (given->kind != TEXT) return read_amount(given, value, member);
    *(const char **)member = value;
    return true;
}

static const option *find(const char *word, size_t size) {
    const size_t dashes = strspn(word, "-");
    const option *near = NULL;
    for (const option *known = options; known->name; known++) {
        if (strlen(known->name) == size && strncmp(known->name, word, size) == 0) return known;
        if (!near && wr_cli_is_near(word + dashes, size - dashes, known->name + 2)) near = known;
    }
    if (near) {
        wr_screen_error("serve has no option '%.*s'\n  Did you mean %s?", (int)size, word,
                        near->name);
    } else {
        wr_screen_error("serve has no option '%.*s'\n  'weir serve --help' lists them.", (int)size,
                        word);
    }
    return NULL;
}

static bool check(const wr_serve_arguments *arguments) {
    const wr_server_options *server = &arguments->server;
    if (!server->state)
        return wr_screen_error("serve needs --state DIR\n  The folder is made if need be.");
    if (!server->tls_cert != !server->tls_key)
        return wr_screen_error("--tls-cert and --tls-key go together");
    for (size_t i = 0; i < arguments->origins.count; i++) {
        const char *origin = arguments->origins.items[i], *scheme_end = strstr(origin, "://");
        if (scheme_end && !strpbrk(scheme_end + strlen("://"), "/*")) continue;
        return wr_screen_error("--allow-origin must be like https://example.com:3000, not '%s'",
                               origin);
    }
    return strcmp(server->pg, "off") != 0 || strcmp(server->http, "off") != 0 ||
           wr_screen_error("--pg and --http are both off, so no client could connect");
}

bool wr_serve_parse(char **words, weir_engine *engine, wr_serve_arguments *out) {
    out->server = defaults;
    while (*words) {
        char *word = *words++;
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) return out->shared.help = true;
        if (strcmp(word, "--quiet") == 0 || strcmp(word, "-q") == 0) {
            out->shared.quiet = true;
            continue;
        }
        const size_t size = strcspn(word, "=");
        const option *given = find(word, size);
        if (!given) return false;
        char *value = word[size] ? word + size + 1 : NULL;
        if (!value && *words && strncmp(*words, "--", 2) != 0) value = *words++;
        if (!value || !*value) return wr_screen_error("%s needs a value", given->name);
        if (!apply(given, value, engine, out)) return false;
    }
    wr_server_limits *limits = &out->server.limits;
    if (!limits->memory_bytes)
        limits->memory_bytes = MAX(limits->body_bytes, defaults.limits.body_bytes) * BODIES_AT_ONCE;
    out->server.hosts = out->hosts.items;
    out->server.origins = out->origins.items;
    return check(out);
}

void wr_serve_arguments_free(wr_serve_arguments *arguments) {
    free((void *)arguments->hosts.items);
    free((void *)arguments->origins.items);
    wr_cli_arguments_free(&arguments->shared);
}
