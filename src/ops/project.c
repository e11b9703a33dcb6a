#include "ops/project.h"

#include "ops/punctuate.h"

// Evaluates `expr` as if its one column held `times`. A time that it cannot take gives NULL.
static bool map_times(const wr_op *op, wr_worker *worker, uint32_t column, const int64_t *times,
                      uint32_t size, const uint32_t *rows, uint32_t count, wr_arena *arena,
                      wr_vector *out) {
    const wr_project_spec *spec = op->spec;
    uint32_t from = spec->watermark_from[column];
    wr_vector *columns = WR_NEW(arena, wr_vector, from + 1);
    if (!columns) return false;
    columns[from] = (wr_vector){.type = op->input.fields[from].type, .i64 = (int64_t *)times};
    wr_eval eval = wr_op_eval(worker, &(wr_batch){.columns = columns, .size = size}, arena);
    return wr_eval_vector(&eval, spec->exprs[column], rows, count, out);
}

static bool carry_stamps(const wr_op *op, wr_worker *worker, const wr_batch *in, uint32_t column,
                         wr_batch *out) {
    const wr_project_spec *spec = op->spec;
    const wr_vector *time = &in->columns[spec->watermark_from[column]];
    int64_t *stamps = WR_NEW_RAW(&out->arena, int64_t, in->size);
    if (!stamps) return false;
    uint32_t behind[WR_BATCH_ROWS_MAX], count = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        uint32_t row = in->rows[i];
        int64_t stamp = time->stamps[row];
        stamps[row] = stamp == WR_STAMP_LATE ? stamp : WR_NO_WATERMARK;
        if (stamp != WR_STAMP_LATE && wr_vector_has(time, row) && time->i64[row] < stamp)
            behind[count++] = row;
    }
    wr_vector mapped;
    if (!map_times(op, worker, column, time->stamps, in->size, behind, count, &out->arena, &mapped))
        return false;
    // A watermark beyond the function's range is ahead of every value that it can give.
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = behind[i];
        stamps[row] = wr_vector_has(&mapped, row) ? mapped.i64[row] : WR_STAMP_LATE - 1;
    }
    out->columns[column].stamps = stamps;
    return true;
}

static wr_status project_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_project_spec *spec = op->spec;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    if (!out) return wr_error_no_memory(worker->err);
    wr_eval eval = wr_op_eval(worker, in, &out->arena);
    bool ok = true;
    for (uint32_t column = 0; ok && column < op->output.count; column++) {
        const wr_expr *expr = spec->exprs[column];
        uint32_t from = spec->watermark_from[column];
        ok = wr_eval_vector(&eval, expr, in->rows, in->count, &out->columns[column]);
        if (ok && from != WR_NONE && expr->kind != WR_EXPR_COLUMN && in->columns[from].stamps)
            ok = carry_stamps(op, worker, in, column, out);
    }
    return wr_op_status(worker,
                        ok && wr_op_refuse_failures(worker, &eval.failures, in, op->input, out));
}

static wr_status project_progress(wr_op *op, wr_worker *worker, uint32_t input,
                                  const wr_progress *p) {
    (void)input;
    if (p->kind != WR_PROGRESS_WATERMARK) return wr_op_status(worker, wr_op_promise(op, *p));
    const wr_project_spec *spec = op->spec;
    wr_arena scratch = {.pool = worker->pool};
    bool ok = true;
    for (uint32_t column = 0; ok && column < op->output.count; column++) {
        if (spec->watermark_from[column] != p->column) continue;
        wr_vector mapped;
        ok = map_times(op, worker, column, &p->watermark, 1, wr_all_rows, 1, &scratch, &mapped);
        if (ok && wr_vector_has(&mapped, 0))
            ok = wr_op_promise_watermark(op, column, mapped.i64[0]);
    }
    wr_arena_clear(&scratch);
    return wr_op_status(worker, ok);
}

// Of a function that keeps order, the values strictly between those that it gives just outside a
// range come from inside it alone. If it gives none there, nothing is promised.
static const wr_range *map_ranges(const wr_op *op, wr_worker *worker, uint32_t column,
                                  const wr_range *ranges, wr_batch *out) {
    int64_t *outside = WR_NEW(&out->arena, int64_t, 2 * (size_t)out->size);
    wr_range *mapped = WR_NEW_RAW(&out->arena, wr_range, out->size);
    if (!outside || !mapped) return NULL;
    for (uint32_t i = 0; i < out->count; i++) {
        const uint32_t row = out->rows[i];
        const wr_range *range = &ranges[row];
        if (wr_cut_has_value(&range->low))
            outside[row] = wr_subtract_clamped(range->low.value.i64, 1);
        if (wr_cut_has_value(&range->high)) outside[out->size + row] = range->high.value.i64;
    }
    wr_vector lows, highs;
    if (!map_times(op, worker, column, outside, out->size, out->rows, out->count, &out->arena,
                   &lows) ||
        !map_times(op, worker, column, outside + out->size, out->size, out->rows, out->count,
                   &out->arena, &highs))
        return NULL;
    for (uint32_t i = 0; i < out->count; i++) {
        const uint32_t row = out->rows[i];
        wr_range *range = &mapped[row];
        *range = ranges[row];
        if (wr_cut_has_value(&range->low))
            range->low = wr_vector_has(&lows, row)
                             ? wr_cut_after(WR_BIGINT, (wr_scalar){.i64 = lows.i64[row]})
                             : (wr_cut){.side = WR_CUT_ABOVE_ALL};
        if (!wr_cut_has_value(&range->high)) continue;
        if (wr_vector_has(&highs, row)) {
            range->high.value.i64 = highs.i64[row];
        } else {
            range->high.side = WR_CUT_BELOW_ALL;
        }
    }
    return mapped;
}

static wr_status project_punctuate(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_project_spec *spec = op->spec;
    wr_batch *holder = wr_batch_derive(worker->pool, in, in->column_count);
    WR_ARRAY(wr_alias) aliases = {0};
    bool ok = holder != NULL;
    for (uint32_t column = 0; ok && column < op->output.count; column++) {
        const wr_expr *expr = spec->exprs[column];
        const uint32_t equal = expr->kind == WR_EXPR_COLUMN ? expr->column : spec->equals[column];
        const bool repeats = wr_punctuation_term(in->punctuation, equal) != NULL;
        wr_alias alias = {repeats ? equal : spec->watermark_from[column], column, NULL};
        const wr_term *term = wr_punctuation_term(in->punctuation, alias.from);
        if (!term || (!repeats && !term->ranges)) continue;
        ok = (repeats || (alias.ranges = map_ranges(op, worker, column, term->ranges, holder))) &&
             WR_ARENA_PUSH(&holder->arena, &aliases, alias);
    }
    ok = ok && wr_op_punctuate_as(op, worker, holder, aliases.items, (uint32_t)aliases.count);
    wr_batch_release(holder);
    return wr_op_status(worker, ok);
}

const wr_op_class wr_project_op = {.size = sizeof(wr_op),
                                   .push = project_push,
                                   .progress = project_progress,
                                   .punctuate = project_punctuate};
