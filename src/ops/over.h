// Adds the results of functions with OVER that share their partitions and their order.
//
// Rows wait in a reorder buffer (over_reorder.h) until their order is settled. Then they are
// admitted to their partitions (over_partitions.h), and shown to each call (over_call.h). A row
// comes out once every call has seen all that its result depends on.
//
// The input starts with the partition's keys, and a judge has refused the rows that are late or
// NULL in `major` and `closing`, where those have watermarks.
#ifndef WR_OVER_H
#define WR_OVER_H

#include "ops/frame.h"
#include "ops/grouping.h"
#include "ops/key_clock.h"

// When rows can take their place in their partition.
typedef enum {
    WR_OVER_AS_THEY_COME, // there is no ORDER BY, and they flow in arrival order
    WR_OVER_BY_TIME,      // once a watermark has passed the time that they are ordered by
    WR_OVER_AT_CLOSE,     // once a watermark closes the partition
    WR_OVER_AT_END,
} wr_over_release;

typedef struct {
    uint32_t column; // or WR_NONE
    bool descending, nulls_first;
} wr_over_term;

typedef struct {
    wr_over_function function;
    uint32_t frame; // among the spec's, or WR_NONE. That of lag is all before; of lead, all after
    int64_t count;  // the n of lag, lead, nth_value and ntile; else 1
    bool ignore_nulls;
    wr_call call; // of another function than an aggregate: its value, then any default
    uint32_t input_count;
} wr_over_call_spec;

typedef struct {
    uint32_t key_count;
    wr_over_release release;

    // Rows are put in order by `major`, an int64_t, then by the sort key in `order_key`, then as
    // they came. The watermark on `major` releases them, unless they wait for the end.
    wr_over_term major;
    uint32_t order_key;

    // ORDER BY's first term, if it is a number or a time that frames or the watermark measure.
    // Peers are equal in the sort key `peer_key`; or without one, in `value`; or without that, all
    // are.
    wr_over_term value;
    uint32_t peer_key;

    uint32_t closing; // a key whose watermark closes partitions, or WR_NONE

    const wr_frame *frames;
    uint32_t frame_count;
    const wr_over_call_spec *calls;
    uint32_t call_count;

    // The output is these columns of the input, then a result for each call.
    const uint32_t *carried;
    const bool *passes_watermark; // for each of those

    // Each row is final as it comes, so it passes through in one lane, with all its columns and
    // their stamps.
    bool in_place;

    bool may_evict;

    bool is_completed;  // punctuations on its keys end partitions
    wr_key_clock clock; // if each key has a watermark of its own on `major`
    bool passes_clock;
} wr_over_spec;

static inline bool wr_over_is_punctuated(const wr_over_spec *spec) {
    return spec->is_completed || spec->clock.key_count;
}

extern const wr_op_class wr_over_op;

// The same, for state_ttl. It is only for rows that are admitted before their partition ends.
extern const wr_op_class wr_evicting_over_op;

#endif
