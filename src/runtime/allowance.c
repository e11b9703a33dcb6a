// Cuts a round short so that it takes no more rows than the network allows.
#include "runtime/source.h"

// A guess at how much text the rows take. If it is too low, the round just has fewer.
enum { BYTES_FOR_EACH_ROW = 256, BYTES_MIN = 4096 };

static wr_status load(const wr_segment *segment, wr_chunk *chunk, wr_error *err) {
    if (!segment->part->is_direct) {
        chunk->block = wr_block_retain(segment->block);
        chunk->bytes = segment->text + segment->position;
        return WR_OK;
    }
    chunk->block =
        wr_block_create(&segment->partition->source->network->seats[0].pool, chunk->size);
    if (!chunk->block) return wr_error_no_memory(err);
    chunk->bytes = chunk->block->data;
    return wr_part_read_at(segment->part, segment->position, chunk->block->data, chunk->size, err);
}

// Takes from *rows those that it passes.
static wr_status pass_rows(const wr_segment *segment, wr_chunk *chunk, uint64_t *rows,
                           wr_error *err) {
    while (*rows) {
        wr_batch *batch;
        WR_TRY(wr_source_try_rows(segment->partition->source, segment->shared->layout, chunk,
                                  (uint32_t)WR_MIN(*rows, WR_BATCH_ROWS_MAX), &batch, err));
        if (!batch) break;
        *rows -= batch->size;
        wr_batch_release(batch);
    }
    return WR_OK;
}

wr_status wr_allowance_limit(const wr_segment *segment, uint64_t *end, wr_error *err) {
    const wr_source *source = segment->partition->source;
    uint64_t rows = source->network->row_allowance;
    const uint64_t left = segment->end - segment->position;
    const uint64_t wanted = WR_MIN(left, source->round_bytes);
    if (rows >= wanted) return WR_OK; // each takes a byte at least
    wr_chunk chunk = {.size = WR_MIN(wanted, BYTES_MIN + rows * BYTES_FOR_EACH_ROW)};
    chunk.stop = chunk.size;
    chunk.at_end = chunk.size == left && segment->ends_input;
    wr_status status = load(segment, &chunk, err);
    if (status == WR_OK) status = pass_rows(segment, &chunk, &rows, err);
    wr_block_release(chunk.block);
    // With rows to spare, the round may take the record that was not seen whole.
    *end = WR_MIN(*end, segment->position + chunk.position + (rows > 0));
    return status;
}
