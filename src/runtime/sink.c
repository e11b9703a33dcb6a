#include "runtime/sink.h"

#include "runtime/output_state.h"
#include "runtime/rejects.h"

// The first this many rows of a file choose the widths of a terminal's table.
enum { TABLE_ROWS_MAX = 2000 };

// ---- In a task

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
    task->piece_bytes += size;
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

static wr_status add_delivery(wr_task *task, wr_node *node, wr_batch *batch) {
    if (!WR_ARRAY_RESERVE(wr_network_budget(task->network), &task->deliveries, 1))
        return wr_error_no_memory(&task->error);
    wr_delivery *delivery = &task->deliveries.items[task->deliveries.count++];
    *delivery = (wr_delivery){.to = node, .lane = task->lane, .rows = batch->count};
    if (task->lane != WR_NONE && batch->instants && !batch->punctuation) {
        delivery->piece = make_piece(task, node->sink, batch);
        return wr_op_status(&task->worker, delivery->piece != NULL);
    }
    if (!node->sink->writer || batch->punctuation) {
        delivery->batch = wr_batch_retain(batch);
        task->bytes_held += wr_batch_bytes(batch);
        return WR_OK;
    }
    delivery->text_from = task->text.size;
    wr_writer_rows(node->sink->writer, batch, &task->text, NULL);
    delivery->text_to = task->text.size;
    return wr_op_status(&task->worker, !task->text.failed);
}

static wr_status check_cell(wr_task *task, const wr_sink *sink, const wr_vector *column,
                            uint32_t row, wr_error *err) {
    if (!wr_vector_has(column, row)) return WR_OK;
    if (sink->encoder && wr_kind_is_text(column->type.kind))
        WR_TRY(wr_encoder_check(sink->encoder, wr_text_str(&column->texts[row]), err));
    if (sink->format.format != WR_FORMAT_LINES) return WR_OK;
    const wr_value value = wr_vector_get(column, row);
    return wr_writer_check_line(sink->writer, &value, &task->text, err);
}

// Lists the rows that can be written, up to one that stops the run, and returns how many.
static uint32_t keep_writable(wr_task *task, wr_node *node, const wr_batch *batch, uint32_t *kept) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count && !task->text.failed; i++) {
        const uint32_t row = batch->rows[i];
        uint32_t column = 0;
        wr_error why;
        while (column < node->plan.schema.count &&
               check_cell(task, node->sink, &batch->columns[column], row, &why) == WR_OK)
            column++;
        if (column == node->plan.schema.count) {
            kept[count++] = row;
        } else if (why.status == WR_BAD_ROW) {
            const wr_fault fault = {row, column, WR_REASON_ERROR, why.message, why.hint};
            if (!wr_rejects_refuse_fault(task, node, batch, &fault)) break;
        }
    }
    return count;
}

wr_status wr_sink_prepare(wr_task *task, wr_node *node, wr_batch *batch) {
    if (batch->punctuation ||
        (!node->sink->encoder && node->sink->format.format != WR_FORMAT_LINES))
        return add_delivery(task, node, batch);
    uint32_t kept[WR_BATCH_ROWS_MAX];
    const uint32_t count = keep_writable(task, node, batch, kept);
    if (count == 0) return wr_op_status(&task->worker, !task->text.failed);
    wr_batch *writable = wr_batch_select(task->worker.pool, batch, kept, count);
    const wr_status status =
        writable ? add_delivery(task, node, writable) : wr_error_no_memory(&task->error);
    wr_batch_release(writable);
    return status;
}

// ---- In order

static wr_status put_text(wr_sink *sink, wr_str text, wr_error *err) {
    sink->has_text |= text.size > 0;
    if (sink->encoder) WR_TRY(wr_encoder_convert(sink->encoder, &text, err));
    return wr_output_write(&sink->output, text, err);
}

static wr_status put_rows(wr_sink *sink, wr_str rows, wr_error *err) {
    const size_t dropped = sink->separator_to_drop;
    sink->separator_to_drop = 0;
    return put_text(sink, (wr_str){rows.data + dropped, rows.size - dropped}, err);
}

wr_status wr_sink_put_own_text(wr_sink *sink, wr_error *err) {
    const wr_str text = wr_buffer_str(&sink->text);
    sink->text.size = 0;
    return sink->text.failed ? wr_error_no_memory(err) : put_text(sink, text, err);
}

wr_status wr_sink_begin(wr_network *network, wr_sink *sink, wr_error *err) {
    wr_live_sink_begin(network, &sink->live);
    return wr_sink_put_own_text(sink, err);
}

static wr_status put_table(wr_sink *sink, bool last, wr_error *err) {
    wr_terminal_table_flush(sink->table, last, &sink->text);
    sink->rows_in_table = 0;
    return wr_sink_put_own_text(sink, err);
}

static wr_status put_batch(wr_network *network, wr_sink *sink, wr_batch *batch, wr_error *err) {
    if (sink->live.table) return wr_live_sink_add(sink, batch, err);
    if (!sink->table) {
        if (!WR_ARRAY_PUSH(wr_network_budget(network), &network->results, batch))
            return wr_error_no_memory(err);
        wr_batch_retain(batch);
        return WR_OK;
    }
    if (!wr_terminal_table_add(sink->table, batch)) return wr_error_no_memory(err);
    sink->rows_in_table += batch->count;
    return sink->rows_in_table < TABLE_ROWS_MAX ? WR_OK : put_table(sink, false, err);
}

wr_status wr_sink_accept(wr_network *network, wr_delivery *delivery, wr_str text, wr_error *err) {
    wr_sink *sink = delivery->to->sink;
    if (sink->kept && sink->kept->is_finished)
        return wr_folder_damaged(network->config.folder, delivery->to->plan.name, err);
    if (delivery->batch && delivery->batch->punctuation)
        return wr_sink_take_patterns(network, delivery->to, delivery->batch, err);
    sink->rows += delivery->rows;
    sink->has_rows |= delivery->rows > 0;
    if (delivery->batch) return put_batch(network, sink, delivery->batch, err);
    if (!delivery->piece) {
        wr_str own = {text.data + delivery->text_from, delivery->text_to - delivery->text_from};
        return put_rows(sink, own, err);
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
        return put_rows(sink, text, err);
    }
    wr_batch *run = wr_batch_select(&network->seats[0].pool, piece->batch,
                                    piece->batch->rows + first, piece->merged - first);
    wr_status status = run ? put_batch(network, sink, run, err) : wr_error_no_memory(err);
    wr_batch_release(run);
    return status;
}

static wr_status merge(wr_network *network, wr_sink *sink, int64_t frontier, wr_error *err) {
    const wr_piece_queue *queues_end = sink->queues + wr_sink_lanes(network);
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
        if (node->sink && node->live &&
            (merge(network, node->sink, frontier, &err) != WR_OK ||
             wr_sink_put_punctuations(network, node, &err) != WR_OK))
            wr_network_fail(network, node, &err);
    }
}

wr_status wr_sink_flush(wr_sink *sink, wr_error *err) {
    if (!sink->output.system) return WR_OK;
    if (sink->table) WR_TRY(put_table(sink, false, err));
    return wr_output_flush(&sink->output, err);
}

static wr_status put_end(wr_network *network, wr_sink *sink, wr_error *err) {
    const bool cut_short = network->failure.status != WR_OK;
    if (!sink->output.system || !sink->output.begun) return WR_OK;
    if (sink->live.table) return wr_live_sink_end(network, sink, cut_short, err);
    if (sink->table) WR_TRY(put_table(sink, !cut_short, err));
    if (sink->kept) return wr_kept_file_end(sink, err);
    return sink->table ? WR_OK : put_text(sink, wr_writer_footer(sink->writer), err);
}

wr_status wr_sink_close(wr_network *network, wr_sink *sink, wr_error *err) {
    for (uint32_t lane = 0; lane < wr_sink_lanes(network); lane++) {
        for (wr_piece *piece; (piece = sink->queues[lane].first);) {
            sink->queues[lane].first = piece->next;
            wr_piece_free(piece);
        }
    }
    const wr_status status = put_end(network, sink, err);
    wr_live_table_destroy(sink->live.table);
    wr_terminal_table_destroy(sink->table);
    wr_encoder_destroy(sink->encoder);
    wr_buffer_free(&sink->text);
    wr_buffer_free(&sink->punctuation.lines);
    sink->live.table = NULL;
    sink->table = NULL;
    sink->encoder = NULL;
    wr_error later;
    wr_status closed = wr_output_close(&sink->output, status == WR_OK ? err : &later);
    return status != WR_OK ? status : closed;
}
