// What the row windows operator's files share.
#ifndef WR_ROW_WINDOWS_PARTS_H
#define WR_ROW_WINDOWS_PARTS_H

#include "ops/panes.h"
#include "ops/row_windows.h"

typedef struct {
    wr_pane_queue queue;
    int64_t rows;  // seen so far
    int64_t phase; // rows % slide
    uint32_t open_pane;
} wr_row_partition;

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
} wr_row_windows;

wr_status wr_row_windows_save(wr_op *op, wr_worker *worker, wr_saver *saver);
wr_status wr_row_windows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries);
wr_status wr_row_windows_restored(wr_op *op, wr_worker *worker);

#endif
