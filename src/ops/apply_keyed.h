// Keeps the table that records insert into, update and delete from, and gives its changes, or else
// its rows at the end. What it takes back is the row that it kept, so a deletion needs only a key.
// A record that deletes what is not there is refused, and changes nothing.
//
// Input: the key, the output's columns, the old key if there is one, the weight if there is one.
// A weight of 1 inserts, -1 deletes, and 0 updates the row that has the old key.
#ifndef WR_APPLY_KEYED_H
#define WR_APPLY_KEYED_H

#include "ops/op.h"

typedef struct {
    uint32_t key_count;
    bool is_primary; // a row replaces the one with its key; else the key is the row, and may repeat
    bool has_old_keys, has_weights;
    bool at_end;
    const char *absent; // why a deletion is refused
} wr_apply_keyed_spec;

extern const wr_op_class wr_apply_keyed_op;

#endif
