// Rows as records of one size, which go in and come out a column at a time. A record starts with
// its owner's header, which is all zeros at first. Long text is copied to a heap.
//
// Ids start at 1, so 0 can stand for no row: it reads as a row of NULLs.
#ifndef WR_ROW_STORE_H
#define WR_ROW_STORE_H

#include "data/vector.h"
#include "state/heap.h"
#include "state/store.h"

typedef struct {
    wr_type type;
    uint32_t column; // its place in the schema
    uint32_t offset; // of its value in a record
} wr_row_field;

typedef struct {
    wr_store records;
    wr_heap *heap;
    WR_ARRAY(wr_row_field) fields; // the columns that are kept, in order
    uint32_t header_size;          // a bit for each field follows, set unless it is NULL
    size_t long_texts;
} wr_row_store;

// Keeps the columns for which `kept` is set, or all if it is NULL. Borrows the heap, and is charged
// to its budget.
WR_MUST_USE bool wr_row_store_init(wr_row_store *store, wr_schema schema, const bool *kept,
                                   uint32_t header_size, wr_heap *heap);

// Right after that: has its rows be a checkpoint's entries, unless the ledger is NULL.
WR_MUST_USE bool wr_row_store_track(wr_row_store *store, wr_ledger *ledger);

// Leaves long text to go with the heap. Also takes a store that is all zeros, or whose init failed.
void wr_row_store_destroy(wr_row_store *store);

// Copies row rows[i] of the schema's columns, and sets ids[i]. Records may move.
WR_MUST_USE bool wr_row_store_add(wr_row_store *store, const wr_vector *columns,
                                  const uint32_t *rows, uint32_t count, uint32_t *ids);
void wr_row_store_remove(wr_row_store *store, uint32_t id);

static inline void *wr_row_store_header(wr_row_store *store, uint32_t id) {
    return wr_store_edit(&store->records, id);
}

// The field that keeps a column of the schema, or WR_NONE.
uint32_t wr_row_store_field(const wr_row_store *store, uint32_t column);

// The value of an int64_t field; 0 if it is NULL.
static inline int64_t wr_row_store_i64(const wr_row_store *store, uint32_t field, uint32_t id) {
    const char *record = wr_store_read(&store->records, id);
    return (int64_t)wr_load_u64(record + store->fields.items[field].offset);
}

// Long text is borrowed until the row is removed.
wr_value wr_row_store_value(const wr_row_store *store, uint32_t field, uint32_t id);

// Makes a vector whose slot i is the field of row ids[i]. Long text is copied into the arena, or
// with `borrows` lasts until its row is removed.
WR_MUST_USE bool wr_row_store_gather(const wr_row_store *store, uint32_t field, const uint32_t *ids,
                                     uint32_t count, bool borrows, wr_arena *arena, wr_vector *out);

// Whether a stored row is, bit for bit, the kept columns of this one; and a hash of those.
bool wr_row_store_equals(const wr_row_store *store, uint32_t id, const wr_vector *columns,
                         uint32_t row);
uint64_t wr_row_store_hash(const wr_row_store *store, const wr_vector *columns, uint32_t row);

// For a checkpoint: writes the kept columns as a row.
void wr_row_store_put(const wr_row_store *store, uint32_t id, wr_buffer *out);

// Reads such a row from each cursor, as columns for wr_row_store_add(). Those that are not kept are
// all zeros. NULL if memory ran out.
WR_MUST_USE wr_vector *wr_row_store_get(const wr_row_store *store, wr_cursor *cursors,
                                        uint32_t count, wr_arena *arena);

#endif
