// Which punctuations flow out of each node, and which nodes use them.
//
// A node that uses a promise stands behind a judge of the rows that break it, and runs in one lane.
// At run time it acts on every punctuation that it can, so an operator never passes on one that
// wr_rel_promises() does not list.
#ifndef WR_PROMISES_H
#define WR_PROMISES_H

#include "plan/state.h"

// The parts of a promise are the columns that were declared, as bits.
typedef uint32_t wr_parts;

typedef struct {
    wr_column *column;
    wr_parts part; // one bit
} wr_promised_column;

// A union passes on a promise only if some node uses it.
typedef struct wr_demand {
    bool is_made;
    WR_ARRAY(struct wr_demand *) passed_to; // those of the unions above it
} wr_demand;

// One declaration, as it holds at one node.
typedef struct wr_promise {
    const char *name;                     // "PUNCTUATED ON (day, symbol)"
    WR_ARRAY(wr_promised_column) columns; // a part may have several, or none that is left
    wr_parts all;
    wr_parts ranged; // may have ranges, which hold of functions that keep order, too
    bool names_all;  // no pattern has a wildcard for a part, as one of PUNCTUATED ON may
    bool is_unique;  // no two rows agree in all parts
    wr_parts time;   // of a watermark PER key, whose patterns are {keys, time < W}; else 0
    bool is_stamped; // a row may be behind that watermark, and is judged as any other is

    // Whether a row breaks it: a BOOLEAN, never NULL, named like "$breaks UNIQUE (id)". NULL if no
    // row can.
    wr_column *broken;

    wr_demand *demand; // or NULL; wr_rel_use_promises() makes it
} wr_promise;

WR_MUST_USE bool wr_rel_promises(wr_planner *p, wr_rel *node, wr_promises *out);

// The part that a column holds or follows from, or 0. It may have no home yet.
wr_parts wr_promise_part(const wr_planner *p, const wr_promise *promise, const wr_column *column);

// Whether every value of its columns will be punctuated in the end, since no part is missing.
bool wr_promise_is_whole(const wr_promise *promise);

// Adds to `used` the input's promises that can name nothing but these columns, cut down to them,
// and returns a judge of the rows that break them: or the input, if there is none. The builder puts
// them in its node's `promises`, and gives that node a time among the columns if its operator takes
// ranges of it.
wr_rel *wr_rel_use_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                            wr_promises *used);

// The promise among these that is a watermark PER key on the column, or NULL.
const wr_promise *wr_promises_keyed_time(const wr_planner *p, const wr_promises *promises,
                                         const wr_column *column);

// Whether rows may be behind a watermark on the column, be that the stream's or their key's.
bool wr_rel_is_stamped(wr_planner *p, wr_rel *node, const wr_column *column);

// For a node that goes by a time, and has found no watermark on it that it can use: fails if that
// is because its keys lack those of PER. `what` is "a window".
WR_MUST_USE bool wr_rel_check_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time,
                                         const char *what, wr_str at);

// Improves a node's report by what its promises free.
WR_MUST_USE bool wr_report_promises(wr_planner *p, const wr_rel *node, wr_state_report *out);

#endif
