// The bytes of one source: the files of a glob, a pipe, or what a program pushes. Each file is a
// partition, but for those that follow each other at one path; the others have one.
#ifndef WR_INPUT_H
#define WR_INPUT_H

#include "connect/context.h"
#include "connect/options.h"
#include "data/batch.h"
#include "format/layout.h"

typedef enum { WR_INPUT_FILES, WR_INPUT_PIPE, WR_INPUT_PUSHED } wr_input_kind;

typedef struct wr_input wr_input;

// Finds the files, but reads nothing. A missing one is WR_BAD_SCRIPT, unless it is followed.
// `stream` names a pushed input in messages. Borrows the context, and what the options point to.
WR_MUST_USE wr_status wr_input_open(const wr_connect_context *context,
                                    const wr_connect_options *options, wr_str stream,
                                    wr_input **out, wr_error *err);
void wr_input_close(wr_input *input); // accepts NULL

// For one that may be missing, and has no files: the error that opening it would else have given.
// With `allows_empty_glob`, a glob in a folder that exists is WR_OK.
WR_MUST_USE wr_status wr_input_refuse_missing(wr_input *input, bool allows_empty_glob,
                                              wr_error *err);

// Takes a file out of a glob, before anything has been read.
void wr_input_leave_out(wr_input *input, const char *path);

wr_input_kind wr_input_kind_of(const wr_input *input);
bool wr_input_is_partitioned(const wr_input *input); // now, later, or in another run
bool wr_input_is_endless(const wr_input *input);

// Whether it reads that file or pipe, or will on its next look at a followed path.
bool wr_input_reads(const wr_input *input, const wr_file_info *file);

// Whether both would take bytes from one pipe.
bool wr_input_shares_pipe(const wr_input *a, const wr_input *b);

// Opens a named pipe ahead of its input; -1 if the path is not one. Only a descriptor that was open
// while a writer was will report that writer's end, so the pipe's input takes it, leaving -1.
int wr_input_hold_pipe(const wr_connect_context *context, const char *path);
void wr_input_take_held_pipe(wr_input *input, int *file);

// On a pipe, or followed files that have no rows yet, waits for the first row and 250 ms more.
// What it takes is read again later.
WR_MUST_USE wr_status wr_input_infer(wr_input *input, wr_arena *arena, wr_schema *out,
                                     wr_error *err);

// After inference: appends how the first partition is read, as one short phrase a line. Fails
// where a query that read every column would fail at its start. *layout may be NULL.
WR_MUST_USE wr_status wr_input_describe(wr_input *input, wr_schema inferred, wr_arena *arena,
                                        wr_layout **layout, wr_buffer *out, wr_error *err);

// For a pushed input, from any thread. The first takes a reference to a batch that has all the
// stream's stored columns; the second copies the text.
WR_MUST_USE wr_status wr_input_push_batch(wr_input *input, wr_batch *batch, wr_error *err);
WR_MUST_USE wr_status wr_input_push_text(wr_input *input, wr_str text, wr_error *err);
void wr_input_push_end(wr_input *input);

#endif
