// Bytes to batches. A reader is one thread's scratch space: it keeps only hints between calls,
// so any thread can read any chunk, of any layout.
#ifndef WR_READER_H
#define WR_READER_H

#include "base/buffer.h"
#include "data/batch.h"
#include "format/layout.h"

// The records that start before `stop`. The last of them may run on to `size`.
typedef struct {
    const char *bytes; // followed by WR_PADDING readable bytes; never written to
    size_t stop, size; // less than 4 GiB
    bool at_end;       // the input ends at `size`
    wr_block *block;   // holds `bytes`; each batch retains it

    // Even those that no row goes with, which then come in a batch of size 0.
    bool wants_punctuations;

    // The reader moves these on.
    size_t position; // of the next record
    uint32_t line;   // line breaks passed so far
    wr_passed_lines passed;

    // What follows `ending` is passed over if it ends the input. The reader finds that once.
    size_t ending;
    bool knows_ending;
} wr_chunk;

typedef struct wr_reader wr_reader;

WR_MUST_USE wr_reader *wr_reader_create(wr_pool *pool);
void wr_reader_destroy(wr_reader *reader); // accepts NULL

// Reads 1 to `max_rows` records into a batch with an origin and `column_count` columns, of which
// it sets the wanted ones. Every record takes a slot and is live, even a broken one: its faults
// are in the origin, and its bad values are NULL. Fails only if memory runs out.
//
// *out is NULL when there is no further record. If `position` is then still before `stop`, the
// record there is unfinished: it needs bytes past `size`. So does a line that is passed over only
// if it ends the input. A chunk that is `at_end` has none such.
WR_MUST_USE wr_status wr_reader_next(wr_reader *reader, const wr_layout *layout, wr_chunk *chunk,
                                     uint32_t max_rows, uint32_t column_count, wr_batch **out,
                                     wr_error *err);

// Where the first record after bytes[0] probably starts, or `size`. The runtime checks the
// guess against the end of the chunk before.
size_t wr_layout_guess_start(const wr_layout *layout, const char *bytes, size_t size);

// Appends a record, as wr_origin delimits it, for the rejects: a JSON object of all its cells or
// members or, if its structure is broken, a JSON string of its text.
void wr_layout_record_json(const wr_layout *layout, wr_str record, wr_buffer *out);

#endif
