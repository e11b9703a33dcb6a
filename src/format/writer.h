// Batches to CSV, JSON or lines, in UTF-8. A writer is immutable, so all threads share one.
//
// What is written reads back the same: a CSV cell is quoted if it is empty, has space at an end,
// is spelled like NULL, starts like a punctuation, or holds a delimiter, a quote or a line break. A
// failed allocation shows in the buffer.
#ifndef WR_WRITER_H
#define WR_WRITER_H

#include "base/buffer.h"
#include "data/batch.h"
#include "format/format.h"

typedef struct wr_writer wr_writer;

// WR_BAD_SCRIPT if the format cannot hold these columns, or has no use for one of the options.
WR_MUST_USE wr_status wr_writer_check_options(const wr_format_options *options, wr_schema schema,
                                              wr_error *err);

// All that decides how rows are written, in words: "csv (a, b), delimiter ;". Checkpoints hold
// this, so the same options must always give the same words.
void wr_writer_describe(const wr_format_options *options, wr_schema schema, wr_buffer *out);

// Borrows the schema, and what the options point to. NULL if memory ran out.
WR_MUST_USE const wr_writer *wr_writer_create(const wr_format_options *options, wr_schema schema,
                                              wr_arena *arena);

// What comes before the rows, and after them.
void wr_writer_header(const wr_writer *writer, wr_buffer *out);
wr_str wr_writer_footer(const wr_writer *writer);

// Appends the live rows. If `ends` is given, ends[i] is out->size after the i-th of them.
void wr_writer_rows(const wr_writer *writer, const wr_batch *batch, wr_buffer *out, size_t *ends);

// Each row starts with this many bytes that part it from the one before. Only the caller knows
// which row is the first, and leaves them off that one.
size_t wr_writer_separator_size(const wr_writer *writer);

// The format lines has no quotes, so there a value may be WR_BAD_ROW. Leaves `scratch` as it was.
WR_MUST_USE wr_status wr_writer_check_line(const wr_writer *writer, const wr_value *value,
                                           wr_buffer *scratch, wr_error *err);

#endif
