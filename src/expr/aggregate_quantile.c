// median and percentile_cont. The state is a pile of words that sort as the values do. Their
// order in the pile means nothing, so finishing selects among them in place. The reversible form
// keeps the words in order instead.
#include "expr/aggregate_quantile.h"

#include "base/hash.h"
#include "expr/aggregate_reversible.h"

static inline bool keep_double(WR_STEP_UPDATE) {
    return wr_pile_add_word(call->heap, state, wr_double_to_ordered(((const double *)values)[row]));
}

static inline bool keep_timestamp(WR_STEP_UPDATE) {
    return wr_pile_add_word(call->heap, state, ((const uint64_t *)values)[row] ^ WR_SIGN_BIT);
}

static inline bool keep_interval(WR_STEP_UPDATE) {
    return wr_pile_add_word(call->heap, state,
                            wr_interval_word(((const wr_interval *)values)[row]));
}

// Moves the words below `bound` to the front, without a branch, and counts them.
static size_t partition(uint64_t *words, size_t count, uint64_t bound) {
    size_t below = 0;
    for (size_t at = 0; at < count; at++) {
        uint64_t word = words[at];
        words[at] = words[below];
        words[below] = word;
        below += word < bound;
    }
    return below;
}

void wr_select_rank(uint64_t *words, size_t count, size_t rank) {
    for (uint64_t chance = 0; count > 1;) {
        chance = wr_hash_word(chance, count);
        uint64_t pivot = words[chance % count];
        size_t settled = partition(words, count, pivot);
        if (rank < settled) {
            count = settled;
            continue;
        }
        if (settled == 0) { // the pivot is the least, so set aside all its equals
            settled = pivot == UINT64_MAX ? count : partition(words, count, pivot + 1);
            if (rank < settled) return;
        }
        words += settled;
        count -= settled;
        rank -= settled;
    }
}

static wr_bracket find_bracket(const wr_finishing *call, const wr_pile *pile) {
    uint64_t *words = wr_heap_edit(call->heap, pile->block);
    size_t count = pile->size / sizeof *words;
    double position = *(const double *)call->aggregate->prepared * (double)(count - 1);
    size_t rank = (size_t)position;
    wr_select_rank(words, count, rank);

    wr_bracket found = {words[rank], words[rank], position - (double)rank};
    if (found.share > 0) {
        found.high = UINT64_MAX;
        for (size_t at = rank + 1; at < count; at++) found.high = WR_MIN(found.high, words[at]);
    }
    return found;
}

static double between_doubles(wr_bracket found) {
    double low = wr_double_from_ordered(found.low), high = wr_double_from_ordered(found.high);
    if (found.low == found.high) return low;
    if (isfinite(high - low)) return low + (high - low) * found.share;
    return low * (1 - found.share) + high * found.share;
}

static int64_t between_integers(wr_bracket found) {
    uint64_t gap = found.high - found.low;
    wr_u128 step = (wr_u128)gap * (uint64_t)(found.share * 0x1p64) + WR_SIGN_BIT;
    return (int64_t)((found.low + (uint64_t)(step >> 64)) ^ WR_SIGN_BIT);
}

bool wr_give_between(const wr_finishing *call, uint32_t row, wr_bracket found) {
    if (call->out->type.kind == WR_DOUBLE) {
        call->out->f64[row] = between_doubles(found);
    } else if (call->out->type.kind == WR_TIMESTAMP) {
        call->out->i64[row] = between_integers(found);
    } else {
        if (found.low == 0 || found.high == UINT64_MAX) return wr_finish_out_of_range(call, row);
        int64_t span = between_integers(found);
        call->out->intervals[row] =
            (wr_interval){.micros = span % WR_US_PER_DAY, .days = (int32_t)(span / WR_US_PER_DAY)};
    }
    return true;
}

static inline bool give_quantile(WR_STEP_FINISH) {
    const wr_pile *pile = state;
    if (pile->size == 0) return wr_finish_null(call, row);
    return wr_give_between(call, row, find_bracket(call, pile));
}

static bool quantile_update(const wr_updating *call) {
    switch (call->aggregate->result.kind) {
    case WR_DOUBLE: return wr_update_each(call, keep_double);
    case WR_TIMESTAMP: return wr_update_each(call, keep_timestamp);
    default: return wr_update_each(call, keep_interval);
    }
}

void wr_put_ranked(const wr_aggregate *aggregate, uint64_t word, wr_buffer *out) {
    if (aggregate->result.kind == WR_DOUBLE) {
        wr_put_double(out, wr_double_from_ordered(word));
    } else {
        wr_put_int(out, (int64_t)(word ^ WR_SIGN_BIT));
    }
}

uint64_t wr_get_ranked(const wr_aggregate *aggregate, wr_cursor *in) {
    if (aggregate->result.kind == WR_DOUBLE) return wr_double_to_ordered(wr_get_double(in));
    return (uint64_t)wr_get_int(in) ^ WR_SIGN_BIT;
}

static void quantile_put(WR_STEP_PUT) {
    const wr_pile *pile = state;
    const size_t count = pile->size / sizeof(uint64_t);
    wr_put_uint(out, count);
    for (size_t at = 0; at < count; at++)
        wr_put_ranked(aggregate, ((const uint64_t *)wr_heap_read(heap, pile->block))[at], out);
}

static bool quantile_get(WR_STEP_GET) {
    const size_t count = wr_get_count(in);
    if (count && !wr_pile_reserve(heap, state, count * sizeof(uint64_t))) return false;
    for (size_t at = 0; at < count; at++) {
        if (!wr_pile_add_word(heap, state, wr_get_ranked(aggregate, in))) return false;
    }
    return true;
}

WR_FINISH_KERNEL(quantile_finish, give_quantile)

static bool read_fraction(wr_binding *binding, double *out) {
    const wr_expr *fraction = wr_binding_double(binding, binding->args[1]);
    if (!fraction) return false;
    *out = fraction->constant.as.f64;
    if (fraction->kind == WR_EXPR_CONSTANT && !fraction->constant.null && *out >= 0 && *out <= 1)
        return true;
    wr_error *err = binding->builder->err;
    wr_error_set(err, WR_BAD_SCRIPT, "%s's fraction must be a constant from 0 to 1",
                 binding->out->name);
    wr_error_hint(err, "The 95th percentile is %s.",
                  binding->variant == WR_APPROXIMATE
                      ? "approx_quantile(x, 0.95)"
                      : "percentile_cont(0.95) WITHIN GROUP (ORDER BY x)");
    return false;
}

bool wr_bind_quantile(wr_binding *binding) {
    static const wr_aggregate_function quantile = {.update = quantile_update,
                                                   .merge = wr_piles_merge,
                                                   .finish = quantile_finish,
                                                   .put = quantile_put,
                                                   .get = quantile_get,
                                                   .bulk = wr_pile_bulk,
                                                   .release = wr_pile_release};
    double fraction = 0.5;
    if (binding->request->arg_count == 2 && !read_fraction(binding, &fraction)) return false;

    const wr_expr *input = binding->args[0];
    if (input->type.kind == WR_DATE) {
        input = wr_expr_coerce(binding->builder, input, WR_TYPE(WR_TIMESTAMP));
    } else if (input->type.kind != WR_TIMESTAMP && input->type.kind != WR_INTERVAL) {
        input = wr_binding_double(binding, input);
    }
    binding->out->rereads = true;
    return wr_binding_add(binding, input) &&
           wr_binding_prepare(binding, &fraction, sizeof fraction) &&
           wr_binding_use(binding, &quantile, input->type, sizeof(wr_pile));
}

// ---- The reversible form

static inline wr_outcome rank_word(wr_heap *heap, wr_kept_rows *kept, uint64_t word,
                                   int64_t weight) {
    const uint64_t bytes = __builtin_bswap64(word);
    return wr_kept_rows_add(heap, kept, (wr_str){(const char *)&bytes, sizeof bytes}, weight);
}

static uint64_t word_of(wr_multiset_item item) {
    return item.count ? __builtin_bswap64(wr_load_u64(item.bytes.data)) : 0;
}

static inline wr_outcome rank_value(WR_STEP_CHANGE) {
    const wr_vector *input = call->changes->inputs;
    const wr_kind kind = input->type.kind;
    const uint64_t word = kind == WR_DOUBLE      ? wr_double_to_ordered(input->f64[row] + 0.0)
                          : kind == WR_TIMESTAMP ? (uint64_t)input->i64[row] ^ WR_SIGN_BIT
                                                 : wr_interval_word(input->intervals[row]);
    return rank_word(call->heap, state, word, weight);
}

static uint64_t word_at(const wr_heap *heap, const wr_kept_rows *kept, int64_t rank) {
    return word_of(wr_multiset_at(heap, kept->root, rank));
}

static inline bool give_ranked(WR_STEP_FINISH) {
    const wr_kept_rows *kept = state;
    const int64_t last = kept->counts.taken - 1;
    if (last < 0) return wr_finish_null(call, row);
    const wr_reversal *plan = call->aggregate->prepared;
    const double position = *(const double *)plan->inner.prepared * (double)last;
    const int64_t rank = position < (double)last ? (int64_t)position : last;
    const uint64_t low = word_at(call->heap, kept, rank);
    wr_bracket found = {low, low, position - (double)rank};
    if (found.share > 0) found.high = word_at(call->heap, kept, rank + 1);
    return wr_give_between(call, row, found);
}

static void ranked_put(WR_STEP_PUT) {
    wr_multiset_item item;
    for (int64_t rank = 0; wr_kept_rows_next(heap, state, &rank, &item);) {
        wr_put_uint(out, (uint64_t)item.count);
        wr_put_ranked(aggregate, word_of(item), out);
    }
}

static bool ranked_get(WR_STEP_GET) {
    wr_kept_rows *kept = state;
    for (int64_t left = kept->counts.taken, repeats; (repeats = wr_get_repeats(in, &left));) {
        if (rank_word(heap, kept, wr_get_ranked(aggregate, in), repeats) != WR_APPLIED)
            return false;
    }
    return true;
}

WR_CHANGE_KERNEL(ranked_change, rank_value, NULL)
WR_FINISH_KERNEL(ranked_finish, give_ranked)

bool wr_reverse_quantile(wr_binding *binding) {
    static const wr_aggregate_function ranked = {.change = ranked_change,
                                                 .finish = ranked_finish,
                                                 .put = ranked_put,
                                                 .get = ranked_get,
                                                 .release = wr_kept_rows_release};
    wr_reversal plan = {.needed_count = 1};
    return wr_binding_reverse(binding, &ranked, sizeof(wr_kept_rows), &plan, sizeof plan);
}
