// Aurora's BSort: each partition keeps a buffer of rows, and once that is over its size, the least
// row leaves. At the end all that are left come out, the least first. One lane has every partition,
// so that the rows come out in one order, and a further last column numbers them.
#ifndef WR_BSORT_H
#define WR_BSORT_H

#include "ops/op.h"

typedef struct {
    uint32_t key_count; // the first columns
    uint32_t column;    // to sort by: NULL is greatest, and ties go by arrival
    uint64_t kept;      // by each partition
} wr_bsort_spec;

extern const wr_op_class wr_bsort_op;

#endif
