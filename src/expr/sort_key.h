// One value as bytes that sort as it does. Those of two values of a kind are equal if the values
// are, and otherwise neither is a prefix of the other. Checkpoints hold them, so they can never
// change: see docs/state-format/ordering.md.
#ifndef WR_SORT_KEY_H
#define WR_SORT_KEY_H

#include "data/type.h"

enum { WR_SORT_DESCENDING = 1, WR_SORT_NULLS_FIRST = 2 };

// In both, `value` is a vector's slot, or NULL for a NULL.
static inline size_t wr_sort_term_room(wr_kind kind, const void *value) {
    const bool is_text = value && wr_kind_is_text(kind);
    return 1 + sizeof(wr_scalar) + (is_text ? 2 * (size_t)((const wr_text *)value)->size : 0);
}

// Returns the end of what it wrote.
uint8_t *wr_sort_term_write(uint8_t *out, wr_kind kind, const void *value, int64_t flags);

#endif
