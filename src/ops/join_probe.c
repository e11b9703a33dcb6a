// Finds the pairs that a batch makes with the other side's stored rows, a vector at a time.
#include "ops/join_parts.h"

// What the loops over a batch read for every row, where they can keep it in registers.
typedef struct {
    const wr_join_side *side; // that is probed
    const wr_batch *batch;
    wr_store records;
    const char *sequences; // of key 0
    size_t key_size;
    const int64_t *times;            // of the batch, if the stored rows have a reach
    wr_join_limits earliest, latest; // absent unless the order of the rows sees to them
} prober;

static WR_ALWAYS_INLINE prober prober_of(wr_joiner *self) {
    const wr_join_side *side = wr_join_probed(self);
    const wr_join_input *probing = wr_join_probing(self)->spec;
    const wr_batch *batch = self->probe.batch;
    const wr_join_limit none = {WR_NONE, 0};
    return (prober){
        .side = side,
        .batch = batch,
        .records = side->rows.records,
        .sequences = self->keys.entries.records + self->layout.width * sizeof(uint64_t) +
                     !self->probe.input * sizeof(wr_sequence),
        .key_size = self->keys.entries.record_size,
        .times = side->reach_offset ? batch->columns[probing->time].i64 : NULL,
        .earliest = wr_join_limits_of(side->by_time ? probing->earliest : none, batch, INT64_MIN),
        .latest = wr_join_limits_of(side->by_time ? probing->latest : none, batch, INT64_MAX)};
}

static wr_sequence sequence_of(const prober *p, uint32_t key) {
    return *(const wr_sequence *)(p->sequences + key * p->key_size);
}

void wr_join_start_probing(wr_joiner *self) {
    wr_join_probe *probe = &self->probe;
    const uint32_t *rows = probe->batch->rows, row_count = probe->batch->count;
    const bool is_bag = wr_join_probing(self)->is_bag;
    uint32_t count = 0;
    for (uint32_t i = 0; i < row_count; i++) {
        const uint32_t slot = rows[i];
        probe->matches[slot] = 0;
        probe->cursors[slot] = WR_NONE;
        probe->pending[count] = slot;
        count += (probe->keys[slot] != WR_NONE) & (!is_bag || probe->weights[slot]);
    }
    probe->pending_count = probe->taken = probe->put_back = 0;
    probe->quota = self->first_match && probe->input == 0 ? 1 : WR_BATCH_ROWS_MAX;
    if (count == 0) return;
    const prober p = prober_of(self);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t slot = probe->pending[i], root = sequence_of(&p, probe->keys[slot]).root;
        const char *record = wr_store_read(&p.records, root);
        wr_prefetch(record);
        wr_prefetch(record + p.records.record_size - 1);
        probe->pending[kept] = slot;
        kept += root != 0;
    }
    probe->pending_count = kept;
}

static WR_ALWAYS_INLINE bool is_within_gaps(const prober *p, uint32_t slot, uint32_t id) {
    bool within = true;
    for (uint32_t i = 0; i < p->side->gap_count; i++) {
        const wr_join_gap *gap = &p->side->gaps[i];
        const wr_i128 found = (wr_i128)wr_row_store_i64(&p->side->rows, gap->field, id) -
                              p->batch->columns[gap->column].i64[slot];
        within &= (found >= gap->least) & (found <= gap->most);
    }
    return within;
}

static WR_ALWAYS_INLINE uint32_t next_candidate(const prober *p, uint32_t slot,
                                                wr_sequence sequence, uint32_t id) {
    if (!p->times) return wr_sequence_next(&p->records, sequence, id);
    return wr_reach_next(&p->records, p->side->reach_offset, id, p->times[slot]);
}

// Lists a row's candidates from `id` on, until there are `end` pairs. Returns the next, or 0.
static WR_ALWAYS_INLINE uint32_t walk(const prober *p, uint32_t slot, wr_sequence sequence,
                                      uint32_t id, wr_join_pairs *pairs, uint32_t *count,
                                      uint32_t end) {
    const int64_t earliest = wr_join_limit_at(p->earliest, slot);
    const int64_t latest = wr_join_limit_at(p->latest, slot);
    const wr_sequence_node *root = wr_sequence_node_of(&p->records, sequence.root);
    if (id == WR_NONE && !(root->children[0] | root->children[1])) {
        // Most keys have one row, and whether it is in range cannot be predicted.
        pairs->slots[*count] = slot;
        pairs->ids[*count] = sequence.root;
        *count += (sequence.root != 0) & (root->order >= earliest) & (root->order <= latest) &
                  is_within_gaps(p, slot, sequence.root);
        return 0;
    }
    if (id == WR_NONE) id = wr_sequence_seek(&p->records, sequence, earliest);
    for (; id && wr_sequence_node_of(&p->records, id)->order <= latest;
         id = next_candidate(p, slot, sequence, id)) {
        if (*count == end) return id;
        pairs->slots[*count] = slot;
        pairs->ids[*count] = id;
        *count += is_within_gaps(p, slot, id);
    }
    return 0;
}

// A left row that needs only one match tries a few candidates, and twice as many in each further
// pass, so it neither walks all of a hot key nor has the condition evaluated for it alone.
static void start_next_pass(wr_join_probe *probe) {
    probe->pending_count = 0;
    for (uint32_t i = 0; i < probe->put_back; i++) {
        probe->pending[probe->pending_count] = probe->pending[i];
        probe->pending_count += !probe->matches[probe->pending[i]];
    }
    probe->taken = probe->put_back = 0;
    probe->quota = WR_MIN(probe->quota * 2, WR_BATCH_ROWS_MAX);
}

void wr_join_find_pairs(wr_joiner *self, wr_join_pairs *restrict pairs) {
    wr_join_probe *probe = &self->probe;
    if (probe->taken == probe->pending_count) start_next_pass(probe);
    pairs->count = 0;
    if (probe->pending_count == 0) return;
    const prober p = prober_of(self);
    uint32_t count = 0, taken = probe->taken;
    for (; taken < probe->pending_count && count < WR_BATCH_ROWS_MAX; taken++) {
        const uint32_t slot = probe->pending[taken];
        const uint32_t next =
            walk(&p, slot, sequence_of(&p, probe->keys[slot]), probe->cursors[slot], pairs, &count,
                 WR_MIN(count + probe->quota, WR_BATCH_ROWS_MAX));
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
    if (probe->input == 1) {
        wr_join_side *left = wr_join_probed(self);
        return wr_join_row_of(left, id)->failure ||
               wr_join_note_failure(self, wr_join_row_at(left, id), wr_str_of(message));
    }
    if (!probe->failures) probe->failures = WR_NEW(&probe->arena, const char *, probe->batch->size);
    if (probe->failures && !probe->failures[slot])
        probe->failures[slot] = wr_arena_text(&probe->arena, wr_str_of(message));
    return probe->failures && probe->failures[slot];
}

static void abandon_batch(wr_join_probe *probe) {
    probe->pending_count = probe->taken = probe->put_back = 0;
    probe->concluded = probe->batch->count;
}

// If a refusal stops the run, leaves only the pairs before it.
static bool handle_failures(wr_joiner *self, wr_worker *worker, const wr_failures *failures,
                            wr_join_pairs *pairs) {
    for (uint32_t i = 0; failures->count && i < pairs->count; i++) {
        const uint32_t slot = pairs->slots[i], id = pairs->ids[i];
        const char *message = failures->messages[i];
        const bool is_retraction = wr_join_probing(self)->is_bag && self->probe.weights[slot] < 0;
        if (!message || is_retraction) continue;
        if (self->blames_left ? !blame_left_row(self, slot, id, message)
                              : !wr_join_refuse(self, worker, slot, id, message))
            return false;
        if (!self->stopped) continue;
        pairs->count = i;
        abandon_batch(&self->probe);
    }
    return true;
}

bool wr_join_test_pairs(wr_joiner *self, wr_worker *worker, wr_join_pairs *pairs) {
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
                    handle_failures(self, worker, &eval.failures, pairs);
    for (uint32_t i = 0; ok && i < kept_count && kept[i] < pairs->count; i++) {
        pairs->slots[count] = pairs->slots[kept[i]];
        pairs->ids[count] = pairs->ids[kept[i]];
        count += !eval.failures.count || !eval.failures.messages[kept[i]];
    }
    pairs->count = count;
    wr_arena_clear(&scratch);
    return ok;
}
