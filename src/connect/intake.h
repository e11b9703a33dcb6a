// The inside of an input, for the files of this folder and for the runtime.
#ifndef WR_INTAKE_H
#define WR_INTAKE_H

#include "connect/part.h"

typedef struct wr_pushed {
    struct wr_pushed *next;
    wr_block *block; // holds this struct, and then the text
    wr_str text;
    wr_batch *batch;
    uint32_t rows_taken; // of that
} wr_pushed;

struct wr_input {
    const wr_connect_context *context;
    wr_connect_options options;
    wr_input_kind kind;
    WR_ARRAY(wr_part *) parts; // in the order in which they were found
    uint32_t open_files;
    bool is_stdin, is_glob;
    struct wr_follower *follower; // of followed files
    struct wr_puller *puller;     // of a pushed input that an extension fills, once it is read

    const struct wr_punctuation_parser *parser; // once it is read, if it may have punctuations

    pthread_mutex_t lock; // guards what has been pushed
    wr_pushed *first_pushed, *last_pushed;
    size_t pushed_bytes; // that they take
    bool push_ended;
};

static inline wr_budget *wr_input_budget(const wr_input *input) {
    return input->context->pool->budget;
}

// Of a pipe or a pushed input.
static inline wr_part *wr_input_only_part(const wr_input *input) {
    return input->parts.items[0];
}

// ---- input_pushed.c

// Moves pushed text to the part's inflow, up to the next pushed batch. Says whether there was any,
// or the end.
bool wr_input_receive_pushed(wr_input *input);

// Makes a batch that has no rows and this punctuation, to be pushed.
WR_MUST_USE wr_status wr_input_read_punctuation(const wr_input *input, wr_str pattern,
                                                wr_batch **out, wr_error *err);

// Up to `most` rows of a pushed batch, if that is what comes next; the caller releases it.
bool wr_input_has_batch(wr_input *input);
wr_batch *wr_input_take_rows(wr_input *input, uint64_t most, uint64_t *from, uint64_t *to);

size_t wr_input_pushed_bytes(wr_input *input);
uint64_t wr_input_pushed_rows(wr_input *input); // in batches, and not yet taken
void wr_input_drop_pushed(wr_input *input);

#endif
