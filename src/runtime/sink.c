#include "runtime/sink.h"

#include "state/keys.h"

// The first this many rows of a file choose the widths of a terminal's table.
enum { TABLE_ROWS_MAX = 2000 };

static uint32_t most_lanes(const wr_network *network) {
    return WR_MIN(network->config.threads, WR_KEY_GROUPS);
}

static wr_status open_output(wr_network *network, wr_node *node, wr_error *err) {
    const wr_connect_options *options = ((const wr_sink_spec *)node->plan.spec)->options;
    const wr_network_config *config = &network->config;
    wr_sink *sink = node->sink;
    if (options) sink->format = options->format;
    if (options && strcmp(options->path, "-") != 0) {
        WR_TRY(wr_format_options_from_path(&sink->format, options->path, err));
        return wr_output_open(&sink->output, network->system, options->path, config->budget, err);
    }
    if (sink->format.format == WR_FORMAT_UNKNOWN)
        sink->format.format = config->output_format.format;
    if (!sink->format.delimiter) sink->format.delimiter = config->output_format.delimiter;
    if (config->output_file >= 0)
        return wr_output_borrow(&sink->output, network->system, config->output_file, config->budget,
                                err);
    if (!options) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "a sink has the path '-', and the query has no output file");
    wr_error_hint(err, "Give it one with weir_query_write_to().");
    return WR_BAD_SCRIPT;
}

wr_status wr_sink_open(wr_network *network, wr_node *node, wr_error *err) {
    wr_sink *sink = WR_NEW(&network->arena, wr_sink, 1);
    if (sink) sink->queues = WR_NEW(&network->arena, wr_piece_queue, most_lanes(network));
    if (!sink || !sink->queues) return wr_error_no_memory(err);
    node->sink = sink;
    WR_TRY(open_output(network, node, err));
    if (!sink->output.system) return WR_OK;
    if (sink->format.format == WR_FORMAT_UNKNOWN) sink->format.format = WR_FORMAT_CSV;
    if (sink->format.format == WR_FORMAT_TABLE) {
        const wr_table_style style =
            sink->output.borrowed ? network->config.table_style : (wr_table_style){0};
        sink->table =
            wr_terminal_table_create(node->plan.schema, style, wr_network_budget(network));
    } else {
        sink->writer = wr_writer_create(&sink->format, node->plan.schema, &network->arena);
    }
    return sink->table || sink->writer ? WR_OK : wr_error_no_memory(err);
}

wr_status wr_sink_begin(wr_sink *sink, wr_error *err) {
    sink->begun = true;
    if (!sink->output.system) return WR_OK;
    WR_TRY(wr_output_begin(&sink->output, err));
    if (sink->writer) wr_writer_header(sink->writer, &sink->output.waiting);
    return sink->output.waiting.failed ? wr_error_no_memory(err) : WR_OK;
}

void wr_piece_free(wr_piece *piece) {
    if (!piece) return;
    wr_batch_release(piece->batch);
    wr_block_release(piece->block);
}

// A piece may outlast its task, so it takes the text out of it.
static wr_piece *make_piece(wr_task *task, const wr_sink *sink, wr_batch *batch) {
    size_t ends[WR_BATCH_ROWS_MAX];
    const size_t start = task->text.size, count = batch->count;
    if (sink->writer) wr_writer_rows(sink->writer, batch, &task->text, ends);
    const size_t size = task->text.size - start;
    task->text.size = start;
    if (task->text.failed) return NULL;
    wr_block *block = wr_block_create(
        task->worker.pool, sizeof(wr_piece) + count * (sizeof(int64_t) + sizeof(size_t)) + size);
    if (!block) return NULL;
    wr_piece *piece = (wr_piece *)block->data;
    *piece = (wr_piece){.block = block, .count = batch->count, .instants = (int64_t *)(piece + 1)};
    for (size_t i = 0; i < count; i++) piece->instants[i] = batch->instants[batch->rows[i]];
    if (!sink->writer) {
        piece->batch = wr_batch_retain(batch);
        return piece;
    }
    piece->ends = (size_t *)(piece->instants + count);
    for (size_t i = 0; i < count; i++) piece->ends[i] = ends[i] - start;
    piece->text = memcpy(piece->ends + count, task->text.data + start, size);
    return piece;
}

wr_status wr_sink_prepare(wr_task *task, wr_node *node, wr_batch *batch) {
    if (!WR_ARRAY_RESERVE(wr_network_budget(task->network), &task->deliveries, 1))
        return wr_error_no_memory(&task->error);
    wr_delivery *delivery = &task->deliveries.items[task->deliveries.count++];
    *delivery = (wr_delivery){.to = node, .lane = task->lane, .rows = batch->count};
    if (task->lane != WR_NONE && batch->instants) {
        delivery->piece = make_piece(task, node->sink, batch);
        return wr_op_status(&task->worker, delivery->piece != NULL);
    }
    if (!node->sink->writer) {
        delivery->batch = wr_batch_retain(batch);
        task->bytes_held += wr_batch_bytes(batch);
        return WR_OK;
    }
    delivery->text_from = task->text.size;
    wr_writer_rows(node->sink->writer, batch, &task->text, NULL);
    delivery->text_to = task->text.size;
    return wr_op_status(&task->worker, !task->text.failed);
}

static wr_status flush_table(wr_sink *sink, bool last, wr_error *err) {
    wr_terminal_table_flush(sink->table, last, &sink->output.waiting);
    sink->rows_in_table = 0;
    if (sink->output.waiting.failed) return wr_error_no_memory(err);
    return wr_output_flush(&sink->output, err);
}

static wr_status put_batch(wr_network *network, wr_sink *sink, wr_batch *batch, wr_error *err) {
    if (!sink->table) {
        if (!WR_ARRAY_PUSH(wr_network_budget(network), &network->results, batch))
            return wr_error_no_memory(err);
        wr_batch_retain(batch);
        return WR_OK;
    }
    if (!wr_terminal_table_add(sink->table, batch)) return wr_error_no_memory(err);
    sink->rows_in_table += batch->count;
    return sink->rows_in_table < TABLE_ROWS_MAX ? WR_OK : flush_table(sink, false, err);
}

wr_status wr_sink_accept(wr_network *network, wr_delivery *delivery, wr_str text, wr_error *err) {
    wr_sink *sink = delivery->to->sink;
    sink->rows += delivery->rows;
    if (delivery->batch) return put_batch(network, sink, delivery->batch, err);
    if (!delivery->piece) {
        wr_str own = {text.data + delivery->text_from, delivery->text_to - delivery->text_from};
        return wr_output_write(&sink->output, own, err);
    }
    wr_piece_queue *queue = &sink->queues[delivery->lane];
    *(queue->first ? &queue->last->next : &queue->first) = delivery->piece;
    queue->last = delivery->piece;
    delivery->piece = NULL;
    return WR_OK;
}

// Lets out a piece's next rows, as far as the instant `until`.
static wr_status put_run(wr_network *network, wr_sink *sink, wr_piece *piece, int64_t until,
                         wr_error *err) {
    const uint32_t first = piece->merged;
    while (piece->merged < piece->count && piece->instants[piece->merged] <= until) piece->merged++;
    if (!piece->batch) {
        const size_t from = first ? piece->ends[first - 1] : 0;
        wr_str text = {piece->text + from, piece->ends[piece->merged - 1] - from};
        return wr_output_write(&sink->output, text, err);
    }
    wr_batch *run = wr_batch_select(&network->seats[0].pool, piece->batch,
                                    piece->batch->rows + first, piece->merged - first);
    wr_status status = run ? put_batch(network, sink, run, err) : wr_error_no_memory(err);
    wr_batch_release(run);
    return status;
}

static wr_status merge(wr_network *network, wr_sink *sink, int64_t frontier, wr_error *err) {
    const wr_piece_queue *queues_end = sink->queues + most_lanes(network);
    for (;;) {
        wr_piece_queue *earliest = NULL;
        int64_t least = frontier, until = frontier;
        for (wr_piece_queue *queue = sink->queues; queue < queues_end; queue++) {
            if (!queue->first) continue;
            const int64_t instant = queue->first->instants[queue->first->merged];
            until = WR_MIN(until, WR_MAX(instant, least));
            earliest = instant <= least ? queue : earliest;
            least = WR_MIN(least, instant);
        }
        if (!earliest) return WR_OK;
        wr_piece *piece = earliest->first;
        WR_TRY(put_run(network, sink, piece, until, err));
        if (piece->merged < piece->count) continue;
        earliest->first = piece->next;
        wr_piece_free(piece);
    }
}

void wr_sinks_merge(wr_network *network, int64_t frontier) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        wr_error err;
        if (node->sink && node->live && merge(network, node->sink, frontier, &err) != WR_OK)
            wr_network_fail(network, node, &err);
    }
}

wr_status wr_sink_flush(wr_sink *sink, wr_error *err) {
    if (!sink->output.system) return WR_OK;
    return sink->table ? flush_table(sink, false, err) : wr_output_flush(&sink->output, err);
}

wr_status wr_sink_close(wr_network *network, wr_sink *sink, wr_error *err) {
    for (uint32_t lane = 0; lane < most_lanes(network); lane++) {
        for (wr_piece *piece; (piece = sink->queues[lane].first);) {
            sink->queues[lane].first = piece->next;
            wr_piece_free(piece);
        }
    }
    wr_status status = sink->table && sink->begun ? flush_table(sink, true, err) : WR_OK;
    wr_terminal_table_destroy(sink->table);
    sink->table = NULL;
    wr_error later;
    wr_status closed = wr_output_close(&sink->output, status == WR_OK ? err : &later);
    return status != WR_OK ? status : closed;
}
