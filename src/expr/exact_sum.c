#include "expr/exact_sum.h"

#include <math.h>

enum {
    TERM_WORDS = 4, // 106 bits of a product, 63 of all weights together, a sign, and any shift
    WORDS_MAX = 80, // from the square of the least double to that of the greatest sum

    // The words that a sum of doubles can reach, and one of their products.
    VALUES_LOWEST = -17,
    VALUES_END = 19,
    PRODUCTS_LOWEST = -34,
    PRODUCTS_END = 35,
};

// A sum out of the heap.
typedef struct {
    uint64_t words[WORDS_MAX];
    int32_t lowest;
    uint32_t count;
    bool negative;
} number;

// Adds or subtracts magnitude * 2^shift.
static void add_shifted(uint64_t *words, uint32_t count, wr_u128 magnitude, uint32_t shift,
                        bool subtracts) {
    const uint32_t bits = shift % 64;
    const wr_u128 low = magnitude << bits;
    const uint64_t parts[] = {(uint64_t)low, (uint64_t)(low >> 64),
                              bits ? (uint64_t)(magnitude >> (128 - bits)) : 0};
    bool carry = false;
    for (uint32_t at = shift / 64, i = 0; at < count && (i < WR_COUNT(parts) || carry); at++, i++) {
        const wr_u128 step = (wr_u128)(i < WR_COUNT(parts) ? parts[i] : 0) + carry;
        const wr_u128 result = subtracts ? words[at] - step : words[at] + step;
        words[at] = (uint64_t)result;
        carry = result >> 64 != 0;
    }
}

// Makes room for a term that starts at this word.
static bool cover(wr_heap *heap, wr_exact_sum *sum, int32_t first) {
    const int32_t old_lowest = sum->count ? sum->lowest : first;
    const int32_t lowest = WR_MIN(old_lowest, first);
    const int32_t end = WR_MAX(old_lowest + (int32_t)sum->count, first + TERM_WORDS);
    const uint32_t count = (uint32_t)(end - lowest), moved = (uint32_t)(old_lowest - lowest);
    if (count == sum->count) return true;
    if (!wr_heap_grow(heap, &sum->words, count * sizeof(uint64_t))) return false;
    uint64_t *words = wr_heap_edit(heap, sum->words);
    const bool negative = sum->count && words[sum->count - 1] >> 63;
    memmove(words + moved, words, sum->count * sizeof *words);
    memset(words, 0, moved * sizeof *words);
    for (uint32_t at = moved + sum->count; at < count; at++) words[at] = negative ? UINT64_MAX : 0;
    sum->lowest = lowest;
    sum->count = count;
    return true;
}

// The odd number that, times 2^exponent, is the value's magnitude. Adds that exponent to the total.
static uint64_t odd_part(double value, int32_t *exponents) {
    const uint64_t bits = wr_load_u64(&value), implied = UINT64_C(1) << 52;
    const int32_t biased = (int32_t)(bits >> 52 & 0x7FF);
    const uint64_t digits = (bits & (implied - 1)) | (biased ? implied : 0);
    const int zeros = __builtin_ctzll(digits);
    *exponents += WR_MAX(biased, 1) - 1075 + zeros;
    return digits >> zeros;
}

bool wr_exact_add(wr_heap *heap, wr_exact_sum *sum, double a, double b, int64_t weight) {
    if (a == 0 || b == 0) return true;
    int32_t exponent = 0;
    const uint64_t digits = odd_part(a, &exponent);
    const wr_u128 product = (wr_u128)digits * odd_part(b, &exponent);
    if (!cover(heap, sum, (int32_t)wr_floor_div(exponent, 64))) return false;

    uint64_t *words = wr_heap_edit(heap, sum->words);
    const uint32_t shift = (uint32_t)(exponent - sum->lowest * 64);
    const bool subtracts = ((a < 0) != (b < 0)) != (weight < 0);
    const wr_u128 times = weight < 0 ? 0 - (uint64_t)weight : (uint64_t)weight;
    add_shifted(words, sum->count, (uint64_t)product * times, shift, subtracts);
    if (product >> 64)
        add_shifted(words, sum->count, (product >> 64) * times, shift + 64, subtracts);
    return true;
}

bool wr_exact_is_zero(const wr_heap *heap, const wr_exact_sum *sum) {
    for (uint32_t at = 0; at < sum->count; at++) {
        if (((const uint64_t *)wr_heap_read(heap, sum->words))[at]) return false;
    }
    return true;
}

// From two's complement to a sign and a magnitude with no leading zeros.
static void split_sign(number *n) {
    n->negative = n->count && n->words[n->count - 1] >> 63;
    if (n->negative) {
        for (uint32_t at = 0; at < n->count; at++) n->words[at] = ~n->words[at];
        add_shifted(n->words, n->count, 1, 0, false);
    }
    while (n->count && !n->words[n->count - 1]) n->count--;
}

static void load(const wr_heap *heap, const wr_exact_sum *sum, number *out) {
    out->lowest = sum->lowest;
    out->count = sum->count;
    if (sum->count)
        memcpy(out->words, wr_heap_read(heap, sum->words), sum->count * sizeof(uint64_t));
    split_sign(out);
}

static double divide(const number *n, double divisor) {
    if (n->count == 0) return 0;
    const uint32_t top = n->count - 1;
    wr_u128 digits = (wr_u128)n->words[top] << 64 | (top ? n->words[top - 1] : 0);
    for (uint32_t at = 0; at + 1 < top; at++) digits |= n->words[at] != 0; // they only break a tie
    const double magnitude = ldexp((double)digits / divisor, 64 * (n->lowest + (int32_t)top - 1));
    return n->negative ? -magnitude : magnitude;
}

double wr_exact_value(const wr_heap *heap, const wr_exact_sum *sum) {
    number n;
    load(heap, sum, &n);
    return divide(&n, 1);
}

static void add_product(number *total, const number *a, const number *b) {
    const uint32_t first = (uint32_t)(a->lowest + b->lowest - total->lowest);
    for (uint32_t i = 0; i < a->count; i++) {
        for (uint32_t j = 0; j < b->count; j++)
            add_shifted(total->words, total->count, (wr_u128)a->words[i] * b->words[j],
                        64 * (first + i + j), a->negative != b->negative);
    }
}

// It is (count * products - x * y) / count, in which only the division rounds.
double wr_exact_comoment(const wr_heap *heap, int64_t count, const wr_exact_sum *x,
                         const wr_exact_sum *y, const wr_exact_sum *products) {
    number a, b, both;
    load(heap, x, &a);
    load(heap, y, &b);
    load(heap, products, &both);
    a.negative = !a.negative;
    const number times = {.words = {(uint64_t)count}, .count = 1};
    const int32_t end = 1 + WR_MAX(a.lowest + b.lowest + (int32_t)(a.count + b.count),
                                   both.lowest + (int32_t)(both.count + times.count));
    number total = {.lowest = WR_MIN(a.lowest + b.lowest, both.lowest)};
    total.count = (uint32_t)(end - total.lowest);
    assert(total.count <= WORDS_MAX);
    add_product(&total, &both, &times);
    add_product(&total, &a, &b);
    split_sign(&total);
    return divide(&total, (double)count);
}

void wr_exact_put(const wr_heap *heap, const wr_exact_sum *sum, wr_buffer *out) {
    number n;
    load(heap, sum, &n);
    uint32_t first = 0;
    while (first < n.count && !n.words[first]) first++;
    wr_put_uint(out, n.count - first);
    if (first == n.count) return;
    wr_put_bool(out, n.negative);
    wr_put_int(out, n.lowest + (int32_t)first);
    for (uint32_t at = first; at < n.count; at++) wr_put_uint(out, n.words[at]);
}

bool wr_exact_get(wr_heap *heap, wr_exact_sum *sum, bool of_products, wr_cursor *in) {
    const int32_t count = (int32_t)wr_get_at_most(in, WORDS_MAX);
    if (!count) return true;
    const bool negative = wr_get_bool(in);
    const int64_t lowest = wr_get_int(in);
    if (!wr_cursor_check(in, lowest >= (of_products ? PRODUCTS_LOWEST : VALUES_LOWEST) &&
                                 lowest <= (of_products ? PRODUCTS_END : VALUES_END) - count))
        return true;
    if (!cover(heap, sum, (int32_t)lowest) || !cover(heap, sum, (int32_t)lowest + count - 1))
        return false;
    for (uint32_t at = 0; at < (uint32_t)count; at++)
        add_shifted(wr_heap_edit(heap, sum->words), sum->count, wr_get_uint(in), 64 * at, negative);
    return true;
}
