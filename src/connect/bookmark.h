// How far a file has been read, and what a later run knows it by: its identity, and the text up to
// there. Only a run that keeps checkpoints has bookmarks.
#ifndef WR_BOOKMARK_H
#define WR_BOOKMARK_H

#include "connect/intake.h"
#include "state/entries.h"

// So that no saved number overflows as it grows.
#define WR_SAVED_NUMBER_MAX (UINT64_C(1) << 62)

typedef struct wr_bookmark {
    uint64_t number; // rises in the order in which the files were found
    uint64_t partition;
    const char *name, *home; // where it was last, and where it was found
    wr_file_info info;

    // A file has no place until it has given a row, and so is read from its start.
    wr_fingerprint text;
    uint64_t offset; // of the next record, in a file that was read directly; else 0
    uint64_t line;   // on which that starts
    wr_str layout;   // as runtime/segment_state.c has it; may be empty
    bool lacks_heading;

    bool is_pipe;      // so `info.size` is what had come from it and was not yet read
    bool is_finished;  // it has been read to its end ...
    bool is_in_line;   // ... which was not that of a line
    bool has_departed; // it is finished, and was missing in an earlier run

    // Of a followed file.
    bool has_left;     // it was deleted, or another came after it
    bool is_caught_up; // all that it had was read
    bool follows_truncation;

    wr_receipt receipt;
    bool is_unsaved;
    wr_part *part; // NULL unless the file is one of the input's
} wr_bookmark;

typedef WR_ARRAY(wr_bookmark *) wr_bookmarks;

// Gives the part a bookmark at its start.
WR_MUST_USE bool wr_bookmark_create(wr_part *part, uint64_t number);

// The part is the file that an earlier run left at this bookmark.
void wr_bookmark_attach(wr_bookmark *bookmark, wr_part *part);

// Whether it has been read to its end, in this run or an earlier one.
static inline bool wr_part_is_finished(const wr_part *part) {
    return part->bookmark && part->bookmark->is_finished;
}

// Notes the name, identity and size that the file has now.
void wr_bookmark_refresh(wr_bookmark *bookmark);

void wr_put_bookmark(wr_buffer *out, const wr_bookmark *bookmark);
WR_MUST_USE wr_bookmark *wr_get_bookmark(wr_cursor *in, wr_arena *arena); // NULL: out of memory

// Whether it is the very file, and whether nothing can have been done to that since.
bool wr_bookmark_is_of(const wr_bookmark *bookmark, const wr_file_info *file);
bool wr_bookmark_is_untouched(const wr_bookmark *bookmark, const wr_file_info *file);

// A pipe's name, to start a sentence.
wr_quoted wr_pipe_title(const char *name);

// ---- bookmark_check.c

typedef enum {
    WR_TEXT_ENDS_THERE, // the file has the text that was read, and no more
    WR_TEXT_GOES_ON,
    WR_TEXT_CONTINUES_LINE, // it has, but goes on with a line that was taken to have ended
    WR_TEXT_IS_SHORTER,
    WR_TEXT_DIFFERS,
} wr_text_verdict;

static inline bool wr_text_is_there(wr_text_verdict verdict) {
    return verdict <= WR_TEXT_CONTINUES_LINE;
}

// Reads the file up to the bookmark. Where it ends there or goes on, the bookmark is brought up to
// date for this file, which the caller is to attach.
WR_MUST_USE wr_status wr_bookmark_check(wr_bookmark *bookmark, wr_part *part, wr_text_verdict *out,
                                        wr_error *err);

// The fingerprint of a file's first block of text. One that cannot be decoded has less.
WR_MUST_USE wr_status wr_part_fingerprint_head(wr_part *part, wr_fingerprint *out, wr_error *err);

// Brings the digest of a file that is read directly to its bookmark, or on to a later offset.
WR_MUST_USE wr_status wr_part_digest_bookmarked(wr_part *part, wr_error *err);
WR_MUST_USE wr_status wr_part_digest_up_to(wr_part *part, uint64_t offset, wr_error *err);

// For a file that is found not to have its bookmark's text after all.
WR_MUST_USE wr_status wr_part_refuse_other_text(const wr_part *part, wr_error *err);

#endif
