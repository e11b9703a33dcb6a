// One file of an input, or its pipe or pushed text.
//
// A finished file whose bytes are its text is read directly: by position, from any thread. All
// else comes in order through an inflow. A file may be closed between reads, so that a large glob
// needs few descriptors.
#ifndef WR_PART_H
#define WR_PART_H

#include "connect/digest.h"
#include "connect/inflow.h"
#include "connect/input.h"

typedef struct wr_part {
    wr_input *input;
    wr_arena arena;     // holds this struct
    const char *name;   // of a followed file: where it is now
    uint64_t partition; // shared by the files that follow each other at one path
    wr_file_info info;  // a file is read up to this size
    int file;           // -1 while closed
    wr_format_options format;

    bool is_direct;    // known once it has been sampled
    wr_inflow *inflow; // from its first fill
    size_t read_size;  // of a pipe
    bool is_in_line;   // its last byte so far ended none
    wr_sample *sample; // kept where taking it again would mean decoding again
    wr_arena sample_arena;
    wr_decoder_facts facts;

    // Of a followed file.
    struct wr_trace *trace;
    bool has_news;     // it has grown or ended; whoever reads it clears this
    bool is_cut_short; // by a truncation, so its last line may be only the start of one

    // If the run keeps checkpoints.
    struct wr_bookmark *bookmark;
    wr_digest digest; // of the text that has been read

    // The runtime's.
    struct wr_segment *segment;
    struct wr_partition *opened_in; // which a checkpoint has restored for it, or NULL
} wr_part;

// Adds a closed part to the input. Removing a part frees it.
WR_MUST_USE wr_status wr_part_add(wr_input *input, const char *name, uint64_t partition,
                                  wr_part **out, wr_error *err);
void wr_part_remove(wr_part *part);

wr_reading wr_part_reading(const wr_part *part);

// Returns 0, an errno value, or ESTALE if another file has taken its name.
WR_MUST_USE int wr_part_try_open(wr_part *part);
WR_MUST_USE wr_status wr_part_open(wr_part *part, wr_error *err);
void wr_part_take_file(wr_part *part, int file);
void wr_part_close(wr_part *part);

// Before a pause: closes a file if the input has many open, and gives back memory.
void wr_part_rest(wr_part *part);

// Lets go of all that reading it took.
void wr_part_finish(wr_part *part);

// Fills all of `into` from an open file.
WR_MUST_USE wr_status wr_part_read_at(const wr_part *part, uint64_t offset, char *into, size_t size,
                                      wr_error *err);

// Refuses a record, which starts on `line`, for its size.
WR_MUST_USE wr_status wr_part_record_too_long(const wr_part *part, uint64_t line, wr_error *err);

// ---- part_fill.c

// An inflow for its bytes from the first on.
WR_MUST_USE wr_status wr_part_create_inflow(wr_part *part, wr_inflow **out, wr_error *err);

// Gives the part its own, unless it has one.
WR_MUST_USE wr_status wr_part_start_inflow(wr_part *part, wr_error *err);

// Brings the pending text up to `wanted` bytes, as far as that takes no waiting. A failure becomes
// the inflow's fault, so that the text before it is read first.
void wr_part_fill(wr_part *part, size_t wanted);

// Likewise for a second inflow on an open file, which leaves the part's place as it is.
void wr_part_fill_other(wr_part *part, wr_inflow *inflow, size_t wanted);

// Whether a fill could bring more text.
bool wr_part_can_fill(const wr_part *part);

// Takes what waits in a pipe, which must be ready.
void wr_part_receive(wr_part *part);

// The error that stopped an inflow, whose pending text starts on `line` (0 if that is not known).
WR_MUST_USE wr_status wr_part_fault(const wr_part *part, const wr_inflow *inflow, uint64_t line,
                                    wr_error *err);

// ---- part_sample.c

// Whether it is read directly if its bytes are its text.
bool wr_part_may_be_direct(const wr_part *part);

// Samples an open file. Each further `attempt`, from 0, takes a longer head, until that would pass
// the limit on a record. *is_whole says that there is no more to take, for now or for ever.
WR_MUST_USE wr_status wr_part_sample(wr_part *part, uint32_t attempt, wr_arena *arena,
                                     wr_sample *out, bool *is_whole, wr_error *err);

void wr_part_drop_sample(wr_part *part);

// The same for the bytes, before any decoding.
WR_MUST_USE wr_status wr_part_sample_bytes(const wr_part *part, uint32_t attempt, wr_arena *arena,
                                           wr_sample *out, wr_error *err);

#endif
