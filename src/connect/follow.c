// Looks for new files, and decides when to measure the known ones.
#include "connect/follow.h"

#include <errno.h>
#include <stdlib.h>

enum {
    POLL_US = 250 * 1000,
    FORGOTTEN_AFTER_US = 60 * 1000 * 1000,
    STRAY_PATIENCE_US = 100 * 1000, // for the report of where it went next

    // A large glob is scanned less often, so that scanning takes at most this part of the time.
    POLL_COST_FACTOR = 50,
    SCAN_COST_FACTOR = 4,
};

static wr_system *system_of(const wr_follower *follower) {
    return follower->input->context->system;
}

static int64_t clock_us(const wr_follower *follower) {
    return system_of(follower)->steady_clock_us(system_of(follower));
}

int wr_follower_list(const wr_follower *follower, wr_arena *arena, wr_paths *paths) {
    const wr_input *input = follower->input;
    if (input->is_glob)
        return system_of(follower)->glob(system_of(follower), input->options.path, arena, paths);
    return WR_ARENA_PUSH(arena, paths, input->options.path) ? 0 : ENOMEM;
}

// Returns EAGAIN if names have changed meanwhile, since it may then have opened another file.
static int open_by_name(wr_follower *follower, const char *name, int *file, wr_file_info *info) {
    wr_system *system = system_of(follower);
    const uint64_t departures = follower->departures;
    int code = system->open(system, name, WR_OPEN_READ, file);
    const bool is_open = code == 0;
    if (is_open) code = system->describe(system, NULL, *file, info);
    wr_follower_take_changes(follower);
    if (follower->departures != departures) code = EAGAIN;
    if (is_open && code) (void)system->close(system, *file);
    return code;
}

static wr_passed_over *find_passed_over(const wr_follower *follower, const wr_file_info *file) {
    for (size_t i = 0; i < follower->passed_over.count; i++) {
        wr_passed_over *entry = &follower->passed_over.items[i];
        if (wr_same_file(&entry->info, file) && entry->info.born_ns == file->born_ns) return entry;
    }
    return NULL;
}

// ---- Files that have been rotated unseen

static wr_status adopt_stray(wr_follower *follower, const wr_stray *stray, int file,
                             const wr_file_info *info, wr_error *err) {
    wr_part *part = wr_follower_find(follower, info);
    const wr_passed_over *passed = find_passed_over(follower, info);
    if (!part && info->regular && !(passed && passed->is_copy)) {
        WR_TRY(wr_follower_adopt(follower, file, info, stray->home, stray->name, &part, err));
        part->trace->is_at_path = false;
        follower->wants_scan = true;
        if (follower->input->open_files > WR_OPEN_FILES_IF_GROWING) wr_part_close(part);
        return WR_OK;
    }
    (void)system_of(follower)->close(system_of(follower), file);
    return !part || wr_trace_rename(part, stray->name) ? WR_OK : wr_error_no_memory(err);
}

static wr_status adopt_strays(wr_follower *follower, wr_error *err) {
    while (follower->strays.count && clock_us(follower) - follower->now_us < POLL_US) {
        const wr_stray stray = follower->strays.items[0];
        int file;
        wr_file_info info;
        const int code = stray.name ? open_by_name(follower, stray.name, &file, &info) : ENOENT;
        if (code == EAGAIN) continue;
        if (code && follower->now_us - stray.left_us < STRAY_PATIENCE_US) return WR_OK;
        if (code) {
            wr_follower_warn_of_lost(follower, stray.home);
        } else {
            WR_TRY(adopt_stray(follower, &stray, file, &info, err));
        }
        wr_follower_drop_stray(follower, 0);
    }
    if (follower->strays.count == 0) wr_arena_clear(&follower->stray_names);
    return WR_OK;
}

// ---- Scanning

wr_status wr_follower_pass_over(wr_follower *follower, const char *path, const wr_file_info *info,
                                int code, wr_error *err) {
    const wr_passed_over entry = {*info, follower->now_us, .is_copy = code == 0};
    wr_passed_over *known = find_passed_over(follower, info);
    if (known) {
        *known = entry;
        return WR_OK;
    }
    const wr_connect_context *context = follower->input->context;
    if (code) {
        wr_error_system(err, WR_FAILED, code, "read", path);
        if (!follower->has_started) return WR_FAILED;
        wr_notify(context, WR_WARNING, "Weir %s. It will keep trying.", err->message);
    }
    return WR_ARRAY_PUSH(wr_input_budget(follower->input), &follower->passed_over, entry)
               ? WR_OK
               : wr_error_no_memory(err);
}

static wr_status consider(wr_follower *follower, const char *path, wr_file_info info,
                          wr_error *err) {
    wr_passed_over *passed = find_passed_over(follower, &info);
    if (passed) passed->seen_us = follower->now_us;
    if (passed && passed->is_copy && passed->info.size == info.size) return WR_OK;

    wr_follower_watch_folder_of(follower, path);
    const wr_file_info described = info;
    int file, code = follower->strays.count ? EAGAIN : open_by_name(follower, path, &file, &info);
    if (!code && !wr_same_file(&info, &described)) {
        (void)system_of(follower)->close(system_of(follower), file);
        code = EAGAIN;
    }
    follower->wants_scan |= code == EAGAIN;
    if (code == EAGAIN || code == ENOENT) return WR_OK;
    if (code) return wr_follower_pass_over(follower, path, &info, code, err);

    wr_part *part;
    WR_TRY(wr_follower_adopt(follower, file, &info, path, path, &part, err));
    const wr_likeness likeness =
        follower->has_started ? wr_follower_compare(follower, part) : WR_ORIGINAL;
    if (likeness == WR_ORIGINAL) {
        wr_follower_warn_of_repeat(follower, part);
        // Or else the next file that resembles it would have to wait until it has been read.
        if (follower->has_started) WR_TRY(wr_trace_read_head(part, err));
        wr_part_rest(part);
        return WR_OK;
    }
    wr_part_remove(part);
    if (likeness == WR_TOO_SOON_TO_TELL) return WR_OK;
    if (!passed) wr_follower_tell_of_copy(follower, path, likeness);
    return wr_follower_pass_over(follower, path, &info, 0, err);
}

static int compare_inodes(const void *a, const void *b) {
    const uint64_t x = (*(wr_part *const *)a)->info.inode, y = (*(wr_part *const *)b)->info.inode;
    return (x > y) - (x < y);
}

static wr_part *find_among(wr_part *const *sorted, size_t count, const wr_file_info *file) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (sorted[middle]->info.inode < file->inode) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < count && sorted[low]->info.inode == file->inode; low++) {
        if (wr_trace_is_of(sorted[low], file)) return sorted[low];
    }
    return NULL;
}

// A scan can miss a file that is being renamed.
static void forget_unseen(wr_follower *follower) {
    size_t kept = 0;
    for (size_t i = 0; i < follower->passed_over.count; i++) {
        const wr_passed_over entry = follower->passed_over.items[i];
        if (follower->now_us - entry.seen_us < FORGOTTEN_AFTER_US)
            follower->passed_over.items[kept++] = entry;
    }
    follower->passed_over.count = kept;
}

static wr_status refuse_other_kind(const char *path, const wr_file_info *info, wr_error *err) {
    wr_error_set(err, WR_FAILED, "what has appeared at %s is not a file",
                 wr_quote(wr_str_of(path)).text);
    if (info->pipe) wr_error_hint(err, "Make the named pipe before starting Weir.");
    return WR_FAILED;
}

static wr_status scan_paths(wr_follower *follower, const wr_paths *paths, wr_arena *scratch,
                            wr_error *err) {
    const wr_input *input = follower->input;
    const size_t known = input->parts.count;
    wr_part **sorted =
        (wr_part **)wr_arena_copy(scratch, (void *)input->parts.items, known * sizeof(wr_part *));
    if (!sorted) return wr_error_no_memory(err);
    qsort((void *)sorted, known, sizeof(wr_part *), compare_inodes);
    for (size_t i = 0; i < known; i++) sorted[i]->trace->is_at_path = false;

    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        wr_file_info info;
        if (system_of(follower)->describe(system_of(follower), path, -1, &info)) continue;
        if (!info.regular && !input->is_glob) return refuse_other_kind(path, &info, err);
        if (!info.regular) continue;
        wr_part *part = find_among(sorted, known, &info);
        if (!part) part = wr_follower_find(follower, &info); // added under another name just now
        if (!part) {
            WR_TRY(consider(follower, path, info, err));
        } else if (!part->trace->is_at_path) {
            part->trace->is_at_path = true;
            if (!wr_trace_rename(part, path)) return wr_error_no_memory(err);
        }
    }
    forget_unseen(follower);
    return WR_OK;
}

static wr_status scan(wr_follower *follower, wr_error *err) {
    const char *pattern = follower->input->options.path;
    wr_arena scratch = {.pool = follower->input->context->pool};
    wr_paths paths = {0};
    follower->wants_scan = false;
    wr_follower_watch_folder_of(follower, pattern);
    const int code = wr_follower_list(follower, &scratch, &paths);
    wr_status status = WR_OK;
    if (code == ENOMEM) {
        status = wr_error_no_memory(err);
    } else if (code) {
        status = WR_FAILED;
        wr_error_system(err, status, code, "list", pattern);
    } else {
        status = scan_paths(follower, &paths, &scratch, err);
    }
    wr_arena_clear(&scratch);
    return status;
}

// ---- Looking

// Newest first (F2). Measuring may add a part, which is then up to date.
static wr_status measure(wr_follower *follower, bool all, wr_error *err) {
    const wr_input *input = follower->input;
    for (size_t i = input->parts.count; i--;) {
        wr_part *part = input->parts.items[i];
        const wr_trace *trace = part->trace;
        if (all || trace->is_written ||
            (trace->has_successor && (part->file >= 0 || !wr_trace_is_still(part))))
            WR_TRY(wr_trace_measure(part, err));
    }
    return WR_OK;
}

wr_status wr_follower_look(wr_follower *follower, wr_error *err) {
    const wr_input *input = follower->input;
    follower->now_us = clock_us(follower);
    wr_follower_take_changes(follower);
    const bool polls = follower->now_us >= follower->poll_at_us;
    const bool scans = polls || (follower->wants_scan && follower->now_us >= follower->scan_at_us);

    // Truncations first, so that the scan finds their copies already known.
    WR_TRY(measure(follower, polls, err));
    const size_t known = input->parts.count;
    WR_TRY(adopt_strays(follower, err));
    if (scans) WR_TRY(scan(follower, err));
    if (input->parts.count > known) WR_TRY(measure(follower, false, err));
    for (size_t i = 0; scans && i < input->parts.count; i++)
        wr_trace_end_if_left(input->parts.items[i]);

    const int64_t after_us = clock_us(follower), cost_us = after_us - follower->now_us;
    if (scans) follower->scan_at_us = after_us + SCAN_COST_FACTOR * cost_us;
    if (polls) {
        const int64_t paths = (int64_t)input->parts.count;
        // A pause of the whole process is not a cost of scanning.
        const int64_t fair_us = WR_MIN(POLL_COST_FACTOR * cost_us, paths * 1000);
        follower->poll_at_us = after_us + WR_MAX(POLL_US, fair_us);
    }
    return follower->is_out_of_memory ? wr_error_no_memory(err) : WR_OK;
}

int64_t wr_follower_due_us(const wr_follower *follower) {
    int64_t due_us = WR_MIN(follower->poll_at_us, follower->now_us + POLL_US);
    if (follower->strays.count) return WR_MIN(due_us, follower->now_us + STRAY_PATIENCE_US / 10);
    return follower->wants_scan ? WR_MIN(due_us, follower->scan_at_us) : due_us;
}

wr_status wr_follower_open(wr_input *input, wr_error *err) {
    wr_follower *follower = wr_alloc_zeroed(wr_input_budget(input), sizeof *follower);
    if (!follower) return wr_error_no_memory(err);
    input->follower = follower;
    follower->input = input;
    follower->stray_names.pool = input->context->pool;
    if (system_of(follower)->open_watcher(system_of(follower), &follower->watcher))
        follower->watcher = -1;
    WR_TRY(wr_follower_look(follower, err));
    follower->has_started = true;
    return WR_OK;
}

void wr_follower_close(wr_follower *follower) {
    if (!follower) return;
    wr_budget *budget = wr_input_budget(follower->input);
    if (follower->watcher >= 0)
        (void)system_of(follower)->close(system_of(follower), follower->watcher);
    while (follower->folders.count) wr_follower_drop_folder(follower, 0);
    WR_ARRAY_FREE(budget, &follower->folders);
    WR_ARRAY_FREE(budget, &follower->strays);
    WR_ARRAY_FREE(budget, &follower->passed_over);
    wr_arena_clear(&follower->stray_names);
    wr_free(budget, follower, sizeof *follower);
}

bool wr_follower_matches(const wr_follower *follower, const wr_file_info *file) {
    wr_arena scratch = {.pool = follower->input->context->pool};
    wr_paths paths = {0};
    bool matches = false;
    (void)wr_follower_list(follower, &scratch, &paths); // a failure stops the next scan
    for (size_t i = 0; !matches && i < paths.count; i++) {
        wr_file_info info;
        matches = !system_of(follower)->describe(system_of(follower), paths.items[i], -1, &info) &&
                  wr_same_file(&info, file);
    }
    wr_arena_clear(&scratch);
    return matches;
}
