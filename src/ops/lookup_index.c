#include "ops/lookup_index.h"

#include "ops/lookup_order.h"
#include "state/input_rows.h"

// One key with very many rows, or many that a condition discards, would make every round tiny.
enum { UNLIKELY_FAN_OUT_MAX = 64 };

struct wr_lookup_index {
    const wr_lookup_spec *spec;
    wr_budget *budget;
    wr_heap *heap;
    wr_row_store rows;
    wr_key_layout layout;
    wr_table keys; // to wr_candidates; with an order, to a stretch of the list even for one row

    WR_ARRAY(uint32_t) key_of; // each row's entry or WR_NONE, in the order of their ids
    WR_ARRAY(uint32_t) list;
    wr_lookup_order order;
    WR_ARRAY(atomic_bool) matched; // by id
    uint32_t longest;              // of the keys' stretches
};

static bool keeps_unmatched(const wr_lookup_spec *spec) {
    return spec->form == WR_JOIN_RIGHT || spec->form == WR_JOIN_FULL;
}

wr_lookup_index *wr_lookup_index_create(const wr_lookup_spec *spec, wr_budget *budget) {
    wr_lookup_index *index = wr_alloc(budget, sizeof *index);
    if (!index) return NULL;
    *index = (wr_lookup_index){
        .spec = spec,
        .budget = budget,
        .heap = wr_heap_create(budget),
        .layout = wr_key_layout_of((wr_schema){spec->other.fields, spec->key_count})};
    wr_table_init(&index->keys, &index->layout, sizeof(wr_candidates), index->heap, budget);
    if (index->heap && wr_row_store_init(&index->rows, spec->other, spec->kept, 0, index->heap))
        return index;
    wr_lookup_index_destroy(index);
    return NULL;
}

void wr_lookup_index_destroy(wr_lookup_index *index) {
    if (!index) return;
    WR_ARRAY_FREE(index->budget, &index->key_of);
    WR_ARRAY_FREE(index->budget, &index->list);
    wr_lookup_order_destroy(&index->order, index->budget);
    WR_ARRAY_FREE(index->budget, &index->matched);
    wr_table_destroy(&index->keys);
    wr_row_store_destroy(&index->rows);
    wr_heap_destroy(index->heap);
    wr_free(index->budget, index, sizeof *index);
}

// ---- Filling

static bool can_match(const wr_lookup_spec *spec, const wr_batch *in, uint32_t row) {
    return wr_lookup_key_can_match(spec, in, row) &&
           (!spec->asof || wr_vector_has(&in->columns[spec->times[1]], row));
}

static bool add_rows(wr_lookup_index *index, const wr_batch *in, wr_arena *scratch) {
    const wr_lookup_spec *spec = index->spec;
    uint32_t picks[WR_BATCH_ROWS_MAX], count = 0, ids[WR_BATCH_ROWS_MAX];
    wr_keys keys;
    if (!wr_row_store_add(&index->rows, in->columns, in->rows, in->count, ids) ||
        !WR_ARRAY_RESERVE(index->budget, &index->key_of, in->count) ||
        !wr_keys_build(&index->layout, in->columns, in->rows, in->count, scratch, &keys))
        return false;
    uint32_t *entries = index->key_of.items + index->key_of.count;
    for (uint32_t i = 0; i < in->count; i++) {
        entries[i] = WR_NONE;
        if (can_match(spec, in, in->rows[i])) picks[count++] = i;
    }
    index->key_of.count += in->count;
    if (!wr_table_find_or_add(&index->keys, keys, picks, count, entries)) return false;
    for (uint32_t i = 0; i < count; i++)
        ((wr_candidates *)wr_table_value(&index->keys, entries[picks[i]]))->count++;
    return true;
}

bool wr_lookup_index_add(wr_lookup_index *index, const wr_batch *rows, wr_pool *pool) {
    wr_arena scratch = {.pool = pool};
    const bool ok = add_rows(index, rows, &scratch);
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Sealing

static bool is_listed(const wr_lookup_index *index, const wr_candidates *stretch) {
    return stretch->count > 1 || wr_lookup_has_order(index->spec);
}

// Gives each key its stretch, with `first` at the end of it. Returns their length in all.
static uint32_t lay_out_stretches(wr_lookup_index *index) {
    uint32_t length = 0;
    for (uint32_t entry = 0; entry < index->keys.entries.end; entry++) {
        wr_candidates *stretch = wr_table_value(&index->keys, entry);
        if (is_listed(index, stretch)) stretch->first = length += stretch->count;
        index->longest = WR_MAX(index->longest, stretch->count);
    }
    return length;
}

static void fill_stretches(wr_lookup_index *index) {
    for (uint32_t id = (uint32_t)index->key_of.count; id > 0; id--) {
        if (index->key_of.items[id - 1] == WR_NONE) continue;
        wr_candidates *stretch = wr_table_value(&index->keys, index->key_of.items[id - 1]);
        if (is_listed(index, stretch)) {
            index->list.items[--stretch->first] = id;
        } else {
            stretch->first = id;
        }
    }
}

bool wr_lookup_index_seal(wr_lookup_index *index, bool keeps_keys) {
    const uint32_t length = lay_out_stretches(index), id_count = index->rows.records.end;
    if (!WR_ARRAY_RESERVE(index->budget, &index->list, length)) return false;
    fill_stretches(index);
    if (!keeps_keys) wr_lookup_index_forget_keys(index);
    const uint32_t ordered_keys = wr_lookup_has_order(index->spec) ? index->keys.entries.end : 0;
    for (uint32_t entry = 0; entry < ordered_keys; entry++) {
        if (!wr_lookup_order_add(&index->order, index->spec, &index->rows, index->list.items,
                                 wr_table_value(&index->keys, entry)))
            return false;
    }
    if (!keeps_unmatched(index->spec)) return true;
    if (!WR_ARRAY_RESERVE(index->budget, &index->matched, id_count)) return false;
    for (uint32_t id = 0; id < id_count; id++) atomic_init(&index->matched.items[id], false);
    return true;
}

// ---- Checkpoints

wr_vector *wr_lookup_index_rows(const wr_lookup_index *index, uint32_t first, uint32_t count,
                                wr_arena *arena) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++) ids[i] = first + i + 1;
    return wr_input_rows_gather((wr_input_rows){index->spec->other, &index->rows, &index->keys},
                                ids, index->key_of.items + first, count, arena);
}

void wr_lookup_index_forget_keys(wr_lookup_index *index) {
    WR_ARRAY_FREE(index->budget, &index->key_of);
}

uint32_t wr_lookup_index_row_count(const wr_lookup_index *index) {
    return index->rows.records.end - 1;
}

atomic_bool *wr_lookup_index_matched(const wr_lookup_index *index) {
    return index->matched.items ? index->matched.items + 1 : NULL;
}

// ---- Searching

bool wr_lookup_index_search(const wr_lookup_index *index, wr_batch *in, wr_pool *pool,
                            wr_pairing *pairing) {
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    uint32_t entries[WR_BATCH_ROWS_MAX];
    const bool ok =
        wr_keys_build(&index->layout, in->columns, in->rows, in->count, &scratch, &keys);
    if (ok) wr_table_find(&index->keys, keys, wr_all_rows, in->count, entries);
    wr_arena_clear(&scratch);
    if (!ok) return false;

    for (uint32_t i = 0; i < in->count; i++) {
        pairing->candidates[i] =
            entries[i] == WR_NONE ? (wr_candidates){0}
                                  : *(const wr_candidates *)wr_table_read(&index->keys, entries[i]);
    }
    if (wr_lookup_has_order(index->spec))
        wr_lookup_order_narrow(&index->order, index->spec, index->list.items, in,
                               pairing->candidates);
    pairing->rows = &index->rows;
    pairing->list = index->list.items;
    pairing->matched = index->matched.items;
    wr_pairing_start(pairing, in);
    return true;
}

uint64_t wr_lookup_index_fan_out(const wr_lookup_index *index) {
    const wr_lookup_spec *spec = index->spec;
    if (index->longest <= 1 || spec->asof || wr_lookup_only_tests(spec->form)) return 1;
    if (spec->condition) return WR_MIN(index->longest, UNLIKELY_FAN_OUT_MAX);
    const uint64_t mean = index->rows.records.count / index->keys.entries.count;
    return WR_MIN(index->longest, mean * UNLIKELY_FAN_OUT_MAX);
}

wr_status wr_lookup_index_unmatched(const wr_lookup_index *index, const wr_op *op,
                                    wr_worker *worker, uint32_t *last, wr_batch **out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], count = 0;
    while (index->matched.items && *last + 1 < index->rows.records.end &&
           count < worker->batch_rows) {
        ids[count] = ++*last;
        count += !atomic_load_explicit(&index->matched.items[*last], memory_order_relaxed);
    }
    if (count == 0) return WR_OK;
    *out = wr_lookup_unmatched(op, worker, &index->rows, ids, count);
    return wr_op_status(worker, *out != NULL);
}
