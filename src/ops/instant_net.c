#include "ops/instant_net.h"

#include "ops/agenda.h"

typedef struct {
    wr_op op;
    wr_agenda agenda;
} net_op;

static uint32_t net_key_count(const void *spec) {
    return ((const wr_net_spec *)spec)->key_count;
}

static wr_status net_open(wr_op *op, wr_worker *worker) {
    wr_agenda *agenda = &((net_op *)op)->agenda;
    if (!wr_agenda_open(agenda, op)) return wr_error_no_memory(worker->err);
    wr_agenda_await_clocks(agenda);
    return WR_OK;
}

static void net_close(wr_op *op) {
    wr_agenda_close(&((net_op *)op)->agenda);
}

static wr_status net_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_agenda *agenda = &((net_op *)op)->agenda;
    const int64_t *instants = ((const wr_net_spec *)op->spec)->is_table ? NULL : in->instants;
    if (input > 0) wr_agenda_read_clock(agenda, in);
    return wr_op_status(worker, input > 0 || wr_agenda_add(agenda, 0, in, instants));
}

static wr_status net_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    wr_agenda *agenda = &((net_op *)op)->agenda;
    return wr_op_status(worker, !wr_agenda_advance(agenda, input, p) ||
                                    wr_agenda_pass(agenda, op, WR_NONE));
}

static wr_status net_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_agenda *agenda = &((net_op *)op)->agenda;
    const uint32_t count = (uint32_t)WR_MIN(wr_agenda_due(agenda), worker->batch_rows);
    if (count == 0) return WR_OK;
    *out = wr_agenda_take(agenda, worker->pool, op->output, count);
    return wr_op_status(worker, *out != NULL);
}

static bool net_is_waiting(const wr_op *op) {
    return wr_agenda_is_waiting(&((const net_op *)op)->agenda);
}

const wr_op_class wr_net_op = {.size = sizeof(net_op),
                               .key_count = net_key_count,
                               .gives_instants = true,
                               .open = net_open,
                               .close = net_close,
                               .push = net_push,
                               .progress = net_progress,
                               .next = net_next,
                               .is_waiting = net_is_waiting};
