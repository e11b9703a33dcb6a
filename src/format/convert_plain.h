// The readers' kernels, for cells that something else has found and freed of quotes and escapes.
#ifndef WR_CONVERT_PLAIN_H
#define WR_CONVERT_PLAIN_H

#include "data/vector.h"

typedef struct {
    const wr_str *cells; // row r has cells[r * stride], followed by WR_PADDING readable bytes
    size_t stride;
    uint32_t count;
    bool is_utf8; // all of them are known to be

    // Sets the value of a cell that is empty, or is not spelled in the usual way.
    void (*declined)(void *context, uint32_t row);
    void *context;
} wr_plain_cells;

// Fills a vector that has room. A time with no offset is in UTC, and long text is borrowed.
void wr_convert_plain(const wr_plain_cells *in, wr_vector *out);

#endif
