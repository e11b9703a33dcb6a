// Filling a table in bulk. An index that is far larger than the caches costs a walk of the page
// tables at each probe, so here many entries are first sorted by where in it they go.
#include "state/table_parts.h"

enum { ENTRIES_AT_ONCE = 1 << 19, ENTRIES_WORTH_SORTING = 1 << 15, PART_BITS = 9, AHEAD = 16 };

bool wr_table_append(wr_table *table, wr_keys keys, uint32_t first, uint32_t count, uint32_t *ids) {
    for (size_t i = first; i < first + count; i++) {
        ids[i] =
            wr_table_add_entry(table, keys.words + i * table->layout->width, keys.has_long_text);
        if (ids[i] == WR_NONE) return false;
    }
    return true;
}

static uint64_t slot_of_entry(const wr_table *table, uint32_t id) {
    return wr_slot_of(wr_load_u64(wr_store_read(&table->entries, id)), id);
}

static wr_str text_of(const wr_table *table, const uint64_t *entry, uint32_t word) {
    return (wr_str){wr_heap_read(table->heap, entry[word]), (uint32_t)entry[word - 1]};
}

static bool have_same_key(const wr_table *table, uint32_t a_id, uint32_t b_id) {
    const uint64_t *a = wr_store_read(&table->entries, a_id),
                   *b = wr_store_read(&table->entries, b_id);
    wr_text_cursor cursor = {0};
    uint32_t text_word = wr_next_long_text(table->layout, a, &cursor);
    for (uint32_t word = 0; word < table->layout->width; word++) {
        if (word == 0 || word != text_word) {
            if (a[word] != b[word]) return false;
            continue;
        }
        if (!wr_str_equal(text_of(table, a, word), text_of(table, b, word))) return false;
        text_word = wr_next_long_text(table->layout, a, &cursor);
    }
    return true;
}

static wr_status place_unless_repeated(wr_table *table, uint64_t slot, wr_on_repeat *on_repeat,
                                       void *context) {
    const uint32_t mask = table->slot_count - 1, id = wr_id_of_slot(slot);
    uint32_t at = wr_hash_of_slot(slot) & mask;
    for (; table->slots[at]; at = (at + 1) & mask) {
        const uint32_t kept = wr_id_of_slot(table->slots[at]);
        if (wr_hash_of_slot(table->slots[at]) != wr_hash_of_slot(slot) ||
            !have_same_key(table, id, kept))
            continue;
        if (!on_repeat || !on_repeat(context, id, kept)) return WR_FAILED;
        wr_table_remove_entry(table, id);
        return WR_OK;
    }
    table->slots[at] = slot;
    return WR_OK;
}

// A counting sort, by the highest bits of each slot's home.
static void sort_slots(const wr_table *table, uint32_t first, uint32_t count, uint64_t *sorted) {
    const uint32_t mask = table->slot_count - 1;
    const int shift = __builtin_ctz(table->slot_count) - PART_BITS;
    uint32_t starts[(1 << PART_BITS) + 1] = {0};
    for (uint32_t id = first; id < first + count; id++)
        starts[((wr_hash_of_slot(slot_of_entry(table, id)) & mask) >> shift) + 1]++;
    for (size_t part = 1; part < WR_COUNT(starts); part++) starts[part] += starts[part - 1];
    for (uint32_t id = first; id < first + count; id++) {
        const uint64_t slot = slot_of_entry(table, id);
        sorted[starts[(wr_hash_of_slot(slot) & mask) >> shift]++] = slot;
    }
}

static wr_status place_sorted(wr_table *table, const uint64_t *sorted, uint32_t count,
                              wr_on_repeat *on_repeat, void *context) {
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t later = sorted[WR_MIN(i + AHEAD, count - 1)];
        wr_prefetch(&table->slots[wr_hash_of_slot(later) & (table->slot_count - 1)]);
        WR_TRY(place_unless_repeated(table, sorted[i], on_repeat, context));
    }
    return WR_OK;
}

wr_status wr_table_index(wr_table *table, wr_on_repeat *on_repeat, void *context, wr_error *err) {
    const uint32_t end = table->entries.end;
    if (end == 0) return WR_OK;
    if (!wr_table_reserve(table, end)) return wr_error_no_memory(err);
    if (end < ENTRIES_WORTH_SORTING) {
        for (uint32_t id = 0; id < end; id++)
            WR_TRY(place_unless_repeated(table, slot_of_entry(table, id), on_repeat, context));
        return WR_OK;
    }
    const uint32_t most = WR_MIN(end / 4, ENTRIES_AT_ONCE);
    uint64_t *sorted = wr_alloc(table->entries.budget, most * sizeof *sorted);
    wr_status status = sorted ? WR_OK : wr_error_no_memory(err);
    for (uint32_t first = 0; status == WR_OK && first < end; first += most) {
        const uint32_t count = WR_MIN(end - first, most);
        sort_slots(table, first, count, sorted);
        status = place_sorted(table, sorted, count, on_repeat, context);
    }
    wr_free(table->entries.budget, sorted, most * sizeof *sorted);
    return status;
}
