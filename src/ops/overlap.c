#include "ops/overlap.h"

enum { GROUPS_AHEAD = 8 };

bool wr_overlap_open(wr_overlap *overlap, const wr_windows *windows, wr_slices *slices,
                     wr_aggregator *aggregator, const wr_op *op) {
    *overlap = (wr_overlap){.windows = windows, .slices = slices, .end = INT64_MIN};
    wr_table_init(&overlap->groups, &aggregator->keys, sizeof(wr_pane_queue), aggregator->heap,
                  slices->budget);
    return wr_panes_open(&overlap->panes, aggregator, op);
}

void wr_overlap_close(wr_overlap *overlap) {
    WR_ARRAY_FREE(overlap->groups.entries.budget, &overlap->live);
    wr_table_destroy(&overlap->groups);
    wr_panes_close(&overlap->panes);
}

bool wr_overlap_is_waiting(const wr_overlap *overlap) {
    const wr_loop *loop = overlap->windows->loop;
    if (loop)
        return overlap->live.count && overlap->end < wr_loop_last(loop) &&
               (!wr_loop_follows_rows(loop) || wr_slices_count(overlap->slices));
    wr_window_kind kind = overlap->windows->kind;
    return overlap->live.count && (kind == WR_WINDOW_FIXED || kind == WR_WINDOW_CUMULATE);
}

// A group that has been saved in its slice need not be saved again as a pane.
static void pass_on_entry(wr_store *slice, uint32_t id, wr_store *panes, uint32_t pane) {
    if (!slice->unsaved || wr_bit(slice->unsaved, id)) return;
    wr_store_saved(panes, pane, slice->receipts[id]);
    wr_store_saved(slice, id, 0);
}

static bool absorb_entries(wr_overlap *overlap, wr_slice *slice, uint32_t first, uint32_t count,
                           wr_arena *scratch) {
    uint32_t entries[WR_BATCH_ROWS_MAX], groups[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) entries[i] = first + i;
    wr_keys keys;
    if (!wr_table_keys(&slice->table, entries, count, scratch, &keys) ||
        !wr_table_find_or_add(&overlap->groups, keys, wr_all_rows, count, groups) ||
        !WR_ARRAY_RESERVE(overlap->slices->budget, &overlap->live, count))
        return false;
    const int64_t start = wr_overlap_pane_start(overlap, slice->start);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t pane = wr_pane_create(&overlap->panes, start);
        if (!pane) return false;
        memcpy(wr_pane_state(&overlap->panes, pane), wr_table_read(&slice->table, entries[i]),
               overlap->panes.aggregator->state_size);
        wr_pane_queue *queue = wr_table_value(&overlap->groups, groups[i]);
        if (!queue->first) overlap->live.items[overlap->live.count++] = groups[i];
        if (!wr_panes_push(&overlap->panes, queue, groups[i], pane)) return false;
        pass_on_entry(&slice->table.entries, entries[i], &overlap->panes.store, pane);
    }
    return overlap->panes.merges.count < WR_BATCH_ROWS_MAX || wr_panes_run(&overlap->panes);
}

static bool absorb_first_slice(wr_overlap *overlap, wr_pool *pool) {
    wr_slice slice = wr_slices_take_first(overlap->slices);
    if (overlap->windows->kind == WR_WINDOW_PER_ROW) overlap->passes_left = slice.rows;
    const uint32_t count = slice.table.entries.count;
    bool ok = true;
    for (uint32_t first = 0; ok && first < count; first += WR_BATCH_ROWS_MAX) {
        wr_arena scratch = {.pool = pool};
        ok = absorb_entries(overlap, &slice, first, WR_MIN(count - first, WR_BATCH_ROWS_MAX),
                            &scratch);
        wr_arena_clear(&scratch);
    }
    wr_slices_discard(overlap->slices, &slice);
    return ok;
}

// Leaves `passes_left` at 0 if no window is due.
static bool begin_window(wr_overlap *overlap, int64_t watermark, wr_pool *pool) {
    const wr_windows *windows = overlap->windows;
    int64_t start, end;
    if (wr_overlap_is_waiting(overlap)) {
        end = wr_add_clamped(overlap->end, windows->slide);
    } else if (wr_slices_first_start(overlap->slices, &start)) {
        end = wr_windows_end_after(windows, wr_windows_unit_of(windows, start));
    } else {
        return true;
    }
    int64_t end_time = wr_windows_time_of(windows, end);
    if (end_time > watermark) return true;
    overlap->end = end;
    overlap->bounds = wr_windows_bounds(windows, end);
    overlap->passes_left = 1;
    while (wr_slices_first_start(overlap->slices, &start) && start < end_time) {
        if (!absorb_first_slice(overlap, pool)) return false;
    }
    return true;
}

// A group's panes are found through its queue, which is therefore loaded further ahead.
static void prefetch_groups(wr_overlap *overlap) {
    if (overlap->visited + (size_t)2 * GROUPS_AHEAD >= overlap->live.count) return;
    const uint32_t *ahead = overlap->live.items + overlap->visited + GROUPS_AHEAD;
    wr_prefetch(wr_table_value(&overlap->groups, ahead[GROUPS_AHEAD]));
    wr_panes_prefetch(&overlap->panes, wr_table_value(&overlap->groups, *ahead));
}

static bool visit_groups(wr_overlap *overlap, wr_results *results, uint32_t *totals) {
    const bool excludes_start = overlap->windows->kind == WR_WINDOW_PER_ROW;
    const uint32_t first = wr_results_count(results), room = wr_results_room(results);
    uint32_t *emitted = overlap->live.items + overlap->kept, count = 0;
    while (count < room && overlap->visited < overlap->live.count) {
        prefetch_groups(overlap);
        uint32_t group = overlap->live.items[overlap->visited++];
        wr_pane_queue *queue = wr_table_value(&overlap->groups, group);
        if (!wr_panes_evict_before(&overlap->panes, queue, overlap->bounds.start + excludes_start))
            return false;
        if (!queue->first) {
            wr_table_remove(&overlap->groups, group);
            continue;
        }
        totals[first + count] = wr_panes_total(&overlap->panes, queue);
        if (!totals[first + count]) return false;
        emitted[count++] = group;
    }
    overlap->kept += count;
    if (overlap->visited == overlap->live.count) {
        overlap->live.count = overlap->kept;
        overlap->visited = overlap->kept = 0;
        overlap->passes_left--;
    }
    return wr_results_add(results, &overlap->groups, emitted, count) &&
           wr_results_set_window(results, first, count, overlap->bounds.end, overlap->bounds);
}

bool wr_overlap_emit(wr_overlap *overlap, int64_t watermark, wr_results *results) {
    // A state that grows is finished in place or copied whole, so windows do not share a batch.
    const bool one_window = overlap->panes.aggregator->grows;
    uint32_t totals[WR_BATCH_ROWS_MAX];
    while (wr_results_room(results) && !(one_window && wr_results_count(results))) {
        if (!overlap->passes_left && !begin_window(overlap, watermark, results->worker->pool))
            return false;
        if (!overlap->passes_left) break;
        if (!visit_groups(overlap, results, totals)) return false;
    }
    return wr_panes_settle(&overlap->panes, results, totals);
}
