// Typed expression trees. They are immutable, live in the plan's arena, and are shared by all
// threads; whatever changes while one is evaluated is in the evaluator.
//
// The builders check types, insert casts, and fold constants. Each returns NULL after setting
// the builder's error, without a position, and passes on a NULL argument, so calls can nest.
#ifndef WR_EXPR_H
#define WR_EXPR_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/limits.h"
#include "data/type.h"

typedef enum { WR_EXPR_COLUMN, WR_EXPR_CONSTANT, WR_EXPR_CALL } wr_expr_kind;

typedef struct wr_expr {
    wr_expr_kind kind;
    wr_type type;
    uint32_t column;
    wr_value constant;

    // A quoted literal, a parameter or a dotted path into JSON: TEXT, unless its context asks
    // for another type.
    bool flexible;
    bool is_text_array; // JSON from regexp_match() or its kin, whose subscripts count from 1

    const struct wr_function *function;
    const void *prepared; // what the function worked out from its constant arguments
    const struct wr_expr *const *args;
    uint32_t arg_count;

    // The builders keep these within the limits, so any walk of a tree is bounded. `size` counts
    // a shared node once for each use. Both are 0 for a leaf.
    uint32_t depth, size;
    bool can_fail, is_volatile, reads_columns; // of a call, with all that is below it
    const wr_limits *limits;                   // of a call
    uint64_t hash;                             // of a call: see wr_expr_hash()

    // It holds a placeholder (placeholder.h); and one that stands for a value of an outer query.
    bool is_deferred, is_correlated;
} wr_expr;

// Owns what expressions need outside the arena, such as compiled patterns.
typedef struct {
    wr_arena *arena;
    wr_error *err;
    wr_limits limits;
    struct wr_expr_resource *resources;
    const wr_limits *kept_limits; // the copy in the arena that calls point to
    uint64_t random_calls, nodes_made;
    const struct wr_extensions *extensions; // or NULL
} wr_expr_builder;

void wr_expr_builder_release(wr_expr_builder *builder); // once no expression is in use

const wr_expr *wr_expr_column(wr_expr_builder *builder, uint32_t column, wr_type type);
const wr_expr *wr_expr_constant(wr_expr_builder *builder, wr_value value); // copies text
const wr_expr *wr_expr_quoted(wr_expr_builder *builder, wr_str text);      // flexible
const wr_expr *wr_expr_number(wr_expr_builder *builder, wr_str digits); // BIGINT, DECIMAL, DOUBLE

// A function or an operator, by name in any letter case. An unknown name gets a suggestion.
// The operators: + - * / % ^ || = <> < <= > >= -> ->> ~ ~* !~ !~*, "-" with one argument, and
//   "and", "or"            two or more arguments
//   "not", "is null", "is true", "is false", "is distinct from"
//   "is true or fails"     a condition, which raises no error
//   "in"                   the value, then the list
//   "like", "ilike"        text, pattern, and optionally the escape
//   "case"                 condition, result, condition, result, ..., and always an ELSE
//   "at time zone"         a timestamp and a zone
//   "[]"                   JSON and a subscript
//   "."                    JSON and a constant name: a step of a dotted path; flexible
//   "$time"                text that is a timestamp, or a count from 1970 in an evident unit
const wr_expr *wr_expr_call(wr_expr_builder *builder, wr_str name, const wr_expr *const *args,
                            uint32_t count);

bool wr_expr_is_function(wr_str name);
void wr_expr_suggest_function(wr_suggestion *suggestion);

// CAST, or with `lenient`, TRY_CAST.
const wr_expr *wr_expr_cast(wr_expr_builder *builder, const wr_expr *in, wr_type to, bool lenient);

// The casts that need no asking: of NULL, of flexible text, and to a wider number or time.
const wr_expr *wr_expr_coerce(wr_expr_builder *builder, const wr_expr *in, wr_type to);

// The type that all of them coerce to, as for the branches of CASE or UNION.
WR_MUST_USE wr_status wr_expr_common_type(wr_expr_builder *builder, const wr_expr *const *exprs,
                                          uint32_t count, wr_type *out);

// A flexible path into JSON as the JSON that it leads to; anything else unchanged.
bool wr_expr_is_path(const wr_expr *expr);
const wr_expr *wr_expr_path_as_json(wr_expr_builder *builder, const wr_expr *expr);

// JSON as flexible text, as if a path had led to it; anything else unchanged.
const wr_expr *wr_expr_unwrap(wr_expr_builder *builder, const wr_expr *expr);

typedef struct {
    const wr_expr *expr;
    bool descending, nulls_first;
} wr_order_term;

// A BYTES value, never NULL, whose byte order is the order of the terms. A term may itself be
// such a key.
const wr_expr *wr_expr_sort_key(wr_expr_builder *builder, const wr_order_term *terms,
                                uint32_t count);

// The same for two ascending int64_t terms, NULLs last, as one DECIMAL(38,0) of 128 bits.
const wr_expr *wr_expr_sort_pair(wr_expr_builder *builder, const wr_expr *major,
                                 const wr_expr *minor);

// A copy in which each column c is replacements[c], which has the same type.
const wr_expr *wr_expr_substitute(wr_expr_builder *builder, const wr_expr *expr,
                                  const wr_expr *const *replacements);

// A copy of a call with other arguments of the same types.
const wr_expr *wr_expr_with_args(wr_expr_builder *builder, const wr_expr *call,
                                 const wr_expr *const *args);

bool wr_expr_equal(const wr_expr *a, const wr_expr *b);
uint64_t wr_expr_hash(const wr_expr *expr); // the same for equal ones, within one process
bool wr_expr_is_call(const wr_expr *expr, const char *name);
bool wr_expr_can_fail(const wr_expr *expr);
bool wr_expr_is_volatile(const wr_expr *expr); // it uses now() or random()
bool wr_expr_is_strict(const wr_expr *expr);   // a call that is NULL if any argument is
void wr_expr_mark_columns(const wr_expr *expr, bool *used);

// If this is a time that never decreases as one column rises, so that a watermark passes through
// it, that column; else WR_NONE.
uint32_t wr_expr_monotone_column(const wr_expr *expr);

// As normalised SQL. With no names, column c is "#c".
void wr_expr_print(wr_buffer *out, const wr_expr *expr, const wr_str *column_names);

#endif
