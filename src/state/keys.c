#include "state/keys.h"

#include "base/hash.h"
#include "data/value_codec.h"

#include <math.h>

enum { FLAGS_IN_TAG = 16 };

static uint32_t flag_words(uint32_t column_count) {
    return column_count > FLAGS_IN_TAG ? (uint32_t)wr_bitmap_words(column_count - FLAGS_IN_TAG) : 0;
}

wr_key_layout wr_key_layout_of(wr_schema columns) {
    wr_key_layout layout = {.columns = columns, .width = 1 + flag_words(columns.count)};
    for (uint32_t column = 0; column < columns.count; column++) {
        layout.width += wr_key_words(columns.fields[column].type);
        layout.has_text |= wr_kind_is_text(columns.fields[column].type.kind);
    }
    return layout;
}

// The bit of a key that says that this column is NULL.
static size_t null_flag(const wr_key_layout *layout, uint32_t column) {
    if (column < FLAGS_IN_TAG) return column;
    return (size_t)(layout->width - flag_words(layout->columns.count)) * 64 + column - FLAGS_IN_TAG;
}

// Values that are equal in SQL must have equal words.
static WR_ALWAYS_INLINE wr_scalar canonical(wr_kind kind, const wr_vector *in, uint32_t row) {
    wr_scalar value = {.i128 = 0};
    if (kind == WR_BOOLEAN) {
        value.i64 = in->booleans[row];
    } else if (kind == WR_BIGINT) {
        value.i64 = in->i64[row];
    } else if (kind == WR_DOUBLE) {
        value.f64 = isnan(in->f64[row]) ? (double)NAN : in->f64[row] + 0.0; // -0 + 0 is 0
    } else if (kind == WR_INTERVAL) {
        value.interval = in->intervals[row];
        int64_t days = value.interval.days + value.interval.micros / WR_US_PER_DAY;
        if (days == (int32_t)days) {
            value.interval.days = (int32_t)days;
            value.interval.micros %= WR_US_PER_DAY;
        }
    } else {
        value.text = in->texts[row];
    }
    return value;
}

// Fills one column's words and adds them to the hashes. Says whether it met long text.
static WR_ALWAYS_INLINE bool add_column(wr_kind kind, bool nullable, bool first,
                                        const wr_vector *column, const uint32_t *rows,
                                        uint32_t count, uint64_t *restrict key, uint32_t word,
                                        uint32_t width) {
    const wr_vector in = *column;
    bool has_long_text = false;
    for (uint32_t i = 0; i < count; i++, key += width) {
        wr_scalar value = {.i128 = 0};
        if (!nullable || wr_bit(in.valid, rows[i])) value = canonical(kind, &in, rows[i]);
        key[word] = value.text.words[0];
        uint64_t hash = wr_hash_word(first ? 0 : key[0], value.text.words[0]);
        if (wr_kind_width(kind) > 8) {
            uint64_t second = key[word + 1] = value.text.words[1];
            if (kind == WR_TEXT && WR_UNLIKELY(value.text.size > WR_TEXT_INLINE)) {
                second = wr_hash_bytes((wr_str){value.text.pointer, value.text.size});
                has_long_text = true;
            }
            hash = wr_hash_word(hash, second);
        }
        key[0] = hash >> FLAGS_IN_TAG << FLAGS_IN_TAG;
    }
    return has_long_text;
}

static WR_ALWAYS_INLINE bool add_kind(wr_kind kind, const wr_vector *column, const uint32_t *rows,
                                      uint32_t count, uint64_t *keys, uint32_t word,
                                      uint32_t width) {
    if (column->valid)
        return add_column(kind, true, word == 1, column, rows, count, keys, word, width);
    if (word == 1) return add_column(kind, false, true, column, rows, count, keys, word, width);
    return add_column(kind, false, false, column, rows, count, keys, word, width);
}

static bool add_any(const wr_vector *in, const uint32_t *rows, uint32_t count, uint64_t *keys,
                    uint32_t word, uint32_t width) {
    wr_kind kind = in->type.kind;
    if (wr_kind_is_i64(kind)) return add_kind(WR_BIGINT, in, rows, count, keys, word, width);
    if (wr_kind_is_text(kind)) return add_kind(WR_TEXT, in, rows, count, keys, word, width);
    if (kind == WR_DOUBLE) return add_kind(WR_DOUBLE, in, rows, count, keys, word, width);
    if (kind == WR_DECIMAL) return add_kind(WR_DECIMAL, in, rows, count, keys, word, width);
    if (kind == WR_INTERVAL) return add_kind(WR_INTERVAL, in, rows, count, keys, word, width);
    return add_kind(WR_BOOLEAN, in, rows, count, keys, word, width);
}

bool wr_keys_build(const wr_key_layout *layout, const wr_vector *columns, const uint32_t *rows,
                   uint32_t count, wr_arena *arena, wr_keys *out) {
    const uint32_t width = layout->width, column_count = layout->columns.count;
    size_t bytes = (size_t)count * width * sizeof(uint64_t);
    bool all_words_are_set = column_count > 0 && column_count <= FLAGS_IN_TAG;
    uint64_t *words =
        all_words_are_set ? wr_arena_alloc(arena, bytes) : wr_arena_zeroed(arena, bytes);
    *out = (wr_keys){.words = words};
    if (!words) return false;
    for (uint32_t column = 0, word = 1; column < column_count; column++) {
        out->has_long_text |= add_any(&columns[column], rows, count, words, word, width);
        word += wr_key_words(columns[column].type);
    }
    for (uint32_t column = 0; column < column_count; column++) {
        for (size_t i = 0; columns[column].valid && i < count; i++) {
            if (!wr_bit(columns[column].valid, rows[i]))
                wr_bit_set(words + i * width, null_flag(layout, column));
        }
    }
    return true;
}

static WR_ALWAYS_INLINE void copy_values(size_t size, const uint64_t *words, uint32_t width,
                                         uint32_t count, char *out) {
    for (size_t i = 0; i < count; i++) memcpy(out + i * size, words + i * width, size);
}

bool wr_keys_unpack(const wr_key_layout *layout, wr_keys keys, uint32_t count, wr_vector *columns,
                    uint32_t first, uint32_t size, wr_arena *arena) {
    const uint32_t width = layout->width;
    for (uint32_t column = 0, word = 1; column < layout->columns.count; column++) {
        wr_vector *out = &columns[column];
        size_t value_size = wr_kind_width(out->type.kind), flag = null_flag(layout, column);
        char *values = (char *)out->values + first * value_size;
        switch (value_size) {
        case 1: copy_values(1, keys.words + word, width, count, values); break;
        case 8: copy_values(8, keys.words + word, width, count, values); break;
        default: copy_values(16, keys.words + word, width, count, values); break;
        }
        word += wr_key_words(out->type);
        bool copies_text = keys.has_long_text && wr_kind_is_text(out->type.kind);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t slot = first + i;
            if (WR_UNLIKELY(wr_bit(keys.words + (size_t)i * width, flag))) {
                if (!wr_vector_set_null(out, slot, size, arena)) return false;
            } else if (copies_text && out->texts[slot].size > WR_TEXT_INLINE) {
                wr_text *text = &out->texts[slot];
                if (!wr_text_copy(arena, wr_text_str(text), text)) return false;
            }
        }
    }
    return true;
}

bool wr_key_is_null(const wr_key_layout *layout, const uint64_t *key, uint32_t column) {
    return wr_bit(key, null_flag(layout, column));
}

bool wr_keys_get(const wr_key_layout *layout, wr_cursor *cursors, uint32_t count, wr_arena *arena,
                 wr_keys *out) {
    const wr_vector *columns = wr_get_rows(cursors, count, layout->columns, arena);
    return columns && wr_keys_build(layout, columns, wr_all_rows, count, arena, out);
}
