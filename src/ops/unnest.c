#include "ops/unnest.h"

#include "ops/punctuate.h"
#include "json/json.h"

typedef struct {
    wr_op op;
    wr_batch *in;
    uint32_t at;      // among the live rows of `in`
    int64_t position; // of the last element taken from that row; 0 before it is opened
    wr_json_cursor elements;
    bool matched; // an element of the row that is being tested has met the condition
} unnest_op;

static wr_status unnest_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)worker, (void)input;
    unnest_op *self = (unnest_op *)op;
    self->in = in;
    self->at = 0;
    self->position = 0;
    self->matched = false;
    return WR_OK;
}

typedef enum { HAS_ELEMENTS, HAS_NONE, REFUSED } opening;

static opening open_row(unnest_op *self, wr_worker *worker, uint32_t row) {
    const wr_unnest_spec *spec = self->op.spec;
    const wr_vector *arrays = &self->in->columns[spec->array];
    if (!wr_vector_has(arrays, row)) return HAS_NONE;
    wr_str json = wr_text_str(&arrays->texts[row]);
    wr_json_kind kind = wr_json_kind_of(json);
    if (kind == WR_JSON_NULL) return HAS_NONE;
    if (kind == WR_JSON_ARRAY) {
        self->elements = wr_json_open(json);
        return HAS_ELEMENTS;
    }
    wr_error why;
    wr_error_set(&why, WR_BAD_ROW, "UNNEST needs a JSON array, not %s", wr_quote(json).text);
    wr_refusal refusal = {WR_REASON_ERROR, self->in, row, self->op.input, why.message, WR_NONE};
    if (!worker->refuse(worker, &refusal)) self->at = self->in->count;
    return REFUSED;
}

// Finds the next output row. Its position is 0 if it is padding, which stands for an empty array.
// Under a condition any array may prove empty, so padding follows the elements of each.
static bool next_element(unnest_op *self, wr_worker *worker, uint32_t *row, wr_str *element,
                         int64_t *position) {
    const wr_unnest_spec *spec = self->op.spec;
    while (self->at < self->in->count) {
        *row = self->in->rows[self->at];
        opening opened = self->position ? HAS_ELEMENTS : open_row(self, worker, *row);
        wr_str key;
        if (opened == HAS_ELEMENTS && wr_json_next(&self->elements, &key, element)) {
            *position = ++self->position;
            return true;
        }
        const bool pads = opened != REFUSED && (self->position == 0 || spec->condition);
        self->at++;
        *position = self->position = 0;
        if (pads && spec->keep_empty) return true;
    }
    return false;
}

static bool add_columns(wr_batch *out, const wr_str *elements, const int64_t *positions,
                        uint32_t count) {
    wr_vector *element = &out->columns[out->column_count - 2], *position = element + 1;
    if (!wr_vector_init(element, WR_TYPE(WR_JSON), out->size, &out->arena) ||
        !wr_vector_init(position, WR_TYPE(WR_BIGINT), out->size, &out->arena))
        return false;
    for (uint32_t row = 0; row < count; row++) {
        position->i64[row] = positions[row];
        if (!positions[row] && !wr_vector_set_null(position, row, out->size, &out->arena))
            return false;
        if (positions[row] && wr_json_kind_of(elements[row]) != WR_JSON_NULL) {
            element->texts[row] = wr_text_of(elements[row]);
        } else if (!wr_vector_set_null(element, row, out->size, &out->arena)) {
            return false;
        }
    }
    return true;
}

// Keeps the elements that meet the condition, and the padding of the rows that have no such one.
static bool apply_condition(unnest_op *self, wr_worker *worker, const int64_t *positions,
                            uint32_t count, wr_batch *out) {
    const wr_unnest_spec *spec = self->op.spec;
    uint32_t elements[WR_BATCH_ROWS_MAX], element_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (positions[row]) elements[element_count++] = row;
    }
    uint32_t matches[WR_BATCH_ROWS_MAX], match_count = 0, kept_count = 0;
    uint32_t *kept = WR_NEW_RAW(&out->arena, uint32_t, count);
    wr_arena scratch = {.pool = worker->pool};
    wr_eval eval = wr_op_eval(worker, out, &scratch);
    bool ok = kept && (!element_count || wr_eval_filter(&eval, spec->condition, elements,
                                                        element_count, matches, &match_count));
    for (uint32_t row = 0, next = 0; ok && row < count; row++) {
        const bool is_match = next < match_count && matches[next] == row;
        const bool fails = eval.failures.count && eval.failures.messages[row];
        next += is_match;
        if (positions[row] ? is_match || fails : !self->matched) kept[kept_count++] = row;
        self->matched = positions[row] && (self->matched || (is_match && !fails));
    }
    if (ok) out->rows = kept, out->count = kept_count;
    ok = ok && wr_op_refuse_failures(worker, &eval.failures, out, self->op.output, out);
    wr_arena_clear(&scratch);
    return ok;
}

static wr_status unnest_next(wr_op *op, wr_worker *worker, wr_batch **out) {
    unnest_op *self = (unnest_op *)op;
    if (!self->in) return WR_OK;
    uint32_t rows[WR_BATCH_ROWS_MAX], count = 0;
    wr_str elements[WR_BATCH_ROWS_MAX];
    int64_t positions[WR_BATCH_ROWS_MAX];
    while (count < worker->batch_rows &&
           next_element(self, worker, &rows[count], &elements[count], &positions[count]))
        count++;
    if (count == 0) {
        self->in = NULL;
        return WR_OK;
    }
    *out = wr_batch_gather(worker->pool, self->in, rows, count, op->output.count);
    const wr_unnest_spec *spec = op->spec;
    const bool ok = *out && add_columns(*out, elements, positions, count) &&
                    (!spec->condition || apply_condition(self, worker, positions, count, *out));
    return wr_op_status(worker, ok);
}

const wr_op_class wr_unnest_op = {.size = sizeof(unnest_op),
                                  .push = unnest_push,
                                  .punctuate = wr_op_pass_punctuation,
                                  .next = unnest_next};
