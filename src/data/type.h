// SQL types, and how a value of each is held in memory.
#ifndef WR_TYPE_H
#define WR_TYPE_H

#include "base/arena.h"
#include "base/calendar.h"

typedef enum {
    WR_NULL,      // a bare NULL, until its context gives it a type; held as uint8_t
    WR_BOOLEAN,   // uint8_t, 0 or 1
    WR_BIGINT,    // int64_t
    WR_DOUBLE,    // double
    WR_DECIMAL,   // wr_i128, in units of 10^-scale
    WR_TEXT,      // wr_text
    WR_TIMESTAMP, // int64_t, microseconds
    WR_DATE,      // int64_t, days
    WR_INTERVAL,  // wr_interval
    WR_JSON,      // wr_text that holds one valid JSON value
    WR_BYTES,     // wr_text that holds anything; for the plan's own columns, never a user's
} wr_kind;

enum { WR_DECIMAL_DIGITS_MAX = 38 };

typedef struct {
    wr_kind kind;
    uint8_t precision, scale; // of a DECIMAL; else 0
} wr_type;

#define WR_TYPE(type_kind) ((wr_type){.kind = (type_kind)})

typedef struct {
    wr_str name;
    wr_type type;
} wr_field;

typedef struct {
    const wr_field *fields;
    uint32_t count;
} wr_schema;

enum { WR_TEXT_INLINE = 12 };

// Text of up to 12 bytes is held inline and padded with zeros, so two short values are equal
// exactly when their words are. Longer text keeps its first 4 bytes here, and points to the whole.
typedef union {
    struct {
        uint32_t size;
        char bytes[WR_TEXT_INLINE];
    };
    struct {
        uint64_t head; // the size and the first 4 bytes
        const char *pointer;
    };
    uint64_t words[2];
} wr_text;

// Borrows long text, which must be shorter than 4 GiB.
static inline wr_text wr_text_of(wr_str str) {
    wr_text text = {.words = {str.size, 0}};
    if (str.size > WR_TEXT_INLINE) {
        text.head |= (uint64_t)wr_load_u32(str.data) << 32;
        text.pointer = str.data;
    } else if (str.size) {
        memcpy(text.bytes, str.data, str.size);
    }
    return text;
}

// Short text is borrowed from *text itself.
static inline wr_str wr_text_str(const wr_text *text) {
    return (wr_str){text->size > WR_TEXT_INLINE ? text->pointer : text->bytes, text->size};
}

static inline bool wr_text_equal(const wr_text *a, const wr_text *b) {
    if (a->head != b->head) return false;
    if (a->size <= WR_TEXT_INLINE) return a->words[1] == b->words[1];
    return memcmp(a->pointer, b->pointer, a->size) == 0;
}

// Like wr_text_of, but long text is copied into the arena.
WR_MUST_USE bool wr_text_copy(wr_arena *arena, wr_str str, wr_text *out);

typedef union {
    uint8_t boolean;
    int64_t i64;
    double f64;
    wr_i128 i128;
    wr_interval interval;
    wr_text text;
} wr_scalar;

typedef struct {
    wr_type type;
    bool null;
    wr_scalar as;
} wr_value;

static inline bool wr_kind_is_text(wr_kind kind) {
    return kind == WR_TEXT || kind == WR_JSON || kind == WR_BYTES;
}

// The kinds that are held as int64_t, which are those that can have a watermark.
static inline bool wr_kind_is_i64(wr_kind kind) {
    return kind == WR_BIGINT || kind == WR_TIMESTAMP || kind == WR_DATE;
}

// In bytes: 1, 8 or 16.
static inline size_t wr_kind_width(wr_kind kind) {
    if (kind == WR_NULL || kind == WR_BOOLEAN) return 1;
    return wr_kind_is_i64(kind) || kind == WR_DOUBLE ? 8 : 16;
}

static inline bool wr_type_equal(wr_type a, wr_type b) {
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

typedef struct {
    char text[20];
} wr_type_label;

// As SQL spells it: "BIGINT", "DECIMAL(18,2)".
wr_type_label wr_type_name(wr_type type);

#endif
