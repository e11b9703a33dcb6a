#include "base/budget.h"

#include <stdlib.h>

static void refund(wr_budget *from, const wr_budget *until, size_t size) {
    for (wr_budget *budget = from; budget != until; budget = budget->parent)
        atomic_fetch_sub_explicit(&budget->used, size, memory_order_relaxed);
}

static bool told_to_fail(wr_budget *budget) {
    size_t left = atomic_load_explicit(&budget->fail_countdown, memory_order_relaxed);
    while (left && !atomic_compare_exchange_weak(&budget->fail_countdown, &left, left - 1)) {
    }
    return left == 1;
}

static void raise_peak(wr_budget *budget) {
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    size_t peak = atomic_load_explicit(&budget->peak, memory_order_relaxed);
    while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
    }
}

static bool charge(wr_budget *first, size_t size) {
    if (size > SIZE_MAX / 4) return false;
    for (wr_budget *budget = first; budget; budget = budget->parent) {
        size_t used = atomic_fetch_add_explicit(&budget->used, size, memory_order_relaxed) + size;
        bool over = budget->limit && used > budget->limit;
        if (over) atomic_store(&budget->exceeded, true);
        if (over || told_to_fail(budget)) {
            refund(first, budget->parent, size);
            return false;
        }
    }
    for (wr_budget *budget = first; budget; budget = budget->parent) raise_peak(budget);
    return true;
}

void *wr_alloc(wr_budget *budget, size_t size) {
    return wr_realloc(budget, NULL, 0, size);
}

void *wr_alloc_zeroed(wr_budget *budget, size_t size) {
    if (!charge(budget, size)) return NULL;
    void *block = calloc(1, size ? size : 1);
    if (!block) refund(budget, NULL, size);
    return block;
}

void *wr_realloc(wr_budget *budget, void *block, size_t old_size, size_t new_size) {
    size_t growth = new_size > old_size ? new_size - old_size : 0;
    if (!charge(budget, growth)) return NULL;
    void *moved = realloc(block, new_size ? new_size : 1);
    refund(budget, NULL, moved ? old_size + growth - new_size : growth);
    return moved;
}

void wr_free(wr_budget *budget, void *block, size_t size) {
    if (!block) return;
    free(block);
    refund(budget, NULL, size);
}

bool wr_array_grow(wr_budget *budget, void *items_pointer, size_t *capacity, size_t needed,
                   size_t item_size) {
    size_t grown = WR_MAX(WR_MAX(needed, *capacity * 2), 4);
    if (grown > SIZE_MAX / item_size) return false;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = wr_realloc(budget, items, *capacity * item_size, grown * item_size);
    if (!items) return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
