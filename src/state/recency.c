#include "state/recency.h"

#define JUST_NOW INT64_MAX

typedef struct {
    int64_t seen;
    uint32_t older, newer;
    bool is_listed;
} entry;

static entry *entry_of(wr_recency *recency, uint32_t id) {
    return wr_table_value(&recency->keys, id);
}

bool wr_recency_open(wr_recency *recency, wr_schema keys, wr_budget *budget) {
    *recency = (wr_recency){.layout = wr_key_layout_of(keys),
                            .heap = wr_heap_create(budget),
                            .oldest = WR_NONE,
                            .newest = WR_NONE};
    wr_table_init(&recency->keys, &recency->layout, sizeof(entry), recency->heap, budget);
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

bool wr_recency_see(wr_recency *recency, const wr_vector *columns, const uint32_t *rows,
                    uint32_t count, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_keys_build(&recency->layout, columns, rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&recency->keys, keys, wr_all_rows, count, ids))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        entry *key = entry_of(recency, ids[i]);
        if (key->seen == JUST_NOW) continue;
        if (key->is_listed) unlist(recency, key);
        *key = (entry){JUST_NOW, recency->newest, WR_NONE, true};
        *(key->older == WR_NONE ? &recency->oldest : &entry_of(recency, key->older)->newer) =
            ids[i];
        recency->newest = ids[i];
    }
    return true;
}

void wr_recency_tell_time(wr_recency *recency, int64_t now) {
    for (uint32_t id = recency->newest; id != WR_NONE; id = entry_of(recency, id)->older) {
        if (entry_of(recency, id)->seen != JUST_NOW) return;
        entry_of(recency, id)->seen = now;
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
