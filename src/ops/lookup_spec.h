// A join in which each row of input 0 looks up rows of input 1: all those of its key in a table, or
// the one that is nearest in time, in a table or a stream.
#ifndef WR_LOOKUP_SPEC_H
#define WR_LOOKUP_SPEC_H

#include "ops/join.h"
#include "ops/key_clock.h"

// What ASOF wants of a row's time, from the row that it finds.
typedef enum {
    WR_ASOF_NONE,
    WR_ASOF_AT_OR_BEFORE,
    WR_ASOF_BEFORE,
    WR_ASOF_AT_OR_AFTER,
    WR_ASOF_AFTER,
} wr_asof;

static inline bool wr_asof_looks_back(wr_asof asof) {
    return asof == WR_ASOF_AT_OR_BEFORE || asof == WR_ASOF_BEFORE;
}

// A row's time cuts the versions of its key in two, and it takes the last before the cut or the
// first after it. This says whether a version at that very time is before the cut.
static inline bool wr_asof_cuts_after_ties(wr_asof asof) {
    return asof == WR_ASOF_AT_OR_BEFORE || asof == WR_ASOF_AFTER;
}

static inline bool wr_lookup_only_tests(wr_join_form form) {
    return form == WR_JOIN_SEMI || form == WR_JOIN_ANTI || form == WR_JOIN_MARK;
}

// A part of the condition that compares a number or a time of each input, as ASOF would.
typedef struct {
    wr_asof comparison; // WR_ASOF_NONE if there is no such part
    uint32_t columns[2];
} wr_lookup_limit;

typedef struct {
    wr_join_form form;
    wr_schema other; // of input 1

    // The first columns of both inputs, which must be equal.
    uint32_t key_count;
    const bool *null_safe; // for each key, whether NULL equals NULL

    // Or NULL. With ASOF, it tests the row that has been found. Failures are refused as in
    // wr_join_spec. It numbers each input's columns from `first_column` on.
    const wr_expr *condition;
    uint32_t first_column[2];
    const bool *condition_reads; // by those numbers

    bool has_weights, has_instants; // input 0 may change, and is a CQL relation

    const wr_join_column *columns; // for each output column but the mark
    const bool *kept; // for each column of input 1: whether it is read after its row came

    // Of a table without ASOF: a low end and a high end of its rows. They only speed up the search.
    wr_lookup_limit limits[2];

    // Of a table: whether input 0's punctuations hold of the output, and for each key, whether they
    // do of the table's column too.
    bool passes_punctuation;
    const bool *passed_keys;

    wr_asof asof;
    uint32_t times[2]; // for ASOF: a column of each input, of one type

    // For ASOF with a stream. Of equal times, the greatest `rank` wins, which is BIGINT or BYTES. A
    // row whose `weight` is negative says that its key has no row. Either may be WR_NONE.
    uint32_t rank, weight;

    // Likewise: the least by which each output column with a watermark is ahead of input 0's time.
    const int64_t *leads;

    // Likewise, for each input: whether punctuations complete its keys, and its watermark PER key.
    bool is_completed[2];
    wr_key_clock clocks[2];
    bool passes_clock;
} wr_lookup_spec;

#endif
