// Rows with weights. Two rows are the same if they are so bit for bit, as a retraction and the row
// that it takes back are. An entry has an id, a weight, and some words for its owner's use.
#ifndef WR_BAG_H
#define WR_BAG_H

#include "state/table.h"

typedef struct {
    wr_key_layout layout;
    wr_table table; // its key is the encoded row
} wr_bag;

// With a ledger, it can be saved. The struct does not move afterwards.
WR_MUST_USE bool wr_bag_open(wr_bag *bag, uint32_t extra_words, wr_ledger *ledger,
                             wr_budget *budget);
void wr_bag_close(wr_bag *bag); // also takes one that is all zeros

// Sets ids[i] to the entry of row rows[i]. A new entry's weight and extra words are zeros. The
// caller changes the weights, and removes the entries that it leaves at 0.
WR_MUST_USE bool wr_bag_find_or_add(wr_bag *bag, const wr_vector *columns, uint32_t column_count,
                                    const uint32_t *rows, uint32_t count, wr_arena *scratch,
                                    uint32_t *ids);

// Likewise for rows that are already encoded.
WR_MUST_USE bool wr_bag_find_or_add_encoded(wr_bag *bag, wr_text *rows, uint32_t count,
                                            wr_arena *scratch, uint32_t *ids);

// Removes those of the entries whose weight is 0. An id may appear many times.
void wr_bag_sweep(wr_bag *bag, const uint32_t *ids, uint32_t count);

// Adds the rows, each by weights[rows[i]] or with no weights by 1, and removes what comes to 0.
// A weight may go below 0, so this also nets a list of changes.
WR_MUST_USE bool wr_bag_add(wr_bag *bag, const wr_vector *columns, uint32_t column_count,
                            const uint32_t *rows, uint32_t count, const int64_t *weights,
                            wr_arena *scratch);

void wr_bag_remove(wr_bag *bag, uint32_t id);

// These are valid until the next entry is added. The first two are for making a change.
static inline int64_t *wr_bag_weight(wr_bag *bag, uint32_t id) {
    return wr_table_value(&bag->table, id);
}

static inline uint64_t *wr_bag_extra(wr_bag *bag, uint32_t id) {
    return (uint64_t *)wr_table_value(&bag->table, id) + 1;
}

static inline int64_t wr_bag_read_weight(const wr_bag *bag, uint32_t id) {
    return *(const int64_t *)wr_table_read(&bag->table, id);
}

static inline const uint64_t *wr_bag_read_extra(const wr_bag *bag, uint32_t id) {
    return (const uint64_t *)wr_table_read(&bag->table, id) + 1;
}

// For wr_row_decode() or wr_row_open(); valid until an entry is added or this one goes.
wr_str wr_bag_row(const wr_bag *bag, uint32_t id);

static inline uint32_t wr_bag_count(const wr_bag *bag) {
    return bag->table.entries.count;
}

// The least id from `from` on whose weight is not 0, or WR_NONE.
uint32_t wr_bag_next(const wr_bag *bag, uint32_t from);

static inline void wr_bag_clear(wr_bag *bag) {
    wr_table_clear(&bag->table);
}

// ---- Checkpoints, of a bag whose weights are all positive

// Saves the rows that have changed, each under the key group of its first `key_count` columns.
WR_MUST_USE bool wr_bag_save(wr_bag *bag, wr_schema schema, uint32_t key_count, uint8_t kind,
                             wr_pool *pool, wr_saver *saver);
WR_MUST_USE bool wr_bag_restore(wr_bag *bag, wr_schema schema, const wr_entries *entries,
                                wr_pool *pool);

// A saved weight is not 0, and leaves room to add others.
static inline int64_t wr_get_weight(wr_cursor *in) {
    const int64_t weight = wr_get_int(in), most = INT64_C(1) << 56;
    return wr_cursor_check(in, weight != 0 && weight >= -most && weight <= most) ? weight : 1;
}

#endif
