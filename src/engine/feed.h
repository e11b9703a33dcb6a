// The text that has been pushed to one query's input, as far as another query needs it to join
// midway: the lines before the first row, and the record that is still unfinished.
#ifndef WR_FEED_H
#define WR_FEED_H

#include "base/buffer.h"
#include "connect/input.h"

typedef enum {
    WR_FEED_LINE_START,
    WR_FEED_CELL_START, // also after a closing quote, where another quote means one
    WR_FEED_CELL,
    WR_FEED_QUOTED,
} wr_feed_place;

typedef struct {
    wr_input *input;
    bool has_text, ended;
    bool ended_earlier; // before the checkpoint that its query resumed from, so it is never read

    wr_buffer kept;
    size_t heading_size; // of `kept`; the rest is the unfinished record
    uint64_t skips_left; // lines that the option `skip` has yet to pass
    bool in_rows, is_json;
    wr_feed_place place;
} wr_feed;

wr_feed wr_feed_of(wr_input *input, wr_budget *budget);

// Pushes the text to the input, and keeps what a later query would need of it.
WR_MUST_USE wr_status wr_feed_push(wr_feed *feed, wr_str text, wr_error *err);

// Instead, for one that ended earlier: says whether the text holds more than a heading.
bool wr_feed_pass_over(wr_feed *feed, wr_str text);

#endif
