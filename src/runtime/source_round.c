// Plans a source's rounds: which partitions they read, how much, and in what chunks.
#include "runtime/abreast.h"
#include "runtime/declared.h"
#include "runtime/memory.h"

enum {
    CHUNK_BYTES = 252 * 1024,      // with its overhang, it fills one block
    SMALL_CHUNK_BYTES = 32 * 1024, // less is not worth another thread
    CHUNK_BYTES_MIN = 4096,
    BYTES_FOR_EACH_BATCH_ROW = 256,
    ROUND_BYTES_MIN = 16,
    FILES_FOR_EACH_ROUND = 64,
    BYTES_FOR_A_COPIED_BYTE = 4,

    // Of text that comes through an inflow. With its headroom, a full round's fills one block.
    INFLOW_BYTES_MIN = 64 * 1024,
    INFLOW_BYTES_MAX = (2 << 20) - 2 * WR_INFLOW_HEADROOM,
};

typedef struct {
    wr_source *source;
    uint32_t count; // of shares
    size_t bytes;
    wr_segment *segments[FILES_FOR_EACH_ROUND];
    uint32_t segment_count;
} planned_round;

static bool has_room(const planned_round *planned) {
    return planned->count < planned->source->round_chunks &&
           planned->bytes < planned->source->round_bytes;
}

static void add_share(planned_round *planned, wr_share share) {
    wr_share *slot = &planned->source->shares[planned->count++];
    share.promised = slot->promised;
    wr_partition_note_change(share.partition);
    *slot = share;
}

// Cuts a segment's bytes from its position on into chunks, and returns how far it got.
static uint64_t add_chunks(planned_round *planned, wr_segment *segment, uint64_t end) {
    const wr_network_config *config = &planned->source->network->config;
    uint64_t from = segment->position;
    const uint64_t wanted = WR_MIN(end - from, planned->source->round_bytes - planned->bytes);
    // Small batches take more memory than their text, so their chunks are small too.
    uint64_t size = WR_MIN(CHUNK_BYTES, (uint64_t)config->batch_rows * BYTES_FOR_EACH_BATCH_ROW);
    size = WR_MIN(size, WR_MAX(SMALL_CHUNK_BYTES / planned->source->node->copies,
                               wanted / (config->threads * UINT64_C(2)) + 1));
    if (planned->source->chunk_bytes_max) size = WR_MIN(size, planned->source->chunk_bytes_max);
    const uint64_t uncounted = segment->part->digest.taken - segment->part->digest.size;
    for (end = from + wanted; from < end && has_room(planned);) {
        const uint64_t to = WR_MIN(from + size, end);
        add_share(planned, (wr_share){.partition = segment->partition,
                                      .segment = segment,
                                      .from = from,
                                      .to = to,
                                      .uncounted = uncounted});
        planned->bytes += to - from;
        from = to;
    }
    return from;
}

// A filter may start to pass rows at any time, so the copies that could be made of them count
// whether or not the last round saw any.
static void limit_round(wr_source *source, uint64_t bytes) {
    const uint64_t full = (uint64_t)source->round_chunks * CHUNK_BYTES;
    const uint64_t copied =
        wr_room_for_output(source->network) / (source->node->copies * BYTES_FOR_A_COPIED_BYTE);
    source->round_bytes = WR_MAX(ROUND_BYTES_MIN, WR_MIN(bytes, WR_MIN(full, copied)));
}

static size_t inflow_bytes(const wr_source *source) {
    if (wr_pace_is_set(&source->pace)) return (size_t)4 * INFLOW_BYTES_MIN;
    return WR_MIN(WR_MAX(source->round_bytes, INFLOW_BYTES_MIN), INFLOW_BYTES_MAX);
}

static void run_task(wr_task *task) {
    const wr_source *source = task->network->head->source;
    if (source->ahead && task->index == 0) {
        wr_part_fill(source->ahead->part, inflow_bytes(source));
    } else {
        wr_chunk_run(task, task->index - (source->ahead != NULL));
    }
}

void wr_source_commit(wr_source *source, const wr_task *task) {
    if (source->ahead && task->index == 0) return;
    const wr_share *share = &source->shares[task->index - (source->ahead != NULL)];
    int64_t *promised = share->partition->promised;
    source->rows_in += share->rows;
    for (uint32_t i = 0; i < source->mark_count; i++)
        promised[i] = WR_MAX(promised[i], share->promised[i]);
}

// A task parses its whole chunk at once, and short records with many columns take far more memory
// than their text. Together the threads may take a quarter of the limit.
static void limit_chunks(const planned_round *planned) {
    wr_source *source = planned->source;
    const wr_network_config *config = &source->network->config;
    const size_t room = wr_budget_limit(config->budget) / 4 / config->threads;
    uint64_t parsed = 1;
    for (uint32_t i = 0; i < planned->count; i++) parsed += source->shares[i].parsed_bytes;
    const wr_u128 fitting = (wr_u128)planned->bytes * room / parsed;
    if (room)
        source->chunk_bytes_max = WR_MAX((size_t)WR_MIN(fitting, CHUNK_BYTES), CHUNK_BYTES_MIN);
}

// Rounds grow until they are full, or until what they make would be too much to hold.
static void run(const planned_round *planned) {
    wr_source *source = planned->source;
    wr_network *network = source->network;
    if (planned->count == 0) return;
    const uint64_t rows_before = source->rows_in;
    network->bytes_delivered = 0;
    wr_tasks_run(network, source->node, planned->count + (source->ahead != NULL), true, run_task);
    source->ahead = NULL;
    source->turns_before += planned->count;
    limit_chunks(planned);

    // A small round's output is mostly the overhead of its batches, and says little.
    const uint64_t room = wr_room_for_output(network), made = network->bytes_delivered;
    uint64_t next = made < room / 4 ? source->round_bytes * 4 : planned->bytes * room / (made + 1);
    // Rows that wait for the next stage should still be in a cache when it comes to them.
    source->round_chunks = network->task_capacity / (made > planned->bytes / 8 ? 4 : 1);
    const uint64_t joinable =
        wr_abreast_round_bytes(source, source->rows_in - rows_before, planned->bytes);
    limit_round(source, WR_MIN(next, joinable));
}

// Decoding is serial, so one thread does the next round's while the others parse this one's. Files
// that take turns would each hold that much text.
static bool plan_reading_ahead(const planned_round *planned, wr_segment *segment) {
    wr_source *source = planned->source;
    const wr_timer *next = wr_timers_first(&source->turns);
    if (segment->part->is_direct || source->input->kind != WR_INPUT_FILES ||
        source->network->config.threads == 1 || planned->count == 0 ||
        planned->count == source->network->task_capacity || wr_pace_is_set(&source->pace) ||
        segment->end - segment->planned_end > WR_INFLOW_HEADROOM / 2 ||
        segment->unfinished > WR_INFLOW_HEADROOM || !wr_part_can_fill(segment->part) ||
        (next && source->mark_count && source->turns.heap.count > 4))
        return true;
    segment->reads_ahead = true;
    source->ahead = segment;
    return wr_inflow_set_aside(segment->part->inflow, inflow_bytes(source));
}

// Sets *goes_on if the segment ends in this round, which leaves room for another.
static wr_status plan_segment(planned_round *planned, wr_segment *segment, bool *goes_on,
                              wr_error *err) {
    wr_source *source = planned->source;
    WR_TRY(wr_segment_prepare(segment, inflow_bytes(source), err));
    planned->segments[planned->segment_count++] = segment;
    uint64_t end = segment->planned_end = segment->end;
    const bool is_paced = wr_pace_is_set(&source->pace);
    const bool is_rationed = source->network->row_allowance != UINT64_MAX;
    if (segment->shared && segment->position < end) {
        if (is_rationed) WR_TRY(wr_allowance_limit(segment, &end, err));
        if (is_paced) WR_TRY(wr_pace_limit(segment, WR_MIN(source->round_bytes, end), &end, err));
        // Only the chunk in which a long record starts has anything to do.
        if (segment->unfinished > CHUNK_BYTES) end = WR_MIN(end, 1);
        segment->planned_end = add_chunks(planned, segment, end);
    }
    *goes_on = !is_paced && !is_rationed && segment->planned_end == segment->end &&
               (segment->part->is_direct || !wr_part_can_fill(segment->part));
    return *goes_on || plan_reading_ahead(planned, segment) ? WR_OK : wr_error_no_memory(err);
}

static wr_status advance(wr_segment *segment, wr_error *err) {
    wr_partition *partition = segment->partition;
    wr_source *source = partition->source;
    bool ended;
    WR_TRY(wr_segment_digest_round(segment, err));
    WR_TRY(wr_segment_advance(segment, &ended, err));
    WR_TRY(wr_segment_move_bookmark(segment, ended, err));
    wr_segment_warn_of_lines(segment, ended);
    if (ended) {
        wr_partition_end_segment(segment);
    } else {
        wr_part_rest(segment->part);
    }
    if (source->mark_count && source->pace.speed == 0)
        partition->turn = WR_MAX(partition->turn, partition->promised[0]);
    if (!wr_partition_queue(partition)) return wr_error_no_memory(err);
    if (partition->is_queued) return WR_OK;
    partition->silent_since_us = wr_network_clock_us(source->network);
    if (source->mark_count == 0 && source->pace.speed == 0) partition->turn = WR_NO_WATERMARK;
    return WR_OK;
}

// Takes the partition that is furthest behind, and the next only if that one has no more for now.
// A file that cannot be read fails the run after the rows that come before it.
static wr_status read_text(wr_source *source, wr_error *err) {
    planned_round planned = {.source = source};
    wr_status status = WR_OK;
    for (bool goes_on = true; status == WR_OK && goes_on && has_room(&planned) &&
                              wr_timers_first(&source->turns) &&
                              planned.segment_count < WR_COUNT(planned.segments);) {
        wr_partition *partition = source->partitions.items[wr_timers_take(&source->turns).payload];
        partition->is_queued = false;
        wr_segment *segment = partition->segments;
        while (segment->is_stalled) segment = segment->next;
        status = plan_segment(&planned, segment, &goes_on, err);
    }
    run(&planned);
    for (uint32_t i = 0; i < planned.segment_count && status == WR_OK; i++) {
        if (wr_network_has_failed(source->network)) return WR_OK;
        status = advance(planned.segments[i], err);
    }
    return status;
}

static void read_values(wr_source *source) {
    wr_partition *partition = source->partitions.items[0];
    planned_round planned = {.source = source};
    const uint64_t rows = source->spec->value_rows;
    const uint64_t most = WR_MIN(WR_BATCH_ROWS_MAX, source->network->row_allowance);
    if (partition->rows < rows) {
        add_share(&planned, (wr_share){.partition = partition,
                                       .from = partition->rows,
                                       .to = WR_MIN(partition->rows + most, rows)});
    }
    run(&planned);
    if (partition->rows == rows && !wr_network_has_failed(source->network))
        wr_partition_finish(partition);
}

static void read_pushed_batches(wr_source *source) {
    planned_round planned = {.source = source};
    for (uint64_t left = source->network->row_allowance; left && has_room(&planned);) {
        wr_share share = {0};
        share.pushed = wr_input_take_rows(source->input, left, &share.from, &share.to);
        if (!share.pushed) break;
        share.partition = source->partitions.items[0];
        add_share(&planned, share);
        planned.bytes += WR_MAX(share.to - share.from, 1) * sizeof(wr_scalar);
        left -= share.to - share.from;
    }
    run(&planned);
    for (uint32_t i = 0; i < planned.count; i++) wr_batch_release(source->shares[i].pushed);
}

static void warn_of_unread(wr_source *source) {
    if (!source->has_unread || source->warned_of_unread) return;
    source->warned_of_unread = true;
    WR_NETWORK_WARN(source->network,
                    "%s has a column %s that the sample lacked, so it is left out. To read it, "
                    "declare the stream's columns.",
                    source->unread_in.text, source->unread_name.text);
}

void wr_source_round(wr_source *source) {
    wr_error err;
    if (!source->spec->is_table) wr_source_sweep(source); // a join may still hold a table's rows
    limit_round(source, source->round_bytes);
    const uint64_t rows_before = source->rows_in;
    if (!source->input) {
        read_values(source);
    } else if (!wr_timers_first(&source->turns)) {
        read_pushed_batches(source);
    } else if (read_text(source, &err) != WR_OK) {
        wr_network_fail(source->network, source->node, &err);
    }
    warn_of_unread(source);
    wr_declared_warn(source);
    // The end is news of its own, which a run that stops at this row does not hear.
    source->owes_promise = source->rows_in - rows_before >= source->network->row_allowance;
    wr_source_promise(source);
}
