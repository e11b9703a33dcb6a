// A source at run time: its partitions and their watermarks, and the rounds that read them.
//
// A round cuts the next bytes into chunks, and a task takes the records that start in its chunk.
// It guesses where the first of them is, and parses. Then, in turn, it learns where the chunk
// before really ended, which almost always confirms the guess, and its first line and row. After
// computing its columns it takes a second turn, to move the watermarks and keep its promises.
#ifndef WR_SOURCE_H
#define WR_SOURCE_H

#include "runtime/keyed_watermarks.h"
#include "runtime/pace.h"
#include "runtime/segment.h"
#include "runtime/task.h"
#include "runtime/watermark.h"

// One of a source's watermarks.
typedef struct wr_mark {
    uint32_t column;
    uint64_t id; // by which a checkpoint knows it
    const wr_watermark_spec *spec;
    wr_keyed_watermarks *keyed; // if it is PER key
    int64_t slack_needed;       // to keep every late row so far; -1 if there was none
    int64_t silent_from;        // the watermark when the present silence began
    bool warned_of_future;

    // Each is WR_NO_WATERMARK until there is one.
    int64_t first, largest; // of the times that have been read
    int64_t highest;        // of the watermarks of finished partitions
    int64_t resumed;        // what an earlier run had promised
} wr_mark;

typedef struct wr_partition {
    struct wr_source *source;
    uint32_t index;       // among the source's; that of a finished one is used again
    uint64_t id;          // the input's number for it, and its rank
    wr_segment *segments; // that have not ended, oldest first
    wr_shared_layout *latest;

    // Handed from chunk to chunk.
    uint64_t rows;
    wr_tracker *trackers;             // for each mark
    struct wr_promise_memory *memory; // or NULL: see declared.h

    int64_t *promised; // for each mark: by the committed chunks, or by a file's first row
    int64_t turn;      // the time that it has reached; the least is read next
    bool is_queued, finished;

    int64_t silent_since_us; // while it is not queued
    bool warned_of_silence;

    wr_receipt receipt;
    bool is_unsaved;
} wr_partition;

// What a batch keeps of its passage through the source, for the rows that are refused later.
typedef struct wr_marks {
    const wr_batch *batch;
    const wr_batch *whole; // if the rows were never text: all their stored columns
    wr_trail trails[];     // for each mark, those PER key too
} wr_marks;

// One task's share of a round.
typedef struct {
    wr_partition *partition;
    wr_segment *segment; // NULL for rows that were never text
    uint64_t from, to;   // bytes; or rows of VALUES
    wr_batch *pushed;    // instead of those
    uint64_t uncounted;  // the bytes that the file's digest had left out before the round
    int64_t *promised;   // afterwards, for each mark
    uint64_t rows;
    size_t parsed_bytes; // that its batches took
} wr_share;

typedef struct wr_source {
    wr_network *network;
    wr_node *node;
    const wr_source_spec *spec;
    wr_input *input;  // NULL for VALUES
    uint32_t *wanted; // the stored fields that are read
    uint32_t wanted_count;
    wr_mark *marks;
    uint32_t mark_count;          // those of the whole stream, which come first
    uint32_t all_mark_count;      // with those PER key, for which partitions keep nothing
    struct wr_declared *declared; // or NULL
    WR_ARRAY(wr_partition *) partitions;
    uint32_t first_unfinished, finished_count;
    uint64_t next_id;  // no partition has had this one, or a later one
    wr_timers turns;   // of the partitions that may have rows
    uint64_t wakings;  // of partitions, so far
    wr_segment *spent; // have ended, but rows on their way may still refer to them
    wr_pace pace;

    wr_share *shares;
    wr_segment *ahead;      // whose next text the round's first task brings in
    wr_gate placed, marked; // the two turns
    uint64_t turns_before;  // tasks of earlier rounds
    size_t round_bytes;     // the most that the next round may take
    size_t chunk_bytes_max; // or 0
    uint32_t round_chunks;
    uint64_t rows_in, bytes_read, bytes_total;
    uint64_t served_in_round;
    bool is_ready, is_ahead, feeds_join; // when a source was last chosen
    bool is_held;                        // until a table has been read
    bool owes_promise;                   // so it gets a round even if it has no rows
    bool is_drained;                     // its input has ended, which promises nothing
    struct wr_reload *reload;            // of a table that is read again

    wr_shared_layout *latest; // of followed files
    bool has_noted_lack_of_header, warned_of_punctuations;
    uint32_t notes, warnings; // on how its files are read

    // For checkpoints.
    uint64_t next_file;                    // no bookmark has had this number, or a later one
    WR_ARRAY(struct wr_bookmark *) absent; // of finished files that have left the input
    wr_str saved_layout;                   // that was `latest` in an earlier run
    wr_str last_file_layout;               // of the last file that gave an earlier run rows

    // The first column that inference missed, and the input that has it.
    wr_quoted unread_name, unread_in;
    bool has_unread, warned_of_unread;

    // Of a live source.
    int64_t looked_at_us;    // for more rows
    int64_t silent_since_us; // -1 unless all its partitions are silent
    bool warned_of_silence;
} wr_source;

// Looks at every file, so that one that cannot be read is found before any output is opened.
WR_MUST_USE wr_status wr_source_open(wr_network *network, wr_node *node, wr_error *err);

// The first closes its files, and may be repeated. The second waits for its last rows to be gone.
void wr_source_close(wr_source *source);
void wr_source_sweep(wr_source *source);

// A pipe, a pushed input or followed files: its rows may be yet to come.
static inline bool wr_source_is_live(const wr_source *source) {
    return source->input && (source->input->kind != WR_INPUT_FILES || source->input->follower);
}

// What the source has promised on that column, in this run or an earlier one.
static inline int64_t wr_mark_promised(const wr_source *source, const wr_mark *mark) {
    return WR_MAX(source->node->watermarks[mark->column], mark->resumed);
}

static inline void wr_mark_tell_first(const wr_source *source, const wr_mark *mark) {
    int64_t *told = source->spec->columns[mark->column].first_time;
    if (told && mark->first != WR_NO_WATERMARK) *told = mark->first;
}

// It starts at what the source has already promised.
WR_MUST_USE wr_partition *wr_source_add_partition(wr_source *source, uint64_t id);

static inline void wr_partition_note_change(wr_partition *partition) {
    partition->is_unsaved = partition->source->network->checkpoints != NULL;
}

// For messages.
const char *wr_partition_name(const wr_partition *partition);

// Gives a partition a turn, if it has none and one of its segments has not stalled.
WR_MUST_USE bool wr_partition_queue(wr_partition *partition);
void wr_partition_end_segment(wr_segment *segment);
void wr_partition_finish(wr_partition *partition);
void wr_partition_drop_trackers(wr_partition *partition); // once it has finished, and been saved

// Takes up the input's new parts, and wakes those that have news.
WR_MUST_USE wr_status wr_source_take_news(wr_source *source, wr_error *err);

// Passes on the least of the partitions' watermarks, or the end.
void wr_source_promise(wr_source *source);

// ---- source_round.c

// Reads the next rows, carries them through the stage, and passes on the watermarks.
void wr_source_round(wr_source *source);
void wr_source_commit(wr_source *source, const wr_task *task);

// ---- allowance.c

// Lowers *end so that no more records start before it than the round may take.
WR_MUST_USE wr_status wr_allowance_limit(const wr_segment *segment, uint64_t *end, wr_error *err);

// ---- chunk.c

void wr_chunk_run(wr_task *task, uint32_t share);

static inline wr_chunk wr_chunk_of_sample(const wr_sample *sample, size_t position) {
    return (wr_chunk){.bytes = sample->head.data,
                      .stop = sample->head.size,
                      .size = sample->head.size,
                      .at_end = sample->head_is_all,
                      .position = position};
}

// Reads rows on the stepping thread, only to look at them. *out is NULL if there are none.
WR_MUST_USE wr_status wr_source_try_rows(const wr_source *source, const wr_layout *layout,
                                         wr_chunk *chunk, uint32_t most, wr_batch **out,
                                         wr_error *err);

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
