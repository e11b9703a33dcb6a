// A hash table from keys to values of one size, probed a batch at a time. An entry is a record of
// a wr_store: its key's words, with long text copied to the heap, and then its value.
//
// The index is open-addressed, at most half full, and keeps 32 bits of each hash, so that it can
// grow and close gaps without looking at an entry.
#ifndef WR_TABLE_H
#define WR_TABLE_H

#include "base/error.h"
#include "data/batch.h"
#include "state/heap.h"
#include "state/keys.h"
#include "state/store.h"

typedef struct {
    const wr_key_layout *layout;
    wr_heap *heap;
    wr_store entries;
    uint64_t *slots; // the hash's bits above, and 1 + the entry's id below; 0 if empty
    uint32_t slot_count;
    uint32_t long_texts;
    struct wr_key_index *indexes; // see table_search.h
} wr_table;

// Borrows the layout and the heap, which may be NULL if no key column is text.
void wr_table_init(wr_table *table, const wr_key_layout *layout, uint32_t value_size, wr_heap *heap,
                   wr_budget *budget);
void wr_table_destroy(wr_table *table); // also takes one that is all zeros
void wr_table_clear(wr_table *table);   // keeps the memory

// For each i in `picks`, sets ids[i] to the entry of key i. A new entry's value is all zeros.
WR_MUST_USE bool wr_table_find_or_add(wr_table *table, wr_keys keys, const uint32_t *picks,
                                      uint32_t count, uint32_t *ids);

// Likewise for the keys of these rows, which are in the first columns.
WR_MUST_USE bool wr_table_find_or_add_rows(wr_table *table, const wr_vector *columns,
                                           const uint32_t *rows, uint32_t count, wr_pool *pool,
                                           uint32_t *ids);

// As wr_table_find_or_add(), but a missing key gives WR_NONE. It changes nothing, so threads can
// share a table.
void wr_table_find(const wr_table *table, wr_keys keys, const uint32_t *picks, uint32_t count,
                   uint32_t *ids);

// Starts to load these entries and their slots, ahead of reading or removing them.
void wr_table_prefetch_entries(const wr_table *table, const uint32_t *ids, uint32_t count);

void wr_table_remove(wr_table *table, uint32_t id);

// Valid until the next entry is added.
static inline void *wr_table_value(wr_table *table, uint32_t id) {
    return (uint64_t *)wr_store_edit(&table->entries, id) + table->layout->width;
}

static inline const void *wr_table_read(const wr_table *table, uint32_t id) {
    return (const uint64_t *)wr_store_read(&table->entries, id) + table->layout->width;
}

// For each i in `picks`, values[i] is the value of entry ids[i].
void wr_table_values(wr_table *table, const uint32_t *ids, const uint32_t *picks, uint32_t count,
                     char **restrict values);

// Key i is that of entry ids[i]. Long text is borrowed until its entry goes.
WR_MUST_USE bool wr_table_keys(const wr_table *table, const uint32_t *ids, uint32_t count,
                               wr_arena *arena, wr_keys *out);

// Puts the key of entry ids[i] in slot first + i of vectors of `size` slots.
WR_MUST_USE bool wr_table_copy_keys(const wr_table *table, const uint32_t *ids, uint32_t count,
                                    wr_vector *columns, uint32_t first, uint32_t size,
                                    wr_arena *arena);

// A batch whose row i is the key of entry ids[i], or NULL.
WR_MUST_USE wr_batch *wr_table_key_batch(const wr_table *table, const uint32_t *ids, uint32_t count,
                                         wr_pool *pool);

// Makes room for that many entries in all.
WR_MUST_USE bool wr_table_reserve(wr_table *table, uint64_t count);

// For filling a new table: adds `count` keys from the `first` on
// without looking for them, and sets those `ids`. It cannot be probed until wr_table_index().
WR_MUST_USE bool wr_table_append(wr_table *table, wr_keys keys, uint32_t first, uint32_t count,
                                 uint32_t *ids);

// Entry `repeat` has the key of entry `kept`. If this returns true, it is removed.
typedef bool wr_on_repeat(void *context, uint32_t repeat, uint32_t kept);

// Takes in the entries that were appended. WR_FAILED, with no message,
// for a repeated key that is not accepted; `on_repeat` may be NULL.
WR_MUST_USE wr_status wr_table_index(wr_table *table, wr_on_repeat *on_repeat, void *context,
                                     wr_error *err);

static inline uint32_t wr_table_key_group(const wr_table *table, uint32_t id) {
    return wr_key_group(wr_load_u64(wr_store_read(&table->entries, id)));
}

// For a checkpoint: writes an entry's key as a row. wr_keys_get() reads it.
void wr_table_put_key(const wr_table *table, uint32_t id, wr_buffer *out);

#endif
