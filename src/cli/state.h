// `weir state`. It returns the exit status.
#ifndef WR_CLI_STATE_H
#define WR_CLI_STATE_H

#include "cli/arguments.h"

int wr_cli_state(weir_engine *engine, const wr_cli_arguments *arguments);

#endif
