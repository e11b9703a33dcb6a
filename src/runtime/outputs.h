// Opens the files that a network writes, all or none: no file is emptied until it is known that
// none of them is an input, the script or another output, under any spelling of its path.
#ifndef WR_OUTPUTS_H
#define WR_OUTPUTS_H

#include "runtime/node.h"

// For the sinks from node `first` on and, the first time, the rejects.
WR_MUST_USE wr_status wr_outputs_open(wr_network *network, const wr_network_plan *plan,
                                      size_t first, wr_error *err);

#endif
