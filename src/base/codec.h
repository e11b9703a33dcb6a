// Numbers and bytes as checkpoints hold them, the same on every CPU. docs/state-format.md gives the
// encodings, which can never change.
//
// Neither side checks at each step. A buffer remembers that memory ran out, and a cursor that its
// bytes were bad; from then on it gives zeros.
#ifndef WR_CODEC_H
#define WR_CODEC_H

#include "base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are copied as they are");

enum { WR_UINT_BYTES_MAX = 9 };

// The first byte's lowest set bit gives the length, so neither direction loops. It may write all of
// WR_UINT_BYTES_MAX, and returns how many count.
static inline size_t wr_encode_uint(char *to, uint64_t value) {
    const size_t size = (size_t)(70 - __builtin_clzll(value | 1)) / 7;
    if (WR_UNLIKELY(size > 8)) {
        *to = 0;
        memcpy(to + 1, &value, sizeof value);
        return WR_UINT_BYTES_MAX;
    }
    const uint64_t word = (value << 1 | 1) << (size - 1);
    memcpy(to, &word, sizeof word);
    return size;
}

static inline void wr_put_uint(wr_buffer *out, uint64_t value) {
    char *end = wr_buffer_reserve(out, WR_UINT_BYTES_MAX);
    if (end) out->size += wr_encode_uint(end, value);
}

static inline void wr_put_int(wr_buffer *out, int64_t value) {
    wr_put_uint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void wr_put_bool(wr_buffer *out, bool value) {
    wr_put_uint(out, value);
}

// Always 8 bytes: for hashes.
static inline void wr_put_word(wr_buffer *out, uint64_t word) {
    wr_buffer_add(out, (wr_str){(const char *)&word, sizeof word});
}

static inline void wr_put_double(wr_buffer *out, double value) {
    wr_put_word(out, wr_load_u64(&value));
}

static inline void wr_put_i128(wr_buffer *out, wr_i128 value) {
    const wr_u128 folded = (wr_u128)value << 1 ^ (wr_u128)(value >> 127);
    wr_put_uint(out, (uint64_t)folded);
    wr_put_uint(out, (uint64_t)(folded >> 64));
}

static inline void wr_put_bytes(wr_buffer *out, wr_str bytes) {
    wr_put_uint(out, bytes.size);
    wr_buffer_add(out, bytes);
}

typedef struct {
    const char *at, *end;
    bool is_bad;
} wr_cursor;

static inline wr_cursor wr_cursor_of(wr_str bytes) {
    return (wr_cursor){.at = bytes.data, .end = bytes.size ? bytes.data + bytes.size : bytes.data};
}

static inline size_t wr_cursor_left(const wr_cursor *in) {
    return (size_t)(in->end - in->at);
}

static inline bool wr_cursor_is_done(const wr_cursor *in) {
    return !in->is_bad && in->at == in->end;
}

// Makes the cursor bad unless what has been read makes sense, and says whether it is still good.
static inline bool wr_cursor_check(wr_cursor *in, bool makes_sense) {
    if (WR_UNLIKELY(!makes_sense)) *in = (wr_cursor){in->end, in->end, true};
    return makes_sense && !in->is_bad;
}

// The next `size` bytes, borrowed; or none.
static inline wr_str wr_get_span(wr_cursor *in, uint64_t size) {
    if (!wr_cursor_check(in, size <= wr_cursor_left(in)) || !size) return (wr_str){"", 0};
    in->at += size;
    return (wr_str){in->at - size, size};
}

static inline uint64_t wr_get_word(wr_cursor *in) {
    const wr_str bytes = wr_get_span(in, sizeof(uint64_t));
    return bytes.size ? wr_load_u64(bytes.data) : 0;
}

static inline uint64_t wr_get_uint(wr_cursor *in) {
    const size_t left = wr_cursor_left(in);
    if (!wr_cursor_check(in, left > 0)) return 0;
    if (WR_UNLIKELY(*in->at == 0)) {
        in->at++;
        return wr_get_word(in);
    }
    const size_t size = (size_t)__builtin_ctz((uint8_t)*in->at) + 1;
    if (!wr_cursor_check(in, size <= left)) return 0;
    uint64_t word = 0;
    if (left >= sizeof word) {
        word = wr_load_u64(in->at) & UINT64_MAX >> (64 - 8 * size);
    } else {
        for (size_t i = 0; i < size; i++) word |= (uint64_t)(uint8_t)in->at[i] << 8 * i;
    }
    in->at += size;
    return word >> size;
}

static inline uint64_t wr_get_at_most(wr_cursor *in, uint64_t most) {
    const uint64_t value = wr_get_uint(in);
    return wr_cursor_check(in, value <= most) ? value : 0;
}

// Of items that each take a byte or more, so that no count can ask for much memory or time.
static inline size_t wr_get_count(wr_cursor *in) {
    const uint64_t count = wr_get_uint(in);
    return wr_cursor_check(in, count <= wr_cursor_left(in)) ? count : 0;
}

static inline int64_t wr_get_int(wr_cursor *in) {
    const uint64_t folded = wr_get_uint(in);
    return (int64_t)(folded >> 1 ^ -(folded & 1));
}

static inline bool wr_get_bool(wr_cursor *in) {
    return wr_get_at_most(in, 1);
}

static inline double wr_get_double(wr_cursor *in) {
    const uint64_t word = wr_get_word(in);
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline wr_i128 wr_get_i128(wr_cursor *in) {
    const uint64_t low = wr_get_uint(in);
    const wr_u128 folded = (wr_u128)wr_get_uint(in) << 64 | low;
    return (wr_i128)(folded >> 1 ^ -(folded & 1));
}

static inline wr_str wr_get_bytes(wr_cursor *in) {
    return wr_get_span(in, wr_get_uint(in));
}

#endif
