#include "cli/profile_times.h"

#include "data/parse.h"
#include "runtime/source.h"

#include <math.h>
#include <stdlib.h>

// A number that falls within three years of 1970 is a count or a measurement, not a time.
#define LEAST_EPOCH_SECONDS INT64_C(100000000)

static wr_kind inferred_kind(const wr_profile_columns *columns) {
    return columns->inferred.fields[columns->time.field].type.kind;
}

static bool is_retyped(const wr_profile_columns *columns) {
    return inferred_kind(columns) != columns->read_as.fields[columns->time.field].type.kind;
}

static wr_kind time_kind(const wr_time_reader *reader) {
    const wr_profile_columns *columns = reader->columns;
    if (reader->source == WR_TIMES_AS_READ)
        return columns->read_as.fields[columns->time.field].type.kind;
    const bool whole = reader->source == WR_TIMES_COUNTS || reader->source == WR_TIMES_PATH_WHOLE;
    return whole ? WR_BIGINT : WR_TIMESTAMP;
}

// Rounds as to_timestamp() does.
static bool read_seconds(wr_str text, int64_t *out) {
    double seconds, whole;
    if (!wr_parse_double(text, &seconds) || !(fabs(seconds) < 1e12)) return false;
    const double fraction = modf(seconds, &whole);
    *out = (int64_t)whole * WR_US_PER_SECOND + llrint(fraction * (double)WR_US_PER_SECOND);
    return *out >= WR_TIMESTAMP_MIN && *out <= WR_TIMESTAMP_MAX;
}

static bool read_time(wr_time_source source, const wr_vector *values, uint32_t slot, int64_t *out) {
    if (source == WR_TIMES_UNSETTLED) return false;
    if (source == WR_TIMES_AS_READ || source == WR_TIMES_COUNTS) {
        const int64_t value = values->i64[slot];
        *out = source == WR_TIMES_COUNTS ? value / WR_US_PER_SECOND : value;
        return source == WR_TIMES_AS_READ || value % WR_US_PER_SECOND == 0;
    }
    const wr_str text = wr_str_trim(wr_text_str(&values->texts[slot]));
    return source == WR_TIMES_PATH_WHOLE     ? wr_parse_bigint(text, out)
           : source == WR_TIMES_PATH_SECONDS ? read_seconds(text, out)
                                             : wr_parse_timestamp(text, NULL, out);
}

// How many of the batch's values that source can read, and how many of those are near 1970.
typedef struct {
    uint32_t readable, early;
} tally;

static tally try_source(wr_time_source source, const wr_batch *batch) {
    tally found = {0};
    for (uint32_t i = 0; i < batch->count; i++) {
        int64_t time;
        if (!wr_vector_has(batch->columns, batch->rows[i]) ||
            !read_time(source, batch->columns, batch->rows[i], &time))
            continue;
        found.readable++;
        found.early += llabs(time / WR_US_PER_SECOND) < LEAST_EPOCH_SECONDS;
    }
    return found;
}

static wr_time_source settle_path(const wr_batch *batch) {
    const tally whole = try_source(WR_TIMES_PATH_WHOLE, batch);
    const tally seconds = try_source(WR_TIMES_PATH_SECONDS, batch);
    if (try_source(WR_TIMES_PATH_ISO, batch).readable > WR_MAX(whole.readable, seconds.readable))
        return WR_TIMES_PATH_ISO;
    if (seconds.readable <= whole.readable)
        return whole.readable ? WR_TIMES_PATH_WHOLE : WR_TIMES_UNSETTLED;
    return seconds.early * 2 > seconds.readable ? WR_TIMES_UNSETTLED : WR_TIMES_PATH_SECONDS;
}

static wr_status settle(wr_time_reader *reader, const wr_batch *batch, wr_error *err) {
    const wr_profile_columns *columns = reader->columns;
    if (columns->time.members.size) {
        reader->source = settle_path(batch);
        return WR_OK;
    }
    const tally read = try_source(WR_TIMES_AS_READ, batch);
    if (!read.readable) return WR_OK;
    reader->source = WR_TIMES_AS_READ;
    if (!is_retyped(columns) || reader->has_time_format || read.early * 2 <= read.readable)
        return WR_OK;
    reader->source = WR_TIMES_COUNTS;
    const bool counts = inferred_kind(columns) == WR_TEXT &&
                        try_source(WR_TIMES_COUNTS, batch).readable == read.readable;
    return counts ? WR_OK : wr_time_reader_refuse(reader, err);
}

wr_status wr_time_reader_take(wr_time_reader *reader, const wr_batch *batch, wr_timed_rows *out,
                              wr_error *err) {
    if (reader->source == WR_TIMES_UNSETTLED) WR_TRY(settle(reader, batch, err));
    const wr_origin *origin = batch->origin;
    uint32_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint32_t slot = batch->rows[i];
        out->lines[count] = origin->first_line + origin->lines[wr_batch_origin_row(batch, slot)];
        if (!wr_vector_has(batch->columns, slot)) {
            reader->no_time++;
        } else if (read_time(reader->source, batch->columns, slot, &out->times[count])) {
            out->slots[count++] = slot;
        } else if (reader->unreadable++ == 0) {
            reader->unreadable_file = origin->segment->part->name;
            reader->unreadable_line = out->lines[count];
        }
    }
    out->count = count;
    out->file = origin->partition->index;
    out->file_name = origin->segment->part->name;
    out->kind = time_kind(reader);
    out->keys = batch->columns + 1;
    return WR_OK;
}

wr_status wr_time_reader_refuse(const wr_time_reader *reader, wr_error *err) {
    const wr_profile_columns *columns = reader->columns;
    wr_error_set(err, WR_BAD_SCRIPT, "%s does not hold times", wr_quote(columns->time.name).text);
    wr_profile_hint_times(columns->inferred,
                          columns->time.members.size
                              ? "A path may lead to ISO 8601 times, epoch times or whole numbers."
                              : "If it does, say how they are written, as in "
                                "--with time_format=epoch_s or --with 'time_format=%d.%m.%Y'.",
                          err);
    return WR_BAD_SCRIPT;
}

bool wr_time_reader_subject(const wr_time_reader *reader, wr_arena *arena,
                            wr_profile_subject *out) {
    const wr_profile_column *time = &reader->columns->time;
    const wr_type_label type = wr_type_name(WR_TYPE(time_kind(reader)));
    out->name = time->name;
    out->column = time->sql;
    if (!is_retyped(reader->columns) && !time->members.size) return true;

    wr_buffer sql = {.budget = arena->pool->budget};
    if (time->members.size) {
        const bool seconds = reader->source == WR_TIMES_PATH_SECONDS;
        wr_profile_add_path_name(&sql, time->name, arena);
        out->column.size = sql.size;
        wr_buffer_add_text(&sql, seconds ? " AS to_timestamp(" : " AS ");
        wr_buffer_add(&sql, time->sql);
        wr_buffer_printf(&sql, "::%s", seconds ? "DOUBLE)" : type.text);
    } else {
        wr_buffer_add(&sql, time->sql);
        wr_buffer_printf(&sql, " %s", type.text);
    }
    out->column.data = sql.failed ? NULL : wr_arena_text(arena, wr_buffer_str(&sql));
    out->declaration = (wr_str){out->column.data, sql.size};
    wr_buffer_free(&sql);
    return out->column.data != NULL;
}
