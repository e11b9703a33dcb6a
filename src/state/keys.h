// Keys of any types as rows of words, so that one loop can hash, compare and copy them all.
//
// Word 0 is the tag: the key's hash, whose low 16 bits are replaced by a NULL flag for each of
// the first 16 columns. Then come one or two words for each column, zero if it is NULL, and then
// words of NULL flags for any further columns. Keys without long text are equal exactly when
// their words are.
#ifndef WR_KEYS_H
#define WR_KEYS_H

#include "base/codec.h"
#include "data/vector.h"

// The unit of threading, rescaling and migration. It can never change.
enum { WR_KEY_GROUPS = 128 };

static inline uint32_t wr_key_group(uint64_t tag) {
    return (uint32_t)(tag >> 57);
}

typedef struct {
    wr_schema columns;
    uint32_t width; // in words
    bool has_text;
} wr_key_layout;

wr_key_layout wr_key_layout_of(wr_schema columns);

static inline uint32_t wr_key_words(wr_type type) {
    return wr_kind_width(type.kind) > 8 ? 2 : 1;
}

typedef struct {
    uint64_t *words; // key i starts at words[i * width]
    bool has_long_text;
} wr_keys;

// Key i is made from row rows[i], and borrows its long text.
WR_MUST_USE bool wr_keys_build(const wr_key_layout *layout, const wr_vector *columns,
                               const uint32_t *rows, uint32_t count, wr_arena *arena, wr_keys *out);

// Puts key i in slot first + i of vectors of `size` slots, copying long text into the arena.
WR_MUST_USE bool wr_keys_unpack(const wr_key_layout *layout, wr_keys keys, uint32_t count,
                                wr_vector *columns, uint32_t first, uint32_t size, wr_arena *arena);

bool wr_key_is_null(const wr_key_layout *layout, const uint64_t *key, uint32_t column);

// Key i is read from cursors[i], as a row, and borrows its long text.
WR_MUST_USE bool wr_keys_get(const wr_key_layout *layout, wr_cursor *cursors, uint32_t count,
                             wr_arena *arena, wr_keys *out);

#endif
