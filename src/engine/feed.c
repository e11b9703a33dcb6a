#include "engine/feed.h"

#include "connect/intake.h"

static const wr_format_options *options_of(const wr_feed *feed) {
    return &feed->input->options.format;
}

wr_feed wr_feed_of(wr_input *input, wr_budget *budget) {
    wr_feed feed = {.input = input, .kept.budget = budget};
    feed.skips_left = options_of(&feed)->skip;
    return feed;
}

static wr_feed_place place_after(wr_feed_place place, char c, char delimiter) {
    if (place == WR_FEED_QUOTED) return c == '"' ? WR_FEED_CELL_START : WR_FEED_QUOTED;
    if (c == '\n' || c == '\r') return WR_FEED_LINE_START;
    if (c == '"' && place != WR_FEED_CELL) return WR_FEED_QUOTED;
    bool delimits = delimiter ? c == delimiter : c == ',' || c == ';' || c == '\t' || c == '|';
    return delimits ? WR_FEED_CELL_START : WR_FEED_CELL;
}

// How much of the text comes before the first row.
static size_t pass_heading(wr_feed *feed, wr_str text) {
    const wr_format_options *options = options_of(feed);
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (feed->skips_left) {
            feed->skips_left -= c == '\n';
            continue;
        }
        if (feed->place == WR_FEED_LINE_START) {
            if (strchr(" \r\n\xEF\xBB\xBF", c)) continue; // blank lines, and a byte order mark
            feed->is_json = options->format ? options->format == WR_FORMAT_JSONL : c == '{';
            feed->in_rows = feed->is_json || options->header == WR_NO;
            if (feed->in_rows) return at;
        }
        feed->place = place_after(feed->place, c, options->delimiter);
        feed->in_rows = feed->place == WR_FEED_LINE_START;
        if (feed->in_rows) return at + 1;
    }
    return text.size;
}

// How much of the text is taken up by records that it finishes.
static size_t pass_records(wr_feed *feed, wr_str text) {
    size_t finished = 0;
    if (feed->is_json || (feed->place != WR_FEED_QUOTED && !memchr(text.data, '"', text.size))) {
        const char *line_end = memrchr(text.data, '\n', text.size);
        finished = line_end ? (size_t)(line_end - text.data) + 1 : 0;
        if (line_end) feed->place = WR_FEED_LINE_START;
        if (feed->is_json) return finished;
    }
    char delimiter = options_of(feed)->delimiter;
    for (size_t at = finished; at < text.size; at++) {
        feed->place = place_after(feed->place, text.data[at], delimiter);
        if (feed->place == WR_FEED_LINE_START) finished = at + 1;
    }
    return finished;
}

wr_status wr_feed_push(wr_feed *feed, wr_str text, wr_error *err) {
    if (text.size == 0) return WR_OK;
    WR_TRY(wr_input_push_text(feed->input, text, err));
    feed->has_text = true;
    if (!feed->in_rows) {
        size_t heading = pass_heading(feed, text);
        wr_buffer_add(&feed->kept, (wr_str){text.data, heading});
        feed->heading_size = feed->kept.size;
        text = (wr_str){text.data + heading, text.size - heading};
    }
    size_t finished = pass_records(feed, text);
    if (finished) feed->kept.size = feed->heading_size;
    wr_buffer_add(&feed->kept, (wr_str){text.data + finished, text.size - finished});
    return WR_OK; // if `kept` has failed, that matters only to a query that joins
}

bool wr_feed_pass_over(wr_feed *feed, wr_str text) {
    size_t at = feed->in_rows ? 0 : pass_heading(feed, text);
    while (at < text.size && (text.data[at] == '\n' || text.data[at] == '\r')) at++;
    return at < text.size;
}
