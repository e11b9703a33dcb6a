// What `weir gen` can make. A row is a time, then values that belong to one key, such as a symbol.
// Values come from integer arithmetic alone, so a seed gives the same ones on every CPU.
#ifndef WR_CLI_GEN_KINDS_H
#define WR_CLI_GEN_KINDS_H

#include "base/common.h"

enum { WR_GEN_KEYS_MAX = 10000000 };

typedef struct {
    uint64_t state;
} wr_gen_random;

// SplitMix64.
static inline uint64_t wr_gen_next(wr_gen_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

// From `least` to `most`, both included.
static inline int64_t wr_gen_between(wr_gen_random *random, int64_t least, int64_t most) {
    return least + (int64_t)(((wr_u128)wr_gen_next(random) * (uint64_t)(most - least + 1)) >> 64);
}

// A quantity that wanders around its usual value, in hundredths.
typedef struct {
    int32_t usual, now;
} wr_gen_level;

typedef struct {
    uint32_t number;
    wr_gen_level level;
} wr_gen_key;

typedef struct {
    const char *name;
    bool quoted; // in JSON; no generated text needs escapes, or quotes in CSV

    // Returns the end of what it wrote, and may scribble on WR_PRINT_MAX bytes.
    char *(*print)(char *out, wr_gen_key *key, wr_gen_random *random);
} wr_gen_column;

enum { WR_GEN_COLUMNS_MAX = 4 };

typedef struct {
    const char *name;
    int32_t usual_least, usual_most;           // of a key's level
    wr_gen_column columns[WR_GEN_COLUMNS_MAX]; // after the time; the unused have no name
} wr_gen_kind;

// NULL if there is none of that name.
const wr_gen_kind *wr_gen_kind_named(const char *name);

#endif
