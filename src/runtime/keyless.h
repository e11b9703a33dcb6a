// A key that could not be read or computed is NULL, but is not that key: its row promises nothing.
#ifndef WR_KEYLESS_H
#define WR_KEYLESS_H

#include "runtime/source.h"

// By column of the source: it is one of these, or one of them is computed from it. NULL for want of
// memory.
const bool *wr_source_columns_behind(const wr_source *source, const uint32_t *columns,
                                     uint32_t count);

// Sets the bit of each row that has a bad value in such a column.
void wr_find_keyless_rows(const wr_batch *batch, const bool *is_read, uint64_t *keyless);

#endif
