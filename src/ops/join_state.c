// A join's entries: one for each live row, whose kind is its input, and one for each pattern that
// it remembers. Sequences, timers and the values that hold watermarks back are made anew, by adding
// the rows in the order in which they came.
#include "data/value_codec.h"
#include "ops/join_parts.h"
#include "state/input_rows.h"

// These numbers are stored.
enum { MATCHED = 1, SET_ASIDE = 2, HAS_WEIGHT = 4, HAS_MATCHES = 8, HAS_FAILURE = 16 };
enum { PATTERN_KIND = 2 };

// Those that a side's rows can have. Its headers lack the fields of the others.
static uint32_t possible_flags(const wr_joiner *self, uint32_t input) {
    const wr_join_side *side = &self->sides[input];
    uint32_t flags = side->is_bag ? HAS_WEIGHT : 0;
    if (side->preserved) flags |= MATCHED;
    if (side->preserved && self->spec->inputs[!input].changes) flags |= HAS_MATCHES;
    if (input == 0 && self->sets_aside) flags |= SET_ASIDE;
    if (input == 0 && self->blames_left) flags |= HAS_FAILURE;
    return flags;
}

// ---- Saving

static void put_standing(const wr_joiner *self, const wr_join_row *row, uint32_t possible,
                         wr_buffer *out) {
    uint32_t flags = (row->matched ? MATCHED : 0) | (row->set_aside ? SET_ASIDE : 0);
    if (possible & HAS_WEIGHT && row->weight != 1) flags |= HAS_WEIGHT;
    if (possible & HAS_MATCHES && row->matches) flags |= HAS_MATCHES;
    if (possible & HAS_FAILURE && row->failure) flags |= HAS_FAILURE;
    wr_put_uint(out, flags);
    if (flags & HAS_WEIGHT) wr_put_uint(out, (uint64_t)row->weight);
    if (flags & HAS_MATCHES) wr_put_int(out, row->matches);
    if (flags & HAS_FAILURE) wr_put_bytes(out, wr_str_of(wr_heap_read(self->heap, row->failure)));
}

static bool save_rows(wr_joiner *self, uint32_t input, uint32_t *ids, uint32_t listed,
                      wr_arena *scratch, wr_saver *saver) {
    wr_join_side *side = &self->sides[input];
    const wr_schema schema = side->spec->schema;
    uint32_t keys[WR_BATCH_ROWS_MAX], count = 0;
    int64_t times[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < listed; i++) {
        const wr_join_row *row = wr_join_row_of(side, ids[i]);
        ids[count] = ids[i];
        keys[count] = row->node.owner;
        times[count] = row->node.order;
        count += row->live;
    }
    if (count == 0) return true;
    wr_table_prefetch_entries(&self->keys, keys, count);
    wr_vector *columns = wr_input_rows_gather((wr_input_rows){schema, &side->rows, &self->keys},
                                              ids, keys, count, scratch);
    if (!columns) return false;
    if (side->by_time)
        columns[side->spec->time] = (wr_vector){columns[side->spec->time].type, .i64 = times};
    const uint32_t possible = possible_flags(self, input);
    for (uint32_t i = 0; i < count; i++) {
        wr_buffer *out =
            wr_entry_begin(saver, (uint8_t)input, wr_table_key_group(&self->keys, keys[i]));
        wr_put_row(out, columns, schema.count, i);
        wr_put_uint(out, (uint64_t)*wr_join_arrival(side, ids[i]));
        put_standing(self, wr_join_row_of(side, ids[i]), possible, out);
        wr_store_saved(&side->rows.records, ids[i], wr_entry_end(saver));
    }
    return true;
}

wr_status wr_join_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    wr_joiner *self = (wr_joiner *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool ok = true;
    for (uint32_t input = 0; input < 2; input++) {
        wr_store *records = &self->sides[input].rows.records;
        uint32_t ids[WR_BATCH_ROWS_MAX], from = 0, count;
        while (ok && (count = wr_store_take_unsaved(records, &from, WR_COUNT(ids), ids))) {
            ok = save_rows(self, input, ids, count, &scratch, saver);
            wr_arena_clear(&scratch);
        }
    }
    wr_meets_save(self->meets, WR_JOIN_MEETS, saver, PATTERN_KIND);
    return wr_op_status(worker, ok);
}

// ---- Restoring

static bool get_standing(wr_joiner *self, uint32_t input, wr_cursor *in, wr_join_row *row) {
    wr_join_side *side = &self->sides[input];
    const uint64_t flags = wr_get_uint(in);
    if (!wr_cursor_check(in, !(flags & ~(uint64_t)possible_flags(self, input)))) return true;
    row->matched = flags & MATCHED;
    row->set_aside = flags & SET_ASIDE;
    if (side->is_bag)
        row->weight = flags & HAS_WEIGHT ? wr_get_copies(in, &side->restored_weight) : 1;
    if (flags & HAS_MATCHES) {
        row->matches = wr_get_int(in);
        wr_cursor_check(in,
                        row->matches > -WR_SAVED_NUMBER_MAX && row->matches < WR_SAVED_NUMBER_MAX);
    }
    return !(flags & HAS_FAILURE) || wr_join_note_failure(self, row, wr_get_bytes(in));
}

// Leaves them out of their sequences, since a row that came before them may be saved after them.
// Meanwhile a row's links hold its `latest`.
static bool restore_rows(wr_joiner *self, const wr_entries *entries) {
    const wr_join_probe *probe = &self->probe;
    wr_join_side *side = wr_join_probing(self);
    const uint32_t count = entries->count;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!wr_join_find_keys(self) || !wr_store_reserve(&side->rows.records, entries->expected + 1) ||
        !wr_row_store_add(&side->rows, probe->batch->columns, wr_all_rows, count, ids))
        return false;
    const wr_join_limits latest = wr_join_latest(self);
    for (uint32_t i = 0; i < count; i++) {
        wr_cursor *in = &entries->cursors[i];
        const uint32_t key = probe->keys[i];
        if (!wr_cursor_check(in, key != WR_NONE &&
                                     wr_table_key_group(&self->keys, key) == entries->groups[i]))
            return true;
        const int64_t arrival = (int64_t)wr_get_at_most(in, WR_SAVED_NUMBER_MAX);
        side->arrivals = WR_MAX(side->arrivals, arrival + 1);
        *wr_join_arrival(side, ids[i]) = arrival;
        wr_join_row *row = wr_join_label(self, i, ids[i]);
        memcpy(row->node.children, &(int64_t){wr_join_limit_at(latest, i)}, sizeof(int64_t));
        if (!get_standing(self, probe->input, in, row)) return false;
        wr_store_saved(&side->rows.records, ids[i], entries->receipts[i]);
    }
    return wr_join_hold(self, wr_all_rows, count);
}

wr_status wr_join_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    wr_joiner *self = (wr_joiner *)op;
    wr_join_probe *probe = &self->probe;
    if (entries->kind == PATTERN_KIND)
        return wr_op_status(worker,
                            wr_meets_restore(self->meets, WR_JOIN_MEETS, entries, worker->pool));
    if (!wr_cursor_check(entries->cursors, entries->kind < 2)) return WR_OK;
    probe->input = entries->kind;
    probe->arena.pool = worker->pool;
    probe->batch = wr_input_rows_get(entries, wr_join_probing(self)->spec->schema, worker->pool);
    const bool ok = probe->batch && restore_rows(self, entries);
    wr_arena_clear(&probe->arena);
    wr_batch_release(probe->batch);
    probe->batch = NULL;
    return wr_op_status(worker, ok);
}

static bool link_restored(void *joiner, uint32_t id) {
    wr_joiner *self = joiner;
    wr_sequence_node *node = wr_store_relink(&wr_join_probing(self)->rows.records, id);
    const int64_t latest = (int64_t)wr_load_u64(node->children);
    node->children[0] = node->children[1] = 0;
    return wr_join_link(self, self->probe.input, id, latest);
}

wr_status wr_join_restored(wr_op *op, wr_worker *worker) {
    wr_joiner *self = (wr_joiner *)op;
    for (uint32_t input = 0; input < 2; input++) {
        const wr_join_side *side = &self->sides[input];
        self->probe.input = input;
        if (!wr_visit_by_arrival(&side->rows, side->arrival_offset, link_restored, self))
            return wr_error_no_memory(worker->err);
    }
    return wr_op_status(worker, wr_meets_restored(self->meets, WR_JOIN_MEETS));
}
