// Joins its first input to a table, which is the second. It keeps nothing of the first.
//
// Its one lane, the keeper, builds the table's index. Once that is complete, the runtime sends the
// first input's rows and watermarks to an instance on each worker, as for a stateless operator, and
// they all search the keeper's index. The keeper still gets the end, at which a right or full join
// yields the table's unmatched rows.
//
// Streams are not read until then, but a table's rows can come to the first input early, as when it
// is joined to itself. The keeper holds those, and joins them when it can.
#ifndef WR_LOOKUP_H
#define WR_LOOKUP_H

#include "ops/lookup_index.h"

extern const wr_op_class wr_lookup_op; // takes a wr_lookup_spec

// NULL until the table has ended.
const wr_lookup_index *wr_lookup_index_of(const wr_op *keeper);

void wr_lookup_share(wr_op *instance, const wr_op *keeper);

// Between rounds: takes a sealed index, charged to the keeper's budget, in place of its own.
void wr_lookup_replace_index(wr_op *keeper, wr_lookup_index *index);

// Says that the table can be read again, so that checkpoints may leave it out once it has ended.
void wr_lookup_omit_table(wr_op *keeper);

// Whether the keeper that saved this summary did so. Resumed, it must be given the table's rows.
bool wr_lookup_lacks_table(wr_str summary);

#endif
