// A file or pipe that results go to. Opening one destroys nothing: a file is emptied only by
// wr_output_begin(), once the caller has seen that it is no input and no other output.
//
// Invariants:
//   O1. Nothing follows a failed write, and a file of our own is cut back to the write before.
//       Callers write whole rows, so it does not end in half of one.
//   O2. Closing needs no memory, so only a failed write leaves an archive without its end.
#ifndef WR_OUTPUT_H
#define WR_OUTPUT_H

#include "base/buffer.h"
#include "base/system.h"
#include "format/compressor.h"

typedef struct {
    wr_system *system; // NULL until it is open
    const char *name;
    const char *real_path; // of a file that we created, which `name` may be a link to
    int file;              // -1 for a named pipe that has no reader yet
    wr_file_info info;
    bool borrowed;   // someone else opened it, and closes it
    bool stays_open; // whoever set this closes the file
    bool begun;
    bool needs_sync; // it is a regular file, and has changed since the caller cleared this
    bool closed_downstream;
    bool sealed;     // nothing has been written since wr_output_seal()
    uint64_t length; // of what has reached the file
    wr_compressor *compressor;
    bool flush_owed;
    int64_t next_flush_us; // on the steady clock
    wr_buffer waiting;
} wr_output;

// An output that fails to open must still be closed.
WR_MUST_USE wr_status wr_output_open(wr_output *output, wr_system *system, const char *path,
                                     wr_arena *arena, wr_error *err);
WR_MUST_USE wr_status wr_output_borrow(wr_output *output, wr_system *system, int file,
                                       wr_arena *arena, wr_error *err);

// Before it begins: has all that is written compressed.
WR_MUST_USE wr_status wr_output_compress(wr_output *output, wr_compression kind, wr_team team,
                                         wr_pool *pool, wr_error *err);

static inline bool wr_output_lacks_reader(const wr_output *output) {
    return output->system && output->file < 0;
}

static inline bool wr_output_is_own_file(const wr_output *output) {
    return output->info.regular && !output->borrowed;
}

// Looks once more for the reader of a named pipe, without waiting.
WR_MUST_USE wr_status wr_output_connect(wr_output *output, wr_error *err);

// A file of our own is cut to `length`, which is 0 unless the caller has set it.
WR_MUST_USE wr_status wr_output_begin(wr_output *output, wr_error *err);

// Small writes wait for a flush. Once the reader of a pipe has gone, these do nothing. Each flush
// makes an archive larger, so there one that comes soon after another is owed instead.
WR_MUST_USE wr_status wr_output_write(wr_output *output, wr_str bytes, wr_error *err);
WR_MUST_USE wr_status wr_output_flush(wr_output *output, wr_error *err);

// To be called often, while the team's threads are free: compresses the text that has gathered,
// if there is enough for them all or an owed flush is due.
WR_MUST_USE wr_status wr_output_catch_up(wr_output *output, wr_error *err);

// How long until an owed flush is due, or INT64_MAX.
int64_t wr_output_patience_us(const wr_output *output);

// Flushes and ends the gzip member or zstd frame, so the first `length` bytes are a whole file.
WR_MUST_USE wr_status wr_output_seal(wr_output *output, wr_error *err);

// While it is sealed: turns a few bytes of text into what a file has for them, a member or frame of
// their own, lent until the next write; and writes such bytes.
WR_MUST_USE wr_status wr_output_pack(wr_output *output, wr_str *text, wr_error *err);
WR_MUST_USE wr_status wr_output_write_packed(wr_output *output, wr_str bytes, wr_error *err);

// Seals and closes. A file that we created and never began is removed again.
WR_MUST_USE wr_status wr_output_close(wr_output *output, wr_error *err);

// Unless `code` is 0, says that the file cannot be written, and what to do.
WR_MUST_USE wr_status wr_output_check(const char *name, int code, wr_status status, wr_error *err);

#endif
