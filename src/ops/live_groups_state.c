// Checkpoints of a live aggregate. A group is an entry.
#include "data/value_codec.h"
#include "ops/live_groups.h"
#include "ops/window_ranges.h"

enum { GROUP_ENTRY };

// Far more than can have come, and far from overflowing.
#define ROWS_MAX (INT64_MAX / 2)

// Tags by which the groups' rows were routed. A window's end, unlike in the table, is no part.
static bool find_routes(const wr_live_groups *self, const uint32_t *ids, uint32_t count,
                        wr_arena *scratch, wr_keys *routes) {
    const wr_schema keys = self->keys.columns;
    wr_vector *columns = WR_NEW(scratch, wr_vector, keys.count);
    for (uint32_t i = 0; columns && i < keys.count; i++) {
        if (!wr_vector_init(&columns[i], keys.fields[i].type, count, scratch)) return false;
    }
    return columns && wr_table_copy_keys(&self->table, ids, count, columns, 0, count, scratch) &&
           wr_keys_build(&self->aggregator.keys, columns, wr_all_rows, count, scratch, routes);
}

bool wr_live_groups_save(wr_live_groups *self, wr_saver *saver, wr_arena *scratch) {
    wr_table *table = &self->table;
    uint32_t ids[WR_BATCH_ROWS_MAX], from = 0, count;
    while ((count = wr_store_take_unsaved(&table->entries, &from, WR_COUNT(ids), ids))) {
        wr_keys routes = {0};
        if (self->spec->windows && !find_routes(self, ids, count, scratch, &routes)) return false;
        for (size_t i = 0; i < count; i++) {
            const wr_live_group *group = wr_table_read(table, ids[i]);
            const uint32_t key_group =
                routes.words ? wr_key_group(routes.words[i * self->aggregator.keys.width])
                             : wr_table_key_group(table, ids[i]);
            wr_buffer *out = wr_entry_begin(saver, GROUP_ENTRY, key_group);
            wr_table_put_key(table, ids[i], out);
            wr_put_uint(out, (uint64_t)group->rows);
            wr_aggregator_put(&self->aggregator, group->states, out);
            wr_store_saved(&table->entries, ids[i], wr_entry_end(saver));
        }
        wr_arena_clear(scratch);
    }
    return true;
}

bool wr_live_groups_restore(wr_live_groups *self, const wr_entries *entries, wr_arena *scratch) {
    if (!wr_cursor_check(entries->cursors, entries->kind == GROUP_ENTRY)) return true;
    const wr_windows *windows = self->spec->windows;
    const uint32_t count = entries->count;
    uint32_t ids[WR_BLOCK_ENTRIES_MAX];
    char *states[WR_BLOCK_ENTRIES_MAX];
    wr_keys keys;
    wr_vector *columns = wr_get_rows(entries->cursors, count, self->keys.columns, scratch);
    if (!columns || !wr_keys_build(&self->keys, columns, wr_all_rows, count, scratch, &keys) ||
        !wr_table_find_or_add(&self->table, keys, wr_all_rows, count, ids))
        return false;
    const wr_vector *ends = columns + self->spec->grouping.key_count;
    for (uint32_t i = 0; i < count; i++) {
        wr_cursor *entry = &entries->cursors[i];
        wr_live_group *group = wr_table_value(&self->table, ids[i]);
        group->rows = (int64_t)wr_get_at_most(entry, ROWS_MAX);
        wr_cursor_check(entry, !group->shown && (group->rows || wr_live_groups_are_one(self)));
        if (windows && !wr_cursor_check(entry, wr_vector_has(ends, i) &&
                                                   wr_windows_is_end(windows, ends->i64[i])))
            return true;
        group->shown = true;
        states[i] = group->states;
        if (!wr_live_groups_schedule(self, ids[i])) return false;
        wr_store_saved(&self->table.entries, ids[i], entries->receipts[i]);
    }
    const wr_batch rows = {.size = count, .count = count, .rows = wr_all_rows, .columns = columns};
    return wr_floors_lower(&self->floors, &rows, scratch) &&
           wr_aggregator_get(&self->aggregator, states, entries->cursors, count, scratch);
}
