// RSTREAM keeps the relation, and shows all of it at each tick, once every change up to then has
// been applied.
#include "ops/agenda.h"
#include "ops/observe.h"
#include "state/bag.h"

// Ticks are counted in 128 bits, so that the next one can lie beyond every instant.
#define NEVER ((wr_i128)INT64_MAX + 1)

enum { KIND_ROW };

typedef struct {
    wr_op op;
    wr_agenda agenda;
    int64_t released;       // the instant up to which changes are due
    int64_t latest_arrival; // that is known

    // The ids are listed too, so that showing the rows costs no more than there are now. An
    // entry's extra word is its place in the list.
    wr_bag rows;
    WR_ARRAY(uint32_t) ids;

    bool has_started;
    wr_i128 tick;
    size_t shown;   // of the ids, at that tick
    int64_t copies; // of the next one
} rows_op;

static int64_t period_of(const rows_op *self) {
    return ((const wr_observe_rows_spec *)self->op.spec)->every;
}

static wr_status rows_open(wr_op *op, wr_worker *worker) {
    rows_op *self = (rows_op *)op;
    self->released = self->latest_arrival = WR_DAWN;
    self->tick = NEVER;
    return wr_op_status(worker, wr_agenda_open(&self->agenda, op) &&
                                    wr_bag_open(&self->rows, 1, op->ledger, op->budget));
}

static void rows_close(wr_op *op) {
    rows_op *self = (rows_op *)op;
    WR_ARRAY_FREE(op->budget, &self->ids);
    wr_bag_close(&self->rows);
    wr_agenda_close(&self->agenda);
}

// EVERY ticks only as far as the last row, so time stands at the latest one until another comes.
static bool release(rows_op *self) {
    wr_agenda *agenda = &self->agenda;
    self->released = wr_agenda_complete(agenda);
    if (period_of(self)) self->released = WR_MIN(self->released, self->latest_arrival);
    return wr_agenda_release(agenda, self->released) &&
           (wr_agenda_has_ended(agenda)
                ? wr_op_promise(&self->op, (wr_progress){.kind = WR_PROGRESS_END})
                : wr_op_promise_watermark(&self->op, self->op.input.count, self->released + 1));
}

static wr_status rows_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    rows_op *self = (rows_op *)op;
    const bool is_clock = input > 0;
    const bool time_stood = period_of(self) && self->released + 1 < self->agenda.passed;
    for (uint32_t i = 0; is_clock && i < in->count; i++)
        self->latest_arrival = WR_MAX(self->latest_arrival, in->instants[in->rows[i]]);
    return wr_op_status(worker, wr_agenda_add(&self->agenda, is_clock, in, in->instants) &&
                                    (!is_clock || !time_stood || release(self)));
}

static wr_status rows_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    rows_op *self = (rows_op *)op;
    return wr_op_status(worker, !wr_agenda_advance(&self->agenda, input, p) || release(self));
}

// ---- Applying changes

static uint64_t *place_of(rows_op *self, uint32_t id) {
    return wr_bag_extra(&self->rows, id);
}

static bool apply(rows_op *self, const wr_agenda_item *change, wr_arena *scratch) {
    wr_text row = wr_text_of((wr_str){change->row, change->size});
    const wr_arena before = *scratch;
    uint32_t id;
    if (!wr_bag_find_or_add_encoded(&self->rows, &row, 1, scratch, &id)) return false;
    if (before.blocks) wr_arena_rewind(scratch, before);
    int64_t *weight = wr_bag_weight(&self->rows, id);
    if (*weight == 0) {
        *place_of(self, id) = self->ids.count;
        if (!WR_ARRAY_PUSH(self->op.budget, &self->ids, id)) return false;
    }
    *weight = wr_add_clamped(*weight, change->weight);
    if (*weight > 0) return true;
    const uint32_t last = self->ids.items[--self->ids.count];
    *place_of(self, last) = *place_of(self, id);
    self->ids.items[*place_of(self, id)] = last;
    wr_bag_remove(&self->rows, id);
    return true;
}

static wr_i128 first_multiple_from(wr_i128 instant, int64_t period) {
    const wr_i128 rest = instant % period;
    return instant - rest + (rest > 0 ? period : 0);
}

static void note_arrival(rows_op *self, int64_t instant) {
    if (!period_of(self)) {
        self->tick = instant;
    } else if (!self->has_started) {
        self->tick = first_multiple_from(instant, period_of(self));
    }
    self->has_started = true;
}

// Applies changes until there are rows to show, or none is due.
static bool catch_up(rows_op *self, wr_arena *scratch, bool *has_rows) {
    wr_agenda *agenda = &self->agenda;
    for (;;) {
        const bool is_due = wr_agenda_due(agenda) > 0;
        const wr_i128 next = is_due ? wr_agenda_instant(agenda, 0) : (wr_i128)self->released + 1;
        *has_rows = self->tick < next && self->ids.count > 0;
        if (*has_rows) return true;
        if (self->tick < next) // however many ticks there are before the next change
            self->tick = period_of(self) ? first_multiple_from(next, period_of(self)) : NEVER;
        if (!is_due) return true;
        const wr_agenda_item *change = wr_agenda_change(agenda, 0);
        if (change->input > 0) {
            note_arrival(self, (int64_t)next);
        } else if (!apply(self, change, scratch)) {
            return false;
        }
        wr_agenda_drop_first(agenda);
    }
}

// ---- Showing rows

static bool show(rows_op *self, wr_batch *out) {
    while (self->shown < self->ids.count) {
        if (out->count == out->size) return true;
        const uint32_t id = self->ids.items[self->shown];
        if (!wr_observe_add(&self->op, wr_bag_row(&self->rows, id).data, (int64_t)self->tick, out))
            return false;
        if (++self->copies < wr_bag_read_weight(&self->rows, id)) continue;
        self->copies = 0;
        self->shown++;
    }
    self->shown = 0;
    self->tick = period_of(self) ? self->tick + period_of(self) : NEVER;
    return true;
}

static wr_status rows_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    rows_op *self = (rows_op *)op;
    wr_arena scratch = {.pool = worker->pool};
    bool has_rows, ok = catch_up(self, &scratch, &has_rows);
    if (ok && has_rows) ok = (*out = wr_op_open_batch(op, worker, worker->batch_rows));
    while (ok && has_rows && (*out)->count < (*out)->size)
        ok = show(self, *out) && catch_up(self, &scratch, &has_rows);
    wr_arena_clear(&scratch);
    wr_op_close_batch(*out);
    return wr_op_status(worker, ok);
}

static bool rows_is_waiting(const wr_op *op) {
    const rows_op *self = (const rows_op *)op;
    return self->latest_arrival > self->released;
}

// ---- Checkpoints

// A clock's changes have no columns.
static wr_agenda_shape shape_of(const wr_op *op, wr_schema inputs[2]) {
    inputs[0] = op->input;
    inputs[1] = (wr_schema){0};
    return (wr_agenda_shape){.inputs = inputs, .input_count = 2};
}

static wr_status rows_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    rows_op *self = (rows_op *)op;
    wr_schema inputs[2];
    const wr_agenda_shape shape = shape_of(op, inputs);
    wr_put_int(&saver->summary, self->latest_arrival);
    wr_put_bool(&saver->summary, self->has_started);
    if (self->has_started && period_of(self))
        wr_put_i128(&saver->summary, self->tick / period_of(self));
    return wr_op_status(worker,
                        wr_agenda_save(&self->agenda, &shape, worker->pool, saver) &&
                            wr_bag_save(&self->rows, op->input, 0, KIND_ROW, worker->pool, saver));
}

// Without EVERY, a tick is shown as soon as it is known.
static wr_status rows_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    (void)worker;
    rows_op *self = (rows_op *)op;
    self->latest_arrival = wr_get_int(summary);
    self->has_started = wr_get_bool(summary);
    if (!self->has_started || !period_of(self)) return WR_OK;
    const wr_i128 ticks = wr_get_i128(summary);
    if (wr_cursor_check(summary, ticks >= INT64_MIN / period_of(self) &&
                                     ticks <= (wr_i128)self->latest_arrival / period_of(self) + 1))
        self->tick = ticks * period_of(self);
    return WR_OK;
}

static wr_status rows_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    rows_op *self = (rows_op *)op;
    wr_schema inputs[2];
    const wr_agenda_shape shape = shape_of(op, inputs);
    return wr_op_status(worker,
                        entries->kind == KIND_ROW
                            ? wr_bag_restore(&self->rows, op->input, entries, worker->pool)
                            : wr_agenda_restore(&self->agenda, &shape, entries, worker->pool));
}

static wr_status rows_restored(wr_op *op, wr_worker *worker) {
    rows_op *self = (rows_op *)op;
    const uint32_t count = wr_bag_count(&self->rows);
    if (!WR_ARRAY_RESERVE(op->budget, &self->ids, count)) return wr_error_no_memory(worker->err);
    while (self->ids.count < count) self->ids.items[self->ids.count++] = WR_NONE;
    for (uint32_t id = 0; id < count; id++) {
        const uint64_t place = *wr_bag_read_extra(&self->rows, id);
        if (place >= count || self->ids.items[place] != WR_NONE)
            return WR_FAIL(worker->err, WR_FAILED, "two of its rows have one place");
        self->ids.items[place] = id;
    }
    return WR_OK;
}

const wr_op_class wr_observe_rows_op = {.size = sizeof(rows_op),
                                        .key_count = wr_op_one_lane,
                                        .open = rows_open,
                                        .close = rows_close,
                                        .push = rows_push,
                                        .progress = rows_progress,
                                        .next = rows_next,
                                        .save = rows_save,
                                        .restore_summary = rows_restore_summary,
                                        .restore = rows_restore,
                                        .restored = rows_restored,
                                        .is_waiting = rows_is_waiting};
