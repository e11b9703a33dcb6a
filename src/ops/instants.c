#include "ops/instants.h"

#include "ops/agenda.h"

typedef struct {
    wr_op op;
    wr_agenda agenda;
    wr_op *inner;
    bool has_dawned;

    wr_batch *fed; // until the inner operator has yielded all that follows from it
    int64_t instant;
    wr_batch *yielded; // until all of it has been gathered
    uint32_t gathered; // of its live rows
} instants_op;

static uint32_t instants_key_count(const void *spec_pointer) {
    const wr_instants_spec *spec = spec_pointer;
    return spec->op->key_count(spec->spec);
}

static wr_status instants_open(wr_op *op, wr_worker *worker) {
    instants_op *self = (instants_op *)op;
    const wr_instants_spec *spec = op->spec;
    if (!wr_agenda_open(&self->agenda, op) ||
        !(self->inner = wr_alloc_zeroed(op->budget, spec->op->size)))
        return wr_error_no_memory(worker->err);
    *self->inner = *op;
    self->inner->spec = spec->spec;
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
    wr_agenda_close(&self->agenda);
}

static wr_status instants_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    return wr_op_status(worker,
                        wr_agenda_add(&((instants_op *)op)->agenda, input, in, in->instants));
}

// Pushes the first `count` changes that are due.
static wr_status feed(instants_op *self, wr_worker *worker, uint32_t input, uint32_t count) {
    const wr_instants_spec *spec = self->op.spec;
    self->instant = count ? wr_agenda_instant(&self->agenda, 0) : WR_DAWN;
    self->fed = wr_agenda_take(&self->agenda, worker->pool, spec->inputs[input], count);
    if (!self->fed) return wr_error_no_memory(worker->err);
    return spec->op->push(self->inner, worker, input, self->fed);
}

static wr_status feed_next_run(instants_op *self, wr_worker *worker) {
    const wr_agenda *agenda = &self->agenda;
    const size_t most = WR_MIN(wr_agenda_due(agenda), worker->batch_rows);
    const uint32_t input = wr_agenda_change(agenda, 0)->input;
    uint32_t count = 1;
    while (count < most && wr_agenda_instant(agenda, count) == wr_agenda_instant(agenda, 0) &&
           wr_agenda_change(agenda, count)->input == input)
        count++;
    return feed(self, worker, input, count);
}

static wr_status instants_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                   const wr_progress *p) {
    instants_op *self = (instants_op *)op;
    wr_agenda *agenda = &self->agenda;
    if (!wr_agenda_advance(agenda, input, p)) return WR_OK;
    if (!wr_agenda_pass(agenda, op, WR_NONE)) return wr_error_no_memory(worker->err);
    if (self->has_dawned) return WR_OK;
    self->has_dawned = true;
    return feed(self, worker, 0, 0);
}

// Leaves rows to gather in `yielded`, unless no more are due.
static wr_status find_output(instants_op *self, wr_worker *worker) {
    const wr_op_class *kind = ((const wr_instants_spec *)self->op.spec)->op;
    while (!self->yielded || self->gathered == self->yielded->count) {
        wr_batch_release(self->yielded);
        self->yielded = NULL;
        self->gathered = 0;
        if (!self->fed && !wr_agenda_due(&self->agenda)) return WR_OK;
        if (!self->fed) WR_TRY(feed_next_run(self, worker));
        self->yielded = self->inner->ready;
        self->inner->ready = NULL;
        if (!self->yielded && kind->next) WR_TRY(kind->next(self->inner, worker, &self->yielded));
        if (self->yielded) continue;
        wr_batch_release(self->fed);
        self->fed = NULL;
    }
    return WR_OK;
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
        instants[out->count] = self->instant;
    }
    self->gathered += count;
    return true;
}

static wr_status instants_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    instants_op *self = (instants_op *)op;
    WR_TRY(find_output(self, worker));
    if (!self->yielded) return WR_OK;
    wr_batch *out = *result = wr_op_open_batch(op, worker, worker->batch_rows);
    int64_t *weights = out ? WR_NEW_RAW(&out->arena, int64_t, out->size) : NULL;
    int64_t *instants = out ? WR_NEW_RAW(&out->arena, int64_t, out->size) : NULL;
    if (!weights || !instants) return wr_error_no_memory(worker->err);
    out->weights = weights;
    out->instants = instants;
    while (self->yielded && out->count < out->size) {
        if (!gather(self, out, weights, instants)) return wr_error_no_memory(worker->err);
        if (out->count < out->size) WR_TRY(find_output(self, worker));
    }
    wr_op_close_batch(out);
    return WR_OK;
}

static bool instants_is_waiting(const wr_op *op) {
    return wr_agenda_is_waiting(&((const instants_op *)op)->agenda);
}

const wr_op_class wr_instants_op = {.size = sizeof(instants_op),
                                    .key_count = instants_key_count,
                                    .open = instants_open,
                                    .close = instants_close,
                                    .push = instants_push,
                                    .progress = instants_progress,
                                    .next = instants_next,
                                    .is_waiting = instants_is_waiting};
