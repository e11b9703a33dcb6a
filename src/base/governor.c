#include "base/governor.h"

#include <time.h>

// A step takes milliseconds, unless it is stuck in a write or in a callback.
enum { PATIENCE_S = 10 };

void wr_governor_init(wr_governor *governor, wr_budget *budget) {
    *governor = (wr_governor){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    budget->governor = governor;
    wr_residence_init(&governor->residence, budget);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&governor->changed, &steady);
    pthread_condattr_destroy(&steady);
}

void wr_governor_destroy(wr_governor *governor) {
    pthread_cond_destroy(&governor->changed);
    pthread_mutex_destroy(&governor->lock);
}

static bool is_within(const wr_budget *budget, const wr_budget *above) {
    while (budget && budget != above) budget = budget->parent;
    return budget != NULL;
}

// ---- Pools

void wr_governor_add_pool(wr_governor *governor, wr_pool *pool) {
    pthread_mutex_lock(&governor->lock);
    pool->next = governor->pools;
    governor->pools = pool;
    pthread_mutex_unlock(&governor->lock);
}

void wr_governor_remove_pool(wr_governor *governor, wr_pool *pool) {
    pthread_mutex_lock(&governor->lock);
    wr_pool **link = &governor->pools;
    while (*link && *link != pool) link = &(*link)->next;
    if (*link) *link = pool->next;
    pthread_mutex_unlock(&governor->lock);
}

static void give_back_spares(wr_governor *governor, const wr_budget *full) {
    for (wr_pool *pool = governor->pools; pool; pool = pool->next) {
        if (is_within(pool->budget, full)) wr_pool_give_back(pool);
    }
}

// ---- Tenants. The static functions are called with the lock.

static void evict_if_sentenced(wr_governor *governor, wr_tenant *entered) {
    if (entered->fate != WR_TENANT_SENTENCED) return;
    pthread_mutex_unlock(&governor->lock);
    entered->evict(entered);
    pthread_mutex_lock(&governor->lock);
    entered->fate = WR_TENANT_EVICTED;
    pthread_cond_broadcast(&governor->changed);
}

static void leave(wr_governor *governor, wr_tenant *tenant) {
    evict_if_sentenced(governor, tenant);
    tenant->is_entered = false;
    pthread_cond_broadcast(&governor->changed);
}

static void sentence(wr_governor *governor, wr_tenant *tenant) {
    if (!wr_tenant_stays(tenant)) return;
    tenant->fate = WR_TENANT_SENTENCED;
    pthread_cond_broadcast(&governor->changed);
    if (tenant->is_entered) {
        tenant->wake(tenant);
    } else {
        tenant->is_entered = true;
        leave(governor, tenant);
    }
}

static void await_vacancy(wr_governor *governor, const wr_tenant *tenant) {
    while (tenant->is_entered) pthread_cond_wait(&governor->changed, &governor->lock);
}

void wr_tenant_add(wr_governor *governor, wr_tenant *tenant) {
    pthread_mutex_lock(&governor->lock);
    tenant->is_entered = true;
    tenant->next = governor->tenants;
    governor->tenants = tenant;
    pthread_mutex_unlock(&governor->lock);
}

void wr_tenant_remove(wr_governor *governor, wr_tenant *tenant) {
    pthread_mutex_lock(&governor->lock);
    await_vacancy(governor, tenant);
    wr_tenant **link = &governor->tenants;
    while (*link && *link != tenant) link = &(*link)->next;
    if (*link) *link = tenant->next;
    pthread_mutex_unlock(&governor->lock);
}

void wr_tenant_enter(wr_governor *governor, wr_tenant *tenant) {
    pthread_mutex_lock(&governor->lock);
    await_vacancy(governor, tenant);
    tenant->is_entered = true;
    pthread_mutex_unlock(&governor->lock);
}

void wr_tenant_leave(wr_governor *governor, wr_tenant *tenant) {
    pthread_mutex_lock(&governor->lock);
    leave(governor, tenant);
    pthread_mutex_unlock(&governor->lock);
}

void wr_tenant_sentence(wr_governor *governor, wr_tenant *tenant) {
    pthread_mutex_lock(&governor->lock);
    sentence(governor, tenant);
    pthread_mutex_unlock(&governor->lock);
}

// ---- Making room

// One that is sentenced already, or else the one that holds most, or NULL.
static wr_tenant *next_to_go(const wr_governor *governor) {
    wr_tenant *largest = NULL;
    for (wr_tenant *tenant = governor->tenants; tenant; tenant = tenant->next) {
        if (tenant->fate == WR_TENANT_SENTENCED) return tenant;
        if (wr_tenant_stays(tenant) && (!largest || tenant->budget->used > largest->budget->used))
            largest = tenant;
    }
    return largest;
}

static bool is_condemned(const wr_governor *governor, const wr_budget *budget) {
    const wr_tenant *tenant = governor->tenants;
    while (tenant && tenant->budget != budget) tenant = tenant->next;
    return tenant && !wr_tenant_stays(tenant);
}

static bool has_room(const wr_budget *budget, size_t size) {
    return budget->used + size <= budget->limit;
}

// No tenant goes for a request that would not fit even then.
static bool evict_others(wr_governor *governor, const wr_budget *asker, size_t size) {
    const wr_budget *all = governor->budget;
    while (asker != all && asker->parent != all) asker = asker->parent;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_S;
    while (!has_room(all, size)) {
        wr_tenant *tenant = next_to_go(governor);
        const size_t held = asker == all ? 0 : asker->used;
        if (!tenant || tenant->budget == asker || is_condemned(governor, asker) ||
            held + size > all->limit)
            return false;
        if (tenant->fate == WR_TENANT_SENTENCED) {
            if (pthread_cond_timedwait(&governor->changed, &governor->lock, &deadline) != 0)
                return false;
        } else if (tenant->budget->used > held) {
            sentence(governor, tenant);
        } else {
            return false;
        }
        give_back_spares(governor, all);
    }
    return true;
}

bool wr_governor_make_room(wr_governor *governor, const wr_budget *asker, const wr_budget *full,
                           size_t size) {
    pthread_mutex_lock(&governor->lock);
    give_back_spares(governor, full);
    const bool is_own = full == governor->budget;
    if (is_own && !has_room(full, size)) wr_residence_measure(&governor->residence);
    const bool has = is_own ? evict_others(governor, asker, size) : has_room(full, size);
    pthread_mutex_unlock(&governor->lock);
    return has;
}
