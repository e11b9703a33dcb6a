#include "ops/asof.h"
#include "ops/asof_by_key_parts.h"
#include "ops/asof_versions.h"

static uint32_t keyed_key_count(const void *spec) {
    return ((const wr_lookup_spec *)spec)->key_count;
}

static bool open_input(wr_keyed_asof *self, uint32_t side) {
    const wr_lookup_spec *spec = wr_keyed_asof_spec(self);
    const wr_op *op = &self->op;
    const wr_schema keys = self->layout.columns;
    const wr_key_clock *clock = &spec->clocks[side];
    wr_asof_input *input = &self->inputs[side];
    input->watermark = WR_NO_WATERMARK;
    wr_patterns_init(&input->done, keys, op->budget, op->ledger);
    if (!wr_key_timers_open(&input->alarms, keys, clock->keys, clock->key_count, self->heap))
        return false;
    wr_table_init(&input->clocks, &input->alarms.layout, sizeof(int64_t), self->heap, op->budget);
    wr_store_track(&input->clocks.entries, op->ledger);
    return (!spec->is_completed[side] ||
            wr_key_timers_open(&input->open, keys, wr_all_rows, keys.count, self->heap)) &&
           wr_row_store_init(&input->rows, side ? spec->other : op->input, side ? spec->kept : NULL,
                             sizeof(wr_sequence_node), self->heap) &&
           wr_row_store_track(&input->rows, op->ledger);
}

static wr_status keyed_open(wr_op *op, wr_worker *worker) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    self->heap = wr_heap_create(op->budget);
    self->layout = wr_key_layout_of((wr_schema){op->input.fields, keyed_key_count(op->spec)});
    wr_table_init(&self->keys, &self->layout, sizeof(wr_asof_key), self->heap, op->budget);
    self->pairing.rows = &self->inputs[1].rows;
    return wr_op_status(worker, self->heap && open_input(self, 0) && open_input(self, 1));
}

static void keyed_close(wr_op *op) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    wr_batch_release(self->searching);
    for (wr_asof_input *input = self->inputs; input < self->inputs + 2; input++) {
        wr_row_store_destroy(&input->rows);
        wr_table_destroy(&input->clocks);
        wr_key_timers_close(&input->alarms);
        wr_key_timers_close(&input->open);
        wr_patterns_destroy(&input->done);
    }
    WR_ARRAY_FREE(op->budget, &self->touched);
    WR_ARRAY_FREE(op->budget, &self->hopeless);
    WR_ARRAY_FREE(op->budget, &self->found);
    wr_table_destroy(&self->keys);
    wr_heap_destroy(self->heap);
}

// ---- Storing rows

static wr_store *records_of(wr_keyed_asof *self, uint32_t side) {
    return &self->inputs[side].rows.records;
}

static int64_t time_of(wr_keyed_asof *self, uint32_t side, uint32_t id) {
    return wr_sequence_node_of(records_of(self, side), id)->order;
}

static uint32_t first_of(wr_keyed_asof *self, const wr_asof_key *key, uint32_t side) {
    return wr_sequence_first(records_of(self, side), key->stored[side]);
}

static void free_version(wr_keyed_asof *self, wr_asof_key *key, uint32_t id) {
    wr_sequence_remove(records_of(self, 1), &key->stored[1], id);
    wr_row_store_remove(&self->inputs[1].rows, id);
}

bool wr_asof_add_keys(wr_keyed_asof *self, wr_timed_rows rows, wr_pool *pool, uint32_t *keys) {
    return wr_table_find_or_add_rows(&self->keys, rows.columns, rows.rows, rows.count, pool, keys);
}

bool wr_asof_file_row(wr_keyed_asof *self, uint32_t input, uint32_t id, uint32_t key,
                      int64_t time) {
    wr_asof_key *state = wr_asof_key_at(self, key);
    wr_store *records = records_of(self, input);
    const uint32_t last = state->stored[input].last;
    const uint32_t rival = input == 1 && last && time_of(self, 1, last) >= time
                               ? wr_sequence_seek(records, state->stored[1], time)
                               : 0;
    const bool ties = rival && time_of(self, 1, rival) == time;
    if (ties && !wr_version_outranks(self->op.spec, &self->inputs[1].rows, id, rival)) {
        wr_row_store_remove(&self->inputs[1].rows, id);
        return true;
    }
    if (ties) free_version(self, state, rival);
    *(wr_sequence_node *)wr_store_relink(records, id) =
        (wr_sequence_node){.owner = key, .order = time};
    wr_sequence_insert(records, &state->stored[input], id);
    return ties;
}

static bool add_hopeless(wr_keyed_asof *self, const wr_batch *in, const uint32_t *rows,
                         uint32_t count) {
    wr_ids *ids = &self->hopeless;
    if (!WR_ARRAY_RESERVE(self->op.budget, ids, count) ||
        !wr_row_store_add(&self->inputs[0].rows, in->columns, rows, count, ids->items))
        return false;
    ids->count = count;
    return true;
}

static wr_status keyed_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    const wr_lookup_spec *spec = op->spec;
    const wr_vector *times = &in->columns[spec->times[input]];
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0, others[WR_BATCH_ROWS_MAX], other_count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t row = rows[count] = others[other_count] = in->rows[i];
        const bool can_match = wr_vector_has(times, row) && wr_lookup_key_can_match(spec, in, row);
        count += can_match;
        other_count += !can_match;
    }
    if (input == 0 && other_count && !add_hopeless(self, in, others, other_count))
        return wr_error_no_memory(worker->err);
    if (count == 0) return WR_OK;

    const wr_timed_rows kept = {in->columns, rows, count};
    uint32_t keys[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_asof_add_keys(self, kept, worker->pool, keys) &&
              wr_asof_meet_keys(self, kept, keys, worker->pool) &&
              wr_row_store_add(&self->inputs[input].rows, in->columns, rows, count, ids);
    for (uint32_t i = 0; ok && i < count; i++) {
        wr_asof_file_row(self, input, ids[i], keys[i], times->i64[rows[i]]);
        ok = wr_asof_touch(self, keys[i]);
    }
    return wr_op_status(worker, ok);
}

// ---- Answering

static bool is_over(const wr_keyed_asof *self, const wr_asof_key *key, uint32_t side) {
    return key->is_done[side] || key->is_evicted || self->inputs[side].ended;
}

static int64_t watermark_of(const wr_keyed_asof *self, const wr_asof_key *key, uint32_t side) {
    const wr_asof_input *input = &self->inputs[side];
    if (is_over(self, key, side)) return INT64_MAX;
    return wr_keyed_asof_spec(self)->clocks[side].key_count
               ? wr_asof_read_clock(input, key->clocks[side])
               : input->watermark;
}

// The version that a row of that time finds among those that have come, or 0.
static uint32_t find_version(wr_keyed_asof *self, const wr_asof_key *key, int64_t time) {
    const wr_asof asof = wr_keyed_asof_spec(self)->asof;
    const wr_store *records = records_of(self, 1);
    const bool skips_ties = wr_asof_cuts_after_ties(asof);
    const uint32_t after = skips_ties && time == INT64_MAX
                               ? 0
                               : wr_sequence_seek(records, key->stored[1], time + skips_ties);
    if (!wr_asof_looks_back(asof)) return after;
    return after ? wr_sequence_step(records, after, false) : key->stored[1].last;
}

// What the watermark of input 1 must pass for that to be the row's answer.
static int64_t due_after(wr_keyed_asof *self, const wr_asof_key *key, uint32_t row) {
    const wr_asof asof = wr_keyed_asof_spec(self)->asof;
    const int64_t time = time_of(self, 0, row);
    if (wr_asof_looks_back(asof)) return wr_subtract_clamped(time, asof == WR_ASOF_BEFORE);
    const uint32_t version = find_version(self, key, time);
    return version ? time_of(self, 1, version) : INT64_MAX;
}

// Takes up to `most` rows from their keys, and sets their candidates.
static uint32_t take_due(wr_keyed_asof *self, uint32_t most, uint32_t *ids) {
    const wr_lookup_spec *spec = wr_keyed_asof_spec(self);
    wr_candidates *candidates = self->pairing.candidates;
    uint32_t count = 0;
    for (; self->hopeless.count && count < most; count++) {
        ids[count] = self->hopeless.items[--self->hopeless.count];
        candidates[count] = (wr_candidates){0};
    }
    while (self->answered < self->touched.count && count < most) {
        wr_asof_key *key = wr_asof_key_at(self, self->touched.items[self->answered]);
        const uint32_t row = first_of(self, key, 0);
        if (!row ||
            (!is_over(self, key, 1) && due_after(self, key, row) >= watermark_of(self, key, 1))) {
            self->answered++;
            continue;
        }
        const uint32_t version = find_version(self, key, time_of(self, 0, row));
        candidates[count] = (wr_candidates){
            version, version && !wr_version_is_deletion(spec, &self->inputs[1].rows, version)};
        ids[count++] = row;
        wr_sequence_remove(records_of(self, 0), &key->stored[0], row);
    }
    return count;
}

static bool start_pairing(wr_keyed_asof *self, wr_worker *worker, const uint32_t *ids,
                          uint32_t count) {
    wr_row_store *rows = &self->inputs[0].rows;
    wr_batch *in = self->searching = wr_batch_create(worker->pool, count, self->op.input.count);
    bool ok = in != NULL;
    for (uint32_t at = 0; ok && at < in->column_count; at++)
        ok = wr_row_store_gather(rows, at, ids, count, false, &in->arena, &in->columns[at]);
    for (uint32_t i = 0; i < count; i++) wr_row_store_remove(rows, ids[i]);
    if (ok) wr_pairing_start(&self->pairing, in);
    return ok;
}

// ---- Tidying

// What the times of the rows to come must be after, for none to find the key's first version.
static int64_t useless_after(wr_keyed_asof *self, const wr_asof_key *key, uint32_t first) {
    const wr_asof asof = wr_keyed_asof_spec(self)->asof;
    const uint32_t decider = first && wr_asof_looks_back(asof)
                                 ? wr_sequence_next(records_of(self, 1), key->stored[1], first)
                                 : first;
    if (!decider) return INT64_MAX;
    return wr_subtract_clamped(time_of(self, 1, decider), wr_asof_cuts_after_ties(asof));
}

// Returns whether the key has nothing left.
static bool tidy(wr_keyed_asof *self, uint32_t id) {
    wr_asof_key *key = wr_asof_key_at(self, id);
    const uint32_t row = first_of(self, key, 0);
    const bool is_finished = !row && is_over(self, key, 0);
    const int64_t watermark = watermark_of(self, key, 0);
    const int64_t earliest = row ? WR_MIN(watermark, time_of(self, 0, row)) : watermark;
    uint32_t first;
    while ((first = first_of(self, key, 1)) &&
           (is_finished || useless_after(self, key, first) < earliest))
        free_version(self, key, first);
    key->is_touched = false;

    // If a row is what keeps the version, answering it brings the key here again.
    const int64_t useless = useless_after(self, key, first);
    wr_key_timers_move(&self->inputs[0].alarms, id, useless < watermark ? INT64_MAX : useless);
    wr_key_timers_move(&self->inputs[1].alarms, id, row ? due_after(self, key, row) : INT64_MAX);
    return !row && !first;
}

static bool remove_keys(wr_keyed_asof *self, wr_worker *worker, const uint32_t *ids,
                        uint32_t count) {
    uint32_t done[WR_BATCH_ROWS_MAX], done_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (wr_asof_key_at(self, ids[i])->is_done[0]) done[done_count++] = ids[i];
    }
    self->lingering -= done_count;
    if (done_count && !wr_asof_promise_keys(self, worker, done, done_count)) return false;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t side = 0; side < 2; side++) {
            wr_key_timers_cancel(&self->inputs[side].alarms, ids[i]);
            wr_key_timers_cancel(&self->inputs[side].open, ids[i]);
        }
        wr_asof_key_at(self, ids[i])->is_known = false;
        wr_table_remove(&self->keys, ids[i]);
    }
    return true;
}

static bool tidy_all(wr_keyed_asof *self, wr_worker *worker) {
    for (size_t at = 0; at < self->touched.count;) {
        uint32_t empty[WR_BATCH_ROWS_MAX], count = 0;
        for (; at < self->touched.count && count < WR_BATCH_ROWS_MAX; at++) {
            if (tidy(self, self->touched.items[at])) empty[count++] = self->touched.items[at];
        }
        if (!remove_keys(self, worker, empty, count)) return false;
    }
    self->touched.count = self->answered = 0;
    wr_batch *patterns = self->to_pass;
    self->to_pass = NULL;
    return !patterns || self->lingering ||
           wr_op_repeat_punctuation(&self->op, worker, patterns, NULL, 0);
}

static wr_status keyed_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    for (;;) {
        WR_TRY(wr_pairing_next(&self->pairing, op, worker, out));
        if (*out) return WR_OK;
        wr_batch_release(self->searching);
        self->searching = NULL;
        uint32_t ids[WR_BATCH_ROWS_MAX];
        const uint32_t count = take_due(self, worker->batch_rows, ids);
        if (count == 0) return wr_op_status(worker, tidy_all(self, worker));
        if (!start_pairing(self, worker, ids, count)) return wr_error_no_memory(worker->err);
    }
}

// The store counts its row of NULLs.
static bool keyed_is_waiting(const wr_op *op) {
    return ((const wr_keyed_asof *)op)->inputs[0].rows.records.count > 1;
}

const wr_op_class wr_asof_by_key_op = {.size = sizeof(wr_keyed_asof),
                                       .key_count = keyed_key_count,
                                       .open = keyed_open,
                                       .close = keyed_close,
                                       .push = keyed_push,
                                       .progress = wr_keyed_asof_progress,
                                       .punctuate = wr_keyed_asof_punctuate,
                                       .evict = wr_keyed_asof_evict,
                                       .next = keyed_next,
                                       .save = wr_keyed_asof_save,
                                       .restore = wr_keyed_asof_restore,
                                       .restored = wr_keyed_asof_restored,
                                       .is_waiting = keyed_is_waiting};
