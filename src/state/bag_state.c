// A bag's entry in a checkpoint is its row, its weight and its extra words.
#include "data/batch.h"
#include "data/value_codec.h"
#include "state/bag.h"
#include "state/row_groups.h"

static uint32_t extra_words(const wr_bag *bag) {
    return bag->table.entries.record_size / (uint32_t)sizeof(uint64_t) - bag->layout.width - 1;
}

static void save_row(wr_bag *bag, uint32_t id, wr_schema schema, wr_buffer *out) {
    wr_put_encoded_row(out, schema, wr_bag_row(bag, id).data);
    wr_put_int(out, wr_bag_read_weight(bag, id));
    for (uint32_t i = 0; i < extra_words(bag); i++) wr_put_uint(out, wr_bag_read_extra(bag, id)[i]);
}

bool wr_bag_save(wr_bag *bag, wr_schema schema, uint32_t key_count, uint8_t kind, wr_pool *pool,
                 wr_saver *saver) {
    wr_store *store = &bag->table.entries;
    uint32_t ids[WR_BATCH_ROWS_MAX], from = 0;
    wr_row_cursor rows[WR_BATCH_ROWS_MAX];
    uint8_t groups[WR_BATCH_ROWS_MAX];
    for (uint32_t count; (count = wr_store_take_unsaved(store, &from, WR_COUNT(ids), ids));) {
        for (uint32_t i = 0; i < count; i++)
            rows[i] = wr_row_open(wr_bag_row(bag, ids[i]).data, schema.count);
        if (!wr_row_key_groups((wr_schema){schema.fields, key_count}, rows, count, pool, groups))
            return false;
        for (uint32_t i = 0; i < count; i++) {
            save_row(bag, ids[i], schema, wr_entry_begin(saver, kind, groups[i]));
            wr_store_saved(store, ids[i], wr_entry_end(saver));
        }
    }
    return true;
}

bool wr_bag_restore(wr_bag *bag, wr_schema schema, const wr_entries *entries, wr_pool *pool) {
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_arena scratch = {.pool = pool};
    const wr_vector *columns = wr_get_rows(entries->cursors, entries->count, schema, &scratch);
    const bool ok = columns && wr_bag_find_or_add(bag, columns, schema.count, wr_all_rows,
                                                  entries->count, &scratch, ids);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const int64_t weight = wr_get_weight(in);
        if (!wr_cursor_check(in, weight > 0 && wr_bag_read_weight(bag, ids[i]) == 0)) break;
        *wr_bag_weight(bag, ids[i]) = weight;
        for (uint32_t word = 0; word < extra_words(bag); word++)
            wr_bag_extra(bag, ids[i])[word] = wr_get_uint(in);
        wr_store_saved(&bag->table.entries, ids[i], entries->receipts[i]);
    }
    return ok;
}
