// Settles how a segment's text is laid out, and tells the user what was assumed.
#include "connect/bookmark.h"
#include "connect/follow.h"
#include "format/punctuation_survey.h"
#include "runtime/declared.h"

enum { FILES_NOTED_MAX = 3 };

void wr_shared_layout_release(wr_shared_layout *shared) {
    if (shared && --shared->users == 0) wr_arena_clear(&shared->arena);
}

// The files of a glob are mostly alike, so a few remarks stand for all.
static void remark(wr_source *source, wr_severity severity, const char *text) {
    const wr_connect_context *context = source->input->context;
    const uint32_t earlier = severity == WR_NOTE ? source->notes++ : source->warnings++;
    if (earlier < FILES_NOTED_MAX) wr_notify(context, severity, "%s", text);
    if (earlier == FILES_NOTED_MAX) {
        wr_notify(context, severity, "Further %s on the files of %s are left out.",
                  severity == WR_NOTE ? "notes" : "warnings",
                  wr_quote(wr_str_of(source->input->options.path)).text);
    }
}

static void remark_and_free(wr_source *source, wr_severity severity, wr_buffer *text) {
    const char *sentences = text->size ? wr_buffer_text(text) : NULL;
    if (sentences) remark(source, severity, sentences);
    wr_buffer_free(text);
}

void wr_segment_warn_of_lines(wr_segment *segment, bool ended) {
    wr_source *source = segment->partition->source;
    wr_buffer text = {.budget = wr_input_budget(source->input)};
    wr_passed_lines_warn(&segment->passed, &segment->told, segment->part->name, &text);
    segment->told = segment->passed;
    remark_and_free(source, WR_WARNING, &text);
    if (ended && segment->ends_like_totals) wr_explain_possible_totals(segment->part->name, &text);
    remark_and_free(source, WR_WARNING, &text);
}

// Returns how much it matters. It says nothing if there is nothing to say.
static wr_severity describe_elements(const wr_decoder_facts *facts, wr_str name, wr_buffer *text) {
    const wr_str element = wr_str_of(facts->element);
    if (facts->passed_over[0]) {
        wr_buffer_printf(text,
                         "The rows of %s are its elements %s, and %s is passed over. To choose "
                         "others, set element.",
                         wr_quote(name).text, wr_quote(element).text,
                         wr_quote(wr_str_of(facts->passed_over)).text);
        return WR_NOTE;
    }
    if (facts->has_nested_rows) {
        wr_buffer_printf(text,
                         "%s has an element %s inside another. It is no row of its own, but JSON "
                         "in a column of the outer one.",
                         wr_quote(name).text, wr_quote(element).text);
    } else if (facts->instead[0]) {
        wr_buffer_printf(text,
                         "%s has no element %s, and so no rows. To read another, such as %s, set "
                         "element.",
                         wr_quote(name).text, wr_quote(element).text,
                         wr_quote(wr_str_of(facts->instead)).text);
    }
    return WR_WARNING;
}

void wr_segment_note_decoding(wr_segment *segment) {
    const wr_decoder_facts *facts = &segment->part->facts;
    wr_source *source = segment->partition->source;
    const wr_str name = wr_str_of(segment->part->name);
    wr_buffer text = {.budget = wr_input_budget(source->input)};
    if (facts->encoding_guessed && !segment->has_noted_encoding) {
        segment->has_noted_encoding = true;
        wr_buffer_printf(&text,
                         "%s is not UTF-8, and is read as %s. If its letters come out wrong, set "
                         "encoding.",
                         wr_quote(name).text, facts->encoding);
        remark_and_free(source, facts->encoding_in_doubt ? WR_WARNING : WR_NOTE, &text);
    }
    if (facts->is_xml && !segment->has_noted_element) {
        const wr_severity severity = describe_elements(facts, name, &text);
        segment->has_noted_element = text.size > 0;
        remark_and_free(source, severity, &text);
    }
}

static void hold(wr_shared_layout **holder, wr_shared_layout *shared) {
    shared->users++;
    wr_shared_layout_release(*holder);
    *holder = shared;
}

// `heading_size` is 0 if the text lacks the layout's heading.
static void use(wr_segment *segment, wr_shared_layout *shared, size_t heading_size) {
    wr_partition *partition = segment->partition;
    hold(&segment->shared, shared);
    segment->heading_left = heading_size;
    segment->lacks_heading = heading_size == 0 && shared->heading.size > 0;
    segment->line = heading_size ? wr_layout_first_line(shared->layout) : 1;
    if (!segment->part->is_direct) hold(&partition->latest, shared);
    if (segment->part->trace) hold(&partition->source->latest, shared);
}

static wr_status fill_layout(const wr_segment *segment, const wr_sample *sample,
                             const wr_settled *settled, wr_shared_layout *shared, wr_error *err) {
    const wr_source *source = segment->partition->source;
    wr_reading reading = wr_part_reading(segment->part);
    shared->format = *reading.options;
    reading.options = &shared->format;
    reading.name = wr_arena_text(&shared->arena, wr_str_of(reading.name));
    if (!reading.name) return wr_error_no_memory(err);
    WR_TRY(wr_layout_detect_as(settled, &reading, sample, source->spec->stored,
                               source->spec->inferred, source->wanted, source->wanted_count,
                               &shared->arena, &shared->layout, err));
    if (shared->layout && source->declared)
        wr_layout_set_parser(shared->layout, source->declared->parser);
    if (!shared->layout || segment->part->is_direct) return WR_OK;
    shared->heading.size = wr_layout_first_byte(shared->layout);
    shared->heading.data = wr_arena_copy(&shared->arena, sample->head.data, shared->heading.size);
    return shared->heading.data ? WR_OK : wr_error_no_memory(err);
}

// *out has no users yet, and is NULL if the sample is too short.
static wr_status create_layout(const wr_segment *segment, const wr_sample *sample,
                               const wr_settled *settled, wr_shared_layout **out, wr_error *err) {
    wr_arena arena = {.pool = segment->part->input->context->pool};
    *out = NULL;
    wr_shared_layout *shared = WR_NEW(&arena, wr_shared_layout, 1);
    if (!shared) return wr_error_no_memory(err);
    shared->arena = arena;
    const wr_status status = fill_layout(segment, sample, settled, shared, err);
    if (status == WR_OK && shared->layout) {
        *out = shared;
    } else {
        wr_arena_clear(&shared->arena);
    }
    return status;
}

static wr_status detect_afresh(wr_segment *segment, const wr_sample *sample, wr_error *err) {
    const wr_input *input = segment->part->input;
    wr_shared_layout *shared;
    WR_TRY(create_layout(segment, sample, NULL, &shared, err));
    if (!shared) return WR_OK;
    use(segment, shared, wr_layout_first_byte(shared->layout));
    wr_buffer text = {.budget = wr_input_budget(input)};
    wr_layout_note(shared->layout, segment->part->name, &text);
    remark_and_free(segment->partition->source, WR_NOTE, &text);
    wr_layout_warn(shared->layout, segment->part->name, &text);
    remark_and_free(segment->partition->source, WR_WARNING, &text);
    bool *warned = &segment->partition->source->warned_of_punctuations;
    if (!*warned) wr_layout_warn_of_punctuations(shared->layout, segment->part->name, &text);
    *warned |= text.size > 0;
    remark_and_free(segment->partition->source, WR_WARNING, &text);
    return WR_OK;
}

// WR_OK if the sample has a header with all the stream's columns, or is too short to tell.
static wr_status check_header(const wr_segment *segment, const wr_sample *sample, wr_error *err) {
    const wr_reading reading = wr_part_reading(segment->part);
    wr_arena scratch = {.pool = segment->part->input->context->pool};
    wr_layout *layout;
    const wr_status status =
        wr_layout_detect(&reading, sample, segment->partition->source->spec->stored, false, NULL, 0,
                         &scratch, &layout, err);
    wr_arena_clear(&scratch);
    return status;
}

static bool starts_with_row(const wr_source *source, const wr_layout *layout,
                            const wr_sample *sample) {
    wr_chunk chunk = wr_chunk_of_sample(sample, 0);
    wr_batch *batch = NULL;
    wr_error err;
    const bool is_row = wr_source_try_rows(source, layout, &chunk, 1, &batch, &err) == WR_OK &&
                        batch && batch->origin->faults.count == 0;
    wr_batch_release(batch);
    return is_row;
}

static bool names_a_column(const wr_source *source, wr_str text) {
    const wr_schema stored = source->spec->stored;
    for (size_t from = 0, at = 0; at < text.size; at++) {
        if (!strchr(",;|\t\"\n", text.data[at])) continue;
        const wr_str cell = wr_str_trim((wr_str){text.data + from, at - from});
        for (uint32_t i = 0; i < stored.count; i++) {
            if (wr_name_equal(cell, stored.fields[i].name)) return true;
        }
        if (text.data[at] == '\n') break;
        from = at + 1;
    }
    return false;
}

typedef enum { HEADING_FOUND, HEADING_UNFINISHED, HEADING_DIFFERS } heading_match;

// A decoder may have taken the BOM and the CRs out of either.
static heading_match match_heading(wr_str heading, const wr_sample *sample, size_t *size) {
    const wr_str text = sample->head;
    size_t ours = wr_str_starts_with(heading, WR_UTF8_BOM) ? WR_UTF8_BOM.size : 0;
    size_t theirs = wr_str_starts_with(text, WR_UTF8_BOM) ? WR_UTF8_BOM.size : 0;
    for (; ours < heading.size; ours++) {
        if (heading.data[ours] == '\r') continue;
        while (theirs < text.size && text.data[theirs] == '\r') theirs++;
        if (theirs == text.size) return sample->head_is_all ? HEADING_DIFFERS : HEADING_UNFINISHED;
        if (text.data[theirs++] != heading.data[ours]) return HEADING_DIFFERS;
    }
    *size = theirs;
    return HEADING_FOUND;
}

// A writer does not repeat its header after a truncation, and some do not in a new file.
static wr_status follow_without_heading(wr_segment *segment, const wr_sample *sample,
                                        wr_error *err) {
    wr_source *source = segment->partition->source;
    wr_shared_layout *latest = segment->partition->latest;
    const bool was_truncated = segment->part->trace && segment->part->trace->follows_truncation;
    if (check_header(segment, sample, err) != WR_BAD_ROW || names_a_column(source, sample->head) ||
        (!was_truncated && !starts_with_row(source, latest->layout, sample)))
        return detect_afresh(segment, sample, err);
    use(segment, latest, 0);
    if (!source->has_noted_lack_of_header) {
        wr_notify(source->input->context, was_truncated ? WR_NOTE : WR_WARNING,
                  "%s starts without a header, so it is read like the %s before it.",
                  wr_quote(wr_str_of(segment->part->name)).text,
                  segment->part->trace ? "file" : "text");
    }
    source->has_noted_lack_of_header = true;
    return WR_OK;
}

// The first rows of 1 April cannot settle the order of day and month, but yesterday's file has.
static wr_status join_glob(wr_segment *segment, const wr_sample *sample, wr_error *err) {
    wr_shared_layout *sibling = segment->partition->source->latest;
    size_t size = 0;
    if (!sibling || match_heading(sibling->heading, sample, &size) != HEADING_FOUND ||
        !memchr(sample->head.data, '\n', size))
        return detect_afresh(segment, sample, err);
    const bool has_rows = memchr(sample->head.data + size, '\n', sample->head.size - size);
    const wr_status status = has_rows ? detect_afresh(segment, sample, err) : WR_BAD_ROW;
    if (status != WR_BAD_ROW) return status;
    use(segment, sibling, size);
    return WR_OK;
}

// ---- Layouts that an earlier run settled

static wr_status recreate_layout(const wr_segment *segment, const wr_sample *sample,
                                 const wr_saved_layout *saved, bool lacks_heading,
                                 wr_shared_layout **out, wr_error *err) {
    if (!lacks_heading) return create_layout(segment, sample, &saved->settled, out, err);
    wr_arena scratch = {.pool = segment->part->input->context->pool};
    wr_sample headed = *sample;
    headed.head.size += saved->heading.size;
    char *text = wr_arena_alloc(&scratch, headed.head.size);
    if (!text) return wr_error_no_memory(err);
    memcpy(mempcpy(text, saved->heading.data, saved->heading.size), sample->head.data,
           sample->head.size);
    headed.head.data = text;
    const wr_status status = create_layout(segment, &headed, &saved->settled, out, err);
    wr_arena_clear(&scratch);
    return status;
}

static wr_status take_up_own(wr_segment *segment, const wr_sample *sample, wr_error *err) {
    const wr_bookmark *bookmark = segment->part->bookmark;
    wr_cursor in = wr_cursor_of(bookmark->layout);
    const wr_saved_layout saved = wr_get_saved_layout(&in);
    wr_shared_layout *shared = segment->partition->latest;
    if (!segment->has_recalled_layout || !shared)
        WR_TRY(recreate_layout(segment, sample, &saved, bookmark->lacks_heading, &shared, err));
    if (!shared) return WR_OK;
    use(segment, shared, bookmark->lacks_heading ? 0 : wr_layout_first_byte(shared->layout));
    segment->has_recalled_layout = true;
    return WR_OK;
}

// Makes it the latest, as if there had been no pause, unless this text is of another kind.
static wr_status inherit(wr_segment *segment, const wr_sample *sample, wr_str layout,
                         bool *is_too_short, wr_error *err) {
    wr_partition *partition = segment->partition;
    wr_cursor in = wr_cursor_of(layout);
    const wr_saved_layout saved = wr_get_saved_layout(&in);
    const heading_match match = match_heading(saved.heading, sample, &(size_t){0});
    wr_shared_layout *shared = NULL;
    const wr_status status =
        match == HEADING_UNFINISHED
            ? WR_OK
            : recreate_layout(segment, sample, &saved, match == HEADING_DIFFERS, &shared, err);
    *is_too_short = status == WR_OK && !shared;
    const bool is_own =
        !segment->part->input->is_glob || (partition->rows && match == HEADING_DIFFERS);
    if (shared) hold(is_own ? &partition->latest : &partition->source->latest, shared);
    return status == WR_NO_MEMORY ? status : WR_OK;
}

// A day's file may have just one date, which on 1 April settles nothing. Setting time_format by
// then would cost the job its state.
static wr_status detect_new_file(wr_segment *segment, const wr_sample *sample, wr_error *err) {
    wr_source *source = segment->partition->source;
    const wr_status status = detect_afresh(segment, sample, err);
    if (status != WR_BAD_ROW || !source->last_file_layout.size) return status;
    wr_cursor in = wr_cursor_of(source->last_file_layout);
    const wr_saved_layout saved = wr_get_saved_layout(&in);
    wr_shared_layout *shared = NULL;
    wr_error other;
    wr_status retried = check_header(segment, sample, &other);
    if (retried == WR_OK) retried = create_layout(segment, sample, &saved.settled, &shared, &other);
    if (!shared) return retried == WR_NO_MEMORY ? wr_error_no_memory(err) : status;
    use(segment, shared, wr_layout_first_byte(shared->layout));
    wr_buffer text = {.budget = wr_input_budget(source->input)};
    wr_buffer_printf(
        &text,
        "%s does not show how its values are spelled, so it is read like the file before it.",
        wr_quote(wr_str_of(segment->part->name)).text);
    remark_and_free(source, WR_NOTE, &text);
    return WR_OK;
}

static wr_str layout_to_inherit(const wr_segment *segment) {
    const wr_source *source = segment->partition->source;
    const wr_part *part = segment->part;
    if (segment->partition->latest || (source->latest && !segment->partition->rows) ||
        !part->bookmark)
        return (wr_str){0};
    return part->trace ? source->saved_layout : part->bookmark->layout;
}

wr_status wr_segment_detect(wr_segment *segment, const wr_sample *sample, wr_error *err) {
    if (wr_segment_has_place(segment)) return take_up_own(segment, sample, err);
    const wr_str inherited = layout_to_inherit(segment);
    bool is_too_short = false;
    if (inherited.size) WR_TRY(inherit(segment, sample, inherited, &is_too_short, err));
    if (is_too_short) return WR_OK;
    wr_shared_layout *latest = segment->partition->latest;
    const bool is_followed = segment->part->trace != NULL;
    if (!latest)
        return is_followed ? join_glob(segment, sample, err)
                           : detect_new_file(segment, sample, err);
    size_t size;
    const heading_match match = match_heading(latest->heading, sample, &size);
    if (match == HEADING_FOUND) use(segment, latest, size);
    if (match != HEADING_DIFFERS) return WR_OK;
    return is_followed || inherited.size ? follow_without_heading(segment, sample, err)
                                         : detect_afresh(segment, sample, err);
}
