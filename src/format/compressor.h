// Text to gzip or zstd, on several threads. A run cuts the text into parts that are compressed
// side by side: the first goes on from the run before, and the next run goes on from the last.
// So a trickle of rows is compressed as one stream is, and a flood nearly as well.
//
// Invariants:
//   C1. What a run gives is enough to decompress all the text so far.
//   C2. A run cannot run out of memory, so an archive can always be ended. It uses fewer threads.
#ifndef WR_COMPRESSOR_H
#define WR_COMPRESSOR_H

#include "format/format.h"

// Threads on loan. `run` calls `work` on at most `count` of them, and waits.
typedef struct {
    void (*run)(void *owner, uint32_t count, void (*work)(void *context, uint32_t thread),
                void *context);
    void *owner;
    uint32_t threads;
} wr_team;

enum { WR_COMPRESSED_PARTS_MAX = 16 };

typedef struct {
    wr_str parts[WR_COMPRESSED_PARTS_MAX]; // lent until the next run
    uint32_t count;
} wr_compressed;

typedef struct wr_compressor wr_compressor;

// NULL if memory ran out.
WR_MUST_USE wr_compressor *wr_compressor_create(wr_compression kind, wr_team team, wr_pool *pool);
void wr_compressor_destroy(wr_compressor *compressor); // accepts NULL

// How much text is worth gathering for a run: a full part for each thread, unless memory is short.
size_t wr_compressor_capacity(const wr_compressor *compressor);

// Compresses the start of *text, and moves past it. If that was all of it and `ends` is set, the
// gzip member or zstd frame is ended, and a later run starts another.
WR_MUST_USE wr_status wr_compressor_run(wr_compressor *compressor, wr_str *text, bool ends,
                                        wr_compressed *out, wr_error *err);

#endif
