// A running network of sources, operators and sinks. Work goes in rounds: a round takes what
// has arrived and carries it through the whole network, so between rounds nothing is in flight.
// One thread at a time calls these functions.
#ifndef WR_NETWORK_H
#define WR_NETWORK_H

#include "format/terminal_table.h"
#include "runtime/network_plan.h"
#include "runtime/workers.h"
#include "store/folder.h"

// A terminal's size, and a number that differs each time that it is given; 0 if there is none.
static inline uint64_t wr_screen_after(uint64_t screen, uint16_t columns, uint16_t lines) {
    return ((screen >> 32) + 1) << 32 | (uint32_t)lines << 16 | columns;
}

static inline uint16_t wr_screen_columns(uint64_t screen) {
    return (uint16_t)screen;
}

static inline uint16_t wr_screen_lines(uint64_t screen) {
    return (uint16_t)(screen >> 16);
}

// How runs of one job follow each other.
typedef struct {
    int64_t checkpoint_every_us; // unless the next is set
    uint64_t checkpoint_every_rows;
    uint64_t stop_after_rows; // UINT64_MAX: never
    bool holds_at_end;        // the end of a stream's input promises nothing
    bool resets_changed;      // what no longer fits its saved state starts afresh
} wr_restart_policy;

// One who keeps things of its own in step with the checkpoints. Called between rounds.
typedef struct wr_keeper {
    bool (*allows)(struct wr_keeper *self);

    // Before one is written, with a note to keep in it, which it copies; and once it is on disk.
    wr_status (*prepare)(struct wr_keeper *self, wr_str *note, wr_error *err);
    wr_status (*confirm)(struct wr_keeper *self, wr_error *err);
} wr_keeper;

wr_str wr_keeper_note_in(const wr_manifest *saved); // empty if there is none

// Everything that this points to is borrowed for the network's life.
typedef struct {
    const wr_connect_context *connect;
    wr_workers *workers;
    wr_budget *budget;
    uint32_t threads;         // at least 1
    uint32_t batch_rows;      // 1 to WR_BATCH_ROWS_MAX
    wr_choice skip_errors;    // by default, for the rows of endless sources
    const char *rejects_path; // or NULL

    wr_folder *folder; // for checkpoints, or NULL
    wr_restart_policy restarts;
    wr_keeper *keeper; // or NULL

    // Files besides the sinks that the run reads or writes, such as the script and the
    // statistics. No sink may overwrite them, and those that are written may not be inputs.
    const char *script_path, *stats_path; // or NULL

    // The script's SELECT, and a sink whose path is '-', write to this file, which stays open.
    // With -1, the SELECT's rows wait for wr_network_take().
    int output_file;
    wr_format_options output_format;
    wr_table_style table_style;     // on that file
    const _Atomic uint64_t *screen; // or NULL
} wr_network_config;

typedef struct wr_network wr_network;

WR_MUST_USE wr_status wr_network_create(const wr_network_config *config, wr_network **out,
                                        wr_error *err);

// Adds the plan's nodes past those that the network already has, and opens their sinks, which
// is the first time that any file is written. Borrows the plan.
WR_MUST_USE wr_status wr_network_extend(wr_network *network, const wr_network_plan *plan,
                                        wr_error *err);

// Ends a sink between rounds, and with it whatever fed only that sink.
void wr_network_drop_sink(wr_network *network, uint32_t node);

typedef enum {
    WR_NETWORK_BUSY,    // it did some work, and may have more
    WR_NETWORK_WAITING, // no input has come; it may have woken before the time was up
    WR_NETWORK_DONE,
} wr_network_state;

// Does a few milliseconds of work, waiting up to `timeout_us` (-1: for ever) if there is none.
// Before it returns an error or WR_CANCELLED, all that was final has been written. After that,
// or once it is done, it has given its closing counts and gives the same answer again.
WR_MUST_USE wr_status wr_network_step(wr_network *network, int64_t timeout_us,
                                      wr_network_state *state, wr_error *err);

// Takes in the rows that have been pushed, and then a checkpoint, and waits until that is on disk;
// unless results are waiting, which it would count as delivered.
WR_MUST_USE wr_status wr_network_checkpoint(wr_network *network, bool *is_taken, wr_error *err);

// Whether all that its sources have taken in has been worked through and handed over. If it is also
// drained, its files have no more rows for now.
bool wr_network_is_quiet(const wr_network *network);
bool wr_network_is_drained(const wr_network *network);

// For one that is quiet: starts a checkpoint if one is due; or takes one and waits for it, unless
// the keeper forbids that. A failure is for the next step to give.
void wr_network_keep(wr_network *network, bool at_once);

// Whether the reader of a sink's pipe has left.
bool wr_network_has_lost_reader(const wr_network *network);

bool wr_network_is_finished(const wr_network *network);

// For a caller that throws results away: no later checkpoint is taken, so they will come again.
void wr_network_forgo_checkpoints(wr_network *network);

// Erases a table that is redrawn in place, so that a message can be written there.
void wr_network_clear_screen(wr_network *network);

// Lends the SELECT's waiting batches, in order, until the next call of any function here.
size_t wr_network_take(wr_network *network, wr_batch *const **batches);

// Right after that: appends the SELECT's punctuations, each on a line, which cover no later rows.
void wr_network_take_punctuations(wr_network *network, wr_buffer *out);

// What a SELECT that punctuates has so promised of a column, or WR_NO_WATERMARK.
int64_t wr_network_select_watermark(const wr_network *network, uint32_t column);

typedef struct {
    uint64_t rows_in, rows_out;
    uint64_t rejected[WR_REASON_COUNT];
    uint64_t evicted; // keys
    uint64_t peak_state_bytes;
} wr_counts;

wr_counts wr_network_counts(const wr_network *network);
wr_counts wr_network_node_counts(const wr_network *network, uint32_t index);

uint64_t wr_network_state_bytes(const wr_network *network);

// The least watermark of the sources whose time is a TIMESTAMP, or WR_NO_WATERMARK.
int64_t wr_network_watermark_us(const wr_network *network);

// Bytes of input files read so far, and in all.
void wr_network_progress(const wr_network *network, uint64_t *done, uint64_t *total);

const char *wr_reason_name(wr_reason reason);

void wr_network_destroy(wr_network *network); // accepts NULL

#endif
