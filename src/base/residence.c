#include "base/residence.h"

#include "base/machine.h"

#include <malloc.h>

enum { BYTES_BETWEEN_LOOKS_MIN = 1 << 20, FRUGAL_THRESHOLD = 512 << 10, RESERVED_SHARE = 32 };

#if !defined(__GLIBC__) || defined(WR_SANITIZES_ADDRESSES) || defined(WR_SANITIZES_THREADS)
static const bool can_trim = false;

static void trim_heap(void) {}

static void make_heap_frugal(void) {}
#else
static const bool can_trim = true;

static void trim_heap(void) {
    malloc_trim(0);
}

// By itself, glibc lets each thread keep up to 64 MiB that trimming does not reach.
static void make_heap_frugal(void) {
    mallopt(M_MMAP_THRESHOLD, FRUGAL_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, FRUGAL_THRESHOLD);
}
#endif

void wr_residence_init(wr_residence *residence, wr_budget *budget) {
    *residence = (wr_residence){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void set_overhead(wr_residence *residence, size_t overhead) {
    // It is there already, so it is charged even beyond the limit. The difference may wrap around.
    atomic_fetch_add(&residence->budget->used, overhead - residence->overhead);
    residence->overhead = overhead;
}

void wr_residence_configure(wr_residence *residence, bool is_whole_process) {
    pthread_mutex_lock(&residence->lock);
    if (is_whole_process && !residence->is_whole_process) residence->baseline = wr_resident_bytes();
    residence->is_whole_process = is_whole_process && can_trim;
    set_overhead(residence, 0);
    residence->next_look = 0;
    pthread_mutex_unlock(&residence->lock);
}

// More may become resident before it is next measured, so a share of the limit is kept in reserve.
static size_t resident_with_reserve(const wr_residence *residence) {
    return wr_resident_bytes() + residence->budget->limit / RESERVED_SHARE;
}

static void trim_and_measure(wr_residence *residence) {
    const size_t before = residence->budget->used;
    residence->ceiling = before;
    trim_heap();
    if (!residence->is_whole_process) return;
    const size_t resident = resident_with_reserve(residence), after = residence->budget->used;
    const size_t known = residence->baseline + WR_MAX(before, after) - residence->overhead;
    set_overhead(residence, resident > known ? resident - known : 0);
}

static void plan_next_look(wr_residence *residence) {
    const size_t limit = residence->budget->limit, ceiling = residence->ceiling;
    const size_t room = limit > ceiling ? limit - ceiling : 0;
    residence->next_look = limit ? ceiling + WR_MAX(room / 4, BYTES_BETWEEN_LOOKS_MIN) : SIZE_MAX;
}

static WR_COLD void look(wr_residence *residence, size_t size) {
    pthread_mutex_lock(&residence->lock);
    const size_t limit = residence->budget->limit;
    if (limit && residence->is_whole_process && !residence->is_frugal &&
        residence->budget->used + size > limit / 4) {
        residence->is_frugal = true;
        make_heap_frugal();
    }
    if (limit && residence->ceiling > limit && residence->ceiling > residence->next_look) {
        trim_and_measure(residence);
        residence->ceiling += size;
    }
    plan_next_look(residence);
    pthread_mutex_unlock(&residence->lock);
}

void wr_residence_expect(wr_residence *residence, size_t size) {
    const size_t before =
        atomic_fetch_add_explicit(&residence->ceiling, size, memory_order_relaxed);
    if (before + size > atomic_load_explicit(&residence->next_look, memory_order_relaxed))
        look(residence, size);
}

bool wr_residence_is_excessive(wr_residence *residence) {
    const size_t limit = residence->budget->limit;
    if (!limit || residence->budget->used < limit / 2) return false;
    pthread_mutex_lock(&residence->lock);
    if (residence->is_whole_process &&
        resident_with_reserve(residence) > residence->baseline + limit) {
        trim_and_measure(residence);
        plan_next_look(residence);
    }
    pthread_mutex_unlock(&residence->lock);
    return residence->budget->used > limit;
}

void wr_residence_measure(wr_residence *residence) {
    pthread_mutex_lock(&residence->lock);
    if (residence->overhead) {
        trim_and_measure(residence);
        plan_next_look(residence);
    }
    pthread_mutex_unlock(&residence->lock);
}
