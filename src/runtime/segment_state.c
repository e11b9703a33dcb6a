// Keeps a file's bookmark up with its reading, and takes the reading up again from there.
#include "connect/bookmark.h"
#include "runtime/source.h"

wr_saved_layout wr_get_saved_layout(wr_cursor *in) {
    wr_saved_layout saved = {.heading = wr_get_bytes(in)};
    saved.settled = wr_get_settled(in);
    return saved;
}

void wr_put_shared_layout(wr_buffer *out, const wr_shared_layout *shared) {
    wr_put_bytes(out, shared->heading);
    wr_put_settled(out, shared->layout);
}

bool wr_segment_has_place(const wr_segment *segment) {
    return segment->part->bookmark && segment->part->bookmark->text.size;
}

wr_status wr_segment_jump_to_bookmark(wr_segment *segment, wr_error *err) {
    wr_part *part = segment->part;
    if (!part->bookmark) return WR_OK;
    if (!wr_segment_has_place(segment)) return wr_part_digest_up_to(part, segment->position, err);
    segment->position = part->bookmark->offset;
    segment->line = part->bookmark->line;
    return wr_part_digest_bookmarked(part, err);
}

static bool keeps_digest(const wr_part *part) {
    return part->bookmark && !part->bookmark->is_pipe;
}

static bool is_behind_bookmark(const wr_part *part) {
    return part->bookmark && part->digest.size < part->bookmark->text.size;
}

size_t wr_segment_pass_over(wr_segment *segment, wr_str text) {
    wr_part *part = segment->part;
    const size_t heading = WR_MIN(segment->heading_left, text.size);
    if (!segment->shared || !is_behind_bookmark(part)) {
        segment->heading_left -= heading;
        if (keeps_digest(part)) wr_digest_add(&part->digest, (wr_str){text.data, heading});
        return heading;
    }
    const size_t passed = wr_digest_add_up_to(&part->digest, text, part->bookmark->text.size);
    segment->heading_left = 0;
    segment->line = part->bookmark->line;
    segment->has_other_text =
        !is_behind_bookmark(part) && !wr_digest_matches(&part->digest, &part->bookmark->text);
    return passed;
}

wr_status wr_segment_check_passed(const wr_segment *segment, wr_error *err) {
    const wr_part *part = segment->part;
    if (part->digest.rest.failed) return wr_error_no_memory(err);
    const bool falls_short = is_behind_bookmark(part) && !part->trace && part->inflow->ended &&
                             wr_inflow_pending(part->inflow).size == 0;
    return segment->has_other_text || falls_short ? wr_part_refuse_other_text(part, err) : WR_OK;
}

static bool note_layout(wr_segment *segment) {
    wr_part *part = segment->part;
    if (segment->has_noted_layout) return true;
    segment->has_noted_layout = part->is_direct || wr_layout_is_settled(segment->shared->layout);
    wr_buffer bytes = {.budget = wr_input_budget(part->input)};
    wr_put_shared_layout(&bytes, segment->shared);
    bool ok = !bytes.failed;
    if (ok && !wr_str_equal(wr_buffer_str(&bytes), part->bookmark->layout)) {
        const char *copy = wr_arena_text(&part->arena, wr_buffer_str(&bytes));
        if ((ok = copy != NULL)) part->bookmark->layout = (wr_str){copy, bytes.size};
    }
    part->bookmark->lacks_heading = segment->lacks_heading;
    wr_buffer_free(&bytes);
    return ok;
}

wr_status wr_segment_digest_round(wr_segment *segment, wr_error *err) {
    wr_part *part = segment->part;
    if (!keeps_digest(part)) return WR_OK;
    if (part->is_direct) return wr_part_digest_up_to(part, segment->position, err);
    wr_digest_add(&part->digest, (wr_str){segment->text, segment->position});
    return part->digest.rest.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_segment_move_bookmark(wr_segment *segment, bool ended, wr_error *err) {
    wr_part *part = segment->part;
    wr_bookmark *bookmark = part->bookmark;
    if (!bookmark) return WR_OK;
    wr_bookmark_refresh(bookmark);
    bookmark->is_finished = ended;
    if ((!segment->has_rows && !wr_segment_has_place(segment)) || !segment->shared ||
        is_behind_bookmark(part))
        return WR_OK;
    if (!note_layout(segment)) return wr_error_no_memory(err);
    if (bookmark->is_pipe) return WR_OK;
    if (part->digest.size > bookmark->text.size) {
        bookmark->is_in_line =
            ended && part->digest.is_in_line && wr_layout_needs_line_ends(segment->shared->layout);
    }
    bookmark->text = wr_digest_fingerprint(&part->digest);
    bookmark->offset = part->is_direct ? segment->position : 0;
    bookmark->line = segment->line;
    return WR_OK;
}
