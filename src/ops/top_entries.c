// What the checkpoints of the two operators of top-N share. A row is restored by the code that
// first kept it, which also rebuilds its partition's timers and the watermarks that it holds back.
#include "data/value_codec.h"
#include "ops/top_partitions.h"

// The output starts with them.
static wr_schema carried_columns(const wr_top *top) {
    const wr_top_spec *spec = top->op.spec;
    return (wr_schema){top->op.output.fields, spec->carried_count};
}

wr_buffer *wr_top_begin_entry(const wr_top *top, wr_saver *saver, uint32_t id, const char *values) {
    wr_buffer *out = wr_entry_begin(saver, values ? WR_TOP_ROW_ENTRY : WR_TOP_FINAL_ENTRY,
                                    wr_table_key_group(&top->partitions, id));
    wr_table_put_key(&top->partitions, id, out);
    if (values) wr_put_encoded_row(out, carried_columns(top), values);
    return out;
}

static bool add_column(const wr_top *top, wr_batch *in, uint32_t column) {
    return wr_vector_init(&in->columns[column], top->op.input.fields[column].type, in->size,
                          &in->arena);
}

// A key can differ from the carried column that it was made of, as 0 does from -0.
static bool read_carried(wr_top *top, const wr_entries *entries, wr_batch *in) {
    const wr_top_spec *spec = top->op.spec;
    const wr_vector *carried =
        wr_get_rows(entries->cursors, entries->count, carried_columns(top), &in->arena);
    if (!carried) return false;
    for (uint32_t i = 0; i < spec->carried_count; i++) {
        top->carried.items[i] = carried[i];
        if (spec->carried[i] >= spec->key_count) in->columns[spec->carried[i]] = carried[i];
    }
    return (spec->time == WR_NONE || add_column(top, in, spec->time)) &&
           add_column(top, in, in->column_count - 2) && add_column(top, in, in->column_count - 1);
}

static bool read_keys(const wr_top *top, const wr_entries *entries, wr_batch *in) {
    const wr_schema schema = top->layout.columns;
    const wr_vector *keys = wr_get_rows(entries->cursors, entries->count, schema, &in->arena);
    if (!keys) return false;
    for (uint32_t i = 0; i < in->column_count; i++)
        in->columns[i] = i < schema.count ? keys[i] : (wr_vector){0};
    return true;
}

wr_batch *wr_top_read_entries(wr_top *top, wr_worker *worker, const wr_entries *entries,
                              uint32_t *ids) {
    wr_batch *in = wr_batch_create(worker->pool, entries->count, top->op.input.count);
    if (in && read_keys(top, entries, in) && wr_top_find_partitions(top, worker, in, ids) &&
        (entries->kind == WR_TOP_FINAL_ENTRY || read_carried(top, entries, in)))
        return in;
    wr_batch_release(in);
    return NULL;
}
