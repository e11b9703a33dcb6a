#include "ops/agenda.h"
#include "ops/observe.h"

typedef struct {
    wr_agenda_op base;
    uint64_t given; // copies of the first change that is due
} changes_op;

bool wr_observe_add(const wr_op *op, const char *row, int64_t instant, wr_batch *out) {
    wr_vector *time = &out->columns[op->input.count];
    time->i64[out->count] = instant;
    out->instants = time->i64;
    return wr_row_decode(row, out->columns, op->input.count, out->count++, out->size, &out->arena);
}

static uint32_t changes_key_count(const void *spec) {
    return ((const wr_observe_changes_spec *)spec)->key_count;
}

static wr_status changes_open(wr_op *op, wr_worker *worker) {
    return wr_agenda_op_open(op, worker, ((const wr_observe_changes_spec *)op->spec)->has_begun);
}

static wr_status changes_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                  const wr_progress *p) {
    wr_agenda *agenda = &((wr_agenda_op *)op)->agenda;
    return wr_op_status(worker, !wr_agenda_advance(agenda, input, p) ||
                                    wr_agenda_pass(agenda, op, op->input.count));
}

// The first change of which a copy is still to be given, or NULL.
static const wr_agenda_item *find_wanted(changes_op *self) {
    const wr_observe_changes_spec *spec = self->base.op.spec;
    for (; wr_agenda_due(&self->base.agenda);
         wr_agenda_drop_first(&self->base.agenda), self->given = 0) {
        const wr_agenda_item *change = wr_agenda_change(&self->base.agenda, 0);
        const uint64_t weight = (uint64_t)change->weight;
        if (change->weight < 0 ? spec->losses && self->given < 0 - weight
                               : spec->gains && self->given < weight)
            return change;
    }
    return NULL;
}

static wr_status changes_next(wr_op *op, wr_worker *worker, wr_batch **result) {
    changes_op *self = (changes_op *)op;
    const wr_observe_changes_spec *spec = op->spec;
    const wr_agenda_item *change = find_wanted(self);
    if (!change) return WR_OK;
    wr_batch *out = *result = wr_op_open_batch(op, worker, worker->batch_rows);
    if (!out) return wr_error_no_memory(worker->err);
    const wr_text signs[] = {wr_text_of(WR_STR("+")), wr_text_of(WR_STR("-"))};
    for (; change && out->count < out->size; change = find_wanted(self)) {
        if (spec->gains && spec->losses)
            out->columns[out->column_count - 1].texts[out->count] = signs[change->weight < 0];
        if (!wr_observe_add(op, change->row, wr_agenda_instant(&self->base.agenda, 0), out))
            return wr_error_no_memory(worker->err);
        self->given++;
    }
    wr_op_close_batch(out);
    return WR_OK;
}

static wr_status changes_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    return wr_agenda_op_save(op, worker, changes_key_count(op->spec), saver);
}

const wr_op_class wr_observe_changes_op = {.size = sizeof(changes_op),
                                           .key_count = changes_key_count,
                                           .open = changes_open,
                                           .close = wr_agenda_op_close,
                                           .push = wr_agenda_op_push,
                                           .progress = changes_progress,
                                           .next = changes_next,
                                           .save = changes_save,
                                           .restore_summary = wr_agenda_op_restore_summary,
                                           .restore = wr_agenda_op_restore,
                                           .is_waiting = wr_agenda_op_is_waiting};
