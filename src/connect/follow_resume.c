// Gives a follower the files that a census has chosen, as if it had been there to see them come.
#include "connect/census.h"

static wr_status adopt(wr_census *census, wr_sighting *file, wr_error *err) {
    wr_follower *follower = census->follower;
    const int descriptor = file->file;
    file->file = -1;
    wr_part *part;
    WR_TRY(
        wr_follower_adopt(follower, descriptor, &file->info, file->home, file->path, &part, err));
    part->trace->is_at_path = file->is_at_path;
    wr_bookmark *bookmark = file->bookmark;
    if (!bookmark) return WR_OK;
    const bool is_as_saved = wr_bookmark_is_untouched(bookmark, &file->info);
    *bookmark = file->checked;
    bookmark->is_unsaved |= !is_as_saved || bookmark->is_finished;
    bookmark->is_finished = false;
    if (!follower->input->is_glob) bookmark->partition = 0;
    part->trace->follows_truncation = part->trace->may_have_hole = bookmark->follows_truncation;
    wr_bookmark_attach(bookmark, part);
    return WR_OK;
}

static void tell_of(const wr_census *census, const wr_sighting *file) {
    const wr_connect_context *context = census->follower->input->context;
    const wr_quoted home = wr_quote(wr_str_of(file->home)), path = wr_quote(wr_str_of(file->path));
    if (!file->bookmark && strcmp(file->path, file->home) == 0) return;
    if (!file->bookmark) {
        wr_notify(context, WR_NOTE, "%s was rotated from %s, and is read in its turn.", path.text,
                  home.text);
    } else if (strcmp(file->path, file->bookmark->name) != 0 && !file->bookmark->has_left) {
        wr_notify(context, WR_NOTE, "What was being read at %s is now %s, and is read on there.",
                  home.text, path.text);
    }
}

wr_status wr_census_report(const wr_census *census, const wr_resumption *resumption,
                           wr_error *err) {
    for (size_t i = 0; i < census->gaps.count; i++) {
        wr_error_set(err, WR_FAILED, "%s", census->gaps.items[i]);
        WR_TRY(wr_resumption_refuse(resumption, "Put what is missing back beside it",
                                    "goes on with the files that are there", err));
    }
    if (census->gone_count) {
        wr_notify(
            resumption->input->context, WR_NOTE, "%s%s had been read to the end, and %s gone.",
            wr_quote(wr_str_of(census->gone)).text, census->gone_count > 1 ? " and others" : "",
            census->gone_count > 1 ? "are" : "is");
    }
    for (size_t i = 0; i < census->chosen.count; i++) tell_of(census, census->chosen.items[i]);
    return WR_OK;
}

// The follower knows the archives of its latest files by their heads, but keeps only so many.
static wr_status pass_over_archives(wr_census *census, const char *home, int64_t saved_at_ns,
                                    wr_error *err) {
    wr_follower *follower = census->follower;
    const wr_sightings near = wr_census_starting_with(census, wr_without_extension(home));
    for (size_t i = 0; i < near.count; i++) {
        wr_sighting *file = near.items[i];
        wr_rotation name;
        if (!file->is_at_path || file->is_taken || !wr_rotation_of(file->path, home, &name))
            continue;
        wr_head head;
        WR_TRY(wr_census_head(census, file, home, &head, err));
        const bool may_be_forgotten =
            follower->former_count >= WR_HEADS_KEPT && file->info.modified_ns < saved_at_ns &&
            (!name.is_before_extension || wr_is_named_as_archive(file->path));
        file->is_taken = may_be_forgotten || wr_follower_has_had(follower, &head);
        if (file->is_taken)
            WR_TRY(wr_follower_pass_over(follower, file->path, &file->info, 0, err));
    }
    return WR_OK;
}

// A scan tells copies from new files by the heads of those that it knows.
static wr_status prepare_for_scan(wr_census *census, const wr_resumption *resumption,
                                  wr_error *err) {
    const wr_input *input = resumption->input;
    bool has_others = false;
    for (size_t i = 0; input->is_glob && i < census->by_path.count; i++)
        has_others |= census->by_path.items[i]->is_at_path && !census->by_path.items[i]->is_taken;
    for (size_t i = 0; has_others && i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        const bool was_open = part->file >= 0;
        if (!part->trace->may_have_hole && wr_part_try_open(part) == 0)
            WR_TRY(wr_trace_read_head(part, err));
        if (!was_open) wr_part_close(part);
    }
    for (size_t i = 0; has_others && i < resumption->saved.count; i++) {
        WR_TRY(pass_over_archives(census, resumption->saved.items[i]->home,
                                  wr_resumption_saved_at_ns(resumption), err));
    }
    return WR_OK;
}

static void note_truncation(const wr_input *input, const char *home) {
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (strcmp(part->trace->home, home) != 0) continue;
        part->is_cut_short = part->trace->has_successor && !part->trace->is_at_path;
        if (!part->bookmark) part->trace->follows_truncation = part->trace->may_have_hole = true;
    }
}

// A path keeps its watermark and its count of rows, although none of its files has a place.
static void keep_partition(const wr_input *input, const wr_bookmark *former) {
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (strcmp(part->trace->home, former->home) != 0) continue;
        if (part->bookmark) return;
        part->partition = former->partition;
    }
}

// So that a last line with no line end comes before the rows of the next file.
static wr_status end_if_abandoned(wr_part *part, wr_error *err) {
    wr_follower *follower = part->input->follower;
    wr_system *system = part->input->context->system;
    wr_trace *trace = part->trace;
    const int64_t still_us = system->wall_clock_us(system) - part->info.modified_ns / 1000;
    const bool is_done = wr_is_named_as_archive(part->name) || part->is_cut_short ||
                         (still_us >= WR_LINGER_US && !trace->is_at_path);
    if (!is_done || part->file < 0 || !trace->has_successor ||
        !wr_trace_has_written_successor(part))
        return WR_OK;
    if (trace->is_at_path) WR_TRY(wr_follower_pass_over(follower, part->name, &part->info, 0, err));
    trace->is_over = true;
    trace->is_at_path = false;
    return WR_OK;
}

static wr_status hand_over(wr_census *census, const wr_resumption *resumption, wr_error *err) {
    wr_follower *follower = census->follower;
    const wr_input *input = follower->input;
    follower->partitions = resumption->next_partition;
    for (size_t i = 0; i < census->chosen.count; i++)
        WR_TRY(adopt(census, census->chosen.items[i], err));
    WR_TRY(prepare_for_scan(census, resumption, err));
    follower->poll_at_us = 0;
    WR_TRY(wr_follower_look(follower, err));
    for (size_t i = 0; input->is_glob && i < resumption->saved.count; i++) {
        const wr_bookmark *former = resumption->saved.items[i];
        if (!former->part && !former->is_finished && !former->is_pipe)
            keep_partition(input, former);
    }
    for (size_t i = 0; i < census->truncated.count; i++)
        note_truncation(input, census->truncated.items[i]);
    for (size_t i = 0; i < input->parts.count; i++)
        WR_TRY(end_if_abandoned(input->parts.items[i], err));
    return WR_OK;
}

wr_status wr_follower_resume(wr_resumption *resumption, wr_error *err) {
    wr_input *input = resumption->input;
    while (input->parts.count) wr_part_remove(input->parts.items[input->parts.count - 1]);
    wr_census census;
    wr_status status = wr_census_find_all(&census, input->follower, resumption, err);
    if (status == WR_OK) status = wr_census_report(&census, resumption, err);
    if (status == WR_OK) status = hand_over(&census, resumption, err);
    wr_census_close(&census);
    if (status == WR_OK) wr_resumption_forget_unfound(resumption);
    return status;
}
