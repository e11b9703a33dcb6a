// A path that is not followed, but is rotated between the runs of a job that holds at its end. Its
// files are read one after another, as one partition.
#include "connect/census.h"

// A file that was put aside under another kind of name is not to be read on.
static bool shows_rotation(const wr_census *census, const wr_resumption *resumption) {
    const wr_input *input = resumption->input;
    const bool needs_anchor = resumption->saved.count == 1 && resumption->saved.items[0]->text.size;
    const wr_sighting *first = census->chosen.count ? census->chosen.items[0] : NULL;
    return first && (first->bookmark || !needs_anchor) &&
           wr_rotation_of(first->path, input->options.path, &(wr_rotation){0});
}

static wr_status add_part(const wr_resumption *resumption, const wr_sighting *file, wr_error *err) {
    wr_input *input = resumption->input;
    wr_part *part;
    WR_TRY(wr_part_add(input, input->options.path, wr_resumption_only_partition(resumption), &part,
                       err));
    part->info = file->info;
    const char *name = wr_arena_text(&part->arena, wr_str_of(file->path));
    if (!name) return wr_error_no_memory(err);
    part->name = name;
    if (!file->bookmark) return WR_OK;
    *file->bookmark = file->checked;
    file->bookmark->is_finished &= !file->goes_on;
    file->bookmark->is_unsaved = true;
    wr_bookmark_attach(file->bookmark, part);
    return WR_OK;
}

static wr_status take_up(const wr_census *census, wr_resumption *resumption, wr_error *err) {
    wr_input *input = resumption->input;
    WR_TRY(wr_census_report(census, resumption, err));
    while (input->parts.count) wr_part_remove(input->parts.items[input->parts.count - 1]);
    for (size_t i = 0; i < census->chosen.count; i++)
        WR_TRY(add_part(resumption, census->chosen.items[i], err));
    const wr_sighting *current = wr_census_at(census, input->options.path);
    if (current && !current->is_taken) WR_TRY(add_part(resumption, current, err));
    wr_resumption_forget_unfound(resumption);
    return WR_OK;
}

wr_status wr_resume_rotated(wr_resumption *resumption, bool *was_rotated, wr_error *err) {
    wr_input *input = resumption->input;
    wr_follower *idle = wr_alloc_zeroed(wr_input_budget(input), sizeof *idle);
    if (!idle) return wr_error_no_memory(err);
    idle->input = input;
    idle->watcher = -1;
    wr_census census;
    wr_status status = wr_census_find_all(&census, idle, resumption, err);
    *was_rotated = status == WR_OK && shows_rotation(&census, resumption);
    if (*was_rotated) status = take_up(&census, resumption, err);
    wr_census_close(&census);
    wr_follower_close(idle);
    return status;
}
