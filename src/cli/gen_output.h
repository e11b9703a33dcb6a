// Where `weir gen` puts its rows.
//
// Each write holds whole lines and, on a pipe, is small enough to be atomic. So a signal can end
// the process at once, wherever it is, and never leaves half a row.
#ifndef WR_CLI_GEN_OUTPUT_H
#define WR_CLI_GEN_OUTPUT_H

#include "base/error.h"
#include "base/system.h"

enum { WR_GEN_WRITE_MAX = 64 * 1024, WR_GEN_ROW_MAX = 2048 };

typedef struct {
    wr_system *system;
    const char *path; // NULL for standard output
    int file;
    int failure; // the errno of a failed write
    size_t size, write_size;
    char text[WR_GEN_WRITE_MAX + WR_GEN_ROW_MAX];
} wr_gen_output;

// Replaces the file at `path`, which it borrows.
WR_MUST_USE wr_status wr_gen_output_open(wr_gen_output *output, wr_system *system, const char *path,
                                         wr_error *err);

// A row of at most WR_GEN_ROW_MAX bytes is written from here, and then its end is given.
static inline char *wr_gen_row_start(wr_gen_output *output) {
    return output->text + output->size;
}
void wr_gen_row_end(wr_gen_output *output, const char *end);

void wr_gen_output_flush(wr_gen_output *output);

// Reports a failed write, unless the reader had only stopped.
WR_MUST_USE wr_status wr_gen_output_close(wr_gen_output *output, wr_error *err);

#endif
