#include "ops/over.h"

#include "ops/over_partitions.h"
#include "ops/over_reorder.h"
#include "state/spent_rows.h"

// How a column of the input is used, as flags.
enum { FOR_ADMITTING = 1, FOR_OUTPUT = 2 };

typedef struct {
    wr_op op;
    wr_heap *heap;
    wr_over_caller **callers;
    uint8_t *uses;
    wr_row_store rows;
    wr_spent_rows spent;
    wr_reorder reorder;
    wr_over_partitions partitions;
} over_op;

static uint32_t carried_count(const wr_op *op) {
    return op->output.count - ((const wr_over_spec *)op->spec)->call_count;
}

static uint32_t over_key_count(const void *spec_pointer) {
    const wr_over_spec *spec = spec_pointer;
    return spec->in_place ? 0 : spec->key_count;
}

// ---- Opening

static const wr_over_call_class *class_of(const wr_over_call_spec *call) {
    if (call->function == WR_OVER_AGGREGATE)
        return call->call.aggregate->grows || call->call.aggregate->is_reversible
                   ? &wr_over_grow_class
                   : &wr_over_slide_class;
    return call->function < WR_OVER_LAG ? &wr_over_rank_class : &wr_over_value_class;
}

static bool open_callers(over_op *self) {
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

static void mark_use(over_op *self, uint32_t column, uint8_t use) {
    if (column != WR_NONE) self->uses[column] |= use;
}

static bool open_rows(over_op *self, wr_arena *scratch) {
    const wr_op *op = &self->op;
    const wr_over_spec *spec = op->spec;
    bool *kept = WR_NEW(scratch, bool, op->input.count);
    if (!kept || !(self->uses = wr_alloc_zeroed(op->budget, op->input.count))) return false;
    for (uint32_t i = 0; i < carried_count(op); i++) mark_use(self, spec->carried[i], FOR_OUTPUT);
    for (uint32_t key = 0; key < spec->key_count; key++) mark_use(self, key, FOR_ADMITTING);
    mark_use(self, spec->value.column, FOR_ADMITTING);
    mark_use(self, spec->peer_key, FOR_ADMITTING);
    for (uint32_t i = 0; i < spec->call_count; i++) {
        const wr_over_call_spec *call = &spec->calls[i];
        mark_use(self, call->call.filter, FOR_ADMITTING);
        for (uint32_t input = 0; input < call->input_count; input++) {
            const bool is_default = call->function != WR_OVER_AGGREGATE && input > 0;
            mark_use(self, call->call.inputs[input], is_default ? FOR_OUTPUT : FOR_ADMITTING);
        }
    }
    for (uint32_t column = 0; column < op->input.count; column++) kept[column] = self->uses[column];
    return wr_row_store_init(&self->rows, op->input, kept, 0, self->heap);
}

static wr_status over_open(wr_op *op, wr_worker *worker) {
    over_op *self = (over_op *)op;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = (self->heap = wr_heap_create(op->budget)) && open_callers(self) &&
                    open_rows(self, &scratch) && wr_reorder_open(&self->reorder, op, self->heap);
    wr_arena_clear(&scratch);
    if (ok) wr_over_partitions_open(&self->partitions, op, self->heap, self->callers);
    return wr_op_status(worker, ok);
}

static void over_close(wr_op *op) {
    over_op *self = (over_op *)op;
    const wr_over_spec *spec = op->spec;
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

// The columns of the input that have this use. The others are left unset.
static wr_vector *gather(over_op *self, uint8_t use, const uint32_t *ids, uint32_t count,
                         wr_arena *arena) {
    wr_vector *columns = WR_NEW_RAW(arena, wr_vector, self->op.input.count);
    for (uint32_t field = 0; columns && field < self->rows.fields.count; field++) {
        const uint32_t column = self->rows.fields.items[field].column;
        if (self->uses[column] & use &&
            !wr_row_store_gather(&self->rows, field, ids, count, use == FOR_ADMITTING, arena,
                                 &columns[column]))
            return NULL;
    }
    return columns;
}

// Fills in the results of `out`, and refuses the rows in which one fails.
static bool answer(over_op *self, wr_worker *worker, const wr_over_finals *finals,
                   const wr_vector *columns, wr_batch *out, wr_arena *scratch) {
    wr_failures failures = {0};
    const wr_over_request request = {.rows = {.columns = columns, .scratch = scratch},
                                     .arena = &out->arena,
                                     .failures = &failures};
    return wr_over_answer(&self->partitions, finals, request,
                          out->columns + carried_count(&self->op)) &&
           wr_op_refuse_failures(worker, &failures, out, self->op.output, out);
}

static bool emit(over_op *self, wr_worker *worker, wr_batch **result, wr_arena *scratch) {
    const wr_over_spec *spec = self->op.spec;
    wr_over_finals *finals = WR_NEW_RAW(scratch, wr_over_finals, 1);
    if (!finals) return false;
    wr_over_take_ready(&self->partitions, worker->batch_rows, finals);
    const uint32_t count = finals->count;
    wr_batch *out = *result = wr_batch_create(worker->pool, count, self->op.output.count);
    const wr_vector *columns =
        out ? gather(self, FOR_OUTPUT, finals->ids, count, &out->arena) : NULL;
    if (!columns) return false;
    for (uint32_t i = 0; i < carried_count(&self->op); i++)
        out->columns[i] = columns[spec->carried[i]];
    out->instants = wr_arena_copy(&out->arena, finals->instants, count * sizeof(int64_t));
    return out->instants && wr_spent_rows_add(&self->spent, &self->rows, finals->ids, count) &&
           answer(self, worker, finals, columns, out, scratch);
}

static bool pass_in_place(over_op *self, wr_worker *worker, wr_batch *in, wr_arena *scratch) {
    wr_batch *out = self->op.ready =
        wr_batch_gather(worker->pool, in, in->rows, in->count, self->op.output.count);
    wr_over_finals *finals = WR_NEW_RAW(scratch, wr_over_finals, 1);
    const int64_t *instants = WR_NEW(scratch, int64_t, in->count);
    if (!out || !finals || !instants) return false;
    const wr_over_arrivals arrivals = {in->count, wr_all_rows, instants, out->columns, INT64_MIN};
    if (!wr_over_admit(&self->partitions, &arrivals, scratch)) return false;
    wr_over_take_ready(&self->partitions, in->count, finals);
    return answer(self, worker, finals, out->columns, out, scratch);
}

static bool keep(over_op *self, const wr_batch *in, wr_arena *scratch) {
    uint32_t ids[WR_BATCH_ROWS_MAX];
    wr_spent_rows_sweep(&self->spent, &self->rows);
    return wr_row_store_add(&self->rows, in->columns, in->rows, in->count, ids) &&
           wr_reorder_add(&self->reorder, in, ids) &&
           (!wr_over_expects_rows(self->op.spec) || wr_over_expect(&self->partitions, in, scratch));
}

static wr_status over_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    over_op *self = (over_op *)op;
    const wr_over_spec *spec = op->spec;
    if (!in->count) return WR_OK;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok =
        spec->in_place ? pass_in_place(self, worker, in, &scratch) : keep(self, in, &scratch);
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// Makes rows ready, unless all that is released has been dealt with.
static bool work(over_op *self, wr_arena *scratch) {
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
        if (drained || self->partitions.ready.count) return true;

        const uint32_t count = wr_reorder_take(reorder, WR_BATCH_ROWS_MAX, ids, majors);
        const wr_over_arrivals arrivals = {count, ids, majors,
                                           gather(self, FOR_ADMITTING, ids, count, scratch),
                                           wr_reorder_horizon(reorder)};
        if (!arrivals.columns || !wr_over_admit(&self->partitions, &arrivals, scratch))
            return false;
        wr_arena_clear(scratch);
    }
    return true;
}

static wr_status over_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    over_op *self = (over_op *)op;
    wr_arena scratch = {.pool = worker->pool};
    const bool ok = work(self, &scratch) &&
                    (!self->partitions.ready.count || emit(self, worker, out, &scratch));
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// ---- Progress

static bool promise_watermarks(over_op *self) {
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
    over_op *self = (over_op *)op;
    return wr_op_status(worker, wr_reorder_progress(&self->reorder, p) &&
                                    (p->kind == WR_PROGRESS_END ? wr_op_promise(op, *p)
                                                                : promise_watermarks(self)));
}

static bool over_is_waiting(const wr_op *op) {
    const over_op *self = (const over_op *)op;
    return self->reorder.waiting.count || self->partitions.watches.count ||
           (self->partitions.waiting && wr_timers_first(&self->partitions.endings));
}

static wr_status over_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_over_partitions *partitions = &((over_op *)op)->partitions;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    return wr_op_status(worker, wr_op_find_keys(worker, &partitions->table, keys, ids, evicted) &&
                                    wr_over_evict(partitions, ids, *evicted));
}

#define OVER_FUNCTIONS                                                                             \
    .size = sizeof(over_op), .key_count = over_key_count, .open = over_open, .close = over_close,  \
    .push = over_push, .progress = over_progress, .next = over_next, .is_waiting = over_is_waiting

const wr_op_class wr_over_op = {OVER_FUNCTIONS};
const wr_op_class wr_evicting_over_op = {OVER_FUNCTIONS, .evict = over_evict};
