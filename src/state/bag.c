#include "state/bag.h"

#include "data/row_codec.h"

static const wr_field encoded_row = {.type = {.kind = WR_BYTES}};

// The weight of an entry that has gone, which no sum of weights reaches.
#define GONE INT64_MIN

bool wr_bag_open(wr_bag *bag, uint32_t extra_words, wr_ledger *ledger, wr_budget *budget) {
    bag->layout = wr_key_layout_of((wr_schema){&encoded_row, 1});
    wr_table_init(&bag->table, &bag->layout, (1 + extra_words) * (uint32_t)sizeof(uint64_t),
                  wr_heap_create(budget), budget);
    wr_store_track(&bag->table.entries, ledger);
    return bag->table.heap != NULL;
}

void wr_bag_close(wr_bag *bag) {
    wr_heap *heap = bag->table.heap;
    wr_table_destroy(&bag->table);
    wr_heap_destroy(heap);
    *bag = (wr_bag){0};
}

bool wr_bag_find_or_add(wr_bag *bag, const wr_vector *columns, uint32_t column_count,
                        const uint32_t *rows, uint32_t count, wr_arena *scratch, uint32_t *ids) {
    wr_vector encoded;
    if (!wr_vector_init(&encoded, encoded_row.type, count, scratch)) return false;
    for (uint32_t i = 0; i < count; i++) {
        const size_t size = wr_row_size(columns, column_count, rows[i]);
        char *bytes = wr_arena_alloc(scratch, size);
        if (!bytes) return false;
        wr_row_encode(columns, column_count, rows[i], bytes);
        encoded.texts[i] = wr_text_of((wr_str){bytes, size});
    }
    return wr_bag_find_or_add_encoded(bag, encoded.texts, count, scratch, ids);
}

bool wr_bag_find_or_add_encoded(wr_bag *bag, wr_text *rows, uint32_t count, wr_arena *scratch,
                                uint32_t *ids) {
    const wr_vector encoded = {.type = encoded_row.type, .texts = rows};
    wr_keys keys;
    return wr_keys_build(&bag->layout, &encoded, wr_all_rows, count, scratch, &keys) &&
           wr_table_find_or_add(&bag->table, keys, wr_all_rows, count, ids);
}

void wr_bag_remove(wr_bag *bag, uint32_t id) {
    *wr_bag_weight(bag, id) = GONE;
    wr_table_remove(&bag->table, id);
}

void wr_bag_sweep(wr_bag *bag, const uint32_t *ids, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (wr_bag_read_weight(bag, ids[i]) == 0) wr_bag_remove(bag, ids[i]);
    }
}

bool wr_bag_add(wr_bag *bag, const wr_vector *columns, uint32_t column_count, const uint32_t *rows,
                uint32_t count, const int64_t *weights, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!wr_bag_find_or_add(bag, columns, column_count, rows, count, scratch, ids)) return false;
    for (uint32_t i = 0; i < count; i++)
        *wr_bag_weight(bag, ids[i]) += weights ? weights[rows[i]] : 1;
    wr_bag_sweep(bag, ids, count);
    return true;
}

wr_str wr_bag_row(const wr_bag *bag, uint32_t id) {
    const uint64_t *entry = wr_store_read(&bag->table.entries, id);
    const wr_text *key = (const wr_text *)(entry + 1);
    if (key->size <= WR_TEXT_INLINE) return wr_text_str(key);
    return (wr_str){wr_heap_read(bag->table.heap, key->words[1]), key->size};
}

uint32_t wr_bag_next(const wr_bag *bag, uint32_t from) {
    for (uint32_t id = from; id < bag->table.entries.end; id++) {
        const int64_t weight = wr_bag_read_weight(bag, id);
        if (weight != 0 && weight != GONE) return id;
    }
    return WR_NONE;
}
