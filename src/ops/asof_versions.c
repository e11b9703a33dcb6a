#include "ops/asof_versions.h"

#include "ops/lookup_pairing.h"

typedef struct {
    wr_timeline settled; // each payload is a row
    uint32_t waiter;
    uint32_t timers : 31; // that name it, among the pending versions and the expiries
    uint32_t is_evicted : 1;
} key_state;

bool wr_versions_open(wr_versions *versions, const wr_lookup_spec *spec, wr_budget *budget) {
    *versions =
        (wr_versions){.spec = spec,
                      .heap = wr_heap_create(budget),
                      .layout = wr_key_layout_of((wr_schema){spec->other.fields, spec->key_count}),
                      .pending = {.budget = budget}};
    wr_table_init(&versions->keys, &versions->layout, sizeof(key_state), versions->heap, budget);
    return versions->heap &&
           wr_row_store_init(&versions->rows, spec->other, spec->kept, 0, versions->heap);
}

void wr_versions_close(wr_versions *versions) {
    WR_ARRAY_FREE(versions->pending.budget, &versions->woken);
    wr_wheel_destroy(&versions->pending);
    wr_row_store_destroy(&versions->rows);
    wr_table_destroy(&versions->keys);
    wr_heap_destroy(versions->heap);
}

static key_state *state_of(wr_versions *versions, uint32_t key) {
    return wr_table_value(&versions->keys, key);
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

// A pending version's payload has its key in the upper half, and its row below.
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
        key_state *state = state_of(versions, keys[i]);
        state->timers++;
        state->is_evicted = false;
        ok = wr_wheel_add(&versions->pending,
                          (wr_timer){times[rows[i]], (uint64_t)keys[i] << 32 | ids[i]});
    }
    return ok;
}

// ---- Waiters

uint32_t *wr_versions_waiter(wr_versions *versions, uint32_t key) {
    key_state *state = state_of(versions, key);
    state->is_evicted = false;
    return &state->waiter;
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

static bool outranks(const wr_versions *versions, uint32_t id, uint32_t other) {
    if (versions->spec->rank == WR_NONE) return false;
    const uint32_t field = wr_row_store_field(&versions->rows, versions->spec->rank);
    const wr_value ours = wr_row_store_value(&versions->rows, field, id);
    const wr_value theirs = wr_row_store_value(&versions->rows, field, other);
    if (ours.type.kind == WR_BIGINT) return ours.as.i64 > theirs.as.i64;
    return wr_str_compare(wr_text_str(&ours.as.text), wr_text_str(&theirs.as.text)) > 0;
}

static bool settle(wr_versions *versions, wr_timer version) {
    const uint32_t key = (uint32_t)(version.payload >> 32), id = (uint32_t)version.payload;
    key_state *state = state_of(versions, key);
    wr_timer *last =
        state->settled.count ? wr_timeline_edit_last(versions->heap, &state->settled) : NULL;
    if (last && last->time == version.time) {
        const bool wins = outranks(versions, id, (uint32_t)last->payload);
        wr_row_store_remove(&versions->rows, wins ? (uint32_t)last->payload : id);
        if (wins) last->payload = id;
        state->timers--;
        return true;
    }
    return wr_timeline_append(versions->heap, &state->settled, (wr_timer){version.time, id}) &&
           wr_timeline_append(versions->heap, &versions->expiries, (wr_timer){version.time, key}) &&
           wake(versions, state);
}

bool wr_versions_settle(wr_versions *versions, int64_t time) {
    wr_wheel *pending = &versions->pending;
    bool ok = wr_wheel_advance(pending, time) && wr_wheel_sort_fired(pending);
    for (size_t i = 0; ok && i < pending->fired.count; i++)
        ok = settle(versions, pending->fired.items[i]);
    pending->fired.count = 0;
    return ok;
}

// ---- Freeing

static void free_first(wr_versions *versions, key_state *state) {
    const wr_timer first = wr_timeline_take_first(versions->heap, &state->settled);
    wr_row_store_remove(&versions->rows, (uint32_t)first.payload);
}

static void forget_if_evicted(wr_versions *versions, uint32_t key) {
    key_state *state = state_of(versions, key);
    if (!state->is_evicted || state->timers) return;
    while (state->settled.count) free_first(versions, state);
    wr_heap_free(versions->heap, state->settled.block);
    wr_table_remove(&versions->keys, key);
}

// A version that every row will be after frees the one before it; or if rows look ahead, itself.
void wr_versions_expire(wr_versions *versions, int64_t time) {
    const wr_asof asof = versions->spec->asof;
    wr_heap *heap = versions->heap;
    for (uint32_t count = wr_timeline_count_before(heap, &versions->expiries, time,
                                                   wr_asof_cuts_after_ties(asof));
         count > 0; count--) {
        const wr_timer expiry = wr_timeline_take_first(heap, &versions->expiries);
        key_state *state = state_of(versions, (uint32_t)expiry.payload);
        if (!wr_asof_looks_back(asof) ||
            wr_timeline_items(heap, &state->settled)->time < expiry.time)
            free_first(versions, state);
        state->timers--;
        forget_if_evicted(versions, (uint32_t)expiry.payload);
    }
}

bool wr_versions_evict(wr_versions *versions, uint32_t key) {
    key_state *state = state_of(versions, key);
    if (!wake(versions, state)) return false;
    state->is_evicted = true;
    forget_if_evicted(versions, key);
    return true;
}

// ---- Searching

uint32_t wr_versions_find(const wr_versions *versions, uint32_t key, int64_t time) {
    if (key == WR_NONE) return 0;
    const wr_asof asof = versions->spec->asof;
    const wr_timeline *settled = &((const key_state *)wr_table_read(&versions->keys, key))->settled;
    const uint32_t cut =
        wr_timeline_count_before(versions->heap, settled, time, wr_asof_cuts_after_ties(asof));
    const uint32_t at = cut - wr_asof_looks_back(asof);
    return at < settled->count ? (uint32_t)wr_timeline_items(versions->heap, settled)[at].payload
                               : 0;
}

bool wr_versions_is_deletion(const wr_versions *versions, uint32_t id) {
    const uint32_t weight = versions->spec->weight;
    const wr_row_store *rows = &versions->rows;
    return weight != WR_NONE && wr_row_store_i64(rows, wr_row_store_field(rows, weight), id) < 0;
}
