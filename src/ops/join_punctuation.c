// What punctuations free in a join, and what the join can then promise.
//
// A pattern on one input's keys says that the other's rows there are spent: they can find no
// further match. So does {keys, time < W}, of the rows whose `latest` is below W. Once a side's
// rows are spent, and its own input has promised no more of them, none can come out.
#include "ops/join_parts.h"

// In a meet of one side's times.
enum { PROMISED, SPENT };

// As many as a source remembers.
enum { PATTERNS_KEPT = 65536 };

// ---- Promising

static bool pads(const wr_joiner *self, uint32_t input) {
    return self->sides[!input].preserved && self->pairs_up;
}

// The column of the patterns that an output column holds, or WR_NONE.
static uint32_t held_by(const wr_joiner *self, uint32_t meet, const uint32_t from[2]) {
    if (from[0] != WR_NONE && from[1] != WR_NONE && from[0] != from[1]) return WR_NONE;
    const uint32_t input = from[0] == WR_NONE, column = from[input];
    if (column < self->spec->key_count) return column;
    return meet == input && from[!input] == WR_NONE ? column : WR_NONE;
}

static bool promise(wr_joiner *self, wr_worker *worker, uint32_t meet, wr_batch *patterns) {
    const uint32_t column_count = self->op.output.count - (self->spec->form == WR_JOIN_MARK);
    wr_arena scratch = {.pool = worker->pool};
    wr_alias *aliases = WR_NEW_RAW(&scratch, wr_alias, column_count);
    uint32_t count = 0, unpadded = 0;
    for (int padded = 0; aliases && padded < 2; padded++) {
        unpadded = count;
        for (uint32_t output = 0; output < column_count; output++) {
            const uint32_t *from = self->spec->columns[output].from;
            const bool is_padded =
                (from[0] == WR_NONE && pads(self, 1)) || (from[1] == WR_NONE && pads(self, 0));
            const uint32_t column = held_by(self, meet, from);
            if (is_padded == padded && column != WR_NONE)
                aliases[count++] = (wr_alias){column, output, NULL};
        }
    }
    const bool ok =
        aliases && wr_op_punctuate_padded(&self->op, worker, patterns, aliases, unpadded, count);
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Freeing

static bool free_keys(wr_joiner *self, wr_worker *worker, uint32_t input,
                      const wr_batch *patterns) {
    wr_ids keys = {0};
    bool ok = wr_table_search_once(&self->keys, patterns, 1 + input, worker->pool, &keys);
    for (size_t i = 0; ok && i < keys.count; i++) ok = wr_join_fire_key(self, input, keys.items[i]);
    WR_ARRAY_FREE(self->op.budget, &keys);
    return ok;
}

static bool free_rows_below(wr_joiner *self, uint32_t input, uint32_t key, const wr_cut *end) {
    wr_join_side *side = &self->sides[input];
    const wr_store *records = &side->rows.records;
    const uint32_t column = side->spec->latest.column;
    const bool is_ordered = side->by_time && column == side->spec->time;
    const bool is_key = column < self->spec->key_count;
    const uint32_t field = wr_row_store_field(&side->rows, column);
    wr_scalar value = {.i64 = 0};
    if (is_key) (void)wr_table_key_value(&self->keys, key, column, &value);
    const wr_sequence rows = wr_join_key_at(self, key)->sides[input];
    for (uint32_t id = wr_sequence_first(records, rows); id;
         id = wr_sequence_next(records, rows, id)) {
        if (!is_key)
            value.i64 = is_ordered ? wr_sequence_node_of(records, id)->order
                                   : wr_row_store_i64(&side->rows, field, id);
        if (!wr_cut_is_below(WR_BIGINT, end, &value)) {
            if (!wr_join_fire_row(side, id)) return false;
        } else if (is_ordered || is_key) {
            break;
        }
    }
    return true;
}

// The last term of `spent` is on the column of the side's `latest`.
static bool free_times(wr_joiner *self, wr_worker *worker, uint32_t input, const wr_batch *spent) {
    wr_punctuation of_keys = *spent->punctuation;
    const wr_range *ranges = of_keys.terms[--of_keys.term_count].ranges;
    wr_batch one = {.size = spent->size,
                    .count = 1,
                    .column_count = spent->column_count,
                    .columns = spent->columns,
                    .punctuation = &of_keys};
    wr_ids keys = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < spent->count; i++) {
        one.rows = &spent->rows[i];
        keys.count = 0;
        ok = wr_table_search(&self->keys, &one, worker->pool, &keys);
        for (size_t k = 0; ok && k < keys.count; k++)
            ok = free_rows_below(self, input, keys.items[k], &ranges[*one.rows].high);
    }
    WR_ARRAY_FREE(self->op.budget, &keys);
    return ok;
}

// ---- Meeting

// With no patterns, that side of the meet has ended.
static bool bring(wr_joiner *self, wr_worker *worker, uint32_t at, uint32_t side,
                  wr_batch *patterns) {
    wr_meet *meet = &self->meets[at];
    wr_batches common = {0};
    bool ok = patterns ? wr_meet_take(meet, side, patterns, worker->pool, &common)
                       : wr_meet_end(meet, side, worker->pool, &common);
    if (self->spec->forgets_promises) wr_patterns_keep_latest(&meet->sets[side], PATTERNS_KEPT);
    for (size_t i = 0; ok && i < common.count; i++) {
        for (uint32_t input = 0; ok && at == WR_JOIN_MEET_OF_KEYS && input < 2; input++)
            ok = !wr_join_outlasts(self, input) || free_keys(self, worker, input, common.items[i]);
        ok = ok && promise(self, worker, at, common.items[i]);
    }
    wr_batches_free(&common, self->op.budget);
    return ok;
}

// The rows of that side which the other input's patterns of its time leave with no match to find.
static wr_batch *find_spent(wr_joiner *self, wr_worker *worker, uint32_t input, wr_batch *given) {
    const wr_join_input *own = &self->spec->inputs[input];
    const wr_term *time = wr_punctuation_term(given->punctuation, self->spec->inputs[!input].time);
    wr_punctuation *shape;
    wr_batch *spent = wr_punctuation_derive(worker->pool, given, own->schema.count, &shape);
    wr_range *ranges = spent ? WR_NEW_RAW(&spent->arena, wr_range, spent->size) : NULL;
    uint32_t *slots = ranges ? WR_NEW_RAW(&spent->arena, uint32_t, spent->count) : NULL;
    if (!slots) {
        wr_batch_release(spent);
        return NULL;
    }
    spent->rows = slots;
    spent->count = 0;
    for (uint32_t i = 0; i < given->count; i++) {
        wr_range range = time->ranges[given->rows[i]];
        if (range.low.side != WR_CUT_BELOW_ALL) continue;
        range.high.value.i64 = wr_subtract_clamped(range.high.value.i64, own->latest.offset);
        ranges[slots[spent->count++] = given->rows[i]] = range;
    }
    for (uint32_t i = 0; i < given->punctuation->term_count; i++) {
        const wr_term *term = &given->punctuation->terms[i];
        if (term != time) shape->terms[shape->term_count++] = *term;
    }
    shape->terms[shape->term_count++] = (wr_term){own->latest.column, ranges};
    return spent;
}

// `frees` is false where timers see to that.
static bool take_times(wr_joiner *self, wr_worker *worker, uint32_t input, wr_batch *patterns,
                       bool frees) {
    const wr_join_input *own = &self->spec->inputs[input];
    const uint32_t theirs = self->spec->inputs[!input].latest.column;
    if (own->latest.column == own->time && !bring(self, worker, input, PROMISED, patterns))
        return false;
    if (theirs == WR_NONE ||
        (theirs < self->spec->key_count && wr_punctuation_term(patterns->punctuation, theirs)))
        return true;
    wr_batch *spent = find_spent(self, worker, !input, patterns);
    const bool ok = spent && (!frees || free_times(self, worker, !input, spent)) &&
                    bring(self, worker, !input, SPENT, spent);
    wr_batch_release(spent);
    return ok;
}

bool wr_join_take_patterns(wr_joiner *self, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    const wr_join_input *own = &self->spec->inputs[input];
    const wr_punctuation *shape = patterns->punctuation;
    if (!own->promised) return true;
    bool names_time = false;
    for (const wr_term *term = shape->terms; term < shape->terms + shape->term_count; term++) {
        const bool is_key = term->column < self->spec->key_count;
        if (!own->promised[term->column] || (!is_key && !term->ranges)) return true;
        names_time |= !is_key;
    }
    if (names_time) return take_times(self, worker, input, patterns, true);
    return (wr_join_outlasts(self, !input) || free_keys(self, worker, !input, patterns)) &&
           bring(self, worker, WR_JOIN_MEET_OF_KEYS, input, patterns);
}

bool wr_join_meet_progress(wr_joiner *self, wr_worker *worker, uint32_t input,
                           const wr_progress *progress) {
    const wr_join_input *own = &self->spec->inputs[input], *other = &self->spec->inputs[!input];
    if (self->ended == 2 || (!own->promised && !other->promised)) return true;
    if (progress->kind == WR_PROGRESS_END)
        return bring(self, worker, WR_JOIN_MEET_OF_KEYS, input, NULL) &&
               bring(self, worker, input, PROMISED, NULL) &&
               bring(self, worker, !input, SPENT, NULL);
    if (progress->kind != WR_PROGRESS_WATERMARK || progress->column != own->time ||
        !own->watermarked || !other->is_keyed)
        return true;
    wr_batch *patterns = wr_punctuation_of_watermark(worker->pool, own->schema.count, progress);
    const bool ok = patterns && (own->time < self->spec->key_count
                                     ? bring(self, worker, WR_JOIN_MEET_OF_KEYS, input, patterns)
                                     : take_times(self, worker, input, patterns, false));
    wr_batch_release(patterns);
    return ok;
}

bool wr_join_find_spent(wr_joiner *self) {
    wr_join_probe *probe = &self->probe;
    const wr_batch *batch = probe->batch;
    const wr_patterns *keys = &self->meets[WR_JOIN_MEET_OF_KEYS].sets[!probe->input];
    const wr_patterns *times = &self->meets[probe->input].sets[SPENT];
    probe->has_spent = (keys->count || times->count) && !wr_join_outlasts(self, probe->input);
    if (!probe->has_spent) return true;
    memset(probe->spent, 0, batch->size);
    return wr_patterns_match(keys, batch->columns, batch->rows, batch->count, probe->arena.pool,
                             probe->spent) &&
           wr_patterns_match(times, batch->columns, batch->rows, batch->count, probe->arena.pool,
                             probe->spent);
}

// What waits is what the other input has yet to promise.
uint32_t wr_join_less_promising_input(const wr_joiner *self) {
    uint64_t waiting[2];
    for (uint32_t input = 0; input < 2; input++) {
        if (!self->spec->inputs[input].promised || self->spec->forgets_promises) return WR_NONE;
        waiting[input] = self->sides[input].rows.records.count +
                         self->meets[WR_JOIN_MEET_OF_KEYS].sets[input].count;
    }
    return waiting[0] == waiting[1] ? !self->last_pushed : waiting[1] < waiting[0];
}
