// Keeps all of an engine's memory within one limit. Before any budget below it refuses, the pools
// give back their spare blocks; and at its own limit, the tenant that holds most is evicted,
// whichever one asked.
//
// Invariants:
//   G1. One thread at a time is in a tenant: its own, or one that is evicting it.
//   G2. A tenant is sentenced only while no other is waiting to be evicted, and a sentenced one
//       never waits for memory. So no two wait for each other.
//   G3. The lock is not held while anything is allocated, or while a tenant is evicted.
#ifndef WR_GOVERNOR_H
#define WR_GOVERNOR_H

#include "base/pool.h"
#include "base/residence.h"

// A query. The fields after the first three are the governor's.
typedef struct wr_tenant {
    wr_budget *budget; // directly below the governor's

    // Fails it, and frees what it can. Called once at most, on any thread.
    void (*evict)(struct wr_tenant *tenant);

    // Has the thread that is in it stop waiting for input.
    void (*wake)(struct wr_tenant *tenant);

    struct wr_tenant *next;
    bool is_entered;
    _Atomic enum { WR_TENANT_STAYS, WR_TENANT_SENTENCED, WR_TENANT_EVICTED } fate;
} wr_tenant;

typedef struct wr_governor {
    wr_budget *budget;
    wr_residence residence;

    pthread_mutex_t lock; // guards the lists, and `is_entered`
    pthread_cond_t changed;
    wr_pool *pools;
    wr_tenant *tenants;
} wr_governor;

// Before anything is charged to the budget. Neither moves afterwards.
void wr_governor_init(wr_governor *governor, wr_budget *budget);
void wr_governor_destroy(wr_governor *governor);

// `full` has refused `size` bytes to `asker`. Says whether it is worth asking again.
bool wr_governor_make_room(wr_governor *governor, const wr_budget *asker, const wr_budget *full,
                           size_t size);

void wr_governor_add_pool(wr_governor *governor, wr_pool *pool);
void wr_governor_remove_pool(wr_governor *governor, wr_pool *pool);

// ---- Tenants

// Adding enters it too. It may be evicted until it is removed. Removing one twice does no harm.
void wr_tenant_add(wr_governor *governor, wr_tenant *tenant);
void wr_tenant_remove(wr_governor *governor, wr_tenant *tenant);

// These enclose all work on what `evict` frees. One that is sentenced meanwhile is evicted as it
// is left.
void wr_tenant_enter(wr_governor *governor, wr_tenant *tenant);
void wr_tenant_leave(wr_governor *governor, wr_tenant *tenant);

// Has it evicted now, or else when it is left.
void wr_tenant_sentence(wr_governor *governor, wr_tenant *tenant);

static inline bool wr_tenant_stays(const wr_tenant *tenant) {
    return tenant->fate == WR_TENANT_STAYS;
}

#endif
