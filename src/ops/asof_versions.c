#include "ops/asof_versions.h"

#include "ops/lookup_pairing.h"

typedef struct {
    wr_timeline settled; // each payload is a row
    uint32_t waiter;
    uint32_t timers : 31; // that name it, among the pending versions and the expiries
    uint32_t is_evicted : 1;
} key_state;

// How many timers ahead a key's entry is fetched; its timeline follows at half the distance.
enum { LOOK_AHEAD = 16 };

// A pending version's payload names its key and its row. An expiry's names its key, and in place of
// the row has 1 if there is a version before it.
static uint64_t payload_of(uint32_t key, uint32_t row) {
    return (uint64_t)key << 32 | row;
}

static uint32_t key_of(wr_timer timer) {
    return (uint32_t)(timer.payload >> 32);
}

static uint32_t row_of(wr_timer timer) {
    return (uint32_t)timer.payload;
}

bool wr_versions_open(wr_versions *versions, const wr_op *op) {
    const wr_lookup_spec *spec = op->spec;
    wr_budget *budget = op->budget;
    *versions =
        (wr_versions){.spec = spec,
                      .heap = wr_heap_create(budget),
                      .layout = wr_key_layout_of((wr_schema){spec->other.fields, spec->key_count}),
                      .pending = {.budget = budget}};
    wr_table_init(&versions->keys, &versions->layout, sizeof(key_state), versions->heap, budget);
    wr_store_track(&versions->keys.entries, op->ledger);
    return versions->heap &&
           wr_row_store_init(&versions->rows, spec->other, spec->kept,
                             op->ledger ? sizeof(wr_version) : 0, versions->heap) &&
           wr_row_store_track(&versions->rows, op->ledger);
}

void wr_versions_close(wr_versions *versions) {
    WR_ARRAY_FREE(versions->pending.budget, &versions->woken);
    wr_wheel_destroy(&versions->pending);
    wr_spent_rows_destroy(&versions->spent, &versions->rows);
    wr_row_store_destroy(&versions->rows);
    wr_table_destroy(&versions->keys);
    wr_heap_destroy(versions->heap);
}

// Of all this, a key's entry in a checkpoint shows only whether it is evicted.
static key_state *state_of(wr_versions *versions, uint32_t key) {
    return (key_state *)((uint64_t *)wr_store_relink(&versions->keys.entries, key) +
                         versions->layout.width);
}

bool wr_versions_is_evicted(const wr_versions *versions, uint32_t key) {
    return ((const key_state *)wr_table_read(&versions->keys, key))->is_evicted;
}

void wr_versions_set_evicted(wr_versions *versions, uint32_t key, bool is_evicted) {
    if (wr_versions_is_evicted(versions, key) != is_evicted)
        ((key_state *)wr_table_value(&versions->keys, key))->is_evicted = is_evicted;
}

static const wr_timeline *settled_of(const wr_versions *versions, uint32_t key) {
    return &((const key_state *)wr_table_read(&versions->keys, key))->settled;
}

static void look_ahead(const wr_versions *versions, const wr_timer *timers, size_t count,
                       bool to_last) {
    if (count <= LOOK_AHEAD) return;
    wr_prefetch(settled_of(versions, key_of(timers[LOOK_AHEAD])));
    wr_timeline_prefetch(versions->heap, settled_of(versions, key_of(timers[LOOK_AHEAD / 2])),
                         to_last);
}

static bool spend(wr_versions *versions, uint32_t id) {
    wr_store_unsave(&versions->rows.records, id);
    return wr_spent_rows_add(&versions->spent, &versions->rows, &id, 1);
}

bool wr_versions_find_keys(wr_versions *versions, const wr_batch *in, const uint32_t *rows,
                           uint32_t count, bool adds, wr_pool *pool, uint32_t *keys) {
    wr_arena scratch = {.pool = pool};
    wr_keys built;
    bool ok = wr_keys_build(&versions->layout, in->columns, rows, count, &scratch, &built);
    if (ok && adds) ok = wr_table_find_or_add(&versions->keys, built, wr_all_rows, count, keys);
    if (ok && !adds) wr_table_find(&versions->keys, built, wr_all_rows, count, keys);
    wr_arena_clear(&scratch);
    return ok;
}

bool wr_versions_make_pending(wr_versions *versions, uint32_t id, uint32_t key, int64_t time) {
    state_of(versions, key)->timers++;
    return wr_wheel_add(&versions->pending, (wr_timer){time, payload_of(key, id)});
}

bool wr_versions_add(wr_versions *versions, const wr_batch *in, wr_pool *pool) {
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0, keys[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < in->count; i++) {
        rows[count] = in->rows[i];
        count += wr_lookup_key_can_match(versions->spec, in, in->rows[i]);
    }
    if (count == 0) return true;
    bool ok = wr_versions_find_keys(versions, in, rows, count, true, pool, keys) &&
              wr_row_store_add(&versions->rows, in->columns, rows, count, ids);
    const int64_t *times = in->columns[versions->spec->times[1]].i64;
    for (uint32_t i = 0; ok && i < count; i++) {
        if (versions->rows.records.ledger)
            *wr_version_at(versions, ids[i]) =
                (wr_version){versions->arrivals++, times[rows[i]], keys[i]};
        wr_versions_set_evicted(versions, keys[i], false);
        ok = wr_versions_make_pending(versions, ids[i], keys[i], times[rows[i]]);
    }
    return ok;
}

// ---- Waiters

uint32_t *wr_versions_waiter(wr_versions *versions, uint32_t key) {
    wr_versions_set_evicted(versions, key, false);
    return &state_of(versions, key)->waiter;
}

static bool wake(wr_versions *versions, key_state *state) {
    const uint32_t waiter = state->waiter;
    state->waiter = 0;
    return !waiter || WR_ARRAY_PUSH(versions->pending.budget, &versions->woken, waiter);
}

// The entry of a key that has been removed has no waiter.
bool wr_versions_wake_all(wr_versions *versions) {
    bool ok = true;
    for (uint32_t key = 0; ok && key < versions->keys.entries.end; key++)
        ok = wake(versions, state_of(versions, key));
    return ok;
}

// ---- Settling

bool wr_version_outranks(const wr_lookup_spec *spec, const wr_row_store *rows, uint32_t id,
                         uint32_t other) {
    if (spec->rank == WR_NONE) return false;
    const uint32_t field = wr_row_store_field(rows, spec->rank);
    const wr_value ours = wr_row_store_value(rows, field, id);
    const wr_value theirs = wr_row_store_value(rows, field, other);
    if (ours.type.kind == WR_BIGINT) return ours.as.i64 > theirs.as.i64;
    return wr_str_compare(wr_text_str(&ours.as.text), wr_text_str(&theirs.as.text)) > 0;
}

static bool settle(wr_versions *versions, wr_timer version) {
    const uint32_t key = key_of(version), id = row_of(version);
    key_state *state = state_of(versions, key);
    wr_timer *last =
        state->settled.count ? wr_timeline_edit_last(versions->heap, &state->settled) : NULL;
    if (last && last->time == version.time) {
        const uint32_t loser =
            wr_version_outranks(versions->spec, &versions->rows, id, row_of(*last)) ? row_of(*last)
                                                                                    : id;
        if (loser != id) last->payload = id;
        state->timers--;
        return spend(versions, loser);
    }
    return wr_timeline_append(versions->heap, &state->settled, (wr_timer){version.time, id}) &&
           wr_timeline_append(versions->heap, &versions->expiries,
                              (wr_timer){version.time, payload_of(key, last != NULL)}) &&
           wake(versions, state);
}

bool wr_versions_settle(wr_versions *versions, int64_t time) {
    wr_wheel *pending = &versions->pending;
    bool ok = wr_wheel_advance(pending, time) && wr_wheel_sort_fired(pending);
    for (size_t i = 0; ok && i < pending->fired.count; i++) {
        look_ahead(versions, pending->fired.items + i, pending->fired.count - i, true);
        ok = settle(versions, pending->fired.items[i]);
    }
    pending->fired.count = 0;
    return ok;
}

// ---- Freeing

static bool free_first(wr_versions *versions, key_state *state) {
    return spend(versions,
                 (uint32_t)wr_timeline_take_first(versions->heap, &state->settled).payload);
}

static bool forget_if_evicted(wr_versions *versions, uint32_t key) {
    key_state *state = state_of(versions, key);
    if (!state->is_evicted || state->timers) return true;
    while (state->settled.count) {
        if (!free_first(versions, state)) return false;
    }
    wr_heap_free(versions->heap, state->settled.block);
    wr_table_remove(&versions->keys, key);
    return true;
}

// A version that every row will be after frees the one before it; or if rows look ahead, itself.
static bool expire(wr_versions *versions, wr_timer expiry) {
    key_state *state = state_of(versions, key_of(expiry));
    const bool frees = !wr_asof_looks_back(versions->spec->asof) || row_of(expiry);
    state->timers--;
    return (!frees || free_first(versions, state)) && forget_if_evicted(versions, key_of(expiry));
}

bool wr_versions_expire(wr_versions *versions, int64_t time) {
    wr_heap *heap = versions->heap;
    wr_timeline *expiries = &versions->expiries;
    const bool or_at = wr_asof_cuts_after_ties(versions->spec->asof);
    for (size_t left = wr_timeline_count_before(heap, expiries, time, or_at); left > 0; left--) {
        look_ahead(versions, wr_timeline_items(heap, expiries), left, false);
        if (!expire(versions, wr_timeline_take_first(heap, expiries))) return false;
    }
    wr_spent_rows_sweep(&versions->spent, &versions->rows);
    return true;
}

bool wr_versions_evict(wr_versions *versions, uint32_t key) {
    wr_versions_set_evicted(versions, key, true);
    return wake(versions, state_of(versions, key)) && forget_if_evicted(versions, key);
}

// ---- Searching

void wr_versions_find(const wr_versions *versions, const uint32_t *keys, const int64_t *times,
                      const uint32_t *rows, uint32_t count, uint32_t *ids) {
    const wr_asof asof = versions->spec->asof;
    for (uint32_t i = 0; i < count; i++) {
        if (keys[i] != WR_NONE)
            wr_timeline_prefetch(versions->heap, settled_of(versions, keys[i]), true);
    }
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = 0;
        if (keys[i] == WR_NONE) continue;
        const wr_timeline *settled = settled_of(versions, keys[i]);
        const uint32_t cut = wr_timeline_count_before(versions->heap, settled, times[rows[i]],
                                                      wr_asof_cuts_after_ties(asof));
        const uint32_t at = cut - wr_asof_looks_back(asof);
        if (at < settled->count) ids[i] = row_of(wr_timeline_items(versions->heap, settled)[at]);
        wr_prefetch(wr_store_read(&versions->rows.records, ids[i]));
    }
}

bool wr_version_is_deletion(const wr_lookup_spec *spec, const wr_row_store *rows, uint32_t id) {
    const uint32_t weight = spec->weight;
    return weight != WR_NONE && wr_row_store_i64(rows, wr_row_store_field(rows, weight), id) < 0;
}
