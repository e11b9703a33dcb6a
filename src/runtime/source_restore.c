// Opening a source where its checkpoint left it.
#include "connect/follow.h"
#include "connect/puller.h"
#include "connect/resume.h"
#include "runtime/checkpoint.h"
#include "runtime/declared.h"
#include "runtime/flow.h"
#include "runtime/output_state.h"
#include "runtime/source_saved.h"
#include "runtime/watermark_state.h"

#include <stdlib.h>

typedef struct {
    uint64_t id;
    wr_str rest; // of its entry
    wr_receipt receipt;
    bool is_open, is_needed;
    wr_partition *opened;
} saved_partition;

typedef struct {
    wr_source *source;
    wr_arena scratch;
    wr_resumption resumption;
    WR_ARRAY(saved_partition) partitions; // by id
    bool has_promises;
} restoring;

static wr_status damaged(const wr_source *source, wr_error *err) {
    return wr_folder_damaged(source->network->config.folder, source->node->plan.name, err);
}

static wr_kind kind_of(const wr_source *source, const wr_mark *mark) {
    return source->node->plan.schema.fields[mark->column].type.kind;
}

static bool is_layout(wr_str bytes) {
    wr_cursor in = wr_cursor_of(bytes);
    if (bytes.size) (void)wr_get_saved_layout(&in);
    return wr_cursor_is_done(&in);
}

static wr_status restore_summary(wr_source *source, wr_resumption *resumption, wr_error *err) {
    const wr_saved_node *saved = source->node->plan.saved;
    if (saved->summary_count == 0) return damaged(source, err);
    wr_cursor in = wr_cursor_of(saved->summaries[0]);
    wr_source_summary summary = wr_get_source_summary(&in);
    if (!wr_cursor_is_done(&in) || !is_layout(summary.layout)) return damaged(source, err);
    resumption->next_partition = summary.next_partition;
    resumption->saved_at_us = summary.now_us;
    source->saved_layout = summary.layout;
    for (uint32_t i = 0; i < source->node->plan.schema.count; i++) {
        if (source->spec->columns[i].kind ==
            WR_COLUMN_ARRIVAL_TIME) // the clock may have been set back
            source->network->now_us = WR_MAX(source->network->now_us, summary.now_us);
    }
    while (wr_cursor_left(&summary.marks)) {
        const wr_saved_mark got = wr_get_saved_mark(&summary.marks);
        for (wr_mark *mark = source->marks; mark < source->marks + source->all_mark_count; mark++) {
            if (mark->id != got.id) continue;
            if (kind_of(source, mark) != got.kind) return damaged(source, err);
            mark->resumed = got.watermark;
            mark->highest = got.highest;
            mark->first = got.first;
            mark->largest = got.largest;
            mark->slack_needed = got.slack_needed;
            wr_mark_tell_first(source, mark);
        }
    }
    return WR_OK;
}

// ---- Entries

// One that the script no longer has is dropped.
static bool take_keyed_watermark(wr_source *source, wr_cursor *in, wr_receipt receipt) {
    const uint64_t id = wr_get_word(in);
    for (uint32_t i = source->mark_count; i < source->all_mark_count; i++) {
        if (source->marks[i].id == id)
            return wr_keyed_watermarks_restore(source->marks[i].keyed, in, receipt,
                                               source->network->arena.pool);
    }
    (void)wr_get_span(in, wr_cursor_left(in));
    wr_ledger_drop(&source->node->ledger, receipt);
    return true;
}

static bool take_entry(restoring *self, uint8_t kind, wr_cursor *in, wr_receipt receipt) {
    wr_source *source = self->source;
    const uint64_t partitions = self->resumption.next_partition;
    if (kind == WR_PARTITION_ENTRY) {
        saved_partition partition = {.id = wr_get_uint(in), .receipt = receipt};
        wr_cursor_check(in, partition.id < partitions);
        const wr_str rest = wr_get_span(in, wr_cursor_left(in));
        partition.rest = (wr_str){wr_arena_text(&self->scratch, rest), rest.size};
        return partition.rest.data && WR_ARENA_PUSH(&self->scratch, &self->partitions, partition);
    }
    if (kind == WR_KEYED_WATERMARK_ENTRY) return take_keyed_watermark(source, in, receipt);
    if (wr_is_promise_entry(kind)) { // read later, when the partitions are open
        (void)wr_get_span(in, wr_cursor_left(in));
        return self->has_promises = true;
    }
    if (kind == WR_POSITION_ENTRY && source->input && source->input->puller)
        return wr_puller_restore(source->input->puller, in, receipt);
    if (!wr_cursor_check(in, source->input && kind <= WR_FORMER_HEAD_ENTRY)) return true;
    if (kind == WR_FORMER_HEAD_ENTRY) {
        wr_follower_restore_head(source->input->follower, in, receipt, &source->node->ledger);
        return true;
    }
    wr_bookmark *bookmark = wr_get_bookmark(in, &source->network->arena);
    if (!bookmark) return false;
    wr_cursor_check(in, bookmark->partition < partitions && is_layout(bookmark->layout));
    bookmark->receipt = receipt;
    source->next_file = WR_MAX(source->next_file, bookmark->number + 1);
    return WR_ARENA_PUSH(&self->scratch, &self->resumption.saved, bookmark);
}

static wr_status take_entries(void *context, const wr_entries *entries, wr_error *err) {
    for (uint32_t i = 0; i < entries->count; i++) {
        if (!take_entry(context, entries->kind, &entries->cursors[i], entries->receipts[i]))
            return wr_error_no_memory(err);
    }
    return WR_OK;
}

static int by_id(const void *a, const void *b) {
    const uint64_t x = ((const saved_partition *)a)->id, y = ((const saved_partition *)b)->id;
    return (x > y) - (x < y);
}

static int by_number(const void *a, const void *b) {
    const uint64_t x = (*(wr_bookmark *const *)a)->number, y = (*(wr_bookmark *const *)b)->number;
    return (x > y) - (x < y);
}

// False if two are equal.
static bool sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *)) {
    if (count) qsort(items, count, size, order);
    for (size_t i = 1; i < count; i++) {
        if (order((char *)items + (i - 1) * size, (char *)items + i * size) == 0) return false;
    }
    return true;
}

// ---- Partitions

static saved_partition *find_partition(const restoring *self, uint64_t id) {
    if (self->partitions.count == 0) return NULL;
    return bsearch(&(saved_partition){.id = id}, self->partitions.items, self->partitions.count,
                   sizeof(saved_partition), by_id);
}

static wr_status get_trackers(wr_cursor *in, wr_partition *partition, wr_error *err) {
    const wr_source *source = partition->source;
    while (wr_cursor_left(in)) {
        const uint64_t id = wr_get_word(in);
        const wr_str tracker = wr_get_bytes(in);
        for (uint32_t i = 0; i < source->mark_count; i++) {
            if (source->marks[i].id != id) continue;
            wr_cursor own = wr_cursor_of(tracker);
            if (!wr_tracker_get(&own, source->marks[i].spec, kind_of(source, &source->marks[i]),
                                &partition->trackers[i]))
                return wr_error_no_memory(err);
            wr_cursor_check(in, wr_cursor_is_done(&own));
        }
    }
    return wr_cursor_is_done(in) ? WR_OK : damaged(source, err);
}

static wr_status open_partition(wr_source *source, saved_partition *saved, wr_partition **out,
                                wr_error *err) {
    wr_partition *partition = *out = wr_source_add_partition(source, saved->id);
    if (!partition) return wr_error_no_memory(err);
    saved->is_open = saved->is_needed = true;
    saved->opened = partition;
    partition->receipt = saved->receipt;
    partition->is_unsaved = false;
    wr_cursor in = wr_cursor_of(saved->rest);
    partition->rows =
        wr_get_at_most(&in, source->input ? WR_SAVED_NUMBER_MAX : source->spec->value_rows);
    const int64_t replayed = wr_get_saved_time(&in, WR_TIMESTAMP);
    WR_TRY(get_trackers(&in, partition, err));
    for (uint32_t i = 0; i < source->mark_count; i++)
        partition->promised[i] = partition->trackers[i].watermark;
    if (partition->rows && source->mark_count) partition->turn = partition->promised[0];
    if (source->pace.speed > 0)
        wr_pace_see_time(partition, replayed < WR_TIMESTAMP_MIN ? WR_NO_WATERMARK : replayed);
    return WR_OK;
}

// Files that took turns at one path may be a glob's now, and then each needs a partition.
static wr_status open_partition_of(restoring *self, wr_part *part, wr_error *err) {
    wr_source *source = self->source;
    saved_partition *saved = find_partition(self, part->partition);
    if (saved && saved->is_open && !part->trace && source->input->is_glob) {
        part->partition = source->next_id++;
        if (part->bookmark) wr_bookmark_refresh(part->bookmark);
    } else if (saved && !saved->is_open) {
        WR_TRY(open_partition(source, saved, &part->opened_in, err));
    }
    return WR_OK;
}

static wr_status open_partitions(restoring *self, wr_error *err) {
    wr_source *source = self->source;
    const wr_input *input = source->input;
    for (size_t i = 0; input && i < input->parts.count; i++) {
        if (!wr_part_is_finished(input->parts.items[i]))
            WR_TRY(open_partition_of(self, input->parts.items[i], err));
    }
    // VALUES, and a followed path at which there is no file now.
    const bool keeps_one = !input || (input->follower && !input->is_glob);
    saved_partition *only = keeps_one ? find_partition(self, 0) : NULL;
    if (only && !only->is_open) return open_partition(source, only, &(wr_partition *){0}, err);
    return input || only ? WR_OK : damaged(source, err);
}

static wr_status keep_what_is_needed(restoring *self, wr_error *err) {
    wr_source *source = self->source;
    for (size_t i = 0; i < self->resumption.saved.count; i++) {
        wr_bookmark *bookmark = self->resumption.saved.items[i];
        if (!bookmark->receipt) continue;
        saved_partition *partition = find_partition(self, bookmark->partition);
        if (partition) partition->is_needed = true;
        if (!bookmark->part && !WR_ARENA_PUSH(&source->network->arena, &source->absent, bookmark))
            return wr_error_no_memory(err);
    }
    for (size_t i = 0; i < self->partitions.count; i++) {
        if (!self->partitions.items[i].is_needed)
            wr_ledger_drop(&source->node->ledger, self->partitions.items[i].receipt);
    }
    return WR_OK;
}

// A file that has not grown is not opened, but may have by a later run.
static wr_partition *find_opened(void *context, uint64_t id, bool *keeps) {
    const restoring *self = context;
    const saved_partition *saved = find_partition(self, id);
    const wr_input *input = self->source->input;
    *keeps = saved && saved->is_needed && input && !wr_input_is_partitioned(input);
    return saved ? saved->opened : NULL;
}

// ---- The whole source

// One that a LIMIT cut off has nothing to say about its files, and a table's are its join's affair.
static bool looks_at_files(const restoring *self) {
    const wr_source *source = self->source;
    if (!source->input || !self->resumption.has_ended) return source->input != NULL;
    bool looks = !source->spec->is_table && !source->input->follower;
    for (size_t i = 0; i < self->resumption.saved.count; i++)
        looks &= self->resumption.saved.items[i]->is_finished;
    return looks;
}

// They were not there when the job began, so its first run did not read them either.
static wr_status leave_out_outputs(wr_source *source, wr_error *err) {
    wr_network *network = source->network;
    WR_TRY(wr_kept_files_list(network, err));
    for (size_t i = 0; i < network->kept_files->all.count; i++)
        wr_input_leave_out(source->input, network->kept_files->all.items[i]->path);
    return WR_OK;
}

static wr_status restore(restoring *self, wr_error *err) {
    wr_source *source = self->source;
    wr_resumption *resumption = &self->resumption;
    WR_TRY(restore_summary(source, resumption, err));
    WR_TRY(wr_restore_source_entries(source->network, source->node, take_entries, self, err));
    if (!sort(self->partitions.items, self->partitions.count, sizeof(saved_partition), by_id) ||
        !sort((void *)resumption->saved.items, resumption->saved.count, sizeof(wr_bookmark *),
              by_number))
        return damaged(source, err);
    for (size_t i = 0; i < resumption->saved.count; i++) {
        const wr_bookmark *bookmark = resumption->saved.items[i];
        if (bookmark->layout.size) source->last_file_layout = bookmark->layout;
    }
    if (source->input) WR_TRY(leave_out_outputs(source, err));
    if (looks_at_files(self)) WR_TRY(wr_input_resume(resumption, err));
    source->next_id = resumption->next_partition;
    if (resumption->has_ended) return WR_OK;
    if (source->input && source->input->puller && !wr_puller_has_position(source->input->puller))
        return damaged(source, err);
    WR_TRY(open_partitions(self, err));
    WR_TRY(keep_what_is_needed(self, err));
    return self->has_promises ? wr_declared_restore(source, find_opened, self, err) : WR_OK;
}

wr_status wr_source_restore(wr_source *source, wr_error *err) {
    const wr_network *network = source->network;
    restoring self = {.source = source, .scratch = {.pool = network->arena.pool}};
    self.resumption = (wr_resumption){.input = source->input,
                                      .ledger = &source->node->ledger,
                                      .scratch = &self.scratch,
                                      .resets_changed = network->config.restarts.resets_changed,
                                      .may_be_rotated = network->config.restarts.holds_at_end &&
                                                        !source->spec->is_table,
                                      .has_ended = source->node->plan.saved->ended};
    const wr_status status = restore(&self, err);
    wr_arena_clear(&self.scratch);
    return status;
}

void wr_source_resume(wr_source *source) {
    for (const wr_mark *mark = source->marks; mark < source->marks + source->mark_count; mark++)
        wr_flow_watermark(source->network, source->node, mark->column, mark->resumed);
    if (source->node->plan.saved->ended) wr_flow_end(source->network, source->node);
    source->pace.rows_before = source->rows_in;
    source->owes_promise = true;
}
