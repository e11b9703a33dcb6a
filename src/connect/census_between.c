// Finds the files that came to a path and were rotated away while no run was looking. Nothing is
// known of their text, so they go by their names, which outlast copying, or failing that by their
// times.
#include "connect/census.h"

#include <stdlib.h>

enum {
    COUNT_THAT_MAY_BE_A_YEAR = 1000,
    OLD_HEADS_NOTED_MAX = WR_HEADS_KEPT * 3 / 4,
};

typedef struct {
    wr_sighting *file;
    wr_rotation name;
} rotated;

typedef WR_ARRAY(rotated) rotated_files;

typedef struct {
    wr_census *census;
    const wr_succession *succession;
    wr_sighting *current; // at the path, or NULL
    wr_head current_head;
    bool has_stamp; // the anchor has one that gives an order
    wr_rotation stamp;
    bool counts_up;
    rotated_files all; // by kind and stamp
} search;

bool wr_succession_has_name(const wr_succession *succession, const char *path, wr_rotation *out) {
    return wr_rotation_of(path, succession->home, out) ||
           (succession->target && wr_rotation_of(path, succession->target, out));
}

// A file that is being compressed has two names for a while, and the plain one is whole.
static int by_stamp(const void *a, const void *b) {
    const rotated *x = a, *y = b;
    if (x->name.kind != y->name.kind) return x->name.kind > y->name.kind ? 1 : -1;
    const int order = wr_rotation_compare(&x->name, &y->name);
    return order ? order : strcmp(x->file->path, y->file->path);
}

static int by_time(const void *a, const void *b) {
    const int64_t x = ((const rotated *)a)->file->info.modified_ns,
                  y = ((const rotated *)b)->file->info.modified_ns;
    return x != y ? (x > y) - (x < y) : by_stamp(a, b);
}

static bool add_rotations_of(search *self, const char *original, bool takes_any) {
    const wr_sightings near = wr_census_starting_with(self->census, wr_without_extension(original));
    for (size_t i = 0; i < near.count; i++) {
        rotated one = {.file = near.items[i]};
        if (!wr_rotation_of(one.file->path, original, &one.name) ||
            (wr_may_be_neighbour(&one.name) && !takes_any) ||
            (self->current && wr_same_file(&one.file->info, &self->current->info)))
            continue;
        if (!WR_ARENA_PUSH(&self->census->arena, &self->all, one)) return false;
    }
    return true;
}

static bool list(search *self) {
    const wr_succession *succession = self->succession;
    const bool is_stamped =
        succession->anchor &&
        wr_succession_has_name(succession, succession->anchor->path, &self->stamp);
    const bool takes_any = succession->counts_before_extension;
    self->has_stamp = is_stamped && self->stamp.kind != WR_STAMP_OTHER;
    self->current = wr_census_at(self->census, succession->home);
    if (!add_rotations_of(self, succession->home, takes_any) ||
        (succession->target && !add_rotations_of(self, succession->target, takes_any)))
        return false;
    if (self->all.count) qsort(self->all.items, self->all.count, sizeof(rotated), by_stamp);
    return true;
}

typedef enum {
    IS_NEW,
    IS_OLD,

    // These tell nothing of their age, as the line may be a header.
    HAS_ONE_LINE,
    HAS_NO_NEW_ROW,
} age;

// A head that the file at the path has too is one that they all may have.
static wr_status check_age(search *self, wr_sighting *file, age *out, wr_error *err) {
    *out = IS_OLD;
    if (file->bookmark || file->info.modified_ns < self->succession->since_ns) return WR_OK;
    wr_head head;
    WR_TRY(wr_census_head(self->census, file, self->succession->home, &head, err));
    const bool is_common = head.size == sizeof head.text && self->current_head.size == head.size &&
                           memcmp(self->current_head.text, head.text, head.size) == 0;
    const bool is_known = !is_common && wr_follower_has_had(self->census->follower, &head);
    const bool is_short =
        head.size < sizeof head.text && !wr_has_two_lines((wr_str){head.text, head.size});
    const bool is_empty = file->info.size == 0;
    *out = is_empty || (is_short && is_known) ? HAS_NO_NEW_ROW
           : is_known                         ? IS_OLD
           : is_short                         ? HAS_ONE_LINE
                                              : IS_NEW;
    return WR_OK;
}

// Of the first counted file that has one, going by `step` from `at`.
static wr_status find_age(search *self, size_t at, size_t step, age *out, wr_error *err) {
    for (*out = HAS_NO_NEW_ROW; *out > IS_OLD && at < self->all.count; at += step) {
        if (self->all.items[at].name.kind == WR_STAMP_COUNTER)
            WR_TRY(check_age(self, self->all.items[at].file, out, err));
    }
    return WR_OK;
}

// logrotate counts up into the past, and some loggers into the future. The anchor's neighbours
// tell, or with no anchor the ends, or else the custom for such names.
static wr_status find_direction(search *self, wr_error *err) {
    const bool has_count = self->has_stamp && self->stamp.kind == WR_STAMP_COUNTER;
    size_t below = 0, up_to = 0;
    for (size_t i = 0; has_count && i < self->all.count; i++) {
        const wr_rotation *name = &self->all.items[i].name;
        below += name->kind == WR_STAMP_COUNTER && name->count < self->stamp.count;
        up_to += name->kind == WR_STAMP_COUNTER && name->count <= self->stamp.count;
    }
    age lower, higher;
    WR_TRY(find_age(self, has_count ? below - 1 : 0, has_count ? SIZE_MAX : 1, &lower, err));
    WR_TRY(find_age(self, has_count ? up_to : self->all.count - 1, has_count ? 1 : SIZE_MAX,
                    &higher, err));
    if ((lower == IS_OLD) != (higher == IS_OLD)) {
        self->counts_up = lower == IS_OLD;
    } else if (has_count && (lower == IS_NEW) != (higher == IS_NEW) &&
               self->census->follower->has_started) {
        self->counts_up = higher == IS_NEW; // the follower has the heads of all that are old
    } else {
        self->counts_up = self->all.items[0].name.is_before_extension;
    }
    return WR_OK;
}

static wr_status check_if_later(search *self, const rotated *one, bool *is_later, wr_error *err) {
    if (self->has_stamp && one->name.kind == self->stamp.kind) {
        const int order = wr_rotation_compare(&one->name, &self->stamp);
        *is_later = (one->name.kind == WR_STAMP_TIME || self->counts_up ? order > 0 : order < 0) &&
                    one->file->info.modified_ns >= self->succession->since_ns;
        return WR_OK;
    }
    age found;
    WR_TRY(check_age(self, one->file, &found, err));
    *is_later = found == IS_NEW || found == HAS_ONE_LINE;
    self->census->rowless_files += found == HAS_NO_NEW_ROW && one->file->info.size;
    return WR_OK;
}

// Counters leave none out.
static wr_status look_for_hole(search *self, const rotated_files *later, wr_error *err) {
    const bool has_count = self->has_stamp && self->stamp.kind == WR_STAMP_COUNTER;
    uint32_t least = has_count ? self->stamp.count : UINT32_MAX;
    uint32_t most = has_count ? self->stamp.count : 0;
    for (size_t i = 0; i < later->count && later->items[i].name.kind == WR_STAMP_COUNTER; i++) {
        least = WR_MIN(least, later->items[i].name.count);
        most = WR_MAX(most, later->items[i].name.count);
    }
    if (!self->counts_up && least < COUNT_THAT_MAY_BE_A_YEAR) least = WR_MIN(least, 1);
    for (size_t i = 0; i < self->all.count && least < most; i++) {
        const wr_rotation *name = &self->all.items[i].name;
        least += name->kind == WR_STAMP_COUNTER && name->count == least;
    }
    if (least >= most) return WR_OK;
    return wr_census_add_gap(self->census, err,
                             "there is a gap in %s: of the files that it was rotated to since the "
                             "checkpoint, number %" PRIu32 " is missing",
                             wr_quote(wr_str_of(self->succession->home)).text, least);
}

static void put_in_order(const search *self, rotated_files *later) {
    rotated *first = later->items, *last = first + later->count - 1;
    if (first->name.kind != last->name.kind || first->name.kind == WR_STAMP_OTHER) {
        qsort(first, later->count, sizeof(rotated), by_time);
        return;
    }
    for (; first->name.kind == WR_STAMP_COUNTER && !self->counts_up && first < last;
         first++, last--) {
        const rotated other = *first;
        *first = *last;
        *last = other;
    }
}

// Whether it is a copy of the file at the path, which has not been truncated yet.
static bool is_early_copy(search *self, wr_sighting *copy) {
    wr_system *system = self->census->follower->input->context->system;
    wr_sighting *const both[] = {copy, self->current};
    if (!self->current || copy->info.size == 0 || copy->info.size > self->current->info.size)
        return false;
    char ends[2][WR_TRACE_HEAD_BYTES];
    const size_t size = WR_MIN(copy->info.size, sizeof ends[0]);
    bool ok = true;
    for (size_t i = 0, got = 0; ok && i < 2; i++) {
        ok = !wr_census_open(self->census, both[i]) &&
             !system->read(system, both[i]->file, (int64_t)(copy->info.size - size), ends[i], size,
                           &got) &&
             got == size;
        wr_census_rest(self->census, both[i]);
    }
    return ok && memcmp(ends[0], ends[1], size) == 0;
}

static bool is_archive_of(const rotated *one, const rotated *other) {
    return wr_str_equal(wr_without_archive_extension(one->file->path),
                        wr_str_of(other->file->path));
}

wr_status wr_census_choose_between(wr_census *census, const wr_succession *succession,
                                   wr_error *err) {
    search self = {.census = census, .succession = succession};
    if (!list(&self)) return wr_error_no_memory(err);
    if (self.all.count == 0) return WR_OK;
    if (self.current)
        WR_TRY(wr_census_head(census, self.current, succession->home, &self.current_head, err));
    WR_TRY(find_direction(&self, err));
    rotated_files later = {0};
    for (size_t i = 0; i < self.all.count; i++) {
        const rotated *one = &self.all.items[i];
        bool is_later = false;
        if (!one->file->is_taken && !(i && is_archive_of(one, one - 1)) &&
            !(succession->is_new && one->file->is_at_path))
            WR_TRY(check_if_later(&self, one, &is_later, err));
        if (is_later && !WR_ARENA_PUSH(&census->arena, &later, *one))
            return wr_error_no_memory(err);
    }
    WR_TRY(look_for_hole(&self, &later, err));
    if (later.count == 0) return WR_OK;
    put_in_order(&self, &later);
    if (!succession->is_replaced && is_early_copy(&self, later.items[later.count - 1].file)) {
        later.count--;
        census->rowless_files++;
    }
    for (size_t i = 0; i < later.count; i++) {
        wr_sighting *file = later.items[i].file;
        if (!file->is_taken) WR_TRY(wr_census_choose_next(census, file, succession->home, err));
    }
    return WR_OK;
}

// ---- Before the first checkpoint

static wr_status note_old_files(wr_census *census, wr_error *err) {
    wr_follower *follower = census->follower;
    const wr_input *input = follower->input;
    search self = {.census = census};
    bool ok = input->is_glob || add_rotations_of(&self, input->options.path, true);
    for (size_t i = 0; ok && i < input->parts.count; i++) {
        const wr_trace *trace = input->parts.items[i]->trace;
        ok = (!input->is_glob || add_rotations_of(&self, trace->home, true)) &&
             (!trace->target || add_rotations_of(&self, trace->target, true));
    }
    if (!ok) return wr_error_no_memory(err);
    if (self.all.count) qsort(self.all.items, self.all.count, sizeof(rotated), by_time);
    for (size_t i = self.all.count - WR_MIN(self.all.count, OLD_HEADS_NOTED_MAX);
         i < self.all.count; i++) {
        wr_sighting *file = self.all.items[i].file;
        if (file->is_at_path || wr_follower_find(follower, &file->info)) continue;
        wr_head head;
        const wr_status status = wr_census_head(census, file, file->path, &head, err);
        if (status == WR_NO_MEMORY) return status;
        if (status == WR_OK) wr_follower_keep_former_head(follower, &head);
    }
    return WR_OK;
}

wr_status wr_follower_note_old_files(wr_follower *follower, wr_error *err) {
    wr_census census;
    wr_status status = wr_census_take(&census, follower, &(wr_paths){0}, err);
    if (status == WR_OK) status = note_old_files(&census, err);
    wr_census_close(&census);
    return status;
}
