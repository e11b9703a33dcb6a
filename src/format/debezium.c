#include "format/debezium.h"

#include "base/calendar.h"
#include "data/parse.h"

static bool is_string(wr_str json, const char *text) {
    return json.size == strlen(text) + 2 && json.data[0] == '"' &&
           !memcmp(json.data + 1, text, json.size - 2);
}

static bool is_of_kind(wr_str json, wr_json_kind kind) {
    return json.size && wr_json_kind_of(json) == kind;
}

static wr_str member(wr_str json, const char *name) {
    wr_str found;
    return json.size && wr_json_member(json, wr_str_of(name), false, &found) ? found : (wr_str){0};
}

static wr_str unquoted(wr_str json) {
    return is_of_kind(json, WR_JSON_STRING) ? (wr_str){json.data + 1, json.size - 2} : json;
}

// ---- Events

// Returns the payload, if the object has one.
static wr_str read_parts(wr_str object, wr_debezium_event *event) {
    wr_str key, value, payload = {0};
    for (wr_json_cursor at = wr_json_open(object); wr_json_next(&at, &key, &value);) {
        if (is_string(key, "payload")) payload = value;
        if (is_of_kind(value, WR_JSON_NULL)) continue;
        if (is_string(key, "op")) event->op = value;
        if (is_string(key, "before")) event->before = value;
        if (is_string(key, "after")) event->after = value;
        if (is_string(key, "schema")) event->schema = value;
    }
    return payload;
}

wr_debezium_event wr_debezium_event_of(wr_str json) {
    wr_debezium_event event = {0};
    const wr_str payload = is_of_kind(json, WR_JSON_OBJECT) ? read_parts(json, &event) : json;
    if (event.op.size) return event;
    if (is_of_kind(payload, WR_JSON_OBJECT)) (void)read_parts(payload, &event);
    event.is_tombstone = is_of_kind(payload, WR_JSON_NULL);
    return event;
}

wr_str wr_debezium_row(const wr_debezium_event *event) {
    const wr_str row = is_string(event->op, "d") ? event->before : event->after;
    return is_of_kind(row, WR_JSON_OBJECT) ? row : WR_STR("{}");
}

static wr_status refuse_op(wr_str op, wr_error *err) {
    if (!op.size) {
        wr_error_set(err, WR_BAD_ROW, "the record has no op, so it is no change event");
        wr_error_hint(err, "For rows that are not in change events, use format = 'jsonl', with a "
                           "PRIMARY KEY if they replace each other.");
    } else if (is_string(op, "t")) {
        wr_error_set(err, WR_BAD_ROW, "the record truncates the table, which cannot be applied");
        wr_error_hint(err, "Start again from a snapshot taken after it.");
    } else {
        wr_error_set(err, WR_BAD_ROW, "op must be c, r, u or d, not %s",
                     wr_quote(unquoted(op)).text);
    }
    return WR_BAD_ROW;
}

wr_status wr_debezium_weight(const wr_debezium_event *event, int64_t *out, wr_error *err) {
    const wr_str op = event->op;
    const bool inserts = is_string(op, "c") || is_string(op, "r"), deletes = is_string(op, "d");
    if (!inserts && !deletes && !is_string(op, "u")) return refuse_op(op, err);
    *out = inserts - deletes;
    if (is_of_kind(deletes ? event->before : event->after, WR_JSON_OBJECT)) return WR_OK;
    return WR_FAIL(err, WR_BAD_ROW, "a record with op %s needs an object in '%s'",
                   wr_quote(unquoted(op)).text, deletes ? "before" : "after");
}

// ---- Schemas

static const struct {
    const char *name; // a field's name, or else its type
    wr_kind kind;
    int64_t unit_ns;
} known_types[] = {
    {"io.debezium.time.Date", WR_DATE, 0},
    {"org.apache.kafka.connect.data.Date", WR_DATE, 0},
    {"io.debezium.time.Timestamp", WR_TIMESTAMP, 1000000},
    {"org.apache.kafka.connect.data.Timestamp", WR_TIMESTAMP, 1000000},
    {"io.debezium.time.MicroTimestamp", WR_TIMESTAMP, 1000},
    {"io.debezium.time.NanoTimestamp", WR_TIMESTAMP, 1},
    {"io.debezium.time.ZonedTimestamp", WR_TIMESTAMP, 0},
    {"org.apache.kafka.connect.data.Decimal", WR_DECIMAL, 0},
    {"io.debezium.data.VariableScaleDecimal", WR_DOUBLE, 0},
    {"boolean", WR_BOOLEAN, 0},
    {"int8", WR_BIGINT, 0},
    {"int16", WR_BIGINT, 0},
    {"int32", WR_BIGINT, 0},
    {"int64", WR_BIGINT, 0},
    {"float", WR_DOUBLE, 0},
    {"double", WR_DOUBLE, 0},
    {"string", WR_TEXT, 0},
    {"bytes", WR_TEXT, 0},
};

static bool read_digit_count(wr_str json, uint8_t *out) {
    int64_t count;
    if (!json.size || !wr_parse_bigint(unquoted(json), &count) || count < 0 ||
        count > WR_DECIMAL_DIGITS_MAX)
        return false;
    *out = (uint8_t)count;
    return true;
}

static wr_type decimal_type(wr_str parameters) {
    wr_type type = {WR_DECIMAL, WR_DECIMAL_DIGITS_MAX, 0};
    if (!read_digit_count(member(parameters, "scale"), &type.scale)) return WR_TYPE(WR_TEXT);
    (void)read_digit_count(member(parameters, "connect.decimal.precision"), &type.precision);
    type.precision = WR_MAX(type.precision, WR_MAX(type.scale, (uint8_t)1));
    return type;
}

static wr_debezium_type type_of_field(wr_str field) {
    const wr_str name = member(field, "name"), type = member(field, "type");
    for (size_t i = 0; i < WR_COUNT(known_types); i++) {
        if (!is_string(name, known_types[i].name) && !is_string(type, known_types[i].name))
            continue;
        const wr_kind kind = known_types[i].kind;
        return (wr_debezium_type){kind == WR_DECIMAL ? decimal_type(member(field, "parameters"))
                                                     : WR_TYPE(kind),
                                  known_types[i].unit_ns};
    }
    return (wr_debezium_type){.type = WR_TYPE(WR_NULL)};
}

static wr_json_cursor open_fields(wr_str schema) {
    const wr_str fields = member(schema, "fields");
    return wr_json_open(is_of_kind(fields, WR_JSON_ARRAY) ? fields : WR_STR("[]"));
}

wr_json_cursor wr_debezium_open_fields(wr_str schema) {
    wr_str unused, part;
    for (wr_json_cursor at = open_fields(schema); wr_json_next(&at, &unused, &part);) {
        const wr_str name = member(part, "field");
        if (is_string(name, "before") || is_string(name, "after")) return open_fields(part);
    }
    return open_fields((wr_str){0});
}

bool wr_debezium_next_field(wr_json_cursor *fields, wr_str *name, wr_debezium_type *type) {
    for (wr_str field; wr_json_next(fields, name, &field);) {
        *name = member(field, "field");
        *type = type_of_field(field);
        if (is_of_kind(*name, WR_JSON_STRING)) return true;
    }
    return false;
}

// ---- Values

// Base64 of an integer in two's complement, most significant byte first.
static bool read_unscaled(wr_str json, wr_i128 *out) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    wr_str text = unquoted(json);
    if (!is_of_kind(json, WR_JSON_STRING) || !text.size || text.size % 4) return false;
    for (int padding = 0; padding < 2 && text.data[text.size - 1] == '='; padding++) text.size--;
    if (text.size * 6 / 8 > sizeof *out) return false;
    wr_u128 value = 0;
    uint32_t bits = 0, bit_count = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *digit = memchr(digits, text.data[at], sizeof digits - 1);
        if (!digit) return false;
        if (at == 0 && digit - digits >= 32) value = ~value;
        bits = (bits << 6 | (uint32_t)(digit - digits)) & 0xFFFF;
        if ((bit_count += 6) < 8) continue;
        bit_count -= 8;
        value = value << 8 | (uint8_t)(bits >> bit_count);
    }
    *out = (wr_i128)value;
    return true;
}

// These write a plain value and return its end, or NULL if the value is not so encoded.
static char *print_decimal(char *out, wr_str value, uint8_t scale) {
    wr_i128 unscaled;
    if (is_of_kind(value, WR_JSON_OBJECT)) { // it brings its own scale
        if (!read_digit_count(member(value, "scale"), &scale)) return NULL;
        value = member(value, "value");
    }
    return read_unscaled(value, &unscaled) ? wr_print_decimal(out, unscaled, scale) : NULL;
}

static char *print_time(char *out, wr_str value, int64_t unit_ns) {
    int64_t count;
    if (!is_of_kind(value, WR_JSON_NUMBER) || !wr_parse_bigint(value, &count)) return NULL;
    if (unit_ns == 1) count = wr_floor_div(wr_add_clamped(count, 500), 1000);
    if (unit_ns > 1 && __builtin_mul_overflow(count, unit_ns / 1000, &count)) return NULL;
    *out++ = '"';
    out = unit_ns ? wr_print_timestamp(out, count) : wr_print_date(out, count);
    *out++ = '"';
    return out;
}

static bool is_numeric(wr_kind kind) {
    return kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL;
}

static bool spells_number(wr_str value) {
    double number;
    return wr_parse_double(unquoted(value), &number);
}

wr_debezium_cell wr_debezium_decode(wr_str value, wr_debezium_type given, wr_type wanted,
                                    char room[WR_PRINT_MAX + 2], wr_str *out) {
    if (is_string(value, "__debezium_unavailable_value")) return WR_DEBEZIUM_LEFT_OUT;
    const wr_kind kind = given.type.kind;
    const bool wants_number = is_numeric(wanted.kind);
    const char *end = NULL;
    if (kind == WR_DECIMAL || (wants_number && is_of_kind(value, WR_JSON_OBJECT))) {
        end = print_decimal(room, value, given.type.scale);
    } else if (!wants_number && (kind == WR_DATE || given.unit_ns)) {
        end = print_time(room, value, given.unit_ns);
    } else if (kind == WR_NULL && wanted.kind == WR_DATE) {
        end = print_time(room, value, 0);
    } else if (kind == WR_NULL && wanted.kind == WR_DECIMAL) {
        // As text, a decimal with a scale would have a point, which base64 lacks.
        end = print_decimal(room, value, wanted.scale);
        if (end && spells_number(value))
            return wanted.scale ? WR_DEBEZIUM_TWO_WAYS : WR_DEBEZIUM_PLAIN;
    }
    if (!end) return WR_DEBEZIUM_PLAIN;
    *out = (wr_str){room, (size_t)(end - room)};
    return WR_DEBEZIUM_DECODED;
}
