// Rotation copies and compresses files, and gives the results names that extend the original's:
// app.log.1, app.log-20240301.gz. Their rows must not be read twice, but a copy may hold the last
// rows of a file that has been truncated.
#include "base/glob.h"
#include "connect/follow.h"

bool wr_name_extends(const char *name, const char *original) {
    const size_t size = strlen(original);
    return strncmp(name, original, size) == 0 && name[size] != '\0';
}

// A copy that is still being made has only the start.
static bool starts_alike(const wr_head *head, wr_str text) {
    const size_t size = WR_MIN(text.size, sizeof head->text);
    return size <= head->size && memcmp(head->text, text.data, size) == 0;
}

static wr_likeness compare_text(const wr_follower *follower, wr_str text) {
    const wr_input *input = follower->input;
    if (text.size == 0) return WR_TOO_SOON_TO_TELL;
    for (size_t i = 0; i < input->parts.count; i++) {
        if (starts_alike(&input->parts.items[i]->trace->head, text)) return WR_COPY;
    }
    for (size_t i = 0; i < WR_MIN(follower->former_count, WR_HEADS_KEPT); i++) {
        if (starts_alike(&follower->former_heads[i], text)) return WR_COPY;
    }
    return WR_ORIGINAL;
}

wr_likeness wr_follower_compare(const wr_follower *follower, wr_part *part) {
    const wr_input *input = follower->input;
    bool has_original = false;
    for (size_t i = 0; i < input->parts.count; i++) {
        const wr_part *other = input->parts.items[i];
        const wr_trace *trace = other->trace;
        if (!wr_name_extends(part->trace->home, trace->home)) continue;
        if (trace->head.size < sizeof trace->head.text && trace->offset < other->info.size &&
            !trace->is_blocked)
            return WR_TOO_SOON_TO_TELL;
        has_original = true;
    }
    wr_error err;
    wr_inflow *inflow;
    if (!has_original || wr_part_create_inflow(part, &inflow, &err) != WR_OK) return WR_ORIGINAL;
    wr_part_fill_other(part, inflow, WR_TRACE_HEAD_BYTES);
    const wr_likeness likeness = inflow->fault.status == WR_OK
                                     ? compare_text(follower, wr_inflow_pending(inflow))
                                     : WR_ORIGINAL; // reading it will say what is wrong
    wr_inflow_destroy(inflow);
    return likeness;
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
    if (part->trace->offset && pattern && system->glob(system, pattern, &scratch, &paths) == 0) {
        for (size_t i = 0; !moved && i < paths.count; i++)
            moved = move_to(follower, part, paths.items[i]);
    }
    wr_arena_clear(&scratch);
    return moved;
}
