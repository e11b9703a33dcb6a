// The key groups of rows that are kept whole, for saving them.
#ifndef WR_ROW_GROUPS_H
#define WR_ROW_GROUPS_H

#include "data/row_codec.h"

// Each row starts with the columns of `keys`. Sets groups[i] to the key group of rows[i], which it
// moves past them.
WR_MUST_USE bool wr_row_key_groups(wr_schema keys, wr_row_cursor *rows, uint32_t count,
                                   wr_pool *pool, uint8_t *groups);

#endif
