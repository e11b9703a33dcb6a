// Where results leave the network: as text, which tasks write in parallel, or as batches, for a
// terminal's table and for the program that embeds Weir.
//
// The lanes of a windowed operator each emit in the order of their instants. A sink merges them,
// so windows come out in order whatever the number of threads.
#ifndef WR_SINK_H
#define WR_SINK_H

#include "format/encoder.h"
#include "format/terminal_table.h"
#include "format/writer.h"
#include "runtime/sink_live.h"
#include "runtime/sink_punctuation.h"
#include "runtime/task.h"
#include "state/keys.h"

// Rows of one lane that wait to be merged.
typedef struct wr_piece {
    struct wr_piece *next;
    wr_block *block; // holds this struct and its arrays
    uint32_t count, merged;
    int64_t *instants;
    wr_batch *batch; // or else:
    char *text;
    size_t *ends; // of each row's text
} wr_piece;

typedef struct {
    wr_piece *first, *last;
} wr_piece_queue;

typedef struct wr_sink {
    wr_output output; // not open if the program takes the batches
    wr_format_options format;
    const wr_writer *writer;
    wr_encoder *encoder; // NULL for UTF-8
    wr_terminal_table *table;
    wr_live_sink live;
    wr_sink_punctuation punctuation;
    wr_buffer text;           // the header until it is written, or a table's lines
    size_t separator_to_drop; // from the first row
    uint64_t rows, rows_in_table;
    bool has_text, has_rows;   // so has the file, from this run or an earlier one
    struct wr_kept_file *kept; // if checkpoints hold its length
    wr_piece_queue *queues;    // for each lane
} wr_sink;

static inline uint32_t wr_sink_lanes(const wr_network *network) {
    return WR_MIN(network->config.threads, WR_KEY_GROUPS);
}

// The first checks the options and touches no file, the second opens the file and leaves it as it
// is, and the third writes the header once the output has begun.
WR_MUST_USE wr_status wr_sink_create(wr_network *network, wr_node *node, wr_error *err);
WR_MUST_USE wr_status wr_sink_open(wr_network *network, wr_node *node, wr_error *err);
WR_MUST_USE wr_status wr_sink_begin(wr_network *network, wr_sink *sink, wr_error *err);

// Between the last two, for a file that has rows already. False if a table's saved widths are bad.
WR_MUST_USE bool wr_sink_go_on(wr_sink *sink, wr_str widths);

// In a task, and at its commit, with the task's text. A row that the format or the encoding cannot
// hold is refused, as one that cannot be computed is. The batch may hold patterns.
WR_MUST_USE wr_status wr_sink_prepare(wr_task *task, wr_node *node, wr_batch *batch);
WR_MUST_USE wr_status wr_sink_accept(wr_network *network, wr_delivery *delivery, wr_str text,
                                     wr_error *err);

// Lets out the waiting rows up to an instant that every lane has reached.
void wr_sinks_merge(wr_network *network, int64_t frontier);

WR_MUST_USE wr_status wr_sink_put_own_text(wr_sink *sink, wr_error *err); // and empties `text`
WR_MUST_USE wr_status wr_sink_flush(wr_sink *sink, wr_error *err);
WR_MUST_USE wr_status wr_sink_close(wr_network *network, wr_sink *sink,
                                    wr_error *err); // repeatable

void wr_piece_free(wr_piece *piece); // accepts NULL

#endif
