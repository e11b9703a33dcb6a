// What progress frees in a join, and what the join can then promise. A value can still come out if
// its row is to come, or is stored; and a stored row's `latest` is not below its side's horizon.
#include "base/hash.h"
#include "ops/join_parts.h"

// ---- Watermarks of the output

static bool follows_from_horizon(const wr_joiner *self, const wr_join_watermark *passed) {
    return passed->column == self->sides[passed->input].spec->latest.column;
}

static bool hold_value(wr_join_watermark *passed, wr_timer value) {
    wr_timer *recent = &passed->recent[wr_hash_word(0, value.payload) % WR_COUNT(passed->recent)];
    if (recent->payload == value.payload && recent->time <= value.time) return true;
    *recent = value;
    return wr_timers_add(&passed->held, value);
}

bool wr_join_hold(wr_joiner *self, const uint32_t *slots, uint32_t count) {
    const wr_batch *batch = self->probe.batch;
    const wr_join_limits limits = wr_join_latest(self);
    for (size_t m = 0; m < self->watermarks.count; m++) {
        wr_join_watermark *passed = &self->watermarks.items[m];
        if (passed->input != self->probe.input || follows_from_horizon(self, passed)) continue;
        const wr_vector *column = &batch->columns[passed->column];
        for (uint32_t i = 0; i < count; i++) {
            const int64_t latest = wr_join_limit_at(limits, slots[i]);
            if (wr_vector_has(column, slots[i]) &&
                !hold_value(passed, (wr_timer){column->i64[slots[i]], (uint64_t)latest}))
                return false;
        }
    }
    return true;
}

static int64_t least_stored(const wr_joiner *self, wr_join_watermark *passed) {
    const wr_join_side *side = &self->sides[passed->input];
    if (side->horizon == INT64_MAX) {
        wr_timers_destroy(&passed->held);
        return INT64_MAX;
    }
    if (side->horizon == WR_NO_WATERMARK) return WR_NO_WATERMARK;
    if (follows_from_horizon(self, passed))
        return wr_subtract_clamped(side->horizon, side->spec->latest.offset);
    for (const wr_timer *least; (least = wr_timers_first(&passed->held));) {
        if ((int64_t)least->payload >= side->horizon) return least->time;
        wr_timers_take(&passed->held);
    }
    return INT64_MAX;
}

static bool promise_watermarks(wr_joiner *self) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < self->watermarks.count; i++) {
        wr_join_watermark *passed = &self->watermarks.items[i];
        const int64_t stored = least_stored(self, passed);
        least = WR_MIN(least, WR_MIN(passed->reached, stored));
        if (i + 1 < self->watermarks.count && passed[1].output == passed->output) continue;
        if (!wr_op_promise_watermark(&self->op, passed->output, least)) return false;
        least = INT64_MAX;
    }
    return true;
}

// ---- Progress of the inputs

static bool fire_untimed_rows(wr_join_side *side) {
    for (uint32_t id = 1; id < side->rows.records.end; id++) {
        const wr_join_row *row = wr_store_read(&side->rows.records, id);
        if (row->live && !wr_wheel_add(&side->timers, (wr_timer){INT64_MAX, id})) return false;
    }
    return true;
}

// A deletion of a row that is not there must be noticed whenever the other input happens to end,
// and so must that of a row's last copy.
bool wr_join_outlasts(const wr_joiner *self, uint32_t input) {
    const wr_join_side *side = &self->sides[input];
    return side->spec->changes && !side->expires &&
           (side->counts_once || !self->spec->inputs[!input].is_table);
}

static bool raise_horizon(wr_joiner *self, uint32_t input, int64_t horizon) {
    wr_join_side *side = &self->sides[input];
    if (horizon <= side->horizon || wr_join_outlasts(self, input)) return true;
    side->horizon = horizon;
    const bool has_news = side->preserved && (!self->eager || self->first_match);
    if (self->ended == 2 && !has_news) return true; // closing frees them faster
    return wr_wheel_advance(&side->timers, horizon) && (side->expires || fire_untimed_rows(side)) &&
           (!has_news || wr_wheel_sort_fired(&side->timers));
}

static void note_pace(wr_join_pace *pace, int64_t watermark) {
    if (pace->reached != WR_NO_WATERMARK)
        pace->stride = wr_subtract_clamped(watermark, pace->reached);
    pace->reached = watermark;
}

bool wr_join_advance(wr_joiner *self, uint32_t input, const wr_progress *progress) {
    const bool ends = progress->kind == WR_PROGRESS_END;
    if (!ends && progress->kind != WR_PROGRESS_WATERMARK) return true;
    const int64_t watermark = ends ? INT64_MAX : WR_MIN(progress->watermark, INT64_MAX - 1);
    const bool is_time = ends || progress->column == self->spec->inputs[input].time;
    const bool frees = ends || (is_time && self->sides[!input].expires);
    if (is_time) note_pace(&self->paces[input], watermark);
    self->ended += ends;
    if (frees && !raise_horizon(self, !input, watermark)) return false;
    if (self->ended == 2) return wr_op_promise(&self->op, *progress);
    for (size_t i = 0; i < self->watermarks.count; i++) {
        wr_join_watermark *passed = &self->watermarks.items[i];
        if (passed->input == input && (ends || passed->column == progress->column))
            passed->reached = watermark;
    }
    return promise_watermarks(self);
}

// A sparse input may lead by enough that the dense one's next rows need not be stored at all.
static bool should_lead(const wr_joiner *self, uint32_t input) {
    const wr_join_pace *sparse = &self->paces[input], *dense = &self->paces[!input];
    const wr_join_input *other = &self->spec->inputs[!input];
    if (sparse->rows > dense->rows / 4 || other->latest.column != other->time) return false;
    return sparse->reached <
           (wr_i128)dense->reached + other->latest.offset + 2 * (wr_i128)dense->stride;
}

uint32_t wr_join_lagging_input(const wr_op *op) {
    const wr_joiner *self = (const wr_joiner *)op;
    const wr_join_input *left = &self->spec->inputs[0];
    if (!left->watermarked || !self->spec->inputs[1].watermarked)
        return wr_join_less_promising_input(self);
    for (uint32_t input = 0; input < 2; input++) {
        if (self->paces[input].reached == WR_NO_WATERMARK) return input;
    }
    if (should_lead(self, !self->last_pushed)) return !self->last_pushed;

    // If the times of a pair are never equal, the inputs are abreast when as near as they can be.
    int64_t offset = 0;
    if (left->earliest.column == left->time) offset = WR_MAX(offset, left->earliest.offset);
    if (left->latest.column == left->time) offset = WR_MIN(offset, left->latest.offset);
    return self->paces[1].reached < wr_add_clamped(self->paces[0].reached, offset);
}

// ---- Freeing rows ahead of time

bool wr_join_fire_row(wr_join_side *side, uint32_t id) {
    wr_join_row *row = wr_store_relink(&side->rows.records, id);
    if (row->has_timer && !side->expires) return true; // it has fired already
    row->has_timer = true;
    return wr_wheel_add(&side->timers, wr_join_timer(side, INT64_MIN, id));
}

static bool fire_rows(wr_join_side *side, wr_sequence rows) {
    const wr_store *records = &side->rows.records;
    for (uint32_t id = wr_sequence_first(records, rows); id;
         id = wr_sequence_next(records, rows, id)) {
        if (!wr_join_fire_row(side, id)) return false;
    }
    return true;
}

bool wr_join_fire_key(wr_joiner *self, uint32_t input, uint32_t key) {
    const wr_join_key *entry = wr_join_key_at(self, key);
    return fire_rows(&self->sides[input], entry->sides[input]) &&
           (input || !self->sets_aside || fire_rows(&self->sides[0], entry->sides[WR_JOIN_ASIDE]));
}

bool wr_join_evict(wr_joiner *self, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    uint32_t found[WR_BATCH_ROWS_MAX], count;
    if (!wr_op_find_keys(worker, &self->keys, keys, found, &count)) return false;
    *evicted = 0;
    for (uint32_t i = 0; i < count; i++) {
        bool had_rows = false;
        for (int at = 0; at < 2 + self->sets_aside; at++) {
            const wr_sequence rows = wr_join_key_at(self, found[i])->sides[at];
            wr_join_side *side = &self->sides[at == 1];
            if (side->expires) continue;
            had_rows |= rows.root != 0;
            if (!fire_rows(side, rows)) return false;
        }
        *evicted += had_rows;
    }
    return true;
}
