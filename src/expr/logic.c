// AND, OR, NOT, CASE, coalesce and the IS tests. The lazy ones keep a list of the rows that are
// still open, and evaluate each argument for those alone. AND and OR hold a failure back until
// the end, since a later argument may settle the row.
#include "expr/cast.h"
#include "expr/function.h"

typedef struct {
    uint32_t *rows;
    uint32_t count;
} row_list;

// Makes `open` a copy of the call's rows, and `part` an empty list with room for as many.
static bool start_lists(wr_call *call, row_list *open, row_list *part) {
    uint32_t *rows = wr_call_alloc(call, 2 * (size_t)call->count * sizeof *rows);
    if (!rows) return false;
    *open = (row_list){memcpy(rows, call->rows, call->count * sizeof *rows), call->count};
    *part = (row_list){rows + call->count, 0};
    return true;
}

// Lists the rows that are not in `part`, which is a subset of them. `out` may be `rows`.
static uint32_t subtract(const uint32_t *rows, uint32_t count, row_list part, uint32_t *out) {
    uint32_t left = 0, found = 0;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t row = rows[at];
        bool in_part = found < part.count && part.rows[found] == row;
        out[left] = row;
        found += in_part;
        left += !in_part;
    }
    return left;
}

static bool checked(wr_call *call, bool ok) {
    call->out_of_memory |= !ok;
    return ok;
}

// Lists in *passed the open rows for which argument `at` is true. Its own failures are left in
// *failed, and added to *all.
static bool select_arg(wr_call *call, uint32_t at, row_list open, row_list *passed,
                       wr_failures *failed, wr_failures *all) {
    *failed = (wr_failures){0};
    return checked(call, wr_eval_select(call->eval, call->expr->args[at], open.rows, open.count,
                                        failed, passed->rows, &passed->count) &&
                             wr_failures_merge(call->eval, all, failed, open.rows, open.count));
}

static bool evaluate_arg(wr_call *call, uint32_t at, row_list open, wr_operand *value,
                         wr_failures *failed, wr_failures *all) {
    *failed = (wr_failures){0};
    return checked(call, wr_eval_operand(call->eval, call->expr->args[at], open.rows, open.count,
                                         failed, value) &&
                             wr_failures_merge(call->eval, all, failed, open.rows, open.count));
}

static void report(wr_call *call, const wr_failures *held, row_list open) {
    checked(call,
            wr_failures_merge(call->eval, &call->eval->failures, held, open.rows, open.count));
}

// Keeps the open rows for which argument `at` is true or fails, and adds its failures to *held.
// `spare` is a list with room for as many.
static bool keep_possible(wr_call *call, uint32_t at, row_list *open, row_list *spare,
                          wr_failures *held) {
    row_list passed = *spare;
    wr_failures failed;
    if (!select_arg(call, at, *open, &passed, &failed, held)) return false;
    if (failed.count == 0) {
        *spare = *open;
        *open = passed;
        return true;
    }
    uint32_t left = 0, found = 0;
    for (uint32_t i = 0; i < open->count; i++) {
        uint32_t row = open->rows[i];
        bool is_true = found < passed.count && passed.rows[found] == row;
        found += is_true;
        if (is_true || failed.messages[row]) open->rows[left++] = row;
    }
    open->count = left;
    return true;
}

static uint32_t select_possible(wr_call *call, uint32_t *kept) {
    row_list open, spare;
    if (!start_lists(call, &open, &spare) ||
        !keep_possible(call, 0, &open, &spare, &(wr_failures){0}))
        return 0;
    memcpy(kept, open.rows, open.count * sizeof *kept);
    return open.count;
}

static uint32_t select_and(wr_call *call, uint32_t *kept) {
    row_list open, spare;
    if (!start_lists(call, &open, &spare)) return 0;
    wr_failures held = {0};
    for (uint32_t at = 0; at < call->expr->arg_count && open.count; at++) {
        if (!keep_possible(call, at, &open, &spare, &held)) return 0;
    }
    report(call, &held, open); // the evaluator takes failed rows out of `kept`
    memcpy(kept, open.rows, open.count * sizeof *kept);
    return open.count;
}

static uint32_t select_or(wr_call *call, uint32_t *kept) {
    row_list open, passed;
    if (!start_lists(call, &open, &passed)) return 0;
    wr_failures held = {0}, failed;
    for (uint32_t at = 0; at < call->expr->arg_count && open.count; at++) {
        if (!select_arg(call, at, open, &passed, &failed, &held)) return 0;
        open.count = subtract(open.rows, open.count, passed, open.rows);
    }
    report(call, &held, open);
    return subtract(call->rows, call->count, open, kept);
}

// The variant is the value that settles a row: false for AND, true for OR.
static void junction(wr_call *call) {
    const uint8_t settling = (uint8_t)call->expr->function->variant;
    row_list open, unused;
    uint64_t *unknown = wr_call_alloc(call, wr_bitmap_words(call->eval->size) * sizeof *unknown);
    if (!unknown || !start_lists(call, &open, &unused)) return;
    memset(unknown, 0, wr_bitmap_words(call->eval->size) * sizeof *unknown);
    wr_failures held = {0}, failed;
    for (uint32_t at = 0; at < call->expr->arg_count && open.count; at++) {
        const wr_arena before = *call->eval->arena;
        wr_operand value;
        if (!evaluate_arg(call, at, open, &value, &failed, &held)) return;
        uint32_t left = 0;
        for (uint32_t i = 0; i < open.count; i++) {
            uint32_t row = open.rows[i];
            bool known = wr_operand_has(&value, row) && !wr_failures_has(&failed, row);
            if (!known) wr_bit_set(unknown, row);
            open.rows[left] = row;
            left += !known || value.vector.booleans[row & value.mask] != settling;
        }
        open.count = left;
        wr_eval_discard(call->eval, before, &failed);
    }
    memset(call->out.booleans, settling, call->eval->size);
    for (uint32_t i = 0; i < open.count; i++) {
        call->out.booleans[open.rows[i]] = !settling;
        if (wr_bit(unknown, open.rows[i])) wr_return_null(call, open.rows[i]);
    }
    report(call, &held, open);
}

// Nested junctions of one kind become one, so that a long chain is not a deep tree. The limit
// keeps the copying linear.
static const wr_expr *bind_junction(wr_expr_builder *builder, const wr_function *function,
                                    const wr_expr **args, uint32_t count) {
    enum { SPLICE_MAX = 128 };
    WR_ARRAY(const wr_expr *) flat = {0};
    for (uint32_t at = 0; at < count; at++) {
        bool splice = args[at]->function == function && args[at]->arg_count <= SPLICE_MAX;
        for (uint32_t i = 0; i < (splice ? args[at]->arg_count : 1); i++) {
            if (!WR_ARENA_PUSH(builder->arena, &flat, splice ? args[at]->args[i] : args[at])) {
                wr_error_no_memory(builder->err);
                return NULL;
            }
        }
    }
    if (flat.count == 1) return args[0];
    return wr_expr_apply(builder, function, WR_TYPE(WR_BOOLEAN), flat.items, (uint32_t)flat.count);
}

static void negate(wr_call *call) {
    WR_EACH_ROW(call, row) {
        call->out.booleans[row] = !wr_bool_arg(call, 0, row);
    }
}

static uint32_t select_null(wr_call *call, uint32_t *kept) {
    uint32_t count = 0;
    if (!call->args[0].vector.valid) return 0;
    WR_EACH_ROW(call, row) {
        kept[count] = row;
        count += !wr_operand_has(&call->args[0], row);
    }
    return count;
}

static void is_value(wr_call *call) {
    const uint8_t wanted = (uint8_t)call->expr->function->variant;
    const wr_operand *value = &call->args[0];
    WR_EACH_ROW(call, row) {
        call->out.booleans[row] =
            wr_operand_has(value, row) && value->vector.booleans[row & value->mask] == wanted;
    }
}

static bool return_arg(wr_call *call, uint32_t at, row_list rows) {
    wr_operand value;
    wr_failures failed;
    if (!evaluate_arg(call, at, rows, &value, &failed, &call->eval->failures)) return false;
    wr_return_rows(call, &value, rows.rows, rows.count);
    return true;
}

static void choose(wr_call *call) {
    row_list open, passed;
    if (!start_lists(call, &open, &passed)) return;
    uint32_t last = call->expr->arg_count - 1;
    for (uint32_t at = 0; at < last && open.count; at += 2) {
        wr_failures failed;
        if (!select_arg(call, at, open, &passed, &failed, &call->eval->failures)) return;
        if (passed.count == 0) continue;
        if (!return_arg(call, at + 1, passed)) return;
        open.count = subtract(open.rows, open.count, passed, open.rows);
    }
    if (open.count) return_arg(call, last, open);
}

static const wr_expr *bind_case(wr_expr_builder *builder, const wr_function *function,
                                const wr_expr **args, uint32_t count) {
    if (count % 2 == 0) return wr_expr_refuse(builder, NULL, "a condition of CASE has no result");
    uint32_t branches = count / 2 + 1;
    const wr_expr **results = wr_expr_alloc(builder, branches * sizeof(void *));
    if (!results) return NULL;
    for (uint32_t at = 0; at < branches; at++) results[at] = args[WR_MIN(2 * at + 1, count - 1)];
    if (!wr_expr_unify(builder, results, branches)) return NULL;
    for (uint32_t at = 0; at < count; at++) {
        bool is_result = at % 2 || at == count - 1;
        args[at] =
            is_result ? results[at / 2] : wr_expr_coerce(builder, args[at], WR_TYPE(WR_BOOLEAN));
        if (!args[at]) return NULL;
    }
    return wr_expr_apply(builder, function, results[0]->type, args, count);
}

static const wr_expr *bind_if(wr_expr_builder *builder, const wr_function *function,
                              const wr_expr **args, uint32_t count) {
    (void)function;
    return wr_expr_call(builder, WR_STR("case"), args, count);
}

static void coalesce(wr_call *call) {
    row_list open, present;
    if (!start_lists(call, &open, &present)) return;
    uint32_t last = call->expr->arg_count - 1;
    for (uint32_t at = 0; at < last && open.count; at++) {
        wr_operand value;
        wr_failures failed;
        if (!evaluate_arg(call, at, open, &value, &failed, &call->eval->failures)) return;
        uint32_t left = present.count = 0;
        for (uint32_t i = 0; i < open.count; i++) {
            uint32_t row = open.rows[left] = present.rows[present.count] = open.rows[i];
            bool has = wr_operand_has(&value, row);
            present.count += has;
            left += !has;
        }
        open.count = left;
        value.vector.valid = NULL;
        wr_return_rows(call, &value, present.rows, present.count);
    }
    if (open.count) return_arg(call, last, open);
}

enum { LAZY = WR_LAZY | WR_NEVER_FAILS, TEST = WR_TAKES_NULLS | WR_NEVER_FAILS };

const wr_function wr_logic_functions[] = {
    {"and", "b*", LAZY, junction, select_and, bind_junction, .variant = false},
    {"or", "b*", LAZY, junction, select_or, bind_junction, .variant = true},
    {"not", "b:b", WR_NEVER_FAILS, .kernel = negate},
    {"is null", "a:b", TEST, .select = select_null},
    {"is true", "b:b", TEST, is_value, .variant = true},
    {"is false", "b:b", TEST, is_value, .variant = false},
    {"is true or fails", "b:b", LAZY, .select = select_possible},
    {"case", "a*", LAZY, choose, .bind = bind_case},
    {"if", "baa", .bind = bind_if},
    {"coalesce|ifnull", "c*:a", LAZY, .kernel = coalesce},
    {0},
};
