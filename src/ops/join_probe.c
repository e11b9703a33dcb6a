// Finds the pairs that a batch makes with the other side's stored rows, a vector at a time.
#include "ops/join_parts.h"

static wr_sequence sequence_for(const wr_joiner *self, uint32_t slot) {
    const uint64_t *entry = wr_store_read(&self->keys.entries, self->probe.keys[slot]);
    return ((const wr_join_key *)(entry + self->layout.width))->sides[!self->probe.input];
}

void wr_join_start_probing(wr_joiner *self) {
    wr_join_probe *probe = &self->probe;
    const wr_batch *batch = probe->batch;
    const wr_store *records = &wr_join_probed(self)->rows.records;
    const bool is_bag = wr_join_probing(self)->is_bag;
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t slot = batch->rows[i];
        probe->matches[slot] = 0;
        probe->cursors[slot] = WR_NONE;
        probe->pending[count] = slot;
        count += probe->keys[slot] != WR_NONE && (!is_bag || probe->weights[slot]);
    }
    probe->pending_count = probe->taken = probe->put_back = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t root = sequence_for(self, probe->pending[i]).root;
        wr_prefetch(wr_store_read(records, root));
        probe->pending[probe->pending_count] = probe->pending[i];
        probe->pending_count += root != 0;
    }
    probe->quota = self->first_match && probe->input == 0 ? 1 : WR_BATCH_ROWS_MAX;
}

static bool is_within_gaps(const wr_join_side *side, uint32_t id, const wr_batch *batch,
                           uint32_t slot) {
    for (const wr_join_gap *gap = side->gaps; gap < side->gaps + side->gap_count; gap++) {
        const wr_i128 found = (wr_i128)wr_row_store_i64(&side->rows, gap->field, id) -
                              batch->columns[gap->column].i64[slot];
        if (found < gap->least || found > gap->most) return false;
    }
    return true;
}

// Lists a row's candidates until there are `end` pairs. Returns the next to try, or 0.
static WR_ALWAYS_INLINE uint32_t walk(wr_joiner *self, const wr_join_side *side,
                                      const wr_join_input *probing, uint32_t slot,
                                      wr_join_pairs *pairs, uint32_t *count, uint32_t end) {
    const wr_join_probe *probe = &self->probe;
    const wr_store *records = &side->rows.records;
    const wr_sequence sequence = sequence_for(self, slot);
    int64_t earliest = INT64_MIN, latest = INT64_MAX;
    if (side->by_time) {
        earliest = wr_join_limit_of(probing->earliest, probe->batch, slot, earliest);
        latest = wr_join_limit_of(probing->latest, probe->batch, slot, latest);
    }
    uint32_t id = probe->cursors[slot];
    if (id == WR_NONE) id = wr_sequence_seek(records, sequence, earliest);
    for (; id && wr_sequence_node_of(records, id)->order <= latest;
         id = wr_sequence_next(records, sequence, id)) {
        if (*count == end) return id;
        pairs->slots[*count] = slot;
        pairs->ids[*count] = id;
        *count += is_within_gaps(side, id, probe->batch, slot);
    }
    return 0;
}

// A left row that needs only one match tries a few candidates, and twice as many in each further
// pass, so it neither walks all of a hot key nor has the condition evaluated for it alone.
void wr_join_find_pairs(wr_joiner *self, wr_join_pairs *pairs) {
    wr_join_probe *probe = &self->probe;
    const wr_join_side *side = wr_join_probed(self);
    const wr_join_input *probing = wr_join_probing(self)->spec;
    if (probe->taken == probe->pending_count) {
        probe->pending_count = 0;
        for (uint32_t i = 0; i < probe->put_back; i++) {
            probe->pending[probe->pending_count] = probe->pending[i];
            probe->pending_count += !probe->matches[probe->pending[i]];
        }
        probe->taken = probe->put_back = 0;
        probe->quota = WR_MIN(probe->quota * 2, WR_BATCH_ROWS_MAX);
    }
    uint32_t count = 0, taken = probe->taken;
    for (; taken < probe->pending_count && count < WR_BATCH_ROWS_MAX; taken++) {
        const uint32_t slot = probe->pending[taken];
        const uint32_t end = WR_MIN(count + probe->quota, WR_BATCH_ROWS_MAX);
        const uint32_t next = walk(self, side, probing, slot, pairs, &count, end);
        if (!next) continue;
        probe->cursors[slot] = next;
        if (!self->first_match || probe->input == 1) break;
        probe->pending[probe->put_back++] = slot;
    }
    probe->taken = taken;
    pairs->count = count;
}

static wr_vector *gather_condition(wr_joiner *self, const wr_join_pairs *pairs, wr_arena *arena) {
    const uint32_t left = self->spec->inputs[0].schema.count;
    const wr_row_store *rows = &wr_join_probed(self)->rows;
    wr_vector *columns = WR_NEW(arena, wr_vector, left + self->spec->inputs[1].schema.count);
    for (size_t i = 0; columns && i < self->condition_reads.count; i++) {
        const uint32_t at = self->condition_reads.items[i], input = at >= left;
        const uint32_t column = input ? at - left : at;
        const bool ok =
            input == self->probe.input
                ? wr_vector_gather(&self->probe.batch->columns[column], pairs->slots, pairs->count,
                                   arena, &columns[at])
                : wr_row_store_gather(rows, wr_row_store_field(rows, column), pairs->ids,
                                      pairs->count, true, arena, &columns[at]);
        if (!ok) return NULL;
    }
    return columns;
}

// Which pairs are tried before a left row's first match depends on timing, so the outcome must not.
static bool blame_left_row(wr_joiner *self, uint32_t slot, uint32_t id, const char *message) {
    wr_join_probe *probe = &self->probe;
    if (probe->input == 1)
        return wr_join_note_failure(self, wr_join_row_at(wr_join_probed(self), id), message);
    if (!probe->failures) probe->failures = WR_NEW(&probe->arena, const char *, probe->batch->size);
    if (probe->failures && !probe->failures[slot])
        probe->failures[slot] = wr_arena_text(&probe->arena, wr_str_of(message));
    return probe->failures && probe->failures[slot];
}

// If a refusal stops the run, leaves only the pairs before it.
static bool handle_failures(wr_joiner *self, wr_worker *worker, const wr_failures *failures,
                            wr_join_pairs *pairs, bool *goes_on) {
    for (uint32_t i = 0; failures->count && i < pairs->count; i++) {
        const uint32_t slot = pairs->slots[i], id = pairs->ids[i];
        const char *message = failures->messages[i];
        const bool is_retraction = wr_join_probing(self)->is_bag && self->probe.weights[slot] < 0;
        if (!message || is_retraction) continue;
        if (self->blames_left ? !blame_left_row(self, slot, id, message)
                              : !wr_join_refuse(self, worker, slot, id, message, goes_on))
            return false;
        if (!*goes_on) pairs->count = i;
    }
    return true;
}

bool wr_join_test_pairs(wr_joiner *self, wr_worker *worker, wr_join_pairs *pairs, bool *goes_on) {
    if (!self->spec->condition || pairs->count == 0) return true;
    wr_arena scratch = {.pool = worker->pool};
    wr_eval eval = {.evaluator = worker->evaluator,
                    .columns = gather_condition(self, pairs, &scratch),
                    .size = pairs->count,
                    .arena = &scratch,
                    .now_us = worker->now_us};
    uint32_t kept[WR_BATCH_ROWS_MAX], kept_count = 0, count = 0;
    const bool ok = eval.columns &&
                    wr_eval_filter(&eval, self->spec->condition, wr_all_rows, pairs->count, kept,
                                   &kept_count) &&
                    handle_failures(self, worker, &eval.failures, pairs, goes_on);
    for (uint32_t i = 0; ok && i < kept_count && kept[i] < pairs->count; i++) {
        pairs->slots[count] = pairs->slots[kept[i]];
        pairs->ids[count] = pairs->ids[kept[i]];
        count += !eval.failures.count || !eval.failures.messages[kept[i]];
    }
    pairs->count = count;
    wr_arena_clear(&scratch);
    return ok;
}
