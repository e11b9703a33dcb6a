// Aggregates fixed or cumulating windows that close key by key: by a punctuation on the keys, by a
// watermark PER key, or by the stream's. A row updates one slice, however many windows cover it.
#ifndef WR_KEYED_WINDOWS_H
#define WR_KEYED_WINDOWS_H

#include "ops/aggregate.h"
#include "ops/key_clock.h"

typedef struct {
    wr_aggregate_spec groups;
    wr_key_clock clock;
} wr_keyed_windows_spec;

extern const wr_op_class wr_keyed_windows_op;

#endif
