#include "cli/profile_clusters.h"

#include "plan/logical.h"

enum { GENERATION_KEYS = 250000 };

// All zeros for a key that has not been met.
typedef struct {
    uint64_t last_row; // counting from 1, through all the files
    int64_t worst_gap; // in the file of that row
} history;

typedef struct {
    wr_heap *heap;
    wr_table histories; // ids have no gaps
} generation;

struct wr_cluster_meter {
    wr_arena *arena;
    wr_key_layout layout;
    generation newer, older;
    wr_ruler ruler;
    uint64_t *counts; // for each mark
    uint32_t file;
    uint64_t rows_before_file;
    wr_clusters found;
};

static bool open_generation(wr_cluster_meter *meter, generation *out) {
    wr_budget *budget = meter->arena->pool->budget;
    out->heap = wr_heap_create(budget);
    wr_table_init(&out->histories, &meter->layout, sizeof(history), out->heap, budget);
    return out->heap != NULL;
}

static void close_generation(generation *old) {
    wr_table_destroy(&old->histories);
    wr_heap_destroy(old->heap);
}

wr_cluster_meter *wr_cluster_meter_create(wr_schema columns, wr_slacks asked, wr_arena *arena) {
    wr_cluster_meter *meter = WR_NEW(arena, wr_cluster_meter, 1);
    if (!meter || !wr_ruler_init(&meter->ruler, WR_PLAIN_SCALE, WR_LENGTH_MAX, asked, arena))
        return NULL;
    meter->ruler.brief = true;
    meter->arena = arena;
    meter->layout = wr_key_layout_of(columns);
    meter->counts = WR_NEW(arena, uint64_t, meter->ruler.marks.count);
    if (meter->counts && open_generation(meter, &meter->newer)) return meter;
    wr_cluster_meter_destroy(meter);
    return NULL;
}

void wr_cluster_meter_destroy(wr_cluster_meter *meter) {
    if (!meter) return;
    close_generation(&meter->newer);
    close_generation(&meter->older);
}

static bool age(wr_cluster_meter *meter) {
    if (meter->newer.histories.entries.count < GENERATION_KEYS) return true;
    meter->found.forgot_keys |= meter->older.heap != NULL;
    close_generation(&meter->older);
    meter->older = meter->newer;
    return open_generation(meter, &meter->newer);
}

// A key that was once complete stays so: all its later rows are lost, whatever their own gaps.
static void add_row(wr_cluster_meter *meter, history *key) {
    wr_clusters *found = &meter->found;
    const uint64_t row = ++found->rows;
    if (key->last_row > meter->rows_before_file) {
        key->worst_gap = WR_MAX(key->worst_gap, (int64_t)(row - key->last_row - 1));
        found->worst_gap = WR_MAX(found->worst_gap, key->worst_gap);
        found->repeats++;
    } else {
        key->worst_gap = 0;
        found->strays += key->last_row > 0;
        found->keys += key->last_row == 0;
    }
    key->last_row = row;
    meter->counts[wr_ruler_place(&meter->ruler, key->worst_gap)]++;
}

// Moves a key's history to the newer generation, so that no key is alive in both.
static void inherit(wr_cluster_meter *meter, wr_keys keys, const uint32_t *ids, uint32_t count) {
    uint32_t old_ids[WR_BATCH_ROWS_MAX];
    wr_table_find(&meter->older.histories, keys, wr_all_rows, count, old_ids);
    for (uint32_t i = 0; i < count; i++) {
        if (old_ids[i] == WR_NONE) continue;
        history *old = wr_table_value(&meter->older.histories, old_ids[i]);
        if (old->last_row) *(history *)wr_table_value(&meter->newer.histories, ids[i]) = *old;
        old->last_row = 0;
    }
}

bool wr_cluster_meter_add(wr_cluster_meter *meter, uint32_t file, const wr_vector *keys,
                          const uint32_t *slots, uint32_t count) {
    if (file != meter->file) meter->rows_before_file = meter->found.rows;
    meter->file = file;
    wr_arena scratch = {.pool = meter->arena->pool};
    wr_keys built;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    const bool ok = age(meter) &&
                    wr_keys_build(&meter->layout, keys, slots, count, &scratch, &built) &&
                    wr_table_find_or_add(&meter->newer.histories, built, wr_all_rows, count, ids);
    if (ok && meter->older.heap) inherit(meter, built, ids, count);
    for (uint32_t i = 0; ok && i < count; i++)
        add_row(meter, wr_table_value(&meter->newer.histories, ids[i]));
    wr_arena_clear(&scratch);
    return ok;
}

static uint64_t count_open_keys(const wr_cluster_meter *meter, const wr_table *histories) {
    uint64_t count = 0;
    for (uint32_t id = 0; id < histories->entries.count; id++) {
        const history *key = wr_table_read(histories, id);
        count += key->last_row > meter->rows_before_file &&
                 meter->found.rows - key->last_row <= (uint64_t)meter->found.worst_gap;
    }
    return count;
}

bool wr_cluster_meter_finish(wr_cluster_meter *meter, wr_clusters *out) {
    *out = meter->found;
    out->open_keys = count_open_keys(meter, &meter->newer.histories) +
                     count_open_keys(meter, &meter->older.histories);
    return wr_ruler_curve(&meter->ruler, meter->counts, out->worst_gap, meter->arena, &out->curve);
}
