// A source's partitions: opening them, their turns, and what they promise together.
#include "runtime/source.h"

#include "connect/follow.h"
#include "connect/puller.h"
#include "runtime/checkpoint.h"
#include "runtime/declared.h"
#include "runtime/flow.h"
#include "runtime/keyless.h"
#include "runtime/silence.h"
#include "runtime/source_saved.h"

enum { FIRST_ROUND_BYTES = 4096 };

const char *wr_partition_name(const wr_partition *partition) {
    const wr_input *input = partition->source->input;
    const wr_segment *newest = partition->segments;
    while (newest && newest->next) newest = newest->next;
    if (newest) return newest->part->name;
    return !input                ? "VALUES"
           : input->options.path ? input->options.path
                                 : wr_input_only_part(input)->name;
}

static wr_partition *make_partition(wr_source *source) {
    wr_network *network = source->network;
    for (size_t i = 0; wr_source_is_live(source) && source->finished_count; i++) {
        if (!source->partitions.items[i]->finished) continue;
        source->finished_count--;
        source->first_unfinished = 0;
        return source->partitions.items[i];
    }
    wr_partition *partition = WR_NEW(&network->arena, wr_partition, 1);
    if (!partition) return NULL;
    *partition = (wr_partition){.index = (uint32_t)source->partitions.count,
                                .trackers = WR_NEW(&network->arena, wr_tracker, source->mark_count),
                                .promised = WR_NEW(&network->arena, int64_t, source->mark_count)};
    return partition->trackers && partition->promised &&
                   WR_ARENA_PUSH(&network->arena, &source->partitions, partition)
               ? partition
               : NULL;
}

wr_partition *wr_source_add_partition(wr_source *source, uint64_t id) {
    wr_partition *partition = make_partition(source);
    if (!partition) return NULL;
    wr_partition_forget(partition); // if it is used again
    *partition = (wr_partition){.source = source,
                                .index = partition->index,
                                .id = id,
                                .trackers = partition->trackers,
                                .promised = partition->promised,
                                .turn = WR_NO_WATERMARK,
                                .is_unsaved = source->network->checkpoints != NULL,
                                .silent_since_us = wr_network_clock_us(source->network)};
    for (uint32_t i = 0; i < source->mark_count; i++) {
        partition->trackers[i] = wr_tracker_make(&source->node->budget);
        partition->trackers[i].watermark = partition->promised[i] =
            wr_mark_promised(source, &source->marks[i]);
    }
    source->next_id = WR_MAX(source->next_id, id + 1);
    return partition;
}

static wr_partition *partition_of(wr_source *source, const wr_part *part) {
    if (part->opened_in) return part->opened_in;
    const bool may_exist =
        (part->trace || !source->input->is_glob) && part->partition < source->next_id;
    for (size_t i = 0; may_exist && i < source->partitions.count; i++) {
        wr_partition *partition = source->partitions.items[i];
        if (partition->id == part->partition && !partition->finished) return partition;
    }
    return wr_source_add_partition(source, part->partition);
}

static wr_status add_segment(wr_source *source, wr_part *part, bool is_at_start, wr_error *err) {
    wr_partition *partition = partition_of(source, part);
    wr_segment *segment = partition ? wr_segment_create(partition, part) : NULL;
    if (!segment || (source->network->checkpoints && !part->bookmark &&
                     !wr_bookmark_create(part, source->next_file++)))
        return wr_error_no_memory(err);
    wr_segment **last = &partition->segments;
    while (*last) last = &(*last)->next;
    *last = segment;
    if (!source->input->follower && source->input->kind == WR_INPUT_FILES)
        source->bytes_total += part->info.size;
    const bool looks = is_at_start && source->input->kind == WR_INPUT_FILES;
    return looks && partition->segments == segment ? wr_segment_look(segment, err) : WR_OK;
}

// With no time to go by, finished files are read in the order of their names, and followed ones in
// the order in which they had rows.
bool wr_partition_queue(wr_partition *partition) {
    wr_source *source = partition->source;
    const wr_segment *segment = partition->segments;
    while (segment && segment->is_stalled) segment = segment->next;
    if (partition->is_queued || !segment) return true;
    if (source->mark_count == 0 && source->pace.speed == 0 && partition->turn == WR_NO_WATERMARK)
        partition->turn = (int64_t)source->wakings++;
    partition->is_queued =
        wr_timers_add(&source->turns, (wr_timer){partition->turn, partition->index});
    partition->warned_of_silence = false;
    return partition->is_queued;
}

static wr_status take_parts(wr_source *source, bool is_at_start, wr_error *err) {
    const wr_input *input = source->input;
    for (size_t i = 0; i < input->parts.count; i++) {
        wr_part *part = input->parts.items[i];
        if (part->segment ? !part->has_news : wr_part_is_finished(part)) continue;
        if (!part->segment) WR_TRY(add_segment(source, part, is_at_start, err));
        part->has_news = false;
        if (input->kind != WR_INPUT_FILES && is_at_start && !part->inflow->received) continue;
        wr_segment_wake(part->segment);
        if (!wr_partition_queue(part->segment->partition)) return wr_error_no_memory(err);
    }
    if (input->follower) input->follower->has_news = false;
    return WR_OK;
}

wr_status wr_source_take_news(wr_source *source, wr_error *err) {
    source->pace.due_us = 0; // an earlier row may have come
    return take_parts(source, false, err);
}

static wr_mark *add_mark(wr_source *source, uint32_t column, const wr_watermark_spec *spec) {
    wr_mark *mark = &source->marks[source->all_mark_count++];
    *mark = (wr_mark){.column = column,
                      .id = source->spec->columns[column].fingerprint,
                      .spec = spec,
                      .slack_needed = -1,
                      .first = WR_NO_WATERMARK,
                      .largest = WR_NO_WATERMARK,
                      .highest = WR_NO_WATERMARK,
                      .resumed = WR_NO_WATERMARK};
    return mark;
}

static bool add_keyed_mark(wr_source *source, uint32_t column, const wr_watermark_spec *spec) {
    wr_node *node = source->node;
    const bool *is_read = wr_source_columns_behind(source, spec->keys, spec->key_count);
    if (!is_read) return false;
    wr_mark *mark = add_mark(source, column, spec);
    mark->keyed =
        wr_keyed_watermarks_create(node->plan.schema, column, spec, is_read, &node->budget,
                                   source->network->checkpoints ? &node->ledger : NULL);
    return mark->keyed != NULL;
}

static bool list_columns(wr_source *source) {
    wr_network *network = source->network;
    const uint32_t count = source->node->plan.schema.count;
    source->wanted = WR_NEW(&network->arena, uint32_t, count);
    source->marks = WR_NEW(&network->arena, wr_mark, count);
    source->shares = WR_NEW(&network->arena, wr_share, network->task_capacity);
    if (!source->wanted || !source->marks || !source->shares) return false;
    for (uint32_t column = 0; column < count; column++) {
        const wr_source_column *spec = &source->spec->columns[column];
        if (spec->kind == WR_COLUMN_STORED) source->wanted[source->wanted_count++] = spec->field;
        if (spec->watermark) add_mark(source, column, spec->watermark);
    }
    source->mark_count = source->all_mark_count;
    for (uint32_t column = 0; column < count; column++) {
        const wr_watermark_spec *spec = source->spec->columns[column].keyed_watermark;
        if (spec && spec->key_count && !add_keyed_mark(source, column, spec)) return false;
    }
    for (uint32_t i = 0; i < network->task_capacity; i++) {
        source->shares[i].promised = wr_network_no_watermarks(network, source->mark_count);
        if (!source->shares[i].promised) return false;
    }
    return true;
}

// Its files may have been cleared away, or a job that runs every day may have had none yet.
static wr_status start_empty(wr_source *source, wr_error *err) {
    source->owes_promise = true;
    if (source->node->plan.saved) return WR_OK;
    return wr_input_refuse_missing(source->input, source->network->config.restarts.holds_at_end,
                                   err);
}

static wr_status open_puller(wr_source *source, wr_error *err) {
    bool *is_wanted = WR_NEW(&source->network->arena, bool, source->spec->stored.count);
    if (!is_wanted) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < source->wanted_count; i++) is_wanted[source->wanted[i]] = true;
    const wr_schema named = source->input->parser ? source->spec->named : (wr_schema){0};
    return wr_puller_open(source->input->puller, named, is_wanted, err);
}

wr_status wr_source_open(wr_network *network, wr_node *node, wr_error *err) {
    const wr_source_spec *spec = node->plan.spec;
    wr_source *source = WR_NEW(&network->arena, wr_source, 1);
    if (!source) return wr_error_no_memory(err);
    *source = (wr_source){.network = network,
                          .node = node,
                          .spec = spec,
                          .input = spec->input,
                          .turns = {.budget = wr_network_budget(network)},
                          .round_bytes = FIRST_ROUND_BYTES,
                          .round_chunks = network->task_capacity / 4,
                          .silent_since_us = -1};
    source->placed = WR_GATE_INIT;
    source->marked = WR_GATE_INIT;
    source->pace = wr_pace_of(source);
    node->source = source;
    if (!list_columns(source)) return wr_error_no_memory(err);
    WR_TRY(wr_declared_open(source, err));
    const wr_input *input = source->input;
    node->is_endless = input && wr_input_is_endless(input);
    if (input && !input->follower && input->parts.count == 0) WR_TRY(start_empty(source, err));
    if (input && (input->options.connector || input->options.supply))
        WR_TRY(wr_puller_create(source->input, spec->stored, network->config.batch_rows, err));
    if (node->plan.saved) WR_TRY(wr_source_restore(source, err));
    if (node->plan.saved && (node->plan.saved->ended || !input)) return WR_OK;
    if (!input) return wr_source_add_partition(source, 0) ? WR_OK : wr_error_no_memory(err);
    if (input->puller) WR_TRY(open_puller(source, err));
    if (network->checkpoints && !node->plan.saved && input->kind == WR_INPUT_PIPE) {
        wr_notify(input->context, WR_NOTE,
                  "%s cannot be read again, so a crash loses what has come from it since the last "
                  "checkpoint.",
                  wr_pipe_title(wr_input_only_part(input)->name).text);
    }
    if (network->checkpoints && !node->plan.saved && input->follower)
        WR_TRY(wr_follower_note_old_files(input->follower, err));
    if (input->parts.count == 0 && !input->follower) {
        // Until the path has led to a row, it may be misspelled.
        const bool is_proven = node->plan.saved && node->plan.saved->counts.rows_in;
        wr_notify(input->context, is_proven ? WR_NOTE : WR_WARNING,
                  "There is no file at %s in this run.",
                  wr_quote(wr_str_of(input->options.path)).text);
    } else if (input->parts.count == 0) {
        wr_notify(input->context, WR_NOTE, "Waiting for %s to appear.",
                  wr_quote(wr_str_of(input->options.path)).text);
    }
    return take_parts(source, true, err);
}

static void spend(wr_segment *segment) {
    wr_partition *partition = segment->partition;
    wr_segment **link = &partition->segments;
    while (*link != segment) link = &(*link)->next;
    *link = segment->next;
    segment->next = partition->source->spent;
    partition->source->spent = segment;
    if (partition->source->node->is_endless) wr_segment_warn_of_open_quote(segment);
    wr_part_finish(segment->part);
}

void wr_partition_drop_trackers(wr_partition *partition) {
    for (uint32_t i = 0; i < partition->source->mark_count; i++)
        wr_tracker_destroy(&partition->trackers[i]);
}

void wr_partition_finish(wr_partition *partition) {
    wr_source *source = partition->source;
    if (partition->finished) return;
    partition->finished = true;
    source->finished_count++;
    for (uint32_t i = 0; i < source->mark_count; i++) {
        wr_mark *mark = &source->marks[i];
        mark->highest = WR_MAX(mark->highest, partition->trackers[i].watermark);
    }
    if (!partition->is_unsaved) wr_partition_drop_trackers(partition);
    // Until its source has ended, a later run may go on with a single file or a pipe.
    if (source->input && wr_input_is_partitioned(source->input)) wr_partition_forget(partition);
    while (partition->segments) spend(partition->segments);
    wr_shared_layout_release(partition->latest);
}

// A single followed path keeps its partition while no file is there.
void wr_partition_end_segment(wr_segment *segment) {
    wr_partition *partition = segment->partition;
    const wr_input *input = partition->source->input;
    wr_ledger *ledger = &partition->source->node->ledger;
    wr_part *part = segment->part;
    spend(segment);
    if (input->follower && part->bookmark) { // a followed file never ends while it can be found
        wr_ledger_drop(ledger, part->bookmark->receipt);
        part->bookmark = NULL;
    }
    if (partition->segments || (input->follower && !input->is_glob)) return;
    if (input->follower) {
        wr_ledger_drop(ledger, partition->receipt);
        partition->is_unsaved = false;
    }
    wr_partition_finish(partition);
}

static void warn_of_pending(const wr_source *source) {
    const wr_network *network = source->network;
    if (!source->input || source->input->kind != WR_INPUT_PIPE || !network->checkpoints ||
        !(atomic_load(&network->config.connect->waker->cancelled) || wr_has_read_enough(network)))
        return;
    const wr_part *part = wr_input_only_part(source->input);
    const size_t size = part->inflow ? wr_inflow_pending(part->inflow).size : 0;
    if (size == 0) return;
    WR_NETWORK_WARN(network, "%s had given %s more, from line %" PRIu64 " on. They are lost.",
                    wr_pipe_title(part->name).text, wr_size_name(size).text,
                    part->segment ? part->segment->line : 1);
}

void wr_source_close(wr_source *source) {
    warn_of_pending(source);
    if (source->input && source->input->puller) wr_puller_retire(source->input->puller);
    for (size_t i = 0; i < source->partitions.count; i++) {
        wr_partition_finish(source->partitions.items[i]);
        wr_partition_drop_trackers(source->partitions.items[i]);
        wr_partition_forget(source->partitions.items[i]);
    }
    for (uint32_t i = source->mark_count; i < source->all_mark_count; i++) {
        wr_keyed_watermarks_destroy(source->marks[i].keyed);
        source->marks[i].keyed = NULL;
    }
    wr_timers_destroy(&source->turns);
    wr_shared_layout_release(source->latest);
    source->latest = NULL;
}

void wr_source_sweep(wr_source *source) {
    while (source->spent) {
        wr_segment *segment = source->spent;
        source->spent = segment->next;
        wr_segment_destroy(segment);
    }
}

// Nothing could be joined to a table that never ended.
static void end_or_hold(wr_source *source) {
    wr_network *network = source->network;
    source->is_drained = network->config.restarts.holds_at_end &&
                         source->node->precedence == WR_READ_AS_STREAM &&
                         !source->node->reads_rejects;
    if (!source->is_drained) wr_flow_end(network, source->node);
    for (const wr_mark *mark = source->marks; mark < source->marks + source->mark_count; mark++)
        wr_flow_watermark(network, source->node, mark->column, mark->highest);
}

void wr_source_promise(wr_source *source) {
    wr_partition *const *partitions = source->partitions.items;
    const size_t count = source->partitions.count;
    const bool is_followed = source->input && source->input->follower;
    while (source->first_unfinished < count && partitions[source->first_unfinished]->finished)
        source->first_unfinished++;
    if (source->first_unfinished == count) {
        if (!is_followed && !source->owes_promise) end_or_hold(source);
        return;
    }
    if (is_followed) wr_silence_pass_in_partitions(source);
    for (uint32_t i = 0; i < source->mark_count; i++) {
        int64_t least = INT64_MAX;
        for (size_t at = source->first_unfinished; at < count; at++) {
            if (!partitions[at]->finished) least = WR_MIN(least, partitions[at]->promised[i]);
        }
        wr_flow_watermark(source->network, source->node, source->marks[i].column, least);
    }
}
