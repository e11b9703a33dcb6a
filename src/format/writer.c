// Rows are written straight into the buffer through a bare pointer. Before each row there is
// room for all of it but its text, so only text checks again. Text is copied and searched for
// special bytes in one pass, and written again by wr_writer_cell() if it has any.
//
// Each step takes the place to write at and returns the next, or NULL if memory ran out.
#include "data/print.h"
#include "data/print_digits.h"
#include "format/writer_parts.h"

#include <math.h>

typedef int8_t bytes16 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));

enum { TIME_CACHES = 4 };

// The text of a column's latest timestamp, up to its seconds. The next mostly starts the same.
typedef struct {
    int64_t day;
    uint64_t minute_start;
    uint64_t minute_length; // 0 if no time may use the text as it is
    size_t date_size;       // 0 until there is a date
    char text[WR_PRINT_MAX];
} time_cache;

typedef struct {
    const wr_writer *writer;
    wr_buffer *out;
    time_cache times[TIME_CACHES]; // by column, since columns can be far apart
} writing;

static inline char *make_room(wr_buffer *out, char *at, size_t size) {
    if (WR_LIKELY(size < (size_t)(out->data + out->capacity - at))) return at;
    out->size = (size_t)(at - out->data);
    return wr_buffer_reserve(out, size);
}

static __attribute__((noinline)) char *put_slowly(const writing *job, const char *at,
                                                  const wr_vector *column, uint32_t row) {
    wr_value value = wr_vector_get(column, row);
    job->out->size = (size_t)(at - job->out->data);
    wr_writer_cell(job->writer, &value, job->out);
    return job->out->failed ? NULL : wr_buffer_reserve(job->out, job->writer->row_room);
}

static inline bytes16 load16(const void *from) {
    bytes16 bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

// Reads and writes whole runs of 16 bytes, so the text must be in an arena.
static inline char *put_padded(char *at, wr_str text) {
    size_t done = 0;
    do {
        memcpy(at + done, text.data + done, 16);
    } while ((done += 16) < text.size);
    return at + text.size;
}

typedef enum { IN_CSV, ALONE_IN_CSV, IN_JSON_STRING, AS_JSON } text_place;

// Bytes are signed, so those past ASCII count as small in a string, where they are then checked.
static WR_ALWAYS_INLINE bytes16 special_in(text_place place, int8_t delimiter, bytes16 bytes) {
    if (place == AS_JSON) return (bytes <= ' ') & (bytes >= 0);
    if (place == IN_JSON_STRING) return (bytes < ' ') | (bytes == '"') | (bytes == '\\');
    const bytes16 found = (bytes == delimiter) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
    if (place == IN_CSV) return found;
    return found | (bytes == ',') | (bytes == ';') | (bytes == '\t') | (bytes == '|');
}

// Says whether the text had no special byte. Reads nothing outside it.
static WR_ALWAYS_INLINE bool copy_plain(text_place place, int8_t delimiter, const wr_text *text,
                                        char *at) {
    size_t size = text->size;
    bytes16 found = {0};
    if (size <= WR_TEXT_INLINE) {
        const bytes16 index = {16, 16, 16, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
        memcpy(at, text->bytes, WR_TEXT_INLINE);
        found = special_in(place, delimiter, load16(text)) & (index < (int8_t)size);
    } else if (size < 16) {
        words2 ends = {wr_load_u64(text->pointer), wr_load_u64(text->pointer + size - 8)};
        wr_store_u64(at, ends[0]);
        wr_store_u64(at + size - 8, ends[1]);
        found = special_in(place, delimiter, (bytes16)ends);
    } else {
        const char *from = text->pointer;
        for (size_t done = 0; done < size; done += 16) {
            size_t start = WR_MIN(done, size - 16);
            bytes16 bytes = load16(from + start);
            memcpy(at + start, &bytes, sizeof bytes);
            found |= special_in(place, delimiter, bytes);
        }
    }
    return !(((words2)found)[0] | ((words2)found)[1]);
}

static WR_ALWAYS_INLINE char *put_text(const writing *job, text_place place, char *at,
                                       const wr_vector *column, uint32_t row) {
    const wr_writer *writer = job->writer;
    const wr_text *text = &column->texts[row];
    size_t size = text->size;
    at = make_room(job->out, at, size + writer->row_room);
    if (!at) return NULL;
    const bool quoted = place == IN_JSON_STRING, in_csv = place == IN_CSV || place == ALONE_IN_CSV;
    if (WR_UNLIKELY(!copy_plain(place, (int8_t)writer->delimiter, text, at + quoted) ||
                    (in_csv && wr_writer_is_mistakable(writer, wr_text_str(text)))))
        return put_slowly(job, at, column, row);
    if (quoted) at[0] = at[size + 1] = '"';
    return at + size + 2 * (size_t)quoted;
}

static inline void cache_day(time_cache *cache, int64_t day) {
    if (day == cache->day && cache->date_size) return;
    cache->day = day;
    cache->date_size = (size_t)(wr_print_date(cache->text, day) - cache->text);
    cache->text[cache->date_size++] = 'T';
    cache->minute_length = 0;
}

static inline char *put_date(time_cache *cache, char *at, int64_t day) {
    cache_day(cache, day);
    memcpy(at, cache->text, 32);
    return at + cache->date_size - strlen("T");
}

static __attribute__((noinline)) void cache_minute(time_cache *cache, int64_t micros) {
    cache_day(cache, wr_floor_div(micros, WR_US_PER_DAY));
    uint64_t time = (uint64_t)wr_floor_mod(micros, WR_US_PER_DAY);
    wr_put_minutes(cache->text + cache->date_size, (uint32_t)(time / WR_US_PER_MINUTE));
    cache->minute_start = (uint64_t)micros - time % WR_US_PER_MINUTE;
    // The first and last minutes of int64_t would seem to hold each other's times.
    bool ordinary = micros >= WR_TIMESTAMP_MIN && micros <= WR_TIMESTAMP_MAX;
    cache->minute_length = ordinary ? WR_US_PER_MINUTE : 0;
}

static inline char *put_timestamp(time_cache *cache, char *at, int64_t micros) {
    if (WR_UNLIKELY((uint64_t)micros - cache->minute_start >= cache->minute_length))
        cache_minute(cache, micros);
    memcpy(at, cache->text, 32);
    return wr_put_seconds(at + cache->date_size + strlen("12:00:"),
                          (uint32_t)((uint64_t)micros - cache->minute_start));
}

static WR_ALWAYS_INLINE char *put_quote(bool wanted, char *at) {
    if (wanted) *at++ = '"';
    return at;
}

static WR_ALWAYS_INLINE char *put_value(writing *job, bool json, bool alone, char *at,
                                        const wr_vector *column, uint32_t index, uint32_t row) {
    // The commonest kinds are tested first, which is cheaper than a jump table.
    wr_kind kind = column->type.kind;
    if (alone && wr_kind_is_text(kind)) return put_text(job, ALONE_IN_CSV, at, column, row);
    if (kind == WR_BIGINT) return wr_put_bigint(at, column->i64[row]);
    if (kind == WR_TIMESTAMP) {
        time_cache *cache = &job->times[index % TIME_CACHES];
        return put_quote(json, put_timestamp(cache, put_quote(json, at), column->i64[row]));
    }
    if (kind == WR_TEXT) return put_text(job, json ? IN_JSON_STRING : IN_CSV, at, column, row);
    if (kind == WR_DOUBLE && isfinite(column->f64[row]))
        return wr_print_double(at, column->f64[row]);
    switch (kind) {
    case WR_BOOLEAN: return wr_print_boolean(at, column->booleans[row]);
    case WR_DECIMAL: return wr_print_decimal(at, column->i128[row], column->type.scale);
    case WR_DATE:
        return put_quote(json, put_date(&job->times[index % TIME_CACHES], put_quote(json, at),
                                        column->i64[row]));
    case WR_INTERVAL:
        return put_quote(json, wr_print_interval(put_quote(json, at), column->intervals[row]));
    case WR_JSON: return put_text(job, json ? AS_JSON : IN_CSV, at, column, row);
    default: return put_slowly(job, at, column, row);
    }
}

// Returns how many rows it wrote.
static WR_ALWAYS_INLINE uint32_t put_rows(writing *job, bool json, bool plain,
                                          const wr_batch *batch, size_t *ends) {
    // Copied, or each byte written would force the compiler to load them again.
    const wr_writer writer = *job->writer;
    const wr_vector *columns = batch->columns;
    wr_buffer *out = job->out;
    const bool alone = !plain && writer.lone_column;

    char *at = wr_buffer_reserve(out, writer.row_room);
    for (uint32_t done = 0; done < batch->count; done++) {
        if (!at || !(at = make_room(out, at, writer.row_room))) return done;
        uint32_t row = batch->rows[done];
        for (uint32_t index = 0; index < writer.schema.count; index++) {
            const wr_vector *column = &columns[index];
            if (json) at = put_padded(at, writer.leads[index]);
            if (WR_UNLIKELY(!wr_vector_has(column, row))) {
                at = put_padded(at, writer.null);
            } else {
                at = !plain && writer.unusual[index]
                         ? put_slowly(job, at, column, row)
                         : put_value(job, json, alone, at, column, index, row);
                if (WR_UNLIKELY(!at)) return done;
            }
            if (!json) *at++ = writer.delimiter;
        }
        if (writer.schema.count == 0) *at++ = '{';
        if (json) *at++ = '}';
        at -= !json; // the line's end replaces the last delimiter
        *at = '\n';
        at += plain || !writer.in_array; // in an array, the next row starts with it
        out->size = (size_t)(at - out->data);
        if (ends) ends[done] = out->size;
    }
    return batch->count;
}

static __attribute__((noinline)) uint32_t put_any_rows(writing *job, const wr_batch *batch,
                                                       size_t *ends) {
    return put_rows(job, job->writer->json, false, batch, ends);
}

void wr_writer_rows(const wr_writer *writer, const wr_batch *batch, wr_buffer *out, size_t *ends) {
    assert(batch->column_count >= writer->schema.count);
    writing job = {.writer = writer, .out = out};
    uint32_t done = !writer->plain ? put_any_rows(&job, batch, ends)
                    : writer->json ? put_rows(&job, true, true, batch, ends)
                                   : put_rows(&job, false, true, batch, ends);
    for (; ends && done < batch->count; done++) ends[done] = out->size;
}
