// What the live aggregate's files share.
#ifndef WR_LIVE_AGGREGATE_PARTS_H
#define WR_LIVE_AGGREGATE_PARTS_H

#include "ops/live_groups.h"

typedef struct {
    wr_op op;
    const wr_live_aggregate_spec *spec;
    wr_live_groups groups;

    uint32_t steps;    // since changes were last given
    bool more_follows; // so they can wait
    bool is_giving;

    // A batch goes into its rows' first windows, then into their second, and so on.
    wr_batch *pending; // the rows that have further windows
    int64_t *units;    // by slot, in its arena: each row's time, and the end of its next window
    int64_t *ends;

    // If windows overlap and it is not eager, rows gather by slice. A slice goes into its windows
    // only when one of them may close, or for a checkpoint. The table has no layout otherwise.
    wr_table slices;

    bool is_closing; // progress or a punctuation has come, and may have completed groups
    int64_t watermark;
    wr_ids complete; // the groups that a punctuation has matched
    size_t finished; // of those

    bool ended;
    uint32_t emitted; // at the end, if not eager: the next id
} wr_live_aggregate;

WR_MUST_USE static inline bool wr_live_step(wr_live_aggregate *self, wr_worker *worker,
                                            const wr_batch *in) {
    self->steps++;
    return wr_live_groups_step(&self->groups, worker, in, self->ends);
}

// ---- live_windows.c. False means that memory ran out.

void wr_live_windows_open(wr_live_aggregate *self);

// If it is eager, this leaves the rows `pending`, and each step puts them in one more window.
WR_MUST_USE bool wr_live_windows_add(wr_live_aggregate *self, wr_worker *worker, wr_batch *in);
WR_MUST_USE bool wr_live_windows_step(wr_live_aggregate *self, wr_worker *worker);

// Puts in their windows the slices that end by a time, or with INT64_MAX all of them.
WR_MUST_USE bool wr_live_windows_spread(wr_live_aggregate *self, wr_worker *worker, int64_t time);

// Lists every window as `complete`, in the order of their ends.
WR_MUST_USE bool wr_live_windows_complete_all(wr_live_aggregate *self, wr_worker *worker);

wr_status wr_live_windows_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                    wr_batch *patterns);

#endif
