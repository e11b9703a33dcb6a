// One column of a record of several rows. Whole numbers are offsets from the least of them, all as
// wide as the largest needs, so that both directions are loops without branches.
#include "hub/records_parts.h"
#include "json/json.h"

// ---- Numbers

static WR_ALWAYS_INLINE void pack(char *to, const int64_t *values, uint32_t count, uint64_t base,
                                  size_t width) {
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t offset = (uint64_t)values[i] - base;
        memcpy(to + i * width, &offset, width);
    }
}

static void put_numbers(wr_buffer *out, const int64_t *values, uint32_t count) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        least = WR_MIN(least, values[i]);
        most = WR_MAX(most, values[i]);
    }
    const uint64_t base = (uint64_t)least, span = (uint64_t)most - base;
    const size_t width = span >> 32 ? 8 : span >> 16 ? 4 : span >> 8 ? 2 : span != 0;
    wr_put_int(out, least);
    wr_put_uint(out, width);
    char *to = wr_buffer_reserve(out, count * width);
    if (!to) return;
    if (width == 1) pack(to, values, count, base, 1);
    if (width == 2) pack(to, values, count, base, 2);
    if (width == 4) pack(to, values, count, base, 4);
    if (width == 8) pack(to, values, count, base, 8);
    out->size += count * width;
}

static WR_ALWAYS_INLINE void unpack(const char *from, int64_t *values, uint32_t count,
                                    uint64_t base, size_t width) {
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = 0;
        memcpy(&offset, from + i * width, width);
        values[i] = (int64_t)(base + offset);
    }
}

static void get_numbers(wr_cursor *in, int64_t *values, uint32_t count) {
    const uint64_t base = (uint64_t)wr_get_int(in), width = wr_get_at_most(in, 8);
    const char *from = wr_get_span(in, count * width).data;
    switch (wr_cursor_check(in, !(width & (width - 1))) ? width : 0) {
    case 1: unpack(from, values, count, base, 1); break;
    case 2: unpack(from, values, count, base, 2); break;
    case 4: unpack(from, values, count, base, 4); break;
    case 8: unpack(from, values, count, base, 8); break;
    default: unpack(from, values, count, base, 0); break;
    }
}

// A value is one, two or three numbers: its parts.
static uint32_t count_parts(wr_kind kind) {
    return kind == WR_INTERVAL ? 3 : kind == WR_DECIMAL ? 2 : 1;
}

static int64_t part_of(const wr_vector *column, uint32_t row, uint32_t part) {
    if (column->type.kind == WR_DECIMAL) return (int64_t)(column->i128[row] >> 64 * part);
    if (column->type.kind != WR_INTERVAL) return column->booleans[row];
    const wr_interval *interval = &column->intervals[row];
    return part == 0 ? interval->months : part == 1 ? interval->days : interval->micros;
}

static bool set_part(wr_vector *column, uint32_t row, uint32_t part, int64_t value) {
    if (column->type.kind == WR_DECIMAL) {
        memcpy((char *)&column->i128[row] + sizeof value * part, &value, sizeof value);
        return true;
    }
    if (column->type.kind != WR_INTERVAL) {
        column->booleans[row] = value == 1;
        return value == 0 || value == 1;
    }
    wr_interval *interval = &column->intervals[row];
    if (part == 0) interval->months = (int32_t)value;
    if (part == 1) interval->days = (int32_t)value;
    if (part == 2) interval->micros = value;
    return part == 2 || value == (int32_t)value;
}

// ---- Writing

static void put_texts(wr_buffer *out, const wr_vector *column, const uint32_t *rows,
                      uint32_t count) {
    int64_t sizes[WR_BATCH_ROWS_MAX];
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) total += (size_t)(sizes[i] = column->texts[rows[i]].size);
    put_numbers(out, sizes, count);
    char *to = wr_buffer_reserve(out, total + WR_TEXT_INLINE);
    if (!to) return;
    for (uint32_t i = 0; i < count; i++) {
        const wr_text *text = &column->texts[rows[i]];
        if (text->size <= WR_TEXT_INLINE) {
            memcpy(to, text->bytes, WR_TEXT_INLINE);
        } else {
            memcpy(to, text->pointer, text->size);
        }
        to += text->size;
    }
    out->size += total;
}

static void put_values(wr_buffer *out, const wr_vector *column, const uint32_t *rows,
                       uint32_t count) {
    const wr_kind kind = column->type.kind;
    int64_t numbers[WR_BATCH_ROWS_MAX];
    if (wr_kind_is_text(kind)) {
        put_texts(out, column, rows, count);
    } else if (wr_kind_width(kind) == sizeof *numbers) {
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = (int64_t)wr_load_u64(column->i64 + rows[i]);
        put_numbers(out, numbers, count);
    } else {
        for (uint32_t part = 0; part < count_parts(kind); part++) {
            for (uint32_t i = 0; i < count; i++) numbers[i] = part_of(column, rows[i], part);
            put_numbers(out, numbers, count);
        }
    }
}

void wr_column_put(wr_buffer *out, const wr_vector *column, const uint32_t *rows, uint32_t count) {
    uint32_t present[WR_BATCH_ROWS_MAX], present_count = column->valid ? 0 : count;
    uint64_t bits[WR_BATCH_ROWS_MAX / 64] = {0};
    for (uint32_t i = 0; column->valid && i < count; i++) {
        if (!wr_bit(column->valid, rows[i])) continue;
        wr_bit_set(bits, i);
        present[present_count++] = rows[i];
    }
    if (!present_count) return;
    wr_put_bool(out, present_count < count);
    if (present_count < count) wr_buffer_add(out, (wr_str){(const char *)bits, (count + 7) / 8});
    put_values(out, column, column->valid ? present : rows, present_count);
}

// ---- Reading

static bool is_sound_text(wr_kind kind, wr_str text) {
    if (kind == WR_TEXT) return !text.size || ((uint8_t)text.data[0] & 0xC0) != 0x80;
    const char *end = text.data + text.size, *problem;
    return kind != WR_JSON || wr_json_skip(text.data, end, UINT32_MAX, &problem) == end;
}

// It reads WR_TEXT_INLINE bytes, whatever the size.
static inline wr_text short_text(const char *bytes, size_t size) {
    const wr_u128 all = (wr_u128)wr_load_u32(bytes + 8) << 64 | wr_load_u64(bytes);
    const wr_u128 view = (all & (((wr_u128)1 << 8 * size) - 1)) << 32 | size;
    return (wr_text){.words = {(uint64_t)view, (uint64_t)(view >> 64)}};
}

// If all of it is UTF-8, and no value starts inside a character, each value is.
static bool get_texts(wr_cursor *in, wr_kind kind, wr_text *texts, uint32_t count,
                      wr_arena *arena) {
    int64_t sizes[WR_BATCH_ROWS_MAX];
    get_numbers(in, sizes, count);
    uint64_t total = 0, any = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += (uint64_t)sizes[i];
        any |= (uint64_t)sizes[i];
    }
    const wr_str all = wr_get_span(in, total);
    if (!wr_cursor_check(in, any <= UINT32_MAX &&
                                 (kind == WR_BYTES || wr_utf8_valid_prefix(all) == all.size)))
        return true;
    const char *at = wr_arena_copy(arena, all.data, all.size);
    if (!at) return false;
    bool is_sound = true;
    for (uint32_t i = 0; i < count; at += sizes[i++]) {
        const wr_str text = {at, (size_t)sizes[i]};
        is_sound &= is_sound_text(kind, text);
        texts[i] = text.size > WR_TEXT_INLINE ? wr_text_of(text) : short_text(at, text.size);
    }
    wr_cursor_check(in, is_sound);
    return true;
}

static bool get_values(wr_cursor *in, wr_vector *column, uint32_t first, uint32_t count,
                       wr_arena *arena) {
    const wr_kind kind = column->type.kind;
    if (wr_kind_is_text(kind)) return get_texts(in, kind, column->texts + first, count, arena);
    if (wr_kind_width(kind) == sizeof(int64_t)) {
        get_numbers(in, column->i64 + first, count);
        return true;
    }
    int64_t numbers[WR_BATCH_ROWS_MAX];
    bool is_sound = true;
    for (uint32_t part = 0; part < count_parts(kind); part++) {
        get_numbers(in, numbers, count);
        for (uint32_t i = 0; i < count; i++)
            is_sound &= set_part(column, first + i, part, numbers[i]);
    }
    wr_cursor_check(in, is_sound);
    return true;
}

bool wr_column_set_nulls(wr_batch *batch, wr_vector *column, uint32_t first, uint32_t count) {
    const size_t width = wr_kind_width(column->type.kind);
    memset((char *)column->values + first * width, 0, count * width);
    for (uint32_t row = first; row < first + count; row++) {
        if (!wr_vector_set_null(column, row, batch->size, &batch->arena)) return false;
    }
    return true;
}

static bool is_set(wr_str bits, uint32_t i) {
    return (uint8_t)bits.data[i / 8] >> i % 8 & 1;
}

bool wr_column_get(wr_cursor *in, wr_batch *batch, wr_vector *column, uint32_t first,
                   uint32_t count) {
    if (!wr_cursor_left(in)) return wr_column_set_nulls(batch, column, first, count);
    if (!wr_get_bool(in)) return get_values(in, column, first, count, &batch->arena);
    const wr_str bits = wr_get_span(in, (count + 7) / 8);
    if (in->is_bad) return true;
    uint32_t present = 0;
    for (uint32_t i = 0; i < count; i++) present += is_set(bits, i);
    if (!get_values(in, column, first, present, &batch->arena)) return false;

    // The values lie together, and move out to their slots from the last back.
    const size_t width = wr_kind_width(column->type.kind);
    char *values = (char *)column->values + first * width;
    for (uint32_t i = count; !in->is_bad && i-- > 0;) {
        if (is_set(bits, i)) {
            memmove(values + i * width, values + --present * width, width);
        } else if (!wr_column_set_nulls(batch, column, first + i, 1)) {
            return false;
        }
    }
    return true;
}
