// The reading of one file or pipe: how its text is laid out, and how far its records have been
// taken. A partition has one segment, but a followed path gets another at each rotation.
#ifndef WR_SEGMENT_H
#define WR_SEGMENT_H

#include "connect/intake.h"
#include "format/layout_state.h"

// A layout, which the files that follow each other at one path share while they start alike.
typedef struct {
    wr_arena arena; // holds this struct
    uint32_t users;
    wr_format_options format;
    wr_layout *layout;
    wr_str heading; // the text before the rows; not kept for a file that is read directly
} wr_shared_layout;

typedef struct wr_segment {
    struct wr_partition *partition;
    struct wr_segment *next;
    wr_part *part;
    wr_shared_layout *shared; // NULL until enough text has come
    uint64_t heading_left;    // bytes of the inflow that are still to be passed over
    bool lacks_heading;       // that its layout has

    // What a round may take: up to `end` in a file that is read directly, or else in `text`.
    wr_block *block; // holds `text`
    const char *text;
    uint64_t end;
    bool ends_input;
    uint64_t planned_end; // how far the round's chunks reach
    bool reads_ahead;     // the round also brings in the text after `end`

    // Handed from chunk to chunk.
    uint64_t position; // of the next record
    uint64_t line;     // on which it starts
    wr_passed_lines passed;
    bool ends_like_totals, has_rows; // so far

    size_t unfinished; // so much of the next record has been seen, without its end
    int64_t unfinished_since_us;
    uint64_t warned_of_line;
    uint64_t bytes_counted; // towards the source's progress
    bool is_stalled;        // nothing can be read until more arrives
    bool has_noted_encoding, has_noted_element;
    wr_passed_lines told; // those of `passed` that the user has heard of

    bool has_recalled_layout, has_noted_layout; // from its bookmark, and there
    bool has_other_text;                        // than its bookmark says
} wr_segment;

// Lives as long as the part does.
WR_MUST_USE wr_segment *wr_segment_create(struct wr_partition *partition, wr_part *part);
void wr_segment_destroy(wr_segment *segment);

// Finds the layout of a file from samples, and what its first row promises.
WR_MUST_USE wr_status wr_segment_look(wr_segment *segment, wr_error *err);

// Before a round: sets `position` and `end`, with about `wanted` bytes between them if they can be
// had without waiting.
WR_MUST_USE wr_status wr_segment_prepare(wr_segment *segment, size_t wanted, wr_error *err);

// After it: lets go of the text that was read, and finds whether the segment has stalled or ended.
WR_MUST_USE wr_status wr_segment_advance(wr_segment *segment, bool *ended, wr_error *err);

void wr_segment_warn_of_open_quote(wr_segment *segment); // if it waits for one to be closed

// More of its text may have come.
void wr_segment_wake(wr_segment *segment);

// ---- segment_state.c

// A shared layout, as a checkpoint holds it.
typedef struct {
    wr_str heading;
    wr_settled settled;
} wr_saved_layout;

void wr_put_shared_layout(wr_buffer *out, const wr_shared_layout *shared);
wr_saved_layout wr_get_saved_layout(wr_cursor *in); // borrows from the cursor

// Whether an earlier round or run has read rows of it, if it has a bookmark.
bool wr_segment_has_place(const wr_segment *segment);

// Moves a file that is read directly, and is at its first row, to its bookmark if it has one.
WR_MUST_USE wr_status wr_segment_jump_to_bookmark(wr_segment *segment, wr_error *err);

// How much of an inflow's next text comes before the first row, or before the bookmark. The caller
// consumes that, and then checks that it was the text that the bookmark stands for.
size_t wr_segment_pass_over(wr_segment *segment, wr_str text);
WR_MUST_USE wr_status wr_segment_check_passed(const wr_segment *segment, wr_error *err);

// The one before wr_segment_advance(), and the other after it.
WR_MUST_USE wr_status wr_segment_digest_round(wr_segment *segment, wr_error *err);
WR_MUST_USE wr_status wr_segment_move_bookmark(wr_segment *segment, bool ended, wr_error *err);

// ---- segment_layout.c

// Sets `shared`, unless the sample is too short. Text that starts as the partition's last did gets
// that layout, and with it all that has been settled.
WR_MUST_USE wr_status wr_segment_detect(wr_segment *segment, const wr_sample *sample,
                                        wr_error *err);
void wr_segment_note_decoding(wr_segment *segment);
void wr_segment_warn_of_lines(wr_segment *segment, bool ended);
void wr_shared_layout_release(wr_shared_layout *shared); // accepts NULL

#endif
