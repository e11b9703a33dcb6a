#include "cli/arguments.h"

#include "cli/screen.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    SETTING,
    SQL,
    FORMAT,
    STATS,
    NAME,
    BINDING,
    WITH,
    TIME,
    KEY,
    SLACK,
    LOAD,
    QUIET, // this and the rest take no value
    SWITCH,
    HELP,
    VERSION,
} option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    char letter;
    const char *setting;
} option;

static const option options[] = {
    {"--command", SQL, 'c', NULL},
    {"--format", FORMAT, 'f', NULL},
    {"--set", BINDING, 0, NULL},
    {"--with", WITH, 0, NULL},
    {"--name", NAME, 0, NULL},
    {"--time", TIME, 0, NULL},
    {"--key", KEY, 0, NULL},
    {"--slack", SLACK, 0, NULL},
    {"--load", LOAD, 0, NULL},
    {"--quiet", QUIET, 'q', NULL},
    {"--help", HELP, 'h', NULL},
    {"--version", VERSION, 'V', NULL},
    {"--stats", STATS, 0, "stats"},
    {"--threads", SETTING, 0, "threads"},
    {"--batch-rows", SETTING, 0, "batch_rows"},
    {"--on-error", SETTING, 0, "on_error"},
    {"--rejects", SETTING, 0, "rejects"},
    {"--secrets", SETTING, 0, "secrets"},
    {"--memory-limit", SETTING, 0, "memory_limit"},
    {"--simd", SETTING, 0, "simd"},
    {"--max-record-size", SETTING, 0, "max_record_size"},
    {"--max-script-size", SETTING, 0, "max_script_size"},
    {"--max-columns", SETTING, 0, "max_columns"},
    {"--max-nesting", SETTING, 0, "max_nesting"},
    {"--max-windows-per-row", SETTING, 0, "max_windows_per_row"},
    {"--state", SETTING, 0, "state"},
    {"--checkpoint-every", SETTING, 0, "checkpoint_every"},
    {"--at-end", SETTING, 0, "at_end"},
    {"--stop-after", SETTING, 0, "stop_after"},
    {"--reset-changed", SWITCH, 0, "reset_changed"},
    {"--punctuate", SWITCH, 0, "punctuate"},
};

enum { OPTION_COUNT = sizeof options / sizeof options[0] };

const char *wr_cli_option_in(const char *message) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const char *setting = options[i].setting;
        if (setting && strchr(setting, '_') && strstr(message, setting) &&
            !strstr(message, options[i].name))
            return options[i].name;
    }
    return NULL;
}

static bool same_letter(char typed, char wanted) {
    return typed == wanted || typed + ('a' - 'A') == wanted || (typed == '_' && wanted == '-');
}

static bool within_edits(const char *typed, size_t size, const char *name, int edits) {
    while (size && same_letter(*typed, *name)) typed++, size--, name++;
    if (size == 0 || *name == '\0') return size + strlen(name) <= (size_t)edits;
    if (edits-- == 0) return false;
    bool swapped = size > 1 && typed[0] == name[1] && typed[1] == name[0];
    return within_edits(typed + 1, size - 1, name + 1, edits) ||
           within_edits(typed + 1, size - 1, name, edits) ||
           within_edits(typed, size, name + 1, edits) ||
           (swapped && within_edits(typed + 2, size - 2, name + 2, edits));
}

bool wr_cli_is_near(const char *typed, size_t size, const char *name) {
    bool starts_it = size >= 3 && strncmp(typed, name, size) == 0;
    return starts_it || within_edits(typed, size, name, size < 6 ? 1 : 2);
}

static void refuse_option(const char *word, size_t size) {
    size_t dashes = strspn(word, "-");
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (!wr_cli_is_near(word + dashes, size - dashes, options[i].name + 2)) continue;
        wr_screen_error("there is no option '%.*s'\n  Did you mean %s?", (int)size, word,
                        options[i].name);
        return;
    }
    wr_screen_error("there is no option '%.*s'\n  'weir run --help' lists them.", (int)size, word);
}

static const option *find_long(const char *word, size_t size) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (strlen(options[i].name) == size && memcmp(options[i].name, word, size) == 0)
            return &options[i];
    }
    return NULL;
}

static const option *find_short(char letter) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (options[i].letter == letter) return &options[i];
    }
    return NULL;
}

static bool takes_value(const option *given) {
    return given->kind < QUIET;
}

static bool is(const option *given, const char *name) {
    return strcmp(given->name, name) == 0;
}

typedef struct {
    char **next; // ends in NULL, as argv does
    weir_engine *engine;
    wr_cli_arguments *out;
} parser;

static bool set(const parser *p, const option *given, const char *value) {
    weir_error *error = NULL;
    if (weir_set(p->engine, given->setting, value, &error) == WEIR_OK) return true;
    const char *message = weir_error_message(error);
    size_t size = strlen(given->setting);
    if (strncmp(message, given->setting, size) == 0) {
        wr_screen_error("%s%s", given->name, message + size);
    } else {
        wr_screen_error("%s: %s", given->name, message);
    }
    weir_error_free(error);
    return false;
}

bool wr_cli_list_add(wr_cli_list *list, const char *item) {
    const char **items = reallocarray((void *)list->items, list->count + 2, sizeof *items);
    if (!items) return wr_screen_error("out of memory");
    items[list->count++] = item;
    items[list->count] = NULL;
    list->items = items;
    return true;
}

// `value` is what was attached to the option, or NULL.
static bool apply(parser *p, const option *given, const char *value) {
    wr_cli_arguments *out = p->out;
    out->keeps_state |= is(given, "--state");
    out->punctuates |= is(given, "--punctuate");
    if (is(given, "--checkpoint-every") || is(given, "--reset-changed"))
        out->needs_state = given->name;
    if (!takes_value(given)) {
        out->quiet |= given->kind == QUIET;
        out->help |= given->kind == HELP;
        out->version |= given->kind == VERSION;
        if (value) return wr_screen_error("%s takes no value", given->name);
        return given->kind != SWITCH || set(p, given, "true");
    }
    // SQL may start with a comment, but no other value looks like an option.
    if (!value && *p->next && (given->kind == SQL || strncmp(*p->next, "--", 2) != 0))
        value = *p->next++;
    if (!value || (!*value && given->kind != SQL))
        return wr_screen_error("%s needs a value", given->name);

    if (given->kind == SQL) {
        if (out->sql)
            return wr_screen_error("-c is given twice\n  Put semicolons between statements.");
        out->sql = value;
    } else if (given->kind == BINDING || given->kind == WITH) {
        if (*value == '=' || !strchr(value, '='))
            return wr_screen_error("%s needs NAME=VALUE, not '%s'", given->name, value);
        return wr_cli_list_add(given->kind == WITH ? &out->source_options : &out->bindings, value);
    }
    if (given->kind == LOAD) return wr_cli_list_add(&out->libraries, value);
    if (given->kind == KEY) return wr_cli_list_add(&out->keys, value);
    if (given->kind == SLACK) return wr_cli_list_add(&out->slacks, value);
    if (given->kind == TIME) out->time = value;
    if (given->kind == FORMAT) out->format = value;
    if (given->kind == NAME) out->name = value;
    if (given->kind == STATS) out->stats_path = value;
    return !given->setting || set(p, given, value);
}

static bool parse_long(parser *p, const char *word) {
    size_t size = strcspn(word, "=");
    const option *given = find_long(word, size);
    if (!given) refuse_option(word, size);
    return given && apply(p, given, word[size] ? word + size + 1 : NULL);
}

// -q, -qc SQL, -fcsv or -f=csv.
static bool parse_short(parser *p, const char *word) {
    for (const char *letter = word + 1; *letter; letter++) {
        const option *given = find_short(*letter);
        if (!given) {
            refuse_option(word, strcspn(word, "="));
            return false;
        }
        if (takes_value(given))
            return apply(p, given, letter[1] ? letter + 1 + (letter[1] == '=') : NULL);
        if (!apply(p, given, NULL)) return false;
    }
    return true;
}

static void add_word(wr_cli_arguments *out, const char *word) {
    if (!out->command) {
        out->command = word;
    } else if (!out->operand) {
        out->operand = word;
    } else if (!out->surplus) {
        out->surplus = word;
    }
}

bool wr_cli_parse(int argc, char **argv, weir_engine *engine, wr_cli_arguments *out) {
    parser p = {argv + (argc > 0), engine, out};
    for (bool options_ended = false; *p.next;) {
        const char *word = *p.next++;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            add_word(out, word);
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long(&p, word) : parse_short(&p, word))) {
            return false;
        }
    }
    return true;
}

void wr_cli_arguments_free(wr_cli_arguments *arguments) {
    free((void *)arguments->libraries.items);
    free((void *)arguments->keys.items);
    free((void *)arguments->slacks.items);
    free((void *)arguments->bindings.items);
    free((void *)arguments->source_options.items);
}
