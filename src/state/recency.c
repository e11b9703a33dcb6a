#include "state/recency.h"

#include "state/timers.h"

#define JUST_NOW INT64_MAX

typedef struct {
    int64_t seen;
    uint32_t older, newer;
    bool is_listed;
} entry;

// A change to its links, unlike one to `seen`, need not be saved.
static entry *entry_of(wr_recency *recency, uint32_t id) {
    return (entry *)((uint64_t *)wr_store_relink(&recency->keys.entries, id) +
                     recency->layout.width);
}

bool wr_recency_open(wr_recency *recency, wr_schema keys, wr_budget *budget, wr_ledger *ledger) {
    *recency = (wr_recency){.layout = wr_key_layout_of(keys),
                            .heap = wr_heap_create(budget),
                            .oldest = WR_NONE,
                            .newest = WR_NONE};
    wr_table_init(&recency->keys, &recency->layout, sizeof(entry), recency->heap, budget);
    wr_store_track(&recency->keys.entries, ledger);
    return recency->heap != NULL;
}

void wr_recency_close(wr_recency *recency) {
    wr_table_destroy(&recency->keys);
    wr_heap_destroy(recency->heap);
}

static void unlist(wr_recency *recency, const entry *key) {
    *(key->older == WR_NONE ? &recency->oldest : &entry_of(recency, key->older)->newer) =
        key->newer;
    *(key->newer == WR_NONE ? &recency->newest : &entry_of(recency, key->newer)->older) =
        key->older;
}

static void list_as_newest(wr_recency *recency, uint32_t id, int64_t seen) {
    const uint32_t older = recency->newest;
    *entry_of(recency, id) = (entry){seen, older, WR_NONE, true};
    *(older == WR_NONE ? &recency->oldest : &entry_of(recency, older)->newer) = id;
    recency->newest = id;
}

bool wr_recency_see(wr_recency *recency, const wr_vector *columns, const uint32_t *rows,
                    uint32_t count, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&recency->layout, columns, rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&recency->keys, keys, wr_all_rows, count, ids))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const entry *key = wr_table_value(&recency->keys, ids[i]);
        if (key->seen == JUST_NOW) continue;
        if (key->is_listed) unlist(recency, key);
        list_as_newest(recency, ids[i], JUST_NOW);
    }
    return true;
}

void wr_recency_tell_time(wr_recency *recency, int64_t now) {
    for (uint32_t id = recency->newest; id != WR_NONE; id = entry_of(recency, id)->older) {
        if (entry_of(recency, id)->seen != JUST_NOW) return;
        ((entry *)wr_table_value(&recency->keys, id))->seen = now;
    }
}

uint32_t wr_recency_list_stale(const wr_recency *recency, int64_t time, uint32_t most,
                               uint32_t *ids) {
    uint32_t count = 0;
    for (uint32_t id = recency->oldest; id != WR_NONE && count < most;) {
        const entry *key = wr_table_read(&recency->keys, id);
        if (key->seen > time) break;
        ids[count++] = id;
        id = key->newer;
    }
    return count;
}

void wr_recency_remove(wr_recency *recency, uint32_t id) {
    unlist(recency, entry_of(recency, id));
    wr_table_remove(&recency->keys, id);
}

// ---- Checkpoints

void wr_recency_save(wr_recency *recency, wr_saver *saver, uint8_t kind, bool is_spread) {
    wr_table *keys = &recency->keys;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(&keys->entries, id)) != WR_NONE; id++) {
        wr_buffer *out = wr_entry_begin(saver, kind, is_spread ? wr_table_key_group(keys, id) : 0);
        wr_table_put_key(keys, id, out);
        wr_put_int(out, entry_of(recency, id)->seen);
        wr_store_saved(&keys->entries, id, wr_entry_end(saver));
    }
}

bool wr_recency_restore(wr_recency *recency, const wr_entries *entries, wr_pool *pool) {
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    const bool ok =
        wr_keys_get(&recency->layout, entries->cursors, entries->count, &scratch, &keys) &&
        wr_table_find_or_add(&recency->keys, keys, wr_all_rows, entries->count, ids);
    for (uint32_t i = 0; ok && i < entries->count; i++) {
        entry *key = entry_of(recency, ids[i]);
        wr_cursor_check(&entries->cursors[i], !key->is_listed);
        *key = (entry){.seen = wr_get_int(&entries->cursors[i]), .is_listed = true};
        wr_store_saved(&recency->keys.entries, ids[i], entries->receipts[i]);
    }
    wr_arena_clear(&scratch);
    return ok;
}

bool wr_recency_restored(wr_recency *recency) {
    wr_timers by_age = {.budget = recency->keys.entries.budget};
    bool ok = true;
    for (uint32_t id = 0; ok && id < recency->keys.entries.end; id++)
        ok = wr_timers_add(&by_age, (wr_timer){entry_of(recency, id)->seen, id});
    while (ok && wr_timers_first(&by_age)) {
        const wr_timer oldest = wr_timers_take(&by_age);
        list_as_newest(recency, (uint32_t)oldest.payload, oldest.time);
    }
    wr_timers_destroy(&by_age);
    return ok;
}
