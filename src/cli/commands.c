#include "cli/commands.h"

#include "cli/screen.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAR_INTERVAL_MS = 100 };

// A command's query, and how the last call on it went.
typedef struct {
    const wr_cli_arguments *arguments;
    weir_query *query;
    weir_status status;
    weir_error *error;
} job;

int wr_cli_print(const char *text) {
    if ((fputs(text, stdout) >= 0 && fflush(stdout) == 0) || errno == EPIPE) return 0;
    wr_screen_error("cannot write to standard output: %s", strerror(errno));
    return WR_EXIT_FAILED;
}

static bool check_script_given(const wr_cli_arguments *arguments) {
    const char *command = arguments->command, *path = arguments->operand;
    if (arguments->source_options.count || arguments->name) {
        return wr_screen_error("%s is not an option of %s\n  Declare the input in the script. "
                               "'weir describe FILE' writes that statement.",
                               arguments->name ? "--name" : "--with", command);
    }
    if (!path && !arguments->sql) {
        return wr_screen_error("%s needs a script\n  Use 'weir %s FILE.sql' or 'weir %s -c SQL'.",
                               command, command, command);
    }
    const char *surplus = arguments->sql ? path : arguments->surplus;
    if (surplus) {
        return wr_screen_error("%s takes one script, so '%s' is one argument too many\n"
                               "  Put SQL in quotes, and name inputs in it: FROM 'trades.csv'.",
                               command, surplus);
    }
    if (path && strpbrk(path, " \n") && access(path, F_OK) != 0 &&
        (strcasestr(path, "select") || strcasestr(path, "create ")))
        return wr_screen_error("this looks like SQL, not a file's path\n  Put -c before it.");
    return true;
}

static weir_status bind_value(job *j, const char *binding) {
    size_t size = strcspn(binding, "=");
    char *name = strndup(binding, size);
    weir_status status =
        name ? weir_query_bind(j->query, name, binding + size + 1, &j->error) : WEIR_NO_MEMORY;
    free(name);
    return status;
}

static void prepare(job *j, weir_engine *engine) {
    const wr_cli_arguments *arguments = j->arguments;
    j->status = weir_set(engine, "pushed_streams", "false", &j->error);
    if (j->status != WEIR_OK) return;
    if (arguments->sql) {
        j->status =
            weir_prepare(engine, arguments->sql, strlen(arguments->sql), &j->query, &j->error);
    } else {
        const char *path = strcmp(arguments->operand, "-") == 0 ? "/dev/stdin" : arguments->operand;
        j->status = weir_prepare_file(engine, path, &j->query, &j->error);
    }
    wr_signals_cancel(j->query);
    for (size_t i = 0; i < arguments->bindings.count && j->status == WEIR_OK; i++)
        j->status = bind_value(j, arguments->bindings.items[i]);
}

// Says what went wrong, closes the query, and gives the exit status.
static int finish(job *j, int exit_status) {
    if (j->status < 0 && j->status != WEIR_CANCELLED) {
        const char *message = j->error ? weir_error_message(j->error) : "out of memory";
        const char *option = wr_cli_option_in(message);
        wr_screen_message("error", message);
        if (option) fprintf(stderr, "  On the command line, that is %s.\n", option);
        exit_status = j->status == WEIR_BAD_SCRIPT ? WR_EXIT_USAGE : WR_EXIT_FAILED;
    }
    if (wr_signals_caught()) exit_status = WR_EXIT_SIGNAL + wr_signals_caught();
    wr_signals_cancel(NULL);
    weir_query_close(j->query);
    weir_error_free(j->error);
    return exit_status;
}

int wr_cli_explain(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_script_given(arguments)) return WR_EXIT_USAGE;
    job j = {.arguments = arguments};
    char *text = NULL;
    prepare(&j, engine);
    if (j.status == WEIR_OK) {
        const char *format = arguments->format ? arguments->format : "text";
        j.status = weir_query_explain(j.query, format, &text, &j.error);
    }
    int exit_status = text ? wr_cli_print(text) : 0;
    weir_text_free(text);
    return finish(&j, exit_status);
}

static bool check_input_given(const wr_cli_arguments *arguments) {
    if (!arguments->operand)
        return wr_screen_error(
            "describe needs a file\n  Use 'weir describe FILE', or - for a pipe.");
    if (arguments->surplus) {
        return wr_screen_error("describe takes one path, so '%s' is one argument too many\n"
                               "  Put a glob in quotes: weir describe 'logs/*.csv'",
                               arguments->surplus);
    }
    if (arguments->format) {
        return wr_screen_error("describe writes SQL, so it takes no --format\n"
                               "  For the file's format, use --with format=%s.",
                               arguments->format);
    }
    return !arguments->sql || wr_screen_error("describe takes a file, not -c SQL");
}

int wr_cli_describe(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_input_given(arguments)) return WR_EXIT_USAGE;
    job j = {.arguments = arguments};
    char *sql;
    j.status = weir_describe_input(engine, arguments->operand, arguments->source_options.items,
                                   arguments->name, &sql, &j.error);
    int exit_status = sql ? wr_cli_print(sql) : 0;
    weir_text_free(sql);
    return finish(&j, exit_status);
}

// ---- The file of --stats. It is opened first, so that a bad path is found before a long run,
// but it is changed only once the library has checked that it is no input.

typedef struct {
    int file; // -1 for none
    bool created;
} stats_file;

static bool refuse_stats(const char *path) {
    return wr_screen_error("cannot write the statistics to '%s': %s", path, strerror(errno));
}

static bool open_stats(stats_file *stats, const char *path) {
    stats->file = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    stats->created = stats->file >= 0;
    if (!stats->created && errno == EEXIST)
        stats->file = open(path, O_WRONLY | O_CLOEXEC | O_APPEND);
    return stats->file >= 0 || refuse_stats(path);
}

// False for a device, and for a name of standard error such as /dev/stderr.
static bool holds_only_stats(int file) {
    struct stat stats, errors;
    return fstat(file, &stats) == 0 && S_ISREG(stats.st_mode) &&
           (fstat(STDERR_FILENO, &errors) != 0 || stats.st_dev != errors.st_dev ||
            stats.st_ino != errors.st_ino);
}

static bool close_stats(const job *j, stats_file stats, bool started) {
    const char *path = j->arguments->stats_path;
    if (!started && (!stats.created || j->status == WEIR_BAD_SCRIPT)) {
        if (stats.created) unlink(path);
        close(stats.file);
        return true;
    }
    char *json = NULL;
    errno = ENOMEM;
    bool written = weir_query_stats(j->query, &json, NULL) == WEIR_OK &&
                   (!holds_only_stats(stats.file) || ftruncate(stats.file, 0) == 0) &&
                   dprintf(stats.file, "%s", json) >= 0;
    weir_text_free(json);
    written &= close(stats.file) == 0;
    return written || refuse_stats(path);
}

// ---- Running

static void show_message(void *context, weir_severity severity, const char *message) {
    const job *j = context;
    if (severity == WEIR_NOTE && j->arguments->quiet) return;
    wr_screen_message(severity == WEIR_NOTE ? "note" : "warning", message);
}

// Wakes to draw the bar only while files are being read, so a quiet pipe costs nothing.
static void run_to_end(job *j) {
    while (wr_screen_allows_bar()) {
        uint64_t done, total;
        weir_query_progress(j->query, &done, &total);
        wr_screen_progress(done, total);
        if (done >= total) break;
        struct ArrowArray none;
        j->status = weir_query_next(j->query, BAR_INTERVAL_MS, &none, &j->error);
        if (none.release) none.release(&none);
        if (j->status != WEIR_OK && j->status != WEIR_WAITING) return;
    }
    j->status = weir_query_run(j->query, NULL, NULL, &j->error);
}

int wr_cli_run(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_script_given(arguments)) return WR_EXIT_USAGE;
    job j = {.arguments = arguments};
    prepare(&j, engine);
    if (j.status != WEIR_OK) return finish(&j, 0);
    stats_file stats = {.file = -1};
    if (arguments->stats_path && !open_stats(&stats, arguments->stats_path))
        return finish(&j, WR_EXIT_USAGE);

    const char *format = isatty(STDOUT_FILENO) ? "table" : "csv";
    int output = arguments->quiet ? STDOUT_FILENO : wr_screen_open();
    weir_query_on_message(j.query, show_message, &j);
    j.status = weir_query_write_to(j.query, output, arguments->format ? arguments->format : format,
                                   &j.error);
    if (j.status == WEIR_OK) j.status = weir_query_start(j.query, &j.error);
    bool started = j.status == WEIR_OK;
    if (started) run_to_end(&j);
    wr_screen_close();
    return finish(&j, stats.file < 0 || close_stats(&j, stats, started) ? 0 : WR_EXIT_FAILED);
}
