// What the row windows operator's files share.
#ifndef WR_ROW_WINDOWS_PARTS_H
#define WR_ROW_WINDOWS_PARTS_H

#include "ops/panes.h"
#include "ops/row_windows.h"
#include "state/deadlines.h"

typedef struct {
    wr_pane_queue queue;
    int64_t rows;  // seen so far
    int64_t phase; // rows % slide
    uint32_t open_pane;
} wr_row_partition;

// With a TIMEOUT, it follows each partition.
typedef struct {
    int64_t open_from;    // the start of the earliest window that has not been emitted
    uint32_t first, last; // deadlines, of the windows that are open
} wr_row_clock;

typedef struct {
    uint32_t key, pane;
    int64_t end; // the key's rows so far
    int64_t instant;
    bool ends_window;
} wr_filled_pane;

typedef struct {
    wr_op op;
    wr_aggregator aggregator;
    wr_table partitions;
    wr_panes panes;
    WR_ARRAY(wr_filled_pane) filled;
    size_t queued; // of those

    // With a TIMEOUT.
    wr_deadlines deadlines;
    int64_t new_due_us; // of a window that starts now
    int64_t expired_us; // windows that are due by then are to be emitted
    int64_t latest_instant;
    WR_ARRAY(uint32_t) leaving; // keys that are evicted once their open windows have been emitted
    size_t leaving_done;
} wr_row_windows;

static inline bool wr_row_windows_time_out(const wr_row_windows *self) {
    return ((const wr_row_windows_spec *)self->op.spec)->timeout_us > 0;
}

// How many windows the results can take.
uint32_t wr_row_windows_room(const wr_row_windows *self, const wr_results *results);

// ---- row_windows_timeout.c. Of those that must be used, false means that memory ran out.

// For the key's newest window.
WR_MUST_USE bool wr_row_windows_set_deadline(wr_row_windows *self, uint32_t key, int64_t due_us);

// Drops the deadline of the key's window that starts there. False if it has timed out already.
bool wr_row_windows_take_deadline(wr_row_windows *self, uint32_t key, int64_t start);

// Fills and finishes `results`. They stay empty only if no window is due.
WR_MUST_USE bool wr_row_windows_emit_short(wr_row_windows *self, wr_results *results);

int64_t wr_row_windows_due_us(const wr_op *op);
wr_status wr_row_windows_tick(wr_op *op, wr_worker *worker, int64_t now_us);

void wr_row_windows_put_deadlines(wr_row_windows *self, uint32_t key, wr_buffer *out);
WR_MUST_USE bool wr_row_windows_get_deadlines(wr_row_windows *self, uint32_t key, wr_cursor *in);

// ---- row_windows_state.c

wr_status wr_row_windows_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_row_windows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_row_windows_restored(wr_op *op, wr_worker *worker);

#endif
