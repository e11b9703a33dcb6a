// What a kernel sees: one call of a function on one batch. Private to this folder.
//
// A kernel fills out's slot, or calls a wr_return_ function or wr_call_fail(), for each listed
// row. Running out of memory is remembered in the call, so kernels need not check for it.
#ifndef WR_CALL_H
#define WR_CALL_H

#include "expr/eval.h"

struct wr_evaluator {
    wr_budget *budget;
    uint64_t random_state;
    wr_buffer scratch;
    bool met_text_limit;
    struct wr_regex_scratch *regex; // these two are made on first use
    struct wr_zone_cache *zones;
};

void wr_evaluator_release(wr_evaluator *evaluator); // for one that is on the stack

// An argument. Row r is in slot r & mask, so a constant needs only one slot.
typedef struct {
    wr_vector vector;
    uint32_t mask;
} wr_operand;

static inline bool wr_operand_has(const wr_operand *operand, uint32_t row) {
    return wr_vector_has(&operand->vector, row & operand->mask);
}

static inline const void *wr_operand_slot(const wr_operand *operand, uint32_t row, size_t width) {
    return (const char *)operand->vector.values + (row & operand->mask) * width;
}

typedef struct {
    wr_eval *eval;
    const wr_expr *expr;
    const wr_operand *args;
    const uint32_t *rows;
    uint32_t count;
    wr_vector out;
    bool owns_valid; // else out.valid may be an argument's
    bool out_of_memory;
} wr_call;

#define WR_EACH_ROW(call, row)                                                                     \
    for (uint32_t each_ = 0, row /* NOLINT(bugprone-macro-parentheses) */;                         \
         each_ < (call)->count && ((row) = (call)->rows[each_], true); each_++)

// Whether the rows are 0, 1, 2, ...
static inline bool wr_call_is_dense(const wr_call *call) {
    return call->count == 0 || call->rows[call->count - 1] == call->count - 1;
}

static inline bool wr_bool_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return call->args[at].vector.booleans[row & call->args[at].mask];
}

static inline int64_t wr_i64_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return call->args[at].vector.i64[row & call->args[at].mask];
}

static inline double wr_f64_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return call->args[at].vector.f64[row & call->args[at].mask];
}

static inline wr_i128 wr_i128_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return call->args[at].vector.i128[row & call->args[at].mask];
}

static inline wr_interval wr_interval_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return call->args[at].vector.intervals[row & call->args[at].mask];
}

static inline wr_str wr_text_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return wr_text_str(&call->args[at].vector.texts[row & call->args[at].mask]);
}

static inline wr_value wr_value_arg(const wr_call *call, uint32_t at, uint32_t row) {
    return wr_vector_get(&call->args[at].vector, row & call->args[at].mask);
}

// For arguments that may be left out.
static inline int64_t wr_i64_arg_or(const wr_call *call, uint32_t at, uint32_t row,
                                    int64_t otherwise) {
    return at < call->expr->arg_count ? wr_i64_arg(call, at, row) : otherwise;
}

static inline wr_str wr_text_arg_or(const wr_call *call, uint32_t at, uint32_t row,
                                    wr_str otherwise) {
    return at < call->expr->arg_count ? wr_text_arg(call, at, row) : otherwise;
}

// An argument that is not held as text, as a message shows it.
wr_quoted wr_call_shown(const wr_call *call, uint32_t at, uint32_t row);

WR_COLD WR_PRINTF(3, 4) void wr_call_fail(wr_call *call, uint32_t row, const char *format, ...);
WR_COLD void wr_call_out_of_range(wr_call *call, uint32_t row); // of the result's type

void wr_return_null(wr_call *call, uint32_t row);

// A part of an argument, or text that outlives the batch.
static inline void wr_return_slice(wr_call *call, uint32_t row, wr_str text) {
    call->out.texts[row] = wr_text_of(text);
}

void wr_return_copy(wr_call *call, uint32_t row, wr_str text);

// Text is built in the evaluator's buffer, which wr_call_scratch() empties, and may be as long as
// a record. A kernel whose result can far outgrow its arguments stops when the buffer is full.
wr_buffer *wr_call_scratch(wr_call *call);
void wr_return_scratch(wr_call *call, uint32_t row);
WR_COLD void wr_call_too_long(wr_call *call, uint32_t row);

static inline size_t wr_call_text_max(const wr_call *call) {
    return WR_MIN(call->expr->limits->max_record_size, (size_t)INT32_MAX);
}

static inline bool wr_call_scratch_full(const wr_call *call) {
    const wr_buffer *scratch = &call->eval->evaluator->scratch;
    return scratch->failed || scratch->size > wr_call_text_max(call);
}

// For a JSON array of text: adds an element, which is null if `text` is NULL, to the buffer, and
// returns what has been added.
void wr_call_add_element(wr_call *call, const wr_str *text);
void wr_return_array(wr_call *call, uint32_t row);

// Memory that lasts as long as the batch, or NULL.
WR_MUST_USE void *wr_call_alloc(wr_call *call, size_t size);

// For functions that evaluate their own arguments. False means that memory ran out.

// Rows that fail are added to *failures instead of the batch's, and their values mean nothing.
WR_MUST_USE bool wr_eval_operand(wr_eval *eval, const wr_expr *expr, const uint32_t *rows,
                                 uint32_t count, wr_failures *failures, wr_operand *out);

// *failures starts empty. Rows that fail are not kept.
WR_MUST_USE bool wr_eval_select(wr_eval *eval, const wr_expr *condition, const uint32_t *rows,
                                uint32_t count, wr_failures *failures, uint32_t *kept,
                                uint32_t *kept_count);

// Frees the vectors made since `before` was copied from the arena, so that a long chain of
// conditions needs no more memory than one. They stay if the messages of `failures` or what was
// drawn may be among them.
static inline void wr_eval_discard(wr_eval *eval, wr_arena before, const wr_failures *failures) {
    if (!failures->messages && !eval->drawn) wr_arena_rewind(eval->arena, before);
}

static inline bool wr_failures_has(const wr_failures *failures, uint32_t row) {
    return failures->count && failures->messages[row];
}

// Adds the failures of the listed rows.
WR_MUST_USE bool wr_failures_merge(wr_eval *eval, wr_failures *into, const wr_failures *from,
                                   const uint32_t *rows, uint32_t count);

// Copies the listed rows of an operand, NULLs included, to the result.
void wr_return_rows(wr_call *call, const wr_operand *from, const uint32_t *rows, uint32_t count);

#endif
