// The inside of the threshold operator, shared by its files.
//
// Rows and thresholds are items: strings that sort together, so that a row passes the thresholds
// that come before it. An item starts with its value as a sort term, or with FAILED and a message.
// A byte follows that decides ties. A row's item ends with the encoded row, and where that starts.
#ifndef WR_THRESHOLD_PARTS_H
#define WR_THRESHOLD_PARTS_H

#include "ops/outbox.h"
#include "ops/threshold.h"
#include "state/multiset.h"

// An item's first byte. The first two are those of a sort term.
enum { WR_ITEM_VALUE = 2, WR_ITEM_NULL = 3, WR_ITEM_FAILED = 4 };

typedef struct {
    wr_handle block;
    wr_str bytes;
} wr_threshold_item;

typedef struct {
    wr_handle rows, thresholds; // multisets of items
    int64_t given;              // the weight of its rows in input 1
    bool is_open;
} wr_threshold_key;

// A change of `thresholds` that the output does not show yet.
typedef struct {
    uint32_t key;
    int64_t weight;
    wr_str threshold;
    wr_handle block; // that it owns, or 0
} wr_threshold_move;

// A row of a batch, on its way into its key's items.
typedef struct {
    const wr_batch *batch;
    uint32_t input, row, key;
    int64_t weight;
    wr_threshold_item item;

    int64_t count;  // of the item afterwards; if that would be negative, nothing has changed
    uint32_t entry; // of the item, if the operator is checkpointed
} wr_threshold_change;

// What a checkpoint says of an item, whose tag is the id of this. The padding has none.
typedef struct {
    const char *row; // encoded: in a row's item, or for a threshold in `block`
    wr_handle block;
    int64_t weight;
    uint32_t key;
} wr_threshold_entry;

typedef struct {
    wr_op op;
    const wr_threshold_spec *spec;
    wr_outbox box; // and the heap
    wr_key_layout layout;
    wr_table keys;
    wr_threshold_item padding;

    WR_ARRAY(wr_threshold_move) moves;
    wr_batch *waiting; // rows to take once the box, which borrows stored ones, is empty
    bool ended[2];
    bool stopped; // by a refusal

    wr_store entries[2]; // of each input, if it is checkpointed
    int64_t restored_weight[2];
} wr_thresholder;

static inline wr_threshold_key *wr_threshold_key_at(wr_thresholder *self, uint32_t id) {
    return wr_table_value(&self->keys, id);
}

// ---- threshold.c

// Makes the items of a batch, and sets keys[i] to the entry of live row i, or to WR_NONE if that
// can be in no pair.
WR_MUST_USE bool wr_threshold_read_batch(wr_thresholder *self, wr_worker *worker, uint32_t input,
                                         const wr_batch *in, uint32_t *keys,
                                         wr_threshold_item *items);

// Changes the key's items, and yields nothing.
WR_MUST_USE bool wr_threshold_apply(wr_thresholder *self, wr_threshold_change *c);

// ---- threshold_items.c

// Makes an item for each live row of a batch. Their blocks are the caller's.
WR_MUST_USE bool wr_threshold_make_items(wr_thresholder *self, wr_worker *worker, uint32_t input,
                                         const wr_batch *in, wr_threshold_item *items);
WR_MUST_USE bool wr_threshold_make_padding(wr_thresholder *self, wr_worker *worker);

// The encoded row in a row's item.
const char *wr_threshold_row_of(wr_str item);

// The message of the first item that has failed, or NULL.
const char *wr_threshold_failure_in(const wr_heap *heap, wr_handle items);

// ---- threshold_moves.c

// Yields the rows that the moves have let in or out, and forgets the moves.
wr_status wr_threshold_show_moves(wr_thresholder *self, wr_worker *worker);

// Yields a row's weight for each of `passed` thresholds.
wr_status wr_threshold_give(wr_thresholder *self, wr_worker *worker, wr_multiset_item row,
                            int64_t passed);

void wr_threshold_drop_key(wr_thresholder *self, uint32_t id);
void wr_threshold_drop_key_if_empty(wr_thresholder *self, uint32_t id);

// ---- threshold_state.c

// Where it is checkpointed, these stand in for wr_multiset_add(), and precede wr_multiset_free().
WR_MUST_USE bool wr_threshold_add_tracked(wr_thresholder *self, wr_threshold_change *c,
                                          wr_handle *items);
void wr_threshold_untrack_key(wr_thresholder *self, const wr_threshold_key *key);

wr_status wr_threshold_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_threshold_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);

#endif
