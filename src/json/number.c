#include "json/number.h"

#include "json/scan.h"

enum { EXPONENT_DIGITS_MAX = 9, PLAIN_PLACES_MAX = 40 };

static wr_str read_digits(const char **at, const char *end) {
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9') ++*at;
    return (wr_str){start, (size_t)(*at - start)};
}

static int read_sign(const char **at, const char *end) {
    if (*at == end || (**at != '-' && **at != '+')) return 1;
    return *(*at)++ == '-' ? -1 : 1;
}

static int64_t last_place(const wr_json_number *number) {
    return number->exponent - (int64_t)number->fraction.size;
}

static int digit_at(const wr_json_number *number, int64_t place) {
    const int64_t from_point = place - number->exponent;
    const wr_str part = from_point >= 0 ? number->whole : number->fraction;
    const int64_t at = (from_point >= 0 ? (int64_t)part.size : 0) - 1 - from_point;
    return at >= 0 && at < (int64_t)part.size ? part.data[at] - '0' : 0;
}

static void find_outer_digits(wr_json_number *number) {
    int64_t high = number->exponent + (int64_t)number->whole.size - 1, low = last_place(number);
    while (high >= low && !digit_at(number, high)) high--;
    while (low < high && !digit_at(number, low)) low++;
    if (high < low) {
        number->sign = 0;
    } else {
        number->highest = high;
        number->lowest = low;
    }
}

bool wr_json_number_read(wr_str json, wr_json_number *out) {
    const bool is_quoted = json.data[0] == '"';
    const char *end = json.data + json.size - is_quoted;
    const char *at = wr_json_skip_space(json.data + is_quoted, end);
    *out = (wr_json_number){.sign = read_sign(&at, end)};
    out->whole = read_digits(&at, end);
    if (at < end && *at == '.') at++;
    out->fraction = read_digits(&at, end);
    if (!out->whole.size && !out->fraction.size) return false;
    if (at < end && (*at | 0x20) == 'e') {
        at++;
        const int sign = read_sign(&at, end);
        const wr_str digits = read_digits(&at, end);
        if (!digits.size || digits.size > EXPONENT_DIGITS_MAX) return false;
        for (size_t i = 0; i < digits.size; i++)
            out->exponent = out->exponent * 10 + (digits.data[i] - '0');
        out->exponent *= sign;
    }
    find_outer_digits(out);
    return wr_json_skip_space(at, end) == end;
}

bool wr_json_number_is_within(const wr_json_number *number, int64_t places) {
    return number->highest < places && last_place(number) >= -places;
}

static int compare_magnitudes(const wr_json_number *a, const wr_json_number *b) {
    if (!a->sign || !b->sign) return !!a->sign - !!b->sign;
    if (a->highest != b->highest) return a->highest < b->highest ? -1 : 1;
    for (int64_t place = a->highest; place >= WR_MIN(a->lowest, b->lowest); place--) {
        const int difference = digit_at(a, place) - digit_at(b, place);
        if (difference) return difference;
    }
    return 0;
}

int wr_json_number_compare(const wr_json_number *a, const wr_json_number *b) {
    return a->sign != b->sign ? a->sign - b->sign : a->sign * compare_magnitudes(a, b);
}

void wr_json_number_add(wr_buffer *out, const wr_json_number *a, const wr_json_number *b) {
    const int order = compare_magnitudes(a, b), direction = a->sign * b->sign;
    const wr_json_number *large = order < 0 ? b : a, *small = order < 0 ? a : b;
    const int64_t last = WR_MIN(last_place(a), last_place(b)), low = WR_MIN(last, 0);
    const int64_t high = WR_MAX(large->highest + 1, 0);
    const size_t room = (size_t)(high - low) + sizeof "-0.";
    char *start = wr_buffer_reserve(out, room);
    if (!start) return;

    char *const end = start + room, *at = end;
    int carry = 0;
    for (int64_t place = low; place <= high; place++) {
        const int digit = digit_at(large, place) + direction * digit_at(small, place) + carry;
        carry = digit < 0 ? -1 : digit > 9;
        if (place == 0 && low < 0) *--at = '.';
        *--at = (char)('0' + digit - 10 * carry);
    }
    for (int64_t place = high; place > 0 && *at == '0'; place--) at++;
    if (large->sign < 0 && (order || direction > 0)) *--at = '-';
    memmove(start, at, (size_t)(end - at));
    out->size += (size_t)(end - at);
}

void wr_json_number_respell(wr_buffer *out, const wr_json_number *number) {
    const bool is_plain = number->lowest < PLAIN_PLACES_MAX && number->highest > -PLAIN_PLACES_MAX;
    const int64_t high = is_plain ? WR_MAX(number->highest, 0) : number->highest;
    const int64_t low = is_plain ? WR_MIN(number->lowest, 0) : number->lowest;
    if (number->sign < 0) wr_buffer_add_char(out, '-');
    for (int64_t place = high; place >= low; place--) {
        if (is_plain && place == -1) wr_buffer_add_char(out, '.');
        wr_buffer_add_char(out, (char)('0' + digit_at(number, place)));
    }
    if (!is_plain) wr_buffer_printf(out, "e%" PRId64, low);
}
