// A set of the patterns of punctuations (data/punctuation.h), whose columns are those of a schema.
//
// Each shape has a hash table on its constants, and below each entry a tree of ranges, so the work
// of a call grows with the number of shapes and not with that of patterns. Two patterns that differ
// only in one range, where they touch or overlap, become one.
//
// Each pattern has an age, a number that its owner gives it and that never falls from one to the
// next. One that is repeated, or merged with a later one, takes the later age.
#ifndef WR_PATTERNS_H
#define WR_PATTERNS_H

#include "data/punctuation.h"
#include "state/table_search.h"

typedef struct {
    wr_schema schema;
    wr_budget *budget;
    wr_ledger *ledger;
    wr_heap *heap;
    struct wr_pattern_shape *shapes;
    wr_ids near; // scratch
    uint64_t count;
    int64_t latest_age; // the greatest that was added or restored, or 0
} wr_patterns;

// Borrows the schema's fields. The ledger is NULL unless it will be saved. It allocates nothing,
// and may be moved.
void wr_patterns_init(wr_patterns *set, wr_schema schema, wr_budget *budget, wr_ledger *ledger);
void wr_patterns_destroy(wr_patterns *set); // leaves it empty; also takes one that is all zeros

// Adds the patterns in these slots of a batch, all of one age, which is not negative. If they have
// just one range and `merged` is not NULL, merged[slot] becomes the range that the pattern then
// belongs to, with its text in the arena. `merged` may be the batch's own ranges.
WR_MUST_USE bool wr_patterns_add(wr_patterns *set, const wr_batch *patterns, const uint32_t *slots,
                                 uint32_t count, int64_t age, wr_arena *arena, wr_range *merged);

void wr_patterns_forget_before(wr_patterns *set, int64_t age);
void wr_patterns_keep_latest(wr_patterns *set, uint64_t count);

// Sets matches[slot] for each of these rows that matches a pattern, and leaves the others as they
// are. It reads only the columns that some pattern names.
WR_MUST_USE bool wr_patterns_match(const wr_patterns *set, const wr_vector *columns,
                                   const uint32_t *slots, uint32_t count, wr_pool *pool,
                                   bool *matches);

typedef WR_ARRAY(wr_batch *) wr_batches;

// Appends to `common` the intersections of the batch's patterns with the set's, as batches that the
// caller releases, also after a failure. The list is charged to the set's budget. Removes the set's
// patterns that lie within one of the batch's, and sets covered[slot] where the reverse holds.
//
// Patterns that each name a column that the other does not are intersected only while the set has
// few of that shape, since every one would meet every other.
WR_MUST_USE bool wr_patterns_meet(wr_patterns *set, const wr_batch *patterns, wr_pool *pool,
                                  wr_batches *common, bool *covered);

// Saves an entry, in key group 0, for each pattern that is new or changed. It starts with `prefix`,
// which the owner reads before it calls wr_patterns_restore(). Damage makes the cursor bad; false
// is for want of memory.
void wr_patterns_save(wr_patterns *set, wr_saver *saver, uint8_t kind, wr_str prefix);
WR_MUST_USE bool wr_patterns_restore(wr_patterns *set, wr_cursor *in, wr_receipt receipt,
                                     wr_pool *pool);
WR_MUST_USE bool wr_patterns_restored(wr_patterns *set);

#endif
