// The entries of a set of patterns: see docs/state-format/patterns.md.
#include "data/value_codec.h"
#include "state/patterns_parts.h"
#include "state/timers.h"

// These numbers are stored.
enum { UNBOUNDED, BEFORE, AFTER };

static void put_columns(wr_buffer *out, const uint32_t *columns, uint32_t count) {
    wr_put_uint(out, count);
    for (uint32_t i = 0; i < count; i++) wr_put_uint(out, columns[i]);
}

static void put_cut(wr_buffer *out, wr_kind kind, const wr_cut *cut) {
    wr_put_uint(out, cut->side == WR_CUT_BEFORE  ? BEFORE
                     : cut->side == WR_CUT_AFTER ? AFTER
                                                 : UNBOUNDED);
    if (wr_cut_has_value(cut)) wr_put_slot(out, kind, &cut->value);
}

static void put_pattern(wr_buffer *out, const wr_pattern_shape *shape, const wr_pattern *pattern) {
    wr_put_uint(out, (uint64_t)pattern->node.order);
    put_columns(out, shape->columns.constants, shape->columns.constant_count);
    put_columns(out, shape->columns.ranges, shape->columns.range_count);
    wr_table_put_key(&shape->groups, pattern->node.owner, out);
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        put_cut(out, shape->kinds[at], &pattern->spans[at].range.low);
        put_cut(out, shape->kinds[at], &pattern->spans[at].range.high);
    }
}

void wr_patterns_save(wr_patterns *set, wr_saver *saver, uint8_t kind, wr_str prefix) {
    for (wr_pattern_shape *shape = set->shapes; shape; shape = shape->next) {
        for (uint32_t id = 0; (id = wr_store_next_unsaved(&shape->patterns, id)) != WR_NONE; id++) {
            wr_buffer *out = wr_entry_begin(saver, kind, 0);
            wr_buffer_add(out, prefix);
            put_pattern(out, shape, wr_pattern_of(shape, id));
            wr_store_saved(&shape->patterns, id, wr_entry_end(saver));
        }
    }
}

// ---- Restoring

static uint32_t get_columns(wr_cursor *in, wr_schema schema, uint32_t most, uint32_t *columns) {
    const uint32_t count = (uint32_t)wr_get_at_most(in, most);
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = (uint32_t)wr_get_at_most(in, UINT32_MAX);
        wr_cursor_check(in, columns[i] < schema.count && (i == 0 || columns[i] > columns[i - 1]));
    }
    return count;
}

static bool get_shape(wr_cursor *in, wr_schema schema, wr_pattern_columns *out) {
    *out = (wr_pattern_columns){0};
    out->constant_count = get_columns(in, schema, WR_TERMS_MAX, out->constants);
    out->range_count = get_columns(in, schema, WR_TERMS_MAX - out->constant_count, out->ranges);
    for (uint32_t i = 0; i < out->constant_count; i++) {
        for (uint32_t at = 0; at < out->range_count; at++)
            wr_cursor_check(in, out->constants[i] != out->ranges[at]);
    }
    return !in->is_bad;
}

static wr_cut get_cut(wr_cursor *in, wr_type type, bool is_high) {
    const uint64_t side = wr_get_at_most(in, AFTER);
    if (side == UNBOUNDED) return (wr_cut){.side = is_high ? WR_CUT_ABOVE_ALL : WR_CUT_BELOW_ALL};
    const wr_scalar value = wr_get_scalar(in, type);
    return side == BEFORE ? wr_cut_before(value) : wr_cut_after(type.kind, value);
}

static bool restore_pattern(wr_patterns *set, wr_cursor *in, wr_receipt receipt,
                            wr_arena *scratch) {
    const int64_t age = (int64_t)wr_get_at_most(in, INT64_MAX / 2);
    wr_pattern_columns columns;
    if (!get_shape(in, set->schema, &columns)) return true;
    wr_pattern_shape *shape = wr_patterns_shape(set, &columns);
    wr_keys key;
    if (!shape || !wr_keys_get(&shape->layout, in, 1, scratch, &key)) return false;
    wr_range box[WR_TERMS_MAX];
    for (uint32_t at = 0; at < columns.range_count; at++) {
        const wr_type type = set->schema.fields[columns.ranges[at]].type;
        box[at].low = get_cut(in, type, false);
        box[at].high = get_cut(in, type, true);
        wr_cursor_check(in, !wr_range_is_empty(type.kind, &box[at]));
    }
    if (in->is_bad) return true;
    uint32_t group;
    if (!wr_table_find_or_add(&shape->groups, key, wr_all_rows, 1, &group)) return false;
    if (!wr_cursor_check(in, columns.range_count || !wr_pattern_root(shape, group))) return true;
    const uint32_t id = wr_pattern_create(set, shape, group, box, age);
    if (id && set->ledger) wr_store_saved(&shape->patterns, id, receipt);
    return id != 0;
}

bool wr_patterns_restore(wr_patterns *set, wr_cursor *in, wr_receipt receipt, wr_pool *pool) {
    wr_arena scratch = {.pool = pool};
    const bool ok = restore_pattern(set, in, receipt, &scratch);
    wr_arena_clear(&scratch);
    return ok;
}

bool wr_patterns_restored(wr_patterns *set) {
    wr_timers by_age = {.budget = set->budget};
    bool ok = true;
    for (wr_pattern_shape *shape = set->shapes; ok && shape; shape = shape->next) {
        for (uint32_t id = shape->oldest; ok && id; id = wr_pattern_of(shape, id)->newer)
            ok = wr_timers_add(&by_age, (wr_timer){wr_pattern_of(shape, id)->node.order, id});
        if (ok) shape->oldest = shape->newest = 0;
        while (ok && wr_timers_first(&by_age))
            wr_pattern_list_as_newest(shape, (uint32_t)wr_timers_take(&by_age).payload);
    }
    wr_timers_destroy(&by_age);
    return ok;
}
