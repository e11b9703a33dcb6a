#include "state/input_rows.h"

#include "data/value_codec.h"
#include "state/wheel.h"

// Rows are sorted a part at a time, so that resuming needs little more memory than the state.
enum { SORTED_PARTS = 16 };

static bool make_nulls(wr_type type, uint32_t count, wr_arena *arena, wr_vector *out) {
    if (!wr_vector_init(out, type, count, arena)) return false;
    out->valid = WR_NEW(arena, uint64_t, wr_bitmap_words(count));
    return out->valid != NULL;
}

static bool gather_keys(const wr_table *table, const uint32_t *keys, uint32_t count,
                        wr_arena *arena, wr_vector *columns) {
    const wr_schema key = table->layout->columns;
    bool ok = true;
    for (uint32_t column = 0; ok && column < key.count; column++)
        ok = wr_vector_init(&columns[column], key.fields[column].type, count, arena);
    for (uint32_t first = 0, end; ok && first < count; first = end + 1) {
        for (end = first; end < count && keys[end] != WR_NONE;) end++;
        ok = end == first ||
             wr_table_copy_keys(table, keys + first, end - first, columns, first, count, arena);
        for (uint32_t column = 0; ok && end < count && column < key.count; column++)
            ok = wr_vector_set_null(&columns[column], end, count, arena);
    }
    return ok;
}

wr_vector *wr_input_rows_gather(wr_input_rows from, const uint32_t *ids, const uint32_t *keys,
                                uint32_t count, wr_arena *arena) {
    const uint32_t key_count = from.keys->layout->columns.count;
    const wr_row_field *fields = from.rows->fields.items;
    const size_t field_count = from.rows->fields.count;
    const bool keeps_key =
        key_count == 0 || (key_count <= field_count && fields[key_count - 1].column < key_count);
    wr_vector *columns = WR_NEW(arena, wr_vector, from.schema.count);
    bool ok = columns && (keeps_key || gather_keys(from.keys, keys, count, arena, columns));
    for (uint32_t column = 0, field = 0; ok && column < from.schema.count; column++) {
        if (field < field_count && fields[field].column == column) {
            ok = wr_row_store_gather(from.rows, field++, ids, count, true, arena, &columns[column]);
        } else if (column >= key_count) {
            ok = make_nulls(from.schema.fields[column].type, count, arena, &columns[column]);
        }
    }
    return ok ? columns : NULL;
}

wr_batch *wr_input_rows_get(const wr_entries *entries, wr_schema schema, wr_pool *pool) {
    wr_batch *batch = wr_batch_create(pool, entries->count, schema.count);
    if (!batch) return NULL;
    batch->columns = wr_get_rows(entries->cursors, entries->count, schema, &batch->arena);
    if (batch->columns) return batch;
    wr_batch_release(batch);
    return NULL;
}

int64_t wr_get_copies(wr_cursor *in, int64_t *total) {
    const int64_t weight = (int64_t)wr_get_at_most(in, (uint64_t)(WR_SAVED_NUMBER_MAX - *total));
    wr_cursor_check(in, weight > 0);
    *total += weight;
    return weight;
}

static int64_t arrival_of(const wr_store *records, size_t offset, uint32_t id) {
    return (int64_t)wr_load_u64((const char *)wr_store_read(records, id) + offset);
}

static bool list_arrivals(const wr_store *records, size_t offset, int64_t from, int64_t end,
                          wr_timer_list *list) {
    list->count = 0;
    for (uint32_t id = 1; id < records->end; id++) {
        const wr_timer row = {arrival_of(records, offset, id), id};
        if (row.time >= from && row.time < end && !WR_ARRAY_PUSH(records->budget, list, row))
            return false;
    }
    return wr_timer_list_sort(list, records->budget);
}

bool wr_visit_by_arrival(const wr_row_store *rows, size_t offset,
                         bool (*visit)(void *context, uint32_t id), void *context) {
    const wr_store *records = &rows->records;
    int64_t least = INT64_MAX, most = 0;
    bool is_in_order = true, ok = true;
    for (uint32_t id = 1; id < records->end; id++) {
        const int64_t arrival = arrival_of(records, offset, id);
        is_in_order &= arrival >= most;
        least = WR_MIN(least, arrival);
        most = WR_MAX(most, arrival);
    }
    if (is_in_order) {
        for (uint32_t id = 1; ok && id < records->end; id++) ok = visit(context, id);
        return ok;
    }
    wr_timer_list part = {0};
    const int64_t span = (most - least) / SORTED_PARTS + 1;
    for (int64_t from = least; ok && from <= most; from += span) {
        ok = list_arrivals(records, offset, from, from + span, &part);
        for (size_t i = 0; ok && i < part.count; i++)
            ok = visit(context, (uint32_t)part.items[i].payload);
    }
    WR_ARRAY_FREE(records->budget, &part);
    return ok;
}
