#include "ops/judge.h"

#include "ops/punctuate.h"
#include "ops/time_checks.h"

typedef struct {
    wr_op op;

    // The copies of a row in several windows come one after another. This names the last such
    // row that was refused.
    uint64_t copied_line;
    const void *copied_source;

    wr_placement latest; // a test with windows is its judge's only one
} judge_op;

static bool has_gaps(const wr_windows *windows) {
    return windows &&
           (windows->loop || (windows->kind == WR_WINDOW_FIXED && windows->range < windows->slide));
}

// Whether a glance at the column shows that every row passes, as it nearly always does.
static bool all_pass(const wr_time_test *test, const wr_batch *in) {
    const wr_vector *time = &in->columns[test->column];
    if (test->broken) return !memchr(time->booleans, 1, in->size);
    if (time->valid || (test->watermarked && time->stamps) || has_gaps(test->windows)) return false;
    bool fit = true;
    if (test->needs_bounds && time->type.kind == WR_BIGINT) {
        for (uint32_t i = 0; i < in->count; i++)
            fit &= wr_time_fits_windows(time->i64[in->rows[i]]);
    }
    return fit;
}

static bool is_repeat(judge_op *self, const wr_batch *in, uint32_t row, const wr_time_test *test) {
    const wr_origin *origin = in->origin;
    const int64_t *stamps = in->columns[test->column].stamps;
    if (!origin || (!test->of_copies && (!stamps || stamps[row] != WR_STAMP_LATE))) return false;
    uint64_t line = origin->first_line + origin->lines[wr_batch_origin_row(in, row)];
    bool repeat = self->copied_line == line && self->copied_source == origin->partition;
    self->copied_line = line;
    self->copied_source = origin->partition;
    return repeat;
}

static wr_time_verdict refuse_late(judge_op *self, wr_worker *worker, const wr_time_test *test,
                                   const wr_batch *in, uint32_t row) {
    wr_refusal refusal = {WR_REASON_LATE, in, row, self->op.input, test->broken, test->column};
    return is_repeat(self, in, row, test) || worker->refuse(worker, &refusal) ? WR_TIME_REFUSED
                                                                              : WR_TIME_STOPS_RUN;
}

static wr_time_verdict judge_row(judge_op *self, wr_worker *worker, const wr_time_test *test,
                                 const wr_batch *in, uint32_t row) {
    if (test->broken)
        return in->columns[test->column].booleans[row] ? refuse_late(self, worker, test, in, row)
                                                       : WR_TIME_FINE;
    if (test->keeps_null && !wr_vector_has(&in->columns[test->column], row)) return WR_TIME_FINE;
    wr_time_verdict verdict =
        wr_time_check(&self->op, worker, in, row, test->column, test->needs_bounds);
    if (verdict != WR_TIME_FINE) return verdict;
    const wr_vector *time = &in->columns[test->column];
    bool late = test->watermarked && time->stamps && time->i64[row] < time->stamps[row];
    if (test->windows && (late || has_gaps(test->windows))) {
        if (!wr_span_holds(self->latest.slice, time->i64[row]))
            self->latest = wr_windows_place(test->windows, time->i64[row]);
        if (self->latest.in_gap) return WR_TIME_REFUSED; // in no window, and so not lost from one
        late = late && self->latest.first_end <= time->stamps[row];
    }
    return late ? refuse_late(self, worker, test, in, row) : WR_TIME_FINE;
}

static wr_status judge_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)input;
    const wr_judge_spec *spec = op->spec;
    uint32_t first = 0;
    while (first < spec->test_count && all_pass(&spec->tests[first], in)) first++;
    if (first == spec->test_count)
        return wr_op_status(worker, wr_op_pass(op, worker, in, in->rows, in->count));

    uint32_t kept[WR_BATCH_ROWS_MAX], count = 0;
    wr_time_verdict verdict = WR_TIME_FINE;
    for (uint32_t i = 0; i < in->count && verdict != WR_TIME_STOPS_RUN; i++) {
        verdict = WR_TIME_FINE;
        for (uint32_t t = first; t < spec->test_count && verdict == WR_TIME_FINE; t++)
            verdict = judge_row((judge_op *)op, worker, &spec->tests[t], in, in->rows[i]);
        if (verdict == WR_TIME_FINE) kept[count++] = in->rows[i];
    }
    return wr_op_status(worker, wr_op_pass(op, worker, in, kept, count));
}

const wr_op_class wr_judge_op = {
    .size = sizeof(judge_op), .push = judge_push, .punctuate = wr_op_pass_punctuation};
