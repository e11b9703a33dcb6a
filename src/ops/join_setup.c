// Works out, from a join's spec, what each side keeps and how.
#include "ops/join_parts.h"

static const wr_i128 ANY_GAP = (wr_i128)1 << 65;

// Whether equal keys are enough to meet one of `input`'s limits. `sign` is -1 for the earliest.
static bool follows_from_keys(const wr_join_spec *spec, uint32_t input, wr_join_limit limit,
                              int sign) {
    return limit.column < spec->key_count && limit.column == spec->inputs[!input].time &&
           (wr_i128)limit.offset * sign >= 0;
}

// Whether the other input's opposite limit says the same.
static bool is_mirrored(const wr_join_spec *spec, uint32_t input, wr_join_limit limit, int sign) {
    const wr_join_input *other = &spec->inputs[!input];
    const wr_join_limit opposite = sign < 0 ? other->latest : other->earliest;
    return limit.column == spec->inputs[input].time && opposite.column == other->time &&
           (wr_i128)limit.offset + opposite.offset == 0;
}

// Until the store has been made, a gap's `field` is a column.
static void add_gap(wr_join_side *side, uint32_t stored, uint32_t probing, wr_i128 gap,
                    bool is_most) {
    side->gaps[side->gap_count++] =
        (wr_join_gap){stored, probing, is_most ? -ANY_GAP : gap, is_most ? gap : ANY_GAP};
}

static void find_gaps(const wr_join_spec *spec, uint32_t input, wr_join_side *side) {
    const wr_join_input *own = side->spec, *other = &spec->inputs[!input];
    for (int sign = -1; sign <= 1; sign += 2) {
        const wr_join_limit theirs = sign < 0 ? other->earliest : other->latest;
        const wr_join_limit ours = sign < 0 ? own->earliest : own->latest;
        if (theirs.column != WR_NONE && !side->by_time &&
            !follows_from_keys(spec, !input, theirs, sign))
            add_gap(side, own->time, theirs.column, theirs.offset, sign > 0);
        if (ours.column != WR_NONE && !is_mirrored(spec, input, ours, sign) &&
            !follows_from_keys(spec, input, ours, sign))
            add_gap(side, ours.column, other->time, -(wr_i128)ours.offset, sign < 0);
    }
}

static bool preserves(wr_join_form form, uint32_t input) {
    if (input == 1) return form == WR_JOIN_RIGHT || form == WR_JOIN_FULL;
    return form != WR_JOIN_INNER && form != WR_JOIN_RIGHT;
}

static uint32_t header_size(const wr_joiner *self, uint32_t input) {
    const wr_join_side *side = &self->sides[input];
    if (side->preserved && self->spec->inputs[!input].changes) return sizeof(wr_join_row);
    if (side->is_bag || (self->blames_left && input == 0)) return offsetof(wr_join_row, matches);
    return offsetof(wr_join_row, matched) + 1;
}

static uint32_t column_count(const wr_joiner *self) {
    return self->op.output.count - (self->spec->form == WR_JOIN_MARK);
}

static void plan_side(wr_joiner *self, uint32_t input) {
    const wr_join_spec *spec = self->spec;
    const wr_join_input *own = &spec->inputs[input];
    wr_join_side *side = &self->sides[input];
    const bool has_range = own->time != WR_NONE && own->time >= spec->key_count;

    // If any right row of a key is as good as another, one is enough.
    const bool one_will_do = !self->pairs_up && input == 1 && !spec->condition && !has_range;
    side->spec = own;
    side->preserved = preserves(spec->form, input);
    side->is_bag = own->changes || one_will_do;
    side->by_time = has_range && !side->is_bag;
    side->expires = own->latest.column != WR_NONE && spec->inputs[!input].watermarked;
    side->has_stale_timers = side->expires && spec->inputs[!input].promised;
    // Copies that have expired cannot be counted, and may yet be taken back.
    side->counts_once =
        side->is_bag && !self->pairs_up && input == 1 && !(own->changes && side->expires);
    side->horizon = self->paces[input].reached = WR_NO_WATERMARK;
    side->timers.budget = self->op.budget;
    find_gaps(spec, input, side);
}

// `kept` starts as the columns that the condition reads.
static bool open_side(wr_joiner *self, uint32_t input, bool *kept) {
    const wr_join_spec *spec = self->spec;
    const wr_join_input *own = &spec->inputs[input];
    wr_join_side *side = &self->sides[input];
    plan_side(self, input);
    for (uint32_t i = 0; i < side->gap_count; i++) kept[side->gaps[i].field] = true;
    for (uint32_t i = 0; i < column_count(self); i++) {
        if (spec->columns[i].from[input] != WR_NONE) kept[spec->columns[i].from[input]] = true;
    }
    if (spec->inputs[!input].is_keyed && own->latest.column != WR_NONE &&
        own->latest.column >= spec->key_count &&
        !(side->by_time && own->latest.column == own->time))
        kept[own->latest.column] = true;
    uint32_t size = header_size(self, input);
    if (side->by_time && own->latest.column != WR_NONE && own->latest.column != own->time) {
        side->reach_offset = (uint32_t)wr_round_up(size, sizeof(int64_t));
        size = side->reach_offset + (uint32_t)sizeof(wr_reach);
    }
    if (self->op.ledger || side->has_stale_timers) {
        side->arrival_offset = (uint32_t)wr_round_up(size, sizeof(int64_t));
        size = side->arrival_offset + (uint32_t)sizeof(int64_t);
    }
    if (!wr_row_store_init(&side->rows, own->schema, kept, size, self->heap) ||
        !wr_row_store_track(&side->rows, self->op.ledger))
        return false;
    for (uint32_t i = 0; i < side->gap_count; i++)
        side->gaps[i].field = wr_row_store_field(&side->rows, side->gaps[i].field);
    return true;
}

static bool open_sides(wr_joiner *self) {
    const wr_join_spec *spec = self->spec;
    const uint32_t left = spec->inputs[0].schema.count, all = left + spec->inputs[1].schema.count;
    bool *kept = wr_alloc_zeroed(self->op.budget, all + 1), ok = kept;
    if (ok && spec->condition) wr_expr_mark_columns(spec->condition, kept);
    for (uint32_t column = 0; ok && column < all; column++)
        ok = !kept[column] || WR_ARRAY_PUSH(self->op.budget, &self->condition_reads, column);
    ok = ok && open_side(self, 0, kept) && open_side(self, 1, kept + left);
    wr_free(self->op.budget, kept, all + 1);
    return ok;
}

static bool pass_on_watermarks(wr_joiner *self, uint32_t output) {
    const wr_join_column *column = &self->spec->columns[output];
    for (uint32_t input = 0; input < 2; input++) {
        wr_join_watermark passed = {
            .input = input,
            .column = column->by_time[input] ? self->spec->inputs[input].time : column->from[input],
            .output = output,
            .reached = WR_NO_WATERMARK,
            .held.budget = self->op.budget};
        for (size_t i = 0; i < WR_COUNT(passed.recent); i++) passed.recent[i].time = INT64_MAX;
        if (passed.column != WR_NONE && !WR_ARRAY_PUSH(self->op.budget, &self->watermarks, passed))
            return false;
    }
    return true;
}

bool wr_join_open(wr_joiner *self) {
    const wr_join_spec *spec = self->spec = self->op.spec;
    const bool changes = spec->inputs[0].changes || spec->inputs[1].changes;
    self->pairs_up =
        spec->form != WR_JOIN_SEMI && spec->form != WR_JOIN_ANTI && spec->form != WR_JOIN_MARK;
    self->first_match = !self->pairs_up && !spec->inputs[1].changes;
    self->sets_aside = self->first_match && changes;
    self->blames_left =
        self->first_match && !changes && spec->condition && wr_expr_can_fail(spec->condition);
    self->eager =
        changes || (spec->eager && spec->form != WR_JOIN_INNER && spec->form != WR_JOIN_SEMI);
    self->heap = wr_heap_create(self->op.budget);
    self->layout = wr_key_layout_of((wr_schema){spec->inputs[0].schema.fields, spec->key_count});
    const uint32_t key_size = (2 + self->sets_aside) * (uint32_t)sizeof(wr_sequence);
    wr_table_init(&self->keys, &self->layout, key_size, self->heap, self->op.budget);
    for (uint32_t input = 0; input < 2; input++)
        wr_meet_init(&self->meets[input], &self->op, spec->inputs[input].schema);
    wr_meet_init(&self->meets[WR_JOIN_MEET_OF_KEYS], &self->op, self->layout.columns);
    bool ok = self->heap && open_sides(self);
    for (uint32_t output = 0; ok && output < column_count(self); output++)
        ok = !spec->columns[output].watermarked || pass_on_watermarks(self, output);
    return ok;
}

void wr_join_close(wr_joiner *self) {
    wr_budget *budget = self->op.budget;
    wr_arena_clear(&self->probe.arena);
    for (size_t i = 0; i < self->watermarks.count; i++)
        wr_timers_destroy(&self->watermarks.items[i].held);
    for (wr_join_side *side = self->sides; side < self->sides + 2; side++) {
        wr_wheel_destroy(&side->timers);
        wr_row_store_destroy(&side->rows);
    }
    for (uint32_t i = 0; i < WR_JOIN_MEETS; i++) wr_meet_destroy(&self->meets[i]);
    WR_ARRAY_FREE(budget, &self->watermarks);
    WR_ARRAY_FREE(budget, &self->condition_reads);
    WR_ARRAY_FREE(budget, &self->unmatched);
    wr_table_destroy(&self->keys);
    wr_heap_destroy(self->heap);
}
