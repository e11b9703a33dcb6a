// Top-N: the rows of each partition whose row_number, rank or dense_rank is in a range.
//
// The sieve comes first, on every worker, and appends the sort keys. Then one of two operators
// keeps the partitions: top_first if only the first row of input that grows is wanted, else
// top_ranked. Their output is the carried columns, and then the number if that is read.
#ifndef WR_TOP_H
#define WR_TOP_H

#include "ops/frame.h"
#include "ops/key_clock.h"

#define WR_NO_LIMIT INT64_MAX

typedef struct {
    wr_over_function function;
    int64_t skip, limit; // it gives the rows whose number is above the one and at most the other
    bool is_numbered;
    bool takes_changes;
    bool gives_changes; // as they happen; else each row comes once, when it is final

    // Input columns. The partition's come first.
    uint32_t key_count;
    const uint32_t *carried;
    uint32_t carried_count;
    uint32_t closer; // a partition column whose watermark closes it, or WR_NONE
    uint32_t time;   // for top_first: the column with a watermark that orders rows, or WR_NONE

    // Columns whose watermarks pass, besides those two, held back by the rows that may yet change.
    const uint32_t *held;
    uint32_t held_count;

    // The sieve's keys, which become the last two columns. Rows that they cannot tell apart stay in
    // the order in which they flow in top_first, and go by their values in top_ranked.
    const wr_expr *order, *ties;

    // What `order` starts with, if the sieve may drop rows by it; else `expr` is NULL.
    wr_order_term lead;

    bool is_completed;  // punctuations on its keys end partitions
    wr_key_clock clock; // if each key has a watermark of its own on `time`
} wr_top_spec;

extern const wr_op_class wr_top_sieve_op, wr_top_first_op, wr_top_ranked_op;

#endif
