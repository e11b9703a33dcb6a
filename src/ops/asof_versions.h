// The rows that an ASOF join searches, as versions of their keys.
//
// A version is pending until its input's watermark has passed it. So versions settle in order of
// time, each at the end of its key's timeline, and they expire in that order too.
#ifndef WR_ASOF_VERSIONS_H
#define WR_ASOF_VERSIONS_H

#include "ops/lookup_spec.h"
#include "state/spent_rows.h"
#include "state/table.h"
#include "state/timeline.h"
#include "state/wheel.h"

// The header of a version's row, only where they are checkpointed.
typedef struct {
    int64_t arrival, time;
    uint32_t key;
} wr_version;

typedef struct {
    const wr_lookup_spec *spec;
    wr_heap *heap;
    wr_key_layout layout;
    wr_table keys;
    wr_row_store rows;
    wr_spent_rows spent;
    wr_wheel pending;
    wr_timeline expiries; // each settled version's time and key, until no row can come before it
    int64_t arrivals;

    // What the owner had left with the keys that have since been woken. The owner removes them.
    WR_ARRAY(uint32_t) woken;
} wr_versions;

static inline wr_version *wr_version_at(wr_versions *versions, uint32_t id) {
    return wr_store_relink(&versions->rows.records, id);
}

// Borrows the operator's spec. The struct does not move afterwards.
WR_MUST_USE bool wr_versions_open(wr_versions *versions, const wr_op *op);
void wr_versions_close(wr_versions *versions); // also after a failed open

// Sets keys[i] for row rows[i] of either input: WR_NONE if it is missing, and is not to be added.
WR_MUST_USE bool wr_versions_find_keys(wr_versions *versions, const wr_batch *in,
                                       const uint32_t *rows, uint32_t count, bool adds,
                                       wr_pool *pool, uint32_t *keys);

WR_MUST_USE bool wr_versions_add(wr_versions *versions, const wr_batch *in, wr_pool *pool);

// For a row that is in the store. Those of equal times must come in their order.
WR_MUST_USE bool wr_versions_make_pending(wr_versions *versions, uint32_t id, uint32_t key,
                                          int64_t time);

// Settles those at or before `time`, and wakes their keys.
WR_MUST_USE bool wr_versions_settle(wr_versions *versions, int64_t time);

// Frees the settled ones that no row at or after `time` could find.
WR_MUST_USE bool wr_versions_expire(wr_versions *versions, int64_t time);

// Sets ids[i] to the settled version of keys[i] that a row at times[rows[i]] finds, or to 0.
void wr_versions_find(const wr_versions *versions, const uint32_t *keys, const int64_t *times,
                      const uint32_t *rows, uint32_t count, uint32_t *ids);

// Of stored rows of input 1. The second says which wins if they have the same time.
bool wr_version_is_deletion(const wr_lookup_spec *spec, const wr_row_store *rows, uint32_t id);
bool wr_version_outranks(const wr_lookup_spec *spec, const wr_row_store *rows, uint32_t id,
                         uint32_t other);

// Where the owner can leave a number other than 0 until the key is woken.
uint32_t *wr_versions_waiter(wr_versions *versions, uint32_t key);
WR_MUST_USE bool wr_versions_wake_all(wr_versions *versions);

// Wakes a key, and forgets it as soon as none of its versions is ahead of the rows.
WR_MUST_USE bool wr_versions_evict(wr_versions *versions, uint32_t key);

// Whether a key is only waiting to be forgotten.
bool wr_versions_is_evicted(const wr_versions *versions, uint32_t key);
void wr_versions_set_evicted(wr_versions *versions, uint32_t key, bool is_evicted);

#endif
