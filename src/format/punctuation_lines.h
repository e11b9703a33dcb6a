// Punctuations among the rows of an input. To all but the reader they are blank lines. It lists
// them in the origin of their batch, except that a malformed one takes a slot, as a broken row.
#ifndef WR_PUNCTUATION_LINES_H
#define WR_PUNCTUATION_LINES_H

#include "format/punctuation_text.h"
#include "format/reader.h"

typedef struct wr_punctuation_line {
    uint32_t rows_before; // in its batch, of which it may come after all
    uint32_t line;        // counted as the origin's are

    // As in wr_parsed_punctuation.
    uint32_t pattern_count, term_count;
    const wr_parsed_term *terms;
} wr_punctuation_line;

// Appends to the batch's origin, and copies the terms.
WR_MUST_USE bool wr_batch_add_punctuation(wr_batch *batch, uint32_t rows_before, uint32_t line,
                                          const wr_parsed_punctuation *parsed);

static inline void wr_origin_drop_punctuations_after(wr_origin *origin, uint32_t rows) {
    size_t *count = &origin->punctuations.count;
    while (*count && origin->punctuations.items[*count - 1].rows_before > rows) --*count;
}

// Until this is called, readers pass over the layout's punctuations unread.
void wr_layout_set_parser(wr_layout *layout, const wr_punctuation_parser *parser);

// Makes the chunk the next punctuation above the header, with its line counted from 0. Start with
// {0}. False if there is no more.
bool wr_layout_next_above_header(const wr_layout *layout, wr_chunk *chunk);

// Moves past the punctuations at the chunk's position, without reading them.
void wr_chunk_pass_punctuations(wr_chunk *chunk, const wr_layout *layout);

// A row's text, as wr_origin delimits it, without the punctuations that follow it there.
wr_str wr_layout_row_alone(const wr_layout *layout, wr_str record);

#endif
