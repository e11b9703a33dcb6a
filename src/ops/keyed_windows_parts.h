// What the keyed windows operator's files share.
#ifndef WR_KEYED_WINDOWS_PARTS_H
#define WR_KEYED_WINDOWS_PARTS_H

#include "ops/due_keys.h"
#include "ops/keyed_windows.h"
#include "ops/panes.h"
#include "state/ordered.h"
#include "state/table_search.h"

// One that can still get rows.
typedef struct {
    wr_ordered_node start;
    uint32_t key;
    _Alignas(8) char state[];
} wr_open_slice;

typedef struct {
    uint32_t slices; // the root of its open ones
    uint32_t batch;  // the number of the latest that holds one of its windows
    wr_pane_queue queue;
    int64_t next_end; // if it has panes: that of its next window, in units
} wr_windowed_key;

typedef struct {
    wr_op op;
    const wr_aggregate_spec *spec;
    wr_aggregator aggregator;
    wr_table keys;
    wr_store slices;
    wr_panes panes;
    wr_due_keys due; // a timer is at the end of each key's next window, in units
    wr_ids leaving;  // keys that a punctuation has completed
    size_t left;     // of those
    uint32_t batches;
} wr_keyed_windows;

// Marks nothing as edited.
static inline wr_windowed_key *wr_windowed_key_at(wr_keyed_windows *self, uint32_t id) {
    return (wr_windowed_key *)wr_table_read(&self->keys, id);
}

static inline wr_open_slice *wr_open_slice_at(wr_keyed_windows *self, uint32_t id) {
    return wr_store_relink(&self->slices, id);
}

// The key has none with that start. 0 if memory ran out.
WR_MUST_USE uint32_t wr_keyed_windows_add_slice(wr_keyed_windows *self, uint32_t key,
                                                int64_t start);

// Of a key that has a pane or a slice.
int64_t wr_keyed_windows_next_end(wr_keyed_windows *self, const wr_windowed_key *key);

// ---- keyed_windows_state.c

wr_status wr_keyed_windows_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_keyed_windows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_keyed_windows_restored(wr_op *op, wr_worker *worker);

#endif
