#include "hub/origin.h"

#include "base/codec.h"
#include "hub/log_supply.h"

static bool has_watermark(const wr_object *object, wr_str column) {
    for (size_t i = 0; i < object->declaration->watermarks.count; i++) {
        if (wr_name_equal(object->declaration->watermarks.items[i].column.text, column))
            return true;
    }
    return false;
}

void wr_origin_put_head(wr_buffer *out, const wr_object *object, uint64_t commit) {
    const bool is_retained_view = object->statement->kind == WR_AST_VIEW && !object->contents;
    const uint32_t flag_count = is_retained_view ? object->columns.count : 0;
    wr_put_uint(out, commit);
    wr_put_word(out, object->results_id);
    wr_put_uint(out, object->time_column == WR_NONE ? 0 : object->time_column + 1);
    wr_put_uint(out, flag_count);
    for (uint32_t i = 0; i < flag_count; i++)
        wr_buffer_add_char(out, has_watermark(object, object->columns.fields[i].name) ? 1 : 0);
}

typedef struct {
    uint64_t commit, results_id, time_column;
    wr_str watermarked;
} head;

static head get_head(wr_cursor *in) {
    head got = {.commit = wr_get_uint(in)};
    got.results_id = wr_get_word(in);
    got.time_column = wr_get_uint(in);
    got.watermarked = wr_get_bytes(in);
    return got;
}

wr_status wr_origin_restore(wr_object *object, wr_error *err) {
    if (!object->log) return WR_OK;
    wr_cursor in = wr_cursor_of(object->origin);
    const head got = get_head(&in);
    const wr_schema columns = object->columns;
    const uint32_t time = (uint32_t)got.time_column - 1;
    if (in.is_bad || got.time_column > columns.count ||
        (got.watermarked.size && got.watermarked.size != columns.count) ||
        (!object->contents && time != WR_NONE && !wr_kind_is_i64(columns.fields[time].type.kind)))
        return WR_FAIL_AS(err, WR_FAILED, "XX001", "its saved definition is damaged");
    bool *watermarked = WR_NEW(&object->script->arena, bool, columns.count);
    for (size_t i = 0; watermarked && i < got.watermarked.size; i++)
        watermarked[i] = got.watermarked.data[i];
    object->results_id = got.results_id;
    if (!object->contents) object->time_column = time;
    object->declaration = watermarked ? wr_declare_results(object, watermarked, time) : NULL;
    return object->declaration ? WR_OK : wr_error_no_memory(err);
}

void wr_origin_put(wr_buffer *out, const wr_starting_point *point) {
    wr_put_uint(out, point->log);
    wr_put_uint(out, point->place);
    wr_put_uint(out, point->missed.rows);
    wr_put_int(out, point->missed.arrival_us);
    wr_put_int(out, point->missed.time);
}

uint64_t wr_origin_commit(wr_str origin) {
    wr_cursor in = wr_cursor_of(origin);
    return get_head(&in).commit;
}

bool wr_origin_find(wr_str origin, uint64_t log, wr_starting_point *out) {
    wr_cursor in = wr_cursor_of(origin);
    (void)get_head(&in);
    while (wr_cursor_left(&in)) {
        out->log = wr_get_uint(&in);
        out->place = wr_get_at_most(&in, INT64_MAX);
        out->missed.rows = wr_get_at_most(&in, INT64_MAX);
        out->missed.arrival_us = wr_get_int(&in);
        out->missed.time = wr_get_int(&in);
        if (!in.is_bad && out->log == log) return true;
    }
    return false;
}
