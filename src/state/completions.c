#include "state/completions.h"

#include <stdlib.h>

// Nothing is taken from the middle of the complete keys, so they need no link back.
enum { IS_COMPLETE = WR_NONE - 1 };

typedef struct {
    uint64_t number;   // from 1: of its latest row, or of its completion. 0 if it is in no list
    uint32_t next;     // in its list
    uint32_t previous; // or IS_COMPLETE
} key_state;

void wr_completions_init(wr_completions *self, const wr_key_layout *layout, int64_t slack,
                         wr_heap *heap, wr_budget *budget, wr_ledger *ledger) {
    const wr_key_list empty = {WR_NONE, WR_NONE, 0};
    *self = (wr_completions){.slack = slack, .open = empty, .complete = empty};
    wr_table_init(&self->table, layout, sizeof(key_state), heap, budget);
    wr_store_track(&self->table.entries, ledger);
}

// Only for a change to its links, which are not saved.
static inline key_state *state_of(wr_completions *self, uint32_t id) {
    return (key_state *)((uint64_t *)wr_store_relink(&self->table.entries, id) +
                         self->table.layout->width);
}

static inline void append(wr_completions *self, wr_key_list *list, uint32_t id, key_state *key) {
    key->next = WR_NONE;
    key->previous = list == &self->complete ? IS_COMPLETE : list->last;
    *(list->count++ ? &state_of(self, list->last)->next : &list->first) = id;
    list->last = id;
}

static inline void unlink_open(wr_completions *self, const key_state *key) {
    wr_key_list *open = &self->open;
    *(key->previous == WR_NONE ? &open->first : &state_of(self, key->previous)->next) = key->next;
    *(key->next == WR_NONE ? &open->last : &state_of(self, key->next)->previous) = key->previous;
    open->count--;
}

static inline void keep_open(wr_completions *self, uint32_t id) {
    key_state *key = wr_table_value(&self->table, id);
    if (id != self->open.last) {
        if (key->number) unlink_open(self, key);
        append(self, &self->open, id, key);
    }
    key->number = self->rows;
}

// Counts a row under CLUSTERED ON, and returns the key that it leaves too far behind, or WR_NONE.
static inline uint32_t pass_row(wr_completions *self, uint32_t id, bool is_late) {
    self->rows++;
    if (!is_late) keep_open(self, id);
    const uint32_t oldest = self->open.first;
    if (oldest == WR_NONE || self->rows - state_of(self, oldest)->number <= (uint64_t)self->slack)
        return WR_NONE;
    unlink_open(self, state_of(self, oldest));
    return oldest;
}

static inline uint32_t forget_oldest(wr_completions *self) {
    const uint32_t id = self->complete.first;
    key_state *key = state_of(self, id);
    self->complete.first = key->next;
    self->complete.count--;
    *key = (key_state){0};
    return id;
}

// A forgotten key stays in the table until the batch ends, since a later row may have its id.
bool wr_completions_see(wr_completions *self, wr_keys keys, const uint32_t *slots, uint32_t count,
                        uint8_t *breaks, wr_completed *out) {
    uint32_t ids[WR_BATCH_ROWS_MAX], forgotten[WR_BATCH_ROWS_MAX], forgotten_count = 0, made = 0;
    if (!wr_table_find_or_add(&self->table, keys, wr_all_rows, count, ids)) return false;
    for (uint32_t i = 0; i < count; i++) {
        const bool is_late = state_of(self, ids[i])->previous == IS_COMPLETE;
        if (is_late) breaks[slots[i]] = true;
        const uint32_t id = self->slack >= 0 ? pass_row(self, ids[i], is_late)
                            : is_late        ? WR_NONE
                                             : ids[i];
        if (id == WR_NONE) continue;
        key_state *key = wr_table_value(&self->table, id);
        key->number = ++self->completed;
        append(self, &self->complete, id, key);
        out->ids[made] = id;
        out->rows_before[made++] = slots[i] + 1;
        if (self->complete.count > WR_PROMISES_KEPT)
            forgotten[forgotten_count++] = forget_oldest(self);
    }
    out->count = made;
    wr_table_prefetch_entries(&self->table, forgotten, forgotten_count);
    for (uint32_t i = 0; i < forgotten_count; i++) {
        if (!state_of(self, forgotten[i])->number) wr_table_remove(&self->table, forgotten[i]);
    }
    return true;
}

// ---- Checkpoints

void wr_completions_save(wr_completions *self, wr_saver *saver, uint8_t kind, wr_str prefix) {
    wr_store *entries = &self->table.entries;
    for (uint32_t id = 0; (id = wr_store_next_unsaved(entries, id)) != WR_NONE; id++) {
        const key_state *key = state_of(self, id);
        wr_buffer *out = wr_entry_begin(saver, kind, 0);
        wr_buffer_add(out, prefix);
        wr_put_bool(out, key->previous == IS_COMPLETE);
        wr_put_uint(out, key->number);
        wr_table_put_key(&self->table, id, out);
        wr_store_saved(entries, id, wr_entry_end(saver));
    }
}

bool wr_completions_restore(wr_completions *self, wr_cursor *in, wr_receipt receipt,
                            wr_pool *pool) {
    const bool is_complete = wr_get_bool(in);
    const uint64_t number = wr_get_uint(in);
    wr_arena scratch = {.pool = pool};
    wr_keys keys;
    uint32_t id = WR_NONE;
    const bool ok = wr_keys_get(self->table.layout, in, 1, &scratch, &keys) &&
                    (!wr_cursor_check(in, number && wr_cursor_is_done(in)) ||
                     wr_table_find_or_add(&self->table, keys, wr_all_rows, 1, &id));
    wr_arena_clear(&scratch);
    if (ok && id != WR_NONE && wr_cursor_check(in, !state_of(self, id)->number)) {
        *state_of(self, id) = (key_state){number, WR_NONE, is_complete ? IS_COMPLETE : WR_NONE};
        wr_store_saved(&self->table.entries, id, receipt);
    }
    return ok;
}

typedef struct {
    uint64_t number;
    uint32_t id;
} numbered;

static int by_number(const void *a, const void *b) {
    const uint64_t x = ((const numbered *)a)->number, y = ((const numbered *)b)->number;
    return (x > y) - (x < y);
}

// Takes the keys in the order of their numbers.
static bool relist(wr_completions *self, uint32_t id) {
    key_state *key = state_of(self, id);
    const bool is_complete = key->previous == IS_COMPLETE;
    wr_key_list *list = is_complete ? &self->complete : &self->open;
    const uint64_t latest = is_complete ? self->completed : self->rows;
    const uint64_t span = is_complete ? WR_PROMISES_KEPT : (uint64_t)(self->slack + 1);
    if (key->number > latest || latest - key->number >= span ||
        (list->count && state_of(self, list->last)->number == key->number))
        return false;
    append(self, list, id, key);
    return true;
}

wr_status wr_completions_restored(wr_completions *self, wr_pool *pool, wr_error *err) {
    const uint32_t count = self->table.entries.count;
    wr_arena scratch = {.pool = pool};
    numbered *order = WR_NEW_RAW(&scratch, numbered, count);
    if (!order) return wr_error_no_memory(err);
    for (uint32_t id = 0; id < count; id++) order[id] = (numbered){state_of(self, id)->number, id};
    qsort(order, count, sizeof *order, by_number);
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++) fits = relist(self, order[i].id);
    wr_arena_clear(&scratch);
    return fits && self->complete.count == WR_MIN(self->completed, WR_PROMISES_KEPT) ? WR_OK
                                                                                     : WR_FAILED;
}
