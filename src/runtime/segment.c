#include "connect/follow.h"
#include "runtime/source.h"

// A layout is found from as much text as there is, up to this, however small the round.
enum { LAYOUT_SAMPLE_BYTES = 256 * 1024 };

wr_segment *wr_segment_create(wr_partition *partition, wr_part *part) {
    wr_segment *segment = WR_NEW(&part->arena, wr_segment, 1);
    if (!segment) return NULL;
    *segment = (wr_segment){.partition = partition, .part = part, .line = 1, .is_stalled = true};
    return part->segment = segment;
}

void wr_segment_destroy(wr_segment *segment) {
    wr_block_release(segment->block);
    wr_shared_layout_release(segment->shared);
    if (segment->part->trace) wr_part_remove(segment->part);
}

// A file's first row says when its turn comes, and what it promises until then.
static wr_status peek(const wr_segment *segment, const wr_sample *sample, wr_error *err) {
    wr_partition *partition = segment->partition;
    wr_source *source = partition->source;
    wr_chunk chunk = wr_chunk_of_sample(sample, segment->heading_left);
    wr_batch *batch = NULL;
    WR_TRY(wr_source_try_rows(source, segment->shared->layout, &chunk, 1, &batch, err));
    if (!batch) return WR_OK;
    bool ok = wr_source_compute(wr_task_between_steps(source->network), partition, batch, 0);
    for (uint32_t i = 0; ok && i < source->mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        const wr_vector *time = &batch->columns[mark->column];
        if (batch->count == 0 || !wr_vector_has(time, 0)) continue;
        if (i == 0) partition->turn = time->i64[0];
        if (!mark->spec->by_rows && !mark->spec->ignores_rows && mark->spec->max_jump < 0)
            partition->promised[i] =
                WR_MAX(partition->promised[i],
                       wr_subtract_clamped(time->i64[0], WR_MAX(mark->spec->slack, 0)));
        if (!mark->spec->by_rows && i == 0)
            partition->turn = wr_subtract_clamped(partition->turn, mark->spec->slack);
    }
    if (ok) wr_pace_see_first_row(partition, batch);
    wr_batch_release(batch);
    return ok ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_segment_look(wr_segment *segment, wr_error *err) {
    wr_part *part = segment->part;
    const wr_source *source = segment->partition->source;
    if (part->trace &&
        (part->info.size == 0 || part->trace->may_have_hole || wr_part_try_open(part)))
        return WR_OK;
    wr_status status = wr_part_open(part, err);
    const bool peeks =
        (source->mark_count || source->pace.speed > 0) && !wr_segment_has_place(segment);
    bool is_whole = false;
    for (uint32_t attempt = 0; status == WR_OK && !segment->shared && !is_whole; attempt++) {
        wr_arena scratch = {.pool = &source->network->seats[0].pool};
        wr_sample sample;
        status = wr_part_sample(part, attempt, &scratch, &sample, &is_whole, err);
        if (status == WR_OK) status = wr_segment_detect(segment, &sample, err);
        if (status == WR_OK && segment->shared && peeks) status = peek(segment, &sample, err);
        wr_arena_clear(&scratch);
    }
    wr_part_drop_sample(part);
    if (part->is_direct) {
        segment->position = segment->heading_left;
        if (status == WR_OK) status = wr_segment_jump_to_bookmark(segment, err);
    } else { // the inflow's text can differ from the sample's, so the heading is found in it again
        wr_shared_layout_release(segment->shared);
        segment->shared = NULL;
        segment->heading_left = 0;
    }
    wr_part_rest(part);
    return status;
}

static void fill(wr_segment *segment, size_t wanted) {
    wr_part *part = segment->part;
    for (bool passing = true; passing;) {
        const size_t size = wr_inflow_pending(part->inflow).size;
        if (size < wanted / 2 || size <= segment->unfinished)
            wr_part_fill(part, WR_MAX(wanted, 2 * segment->unfinished));
        const size_t passed = wr_segment_pass_over(segment, wr_inflow_pending(part->inflow));
        wr_inflow_consume(part->inflow, passed);
        passing = passed > 0;
    }
}

static wr_status find_layout(wr_segment *segment, size_t wanted, wr_error *err) {
    const wr_inflow *inflow = segment->part->inflow;
    const wr_sample sample = {.head = wr_inflow_pending(inflow), .head_is_all = inflow->ended};
    if (sample.head.size) WR_TRY(wr_segment_detect(segment, &sample, err));
    if (segment->shared) {
        segment->unfinished = 0;
        fill(segment, wanted);
    } else if (sample.head.size > segment->part->input->context->limits.max_record_size) {
        return wr_part_record_too_long(segment->part, 1, err);
    }
    return WR_OK;
}

wr_status wr_segment_prepare(wr_segment *segment, size_t wanted, wr_error *err) {
    wr_part *part = segment->part;
    if (part->is_direct) {
        segment->end = part->info.size;
        segment->ends_input = true;
        return segment->position < segment->end ? wr_part_open(part, err) : WR_OK;
    }
    WR_TRY(wr_part_start_inflow(part, err));
    fill(segment, segment->shared ? wanted : WR_MAX(wanted, LAYOUT_SAMPLE_BYTES));
    if (!segment->shared) WR_TRY(find_layout(segment, wanted, err));
    WR_TRY(wr_segment_check_passed(segment, err));
    const wr_str text = wr_inflow_pending(part->inflow);
    segment->block = wr_block_retain(part->inflow->block);
    segment->text = text.data;
    segment->position = 0;
    segment->end = text.size;
    segment->ends_input = part->inflow->ended;
    if (!segment->shared || text.size == 0) return WR_OK;
    return wr_layout_settle(segment->shared->layout, text,
                            &segment->partition->source->network->seats[0].pool, err);
}

static void count_progress(wr_segment *segment, uint64_t bytes) {
    if (segment->part->trace || segment->part->input->kind != WR_INPUT_FILES) return;
    segment->partition->source->bytes_read += bytes - segment->bytes_counted;
    segment->bytes_counted = bytes;
}

static uint64_t line_after(const wr_segment *segment, wr_str text) {
    uint64_t line = segment->line;
    for (size_t at = 0; at < text.size; at++) line += text.data[at] == '\n';
    return line;
}

// In a finished file an unclosed quote is an error at the end. Here it would only be silence.
void wr_segment_warn_of_open_quote(wr_segment *segment) {
    const wr_part *part = segment->part;
    if (!part->inflow || !segment->is_stalled || segment->warned_of_line == segment->line) return;
    const wr_str text = wr_inflow_pending(part->inflow);
    const char *line_feed = memchr(text.data, '\n', text.size);
    size_t quotes = 0;
    for (const char *at = text.data; line_feed && at < line_feed; at++) quotes += *at == '"';
    if (quotes % 2 == 0) return;
    segment->warned_of_line = segment->line;
    wr_notify(part->input->context, WR_WARNING,
              "%s, line %" PRIu64 ", opens a quote that has not been closed, so the %" PRIu64
              " lines from there on have not been read.",
              wr_quote(wr_str_of(part->name)).text, segment->line,
              line_after(segment, text) - segment->line);
}

static void watch_for_open_quote(wr_segment *segment) {
    const int64_t now_us = wr_network_clock_us(segment->partition->source->network);
    if (segment->position || !segment->unfinished_since_us) segment->unfinished_since_us = now_us;
    if (now_us - segment->unfinished_since_us >= WR_US_PER_SECOND)
        wr_segment_warn_of_open_quote(segment);
    if (!segment->unfinished) segment->unfinished_since_us = 0;
}

wr_status wr_segment_advance(wr_segment *segment, bool *ended, wr_error *err) {
    wr_part *part = segment->part;
    wr_inflow *inflow = part->inflow;
    wr_segment_note_decoding(segment);
    if (part->is_direct) {
        count_progress(segment, segment->position);
        *ended = segment->position >= segment->end;
        return WR_OK;
    }
    const size_t unread = segment->end - segment->position;
    bool ok = true;
    if (segment->reads_ahead) {
        ok = wr_inflow_put_back(inflow, (wr_str){segment->text + segment->position, unread});
    } else {
        wr_inflow_consume(inflow, segment->position);
    }
    wr_block_release(segment->block);
    segment->block = NULL;
    segment->reads_ahead = false;
    if (!ok) return wr_error_no_memory(err);
    count_progress(segment, inflow->received - inflow->step.in.size);

    const bool wants_more = unread == 0 || segment->position < segment->planned_end;
    const wr_str pending = wr_inflow_pending(inflow);
    segment->unfinished = wants_more ? unread : 0;
    *ended = wants_more && segment->ends_input;
    segment->is_stalled =
        wants_more && pending.size == unread && !inflow->ended && !wr_part_can_fill(part);
    if (wr_input_is_endless(part->input)) watch_for_open_quote(segment);
    if (!segment->is_stalled || inflow->fault.status == WR_OK) return WR_OK;
    return wr_part_fault(part, inflow, line_after(segment, pending), err);
}

void wr_segment_wake(wr_segment *segment) {
    const wr_part *part = segment->part;
    if (!segment->is_stalled) return;
    const size_t size = part->inflow ? wr_inflow_pending(part->inflow).size : 0;
    segment->is_stalled = size && size <= part->input->context->limits.max_record_size &&
                          !wr_part_can_fill(part) &&
                          !wr_inflow_is_worth_another_look(part->inflow, segment->unfinished);
    if (segment->is_stalled) segment->unfinished = size;
}
