// The groups of a live aggregate. Rows are added to them in steps. If it is eager, the changes of
// all the steps so far are then given at once, and no step may follow until they have been.
#ifndef WR_LIVE_GROUPS_H
#define WR_LIVE_GROUPS_H

#include "ops/floors.h"
#include "ops/live_aggregate.h"
#include "ops/revisions.h"
#include "state/sequence.h"
#include "state/table_search.h"

// The value of a group's entry in the table.
typedef struct {
    int64_t rows;
    uint32_t closing; // its record among the closings, or 0
    bool shown;
    bool touched; // since its last changes were given
    _Alignas(8) char states[];
} wr_live_group;

// The groups that one step was the first to touch.
typedef struct {
    wr_revisions revisions;
    const uint32_t *ids;
    bool is_read; // their states have been read again
} wr_touched_groups;

typedef struct {
    const wr_op *op;
    const wr_aggregate_spec *spec;
    bool eager;
    wr_aggregator aggregator;
    wr_field *key_fields; // the keys, and with windows the window's end
    wr_key_layout keys;
    wr_table table;

    WR_ARRAY(wr_touched_groups) touched;
    size_t given; // of those
    bool stopped; // a refusal has stopped the run

    // The groups that a watermark will free, by their last unit; a record's owner is the group.
    wr_store closings;
    wr_sequence by_closing;
    wr_floors floors; // unless it is eager
} wr_live_groups;

// In all of these, false means that memory ran out. The struct starts as zeros, and does not move.
WR_MUST_USE bool wr_live_groups_open(wr_live_groups *self, const wr_op *op);
void wr_live_groups_close(wr_live_groups *self);

static inline bool wr_live_groups_are_one(const wr_live_groups *self) {
    return self->keys.columns.count == 0;
}

// With windows, `ends` has for each slot the end of the one that its row goes in, in units. The one
// group of an aggregate without keys is touched even by a step that has no rows.
WR_MUST_USE bool wr_live_groups_step(wr_live_groups *self, wr_worker *worker, const wr_batch *in,
                                     const int64_t *ends);

// Yields some of the changes, or NULL once all have been given.
WR_MUST_USE bool wr_live_groups_give_changes(wr_live_groups *self, wr_worker *worker,
                                             wr_batch **out);

// Yields the rows of these groups as they stand.
WR_MUST_USE bool wr_live_groups_give_rows(wr_live_groups *self, wr_worker *worker,
                                          const uint32_t *ids, uint32_t count, wr_batch **out);

// Whether an id below the table's end is that of a group.
bool wr_live_groups_has(const wr_live_groups *self, uint32_t id);

// Has a new group closed by the watermark, if there is one.
WR_MUST_USE bool wr_live_groups_schedule(wr_live_groups *self, uint32_t id);

// Lists the earliest groups that a watermark has passed, and returns how many.
uint32_t wr_live_groups_passed(const wr_live_groups *self, int64_t watermark, uint32_t *ids,
                               uint32_t room);

// Frees these groups, and takes nothing back. Unless it is eager, it yields their rows.
WR_MUST_USE bool wr_live_groups_finish(wr_live_groups *self, wr_worker *worker, const uint32_t *ids,
                                       uint32_t count, wr_batch **out);

// ---- live_groups_state.c. All changes have been given, so every group is shown.

WR_MUST_USE bool wr_live_groups_save(wr_live_groups *self, wr_saver *saver, wr_arena *scratch);
WR_MUST_USE bool wr_live_groups_restore(wr_live_groups *self, const wr_entries *entries,
                                        wr_arena *scratch);

#endif
