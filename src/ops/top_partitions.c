#include "ops/top_partitions.h"

#include "data/row_codec.h"
#include "state/keyed_rows.h"
#include "state/table_search.h"

// In the payload of a closing timer that no watermark fired.
#define IS_EVICTED (UINT64_C(1) << 32)

static bool is_punctuated(const wr_top_spec *spec) {
    return spec->is_completed || spec->clock.key_count;
}

uint32_t wr_top_key_count(const void *spec) {
    return ((const wr_top_spec *)spec)->key_count;
}

// The column whose watermark makes a row final, or WR_NONE.
static uint32_t final_by(const wr_top_spec *spec) {
    return spec->time != WR_NONE ? spec->time : spec->closer;
}

static bool add_held_time(wr_top *top, uint32_t column) {
    const wr_top_held_time held = {column, WR_NO_WATERMARK, .values.budget = top->op.budget};
    return WR_ARRAY_PUSH(top->op.budget, &top->held, held);
}

wr_status wr_top_open(wr_op *op, wr_worker *worker) {
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    top->out = (wr_outbox){wr_heap_create(op->budget), .has_weights = spec->gives_changes,
                           .has_numbers = spec->is_numbered,
                           .has_instants = !spec->gives_changes && final_by(spec) != WR_NONE &&
                                           !is_punctuated(spec)};
    top->layout = wr_key_layout_of((wr_schema){op->input.fields, spec->key_count});
    const size_t entry_size =
        spec->time != WR_NONE ? sizeof(wr_top_partition) : offsetof(wr_top_partition, time);
    wr_table_init(&top->partitions, &top->layout, (uint32_t)entry_size, top->out.heap, op->budget);
    top->closing.wheel.budget = top->firsts.wheel.budget = top->bytes.budget = op->budget;
    top->final_before = WR_NO_WATERMARK;

    bool ok = top->out.heap && WR_ARRAY_RESERVE(op->budget, &top->carried, spec->carried_count);
    for (uint32_t i = 0; ok && i < spec->held_count; i++) ok = add_held_time(top, spec->held[i]);
    if (ok && spec->closer != WR_NONE && spec->closer != final_by(spec))
        ok = add_held_time(top, spec->closer);
    if (ok && spec->clock.key_count)
        ok = wr_key_timers_open(&top->alarms, op->input, spec->clock.keys, spec->clock.key_count,
                                top->out.heap);
    return wr_op_status(worker, ok);
}

void wr_top_close(wr_op *op) {
    wr_top *top = (wr_top *)op;
    for (size_t i = 0; i < top->held.count; i++) wr_timers_destroy(&top->held.items[i].values);
    WR_ARRAY_FREE(op->budget, &top->held);
    WR_ARRAY_FREE(op->budget, &top->carried);
    wr_buffer_free(&top->bytes);
    wr_wheel_destroy(&top->closing.wheel);
    wr_wheel_destroy(&top->firsts.wheel);
    wr_key_timers_close(&top->alarms);
    wr_table_destroy(&top->partitions);
    wr_outbox_destroy(&top->out);
}

// ---- Rows

static bool set_closing_timers(wr_top *top, const wr_batch *in, const uint32_t *ids) {
    const wr_top_spec *spec = top->op.spec;
    const int64_t *times = in->columns[spec->closer].i64;
    for (uint32_t i = 0; i < in->count; i++) {
        wr_top_partition *partition = wr_top_partition_of(top, ids[i]);
        if (partition->is_open) continue;
        partition->is_open = true;
        if (!wr_wheel_add(&top->closing.wheel, (wr_timer){times[in->rows[i]], ids[i]}))
            return false;
    }
    return true;
}

bool wr_top_find_partitions(wr_top *top, wr_worker *worker, const wr_batch *in, uint32_t *ids) {
    const wr_top_spec *spec = top->op.spec;
    for (uint32_t i = 0; i < spec->carried_count; i++)
        top->carried.items[i] = in->columns[spec->carried[i]];
    wr_arena scratch = {.pool = worker->pool};
    wr_keys keys;
    const bool found =
        wr_keys_build(&top->layout, in->columns, in->rows, in->count, &scratch, &keys) &&
        wr_table_find_or_add(&top->partitions, keys, wr_all_rows, in->count, ids);
    wr_arena_clear(&scratch);
    return found && (spec->closer == WR_NONE || set_closing_timers(top, in, ids));
}

bool wr_top_hold_watermarks(wr_top *top, const wr_batch *in, uint32_t row) {
    for (size_t i = 0; i < top->held.count; i++) {
        wr_top_held_time *held = &top->held.items[i];
        const wr_vector *column = &in->columns[held->column];
        if (!wr_vector_has(column, row)) continue;
        const wr_timer value = {column->i64[row],
                                (uint64_t)in->columns[final_by(top->op.spec)].i64[row]};
        if (held->values.heap.count && value.time == held->latest.time &&
            value.payload == held->latest.payload)
            continue;
        held->latest = value;
        if (!wr_timers_add(&held->values, value)) return false;
    }
    return true;
}

// ---- Progress

static bool fire(wr_top_timers *timers, int64_t up_to) {
    return wr_wheel_advance(&timers->wheel, up_to) && wr_wheel_sort_fired(&timers->wheel);
}

static bool fire_alarms(wr_top *top, uint32_t queue, int64_t up_to) {
    wr_timer alarm;
    while (wr_key_timers_first(&top->alarms, queue, &alarm) && alarm.time <= up_to) {
        wr_key_timers_cancel(&top->alarms, (uint32_t)alarm.payload);
        if (!WR_ARRAY_PUSH(top->op.budget, &top->firsts.wheel.fired, alarm)) return false;
    }
    return true;
}

static bool fire_all(wr_top *top) {
    const wr_top_spec *spec = top->op.spec;
    for (uint32_t queue = 0; queue < wr_key_timers_end(&top->alarms); queue++) {
        if (!fire_alarms(top, queue, INT64_MAX)) return false;
    }
    return fire(spec->time != WR_NONE ? &top->firsts : &top->closing, INT64_MAX);
}

// No row that is still to be given or taken back is behind this watermark on an input column.
static bool pass_watermark(wr_top *top, uint32_t column, int64_t watermark) {
    const wr_top_spec *spec = top->op.spec;
    if (watermark == WR_NO_WATERMARK) return true;
    if ((column == spec->time && !fire(&top->firsts, watermark - 1)) ||
        (column == spec->closer && !fire(&top->closing, watermark - 1)))
        return false;
    for (uint32_t i = 0; i < spec->carried_count; i++) {
        if (spec->carried[i] == column && !wr_op_promise_watermark(&top->op, i, watermark))
            return false;
    }
    return true;
}

static bool pass_held_time(wr_top *top, wr_top_held_time *held) {
    const wr_timer *least;
    while ((least = wr_timers_first(&held->values)) && (int64_t)least->payload < top->final_before)
        wr_timers_take(&held->values);
    return pass_watermark(top, held->column,
                          least ? WR_MIN(least->time, held->watermark) : held->watermark);
}

wr_status wr_top_progress(wr_op *op, wr_worker *worker, uint32_t input, const wr_progress *p) {
    (void)input;
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    if (p->kind == WR_PROGRESS_END) {
        top->ended = true;
        const bool fired = spec->gives_changes || fire_all(top);
        return wr_op_status(worker, fired && wr_op_promise(op, *p));
    }
    if (p->kind != WR_PROGRESS_WATERMARK) return WR_OK;
    bool ok = true;
    if (p->column == final_by(spec)) {
        top->final_before = p->watermark;
        ok = pass_watermark(top, p->column, p->watermark);
    }
    for (size_t i = 0; ok && i < top->held.count; i++) {
        wr_top_held_time *held = &top->held.items[i];
        if (held->column == p->column) held->watermark = p->watermark;
        ok = pass_held_time(top, held);
    }
    return wr_op_status(worker, ok);
}

// In a carried column of the first row of a partition that has an alarm.
static int64_t first_value(wr_op *op, uint32_t id, uint32_t column) {
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    wr_row_cursor cursor =
        wr_row_open(wr_keyed_row_values(top->out.heap, wr_top_partition_of(top, id)->rows),
                    spec->carried_count);
    for (uint32_t i = 0; i < spec->carried_count; i++) {
        const wr_value value = wr_row_next(&cursor, op->output.fields[i].type);
        if (spec->carried[i] == column && !value.null) return value.as.i64;
    }
    return WR_NO_WATERMARK;
}

wr_status wr_top_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *patterns) {
    (void)input;
    wr_top *top = (wr_top *)op;
    const wr_key_clock *clock = &((const wr_top_spec *)op->spec)->clock;
    if (!wr_key_clock_is_told(clock, patterns))
        return wr_op_status(worker, wr_key_clock_pass_follower(clock, op, worker, patterns,
                                                               &top->alarms, first_value));
    uint32_t queues[WR_BATCH_ROWS_MAX];
    bool ok = wr_key_timers_find(&top->alarms, wr_timed_rows_of(patterns), worker->pool, queues);
    for (uint32_t i = 0; ok && i < patterns->count; i++) {
        const int64_t watermark = wr_key_clock_watermark(clock, patterns, patterns->rows[i]);
        ok = watermark == WR_NO_WATERMARK || fire_alarms(top, queues[i], watermark - 1);
    }
    return wr_op_status(worker, ok && wr_key_clock_pass(clock, op, worker, patterns, 0));
}

wr_table *wr_top_key_table(wr_op *op) {
    return ((const wr_top_spec *)op->spec)->is_completed ? &((wr_top *)op)->partitions : NULL;
}

wr_status wr_top_evict(wr_op *op, wr_worker *worker, const wr_batch *keys, uint32_t *evicted) {
    wr_top *top = (wr_top *)op;
    const wr_top_spec *spec = op->spec;
    uint32_t ids[WR_BATCH_ROWS_MAX];
    bool ok = wr_op_find_keys(worker, &top->partitions, keys, ids, evicted);
    for (uint32_t i = 0; ok && i < *evicted; i++) {
        wr_top_partition *partition = wr_top_partition_of(top, ids[i]);
        partition->is_stale = spec->time != WR_NONE && !partition->is_final && !is_punctuated(spec);
        wr_top_note_change(top, ids[i]);
        ok = partition->is_stale || WR_ARRAY_PUSH(op->budget, &top->closing.wheel.fired,
                                                  (wr_timer){.payload = IS_EVICTED | ids[i]});
    }
    return wr_op_status(worker, ok);
}

bool wr_top_is_waiting(const wr_op *op) {
    const wr_top *top = (const wr_top *)op;
    const wr_top_spec *spec = op->spec;
    return (spec->time != WR_NONE ? top->firsts : top->closing).wheel.count > 0;
}

bool wr_top_take_timer(wr_top_timers *timers, wr_timer *out) {
    wr_timer_list *fired = &timers->wheel.fired;
    if (timers->taken == fired->count) {
        timers->taken = fired->count = 0;
        return false;
    }
    *out = fired->items[timers->taken++];
    return true;
}

// The timer of a partition that was completed outlives it, and its id may be another's by now.
static bool still_closes(wr_top *top, wr_timer timer) {
    const wr_top_spec *spec = top->op.spec;
    const uint32_t id = (uint32_t)timer.payload;
    wr_scalar closer;
    return !spec->is_completed || timer.payload & IS_EVICTED ||
           (wr_top_partition_of(top, id)->is_open &&
            wr_table_key_value(&top->partitions, id, spec->closer, &closer) &&
            closer.i64 == timer.time);
}

bool wr_top_take_closed(wr_top *top, wr_timer *out) {
    const wr_top_spec *spec = top->op.spec;
    while (wr_top_take_timer(&top->closing, out)) {
        if (still_closes(top, *out)) return true;
    }
    if (!top->ended || spec->gives_changes || final_by(spec) != WR_NONE ||
        top->next_at_end == top->partitions.entries.end)
        return false;
    *out = (wr_timer){.payload = top->next_at_end++};
    return true;
}

void wr_top_forget(wr_top *top, uint32_t id) {
    // A timer may still name it, and at the end all ids are visited.
    wr_top_partition *partition = wr_top_partition_of(top, id);
    partition->rows = 0;
    partition->is_stale = partition->is_open = false;
    wr_key_timers_cancel(&top->alarms, id);
    if (!top->ended) wr_table_remove(&top->partitions, id);
}
