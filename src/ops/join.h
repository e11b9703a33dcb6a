// Joins two inputs as their rows arrive. Each input's rows are stored by key, and in order of time
// within a key, for the other input's rows to probe. A row is stored only while progress leaves
// room for another match.
//
// Input 0 is the left one. Late rows have been refused already.
#ifndef WR_JOIN_H
#define WR_JOIN_H

#include "ops/op.h"

typedef enum {
    WR_JOIN_INNER,
    WR_JOIN_LEFT,
    WR_JOIN_RIGHT,
    WR_JOIN_FULL,

    // These yield each left row at most once.
    WR_JOIN_SEMI, // if it has a match
    WR_JOIN_ANTI, // if it has none
    WR_JOIN_MARK, // with a last column, never NULL, that says whether it has one
} wr_join_form;

// A row's value in one of its int64_t columns, plus an offset. It is never out of range.
typedef struct {
    uint32_t column; // WR_NONE for no limit
    int64_t offset;
} wr_join_limit;

// For `r.t BETWEEN l.t - 1 AND l.t + 5`, the left is {t, {t, -1}, {t, 5}} and the right is
// {t, {t, -5}, {t, 1}}. For `r.t BETWEEN l.t AND l.expires`, they are {t, {t, 0}, {expires, 0}} and
// {t, none, {t, 0}}. For equal windows, both are {end, {end, 0}, {end, 0}}, where `end` is a key.
typedef struct {
    wr_schema schema;

    // An int64_t column, or WR_NONE if the other input has no limits.
    uint32_t time;

    // A row matches only rows whose `time` is within these, both included, so the condition need
    // not repeat them. A NULL in any of these columns matches nothing.
    wr_join_limit earliest, latest;

    bool watermarked; // so the other input's rows are freed as `time` passes their `latest`
    bool changes;     // its batches may have weights
    bool is_table;    // it ends before the other input starts

    // For each column, whether the punctuations that name it can be used; NULL if none can. Only
    // keys are among those, and `time` if it `is_keyed`: it has a watermark for each key.
    const bool *promised;
    bool is_keyed;
} wr_join_input;

typedef struct {
    // Its column in each input, or WR_NONE. With both, it is the left's unless that row is missing.
    uint32_t from[2];

    // The watermarks of those columns are passed on, held back by the rows that are stored. Each
    // of those inputs must be freed by a watermark.
    bool watermarked;
    bool by_time[2]; // that column is never below its input's `time`, whose watermark it takes
} wr_join_column;

typedef struct {
    wr_join_form form;
    wr_join_input inputs[2];

    // The first columns of both inputs, which must be equal.
    uint32_t key_count;
    const bool *null_safe; // for each key, whether NULL equals NULL; NULL if none does

    // Reads the left input's columns and, numbered after them, the right's; or NULL. A pair for
    // which it fails is refused. But semi, anti and mark joins of inputs that only grow stop at a
    // row's first match, so they refuse the left row instead, if it finds none.
    const wr_expr *condition;

    const wr_join_column *columns; // for each output column but the mark

    // A match always comes out at once, and a row without one when progress shows that none can
    // come. If the join is eager or an input changes, that row too comes out at once, and is taken
    // back at its first match.
    bool eager;

    // Something else frees its rows too, so it remembers only each input's latest punctuations.
    bool forgets_promises;
} wr_join_spec;

extern const wr_op_class wr_join_op;

#endif
