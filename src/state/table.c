#include "data/value_codec.h"
#include "state/table_parts.h"

// A table with more slots than this has left the fastest caches.
enum { PREFETCH_FROM_SLOTS = 8192, SPARSE_UNTIL_SLOTS = 4096 };

static wr_str long_text(const uint64_t *key, uint32_t word) {
    wr_text text = {.words = {key[word - 1], key[word]}};
    return (wr_str){text.pointer, text.size};
}

void wr_table_init(wr_table *table, const wr_key_layout *layout, uint32_t value_size, wr_heap *heap,
                   wr_budget *budget) {
    *table = (wr_table){.layout = layout, .heap = heap};
    wr_store_init(&table->entries, layout->width * (uint32_t)sizeof(uint64_t) + value_size, budget);
}

static void free_texts(wr_table *table, uint32_t id) {
    const uint64_t *entry = wr_store_read(&table->entries, id);
    wr_text_cursor cursor = {0};
    for (uint32_t word; (word = wr_next_long_text(table->layout, entry, &cursor));) {
        table->long_texts -= entry[word] != 0;
        wr_heap_free(table->heap, entry[word]);
    }
}

void wr_table_remove_entry(wr_table *table, uint32_t id) {
    if (table->long_texts) free_texts(table, id);
    wr_store_remove(&table->entries, id);
}

// In the order of ids, if none is vacant, since that of slots would miss the cache at every step.
static void free_all_texts(wr_table *table) {
    const bool is_dense = table->entries.count == table->entries.end;
    for (uint32_t id = 0; is_dense && table->long_texts && id < table->entries.end; id++)
        free_texts(table, id);
    for (uint32_t at = 0; table->long_texts && at < table->slot_count; at++) {
        if (table->slots[at]) free_texts(table, wr_id_of_slot(table->slots[at]));
    }
}

void wr_table_clear(wr_table *table) {
    if (table->indexes) wr_table_drop_indexes(table);
    free_all_texts(table);
    if (table->slots) memset(table->slots, 0, table->slot_count * sizeof(uint64_t));
    wr_store_clear(&table->entries);
}

void wr_table_destroy(wr_table *table) {
    if (table->indexes) wr_table_drop_indexes(table);
    free_all_texts(table);
    wr_free(table->entries.budget, table->slots, table->slot_count * sizeof(uint64_t));
    table->slots = NULL;
    table->slot_count = 0;
    wr_store_destroy(&table->entries);
}

static void place(uint64_t *slots, uint32_t mask, uint64_t slot) {
    uint32_t at = wr_hash_of_slot(slot) & mask;
    while (slots[at]) at = (at + 1) & mask;
    slots[at] = slot;
}

static bool resize_index(wr_table *table, uint32_t slot_count) {
    uint64_t *slots = wr_alloc(table->entries.budget, slot_count * sizeof *slots);
    if (!slots) return false;
    memset(slots, 0, slot_count * sizeof *slots); // a fresh page that is read first faults twice
    for (uint32_t at = 0; table->slots && at < table->slot_count; at++) {
        if (table->slots[at]) place(slots, slot_count - 1, table->slots[at]);
    }
    wr_free(table->entries.budget, table->slots, table->slot_count * sizeof *slots);
    table->slots = slots;
    table->slot_count = slot_count;
    return true;
}

static bool grow_index(wr_table *table) {
    return table->slot_count <= UINT32_MAX / 2 &&
           resize_index(table, table->slot_count ? table->slot_count * 2 : 4);
}

bool wr_table_reserve(wr_table *table, uint64_t count) {
    if (count > UINT32_MAX / 4 || !wr_store_reserve(&table->entries, count)) return false;
    uint32_t slot_count = WR_MAX(table->slot_count, 4);
    while (slot_count < 2 * count) slot_count *= 2;
    return slot_count == table->slot_count || resize_index(table, slot_count);
}

// In a table that fits in the cache, a collision costs a mispredicted branch, which is dearer
// than the room that avoids it.
static bool is_crowded(const wr_table *table) {
    bool sparse = table->entries.count >= 8 && table->slot_count < SPARSE_UNTIL_SLOTS;
    return table->entries.count >= table->slot_count / (sparse ? 16 : 2);
}

bool wr_table_copy_texts(wr_table *table, const uint64_t *key, uint64_t *entry) {
    bool ok = true;
    wr_text_cursor cursor = {0};
    for (uint32_t word; (word = wr_next_long_text(table->layout, key, &cursor));) {
        wr_str text = long_text(key, word);
        entry[word] = wr_heap_alloc(table->heap, text.size);
        if (entry[word]) memcpy(wr_heap_edit(table->heap, entry[word]), text.data, text.size);
        table->long_texts += entry[word] != 0;
        ok &= entry[word] != 0;
    }
    return ok;
}

static uint32_t add(wr_table *table, const uint64_t *key, bool has_long_text) {
    if (WR_UNLIKELY(is_crowded(table)) && !grow_index(table)) return WR_NONE;
    const uint32_t id = wr_table_add_entry(table, key, has_long_text);
    if (id == WR_NONE) return WR_NONE;
    place(table->slots, table->slot_count - 1, wr_slot_of(key[0], id));
    if (WR_UNLIKELY(table->indexes)) wr_table_tell_added(table, id);
    return id;
}

static bool equal_with_long_text(const wr_table *table, const uint64_t *key,
                                 const uint64_t *entry) {
    wr_text_cursor cursor = {0};
    uint32_t text_word = wr_next_long_text(table->layout, key, &cursor);
    for (uint32_t word = 0; word < table->layout->width; word++) {
        if (word == 0 || word != text_word) {
            if (key[word] != entry[word]) return false;
            continue;
        }
        wr_str text = long_text(key, word); // the word before showed that the sizes agree
        if (memcmp(text.data, wr_heap_read(table->heap, entry[word]), text.size) != 0) return false;
        text_word = wr_next_long_text(table->layout, key, &cursor);
    }
    return true;
}

static WR_ALWAYS_INLINE bool equal_words(uint32_t width, const uint64_t *a, const uint64_t *b) {
    uint64_t difference = 0;
    for (uint32_t word = 0; word < width; word++) difference |= a[word] ^ b[word];
    return difference == 0;
}

// Finds keys until one is missing, and returns how many it found.
static WR_ALWAYS_INLINE uint32_t find_run(uint32_t width, bool has_long_text, const wr_table *table,
                                          const uint64_t *keys, const uint32_t *picks,
                                          uint32_t count, uint32_t *restrict ids) {
    const uint64_t *slots = table->slots;
    const uint32_t mask = table->slot_count - 1;
    const wr_store entries = table->entries;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *key = keys + (size_t)picks[i] * width;
        const uint32_t hash = wr_hash_of_tag(key[0]);
        for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
            uint64_t slot = slots[at];
            if (!slot) return i;
            if (wr_hash_of_slot(slot) != hash) continue;
            const uint64_t *entry = wr_store_read(&entries, wr_id_of_slot(slot));
            if (has_long_text ? equal_with_long_text(table, key, entry)
                              : equal_words(width, key, entry)) {
                ids[picks[i]] = wr_id_of_slot(slot);
                break;
            }
        }
    }
    return count;
}

static WR_ALWAYS_INLINE bool probe(uint32_t width, bool has_long_text, wr_table *table,
                                   const uint64_t *keys, const uint32_t *picks, uint32_t count,
                                   uint32_t *ids) {
    for (uint32_t i = 0;; i++) {
        i += find_run(width, has_long_text, table, keys, picks + i, count - i, ids);
        if (i == count) return true;
        ids[picks[i]] = add(table, keys + (size_t)picks[i] * width, has_long_text);
        if (ids[picks[i]] == WR_NONE) return false;
    }
}

// Two passes without branches, so that the misses of a whole batch overlap.
static void prefetch(const wr_table *table, const uint64_t *keys, const uint32_t *picks,
                     uint32_t count) {
    const size_t width = table->layout->width;
    const uint32_t mask = table->slot_count - 1;
    for (uint32_t i = 0; i < count; i++)
        wr_prefetch(&table->slots[wr_hash_of_tag(keys[picks[i] * width]) & mask]);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t slot = table->slots[wr_hash_of_tag(keys[picks[i] * width]) & mask];
        const char *entry = wr_store_read(&table->entries, wr_id_of_slot(slot) + !slot);
        wr_prefetch(entry);
        wr_prefetch(entry + table->entries.record_size - 1);
    }
}

bool wr_table_find_or_add(wr_table *table, wr_keys keys, const uint32_t *picks, uint32_t count,
                          uint32_t *ids) {
    if (!table->slots && !grow_index(table)) return false;
    if (table->slot_count >= PREFETCH_FROM_SLOTS) prefetch(table, keys.words, picks, count);
    const uint32_t width = table->layout->width;
    if (keys.has_long_text) return probe(width, true, table, keys.words, picks, count, ids);
    switch (width) {
    case 2: return probe(2, false, table, keys.words, picks, count, ids);
    case 3: return probe(3, false, table, keys.words, picks, count, ids);
    case 4: return probe(4, false, table, keys.words, picks, count, ids);
    default: return probe(width, false, table, keys.words, picks, count, ids);
    }
}

bool wr_table_find_or_add_rows(wr_table *table, const wr_vector *columns, const uint32_t *rows,
                               uint32_t count, wr_pool *pool, uint32_t *ids) {
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    const bool ok = wr_keys_build(table->layout, columns, rows, count, &scratch, &keys) &&
                    wr_table_find_or_add(table, keys, wr_all_rows, count, ids);
    wr_arena_clear(&scratch);
    return ok;
}

static WR_ALWAYS_INLINE void find_all(uint32_t width, bool has_long_text, const wr_table *table,
                                      const uint64_t *keys, const uint32_t *picks, uint32_t count,
                                      uint32_t *ids) {
    for (uint32_t i = 0; i < count; i++) {
        if (table->slots)
            i += find_run(width, has_long_text, table, keys, picks + i, count - i, ids);
        if (i < count) ids[picks[i]] = WR_NONE;
    }
}

void wr_table_find(const wr_table *table, wr_keys keys, const uint32_t *picks, uint32_t count,
                   uint32_t *ids) {
    if (table->slot_count >= PREFETCH_FROM_SLOTS) prefetch(table, keys.words, picks, count);
    const uint32_t width = table->layout->width;
    switch (keys.has_long_text ? 0 : width) {
    case 2: find_all(2, false, table, keys.words, picks, count, ids); break;
    case 3: find_all(3, false, table, keys.words, picks, count, ids); break;
    default: find_all(width, keys.has_long_text, table, keys.words, picks, count, ids); break;
    }
}

void wr_table_prefetch_entries(const wr_table *table, const uint32_t *ids, uint32_t count) {
    if (table->slot_count < PREFETCH_FROM_SLOTS) return;
    for (uint32_t i = 0; i < count; i++) wr_prefetch(wr_store_read(&table->entries, ids[i]));
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t tag = wr_load_u64(wr_store_read(&table->entries, ids[i]));
        wr_prefetch(&table->slots[wr_hash_of_tag(tag) & (table->slot_count - 1)]);
    }
}

void wr_table_remove(wr_table *table, uint32_t id) {
    uint64_t *slots = table->slots;
    const uint32_t mask = table->slot_count - 1;
    uint32_t gap = wr_hash_of_tag(wr_load_u64(wr_store_read(&table->entries, id))) & mask;
    while (wr_id_of_slot(slots[gap]) != id) gap = (gap + 1) & mask;
    // Later slots move back into the gap unless that would put them before their home.
    for (uint32_t at = (gap + 1) & mask; slots[at]; at = (at + 1) & mask) {
        if (((at - wr_hash_of_slot(slots[at])) & mask) >= ((at - gap) & mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    }
    slots[gap] = 0;
    if (WR_UNLIKELY(table->indexes)) wr_table_tell_removed(table, id);
    wr_table_remove_entry(table, id);
}

void wr_table_values(wr_table *table, const uint32_t *ids, const uint32_t *picks, uint32_t count,
                     char **restrict values) {
    if (count == 0) return;
    char *first = table->entries.records + table->layout->width * sizeof(uint64_t);
    const size_t stride = table->entries.record_size;
    for (uint32_t i = 0; i < count; i++) values[picks[i]] = first + ids[picks[i]] * stride;
    for (uint32_t i = 0; table->entries.unsaved && i < count; i++)
        wr_store_edit(&table->entries, ids[picks[i]]);
}

bool wr_table_keys(const wr_table *table, const uint32_t *ids, uint32_t count, wr_arena *arena,
                   wr_keys *out) {
    const size_t width = table->layout->width;
    *out = (wr_keys){WR_NEW_RAW(arena, uint64_t, count * width), table->long_texts > 0};
    if (!out->words) return false;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *entry = wr_store_read(&table->entries, ids[i]);
        uint64_t *key = out->words + i * width;
        for (size_t word = 0; word < width; word++) key[word] = entry[word];
        wr_text_cursor cursor = {0};
        for (uint32_t word;
             out->has_long_text && (word = wr_next_long_text(table->layout, entry, &cursor));)
            key[word] = (uintptr_t)wr_heap_read(table->heap, entry[word]);
    }
    return true;
}

bool wr_table_copy_keys(const wr_table *table, const uint32_t *ids, uint32_t count,
                        wr_vector *columns, uint32_t first, uint32_t size, wr_arena *arena) {
    if (table->layout->columns.count == 0) return true;
    wr_arena scratch = {.pool = arena->pool};
    wr_keys keys;
    bool ok = wr_table_keys(table, ids, count, &scratch, &keys) &&
              wr_keys_unpack(table->layout, keys, count, columns, first, size, arena);
    wr_arena_clear(&scratch);
    return ok;
}

wr_batch *wr_table_key_batch(const wr_table *table, const uint32_t *ids, uint32_t count,
                             wr_pool *pool) {
    const wr_schema schema = table->layout->columns;
    wr_batch *keys = wr_batch_create(pool, count, schema.count);
    bool ok = keys != NULL;
    for (uint32_t i = 0; ok && i < schema.count; i++)
        ok = wr_vector_init(&keys->columns[i], schema.fields[i].type, count, &keys->arena);
    if (ok && wr_table_copy_keys(table, ids, count, keys->columns, 0, count, &keys->arena))
        return keys;
    wr_batch_release(keys);
    return NULL;
}

void wr_table_put_key(const wr_table *table, uint32_t id, wr_buffer *out) {
    const wr_key_layout *layout = table->layout;
    const uint64_t *key = wr_store_read(&table->entries, id), *word = key + 1;
    wr_row_putter row = wr_put_row_start(out, layout->columns.count);
    for (uint32_t column = 0; column < layout->columns.count; column++) {
        const wr_type type = layout->columns.fields[column].type;
        wr_text slot = {.words = {word[0], word[wr_key_words(type) - 1]}};
        if (wr_kind_is_text(type.kind) && slot.size > WR_TEXT_INLINE)
            slot.pointer = wr_heap_read(table->heap, slot.words[1]);
        wr_put_column(&row, type.kind, wr_key_is_null(layout, key, column) ? NULL : &slot);
        word += wr_key_words(type);
    }
}
