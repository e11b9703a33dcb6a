// A punctuation promises that no later row will match a pattern. Those of one shape travel together
// as a batch, among the batches of rows and behind those that they cover, with a pattern in each
// live slot.
//
// Such a batch has the columns of its flow, but sets only those of its constants, in which NULL
// matches NULL. It has no other side column. A list is a pattern for each of its values.
#ifndef WR_PUNCTUATION_H
#define WR_PUNCTUATION_H

#include "data/batch.h"
#include "data/range.h"

enum { WR_TERMS_MAX = 16 };

typedef struct {
    uint32_t column;
    const wr_range *ranges; // by slot, and never empty; NULL if the column holds constants
} wr_term;

// The terms name distinct columns, in any order. Any other column is a wildcard.
typedef struct wr_punctuation {
    uint32_t term_count;
    bool is_keyed_time; // rows moved a watermark PER key, and only their stamps tell who breaks it
    wr_term terms[WR_TERMS_MAX];
} wr_punctuation;

// A batch of `size` patterns whose constants are yet to be set, or NULL. The caller adds the terms
// to *shape.
WR_MUST_USE wr_batch *wr_punctuation_create(wr_pool *pool, uint32_t size, uint32_t column_count,
                                            wr_punctuation **shape);

// Likewise, with the slots, selection and first columns of `parent`, which holds rows or patterns.
WR_MUST_USE wr_batch *wr_punctuation_derive(wr_pool *pool, wr_batch *parent, uint32_t column_count,
                                            wr_punctuation **shape);

// The term on that column, or NULL.
const wr_term *wr_punctuation_term(const wr_punctuation *shape, uint32_t column);

#endif
