// Turns rows and thresholds into items that sort together.
#include "data/row_codec.h"
#include "expr/sort_key.h"
#include "ops/threshold_parts.h"

// What follows an item's value.
enum { INCLUSIVE_THRESHOLD, ROW, STRICT_THRESHOLD };

static bool make_item(wr_thresholder *self, uint32_t input, const wr_batch *in, uint32_t row,
                      const wr_vector *values, const char *failure, wr_threshold_item *item) {
    const wr_kind kind = values->type.kind;
    const void *value = !failure && wr_vector_has(values, row)
                            ? (const char *)values->values + row * wr_kind_width(kind)
                            : NULL;
    const uint32_t column_count = self->spec->inputs[input].count;
    size_t room = 1 + (failure ? strlen(failure) + 2 : wr_sort_term_room(kind, value));
    if (input == 0) room += wr_row_size(in->columns, column_count, row) + sizeof(uint64_t);
    if (!(item->block = wr_heap_alloc(self->box.heap, room))) return false;

    char *start = wr_heap_edit(self->box.heap, item->block), *end = start;
    if (failure) {
        const size_t size = strlen(failure) + 1;
        *end++ = WR_ITEM_FAILED;
        memcpy(end, failure, size);
        end += size;
    } else {
        end = (char *)wr_sort_term_write((uint8_t *)start, kind, value,
                                         self->spec->below ? WR_SORT_DESCENDING : 0);
    }
    if (input == 0) {
        *end++ = ROW;
        const uint64_t row_start = (uint64_t)(end - start);
        end = wr_row_encode(in->columns, column_count, row, end);
        memcpy(end, &row_start, sizeof row_start);
        end += sizeof row_start;
    } else {
        *end++ = self->spec->or_equal ? INCLUSIVE_THRESHOLD : STRICT_THRESHOLD;
    }
    item->bytes = (wr_str){start, (size_t)(end - start)};
    return true;
}

bool wr_threshold_make_items(wr_thresholder *self, wr_worker *worker, uint32_t input,
                             const wr_batch *in, wr_threshold_item *items) {
    wr_arena scratch = {.pool = worker->pool};
    wr_eval eval = wr_op_eval(worker, in, &scratch);
    wr_vector values;
    bool ok = wr_eval_vector(&eval, self->spec->values[input], in->rows, in->count, &values);
    for (uint32_t i = 0; ok && i < in->count; i++) {
        const char *failure = eval.failures.count ? eval.failures.messages[in->rows[i]] : NULL;
        ok = make_item(self, input, in, in->rows[i], &values, failure, &items[i]);
    }
    wr_arena_clear(&scratch);
    return ok;
}

bool wr_threshold_make_padding(wr_thresholder *self, wr_worker *worker) {
    const wr_schema schema = self->spec->inputs[1];
    wr_batch *nulls = wr_batch_create(worker->pool, 1, schema.count);
    bool ok = nulls != NULL;
    for (uint32_t i = 0; ok && i < schema.count; i++) {
        wr_vector *column = &nulls->columns[i];
        ok = wr_vector_init(column, schema.fields[i].type, 1, &nulls->arena) &&
             wr_vector_set_null(column, 0, 1, &nulls->arena);
        if (ok) memset(column->values, 0, wr_kind_width(column->type.kind));
    }
    ok = ok && wr_threshold_make_items(self, worker, 1, nulls, &self->padding);
    wr_batch_release(nulls);
    return ok;
}

const char *wr_threshold_row_of(wr_str item) {
    return item.data + wr_load_u64(item.data + item.size - sizeof(uint64_t));
}

const char *wr_threshold_failure_in(const wr_heap *heap, wr_handle items) {
    const wr_multiset_item first =
        wr_multiset_after(heap, items, (wr_str){&(char){WR_ITEM_NULL}, 1});
    return first.count ? first.bytes.data + 1 : NULL;
}
