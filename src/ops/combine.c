#include "ops/combine.h"

#include "ops/aggregator.h"

enum {
    GROUPS_MAX = 16384,      // so that the table stays in a core's own cache
    ROWS_WORTH_IT = 16,      // fewer go straight through
    ROWS_TO_JUDGE = 1024,    // fewer say nothing about the keys
    LEAST_REDUCTION = 3,     // below this, combining costs more than it saves
    PAUSE_FOR_EACH_ROW = 64, // rows passed on untouched for each that did not combine well
};

typedef struct {
    wr_op op;
    wr_aggregator aggregator;
    wr_field *key_fields; // the keys, and with windows the slice's start
    wr_key_layout keys;
    wr_table groups;
    uint64_t rows; // in the table
    uint64_t rows_to_pass;
    bool flushing;
    uint32_t flushed;
} combine_op;

bool wr_combine_applies(const wr_aggregate_spec *spec) {
    for (uint32_t i = 0; i < spec->grouping.call_count; i++) {
        if (spec->grouping.calls[i].aggregate->uses_heap) return false; // it could not travel
    }
    return !spec->windows || spec->windows->kind != WR_WINDOW_PER_ROW; // which counts its rows
}

static size_t key_fields_size(const wr_aggregate_spec *spec) {
    return (spec->grouping.key_count + 1) * sizeof(wr_field);
}

static wr_status combine_open(wr_op *op, wr_worker *worker) {
    combine_op *self = (combine_op *)op;
    const wr_aggregate_spec *spec = op->spec;
    uint32_t count = spec->grouping.key_count;
    self->key_fields = wr_alloc(op->budget, key_fields_size(spec));
    if (!self->key_fields || !wr_aggregator_open(&self->aggregator, op, &spec->grouping))
        return wr_error_no_memory(worker->err);
    for (uint32_t i = 0; i < count; i++) self->key_fields[i] = op->input.fields[i];
    if (spec->windows) self->key_fields[count++] = op->input.fields[spec->time];
    self->keys = wr_key_layout_of((wr_schema){self->key_fields, count});
    wr_table_init(&self->groups, &self->keys, self->aggregator.state_size, self->aggregator.heap,
                  op->budget);
    return WR_OK;
}

static void combine_close(wr_op *op) {
    combine_op *self = (combine_op *)op;
    wr_table_destroy(&self->groups);
    wr_aggregator_close(&self->aggregator);
    wr_free(op->budget, self->key_fields, key_fields_size(op->spec));
}

static bool add_rows(combine_op *self, const wr_batch *in, wr_arena *scratch) {
    const wr_aggregate_spec *spec = self->op.spec;
    const uint32_t key_count = spec->grouping.key_count;
    wr_vector *columns = WR_NEW_RAW(scratch, wr_vector, key_count + 1);
    if (!columns) return false;
    memcpy(columns, in->columns, key_count * sizeof *columns);
    int64_t starts[WR_BATCH_ROWS_MAX];
    if (spec->windows) {
        wr_aggregate_slice_starts(spec, in, starts);
        // From the order of live rows to their slots; going backward overwrites nothing unread.
        for (uint32_t i = in->count; in->count < in->size && i--;) starts[in->rows[i]] = starts[i];
        columns[key_count] = (wr_vector){.type = self->key_fields[key_count].type, .i64 = starts};
    }
    wr_keys keys;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    if (!wr_keys_build(&self->keys, columns, in->rows, in->count, scratch, &keys) ||
        !wr_table_find_or_add(&self->groups, keys, wr_all_rows, in->count, ids))
        return false;
    char *states[WR_BATCH_ROWS_MAX];
    wr_table_values(&self->groups, ids, wr_all_rows, in->count, states);
    return wr_aggregator_update(&self->aggregator, states, in, scratch);
}

static wr_status combine_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    combine_op *self = (combine_op *)op;
    if (self->rows_to_pass || (self->rows == 0 && in->count < ROWS_WORTH_IT)) {
        self->rows_to_pass -= WR_MIN(self->rows_to_pass, in->count);
        return wr_op_status(worker, wr_op_pass(op, worker, in, in->rows, in->count));
    }
    wr_arena scratch = {.pool = worker->pool};
    bool ok = add_rows(self, in, &scratch);
    wr_arena_clear(&scratch);
    self->rows += in->count;
    self->flushing = self->groups.entries.count >= GROUPS_MAX;
    return wr_op_status(worker, ok);
}

static wr_status combine_tick(wr_op *op, wr_worker *worker, int64_t now_us) {
    (void)worker, (void)now_us;
    combine_op *self = (combine_op *)op;
    self->flushing = self->rows > 0;
    return WR_OK;
}

// Only the keys and the time are set: the states stand in for the other columns.
static bool fill_batch(combine_op *self, wr_batch *out) {
    const wr_aggregate_spec *spec = self->op.spec;
    const uint32_t key_count = spec->grouping.key_count;
    const size_t state_size = self->aggregator.state_size;
    wr_vector *keys = WR_NEW(&out->arena, wr_vector, key_count + 1);
    char *partials = wr_arena_alloc(&out->arena, out->size * state_size);
    if (!keys || !partials) return false;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    for (uint32_t i = 0; i < out->size; i++) {
        ids[i] = self->flushed++;
        memcpy(partials + i * state_size, wr_table_value(&self->groups, ids[i]), state_size);
    }
    for (uint32_t i = 0; i < self->keys.columns.count; i++) {
        if (!wr_vector_init(&keys[i], self->key_fields[i].type, out->size, &out->arena))
            return false;
    }
    if (!wr_table_copy_keys(&self->groups, ids, out->size, keys, 0, out->size, &out->arena))
        return false;
    if (spec->windows) out->columns[spec->time] = keys[key_count];
    memcpy(out->columns, keys, key_count * sizeof *keys);
    out->partials = partials;
    return true;
}

static wr_status combine_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    combine_op *self = (combine_op *)op;
    if (!self->flushing) return WR_OK;
    const uint32_t groups = self->groups.entries.count;
    if (self->flushed < groups) {
        uint32_t size = WR_MIN(groups - self->flushed, worker->batch_rows);
        *out = wr_batch_create(worker->pool, size, op->output.count);
        return wr_op_status(worker, *out && fill_batch(self, *out));
    }
    if (self->rows >= ROWS_TO_JUDGE && self->rows < (uint64_t)groups * LEAST_REDUCTION)
        self->rows_to_pass = self->rows * PAUSE_FOR_EACH_ROW;
    wr_table_clear(&self->groups);
    self->rows = self->flushed = 0;
    self->flushing = false;
    return WR_OK;
}

const wr_op_class wr_combine_op = {.size = sizeof(combine_op),
                                   .open = combine_open,
                                   .close = combine_close,
                                   .push = combine_push,
                                   .tick = combine_tick,
                                   .next = combine_next};
