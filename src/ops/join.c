// What a join yields, and when. It works in steps that each queue a bounded number of rows.
#include "ops/join_parts.h"

// A long search that finds nothing yields an empty batch, so that it can be cancelled.
enum { STEPS_BETWEEN_YIELDS = 256 };

static uint32_t join_key_count(const void *spec) {
    return ((const wr_join_spec *)spec)->key_count;
}

static wr_status join_open(wr_op *op, wr_worker *worker) {
    return wr_op_status(worker, wr_join_open((wr_joiner *)op));
}

static void join_close(wr_op *op) {
    wr_join_close((wr_joiner *)op);
}

// ---- Queueing rows

static void queue_row(wr_join_queue *queue, uint32_t slot, uint32_t id, int64_t weight, bool mark) {
    queue->slots[queue->count] = slot;
    queue->ids[queue->count] = id;
    queue->weights[queue->count] = weight;
    queue->marks[queue->count++] = mark;
}

// What a row of a preserved side gives by itself, when it has a match and when it has none.
static void queue_outcome(wr_joiner *self, uint32_t slot, uint32_t id, bool matched,
                          int64_t weight) {
    const wr_join_form form = self->spec->form;
    if (form == WR_JOIN_MARK || matched == (form == WR_JOIN_SEMI))
        queue_row(&self->queue, slot, id, weight, matched);
}

static int64_t pushed_weight(wr_joiner *self, uint32_t slot) {
    return wr_join_probing(self)->is_bag ? self->probe.weights[slot] : 1;
}

static int64_t stored_weight(wr_joiner *self, const wr_join_row *row) {
    return wr_join_probed(self)->is_bag ? row->weight : 1;
}

// A stored row has got its first match, or lost its last.
static void change_outcome(wr_joiner *self, uint32_t id, wr_join_row *row) {
    const int64_t weight = stored_weight(self, row);
    if (self->eager) queue_outcome(self, WR_NONE, id, row->matched, -weight);
    row->matched = !row->matched;
    queue_outcome(self, WR_NONE, id, row->matched, weight);
}

// Queues the outcomes of the batch's rows before `end`, which have found all their matches.
static void conclude_rows(wr_joiner *self, uint32_t end) {
    wr_join_probe *probe = &self->probe;
    const wr_batch *batch = probe->batch;
    for (; probe->concluded < batch->count && batch->rows[probe->concluded] < end;
         probe->concluded++) {
        const uint32_t slot = batch->rows[probe->concluded];
        const bool matched = probe->matches[slot] != 0;
        if (pushed_weight(self, slot) && (matched || self->eager || !wr_join_stays(self, slot)))
            queue_outcome(self, slot, 0, matched, pushed_weight(self, slot));
    }
}

// ---- Steps

static void forget_failure(wr_joiner *self, wr_join_row *row) {
    if (!self->blames_left || !row->failure) return;
    wr_heap_free(self->heap, row->failure);
    row->failure = 0;
}

static bool match_stored_row(wr_joiner *self, uint32_t id, int64_t weight) {
    wr_join_side *side = wr_join_probed(self);
    if (wr_join_probing(self)->spec->changes && (wr_join_row_at(side, id)->matches += weight) == 0)
        return WR_ARRAY_PUSH(self->op.budget, &self->unmatched, id);
    if (wr_join_row_of(side, id)->matched) return true;
    wr_join_row *row = wr_join_row_at(side, id);
    change_outcome(self, id, row);
    if (!self->first_match) return true;
    forget_failure(self, row);
    wr_join_settle(self, id);
    return true;
}

static wr_status take_pair(wr_joiner *self, wr_worker *worker, uint32_t slot, uint32_t id) {
    const wr_join_side *side = wr_join_probed(self);
    const wr_join_row *row = wr_join_row_of(side, id);
    const int64_t weight = pushed_weight(self, slot);
    if (self->pairs_up && wr_join_probing(self)->preserved) conclude_rows(self, slot);
    self->probe.matches[slot] += side->counts_once ? 1 : stored_weight(self, row);
    if (side->preserved && !match_stored_row(self, id, weight))
        return wr_error_no_memory(worker->err);
    if (!self->pairs_up) return WR_OK;
    int64_t product;
    if (__builtin_mul_overflow(weight, stored_weight(self, row), &product))
        return WR_FAIL(worker->err, WR_FAILED, "a join makes more than 2^63 copies of one row");
    queue_row(&self->queue, slot, id, product, true);
    return WR_OK;
}

static wr_status probe_step(wr_joiner *self, wr_worker *worker) {
    wr_join_pairs pairs;
    wr_join_find_pairs(self, &pairs);
    if (!wr_join_test_pairs(self, worker, &pairs)) return wr_error_no_memory(worker->err);
    if (self->spec->form == WR_JOIN_INNER && !self->eager) {
        memcpy(self->queue.slots, pairs.slots, pairs.count * sizeof *pairs.slots);
        memcpy(self->queue.ids, pairs.ids, pairs.count * sizeof *pairs.ids);
        self->queue.count = pairs.count;
    } else {
        for (uint32_t i = 0; i < pairs.count; i++)
            WR_TRY(take_pair(self, worker, pairs.slots[i], pairs.ids[i]));
    }
    if (wr_join_has_pairs(&self->probe)) return WR_OK;
    if (wr_join_probing(self)->preserved) conclude_rows(self, WR_NONE);
    self->phase = WR_JOIN_UNMATCHING;
    return WR_OK;
}

// This waits for the end of the batch, so that replacing a match does not pad the row in between.
static void unmatch_step(wr_joiner *self) {
    for (uint32_t i = 0; i < WR_BATCH_ROWS_MAX && self->unmatched.count; i++) {
        const uint32_t id = self->unmatched.items[--self->unmatched.count];
        wr_join_row *row = wr_join_row_at(wr_join_probed(self), id);
        if (row->matched && row->matches == 0) change_outcome(self, id, row);
    }
    if (self->unmatched.count == 0) self->phase = WR_JOIN_STORING;
}

static void start_expiring(wr_joiner *self) {
    wr_arena_clear(&self->probe.arena);
    self->probe.batch = NULL;
    self->phase = WR_JOIN_EXPIRING;
}

static bool expire_unmatched_row(wr_joiner *self, wr_worker *worker, uint32_t id,
                                 wr_join_row *row) {
    if (!self->blames_left || !row->failure) {
        if (!self->eager) queue_outcome(self, WR_NONE, id, false, 1);
        return true;
    }
    if (self->eager) queue_outcome(self, WR_NONE, id, false, -1);
    const char *message = wr_heap_read(self->heap, row->failure);
    const bool ok = wr_join_refuse(self, worker, WR_NONE, id, message);
    forget_failure(self, row);
    return ok;
}

static bool expire_step(wr_joiner *self, wr_worker *worker) {
    self->probe.input = self->sides[0].timers.fired.count != 0;
    wr_join_side *side = wr_join_probed(self);
    wr_timer_list *fired = &side->timers.fired;
    if (fired->count == 0 || self->stopped) {
        self->phase = WR_JOIN_IDLE;
        return true;
    }
    const size_t end = WR_MIN(fired->count, side->expired + WR_BATCH_ROWS_MAX);
    wr_join_prefetch_expiring(self, fired->items + side->expired, (uint32_t)(end - side->expired));
    while (side->expired < end && !self->stopped) {
        const uint64_t payload = fired->items[side->expired++].payload;
        const uint32_t id = (uint32_t)payload;
        if (side->has_stale_timers &&
            (!wr_join_row_of(side, id)->has_timer || wr_join_timer(side, 0, id).payload != payload))
            continue;
        wr_join_row *row = wr_join_row_at(side, id);
        if (side->preserved && row->live && !row->matched &&
            !expire_unmatched_row(self, worker, id, row))
            return false;
        row->has_timer = false;
        wr_join_retire(self, id);
    }
    if (side->expired == fired->count) side->expired = fired->count = 0;
    return true;
}

static wr_status step(wr_joiner *self, wr_worker *worker) {
    bool ok = true;
    switch (self->phase) {
    case WR_JOIN_PROBING: WR_TRY(probe_step(self, worker)); break;
    case WR_JOIN_UNMATCHING: unmatch_step(self); break;
    case WR_JOIN_STORING:
        ok = wr_join_store(self);
        start_expiring(self);
        break;
    case WR_JOIN_EXPIRING: ok = expire_step(self, worker); break;
    case WR_JOIN_IDLE: break;
    }
    return wr_op_status(worker, ok);
}

// ---- The interface

static wr_status join_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    wr_joiner *self = (wr_joiner *)op;
    wr_join_probe *probe = &self->probe;
    if (self->stopped) return WR_OK;
    probe->batch = in;
    probe->input = self->last_pushed = input;
    self->paces[input].rows += in->count;
    probe->arena.pool = worker->pool;
    probe->failures = NULL;
    probe->concluded = 0;
    if (!wr_join_admit(self, worker)) return wr_error_no_memory(worker->err);
    wr_join_start_probing(self);
    self->phase = WR_JOIN_PROBING;
    return WR_OK;
}

static wr_status join_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    wr_joiner *self = (wr_joiner *)op;
    if (self->stopped) return WR_OK;
    if (!wr_join_advance(self, input, p) || !wr_join_meet_progress(self, worker, input, p))
        return wr_error_no_memory(worker->err);
    start_expiring(self);
    return WR_OK;
}

static wr_status join_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    wr_joiner *self = (wr_joiner *)op;
    if (self->stopped) return WR_OK;
    if (!wr_join_take_patterns(self, worker, input, patterns))
        return wr_error_no_memory(worker->err);
    start_expiring(self);
    return WR_OK;
}

static wr_status join_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_joiner *self = (wr_joiner *)op;
    if (self->stopped) return WR_OK;
    if (!wr_join_evict(self, worker, keys, evicted)) return wr_error_no_memory(worker->err);
    start_expiring(self);
    return WR_OK;
}

static wr_status join_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_joiner *self = (wr_joiner *)op;
    for (int steps = 0; self->queue.count == 0 && steps < STEPS_BETWEEN_YIELDS; steps++) {
        wr_join_release_retired(self);
        if (self->phase == WR_JOIN_IDLE) return WR_OK;
        WR_TRY(step(self, worker));
    }
    *out = wr_join_write(self, worker);
    return wr_op_status(worker, *out);
}

static bool join_is_waiting(const wr_op *op) {
    const wr_joiner *self = (const wr_joiner *)op;
    return !self->eager && ((self->sides[0].preserved && self->sides[0].timers.count) ||
                            (self->sides[1].preserved && self->sides[1].timers.count));
}

const wr_op_class wr_join_op = {.size = sizeof(wr_joiner),
                                .key_count = join_key_count,
                                .open = join_open,
                                .close = join_close,
                                .push = join_push,
                                .progress = join_progress,
                                .punctuate = join_punctuate,
                                .evict = join_evict,
                                .next = join_next,
                                .save = wr_join_save,
                                .restore = wr_join_restore,
                                .restored = wr_join_restored,
                                .is_waiting = join_is_waiting,
                                .lagging_input = wr_join_lagging_input};
