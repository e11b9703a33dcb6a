// Rotation copies and compresses files, and gives the results names like the original's:
// app.log.1, app-20240301.log.gz. Their rows must not be read twice, but a copy may hold the last
// rows of a file that has been truncated.
#include "base/glob.h"
#include "connect/follow.h"

bool wr_name_extends(const char *name, const char *original) {
    const size_t size = strlen(original);
    return strncmp(name, original, size) == 0 && name[size] != '\0';
}

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Whether they are alike up to the original's extension, as app.1.log and app.log are.
static bool resembles(const char *path, const char *original_path) {
    const char *name = file_name(path), *original = file_name(original_path);
    const size_t stem = strcspn(original + 1, ".") + 1;
    return strncmp(name, original, stem) == 0 && name[stem] && strchr(".-_", name[stem]) &&
           strcmp(name, original) != 0;
}

bool wr_has_two_lines(wr_str text) {
    const char *end = memchr(text.data, '\n', text.size);
    return end && memchr(end + 1, '\n', (size_t)(text.data + text.size - end - 1));
}

// `text` is no longer than a head. A copy that is still being made has only the start.
static wr_likeness compare_with(const wr_head *head, wr_str text, bool is_named_as_copy) {
    const wr_str common = {text.data, WR_MIN(text.size, head->size)};
    if (common.size == 0 || memcmp(head->text, text.data, common.size) != 0) return WR_ORIGINAL;
    if (text.size > head->size)
        return head->is_cut_short && (is_named_as_copy || wr_has_two_lines(common)) ? WR_LONGER_COPY
                                                                                    : WR_ORIGINAL;
    if (text.size < head->size) return WR_TOO_SOON_TO_TELL;
    return is_named_as_copy ? WR_COPY : wr_has_two_lines(common) ? WR_LIKELY_COPY : WR_ORIGINAL;
}

static wr_likeness compare_text(const wr_follower *follower, wr_str text, bool is_named_as_copy) {
    const wr_input *input = follower->input;
    const size_t live = input->parts.count;
    wr_likeness best = text.size ? WR_ORIGINAL : WR_TOO_SOON_TO_TELL;
    text.size = WR_MIN(text.size, WR_TRACE_HEAD_BYTES);
    for (size_t i = 0; i < live + WR_MIN(follower->former_count, WR_HEADS_KEPT); i++) {
        const wr_head *head =
            i < live ? &input->parts.items[i]->trace->head : &follower->former_heads[i - live];
        const wr_likeness likeness = compare_with(head, text, is_named_as_copy);
        if (likeness != WR_ORIGINAL && (best == WR_ORIGINAL || likeness < best)) best = likeness;
    }
    return best;
}

wr_likeness wr_follower_compare(const wr_follower *follower, wr_part *part) {
    const wr_input *input = follower->input;
    const char *path = part->trace->home;
    bool has_original = false, is_named_as_copy = false;
    for (size_t i = 0; i < input->parts.count; i++) {
        const wr_part *other = input->parts.items[i];
        const wr_trace *trace = other->trace;
        const bool extends = wr_name_extends(path, trace->home);
        if (!extends && !resembles(path, trace->home)) continue;
        if (trace->head.size < sizeof trace->head.text && !trace->is_blocked &&
            WR_MAX(trace->offset, trace->headed_size) < other->info.size)
            return WR_TOO_SOON_TO_TELL;
        has_original = true;
        is_named_as_copy |= extends;
    }
    wr_error err;
    wr_inflow *inflow;
    if (!has_original || wr_part_create_inflow(part, &inflow, &err) != WR_OK) return WR_ORIGINAL;
    wr_part_fill_other(part, inflow, WR_TRACE_HEAD_BYTES);
    const wr_likeness likeness =
        inflow->fault.status == WR_OK
            ? compare_text(follower, wr_inflow_pending(inflow), is_named_as_copy)
            : WR_ORIGINAL; // reading it will say what is wrong
    wr_inflow_destroy(inflow);
    return likeness;
}

bool wr_follower_has_had(const wr_follower *follower, const wr_head *head) {
    const wr_str text = {head->text, head->size};
    if (text.size == sizeof head->text && !wr_has_two_lines(text)) return false;
    for (size_t i = 0; i < WR_MIN(follower->former_count, WR_HEADS_KEPT); i++) {
        const wr_likeness likeness = compare_with(&follower->former_heads[i], text, false);
        if (likeness == WR_LONGER_COPY ||
            compare_with(&follower->former_heads[i], text, true) == WR_COPY)
            return true;
    }
    return false;
}

void wr_follower_tell_of_copy(const wr_follower *follower, const char *path, wr_likeness likeness) {
    wr_notify(follower->input->context, likeness == WR_COPY ? WR_NOTE : WR_WARNING,
              "%s %s a copy of a file that is followed, so it is not read.%s",
              wr_quote(wr_str_of(path)).text, likeness == WR_LIKELY_COPY ? "starts like" : "is",
              likeness == WR_LONGER_COPY
                  ? " Its last rows were truncated away before Weir saw them."
                  : "");
}

void wr_follower_warn_of_repeat(const wr_follower *follower, const wr_part *part) {
    const wr_input *input = follower->input;
    for (size_t i = 0; follower->has_started && i + 1 < input->parts.count; i++) {
        const wr_part *earlier = input->parts.items[i];
        const wr_head *head = &earlier->trace->head;
        if (earlier->partition != part->partition || earlier->trace->is_named ||
            !wr_has_two_lines((wr_str){head->text, head->size}) ||
            !wr_trace_tail_is_in(earlier, part->file))
            continue;
        wr_notify(input->context, WR_WARNING,
                  "%s was replaced by a file that has the same rows, and they are read again.",
                  wr_quote(wr_str_of(part->name)).text);
        return;
    }
}

static bool move_to(const wr_follower *follower, wr_part *part, const char *path) {
    wr_system *system = follower->input->context->system;
    wr_file_info info;
    int file;
    if (system->describe(system, path, -1, &info) || !info.regular ||
        info.modified_ns < part->info.modified_ns || wr_follower_find(follower, &info) ||
        system->open(system, path, WR_OPEN_READ, &file))
        return false;
    if (!wr_trace_tail_is_in(part, file) || !wr_trace_rename(part, path)) {
        (void)system->close(system, file);
        return false;
    }
    wr_part_take_file(part, file);
    part->info = info;
    return true;
}

bool wr_follower_move_to_copy(const wr_follower *follower, wr_part *part) {
    wr_system *system = follower->input->context->system;
    wr_arena scratch = {.pool = follower->input->context->pool};
    const char *pattern = wr_glob_after(part->trace->home, "", "?*", &scratch);
    wr_paths paths = {0};
    bool moved = false;
    if (part->trace->tail_size && pattern && system->glob(system, pattern, &scratch, &paths) == 0) {
        for (size_t i = 0; !moved && i < paths.count; i++)
            moved = move_to(follower, part, paths.items[i]);
    }
    wr_arena_clear(&scratch);
    return moved;
}
