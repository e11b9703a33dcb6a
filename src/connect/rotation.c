#include "connect/rotation.h"

#include "base/glob.h"

enum { COUNTER_DIGITS_MAX = 4, EPOCH_DIGITS_MIN = 10 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool ends_with(wr_str text, wr_str end) {
    return text.size >= end.size &&
           memcmp(text.data + text.size - end.size, end.data, end.size) == 0;
}

// Those that Weir cannot read are here too, so that such a file is not overlooked.
wr_str wr_without_archive_extension(const char *path) {
    static const char *const extensions[] = {".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip"};
    const wr_str whole = wr_str_of(path);
    for (size_t i = 0; i < WR_COUNT(extensions); i++) {
        if (ends_with(whole, wr_str_of(extensions[i])))
            return (wr_str){path, whole.size - strlen(extensions[i])};
    }
    return whole;
}

wr_str wr_path_stem(const char *path) {
    size_t size = wr_folder_size(path, strlen(path));
    size += path[size] == '.';
    return (wr_str){path, size + strcspn(path + size, ".")};
}

wr_str wr_without_extension(const char *path) {
    const wr_str whole = wr_without_archive_extension(path);
    for (size_t at = whole.size; at-- > wr_path_stem(path).size;) {
        if (path[at] == '.') return (wr_str){path, at};
    }
    return whole;
}

// Takes the next number off the text, and returns its digits less any leading zeros.
static wr_str take_number(wr_str *text) {
    size_t from = 0;
    while (from < text->size && !is_digit(text->data[from])) from++;
    while (from < text->size && text->data[from] == '0') from++;
    size_t to = from;
    while (to < text->size && is_digit(text->data[to])) to++;
    const wr_str number = {text->data + from, to - from};
    *text = (wr_str){text->data + to, text->size - to};
    return number;
}

static bool parse_stamp(wr_str text, wr_rotation *out) {
    if (text.size < 2 || !strchr(".-_", text.data[0]) || !is_digit(text.data[1])) return false;
    wr_str rest = {text.data + 1, text.size - 1};
    *out = (wr_rotation){.stamp = rest, .kind = WR_STAMP_OTHER};
    for (size_t i = 0; i < rest.size; i++) {
        if (!strchr("0123456789.-_:+TZ", rest.data[i])) return false;
        out->digits += is_digit(rest.data[i]);
    }
    const wr_str first = take_number(&rest);
    if (out->digits == out->stamp.size && out->digits <= COUNTER_DIGITS_MAX) {
        out->kind = WR_STAMP_COUNTER;
        for (size_t i = 0; i < first.size; i++)
            out->count = out->count * 10 + (uint32_t)(first.data[i] - '0');
    } else if (first.size >= EPOCH_DIGITS_MIN ||
               (first.size >= sizeof "2024" - 1 && wr_str_starts_with(first, WR_STR("20")))) {
        out->kind = WR_STAMP_TIME;
    }
    return true;
}

static bool has_stamp_at(wr_str name, wr_str original, size_t at, wr_rotation *out) {
    if (name.size <= original.size || !wr_str_starts_with(name, (wr_str){original.data, at}) ||
        !ends_with(name, (wr_str){original.data + at, original.size - at}) ||
        !parse_stamp((wr_str){name.data + at, name.size - original.size}, out))
        return false;
    out->is_before_extension = at < original.size;
    return true;
}

bool wr_rotation_of(const char *path, const char *original, wr_rotation *out) {
    const wr_str name = wr_without_archive_extension(path);
    const wr_str whole = wr_without_archive_extension(original);
    return has_stamp_at(name, whole, whole.size, out) ||
           has_stamp_at(name, whole, wr_without_extension(original).size, out);
}

int wr_rotation_compare(const wr_rotation *a, const wr_rotation *b) {
    wr_str x = a->stamp, y = b->stamp;
    while (x.size && y.size) {
        const wr_str m = take_number(&x), n = take_number(&y);
        const int order = m.size != n.size ? (m.size > n.size) - (m.size < n.size)
                                           : memcmp(m.data, n.data, m.size);
        if (order) return order;
    }
    return (x.size > 0) - (y.size > 0);
}
