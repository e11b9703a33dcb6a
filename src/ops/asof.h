// Joins each row of one stream to the row of another, with its key, that is nearest in time. Late
// rows and those with no time have been refused already.
//
// A row waits until the other input's watermark has passed it, and then finds its match among the
// versions that have settled. One that looks ahead and finds none is overdue: it waits with its key
// for the next version.
#ifndef WR_ASOF_H
#define WR_ASOF_H

#include "ops/lookup_spec.h"

// They take a wr_lookup_spec, for any form but right and full. The second is for an input 1 with no
// watermark: since all rows then wait for its end, it has no keys to evict.
extern const wr_op_class wr_asof_op, wr_asof_at_end_op;

// For inputs with punctuations on the keys, or with a watermark PER key: asof_by_key_parts.h.
extern const wr_op_class wr_asof_by_key_op;

// For all three: promises what follows from the lesser of the inputs' watermarks.
WR_MUST_USE bool wr_asof_promise_watermarks(wr_op *op, int64_t least);

#endif
