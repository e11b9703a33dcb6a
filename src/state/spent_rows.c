#include "state/spent_rows.h"

bool wr_spent_rows_add(wr_spent_rows *spent, const wr_row_store *store, const uint32_t *ids,
                       uint32_t count) {
    while (spent->marks.count < wr_bitmap_words(store->records.end)) {
        if (!WR_ARRAY_PUSH(store->records.budget, &spent->marks, 0)) return false;
    }
    for (uint32_t i = 0; i < count; i++) wr_bit_set(spent->marks.items, ids[i]);
    spent->count += count;
    return true;
}

void wr_spent_rows_sweep(wr_spent_rows *spent, wr_row_store *store) {
    if (spent->count < spent->marks.count) return;
    for (size_t word = spent->marks.count; word-- > 0;) {
        for (uint64_t marks = spent->marks.items[word]; marks;) {
            const uint32_t last = 63 - (uint32_t)__builtin_clzll(marks);
            wr_row_store_remove(store, (uint32_t)word * 64 + last);
            marks ^= UINT64_C(1) << last;
        }
        spent->marks.items[word] = 0;
    }
    spent->count = 0;
}

void wr_spent_rows_destroy(wr_spent_rows *spent, const wr_row_store *store) {
    WR_ARRAY_FREE(store->records.budget, &spent->marks);
}
