// Keeps track of where files go, from the system's reports of changes.
#include "base/glob.h"
#include "connect/follow.h"

// Of a glob, the deepest folder that has no pattern in it.
static size_t folder_size(const wr_follower *follower, const char *path) {
    const bool is_pattern = follower->input->is_glob && path == follower->input->options.path;
    return wr_folder_size(path, is_pattern ? wr_glob_plain_size(path) : strlen(path));
}

void wr_follower_drop_folder(wr_follower *follower, size_t index) {
    wr_watched_folder *folder = &follower->folders.items[index];
    wr_free(wr_input_budget(follower->input), folder->path, strlen(folder->path) + 1);
    *folder = follower->folders.items[--follower->folders.count];
}

static size_t find_folder(const wr_follower *follower, int watch) {
    size_t at = 0;
    while (at < follower->folders.count && follower->folders.items[at].watch != watch) at++;
    return at;
}

// A folder that cannot be watched is only polled.
void wr_follower_watch_folder_of(wr_follower *follower, const char *path) {
    wr_system *system = follower->input->context->system;
    wr_budget *budget = wr_input_budget(follower->input);
    const size_t size = folder_size(follower, path);
    wr_watched_folder folder = {.path = follower->watcher >= 0 ? wr_alloc(budget, size + 1) : NULL};
    if (!folder.path) return;
    memcpy(folder.path, path, size);
    folder.path[size] = '\0';
    if (system->watch(system, follower->watcher, size ? folder.path : ".", true, &folder.watch) ||
        find_folder(follower, folder.watch) < follower->folders.count ||
        !WR_ARRAY_PUSH(budget, &follower->folders, folder))
        wr_free(budget, folder.path, size + 1);
}

void wr_follower_warn_of_lost(const wr_follower *follower, const char *home) {
    wr_notify(follower->input->context, WR_WARNING,
              "A file came to %s and was deleted or moved away before Weir could open it. Its "
              "rows, if it had any, have not been read.",
              wr_quote(wr_str_of(home)).text);
}

void wr_follower_drop_stray(wr_follower *follower, size_t index) {
    wr_stray *stray = &follower->strays.items[index];
    memmove(stray, stray + 1, (--follower->strays.count - index) * sizeof *stray);
}

// Only rotated files and copies come to a name such as app.log.1, whatever was found there first.
static bool is_home(const wr_follower *follower, const char *path) {
    const wr_input *input = follower->input;
    if (!input->is_glob) return strcmp(path, input->options.path) == 0;
    bool is_known = false;
    for (size_t i = 0; i < input->parts.count; i++) {
        const char *home = input->parts.items[i]->trace->home;
        if (wr_name_extends(path, home)) return false;
        is_known |= strcmp(path, home) == 0;
    }
    return is_known;
}

// Whatever had this name no longer has: it is being renamed or, if `rename` is 0, it is gone.
// Returns whether that was a known file.
static bool depart(wr_follower *follower, const char *path, uint32_t rename) {
    const wr_input *input = follower->input;
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (!part->trace->is_named || strcmp(part->name, path) != 0) continue;
        part->trace->is_named = false;
        part->trace->rename = rename;
        return true;
    }
    for (size_t i = 0; i < follower->strays.count; i++) {
        wr_stray *stray = &follower->strays.items[i];
        if (!stray->name || strcmp(stray->name, path) != 0) continue;
        *stray = (wr_stray){stray->home, NULL, rename, follower->now_us};
        return true;
    }
    return false;
}

static bool leave(wr_follower *follower, const char *path, uint32_t rename) {
    if (depart(follower, path, rename) || !is_home(follower, path)) return true;
    const wr_stray stray = {wr_arena_text(&follower->stray_names, wr_str_of(path)), NULL, rename,
                            follower->now_us};
    return stray.home && WR_ARRAY_PUSH(wr_input_budget(follower->input), &follower->strays, stray);
}

static bool arrive(wr_follower *follower, const char *path, uint32_t rename) {
    const wr_input *input = follower->input;
    (void)depart(follower, path, 0);
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (!part->trace->is_named && part->trace->rename == rename)
            return wr_trace_rename(part, path);
    }
    for (size_t i = 0; i < follower->strays.count; i++) {
        wr_stray *stray = &follower->strays.items[i];
        if (!stray->name && stray->rename == rename)
            return (stray->name = wr_arena_text(&follower->stray_names, wr_str_of(path)));
    }
    return true;
}

// What happens to the file that a followed link leads to happens at the link's path.
static const char *link_to(const wr_follower *follower, const char *path) {
    const wr_input *input = follower->input;
    for (size_t i = input->parts.count; path && i--;) {
        const wr_trace *trace = input->parts.items[i]->trace;
        if (trace->target && !trace->has_successor && strcmp(trace->target, path) == 0)
            return trace->home;
    }
    return path;
}

static void take_change_in_folder(wr_follower *follower, const char *folder,
                                  const wr_change *change) {
    wr_arena scratch = {.pool = follower->input->context->pool};
    const char *path = link_to(follower, wr_arena_printf(&scratch, "%s%s", folder, change->name));
    bool ok = path != NULL;
    if (ok && change->kind == WR_CHANGE_REMOVED) ok = leave(follower, path, 0);
    if (ok && change->kind == WR_CHANGE_RENAMED_FROM) ok = leave(follower, path, change->rename);
    if (ok && change->kind == WR_CHANGE_RENAMED_TO) ok = arrive(follower, path, change->rename);
    follower->is_out_of_memory |= !ok;
    follower->departures += change->kind != WR_CHANGE_ADDED;
    follower->wants_scan = true;
    wr_arena_clear(&scratch);
}

static void take_change(void *context, const wr_change *change) {
    wr_follower *follower = context;
    const wr_input *input = follower->input;
    if (change->kind == WR_CHANGES_LOST) {
        follower->has_lost_changes = true;
        follower->poll_at_us = 0;
        return;
    }
    if (change->kind == WR_CHANGE_WRITTEN) {
        for (size_t i = input->parts.count; i--;) {
            wr_trace *trace = input->parts.items[i]->trace;
            trace->is_written |= trace->watch == change->watch;
            if (trace->watch == change->watch) return;
        }
        return;
    }
    const size_t folder = find_folder(follower, change->watch);
    if (folder == follower->folders.count) return;
    if (change->kind == WR_CHANGE_WATCH_ENDED) {
        wr_follower_drop_folder(follower, folder);
    } else {
        take_change_in_folder(follower, follower->folders.items[folder].path, change);
    }
}

void wr_follower_take_changes(wr_follower *follower) {
    wr_system *system = follower->input->context->system;
    if (follower->watcher >= 0)
        system->take_changes(system, follower->watcher, take_change, follower);
}
