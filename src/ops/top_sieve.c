// Makes the sort keys of top-N, but first drops the rows that their neighbours beat: in a run of
// one partition's rows, such as the groups of a window, few can be among its first.
#include "ops/top.h"

#include <math.h>

enum { LIMIT_MAX = 128, RUN_ROWS_FOR_EACH_PLACE = 4 };

// Marks where the column differs from the row before. A mark too many only shortens a run.
static void mark_changes(const wr_vector *column, const uint32_t *rows, uint32_t count,
                         bool *restrict starts) {
    const size_t width = wr_kind_width(column->type.kind);
    const char *values = column->values;
    if (width == sizeof(int64_t)) {
        for (uint32_t i = 1; i < count; i++)
            starts[i] |=
                wr_load_u64(values + rows[i] * width) != wr_load_u64(values + rows[i - 1] * width);
    } else {
        for (uint32_t i = 1; i < count; i++)
            starts[i] |= memcmp(values + rows[i] * width, values + rows[i - 1] * width, width) != 0;
    }
    for (uint32_t i = 1; column->valid && i < count; i++)
        starts[i] |= wr_bit(column->valid, rows[i]) != wr_bit(column->valid, rows[i - 1]);
}

static int64_t score_of_double(double value) {
    if (isnan(value)) return INT64_MAX;
    const int64_t magnitude = (int64_t)(wr_load_u64(&value) & INT64_MAX);
    return value < 0 ? -magnitude : magnitude;
}

// A row with a lower score comes earlier. Rows that differ may have the same.
static void score(const wr_order_term *lead, const wr_batch *in, int64_t *restrict scores) {
    const wr_vector *column = &in->columns[lead->expr->column];
    const int64_t flip = lead->descending ? -1 : 0;
    if (column->type.kind == WR_DOUBLE) {
        for (uint32_t i = 0; i < in->count; i++)
            scores[i] = score_of_double(column->f64[in->rows[i]]) ^ flip;
    } else {
        for (uint32_t i = 0; i < in->count; i++) scores[i] = column->i64[in->rows[i]] ^ flip;
    }
    for (uint32_t i = 0; column->valid && i < in->count; i++) {
        if (!wr_bit(column->valid, in->rows[i]))
            scores[i] = lead->nulls_first ? INT64_MIN : INT64_MAX;
    }
}

// The score of the last place that is wanted, among these.
static int64_t worst_wanted(const wr_top_spec *spec, const int64_t *scores, uint32_t count) {
    const size_t last = (size_t)spec->limit - 1;
    int64_t best[LIMIT_MAX];
    for (size_t at = 0; at <= last; at++) best[at] = INT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        if (scores[i] >= best[last]) continue;
        size_t at = last;
        while (at > 0 && best[at - 1] > scores[i]) at--;
        if (spec->function == WR_OVER_DENSE_RANK && at > 0 && best[at - 1] == scores[i]) continue;
        memmove(best + at + 1, best + at, (last - at) * sizeof *best);
        best[at] = scores[i];
    }
    return best[last];
}

static uint32_t sift(const wr_top_spec *spec, const wr_batch *in, uint32_t *kept) {
    bool starts[WR_BATCH_ROWS_MAX];
    int64_t scores[WR_BATCH_ROWS_MAX];
    memset(starts, 0, in->count);
    for (uint32_t key = 0; key < spec->key_count; key++)
        mark_changes(&in->columns[key], in->rows, in->count, starts);
    score(&spec->lead, in, scores);
    uint32_t count = 0;
    for (uint32_t start = 0, end; start < in->count; start = end) {
        for (end = start + 1; end < in->count && !starts[end];) end++;
        const int64_t worst = end - start >= spec->limit * RUN_ROWS_FOR_EACH_PLACE
                                  ? worst_wanted(spec, scores + start, end - start)
                                  : INT64_MAX;
        for (uint32_t i = start; i < end; i++) {
            kept[count] = in->rows[i];
            count += scores[i] <= worst;
        }
    }
    return count;
}

static bool is_worth_sifting(const wr_top_spec *spec, const wr_batch *in) {
    return spec->lead.expr && spec->limit > 0 && spec->limit <= LIMIT_MAX &&
           in->count >= spec->limit * RUN_ROWS_FOR_EACH_PLACE;
}

static wr_status sieve_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_top_spec *spec = op->spec;
    wr_batch *out = op->ready = wr_batch_derive(worker->pool, in, op->output.count);
    if (!out) return wr_error_no_memory(worker->err);
    if (is_worth_sifting(spec, in)) {
        uint32_t *kept = WR_NEW_RAW(&out->arena, uint32_t, in->count);
        if (!kept) return wr_error_no_memory(worker->err);
        out->count = sift(spec, in, kept);
        out->rows = kept;
    }
    wr_eval eval = wr_op_eval(worker, in, &out->arena);
    wr_vector *keys = out->columns + op->input.count;
    return wr_op_status(worker,
                        wr_eval_vector(&eval, spec->order, out->rows, out->count, &keys[0]) &&
                            wr_eval_vector(&eval, spec->ties, out->rows, out->count, &keys[1]));
}

const wr_op_class wr_top_sieve_op = {
    .size = sizeof(wr_op), .push = sieve_push, .punctuate = wr_op_pass_punctuation};
