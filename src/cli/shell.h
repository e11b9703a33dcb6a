// The shell. It takes entries, which are statements and backslash commands, from a terminal or a
// file. Each statement is a query of its own, on one engine that keeps the definitions.
//
// What runs an entry gives an exit status, having said what went wrong. Anything but 0 ends the
// file or the typed text that the entry came from.
#ifndef WR_CLI_SHELL_H
#define WR_CLI_SHELL_H

#include "cli/job.h"

typedef struct {
    weir_engine *engine;
    bool interactive, quiet, timing, leaving;
    char format[16];
    wr_cli_list bindings; // it owns them
    unsigned files_open;  // by \i
} wr_shell;

int wr_cli_shell(weir_engine *engine, const wr_cli_arguments *arguments);

// ---- shell_entries.c

// Whether the text ends with a whole entry, or holds none.
bool wr_shell_is_finished(const wr_shell *shell, const char *text);

int wr_shell_run_text(wr_shell *shell, const char *text);

// Runs each entry as soon as it has come. `path` is NULL for standard input.
int wr_shell_run_file(wr_shell *shell, int file, const char *path);

// ---- shell_commands.c

// `line` starts with the command's name, and may be changed.
int wr_shell_run_command(wr_shell *shell, char *line);

// As weir_complete(), for a line that starts with a backslash. NULL if there is nothing.
char *wr_shell_complete_command(const wr_shell *shell, const char *line, size_t cursor,
                                size_t *start);

bool wr_shell_set_format(wr_shell *shell, const char *format);
bool wr_shell_bind(wr_shell *shell, const char *name, size_t name_size, const char *value);

// ---- shell_catalog.c

int wr_shell_list_definitions(wr_shell *shell);
int wr_shell_show_definition(wr_shell *shell, const char *name);
int wr_shell_describe_file(wr_shell *shell, const char *path);

#endif
