#include "base/pool.h"

#include "base/governor.h"

enum { SMALLEST_BLOCK = 512, OWN_BYTES_OF_A_SIZE = 512 * 1024 };

// Under AddressSanitizer nothing is reused, so that it sees a use after release.
#ifdef WR_SANITIZES_ADDRESSES
static const size_t spare_bytes_max = 0;
#else
static const size_t spare_bytes_max = (size_t)16 << 20;
#endif

static unsigned class_of(const wr_pool *pool, size_t size) {
    unsigned index = pool->is_unpooled ? WR_POOL_CLASSES : 0;
    while (index < WR_POOL_CLASSES && ((size_t)SMALLEST_BLOCK << index) < size) index++;
    return index;
}

static void free_block(wr_block *block) {
    wr_free(block->pool->budget, block, sizeof *block + block->capacity + WR_PADDING);
}

void wr_pool_init(wr_pool *pool, wr_budget *budget) {
    *pool = (wr_pool){
        .budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER, .spare_bytes_max = spare_bytes_max};
    for (const wr_budget *above = budget; above; above = above->parent)
        pool->is_unpooled |= above->is_unpooled;
    wr_governor *governor = wr_budget_governor(budget);
    if (governor) wr_governor_add_pool(governor, pool);
}

void wr_pool_init_sharing(wr_pool *pool, wr_pool *shared) {
    wr_pool_init(pool, shared->budget);
    pool->shared = shared;
    shared->spare_bytes_max += spare_bytes_max;
}

void wr_pool_give_back(wr_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (unsigned index = 0; index < WR_POOL_CLASSES; index++) {
        while (pool->spare[index]) {
            wr_block *block = pool->spare[index];
            pool->spare[index] = block->next;
            free_block(block);
        }
        pool->spare_counts[index] = 0;
    }
    pool->spare_bytes = 0;
    pthread_mutex_unlock(&pool->lock);
}

void wr_pool_destroy(wr_pool *pool) {
    wr_governor *governor = wr_budget_governor(pool->budget);
    if (governor) wr_governor_remove_pool(governor, pool);
    wr_pool_give_back(pool);
}

static wr_block *take_spare(wr_pool *pool, unsigned index) {
    pthread_mutex_lock(&pool->lock);
    wr_block *block = pool->spare[index];
    if (block) {
        pool->spare[index] = block->next;
        pool->spare_counts[index]--;
        pool->spare_bytes -= block->capacity;
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

static bool keep_spare(wr_pool *pool, wr_block *block, unsigned index) {
    pthread_mutex_lock(&pool->lock);
    const bool kept =
        pool->spare_bytes + block->capacity <= pool->spare_bytes_max &&
        (!pool->shared || pool->spare_counts[index] * block->capacity < OWN_BYTES_OF_A_SIZE);
    if (kept) {
        block->pool = pool;
        block->next = pool->spare[index];
        pool->spare[index] = block;
        pool->spare_counts[index]++;
        pool->spare_bytes += block->capacity;
    }
    pthread_mutex_unlock(&pool->lock);
    return kept;
}

wr_block *wr_block_create(wr_pool *pool, size_t size) {
    if (size > SIZE_MAX / 4) return NULL;
    unsigned index = class_of(pool, size);
    wr_block *block = NULL;
    if (index < WR_POOL_CLASSES) {
        size = (size_t)SMALLEST_BLOCK << index;
        block = take_spare(pool, index);
        if (!block && pool->shared) block = take_spare(pool->shared, index);
    }
    if (!block) block = wr_alloc(pool->budget, sizeof *block + size + WR_PADDING);
    if (!block) return NULL;
    block->pool = pool;
    block->next = NULL;
    block->capacity = size;
    atomic_init(&block->references, 1);
    return block;
}

wr_block *wr_block_retain(wr_block *block) {
    if (block) atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

void wr_block_release(wr_block *block) {
    if (!block || atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) > 1)
        return;
    wr_pool *pool = block->pool;
    unsigned index = class_of(pool, block->capacity);
    const bool kept =
        index < WR_POOL_CLASSES && (keep_spare(pool, block, index) ||
                                    (pool->shared && keep_spare(pool->shared, block, index)));
    if (!kept) free_block(block);
}
