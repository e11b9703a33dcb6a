#include "connect/bookmark.h"

#include "connect/follow.h"

// These numbers are stored.
enum {
    IS_PIPE = 1,
    IS_FINISHED = 2,
    IS_IN_LINE = 4,
    HAS_DEPARTED = 8,
    LACKS_HEADING = 16,
    HAS_LEFT = 32,
    FOLLOWS_TRUNCATION = 64,
    IS_CAUGHT_UP = 128,
    ALL_FLAGS = 255,
};

bool wr_bookmark_create(wr_part *part, uint64_t number) {
    wr_bookmark *bookmark = WR_NEW(&part->arena, wr_bookmark, 1);
    if (!bookmark) return false;
    *bookmark = (wr_bookmark){.number = number, .partition = part->partition, .line = 1};
    wr_bookmark_attach(bookmark, part);
    return true;
}

void wr_bookmark_attach(wr_bookmark *bookmark, wr_part *part) {
    const bool is_as_saved = bookmark->receipt && !bookmark->has_departed &&
                             wr_bookmark_is_untouched(bookmark, &part->info) &&
                             strcmp(bookmark->name, part->name) == 0;
    bookmark->part = part;
    bookmark->has_departed = false;
    part->bookmark = bookmark;
    part->partition = bookmark->partition;
    if (bookmark->text.size) wr_part_drop_sample(part); // it may have been decoded otherwise
    if (!is_as_saved) wr_bookmark_refresh(bookmark);
}

static bool is_caught_up(const wr_bookmark *bookmark, const wr_part *part) {
    const wr_inflow *inflow = part->inflow;
    if (!inflow) return bookmark->is_caught_up && bookmark->info.size == part->info.size;
    return part->trace->offset >= part->info.size && !inflow->step.has_more &&
           wr_inflow_pending(inflow).size == 0;
}

void wr_bookmark_refresh(wr_bookmark *bookmark) {
    const wr_part *part = bookmark->part;
    const wr_trace *trace = part->trace;
    bookmark->partition = part->partition;
    bookmark->name = part->name;
    bookmark->home = trace ? trace->home : part->name;
    bookmark->is_pipe = part->input->kind != WR_INPUT_FILES;
    bookmark->is_caught_up = trace && is_caught_up(bookmark, part);
    bookmark->info = part->info;
    if (bookmark->is_pipe)
        bookmark->info = (wr_file_info){.size = wr_inflow_pending(part->inflow).size};
    bookmark->has_left = trace && wr_trace_has_left(part);
    bookmark->follows_truncation = trace && trace->follows_truncation;
    bookmark->is_unsaved = true;
}

void wr_put_bookmark(wr_buffer *out, const wr_bookmark *bookmark) {
    wr_put_uint(out, bookmark->number);
    wr_put_uint(out, bookmark->partition);
    wr_put_uint(out, bookmark->is_pipe * IS_PIPE | bookmark->is_finished * IS_FINISHED |
                         bookmark->is_in_line * IS_IN_LINE | bookmark->has_departed * HAS_DEPARTED |
                         bookmark->lacks_heading * LACKS_HEADING | bookmark->has_left * HAS_LEFT |
                         bookmark->follows_truncation * FOLLOWS_TRUNCATION |
                         bookmark->is_caught_up * IS_CAUGHT_UP);
    wr_put_bytes(out, wr_str_of(bookmark->name));
    wr_put_bytes(out, wr_str_of(strcmp(bookmark->home, bookmark->name) ? bookmark->home : ""));
    wr_put_uint(out, bookmark->info.device);
    wr_put_uint(out, bookmark->info.inode);
    wr_put_int(out, bookmark->info.born_ns);
    wr_put_int(out, bookmark->info.modified_ns);
    wr_put_int(out, bookmark->info.changed_ns);
    wr_put_uint(out, bookmark->info.size);
    wr_put_uint(out, bookmark->text.size);
    wr_put_word(out, bookmark->text.head);
    wr_put_word(out, bookmark->text.blocks);
    wr_put_word(out, bookmark->text.rest);
    wr_put_uint(out, bookmark->offset);
    wr_put_uint(out, bookmark->line);
    wr_put_bytes(out, bookmark->layout);
}

static const char *get_path(wr_cursor *in, wr_arena *arena) {
    const wr_str path = wr_get_bytes(in);
    wr_cursor_check(in, !memchr(path.data, '\0', path.size));
    return wr_arena_text(arena, path);
}

static void get_flags(wr_cursor *in, wr_bookmark *bookmark) {
    const uint64_t flags = wr_get_at_most(in, ALL_FLAGS);
    bookmark->is_pipe = flags & IS_PIPE;
    bookmark->is_finished = flags & IS_FINISHED;
    bookmark->is_in_line = flags & IS_IN_LINE;
    bookmark->has_departed = flags & HAS_DEPARTED;
    bookmark->lacks_heading = flags & LACKS_HEADING;
    bookmark->has_left = flags & HAS_LEFT;
    bookmark->follows_truncation = flags & FOLLOWS_TRUNCATION;
    bookmark->is_caught_up = flags & IS_CAUGHT_UP;
    wr_cursor_check(in, bookmark->is_finished || !bookmark->has_departed);
}

wr_bookmark *wr_get_bookmark(wr_cursor *in, wr_arena *arena) {
    wr_bookmark *bookmark = WR_NEW(arena, wr_bookmark, 1);
    if (!bookmark) return NULL;
    bookmark->number = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
    bookmark->partition = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
    get_flags(in, bookmark);
    bookmark->name = get_path(in, arena);
    bookmark->home = get_path(in, arena);
    bookmark->info.device = wr_get_uint(in);
    bookmark->info.inode = wr_get_uint(in);
    bookmark->info.born_ns = wr_get_int(in);
    bookmark->info.modified_ns = wr_get_int(in);
    bookmark->info.changed_ns = wr_get_int(in);
    bookmark->info.size = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
    bookmark->text.size = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
    bookmark->text.head = wr_get_word(in);
    bookmark->text.blocks = wr_get_word(in);
    bookmark->text.rest = wr_get_word(in);
    bookmark->offset = wr_get_at_most(in, bookmark->info.size);
    bookmark->line = wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
    const wr_str layout = wr_get_bytes(in);
    bookmark->layout = (wr_str){wr_arena_text(arena, layout), layout.size};
    if (!bookmark->name || !bookmark->home || !bookmark->layout.data) return NULL;
    if (!bookmark->home[0]) bookmark->home = bookmark->name;
    wr_cursor_check(in, !bookmark->offset ||
                            (bookmark->text.size && bookmark->offset >= bookmark->text.size));
    wr_cursor_check(in, !bookmark->text.size || (!bookmark->is_pipe && layout.size));
    return bookmark;
}

bool wr_bookmark_is_of(const wr_bookmark *bookmark, const wr_file_info *file) {
    return !bookmark->is_pipe && wr_same_file(&bookmark->info, file) &&
           bookmark->info.born_ns == file->born_ns;
}

bool wr_bookmark_is_untouched(const wr_bookmark *bookmark, const wr_file_info *file) {
    const wr_file_info *known = &bookmark->info;
    return wr_bookmark_is_of(bookmark, file) && known->size == file->size &&
           known->modified_ns == file->modified_ns && known->changed_ns == file->changed_ns;
}

wr_quoted wr_pipe_title(const char *name) {
    return strcmp(name, "stdin") == 0 ? (wr_quoted){"Standard input"} : wr_quote(wr_str_of(name));
}
