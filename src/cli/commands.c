#include "cli/commands.h"

#include "cli/job.h"
#include "cli/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int wr_cli_print(const char *text) {
    if ((fputs(text, stdout) >= 0 && fflush(stdout) == 0) || errno == EPIPE) return 0;
    wr_screen_error("cannot write to standard output: %s", strerror(errno));
    return WR_EXIT_FAILED;
}

static bool check_script_given(const wr_cli_arguments *arguments) {
    const char *command = arguments->command, *path = arguments->operand;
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

static wr_job prepare(weir_engine *engine, const wr_cli_arguments *arguments) {
    wr_job job = {.quiet = arguments->quiet};
    job.status = weir_set(engine, "pushed_streams", "false", &job.error);
    if (job.status != WEIR_OK) return job;
    if (arguments->sql) {
        job.status =
            weir_prepare(engine, arguments->sql, strlen(arguments->sql), &job.query, &job.error);
    } else {
        const char *path = strcmp(arguments->operand, "-") == 0 ? "/dev/stdin" : arguments->operand;
        job.status = weir_prepare_file(engine, path, &job.query, &job.error);
    }
    wr_job_bind(&job, &arguments->bindings);
    return job;
}

int wr_cli_explain(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_script_given(arguments)) return WR_EXIT_USAGE;
    wr_job job = prepare(engine, arguments);
    return wr_job_finish(&job, wr_job_explain(&job, arguments->format));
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
    wr_job job = {0};
    char *sql;
    job.status = weir_describe_input(engine, arguments->operand, arguments->source_options.items,
                                     arguments->name, &sql, &job.error);
    int exit_status = sql ? wr_cli_print(sql) : 0;
    weir_text_free(sql);
    const bool names_option =
        job.status == WEIR_BAD_DATA && strstr(weir_error_message(job.error), " = ");
    exit_status = wr_job_finish(&job, exit_status);
    if (names_option)
        fputs("  'weir describe' takes such an option as --with NAME=VALUE.\n", stderr);
    return exit_status;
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

static bool close_stats(const wr_job *job, stats_file stats, const char *path) {
    if (!job->started && (!stats.created || job->status == WEIR_BAD_SCRIPT)) {
        if (stats.created) unlink(path);
        close(stats.file);
        return true;
    }
    char *json = NULL;
    errno = ENOMEM;
    bool written = weir_query_stats(job->query, &json, NULL) == WEIR_OK &&
                   (!holds_only_stats(stats.file) || ftruncate(stats.file, 0) == 0) &&
                   dprintf(stats.file, "%s", json) >= 0;
    weir_text_free(json);
    written &= close(stats.file) == 0;
    return written || refuse_stats(path);
}

int wr_cli_run(weir_engine *engine, const wr_cli_arguments *arguments) {
    if (!check_script_given(arguments)) return WR_EXIT_USAGE;
    wr_job job = prepare(engine, arguments);
    if (job.status != WEIR_OK) return wr_job_finish(&job, 0);
    stats_file stats = {.file = -1};
    if (arguments->stats_path && !open_stats(&stats, arguments->stats_path))
        return wr_job_finish(&job, WR_EXIT_USAGE);
    wr_job_run(&job, !arguments->format && arguments->punctuates ? "csv" : arguments->format);
    const bool kept = stats.file < 0 || close_stats(&job, stats, arguments->stats_path);
    return wr_job_finish(&job, kept ? 0 : WR_EXIT_FAILED);
}
