// A table's rows by key. It is filled, then sealed, and from then on any thread may search it.
#ifndef WR_LOOKUP_INDEX_H
#define WR_LOOKUP_INDEX_H

#include "ops/lookup_pairing.h"

typedef struct wr_lookup_index wr_lookup_index;

// Borrows the spec.
WR_MUST_USE wr_lookup_index *wr_lookup_index_create(const wr_lookup_spec *spec, wr_budget *budget);
void wr_lookup_index_destroy(wr_lookup_index *index); // accepts NULL

// A key's rows are found in the order in which they were added; for ASOF, the later of equal times.
WR_MUST_USE bool wr_lookup_index_add(wr_lookup_index *index, const wr_batch *rows, wr_pool *pool);
WR_MUST_USE bool wr_lookup_index_seal(wr_lookup_index *index, bool keeps_keys);

// For a checkpoint: some of the rows as they were added, counting from 0, as wr_input_rows_gather()
// gives them. It needs each row's key, which is forgotten on sealing unless it is kept.
WR_MUST_USE wr_vector *wr_lookup_index_rows(const wr_lookup_index *index, uint32_t first,
                                            uint32_t count, wr_arena *arena);
void wr_lookup_index_forget_keys(wr_lookup_index *index);
uint32_t wr_lookup_index_row_count(const wr_lookup_index *index);

// In the same order, whether each has had a match. NULL unless it is sealed, for a right or full
// join.
atomic_bool *wr_lookup_index_matched(const wr_lookup_index *index);

// Starts the pairing on a batch of the join's first input.
WR_MUST_USE bool wr_lookup_index_search(const wr_lookup_index *index, wr_batch *in, wr_pool *pool,
                                        wr_pairing *pairing);

// How many rows a search for one key can be expected to find, erring on the high side.
uint64_t wr_lookup_index_fan_out(const wr_lookup_index *index);

// Of a right or full join: yields the rows after *last that nothing matched, and moves *last on.
WR_MUST_USE wr_status wr_lookup_index_unmatched(const wr_lookup_index *index, const wr_op *op,
                                                wr_worker *worker, uint32_t *last, wr_batch **out);

#endif
