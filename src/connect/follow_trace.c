// One followed file, from when it is found until its writer has moved on.
#include "connect/follow.h"

#include <errno.h>

enum { LINKS_MAX = 8 };

static wr_system *system_of(const wr_part *part) {
    return part->input->context->system;
}

static void give_news(wr_part *part) {
    part->has_news = part->input->follower->has_news = true;
}

static uint64_t join_partition(wr_follower *follower, const char *home, bool *follows) {
    const wr_input *input = follower->input;
    uint64_t partition = input->is_glob ? follower->partitions : 0;
    *follows = false;
    for (size_t i = 0; follower->has_started && i < input->parts.count; i++) {
        wr_part *earlier = input->parts.items[i];
        if (strcmp(earlier->trace->home, home) != 0) continue;
        *follows = earlier->trace->has_successor = true;
        partition = earlier->partition;
    }
    follower->partitions += !*follows;
    return partition;
}

bool wr_link_target(wr_system *system, const char *path, wr_arena *arena, const char **target) {
    const char *next;
    *target = NULL;
    for (int links = 0; links < LINKS_MAX && !system->read_link(system, path, arena, &next);
         links++) {
        const char *slash = next[0] == '/' ? NULL : strrchr(path, '/');
        path = wr_arena_printf(arena, "%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, next);
        if (!path) return false;
        *target = path;
    }
    return true;
}

// Rotation renames the file that a link leads to, so that folder is watched too.
static void find_target(wr_follower *follower, wr_part *part) {
    wr_trace *trace = part->trace;
    follower->is_out_of_memory |=
        !wr_link_target(system_of(part), trace->home, &part->arena, &trace->target);
    if (trace->target) wr_follower_watch_folder_of(follower, trace->target);
}

wr_status wr_follower_adopt(wr_follower *follower, int file, const wr_file_info *info,
                            const char *home, const char *name, wr_part **out, wr_error *err) {
    wr_system *system = follower->input->context->system;
    wr_part *part = NULL;
    bool follows;
    wr_status status =
        wr_part_add(follower->input, home, join_partition(follower, home, &follows), &part, err);
    wr_trace *trace = status == WR_OK ? WR_NEW(&part->arena, wr_trace, 1) : NULL;
    if (!trace) {
        if (part) wr_part_remove(part);
        if (file >= 0) (void)system->close(system, file);
        return status == WR_OK ? wr_error_no_memory(err) : status;
    }
    *trace = (wr_trace){
        .home = part->name, .watch = -1, .grew_us = follower->now_us, .is_at_path = true};
    *out = part;
    part->trace = trace;
    part->info = *info;
    if (file >= 0) wr_part_take_file(part, file);
    give_news(part);
    if (follower->watcher >= 0 &&
        system->watch(system, follower->watcher, name, false, &trace->watch))
        trace->watch = -1;
    find_target(follower, part);
    trace->is_written = true; // perhaps, before the watch began
    if (follows && follower->has_lost_changes) {
        follower->has_lost_changes = false;
        wr_notify(follower->input->context, WR_WARNING,
                  "%s was rotated while Weir was too far behind to keep count. If that happened "
                  "more than once, the files in between have not been read.",
                  wr_quote(wr_str_of(home)).text);
    }
    return wr_trace_rename(part, name) ? WR_OK : wr_error_no_memory(err);
}

void wr_follower_keep_former_head(wr_follower *follower, const wr_head *head) {
    if (head->size) follower->former_heads[follower->former_count++ % WR_HEADS_KEPT] = *head;
}

void wr_follower_forget(wr_follower *follower, wr_part *part) {
    wr_follower_keep_former_head(follower, &part->trace->head);
    if (part->trace->watch >= 0)
        system_of(part)->unwatch(system_of(part), follower->watcher, part->trace->watch);
}

// While a file is open, no other can get its inode.
bool wr_trace_is_of(const wr_part *part, const wr_file_info *file) {
    return !part->trace->is_over && wr_same_file(&part->info, file) &&
           (part->file >= 0 || part->info.born_ns == file->born_ns);
}

wr_part *wr_follower_find(const wr_follower *follower, const wr_file_info *file) {
    const wr_input *input = follower->input;
    for (size_t i = 0; i < input->parts.count; i++) {
        if (wr_trace_is_of(input->parts.items[i], file)) return input->parts.items[i];
    }
    return NULL;
}

bool wr_trace_rename(wr_part *part, const char *name) {
    part->trace->is_named = true;
    part->trace->rename = 0;
    part->trace->is_written |= part->trace->is_blocked; // it may be found now
    if (strcmp(part->name, name) == 0) return true;
    name = wr_arena_text(&part->arena, wr_str_of(name));
    if (name) part->name = name;
    return name;
}

// ---- Reading

bool wr_trace_is_still(const wr_part *part) {
    return part->input->follower->now_us - part->trace->grew_us >= WR_LINGER_US;
}

bool wr_trace_may_close(const wr_part *part) {
    const wr_trace *trace = part->trace;
    const uint32_t most = wr_trace_is_still(part) ? WR_OPEN_FILES_IF_STILL
                          : trace->has_successor  ? WR_OPEN_FILES_IF_ROTATED
                                                  : WR_OPEN_FILES_IF_GROWING;
    return part->input->open_files > most && trace->is_named && trace->is_at_path;
}

bool wr_trace_has_bytes(const wr_part *part) {
    const wr_trace *trace = part->trace;
    return trace->is_over || (trace->offset < part->info.size && !trace->is_blocked);
}

bool wr_trace_tail_is_in(const wr_part *part, int file) {
    const wr_trace *trace = part->trace;
    const uint64_t from = trace->offset ? trace->offset - trace->tail_size : 0;
    char there[WR_TRACE_TAIL_BYTES];
    size_t got;
    return !system_of(part)->read(system_of(part), file, (int64_t)from, there, trace->tail_size,
                                  &got) &&
           got == trace->tail_size && memcmp(there, trace->tail, got) == 0;
}

static void move_past(wr_trace *trace, wr_str bytes) {
    const size_t added = WR_MIN(bytes.size, sizeof trace->tail);
    const size_t kept = trace->offset ? WR_MIN(trace->tail_size, sizeof trace->tail - added) : 0;
    memmove(trace->tail, trace->tail + trace->tail_size - kept, kept);
    memcpy(trace->tail + kept, bytes.data + bytes.size - added, added);
    trace->tail_size = kept + added;
    trace->offset += bytes.size;
}

static size_t remove_hole(wr_trace *trace, char *bytes, size_t size) {
    size_t hole = 0;
    while (trace->may_have_hole && hole < size && bytes[hole] == '\0') hole++;
    trace->may_have_hole &= hole == size;
    if (hole) memmove(bytes, bytes + hole, size - hole);
    return size - hole;
}

void wr_trace_read(wr_part *part, size_t most) {
    wr_trace *trace = part->trace;
    wr_inflow *inflow = part->inflow;
    if (trace->offset >= part->info.size || trace->is_blocked) { // so it is over
        part->is_cut_short |= trace->is_blocked;
        wr_inflow_receive(inflow, 0, true);
        return;
    }
    const size_t size = WR_MIN(part->info.size - trace->offset, most);
    char *room = wr_inflow_room(inflow, size);
    if (!room) return;
    size_t got = 0;
    int code = wr_part_try_open(part);
    if (!code) {
        code = system_of(part)->read(system_of(part), part->file, (int64_t)trace->offset, room,
                                     size, &got);
    }
    if (code && code != ENOENT && code != ESTALE) {
        wr_error_system(&inflow->fault, WR_FAILED, code, "read", part->name);
        return;
    }
    trace->is_overwritten |= !code && !wr_trace_tail_is_in(part, part->file);
    trace->is_blocked = got == 0 || trace->is_overwritten;
    if (trace->is_blocked) return;
    move_past(trace, (wr_str){room, got});
    wr_inflow_receive(inflow, remove_hole(trace, room, got), false);
}

void wr_trace_keep_head(wr_part *part) {
    wr_head *head = &part->trace->head;
    const wr_str pending = wr_inflow_pending(part->inflow);
    if (part->inflow->consumed > head->size) return;
    const size_t known = head->size - part->inflow->consumed;
    if (known >= pending.size) return;
    const size_t size = WR_MIN(pending.size - known, sizeof head->text - head->size);
    memcpy(head->text + head->size, pending.data + known, size);
    head->size += size;
}

// Text that cannot be decoded just ends: reading it will say why.
wr_status wr_trace_read_head(wr_part *part, wr_error *err) {
    wr_head *head = &part->trace->head;
    wr_inflow *inflow;
    wr_status status = wr_part_create_inflow(part, &inflow, err);
    if (status != WR_OK) return status == WR_NO_MEMORY ? status : WR_OK;
    wr_part_fill_other(part, inflow, sizeof head->text);
    const wr_str text = wr_inflow_pending(inflow);
    head->size = WR_MIN(text.size, sizeof head->text);
    memcpy(head->text, text.data, head->size);
    part->trace->headed_size = part->info.size;
    if (inflow->fault.status == WR_NO_MEMORY) status = wr_error_no_memory(err);
    wr_inflow_destroy(inflow);
    return status;
}

// ---- Measuring

// Ends a file at what has been read of it.
static void cut_short(wr_part *part, const char *what_happened) {
    wr_trace *trace = part->trace;
    if (part->info.size > trace->offset) {
        wr_notify(part->input->context, WR_WARNING,
                  "%s was %s before Weir had read its last %s, which are lost.",
                  wr_quote(wr_str_of(part->name)).text, what_happened,
                  wr_size_name(part->info.size - trace->offset).text);
    }
    part->info.size = trace->offset;
    part->is_cut_short = trace->head.is_cut_short = trace->is_over = true;
    trace->is_named = false;
    give_news(part);
}

// What is in the file now is a new part, and the old one goes on in the copy, or ends.
static wr_status start_afresh(wr_part *part, const wr_file_info *info, wr_error *err) {
    wr_follower *follower = part->input->follower;
    wr_trace *trace = part->trace;
    wr_part *successor;
    const int file = part->file;
    part->file = -1;
    part->input->open_files--;
    WR_TRY(wr_follower_adopt(follower, file, info, trace->home, part->name, &successor, err));
    successor->trace->follows_truncation = successor->trace->may_have_hole = true;
    successor->trace->is_named = trace->is_named;
    successor->trace->is_at_path = trace->is_at_path;
    trace->watch = -1;
    trace->is_at_path = trace->is_blocked = trace->is_overwritten = false;
    wr_notify(part->input->context, WR_NOTE, "%s was truncated, and is read again from its start.",
              wr_quote(wr_str_of(part->name)).text);
    if (wr_follower_move_to_copy(follower, part)) {
        part->is_cut_short = true;
        give_news(part);
    } else {
        cut_short(part, "truncated");
    }
    return WR_OK;
}

static bool was_truncated(const wr_part *part, const wr_file_info *now) {
    if (part->trace->offset == 0 && now->size < part->info.size) return true;
    return part->trace->is_overwritten || !wr_trace_tail_is_in(part, part->file);
}

// A file may wait long for its turn, and be copied and truncated meanwhile.
static void note_start(wr_part *part) {
    wr_trace *trace = part->trace;
    char start[WR_TRACE_TAIL_BYTES];
    size_t got;
    if (trace->offset || trace->tail_size == sizeof start ||
        system_of(part)->read(system_of(part), part->file, 0, start, sizeof start, &got) ||
        got <= trace->tail_size || memcmp(start, trace->tail, trace->tail_size) != 0)
        return;
    memcpy(trace->tail, start, got);
    trace->tail_size = got;
}

wr_status wr_trace_measure(wr_part *part, wr_error *err) {
    wr_trace *trace = part->trace;
    wr_file_info now;
    if (trace->is_over) return WR_OK;
    if (system_of(part)->describe(system_of(part), part->file < 0 ? part->name : NULL, part->file,
                                  &now) ||
        !wr_trace_is_of(part, &now))
        return WR_OK; // a scan will find it under another name, or it will be ended
    const bool has_changed = now.size != part->info.size || trace->is_blocked ||
                             now.modified_ns != part->info.modified_ns;
    if (has_changed) trace->grew_us = part->input->follower->now_us;
    if (has_changed || trace->is_written) {
        trace->is_written = false;
        const int code = wr_part_try_open(part);
        if (code == ENOENT || code == ESTALE) return WR_OK;
        WR_TRY(wr_part_open(part, err));
        if (was_truncated(part, &now)) return start_afresh(part, &now, err);
        note_start(part);
    }
    if (wr_trace_may_close(part)) wr_part_close(part);
    part->info = now;
    trace->is_blocked = false;
    if (has_changed) give_news(part);
    return WR_OK;
}

bool wr_trace_has_written_successor(const wr_part *part) {
    const wr_input *input = part->input;
    for (size_t i = input->parts.count; input->parts.items[--i] != part;) {
        const wr_part *later = input->parts.items[i];
        if (later->partition == part->partition && later->info.size) return true;
    }
    return false;
}

// A writer that has not been told of a rotation may go on with the old file for any time.
static bool may_still_be_written(const wr_part *part) {
    if (part->info.deleted || (part->file < 0 && !part->trace->is_named)) return false;
    return (!part->input->is_glob || part->trace->has_successor) &&
           !wr_trace_has_written_successor(part);
}

void wr_trace_end_if_left(wr_part *part) {
    wr_trace *trace = part->trace;
    const int64_t now_us = part->input->follower->now_us, left_us = trace->left_us;
    trace->left_us = trace->is_at_path ? 0 : left_us ? left_us : now_us;
    if (trace->is_at_path || trace->is_over || !left_us) return; // one scan can miss a rename
    const bool is_crowded = part->input->open_files > WR_OPEN_FILES_IF_ROTATED && part->file >= 0 &&
                            trace->has_successor && trace->offset == part->info.size;
    const bool has_lingered = wr_trace_is_still(part) && now_us - left_us >= WR_LINGER_US;
    if ((!is_crowded && !has_lingered) || may_still_be_written(part)) return;
    if (part->file < 0 && trace->offset < part->info.size) {
        if (!trace->is_named || trace->is_blocked) cut_short(part, "deleted or moved away");
        return; // or else it waits its turn, and may be renamed again meanwhile
    }
    trace->is_over = true;
    give_news(part);
}
