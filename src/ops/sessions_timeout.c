// Sessions with a TIMEOUT. Each has a deadline, counted from the first row that came for it. One
// that passes raises the watermark of all keys, which is why these sessions have one lane.
#include "ops/sessions_parts.h"
#include "ops/timeout.h"

bool wr_sessions_set_deadline(wr_sessions *self, uint32_t id, int64_t due_us) {
    const uint32_t deadline = wr_deadlines_add(&self->deadlines, due_us, id);
    wr_session_at(self, id)->deadline = deadline;
    return deadline != 0;
}

void wr_sessions_merge_deadlines(wr_sessions *self, uint32_t into, uint32_t from) {
    const uint32_t own = wr_session_at(self, into)->deadline,
                   other = wr_session_at(self, from)->deadline;
    const bool keeps_own = wr_deadline_at(&self->deadlines, own)->due_us <=
                           wr_deadline_at(&self->deadlines, other)->due_us;
    wr_deadlines_remove(&self->deadlines, keeps_own ? other : own);
    wr_session_at(self, into)->deadline = keeps_own ? own : other;
    wr_deadline_at(&self->deadlines, keeps_own ? own : other)->owner = into;
}

wr_batch *wr_sessions_admit(wr_sessions *self, wr_worker *worker, wr_batch *in) {
    const wr_sessions_spec *spec = self->op.spec;
    uint32_t kept[WR_BATCH_ROWS_MAX];
    const uint32_t count = wr_timeout_judge(&self->op, worker, in, spec->time, self->raised, kept);
    self->new_due_us = wr_add_clamped(worker->now_us, spec->timeout_us);
    return count == in->count ? wr_batch_retain(in)
                              : wr_batch_select(worker->pool, in, kept, count);
}

int64_t wr_sessions_due_us(const wr_op *op) {
    return wr_deadlines_due_us(&((const wr_sessions *)op)->deadlines);
}

wr_status wr_sessions_tick(wr_op *op, wr_worker *worker, int64_t now_us) {
    wr_sessions *self = (wr_sessions *)op;
    for (uint32_t id = wr_deadlines_first(&self->deadlines, now_us); id;) {
        const wr_deadline *deadline = wr_deadline_at(&self->deadlines, id);
        if (deadline->due_us > now_us) break;
        self->raised = WR_MAX(self->raised, wr_session_at(self, deadline->owner)->end);
        id = deadline->later;
    }
    return wr_op_status(worker, wr_sessions_close_until(self, self->raised));
}
