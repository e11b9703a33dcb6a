#include "state/keyed_rows.h"

#include "data/row_codec.h"

wr_handle wr_keyed_row_add(wr_heap *heap, wr_str key, const wr_vector *columns,
                           uint32_t column_count, uint32_t row) {
    const uint32_t key_size = (uint32_t)key.size;
    wr_handle handle =
        wr_heap_alloc(heap, sizeof key_size + key.size + wr_row_size(columns, column_count, row));
    if (!handle) return 0;
    char *bytes = wr_heap_edit(heap, handle);
    memcpy(bytes, &key_size, sizeof key_size);
    memcpy(bytes + sizeof key_size, key.data, key.size);
    wr_row_encode(columns, column_count, row, bytes + sizeof key_size + key.size);
    return handle;
}

wr_str wr_keyed_row_key(const wr_heap *heap, wr_handle row) {
    const char *bytes = wr_heap_read(heap, row);
    return (wr_str){bytes + sizeof(uint32_t), wr_load_u32(bytes)};
}

const char *wr_keyed_row_values(const wr_heap *heap, wr_handle row) {
    wr_str key = wr_keyed_row_key(heap, row);
    return key.data + key.size;
}

// Keys are sorted eight bytes at a time, so that a comparison seldom has to visit the heap. Past
// this depth, and for few rows, whole keys are compared.
enum { DEPTH_MAX = 128, FEW_ROWS = 12 };

static WR_ALWAYS_INLINE bool precedes(const wr_heap *whole_keys, wr_sort_entry a, wr_sort_entry b) {
    if (!whole_keys) return a.digits < b.digits;
    return wr_str_compare(wr_keyed_row_key(whole_keys, a.row),
                          wr_keyed_row_key(whole_keys, b.row)) < 0;
}

static WR_ALWAYS_INLINE void merge_sort(const wr_heap *whole_keys, wr_sort_entry *entries,
                                        wr_sort_entry *spare, size_t count) {
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start + run < count; start += 2 * run) {
            wr_sort_entry *out = entries + start, *right = out + run;
            const wr_sort_entry *right_end = entries + WR_MIN(start + 2 * run, count);
            if (!precedes(whole_keys, *right, right[-1])) continue;
            const wr_sort_entry *left = memcpy(spare, out, run * sizeof *out);
            while (left < spare + run && right < right_end) {
                bool takes_right = precedes(whole_keys, *right, *left);
                *out++ = *(takes_right ? right : left);
                right += takes_right;
                left += !takes_right;
            }
            memcpy(out, left, (size_t)(spare + run - left) * sizeof *out);
        }
    }
}

static void sort_from(const wr_heap *heap, wr_sort_entry *entries, wr_sort_entry *spare,
                      size_t count, size_t depth) {
    if (count <= FEW_ROWS || depth >= DEPTH_MAX) {
        merge_sort(heap, entries, spare, count);
        return;
    }
    bool goes_on = false;
    for (size_t i = 0; i < count; i++) {
        wr_str key = wr_keyed_row_key(heap, entries[i].row);
        uint64_t word = 0;
        if (key.size >= depth + 8) {
            word = wr_load_u64(key.data + depth);
        } else if (key.size > depth) {
            memcpy(&word, key.data + depth, key.size - depth);
        }
        entries[i].digits = __builtin_bswap64(word);
        goes_on |= key.size > depth + 8;
    }
    merge_sort(NULL, entries, spare, count);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && entries[end].digits == entries[start].digits;) end++;
        if (end - start > 1)
            sort_from(heap, entries + start, spare, end - start, goes_on ? depth + 8 : DEPTH_MAX);
    }
}

bool wr_keyed_rows_sort(const wr_heap *heap, wr_sort_entry *entries, size_t count,
                        wr_budget *budget) {
    wr_sort_entry few[FEW_ROWS];
    wr_sort_entry *spare = count <= FEW_ROWS ? few : wr_alloc(budget, count * sizeof *spare);
    if (!spare) return false;
    sort_from(heap, entries, spare, count, 0);
    if (spare != few) wr_free(budget, spare, count * sizeof *spare);
    return true;
}
