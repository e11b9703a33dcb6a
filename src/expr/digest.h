// Hashes of what things mean, by which a checkpoint names them. They are the same on every CPU and
// in every version: docs/state-format/identity.md gives the recipe.
#ifndef WR_DIGEST_H
#define WR_DIGEST_H

#include "expr/expr.h"

// A list in order, under a tag that says what it is. For a set, add up its members' digests.
uint64_t wr_digest(const char *tag, const uint64_t *words, size_t count);

#define WR_DIGEST(tag, ...)                                                                        \
    wr_digest((tag), (const uint64_t[]){__VA_ARGS__},                                              \
              sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

uint64_t wr_digest_text(const char *text); // 0 for NULL
uint64_t wr_digest_type(wr_type type);

typedef uint64_t wr_column_digest(const void *context, uint32_t column);

// Equal for `a < b` and `b > a`, in whatever order AND, OR, IN, + and * list their operands, and
// however a unit of time or a zone is spelled.
uint64_t wr_digest_expr(const wr_expr *expr, wr_column_digest *of_column, const void *context);

#endif
