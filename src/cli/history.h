// What was typed at the shell, in a file that only its owner can read. Each entry is appended as
// it is made, so a crash loses none, and shells that run side by side keep each other's.
#ifndef WR_CLI_HISTORY_H
#define WR_CLI_HISTORY_H

#include <histedit.h>
#include <stdbool.h>

typedef struct {
    History *entries;
    char *path; // NULL if nothing is kept
} wr_history;

// Loads $WEIR_HISTORY, or else ~/.weir_history. False if memory ran out.
bool wr_cli_history_open(wr_history *typed);
void wr_cli_history_close(wr_history *typed);

// If the file cannot be written, says so once, and goes on without it.
void wr_cli_history_add(wr_history *typed, const char *text);

#endif
