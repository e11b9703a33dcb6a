// Finds followed files again after a pause in which they may have been rotated. A file that had
// been read from is known by its text, and is looked for by its identity, by its name, and then
// among the names that rotation gives. The files that came after it are read from their starts.
#include "connect/census.h"

#include <stdlib.h>

enum {
    // A rotation that is under way can look like a gap.
    SETTLING_US = 50 * 1000,
    ATTEMPTS_MAX = 20,
};

typedef struct {
    const char *home;
    wr_bookmark *bookmark;
    wr_sighting *file; // where it is now, or NULL
} sought;

typedef struct {
    const wr_resumption *resumption;
    wr_follower *follower;
    wr_census *census;
    WR_ARRAY(sought) all; // by home, and then in the order of coming
    wr_paths known;       // where they were
} finder;

static int by_home(const void *a, const void *b) {
    const sought *x = a, *y = b;
    const int order = strcmp(x->home, y->home);
    return order ? order : x->bookmark->number > y->bookmark->number ? 1 : -1;
}

static bool list_sought(finder *self) {
    const wr_resumption *resumption = self->resumption;
    const wr_input *input = resumption->input;
    size_t first = 0; // of a single path's finished files, only the latest matters
    for (size_t i = 0; !input->is_glob && i < resumption->saved.count; i++) {
        const wr_bookmark *bookmark = resumption->saved.items[i];
        if (bookmark->text.size) first = i;
        if (!bookmark->is_finished) break;
    }
    for (size_t i = 0; i < resumption->saved.count; i++) {
        wr_bookmark *bookmark = resumption->saved.items[i];
        if (bookmark->is_pipe || (bookmark->has_departed && input->is_glob) || i < first) continue;
        const sought one = {input->is_glob ? bookmark->home : input->options.path, bookmark, NULL};
        if (!WR_ARENA_PUSH(resumption->scratch, &self->all, one) ||
            !WR_ARENA_PUSH(resumption->scratch, &self->known, one.home) ||
            (bookmark->name != bookmark->home &&
             !WR_ARENA_PUSH(resumption->scratch, &self->known, bookmark->name)))
            return false;
    }
    if (self->all.count) qsort(self->all.items, self->all.count, sizeof(sought), by_home);
    return true;
}

// ---- Files that had been read from

static wr_status try_file(finder *self, sought *one, wr_sighting *file, wr_error *err) {
    if (one->file || !file || file->is_taken) return WR_OK;
    bool has_text;
    WR_TRY(wr_census_check(self->census, file, one->home, one->bookmark, &has_text, err));
    if (!has_text) return WR_OK;
    one->file = file;
    file->bookmark = one->bookmark;
    return wr_census_choose(self->census, file, one->home, err);
}

static wr_status try_identity(finder *self, sought *one, wr_error *err) {
    return try_file(self, one, wr_census_find(self->census, one->bookmark), err);
}

static wr_status try_name(finder *self, sought *one, wr_error *err) {
    wr_sighting *file = wr_census_at(self->census, one->bookmark->name);
    if (file && wr_bookmark_is_of(one->bookmark, &file->info)) return WR_OK; // has been tried
    return try_file(self, one, file, err);
}

// A backup, or within a glob what a later rotation has made of a file that was already rotated.
static bool may_be_copy(const wr_sighting *file, const sought *one, const char *original) {
    return wr_name_extends(file->path, original) ||
           wr_name_extends(file->path, one->bookmark->name) ||
           (file->is_at_path &&
            (wr_is_named_as_archive(file->path) || file->info.size == one->bookmark->info.size));
}

// A file that was last written before the one sought may start alike, but is tried last.
static wr_status try_relatives_of(finder *self, sought *one, const char *original, wr_error *err) {
    const wr_sightings near = wr_census_starting_with(self->census, wr_path_stem(original));
    for (int turn = 0; turn < 4; turn++) {
        for (size_t i = 0; !one->file && i < near.count; i++) {
            wr_sighting *file = near.items[i];
            if (file->is_taken) continue;
            const bool is_rotated = wr_rotation_of(file->path, original, &(wr_rotation){0});
            const bool is_older = file->info.modified_ns < one->bookmark->info.modified_ns;
            if (turn == 2 * is_older + !is_rotated &&
                (is_rotated || may_be_copy(file, one, original)))
                WR_TRY(try_file(self, one, file, err));
        }
    }
    return WR_OK;
}

static wr_status find_target(finder *self, const char *home, const char **target, wr_error *err) {
    wr_system *system = self->resumption->input->context->system;
    return wr_link_target(system, home, &self->census->arena, target) ? WR_OK
                                                                      : wr_error_no_memory(err);
}

static wr_status try_relatives(finder *self, sought *one, wr_error *err) {
    const char *target;
    WR_TRY(find_target(self, one->home, &target, err));
    WR_TRY(try_relatives_of(self, one, one->home, err));
    if (target) WR_TRY(try_relatives_of(self, one, target, err));
    const char *name = one->bookmark->name;
    return strcmp(name, one->home) == 0 ? WR_OK : try_relatives_of(self, one, name, err);
}

// ---- Each path's files

// A file that had given no row is found as a new one is, unless it has a name of another kind.
static wr_status choose_unread(finder *self, sought *one, const wr_succession *succession,
                               wr_error *err) {
    wr_sighting *file = wr_census_find(self->census, one->bookmark);
    if (!file || file->is_taken || strcmp(file->path, one->home) == 0 ||
        wr_succession_has_name(succession, file->path, &(wr_rotation){0}))
        return WR_OK;
    return wr_census_choose_next(self->census, file, one->home, err);
}

static bool has_count_before_extension(const finder *self, const sought *one,
                                       const wr_succession *succession) {
    const wr_sighting *file = one->file ? one->file : wr_census_find(self->census, one->bookmark);
    wr_rotation name;
    return wr_succession_has_name(succession, file ? file->path : one->bookmark->name, &name) &&
           wr_may_be_neighbour(&name);
}

static wr_succession describe_succession(const finder *self, const sought *files, size_t count) {
    wr_succession succession = {.home = files->home, .since_ns = INT64_MAX};
    const wr_sighting *current = wr_census_at(self->census, files->home);
    for (const sought *one = files; one < files + count; one++) {
        const wr_bookmark *bookmark = one->bookmark;
        if (bookmark->text.size) succession.since_ns = INT64_MAX;
        succession.since_ns = WR_MIN(succession.since_ns, bookmark->info.modified_ns);
        succession.is_replaced = bookmark->text.size > 0;
        if (one->file) {
            succession.anchor = one->file;
            succession.since_ns = WR_MIN(succession.since_ns, one->file->info.modified_ns);
        }
        const bool is_same = current && wr_bookmark_is_of(bookmark, &current->info);
        succession.was_truncated |=
            bookmark->text.size ? is_same && one->file != current : bookmark->follows_truncation;
        succession.stays = is_same;
    }
    return succession;
}

// Of the files that were yet to be read, only their number and sizes are known.
static wr_status report_unread(finder *self, const sought *files, size_t count, size_t found,
                               wr_error *err) {
    size_t expected = 0;
    for (size_t i = count; i-- && !files[i].bookmark->text.size;) {
        const wr_bookmark *bookmark = files[i].bookmark;
        expected += bookmark->info.size && !bookmark->is_caught_up && !bookmark->is_finished;
    }
    const wr_bookmark *latest = files[count - 1].bookmark;
    const wr_sighting *current = wr_census_at(self->census, files->home);
    found += current && !current->bookmark && current->info.size >= latest->info.size;
    if (found >= expected) return WR_OK;
    return wr_census_add_gap(self->census, err,
                             "there is a gap in %s: a file there had rows that were yet to be "
                             "read, and is gone or has been truncated",
                             wr_quote(wr_str_of(files->home)).text);
}

static wr_status choose_succession(finder *self, sought *files, size_t count, wr_error *err) {
    wr_census *census = self->census;
    wr_succession succession = describe_succession(self, files, count);
    wr_sighting *current = wr_census_at(census, files->home);
    for (sought *one = files; one < files + count; one++) {
        if (one->file && !WR_ARENA_PUSH(&census->arena, &census->chosen, one->file))
            return wr_error_no_memory(err);
    }
    if (current && succession.anchor == current) return WR_OK;
    WR_TRY(find_target(self, files->home, &succession.target, err));
    const size_t before = census->chosen.count;
    for (sought *one = files; one < files + count; one++) {
        succession.counts_before_extension |= has_count_before_extension(self, one, &succession);
        if (!one->bookmark->text.size) WR_TRY(choose_unread(self, one, &succession, err));
    }
    census->rowless_files = 0;
    WR_TRY(wr_census_choose_between(census, &succession, err));
    WR_TRY(report_unread(self, files, count, census->chosen.count - before + census->rowless_files,
                         err));
    const bool was_copied = succession.stays && census->chosen.count > before;
    if ((succession.was_truncated || was_copied) &&
        !WR_ARENA_PUSH(&census->arena, &census->truncated, files->home))
        return wr_error_no_memory(err);
    return current && succession.stays && !current->is_taken
               ? wr_census_choose_next(census, current, files->home, err)
               : WR_OK;
}

static int has_home(const void *home, const void *one) {
    return strcmp(home, ((const sought *)one)->home);
}

static wr_status choose_for_new_home(finder *self, const char *home, wr_error *err) {
    if (self->all.count &&
        bsearch(home, self->all.items, self->all.count, sizeof(sought), has_home))
        return WR_OK;
    wr_succession succession = {
        .home = home, .since_ns = wr_resumption_saved_at_ns(self->resumption), .is_new = true};
    WR_TRY(find_target(self, home, &succession.target, err));
    return wr_census_choose_between(self->census, &succession, err);
}

// ---- Files that were not found

// A glob's files may be cleared away once they have been read. A path that has been rotated is one
// that was still being written.
static bool is_missed(const finder *self, const sought *one) {
    const wr_bookmark *bookmark = one->bookmark;
    if (!bookmark->is_caught_up && !bookmark->is_finished) return true;
    const bool is_last = one + 1 == self->all.items + self->all.count;
    if (bookmark->has_left || (!self->resumption->input->is_glob && !is_last)) return false;
    if (!self->resumption->input->is_glob) return true;
    const wr_sighting *current = wr_census_at(self->census, one->home);
    if (!current || current->bookmark) return false;
    for (const sought *other = self->all.items; other < self->all.items + self->all.count;
         other++) {
        if (wr_rotation_of(one->home, other->home, &(wr_rotation){0})) return false;
    }
    return true;
}

static wr_status report_missing(finder *self, sought *one, wr_error *err) {
    if (!is_missed(self, one)) {
        if (self->census->gone_count++ == 0) self->census->gone = one->bookmark->name;
        return WR_OK;
    }
    const bool is_there = wr_census_find(self->census, one->bookmark) != NULL;
    return wr_census_add_gap(
        self->census, err, "there is a gap in %s: %s was read up to line %" PRIu64 ", and %s",
        wr_quote(wr_str_of(one->home)).text,
        strcmp(one->bookmark->name, one->home) ? wr_quote(wr_str_of(one->bookmark->name)).text
                                               : "the file there",
        WR_MAX(one->bookmark->line, 2) - 1,
        is_there ? "has since been truncated or changed, with no copy of it left beside it"
                 : "is gone, with no rotated file beside it that has those lines");
}

// ---- All of it

typedef wr_status bookmark_step(finder *self, sought *one, wr_error *err);

static wr_status for_each_unfound(finder *self, bookmark_step *step, wr_error *err) {
    for (size_t i = 0; i < self->all.count; i++) {
        sought *one = &self->all.items[i];
        if (!one->file && one->bookmark->text.size) WR_TRY(step(self, one, err));
    }
    return WR_OK;
}

static wr_status choose_successions(finder *self, wr_error *err) {
    sought *all = self->all.items;
    for (size_t from = 0, to = 0; from < self->all.count; from = to) {
        while (to < self->all.count && strcmp(all[to].home, all[from].home) == 0) to++;
        WR_TRY(choose_succession(self, all + from, to - from, err));
    }
    return WR_OK;
}

static wr_status choose(finder *self, wr_error *err) {
    const wr_input *input = self->resumption->input;
    for (size_t i = 0; i < self->all.count; i++) self->all.items[i].file = NULL;
    WR_TRY(wr_census_take(self->census, self->follower, &self->known, err));
    self->follower->strays.count = 0; // the census has them
    WR_TRY(for_each_unfound(self, try_identity, err));
    WR_TRY(for_each_unfound(self, try_name, err));
    WR_TRY(for_each_unfound(self, try_relatives, err));
    WR_TRY(for_each_unfound(self, report_missing, err));
    WR_TRY(choose_successions(self, err));
    if (!input->is_glob) return choose_for_new_home(self, input->options.path, err);
    for (size_t i = 0; i < self->census->by_path.count; i++) {
        const wr_sighting *file = self->census->by_path.items[i];
        if (file->is_at_path && !file->is_taken) WR_TRY(choose_for_new_home(self, file->path, err));
    }
    return WR_OK;
}

static wr_status choose_once_settled(finder *self, wr_error *err) {
    wr_system *system = self->resumption->input->context->system;
    for (int attempt = 1;; attempt++) {
        const wr_status status = choose(self, err);
        if (attempt == ATTEMPTS_MAX || (status != WR_OK && status != WR_FAILED)) return status;
        const bool falls_short = status != WR_OK || self->census->gaps.count;
        if (falls_short) system->wait(system, NULL, NULL, 0, SETTLING_US);
        if (!wr_census_is_out_of_date(self->census, falls_short)) return status;
        wr_census_close(self->census);
    }
}

wr_status wr_census_find_all(wr_census *census, wr_follower *follower,
                             const wr_resumption *resumption, wr_error *err) {
    *census = (wr_census){0};
    finder self = {.resumption = resumption, .follower = follower, .census = census};
    return list_sought(&self) ? choose_once_settled(&self, err) : wr_error_no_memory(err);
}
