// A source at run time: its partitions and their watermarks, and the rounds that read them.
//
// A round cuts the next bytes into chunks, and a task takes the records that start in its chunk.
// It guesses where the first of them is, and parses. Then, in turn, it learns where the chunk
// before really ended, which almost always confirms the guess, and its first line and row. After
// computing its columns it takes a second turn, to move the watermarks.
#ifndef WR_SOURCE_H
#define WR_SOURCE_H

#include "connect/intake.h"
#include "runtime/task.h"
#include "runtime/watermark.h"

// One of a source's watermarks.
typedef struct wr_mark {
    uint32_t column;
    const wr_watermark_spec *spec;
    int64_t slack_needed; // to keep every late row so far; -1 if there was none
    int64_t silent_from;  // the watermark when the present silence began
    bool warned_of_future;
} wr_mark;

typedef struct wr_partition {
    struct wr_source *source;
    uint32_t index;
    const char *name;
    wr_reading reading;
    wr_layout *layout;

    // Handed from chunk to chunk.
    uint64_t position; // of the next record, in the file or in the pending bytes
    uint64_t line;     // on which it starts
    uint64_t rows;
    wr_tracker *trackers; // for each mark

    int64_t *promised; // for each mark: by the committed chunks, or by a file's first row
    int64_t turn;      // the time that it has reached; the least is read next
    bool finished;
} wr_partition;

// What a batch keeps of its passage through the source, for the rows that are refused later.
typedef struct wr_marks {
    const wr_batch *batch;
    const wr_batch *whole; // if the rows were never text: all their stored columns
    wr_trail trails[];     // for each mark
} wr_marks;

// One task's share of a round.
typedef struct {
    wr_partition *partition;
    uint64_t from, to; // bytes; or rows of VALUES
    wr_batch *pushed;  // instead of those
    int64_t *promised; // afterwards, for each mark
    uint64_t rows;
} wr_share;

typedef struct wr_source {
    wr_network *network;
    wr_node *node;
    const wr_source_spec *spec;
    wr_input *input;  // NULL for VALUES
    uint32_t *wanted; // the stored fields that are read
    uint32_t wanted_count;
    wr_mark *marks;
    uint32_t mark_count;
    wr_partition *partitions;
    uint32_t partition_count, first_unfinished;
    wr_timers turns; // of the unfinished files

    wr_share *shares;
    wr_gate placed, marked; // the two turns
    uint64_t turns_before;  // tasks of earlier rounds
    size_t round_bytes;     // the most that the next round may take
    uint32_t round_chunks;
    uint64_t rows_in, bytes_read, bytes_total;
    uint64_t served_in_round;

    // The first column that inference missed, and the input that has it.
    wr_quoted unread_name;
    const char *unread_in;
    bool warned_of_unread;

    // Of a pipe or a pushed input.
    bool stalled;            // nothing more can be read until more arrives
    int64_t silent_since_us; // -1 if it is not silent
    bool warned_of_silence;
} wr_source;

// Looks at every file, so that one that cannot be read is found before any output is opened.
WR_MUST_USE wr_status wr_source_open(wr_network *network, wr_node *node, wr_error *err);
void wr_source_close(wr_source *source); // may be repeated

static inline bool wr_source_is_files(const wr_source *source) {
    return source->input && source->input->kind == WR_INPUT_FILES;
}

// A pipe or a pushed input: its rows may be yet to come.
static inline bool wr_source_is_live(const wr_source *source) {
    return source->input && !wr_source_is_files(source);
}

// Reads the next rows, carries them through the stage, and passes on the watermarks.
void wr_source_round(wr_source *source);
void wr_source_commit(wr_source *source, const wr_task *task);
void wr_source_promise(wr_source *source);

// ---- chunk.c

void wr_chunk_run(wr_task *task);

// ---- source_columns.c

// Fills in the columns that are not stored. The batch's first row is at `position`.
WR_MUST_USE bool wr_source_compute(wr_task *task, const wr_partition *partition, wr_batch *batch,
                                   uint64_t position);

// Moves these watermarks past the batch, and stamps it.
WR_MUST_USE bool wr_source_mark(const wr_source *source, wr_tracker *trackers, wr_batch *batch,
                                const wr_batch *whole);

// Refuses the rows that have faults, and leaves in the selection those that go on.
WR_MUST_USE bool wr_source_refuse_faults(wr_task *task, const wr_source *source, wr_batch *batch);

// A batch of `count` rows of a pushed batch or of VALUES, from `first` on; or NULL.
WR_MUST_USE wr_batch *wr_source_from_pushed(wr_task *task, const wr_source *source,
                                            wr_batch *pushed, uint32_t first, uint32_t count);
WR_MUST_USE wr_batch *wr_source_from_values(wr_task *task, const wr_source *source, uint32_t first,
                                            uint32_t count);

#endif
