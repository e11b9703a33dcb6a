// A file or pipe that results go to. Opening one destroys nothing: a file is emptied only by
// wr_output_begin(), once the caller has seen that it is no input and no other output.
#ifndef WR_OUTPUT_H
#define WR_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/system.h"

typedef struct {
    wr_system *system; // NULL until it is open
    const char *name;
    int file;
    wr_file_info info;
    bool borrowed; // someone else opened it, and closes it
    bool created;  // by us, and not yet begun
    bool closed_downstream;
    wr_buffer waiting;
} wr_output;

WR_MUST_USE wr_status wr_output_open(wr_output *output, wr_system *system, const char *path,
                                     wr_budget *budget, wr_error *err);
WR_MUST_USE wr_status wr_output_borrow(wr_output *output, wr_system *system, int file,
                                       wr_budget *budget, wr_error *err);
WR_MUST_USE wr_status wr_output_begin(wr_output *output, wr_error *err);

// Small writes wait for a flush. Once the reader of a pipe has gone, these do nothing.
WR_MUST_USE wr_status wr_output_write(wr_output *output, wr_str bytes, wr_error *err);
WR_MUST_USE wr_status wr_output_flush(wr_output *output, wr_error *err);

// Flushes and closes. A file that we created and never began is removed again.
WR_MUST_USE wr_status wr_output_close(wr_output *output, wr_error *err);

#endif
