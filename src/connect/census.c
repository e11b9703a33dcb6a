#include "connect/census.h"

#include "base/glob.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// A folder in which names never stop changing is taken as it is after so many listings.
enum { LISTINGS_MAX = 16 };

typedef WR_ARRAY(wr_sighting *) sighting_list;

static wr_system *system_of(const wr_census *census) {
    return census->follower->input->context->system;
}

// ---- Listing

static int list_folder(wr_system *system, const char *folder, wr_arena *arena, wr_paths *paths) {
    const char *pattern = wr_glob_after(folder, "", "{*,.*}", arena);
    return pattern ? system->glob(system, pattern, arena, paths) : ENOMEM;
}

static const char *folder_of(const char *path, wr_arena *arena) {
    return wr_arena_text(arena, (wr_str){path, wr_folder_size(path, strlen(path))});
}

static bool add_folder_of(wr_census *census, const char *path, wr_paths *folders) {
    const char *folder = folder_of(path, &census->arena);
    return folder && WR_ARENA_PUSH(&census->arena, folders, folder);
}

static bool add_folders_of(wr_census *census, const char *path, wr_paths *folders) {
    const char *target;
    return add_folder_of(census, path, folders) &&
           wr_link_target(system_of(census), path, &census->arena, &target) &&
           (!target || add_folder_of(census, target, folders));
}

static bool sight(wr_census *census, const wr_paths *paths, bool is_at_path, sighting_list *all) {
    for (size_t i = 0; i < paths->count; i++) {
        wr_file_info info;
        if (system_of(census)->describe(system_of(census), paths->items[i], -1, &info) ||
            !info.regular)
            continue;
        wr_sighting *file = WR_NEW(&census->arena, wr_sighting, 1);
        if (!file || !WR_ARENA_PUSH(&census->arena, all, file)) return false;
        *file = (wr_sighting){
            .path = paths->items[i], .info = info, .is_at_path = is_at_path, .file = -1};
    }
    return true;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// A folder that may not be listed is only not searched.
static int list_all(wr_census *census, const wr_paths *known, sighting_list *all) {
    wr_paths paths = {0}, folders = {0};
    const int code = wr_follower_list(census->follower, &census->arena, &paths);
    if (code) return code;
    bool ok = sight(census, &paths, true, all);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = add_folders_of(census, paths.items[i], &folders);
    for (size_t i = 0; ok && i < known->count; i++)
        ok = add_folders_of(census, known->items[i], &folders);
    if (folders.count) qsort((void *)folders.items, folders.count, sizeof(char *), by_text);
    for (size_t i = 0; ok && i < folders.count; i++) {
        if (i && strcmp(folders.items[i], folders.items[i - 1]) == 0) continue;
        wr_follower_watch_folder_of(census->follower, folders.items[i]);
        wr_paths beside = {0};
        ok = list_folder(system_of(census), folders.items[i], &census->arena, &beside) != ENOMEM &&
             sight(census, &beside, false, all);
    }
    return ok ? 0 : ENOMEM;
}

static int by_path(const void *a, const void *b) {
    const wr_sighting *x = *(wr_sighting *const *)a, *y = *(wr_sighting *const *)b;
    const int order = strcmp(x->path, y->path);
    return order ? order : y->is_at_path - x->is_at_path;
}

static int by_inode(const void *a, const void *b) {
    const wr_sighting *x = *(wr_sighting *const *)a, *y = *(wr_sighting *const *)b;
    if (x->info.inode != y->info.inode) return x->info.inode > y->info.inode ? 1 : -1;
    return x->is_at_path != y->is_at_path ? y->is_at_path - x->is_at_path : by_path(a, b);
}

static bool make_indexes(wr_census *census, const sighting_list *all) {
    if (all->count == 0) return true;
    qsort((void *)all->items, all->count, sizeof(wr_sighting *), by_path);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (!count || strcmp(all->items[i]->path, all->items[count - 1]->path) != 0)
            all->items[count++] = all->items[i];
    }
    wr_sighting **copy = (wr_sighting **)wr_arena_copy(&census->arena, (void *)all->items,
                                                       count * sizeof(wr_sighting *));
    if (!copy) return false;
    qsort((void *)copy, count, sizeof(wr_sighting *), by_inode);
    census->by_path = (wr_sightings){all->items, count};
    census->by_inode = (wr_sightings){copy, count};
    return true;
}

wr_status wr_census_take(wr_census *census, wr_follower *follower, const wr_paths *known,
                         wr_error *err) {
    *census = (wr_census){.follower = follower, .arena = {.pool = follower->input->context->pool}};
    sighting_list all = {0};
    int code = 0;
    wr_follower_take_changes(follower);
    for (int listings = 0; listings < LISTINGS_MAX; listings++) {
        const uint64_t departures = follower->departures;
        wr_arena_clear(&census->arena);
        all = (sighting_list){0};
        code = list_all(census, known, &all);
        wr_follower_take_changes(follower);
        if (code || follower->departures == departures) break;
    }
    if (code == ENOMEM || (!code && !make_indexes(census, &all))) return wr_error_no_memory(err);
    if (code) wr_error_system(err, WR_FAILED, code, "list", follower->input->options.path);
    return code ? WR_FAILED : WR_OK;
}

static void close_file(wr_census *census, wr_sighting *file) {
    if (file->file < 0) return;
    (void)system_of(census)->close(system_of(census), file->file);
    file->file = -1;
    census->open_files--;
}

void wr_census_close(wr_census *census) {
    for (size_t i = 0; i < census->by_path.count; i++) close_file(census, census->by_path.items[i]);
    wr_arena_clear(&census->arena);
}

bool wr_census_is_out_of_date(const wr_census *census, bool counts_renames) {
    for (size_t i = 0; i < census->by_path.count; i++) {
        const wr_sighting *file = census->by_path.items[i];
        wr_file_info now;
        if (!counts_renames && !file->is_at_path) continue;
        const bool is_there =
            !system_of(census)->describe(system_of(census), file->path, -1, &now) &&
            wr_same_file(&now, &file->info);
        if (is_there ? now.size < file->info.size : counts_renames) return true;
    }
    return false;
}

// ---- Looking up

// How many paths sort before those that start so, or if `limit` is 1, are not after them.
static size_t count_before(const wr_census *census, wr_str start, int limit) {
    size_t low = 0;
    for (size_t high = census->by_path.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strncmp(census->by_path.items[middle]->path, start.data, start.size) < limit) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

wr_sightings wr_census_starting_with(const wr_census *census, wr_str start) {
    if (!census->by_path.items) return (wr_sightings){0};
    const size_t from = count_before(census, start, 0), to = count_before(census, start, 1);
    return (wr_sightings){census->by_path.items + from, to - from};
}

wr_sighting *wr_census_at(const wr_census *census, const char *path) {
    const wr_sightings found = wr_census_starting_with(census, (wr_str){path, strlen(path) + 1});
    return found.count ? found.items[0] : NULL;
}

static size_t first_with_inode(const wr_census *census, uint64_t inode) {
    size_t low = 0;
    for (size_t high = census->by_inode.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (census->by_inode.items[middle]->info.inode < inode) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

wr_sighting *wr_census_find(const wr_census *census, const wr_bookmark *bookmark) {
    const wr_sightings *all = &census->by_inode;
    for (size_t i = first_with_inode(census, bookmark->info.inode);
         i < all->count && all->items[i]->info.inode == bookmark->info.inode; i++) {
        if (wr_bookmark_is_of(bookmark, &all->items[i]->info)) return all->items[i];
    }
    return NULL;
}

wr_status wr_census_choose(wr_census *census, wr_sighting *file, const char *home, wr_error *err) {
    const wr_sightings *all = &census->by_inode;
    for (size_t i = first_with_inode(census, file->info.inode);
         i < all->count && all->items[i]->info.inode == file->info.inode; i++)
        all->items[i]->is_taken |= wr_same_file(&all->items[i]->info, &file->info);
    file->home = home;
    const int code = wr_census_open(census, file);
    wr_census_rest(census, file);
    if (!code) return WR_OK;
    wr_error_system(err, WR_FAILED, code, "read", file->path);
    return WR_FAILED;
}

wr_status wr_census_choose_next(wr_census *census, wr_sighting *file, const char *home,
                                wr_error *err) {
    WR_TRY(wr_census_choose(census, file, home, err));
    return WR_ARENA_PUSH(&census->arena, &census->chosen, file) ? WR_OK : wr_error_no_memory(err);
}

// ---- Reading

static int open_as(wr_census *census, wr_sighting *file, const char *path) {
    wr_system *system = system_of(census);
    wr_file_info now;
    int opened, code = system->describe(system, path, -1, &now);
    if (!code && !wr_same_file(&now, &file->info)) code = ENOENT;
    if (!code) code = system->open(system, path, WR_OPEN_READ, &opened);
    if (code) return code;
    file->file = opened;
    census->open_files++;
    code = system->describe(system, NULL, opened, &now);
    if (!code && (!wr_same_file(&now, &file->info) || now.born_ns != file->info.born_ns))
        code = ENOENT;
    if (code) close_file(census, file);
    return code;
}

int wr_census_open(wr_census *census, wr_sighting *file) {
    int code = file->file >= 0 ? 0 : open_as(census, file, file->path);
    if (code != ENOENT) return code;
    wr_arena scratch = {.pool = census->arena.pool};
    const char *folder = folder_of(file->path, &scratch);
    wr_paths paths = {0};
    if (!folder || list_folder(system_of(census), folder, &scratch, &paths) == ENOMEM)
        code = ENOMEM;
    for (size_t i = 0; code == ENOENT && i < paths.count; i++)
        code = open_as(census, file, paths.items[i]);
    wr_arena_clear(&scratch);
    return code;
}

void wr_census_rest(wr_census *census, wr_sighting *file) {
    if (!file->home || census->open_files > WR_OPEN_FILES_IF_ROTATED) close_file(census, file);
}

// Lends the file to a part that the follower does not know. *out is NULL if it may not be opened.
static wr_status begin_probe(wr_census *census, wr_sighting *file, const char *home,
                             wr_trace *trace, wr_part **out, wr_error *err) {
    const int code = wr_census_open(census, file);
    *out = NULL;
    if (code == EACCES) return WR_OK;
    if (code) {
        wr_error_system(err, WR_FAILED, code, "read", file->path);
        return WR_FAILED;
    }
    const wr_status status = wr_part_add(census->follower->input, home, 0, out, err);
    if (status != WR_OK) return status;
    (*out)->name = file->path;
    (*out)->info = file->info;
    (*out)->file = file->file;
    (*out)->trace = trace;
    return WR_OK;
}

static void end_probe(wr_part *part) {
    if (!part) return;
    part->file = -1;
    part->trace = NULL;
    wr_part_remove(part);
}

wr_status wr_census_check(wr_census *census, wr_sighting *file, const char *home,
                          const wr_bookmark *bookmark, bool *has_text, wr_error *err) {
    file->checked = *bookmark;
    file->goes_on = false;
    *has_text = !bookmark->offset && wr_bookmark_is_untouched(bookmark, &file->info);
    if (*has_text) return WR_OK;
    wr_trace trace = {.may_have_hole = bookmark->follows_truncation};
    wr_text_verdict verdict = WR_TEXT_DIFFERS;
    wr_part *part;
    wr_status status = begin_probe(census, file, home, &trace, &part, err);
    if (status == WR_OK && part) status = wr_bookmark_check(&file->checked, part, &verdict, err);
    end_probe(part);
    *has_text = verdict <= WR_TEXT_GOES_ON;
    file->goes_on = verdict == WR_TEXT_GOES_ON;
    if (!*has_text) wr_census_rest(census, file);
    return status == WR_BAD_ROW ? WR_OK : status;
}

wr_status wr_census_head(wr_census *census, wr_sighting *file, const char *home, wr_head *out,
                         wr_error *err) {
    wr_trace trace = {0};
    wr_part *part;
    wr_status status = begin_probe(census, file, home, &trace, &part, err);
    if (status == WR_OK && part) status = wr_trace_read_head(part, err);
    end_probe(part);
    wr_census_rest(census, file);
    *out = trace.head;
    return status;
}

wr_status wr_census_add_gap(wr_census *census, wr_error *err, const char *format, ...) {
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *copy = wr_arena_text(&census->arena, wr_str_of(message));
    return copy && WR_ARENA_PUSH(&census->arena, &census->gaps, copy) ? WR_OK
                                                                      : wr_error_no_memory(err);
}
