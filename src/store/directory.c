#include "store/directory.h"

#include <stdlib.h>

enum { TYPICAL_STRIP_BYTES = 8 };

void wr_directory_free(wr_directory *directory) {
    WR_ARRAY_FREE(directory->budget, &directory->series);
    WR_ARRAY_FREE(directory->budget, &directory->records);
    WR_ARRAY_FREE(directory->budget, &directory->strips);
    *directory = (wr_directory){.budget = directory->budget};
}

static wr_series *series_for(wr_directory *directory, const wr_log_record *record) {
    for (size_t i = directory->series.count; i-- > 0;) {
        wr_series *series = &directory->series.items[i];
        if (series->owner == record->owner && series->kind == record->kind) return series;
    }
    const wr_series fresh = {.owner = record->owner, .kind = record->kind, .first_record = WR_NONE};
    if (!WR_ARRAY_PUSH(directory->budget, &directory->series, fresh)) return NULL;
    return &directory->series.items[directory->series.count - 1];
}

bool wr_directory_add(wr_directory *directory, const wr_log_record *record, uint64_t offset) {
    wr_series *series = series_for(directory, record);
    if (!series || directory->records.count == WR_NONE ||
        !WR_ARRAY_RESERVE(directory->budget, &directory->records, 1))
        return false;
    const uint32_t index = (uint32_t)directory->records.count++;
    wr_listed_record *listed = &directory->records.items[index];
    *listed = (wr_listed_record){.offset = offset,
                                 .size = record->head_size + record->body_size,
                                 .series = (uint32_t)(series - directory->series.items),
                                 .next = WR_NONE,
                                 .least_group = record->least_group,
                                 .greatest_group = record->greatest_group};
    if (series->first_record == WR_NONE) {
        series->first_record = index;
    } else {
        directory->records.items[series->last_record].next = index;
    }
    series->last_record = index;

    wr_cursor strips = wr_cursor_of(record->strips);
    for (wr_strip strip = {0}; wr_strip_next(&strips, &strip);) {
        const uint32_t count = (uint32_t)__builtin_popcountll(strip.members);
        const uint32_t bytes_each = (uint32_t)WR_MIN((strip.size + count / 2) / count, UINT32_MAX);
        if (!WR_ARRAY_PUSH(directory->budget, &directory->strips,
                           (wr_listed_strip){strip.first, strip.members, 0, index, bytes_each}))
            return false;
        listed->live_entries += count;
        series->live_entries += count;
        series->live_bytes += (uint64_t)count * bytes_each;
        series->live_strips++;
    }
    return true;
}

static int compare_strips(const void *a, const void *b) {
    const wr_receipt left = ((const wr_listed_strip *)a)->first;
    const wr_receipt right = ((const wr_listed_strip *)b)->first;
    return (left > right) - (left < right);
}

static wr_receipt last_live(const wr_listed_strip *strip) {
    return strip->first + 63 - (unsigned)__builtin_clzll(strip->live | 1);
}

// Numbers rise from one checkpoint to the next, so the new strips all belong after the old.
bool wr_directory_sort(wr_directory *directory, uint64_t last_number) {
    wr_listed_strip *strips = directory->strips.items;
    const size_t first = directory->sorted_strips, count = directory->strips.count;
    if (first == count) return true;
    qsort(strips + first, count - first, sizeof *strips, compare_strips);
    for (size_t i = WR_MAX(first, 1); i < count; i++) {
        if (last_live(&strips[i - 1]) >= strips[i].first) return false;
    }
    directory->sorted_strips = count;
    return last_live(&strips[count - 1]) >> WR_ENTRY_INDEX_BITS <= last_number;
}

// The last strip that starts at or before the receipt, or else the first. There is one.
static size_t find_strip(const wr_directory *directory, wr_receipt receipt) {
    size_t at = 0;
    for (size_t count = directory->sorted_strips; count > 1; count -= count / 2)
        at += directory->strips.items[at + count / 2].first <= receipt ? count / 2 : 0;
    return at;
}

uint64_t wr_directory_live_members(const wr_directory *directory, wr_receipt first) {
    if (!directory->sorted_strips) return 0;
    const wr_listed_strip *strip = &directory->strips.items[find_strip(directory, first)];
    return strip->first == first ? strip->live : 0;
}

// The receipt's bit, if it is live in this strip.
static uint64_t live_bit(const wr_listed_strip *strip, wr_receipt receipt) {
    const uint64_t place = receipt - strip->first;
    return place < WR_STRIP_SPAN ? strip->live & UINT64_C(1) << place : 0;
}

// Yields its bit in the strip that is then `found_strip`, or 0 if it was not live.
static uint64_t remove_entry(wr_directory *directory, wr_receipt receipt) {
    if (!directory->sorted_strips) return 0;
    if (!live_bit(&directory->strips.items[directory->found_strip], receipt))
        directory->found_strip = find_strip(directory, receipt);
    wr_listed_strip *strip = &directory->strips.items[directory->found_strip];
    const uint64_t bit = live_bit(strip, receipt);
    wr_listed_record *record = &directory->records.items[strip->record];
    wr_series *series = &directory->series.items[record->series];
    if (!bit || series->is_gone) return 0;
    strip->live ^= bit;
    record->live_entries--;
    series->live_entries--;
    series->live_bytes -= strip->bytes_each;
    series->live_strips -= !strip->live;
    return bit;
}

bool wr_directory_drop(wr_directory *directory, wr_receipt receipt) {
    const uint64_t bit = remove_entry(directory, receipt);
    if (!bit) return false;
    const size_t at = directory->found_strip;
    directory->strips.items[at].newly_dropped |= bit;
    if (!directory->end_newly_dropped || at < directory->first_newly_dropped)
        directory->first_newly_dropped = at;
    directory->end_newly_dropped = WR_MAX(directory->end_newly_dropped, at + 1);
    return true;
}

void wr_directory_take_drops(wr_directory *directory, size_t size, wr_buffer *body) {
    wr_receipt last = 0;
    while (directory->first_newly_dropped < directory->end_newly_dropped) {
        if (body->size >= size) return;
        wr_listed_strip *strip = &directory->strips.items[directory->first_newly_dropped++];
        for (; strip->newly_dropped; strip->newly_dropped &= strip->newly_dropped - 1) {
            const wr_receipt receipt =
                strip->first + (unsigned)__builtin_ctzll(strip->newly_dropped);
            wr_put_uint(body, receipt - last);
            last = receipt;
        }
    }
    directory->first_newly_dropped = directory->end_newly_dropped = 0;
}

bool wr_directory_replay_drops(wr_directory *directory, wr_str body) {
    wr_cursor in = wr_cursor_of(body);
    for (wr_receipt receipt = 0; wr_cursor_left(&in);) {
        receipt += wr_get_uint(&in);
        wr_cursor_check(&in, remove_entry(directory, receipt) != 0);
    }
    return !in.is_bad;
}

void wr_directory_keep_owners(wr_directory *directory, const wr_manifest *manifest) {
    for (size_t i = 0; i < directory->series.count; i++) {
        wr_series *series = &directory->series.items[i];
        bool is_named = false;
        for (uint32_t node = 0; node < manifest->node_count && !is_named; node++)
            is_named = manifest->nodes[node].owner == series->owner;
        series->is_gone |= !is_named;
    }
}

wr_live_size wr_directory_live_size(const wr_directory *directory, uint64_t owner) {
    wr_live_size size = {0};
    for (size_t i = 0; i < directory->series.count; i++) {
        const wr_series *series = &directory->series.items[i];
        if (series->owner != owner || series->is_gone) continue;
        size.entries += series->live_entries;
        size.bytes += series->live_bytes + series->live_strips * TYPICAL_STRIP_BYTES;
    }
    return size;
}
