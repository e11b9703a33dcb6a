// Output files across the runs of one job. A checkpoint holds each file's length, and a resumed run
// cuts the file back to that, so every row is in it exactly once.
//
// Invariants:
//   K1. A file's bytes up to its saved length, and its name, are synced before the checkpoint is.
//   K2. Those bytes and the record's ending are a whole file, in any format and compression.
//   K3. A resumed run touches no file until the folder says that the file is being written. So a
//       file that is at rest by the latest checkpoint holds no row that will be written again.
#ifndef WR_OUTPUT_STATE_H
#define WR_OUTPUT_STATE_H

#include "runtime/output_record.h"
#include "runtime/sink.h"

enum { WR_ENDING_BYTES_MAX = 128 };

// A file that the job writes, or once did.
typedef struct wr_kept_file {
    wr_output_record record;
    const char *path;
    const wr_saved_node *saved_in; // as that node's own file; or NULL
    bool is_at_rest;               // it was closed, or its run ended with the checkpoint

    wr_output *output; // NULL if it has left the script
    bool is_finished;  // it can get no more rows, so its output is not even opened
    int reader;        // for its fingerprint, or -1
    char own_ending[WR_ENDING_BYTES_MAX];
    wr_buffer own_widths;
} wr_kept_file;

typedef struct wr_kept_files {
    WR_ARRAY(wr_kept_file *) all; // of those that have left, the latest first
    wr_str unread_rejects;        // that the checkpoint held for weir.rejects
    bool is_loaded, told_of_closed_pipe;
} wr_kept_files;

// All below may be called without a state folder. NULL for a sink means the rejects.

// ---- output_resume.c

// The second also gives weir.rejects what it had yet to read, so it waits for all the sources.
WR_MUST_USE wr_status wr_kept_files_list(wr_network *network, wr_error *err);
WR_MUST_USE wr_status wr_kept_files_load(wr_network *network, wr_error *err);

// Opens the output as wr_outputs_open_file() does, unless it is finished. Decides where it will
// begin, or refuses it.
WR_MUST_USE wr_status wr_kept_file_open(wr_network *network, wr_node *sink, const char *path,
                                        wr_compression compression, wr_error *err);

// ---- output_takeover.c

// Once nothing can be refused: cuts back the files that have left the script, and sees to K3.
WR_MUST_USE wr_status wr_kept_files_take_over(wr_network *network, wr_error *err);

// ---- output_state.c, which also has wr_output_save()

// Writes what the rejects' summary has after their own record: the files that `is_listed` picks,
// and the lines that weir.rejects has yet to read.
void wr_put_rest_of_rejects(wr_buffer *out, const wr_kept_files *files,
                            bool (*is_listed)(const wr_kept_file *file), wr_str unread);

// In place of the sink's footer.
WR_MUST_USE wr_status wr_kept_file_end(wr_sink *sink, wr_error *err);

// Once the outputs have been saved. If a pipe's reader has left, a checkpoint would pass over rows
// that no one got; only a job that has no end must take it all the same, and is warned.
bool wr_outputs_allow_checkpoint(wr_network *network);

// After the outputs have been closed: waits for the folder, and then closes their files.
WR_MUST_USE wr_status wr_kept_files_close(wr_network *network, wr_error *err);

#endif
