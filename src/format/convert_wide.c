#include "format/convert_wide.h"

#if defined(__x86_64__)

#include "data/parse.h"

#include <immintrin.h>

#define WIDE WR_TARGET_AVX2 static WR_ALWAYS_INLINE

// A register holds either a 64-bit lane for each of the four rows, or 16 bytes for each of two.
// Then `even` has rows 0 and 2 and `odd` has rows 1 and 3, which is how unpacking pairs them.
typedef struct {
    __m256i even, odd;
} quad;

typedef struct {
    const char *at[4];
    __m256i begins, sizes; // lanes
} four_cells;

WIDE __m256i lanes_of(int64_t value) {
    return _mm256_set1_epi64x(value);
}

WIDE __m256i twice(__m128i bytes) {
    return _mm256_broadcastsi128_si256(bytes);
}

// first, first + 1, ... in each 16 bytes.
WIDE __m256i counting_from(char first) {
    return _mm256_add_epi8(
        twice(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)),
        _mm256_set1_epi8(first));
}

WIDE bool any_set(__m256i bits) {
    return !_mm256_testz_si256(bits, bits);
}

// All ones in the lanes whose lowest byte is `byte`.
WIDE __m256i starts_with(__m256i lanes, char byte) {
    return _mm256_cmpeq_epi64(lanes & lanes_of(0xFF), lanes_of(byte));
}

WIDE four_cells load_cells(const char *bytes, wr_cells cells, size_t row) {
    const uint32_t *a = cells.places + row * cells.stride, *b = a + cells.stride;
    const uint32_t *c = b + cells.stride, *d = c + cells.stride;
    __m256i pairs = _mm256_setr_epi64x((int64_t)wr_load_u64(a), (int64_t)wr_load_u64(b),
                                       (int64_t)wr_load_u64(c), (int64_t)wr_load_u64(d));
    __m256i begins = _mm256_add_epi32(pairs, lanes_of(1)) & lanes_of(UINT32_MAX);
    return (four_cells){{bytes + (*a + 1), bytes + (*b + 1), bytes + (*c + 1), bytes + (*d + 1)},
                        begins,
                        _mm256_sub_epi64(_mm256_srli_epi64(pairs, 32), begins)};
}

WIDE quad load_bytes(const four_cells *in, size_t from) {
    return (quad){_mm256_loadu2_m128i((const __m128i *)(in->at[2] + from),
                                      (const __m128i *)(in->at[0] + from)),
                  _mm256_loadu2_m128i((const __m128i *)(in->at[3] + from),
                                      (const __m128i *)(in->at[1] + from))};
}

// Each lane's lowest byte, in all 16 bytes of its row.
WIDE quad spread(__m256i lanes) {
    return (quad){_mm256_shuffle_epi8(lanes, _mm256_setzero_si256()),
                  _mm256_shuffle_epi8(lanes, _mm256_set1_epi8(8))};
}

WIDE quad shuffle(quad bytes, __m256i even_order, __m256i odd_order) {
    return (quad){_mm256_shuffle_epi8(bytes.even, even_order),
                  _mm256_shuffle_epi8(bytes.odd, odd_order)};
}

WIDE __m256i first_words(quad bytes) {
    return _mm256_unpacklo_epi64(bytes.even, bytes.odd);
}

WIDE __m256i second_words(quad bytes) {
    return _mm256_unpackhi_epi64(bytes.even, bytes.odd);
}

// Numbers without their quotes and signs.
typedef struct {
    quad digits;             // their values, at the end of 16 bytes that start with zeros
    __m256i count, negative; // lanes
    __m256i bad;
} four_numbers;

WIDE four_numbers load_numbers(const four_cells *in) {
    quad bytes = load_bytes(in, 0);
    __m256i heads = first_words(bytes), quoted = starts_with(heads, '"');
    heads = _mm256_srlv_epi64(heads, quoted & lanes_of(8));
    __m256i negative = starts_with(heads, '-');
    heads = _mm256_srlv_epi64(heads, negative & lanes_of(8));
    __m256i end = in->sizes + quoted, skipped = -(quoted + negative), count = end - skipped;
    __m256i leading_zero = _mm256_cmpeq_epi64(heads & lanes_of(0xF0FF), lanes_of(0x3030)) &
                           _mm256_cmpgt_epi64(count, lanes_of(1));

    // An order below 0 gives a zero, and the saturating addition keeps it so.
    quad counts = spread(count), skips = spread(skipped);
    bytes = (quad){bytes.even ^ _mm256_set1_epi8('0'), bytes.odd ^ _mm256_set1_epi8('0')};
    bytes = shuffle(bytes,
                    _mm256_adds_epu8(_mm256_add_epi8(counts.even, counting_from(-16)), skips.even),
                    _mm256_adds_epu8(_mm256_add_epi8(counts.odd, counting_from(-16)), skips.odd));
    return (four_numbers){bytes, count, negative,
                          leading_zero | _mm256_cmpgt_epi64(end, lanes_of(16)) |
                              _mm256_cmpgt_epi64(lanes_of(1), count)};
}

WIDE __m256i join_fours(__m256i digits) {
    return _mm256_madd_epi16(_mm256_maddubs_epi16(digits, _mm256_set1_epi16(0x010A)),
                             _mm256_set1_epi32(0x00010064));
}

// The lanes' magnitudes. Marks as bad any byte that is not a digit.
WIDE __m256i join_digits(four_numbers *numbers) {
    quad digits = numbers->digits;
    numbers->bad |= _mm256_subs_epu8(_mm256_max_epu8(digits.even, digits.odd), _mm256_set1_epi8(9));
    __m256i eights =
        _mm256_madd_epi16(_mm256_packus_epi32(join_fours(digits.even), join_fours(digits.odd)),
                          _mm256_set1_epi32(0x00012710));
    return _mm256_add_epi64(_mm256_mul_epu32(eights, lanes_of(100000000)),
                            _mm256_srli_epi64(eights, 32));
}

WIDE void store_lanes(const wr_wide_column *column, size_t row, __m256i lanes) {
    _mm256_storeu_si256((__m256i *)((int64_t *)column->values + row), lanes);
}

WR_TARGET_AVX2 static size_t read_bigints(const wr_wide_column *column, size_t row) {
    for (const wr_wide_column in = *column; row + 4 <= in.count; row += 4) {
        four_cells cells = load_cells(in.bytes, in.cells, row);
        four_numbers numbers = load_numbers(&cells);
        __m256i values = join_digits(&numbers);
        if (any_set(numbers.bad)) break;
        store_lanes(&in, row, (values ^ numbers.negative) - numbers.negative);
    }
    return row;
}

WR_TARGET_AVX2 static size_t read_epochs(const wr_wide_column *column, size_t row) {
    int64_t unit_us = (int64_t)wr_powers_of_ten[column->epoch_exponent];
    __m256i unit = lanes_of(unit_us), most = lanes_of(WR_TIMESTAMP_MAX / unit_us);
    for (const wr_wide_column in = *column; row + 4 <= in.count; row += 4) {
        four_cells cells = load_cells(in.bytes, in.cells, row);
        four_numbers numbers = load_numbers(&cells);
        __m256i values = join_digits(&numbers);
        if (any_set(numbers.bad | numbers.negative | _mm256_cmpgt_epi64(values, most))) break;
        __m256i high = _mm256_slli_epi64(_mm256_mul_epu32(_mm256_srli_epi64(values, 32), unit), 32);
        store_lanes(&in, row, _mm256_add_epi64(high, _mm256_mul_epu32(values, unit)));
    }
    return row;
}

// For each half of 16 bytes, the distance from its decimal point to the end of the 16, or 0.
WIDE __m256i point_distances(__m256i digits, char point) {
    __m256i points = _mm256_cmpeq_epi8(digits, _mm256_set1_epi8((char)(point ^ '0')));
    return _mm256_sad_epu8(points & _mm256_abs_epi8(counting_from(-16)), _mm256_setzero_si256());
}

// Moves each byte before the point up by one, over it.
WIDE __m256i order_without_point(__m256i decimals) {
    __m256i moves = _mm256_cmpgt_epi8(_mm256_abs_epi8(counting_from(-16)), decimals);
    return _mm256_add_epi8(counting_from(0), moves);
}

WR_TARGET_AVX2 static size_t read_doubles(const wr_wide_column *column, size_t row) {
    static const double divisors[17] = {1,   1,   1e1,  1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                        1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const __m256d two_to_52 = _mm256_set1_pd(0x1p52);
    for (const wr_wide_column in = *column; row + 4 <= in.count; row += 4) {
        four_cells cells = load_cells(in.bytes, in.cells, row);
        four_numbers numbers = load_numbers(&cells);
        quad halves = {point_distances(numbers.digits.even, in.point),
                       point_distances(numbers.digits.odd, in.point)};
        __m256i distance = first_words(halves) + second_words(halves);
        __m256i no_point = _mm256_cmpeq_epi64(distance, _mm256_setzero_si256());
        quad decimals = spread((distance - lanes_of(1)) & lanes_of(0x7F));
        // With two points, the sum of their distances is that of neither, so they stay.
        numbers.digits = shuffle(numbers.digits, order_without_point(decimals.even),
                                 order_without_point(decimals.odd));
        __m256i values = join_digits(&numbers);
        __m256i only_point =
            _mm256_andnot_si256(no_point, _mm256_cmpeq_epi64(numbers.count, lanes_of(1)));
        if (any_set(numbers.bad | only_point | _mm256_srli_epi64(values, 52))) break;

        __m256d exact = _mm256_or_pd(_mm256_castsi256_pd(values), two_to_52) - two_to_52;
        __m256d quotients = exact / _mm256_setr_pd(divisors[distance[0]], divisors[distance[1]],
                                                   divisors[distance[2]], divisors[distance[3]]);
        store_lanes(&in, row,
                    _mm256_castpd_si256(quotients) | _mm256_slli_epi64(numbers.negative, 63));
    }
    return row;
}

// Seconds and microseconds, as two halves of each lane, from hh:mm:ss.ffffff with zeros for the
// decimals that are not there.
WIDE __m256i join_clock(__m256i digits) {
    __m256i order = twice(_mm_setr_epi8(0, 1, 3, 4, 6, 7, -1, -1, 9, 10, 11, 12, 13, 14, -1, -1));
    __m256i pairs =
        _mm256_maddubs_epi16(_mm256_shuffle_epi8(digits, order), _mm256_set1_epi16(0x010A));
    return _mm256_madd_epi16(pairs, twice(_mm_setr_epi16(3600, 60, 1, 0, 10000, 100, 1, 0)));
}

// What the times that follow one must look like: the same, but for the digits of the clock.
typedef struct {
    char pattern[32]; // with '0' for each of those digits
    uint8_t most[32]; // by how much each byte may differ from it
    size_t size, clock_at;
    int64_t midnight;
} time_shape;

static bool learn_shape(wr_str cell, int64_t time, time_shape *shape) {
    static const char most_clock[] = "29:59:59.999999";
    static const int64_t weights[] = {36000000000, 3600000000, 0,       600000000, 60000000,
                                      0,           10000000,   1000000, 0,         100000,
                                      10000,       1000,       100,     10,        1};
    size_t quoted = cell.data[0] == '"', size = cell.size - quoted; // a closing quote is implied
    if (size > sizeof shape->pattern) return false;
    *shape = (time_shape){.size = cell.size, .clock_at = quoted + 11, .midnight = time};
    memcpy(shape->pattern, cell.data, sizeof shape->pattern);
    memset(shape->most + size, 0xFF, sizeof shape->most - size);
    for (size_t place = 0, at = shape->clock_at; at < size; place++, at++) {
        if (place == 8 ? cell.data[at] != '.' : place > 8 && !wr_is_digit(cell.data[at])) break;
        if (place == WR_COUNT(weights)) return false;
        if (!weights[place]) continue;
        shape->midnight -= (cell.data[at] - '0') * weights[place];
        shape->pattern[at] = '0';
        shape->most[at] = (uint8_t)(most_clock[place] - '0');
    }
    return shape->midnight >= WR_TIMESTAMP_MIN &&
           shape->midnight + WR_US_PER_DAY <= WR_TIMESTAMP_MAX;
}

WR_TARGET_AVX2 static size_t read_timestamps(const wr_wide_column *column, size_t row) {
    const wr_wide_column in = *column;
    time_shape shape;
    if (!learn_shape(wr_bounds_text(wr_cells_bounds(in.cells, row - 1), in.bytes),
                     ((int64_t *)in.values)[row - 1], &shape))
        return row;
    __m256i pattern = _mm256_loadu_si256((const __m256i *)shape.pattern);
    __m256i most = _mm256_loadu_si256((const __m256i *)shape.most);
    __m256i clock_most = twice(_mm_loadu_si128((const __m128i *)(shape.most + shape.clock_at)));
    __m256i digit_bits =
        _mm256_cmpgt_epi8(clock_most, _mm256_setzero_si256()) & _mm256_set1_epi8(0x0F);
    for (; row + 4 <= in.count; row += 4) {
        four_cells cells = load_cells(in.bytes, in.cells, row);
        __m256i differences = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (int lane = 0; lane < 4; lane++)
            differences = _mm256_max_epu8(
                differences, _mm256_loadu_si256((const __m256i *)cells.at[lane]) ^ pattern);
        quad clocks = load_bytes(&cells, shape.clock_at);
        __m256i times = _mm256_hadd_epi32(join_clock(clocks.even & digit_bits),
                                          join_clock(clocks.odd & digit_bits));
        __m256i past_day = _mm256_cmpgt_epi64(times & lanes_of(UINT32_MAX), lanes_of(86399));
        if (any_set(_mm256_subs_epu8(differences, most) | past_day |
                    (cells.sizes ^ lanes_of((int64_t)shape.size))))
            break;
        store_lanes(&in, row,
                    _mm256_mul_epu32(times, lanes_of(WR_US_PER_SECOND)) +
                        _mm256_srli_epi64(times, 32) + lanes_of(shape.midnight));
    }
    return row;
}

// Puts the first `sizes` bytes after the quote, if any, where a wr_text has them.
WIDE __m256i order_for_text(__m256i sizes, __m256i quotes) {
    __m256i order = counting_from(-4), past_end = _mm256_cmpgt_epi8(counting_from(-3), sizes);
    return _mm256_adds_epu8(order | past_end, quotes);
}

WR_TARGET_AVX2 static size_t read_texts(const wr_wide_column *column, size_t row) {
    const wr_wide_column in = *column;
    const __m256i null_starts = lanes_of(in.json ? 'n' : -1);
    for (; row + 4 <= in.count; row += 4) {
        four_cells cells = load_cells(in.bytes, in.cells, row);
        quad bytes = load_bytes(&cells, 0);
        __m256i heads = first_words(bytes), quoted = starts_with(heads, '"');
        if (any_set(_mm256_cmpeq_epi64(cells.sizes, _mm256_setzero_si256()) |
                    _mm256_cmpeq_epi64(heads & lanes_of(0xFF), null_starts)))
            break;
        __m256i sizes = cells.sizes + quoted + quoted;
        quad kept = spread(_mm256_min_epu32(sizes, lanes_of(WR_TEXT_INLINE))),
             quotes = spread(-quoted);
        bytes = shuffle(bytes, order_for_text(kept.even, quotes.even),
                        order_for_text(kept.odd, quotes.odd));
        __m256i pointers = lanes_of((int64_t)(uintptr_t)in.bytes) + cells.begins - quoted;
        quad words = {first_words(bytes) | sizes,
                      _mm256_blendv_epi8(second_words(bytes), pointers,
                                         _mm256_cmpgt_epi64(sizes, lanes_of(WR_TEXT_INLINE)))};
        __m128i *out = (__m128i *)((wr_text *)in.values + row);
        _mm256_storeu2_m128i(out + 2, out, first_words(words));
        _mm256_storeu2_m128i(out + 3, out + 1, second_words(words));
    }
    return row;
}

wr_wide_kernel *wr_wide_kernel_for(const wr_filling *fill, const wr_layout_column *column) {
    if (fill->layout->simd < WR_SIMD_AVX2) return NULL;
    switch (column->type.kind) {
    case WR_BIGINT: return read_bigints;
    case WR_DOUBLE: return read_doubles;
    case WR_TEXT: return fill->unusual_text ? NULL : read_texts;
    case WR_TIMESTAMP:
        if (wr_time_is_unusual(&column->time)) return NULL;
        if (column->time.epoch_unit_ns)
            return wr_epoch_exponent(column->time.epoch_unit_ns) >= 0 ? read_epochs : NULL;
        return fill->layout->time_rules.zone ? NULL : read_timestamps;
    default: return NULL;
    }
}

#else

wr_wide_kernel *wr_wide_kernel_for(const wr_filling *fill, const wr_layout_column *column) {
    (void)fill, (void)column;
    return NULL;
}

#endif
