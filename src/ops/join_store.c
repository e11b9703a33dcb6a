// How rows enter and leave a join's state.
#include "ops/join_parts.h"

// ---- Keys

static void drop_key_if_empty(wr_joiner *self, uint32_t key) {
    wr_join_key *entry = wr_join_key_at(self, key);
    if (entry->sides[0].root || entry->sides[1].root ||
        (self->sets_aside && entry->sides[WR_JOIN_ASIDE].root))
        return;
    entry->sides[0].root = WR_NONE; // other rows of the batch may ask again
    wr_table_remove(&self->keys, key);
}

static void rule_out_nulls(wr_join_probe *probe, uint32_t column) {
    const wr_batch *batch = probe->batch;
    const uint64_t *valid = column == WR_NONE ? NULL : batch->columns[column].valid;
    for (uint32_t i = 0; valid && i < batch->count; i++) {
        if (!wr_bit(valid, batch->rows[i])) probe->keys[batch->rows[i]] = WR_NONE;
    }
}

// No time is later than the greatest or earlier than the least, though clamping would let it be.
static void rule_out_overflow(wr_join_probe *probe, wr_join_limit limit, bool is_latest) {
    const wr_batch *batch = probe->batch;
    if (limit.column == WR_NONE || (is_latest ? limit.offset >= 0 : limit.offset <= 0)) return;
    for (uint32_t i = 0; i < batch->count; i++) {
        int64_t sum;
        const uint32_t slot = batch->rows[i];
        if (__builtin_add_overflow(batch->columns[limit.column].i64[slot], limit.offset, &sum))
            probe->keys[slot] = WR_NONE;
    }
}

// Leaves a key of WR_NONE for the rows that can match nothing, and 0 for the others.
static void rule_out_rows(wr_joiner *self) {
    wr_join_probe *probe = &self->probe;
    const wr_join_input *input = wr_join_probing(self)->spec;
    memset(probe->keys, 0, probe->batch->size * sizeof *probe->keys);
    for (uint32_t key = 0; key < self->spec->key_count; key++) {
        if (!self->spec->null_safe || !self->spec->null_safe[key]) rule_out_nulls(probe, key);
    }
    rule_out_nulls(probe, input->time);
    rule_out_nulls(probe, input->earliest.column);
    rule_out_nulls(probe, input->latest.column);
    rule_out_overflow(probe, input->earliest, false);
    rule_out_overflow(probe, input->latest, true);
}

static bool find_keys(wr_joiner *self) {
    wr_join_probe *probe = &self->probe;
    const wr_batch *batch = probe->batch;
    const int64_t horizon = wr_join_probing(self)->horizon;
    const wr_join_limits latest = wr_join_latest(self);
    const uint32_t *rows = batch->rows, count = batch->count;
    uint32_t staying[WR_BATCH_ROWS_MAX], passing[WR_BATCH_ROWS_MAX], found[WR_BATCH_ROWS_MAX];
    uint32_t staying_count = 0, passing_count = 0;
    const bool has_spent = probe->has_spent;
    for (uint32_t i = 0; i < count; i++) {
        const bool can_match = probe->keys[rows[i]] != WR_NONE;
        const bool in_time = (horizon != INT64_MAX) &
                             (wr_join_limit_at(latest, rows[i]) >= horizon) &
                             !(has_spent && probe->spent[rows[i]]);
        staying[staying_count] = passing[passing_count] = i;
        staying_count += probe->stays[rows[i]] = can_match & in_time;
        passing_count += can_match & !in_time;
        found[i] = WR_NONE;
    }
    probe->staying_count = staying_count;
    wr_keys keys;
    if (!wr_keys_build(&self->layout, batch->columns, rows, count, &probe->arena, &keys) ||
        !wr_table_find_or_add(&self->keys, keys, staying, staying_count, found))
        return false;
    wr_table_find(&self->keys, keys, passing, passing_count, found);
    for (uint32_t i = 0; i < count; i++) probe->keys[rows[i]] = found[i];
    return true;
}

bool wr_join_find_keys(wr_joiner *self) {
    rule_out_rows(self);
    return find_keys(self);
}

// ---- Rows

static wr_sequence *sequence_of(wr_joiner *self, uint32_t input, const wr_join_row *row) {
    return &wr_join_key_at(self, row->node.owner)->sides[row->set_aside ? WR_JOIN_ASIDE : input];
}

inline wr_join_row *wr_join_label(wr_joiner *self, uint32_t slot, uint32_t id) {
    const wr_vector *columns = self->probe.batch->columns;
    wr_join_side *side = wr_join_probing(self);
    wr_join_row *row = wr_join_row_at(side, id);
    row->node.owner = self->probe.keys[slot];
    row->live = true;
    if (side->by_time) {
        row->node.order = columns[side->spec->time].i64[slot];
    } else if (side->is_bag) {
        row->node.order = (int64_t)wr_row_store_hash(&side->rows, columns, slot);
    }
    return row;
}

inline bool wr_join_link(wr_joiner *self, uint32_t input, uint32_t id, int64_t latest) {
    wr_join_side *side = &self->sides[input];
    wr_store *records = &side->rows.records;
    wr_join_row *row = wr_store_relink(records, id);
    (side->by_time || side->is_bag ? wr_sequence_insert : wr_sequence_append)(
        records, sequence_of(self, input, row), id);
    if (side->reach_offset) wr_reach_note_inserted(records, side->reach_offset, id, latest);
    if (!side->expires && side->horizon != INT64_MAX) return true;
    row->has_timer = true;
    return wr_wheel_add(&side->timers, wr_join_timer(side, wr_add_clamped(latest, 1), id));
}

static void unlink_row(wr_joiner *self, uint32_t input, uint32_t id) {
    wr_join_side *side = &self->sides[input];
    wr_join_row *row = wr_join_row_at(side, id);
    wr_sequence_remove(&side->rows.records, sequence_of(self, input, row), id);
    if (side->reach_offset) wr_reach_note_removed(&side->rows.records, side->reach_offset, id);
    row->live = false;
}

static bool add_rows(wr_joiner *self, const uint32_t *slots, uint32_t count, uint32_t *ids) {
    wr_join_side *side = wr_join_probing(self);
    const wr_join_limits limits = wr_join_latest(self);
    if (!wr_row_store_add(&side->rows, self->probe.batch->columns, slots, count, ids)) return false;
    for (uint32_t i = 0; side->arrival_offset && i < count; i++)
        *wr_join_arrival(side, ids[i]) = side->arrivals++;
    for (uint32_t i = 0; i < count; i++) {
        wr_join_label(self, slots[i], ids[i]);
        if (!wr_join_link(self, self->probe.input, ids[i], wr_join_limit_at(limits, slots[i])))
            return false;
    }
    return wr_join_hold(self, slots, count);
}

static void release_row(wr_join_side *side, uint32_t id) {
    if (!wr_join_row_of(side, id)->has_timer) wr_row_store_remove(&side->rows, id);
}

void wr_join_prefetch_expiring(wr_joiner *self, const wr_timer *timers, uint32_t count) {
    const wr_store *records = &wr_join_probed(self)->rows.records;
    uint32_t keys[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++)
        wr_prefetch(wr_store_read(records, (uint32_t)timers[i].payload));
    for (uint32_t i = 0; i < count; i++)
        keys[i] = wr_sequence_node_of(records, (uint32_t)timers[i].payload)->owner;
    wr_table_prefetch_entries(&self->keys, keys, count);
}

void wr_join_retire(wr_joiner *self, uint32_t id) {
    const wr_join_row *row = wr_join_row_of(wr_join_probed(self), id);
    self->retired[self->retired_count++] = id;
    if (!row->live) return;
    unlink_row(self, !self->probe.input, id);
    if (!self->probe.batch) drop_key_if_empty(self, row->node.owner);
}

static void set_aside(wr_joiner *self, uint32_t id) {
    wr_join_row *row = wr_join_row_at(&self->sides[0], id);
    wr_store *records = &self->sides[0].rows.records;
    wr_join_key *key = wr_join_key_at(self, row->node.owner);
    wr_sequence_remove(records, &key->sides[0], id);
    row->node = (wr_sequence_node){.owner = row->node.owner, .order = row->node.order};
    row->set_aside = true;
    wr_sequence_insert(records, &key->sides[WR_JOIN_ASIDE], id);
}

void wr_join_settle(wr_joiner *self, uint32_t id) {
    wr_join_probe *probe = &self->probe;
    if (probe->taken < probe->pending_count) { // one row of the batch may be amid the sequence
        uint32_t *cursor = &probe->cursors[probe->pending[probe->taken]];
        if (*cursor == id) *cursor = wr_sequence_step(&self->sides[0].rows.records, id, true);
    }
    (self->sets_aside ? set_aside : wr_join_retire)(self, id);
}

void wr_join_release_retired(wr_joiner *self) {
    for (uint32_t i = 0; i < self->retired_count; i++)
        release_row(wr_join_probed(self), self->retired[i]);
    self->retired_count = 0;
}

bool wr_join_note_failure(wr_joiner *self, wr_join_row *row, wr_str message) {
    if (row->failure) return true;
    if (!(row->failure = wr_heap_alloc(self->heap, message.size + 1))) return false;
    char *copy = memcpy(wr_heap_edit(self->heap, row->failure), message.data, message.size);
    copy[message.size] = '\0';
    return true;
}

// ---- Bags

static uint32_t find_equal_row(wr_joiner *self, uint32_t slot, uint32_t among) {
    const wr_row_store *rows = &wr_join_probing(self)->rows;
    const wr_vector *columns = self->probe.batch->columns;
    const wr_sequence sequence = wr_join_key_at(self, self->probe.keys[slot])->sides[among];
    if (!sequence.root) return 0;
    const int64_t hash = (int64_t)wr_row_store_hash(rows, columns, slot);
    for (uint32_t id = wr_sequence_seek(&rows->records, sequence, hash);
         id && wr_sequence_node_of(&rows->records, id)->order == hash;
         id = wr_sequence_next(&rows->records, sequence, id)) {
        if (wr_row_store_equals(rows, id, columns, slot)) return id;
    }
    return 0;
}

// The first of the batch's equal rows takes the weights of all, so changes that cancel do no work.
static bool add_to_bag(wr_joiner *self, wr_worker *worker, uint32_t slot) {
    wr_join_probe *probe = &self->probe;
    wr_join_side *side = wr_join_probing(self);
    const int64_t weight = probe->weights[slot];
    uint32_t id = find_equal_row(self, slot, probe->input);
    if (!id && self->sets_aside && probe->input == 0)
        id = find_equal_row(self, slot, WR_JOIN_ASIDE);
    probe->weights[slot] = 0;
    if (weight < 0 && (!id || wr_join_row_of(side, id)->weight + weight < 0)) {
        const wr_refusal refusal = {WR_REASON_ERROR,
                                    probe->batch,
                                    slot,
                                    side->spec->schema,
                                    "it deletes a row that is not there",
                                    WR_NONE};
        self->stopped = !worker->refuse(worker, &refusal);
        return true;
    }
    if (!id && !add_rows(self, &slot, 1, &id)) return false;
    wr_join_row *row = wr_join_row_at(side, id);
    if (!row->first_slot) {
        row->first_slot = slot + 1;
        probe->stored[slot] = id;
    }
    row->weight += weight;
    probe->weights[row->first_slot - 1] += weight;
    return true;
}

static bool fill_bag(wr_joiner *self, wr_worker *worker) {
    wr_join_probe *probe = &self->probe;
    const wr_batch *batch = probe->batch;
    wr_join_side *side = wr_join_probing(self);
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t slot = batch->rows[i];
        probe->stored[slot] = 0;
        probe->weights[slot] = self->stopped ? 0 : batch->weights ? batch->weights[slot] : 1;
        if (!self->stopped && probe->stays[slot] && !add_to_bag(self, worker, slot)) return false;
    }
    for (uint32_t i = 0; side->counts_once && i < batch->count; i++) {
        const uint32_t slot = batch->rows[i];
        if (!probe->stored[slot]) continue;
        const int64_t weight = wr_join_row_of(side, probe->stored[slot])->weight;
        probe->weights[slot] = (weight > 0) - (weight > probe->weights[slot]);
    }
    return true;
}

// ---- Batches

bool wr_join_admit(wr_joiner *self, wr_worker *worker) {
    return wr_join_find_spent(self) && wr_join_find_keys(self) &&
           (!wr_join_probing(self)->is_bag || fill_bag(self, worker));
}

static void note_matches(wr_joiner *self, uint32_t slot, wr_join_row *row) {
    if (!wr_join_probing(self)->preserved) return;
    row->matched = self->probe.matches[slot] != 0;
    if (wr_join_probed(self)->spec->changes) row->matches = self->probe.matches[slot];
}

static void finish_bag(wr_joiner *self) {
    const wr_join_probe *probe = &self->probe;
    wr_join_side *side = wr_join_probing(self);
    for (uint32_t i = 0; i < probe->batch->count; i++) {
        const uint32_t slot = probe->batch->rows[i], id = probe->stored[slot];
        if (!id) continue;
        wr_join_row *row = wr_join_row_at(side, id);
        row->first_slot = 0;
        if (probe->weights[slot]) note_matches(self, slot, row);
        if (row->weight == 0) {
            unlink_row(self, probe->input, id);
            release_row(side, id);
        } else if (self->sets_aside && row->matched && !row->set_aside) {
            set_aside(self, id);
        }
    }
}

static bool store_rows(wr_joiner *self) {
    const wr_join_probe *probe = &self->probe;
    wr_join_side *side = wr_join_probing(self);
    uint32_t slots[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < probe->batch->count; i++) {
        const uint32_t slot = probe->batch->rows[i];
        if (wr_join_stays(self, slot)) slots[count++] = slot;
    }
    if (count && !add_rows(self, slots, count, ids)) return false;
    for (uint32_t i = 0; side->preserved && i < count; i++) {
        wr_join_row *row = wr_join_row_at(side, ids[i]);
        const char *failure = probe->failures ? probe->failures[slots[i]] : NULL;
        note_matches(self, slots[i], row);
        if (failure && !wr_join_note_failure(self, row, wr_str_of(failure))) return false;
        if (probe->has_spent && probe->spent[slots[i]] && !wr_join_fire_row(side, ids[i]))
            return false;
    }
    return true;
}

bool wr_join_store(wr_joiner *self) {
    const wr_join_probe *probe = &self->probe;
    const bool is_bag = wr_join_probing(self)->is_bag;
    if (is_bag) {
        finish_bag(self);
    } else if ((probe->staying_count || probe->failures) && !store_rows(self)) {
        return false;
    }
    for (uint32_t i = 0; (is_bag || self->first_match) && i < probe->batch->count; i++) {
        const uint32_t key = probe->keys[probe->batch->rows[i]];
        if (key != WR_NONE) drop_key_if_empty(self, key);
    }
    return true;
}
