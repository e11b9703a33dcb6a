// The command line. Options may stand anywhere on it, and the first other word is the command.
#ifndef WR_CLI_ARGUMENTS_H
#define WR_CLI_ARGUMENTS_H

#include "weir.h"

#include <stdbool.h>

enum { WR_EXIT_FAILED = 1, WR_EXIT_USAGE = 2, WR_EXIT_SIGNAL = 128 };

// The values of an option that may be repeated. They end with NULL.
typedef struct {
    const char **items;
    size_t count;
} wr_cli_list;

// The text is borrowed from argv, and NULL where it was not given.
typedef struct {
    const char *command;
    const char *operand, *surplus; // the next two words that are not options
    const char *sql, *format, *stats_path, *name, *time;
    bool quiet, help, version, punctuates;
    wr_cli_list bindings, source_options; // of --set and --with; each is NAME=VALUE
    wr_cli_list keys, slacks;
    wr_cli_list libraries; // of --load

    bool keeps_state;
    const char *needs_state; // an option that means nothing without it, or NULL
} wr_cli_arguments;

// Applies the options that are settings to the engine. Says what is wrong before it gives false.
bool wr_cli_parse(int argc, char **argv, weir_engine *engine, wr_cli_arguments *out);
void wr_cli_arguments_free(wr_cli_arguments *arguments);

// Borrows the item. Says so before it gives false, if memory has run out.
bool wr_cli_list_add(wr_cli_list *list, const char *item);

// The option for a setting that the message names, such as "--max-nesting", or NULL.
const char *wr_cli_option_in(const char *message);

// Whether a user who typed `typed` may have meant `name`.
bool wr_cli_is_near(const char *typed, size_t size, const char *name);

#endif
