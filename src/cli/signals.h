// SIGINT and SIGTERM. The first cancels the query, which then writes what is final. A second, or
// one that comes while there is no query, exits at once; but not in the shell.
#ifndef WR_CLI_SIGNALS_H
#define WR_CLI_SIGNALS_H

#include "weir.h"

#include <stdbool.h>

void wr_signals_install(void);
void wr_signals_cancel(weir_query *query); // NULL before the query is closed
int wr_signals_caught(void);               // the first one's number, or 0

// For the server. From now on, the first signal adds to this eventfd instead of exiting.
void wr_signals_notify(int file);

// Tells that query the size of standard output: now, and whenever it changes or the job goes on.
void wr_signals_follow_screen(void);

// For the shell. From now on SIGINT never exits, and nor does the first SIGTERM.
void wr_signals_survive_interrupts(void);

// Says whether SIGINT has been caught, and forgets it.
bool wr_signals_take_interrupt(void);

// Waits until the file can be read, and gives 0; or else gives the signal that has been caught, or
// SIGWINCH or SIGCONT if one came while it waited.
int wr_signals_wait(int file);

#endif
