// Evaluates expressions a batch at a time. A row that cannot be computed is marked, its value
// is NULL, and the others go on; the operator decides what becomes of it.
#ifndef WR_EVAL_H
#define WR_EVAL_H

#include "data/vector.h"
#include "expr/expr.h"

// The rows of one batch that have failed, each with its first error. Start from {0}.
typedef struct {
    uint32_t count;
    const char **messages; // by slot, NULL for a row that is fine; made at the first failure
} wr_failures;

WR_MUST_USE bool wr_failures_add(wr_failures *failures, uint32_t row, const char *message,
                                 uint32_t size, wr_arena *arena);

// What one thread keeps between batches: scratch for patterns, the state of random().
typedef struct wr_evaluator wr_evaluator;

WR_MUST_USE wr_evaluator *wr_evaluator_create(wr_budget *budget, uint64_t seed);
void wr_evaluator_destroy(wr_evaluator *evaluator); // accepts NULL

typedef struct {
    wr_evaluator *evaluator;
    const wr_vector *columns;
    uint32_t size;   // slots in each column
    wr_arena *arena; // takes results, temporaries and messages
    int64_t now_us;  // the value of now()
    wr_failures failures;
    uint64_t random_seed;   // of this batch; 0 until random() needs it
    struct wr_drawn *drawn; // what the volatile calls of extensions have given, in the arena
} wr_eval;

// Computes the slots listed in `rows`, ascending. The result has `size` slots, may share arrays
// with the columns or the expression, and has stamps only if it is a bare column. False means
// that memory ran out.
WR_MUST_USE bool wr_eval_vector(wr_eval *eval, const wr_expr *expr, const uint32_t *rows,
                                uint32_t count, wr_vector *out);

// Lists the rows for which the condition is true in `kept`, which has room for `count`. A row
// that any conjunct discards is not marked as failed, whatever their order.
WR_MUST_USE bool wr_eval_filter(wr_eval *eval, const wr_expr *condition, const uint32_t *rows,
                                uint32_t count, uint32_t *kept, uint32_t *kept_count);

#endif
