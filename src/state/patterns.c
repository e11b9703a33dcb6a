#include "state/patterns_parts.h"

// Beyond so many shapes, a new one replaces those that are empty.
enum { SHAPES_KEPT = 8 };

void wr_patterns_init(wr_patterns *set, wr_schema schema, wr_budget *budget, wr_ledger *ledger) {
    *set = (wr_patterns){.schema = schema, .budget = budget, .ledger = ledger};
}

static void destroy_shape(wr_patterns *set, wr_pattern_shape **link) {
    wr_pattern_shape *shape = *link;
    *link = shape->next;
    wr_table_destroy(&shape->groups);
    wr_store_destroy(&shape->patterns);
    wr_free(set->budget, shape, sizeof *shape);
}

void wr_patterns_destroy(wr_patterns *set) {
    while (set->shapes) destroy_shape(set, &set->shapes);
    WR_ARRAY_FREE(set->budget, &set->near);
    wr_heap_destroy(set->heap);
    set->heap = NULL;
    set->count = 0;
}

// ---- Shapes

static void insert_in_order(uint32_t *columns, uint32_t *count, uint32_t column) {
    uint32_t at = (*count)++;
    for (; at && columns[at - 1] > column; at--) columns[at] = columns[at - 1];
    columns[at] = column;
}

wr_pattern_columns wr_pattern_columns_of(const wr_punctuation *punctuation) {
    wr_pattern_columns columns = {0};
    for (uint32_t i = 0; i < punctuation->term_count; i++) {
        const wr_term *term = &punctuation->terms[i];
        if (term->ranges) {
            insert_in_order(columns.ranges, &columns.range_count, term->column);
        } else {
            insert_in_order(columns.constants, &columns.constant_count, term->column);
        }
    }
    return columns;
}

static bool open_shape(wr_patterns *set, wr_pattern_shape *shape) {
    const wr_pattern_columns *columns = &shape->columns;
    for (uint32_t i = 0; i < columns->constant_count; i++)
        shape->fields[i] = set->schema.fields[columns->constants[i]];
    for (uint32_t i = 0; i < columns->range_count; i++)
        shape->kinds[i] = set->schema.fields[columns->ranges[i]].type.kind;
    shape->layout = wr_key_layout_of((wr_schema){shape->fields, columns->constant_count});
    wr_table_init(&shape->groups, &shape->layout, sizeof(wr_sequence), set->heap, set->budget);
    const size_t size = sizeof(wr_pattern) + columns->range_count * sizeof(wr_pattern_span);
    wr_store_init(&shape->patterns, (uint32_t)size, set->budget);
    wr_store_track(&shape->patterns, set->ledger);
    if (wr_store_add(&shape->patterns) == WR_NONE) return false; // 0 names no pattern
    wr_store_unsave(&shape->patterns, 0);
    return true;
}

wr_pattern_shape *wr_patterns_shape(wr_patterns *set, const wr_pattern_columns *columns) {
    uint32_t count = 0;
    for (wr_pattern_shape *shape = set->shapes; shape; shape = shape->next, count++) {
        if (memcmp(&shape->columns, columns, sizeof *columns) == 0) return shape;
    }
    wr_pattern_shape **link = &set->shapes;
    while (*link) {
        if (count >= SHAPES_KEPT && !(*link)->oldest) {
            destroy_shape(set, link);
        } else {
            link = &(*link)->next;
        }
    }
    if (!set->heap && !(set->heap = wr_heap_create(set->budget))) return NULL;
    if (!(*link = wr_alloc_zeroed(set->budget, sizeof **link))) return NULL;
    (*link)->columns = *columns;
    if (!open_shape(set, *link)) destroy_shape(set, link);
    return *link;
}

bool wr_pattern_keys(const wr_pattern_shape *shape, const wr_vector *columns, const uint32_t *slots,
                     uint32_t count, wr_arena *arena, wr_keys *out) {
    wr_vector constants[WR_TERMS_MAX];
    for (uint32_t i = 0; i < shape->columns.constant_count; i++)
        constants[i] = columns[shape->columns.constants[i]];
    return wr_keys_build(&shape->layout, constants, slots, count, arena, out);
}

// ---- Single patterns

static bool has_long_text(wr_kind kind, const wr_cut *cut) {
    return wr_kind_is_text(kind) && wr_cut_has_value(cut) && cut->value.text.size > WR_TEXT_INLINE;
}

bool wr_range_copy_texts(wr_kind kind, wr_range *range, wr_arena *arena) {
    wr_cut *cuts[] = {&range->low, &range->high};
    for (int i = 0; i < 2; i++) {
        wr_text *text = &cuts[i]->value.text;
        if (has_long_text(kind, cuts[i]) && !wr_text_copy(arena, wr_text_str(text), text))
            return false;
    }
    return true;
}

static bool keep_text(wr_heap *heap, wr_kind kind, wr_cut *cut, wr_handle *block) {
    if (!has_long_text(kind, cut)) return true;
    wr_text *text = &cut->value.text;
    if (!(*block = wr_heap_alloc(heap, text->size))) return false;
    text->pointer = memcpy(wr_heap_edit(heap, *block), text->pointer, text->size);
    return true;
}

static void free_pattern(wr_patterns *set, wr_pattern_shape *shape, uint32_t id) {
    const wr_pattern *pattern = wr_pattern_of(shape, id);
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        wr_heap_free(set->heap, pattern->spans[at].texts[0]);
        wr_heap_free(set->heap, pattern->spans[at].texts[1]);
    }
    wr_store_remove(&shape->patterns, id);
}

void wr_pattern_list_as_newest(wr_pattern_shape *shape, uint32_t id) {
    wr_pattern *pattern = wr_pattern_relink(shape, id);
    pattern->older = shape->newest;
    pattern->newer = 0;
    *(shape->newest ? &wr_pattern_relink(shape, shape->newest)->newer : &shape->oldest) = id;
    shape->newest = id;
}

uint32_t wr_pattern_create(wr_patterns *set, wr_pattern_shape *shape, uint32_t group,
                           const wr_range *box, int64_t age) {
    const uint32_t id = wr_store_add(&shape->patterns);
    if (id == WR_NONE) return 0;
    wr_pattern *pattern = wr_pattern_relink(shape, id);
    pattern->node.owner = group;
    pattern->node.order = age;
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        wr_pattern_span *span = &pattern->spans[at];
        span->range = box[at];
        if (keep_text(set->heap, shape->kinds[at], &span->range.low, &span->texts[0]) &&
            keep_text(set->heap, shape->kinds[at], &span->range.high, &span->texts[1]))
            continue;
        free_pattern(set, shape, id);
        return 0;
    }
    wr_pattern_link(shape, id);
    wr_pattern_list_as_newest(shape, id);
    set->count++;
    set->latest_age = WR_MAX(set->latest_age, age);
    return id;
}

static void unlist(wr_pattern_shape *shape, const wr_pattern *pattern) {
    *(pattern->older ? &wr_pattern_relink(shape, pattern->older)->newer : &shape->oldest) =
        pattern->newer;
    *(pattern->newer ? &wr_pattern_relink(shape, pattern->newer)->older : &shape->newest) =
        pattern->older;
}

void wr_pattern_remove(wr_patterns *set, wr_pattern_shape *shape, uint32_t id) {
    const wr_pattern *pattern = wr_pattern_of(shape, id);
    const uint32_t group = pattern->node.owner;
    unlist(shape, pattern);
    wr_pattern_unlink(shape, id);
    free_pattern(set, shape, id);
    set->count--;
    if (!wr_pattern_root(shape, group)) wr_table_remove(&shape->groups, group);
}

// ---- Adding

// Widens the box by a pattern that touches it, if the two together are a box.
static bool absorb(const wr_pattern_shape *shape, const wr_pattern *pattern, wr_range *box) {
    uint32_t unequal = 0;
    bool is_outer = true, is_inner = true;
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        const bool outer = wr_range_covers(shape->kinds[at], &pattern->spans[at].range, &box[at]);
        const bool inner = wr_range_covers(shape->kinds[at], &box[at], &pattern->spans[at].range);
        unequal += !(outer && inner);
        is_outer &= outer;
        is_inner &= inner;
    }
    if (unequal > 1 && !is_outer && !is_inner) return false;
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        const wr_range *range = &pattern->spans[at].range;
        if (wr_cut_compare(shape->kinds[at], &range->low, &box[at].low) < 0)
            box[at].low = range->low;
        if (wr_cut_compare(shape->kinds[at], &range->high, &box[at].high) > 0)
            box[at].high = range->high;
    }
    return true;
}

static uint32_t add_box(wr_patterns *set, wr_pattern_shape *shape, uint32_t group, wr_range *box,
                        int64_t age) {
    if (!wr_patterns_find_near(set, shape, group, box)) return 0;
    uint32_t *near = set->near.items;
    size_t absorbed = 0;
    for (size_t i = 0; i < set->near.count; i++) {
        if (absorb(shape, wr_pattern_of(shape, near[i]), box)) near[absorbed++] = near[i];
    }
    const uint32_t id = wr_pattern_create(set, shape, group, box, age); // it borrows their text
    for (size_t i = 0; id && i < absorbed; i++) wr_pattern_remove(set, shape, near[i]);
    return id;
}

static bool add_constants(wr_patterns *set, wr_pattern_shape *shape, uint32_t group, int64_t age) {
    const uint32_t id = wr_pattern_root(shape, group);
    if (!id) return wr_pattern_create(set, shape, group, &(wr_range){0}, age) != 0;
    wr_pattern *pattern = wr_store_edit(&shape->patterns, id);
    unlist(shape, pattern);
    wr_pattern_list_as_newest(shape, id);
    set->latest_age = pattern->node.order = WR_MAX(set->latest_age, age);
    return true;
}

bool wr_patterns_add(wr_patterns *set, const wr_batch *patterns, const uint32_t *slots,
                     uint32_t count, int64_t age, wr_arena *arena, wr_range *merged) {
    if (count == 0) return true;
    const wr_pattern_columns columns = wr_pattern_columns_of(patterns->punctuation);
    wr_pattern_shape *shape = wr_patterns_shape(set, &columns);
    wr_arena scratch = {.pool = arena->pool};
    uint32_t groups[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    bool ok = shape && wr_pattern_keys(shape, patterns->columns, slots, count, &scratch, &keys) &&
              wr_table_find_or_add(&shape->groups, keys, wr_all_rows, count, groups);
    wr_arena_clear(&scratch);
    for (uint32_t i = 0; ok && !columns.range_count && i < count; i++)
        ok = add_constants(set, shape, groups[i], age);
    for (uint32_t i = 0; ok && columns.range_count && i < count; i++) {
        wr_range box[WR_TERMS_MAX];
        for (uint32_t at = 0; at < columns.range_count; at++)
            box[at] =
                wr_punctuation_term(patterns->punctuation, columns.ranges[at])->ranges[slots[i]];
        const uint32_t id = add_box(set, shape, groups[i], box, age);
        ok = id != 0;
        if (!ok || !merged || columns.range_count > 1) continue;
        merged[slots[i]] = wr_pattern_of(shape, id)->spans[0].range;
        ok = wr_range_copy_texts(shape->kinds[0], &merged[slots[i]], arena);
    }
    return ok;
}

// ---- Forgetting

static int64_t oldest_age(const wr_pattern_shape *shape) {
    return shape->oldest ? wr_pattern_of(shape, shape->oldest)->node.order : INT64_MAX;
}

void wr_patterns_forget_before(wr_patterns *set, int64_t age) {
    for (wr_pattern_shape *shape = set->shapes; shape; shape = shape->next) {
        while (oldest_age(shape) < age) wr_pattern_remove(set, shape, shape->oldest);
    }
}

void wr_patterns_keep_latest(wr_patterns *set, uint64_t count) {
    while (set->count > count) {
        wr_pattern_shape *oldest = set->shapes;
        for (wr_pattern_shape *shape = oldest->next; shape; shape = shape->next) {
            if (oldest_age(shape) < oldest_age(oldest)) oldest = shape;
        }
        wr_pattern_remove(set, oldest, oldest->oldest);
    }
}

// ---- Matching

static bool group_holds(const wr_pattern_shape *shape, uint32_t group, const wr_vector *columns,
                        uint32_t slot) {
    wr_scalar values[WR_TERMS_MAX];
    for (uint32_t at = 0; at < shape->columns.range_count; at++) {
        const wr_vector *column = &columns[shape->columns.ranges[at]];
        if (!wr_vector_has(column, slot)) return false;
        values[at] = wr_scalar_at(column, slot);
    }
    return wr_pattern_tree_holds(shape, wr_pattern_root(shape, group), values);
}

bool wr_patterns_match(const wr_patterns *set, const wr_vector *columns, const uint32_t *slots,
                       uint32_t count, wr_pool *pool, bool *matches) {
    wr_arena scratch = {.pool = pool};
    bool ok = true;
    for (const wr_pattern_shape *shape = set->shapes; ok && shape; shape = shape->next) {
        if (!shape->oldest) continue;
        uint32_t groups[WR_BATCH_ROWS_MAX];
        wr_keys keys;
        ok = wr_pattern_keys(shape, columns, slots, count, &scratch, &keys);
        if (ok) wr_table_find(&shape->groups, keys, wr_all_rows, count, groups);
        for (uint32_t i = 0; ok && i < count; i++) {
            if (groups[i] == WR_NONE || matches[slots[i]]) continue;
            matches[slots[i]] =
                !shape->columns.range_count || group_holds(shape, groups[i], columns, slots[i]);
        }
        wr_arena_clear(&scratch);
    }
    return ok;
}
