#include "expr/extension.h"
#include "ops/over_parts.h"

static uint32_t carried_count(const wr_op *op) {
    return op->output.count - ((const wr_over_spec *)op->spec)->call_count;
}

static uint32_t over_key_count(const void *spec_pointer) {
    const wr_over_spec *spec = spec_pointer;
    return spec->in_place ? 0 : spec->key_count;
}

// ---- Opening

static const wr_over_call_class *class_of(const wr_over_call_spec *call) {
    if (call->function == WR_OVER_AGGREGATE && wr_aggregate_is_stepped(call->call.aggregate))
        return &wr_over_step_class;
    if (call->function == WR_OVER_AGGREGATE)
        return call->call.aggregate->grows || call->call.aggregate->is_reversible
                   ? &wr_over_grow_class
                   : &wr_over_slide_class;
    return call->function < WR_OVER_LAG ? &wr_over_rank_class : &wr_over_value_class;
}

static bool open_callers(wr_over_instance *self) {
    const wr_op *op = &self->op;
    const wr_over_spec *spec = op->spec;
    self->callers = wr_alloc_zeroed(op->budget, spec->call_count * sizeof(wr_over_caller *));
    for (uint32_t i = 0; self->callers && i < spec->call_count; i++) {
        const wr_over_call_spec *call = &spec->calls[i];
        const wr_over_call_class *class = class_of(call);
        wr_over_caller *caller = self->callers[i] = wr_alloc_zeroed(op->budget, class->size);
        if (!caller) return false;
        *caller =
            (wr_over_caller){.class = class,
                             .spec = call,
                             .frame = call->frame == WR_NONE ? NULL : &spec->frames[call->frame],
                             .result = op->output.fields[carried_count(op) + i].type,
                             .heap = self->heap};
        if (!class->open(caller, op->input)) return false;
    }
    return self->callers;
}

static void mark_use(wr_over_instance *self, uint32_t column, uint8_t use) {
    if (column != WR_NONE) self->uses[column] |= use;
}

static bool open_rows(wr_over_instance *self, wr_arena *scratch) {
    const wr_op *op = &self->op;
    const wr_over_spec *spec = op->spec;
    bool *kept = WR_NEW(scratch, bool, op->input.count);
    if (!kept || !(self->uses = wr_alloc_zeroed(op->budget, op->input.count))) return false;
    for (uint32_t i = 0; i < carried_count(op); i++)
        mark_use(self, spec->carried[i], WR_FOR_OUTPUT);
    for (uint32_t key = 0; key < spec->key_count; key++) mark_use(self, key, WR_FOR_ADMITTING);
    mark_use(self, spec->value.column, WR_FOR_ADMITTING);
    mark_use(self, spec->peer_key, WR_FOR_ADMITTING);
    for (uint32_t i = 0; i < spec->call_count; i++) {
        const wr_over_call_spec *call = &spec->calls[i];
        mark_use(self, call->call.filter, WR_FOR_ADMITTING);
        for (uint32_t input = 0; input < call->input_count; input++) {
            const bool is_default = call->function != WR_OVER_AGGREGATE && input > 0;
            mark_use(self, call->call.inputs[input], is_default ? WR_FOR_OUTPUT : WR_FOR_ADMITTING);
        }
    }
    for (uint32_t column = 0; column < op->input.count; column++) {
        if (op->ledger) mark_use(self, column, WR_FOR_RESUMING);
        kept[column] = self->uses[column];
    }
    return wr_row_store_init(&self->rows, op->input, kept, op->ledger ? sizeof self->arrivals : 0,
                             self->heap) &&
           wr_row_store_track(&self->rows, op->ledger);
}

static wr_status over_open(wr_op *op, wr_worker *worker) {
    wr_over_instance *self = (wr_over_instance *)op;
    wr_arena scratch = {.pool = worker->pool};
    self->watched_from = INT64_MAX;
    const bool ok = (self->heap = wr_heap_create(op->budget)) && open_callers(self) &&
                    open_rows(self, &scratch) && wr_reorder_open(&self->reorder, op, self->heap);
    wr_arena_clear(&scratch);
    return wr_op_status(
        worker, ok && wr_over_partitions_open(&self->partitions, op, self->heap, self->callers));
}

static void over_close(wr_op *op) {
    wr_over_instance *self = (wr_over_instance *)op;
    const wr_over_spec *spec = op->spec;
    WR_ARRAY_FREE(op->budget, &self->found);
    wr_over_shelf_destroy(&self->shelf);
    wr_over_partitions_close(&self->partitions);
    wr_reorder_close(&self->reorder);
    wr_spent_rows_destroy(&self->spent, &self->rows);
    wr_row_store_destroy(&self->rows);
    wr_free(op->budget, self->uses, op->input.count);
    for (uint32_t i = 0; self->callers && i < spec->call_count && self->callers[i]; i++) {
        wr_over_caller *caller = self->callers[i];
        if (caller->class->close) caller->class->close(caller);
        wr_free(op->budget, caller, caller->class->size);
    }
    wr_free(op->budget, self->callers, spec->call_count * sizeof(wr_over_caller *));
    wr_heap_destroy(self->heap);
}

// ---- Rows

wr_vector *wr_over_gather(wr_over_instance *self, uint8_t use, const uint32_t *ids, uint32_t count,
                          wr_arena *arena) {
    wr_vector *columns = WR_NEW_RAW(arena, wr_vector, self->op.input.count);
    for (uint32_t field = 0; columns && field < self->rows.fields.count; field++) {
        const uint32_t column = self->rows.fields.items[field].column;
        if (self->uses[column] & use &&
            !wr_row_store_gather(&self->rows, field, ids, count, use != WR_FOR_OUTPUT, arena,
                                 &columns[column]))
            return NULL;
    }
    return columns;
}

// Fills in the results of `out`, and refuses the rows in which one fails.
static bool answer(wr_over_instance *self, wr_worker *worker, const wr_over_finals *finals,
                   const wr_vector *columns, wr_batch *out, wr_arena *scratch) {
    wr_failures failures = {0};
    const wr_over_request request = {.rows = {.columns = columns, .scratch = scratch},
                                     .arena = &out->arena,
                                     .failures = &failures};
    return wr_over_answer(&self->partitions, finals, request,
                          out->columns + carried_count(&self->op)) &&
           wr_op_refuse_failures(worker, &failures, out, self->op.output, out);
}

static bool emit(wr_over_instance *self, wr_worker *worker, wr_batch **result, wr_arena *scratch) {
    const wr_over_spec *spec = self->op.spec;
    wr_over_finals *finals = WR_NEW_RAW(scratch, wr_over_finals, 1);
    if (!finals) return false;
    wr_over_take_ready(&self->partitions, worker->batch_rows, finals);
    const uint32_t count = finals->count;
    wr_batch *out = *result = wr_batch_create(worker->pool, count, self->op.output.count);
    const wr_vector *columns =
        out ? wr_over_gather(self, WR_FOR_OUTPUT, finals->ids, count, &out->arena) : NULL;
    if (!columns) return false;
    for (uint32_t i = 0; i < carried_count(&self->op); i++)
        out->columns[i] = columns[spec->carried[i]];
    out->instants = wr_arena_copy(&out->arena, finals->instants, count * sizeof(int64_t));
    return out->instants && wr_spent_rows_add(&self->spent, &self->rows, finals->ids, count) &&
           answer(self, worker, finals, columns, out, scratch);
}

static bool pass_in_place(wr_over_instance *self, wr_worker *worker, wr_batch *in,
                          wr_arena *scratch) {
    wr_batch *out = self->op.ready =
        wr_batch_gather(worker->pool, in, in->rows, in->count, self->op.output.count);
    wr_over_finals *finals = WR_NEW_RAW(scratch, wr_over_finals, 1);
    const int64_t *instants = WR_NEW(scratch, int64_t, in->count);
    if (!out || !finals || !instants) return false;
    const wr_over_arrivals arrivals = {in->count, wr_all_rows, instants, out->columns,
                                       .horizon = INT64_MIN};
    if (!wr_over_admit(&self->partitions, &arrivals, scratch)) return false;
    wr_over_take_ready(&self->partitions, in->count, finals);
    return answer(self, worker, finals, out->columns, out, scratch);
}

static bool keep(wr_over_instance *self, const wr_batch *in, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_spent_rows_sweep(&self->spent, &self->rows);
    if (!wr_row_store_add(&self->rows, in->columns, in->rows, in->count, ids)) return false;
    for (uint32_t i = 0; self->op.ledger && i < in->count; i++)
        *(int64_t *)wr_row_store_header(&self->rows, ids[i]) = self->arrivals++;
    return wr_reorder_add(&self->reorder, in, ids, scratch->pool) &&
           (!wr_over_expects_rows(self->op.spec) ||
            wr_over_expect(&self->partitions, in, true, scratch));
}

static wr_status over_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    wr_over_instance *self = (wr_over_instance *)op;
    const wr_over_spec *spec = op->spec;
    if (!in->count) return WR_OK;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok =
        spec->in_place ? pass_in_place(self, worker, in, &scratch) : keep(self, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// Makes rows ready, unless all that is released has been dealt with.
static bool work(wr_over_instance *self, wr_worker *worker, wr_arena *scratch) {
    const wr_over_spec *spec = self->op.spec;
    wr_reorder *reorder = &self->reorder;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    int64_t majors[WR_BATCH_ROWS_MAX];
    while (!self->partitions.ready.count) {
        const bool drained = !wr_reorder_released(reorder);
        wr_over_progress progress = {wr_reorder_horizon(reorder), WR_NO_WATERMARK,
                                     drained && reorder->ended};
        if (spec->closing != WR_NONE && spec->closing == spec->major.column) {
            progress.closing = progress.horizon;
        } else if (spec->closing != WR_NONE && drained) {
            progress.closing = wr_reorder_watermark(reorder, spec->closing);
        }
        if (!wr_over_advance(&self->partitions, progress)) return false;
        if (self->partitions.ready.count) return true;
        if (drained && !self->completing && !self->key_watermarks) return true;
        if (drained) {
            if (!wr_over_finish_punctuation(self, worker)) return false;
            continue;
        }

        const uint32_t count = wr_reorder_take(reorder, WR_BATCH_ROWS_MAX, ids, majors);
        for (uint32_t i = 0; self->op.ledger && i < count; i++)
            wr_store_unsave(&self->rows.records, ids[i]);
        const wr_over_arrivals arrivals = {
            count,
            ids,
            majors,
            wr_over_gather(self, WR_FOR_ADMITTING, ids, count, scratch),
            wr_reorder_horizon(reorder),
            .are_last = self->completing};
        if (!arrivals.columns || !wr_over_admit(&self->partitions, &arrivals, scratch))
            return false;
        wr_arena_clear(scratch);
    }
    return true;
}

static wr_status over_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    wr_over_instance *self = (wr_over_instance *)op;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = work(self, worker, &scratch) &&
                    (!self->partitions.ready.count || emit(self, worker, out, &scratch));
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// ---- Progress

static bool promise_watermarks(wr_over_instance *self) {
    const wr_over_spec *spec = self->op.spec;
    for (uint32_t i = 0; i < carried_count(&self->op); i++) {
        if (!spec->passes_watermark[i]) continue;
        const uint32_t column = spec->carried[i];
        int64_t watermark = wr_reorder_watermark(&self->reorder, column);
        if (column == spec->major.column && column != spec->closing)
            watermark = wr_subtract_clamped(watermark, wr_over_delay(&self->partitions));
        if (!wr_op_promise_watermark(&self->op, i, watermark)) return false;
    }
    return true;
}

static wr_status over_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    wr_over_instance *self = (wr_over_instance *)op;
    return wr_op_status(worker, wr_reorder_progress(&self->reorder, p) &&
                                    (p->kind == WR_PROGRESS_END ? wr_op_promise(op, *p)
                                                                : promise_watermarks(self)));
}

static bool over_is_waiting(const wr_op *op) {
    const wr_over_instance *self = (const wr_over_instance *)op;
    return wr_reorder_is_waiting(&self->reorder) || self->partitions.watches.count ||
           (self->partitions.waiting && wr_timers_first(&self->partitions.endings));
}

static wr_status over_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_over_instance *self = (wr_over_instance *)op;
    if (wr_over_is_punctuated(op->spec))
        return wr_op_status(worker, wr_over_evict_at_once(self, worker, keys, evicted));
    wr_over_partitions *partitions = &self->partitions;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    return wr_op_status(worker, wr_op_find_keys(worker, &partitions->table, keys, ids, evicted) &&
                                    wr_over_evict(partitions, ids, *evicted));
}

#define OVER_FUNCTIONS                                                                             \
    .size = sizeof(wr_over_instance), .key_count = over_key_count, .open = over_open,              \
    .close = over_close, .push = over_push, .progress = over_progress, .next = over_next,          \
    .punctuate = wr_over_punctuate, .is_waiting = over_is_waiting, .save = wr_over_save,           \
    .restore_summary = wr_over_restore_summary, .restore = wr_over_restore,                        \
    .restored = wr_over_restored

const wr_op_class wr_over_op = {OVER_FUNCTIONS};
const wr_op_class wr_evicting_over_op = {OVER_FUNCTIONS, .evict = over_evict};
