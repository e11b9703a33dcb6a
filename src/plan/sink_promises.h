// What a sink that writes punctuations will promise. It uses its promises, as an operator does: a
// row that would make one false is refused.
#ifndef WR_PLAN_SINK_PROMISES_H
#define WR_PLAN_SINK_PROMISES_H

#include "plan/lower.h"

typedef struct wr_sink_promises {
    wr_columns judged; // the times whose late rows are refused
    wr_promises used;
    const char *declarations; // that a reader needs; set by lowering
} wr_sink_promises;

// Returns the judges that the rows need before they are written as these columns, or the input.
wr_rel *wr_rel_keep_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                             wr_sink_promises *out);

// For each of the sink's columns, whether its watermark is written; or NULL, after a failure.
const bool *wr_lower_sink_promises(wr_planner *p, const wr_rel *sink);

// The note for a sink with no declarations.
extern const char wr_nothing_to_punctuate[];

#endif
