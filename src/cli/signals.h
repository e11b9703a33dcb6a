// SIGINT and SIGTERM. The first cancels the query, which then writes what is final. A second, or
// one that comes while there is no query, exits at once.
#ifndef WR_CLI_SIGNALS_H
#define WR_CLI_SIGNALS_H

#include "weir.h"

void wr_signals_install(void);
void wr_signals_cancel(weir_query *query); // NULL before the query is closed
int wr_signals_caught(void);               // the first one's number, or 0

#endif
