// Intersects a batch of patterns with a set, one of the set's shapes at a time.
#include "data/row_codec.h"
#include "state/patterns_parts.h"

enum { CROSSED_PATTERNS_MAX = 256 };

// A column that the batch or the shape names.
typedef struct {
    uint32_t column;
    wr_type type;
    const wr_term *given;     // the batch's term, or NULL
    uint32_t constant, range; // its place among the shape's, or WR_NONE
} met_column;

typedef struct {
    uint32_t slot, id;
} pair;

typedef struct {
    wr_patterns *set;
    wr_pattern_shape *shape;
    const wr_batch *patterns;
    wr_arena scratch;
    bool *covered;

    met_column columns[2 * WR_TERMS_MAX];
    uint32_t column_count;
    bool may_cover, may_be_covered; // going by the terms alone: the batch's patterns

    WR_ARRAY(pair) pairs; // that have something in common
    wr_ids spent;         // of the shape's patterns, perhaps more than once
} meeting;

static const wr_range EVERYTHING = {{.side = WR_CUT_BELOW_ALL}, {.side = WR_CUT_ABOVE_ALL}};

static met_column *column_for(meeting *m, uint32_t column) {
    met_column *found = m->columns;
    while (found < m->columns + m->column_count && found->column != column) found++;
    if (found < m->columns + m->column_count) return found;
    m->column_count++;
    *found = (met_column){column, m->set->schema.fields[column].type,
                          wr_punctuation_term(m->patterns->punctuation, column), WR_NONE, WR_NONE};
    return found;
}

// Says whether the two are to meet.
static bool line_up(meeting *m) {
    const wr_pattern_columns *own = &m->shape->columns;
    const wr_punctuation *given = m->patterns->punctuation;
    for (uint32_t i = 0; i < own->constant_count; i++)
        column_for(m, own->constants[i])->constant = i;
    for (uint32_t i = 0; i < own->range_count; i++) column_for(m, own->ranges[i])->range = i;
    for (uint32_t i = 0; i < given->term_count; i++) (void)column_for(m, given->terms[i].column);
    m->may_cover = m->column_count == own->constant_count + own->range_count;
    m->may_be_covered = m->column_count == given->term_count;
    return m->may_cover || m->may_be_covered ||
           (m->column_count <= WR_TERMS_MAX && m->shape->patterns.count <= CROSSED_PATTERNS_MAX);
}

static bool is_given_constant(const met_column *column) {
    return column->given && !column->given->ranges;
}

static wr_range range_around(wr_kind kind, wr_scalar value) {
    return (wr_range){wr_cut_before(value), wr_cut_after(kind, value)};
}

static wr_range intersect(wr_kind kind, const wr_range *a, const wr_range *b) {
    return (wr_range){wr_cut_compare(kind, &a->low, &b->low) > 0 ? a->low : b->low,
                      wr_cut_compare(kind, &a->high, &b->high) < 0 ? a->high : b->high};
}

// ---- Finding pairs

// The slot's pattern, on the columns of the shape's ranges. False if it has a NULL there.
static bool find_box(const meeting *m, uint32_t slot, wr_range *box) {
    for (const met_column *c = m->columns; c < m->columns + m->column_count; c++) {
        if (c->range == WR_NONE) continue;
        if (!is_given_constant(c)) {
            box[c->range] = c->given ? c->given->ranges[slot] : EVERYTHING;
            continue;
        }
        const wr_vector *constants = &m->patterns->columns[c->column];
        if (!wr_vector_has(constants, slot)) return false;
        box[c->range] = range_around(c->type.kind, wr_scalar_at(constants, slot));
    }
    return true;
}

// Their constants are known to agree.
static bool compare(meeting *m, uint32_t slot, const wr_range *box, uint32_t id) {
    bool covers = m->may_cover, is_covered = m->may_be_covered;
    for (const met_column *c = m->columns; c < m->columns + m->column_count; c++) {
        is_covered &= c->constant == WR_NONE || is_given_constant(c);
        if (c->range == WR_NONE) continue;
        const wr_range *own = &wr_pattern_of(m->shape, id)->spans[c->range].range;
        const wr_range both = intersect(c->type.kind, own, &box[c->range]);
        if (wr_range_is_empty(c->type.kind, &both)) return true;
        covers = covers && wr_range_covers(c->type.kind, &box[c->range], own);
        is_covered = is_covered && wr_range_covers(c->type.kind, own, &box[c->range]);
    }
    m->covered[slot] |= is_covered;
    return WR_ARRAY_PUSH(m->set->budget, &m->pairs, ((pair){slot, id})) &&
           (!covers || WR_ARRAY_PUSH(m->set->budget, &m->spent, id));
}

static bool meet_group(meeting *m, uint32_t slot, uint32_t group) {
    wr_range box[WR_TERMS_MAX];
    if (!m->shape->columns.range_count)
        return compare(m, slot, box, wr_pattern_root(m->shape, group));
    if (!find_box(m, slot, box)) return true;
    bool ok = wr_patterns_find_near(m->set, m->shape, group, box);
    for (size_t i = 0; ok && i < m->set->near.count; i++)
        ok = compare(m, slot, box, m->set->near.items[i]);
    return ok;
}

static bool probe_groups(meeting *m) {
    const wr_batch *in = m->patterns;
    uint32_t groups[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_pattern_keys(m->shape, in->columns, in->rows, in->count, &m->scratch, &keys))
        return false;
    wr_table_find(&m->shape->groups, keys, wr_all_rows, in->count, groups);
    for (uint32_t i = 0; i < in->count; i++) {
        if (groups[i] != WR_NONE && !meet_group(m, in->rows[i], groups[i])) return false;
    }
    return true;
}

// For patterns that have a range or a wildcard where the shape has a constant.
static bool search_groups(meeting *m) {
    wr_punctuation terms = {0};
    wr_vector constants[WR_TERMS_MAX];
    for (const met_column *c = m->columns; c < m->columns + m->column_count; c++) {
        if (c->constant == WR_NONE || !c->given) continue;
        terms.terms[terms.term_count++] = (wr_term){c->constant, c->given->ranges};
        if (!c->given->ranges) constants[c->constant] = m->patterns->columns[c->column];
    }
    wr_batch one = {.size = m->patterns->size,
                    .count = 1,
                    .column_count = m->shape->columns.constant_count,
                    .columns = constants,
                    .punctuation = &terms};
    wr_ids groups = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < m->patterns->count; i++) {
        one.rows = &m->patterns->rows[i];
        groups.count = 0;
        ok = wr_table_search(&m->shape->groups, &one, m->scratch.pool, &groups);
        for (size_t g = 0; ok && g < groups.count; g++)
            ok = meet_group(m, *one.rows, groups.items[g]);
    }
    WR_ARRAY_FREE(m->set->budget, &groups);
    return ok;
}

// ---- Writing them

static bool write_constant(const meeting *m, const met_column *c, pair met, uint32_t slot,
                           wr_batch *out) {
    wr_vector *to = &out->columns[c->column];
    const size_t width = wr_kind_width(c->type.kind);
    wr_scalar value = {.i128 = 0};
    bool has;
    if (is_given_constant(c)) {
        const wr_vector *from = &m->patterns->columns[c->column];
        has = wr_vector_has(from, met.slot);
        wr_slot_copy(&value, (const char *)from->values + met.slot * width, width);
    } else {
        has = wr_table_key_value(&m->shape->groups, wr_pattern_of(m->shape, met.id)->node.owner,
                                 c->constant, &value);
    }
    if (has && wr_kind_is_text(c->type.kind))
        return wr_text_copy(&out->arena, wr_text_str(&value.text), &to->texts[slot]);
    wr_slot_copy((char *)to->values + slot * width, &value, width);
    return has || wr_vector_set_null(to, slot, out->size, &out->arena);
}

static bool write_term(const meeting *m, const met_column *c, const pair *pairs, wr_batch *out,
                       wr_term *term) {
    *term = (wr_term){c->column, NULL};
    if (c->constant != WR_NONE || is_given_constant(c)) {
        bool ok = wr_vector_init(&out->columns[c->column], c->type, out->size, &out->arena);
        for (uint32_t i = 0; ok && i < out->size; i++) ok = write_constant(m, c, pairs[i], i, out);
        return ok;
    }
    wr_range *ranges = WR_NEW_RAW(&out->arena, wr_range, out->size);
    for (uint32_t i = 0; ranges && i < out->size; i++) {
        const wr_range *own = c->range == WR_NONE
                                  ? &EVERYTHING
                                  : &wr_pattern_of(m->shape, pairs[i].id)->spans[c->range].range;
        ranges[i] =
            c->given ? intersect(c->type.kind, own, &c->given->ranges[pairs[i].slot]) : *own;
        if (!wr_range_copy_texts(c->type.kind, &ranges[i], &out->arena)) return false;
    }
    term->ranges = ranges;
    return ranges != NULL;
}

static bool write_pairs(meeting *m, wr_batches *common) {
    for (size_t first = 0; first < m->pairs.count; first += WR_BATCH_ROWS_MAX) {
        const uint32_t count = (uint32_t)WR_MIN(m->pairs.count - first, WR_BATCH_ROWS_MAX);
        wr_punctuation *terms;
        if (!WR_ARRAY_RESERVE(m->set->budget, common, 1)) return false;
        wr_batch *out = wr_punctuation_create(m->scratch.pool, count, m->set->schema.count, &terms);
        if (!out) return false;
        common->items[common->count++] = out;
        for (; terms->term_count < m->column_count; terms->term_count++) {
            if (!write_term(m, &m->columns[terms->term_count], m->pairs.items + first, out,
                            &terms->terms[terms->term_count]))
                return false;
        }
    }
    return true;
}

// ---- Meeting

// A record keeps its age when it is removed, and none is added meanwhile.
static void remove_spent(meeting *m) {
    for (size_t i = 0; i < m->spent.count; i++) {
        int64_t *age = &wr_pattern_relink(m->shape, m->spent.items[i])->node.order;
        if (*age < 0) continue;
        *age = -1;
        wr_pattern_remove(m->set, m->shape, m->spent.items[i]);
    }
}

static bool meet_shape(meeting *m, wr_batches *common) {
    if (!m->shape->oldest || !line_up(m)) return true;
    bool gives_constants = true;
    for (const met_column *c = m->columns; c < m->columns + m->column_count; c++)
        gives_constants &= c->constant == WR_NONE || is_given_constant(c);
    if (!(gives_constants ? probe_groups(m) : search_groups(m)) || !write_pairs(m, common))
        return false;
    remove_spent(m);
    return true;
}

bool wr_patterns_meet(wr_patterns *set, const wr_batch *patterns, wr_pool *pool, wr_batches *common,
                      bool *covered) {
    bool ok = true;
    for (wr_pattern_shape *shape = set->shapes; ok && shape; shape = shape->next) {
        meeting m = {.set = set, .shape = shape, .patterns = patterns, .scratch.pool = pool};
        m.covered = covered;
        ok = meet_shape(&m, common);
        wr_arena_clear(&m.scratch);
        WR_ARRAY_FREE(set->budget, &m.pairs);
        WR_ARRAY_FREE(set->budget, &m.spent);
    }
    return ok;
}
