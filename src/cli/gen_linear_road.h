// The input of the Linear Road benchmark, and the history that its requests ask about. A span of
// time has the very rows that the whole run has there.
#ifndef WR_CLI_GEN_LINEAR_ROAD_H
#define WR_CLI_GEN_LINEAR_ROAD_H

#include "cli/gen_options.h"

WR_MUST_USE wr_status wr_gen_linear_road(const wr_gen_options *options, wr_system *system,
                                         wr_error *err);

#endif
