#include "ops/unnest.h"

#include "json/json.h"

typedef struct {
    wr_op op;
    wr_batch *in;
    uint32_t at;      // among the live rows of `in`
    int64_t position; // of the last element taken from that row; 0 before it is opened
    wr_json_cursor elements;
} unnest_op;

static wr_status unnest_push(wr_op *op, wr_worker *worker, uint32_t input, wr_batch *in) {
    (void)worker, (void)input;
    unnest_op *self = (unnest_op *)op;
    self->in = in;
    self->at = 0;
    self->position = 0;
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

// Finds the next output row. Its position is 0 if it stands for an empty array.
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
        bool was_empty = opened != REFUSED && self->position == 0;
        self->at++;
        *position = self->position = 0;
        if (was_empty && spec->keep_empty) return true;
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
    return wr_op_status(worker, *out && add_columns(*out, elements, positions, count));
}

const wr_op_class wr_unnest_op = {
    .size = sizeof(unnest_op), .push = unnest_push, .next = unnest_next};
