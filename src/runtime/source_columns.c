#include "runtime/rejects.h"
#include "runtime/source.h"

// A rank holds the partition above this many bits of position.
enum { POSITION_BITS = 42, PARTITIONS_RANKED = 1 << (63 - POSITION_BITS) };

static bool add_fault(wr_batch *batch, wr_fault fault) {
    return fault.message && WR_ARENA_PUSH(&batch->arena, &batch->origin->faults, fault);
}

// Takes out of the selection the rows with a fault that holds for every query.
static bool deselect_broken(wr_batch *batch) {
    uint64_t broken[WR_BATCH_ROWS_MAX / 64] = {0};
    bool any = false;
    for (size_t i = 0; i < batch->origin->faults.count; i++) {
        const wr_fault *fault = &batch->origin->faults.items[i];
        if (fault->column == WR_NONE) wr_bit_set(broken, fault->row);
        any |= fault->column == WR_NONE;
    }
    if (!any) return true;
    uint32_t *rows = WR_NEW_RAW(&batch->arena, uint32_t, batch->count), count = 0;
    for (uint32_t i = 0; rows && i < batch->count; i++) {
        if (!wr_bit(broken, batch->rows[i])) rows[count++] = batch->rows[i];
    }
    batch->rows = rows;
    batch->count = count;
    return rows != NULL;
}

static bool fill_sequence(wr_batch *batch, wr_vector *out, wr_kind kind, int64_t first,
                          int64_t step) {
    if (!wr_vector_init(out, WR_TYPE(kind), batch->size, &batch->arena)) return false;
    for (uint32_t row = 0; row < batch->size; row++) out->i64[row] = first + step * row;
    return true;
}

static bool evaluate(wr_task *task, wr_batch *batch, uint32_t column,
                     const wr_source_column *spec) {
    wr_eval eval = wr_op_eval(&task->worker, batch, &batch->arena);
    wr_vector result;
    if (!wr_eval_vector(&eval, spec->expr, batch->rows, batch->count, &result)) return false;
    batch->columns[column] = result;
    for (uint32_t row = 0; eval.failures.count && !spec->quiet && row < batch->size; row++) {
        const char *message = eval.failures.messages[row];
        if (message && !add_fault(batch, (wr_fault){row, column, WR_REASON_ERROR, message, NULL}))
            return false;
    }
    return true;
}

static const char *describe_bad_op(wr_batch *batch, const wr_vector *op, uint32_t row) {
    if (!wr_vector_has(op, row)) return "_op is missing";
    return wr_arena_printf(&batch->arena, "_op must be + or -, not %s",
                           wr_quote(wr_text_str(&op->texts[row])).text);
}

static bool read_weights(wr_batch *batch, wr_vector *out, const wr_vector *op) {
    if (!fill_sequence(batch, out, WR_BIGINT, 1, 0)) return false;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t row = batch->rows[i];
        const wr_str text = wr_vector_has(op, row) ? wr_text_str(&op->texts[row]) : (wr_str){0};
        if (text.size == 1 && (text.data[0] == '+' || text.data[0] == '-')) {
            out->i64[row] = text.data[0] == '+' ? 1 : -1;
        } else if (!add_fault(batch, (wr_fault){row, WR_NONE, WR_REASON_MALFORMED,
                                                describe_bad_op(batch, op, row),
                                                "With mode = 'delta', + inserts a row and - "
                                                "deletes one."})) {
            return false;
        }
    }
    return deselect_broken(batch);
}

// A bad value is NULL too, but its own fault comes first.
static bool find_null_keys(wr_batch *batch, uint32_t column) {
    const wr_vector *key = &batch->columns[column];
    for (uint32_t i = 0; key->valid && i < batch->count; i++) {
        const wr_fault fault = {batch->rows[i], column, WR_REASON_MALFORMED,
                                "a PRIMARY KEY cannot be NULL", NULL};
        if (!wr_vector_has(key, fault.row) && !add_fault(batch, fault)) return false;
    }
    return true;
}

static bool find_future_rows(wr_task *task, wr_batch *batch, uint32_t column,
                             int64_t max_ahead_us) {
    const wr_vector *time = &batch->columns[column];
    int64_t latest = wr_add_clamped(task->worker.now_us, max_ahead_us);
    if (time->type.kind == WR_DATE) latest = wr_floor_div(latest, WR_US_PER_DAY);
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t row = batch->rows[i];
        if (!wr_vector_has(time, row) || time->i64[row] <= latest) continue;
        const char *message =
            wr_arena_printf(&batch->arena, "its time, %s, is past the clock by more than MAX AHEAD",
                            wr_time_name(time->type, time->i64[row]).text);
        if (!add_fault(batch, (wr_fault){row, WR_NONE, WR_REASON_FUTURE, message, NULL}))
            return false;
    }
    return deselect_broken(batch);
}

bool wr_source_compute(wr_task *task, const wr_partition *partition, wr_batch *batch,
                       uint64_t position) {
    const wr_source *source = partition->source;
    const int64_t rank = (int64_t)(partition->id % PARTITIONS_RANKED << POSITION_BITS | position);
    const int64_t *arrivals = batch->origin->arrivals;
    const int64_t first_seq = (int64_t)(arrivals ? batch->origin->first_seq : position);
    bool ok = deselect_broken(batch);
    for (uint32_t column = source->wanted_count; ok && column < batch->column_count; column++) {
        const wr_source_column *spec = &source->spec->columns[column];
        wr_vector *out = &batch->columns[column];
        switch (spec->kind) {
        case WR_COLUMN_ROW_SEQ: ok = fill_sequence(batch, out, WR_BIGINT, first_seq, 1); break;
        case WR_COLUMN_RANK: ok = fill_sequence(batch, out, WR_BIGINT, rank, 1); break;
        case WR_COLUMN_ARRIVAL_TIME:
            ok = fill_sequence(batch, out, WR_TIMESTAMP, task->worker.now_us, 0);
            if (ok && arrivals) memcpy(out->i64, arrivals, batch->size * sizeof *arrivals);
            break;
        case WR_COLUMN_WEIGHT:
            ok = read_weights(batch, out, &batch->columns[spec->expr->column]);
            break;
        case WR_COLUMN_BREAKS:
            ok = wr_vector_init(out, WR_TYPE(WR_BOOLEAN), batch->size, &batch->arena);
            if (ok) memset(out->booleans, 0, batch->size);
            break;
        default: ok = evaluate(task, batch, column, spec); break;
        }
    }
    for (uint32_t column = 0; ok && column < batch->column_count; column++) {
        if (source->spec->columns[column].is_key) ok = find_null_keys(batch, column);
    }
    for (uint32_t column = 0; ok && column < batch->column_count; column++) {
        const int64_t max_ahead_us = wr_column_max_ahead_us(&source->spec->columns[column]);
        if (max_ahead_us >= 0) ok = find_future_rows(task, batch, column, max_ahead_us);
    }
    return ok;
}

static void find_first_time(const wr_source *source, wr_mark *mark, const wr_batch *batch) {
    const wr_vector *time = &batch->columns[mark->column];
    for (uint32_t i = 0; i < batch->count && mark->first == WR_NO_WATERMARK; i++) {
        if (wr_vector_has(time, batch->rows[i])) mark->first = time->i64[batch->rows[i]];
    }
    wr_mark_tell_first(source, mark);
}

bool wr_source_mark(const wr_source *source, wr_tracker *trackers, wr_batch *batch,
                    const wr_batch *whole) {
    wr_marks *marks =
        wr_arena_alloc(&batch->arena, sizeof *marks + source->all_mark_count * sizeof(wr_trail));
    if (!marks) return false;
    *marks = (wr_marks){.batch = batch, .whole = whole};
    batch->origin->marks = marks;
    for (uint32_t i = 0; i < source->mark_count; i++) {
        wr_mark *mark = &source->marks[i];
        wr_trail *trail = &marks->trails[i];
        if (!wr_tracker_advance(&trackers[i], mark->spec, batch, mark->column, &batch->arena,
                                trail))
            return false;
        if (mark->first == WR_NO_WATERMARK) find_first_time(source, mark, batch);
        mark->largest = WR_MAX(mark->largest, trackers[i].largest);
        batch->columns[mark->column].stamps = trail->any_behind ? trail->watermarks : NULL;
    }
    for (uint32_t i = source->mark_count; i < source->all_mark_count; i++) {
        const wr_mark *mark = &source->marks[i];
        wr_trail *trail = &marks->trails[i];
        if (!wr_keyed_watermarks_advance(mark->keyed, batch, trail)) return false;
        batch->columns[mark->column].stamps = trail->any_behind ? trail->watermarks : NULL;
    }
    return true;
}

bool wr_source_refuse_faults(wr_task *task, const wr_source *source, wr_batch *batch) {
    const wr_origin *origin = batch->origin;
    if (origin->faults.count == 0) return true;
    const wr_fault **worst = WR_NEW(&batch->arena, const wr_fault *, batch->size);
    uint32_t *rows = WR_NEW_RAW(&batch->arena, uint32_t, batch->size), count = 0;
    if (!worst || !rows) return false;
    // A row is refused once: for its structure, or else for its first bad column.
    for (const wr_fault *fault = origin->faults.items;
         fault < origin->faults.items + origin->faults.count; fault++) {
        if (!worst[fault->row] || fault->column + 1 < worst[fault->row]->column + 1)
            worst[fault->row] = fault;
    }
    for (uint32_t row = 0; row < batch->size; row++) {
        if (worst[row] && !wr_rejects_refuse_fault(task, source->node, batch, worst[row])) break;
        if (!worst[row] || (source->spec->guarded && worst[row]->column != WR_NONE))
            rows[count++] = row;
    }
    batch->rows = rows;
    batch->count = count;
    return true;
}

// Rows that were never text are numbered as if each were a line.
static wr_batch *create_batch(wr_task *task, const wr_source *source, uint32_t count) {
    wr_batch *batch = wr_batch_create(task->worker.pool, count, source->node->plan.schema.count);
    if (batch) batch->origin = WR_NEW(&batch->arena, wr_origin, 1);
    if (batch && batch->origin) {
        batch->origin->lines = wr_all_rows;
        return batch;
    }
    wr_batch_release(batch);
    return NULL;
}

// As in a file, a bad value matters only in a column that is read.
static bool take_faults(const wr_source *source, const wr_origin *pushed, uint32_t first,
                        wr_batch *batch) {
    for (size_t i = 0; pushed && i < pushed->faults.count; i++) {
        wr_fault fault = pushed->faults.items[i];
        if (fault.row < first || fault.row - first >= batch->size) continue;
        fault.row -= first;
        const uint32_t field = fault.column;
        for (fault.column = 0; fault.column < source->wanted_count; fault.column++) {
            if (source->wanted[fault.column] == field && !add_fault(batch, fault)) return false;
        }
    }
    return true;
}

wr_batch *wr_source_from_pushed(wr_task *task, const wr_source *source, wr_batch *pushed,
                                uint32_t first, uint32_t count) {
    wr_batch *batch = create_batch(task, source, count);
    if (!batch) return NULL;
    batch->parent = count == pushed->size
                        ? wr_batch_retain(pushed)
                        : wr_batch_gather(task->worker.pool, pushed, pushed->rows + first, count,
                                          pushed->column_count);
    if (!batch->parent || !take_faults(source, pushed->origin, first, batch)) {
        wr_batch_release(batch);
        return NULL;
    }
    if (count && pushed->origin && pushed->origin->arrivals) {
        batch->origin->arrivals = pushed->origin->arrivals + pushed->rows[first];
        batch->origin->first_seq = pushed->origin->first_seq + pushed->rows[first];
    }
    if (!count) batch->origin->punctuations = pushed->origin->punctuations;
    for (uint32_t column = 0; count && column < source->wanted_count; column++)
        batch->columns[column] = batch->parent->columns[source->wanted[column]];
    return batch;
}

static bool set_value(wr_task *task, wr_batch *batch, uint32_t row, uint32_t column,
                      const wr_expr *expr) {
    wr_eval eval = wr_op_eval(&task->worker, &(wr_batch){.size = 1}, &batch->arena);
    wr_vector one, *out = &batch->columns[column];
    if (!wr_eval_vector(&eval, expr, wr_all_rows, 1, &one)) return false;
    if (eval.failures.count && !add_fault(batch, (wr_fault){row, column, WR_REASON_ERROR,
                                                            eval.failures.messages[0], NULL}))
        return false;
    if (!wr_vector_has(&one, 0)) return wr_vector_set_null(out, row, batch->size, &batch->arena);
    const size_t width = wr_kind_width(out->type.kind);
    memcpy((char *)out->values + row * width, one.values, width);
    return true;
}

wr_batch *wr_source_from_values(wr_task *task, const wr_source *source, uint32_t first,
                                uint32_t count) {
    const wr_source_spec *spec = source->spec;
    wr_batch *batch = create_batch(task, source, count);
    bool ok = batch != NULL;
    for (uint32_t column = 0; ok && column < source->wanted_count; column++) {
        const uint32_t field = source->wanted[column];
        ok = wr_vector_init(&batch->columns[column], spec->stored.fields[field].type, count,
                            &batch->arena);
        for (uint32_t row = 0; ok && row < count; row++) {
            ok = set_value(task, batch, row, column,
                           spec->values[(size_t)(first + row) * spec->stored.count + field]);
        }
    }
    if (ok) return batch;
    wr_batch_release(batch);
    return NULL;
}
