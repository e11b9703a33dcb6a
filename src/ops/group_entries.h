// What the aggregating operators share in saving: each of their entries starts with a group's key.
#ifndef WR_GROUP_ENTRIES_H
#define WR_GROUP_ENTRIES_H

#include "ops/instalments.h"

// Records are saved this many at a time, so that what is fetched for them stays in the cache.
enum { WR_SAVING_RUN = 256 };

typedef struct {
    wr_saver *saver;
    wr_aggregator *aggregator;
    bool is_routed; // the operator gets its rows by key, and not all in one lane
} wr_group_saver;

// Writes the key of group `id`. The entry ends with wr_instalments_put_rest() of its state, unless
// that is NULL.
static inline wr_buffer *wr_group_entry_begin(const wr_group_saver *to, uint8_t kind,
                                              const wr_table *groups, uint32_t id,
                                              const char *state) {
    const uint32_t key_group = to->is_routed ? wr_table_key_group(groups, id) : 0;
    if (state) wr_instalments_save(to->aggregator, (char *)state, key_group, to->saver);
    wr_buffer *out = wr_entry_begin(to->saver, kind, key_group);
    wr_table_put_key(groups, id, out);
    return out;
}

// Reads the keys, as columns too. One that is not of its entry's key group is damage.
WR_MUST_USE bool wr_group_entries_get_keys(const wr_entries *entries, const wr_key_layout *layout,
                                           bool is_routed, wr_arena *scratch, wr_vector **columns,
                                           wr_keys *keys);

// As wr_table_append(), and notes them as saved.
WR_MUST_USE bool wr_group_entries_append(const wr_entries *entries, wr_keys keys, uint32_t first,
                                         uint32_t count, wr_table *groups, uint32_t *ids);

// While restoring: how many records to make room for, since `expected` may fall a little short.
static inline uint64_t wr_group_entries_room(const wr_entries *entries) {
    return entries->expected + entries->expected / 32 + 1;
}

// For entries of a kind that their operator does not have.
static inline bool wr_group_entries_refuse(const wr_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) wr_cursor_check(&entries->cursors[i], false);
    return true;
}

#endif
