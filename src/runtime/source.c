#include "runtime/source.h"

#include "runtime/flow.h"

enum {
    CHUNK_BYTES = 252 * 1024,      // with its overhang, it fills one block
    SMALL_CHUNK_BYTES = 32 * 1024, // less is not worth another thread
    BYTES_FOR_EACH_BATCH_ROW = 256,
    FIRST_ROUND_BYTES = 4096,
    ROUND_BYTES_MIN = 16,
    OUTPUT_FOR_EACH_THREAD = 16 << 20, // bytes that a round may leave waiting
    BYTES_FOR_A_COPIED_BYTE = 4,
    FILES_KEPT_OPEN = 64,
};

// ---- Opening

static wr_status detect(wr_partition *partition, const wr_sample *sample, wr_error *err) {
    wr_source *source = partition->source;
    WR_TRY(wr_layout_detect(&partition->reading, sample, source->spec->stored,
                            source->spec->inferred, source->wanted, source->wanted_count,
                            &source->network->arena, &partition->layout, err));
    if (!partition->layout) return WR_OK;
    partition->position = wr_layout_first_byte(partition->layout);
    partition->line = wr_layout_first_line(partition->layout);
    return WR_OK;
}

// A file's first row says when its turn comes, and what it promises until then.
static wr_status peek(wr_partition *partition, const wr_sample *sample, wr_error *err) {
    wr_source *source = partition->source;
    wr_task *task = wr_task_between_steps(source->network);
    wr_chunk chunk = {.bytes = sample->head.data,
                      .stop = sample->head.size,
                      .size = sample->head.size,
                      .at_end = sample->head_is_all,
                      .position = partition->position};
    wr_batch *batch = NULL;
    if (chunk.position < chunk.stop) {
        WR_TRY(wr_reader_next(source->network->seats[0].reader, partition->layout, &chunk, 1,
                              source->node->plan.schema.count, &batch, err));
    }
    if (!batch) return WR_OK;
    bool ok = wr_source_compute(task, partition, batch, 0);
    for (uint32_t i = 0; ok && i < source->mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        const wr_vector *time = &batch->columns[mark->column];
        if (batch->count == 0 || !wr_vector_has(time, 0)) continue;
        if (i == 0) partition->turn = time->i64[0];
        if (!mark->spec->by_rows && mark->spec->max_jump < 0)
            partition->promised[i] =
                wr_subtract_clamped(time->i64[0], WR_MAX(mark->spec->slack, 0));
        if (!mark->spec->by_rows && i == 0)
            partition->turn = wr_subtract_clamped(partition->turn, mark->spec->slack);
    }
    wr_batch_release(batch);
    return ok ? WR_OK : wr_error_no_memory(err);
}

static wr_status look_at_file(wr_partition *partition, wr_error *err) {
    wr_source *source = partition->source;
    wr_status status = wr_input_open_part(source->input, partition->index, err);
    for (uint32_t attempt = 0; status == WR_OK && !partition->layout; attempt++) {
        wr_arena scratch = {.pool = &source->network->seats[0].pool};
        wr_sample sample;
        status = wr_input_sample(source->input, partition->index, attempt, &scratch, &sample, err);
        if (status == WR_OK) status = detect(partition, &sample, err);
        if (status == WR_OK && partition->layout && source->mark_count)
            status = peek(partition, &sample, err);
        wr_arena_clear(&scratch);
    }
    if (source->partition_count > 1) wr_input_close_part(source->input, partition->index);
    source->bytes_total += source->input->parts[partition->index].info.size;
    source->bytes_read += partition->position;
    return status;
}

// Without a watermark there is no time to go by, and files are read in the order of their names.
static bool queue_turn(wr_partition *partition) {
    wr_source *source = partition->source;
    const int64_t turn = source->mark_count ? partition->turn : partition->index;
    return wr_timers_add(&source->turns, (wr_timer){turn, partition->index});
}

static wr_status add_partition(wr_source *source, wr_error *err) {
    wr_network *network = source->network;
    wr_partition *partition = &source->partitions[source->partition_count];
    *partition = (wr_partition){.source = source,
                                .index = source->partition_count,
                                .name = "VALUES",
                                .trackers = WR_NEW(&network->arena, wr_tracker, source->mark_count),
                                .promised = wr_network_no_watermarks(network, source->mark_count),
                                .turn = WR_NO_WATERMARK};
    if (!partition->trackers || !partition->promised) return wr_error_no_memory(err);
    source->partition_count++;
    for (uint32_t i = 0; i < source->mark_count; i++)
        partition->trackers[i] = wr_tracker_make(&source->node->budget);
    if (!source->input) return WR_OK;
    partition->name = wr_input_name(source->input, partition->index);
    partition->reading = wr_input_reading(source->input, partition->index);
    return WR_OK;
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
        if (spec->watermark) {
            source->marks[source->mark_count++] =
                (wr_mark){.column = column, .spec = spec->watermark, .slack_needed = -1};
        }
    }
    for (uint32_t i = 0; i < network->task_capacity; i++) {
        source->shares[i].promised = wr_network_no_watermarks(network, source->mark_count);
        if (!source->shares[i].promised) return false;
    }
    return true;
}

wr_status wr_source_open(wr_network *network, wr_node *node, wr_error *err) {
    const wr_source_spec *spec = node->plan.spec;
    const uint32_t count = spec->input ? wr_input_partition_count(spec->input) : 1;
    wr_source *source = WR_NEW(&network->arena, wr_source, 1);
    if (!source) return wr_error_no_memory(err);
    *source = (wr_source){.network = network,
                          .node = node,
                          .spec = spec,
                          .input = spec->input,
                          .partitions = WR_NEW(&network->arena, wr_partition, count),
                          .turns = {.budget = wr_network_budget(network)},
                          .round_bytes = FIRST_ROUND_BYTES,
                          .round_chunks = network->task_capacity / 4,
                          .silent_since_us = -1};
    source->placed = WR_GATE_INIT;
    source->marked = WR_GATE_INIT;
    source->stalled = wr_source_is_live(source) && !source->input->block;
    node->source = source;
    if (!source->partitions || !list_columns(source)) return wr_error_no_memory(err);
    while (source->partition_count < count) WR_TRY(add_partition(source, err));
    for (uint32_t i = 0; wr_source_is_files(source) && i < count; i++) {
        WR_TRY(look_at_file(&source->partitions[i], err));
        if (!queue_turn(&source->partitions[i])) return wr_error_no_memory(err);
    }
    return WR_OK;
}

static void finish_partition(wr_partition *partition) {
    wr_source *source = partition->source;
    partition->finished = true;
    for (uint32_t i = 0; i < source->mark_count; i++) wr_tracker_destroy(&partition->trackers[i]);
    if (source->input) wr_input_close_part(source->input, partition->index);
}

void wr_source_close(wr_source *source) {
    for (uint32_t i = 0; i < source->partition_count; i++) finish_partition(&source->partitions[i]);
    wr_timers_destroy(&source->turns);
}

// ---- Rounds

typedef struct {
    wr_source *source;
    uint32_t count; // of shares
    size_t bytes;
} planned_round;

static bool has_room(const planned_round *planned) {
    return planned->count < planned->source->round_chunks &&
           planned->bytes < planned->source->round_bytes;
}

static void add_share(planned_round *planned, wr_partition *partition, uint64_t from, uint64_t to,
                      wr_batch *pushed) {
    wr_share *share = &planned->source->shares[planned->count++];
    *share = (wr_share){partition, from, to, pushed, share->promised, 0};
}

// Cuts a partition's bytes from its position on into chunks, and returns how far it got.
static uint64_t add_chunks(planned_round *planned, wr_partition *partition, uint64_t end) {
    const wr_network_config *config = &planned->source->network->config;
    uint64_t from = partition->position;
    const uint64_t wanted = WR_MIN(end - from, planned->source->round_bytes - planned->bytes);
    // Small batches take more memory than their text, so their chunks are small too.
    uint64_t size = WR_MIN(CHUNK_BYTES, (uint64_t)config->batch_rows * BYTES_FOR_EACH_BATCH_ROW);
    size = WR_MIN(size, WR_MAX(SMALL_CHUNK_BYTES / planned->source->node->copies,
                               wanted / (config->threads * UINT64_C(2)) + 1));
    for (end = from + wanted; from < end && has_room(planned);) {
        const uint64_t to = WR_MIN(from + size, end);
        add_share(planned, partition, from, to, NULL);
        planned->bytes += to - from;
        from = to;
    }
    return from;
}

static uint64_t room_for_output(const wr_network *network) {
    const uint64_t usual = (uint64_t)network->config.threads * OUTPUT_FOR_EACH_THREAD;
    const size_t limit = wr_network_budget(network)->limit;
    return limit ? WR_MIN(usual, limit / 8) : usual;
}

// A filter may start to pass rows at any time, so the copies that could be made of them count
// whether or not the last round saw any.
static void limit_round(wr_source *source, uint64_t bytes) {
    const uint64_t full = (uint64_t)source->round_chunks * CHUNK_BYTES;
    const uint64_t copied =
        room_for_output(source->network) / (source->node->copies * BYTES_FOR_A_COPIED_BYTE);
    source->round_bytes = WR_MAX(ROUND_BYTES_MIN, WR_MIN(bytes, WR_MIN(full, copied)));
}

// Rounds grow until they are full, or until what they make would be too much to hold.
static void run(const planned_round *planned) {
    wr_source *source = planned->source;
    wr_network *network = source->network;
    if (planned->count == 0) return;
    network->bytes_delivered = 0;
    wr_tasks_run(network, source->node, planned->count, true, wr_chunk_run);
    source->turns_before += planned->count;

    // A small round's output is mostly the overhead of its batches, and says little.
    const uint64_t room = room_for_output(network), made = network->bytes_delivered;
    uint64_t next = made < room / 4 ? source->round_bytes * 4 : planned->bytes * room / (made + 1);
    // Rows that wait for the next stage should still be in a cache when it comes to them.
    source->round_chunks = network->task_capacity / (made > planned->bytes / 8 ? 4 : 1);
    limit_round(source, next);
}

static uint64_t file_size(const wr_partition *partition) {
    return partition->source->input->parts[partition->index].info.size;
}

// Takes the file that is furthest behind, and the next only if that one ends in this round.
static wr_status read_files(wr_source *source, wr_error *err) {
    planned_round planned = {.source = source};
    wr_partition *last = NULL;
    uint32_t files = 0;
    while (has_room(&planned) && wr_timers_first(&source->turns) && files++ < FILES_KEPT_OPEN) {
        last = &source->partitions[wr_timers_take(&source->turns).payload];
        if (last->position >= file_size(last)) {
            finish_partition(last);
            continue;
        }
        WR_TRY(wr_input_open_part(source->input, last->index, err));
        if (add_chunks(&planned, last, file_size(last)) < file_size(last)) break;
    }
    for (uint32_t i = 0; i < planned.count; i++) {
        if (i == 0 || source->shares[i].partition != source->shares[i - 1].partition)
            source->bytes_read -= source->shares[i].from;
    }
    run(&planned);
    for (uint32_t i = 0; i < planned.count && !wr_network_has_failed(source->network); i++) {
        wr_partition *partition = source->shares[i].partition;
        if (i > 0 && partition == source->shares[i - 1].partition) continue;
        source->bytes_read += partition->position;
        if (partition->position >= file_size(partition)) finish_partition(partition);
    }
    if (!last || last->finished) return WR_OK;
    if (source->partition_count > FILES_KEPT_OPEN) wr_input_close_part(source->input, last->index);
    if (source->mark_count) last->turn = WR_MAX(last->turn, last->promised[0]);
    return queue_turn(last) ? WR_OK : wr_error_no_memory(err);
}

static void read_values(wr_source *source) {
    wr_partition *partition = source->partitions;
    planned_round planned = {.source = source};
    const uint64_t rows = source->spec->value_rows;
    if (partition->rows < rows) {
        add_share(&planned, partition, partition->rows,
                  WR_MIN(partition->rows + WR_BATCH_ROWS_MAX, rows), NULL);
    }
    run(&planned);
    if (partition->rows == rows && !wr_network_has_failed(source->network))
        finish_partition(partition);
}

static void read_pushed_batches(wr_source *source) {
    planned_round planned = {.source = source};
    for (wr_batch *batch; has_room(&planned) && (batch = wr_input_take_batch(source->input));) {
        add_share(&planned, source->partitions, 0, batch->count, batch);
        planned.bytes += batch->count * sizeof(wr_scalar);
    }
    run(&planned);
    for (uint32_t i = 0; i < planned.count; i++) wr_batch_release(source->shares[i].pushed);
}

static wr_status read_arrived(wr_source *source, wr_error *err) {
    wr_partition *partition = source->partitions;
    wr_input *input = source->input;
    if (!partition->layout && wr_input_pending(input).size) {
        wr_sample sample = {.head = wr_input_pending(input), .head_is_all = input->ended};
        WR_TRY(detect(partition, &sample, err));
        if (!partition->layout && sample.head.size > input->context->limits.max_record_size)
            return wr_input_record_too_long(input, 0, 1, err);
        input->start += partition->position;
    }
    const wr_str pending = wr_input_pending(input);
    source->stalled = true;
    if (partition->layout && pending.size) {
        WR_TRY(wr_layout_settle(partition->layout, pending, &source->network->seats[0].pool, err));
        planned_round planned = {.source = source};
        partition->position = 0;
        const uint64_t reached = add_chunks(&planned, partition, pending.size);
        run(&planned);
        input->start += partition->position;
        source->stalled = partition->position < reached || partition->position == pending.size;
    }
    if (input->ended && source->stalled && !wr_network_has_failed(source->network))
        finish_partition(partition);
    return WR_OK;
}

void wr_source_commit(wr_source *source, const wr_task *task) {
    const wr_share *share = &source->shares[task->index];
    int64_t *promised = share->partition->promised;
    source->rows_in += share->rows;
    for (uint32_t i = 0; i < source->mark_count; i++)
        promised[i] = WR_MAX(promised[i], share->promised[i]);
}

void wr_source_promise(wr_source *source) {
    const wr_partition *end = source->partitions + source->partition_count;
    const wr_partition *first = source->partitions + source->first_unfinished;
    for (; first < end && first->finished; first++) source->first_unfinished++;
    if (first == end) wr_flow_end(source->network, source->node);
    for (uint32_t i = 0; i < source->mark_count; i++) {
        int64_t least = INT64_MAX;
        for (const wr_partition *partition = first; partition < end; partition++) {
            if (!partition->finished) least = WR_MIN(least, partition->promised[i]);
        }
        wr_flow_watermark(source->network, source->node, source->marks[i].column, least);
    }
}

static void warn_of_unread(wr_source *source) {
    if (!source->unread_in || source->warned_of_unread) return;
    source->warned_of_unread = true;
    wr_network_warn(source->network,
                    "%s has a column %s that the sample lacked, so it is left out. To read it, "
                    "declare the stream's columns.",
                    wr_quote(wr_str_of(source->unread_in)).text, source->unread_name.text);
}

void wr_source_round(wr_source *source) {
    wr_error err;
    wr_status status = WR_OK;
    limit_round(source, source->round_bytes);
    if (!source->input) {
        read_values(source);
    } else if (wr_source_is_files(source)) {
        status = read_files(source, &err);
    } else if (source->stalled) {
        read_pushed_batches(source);
    } else {
        status = read_arrived(source, &err);
    }
    if (status != WR_OK) wr_network_fail(source->network, source->node, &err);
    warn_of_unread(source);
    wr_source_promise(source);
}
