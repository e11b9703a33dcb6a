// `weir serve`, which has options of its own.
#ifndef WR_CLI_SERVE_H
#define WR_CLI_SERVE_H

#include "weir.h"

// `words` follow the command, and end in NULL. Closes the engine, and gives the exit status.
int wr_cli_serve(weir_engine *engine, char **words);

#endif
