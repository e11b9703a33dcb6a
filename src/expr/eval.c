// Walks an expression, a kernel at a time. NULLs are dealt with here, once for all kernels: the
// arguments' bitmaps are combined, and the kernel is given only the rows that remain.
#include "expr/eval.h"

#include "expr/function.h"
#include "expr/regex.h"
#include "expr/time.h"

bool wr_failures_add(wr_failures *failures, uint32_t row, const char *message, uint32_t size,
                     wr_arena *arena) {
    if (!failures->messages) failures->messages = WR_NEW(arena, const char *, size);
    if (!failures->messages) return false;
    if (failures->messages[row]) return true;
    failures->messages[row] = message;
    failures->count++;
    return true;
}

bool wr_failures_merge(wr_eval *eval, wr_failures *into, const wr_failures *from,
                       const uint32_t *rows, uint32_t count) {
    for (uint32_t at = 0; from->count && at < count; at++) {
        const char *message = from->messages[rows[at]];
        if (message && !wr_failures_add(into, rows[at], message, eval->size, eval->arena))
            return false;
    }
    return true;
}

wr_evaluator *wr_evaluator_create(wr_budget *budget, uint64_t seed) {
    wr_evaluator *evaluator = wr_alloc(budget, sizeof *evaluator);
    if (evaluator)
        *evaluator = (wr_evaluator){budget, .random_state = seed, .scratch.budget = budget};
    return evaluator;
}

void wr_evaluator_release(wr_evaluator *evaluator) {
    wr_buffer_free(&evaluator->scratch);
    wr_regex_scratch_destroy(evaluator->regex);
    wr_zone_cache_destroy(evaluator->zones);
}

void wr_evaluator_destroy(wr_evaluator *evaluator) {
    if (!evaluator) return;
    wr_evaluator_release(evaluator);
    wr_free(evaluator->budget, evaluator, sizeof *evaluator);
}

enum { SMALL_EXPR_NODES = 64 };

static const uint64_t no_values[WR_BATCH_ROWS_MAX / 64];

static bool evaluate(wr_eval *eval, const wr_expr *expr, const uint32_t *rows, uint32_t count,
                     wr_operand *out);

static bool intersect_valid(wr_call *call, uint64_t *valid) {
    wr_vector *out = &call->out;
    if (!valid || valid == out->valid) return true;
    if (!out->valid) {
        out->valid = valid;
        return true;
    }
    if (!call->owns_valid && !wr_vector_own_valid(out, call->eval->size, call->eval->arena))
        return false;
    call->owns_valid = true;
    for (size_t word = 0; word < wr_bitmap_words(call->eval->size); word++)
        out->valid[word] &= valid[word];
    return true;
}

static bool skip_null_rows(wr_call *call) {
    uint32_t *rows = wr_call_alloc(call, call->count * sizeof *rows), count = 0;
    if (!rows) return false;
    for (uint32_t at = 0, end = call->count; at < end; at++) {
        uint32_t row = call->rows[at];
        rows[count] = row;
        count += wr_bit(call->out.valid, row);
    }
    call->rows = rows;
    call->count = count;
    return true;
}

static bool evaluate_args(wr_call *call) {
    const wr_expr *expr = call->expr;
    unsigned flags = expr->function->flags;
    if (flags & WR_LAZY) return true;
    uint32_t arg_count = flags & WR_CONSTANT_TAIL ? 1 : expr->arg_count;
    wr_operand *args = wr_call_alloc(call, arg_count * sizeof *args);
    if (!args) return false;
    call->args = args;
    for (uint32_t at = 0; at < arg_count; at++) {
        if (!evaluate(call->eval, expr->args[at], call->rows, call->count, &args[at])) return false;
        if (!(flags & WR_TAKES_NULLS) && !intersect_valid(call, args[at].vector.valid))
            return false;
    }
    return !call->out.valid || skip_null_rows(call);
}

static bool finish_call(wr_call *call) {
    wr_buffer *scratch = &call->eval->evaluator->scratch;
    if (WR_LIKELY(!scratch->failed)) return !call->out_of_memory;
    wr_buffer_free(scratch);
    return false;
}

static void booleans_from_selector(wr_call *call) {
    uint32_t *kept = wr_call_alloc(call, call->count * sizeof *kept);
    if (!kept) return;
    uint32_t count = call->expr->function->select(call, kept);
    uint8_t *booleans = memset(call->out.booleans, 0, call->eval->size);
    for (uint32_t at = 0; at < count; at++) booleans[kept[at]] = 1;
}

// Frees the vectors of a call's arguments, so that a huge expression does not hold one for each of
// its parts. Text may point into them.
static WR_COLD void discard_args(wr_call *call, wr_arena before) {
    wr_eval *eval = call->eval;
    if (wr_kind_is_text(call->expr->type.kind)) return;
    uint64_t valid[WR_BATCH_ROWS_MAX / 64];
    const size_t bytes = wr_bitmap_words(eval->size) * sizeof *valid;
    if (call->out.valid) memcpy(valid, call->out.valid, bytes);
    wr_eval_discard(eval, before, &eval->failures);
    if (call->out.valid && !(call->out.valid = wr_arena_copy(eval->arena, valid, bytes)))
        call->out_of_memory = true;
}

static bool evaluate(wr_eval *eval, const wr_expr *expr, const uint32_t *rows, uint32_t count,
                     wr_operand *out) {
    if (expr->kind == WR_EXPR_COLUMN) {
        *out = (wr_operand){eval->columns[expr->column], UINT32_MAX};
        return true;
    }
    if (expr->kind == WR_EXPR_CONSTANT) {
        *out = (wr_operand){{.type = expr->type, .values = (void *)&expr->constant.as}, 0};
        if (expr->constant.null) out->vector.valid = (uint64_t *)no_values;
        return true;
    }
    wr_call call = {.eval = eval, .expr = expr, .rows = rows, .count = count};
    if (!wr_vector_init(&call.out, expr->type, eval->size, eval->arena)) return false;
    if (count) {
        const wr_arena before = *eval->arena;
        if (!evaluate_args(&call)) return false;
        (expr->function->kernel ? expr->function->kernel : booleans_from_selector)(&call);
        if (expr->size > SMALL_EXPR_NODES) discard_args(&call, before);
    }
    *out = (wr_operand){call.out, UINT32_MAX};
    return finish_call(&call);
}

static bool select_true(wr_eval *eval, const wr_expr *expr, const uint32_t *rows, uint32_t count,
                        uint32_t *kept, uint32_t *kept_count) {
    if (expr->kind == WR_EXPR_CALL && expr->function->select) {
        wr_call call = {.eval = eval, .expr = expr, .rows = rows, .count = count};
        if (!evaluate_args(&call)) return false;
        *kept_count = expr->function->select(&call, kept);
        return finish_call(&call);
    }
    wr_operand truth;
    if (!evaluate(eval, expr, rows, count, &truth)) return false;
    uint32_t found = 0;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t row = rows[at];
        kept[found] = row;
        found += truth.vector.booleans[row & truth.mask] & wr_operand_has(&truth, row);
    }
    *kept_count = found;
    return true;
}

static void swap_failures(wr_eval *eval, wr_failures *other) {
    wr_failures held = eval->failures;
    eval->failures = *other;
    *other = held;
}

bool wr_eval_operand(wr_eval *eval, const wr_expr *expr, const uint32_t *rows, uint32_t count,
                     wr_failures *failures, wr_operand *out) {
    swap_failures(eval, failures);
    bool ok = evaluate(eval, expr, rows, count, out);
    swap_failures(eval, failures);
    return ok;
}

bool wr_eval_select(wr_eval *eval, const wr_expr *condition, const uint32_t *rows, uint32_t count,
                    wr_failures *failures, uint32_t *kept, uint32_t *kept_count) {
    *kept_count = 0;
    if (count == 0) return true;
    const wr_arena before = *eval->arena;
    swap_failures(eval, failures);
    bool ok = select_true(eval, condition, rows, count, kept, kept_count);
    swap_failures(eval, failures);
    wr_eval_discard(eval, before, failures);
    if (ok && failures->count) {
        uint32_t sound = 0;
        for (uint32_t at = 0; at < *kept_count; at++) {
            if (!failures->messages[kept[at]]) kept[sound++] = kept[at];
        }
        *kept_count = sound;
    }
    return ok;
}

bool wr_eval_filter(wr_eval *eval, const wr_expr *condition, const uint32_t *rows, uint32_t count,
                    uint32_t *kept, uint32_t *kept_count) {
    wr_failures failures = {0};
    return wr_eval_select(eval, condition, rows, count, &failures, kept, kept_count) &&
           wr_failures_merge(eval, &eval->failures, &failures, wr_all_rows, eval->size);
}

static bool broadcast(wr_eval *eval, const wr_operand *constant, wr_vector *out) {
    wr_call call = {.eval = eval};
    if (!wr_vector_init(&call.out, constant->vector.type, eval->size, eval->arena)) return false;
    wr_operand value = {{.values = constant->vector.values}, 0};
    wr_return_rows(&call, &value, wr_all_rows, eval->size);
    *out = call.out;
    out->valid = constant->vector.valid;
    return true;
}

bool wr_eval_vector(wr_eval *eval, const wr_expr *expr, const uint32_t *rows, uint32_t count,
                    wr_vector *out) {
    wr_failures failures = {0};
    wr_operand result;
    if (!wr_eval_operand(eval, expr, rows, count, &failures, &result)) return false;
    if (result.mask == 0) return broadcast(eval, &result, out);
    *out = result.vector;
    if (failures.count == 0) return true;

    // A function such as coalesce may have given a failed row a value again.
    if (!wr_vector_own_valid(out, eval->size, eval->arena)) return false;
    for (uint32_t at = 0; at < count; at++) {
        if (failures.messages[rows[at]]) wr_bit_clear(out->valid, rows[at]);
    }
    return wr_failures_merge(eval, &eval->failures, &failures, rows, count);
}
