#include "cli/shell.h"

#include "cli/editor.h"
#include "cli/screen.h"
#include "cli/signals.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_finished(void *shell, const char *text) {
    return wr_shell_is_finished(shell, text);
}

static char *complete(void *context, const char *text, size_t cursor, size_t *start) {
    const wr_shell *shell = context;
    if (text[0] == '\\') return wr_shell_complete_command(shell, text, cursor, start);
    char *candidates, *copy = NULL;
    if (weir_complete(shell->engine, text, strlen(text), cursor, start, &candidates, NULL) >= 0)
        copy = strdup(candidates);
    weir_text_free(candidates);
    return copy;
}

static int converse(wr_shell *shell, int terminal) {
    wr_signals_survive_interrupts();
    wr_editor *editor = wr_editor_open(terminal, (wr_editor_syntax){shell, is_finished, complete});
    if (!editor) {
        wr_screen_error("cannot edit lines on this terminal");
        return WR_EXIT_FAILED;
    }
    if (!shell->quiet) {
        dprintf(terminal,
                "Weir %s. End a statement with ; and type \\? for help, or \\q to leave.\n",
                weir_version());
    }
    for (const char *text; !shell->leaving && (text = wr_editor_read(editor));) {
        wr_shell_run_text(shell, text);
        if (wr_signals_take_interrupt()) {
            fputc('\r', stderr); // over the ^C that the terminal has echoed
            wr_screen_message("note", "Cancelled.");
        }
    }
    wr_editor_close(editor);
    return wr_signals_caught() == SIGTERM ? WR_EXIT_SIGNAL + SIGTERM : 0;
}

static bool take_arguments(wr_shell *shell, const wr_cli_arguments *arguments) {
    if (arguments->operand || arguments->sql)
        return wr_screen_error(
            "the shell takes no script\n  Use 'weir run FILE.sql' or 'weir run -c SQL'.");
    if (arguments->stats_path)
        return wr_screen_error("--stats describes one run, so it is an option of 'weir run' only");
    for (size_t i = 0; i < arguments->bindings.count; i++) {
        const char *binding = arguments->bindings.items[i];
        const size_t size = strcspn(binding, "=");
        if (!wr_shell_bind(shell, binding, size, binding + size + 1)) return false;
    }
    return wr_shell_set_format(shell,
                               arguments->format ? arguments->format : wr_screen_default_format());
}

int wr_cli_shell(weir_engine *engine, const wr_cli_arguments *arguments) {
    // Standard output may be a file for the results.
    const int terminal = isatty(STDERR_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
    wr_shell shell = {.engine = engine,
                      .interactive = isatty(STDIN_FILENO) && isatty(terminal),
                      .quiet = arguments->quiet};
    wr_job setup = {.status = weir_set(engine, "pushed_streams", "false", NULL)};
    if (setup.status == WEIR_OK && !shell.interactive)
        setup.status = weir_set(engine, "standard_input", "false", NULL);
    int exit_status = wr_job_finish(&setup, 0);
    if (!exit_status && !take_arguments(&shell, arguments)) exit_status = WR_EXIT_USAGE;
    if (!exit_status) {
        exit_status = shell.interactive ? converse(&shell, terminal)
                                        : wr_shell_run_file(&shell, STDIN_FILENO, NULL);
    }
    for (size_t i = 0; i < shell.bindings.count; i++) free((void *)shell.bindings.items[i]);
    free((void *)shell.bindings.items);
    return exit_status;
}
