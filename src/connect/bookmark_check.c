// Compares a file's text with what an earlier run read of it.
#include "connect/bookmark.h"
#include "connect/follow.h"

enum { PIECE_BYTES = 128 * 1024 };

// One pass over a file's text, from its start.
typedef struct {
    wr_part *part;
    wr_inflow *inflow; // has no decoder if the file is read directly
    wr_digest digest;
} walk;

static wr_status start_walk(walk *self, wr_part *part, bool is_direct, wr_error *err) {
    *self = (walk){.part = part, .digest.rest.budget = wr_input_budget(part->input)};
    WR_TRY(wr_part_open(part, err));
    if (!is_direct) return wr_part_create_inflow(part, &self->inflow, err);
    self->inflow = wr_inflow_create(part->input->context->pool, NULL);
    return self->inflow ? WR_OK : wr_error_no_memory(err);
}

static wr_status end_walk(walk *self, wr_status status, wr_error *err) {
    if (status == WR_OK && self->digest.rest.failed) status = wr_error_no_memory(err);
    wr_digest_clear(&self->digest);
    wr_inflow_destroy(self->inflow);
    return status;
}

// Text that cannot be decoded just ends: if it is ever read, that will say why.
static wr_status fill(walk *self, size_t wanted, wr_error *err) {
    if (atomic_load(&self->part->input->context->waker->cancelled))
        return WR_FAIL(err, WR_CANCELLED, "cancelled");
    wr_part_fill_other(self->part, self->inflow, wanted);
    const wr_status fault = self->inflow->fault.status;
    if (fault == WR_OK || fault == WR_BAD_ROW) return WR_OK;
    return wr_part_fault(self->part, self->inflow, 0, err);
}

// A writer that does not append leaves zeros where its file was truncated.
static wr_status pass_hole(walk *self, wr_error *err) {
    char bytes[WR_DIGEST_BLOCK_BYTES];
    uint64_t *offset = &self->inflow->received;
    for (size_t size = 0, zeros = 0; zeros == size && *offset < self->part->info.size;) {
        size = WR_MIN(sizeof bytes, self->part->info.size - *offset);
        WR_TRY(wr_part_read_at(self->part, *offset, bytes, size, err));
        for (zeros = 0; zeros < size && bytes[zeros] == '\0';) zeros++;
        *offset += zeros;
    }
    return WR_OK;
}

// Stops short where the text ends.
static wr_status walk_to(walk *self, uint64_t size, wr_error *err) {
    for (size_t taken = 1; taken && self->digest.size < size;) {
        WR_TRY(fill(self, WR_MIN(size - self->digest.size, PIECE_BYTES), err));
        taken = wr_digest_add_up_to(&self->digest, wr_inflow_pending(self->inflow), size);
        wr_inflow_consume(self->inflow, taken);
    }
    return WR_OK;
}

// The line break that a last line lacked is not a line of its own when it comes.
static wr_text_verdict look_beyond(walk *self, wr_bookmark *bookmark) {
    const wr_str next = wr_inflow_pending(self->inflow);
    size_t line_end = 0;
    if (bookmark->is_in_line && next.size) {
        line_end = next.data[0] == '\n' ? 1 : wr_str_starts_with(next, WR_STR("\r\n")) ? 2 : 0;
        if (!line_end) return WR_TEXT_CONTINUES_LINE;
        wr_digest_add(&self->digest, (wr_str){next.data, line_end});
        bookmark->text = wr_digest_fingerprint(&self->digest);
        bookmark->line++;
        bookmark->is_in_line = false;
    }
    const bool has_fault = self->inflow->fault.status != WR_OK;
    return next.size > line_end || has_fault ? WR_TEXT_GOES_ON : WR_TEXT_ENDS_THERE;
}

static wr_status judge(walk *self, wr_bookmark *bookmark, wr_text_verdict *out, wr_error *err) {
    const wr_fingerprint *text = &bookmark->text;
    if (bookmark->follows_truncation) WR_TRY(pass_hole(self, err));
    WR_TRY(walk_to(self, WR_MIN(text->size, WR_DIGEST_BLOCK_BYTES), err));
    *out = self->digest.size < WR_MIN(text->size, WR_DIGEST_BLOCK_BYTES) ? WR_TEXT_IS_SHORTER
                                                                         : WR_TEXT_DIFFERS;
    if (wr_digest_fingerprint(&self->digest).head != text->head) return WR_OK;
    WR_TRY(walk_to(self, text->size, err));
    *out = self->digest.size < text->size ? WR_TEXT_IS_SHORTER : WR_TEXT_DIFFERS;
    if (!wr_digest_matches(&self->digest, text)) return WR_OK;
    WR_TRY(fill(self, sizeof "\r\n", err));
    *out = look_beyond(self, bookmark);
    return WR_OK;
}

static wr_status check_as(wr_bookmark *bookmark, wr_part *part, bool is_direct,
                          wr_text_verdict *out, wr_error *err) {
    walk self;
    wr_status status = start_walk(&self, part, is_direct, err);
    if (status == WR_OK) status = judge(&self, bookmark, out, err);
    if (status == WR_OK && *out <= WR_TEXT_GOES_ON)
        bookmark->offset = is_direct ? self.digest.taken : 0;
    return end_walk(&self, status, err);
}

static wr_status seems_direct(wr_part *part, bool *is_direct, wr_error *err) {
    wr_arena scratch = {.pool = part->input->context->pool};
    const wr_reading reading = wr_part_reading(part);
    wr_sample bytes;
    wr_status status = wr_part_open(part, err);
    if (status == WR_OK) status = wr_part_sample_bytes(part, 0, &scratch, &bytes, err);
    *is_direct = status == WR_OK && !wr_decoder_is_needed(&reading, &bytes);
    wr_arena_clear(&scratch);
    return status;
}

// The sample of a file that has grown may speak for another encoding. That is taken up only if the
// text so far is the same in both.
wr_status wr_bookmark_check(wr_bookmark *bookmark, wr_part *part, wr_text_verdict *out,
                            wr_error *err) {
    if (bookmark->text.size == 0) {
        const bool is_same_size = part->info.size == bookmark->info.size;
        *out = is_same_size && wr_bookmark_is_untouched(bookmark, &part->info) ? WR_TEXT_ENDS_THERE
                                                                               : WR_TEXT_GOES_ON;
        return WR_OK;
    }
    const bool may_be_direct = bookmark->offset && wr_part_may_be_direct(part);
    bool is_direct = false;
    if (may_be_direct) WR_TRY(seems_direct(part, &is_direct, err));
    WR_TRY(check_as(bookmark, part, is_direct, out, err));
    if (wr_text_is_there(*out) || is_direct || !may_be_direct) return WR_OK;
    wr_text_verdict raw;
    WR_TRY(check_as(bookmark, part, true, &raw, err));
    if (wr_text_is_there(raw)) *out = raw;
    return WR_OK;
}

wr_status wr_part_fingerprint_head(wr_part *part, wr_fingerprint *out, wr_error *err) {
    walk self;
    wr_status status = start_walk(&self, part, false, err);
    if (status == WR_OK) status = walk_to(&self, WR_DIGEST_BLOCK_BYTES, err);
    *out = wr_digest_fingerprint(&self.digest);
    return end_walk(&self, status, err);
}

wr_status wr_part_digest_up_to(wr_part *part, uint64_t offset, wr_error *err) {
    wr_digest *digest = &part->digest;
    char bytes[WR_DIGEST_BLOCK_BYTES];
    while (digest->taken < offset) {
        const size_t size = WR_MIN(sizeof bytes, offset - digest->taken);
        WR_TRY(wr_part_open(part, err));
        WR_TRY(wr_part_read_at(part, digest->taken, bytes, size, err));
        wr_digest_add(digest, (wr_str){bytes, size});
    }
    return digest->rest.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_part_digest_bookmarked(wr_part *part, wr_error *err) {
    const wr_bookmark *bookmark = part->bookmark;
    wr_digest *digest = &part->digest;
    if (bookmark->text.size >= WR_DIGEST_BLOCK_BYTES) { // only the last block need be read again
        const size_t rest = bookmark->text.size % WR_DIGEST_BLOCK_BYTES;
        digest->taken = bookmark->offset - rest;
        digest->size = bookmark->text.size - rest;
        digest->head = bookmark->text.head;
        digest->blocks = bookmark->text.blocks;
    }
    WR_TRY(wr_part_digest_up_to(part, bookmark->offset, err));
    return wr_digest_matches(digest, &bookmark->text) ? WR_OK
                                                      : wr_part_refuse_other_text(part, err);
}

wr_status wr_part_refuse_other_text(const wr_part *part, wr_error *err) {
    wr_error_set(err, WR_FAILED, "%s no longer has the text that was read before the checkpoint",
                 wr_quote(wr_str_of(part->name)).text);
    wr_error_hint(err, "It may have been changed just now. Run again to find out how.");
    return WR_FAILED;
}
