// Gives a CQL relation's net changes, so that what follows sees no row that is only there in
// passing: within an instant or, if it has clocks as further inputs, before time starts.
#ifndef WR_OPS_INSTANT_NET_H
#define WR_OPS_INSTANT_NET_H

#include "ops/op.h"

typedef struct {
    uint32_t key_count; // 0 if there are clocks
    bool is_table;      // the rows have no instants, and are there from dawn
    bool has_begun;     // time started in an earlier run, which lacked this operator
} wr_net_spec;

extern const wr_op_class wr_net_op;

#endif
