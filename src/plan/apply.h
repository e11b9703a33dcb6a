// WR_REL_APPLY: turns the records of an input into the changes that they stand for. It makes no
// column, so the source's own columns name the changing rows too.
#ifndef WR_APPLY_H
#define WR_APPLY_H

#include "plan/logical.h"

typedef struct {
    wr_columns row;    // the stored columns that the stream has
    wr_column *weight; // +1 or -1; NULL if no record deletes
} wr_records;

wr_rel *wr_rel_apply(wr_planner *p, wr_rel *input, const wr_records *records);

#endif
