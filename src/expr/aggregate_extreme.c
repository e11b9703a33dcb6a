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

static inline int64_t best_i64_of(const wr_aggregate *aggregate, uint64_t score) {
    return (int64_t)(score ^ flip_of(aggregate) ^ WR_SIGN_BIT);
}

static inline double best_double_of(const wr_aggregate *aggregate, uint64_t score) {
    return wr_double_from_ordered(score ^ flip_of(aggregate));
}

static inline bool best_boolean_of(const wr_aggregate *aggregate, uint64_t score) {
    return (score ^ flip_of(aggregate)) == 2;
}

static inline bool give_i64(WR_STEP_FINISH) {
    const best_i64 *best = state;
    call->out->i64[row] = best_i64_of(call->aggregate, best->score);
    return best->seen || wr_finish_null(call, row);
}

static inline bool give_double(WR_STEP_FINISH) {
    uint64_t score = *(const uint64_t *)state;
    call->out->f64[row] = best_double_of(call->aggregate, score);
    return score || wr_finish_null(call, row);
}

static inline bool give_boolean(WR_STEP_FINISH) {
    uint64_t score = *(const uint64_t *)state;
    call->out->booleans[row] = best_boolean_of(call->aggregate, score);
    return score || wr_finish_null(call, row);
}

static void i64_put(WR_STEP_PUT) {
    const best_i64 *best = state;
    wr_put_bool(out, best->seen);
    if (best->seen) wr_put_int(out, best_i64_of(aggregate, best->score));
}

static void double_put(WR_STEP_PUT) {
    const uint64_t score = *(const uint64_t *)state;
    wr_put_bool(out, score);
    if (score) wr_put_double(out, best_double_of(aggregate, score));
}

static void boolean_put(WR_STEP_PUT) {
    const uint64_t score = *(const uint64_t *)state;
    wr_put_bool(out, score);
    if (score) wr_put_bool(out, best_boolean_of(aggregate, score));
}

static bool best_get(WR_STEP_GET) {
    if (!wr_get_bool(in)) return true;
    wr_value best = wr_get_input(aggregate, 0, in);
    const wr_vector input = wr_vector_of(&best);
    return wr_update_one(aggregate, heap, state, &input);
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

#define EXTREME(step, merged, type)                                                                \
    {                                                                                              \
        .update = step##_update, .merge = merged##_merge, .finish = type##_finish,                 \
        .put = type##_put, .get = best_get                                                         \
    }

static bool bind_word(wr_binding *binding, wr_type type) {
    static const wr_aggregate_function of_i64[] = {EXTREME(min_i64, i64, i64),
                                                   EXTREME(max_i64, i64, i64)},
                                       of_double[] = {EXTREME(min_double, score, double),
                                                      EXTREME(max_double, score, double)},
                                       of_boolean[] = {EXTREME(min_boolean, score, boolean),
                                                       EXTREME(max_boolean, score, boolean)};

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
