// A tracker as checkpoints hold it.
#ifndef WR_WATERMARK_STATE_H
#define WR_WATERMARK_STATE_H

#include "runtime/watermark.h"

void wr_tracker_put(wr_buffer *out, const wr_watermark_spec *spec, const wr_tracker *tracker);

// Reads to the cursor's end. `kind` is that of the column. False if memory ran out.
WR_MUST_USE bool wr_tracker_get(wr_cursor *in, const wr_watermark_spec *spec, wr_kind kind,
                                wr_tracker *tracker);

#endif
