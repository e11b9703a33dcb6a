// How a scalar function or an operator is written: a row in a table gives its names, signature
// and kernel. Rows with the same name are overloads, and the cheapest conversion of the
// arguments picks one; of equals, the first. Private to this folder.
//
// A signature has a letter for each argument, a colon, and a letter for the result:
//   b BOOLEAN   i BIGINT   f DOUBLE   n any DECIMAL   t TEXT   j JSON
//   s TIMESTAMP   d DATE   v INTERVAL   z TEXT that names a time zone
//   a anything, as it is   c the common type of the arguments, which are all marked c
// Arguments after a | may be left out, and a * repeats the letter before it. A result of `a` has
// the first argument's type. A function that has a binder may leave the result to it.
#ifndef WR_FUNCTION_H
#define WR_FUNCTION_H

#include "expr/call.h"

typedef struct wr_function wr_function;

enum {
    WR_NEVER_FAILS = 1 << 0,
    WR_TAKES_NULLS = 1 << 1,   // else a NULL argument gives NULL, and the kernel never sees one
    WR_LAZY = 1 << 2,          // evaluates its own arguments, for the rows that need them
    WR_VOLATILE = 1 << 3,      // may give another result for the same arguments
    WR_LENIENT = 1 << 4,       // a row that would fail is NULL
    WR_FLEXIBLE = 1 << 5,      // its result is a path's: see wr_expr.flexible
    WR_CONSTANT_TAIL = 1 << 6, // only the first argument is evaluated; the others are prepared
    WR_TEXT_ARRAY = 1 << 7,    // its JSON result stands for a PostgreSQL array of text
    WR_DEFERRED = 1 << 8,      // a placeholder, which is never evaluated
    WR_CORRELATED = 1 << 9,    // a placeholder for a value of an outer query
    WR_EXTENSION = 1 << 10,    // the row is the start of a wr_extension
};

struct wr_function {
    const char *names; // separated by '|'; the first is printed
    const char *signature;
    unsigned flags;

    // A function has a kernel, a selector, or both; with neither, its binder is a rewrite.
    // A selector lists the rows for which a condition is true; `kept` may be call->rows itself.
    void (*kernel)(wr_call *call);
    uint32_t (*select)(wr_call *call, uint32_t *kept);

    // Optional. Takes arguments that fit the signature, and may change them in place.
    const wr_expr *(*bind)(wr_expr_builder *builder, const wr_function *function,
                           const wr_expr **args, uint32_t count);

    // Optional. Checks the constant arguments and sets call->prepared; false after an error.
    bool (*prepare)(wr_expr_builder *builder, wr_expr *call);

    // Optional. Whether the call never decreases as argument `at` grows; the others are constants.
    bool (*rises)(const wr_expr *call, uint32_t at);

    // For kernels that serve several functions.
    int variant;
    double (*math)(double);
};

// Each ends with a row that has no names.
extern const wr_function wr_arithmetic_functions[], wr_comparison_functions[],
    wr_decimal_functions[], wr_format_functions[], wr_histogram_functions[], wr_json_functions[],
    wr_like_functions[], wr_logic_functions[], wr_math_functions[], wr_regex_functions[],
    wr_text_functions[], wr_text_search_functions[], wr_time_arithmetic_functions[],
    wr_time_bucket_functions[], wr_time_format_functions[], wr_time_part_functions[];

bool wr_function_is_named(const wr_function *function, wr_str name);
wr_str wr_function_name(const wr_function *function);

// The overload that the arguments mean, and in *converted, those as its types; or NULL.
const wr_function *wr_function_resolve(wr_expr_builder *builder, wr_str name,
                                       const wr_expr *const *args, uint32_t count,
                                       const wr_expr ***converted);

// The letter of a signature for a type.
char wr_signature_letter(wr_kind kind);

// The binder of a function that is its first argument.
const wr_expr *wr_bind_first(wr_expr_builder *builder, const wr_function *function,
                             const wr_expr **args, uint32_t count);

// The binder of a function that casts every argument to TEXT, and gives TEXT.
const wr_expr *wr_bind_as_text(wr_expr_builder *builder, const wr_function *function,
                               const wr_expr **args, uint32_t count);

bool wr_rises_always(const wr_expr *call, uint32_t at);

// For binders.

// Makes the call, prepares it and folds it. The arguments already have the kernel's types.
const wr_expr *wr_expr_apply(wr_expr_builder *builder, const wr_function *function, wr_type type,
                             const wr_expr *const *args, uint32_t count);

// Calls another function by name, with one argument or two.
const wr_expr *wr_expr_unary(wr_expr_builder *builder, const char *name, const wr_expr *arg);
const wr_expr *wr_expr_binary(wr_expr_builder *builder, const char *name, const wr_expr *left,
                              const wr_expr *right);

const wr_expr *wr_expr_null(wr_expr_builder *builder, wr_type type);
const wr_expr *wr_expr_bigint(wr_expr_builder *builder, int64_t value);

// Sets the builder's error, with a hint unless that is NULL, and returns NULL.
WR_PRINTF(3, 4)
const wr_expr *wr_expr_refuse(wr_expr_builder *builder, const char *hint, const char *format, ...);

// Zeroed memory in the builder's arena, or NULL after setting its error.
WR_MUST_USE void *wr_expr_alloc(wr_expr_builder *builder, size_t size);

// Has wr_expr_builder_release() call release(resource). On failure, calls it at once.
WR_MUST_USE bool wr_expr_own(wr_expr_builder *builder, void *resource, void (*release)(void *));

// Whether it is a constant other than NULL.
static inline bool wr_expr_is_known(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && !expr->constant.null;
}

static inline wr_str wr_expr_text(const wr_expr *constant) {
    return wr_text_str(&constant->constant.as.text);
}

// The two kinds of flexible text: a quoted literal, and the unwrapped text of a JSON value.
static inline bool wr_expr_is_quoted(const wr_expr *expr) {
    return expr->flexible && wr_expr_is_known(expr);
}

static inline bool wr_expr_is_unwrapped(const wr_expr *expr) {
    return expr->flexible && expr->kind == WR_EXPR_CALL;
}

#endif
