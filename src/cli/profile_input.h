// Reads an input through the engine, and has it measured.
#ifndef WR_CLI_PROFILE_INPUT_H
#define WR_CLI_PROFILE_INPUT_H

#include "cli/arguments.h"
#include "cli/profile_result.h"

// `query` has been prepared with an empty script. The profile lives in its memory. If the query is
// cancelled once there are times, the profile is of the rows so far. A failure is in
// query->failure.
WR_MUST_USE wr_status wr_profile_input(weir_query *query, const wr_cli_arguments *arguments,
                                       wr_profile *out);

#endif
