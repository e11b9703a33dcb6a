#include "state/table_search.h"

#include "base/hash.h"
#include "state/sequence.h"
#include "state/table_parts.h"

// Each costs memory for every entry, so the one unused for longest gives way to a further one.
enum { INDEXES_MAX = 8 };

// A node's `owner` is one of these, or FILED plus the id of its group. Those that wait, or were
// removed as they waited, are in a list that runs through `parent`.
enum { NOWHERE, WAITING, REMOVED, FILED };

typedef struct {
    uint32_t constants[WR_TERMS_MAX], constant_count; // ascending
    uint32_t ordered_by;                              // or WR_NONE
    uint32_t asker;                                   // who is given each entry once, or 0
} index_shape;

typedef struct wr_key_index {
    struct wr_key_index *next; // used less recently
    index_shape shape;
    wr_field fields[WR_TERMS_MAX];
    wr_key_layout layout;
    wr_table groups; // from constants to a wr_sequence
    wr_store nodes;  // that of entry i is i + 1
    uint32_t first_waiting, last_waiting;
} key_index;

bool wr_table_key_value(const wr_table *table, uint32_t id, uint32_t column, wr_scalar *out) {
    const wr_field *fields = table->layout->columns.fields;
    const uint64_t *key = wr_store_read(&table->entries, id), *word = key + 1;
    for (uint32_t i = 0; i < column; i++) word += wr_key_words(fields[i].type);
    out->text = (wr_text){.words = {word[0], word[wr_key_words(fields[column].type) - 1]}};
    if (wr_kind_is_text(fields[column].type.kind) && out->text.size > WR_TEXT_INLINE)
        out->text.pointer = wr_heap_read(table->heap, out->text.words[1]);
    return !wr_key_is_null(table->layout, key, column);
}

static wr_kind kind_of(const wr_table *table, uint32_t column) {
    return table->layout->columns.fields[column].type.kind;
}

// ---- Keeping up with the table

static wr_sequence_node *node_at(key_index *index, uint32_t node) {
    return wr_store_relink(&index->nodes, node);
}

static void make_wait(key_index *index, uint32_t node) {
    if (node_at(index, node)->owner != REMOVED) {
        *node_at(index, node) = (wr_sequence_node){0};
        *(index->first_waiting ? &node_at(index, index->last_waiting)->parent
                               : &index->first_waiting) = node;
        index->last_waiting = node;
    }
    node_at(index, node)->owner = WAITING;
}

static bool add_entry(key_index *index, uint32_t id) {
    while (index->nodes.end <= id + 1) {
        if (wr_store_add(&index->nodes) == WR_NONE) return false;
    }
    make_wait(index, id + 1);
    return true;
}

static void unfile(key_index *index, uint32_t node) {
    const uint32_t group = node_at(index, node)->owner - FILED;
    wr_sequence *members = wr_table_value(&index->groups, group);
    wr_sequence_remove(&index->nodes, members, node);
    node_at(index, node)->owner = NOWHERE;
    if (!members->root) wr_table_remove(&index->groups, group);
}

static void destroy_indexes(key_index **link) {
    while (*link) {
        key_index *index = *link;
        wr_budget *budget = index->nodes.budget;
        *link = index->next;
        wr_table_destroy(&index->groups);
        wr_store_destroy(&index->nodes);
        wr_free(budget, index, sizeof *index);
    }
}

void wr_table_drop_indexes(wr_table *table) {
    destroy_indexes(&table->indexes);
}

// An index that memory ran out for is made again when it is next needed.
void wr_table_tell_added(wr_table *table, uint32_t id) {
    for (key_index **link = &table->indexes; *link; link = &(*link)->next) {
        if (add_entry(*link, id)) continue;
        destroy_indexes(link);
        return;
    }
}

void wr_table_tell_removed(wr_table *table, uint32_t id) {
    for (key_index *index = table->indexes; index; index = index->next) {
        wr_sequence_node *node = node_at(index, id + 1);
        if (node->owner == WAITING) node->owner = REMOVED;
        if (node->owner >= FILED) unfile(index, id + 1);
    }
}

// ---- Filing the entries that wait

// The first member above the cut, or 0; and where in the tree one just below that would hang.
static uint32_t seek(const wr_table *table, key_index *index, wr_sequence members,
                     const wr_cut *cut, uint32_t *parent, bool *later) {
    const uint32_t column = index->shape.ordered_by;
    uint32_t found = 0;
    *parent = 0;
    *later = false;
    for (uint32_t node = members.root; node; node = node_at(index, node)->children[*later]) {
        wr_scalar value;
        (void)wr_table_key_value(table, node - 1, column, &value);
        *later = !wr_cut_is_below(kind_of(table, column), cut, &value);
        *parent = node;
        if (!*later) found = node;
    }
    return found;
}

static void file(const wr_table *table, key_index *index, uint32_t id, uint32_t group) {
    const uint32_t column = index->shape.ordered_by;
    wr_sequence *members = wr_table_value(&index->groups, group);
    wr_cut cut = {.side = WR_CUT_AFTER};
    if (column != WR_NONE) (void)wr_table_key_value(table, id, column, &cut.value);
    *node_at(index, id + 1) = (wr_sequence_node){.owner = FILED + group, .order = cut.value.i64};
    if (column == WR_NONE || wr_kind_is_i64(kind_of(table, column))) {
        wr_sequence_insert(&index->nodes, members, id + 1);
        return;
    }
    uint32_t parent;
    bool later;
    (void)seek(table, index, *members, &cut, &parent, &later);
    wr_sequence_insert_below(&index->nodes, members, id + 1, parent, later);
}

static bool build_constants(const key_index *index, const wr_batch *from, wr_arena *scratch,
                            wr_keys *out) {
    wr_vector constants[WR_TERMS_MAX];
    for (uint32_t i = 0; i < index->shape.constant_count; i++)
        constants[i] = from->columns[index->shape.constants[i]];
    return wr_keys_build(&index->layout, constants, from->rows, from->count, scratch, out);
}

static bool file_some(const wr_table *table, key_index *index, const uint32_t *ids, uint32_t count,
                      wr_pool *pool) {
    wr_batch *entries = wr_table_key_batch(table, ids, count, pool);
    uint32_t groups[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    const bool ok = entries && build_constants(index, entries, &entries->arena, &keys) &&
                    wr_table_find_or_add(&index->groups, keys, wr_all_rows, count, groups);
    for (uint32_t i = 0; ok && i < count; i++) file(table, index, ids[i], groups[i]);
    wr_batch_release(entries);
    return ok;
}

// No range holds a NULL, so such an entry is filed nowhere.
static bool file_waiting(const wr_table *table, key_index *index, wr_pool *pool) {
    const uint32_t ordered_by = index->shape.ordered_by;
    bool ok = true;
    while (ok && index->first_waiting) {
        uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
        while (index->first_waiting && count < WR_BATCH_ROWS_MAX) {
            wr_sequence_node *node = node_at(index, index->first_waiting);
            const uint32_t id = ids[count] = index->first_waiting - 1;
            count +=
                node->owner == WAITING &&
                (ordered_by == WR_NONE ||
                 !wr_key_is_null(table->layout, wr_store_read(&table->entries, id), ordered_by));
            node->owner = NOWHERE;
            index->first_waiting = node->parent;
        }
        ok = count == 0 || file_some(table, index, ids, count, pool);
    }
    return ok;
}

// ---- Choosing an index

static index_shape shape_of(const wr_table *table, const wr_punctuation *punctuation) {
    index_shape shape = {.ordered_by = WR_NONE};
    for (uint32_t column = 0; column < table->layout->columns.count; column++) {
        const wr_term *term = wr_punctuation_term(punctuation, column);
        if (term && !term->ranges) shape.constants[shape.constant_count++] = column;
        if (term && term->ranges && shape.ordered_by == WR_NONE) shape.ordered_by = column;
    }
    return shape;
}

static key_index *create_index(const wr_table *table, const index_shape *shape) {
    wr_budget *budget = table->entries.budget;
    key_index *index = wr_alloc_zeroed(budget, sizeof *index);
    if (!index) return NULL;
    index->shape = *shape;
    for (uint32_t i = 0; i < shape->constant_count; i++)
        index->fields[i] = table->layout->columns.fields[shape->constants[i]];
    index->layout = wr_key_layout_of((wr_schema){index->fields, shape->constant_count});
    wr_table_init(&index->groups, &index->layout, sizeof(wr_sequence), table->heap, budget);
    wr_store_init(&index->nodes, sizeof(wr_sequence_node), budget);
    for (uint32_t at = 0; index && at < table->slot_count; at++) {
        if (table->slots[at] && !add_entry(index, wr_id_of_slot(table->slots[at])))
            destroy_indexes(&index);
    }
    return index;
}

static key_index *index_for(wr_table *table, const index_shape *shape) {
    key_index **link = &table->indexes;
    for (int held = 1; *link && memcmp(&(*link)->shape, shape, sizeof *shape) != 0; held++) {
        if (held == INDEXES_MAX) destroy_indexes(link);
        if (*link) link = &(*link)->next;
    }
    key_index *index = *link ? *link : create_index(table, shape);
    if (!index) return NULL;
    *link = index->next;
    index->next = table->indexes;
    return table->indexes = index;
}

// ---- Searching

static bool is_within_ranges(const wr_table *table, const wr_punctuation *punctuation,
                             uint32_t slot, uint32_t id) {
    for (const wr_term *term = punctuation->terms;
         term < punctuation->terms + punctuation->term_count; term++) {
        wr_scalar value;
        if (term->ranges &&
            (!wr_table_key_value(table, id, term->column, &value) ||
             !wr_range_holds(kind_of(table, term->column), &term->ranges[slot], &value)))
            return false;
    }
    return true;
}

// An entry that is found waits to be filed again, so that no later pattern meets it. Most are
// removed before that.
static bool search_group(const wr_table *table, key_index *index, const wr_batch *patterns,
                         uint32_t slot, uint32_t group, wr_ids *found) {
    const uint32_t column = index->shape.ordered_by;
    const wr_range *range = column == WR_NONE
                                ? NULL
                                : &wr_punctuation_term(patterns->punctuation, column)->ranges[slot];
    wr_sequence *members = wr_table_value(&index->groups, group);
    uint32_t parent;
    bool later;
    uint32_t node = range && range->low.side != WR_CUT_BELOW_ALL
                        ? seek(table, index, *members, &range->low, &parent, &later)
                        : wr_sequence_first(&index->nodes, *members);
    for (uint32_t next; node; node = next) {
        wr_scalar value;
        if (range && wr_table_key_value(table, node - 1, column, &value) &&
            wr_cut_is_below(kind_of(table, column), &range->high, &value))
            break;
        next = wr_sequence_next(&index->nodes, *members, node);
        if (!is_within_ranges(table, patterns->punctuation, slot, node - 1)) continue;
        if (!WR_ARRAY_PUSH(table->entries.budget, found, node - 1)) return false;
        wr_sequence_remove(&index->nodes, members, node);
        node_at(index, node)->owner = NOWHERE;
        if (!index->shape.asker) make_wait(index, node);
    }
    return true;
}

// Takes the WR_NONE and the repeats out of `ids`, and returns how many are left.
static uint32_t keep_distinct(uint32_t *ids, uint32_t count) {
    uint16_t seen[2 * WR_BATCH_ROWS_MAX]; // 1 + a place in `ids`
    uint32_t size = 2, kept = 0;
    while (size < 2 * count) size *= 2;
    memset(seen, 0, size * sizeof *seen);
    for (uint32_t i = 0; i < count; i++) {
        if (ids[i] == WR_NONE) continue;
        uint32_t at = (uint32_t)(wr_hash_word(0, ids[i]) >> 32) & (size - 1);
        while (seen[at] && ids[seen[at] - 1] != ids[i]) at = (at + 1) & (size - 1);
        if (seen[at]) continue;
        ids[kept++] = ids[i];
        seen[at] = (uint16_t)kept;
    }
    return kept;
}

static bool search_index(wr_table *table, const index_shape *shape, const wr_batch *patterns,
                         wr_arena *scratch, wr_ids *found) {
    key_index *index = index_for(table, shape);
    uint32_t groups[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!index || !file_waiting(table, index, scratch->pool) ||
        !build_constants(index, patterns, scratch, &keys))
        return false;
    wr_table_find(&index->groups, keys, wr_all_rows, patterns->count, groups);
    for (uint32_t i = 0; i < patterns->count; i++) {
        if (groups[i] != WR_NONE &&
            !search_group(table, index, patterns, patterns->rows[i], groups[i], found))
            return false;
    }
    for (uint32_t i = 0, count = keep_distinct(groups, patterns->count); i < count; i++) {
        const wr_sequence *members = wr_table_read(&index->groups, groups[i]);
        if (!members->root) wr_table_remove(&index->groups, groups[i]);
    }
    return true;
}

static bool probe(const wr_table *table, const wr_batch *patterns, wr_arena *scratch,
                  wr_ids *found) {
    wr_keys keys;
    if (!WR_ARRAY_RESERVE(table->entries.budget, found, patterns->count) ||
        !wr_keys_build(table->layout, patterns->columns, patterns->rows, patterns->count, scratch,
                       &keys))
        return false;
    uint32_t *ids = found->items + found->count;
    wr_table_find(table, keys, wr_all_rows, patterns->count, ids);
    found->count += keep_distinct(ids, patterns->count);
    return true;
}

bool wr_table_search(wr_table *table, const wr_batch *patterns, wr_pool *pool, wr_ids *found) {
    return wr_table_search_once(table, patterns, 0, pool, found);
}

bool wr_table_search_once(wr_table *table, const wr_batch *patterns, uint32_t asker, wr_pool *pool,
                          wr_ids *found) {
    if (table->entries.count == 0 || patterns->count == 0) return true;
    index_shape shape = shape_of(table, patterns->punctuation);
    shape.asker = asker;
    wr_arena scratch = {.pool = pool};
    const bool ok = shape.constant_count == table->layout->columns.count
                        ? probe(table, patterns, &scratch, found)
                        : search_index(table, &shape, patterns, &scratch, found);
    wr_arena_clear(&scratch);
    if (!ok) wr_table_drop_indexes(table);
    return ok;
}
