#include "ops/instants.h"

#include "ops/agenda.h"
#include "state/keys.h"

enum { KEY_SLOTS = 4 * WR_BATCH_ROWS_MAX };

typedef struct {
    wr_agenda_op base;
    wr_op *inner;
    bool has_dawned;

    wr_batch *taken;  // from the agenda, until all of it has been fed
    uint32_t input;   // that it is of
    uint32_t at;      // its first row that has not been
    uint16_t *latest; // for each of its rows: 1 + the last one before that may have its key, or 0

    wr_batch *fed; // until the inner operator has yielded all that follows from it
    int64_t instant;
    wr_batch *yielded; // until all of it has been gathered
    uint32_t gathered; // of its live rows
} instants_op;

static const wr_op_class *inner_class(const wr_op *op) {
    return ((const wr_instants_spec *)op->spec)->op;
}

static uint32_t instants_key_count(const void *spec_pointer) {
    const wr_instants_spec *spec = spec_pointer;
    return spec->op->key_count(spec->spec);
}

static wr_status instants_open(wr_op *op, wr_worker *worker) {
    instants_op *self = (instants_op *)op;
    const wr_instants_spec *spec = op->spec;
    if (!wr_agenda_open(&self->base.agenda, op) ||
        !(self->inner = wr_alloc_zeroed(op->budget, spec->op->size)))
        return wr_error_no_memory(worker->err);
    *self->inner = *op;
    self->inner->spec = spec->spec;
    self->inner->is_timed = true;
    return spec->op->open ? spec->op->open(self->inner, worker) : WR_OK;
}

static void instants_close(wr_op *op) {
    instants_op *self = (instants_op *)op;
    const wr_instants_spec *spec = op->spec;
    wr_op *inner = self->inner;
    if (inner) {
        if (spec->op->close) spec->op->close(inner);
        wr_batch_release(inner->ready);
        WR_ARRAY_FREE(op->budget, &inner->promises);
        wr_free(op->budget, inner, spec->op->size);
    }
    wr_batch_release(self->yielded);
    wr_batch_release(self->fed);
    wr_batch_release(self->taken);
    wr_agenda_close(&self->base.agenda);
}

static wr_status instants_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    return wr_op_status(worker,
                        wr_agenda_add(&((wr_agenda_op *)op)->agenda, input, in, in->instants));
}

// ---- Feeding

static bool link_keys(instants_op *self) {
    wr_batch *taken = self->taken;
    const wr_key_layout layout = wr_key_layout_of(
        (wr_schema){self->base.op.input.fields, instants_key_count(self->base.op.spec)});
    wr_keys keys;
    if (!(self->latest = WR_NEW_RAW(&taken->arena, uint16_t, taken->count)) ||
        !wr_keys_build(&layout, taken->columns, taken->rows, taken->count, &taken->arena, &keys))
        return false;
    uint16_t slots[KEY_SLOTS] = {0};
    for (uint32_t row = 0; row < taken->count; row++) {
        uint16_t *slot = &slots[(keys.words[(size_t)row * layout.width] >> 16) % KEY_SLOTS];
        self->latest[row] = *slot;
        *slot = (uint16_t)(row + 1);
    }
    return true;
}

// Takes a run of the changes that are due, which may be empty.
static bool take_run(instants_op *self, wr_worker *worker, size_t most) {
    const wr_instants_spec *spec = self->base.op.spec;
    wr_agenda *agenda = &self->base.agenda;
    self->input = most ? wr_agenda_change(agenda, 0)->input : 0;
    self->instant = most ? wr_agenda_instant(agenda, 0) : WR_DAWN;
    uint32_t count = 0;
    while (count < most && wr_agenda_change(agenda, count)->input == self->input &&
           (spec->op->carries_instants || wr_agenda_instant(agenda, count) == self->instant))
        count++;
    self->taken = wr_agenda_take(agenda, worker->pool, spec->inputs[self->input], count);
    self->at = 0;
    self->latest = NULL;
    return self->taken &&
           (count == 0 || self->taken->instants[count - 1] == self->instant || link_keys(self));
}

// The end of the next instants that share no key.
static uint32_t end_of_step(const instants_op *self) {
    const wr_batch *taken = self->taken;
    uint32_t start_of_instant = self->at;
    for (uint32_t row = self->at + 1; self->latest && row < taken->count; row++) {
        if (taken->instants[row] != taken->instants[row - 1]) start_of_instant = row;
        if (self->latest[row] > self->at && self->latest[row] <= start_of_instant)
            return start_of_instant;
    }
    return taken->count;
}

static bool instant_goes_on(const instants_op *self) {
    const wr_instants_spec *spec = self->base.op.spec;
    const wr_agenda *agenda = &self->base.agenda;
    return !spec->op->carries_instants && wr_agenda_due(agenda) &&
           wr_agenda_instant(agenda, 0) == self->instant;
}

static wr_status feed(instants_op *self, wr_worker *worker) {
    wr_batch *taken = self->taken;
    const uint32_t end = end_of_step(self);
    if (self->at == 0 && end == taken->count) {
        self->fed = wr_batch_retain(taken);
    } else if (!(self->fed = wr_batch_select(worker->pool, taken, taken->rows + self->at,
                                             end - self->at))) {
        return wr_error_no_memory(worker->err);
    }
    self->at = end;
    worker->more_follows = instant_goes_on(self);
    if (end == taken->count) {
        wr_batch_release(taken);
        self->taken = NULL;
    }
    return inner_class(&self->base.op)->push(self->inner, worker, self->input, self->fed);
}

static wr_status instants_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                   const wr_progress *p) {
    instants_op *self = (instants_op *)op;
    wr_agenda *agenda = &self->base.agenda;
    if (!wr_agenda_advance(agenda, input, p)) return WR_OK;
    if (!wr_agenda_pass(agenda, op, WR_NONE)) return wr_error_no_memory(worker->err);
    if (self->has_dawned) return WR_OK;
    self->has_dawned = true;
    return wr_op_status(worker, take_run(self, worker, 0));
}

// ---- Gathering

// Leaves rows to gather in `yielded`, unless no more are due.
static wr_status find_output(instants_op *self, wr_worker *worker) {
    const wr_op_class *kind = inner_class(&self->base.op);
    while (!self->yielded || self->gathered == self->yielded->count) {
        wr_batch_release(self->yielded);
        self->yielded = NULL;
        self->gathered = 0;
        if (!self->fed && !self->taken) {
            const size_t due = wr_agenda_due(&self->base.agenda);
            if (due == 0) return WR_OK;
            WR_TRY(wr_op_status(worker, take_run(self, worker, WR_MIN(due, worker->batch_rows))));
        }
        if (!self->fed) WR_TRY(feed(self, worker));
        self->yielded = self->inner->ready;
        self->inner->ready = NULL;
        if (!self->yielded && kind->next) WR_TRY(kind->next(self->inner, worker, &self->yielded));
        if (self->yielded) continue;
        wr_batch_release(self->fed);
        self->fed = NULL;
    }
    return WR_OK;
}

wr_batch *wr_instants_open_batch(const wr_op *op, wr_worker *worker, int64_t **weights,
                                 int64_t **instants) {
    wr_batch *batch = wr_op_open_batch(op, worker, worker->batch_rows);
    if (!batch) return NULL;
    batch->weights = *weights = WR_NEW_RAW(&batch->arena, int64_t, batch->size);
    batch->instants = *instants = WR_NEW_RAW(&batch->arena, int64_t, batch->size);
    if (*weights && *instants) return batch;
    wr_batch_release(batch);
    return NULL;
}

static bool append_column(const wr_vector *from, const uint32_t *rows, uint32_t count,
                          wr_batch *out, wr_vector *to) {
    const size_t width = wr_kind_width(to->type.kind);
    for (uint32_t i = 0, slot = out->count; i < count; i++, slot++) {
        wr_slot_copy((char *)to->values + slot * width,
                     (const char *)from->values + rows[i] * width, width);
        if (!wr_vector_has(from, rows[i])) {
            if (!wr_vector_set_null(to, slot, out->size, &out->arena)) return false;
        } else if (wr_kind_is_text(to->type.kind) && to->texts[slot].size > WR_TEXT_INLINE) {
            if (!wr_text_copy(&out->arena, wr_text_str(&to->texts[slot]), &to->texts[slot]))
                return false;
        }
    }
    return true;
}

static bool gather(instants_op *self, wr_batch *out, int64_t *weights, int64_t *instants) {
    const wr_batch *from = self->yielded;
    const uint32_t *rows = from->rows + self->gathered;
    const uint32_t count = WR_MIN(from->count - self->gathered, out->size - out->count);
    for (uint32_t column = 0; column < out->column_count; column++) {
        if (!append_column(&from->columns[column], rows, count, out, &out->columns[column]))
            return false;
    }
    for (uint32_t i = 0; i < count; i++, out->count++) {
        weights[out->count] = from->weights ? from->weights[rows[i]] : 1;
        instants[out->count] = self->latest ? from->instants[rows[i]] : self->instant;
    }
    self->gathered += count;
    return true;
}

static wr_status instants_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    instants_op *self = (instants_op *)op;
    WR_TRY(find_output(self, worker));
    if (!self->yielded) return WR_OK;
    int64_t *weights, *instants;
    wr_batch *out = *result = wr_instants_open_batch(op, worker, &weights, &instants);
    if (!out) return wr_error_no_memory(worker->err);
    while (self->yielded && out->count < out->size) {
        if (!gather(self, out, weights, instants)) return wr_error_no_memory(worker->err);
        if (out->count < out->size) WR_TRY(find_output(self, worker));
    }
    wr_op_close_batch(out);
    return WR_OK;
}

// ---- Checkpoints. The inner operator's summary follows this one's, and its entries keep their
// kinds.

static wr_agenda_shape shape_of(const wr_op *op) {
    const wr_instants_spec *spec = op->spec;
    return (wr_agenda_shape){spec->inputs, op->input_count, instants_key_count(spec)};
}

static wr_status instants_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    instants_op *self = (instants_op *)op;
    const wr_agenda_shape shape = shape_of(op);
    wr_put_bool(&saver->summary, self->has_dawned);
    WR_TRY(wr_op_status(worker, wr_agenda_save(&self->base.agenda, &shape, worker->pool, saver)));
    return inner_class(op)->save(self->inner, worker, saver);
}

static wr_status instants_restore_summary(wr_op *op, wr_worker *worker, wr_cursor *summary) {
    instants_op *self = (instants_op *)op;
    self->has_dawned |= wr_get_bool(summary);
    if (!inner_class(op)->restore_summary) return WR_OK;
    return inner_class(op)->restore_summary(self->inner, worker, summary);
}

static wr_status instants_restore(wr_op *op, wr_worker *worker, const wr_entries *entries) {
    instants_op *self = (instants_op *)op;
    if (entries->kind < WR_AGENDA_KIND && inner_class(op)->restore)
        return inner_class(op)->restore(self->inner, worker, entries);
    const wr_agenda_shape shape = shape_of(op);
    return wr_op_status(worker,
                        wr_agenda_restore(&self->base.agenda, &shape, entries, worker->pool));
}

static wr_status instants_restored(wr_op *op, wr_worker *worker) {
    if (!inner_class(op)->restored) return WR_OK;
    return inner_class(op)->restored(((instants_op *)op)->inner, worker);
}

const wr_op_class wr_instants_op = {.size = sizeof(instants_op),
                                    .key_count = instants_key_count,
                                    .gives_instants = true,
                                    .open = instants_open,
                                    .close = instants_close,
                                    .push = instants_push,
                                    .progress = instants_progress,
                                    .next = instants_next,
                                    .save = instants_save,
                                    .restore_summary = instants_restore_summary,
                                    .restore = instants_restore,
                                    .restored = instants_restored,
                                    .is_waiting = wr_agenda_op_is_waiting};
