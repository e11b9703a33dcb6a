// How far each input of an ASOF join has come for each key, and what then holds of its output.
#include "ops/asof.h"
#include "ops/asof_by_key_parts.h"

bool wr_asof_touch(wr_keyed_asof *self, uint32_t key) {
    wr_asof_key *state = wr_asof_key_at(self, key);
    if (state->is_touched) return true;
    state->is_touched = true;
    return WR_ARRAY_PUSH(self->op.budget, &self->touched, key);
}

static void mark_done(wr_keyed_asof *self, uint32_t side, uint32_t key) {
    wr_asof_key *state = wr_asof_key_at(self, key);
    self->lingering += side == 0 && !state->is_done[0];
    state->is_done[side] = true;
    wr_key_timers_cancel(&self->inputs[side].open, key);
}

// ---- New keys

bool wr_asof_find_clocks(wr_asof_input *input, wr_timed_rows rows, wr_pool *pool, uint32_t *ids) {
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    const bool ok = wr_key_timers_build_keys(&input->alarms, rows, &scratch, &keys) &&
                    wr_table_find_or_add(&input->clocks, keys, wr_all_rows, rows.count, ids);
    wr_arena_clear(&scratch);
    return ok;
}

static bool meet_in_input(wr_keyed_asof *self, uint32_t side, wr_timed_rows rows,
                          const uint32_t *keys, wr_pool *pool) {
    const wr_lookup_spec *spec = wr_keyed_asof_spec(self);
    wr_asof_input *input = &self->inputs[side];
    if (!wr_key_timers_set(&input->alarms, rows, keys, NULL, pool)) return false;
    if (spec->clocks[side].key_count) {
        uint32_t clocks[WR_BATCH_ROWS_MAX];
        if (!wr_asof_find_clocks(input, rows, pool, clocks)) return false;
        for (uint32_t i = 0; i < rows.count; i++)
            wr_asof_key_at(self, keys[i])->clocks[side] = clocks[i];
    }
    if (!spec->is_completed[side]) return true;
    bool matches[WR_BATCH_ROWS_MAX] = {0};
    if (!wr_key_timers_set(&input->open, rows, keys, NULL, pool) ||
        !wr_patterns_match(&input->done, rows.columns, rows.rows, rows.count, pool, matches))
        return false;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (matches[rows.rows[i]]) mark_done(self, side, keys[i]);
    }
    return true;
}

bool wr_asof_meet_keys(wr_keyed_asof *self, wr_timed_rows rows, const uint32_t *keys,
                       wr_pool *pool) {
    uint32_t slots[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        wr_asof_key *key = wr_asof_key_at(self, keys[i]);
        slots[count] = rows.rows[i];
        ids[count] = keys[i];
        count += !key->is_known;
        key->is_known = true;
    }
    const wr_timed_rows fresh = {rows.columns, slots, count};
    return count == 0 ||
           (meet_in_input(self, 0, fresh, ids, pool) && meet_in_input(self, 1, fresh, ids, pool));
}

// ---- Watermarks

static bool ring_alarms(wr_keyed_asof *self, uint32_t side, uint32_t queue, int64_t watermark) {
    wr_key_timers *alarms = &self->inputs[side].alarms;
    for (wr_timer alarm; wr_key_timers_first(alarms, queue, &alarm) && alarm.time < watermark;) {
        wr_key_timers_move(alarms, (uint32_t)alarm.payload, INT64_MAX);
        if (!wr_asof_touch(self, (uint32_t)alarm.payload)) return false;
    }
    return true;
}

static bool touch_all(wr_keyed_asof *self) {
    for (uint32_t key = 0; key < self->keys.entries.end; key++) {
        if (wr_asof_key_at(self, key)->is_known && !wr_asof_touch(self, key)) return false;
    }
    return true;
}

wr_status wr_keyed_asof_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                 const wr_progress *p) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    const wr_lookup_spec *spec = op->spec;
    wr_asof_input *inputs = self->inputs, *own = &inputs[input];
    const bool is_end = p->kind == WR_PROGRESS_END;
    if (!is_end && (p->kind != WR_PROGRESS_WATERMARK || p->column != spec->times[input]))
        return WR_OK;
    own->ended = is_end;
    own->watermark = is_end ? INT64_MAX : WR_MAX(own->watermark, p->watermark);
    bool ok = is_end ? touch_all(self) : ring_alarms(self, input, 0, own->watermark);
    if (inputs[0].ended && inputs[1].ended) {
        ok = ok && wr_op_promise(op, *p);
    } else {
        ok = ok && wr_asof_promise_watermarks(op, WR_MIN(inputs[0].watermark, inputs[1].watermark));
    }
    return wr_op_status(worker, ok);
}

// Both inputs have the same keys in PER, and the output's watermark is the lesser of theirs.
static bool pass_clocks(wr_keyed_asof *self, wr_worker *worker, wr_batch *patterns) {
    const wr_key_clock *clock = &wr_keyed_asof_spec(self)->clocks[0];
    uint32_t ids[2][WR_BATCH_ROWS_MAX];
    wr_punctuation *shape;
    wr_batch *least = wr_punctuation_derive(worker->pool, patterns, self->op.input.count, &shape);
    wr_range *ranges = least ? WR_NEW(&least->arena, wr_range, least->size) : NULL;
    bool ok = ranges != NULL;
    for (uint32_t side = 0; ok && side < 2; side++)
        ok = wr_asof_find_clocks(&self->inputs[side], wr_timed_rows_of(patterns), worker->pool,
                                 ids[side]);
    for (uint32_t i = 0; ok && i < patterns->count; i++) {
        int64_t watermark = INT64_MAX;
        for (uint32_t side = 0; side < 2; side++) {
            if (!self->inputs[side].ended)
                watermark =
                    WR_MIN(watermark, wr_asof_read_clock(&self->inputs[side], ids[side][i]));
        }
        ranges[patterns->rows[i]] = wr_range_below(watermark);
    }
    for (uint32_t i = 0; ok && i < clock->key_count; i++)
        shape->terms[shape->term_count++] = (wr_term){.column = clock->keys[i]};
    if (ok) shape->terms[shape->term_count++] = (wr_term){clock->time, ranges};
    ok = ok && wr_key_clock_pass(clock, &self->op, worker, least, 0);
    wr_batch_release(least);
    return ok;
}

static bool advance_clocks(wr_keyed_asof *self, wr_worker *worker, uint32_t side,
                           wr_batch *patterns) {
    const wr_lookup_spec *spec = wr_keyed_asof_spec(self);
    wr_asof_input *input = &self->inputs[side];
    const wr_timed_rows rows = wr_timed_rows_of(patterns);
    uint32_t clocks[WR_BATCH_ROWS_MAX], queues[WR_BATCH_ROWS_MAX];
    if (!wr_asof_find_clocks(input, rows, worker->pool, clocks) ||
        !wr_key_timers_find(&input->alarms, rows, worker->pool, queues))
        return false;
    for (uint32_t i = 0; i < rows.count; i++) {
        const int64_t watermark =
            wr_key_clock_watermark(&spec->clocks[side], patterns, rows.rows[i]);
        if (watermark <= wr_asof_read_clock(input, clocks[i])) continue;
        wr_asof_set_clock(input, clocks[i], watermark);
        if (!ring_alarms(self, side, queues[i], watermark)) return false;
    }
    return !spec->passes_clock || pass_clocks(self, worker, patterns);
}

// ---- Keys that are done

bool wr_asof_promise_keys(wr_keyed_asof *self, wr_worker *worker, const uint32_t *keys,
                          uint32_t count) {
    const uint32_t key_count = self->layout.columns.count;
    if (key_count > WR_TERMS_MAX) return true;
    wr_batch *values = wr_table_key_batch(&self->keys, keys, count, worker->pool);
    wr_punctuation *shape;
    wr_batch *patterns =
        values ? wr_punctuation_derive(worker->pool, values, key_count, &shape) : NULL;
    for (uint32_t column = 0; patterns && column < key_count; column++)
        shape->terms[shape->term_count++] = (wr_term){.column = column};
    const bool ok = patterns && wr_op_repeat_punctuation(&self->op, worker, patterns, NULL, 0);
    wr_batch_release(patterns);
    wr_batch_release(values);
    return ok;
}

// Such patterns hold of the output as each of their keys goes.
static bool names_single_keys(const wr_keyed_asof *self, const wr_punctuation *shape) {
    for (uint32_t i = 0; i < shape->term_count; i++) {
        if (shape->terms[i].ranges) return false;
    }
    return shape->term_count == self->layout.columns.count;
}

// So that they go, and are promised, even if they have nothing stored.
static bool add_named_keys(wr_keyed_asof *self, wr_worker *worker, const wr_batch *patterns) {
    const wr_timed_rows rows = wr_timed_rows_of(patterns);
    uint32_t keys[WR_BATCH_ROWS_MAX];
    bool ok = wr_asof_add_keys(self, rows, worker->pool, keys) &&
              wr_asof_meet_keys(self, rows, keys, worker->pool);
    for (uint32_t i = 0; ok && i < rows.count; i++) ok = wr_asof_touch(self, keys[i]);
    return ok;
}

static bool mark_matching(wr_keyed_asof *self, wr_worker *worker, uint32_t side,
                          const wr_batch *patterns) {
    wr_key_timers *open = &self->inputs[side].open;
    self->found.count = 0;
    if (!wr_table_search(&open->queues, patterns, worker->pool, &self->found)) return false;
    for (size_t i = 0; i < self->found.count; i++) {
        wr_timer key;
        if (!wr_key_timers_first(open, self->found.items[i], &key)) continue;
        mark_done(self, side, (uint32_t)key.payload);
        if (!wr_asof_touch(self, (uint32_t)key.payload)) return false;
    }
    return true;
}

// A pattern is kept for the other input's rows, until that has promised the same.
static bool remember(wr_keyed_asof *self, wr_worker *worker, uint32_t side,
                     const wr_batch *patterns) {
    bool covered[WR_BATCH_ROWS_MAX] = {0};
    wr_batches common = {0};
    bool ok = wr_patterns_meet(&self->inputs[!side].done, patterns, worker->pool, &common, covered);
    for (size_t i = 0; i < common.count; i++) {
        wr_batch *both = common.items[i];
        ok = ok && (names_single_keys(self, both->punctuation) ||
                    wr_op_repeat_punctuation(&self->op, worker, both, NULL, 0));
        wr_batch_release(both);
    }
    WR_ARRAY_FREE(self->op.budget, &common);
    uint32_t slots[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < patterns->count; i++) {
        slots[count] = patterns->rows[i];
        count += !covered[slots[count]];
    }
    wr_patterns *done = &self->inputs[side].done;
    wr_arena scratch = {.pool = worker->pool};
    ok = ok && (!count || self->inputs[!side].ended ||
                wr_patterns_add(done, patterns, slots, count, done->latest_age, &scratch, NULL));
    wr_arena_clear(&scratch);
    return ok;
}

wr_status wr_keyed_asof_punctuate(wr_op *op, wr_worker *worker, uint32_t input,
                                  wr_batch *patterns) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    const wr_lookup_spec *spec = op->spec;
    if (wr_key_clock_is_told(&spec->clocks[input], patterns))
        return wr_op_status(worker, advance_clocks(self, worker, input, patterns));
    if (!spec->is_completed[input] ||
        !wr_punctuation_is_within(patterns->punctuation, spec->key_count))
        return WR_OK;
    const bool adds_keys = input == 0 && names_single_keys(self, patterns->punctuation);
    if (input == 0 && !adds_keys) self->to_pass = patterns;
    return wr_op_status(worker, (!adds_keys || add_named_keys(self, worker, patterns)) &&
                                    mark_matching(self, worker, input, patterns) &&
                                    remember(self, worker, input, patterns));
}

wr_status wr_keyed_asof_evict(wr_op *op, wr_worker *worker, const wr_batch *keys,
                              uint32_t *evicted) {
    wr_keyed_asof *self = (wr_keyed_asof *)op;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_op_find_keys(worker, &self->keys, keys, ids, evicted);
    for (uint32_t i = 0; ok && i < *evicted; i++) {
        wr_asof_key_at(self, ids[i])->is_evicted = true;
        ok = wr_asof_touch(self, ids[i]);
    }
    return wr_op_status(worker, ok);
}
