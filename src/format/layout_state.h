// What a look at an input has settled, as a checkpoint holds it. A later run, whose sample of the
// input may be another, then reads on in the same way.
#ifndef WR_LAYOUT_STATE_H
#define WR_LAYOUT_STATE_H

#include "base/codec.h"
#include "format/layout.h"

typedef struct wr_settled {
    wr_format format;
    char delimiter;
    wr_quoting quoting;
    bool has_header, is_padded;
    uint64_t first_line; // of the rows
    wr_str spellings;    // of the columns, still encoded
} wr_settled;

void wr_put_settled(wr_buffer *out, const wr_layout *layout);
wr_settled wr_get_settled(wr_cursor *in); // borrows from the cursor

// As wr_layout_detect(), which it is with NULL. A sample that cannot be read as was settled is
// WR_BAD_ROW.
WR_MUST_USE wr_status wr_layout_detect_as(const wr_settled *settled, const wr_reading *reading,
                                          const wr_sample *sample, wr_schema schema, bool inferred,
                                          const uint32_t *wanted, uint32_t wanted_count,
                                          wr_arena *arena, wr_layout **out, wr_error *err);

// Whether a record ends only where its line does.
bool wr_layout_needs_line_ends(const wr_layout *layout);

#endif
