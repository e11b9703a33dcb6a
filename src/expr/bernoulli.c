#include "expr/bernoulli.h"

#include "base/hash.h"
#include "expr/function.h"

enum { RANK, PERCENT, SEED, DRAW_BITS = 53 };

// SplitMix64's output at that place of the seed's sequence. Ranks count up, and a weaker mix
// would choose them in a pattern.
static uint64_t draw(uint64_t seed, uint64_t place) {
    uint64_t bits = seed + place * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (bits ^ bits >> 31) >> (64 - DRAW_BITS);
}

static void bernoulli(wr_call *call) {
    const double share = wr_f64_arg(call, PERCENT, 0) / 100;
    const uint64_t below = (uint64_t)(share * (double)(UINT64_C(1) << DRAW_BITS));
    const uint64_t seed = (uint64_t)wr_i64_arg(call, SEED, 0);
    const bool is_key = call->expr->args[RANK]->type.kind == WR_BYTES;
    WR_EACH_ROW(call, row) {
        uint64_t place = UINT64_MAX; // of a group whose key is NULL
        if (wr_operand_has(&call->args[RANK], row))
            place = is_key ? wr_hash_bytes(wr_text_arg(call, RANK, row))
                           : (uint64_t)wr_i64_arg(call, RANK, row);
        call->out.booleans[row] = draw(seed, place) < below;
    }
}

const wr_expr *wr_expr_bernoulli(wr_expr_builder *builder, const wr_expr *rank, double percent,
                                 uint64_t seed) {
    static const wr_function function = {"bernoulli", .flags = WR_TAKES_NULLS | WR_NEVER_FAILS,
                                         .kernel = bernoulli};
    const wr_value share = {.type = WR_TYPE(WR_DOUBLE), .as.f64 = percent};
    const wr_expr *args[] = {[RANK] = rank,
                             [PERCENT] = wr_expr_constant(builder, share),
                             [SEED] = wr_expr_bigint(builder, (int64_t)seed)};
    return wr_expr_apply(builder, &function, WR_TYPE(WR_BOOLEAN), args, WR_COUNT(args));
}
