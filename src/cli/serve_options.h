// The command line of `weir serve`.
#ifndef WR_CLI_SERVE_OPTIONS_H
#define WR_CLI_SERVE_OPTIONS_H

#include "cli/arguments.h"
#include "server/server.h"

typedef struct {
    wr_server_options server;
    wr_cli_list hosts, origins;
    wr_cli_arguments shared; // the options that `weir run` has too
} wr_serve_arguments;

// Applies the options that are settings to the engine. Says what is wrong before it gives false.
bool wr_serve_parse(char **words, weir_engine *engine, wr_serve_arguments *out);
void wr_serve_arguments_free(wr_serve_arguments *arguments);

#endif
