#include "base/budget.h"

#include "base/governor.h"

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

static void raise_peaks(wr_budget *first) {
    for (wr_budget *budget = first; budget; budget = budget->parent) {
        size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
        size_t peak = atomic_load_explicit(&budget->peak, memory_order_relaxed);
        while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
        }
    }
}

size_t wr_budget_limit(const wr_budget *budget) {
    size_t least = 0;
    for (; budget; budget = budget->parent) {
        const size_t limit = budget->limit;
        if (limit && (!least || limit < least)) least = limit;
    }
    return least;
}

wr_governor *wr_budget_governor(const wr_budget *budget) {
    while (budget && !budget->governor) budget = budget->parent;
    return budget ? budget->governor : NULL;
}

static void note_refusal(wr_budget *asker, size_t limit) {
    for (wr_budget *budget = asker; budget; budget = budget->parent) budget->refused_at = limit;
}

// Charges all of them, or else none, and returns the one that is full.
static wr_budget *try_to_charge(wr_budget *first, size_t size) {
    for (wr_budget *budget = first; budget; budget = budget->parent) {
        const size_t limit = atomic_load_explicit(&budget->limit, memory_order_relaxed);
        size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
        if (!limit) {
            atomic_fetch_add_explicit(&budget->used, size, memory_order_relaxed);
            continue;
        }
        // What is refused must not count even for a moment, or it could fail another's request.
        do {
            if (size && used + size > limit) {
                refund(first, budget, size);
                return budget;
            }
        } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    }
    return NULL;
}

// Leaves the peaks as they are.
static bool charge(wr_budget *first, size_t size) {
    for (wr_budget *budget = first; budget; budget = budget->parent) {
        if (told_to_fail(budget)) return false;
    }
    wr_governor *governor = wr_budget_governor(first);
    if (governor) wr_residence_expect(&governor->residence, size);
    for (const wr_budget *full; (full = try_to_charge(first, size));) {
        if (governor && wr_governor_make_room(governor, first, full, size)) continue;
        note_refusal(first, full->limit);
        return false;
    }
    return true;
}

bool wr_budget_charge(wr_budget *budget, size_t size) {
    if (size > SIZE_MAX / 4 || !charge(budget, size)) return false;
    raise_peaks(budget);
    return true;
}

void wr_budget_refund(wr_budget *budget, size_t size) {
    refund(budget, NULL, size);
}

// ---- Blocks

// As in glibc: a block has a header, and may have pages of its own from one size on, and always
// has from the other.
enum { HEADER = 8, ALIGNMENT = 16, PAGE = 4096, MAY_BE_MAPPED = 128 << 10, IS_MAPPED = 32 << 20 };

static size_t cost_of(size_t size) {
    if (size > SIZE_MAX / 4) return size;
    if (size >= MAY_BE_MAPPED) return wr_round_up(size + ALIGNMENT, PAGE);
    return wr_round_up(WR_MAX(size + HEADER, (size_t)2 * ALIGNMENT), ALIGNMENT);
}

void *wr_alloc(wr_budget *budget, size_t size) {
    return wr_realloc(budget, NULL, 0, size);
}

void *wr_alloc_zeroed(wr_budget *budget, size_t size) {
    if (!wr_budget_charge(budget, cost_of(size))) return NULL;
    void *block = calloc(1, size ? size : 1);
    if (block) return block;
    refund(budget, NULL, cost_of(size));
    note_refusal(budget, WR_SYSTEM_LIMIT);
    return NULL;
}

// A block that is not mapped may be copied, and is then there twice for a moment.
void *wr_realloc(wr_budget *budget, void *block, size_t old_size, size_t new_size) {
    const size_t before = block ? cost_of(old_size) : 0, after = cost_of(new_size);
    const size_t copy = after > before && old_size < IS_MAPPED ? before : 0;
    const size_t meanwhile = WR_MAX(after, before + copy);
    if (new_size > SIZE_MAX / 4 || !charge(budget, meanwhile - before)) return NULL;
    void *moved = realloc(block, new_size ? new_size : 1);
    const size_t left = moved ? after : before;
    if (left < meanwhile) refund(budget, NULL, meanwhile - left);
    if (!moved) note_refusal(budget, WR_SYSTEM_LIMIT);
    raise_peaks(budget);
    return moved;
}

void wr_free(wr_budget *budget, void *block, size_t size) {
    if (!block) return;
    free(block);
    refund(budget, NULL, cost_of(size));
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
