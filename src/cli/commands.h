// `weir run`, `weir explain`, `weir describe` and `weir help`. Each returns the exit status.
#ifndef WR_CLI_COMMANDS_H
#define WR_CLI_COMMANDS_H

#include "cli/arguments.h"

int wr_cli_run(weir_engine *engine, const wr_cli_arguments *arguments);
int wr_cli_explain(weir_engine *engine, const wr_cli_arguments *arguments);
int wr_cli_describe(weir_engine *engine, const wr_cli_arguments *arguments);

// The help for a command, or else for the whole program.
const char *wr_cli_help(const char *command);

// The help that \? shows.
const char *wr_cli_shell_help(void);

// Writes text to standard output.
int wr_cli_print(const char *text);

#endif
