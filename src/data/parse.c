// Booleans and numbers.
#include "data/parse.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const uint64_t wr_powers_of_ten[20] = {1,
                                       10,
                                       100,
                                       1000,
                                       10000,
                                       100000,
                                       1000000,
                                       10000000,
                                       100000000,
                                       1000000000,
                                       10000000000,
                                       100000000000,
                                       1000000000000,
                                       10000000000000,
                                       100000000000000,
                                       1000000000000000,
                                       10000000000000000,
                                       100000000000000000,
                                       1000000000000000000,
                                       10000000000000000000U};

static bool starts_word(wr_str text, const char *word) {
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (!word[at] || (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) != word[at]) return false;
    }
    return true;
}

bool wr_is_word(wr_str text, const char *word) {
    return starts_word(text, word) && !word[text.size];
}

// As in PostgreSQL, any prefix will do that only one of the words has.
bool wr_parse_boolean(wr_str text, uint8_t *out) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    if (!text.size || wr_is_word(text, "o")) return false;
    for (size_t at = 0; at < WR_COUNT(words); at++) {
        if (starts_word(text, words[at])) {
            *out = at % 2;
            return true;
        }
    }
    return false;
}

// Removes the sign, and says whether it was a minus.
static bool take_sign(wr_str *text) {
    if (!text->size || (text->data[0] != '-' && text->data[0] != '+')) return false;
    text->size--;
    return *text->data++ == '-';
}

bool wr_parse_bigint(wr_str text, int64_t *out) {
    bool negative = take_sign(&text);
    uint64_t value = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (!wr_is_digit(text.data[at]) || value > INT64_MAX / 10) return false;
        value = value * 10 + (uint64_t)(text.data[at] - '0');
    }
    if (!text.size || value > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? 0 - value : value);
    return true;
}

// The number is the digits of `whole`, then those of `fraction`, times 10^exponent. They have no
// leading zeros.
typedef struct {
    wr_str whole, fraction;
    size_t count;
    int64_t exponent;
} numeral;

static wr_str take_digits(wr_str *text) {
    wr_str digits = {text->data, 0};
    while (text->size && wr_is_digit(*text->data)) text->data++, text->size--, digits.size++;
    return digits;
}

static void drop_leading_zeros(wr_str *digits) {
    while (digits->size && *digits->data == '0') digits->data++, digits->size--;
}

static bool read_numeral(wr_str text, numeral *out) {
    *out = (numeral){.whole = take_digits(&text)};
    if (text.size && *text.data == '.') {
        text.data++, text.size--;
        out->fraction = take_digits(&text);
    }
    if (!out->whole.size && !out->fraction.size) return false;
    if (text.size && (*text.data | 0x20) == 'e') {
        text.data++, text.size--;
        bool negative = take_sign(&text);
        wr_str digits = take_digits(&text);
        if (!digits.size) return false;
        for (size_t at = 0; at < digits.size && out->exponent < INT64_MAX / 100; at++)
            out->exponent = out->exponent * 10 + (digits.data[at] - '0');
        if (negative) out->exponent = -out->exponent;
    }
    out->exponent -= (int64_t)out->fraction.size;
    drop_leading_zeros(&out->whole);
    if (!out->whole.size) drop_leading_zeros(&out->fraction);
    out->count = out->whole.size + out->fraction.size;
    return text.size == 0;
}

static unsigned digit_at(const numeral *number, size_t at) {
    if (at >= number->count) return 0;
    size_t whole = number->whole.size;
    return (unsigned)(at < whole ? number->whole.data[at] : number->fraction.data[at - whole]) -
           '0';
}

static bool has_digits_from(const numeral *number, size_t at) {
    while (at < number->count && digit_at(number, at) == 0) at++;
    return at < number->count;
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double wr_double_from_digits(uint64_t digits, int exponent) {
    int size = abs(exponent), half = size / 2;
    uint64_t five =
        (wr_powers_of_ten[half] >> half) * (wr_powers_of_ten[size - half] >> (size - half));
    if (exponent >= 0 || digits == 0) return (double)((wr_u128)digits * five) * power_of_two(size);

    // The shift leaves a quotient of 62 or 63 bits. Its last bit records that there was a
    // remainder, so the conversion rounds as it would the exact fraction.
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(five);
    wr_u128 shifted = (wr_u128)digits << shift;
    uint64_t quotient = (uint64_t)(shifted / five);
    quotient |= (uint64_t)shifted != quotient * five;
    return (double)(int64_t)quotient * power_of_two(-shift - size);
}

// Written with no decimal point, a number means the same to strtod in every locale.
static double convert_slowly(const numeral *number) {
    enum { KEPT_MAX = 800 }; // no tie between two doubles has more than 768 digits
    char text[KEPT_MAX + 32];
    size_t size = WR_MIN(number->count, KEPT_MAX);
    for (size_t at = 0; at < size; at++) text[at] = (char)('0' + digit_at(number, at));
    if (has_digits_from(number, size)) text[size++] = '1';
    (void)snprintf(text + size, sizeof text - size, "e%" PRId64,
                   number->exponent + (int64_t)(number->count - size));
    return strtod(text, NULL);
}

bool wr_parse_double(wr_str text, double *out) {
    bool negative = take_sign(&text);
    numeral number;
    double value;
    if (!read_numeral(text, &number)) {
        if (wr_is_word(text, "nan")) {
            *out = NAN;
            return true;
        }
        if (!wr_is_word(text, "infinity") && !wr_is_word(text, "inf")) return false;
        value = INFINITY;
    } else if (number.count == 0) {
        value = 0;
    } else if (number.count <= 19 && llabs(number.exponent) <= WR_EXACT_EXPONENT_MAX) {
        uint64_t digits = 0;
        for (size_t at = 0; at < number.count; at++) digits = digits * 10 + digit_at(&number, at);
        value = wr_double_from_digits(digits, (int)number.exponent);
    } else {
        value = convert_slowly(&number);
        if (value == 0 || isinf(value)) return false;
    }
    *out = negative ? -value : value;
    return true;
}

bool wr_parse_decimal(wr_str text, wr_type type, wr_i128 *out, bool *rounded) {
    bool negative = take_sign(&text);
    numeral number;
    if (!read_numeral(text, &number)) return false;
    int64_t kept = number.count ? (int64_t)number.count + number.exponent + type.scale : 0;
    if (kept > type.precision) return false;

    wr_i128 value = 0;
    for (int64_t at = 0; at < kept; at++) value = value * 10 + digit_at(&number, (size_t)at);
    if (kept >= 0 && digit_at(&number, (size_t)kept) >= 5) {
        int half = type.precision / 2;
        if (++value == (wr_i128)wr_powers_of_ten[half] * wr_powers_of_ten[type.precision - half])
            return false;
    }
    *rounded = has_digits_from(&number, (size_t)WR_MAX(kept, 0));
    *out = negative ? -value : value;
    return true;
}
