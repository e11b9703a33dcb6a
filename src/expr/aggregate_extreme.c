// min, max, bool_and and bool_or of values that fit a word. Each value is mapped to an unsigned
// score, and the state keeps the highest, so an empty state loses to any row without a branch.
#include "expr/aggregate_kernel.h"

// Only an int64_t can score 0, so only its state needs the second word.
typedef struct {
    uint64_t score;
    bool seen;
} best_i64;

// What a value's ordered word is XORed with to give its score: all ones for the least.
static uint64_t flip_of(const wr_aggregate *aggregate) {
    return *(const uint64_t *)aggregate->prepared;
}

static inline bool raise_score(void *state, uint64_t score) {
    uint64_t *best = state;
    *best = WR_MAX(*best, score);
    return true;
}

static inline bool offer_i64(void *state, uint64_t score) {
    ((best_i64 *)state)->seen = true;
    return raise_score(state, score);
}

static inline bool min_i64(WR_STEP_UPDATE) {
    return offer_i64(state, ((const uint64_t *)values)[row] ^ ~WR_SIGN_BIT);
}

static inline bool max_i64(WR_STEP_UPDATE) {
    return offer_i64(state, ((const uint64_t *)values)[row] ^ WR_SIGN_BIT);
}

static inline bool min_double(WR_STEP_UPDATE) {
    return raise_score(state, ~wr_double_to_ordered(((const double *)values)[row]));
}

static inline bool max_double(WR_STEP_UPDATE) {
    return raise_score(state, wr_double_to_ordered(((const double *)values)[row]));
}

// A boolean's ordered word is 1 or 2.
static inline bool min_boolean(WR_STEP_UPDATE) {
    return raise_score(state, ~(((const uint8_t *)values)[row] + UINT64_C(1)));
}

static inline bool max_boolean(WR_STEP_UPDATE) {
    return raise_score(state, ((const uint8_t *)values)[row] + UINT64_C(1));
}

static inline bool keep_higher(WR_STEP_MERGE) {
    return raise_score(into, *(const uint64_t *)from);
}

static inline bool keep_higher_i64(WR_STEP_MERGE) {
    ((best_i64 *)into)->seen |= ((const best_i64 *)from)->seen;
    return keep_higher(call, into, from);
}

static inline bool give_i64(WR_STEP_FINISH) {
    const best_i64 *best = state;
    call->out->i64[row] = (int64_t)(best->score ^ flip_of(call->aggregate) ^ WR_SIGN_BIT);
    return best->seen || wr_finish_null(call, row);
}

static inline bool give_double(WR_STEP_FINISH) {
    uint64_t score = *(const uint64_t *)state;
    call->out->f64[row] = wr_double_from_ordered(score ^ flip_of(call->aggregate));
    return score || wr_finish_null(call, row);
}

static inline bool give_boolean(WR_STEP_FINISH) {
    uint64_t score = *(const uint64_t *)state;
    call->out->booleans[row] = (score ^ flip_of(call->aggregate)) == 2;
    return score || wr_finish_null(call, row);
}

WR_UPDATE_KERNEL(min_i64_update, min_i64)
WR_UPDATE_KERNEL(max_i64_update, max_i64)
WR_UPDATE_KERNEL(min_double_update, min_double)
WR_UPDATE_KERNEL(max_double_update, max_double)
WR_UPDATE_KERNEL(min_boolean_update, min_boolean)
WR_UPDATE_KERNEL(max_boolean_update, max_boolean)
WR_MERGE_KERNEL(score_merge, keep_higher)
WR_MERGE_KERNEL(i64_merge, keep_higher_i64)
WR_FINISH_KERNEL(i64_finish, give_i64)
WR_FINISH_KERNEL(double_finish, give_double)
WR_FINISH_KERNEL(boolean_finish, give_boolean)

static bool bind_word(wr_binding *binding, wr_type type) {
    static const wr_aggregate_function
        of_i64[] = {{.update = min_i64_update, .merge = i64_merge, .finish = i64_finish},
                    {.update = max_i64_update, .merge = i64_merge, .finish = i64_finish}},
        of_double[] = {{.update = min_double_update, .merge = score_merge, .finish = double_finish},
                       {.update = max_double_update,
                        .merge = score_merge,
                        .finish = double_finish}},
        of_boolean[] = {
            {.update = min_boolean_update, .merge = score_merge, .finish = boolean_finish},
            {.update = max_boolean_update, .merge = score_merge, .finish = boolean_finish}};

    bool greatest = binding->variant == WR_GREATEST;
    uint64_t flip = greatest ? 0 : UINT64_MAX;
    if (!wr_binding_prepare(binding, &flip, sizeof flip)) return false;
    if (wr_kind_is_i64(type.kind))
        return wr_binding_use(binding, &of_i64[greatest], type, sizeof(best_i64));
    const wr_aggregate_function *functions = type.kind == WR_DOUBLE ? of_double : of_boolean;
    return wr_binding_use(binding, &functions[greatest], type, sizeof(uint64_t));
}

bool wr_bind_extreme(wr_binding *binding) {
    const wr_expr *input = wr_binding_comparable(binding, binding->args[0]);
    if (!wr_binding_add(binding, input)) return false;
    if (wr_kind_width(input->type.kind) > sizeof(uint64_t)) return wr_bind_wide_extreme(binding);
    return bind_word(binding, input->type);
}

bool wr_bind_boolean_extreme(wr_binding *binding) {
    const wr_expr *input = wr_binding_settle(binding, binding->args[0], WR_BOOLEAN);
    if (!wr_binding_add(binding, input)) return false;
    if (input->type.kind != WR_BOOLEAN) return wr_binding_refuse(binding, input, "a BOOLEAN");
    return bind_word(binding, input->type);
}
