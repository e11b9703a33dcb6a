#include "base/pool.h"

enum { SMALLEST_BLOCK = 512 };

// Under AddressSanitizer nothing is reused, so that it sees a use after release.
#if defined(__SANITIZE_ADDRESS__)
static const size_t spare_bytes_max = 0;
#else
static const size_t spare_bytes_max = (size_t)16 << 20;
#endif

static unsigned class_of(size_t size) {
    unsigned index = 0;
    while (index < WR_POOL_CLASSES && ((size_t)SMALLEST_BLOCK << index) < size) index++;
    return index;
}

static void free_block(wr_block *block) {
    wr_free(block->pool->budget, block, sizeof *block + block->capacity + WR_PADDING);
}

void wr_pool_init(wr_pool *pool, wr_budget *budget) {
    *pool = (wr_pool){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void wr_pool_destroy(wr_pool *pool) {
    for (unsigned index = 0; index < WR_POOL_CLASSES; index++) {
        while (pool->spare[index]) {
            wr_block *block = pool->spare[index];
            pool->spare[index] = block->next;
            free_block(block);
        }
    }
    pool->spare_bytes = 0;
}

wr_block *wr_block_create(wr_pool *pool, size_t size) {
    if (size > SIZE_MAX / 4) return NULL;
    unsigned index = class_of(size);
    wr_block *block = NULL;
    if (index < WR_POOL_CLASSES) {
        size = (size_t)SMALLEST_BLOCK << index;
        pthread_mutex_lock(&pool->lock);
        block = pool->spare[index];
        if (block) {
            pool->spare[index] = block->next;
            pool->spare_bytes -= size;
        }
        pthread_mutex_unlock(&pool->lock);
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
    unsigned index = class_of(block->capacity);
    pthread_mutex_lock(&pool->lock);
    bool kept = index < WR_POOL_CLASSES && pool->spare_bytes + block->capacity <= spare_bytes_max;
    if (kept) {
        block->next = pool->spare[index];
        pool->spare[index] = block;
        pool->spare_bytes += block->capacity;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!kept) free_block(block);
}
