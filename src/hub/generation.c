#include "hub/generation.h"

#include "base/hash.h"

enum { PAGE_BYTES_MIN = 1024, PAGE_BYTES_MAX = 64 * 1024, SLOTS_MIN = 16 };

// The index is open-addressed, and at most three quarters full.
typedef struct wr_row_slot {
    uint64_t hash;
    wr_stored_row *row; // NULL if it is empty
} wr_row_slot;

static size_t page_size(size_t capacity) {
    return sizeof(wr_row_page) + capacity + WR_PADDING;
}

static wr_row_page *make_page(wr_budget *budget, size_t capacity) {
    wr_row_page *page = wr_alloc(budget, page_size(capacity));
    if (page) *page = (wr_row_page){.capacity = capacity, .least_time = INT64_MAX};
    return page;
}

wr_generation *wr_generation_create(wr_budget *budget) {
    wr_generation *rows = wr_alloc(budget, sizeof *rows);
    if (!rows) return NULL;
    wr_row_page *page = make_page(budget, PAGE_BYTES_MIN);
    *rows = (wr_generation){.references = 1, .budget = budget, .first = page, .last = page};
    if (page) return rows;
    wr_generation_release(rows);
    return NULL;
}

wr_generation *wr_generation_retain(wr_generation *rows) {
    atomic_fetch_add(&rows->references, 1);
    return rows;
}

void wr_generation_release(wr_generation *rows) {
    if (!rows || atomic_fetch_sub(&rows->references, 1) > 1) return;
    wr_generation_drop_index(rows);
    for (wr_row_page *page = rows->first, *next; page; page = next) {
        next = page->next;
        wr_free(rows->budget, page, page_size(page->capacity));
    }
    wr_free(rows->budget, rows, sizeof *rows);
}

// ---- The index

void wr_generation_drop_index(wr_generation *rows) {
    wr_free(rows->budget, rows->slots, rows->slot_count * sizeof *rows->slots);
    rows->slots = NULL;
    rows->slot_count = rows->key_count = 0;
}

// The key's slot, or the empty one where it would go.
static wr_row_slot *probe(const wr_generation *rows, wr_str key, uint64_t hash) {
    const size_t mask = rows->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        wr_row_slot *slot = &rows->slots[at];
        if (!slot->row || (slot->hash == hash && wr_str_equal(wr_stored_row_key(slot->row), key)))
            return slot;
    }
}

static bool make_room_for_keys(wr_generation *rows, size_t key_count) {
    size_t count = WR_MAX(rows->slot_count, (size_t)SLOTS_MIN);
    while (key_count > count / 4 * 3) count *= 2;
    if (count == rows->slot_count) return true;
    wr_row_slot *slots = wr_alloc_zeroed(rows->budget, count * sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < rows->slot_count; i++) {
        if (!rows->slots[i].row) continue;
        size_t at = rows->slots[i].hash & (count - 1);
        while (slots[at].row) at = (at + 1) & (count - 1);
        slots[at] = rows->slots[i];
    }
    wr_free(rows->budget, rows->slots, rows->slot_count * sizeof *slots);
    rows->slots = slots;
    rows->slot_count = count;
    return true;
}

static void link_row(wr_generation *rows, wr_stored_row *row) {
    const wr_str key = wr_stored_row_key(row);
    const uint64_t hash = wr_hash_bytes(key);
    wr_row_slot *slot = probe(rows, key, hash);
    rows->key_count += !slot->row;
    row->twin = slot->row;
    *slot = (wr_row_slot){hash, row};
}

static void close_gap(wr_generation *rows, size_t gap) {
    const size_t mask = rows->slot_count - 1;
    for (size_t at = (gap + 1) & mask; rows->slots[at].row; at = (at + 1) & mask) {
        if (((at - rows->slots[at].hash) & mask) < ((at - gap) & mask)) continue;
        rows->slots[gap] = rows->slots[at];
        gap = at;
    }
    rows->slots[gap].row = NULL;
    rows->key_count--;
}

static void unlink_row(wr_generation *rows, const wr_stored_row *row) {
    const wr_str key = wr_stored_row_key(row);
    wr_row_slot *slot = probe(rows, key, wr_hash_bytes(key));
    wr_stored_row **link = &slot->row;
    while (*link != row) {
        assert(*link);
        link = &(*link)->twin;
    }
    *link = row->twin;
    if (!slot->row) close_gap(rows, (size_t)(slot - rows->slots));
}

bool wr_generation_find(wr_generation *rows, wr_str key, wr_stored_row **out) {
    if (!rows->slots) {
        if (!make_room_for_keys(rows, rows->live_count)) return false;
        wr_row_walk walk = wr_generation_walk_live(rows);
        for (wr_stored_row *row; (row = wr_row_walk_next(&walk));) link_row(rows, row);
    }
    *out = probe(rows, key, wr_hash_bytes(key))->row;
    return true;
}

// ---- Changes

static size_t room_for(size_t size, size_t key_size) {
    return wr_round_up(sizeof(wr_stored_row) + size + key_size, 8);
}

wr_stored_row *wr_generation_add(wr_generation *rows, wr_str row, wr_str key) {
    if (row.size + key.size > UINT32_MAX / 2) return NULL;
    if (rows->slots && !make_room_for_keys(rows, rows->key_count + 1)) return NULL;
    const size_t room = room_for(row.size, key.size);
    size_t used = atomic_load_explicit(&rows->last->used, memory_order_relaxed);
    if (room > rows->last->capacity - used) {
        const size_t usual = WR_MIN(rows->last->capacity * 2, (size_t)PAGE_BYTES_MAX);
        wr_row_page *page = make_page(rows->budget, WR_MAX(room, usual));
        if (!page) return NULL;
        rows->last = rows->last->next = page;
        used = 0;
    }
    wr_stored_row *added = (wr_stored_row *)(rows->last->data + used);
    *added = (wr_stored_row){WR_NEVER_GONE, NULL, (uint32_t)row.size, (uint32_t)key.size};
    memcpy(added->bytes, row.data, row.size);
    if (key.size) memcpy(added->bytes + row.size, key.data, key.size);
    atomic_store_explicit(&rows->last->used, used + room, memory_order_relaxed);
    if (rows->slots) link_row(rows, added);
    rows->count++;
    rows->live_count++;
    rows->bytes += room;
    rows->live_bytes += room;
    return added;
}

void wr_generation_remove(wr_generation *rows, wr_stored_row *row, uint64_t version) {
    if (rows->slots) unlink_row(rows, row);
    atomic_store_explicit(&row->gone_in, version, memory_order_relaxed);
    rows->live_count--;
    rows->live_bytes -= room_for(row->size, row->key_size);
}

void wr_generation_put_back(wr_generation *rows, wr_stored_row *row) {
    if (rows->slots && !make_room_for_keys(rows, rows->key_count + 1))
        wr_generation_drop_index(rows);
    if (rows->slots) link_row(rows, row);
    atomic_store_explicit(&row->gone_in, WR_NEVER_GONE, memory_order_relaxed);
    rows->live_count++;
    rows->live_bytes += room_for(row->size, row->key_size);
}

wr_generation *wr_generation_sift(wr_generation *rows) {
    wr_generation *sifted = wr_generation_create(rows->budget);
    wr_row_walk walk = wr_generation_walk_live(rows);
    for (const wr_stored_row *row; sifted && (row = wr_row_walk_next(&walk));) {
        const wr_str key = {row->bytes + row->size, row->key_size};
        if (wr_generation_add(sifted, wr_stored_row_bytes(row), key)) continue;
        wr_generation_release(sifted);
        sifted = NULL;
    }
    return sifted;
}

void wr_generation_forget_times(wr_generation *rows) {
    for (wr_row_page *page = rows->first; page; page = page->next) page->dated = 0;
}
