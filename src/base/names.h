// An index of names that ignores letter case, so that thousands of columns match their headers
// or keys in linear time. Start from {0}. It borrows the names.
#ifndef WR_NAMES_H
#define WR_NAMES_H

#include "base/arena.h"

typedef struct {
    wr_str name;
    uint32_t value;
} wr_name_slot;

typedef struct {
    wr_name_slot *slots; // unused while name.data is NULL
    size_t count, capacity;
} wr_names;

// The name's value, or WR_NONE.
uint32_t wr_names_find(const wr_names *names, wr_str name);

// A name that is there already keeps its value. False if memory ran out.
WR_MUST_USE bool wr_names_add(wr_names *names, wr_str name, uint32_t value, wr_arena *arena);

// Adds the first of stem_2, stem_3, ... that is free and whose number is above *suffix, which it
// moves on. Returns that name; its `data` is NULL if memory ran out.
wr_str wr_names_add_numbered(wr_names *names, wr_str stem, uint32_t *suffix, uint32_t value,
                             wr_arena *arena);

#endif
