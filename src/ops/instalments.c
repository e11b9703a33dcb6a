#include "ops/instalments.h"

#include "state/pile.h"

enum {
    LARGE_BULK = 16 * 1024,
    ENTRY_BULK = 32, // what an instalment counts for besides its rows
    ROWS_BETWEEN_CHECKS = 1024,
};

typedef struct wr_instalments {
    wr_ledger *ledger;
    wr_key_layout name_layout;
    wr_table unclaimed; // while restoring: from a name to its account
} wr_instalments;

// In the heap. The last word of a large state is its handle.
typedef struct {
    wr_pile receipts; // the first is the name of them all
    uint64_t saved_bulk;
    uint64_t rows;
    char recent[]; // a state; while restoring, the instalments so far
} account;

static bool is_in_instalments(const wr_aggregate *aggregate) {
    return aggregate->grows && !aggregate->is_reversible;
}

bool wr_instalments_open(wr_aggregator *aggregator, const wr_op *op) {
    static const wr_field name = {.type = {.kind = WR_BIGINT}};
    bool has_any = false;
    for (uint32_t i = 0; i < aggregator->grouping->call_count; i++)
        has_any |= is_in_instalments(aggregator->grouping->calls[i].aggregate);
    if (!op->ledger || !has_any) return true;
    wr_instalments *self = aggregator->instalments = wr_alloc(op->budget, sizeof *self);
    if (!self) return false;
    self->ledger = op->ledger;
    self->name_layout = wr_key_layout_of((wr_schema){&name, 1});
    wr_table_init(&self->unclaimed, &self->name_layout, sizeof(wr_handle), NULL, op->budget);
    aggregator->state_size += sizeof(wr_handle);
    return true;
}

void wr_instalments_close(wr_aggregator *aggregator) {
    wr_table_destroy(&aggregator->instalments->unclaimed);
    wr_free(aggregator->heap->budget, aggregator->instalments, sizeof(wr_instalments));
}

// ---- Accounts

static wr_handle *handle_in(const wr_aggregator *aggregator, const char *state) {
    return (wr_handle *)(state + aggregator->state_size) - 1;
}

static account *account_of(const wr_aggregator *aggregator, const char *state) {
    const wr_handle handle = *handle_in(aggregator, state);
    return handle ? wr_heap_edit(aggregator->heap, handle) : NULL;
}

static account *open_account(wr_aggregator *aggregator, wr_handle *handle) {
    const size_t size = sizeof(account) + aggregator->state_size;
    *handle = wr_heap_alloc(aggregator->heap, size);
    return *handle ? memset(wr_heap_edit(aggregator->heap, *handle), 0, size) : NULL;
}

static void empty(wr_aggregator *aggregator, char *state) {
    wr_aggregator_release(aggregator, &state, 1);
    memset(state, 0, aggregator->state_size);
}

static void close_account(wr_aggregator *aggregator, char *state) {
    account *closed = account_of(aggregator, state);
    if (!closed) return;
    wr_heap *heap = aggregator->heap;
    for (size_t i = 0; i < closed->receipts.size / sizeof(wr_receipt); i++) {
        const wr_receipt *receipts = wr_heap_read(heap, closed->receipts.block);
        wr_ledger_drop(aggregator->instalments->ledger, receipts[i]);
    }
    empty(aggregator, closed->recent);
    wr_heap_free(heap, closed->receipts.block);
    wr_heap_free(heap, *handle_in(aggregator, state));
    *handle_in(aggregator, state) = 0;
}

static wr_receipt name_of(const wr_aggregator *aggregator, const account *of) {
    return of && of->receipts.size ? wr_load_u64(wr_heap_read(aggregator->heap, of->receipts.block))
                                   : 0;
}

static uint64_t bulk_of(const wr_aggregator *aggregator, const char *state) {
    uint64_t bulk = 0;
    for (uint32_t i = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (is_in_instalments(aggregate)) bulk += wr_aggregate_bulk(aggregate, state);
        state += aggregate->state_size;
    }
    return bulk;
}

static bool enter(wr_aggregator *aggregator, account *into, wr_receipt receipt,
                  const char *instalment) {
    into->saved_bulk += bulk_of(aggregator, instalment) + ENTRY_BULK;
    return wr_pile_add_word(aggregator->heap, &into->receipts, receipt);
}

// I2. The state is then saved whole again.
static void close_if_outgrown(wr_aggregator *aggregator, char *state) {
    const account *open = account_of(aggregator, state);
    if (!open) return;
    const uint64_t whole = bulk_of(aggregator, state), recent = bulk_of(aggregator, open->recent);
    if (recent > whole / 2 || open->saved_bulk + recent > whole * 2)
        close_account(aggregator, state);
}

// ---- Keeping the recent rows

bool wr_instalments_update(wr_aggregator *aggregator, char *const *states, const wr_batch *in,
                           wr_arena *scratch) {
    char *recent[WR_BATCH_ROWS_MAX];
    uint32_t rows[WR_BATCH_ROWS_MAX];
    wr_batch of_large = {.size = in->size, .rows = rows, .columns = in->columns};
    for (uint32_t i = 0; i < in->count; i++) {
        account *open = account_of(aggregator, states[i]);
        if (open && ++open->rows % ROWS_BETWEEN_CHECKS == 0)
            close_if_outgrown(aggregator, states[i]);
    }
    for (uint32_t i = 0; i < in->count; i++) {
        account *open = account_of(aggregator, states[i]);
        if (!open) continue;
        recent[of_large.count] = open->recent;
        rows[of_large.count++] = in->rows[i];
    }
    return !of_large.count || wr_aggregator_update(aggregator, recent, &of_large, scratch);
}

bool wr_instalments_merge(wr_aggregator *aggregator, char *const *into, char *const *from,
                          uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        account *open = account_of(aggregator, into[i]);
        if (!open) continue;
        if (!wr_aggregator_merge(aggregator, (char *[]){open->recent}, &from[i], 1)) return false;
        close_if_outgrown(aggregator, into[i]);
    }
    return true;
}

void wr_instalments_release(wr_aggregator *aggregator, char *const *states, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) close_account(aggregator, states[i]);
}

// ---- Saving

static void put_calls(const wr_aggregator *aggregator, bool in_instalments, const char *state,
                      wr_buffer *out) {
    for (uint32_t i = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (is_in_instalments(aggregate) == in_instalments)
            wr_aggregate_put(aggregate, aggregator->heap, state, out);
        state += aggregate->state_size;
    }
}

static bool save_next(wr_aggregator *aggregator, account *open, const char *instalment,
                      uint32_t key_group, wr_saver *saver) {
    wr_buffer *out = wr_entry_begin(saver, WR_INSTALMENT_KIND, key_group);
    wr_put_uint(out, name_of(aggregator, open));
    put_calls(aggregator, true, instalment, out);
    const bool ok = enter(aggregator, open, wr_entry_end(saver), instalment);
    empty(aggregator, open->recent);
    return ok;
}

void wr_instalments_save(wr_aggregator *aggregator, char *state, uint32_t key_group,
                         wr_saver *saver) {
    if (!aggregator->instalments) return;
    close_if_outgrown(aggregator, state);
    account *open = account_of(aggregator, state);
    if (open) {
        saver->failed |= !save_next(aggregator, open, open->recent, key_group, saver);
    } else if (bulk_of(aggregator, state) >= LARGE_BULK) {
        open = open_account(aggregator, handle_in(aggregator, state));
        saver->failed |= !open || !save_next(aggregator, open, state, key_group, saver);
    }
}

void wr_instalments_put_rest(const wr_aggregator *aggregator, const char *state, wr_buffer *out) {
    const wr_receipt name =
        aggregator->instalments ? name_of(aggregator, account_of(aggregator, state)) : 0;
    if (aggregator->instalments) wr_put_uint(out, name);
    if (name) {
        put_calls(aggregator, false, state, out);
    } else {
        wr_aggregator_put(aggregator, state, out);
    }
}

// ---- Restoring

static bool get_calls(wr_aggregator *aggregator, bool in_instalments, char *state, wr_cursor *in,
                      wr_arena *scratch) {
    for (uint32_t i = 0; i < aggregator->grouping->call_count; i++) {
        const wr_aggregate *aggregate = aggregator->grouping->calls[i].aggregate;
        if (is_in_instalments(aggregate) == in_instalments &&
            !wr_aggregate_get(aggregate, aggregator->heap, state, in, scratch))
            return false;
        state += aggregate->state_size;
    }
    return true;
}

// The name's id among the unclaimed, to which it is added if need be; or WR_NONE.
static uint32_t look_up(wr_instalments *self, wr_receipt name, wr_arena *scratch) {
    const wr_vector column = {.type = WR_TYPE(WR_BIGINT), .values = &name};
    wr_keys keys;
    uint32_t id;
    return wr_keys_build(&self->name_layout, &column, wr_all_rows, 1, scratch, &keys) &&
                   wr_table_find_or_add(&self->unclaimed, keys, wr_all_rows, 1, &id)
               ? id
               : WR_NONE;
}

static bool restore_one(wr_aggregator *aggregator, wr_cursor *in, wr_receipt receipt,
                        wr_arena *scratch) {
    const wr_receipt name = wr_get_uint(in);
    const uint32_t id = look_up(aggregator->instalments, name ? name : receipt, scratch);
    if (id == WR_NONE) return false;
    wr_handle *handle = wr_table_value(&aggregator->instalments->unclaimed, id);
    if (!wr_cursor_check(in, !name == !*handle)) return true;
    if (!name) {
        account *open = open_account(aggregator, handle);
        return open && get_calls(aggregator, true, open->recent, in, scratch) &&
               enter(aggregator, open, receipt, open->recent);
    }
    account *open = wr_heap_edit(aggregator->heap, *handle);
    char *next = wr_arena_zeroed(scratch, aggregator->state_size);
    if (!next || !get_calls(aggregator, true, next, in, scratch) ||
        !enter(aggregator, open, receipt, next) ||
        !wr_aggregator_merge(aggregator, (char *[]){open->recent}, &next, 1))
        return false;
    empty(aggregator, next);
    return true;
}

bool wr_instalments_restore(wr_aggregator *aggregator, const wr_entries *entries,
                            wr_arena *scratch) {
    for (uint32_t i = 0; i < entries->count; i++) {
        wr_cursor *in = &entries->cursors[i];
        if (wr_cursor_check(in, aggregator->instalments) &&
            !restore_one(aggregator, in, entries->receipts[i], scratch))
            return false;
    }
    return true;
}

static bool claim(wr_aggregator *aggregator, wr_receipt name, char *state, wr_cursor *in,
                  wr_arena *scratch) {
    wr_table *unclaimed = &aggregator->instalments->unclaimed;
    const uint32_t id = look_up(aggregator->instalments, name, scratch);
    if (id == WR_NONE) return false;
    const wr_handle handle = wr_load_u64(wr_table_read(unclaimed, id));
    wr_table_remove(unclaimed, id);
    if (!wr_cursor_check(in, handle)) return true;
    account *open = wr_heap_edit(aggregator->heap, handle);
    memcpy(state, open->recent, aggregator->state_size);
    memset(open->recent, 0, aggregator->state_size);
    *handle_in(aggregator, state) = handle;
    return get_calls(aggregator, false, state, in, scratch);
}

bool wr_instalments_get_rest(wr_aggregator *aggregator, char *const *states, wr_cursor *cursors,
                             uint32_t count, wr_arena *scratch) {
    if (!aggregator->instalments)
        return wr_aggregator_get(aggregator, states, cursors, count, scratch);
    for (uint32_t i = 0; i < count; i++) {
        const wr_receipt name = wr_get_uint(&cursors[i]);
        if (!(name ? claim(aggregator, name, states[i], &cursors[i], scratch)
                   : wr_aggregator_get(aggregator, &states[i], &cursors[i], 1, scratch)))
            return false;
    }
    return true;
}

wr_status wr_instalments_restored(wr_aggregator *aggregator) {
    if (!aggregator->instalments) return WR_OK;
    wr_table *unclaimed = &aggregator->instalments->unclaimed;
    const bool all_claimed = unclaimed->entries.count == 0;
    wr_table_destroy(unclaimed);
    return all_claimed ? WR_OK : WR_FAILED;
}
