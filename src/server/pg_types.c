#include "server/pg_types.h"

#include "data/parse.h"
#include "data/print.h"

#include <stdlib.h>

// PostgreSQL counts from 2000-01-01.
#define EPOCH_DAYS INT64_C(10957)
#define EPOCH_US (EPOCH_DAYS * WR_US_PER_DAY)

wr_type wr_pg_type_named(const char *name) {
    static const char *const names[] = {
        [WR_BOOLEAN] = "BOOLEAN",   [WR_BIGINT] = "BIGINT",       [WR_DOUBLE] = "DOUBLE",
        [WR_TEXT] = "TEXT",         [WR_TIMESTAMP] = "TIMESTAMP", [WR_DATE] = "DATE",
        [WR_INTERVAL] = "INTERVAL", [WR_JSON] = "JSON",           [WR_BYTES] = "BYTES"};
    for (size_t kind = 0; name && kind < WR_COUNT(names); kind++) {
        if (names[kind] && strcmp(name, names[kind]) == 0) return WR_TYPE((wr_kind)kind);
    }
    if (!name || strncmp(name, "DECIMAL(", 8) != 0) return WR_TYPE(WR_NULL);
    char *comma;
    const long precision = strtol(name + 8, &comma, 10), scale = strtol(comma + 1, NULL, 10);
    return (wr_type){WR_DECIMAL, (uint8_t)precision, (uint8_t)scale};
}

uint32_t wr_pg_oid_of(wr_kind kind) {
    switch (kind) {
    case WR_BOOLEAN: return WR_PG_BOOL;
    case WR_BIGINT: return WR_PG_INT8;
    case WR_DOUBLE: return WR_PG_FLOAT8;
    case WR_DECIMAL: return WR_PG_NUMERIC;
    case WR_TIMESTAMP: return WR_PG_TIMESTAMPTZ;
    case WR_DATE: return WR_PG_DATE;
    case WR_INTERVAL: return WR_PG_INTERVAL;
    case WR_JSON: return WR_PG_JSON;
    default: return WR_PG_TEXT;
    }
}

wr_kind wr_pg_kind_of(uint32_t oid) {
    switch (oid) {
    case WR_PG_BOOL: return WR_BOOLEAN;
    case WR_PG_INT2:
    case WR_PG_INT4:
    case WR_PG_INT8:
    case WR_PG_OID: return WR_BIGINT;
    case WR_PG_FLOAT4:
    case WR_PG_FLOAT8: return WR_DOUBLE;
    case WR_PG_NUMERIC: return WR_DECIMAL;
    case WR_PG_CHAR:
    case WR_PG_NAME:
    case WR_PG_TEXT:
    case WR_PG_BPCHAR:
    case WR_PG_VARCHAR:
    case WR_PG_UUID: return WR_TEXT;
    case WR_PG_TIMESTAMP:
    case WR_PG_TIMESTAMPTZ: return WR_TIMESTAMP;
    case WR_PG_DATE: return WR_DATE;
    case WR_PG_INTERVAL: return WR_INTERVAL;
    case WR_PG_JSON:
    case WR_PG_JSONB: return WR_JSON;
    default: return WR_NULL;
    }
}

void wr_pg_put_type(wr_buffer *out, wr_type type) {
    const bool is_decimal = type.kind == WR_DECIMAL;
    const bool varies = is_decimal || type.kind == WR_NULL || wr_kind_is_text(type.kind);
    const size_t size = type.kind == WR_DATE ? 4 : wr_kind_width(type.kind);
    wr_pg_put(out, wr_pg_oid_of(type.kind), 4);
    wr_pg_put(out, varies ? UINT16_MAX : size, 2);
    wr_pg_put(out, is_decimal ? (uint32_t)(type.precision << 16 | type.scale) + 4 : UINT32_MAX, 4);
}

// ---- Numerics: a count of digits in base 10,000, the power of the first, a sign, how many
// decimals to show, and the digits.

enum { NEGATIVE = 0x4000, NOT_A_NUMBER = 0xC000, PLUS_INFINITY = 0xD000, MINUS_INFINITY = 0xF000 };

static char *write_numeric(char *out, wr_i128 value, uint8_t scale) {
    uint16_t digits[WR_DECIMAL_DIGITS_MAX / 4 + 3]; // least first
    wr_u128 rest = value < 0 ? 0 - (wr_u128)value : (wr_u128)value;
    int count = 0, least = 0;
    if (scale % 4) {
        digits[count++] =
            (uint16_t)(rest % wr_powers_of_ten[scale % 4] * wr_powers_of_ten[4 - scale % 4]);
        rest /= wr_powers_of_ten[scale % 4];
    }
    for (; rest; rest /= 10000) digits[count++] = (uint16_t)(rest % 10000);
    while (least < count && !digits[least]) least++;

    out = wr_pg_store(out, (uint16_t)(count - least), 2);
    out = wr_pg_store(out, (uint16_t)(value ? count - 1 - (scale + 3) / 4 : 0), 2);
    out = wr_pg_store(out, value < 0 ? NEGATIVE : 0, 2);
    out = wr_pg_store(out, scale, 2);
    while (count > least) out = wr_pg_store(out, digits[--count], 2);
    return out;
}

static void read_numeric(wr_cursor *in, wr_buffer *out) {
    enum { POWER_MAX = 100 }; // beyond any double, and keeps a few bytes from asking for much text
    const int count = (int)wr_pg_get(in, 2), first = (int16_t)wr_pg_get(in, 2);
    const uint64_t sign = wr_pg_get(in, 2), shown = wr_pg_get(in, 2);
    const wr_str digits = wr_get_span(in, 2 * (uint64_t)count);
    if (sign == NOT_A_NUMBER || sign == PLUS_INFINITY || sign == MINUS_INFINITY) {
        if (sign == MINUS_INFINITY) wr_buffer_add_char(out, '-');
        wr_buffer_add_text(out, sign == NOT_A_NUMBER ? "NaN" : "Infinity");
        return;
    }
    if (!wr_cursor_check(in, (!sign || sign == NEGATIVE) && first <= POWER_MAX)) return;
    if (sign) wr_buffer_add_char(out, '-');
    const int decimals = (int)WR_MIN(shown, 4 * POWER_MAX), last = -((decimals + 3) / 4);
    for (int power = WR_MAX(first, 0); power >= last; power--) {
        const int at = first - power;
        wr_cursor place = wr_cursor_of(digits);
        if (at >= 0 && at < count) place.at += 2 * at;
        const uint64_t digit = at >= 0 && at < count ? wr_pg_get(&place, 2) : 0;
        if (!wr_cursor_check(in, digit < 10000)) return;
        char text[WR_PRINT_MAX];
        const char *end = wr_print_bigint(text, (int64_t)digit + 10000), *start = text + 1;
        while (power == WR_MAX(first, 0) && start < end - 1 && *start == '0') start++;
        if (power == last) end -= -decimals & 3;
        if (power == -1) wr_buffer_add_char(out, '.');
        wr_buffer_add(out, (wr_str){start, (size_t)(end - start)});
    }
}

wr_type wr_pg_numeric_type(wr_str text) {
    int64_t digits = 0, decimals = 0, exponent = 0;
    bool has_point = false;
    text = wr_str_trim(text);
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        if (wr_is_digit(c)) {
            digits += digits || c != '0';
            decimals += has_point;
        } else if (c == '.') {
            has_point = true;
        } else if ((c | 0x20) == 'e' &&
                   wr_parse_bigint((wr_str){text.data + at + 1, text.size - at - 1}, &exponent)) {
            break;
        } else if (at || (c != '-' && c != '+')) {
            return WR_TYPE(WR_DOUBLE);
        }
    }
    if (exponent != (int16_t)exponent) return WR_TYPE(WR_DOUBLE);
    const int64_t scale = WR_MAX(decimals - exponent, 0);
    const int64_t precision = WR_MAX(digits - decimals + exponent, 0) + scale;
    if (precision > WR_DECIMAL_DIGITS_MAX) return WR_TYPE(WR_DOUBLE);
    return (wr_type){WR_DECIMAL, (uint8_t)WR_MAX(precision, 1), (uint8_t)scale};
}

// ---- All types

char *wr_pg_write_binary(char *out, const wr_value *value) {
    const wr_scalar *as = &value->as;
    switch (value->type.kind) {
    case WR_BOOLEAN: return wr_pg_store(out, as->boolean, 1);
    case WR_DECIMAL: return write_numeric(out, as->i128, value->type.scale);
    case WR_TIMESTAMP: return wr_pg_store(out, (uint64_t)as->i64 - EPOCH_US, 8);
    case WR_DATE: return wr_pg_store(out, (uint64_t)as->i64 - EPOCH_DAYS, 4);
    case WR_INTERVAL:
        out = wr_pg_store(out, (uint64_t)as->interval.micros, 8);
        out = wr_pg_store(out, (uint32_t)as->interval.days, 4);
        return wr_pg_store(out, (uint32_t)as->interval.months, 4);
    default: return wr_pg_store(out, wr_load_u64(as), 8);
    }
}

static void read_uuid(wr_cursor *in, wr_buffer *out) {
    for (int at = 0; at < 16; at++) {
        const bool starts_group = at == 4 || at == 6 || at == 8 || at == 10;
        wr_buffer_printf(out, "%s%02x", starts_group ? "-" : "", (unsigned)wr_pg_get(in, 1));
    }
}

static double read_float(wr_cursor *in) {
    const uint32_t bits = (uint32_t)wr_pg_get(in, 4);
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

wr_status wr_pg_read_binary(uint32_t oid, wr_str bytes, wr_buffer *scratch, wr_value *out,
                            wr_error *err) {
    wr_cursor in = wr_cursor_of(bytes);
    *out = (wr_value){.type.kind = wr_pg_kind_of(oid)};
    wr_scalar *as = &out->as;
    bool is_in_range = true;
    scratch->size = 0;
    switch (oid) {
    case WR_PG_BOOL: as->boolean = wr_pg_get(&in, 1) != 0; break;
    case WR_PG_INT2: as->i64 = (int16_t)wr_pg_get(&in, 2); break;
    case WR_PG_INT4: as->i64 = (int32_t)wr_pg_get(&in, 4); break;
    case WR_PG_OID: as->i64 = (int64_t)wr_pg_get(&in, 4); break;
    case WR_PG_INT8:
    case WR_PG_FLOAT8: as->i64 = (int64_t)wr_pg_get(&in, 8); break;
    case WR_PG_FLOAT4: as->f64 = read_float(&in); break;
    case WR_PG_DATE:
        as->i64 = (int32_t)wr_pg_get(&in, 4) + EPOCH_DAYS;
        is_in_range = as->i64 >= WR_DATE_MIN && as->i64 <= WR_DATE_MAX;
        break;
    case WR_PG_TIMESTAMP:
    case WR_PG_TIMESTAMPTZ:
        as->i64 = wr_add_clamped((int64_t)wr_pg_get(&in, 8), EPOCH_US);
        is_in_range = as->i64 >= WR_TIMESTAMP_MIN && as->i64 <= WR_TIMESTAMP_MAX;
        break;
    case WR_PG_INTERVAL:
        as->interval.micros = (int64_t)wr_pg_get(&in, 8);
        as->interval.days = (int32_t)wr_pg_get(&in, 4);
        as->interval.months = (int32_t)wr_pg_get(&in, 4);
        break;
    case WR_PG_NUMERIC:
    case WR_PG_UUID:
        (oid == WR_PG_UUID ? read_uuid : read_numeric)(&in, scratch);
        if (!wr_buffer_text(scratch)) return wr_error_no_memory(err);
        *out = (wr_value){.type.kind = WR_TEXT, .as.text = wr_text_of(wr_buffer_str(scratch))};
        break;
    default:
        if (out->type.kind == WR_NULL) {
            return WR_FAIL_AS(err, WR_BAD_ROW, "0A000",
                              "binary values of PostgreSQL's type %u are not supported", oid);
        }
        if (oid == WR_PG_JSONB) wr_cursor_check(&in, wr_pg_get(&in, 1) == 1); // its version
        as->text = wr_text_of(wr_get_span(&in, wr_cursor_left(&in)));
    }
    if (!wr_cursor_is_done(&in)) {
        return WR_FAIL_AS(err, WR_BAD_ROW, "22P03", "these %zu bytes are not a binary %s",
                          bytes.size,
                          oid == WR_PG_NUMERIC ? "DECIMAL" : wr_type_name(out->type).text);
    }
    if (is_in_range) return WR_OK;
    return WR_FAIL_AS(err, WR_BAD_ROW, "22008", "a %s must be in the years 1 to 9999",
                      wr_type_name(out->type).text);
}

// ---- Arrays, which x = ANY($1) takes

bool wr_pg_is_array(uint32_t oid) {
    static const uint32_t arrays[] = {1000, 1003, 1005, 1007, 1009, 1014, 1015, 1016, 1021,
                                      1022, 1028, 1115, 1182, 1185, 1187, 1231, 2951};
    for (size_t at = 0; at < WR_COUNT(arrays); at++) {
        if (arrays[at] == oid) return true;
    }
    return false;
}

static wr_status put_element(uint32_t oid, wr_str bytes, wr_buffer *scratch, wr_buffer *out,
                             wr_error *err) {
    if (!bytes.data) {
        wr_buffer_add_text(out, "NULL");
        return WR_OK;
    }
    wr_value value;
    WR_TRY(wr_pg_read_binary(oid, bytes, scratch, &value, err));
    wr_buffer_add_char(out, '"');
    if (wr_kind_is_text(value.type.kind)) {
        const wr_str text = wr_text_str(&value.as.text);
        for (size_t at = 0; at < text.size; at++) {
            if (text.data[at] == '"' || text.data[at] == '\\') wr_buffer_add_char(out, '\\');
            wr_buffer_add_char(out, text.data[at]);
        }
    } else {
        wr_print_value(out, &value);
    }
    wr_buffer_add_char(out, '"');
    return WR_OK;
}

wr_status wr_pg_read_array(wr_str bytes, wr_buffer *out, wr_error *err) {
    wr_cursor in = wr_cursor_of(bytes);
    const uint64_t dimensions = wr_pg_get(&in, 4);
    const uint32_t oid = (uint32_t)wr_pg_get(&in, 8); // after a flag that tells of NULLs
    const uint64_t count = dimensions ? wr_pg_get(&in, 8) >> 32 : 0; // before the first index
    wr_cursor_check(&in, dimensions <= 1);
    wr_buffer scratch = {.budget = out->budget};
    wr_status status = WR_OK;
    out->size = 0;
    wr_buffer_add_char(out, '{');
    for (uint64_t at = 0; status == WR_OK && at < count && !in.is_bad; at++) {
        if (at) wr_buffer_add_char(out, ',');
        status = put_element(oid, wr_pg_get_value(&in), &scratch, out, err);
    }
    wr_buffer_add_char(out, '}');
    wr_buffer_free(&scratch);
    if (status == WR_OK && !wr_cursor_is_done(&in))
        return WR_FAIL_AS(err, WR_BAD_ROW, "22P03",
                          "these bytes are not an array of one dimension");
    return status == WR_OK && out->failed ? wr_error_no_memory(err) : status;
}
