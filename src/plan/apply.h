// WR_REL_APPLY: turns the records of an input into the table that they stand for. It makes no
// column, so the source's own columns name the table's rows too.
#ifndef WR_APPLY_H
#define WR_APPLY_H

#include "plan/logical.h"

typedef struct {
    wr_columns key;     // what tells rows apart: the PRIMARY KEY, or else all stored columns
    wr_columns old_key; // what it was before an update; empty if records do not say
    wr_column *weight;  // 1 inserts, -1 deletes and 0 updates; NULL if every record inserts
    bool is_primary;
    bool is_table;   // so only its final rows are given
    wr_column *time; // the stream's, or NULL
} wr_records;

// With neither a primary key nor weights, it gives the first of each set of equal rows.
wr_rel *wr_rel_apply(wr_planner *p, wr_rel *input, const wr_records *records);

// If the node is a stream with a PRIMARY KEY: describes its records, and sets *input to the node
// that has them as they were read, with their watermarks. Else NULL.
const wr_records *wr_rel_keyed_records(const wr_rel *node, wr_rel **input);

#endif
