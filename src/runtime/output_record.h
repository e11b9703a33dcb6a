// What a checkpoint says of one output file. docs/state-format/outputs.md gives the bytes.
#ifndef WR_OUTPUT_RECORD_H
#define WR_OUTPUT_RECORD_H

#include "base/codec.h"
#include "base/system.h"

typedef struct {
    wr_str path;          // as it was given; empty for an output that cannot be cut back
    wr_str layout, types; // as wr_writer_describe() and wr_type_name() give them
    uint64_t length, fingerprint;
    int64_t born_ns;
    bool has_rows;  // if not, there is nothing to keep
    bool is_closed; // the ending follows, and no run has written to it since
    wr_str ending;  // what makes the first `length` bytes a whole file
    wr_str widths;  // of a table's columns
} wr_output_record;

void wr_put_output_record(wr_buffer *out, const wr_output_record *record);

// Borrows from the cursor.
wr_output_record wr_get_output_record(wr_cursor *in);

// Hashes both ends of a file's first `length` bytes. Returns 0 or an errno value, which is ENODATA
// if the file is shorter.
WR_MUST_USE int wr_output_fingerprint(wr_system *system, int file, uint64_t length,
                                      uint64_t *fingerprint);

// Likewise ENODATA if the file does not start with the bytes that the record counts on.
WR_MUST_USE int wr_output_compare(wr_system *system, int file, const wr_output_record *record);

// Says in a few words where a sink or the rejects stood, or nothing if the summary is damaged.
void wr_output_describe_saved(wr_str summary, wr_buffer *out);

#endif
