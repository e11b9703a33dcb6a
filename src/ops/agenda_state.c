// Each waiting change is an entry. They are saved, and so restored, in the order in which they
// came, which is that in which the changes of one instant leave.
#include "data/value_codec.h"
#include "ops/agenda.h"
#include "state/bag.h"
#include "state/row_groups.h"

// ---- Saving

static const wr_agenda_item *unsaved_change(const wr_agenda *agenda, size_t place) {
    return wr_heap_read(agenda->heap, agenda->unsaved.items[place].payload);
}

// Saves the unsaved changes at these places, which are of one input.
static bool save_some(wr_agenda *agenda, const wr_agenda_shape *shape, const size_t *places,
                      uint32_t count, wr_pool *pool, wr_saver *saver) {
    if (count == 0) return true;
    const uint32_t input = unsaved_change(agenda, places[0])->input;
    const wr_schema schema = shape->inputs[input];
    wr_row_cursor rows[WR_BATCH_ROWS_MAX];
    uint8_t groups[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < count; i++)
        rows[i] = wr_row_open(unsaved_change(agenda, places[i])->row, schema.count);
    if (!wr_row_key_groups((wr_schema){schema.fields, shape->key_count}, rows, count, pool, groups))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const wr_timer timer = agenda->unsaved.items[places[i]];
        const wr_agenda_item *change = unsaved_change(agenda, places[i]);
        wr_buffer *out = wr_entry_begin(saver, (uint8_t)(WR_AGENDA_KIND + input), groups[i]);
        wr_put_encoded_row(out, schema, change->row);
        wr_put_int(out, change->weight);
        wr_put_int(out, timer.time);
        *wr_agenda_note_of(agenda, timer.payload) = wr_entry_end(saver);
    }
    return true;
}

bool wr_agenda_save(wr_agenda *agenda, const wr_agenda_shape *shape, wr_pool *pool,
                    wr_saver *saver) {
    bool ok = true;
    for (uint32_t input = 0; input < shape->input_count; input++) {
        for (size_t at = 0; ok && at < agenda->unsaved.count;) {
            size_t places[WR_BATCH_ROWS_MAX];
            uint32_t count = 0;
            for (; at < agenda->unsaved.count && count < WR_COUNT(places); at++) {
                if (agenda->unsaved.items[at].payload && unsaved_change(agenda, at)->input == input)
                    places[count++] = at;
            }
            ok = save_some(agenda, shape, places, count, pool, saver);
        }
    }
    WR_ARRAY_FREE(agenda->waiting.budget, &agenda->unsaved);
    agenda->unsaved_gone = 0;
    return ok;
}

// ---- Restoring

static bool restore_change(wr_agenda *agenda, uint32_t input, const wr_vector *columns,
                           uint32_t column_count, const wr_entries *entries, uint32_t row) {
    wr_cursor *in = &entries->cursors[row];
    const int64_t weight = wr_get_weight(in), instant = wr_get_int(in);
    const wr_handle handle = wr_agenda_pack(agenda, input, columns, column_count, row, weight);
    if (!handle) return false;
    *wr_agenda_note_of(agenda, handle) = entries->receipts[row];
    return wr_wheel_add(&agenda->waiting, (wr_timer){instant, handle});
}

bool wr_agenda_restore(wr_agenda *agenda, const wr_agenda_shape *shape, const wr_entries *entries,
                       wr_pool *pool) {
    const uint32_t input = (uint32_t)entries->kind - WR_AGENDA_KIND;
    if (!wr_cursor_check(entries->cursors, input < shape->input_count)) return true;
    const wr_schema schema = shape->inputs[input];
    wr_arena scratch = {.pool = pool};
    const wr_vector *columns = wr_get_rows(entries->cursors, entries->count, schema, &scratch);
    bool ok = columns != NULL;
    for (uint32_t row = 0; ok && row < entries->count; row++)
        ok = restore_change(agenda, input, columns, schema.count, entries, row);
    wr_arena_clear(&scratch);
    return ok;
}

// ---- Operators

static wr_agenda *agenda_of(wr_op *op) {
    return &((wr_agenda_op *)op)->agenda;
}

wr_status wr_agenda_op_save(wr_op *op, wr_worker *worker, uint32_t key_count, wr_saver *saver) {
    wr_agenda *agenda = agenda_of(op);
    if (op->input_count > 1) {
        wr_put_bool(&saver->summary, !agenda->awaits_clock);
        if (!agenda->awaits_clock) wr_put_int(&saver->summary, agenda->start);
    }
    const wr_agenda_shape shape = {&op->input, 1, key_count};
    return wr_op_status(worker, wr_agenda_save(agenda, &shape, worker->pool, saver));
}

wr_status wr_agenda_op_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    if (op->input_count > 1 && wr_get_bool(summary)) {
        agenda_of(op)->awaits_clock = false;
        agenda_of(op)->start = wr_get_int(summary);
    }
    return WR_OK;
}

wr_status wr_agenda_op_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    const wr_agenda_shape shape = {.inputs = &op->input, .input_count = 1};
    return wr_op_status(worker, wr_agenda_restore(agenda_of(op), &shape, entries, worker->pool));
}
