// One task of a source's round; source.h says how it works with its neighbours.
#include "runtime/declared.h"
#include "runtime/flow.h"

// Read past a chunk's end, for the record that straddles it.
enum { OVERHANG_BYTES = 2048 };

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    wr_task *task;
    wr_source *source;
    wr_share *share;
    wr_arena arena;
    WR_ARRAY(wr_batch *) batches;
    wr_trailers trailers;

    wr_chunk chunk;
    uint64_t base;  // the position of chunk.bytes
    uint64_t start; // of the first record
    wr_hashed_text hashed;
} reading;

static void release_batches(reading *self) {
    for (size_t i = 0; i < self->batches.count; i++) wr_batch_release(self->batches.items[i]);
    self->batches.count = 0;
}

static wr_status keep(reading *self, wr_batch *batch) {
    if (batch && WR_ARENA_PUSH(&self->arena, &self->batches, batch)) return WR_OK;
    wr_batch_release(batch);
    return wr_error_no_memory(&self->task->error);
}

// Gets the bytes from `from` to the share's end, and up to `overhang` more.
static wr_status load(reading *self, uint64_t from, size_t overhang) {
    const wr_segment *segment = self->share->segment;
    const uint64_t left = segment->end - from;
    wr_block_release(self->chunk.block);
    self->base = from;
    self->chunk = (wr_chunk){.stop = self->share->to - from,
                             .wants_punctuations = true,
                             .line = self->chunk.line,
                             .passed = self->chunk.passed};
    self->chunk.size = WR_MIN(self->chunk.stop + overhang, left);
    self->chunk.at_end = self->chunk.size == left && segment->ends_input;
    if (!segment->part->is_direct) {
        self->chunk.block = wr_block_retain(segment->block);
        self->chunk.bytes = segment->text + from;
        return WR_OK;
    }
    self->chunk.block =
        wr_block_create(self->task->worker.pool, self->chunk.size + CACHE_LINE_BYTES);
    if (!self->chunk.block) return wr_error_no_memory(&self->task->error);
    // The digest's blocks are hashed half as fast again if they start at cache lines.
    char *bytes = self->chunk.block->data;
    bytes += (from - self->share->uncounted - (uintptr_t)bytes) % CACHE_LINE_BYTES;
    self->chunk.bytes = bytes;
    return wr_part_read_at(segment->part, from, bytes, self->chunk.size, &self->task->error);
}

static wr_status parse_chunk(reading *self, wr_chunk *chunk) {
    wr_task *task = self->task;
    while (chunk->position < chunk->stop) {
        wr_batch *batch;
        WR_TRY(wr_reader_next(task->network->seats[task->seat].reader,
                              self->share->segment->shared->layout, chunk, task->worker.batch_rows,
                              self->source->node->plan.schema.count, &batch, &task->error));
        if (!batch) break;
        WR_TRY(keep(self, batch));
    }
    return WR_OK;
}

static wr_status parse(reading *self) {
    return parse_chunk(self, &self->chunk);
}

static bool is_first_of_segment(const reading *self) {
    return self->share == self->source->shares || self->share[-1].segment != self->share->segment;
}

static bool is_digested(const wr_part *part) {
    return part->bookmark && part->is_direct;
}

static wr_status parse_on_a_guess(reading *self) {
    const bool known = is_first_of_segment(self);
    WR_TRY(load(self, self->share->from - !known, OVERHANG_BYTES));
    const wr_share *share = self->share;
    if (is_digested(share->segment->part)) { // now, while its bytes are in the cache
        const wr_str text = {self->chunk.bytes + !known, share->to - share->from};
        wr_digest_hash_ahead(text, share->from - share->uncounted, &self->hashed);
    }
    if (!known) {
        self->chunk.position = wr_layout_guess_start(self->share->segment->shared->layout,
                                                     self->chunk.bytes, self->chunk.size);
    }
    self->start = self->base + self->chunk.position;
    return parse(self);
}

static wr_status too_long(reading *self, uint32_t line_in_chunk) {
    const wr_segment *segment = self->share->segment;
    return wr_part_record_too_long(segment->part, segment->line + line_in_chunk,
                                   &self->task->error);
}

// A record that runs past the overhang is read again, with more each time.
static wr_status finish_last_record(reading *self) {
    const size_t limit = self->source->input->context->limits.max_record_size;
    while (self->chunk.position < self->chunk.stop) {
        const size_t seen = self->chunk.size - self->chunk.position;
        if (seen > limit + 1) return too_long(self, self->chunk.line);
        if (self->base + self->chunk.size == self->share->segment->end) break;
        WR_TRY(load(self, self->base + self->chunk.position, WR_MIN(seen * 4, limit + 2)));
        WR_TRY(parse(self));
    }
    return WR_OK;
}

// Ends the chunk before the first whole record that is over the limit.
static wr_status check_record_sizes(reading *self) {
    const size_t limit = self->source->input->context->limits.max_record_size;
    for (size_t i = 0; i < self->batches.count; i++) {
        wr_batch *batch = self->batches.items[i];
        const uint32_t *starts = batch->origin->starts;
        for (uint32_t row = 0; starts[batch->size] - starts[0] > limit && row < batch->size;
             row++) {
            wr_str record = {batch->origin->text + starts[row], starts[row + 1] - starts[row]};
            record = wr_layout_row_alone(self->share->segment->shared->layout, record);
            if (wr_str_trim(record).size <= limit) continue;
            batch->count = row;
            while (self->batches.count > i + 1)
                wr_batch_release(self->batches.items[--self->batches.count]);
            wr_origin_drop_faults_from(batch->origin, row);
            wr_origin_drop_punctuations_after(batch->origin, row);
            batch->size = row;
            return too_long(self, batch->origin->lines[row]);
        }
    }
    return WR_OK;
}

// Read as it stands, the start of a line could give a wrong value.
static wr_status refuse_cut_record(reading *self) {
    const wr_chunk *chunk = &self->chunk;
    if (!self->share->segment->part->is_cut_short || !chunk->at_end ||
        chunk->position < chunk->size || self->batches.count == 0)
        return WR_OK;
    const char last = chunk->bytes[chunk->size - 1];
    wr_batch *batch = self->batches.items[self->batches.count - 1];
    if (!batch->size) return WR_OK;
    const wr_fault fault = {batch->size - 1, WR_NONE, WR_REASON_MALFORMED,
                            "the file was truncated before the end of this line was read", NULL};
    return last == '\n' || last == '}' ||
                   WR_ARENA_PUSH(&batch->arena, &batch->origin->faults, fault)
               ? WR_OK
               : wr_error_no_memory(&self->task->error);
}

// Those above the header go with the first rows.
static wr_status add_leading_punctuations(reading *self) {
    const wr_segment *segment = self->share->segment;
    const wr_layout *layout = segment->shared->layout;
    if (segment->lacks_heading || segment->line != wr_layout_first_line(layout) ||
        self->base + self->chunk.position == segment->position)
        return WR_OK;
    size_t placed = 0;
    for (wr_chunk line = {0}; wr_layout_next_above_header(layout, &line);) {
        const size_t count = self->batches.count;
        WR_TRY(parse_chunk(self, &line));
        if (self->batches.count == count) continue; // nothing has declared them
        wr_batch **all = self->batches.items, *added = all[self->batches.count - 1];
        memmove((void *)(all + placed + 1), (void *)(all + placed),
                (count - placed) * sizeof(wr_batch *));
        all[placed++] = added;
        added->origin->first_line = 1;
    }
    return WR_OK;
}

static wr_str last_row(const wr_batch *batch) {
    const uint32_t *start = batch->origin->starts + batch->size - 1;
    return (wr_str){batch->origin->text + start[0], start[1] - start[0]};
}

// In turn: checks the guess against where the chunk before ended, and says where this one does.
static wr_status place_text(reading *self) {
    wr_segment *segment = self->share->segment;
    const uint64_t start = segment->position;
    if (is_digested(segment->part) && segment->part->digest.taken == self->share->from)
        wr_digest_add_hashed(&segment->part->digest, &self->hashed);
    if (start < self->share->from || start >= self->share->to) {
        release_batches(self); // a record from before covers the chunk, or is still unfinished
        return WR_OK;
    }
    if (start != self->start) {
        release_batches(self);
        self->chunk.line = 0;
        self->chunk.passed = (wr_passed_lines){0};
        WR_TRY(load(self, start, OVERHANG_BYTES));
        WR_TRY(parse(self));
    }
    wr_status status = finish_last_record(self);
    if (status == WR_OK || status == WR_BAD_ROW) {
        wr_status sizes = check_record_sizes(self);
        status = sizes != WR_OK ? sizes : status;
    }
    if (status == WR_OK) status = refuse_cut_record(self);
    const wr_batch *last = NULL;
    for (size_t i = 0; i < self->batches.count; i++) {
        self->batches.items[i]->origin->first_line = segment->line;
        if (self->batches.items[i]->size) last = self->batches.items[i];
    }
    if (status == WR_OK) status = add_leading_punctuations(self);
    segment->position = self->base + self->chunk.position;
    segment->has_rows |= last != NULL;
    if (status == WR_OK && last)
        segment->ends_like_totals =
            wr_layout_suspects_totals(segment->shared->layout, last_row(last));
    wr_passed_lines_add(&segment->passed, &self->chunk.passed, segment->line);
    segment->line += self->chunk.line;
    return status;
}

static wr_status make_batches(reading *self) {
    const wr_share *share = self->share;
    if (share->pushed && !share->pushed->size) // it is a punctuation
        return keep(self, wr_source_from_pushed(self->task, self->source, share->pushed, 0, 0));
    for (uint32_t first = (uint32_t)share->from, count; first < share->to; first += count) {
        count = WR_MIN((uint32_t)share->to - first, self->task->worker.batch_rows);
        WR_TRY(keep(
            self, share->pushed
                      ? wr_source_from_pushed(self->task, self->source, share->pushed, first, count)
                      : wr_source_from_values(self->task, self->source, first, count)));
    }
    return WR_OK;
}

// Takes the first turn, and returns the position of the chunk's first row.
static uint64_t read_rows(reading *self, uint64_t turn) {
    wr_partition *partition = self->share->partition;
    const wr_segment *segment = self->share->segment;
    const bool is_text = segment != NULL;
    wr_status status = is_text ? parse_on_a_guess(self) : make_batches(self);
    wr_gate_wait(&self->source->placed, turn);
    if (status == WR_OK && is_text) status = place_text(self);
    if (status != WR_OK && status != WR_BAD_ROW) release_batches(self);
    const uint64_t position = partition->rows;
    for (size_t i = 0; i < self->batches.count; i++) {
        wr_batch *batch = self->batches.items[i];
        batch->origin->partition = partition;
        batch->origin->segment = segment;
        if (!is_text) batch->origin->first_line = partition->rows + 1;
        partition->rows += batch->size;
        if (batch->origin->unread_name.data && is_text && !self->source->has_unread) {
            self->source->has_unread = true;
            self->source->unread_name = wr_quote(batch->origin->unread_name);
            self->source->unread_in = wr_quote(wr_str_of(segment->part->name));
        }
    }
    wr_gate_pass(&self->source->placed);
    return position;
}

static bool compute_and_mark(reading *self, uint64_t turn, uint64_t position) {
    const wr_source *source = self->source;
    wr_partition *partition = self->share->partition;
    bool ok = true;
    for (size_t i = 0; ok && i < self->batches.count; i++) {
        wr_batch *batch = self->batches.items[i];
        ok = !batch->size || wr_source_compute(self->task, partition, batch, position);
        position += batch->size;
    }
    const bool takes_turn = source->all_mark_count || source->declared;
    if (takes_turn) wr_gate_wait(&self->source->marked, turn);
    for (size_t i = 0; ok && i < self->batches.count; i++) {
        wr_batch *batch = self->batches.items[i];
        ok = !batch->size || wr_source_mark(source, partition->trackers, batch,
                                            self->share->pushed ? batch->parent : NULL);
        if (ok && source->declared) ok = wr_declared_apply(partition, batch, i, &self->trailers);
    }
    for (uint32_t i = 0; i < source->mark_count; i++)
        self->share->promised[i] = partition->trackers[i].watermark;
    if (takes_turn) wr_gate_pass(&self->source->marked);
    return ok;
}

static wr_status send_keyed_watermarks(wr_task *task, const wr_source *source, wr_batch *batch) {
    for (uint32_t i = source->mark_count; batch->size && i < source->all_mark_count; i++) {
        const uint32_t end = task->stop_origin ? task->stop_row : batch->size;
        wr_batch *patterns =
            wr_keyed_watermarks_patterns(source->marks[i].keyed, batch,
                                         &batch->origin->marks->trails[i], end, task->worker.pool);
        if (!patterns) return wr_error_no_memory(&task->error);
        const wr_status status = wr_flow_rows(task, source->node, patterns);
        wr_batch_release(patterns);
        WR_TRY(status);
    }
    return WR_OK;
}

static wr_status pass_on(reading *self) {
    wr_task *task = self->task;
    wr_share *share = self->share;
    for (size_t i = 0; i < self->batches.count && !task->stop_origin; i++) {
        wr_batch *batch = self->batches.items[i];
        share->parsed_bytes += wr_batch_bytes(batch);
        if (!wr_source_refuse_faults(task, self->source, batch))
            return wr_error_no_memory(&task->error);
        WR_TRY(wr_flow_rows(task, self->source->node, batch));
        WR_TRY(send_keyed_watermarks(task, self->source, batch));
        WR_TRY(wr_trailers_send(&self->trailers, task, self->source->node, i));
        share->rows += task->stop_origin ? task->stop_row + 1 : batch->size;
        // What came before a bad row still closes its windows, and nothing after it does.
        for (uint32_t mark = 0; task->stop_origin && mark < self->source->mark_count; mark++)
            share->promised[mark] = batch->origin->marks->trails[mark].watermarks[task->stop_row];
        wr_batch_release(batch);
        self->batches.items[i] = NULL;
    }
    return WR_OK;
}

void wr_chunk_run(wr_task *task, uint32_t share) {
    wr_source *source = task->network->head->source;
    reading self = {.task = task,
                    .source = source,
                    .share = &source->shares[share],
                    .arena = {.pool = task->worker.pool}};
    self.trailers.arena = &self.arena;
    const uint64_t turn = source->turns_before + share;
    const uint64_t position = read_rows(&self, turn);
    wr_block_release(self.chunk.block);
    if (compute_and_mark(&self, turn, position)) {
        (void)!pass_on(&self); // the task holds any failure
    } else {
        (void)wr_error_no_memory(&task->error);
    }
    wr_trailers_release(&self.trailers);
    release_batches(&self);
    wr_arena_clear(&self.arena);
}

wr_status wr_source_try_rows(const wr_source *source, const wr_layout *layout, wr_chunk *chunk,
                             uint32_t most, wr_batch **out, wr_error *err) {
    *out = NULL;
    if (chunk->position >= chunk->stop) return WR_OK;
    return wr_reader_next(source->network->seats[0].reader, layout, chunk, most,
                          source->node->plan.schema.count, out, err);
}
