// Batches to CSV or JSON Lines. A writer is immutable, so all threads share one.
//
// What is written reads back the same: a CSV cell is quoted if it is empty, has space at an end,
// is spelled like NULL, or holds a delimiter, a quote or a line break. A failed allocation shows
// in the buffer.
#ifndef WR_WRITER_H
#define WR_WRITER_H

#include "base/buffer.h"
#include "data/batch.h"
#include "format/format.h"

typedef struct wr_writer wr_writer;

// Borrows the schema. NULL if memory ran out.
WR_MUST_USE const wr_writer *wr_writer_create(const wr_format_options *options, wr_schema schema,
                                              wr_arena *arena);

void wr_writer_header(const wr_writer *writer, wr_buffer *out);

// Appends the live rows. If `ends` is given, ends[i] is out->size after the i-th of them.
void wr_writer_rows(const wr_writer *writer, const wr_batch *batch, wr_buffer *out, size_t *ends);

#endif
