#include "format/dialect.h"

#include "format/csv_header.h"

wr_status wr_reading_blame(const wr_reading *reading, uint64_t line, wr_error *err) {
    wr_error_where(err, "%s, line %" PRIu64, wr_quote(wr_str_of(reading->name)).text, line);
    return WR_BAD_ROW;
}

wr_status wr_reading_check_width(const wr_reading *reading, size_t column_count, wr_error *err) {
    if (column_count <= reading->limits.max_columns) return WR_OK;
    wr_error_set(err, WR_BAD_ROW, "%s has more than %" PRIu32 " columns",
                 wr_quote(wr_str_of(reading->name)).text, reading->limits.max_columns);
    wr_error_hint(err, "The setting max_columns raises this limit.");
    return WR_BAD_ROW;
}

static bool starts_with(wr_str text, wr_str prefix) {
    return text.size >= prefix.size && memcmp(text.data, prefix.data, prefix.size) == 0;
}

static wr_status refuse(const wr_reading *reading, const char *what, const char *hint,
                        wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "%s %s, which is not supported yet",
                 wr_quote(wr_str_of(reading->name)).text, what);
    wr_error_hint(err, "%s", hint);
    return WR_BAD_ROW;
}

static wr_status check_signature(const wr_reading *reading, wr_str head, wr_error *err) {
    static const char recode[] = "Convert its encoding with: iconv -f UTF-16 -t UTF-8";
    static const char export[] = "Export its rows as CSV or JSON Lines.";
    const struct {
        wr_str signature;
        const char *what, *hint;
    } kinds[] = {
        {WR_STR("\xFF\xFE"), "is UTF-16", recode},
        {WR_STR("\xFE\xFF"), "is UTF-16", recode},
        {WR_STR("\x1F\x8B"), "is compressed with gzip", "Pipe it through: gzip -dc"},
        {WR_STR("\x28\xB5\x2F\xFD"), "is compressed with zstd", "Pipe it through: zstd -dc"},
        {WR_STR("\xFD\x37zXZ"), "is compressed with xz", "Pipe it through: xz -dc"},
        {WR_STR("PK\x03\x04"), "is a ZIP archive or a spreadsheet", export},
        {WR_STR("PAR1\x15"), "is Parquet", export},
        {WR_STR("<?xml"), "is XML", export},
    };
    for (size_t at = 0; at < WR_COUNT(kinds); at++) {
        if (starts_with(head, kinds[at].signature))
            return refuse(reading, kinds[at].what, kinds[at].hint, err);
    }
    if (head.size && memchr(head.data, '\0', WR_MIN(head.size, 8))) {
        return refuse(reading, "is binary, or in an encoding such as UTF-16",
                      "Save it as CSV or JSON Lines, in UTF-8.", err);
    }
    return WR_OK;
}

// The first line, with its line feed if it has one.
static wr_str first_line(wr_str text) {
    const char *line_feed = text.size ? memchr(text.data, '\n', text.size) : NULL;
    return line_feed ? (wr_str){text.data, (size_t)(line_feed + 1 - text.data)} : text;
}

static bool is_whole(wr_str line) {
    return line.size && line.data[line.size - 1] == '\n';
}

static wr_status check_line_ends(const wr_reading *reading, wr_str line, wr_error *err) {
    line = wr_str_trim(line);
    if (!line.size || !memchr(line.data, '\r', line.size)) return WR_OK;
    return refuse(reading, "has line ends of a lone carriage return (CR)",
                  "Convert them with: tr '\\r' '\\n'", err);
}

static void pass_line(wr_dialect *dialect, wr_str line) {
    dialect->table = (wr_str){line.data + line.size, dialect->table.size - line.size};
    dialect->table_line++;
}

// An array of objects, as opposed to a header such as "[id],[name]".
static bool is_json_array(wr_str text) {
    if (text.data[0] != '[') return false;
    wr_str rest = wr_str_trim((wr_str){text.data + 1, text.size - 1});
    return !rest.size || rest.data[0] == '{' || rest.data[0] == ']';
}

// A feed may open with a banner, or in the middle of a line. No line of a sound CSV is an object
// with a key, since the quotes of that would be doubled.
static bool objects_follow(wr_str text, wr_schema expected) {
    enum { LINES_TRIED = 10 };
    if (expected.count == 1 && wr_name_equal(wr_str_trim(first_line(text)), expected.fields->name))
        return false;
    for (int tried = 0; text.size && tried < LINES_TRIED; tried++) {
        wr_str line = first_line(text), json = wr_str_trim(line);
        if (starts_with(json, WR_STR("{\"")) && !wr_json_problem(json, UINT32_MAX)) return true;
        text = (wr_str){text.data + line.size, text.size - line.size};
    }
    return false;
}

static wr_status detect_jsonl(const wr_reading *reading, const wr_sample *sample, wr_str content,
                              wr_dialect *dialect, wr_error *err) {
    static const char hint[] = "Give one whole object a line, as this does: jq -c '%s'";
    wr_str line = first_line(content);
    bool array = is_json_array(content);
    if (array || (is_whole(line) && wr_str_equal(wr_str_trim(line), WR_STR("{")))) {
        (void)refuse(reading, array ? "is a JSON array" : "is JSON spread over several lines", "",
                     err);
        wr_error_hint(err, hint, array ? ".[]" : ".");
        return WR_BAD_ROW;
    }
    line = first_line(dialect->table);
    dialect->known = is_whole(line) || sample->head_is_all;
    if (!dialect->known || !wr_json_problem(line, UINT32_MAX)) return WR_OK;
    return check_line_ends(reading, line, err);
}

wr_status wr_dialect_detect(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                            wr_arena *arena, wr_dialect *out, wr_error *err) {
    const wr_format_options *options = reading->options;
    wr_str head = sample->head.size ? sample->head : WR_STR("");
    *out = (wr_dialect){.table = head, .table_line = 1};
    out->syntax = (wr_syntax){.format = options->format,
                              .max_nesting = reading->limits.max_nesting,
                              .null = options->null};
    if (options->format == WR_FORMAT_JSON) out->syntax.format = WR_FORMAT_JSONL;
    WR_TRY(check_signature(reading, head, err));
    if (starts_with(head, WR_STR("\xEF\xBB\xBF")))
        out->table = (wr_str){head.data + 3, head.size - 3};

    for (uint64_t skipped = 0; skipped < options->skip && out->table.size; skipped++) {
        wr_str line = first_line(out->table);
        if (!is_whole(line)) WR_TRY(check_line_ends(reading, line, err));
        pass_line(out, line);
    }
    out->first_byte = (uint64_t)(out->table.data - head.data);
    out->first_line = out->table_line;
    while (out->table.size && !wr_str_trim(first_line(out->table)).size)
        pass_line(out, first_line(out->table));

    wr_str content = wr_str_trim(out->table);
    if (!content.size) {
        // Blank lines are NULLs in one column with no header, and nothing in any other input.
        bool nulls = options->header == WR_NO && expected.count == 1;
        out->known = out->empty = sample->head_is_all;
        out->syntax.format =
            nulls && options->format != WR_FORMAT_JSONL ? WR_FORMAT_CSV : WR_FORMAT_JSONL;
        out->syntax.delimiter = ',';
        out->syntax.cell_count = 1;
        return WR_OK;
    }
    if (options->format == WR_FORMAT_UNKNOWN) {
        bool json = !options->delimiter &&
                    (content.data[0] == '{' || is_json_array(content) ||
                     (options->header == WR_DETECT && objects_follow(content, expected)));
        if (content.size == 1 && !sample->head_is_all && !is_whole(first_line(out->table)))
            return WR_OK;
        out->syntax.format = json ? WR_FORMAT_JSONL : WR_FORMAT_CSV;
    }
    if (out->syntax.format == WR_FORMAT_JSONL)
        return detect_jsonl(reading, sample, content, out, err);
    return wr_csv_detect(reading, sample, expected, arena, out, err);
}

static bool is_mostly_sound(const wr_syntax *syntax, wr_str text) {
    enum { RECORDS_TRIED = 100 };
    int tried = 0, sound = 0;
    for (wr_record record; tried < RECORDS_TRIED && wr_record_take(syntax, &text, false, &record);
         tried++)
        sound += record.state == WR_RECORD_SOUND;
    return sound * 4 >= tried * 3;
}

// A part of a CSV may lie wholly inside one long quoted cell. Then few of its lines pass for rows.
static wr_str from_first_record(const wr_syntax *syntax, wr_str part) {
    size_t start = wr_record_safe_start(syntax, part.data, part.size);
    if (start == part.size) return (wr_str){0};
    wr_str rows = {part.data + start, part.size - start};
    return syntax->format != WR_FORMAT_CSV || is_mostly_sound(syntax, rows) ? rows : (wr_str){0};
}

wr_sample_cursor wr_sample_open(const wr_dialect *dialect, const wr_sample *sample) {
    wr_sample_cursor cursor = {.syntax = &dialect->syntax, .head_is_all = sample->head_is_all};
    if (dialect->empty) return cursor;
    cursor.parts[0] =
        (wr_str){sample->head.data + dialect->first_byte, sample->head.size - dialect->first_byte};
    cursor.parts[1] = from_first_record(cursor.syntax, sample->middle);
    cursor.parts[2] = from_first_record(cursor.syntax, sample->tail);
    return cursor;
}

bool wr_sample_next(wr_sample_cursor *cursor, wr_record *out) {
    for (; cursor->part < WR_COUNT(cursor->parts); cursor->part++) {
        if (wr_record_take(cursor->syntax, &cursor->parts[cursor->part], cursor->head_is_all, out))
            return true;
    }
    return false;
}
