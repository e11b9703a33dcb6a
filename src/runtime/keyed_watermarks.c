#include "runtime/keyed_watermarks.h"

#include "runtime/keyless.h"
#include "runtime/source_saved.h"
#include "runtime/watermark_state.h"

typedef struct {
    int64_t watermark;
    uint64_t moved_by;    // the last row to do so, by `rows_seen`; 0 for a new key, 1 for none yet
    wr_tracker tracker[]; // only if the watermark alone does not tell what the next row will do
} key_state;

enum { UNMOVED = 1 };

struct wr_keyed_watermarks {
    const wr_watermark_spec *spec;
    const bool *is_read; // see keyless.h
    uint32_t column;
    wr_kind kind;
    bool has_trackers;
    uint64_t rows_seen; // the number of the next batch's first slot
    wr_field fields[WR_TERMS_MAX];
    wr_key_layout layout;
    wr_heap *heap;
    wr_table keys;
};

wr_keyed_watermarks *wr_keyed_watermarks_create(wr_schema schema, uint32_t column,
                                                const wr_watermark_spec *spec, const bool *is_read,
                                                wr_budget *budget, wr_ledger *ledger) {
    wr_keyed_watermarks *keyed = wr_alloc_zeroed(budget, sizeof *keyed);
    if (!keyed) return NULL;
    keyed->spec = spec;
    keyed->is_read = is_read;
    keyed->column = column;
    keyed->kind = schema.fields[column].type.kind;
    keyed->has_trackers = spec->by_rows || spec->max_jump >= 0 || wr_watermark_adapts(spec);
    keyed->rows_seen = UNMOVED + 1;
    for (uint32_t i = 0; i < spec->key_count; i++) keyed->fields[i] = schema.fields[spec->keys[i]];
    keyed->layout = wr_key_layout_of((wr_schema){keyed->fields, spec->key_count});
    keyed->heap = wr_heap_create(budget);
    const size_t size = sizeof(key_state) + (keyed->has_trackers ? sizeof(wr_tracker) : 0);
    wr_table_init(&keyed->keys, &keyed->layout, (uint32_t)size, keyed->heap, budget);
    wr_store_track(&keyed->keys.entries, ledger);
    if (keyed->heap) return keyed;
    wr_keyed_watermarks_destroy(keyed);
    return NULL;
}

// For a change that its entry would not show.
static key_state *state_of(wr_keyed_watermarks *keyed, uint32_t id) {
    return (key_state *)((uint64_t *)wr_store_relink(&keyed->keys.entries, id) +
                         keyed->layout.width);
}

void wr_keyed_watermarks_destroy(wr_keyed_watermarks *keyed) {
    if (!keyed) return;
    wr_budget *budget = keyed->keys.entries.budget;
    for (uint32_t id = 0; keyed->has_trackers && id < keyed->keys.entries.end; id++) {
        if (state_of(keyed, id)->moved_by) wr_tracker_destroy(state_of(keyed, id)->tracker);
    }
    wr_table_destroy(&keyed->keys);
    wr_heap_destroy(keyed->heap);
    wr_free(budget, keyed, sizeof *keyed);
}

static key_state *open_state(wr_keyed_watermarks *keyed, uint32_t id) {
    key_state *state = wr_table_value(&keyed->keys, id);
    if (WR_LIKELY(state->moved_by)) return state;
    *state = (key_state){WR_NO_WATERMARK, UNMOVED};
    if (keyed->has_trackers) *state->tracker = wr_tracker_make(keyed->keys.entries.budget);
    return state;
}

// ---- Rows

static uint32_t list_timed_rows(const wr_keyed_watermarks *keyed, const wr_batch *batch,
                                uint32_t *rows) {
    uint64_t keyless[WR_BATCH_ROWS_MAX / 64] = {0};
    wr_find_keyless_rows(batch, keyed->is_read, keyless);
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t row = batch->rows[i];
        if (wr_vector_has(&batch->columns[keyed->column], row) && !wr_bit(keyless, row))
            rows[count++] = row;
    }
    return count;
}

static bool find_keys(wr_keyed_watermarks *keyed, wr_batch *batch, const uint32_t *rows,
                      uint32_t count, uint32_t *ids) {
    wr_vector columns[WR_TERMS_MAX];
    for (uint32_t i = 0; i < keyed->spec->key_count; i++)
        columns[i] = batch->columns[keyed->spec->keys[i]];
    wr_arena scratch = {.pool = batch->arena.pool};
    wr_keys keys;
    const bool ok = wr_keys_build(&keyed->layout, columns, rows, count, &scratch, &keys) &&
                    wr_table_find_or_add(&keyed->keys, keys, wr_all_rows, count, ids);
    wr_arena_clear(&scratch);
    return ok;
}

static bool see_row(wr_keyed_watermarks *keyed, key_state *state, uint32_t row, int64_t time,
                    wr_trail *trail) {
    trail->watermarks[row] = state->watermark;
    trail->any_behind |= time < state->watermark;
    int64_t promised = wr_subtract_clamped(time, keyed->spec->slack);
    if (keyed->has_trackers) {
        trail->largest[row] = state->tracker->largest;
        if (!wr_tracker_see(state->tracker, keyed->spec, time)) return false;
        promised = state->tracker->watermark;
    }
    if (promised <= state->watermark) return true;
    if (state->moved_by >= keyed->rows_seen)
        trail->moves[state->moved_by - keyed->rows_seen].until = row;
    trail->moves[row] = (wr_move){promised, WR_NONE};
    state->watermark = promised;
    state->moved_by = keyed->rows_seen + row;
    return true;
}

bool wr_keyed_watermarks_advance(wr_keyed_watermarks *keyed, wr_batch *batch, wr_trail *trail) {
    *trail = (wr_trail){.watermarks = WR_NEW_RAW(&batch->arena, int64_t, batch->size),
                        .moves = WR_NEW(&batch->arena, wr_move, batch->size)};
    if (keyed->has_trackers) trail->largest = WR_NEW(&batch->arena, int64_t, batch->size);
    if (!trail->watermarks || !trail->moves || (keyed->has_trackers && !trail->largest))
        return false;
    uint32_t rows[WR_BATCH_ROWS_MAX], ids[WR_BATCH_ROWS_MAX];
    const uint32_t count = list_timed_rows(keyed, batch, rows);
    for (uint32_t row = 0; count < batch->size && row < batch->size; row++)
        trail->watermarks[row] = WR_NO_WATERMARK;
    const int64_t *times = batch->columns[keyed->column].i64;
    bool ok = find_keys(keyed, batch, rows, count, ids);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = see_row(keyed, open_state(keyed, ids[i]), rows[i], times[rows[i]], trail);
    keyed->rows_seen += batch->size;
    return ok;
}

wr_batch *wr_keyed_watermarks_patterns(const wr_keyed_watermarks *keyed, wr_batch *batch,
                                       const wr_trail *trail, uint32_t end, wr_pool *pool) {
    wr_punctuation *shape;
    wr_batch *patterns = wr_punctuation_derive(pool, batch, batch->column_count, &shape);
    uint32_t *rows = patterns ? WR_NEW_RAW(&patterns->arena, uint32_t, batch->size) : NULL;
    wr_range *ranges = rows ? WR_NEW_RAW(&patterns->arena, wr_range, batch->size) : NULL;
    if (!ranges) {
        wr_batch_release(patterns);
        return NULL;
    }
    shape->is_keyed_time = true;
    patterns->rows = rows;
    patterns->count = 0;
    for (uint32_t row = 0; row < end; row++) {
        if (trail->moves[row].until < end) continue;
        // In place, since a range that is built whole goes through the stack and stalls.
        memset(&ranges[row], 0, sizeof *ranges);
        ranges[row].low.side = WR_CUT_BELOW_ALL;
        ranges[row].high.side = WR_CUT_BEFORE;
        ranges[row].high.value.i64 = trail->moves[row].watermark;
        rows[patterns->count++] = row;
    }
    for (uint32_t i = 0; i < keyed->spec->key_count; i++)
        shape->terms[shape->term_count++] = (wr_term){keyed->spec->keys[i], NULL};
    shape->terms[shape->term_count++] = (wr_term){keyed->column, ranges};
    return patterns;
}

// ---- Checkpoints

void wr_keyed_watermarks_save(wr_keyed_watermarks *keyed, wr_saver *saver, uint8_t kind,
                              uint64_t id) {
    wr_table *keys = &keyed->keys;
    for (uint32_t key = 0; (key = wr_store_next_unsaved(&keys->entries, key)) != WR_NONE; key++) {
        const key_state *state = state_of(keyed, key);
        wr_buffer *out = wr_entry_begin(saver, kind, 0);
        wr_put_word(out, id);
        wr_table_put_key(keys, key, out);
        if (keyed->has_trackers) {
            wr_tracker_put(out, keyed->spec, state->tracker);
        } else {
            wr_put_int(out, state->watermark);
        }
        wr_store_saved(&keys->entries, key, wr_entry_end(saver));
    }
}

bool wr_keyed_watermarks_restore(wr_keyed_watermarks *keyed, wr_cursor *entry, wr_receipt receipt,
                                 wr_pool *pool) {
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    uint32_t key;
    const bool ok = wr_keys_get(&keyed->layout, entry, 1, &scratch, &keys) &&
                    wr_table_find_or_add(&keyed->keys, keys, wr_all_rows, 1, &key);
    wr_arena_clear(&scratch);
    if (!ok || !wr_cursor_check(entry, !state_of(keyed, key)->moved_by)) return ok;
    key_state *state = open_state(keyed, key);
    wr_store_saved(&keyed->keys.entries, key, receipt);
    if (keyed->has_trackers && !wr_tracker_get(entry, keyed->spec, keyed->kind, state->tracker))
        return false;
    state->watermark =
        keyed->has_trackers ? state->tracker->watermark : wr_get_saved_time(entry, keyed->kind);
    return true;
}
