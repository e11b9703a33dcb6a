// A promise about rows that will not come. It travels behind the rows that it covers.
#ifndef WR_PROGRESS_H
#define WR_PROGRESS_H

#include "base/common.h"

// A watermark that promises nothing yet.
#define WR_NO_WATERMARK INT64_MIN

// The instant of what a CQL relation holds before any row comes: a table's rows, or a count of 0.
#define WR_DAWN INT64_MIN

// The stamp of each copy of a late row that was put in several windows: all of them are
// refused, and the row is counted once.
#define WR_STAMP_LATE INT64_MAX

// Operators switch on the kind and pass over those that they cannot use, which is always safe.
// Promises about keys come in far greater numbers, and so as batches: see punctuation.h.
typedef enum {
    WR_PROGRESS_WATERMARK, // no row will have `column` < `watermark`
    WR_PROGRESS_INSTANT,   // no change of a CQL relation will have an instant < `watermark`
    WR_PROGRESS_END,       // no row will come at all
} wr_progress_kind;

typedef struct {
    wr_progress_kind kind;
    uint32_t column;
    int64_t watermark;
} wr_progress;

#endif
