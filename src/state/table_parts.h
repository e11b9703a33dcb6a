// What the table's files share.
#ifndef WR_TABLE_PARTS_H
#define WR_TABLE_PARTS_H

#include "state/table.h"

static inline uint32_t wr_hash_of_tag(uint64_t tag) {
    return (uint32_t)(tag >> 16); // above the NULL flags, below the key group
}

static inline uint64_t wr_slot_of(uint64_t tag, uint32_t id) {
    return (uint64_t)wr_hash_of_tag(tag) << 32 | (id + 1);
}

static inline uint32_t wr_hash_of_slot(uint64_t slot) {
    return (uint32_t)(slot >> 32);
}

static inline uint32_t wr_id_of_slot(uint64_t slot) {
    return (uint32_t)slot - 1;
}

// Steps through the words of a key that stand for long text: a pointer, or in an entry a handle.
typedef struct {
    uint32_t column, word;
} wr_text_cursor;

static inline uint32_t wr_next_long_text(const wr_key_layout *layout, const uint64_t *key,
                                         wr_text_cursor *cursor) {
    while (cursor->column < layout->columns.count) {
        wr_type type = layout->columns.fields[cursor->column++].type;
        cursor->word += wr_key_words(type);
        if (wr_kind_is_text(type.kind) && (uint32_t)key[cursor->word - 1] > WR_TEXT_INLINE)
            return cursor->word;
    }
    return 0;
}

WR_MUST_USE bool wr_table_copy_texts(wr_table *table, const uint64_t *key, uint64_t *entry);

// For a table that has `indexes`.
void wr_table_tell_added(wr_table *table, uint32_t id);
void wr_table_tell_removed(wr_table *table, uint32_t id);
void wr_table_drop_indexes(wr_table *table);

// These two leave the index as it is.
void wr_table_remove_entry(wr_table *table, uint32_t id);

WR_MUST_USE static inline uint32_t wr_table_add_entry(wr_table *table, const uint64_t *key,
                                                      bool has_long_text) {
    const uint32_t id = wr_store_add(&table->entries);
    if (id == WR_NONE) return WR_NONE;
    uint64_t *entry = wr_store_relink(&table->entries, id);
    memcpy(entry, key, table->layout->width * sizeof *key);
    if (!has_long_text || wr_table_copy_texts(table, key, entry)) return id;
    wr_table_remove_entry(table, id);
    return WR_NONE;
}

#endif
