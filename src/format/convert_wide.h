// Kernels that convert four rows at a time, for CPUs that have them. Each starts at `row`, stops
// before the first four that are not all of the usual form, and returns where it stopped.
#ifndef WR_CONVERT_WIDE_H
#define WR_CONVERT_WIDE_H

#include "format/reader_parts.h"

typedef struct {
    const char *bytes;
    wr_cells cells;
    size_t count;
    void *values;
    int epoch_exponent;
    bool json;
    char point; // what marks decimals
} wr_wide_column;

// The row before `row` has passed the column's kernel in convert.c.
typedef size_t wr_wide_kernel(const wr_wide_column *column, size_t row);

// NULL if there is none for this column of this batch.
wr_wide_kernel *wr_wide_kernel_for(const wr_filling *fill, const wr_layout_column *column);

#endif
