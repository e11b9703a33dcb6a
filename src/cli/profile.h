// `weir profile`: how far out of order a stream is, and what each slack would cost.
#ifndef WR_CLI_PROFILE_H
#define WR_CLI_PROFILE_H

#include "cli/arguments.h"

// Returns the exit status.
int wr_cli_profile(weir_engine *engine, const wr_cli_arguments *arguments);

#endif
