// Cells to vectors, a column at a time. Each kernel reads the usual spellings of its type a word
// at a time and declines all else, which then goes to wr_convert_cell. Whatever a kernel accepts,
// that function would read as the same value. Kernels load up to 32 bytes from a cell's start.
#include "data/parse.h"
#include "format/convert_plain.h"
#include "format/convert_wide.h"
#include "json/scan.h"

typedef struct {
    wr_type type;
    char point; // what marks decimals

    // For times: the first 11 bytes of the last one, with their day; and its last bytes, if they
    // were an offset, with theirs.
    uint64_t date_words[2];
    int64_t day; // as the column's type counts it
    uint64_t suffix, suffix_mask;
    size_t suffix_size;
    int64_t offset_us;
    const wr_zone *zone;
    int epoch_exponent; // a unit is 10 to this power microseconds

    // For text: what a kernel must leave alone.
    bool json, careful;
} kernel_state;

// `text` is the cell without its quotes.
typedef bool kernel(kernel_state *state, wr_str text, wr_str cell, void *values, size_t row);

static inline uint64_t non_digits(uint64_t values) {
    return (values | (values + WR_EACH_BYTE(0x76))) & WR_EACH_BYTE(0x80);
}

static inline uint64_t digit_values(const char *at) {
    return wr_load_u64(at) ^ WR_EACH_BYTE('0');
}

// The number that eight digit values spell, the first in the lowest byte.
static inline uint64_t join_digits(uint64_t values) {
    values = (values * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    values = (values * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return values * (1 + (UINT64_C(10000) << 32)) >> 32;
}

// False unless there are 1 to 19, all of them digits.
static WR_ALWAYS_INLINE bool read_digits(const char *at, size_t count, uint64_t *out) {
    uint64_t values = digit_values(at) << (-8 * count % 64), bad = non_digits(values);
    *out = join_digits(values);
    if (WR_LIKELY(count - 1 < 8)) return !bad;
    if (count - 1 >= 19) return false;
    for (size_t done = (count - 1) % 8 + 1; done < count; done += 8) {
        values = digit_values(at + done);
        bad |= non_digits(values);
        *out = *out * 100000000 + join_digits(values);
    }
    return !bad;
}

static inline bool take_minus(wr_str *text) {
    bool negative = text->data[0] == '-';
    *text = (wr_str){text->data + negative, text->size - negative};
    return negative;
}

// Whether such a number may be read depends on how its column was typed.
static inline bool has_leading_zero(const char *at, size_t count) {
    return (at[0] == '0') & (count > 1);
}

static inline uint64_t with_sign(uint64_t value, bool negative) {
    return (value ^ (0 - (uint64_t)negative)) + negative;
}

static WR_ALWAYS_INLINE bool read_bigint(kernel_state *state, wr_str text, wr_str cell,
                                         void *values, size_t row) {
    (void)state, (void)cell;
    bool negative = take_minus(&text);
    uint64_t value;
    if (!read_digits(text.data, text.size, &value) || value > INT64_MAX ||
        has_leading_zero(text.data, text.size))
        return false;
    ((uint64_t *)values)[row] = with_sign(value, negative);
    return true;
}

// A number such as -12.50, with no exponent.
typedef struct {
    uint64_t digits;
    size_t whole_count, decimals;
    bool negative;
} fixed_point;

static WR_ALWAYS_INLINE bool read_fixed_point(wr_str text, char point, fixed_point *out) {
    out->negative = take_minus(&text);
    uint64_t marks = non_digits(digit_values(text.data));
    size_t whole = marks ? (size_t)__builtin_ctzll(marks) / 8
                         : 8 + (size_t)__builtin_ctzll(non_digits(digit_values(text.data + 8)) |
                                                       UINT64_C(1) << 63) /
                                   8;
    if (whole >= text.size || text.data[whole] != point) whole = text.size;
    out->whole_count = whole;
    out->decimals = 0;
    if (!read_digits(text.data, whole, &out->digits) || has_leading_zero(text.data, whole))
        return false;
    if (whole == text.size) return out->digits <= INT64_MAX;
    uint64_t fraction;
    out->decimals = text.size - whole - 1;
    if (text.size > 20 || !read_digits(text.data + whole + 1, out->decimals, &fraction))
        return false;
    out->digits = out->digits * wr_powers_of_ten[out->decimals] + fraction;
    return true;
}

static WR_ALWAYS_INLINE bool read_double(kernel_state *state, wr_str text, wr_str cell,
                                         void *values, size_t row) {
    (void)cell;
    fixed_point number;
    if (!read_fixed_point(text, state->point, &number)) return false;
    double value;
    if (WR_LIKELY(!(number.digits >> 53))) {
        // Both sides of the division are exact, so it rounds only once.
        value = (double)(int64_t)number.digits / (double)(int64_t)wr_powers_of_ten[number.decimals];
    } else if (number.decimals) {
        value = wr_double_from_digits(number.digits, -(int)number.decimals);
    } else {
        return false; // an inferred column does not round an integer
    }
    uint64_t bits = wr_load_u64(&value) | (uint64_t)number.negative << 63;
    memcpy((double *)values + row, &bits, sizeof bits);
    return true;
}

static WR_ALWAYS_INLINE bool read_decimal(kernel_state *state, wr_str text, wr_str cell,
                                          void *values, size_t row) {
    (void)cell;
    fixed_point number;
    if (!read_fixed_point(text, state->point, &number)) return false;
    size_t missing = state->type.scale - number.decimals;
    if (missing >= 20 || number.whole_count + state->type.scale > state->type.precision)
        return false;
    wr_u128 value = (wr_u128)number.digits * wr_powers_of_ten[missing];
    ((wr_u128 *)values)[row] = number.negative ? -value : value;
    return true;
}

static WR_ALWAYS_INLINE bool read_epoch(kernel_state *state, wr_str text, wr_str cell, void *values,
                                        size_t row) {
    (void)cell;
    fixed_point number;
    if (!read_fixed_point(text, '.', &number) || number.negative || number.decimals > 9)
        return false;
    int exponent = state->epoch_exponent - (int)number.decimals;
    uint64_t micros;
    if (exponent < 0) {
        micros = (number.digits + wr_powers_of_ten[-exponent] / 2) / wr_powers_of_ten[-exponent];
    } else if (__builtin_mul_overflow(number.digits, wr_powers_of_ten[exponent], &micros)) {
        return false;
    }
    ((uint64_t *)values)[row] = micros;
    return micros <= WR_TIMESTAMP_MAX;
}

static WR_ALWAYS_INLINE bool read_boolean(kernel_state *state, wr_str text, wr_str cell,
                                          void *values, size_t row) {
    (void)state, (void)cell;
    uint32_t word = wr_load_u32(text.data) | 0x20202020;
    bool yes = (text.size == 4) & (word == wr_load_u32("true"));
    bool no = (text.size == 5) & (word == wr_load_u32("fals")) & ((text.data[4] | 0x20) == 'e');
    ((uint8_t *)values)[row] = yes;
    return yes | no;
}

// Remembers the date that starts at `at`, unless it is not one.
static WR_ALWAYS_INLINE bool read_day(kernel_state *state, const char *at, bool with_time) {
    uint64_t first = wr_load_u64(at),
             second = wr_load_u32(at + 8) & (with_time ? 0xFFFFFF : 0xFFFF);
    if (WR_LIKELY(first == state->date_words[0] && second == state->date_words[1])) return true;
    int64_t days;
    if ((with_time && at[10] != 'T' && at[10] != ' ') || !wr_parse_date((wr_str){at, 10}, &days))
        return false;
    state->date_words[0] = first;
    state->date_words[1] = second;
    state->day = with_time ? days * WR_US_PER_DAY : days;
    return true;
}

static WR_ALWAYS_INLINE bool read_date(kernel_state *state, wr_str text, wr_str cell, void *values,
                                       size_t row) {
    (void)cell;
    if (text.size != 10 || !read_day(state, text.data, false)) return false;
    ((int64_t *)values)[row] = state->day;
    return true;
}

// The size of the offset at the end of a time, which may be 0.
static size_t offset_size(wr_str text) {
    size_t at = 19;
    while (at < text.size && (text.data[at] == '.' || wr_is_digit(text.data[at]))) at++;
    return text.size - at;
}

static WR_ALWAYS_INLINE bool learn_suffix(kernel_state *state, wr_str text) {
    size_t size = offset_size(text);
    int64_t offset = 0;
    if (size > 7 ||
        (size && !wr_parse_utc_offset((wr_str){text.data + text.size - size, size}, &offset)))
        return false;
    state->suffix_mask = ~(UINT64_MAX >> (8 * size));
    state->suffix = wr_load_u64(text.data + text.size - 8) & state->suffix_mask;
    state->suffix_size = size;
    state->offset_us = offset;
    return true;
}

// hh:mm:ss, then up to nine decimals; `size` is at least 8.
static WR_ALWAYS_INLINE bool read_clock(const char *at, size_t size, int64_t *out) {
    // Each byte is added to what takes it past 0x7F if it is too large for its place.
    uint64_t values = wr_load_u64(at) ^ wr_load_u64("00:00:00");
    uint64_t bad = (values | (values + 0x767A7F767A7F767D)) & WR_EACH_BYTE(0x80);
    uint64_t pairs = values * 10 + (values >> 8), hours = pairs & 0xFF;
    uint64_t seconds = hours * 3600 + (pairs >> 24 & 0xFF) * 60 + (pairs >> 48 & 0xFF);
    *out = (int64_t)seconds * WR_US_PER_SECOND;
    if (size > 8) {
        size_t decimals = size - 9;
        if (WR_UNLIKELY(decimals - 1 >= 8)) {
            if (decimals != 9 || !wr_is_digit(at[17])) return false;
            decimals = 8;
        }
        values = digit_values(at + 9) & (UINT64_MAX >> (64 - 8 * decimals));
        bad |= non_digits(values) | (uint8_t)(at[8] ^ '.');
        *out += ((uint32_t)join_digits(values) + 50) / 100;
    }
    return !bad && hours < 24;
}

static WR_ALWAYS_INLINE bool read_timestamp(kernel_state *state, wr_str text, wr_str cell,
                                            void *values, size_t row) {
    (void)cell;
    if (text.size < 19 || !read_day(state, text.data, true)) return false;
    int64_t time;
    if (WR_UNLIKELY(text.size < 19 + state->suffix_size ||
                    (wr_load_u64(text.data + text.size - 8) & state->suffix_mask) !=
                        state->suffix ||
                    !read_clock(text.data + 11, text.size - 11 - state->suffix_size, &time))) {
        if (!learn_suffix(state, text) ||
            !read_clock(text.data + 11, text.size - 11 - state->suffix_size, &time))
            return false;
    }
    time += state->day - state->offset_us;
    if (WR_UNLIKELY(state->zone && !state->suffix_size))
        time = wr_zone_from_wall(state->zone, time);
    ((int64_t *)values)[row] = time;
    return time >= WR_TIMESTAMP_MIN && time <= WR_TIMESTAMP_MAX;
}

static inline wr_text view_of(wr_str text) {
    static const uint8_t ones_then_zeros[2 * WR_TEXT_INLINE] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
                                                                0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    const uint8_t *keep = ones_then_zeros + WR_TEXT_INLINE - WR_MIN(text.size, WR_TEXT_INLINE);
    uint64_t head = wr_load_u32(text.data) & wr_load_u32(keep);
    uint64_t tail = wr_load_u64(text.data + 4) & wr_load_u64(keep + 4);
    uint64_t is_long = 0 - (uint64_t)(text.size > WR_TEXT_INLINE);
    return (wr_text){
        .words = {head << 32 | text.size, tail ^ ((tail ^ (uintptr_t)text.data) & is_long)}};
}

// Whether it has no escape and, in CSV, is UTF-8. JSON's has been checked.
static bool is_plain(wr_str text, bool json) {
    if (json) return !memchr(text.data, '\\', text.size);
    const char *end = text.data + text.size;
    for (const char *at = wr_json_skip_plain(text.data, end); at < end;
         at = wr_json_skip_plain(at, end)) {
        size_t length = (uint8_t)*at < 0x80 ? *at != '"' : wr_utf8_length(at, end);
        if (!length) return false;
        at += length;
    }
    return true;
}

static inline bool is_null(const kernel_state *state, wr_str cell) {
    return !cell.size || (state->json && cell.data[0] == 'n');
}

static WR_ALWAYS_INLINE bool read_text(kernel_state *state, wr_str text, wr_str cell, void *values,
                                       size_t row) {
    ((wr_text *)values)[row] = view_of(text);
    return !is_null(state, cell) && (!state->careful || is_plain(text, state->json));
}

static WR_ALWAYS_INLINE bool read_json(kernel_state *state, wr_str text, wr_str cell, void *values,
                                       size_t row) {
    (void)text;
    ((wr_text *)values)[row] = view_of(cell);
    return state->json && !is_null(state, cell);
}

// Where the wide kernel stops, `read` takes a run of rows. The run grows while that keeps
// happening, so a column that does not suit the wide kernel pays little for trying.
static WR_ALWAYS_INLINE void convert_with(kernel *read, kernel_state state, wr_filling *fill,
                                          uint32_t column, wr_cells cells) {
    enum { RUN_MIN = 4, RUN_MAX = 256 };
    const wr_wide_column in = {
        fill->chunk->bytes,   cells,      fill->row_count, fill->batch->columns[column].values,
        state.epoch_exponent, state.json, state.point};
    wr_wide_kernel *wide = wr_wide_kernel_for(fill, &fill->layout->columns[column]);
    for (size_t row = 0, run = wide ? RUN_MIN : in.count; row < in.count;) {
        size_t declined = SIZE_MAX;
        for (size_t end = WR_MIN(row + run, in.count); row < end; row++) {
            wr_str cell = wr_bounds_text(wr_cells_bounds(cells, row), in.bytes);
            size_t quoted = (cell.data[0] == '"') & (cell.size > 1);
            wr_str text = {cell.data + quoted, cell.size - 2 * quoted};
            if (WR_LIKELY(read(&state, text, cell, in.values, row))) continue;
            wr_convert_cell(fill, column, (uint32_t)row, cell);
            declined = row;
        }
        size_t reached =
            wide && row + RUN_MIN <= in.count && declined != row - 1 ? wide(&in, row) : row;
        run = reached > row ? RUN_MIN : WR_MIN(2 * run, RUN_MAX);
        row = reached;
    }
}

void wr_convert_column(wr_filling *fill, uint32_t column, wr_cells cells) {
    const wr_layout *layout = fill->layout;
    const wr_layout_column *own = &layout->columns[column];
    wr_batch *batch = fill->batch;
    fill->failed |= !wr_vector_init(&batch->columns[column], own->type, batch->size, &batch->arena);
    if (fill->failed) return;
    kernel_state state = {.type = own->type,
                          .date_words = {0, UINT64_MAX},
                          .point = own->number.mark == WR_COMMA ? ',' : '.',
                          .zone = layout->time_rules.zone,
                          .epoch_exponent = wr_epoch_exponent(own->time.epoch_unit_ns),
                          .json = wr_syntax_is_json(&layout->syntax),
                          .careful = fill->unusual_text};
    if (wr_time_is_unusual(&own->time)) {
        wr_convert_written_times(fill, column, cells);
        return;
    }
    if (own->number.mark == WR_MARK_IN_DOUBT && own->type.kind != WR_BIGINT) {
        wr_convert_each_cell(fill, column, cells);
        return;
    }
    switch (own->type.kind) {
    case WR_BOOLEAN: convert_with(read_boolean, state, fill, column, cells); break;
    case WR_BIGINT: convert_with(read_bigint, state, fill, column, cells); break;
    case WR_DOUBLE: convert_with(read_double, state, fill, column, cells); break;
    case WR_DECIMAL: convert_with(read_decimal, state, fill, column, cells); break;
    case WR_DATE: convert_with(read_date, state, fill, column, cells); break;
    case WR_TEXT: convert_with(read_text, state, fill, column, cells); break;
    case WR_JSON: convert_with(read_json, state, fill, column, cells); break;
    case WR_TIMESTAMP:
        if (own->time.epoch_unit_ns) {
            convert_with(read_epoch, state, fill, column, cells);
        } else {
            convert_with(read_timestamp, state, fill, column, cells);
        }
        break;
    default: wr_convert_each_cell(fill, column, cells);
    }
}

static WR_ALWAYS_INLINE void convert_plain_with(kernel *read, wr_plain_cells in, wr_vector *out) {
    kernel_state state = {
        .type = out->type, .date_words = {0, UINT64_MAX}, .point = '.', .careful = !in.is_utf8};
    void *values = out->values;
    for (uint32_t row = 0; row < in.count; row++) {
        const wr_str cell = in.cells[row * in.stride];
        if (WR_UNLIKELY(!cell.size || !read(&state, cell, cell, values, row)))
            in.declined(in.context, row);
    }
}

void wr_convert_plain(const wr_plain_cells *in, wr_vector *out) {
    switch (out->type.kind) {
    case WR_BIGINT: convert_plain_with(read_bigint, *in, out); break;
    case WR_DOUBLE: convert_plain_with(read_double, *in, out); break;
    case WR_DECIMAL: convert_plain_with(read_decimal, *in, out); break;
    case WR_DATE: convert_plain_with(read_date, *in, out); break;
    case WR_TIMESTAMP: convert_plain_with(read_timestamp, *in, out); break;
    case WR_TEXT: convert_plain_with(read_text, *in, out); break;
    default:
        for (uint32_t row = 0; row < in->count; row++) in->declined(in->context, row);
    }
}
