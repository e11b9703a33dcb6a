// Puts together windows that span several slices: hopping, cumulating, landmark and per-row ones,
// and a loop's. When a window is due, the slices before its end move into a queue of panes for each
// group.
//
// Invariants:
//   O1. Windows are emitted in the order of their ends, and only once the watermark is there.
//   O2. Every group in `live` has a pane, so a window costs what it emits plus what it evicts.
//   O3. With no group left, the next window is the first that holds the earliest slice, so a
//       gap in time costs nothing.
#ifndef WR_OVERLAP_H
#define WR_OVERLAP_H

#include "ops/loop.h"
#include "ops/panes.h"
#include "state/slices.h"

typedef struct {
    const wr_windows *windows;
    wr_slices *slices;
    wr_panes panes;
    wr_table groups; // to a wr_pane_queue
    WR_ARRAY(uint32_t) live;

    // The window that is being emitted, or was last.
    int64_t end; // in units; INT64_MIN before the first
    wr_bounds bounds;
    uint64_t passes_left; // over the groups: rows with equal times each get a window
    size_t visited, kept; // of `live`, in this pass
} wr_overlap;

WR_MUST_USE bool wr_overlap_open(wr_overlap *overlap, const wr_windows *windows, wr_slices *slices,
                                 wr_aggregator *aggregator, const wr_op *op);
void wr_overlap_close(wr_overlap *overlap); // also takes one that is all zeros

// Fills and finishes `results` from the windows that end at or before the watermark. They stay
// empty only if there are none left.
WR_MUST_USE bool wr_overlap_emit(wr_overlap *overlap, int64_t watermark, wr_results *results);

// In these kinds nothing leaves before everything does, so one pane for each group is enough.
static inline bool wr_overlap_accumulates(const wr_overlap *overlap) {
    const wr_window_kind kind = overlap->windows->kind;
    if (kind == WR_WINDOW_LOOP) return !wr_loop_term_moves(overlap->windows->loop->low);
    return kind == WR_WINDOW_CUMULATE || kind == WR_WINDOW_LANDMARK;
}

// The start of the pane that a slice becomes.
static inline int64_t wr_overlap_pane_start(const wr_overlap *overlap, int64_t slice_start) {
    return wr_overlap_accumulates(overlap) ? overlap->bounds.start : slice_start;
}

// Whether a window will come without a further row.
bool wr_overlap_is_waiting(const wr_overlap *overlap);

#endif
