// The slow way to write a cell, which takes any value and follows every option. A cell is spelled
// at the end of the buffer, and then guarded and quoted where it lies.
#include "data/print.h"
#include "expr/utf8.h"
#include "format/writer_parts.h"
#include "json/json.h"

// ---- Spelling

static wr_str cell_from(const wr_buffer *out, size_t start) {
    return (wr_str){out->data + start, out->size - start};
}

static bool has_line_break(wr_str text) {
    return memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size);
}

// With as many decimals as it takes to lose nothing.
static void spell_epoch(int64_t unit_ns, int64_t micros, wr_buffer *out) {
    uint8_t decimals = 0;
    wr_i128 count = (wr_i128)micros * 1000;
    for (int64_t unit = unit_ns; unit > 1; unit /= 10) {
        if (decimals == 0 && count % 10 == 0) {
            count /= 10;
        } else {
            decimals++;
        }
    }
    char text[WR_PRINT_MAX];
    wr_buffer_add(out, (wr_str){text, (size_t)(wr_print_decimal(text, count, decimals) - text)});
}

static void spell_iso(int64_t micros, int64_t offset_us, wr_buffer *out) {
    char text[WR_PRINT_MAX];
    const size_t size = (size_t)(wr_print_timestamp(text, micros + offset_us) - text);
    wr_buffer_add(out, (wr_str){text, size - (offset_us ? strlen("Z") : 0)});
    if (!offset_us) return;
    const int minutes = (int)(WR_MAX(offset_us, -offset_us) / WR_US_PER_MINUTE);
    wr_buffer_printf(out, "%c%02d:%02d", offset_us < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static void spell_timestamp(const wr_writer *writer, int64_t micros, wr_buffer *out) {
    if (writer->epoch_unit_ns) {
        spell_epoch(writer->epoch_unit_ns, micros, out);
        return;
    }
    const int64_t offset_us = wr_zone_period_at(writer->time_zone, micros).offset;
    const int64_t wall = wr_add_clamped(micros, offset_us);
    // An offset has no way to show seconds, which zones had before they kept standard time.
    const bool stays_utc = wall < WR_TIMESTAMP_MIN || wall > WR_TIMESTAMP_MAX ||
                           (writer->shows_offset && offset_us % WR_US_PER_MINUTE);
    if (writer->time_pattern) {
        wr_time_pattern_write(writer->time_pattern, micros, stays_utc ? 0 : offset_us, out);
    } else {
        spell_iso(micros, stays_utc ? 0 : offset_us, out);
    }
}

static void spell(const wr_writer *writer, const wr_value *value, wr_buffer *out) {
    const wr_kind kind = value->type.kind;
    const size_t start = out->size;
    if (kind == WR_TIMESTAMP) {
        spell_timestamp(writer, value->as.i64, out);
    } else if (kind == WR_DATE && writer->time_pattern) {
        wr_time_pattern_write(writer->time_pattern, value->as.i64 * WR_US_PER_DAY, 0, out);
    } else if (kind == WR_JSON && has_line_break(wr_text_str(&value->as.text))) {
        wr_json_compact(out, wr_text_str(&value->as.text));
    } else {
        wr_print_value(out, value);
    }
    if (kind != WR_DOUBLE && kind != WR_DECIMAL) return;
    char *point = out->failed ? NULL : memchr(out->data + start, '.', out->size - start);
    if (point) *point = writer->decimal;
}

// ---- Spreadsheets

static bool take_digits(wr_str text, size_t *at) {
    const size_t start = *at;
    while (*at < text.size && text.data[*at] >= '0' && text.data[*at] <= '9') ++*at;
    return *at > start;
}

static bool take_one_of(wr_str text, size_t *at, const char *set) {
    const bool found = *at < text.size && text.data[*at] && strchr(set, text.data[*at]);
    *at += found;
    return found;
}

// With no sign but a minus: a spreadsheet would take the plus off a telephone number.
static bool is_number(wr_str text) {
    size_t at = 0;
    (void)take_one_of(text, &at, "-");
    if (!take_digits(text, &at)) return false;
    if (take_one_of(text, &at, ".,") && !take_digits(text, &at)) return false;
    if (take_one_of(text, &at, "eE")) {
        (void)take_one_of(text, &at, "+-");
        if (!take_digits(text, &at)) return false;
    }
    return at == text.size;
}

// Spreadsheets pass over blanks before a sign, and in East Asia take its wide form too.
static bool looks_like_formula(wr_str text) {
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    if (text.size && (text.data[0] == '\t' || text.data[0] == '\r')) return true;
    const wr_str trimmed = wr_str_trim(text);
    for (size_t i = 0; i < WR_COUNT(signs); i++) {
        if (wr_str_starts_with(trimmed, wr_str_of(signs[i]))) return !is_number(text);
    }
    return false;
}

static void guard_formula(wr_buffer *out, size_t start) {
    if (!wr_buffer_reserve(out, 1) || !looks_like_formula(cell_from(out, start))) return;
    memmove(out->data + start + 1, out->data + start, out->size++ - start);
    out->data[start] = '\'';
}

// ---- Quoting

// Puts the CSV cell that runs from `start` to the buffer's end in quotes, if it needs them. A
// reader finds the separator from the header, or if that has none from the rows, and a spreadsheet
// from its locale, so for those a cell is also quoted for any usual one.
static void quote_cell(const wr_writer *writer, wr_buffer *out, size_t start, bool is_name) {
    if (writer->excel) guard_formula(out, start);
    if (!wr_buffer_reserve(out, 0)) return;
    const wr_str text = cell_from(out, start);
    const bool any_separator =
        is_name || ((writer->excel || writer->lone_column) && !is_number(text));
    size_t quotes = 0;
    bool special = false;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        quotes += c == '"';
        special |= (c == writer->delimiter) | (c == '\n') | (c == '\r');
        special |= any_separator && (c == ',' || c == ';' || c == '\t' || c == '|');
    }
    if (!quotes && !special && !wr_writer_is_mistakable(writer, text)) return;

    char *from = wr_buffer_reserve(out, quotes + 2);
    if (!from) return;
    out->size += quotes + 2;
    char *to = out->data + out->size;
    *--to = '"';
    for (size_t left = text.size; left; left--) {
        char c = *--from;
        to[-1] = c;
        to[-2] = '"';
        to -= 1 + (c == '"');
    }
    *--to = '"';
}

// A pattern may hold anything, so a time is quoted as text is: after itself, and then moved back.
void wr_writer_json_time(const wr_writer *writer, const wr_value *value, wr_buffer *out) {
    const size_t start = out->size, escape_max = strlen("\\u0000");
    spell(writer, value, out);
    if (writer->epoch_unit_ns && value->type.kind == WR_TIMESTAMP) return;
    const size_t end = out->size;
    if (!wr_buffer_reserve(out, (end - start) * escape_max + WR_PRINT_MAX)) return;
    wr_json_quote(out, cell_from(out, start));
    memmove(out->data + start, out->data + end, out->size - end);
    out->size -= end - start;
}

void wr_writer_json_key(wr_str name, wr_buffer *out) {
    if (wr_str_equal(name, WR_STR("$punctuation"))) {
        wr_buffer_add_text(out, "\"\\u0024punctuation\"");
    } else {
        wr_json_quote(out, name);
    }
    wr_buffer_add_char(out, ':');
}

void wr_writer_cell(const wr_writer *writer, const wr_value *value, wr_buffer *out) {
    const size_t start = out->size;
    if (!writer->json) {
        spell(writer, value, out);
        if (!writer->lines) quote_cell(writer, out, start, false);
    } else if (value->type.kind == WR_TIMESTAMP || value->type.kind == WR_DATE) {
        wr_writer_json_time(writer, value, out);
    } else {
        wr_print_json(out, value);
    }
}

wr_status wr_writer_check_line(const wr_writer *writer, const wr_value *value, wr_buffer *scratch,
                               wr_error *err) {
    const size_t start = scratch->size;
    spell(writer, value, scratch);
    if (scratch->failed) return wr_error_no_memory(err);
    const wr_str line = cell_from(scratch, start);
    scratch->size = start;
    if (has_line_break(line)) {
        wr_error_set(err, WR_BAD_ROW, "%s is more than one line", wr_quote(line).text);
        wr_error_hint(err, "Write CSV or JSON, or take the line breaks out with replace().");
        return WR_BAD_ROW;
    }
    if (!line.size || !wr_str_equal(line, writer->null)) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s would read back as NULL", wr_quote(line).text);
    wr_error_hint(err, "Set null to something that no value is, or write CSV or JSON.");
    return WR_BAD_ROW;
}

// ---- Around the rows

void wr_writer_header(const wr_writer *writer, wr_buffer *out) {
    if (writer->in_array) wr_buffer_add_char(out, '[');
    if (!writer->header) return;
    for (uint32_t at = 0; at < writer->schema.count; at++) {
        if (at) wr_buffer_add_char(out, writer->delimiter);
        size_t start = out->size;
        wr_buffer_add(out, writer->schema.fields[at].name);
        quote_cell(writer, out, start, true);
    }
    wr_buffer_add_char(out, '\n');
}

wr_str wr_writer_footer(const wr_writer *writer) {
    return writer->in_array ? WR_STR("\n]\n") : WR_STR("");
}

size_t wr_writer_separator_size(const wr_writer *writer) {
    return writer->in_array ? strlen(",") : 0;
}
