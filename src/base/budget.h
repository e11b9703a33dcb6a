// Every allocation is charged to a budget, and through it to each budget above: an operator's
// to its query's, a query's to the engine's. A block costs what it takes from the heap, which is a
// little more than its size. Safe to use from any thread.
#ifndef WR_BUDGET_H
#define WR_BUDGET_H

#include "base/common.h"

#include <stdatomic.h>

typedef struct wr_budget {
    struct wr_budget *parent;
    atomic_size_t limit; // 0: none
    atomic_size_t used;
    atomic_size_t peak;
    atomic_size_t refused_at;     // the limit that last refused it or one below it, or 0
    atomic_size_t fail_countdown; // for tests: if n > 0, the nth allocation from now fails
    bool is_unpooled; // for tests: below it, each request to a pool or an arena is an allocation
    struct wr_governor *governor; // of an engine's; or NULL
} wr_budget;

// For `refused_at`: no limit was reached, but the system had no more to give.
#define WR_SYSTEM_LIMIT SIZE_MAX

// The least of its own and those above it, or 0.
size_t wr_budget_limit(const wr_budget *budget);

struct wr_governor *wr_budget_governor(const wr_budget *budget);

// For memory that is got in another way.
WR_MUST_USE bool wr_budget_charge(wr_budget *budget, size_t size);
void wr_budget_refund(wr_budget *budget, size_t size);

// These return NULL when a limit or the system refuses; a failed wr_realloc keeps the old block.
WR_MUST_USE void *wr_alloc(wr_budget *budget, size_t size);
WR_MUST_USE void *wr_alloc_zeroed(wr_budget *budget, size_t size);
WR_MUST_USE void *wr_realloc(wr_budget *budget, void *block, size_t old_size, size_t new_size);
void wr_free(wr_budget *budget, void *block, size_t size); // accepts NULL

// A growable array whose owner keeps the budget: `WR_ARRAY(uint32_t) ids = {0};`.
#define WR_ARRAY(type)                                                                             \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

// Makes room for `more` further items, or yields false.
#define WR_ARRAY_RESERVE(budget, array, more)                                                      \
    ((array)->capacity - (array)->count >= (more) ||                                               \
     wr_array_grow((budget), (void *)&(array)->items, &(array)->capacity, (array)->count + (more), \
                   sizeof(__typeof__(*(array)->items))))

// Appends the item, or yields false.
#define WR_ARRAY_PUSH(budget, array, ...)                                                          \
    (WR_ARRAY_RESERVE(budget, array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define WR_ARRAY_FREE(budget, array)                                                               \
    (wr_free((budget), (void *)(array)->items,                                                     \
             (array)->capacity * sizeof(__typeof__(*(array)->items))),                             \
     (void)memset((array), 0, sizeof *(array)))

WR_MUST_USE bool wr_array_grow(wr_budget *budget, void *items_pointer, size_t *capacity,
                               size_t needed, size_t item_size);

#endif
