// The shell's backslash commands.
#include "cli/commands.h"
#include "cli/screen.h"
#include "cli/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\r\n"

enum { FILES_OPEN_MAX = 16, WORDS_MAX = 2 };

// What follows a command's name. A word that was not given is NULL.
typedef struct {
    const char *first, *second;
    bool is_string; // the first is in single quotes
} words;

static int usage_unless(bool good) {
    return good ? 0 : WR_EXIT_USAGE;
}

static int describe(wr_shell *shell, words given) {
    if (!given.first) return wr_shell_list_definitions(shell);
    return given.is_string ? wr_shell_describe_file(shell, given.first)
                           : wr_shell_show_definition(shell, given.first);
}

static int drop(wr_shell *shell, words given) {
    wr_job job = {0};
    job.status = weir_drop(shell->engine, given.first, &job.error);
    return wr_job_finish(&job, 0);
}

static int include(wr_shell *shell, words given) {
    if (shell->files_open == FILES_OPEN_MAX)
        return usage_unless(
            wr_screen_error("scripts are nested more than %d deep\n  Does '%s' read itself?",
                            FILES_OPEN_MAX, given.first));
    const int file = open(given.first, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return usage_unless(
            wr_screen_error("cannot read the script '%s': %s", given.first, strerror(errno)));
    shell->files_open++;
    const int exit_status = wr_shell_run_file(shell, file, given.first);
    shell->files_open--;
    close(file);
    return exit_status;
}

// The library knows the formats, so an empty query tries it.
bool wr_shell_set_format(wr_shell *shell, const char *format) {
    wr_job trial = {0};
    trial.status = weir_prepare(shell->engine, "", 0, &trial.query, &trial.error);
    if (trial.status == WEIR_OK)
        trial.status = weir_query_write_to(trial.query, STDOUT_FILENO, format, &trial.error);
    if (trial.status == WEIR_OK) snprintf(shell->format, sizeof shell->format, "%s", format);
    return wr_job_finish(&trial, 0) == 0;
}

static int format(wr_shell *shell, words given) {
    if (given.first) return usage_unless(wr_shell_set_format(shell, given.first));
    fprintf(stderr, "The format is %s.\n", shell->format);
    return 0;
}

static int timing(wr_shell *shell, words given) {
    const bool on = given.first ? strcasecmp(given.first, "on") == 0 : !shell->timing;
    if (given.first && !on && strcasecmp(given.first, "off") != 0)
        return usage_unless(wr_screen_error("timing is on or off, not '%s'", given.first));
    shell->timing = on;
    if (shell->interactive) fprintf(stderr, "Timing is %s.\n", on ? "on" : "off");
    return 0;
}

// Of two bindings of one name, a query takes the later.
bool wr_shell_bind(wr_shell *shell, const char *name, size_t name_size, const char *value) {
    char *binding;
    if (asprintf(&binding, "%.*s=%s", (int)name_size, name, value) < 0)
        return wr_screen_error("out of memory");
    if (wr_cli_list_add(&shell->bindings, binding)) return true;
    free(binding);
    return false;
}

static int set(wr_shell *shell, words given) {
    if (strchr(given.first, '='))
        return usage_unless(wr_screen_error("'%s' is not a parameter's name", given.first));
    return usage_unless(wr_shell_bind(shell, given.first, strlen(given.first), given.second));
}

static int configure(wr_shell *shell, words given) {
    if (strcasecmp(given.first, "state") == 0) {
        wr_screen_error("the shell keeps no state folder, since a folder serves one script\n"
                        "  Use 'weir run FILE.sql --state DIR'.");
        return WR_EXIT_USAGE;
    }
    wr_job job = {0};
    job.status = weir_set(shell->engine, given.first, given.second, &job.error);
    return wr_job_finish(&job, 0);
}

static int help(wr_shell *shell, words given) {
    (void)shell, (void)given;
    return wr_cli_print(wr_cli_shell_help());
}

static int quit(wr_shell *shell, words given) {
    (void)given;
    shell->leaving = true;
    return 0;
}

typedef struct {
    const char *name, *usage;
    size_t least_words, most_words;
    int (*run)(wr_shell *shell, words given);
    const char *synonyms; // from psql and sqlite3, each between spaces
    const char *like;     // SQL after which the same things can be typed, for completion
} command;

static const command commands[] = {
    {"\\config", "SETTING VALUE", 2, 2, configure, "", NULL},
    {"\\d", "[NAME | 'FILE']", 0, 1, describe, " \\d+ \\dt \\dv .schema .tables ", "FROM "},
    {"\\drop", "NAME", 1, 1, drop, "", "FROM "},
    {"\\format", "[FORMAT]", 0, 1, format, " .mode ", NULL},
    {"\\i", "FILE", 1, 1, include, " \\include .read ", "FROM '"},
    {"\\q", "", 0, 0, quit, " \\quit .exit .quit exit quit ", NULL},
    {"\\set", "NAME VALUE", 2, 2, set, "", NULL},
    {"\\timing", "[on | off]", 0, 1, timing, " .timer ", NULL},
    {"\\?", "", 0, 1, help, " \\h \\help .help help ", NULL},
    {0},
};

static const command *find_command(const char *name, size_t size) {
    char spaced[16];
    if (snprintf(spaced, sizeof spaced, " %.*s ", (int)size, name) >= (int)sizeof spaced)
        return NULL;
    for (const command *own = commands; own->name; own++) {
        if (strlen(own->name) == size && strncmp(own->name, name, size) == 0) return own;
        if (strcasestr(own->synonyms, spaced)) return own;
    }
    return NULL;
}

// Ends the word at *rest, in place, and moves past it. A word is bare, or quoted as in SQL. Gives
// NULL if its quote is never closed.
static const char *take_word(char **rest) {
    char *const word = *rest;
    char *end = word + strcspn(word, SPACES), *next = end;
    if (*word == '\'' || *word == '"') {
        const char quote = *word;
        for (end = word, next = word + 1; *next != quote || *++next == quote; next++) {
            if (!*next) return NULL;
            *end++ = *next;
        }
    }
    *rest = next + strspn(next, SPACES);
    *end = '\0';
    return word;
}

int wr_shell_run_command(wr_shell *shell, char *line) {
    // A semicolon is a habit, and does no harm.
    for (char *end = line + strlen(line); end > line && strchr(SPACES ";", end[-1]);) *--end = '\0';
    const size_t name_size = strcspn(line, SPACES "'\"");
    const command *own = find_command(line, name_size);
    if (!own)
        return usage_unless(
            wr_screen_error("there is no command '%.*s'\n  \\? lists them.", (int)name_size, line));

    char *rest = line + name_size + strspn(line + name_size, SPACES);
    const bool is_string = *rest == '\'';
    const char *taken[WORDS_MAX] = {0};
    size_t count = 0;
    while (*rest && count < own->most_words) {
        if (!(taken[count++] = take_word(&rest)))
            return usage_unless(wr_screen_error("a quote after %s is never closed", own->name));
    }
    if (*rest || count < own->least_words) {
        return usage_unless(
            wr_screen_error("write %s %s%s", own->name, own->most_words ? own->usage : "alone",
                            *rest && count ? "\n  A word with spaces goes in quotes." : ""));
    }
    return own->run(shell, (words){taken[0], taken[1], is_string});
}

// ---- Completion

static char *complete_name(const char *line, size_t size) {
    char names[128] = "", *end = names;
    for (const command *own = commands; own->name; own++) {
        if (strncmp(own->name, line, size) == 0) end = stpcpy(stpcpy(end, own->name), "\n");
    }
    return strdup(names);
}

char *wr_shell_complete_command(const wr_shell *shell, const char *line, size_t cursor,
                                size_t *start) {
    const size_t name_size = strcspn(line, SPACES);
    *start = 0;
    if (cursor <= name_size) return complete_name(line, cursor);
    const command *own = find_command(line, name_size);
    *start = name_size + strspn(line + name_size, SPACES);
    if (!own || !own->like || cursor < *start) return NULL;

    const char *word = line + *start, *like = *word == '\'' ? "FROM " : own->like;
    char *sql, *candidates = NULL, *copy = NULL;
    const int size = asprintf(&sql, "%s%.*s", like, (int)(cursor - *start), word);
    if (size < 0) return NULL;
    size_t replaced;
    if (weir_complete(shell->engine, sql, (size_t)size, (size_t)size, &replaced, &candidates,
                      NULL) >= 0 &&
        replaced == strlen("FROM "))
        copy = strdup(candidates);
    weir_text_free(candidates);
    free(sql);
    return copy;
}
