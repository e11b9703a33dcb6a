// Matches a network with the checkpoint that it resumes from.
#ifndef WR_RESUME_H
#define WR_RESUME_H

#include "plan/lower.h"

// Sets each node's `saved`.
WR_MUST_USE bool wr_match_saved(wr_planner *p, wr_lowered *network);

#endif
