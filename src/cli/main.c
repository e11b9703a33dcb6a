// The weir program: finds the command, and hands over to it.
#include "cli/commands.h"
#include "cli/gen.h"
#include "cli/job.h"
#include "cli/profile.h"
#include "cli/screen.h"
#include "cli/serve.h"
#include "cli/shell.h"
#include "cli/signals.h"
#include "cli/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const commands[] = {"run",   "explain", "describe", "profile", "state", "gen",
                                       "serve", "shell",   "help",     "version", NULL};
static const char *const later_commands[] = {"node", NULL};

static bool is(const char *word, const char *command) {
    return word && strcmp(word, command) == 0;
}

static bool is_one_of(const char *word, const char *const *list) {
    while (*list && !is(word, *list)) list++;
    return *list != NULL;
}

static int refuse_command(const char *word) {
    const char *const *near = commands;
    while (*near && !wr_cli_is_near(word, strlen(word), *near)) near++;
    if (is_one_of(word, later_commands)) {
        wr_screen_error(
            "the command '%s' is not supported yet\n  'weir --help' lists those that are.", word);
    } else if (is(word, "gen") || is(word, "serve")) {
        wr_screen_error("%s has options of its own, so it must come first", word);
    } else if (*near) {
        wr_screen_error("there is no command '%s'\n  Did you mean 'weir %s'?", word, *near);
    } else if (strpbrk(word, "./ ")) {
        wr_screen_error("there is no command '%s'\n  Use 'weir run FILE.sql' or 'weir run -c SQL'.",
                        word);
    } else {
        wr_screen_error("there is no command '%s'\n  'weir --help' lists them.", word);
    }
    return WR_EXIT_USAGE;
}

static int help(const char *command) {
    if (is(command, "gen")) return wr_cli_gen(2, (char *[]){"gen", "--help", NULL});
    if (command && !is_one_of(command, commands)) return refuse_command(command);
    return wr_cli_print(wr_cli_help(command));
}

static bool check_state_options(const wr_cli_arguments *arguments) {
    if (!arguments->keeps_state) {
        return !arguments->needs_state ||
               wr_screen_error("%s needs --state DIR", arguments->needs_state);
    }
    return is(arguments->command, "run") || is(arguments->command, "explain") ||
           wr_screen_error("--state is an option of 'weir run' and 'weir explain'\n  'weir state "
                           "DIR' shows what a folder holds.");
}

static int load_libraries(weir_engine *engine, const wr_cli_arguments *arguments) {
    const char *command = arguments->command;
    if (command && !is(command, "run") && !is(command, "explain") && !is(command, "shell")) {
        if (!is_one_of(command, commands)) return refuse_command(command);
        wr_screen_error("--load is an option of 'weir run', 'weir explain' and the shell");
        return WR_EXIT_USAGE;
    }
    wr_job job = {0};
    for (size_t i = 0; i < arguments->libraries.count && job.status == WEIR_OK; i++)
        job.status = weir_load(engine, arguments->libraries.items[i], &job.error);
    return wr_job_finish(&job, job.status == WEIR_OK ? 0 : WR_EXIT_FAILED);
}

static int dispatch(weir_engine *engine, const wr_cli_arguments *arguments) {
    const char *command = arguments->command;
    if (is(command, "help")) return help(arguments->operand);
    if (arguments->help) return help(command);
    if (arguments->version || is(command, "version")) {
        char line[64];
        snprintf(line, sizeof line, "weir %s\n", weir_version());
        return wr_cli_print(line);
    }
    if (!check_state_options(arguments)) return WR_EXIT_USAGE;
    const int load_status = arguments->libraries.count ? load_libraries(engine, arguments) : 0;
    if (load_status) return load_status;
    if (is(command, "profile")) return wr_cli_profile(engine, arguments);
    if (arguments->time || arguments->keys.count || arguments->slacks.count) {
        wr_screen_error("--time, --key and --slack are options of 'weir profile'");
        return WR_EXIT_USAGE;
    }
    if (is(command, "describe")) return wr_cli_describe(engine, arguments);
    if (command && !is_one_of(command, commands)) return refuse_command(command);
    if (arguments->source_options.count || arguments->name) {
        wr_screen_error("%s is an option of 'weir describe'\n  In a script, declare the input with "
                        "the statement that 'weir describe FILE' writes.",
                        arguments->name ? "--name" : "--with");
        return WR_EXIT_USAGE;
    }
    if (is(command, "run")) return wr_cli_run(engine, arguments);
    if (is(command, "state")) return wr_cli_state(engine, arguments);
    if (is(command, "explain")) return wr_cli_explain(engine, arguments);
    return !command || is(command, "shell") ? wr_cli_shell(engine, arguments)
                                            : refuse_command(command);
}

// Otherwise the next file to be opened would take a closed one's number, and get its output. Each
// is opened the wrong way round, so that using it still fails.
static void occupy_standard_files(void) {
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) {
        if (fcntl(file, F_GETFD) < 0) open("/dev/null", file == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

// A network disk may report that it is full only when a descriptor of the file is closed.
static int confirm_output(void) {
    if (close(dup(STDOUT_FILENO)) == 0) return 0;
    wr_screen_error("cannot write to standard output: %s", strerror(errno));
    return WR_EXIT_FAILED;
}

int main(int argc, char **argv) {
    occupy_standard_files();
    const char *first = argc > 1 ? argv[1] : NULL;
    if (is(first, "gen")) return wr_cli_gen(argc - 1, argv + 1);
    if (first && is_one_of(first, later_commands)) return refuse_command(first);
    wr_signals_install();

    int exit_status = WR_EXIT_FAILED;
    weir_engine *engine = NULL;
    wr_cli_arguments arguments = {0};
    if (weir_open(&engine, NULL) != WEIR_OK ||
        weir_set(engine, "whole_process", "true", NULL) != WEIR_OK) {
        wr_screen_error("out of memory");
    } else if (is(first, "serve")) {
        return wr_cli_serve(engine, argv + 2);
    } else if (wr_cli_parse(argc, argv, engine, &arguments)) {
        exit_status = dispatch(engine, &arguments);
    } else {
        exit_status = WR_EXIT_USAGE;
    }
    weir_close(engine);
    wr_cli_arguments_free(&arguments);
    return exit_status ? exit_status : confirm_output();
}
