// The files that a network writes. They are opened all or none: no file is emptied until it is
// known that none of them is an input, the script or another output, under any spelling of its
// path, and every named pipe has its reader.
#ifndef WR_OUTPUTS_H
#define WR_OUTPUTS_H

#include "runtime/node.h"

// For the sinks from node `first` on and, the first time, the rejects.
WR_MUST_USE wr_status wr_outputs_open(wr_network *network, const wr_network_plan *plan,
                                      size_t first, wr_error *err);

// One of them, left as it is. If it is compressed, that is done on the network's threads.
WR_MUST_USE wr_status wr_outputs_open_file(wr_network *network, wr_output *output, const char *path,
                                           wr_compression compression, wr_error *err);

// Between steps, when the threads are free: compresses what has gathered, and redraws a table.
void wr_outputs_catch_up(wr_network *network);

// Shortens a wait (-1: for ever), so that it ends when an archive or a table is due to be written.
int64_t wr_outputs_limit_wait(wr_network *network, int64_t timeout_us);

#endif
