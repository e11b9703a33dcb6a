// What a checkpoint holds of a source: a summary with its watermarks, and an entry for each
// partition and each file. docs/state-format/sources.md has the bytes.
#ifndef WR_SOURCE_STATE_H
#define WR_SOURCE_STATE_H

#include "base/buffer.h"

typedef struct {
    int64_t first, largest; // of the times that had been read, in any partition
    int64_t promised;       // or WR_NO_WATERMARK
} wr_saved_times;

// False if the source had no such watermark, or had read no time there, or the bytes are bad.
bool wr_source_saved_times(wr_str summary, uint64_t fingerprint, wr_saved_times *out);

// Appends a few words on where it stood, unless the bytes are bad.
void wr_source_describe_saved(wr_str summary, wr_buffer *out);

#endif
