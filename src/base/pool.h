// Reference-counted blocks of memory that are reused instead of freed, so that a worker's
// batches land on pages that are already mapped and in its cache. A block may be released on
// any thread; it returns to the pool that made it.
#ifndef WR_POOL_H
#define WR_POOL_H

#include "base/budget.h"

#include <pthread.h>

// This many bytes past the end of a block may be read, so that text can be loaded a word or a
// SIMD register at a time. Their values mean nothing.
enum { WR_PADDING = 64 };

enum { WR_POOL_CLASSES = 15 };

typedef struct wr_block {
    struct wr_pool *pool;
    struct wr_block *next; // for the block's owner
    size_t capacity;
    atomic_size_t references;
    char data[];
} wr_block;

typedef struct wr_pool {
    wr_budget *budget;
    pthread_mutex_t lock;
    wr_block *spare[WR_POOL_CLASSES];
    uint32_t spare_counts[WR_POOL_CLASSES];
    size_t spare_bytes, spare_bytes_max;
    bool is_unpooled;       // as a budget above it said
    struct wr_pool *shared; // or NULL
    struct wr_pool *next;   // among its governor's
} wr_pool;

// It does not move afterwards, and must be destroyed.
void wr_pool_init(wr_pool *pool, wr_budget *budget);

// A pool that keeps only a few blocks of each size, and leaves the rest in `shared`, which outlives
// it. Threads take unequal shares of the work, and would otherwise each keep their largest.
void wr_pool_init_sharing(wr_pool *pool, wr_pool *shared);

void wr_pool_destroy(wr_pool *pool); // every block has been released

void wr_pool_give_back(wr_pool *pool); // frees the spare blocks

// A block of at least `size` bytes with one reference, or NULL.
WR_MUST_USE wr_block *wr_block_create(wr_pool *pool, size_t size);
wr_block *wr_block_retain(wr_block *block); // accepts NULL
void wr_block_release(wr_block *block);     // accepts NULL

#endif
