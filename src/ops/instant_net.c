#include "ops/instant_net.h"

#include "ops/agenda.h"

static uint32_t net_key_count(const void *spec) {
    return ((const wr_net_spec *)spec)->key_count;
}

static wr_status net_open(wr_op *op, wr_worker *worker) {
    return wr_agenda_op_open(op, worker, ((const wr_net_spec *)op->spec)->has_begun);
}

static wr_status net_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    if (input > 0 || !((const wr_net_spec *)op->spec)->is_table)
        return wr_agenda_op_push(op, worker, input, in);
    return wr_op_status(worker, wr_agenda_add(&((wr_agenda_op *)op)->agenda, 0, in, NULL));
}

static wr_status net_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    wr_agenda *agenda = &((wr_agenda_op *)op)->agenda;
    return wr_op_status(worker, !wr_agenda_advance(agenda, input, p) ||
                                    wr_agenda_pass(agenda, op, WR_NONE));
}

static wr_status net_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_agenda *agenda = &((wr_agenda_op *)op)->agenda;
    const uint32_t count = (uint32_t)WR_MIN(wr_agenda_due(agenda), worker->batch_rows);
    if (count == 0) return WR_OK;
    *out = wr_agenda_take(agenda, worker->pool, op->output, count);
    return wr_op_status(worker, *out != NULL);
}

static wr_status net_save(wr_op *op, wr_worker *worker, wr_saver *saver) {
    return wr_agenda_op_save(op, worker, net_key_count(op->spec), saver);
}

const wr_op_class wr_net_op = {.size = sizeof(wr_agenda_op),
                               .key_count = net_key_count,
                               .gives_instants = true,
                               .open = net_open,
                               .close = wr_agenda_op_close,
                               .push = net_push,
                               .progress = net_progress,
                               .next = net_next,
                               .save = net_save,
                               .restore_summary = wr_agenda_op_restore_summary,
                               .restore = wr_agenda_op_restore,
                               .is_waiting = wr_agenda_op_is_waiting};
