// Saving a source, and reading its summary.
#include "runtime/source_state.h"

#include "connect/follow.h"
#include "connect/puller.h"
#include "runtime/checkpoint.h"
#include "runtime/declared.h"
#include "runtime/rejects.h"
#include "runtime/source_saved.h"
#include "runtime/watermark_state.h"

// A kind's place here is stored.
static const wr_kind time_kinds[] = {WR_BIGINT, WR_DATE, WR_TIMESTAMP};

static void save_partition(wr_partition *partition, wr_saver *saver, wr_buffer *scratch) {
    const wr_source *source = partition->source;
    wr_ledger_drop(&source->node->ledger, partition->receipt);
    wr_buffer *out = wr_entry_begin(saver, WR_PARTITION_ENTRY, 0);
    wr_put_uint(out, partition->id);
    wr_put_uint(out, partition->rows);
    wr_put_int(out,
               source->pace.speed > 0 && !partition->finished ? partition->turn : WR_NO_WATERMARK);
    for (uint32_t i = 0; i < source->mark_count; i++) {
        scratch->size = 0;
        wr_tracker_put(scratch, source->marks[i].spec, &partition->trackers[i]);
        wr_put_word(out, source->marks[i].id);
        wr_put_bytes(out, wr_buffer_str(scratch));
    }
    if (partition->finished) wr_partition_drop_trackers(partition);
    partition->receipt = wr_entry_end(saver);
    partition->is_unsaved = false;
}

static void save_bookmark(wr_source *source, wr_bookmark *bookmark, wr_saver *saver) {
    if (!bookmark->is_unsaved) return;
    wr_ledger_drop(&source->node->ledger, bookmark->receipt);
    wr_put_bookmark(wr_entry_begin(saver, WR_FILE_ENTRY, 0), bookmark);
    bookmark->receipt = wr_entry_end(saver);
    bookmark->is_unsaved = false;
}

// A followed file is saved again when it has been renamed or has grown, even if it was not read.
static bool is_stale(const wr_bookmark *bookmark, const wr_part *part) {
    if (bookmark->is_pipe)
        return part->inflow && bookmark->info.size != wr_inflow_pending(part->inflow).size;
    return part->trace &&
           (bookmark->name != part->name || bookmark->has_left != wr_trace_has_left(part) ||
            !wr_bookmark_is_untouched(bookmark, &part->info));
}

static void save_files(wr_source *source, wr_saver *saver, wr_source_summary *summary) {
    const wr_input *input = source->input;
    for (size_t i = 0; i < source->absent.count; i++)
        save_bookmark(source, source->absent.items[i], saver);
    for (size_t i = 0; i < input->parts.count; i++) {
        const wr_part *part = input->parts.items[i];
        wr_bookmark *bookmark = part->bookmark;
        if (!bookmark) continue;
        if (is_stale(bookmark, part)) wr_bookmark_refresh(bookmark);
        save_bookmark(source, bookmark, saver);
        if (bookmark->is_pipe) continue;
        summary->files++;
        summary->finished_files += bookmark->is_finished;
        if (!bookmark->text.size || bookmark->is_finished) continue;
        summary->name = wr_str_of(bookmark->name);
        summary->line = bookmark->line;
    }
    if (input->follower)
        wr_follower_save_heads(input->follower, saver, WR_FORMER_HEAD_ENTRY, &source->node->ledger);
}

static void put_mark(wr_buffer *out, const wr_source *source, uint32_t index) {
    const wr_mark *mark = &source->marks[index];
    uint32_t kind = WR_COUNT(time_kinds) - 1;
    while (kind && time_kinds[kind] != source->node->plan.schema.fields[mark->column].type.kind)
        kind--;
    wr_put_word(out, mark->id);
    wr_put_uint(out, kind);
    wr_put_int(out, wr_mark_promised(source, mark));
    wr_put_int(out, mark->highest);
    wr_put_int(out, mark->first);
    wr_put_int(out, mark->largest);
    wr_put_int(out, mark->slack_needed);
}

static void put_summary(wr_buffer *out, const wr_source *source, const wr_source_summary *summary,
                        wr_buffer *scratch) {
    scratch->size = 0;
    if (source->latest) wr_put_shared_layout(scratch, source->latest);
    wr_put_uint(out, source->next_id);
    wr_put_int(out, source->network->now_us);
    wr_put_bytes(out, source->latest ? wr_buffer_str(scratch) : source->saved_layout);
    wr_put_uint(out, summary->files);
    wr_put_uint(out, summary->finished_files);
    wr_put_bytes(out, summary->name);
    wr_put_uint(out, summary->line);
    for (uint32_t i = 0; i < source->all_mark_count; i++) put_mark(out, source, i);
}

wr_status wr_source_save(wr_source *source, wr_saver *saver, wr_error *err) {
    if (source->input && source->input->follower && source->node->live) wr_source_sweep(source);
    if (source->input && source->input->puller)
        WR_TRY(wr_puller_save(source->input->puller, saver, WR_POSITION_ENTRY,
                              &source->node->ledger, err));
    wr_buffer scratch = {.budget = wr_network_budget(source->network)};
    for (size_t i = 0; i < source->partitions.count; i++) {
        if (source->partitions.items[i]->is_unsaved)
            save_partition(source->partitions.items[i], saver, &scratch);
    }
    wr_declared_save(source, saver, &scratch);
    for (uint32_t i = source->mark_count; i < source->all_mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        if (mark->keyed)
            wr_keyed_watermarks_save(mark->keyed, saver, WR_KEYED_WATERMARK_ENTRY, mark->id);
    }
    wr_source_summary summary = {0};
    if (source->input) save_files(source, saver, &summary);
    put_summary(&saver->summary, source, &summary, &scratch);
    const bool failed = scratch.failed;
    wr_buffer_free(&scratch);
    return failed ? wr_error_no_memory(err) : WR_OK;
}

// ---- Reading a summary

// Slack takes a watermark below any time, and silence a little past the last.
int64_t wr_get_saved_time(wr_cursor *in, wr_kind kind) {
    const int64_t time = wr_get_int(in);
    const int64_t most = kind == WR_TIMESTAMP ? 2 * WR_TIMESTAMP_MAX
                         : kind == WR_DATE    ? 2 * (int64_t)WR_DATE_MAX
                                              : INT64_MAX;
    return wr_cursor_check(in, time <= most) ? time : WR_NO_WATERMARK;
}

wr_saved_mark wr_get_saved_mark(wr_cursor *in) {
    wr_saved_mark mark = {.id = wr_get_word(in)};
    mark.kind = time_kinds[wr_get_at_most(in, WR_COUNT(time_kinds) - 1)];
    mark.watermark = wr_get_saved_time(in, mark.kind);
    mark.highest = wr_get_saved_time(in, mark.kind);
    mark.first = wr_get_saved_time(in, mark.kind);
    mark.largest = wr_get_saved_time(in, mark.kind);
    mark.slack_needed = wr_get_int(in);
    wr_cursor_check(in, mark.slack_needed >= -1);
    return mark;
}

wr_source_summary wr_get_source_summary(wr_cursor *in) {
    wr_source_summary summary = {.next_partition = wr_get_at_most(in, WR_SAVED_NUMBER_MAX)};
    summary.now_us = wr_get_int(in);
    summary.layout = wr_get_bytes(in);
    summary.files = wr_get_uint(in);
    summary.finished_files = wr_get_at_most(in, summary.files);
    summary.name = wr_get_bytes(in);
    summary.line = wr_get_uint(in);
    wr_cursor_check(in, summary.now_us >= WR_TIMESTAMP_MIN && summary.now_us <= WR_TIMESTAMP_MAX);
    summary.marks = *in;
    while (wr_cursor_left(in)) (void)wr_get_saved_mark(in);
    return summary;
}

bool wr_source_saved_times(wr_str summary, uint64_t fingerprint, wr_saved_times *out) {
    wr_cursor in = wr_cursor_of(summary);
    wr_cursor marks = wr_get_source_summary(&in).marks;
    while (wr_cursor_is_done(&in) && wr_cursor_left(&marks)) {
        const wr_saved_mark mark = wr_get_saved_mark(&marks);
        if (mark.id != fingerprint) continue;
        *out = (wr_saved_times){mark.first, WR_MAX(mark.first, mark.largest), mark.watermark};
        return mark.first != WR_NO_WATERMARK;
    }
    return false;
}

void wr_source_describe_saved(wr_str summary, wr_buffer *out) {
    wr_cursor in = wr_cursor_of(summary);
    wr_source_summary saved = wr_get_source_summary(&in);
    if (!wr_cursor_is_done(&in)) return;
    const size_t start = out->size;
    if (saved.files > 1 || saved.finished_files) {
        wr_buffer_printf(out, "%" PRIu64 " of %" PRIu64 " file%s read", saved.finished_files,
                         saved.files, saved.files == 1 ? "" : "s");
    }
    if (saved.name.size) {
        wr_buffer_printf(out, "%s%s at line %" PRIu64, out->size > start ? ", " : "",
                         wr_quote(saved.name).text, saved.line);
    }
    if (!wr_cursor_left(&saved.marks)) return;
    const wr_saved_mark mark = wr_get_saved_mark(&saved.marks);
    if (mark.watermark == WR_NO_WATERMARK) return;
    wr_buffer_printf(out, "%swatermark %s", out->size > start ? ", " : "",
                     wr_time_name(WR_TYPE(mark.kind), mark.watermark).text);
}
