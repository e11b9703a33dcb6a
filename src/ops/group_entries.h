// What the aggregating operators share in saving: each of their entries starts with a group's key.
#ifndef WR_GROUP_ENTRIES_H
#define WR_GROUP_ENTRIES_H

#include "ops/aggregator.h"

// Records are saved this many at a time, so that what is fetched for them stays in the cache.
enum { WR_SAVING_RUN = 256 };

// An operator that `is_routed` gets its rows by key, and otherwise has one lane.
static inline wr_buffer *wr_group_entry_begin(wr_saver *saver, uint8_t kind, bool is_routed,
                                              const wr_table *groups, uint32_t id) {
    wr_buffer *out = wr_entry_begin(saver, kind, is_routed ? wr_table_key_group(groups, id) : 0);
    wr_table_put_key(groups, id, out);
    return out;
}

// Reads the keys, as columns too. One that is not of its entry's key group is damage.
WR_MUST_USE bool wr_group_entries_get_keys(const wr_entries *entries, const wr_key_layout *layout,
                                           bool is_routed, wr_arena *scratch, wr_vector **columns,
                                           wr_keys *keys);

// Adds `count` keys from the `first` on to a table from which none has been removed, as saved, and
// sets their `ids`. One that is there already is damage.
WR_MUST_USE bool wr_group_entries_add(const wr_entries *entries, wr_keys keys, uint32_t first,
                                      uint32_t count, wr_table *groups, uint32_t *ids);

// For entries of a kind that their operator does not have.
static inline bool wr_group_entries_refuse(const wr_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) wr_cursor_check(&entries->cursors[i], false);
    return true;
}

#endif
