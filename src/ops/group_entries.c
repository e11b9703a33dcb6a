#include "ops/group_entries.h"

#include "data/value_codec.h"

bool wr_group_entries_get_keys(const wr_entries *entries, const wr_key_layout *layout,
                               bool is_routed, wr_arena *scratch, wr_vector **columns,
                               wr_keys *keys) {
    *columns = wr_get_rows(entries->cursors, entries->count, layout->columns, scratch);
    if (!*columns || !wr_keys_build(layout, *columns, wr_all_rows, entries->count, scratch, keys))
        return false;
    for (size_t i = 0; i < entries->count; i++) {
        const uint32_t group = is_routed ? wr_key_group(keys->words[i * layout->width]) : 0;
        wr_cursor_check(&entries->cursors[i], entries->groups[i] == group);
    }
    return true;
}

bool wr_group_entries_append(const wr_entries *entries, wr_keys keys, uint32_t first,
                             uint32_t count, wr_table *groups, uint32_t *ids) {
    if (!wr_table_append(groups, keys, first, count, ids)) return false;
    for (uint32_t i = first; i < first + count; i++)
        wr_store_saved(&groups->entries, ids[i], entries->receipts[i]);
    return true;
}
