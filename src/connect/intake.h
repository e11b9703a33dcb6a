// How the runtime gets at an input's bytes: files by position, from any thread, and pipes and
// pushed text through a buffer of what has arrived.
#ifndef WR_INTAKE_H
#define WR_INTAKE_H

#include "connect/input.h"

typedef struct {
    const char *name;
    wr_file_info info; // a file is read up to the size that it had when it was found
    int file;          // -1 while closed
    wr_format_options format;
} wr_input_part;

typedef struct wr_pushed {
    struct wr_pushed *next;
    wr_block *block; // holds this struct, and then the text
    wr_str text;
    wr_batch *batch;
} wr_pushed;

struct wr_input {
    const wr_connect_context *context;
    wr_input_kind kind;
    wr_arena arena;
    wr_input_part *parts;
    uint32_t part_count;
    bool is_stdin;

    // Of a pipe or pushed text: block->data[start .. end) has arrived and is not yet consumed.
    // Batches may point at the bytes before it, so those are never overwritten.
    wr_block *block;
    size_t start, end;
    size_t read_size;
    bool ended;

    pthread_mutex_t lock; // guards what has been pushed
    wr_pushed *first_pushed, *last_pushed;
    bool push_ended;
};

wr_reading wr_input_reading(const wr_input *input, uint32_t partition);

// ---- Files

// Does nothing if the partition is open. A file that was replaced meanwhile is an error.
WR_MUST_USE wr_status wr_input_open_part(wr_input *input, uint32_t partition, wr_error *err);
void wr_input_close_part(wr_input *input, uint32_t partition);

// Fills all of `into` from an open partition.
WR_MUST_USE wr_status wr_input_read_at(const wr_input *input, uint32_t partition, uint64_t offset,
                                       char *into, size_t size, wr_error *err);

// Samples an open partition. Each further `attempt`, from 0, takes a longer head, until that
// would pass the limit on a record.
WR_MUST_USE wr_status wr_input_sample(const wr_input *input, uint32_t partition, uint32_t attempt,
                                      wr_arena *arena, wr_sample *out, wr_error *err);

// Refuses a record, which starts on `line`, for its size.
WR_MUST_USE wr_status wr_input_record_too_long(const wr_input *input, uint32_t partition,
                                               uint64_t line, wr_error *err);

// ---- Pipes and pushed inputs

// Adds what has arrived to the buffer, and says whether that or `ended` changed. A pipe must be
// ready. Pushed text is taken only up to the next pushed batch.
WR_MUST_USE wr_status wr_input_receive(wr_input *input, bool *changed, wr_error *err);

static inline wr_str wr_input_pending(const wr_input *input) {
    if (!input->block) return WR_STR("");
    return (wr_str){input->block->data + input->start, input->end - input->start};
}

// A pushed batch, if that is what comes next; the caller releases it.
bool wr_input_has_batch(wr_input *input);
wr_batch *wr_input_take_batch(wr_input *input);

void wr_input_drop_pushed(wr_input *input);

#endif
