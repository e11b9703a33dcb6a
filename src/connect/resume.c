// Finished files and pipes. A file is looked for by its identity, then by its name, and last by its
// text alone; wherever it is found, the text that was read must still be there.
#include "connect/resume.h"

#include "connect/follow.h"

#include <stdlib.h>

// So many files that have left a glob are known if they come back.
enum { DEPARTED_FILES_KEPT = 4096 };

// Files get their times from a clock that moves in ticks.
enum { FILE_CLOCK_LAG_US = 20 * 1000 };

void wr_resumption_forget(wr_resumption *resumption, wr_bookmark *bookmark) {
    wr_ledger_drop(resumption->ledger, bookmark->receipt);
    bookmark->receipt = 0;
}

void wr_resumption_forget_unfound(wr_resumption *resumption) {
    for (size_t i = 0; i < resumption->saved.count; i++) {
        if (!resumption->saved.items[i]->part)
            wr_resumption_forget(resumption, resumption->saved.items[i]);
    }
}

int64_t wr_resumption_saved_at_ns(const wr_resumption *resumption) {
    const int64_t at_us = resumption->saved_at_us - FILE_CLOCK_LAG_US;
    return WR_MIN(WR_MAX(at_us, 0), INT64_MAX / 1000) * 1000;
}

wr_status wr_resumption_refuse(const wr_resumption *resumption, const char *remedy,
                               const char *outcome, wr_error *err) {
    if (!resumption->resets_changed) {
        wr_error_hint(err, "%s, or give --reset-changed, which %s.", remedy, outcome);
        return WR_FAILED;
    }
    wr_notify(resumption->input->context, WR_WARNING, "%s. Weir %s.", err->message, outcome);
    return WR_OK;
}

static bool is_sought(const wr_bookmark *bookmark) {
    return bookmark->receipt && !bookmark->part && !bookmark->is_pipe;
}

static wr_status refuse_change(wr_resumption *resumption, wr_bookmark *bookmark,
                               const wr_part *part, wr_text_verdict verdict, wr_error *err) {
    const char *reason = verdict == WR_TEXT_CONTINUES_LINE
                             ? "its last line, which had no line break and was read, now goes on"
                         : !wr_bookmark_is_of(bookmark, &part->info)
                             ? "it was replaced by a file that lacks the text that was read"
                         : verdict == WR_TEXT_IS_SHORTER ? "it is shorter than what was read"
                                                         : "the text that was read is different";
    wr_error_set(err, WR_FAILED, "%s has changed since the checkpoint: %s",
                 wr_quote(wr_str_of(part->name)).text, reason);
    if (resumption->has_ended) {
        WR_TRY(wr_resumption_refuse(resumption,
                                    "Its stream has ended. To read it afresh, name another state "
                                    "folder. Otherwise put it back as it was",
                                    "passes over the change", err));
    } else {
        WR_TRY(wr_resumption_refuse(resumption, "Put it back as it was", "takes it as a new file",
                                    err));
    }
    wr_resumption_forget(resumption, bookmark);
    return WR_OK;
}

// Attaches the bookmark if the file has its text. If not, that is a change if the file `must` be
// the bookmark's, and otherwise shows that it is another.
static wr_status try_part(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                          bool must, wr_error *err) {
    const bool is_read_alike = !bookmark->offset || wr_part_may_be_direct(part);
    if (is_read_alike && wr_bookmark_is_untouched(bookmark, &part->info)) {
        wr_bookmark_attach(bookmark, part);
        return WR_OK;
    }
    wr_text_verdict verdict;
    WR_TRY(wr_bookmark_check(bookmark, part, &verdict, err));
    wr_part_rest(part);
    if (verdict > WR_TEXT_GOES_ON)
        return must ? refuse_change(resumption, bookmark, part, verdict, err) : WR_OK;
    const bool has_no_more =
        verdict == WR_TEXT_ENDS_THERE ||
        (resumption->has_ended && !bookmark->text.size && bookmark->info.size == part->info.size);
    bookmark->is_finished &= has_no_more;
    bookmark->is_unsaved = true;
    wr_bookmark_attach(bookmark, part);
    return WR_OK;
}

// ---- Three ways to find a bookmark

typedef int bookmark_order(const void *a, const void *b);

static const wr_bookmark *bookmark_at(const void *item) {
    return *(const wr_bookmark *const *)item;
}

static int compare_words(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int by_inode(const void *a, const void *b) {
    return compare_words(bookmark_at(a)->info.inode, bookmark_at(b)->info.inode);
}

static int by_name(const void *a, const void *b) {
    return strcmp(bookmark_at(a)->name, bookmark_at(b)->name);
}

static int by_head(const void *a, const void *b) {
    return compare_words(bookmark_at(a)->text.head, bookmark_at(b)->text.head);
}

// Standard input is another file each time.
static wr_status try_namesake(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                              wr_error *err) {
    const bool is_used_again = bookmark->is_finished && resumption->input->is_stdin;
    return try_part(resumption, bookmark, part, !bookmark->has_departed && !is_used_again, err);
}

// Links may give a file two names, and the one that it had goes first.
static wr_status try_same_place(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                                wr_error *err) {
    if (!wr_bookmark_is_of(bookmark, &part->info)) return WR_OK;
    return try_namesake(resumption, bookmark, part, err);
}

// Where births are not kept, the inode may have gone to a new file.
static wr_status try_renamed(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                             wr_error *err) {
    if (!wr_bookmark_is_of(bookmark, &part->info) || strcmp(bookmark->name, part->name) == 0)
        return WR_OK;
    return try_part(resumption, bookmark, part, part->info.born_ns && !bookmark->has_departed, err);
}

// A file that is still there, but is no longer read, was not what this one was made of.
static wr_status try_copy(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                          wr_error *err) {
    const wr_connect_context *context = resumption->input->context;
    wr_file_info info;
    if (!bookmark->text.size || bookmark->has_departed ||
        (bookmark->is_finished &&
         context->system->describe(context->system, bookmark->name, -1, &info) == 0))
        return WR_OK;
    const wr_quoted former = wr_quote(wr_str_of(bookmark->name));
    WR_TRY(try_part(resumption, bookmark, part, false, err));
    if (part->bookmark) {
        wr_notify(context, WR_WARNING,
                  "%s has the text that was read from %s, and is taken for it.",
                  wr_quote(wr_str_of(part->name)).text, former.text);
    }
    return WR_OK;
}

typedef wr_status attempt(wr_resumption *resumption, wr_bookmark *bookmark, wr_part *part,
                          wr_error *err);

// The first of the sorted bookmarks that is not before the key.
static size_t first_like(const wr_bookmarks *sorted, const wr_bookmark *key,
                         bookmark_order *order) {
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (order((void *)&sorted->items[middle], (void *)&key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// Tries each part that has no bookmark with those that are equal to it in this order.
static wr_status match(wr_resumption *resumption, bookmark_order *order, attempt *try,
                       wr_error *err) {
    wr_bookmarks sought = {0};
    for (size_t i = 0; i < resumption->saved.count; i++) {
        wr_bookmark *bookmark = resumption->saved.items[i];
        if (!is_sought(bookmark) || (order == by_head && bookmark->has_departed)) continue;
        if (!WR_ARENA_PUSH(resumption->scratch, &sought, bookmark)) return wr_error_no_memory(err);
    }
    if (sought.count == 0) return WR_OK;
    qsort((void *)sought.items, sought.count, sizeof(wr_bookmark *), order);
    for (size_t i = 0; i < resumption->input->parts.count; i++) {
        wr_part *part = resumption->input->parts.items[i];
        if (part->bookmark) continue;
        wr_bookmark like = {.name = part->name, .info = part->info};
        const wr_bookmark *key = &like;
        if (order == by_head) WR_TRY(wr_part_fingerprint_head(part, &like.text, err));
        wr_part_rest(part);
        for (size_t at = first_like(&sought, key, order);
             !part->bookmark && at < sought.count &&
             order((void *)&sought.items[at], (void *)&key) == 0;
             at++) {
            if (is_sought(sought.items[at])) WR_TRY(try(resumption, sought.items[at], part, err));
        }
    }
    return WR_OK;
}

// ---- What was not found

static void warn_of_loss(const wr_resumption *resumption, const wr_bookmark *pipe) {
    const wr_input *input = resumption->input;
    if (pipe->is_finished || resumption->has_ended || input->kind == WR_INPUT_PUSHED) return;
    wr_notify(input->context, WR_WARNING,
              "%s cannot be read again, so what came from it after the checkpoint is lost%s%s%s.",
              wr_pipe_title(pipe->name).text, pipe->info.size ? ", with the " : "",
              pipe->info.size ? wr_size_name(pipe->info.size).text : "",
              pipe->info.size ? " that had come and not been read" : "");
}

// Each run reads a pipe from its start, but as the earlier ones did.
static void resume_pipe(wr_resumption *resumption, wr_bookmark *pipe) {
    wr_input *input = resumption->input;
    warn_of_loss(resumption, pipe);
    if (resumption->has_ended) return;
    if (input->kind == WR_INPUT_FILES || wr_input_only_part(input)->bookmark) {
        wr_resumption_forget(resumption, pipe);
        return;
    }
    pipe->is_finished = false;
    wr_bookmark_attach(pipe, wr_input_only_part(input));
}

static wr_status refuse_gone(wr_resumption *resumption, wr_bookmark *bookmark, wr_error *err) {
    wr_error_set(err, WR_FAILED, "%s had not been read to its end, and is gone from the input",
                 wr_quote(wr_str_of(bookmark->name)).text);
    WR_TRY(wr_resumption_refuse(resumption, "Put it back", "goes on without the rest of it", err));
    wr_resumption_forget(resumption, bookmark);
    return WR_OK;
}

static wr_status settle_missing(wr_resumption *resumption, wr_error *err) {
    for (size_t i = resumption->saved.count, departed = 0; i--;) {
        wr_bookmark *bookmark = resumption->saved.items[i];
        if (bookmark->part || !bookmark->receipt) continue;
        if (bookmark->is_pipe) {
            resume_pipe(resumption, bookmark);
        } else if (!bookmark->is_finished) {
            WR_TRY(refuse_gone(resumption, bookmark, err));
        } else if (++departed > DEPARTED_FILES_KEPT) {
            wr_resumption_forget(resumption, bookmark);
        } else {
            bookmark->is_unsaved |= !bookmark->has_departed;
            bookmark->has_departed = true;
        }
    }
    return WR_OK;
}

static void warn_of_unread(const wr_input *input) {
    for (size_t i = 0; input->kind != WR_INPUT_PUSHED && i < input->parts.count; i++) {
        const wr_part *part = input->parts.items[i];
        if (wr_part_is_finished(part)) continue;
        wr_notify(input->context, WR_WARNING,
                  "%s %s not read, since its stream ended in an earlier run. To go on from run to "
                  "run, start a job with --at-end hold.",
                  wr_quote(wr_str_of(part->name)).text,
                  part->bookmark ? "has new text, which is" : "is");
        return;
    }
}

// The usual case needs no look at the files beside the path.
static wr_status try_rotation(wr_resumption *resumption, bool *was_rotated, wr_error *err) {
    const wr_input *input = resumption->input;
    const wr_bookmarks *saved = &resumption->saved;
    if (input->is_glob || input->is_stdin || resumption->has_ended || saved->count == 0)
        return WR_OK;
    wr_bookmark *latest = saved->items[saved->count - 1];
    bool is_behind = false; // in a file that has been rotated
    for (size_t i = 0; i < saved->count; i++)
        is_behind |=
            !saved->items[i]->is_finished && !saved->items[i]->is_pipe &&
            (saved->items[i] != latest || wr_name_extends(latest->name, input->options.path));
    if (!is_behind && (!resumption->may_be_rotated || latest->is_pipe)) return WR_OK;
    if (!is_behind && latest->text.size && input->parts.count)
        WR_TRY(try_part(resumption, latest, wr_input_only_part(input), false, err));
    return latest->part ? WR_OK : wr_resume_rotated(resumption, was_rotated, err);
}

// A path at which the job has never had a file is more likely a mistake than a day without one.
static wr_status check_empty(const wr_resumption *resumption, wr_error *err) {
    wr_input *input = resumption->input;
    for (size_t i = 0; i < resumption->saved.count; i++) {
        if (strcmp(resumption->saved.items[i]->name, input->options.path) == 0) return WR_OK;
    }
    return resumption->has_ended ? WR_OK : wr_input_refuse_missing(input, true, err);
}

wr_status wr_input_resume(wr_resumption *resumption, wr_error *err) {
    wr_input *input = resumption->input;
    if (input->follower) return wr_follower_resume(resumption, err);
    if (input->kind == WR_INPUT_FILES) {
        bool was_rotated = false;
        WR_TRY(try_rotation(resumption, &was_rotated, err));
        if (was_rotated) return WR_OK;
        if (input->parts.count == 0) WR_TRY(check_empty(resumption, err));
        WR_TRY(match(resumption, by_name, try_same_place, err));
        WR_TRY(match(resumption, by_inode, try_renamed, err));
        WR_TRY(match(resumption, by_name, try_namesake, err));
        WR_TRY(match(resumption, by_head, try_copy, err));
    }
    WR_TRY(settle_missing(resumption, err));
    if (resumption->has_ended) warn_of_unread(input);

    const uint64_t last = wr_resumption_only_partition(resumption);
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (!part->bookmark) part->partition = input->is_glob ? resumption->next_partition++ : last;
    }
    return WR_OK;
}
