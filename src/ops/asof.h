// Joins each row of one stream to the row of another, with its key, that is nearest in time. Late
// rows and those with no time have been refused already.
//
// A row of input 1 is a version of its key. It waits until that input's watermark has passed it, so
// versions settle in order of time, each at the end of its key's timeline. A row of input 0 waits
// for the same watermark, and then finds its version by bisection.
#ifndef WR_ASOF_H
#define WR_ASOF_H

#include "ops/lookup_spec.h"

extern const wr_op_class wr_asof_op; // takes a wr_lookup_spec, for an inner or a left join

#endif
