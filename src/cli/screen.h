// Standard error: messages, and a progress bar that stays below them.
//
// When results go to the terminal too, they come through a pipe, and a thread passes them on after
// it has erased the bar. The library therefore need not know that there is one.
#ifndef WR_CLI_SCREEN_H
#define WR_CLI_SCREEN_H

#include <stdbool.h>
#include <stdint.h>

// Whether the file is a terminal that takes escape sequences, and whether colours are wanted too.
bool wr_screen_is_capable(int file);
bool wr_screen_has_color(int file);

// Of the terminal, in cells; 0 if the file is none, or does not say.
unsigned wr_screen_width(int file);

const char *wr_screen_default_format(void); // of results

double wr_screen_clock_s(void); // steady, from any start

// Prints "weir: error: ..." and gives false.
__attribute__((format(printf, 1, 2))) bool wr_screen_error(const char *format, ...);
void wr_screen_message(const char *label, const char *message);

// Allows a bar if standard error is a terminal, and gives the file to write results to.
int wr_screen_open(void);
bool wr_screen_allows_bar(void);

// The bar appears only once the work has proved long.
void wr_screen_progress(uint64_t bytes_read, uint64_t bytes_total);

// Passes on the last results and erases the bar. Nothing may be writing results any more.
void wr_screen_close(void);

#endif
