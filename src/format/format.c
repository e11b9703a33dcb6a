#include "format/format.h"

#include "data/parse.h"
#include "expr/time_pattern.h"
#include "format/pattern.h"

#include <iconv.h>

typedef struct {
    wr_format_options *options;
    bool writing;
    wr_str value;
    wr_arena *arena;
    wr_error *err;
} setting;

static wr_status refuse(const setting *set, const char *option, const char *hint) {
    wr_error_set(set->err, WR_BAD_SCRIPT, "%s cannot be %s", option, wr_quote(set->value).text);
    wr_error_hint(set->err, "%s", hint);
    return WR_BAD_SCRIPT;
}

// `names` ends with NULL.
static bool is_among(wr_str word, const char *const *names) {
    while (*names && !wr_is_word(word, *names)) names++;
    return *names != NULL;
}

enum { READING = 1, WRITING = 2 };

static const struct {
    const char *name;
    wr_format format;
    int uses;
    bool is_extension;
} known_formats[] = {
    {"csv", WR_FORMAT_CSV, READING | WRITING, true},
    {"tsv", WR_FORMAT_CSV, READING | WRITING, true},
    {"jsonl", WR_FORMAT_JSONL, READING | WRITING, true},
    {"ndjson", WR_FORMAT_JSONL, READING | WRITING, true},
    {"json", WR_FORMAT_JSON, READING | WRITING, true},
    {"geojson", WR_FORMAT_JSON, READING, true},
    {"lines", WR_FORMAT_LINES, READING | WRITING, false},
    {"regex", WR_FORMAT_REGEX, READING, false},
    {"logfmt", WR_FORMAT_LOGFMT, READING, true},
    {"xml", WR_FORMAT_XML, READING, true},
    {"table", WR_FORMAT_TABLE, WRITING, false},
};

// These names serve as a format and as a pattern.
static const struct {
    const char *name;
    const wr_pattern *pattern; // NULL for logfmt, whose columns are its keys
} ready_patterns[] = {
    {"nginx", &wr_access_log_pattern},
    {"apache", &wr_access_log_pattern},
    {"syslog", &wr_syslog_pattern},
    {"logfmt", NULL},
};

static size_t find_ready_pattern(wr_str name) {
    size_t at = 0;
    while (at < WR_COUNT(ready_patterns) && !wr_is_word(name, ready_patterns[at].name)) at++;
    return at;
}

static bool has_pattern(const wr_format_options *options) {
    return options->pattern || options->format == WR_FORMAT_LOGFMT;
}

static wr_status refuse_pattern(const setting *set) {
    wr_error_set(set->err, WR_BAD_SCRIPT, "pattern goes only with the format 'regex'");
    wr_error_hint(set->err, "Leave out one of the two options.");
    return WR_BAD_SCRIPT;
}

static wr_status set_pattern(const setting *set) {
    wr_format_options *options = set->options;
    if (has_pattern(options) || (options->format && options->format != WR_FORMAT_REGEX))
        return refuse_pattern(set);
    const size_t at = find_ready_pattern(set->value);
    if (at < WR_COUNT(ready_patterns)) {
        options->pattern = ready_patterns[at].pattern;
    } else {
        WR_TRY(wr_pattern_compile(set->value, set->arena, &options->pattern, set->err));
    }
    options->format = options->pattern ? WR_FORMAT_REGEX : WR_FORMAT_LOGFMT;
    return WR_OK;
}

wr_status wr_format_options_check_reading(const wr_format_options *options, wr_error *err) {
    if (options->format != WR_FORMAT_REGEX || options->pattern) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the format 'regex' needs a pattern");
    wr_error_hint(err, "Name each column in it, as in: pattern = '(?<level>\\w+) (?<message>.*)'");
    return WR_BAD_SCRIPT;
}

static size_t find_format(wr_str name) {
    size_t at = 0;
    while (at < WR_COUNT(known_formats) && !wr_is_word(name, known_formats[at].name)) at++;
    return at;
}

static void choose_format(wr_format_options *options, size_t at) {
    options->format = known_formats[at].format;
    if (!options->delimiter && strcmp(known_formats[at].name, "tsv") == 0)
        options->delimiter = '\t';
}

static wr_status set_format(const setting *set) {
    const bool is_ready = find_ready_pattern(set->value) < WR_COUNT(ready_patterns);
    if (is_ready && !set->writing) return set_pattern(set);
    if (has_pattern(set->options))
        return wr_is_word(set->value, "regex") ? WR_OK : refuse_pattern(set);
    const size_t at = find_format(set->value);
    const bool known = at < WR_COUNT(known_formats);
    if (known && (known_formats[at].uses & (set->writing ? WRITING : READING))) {
        choose_format(set->options, at);
        return WR_OK;
    }
    wr_error_set(set->err, WR_BAD_SCRIPT, "the format %s %s", wr_quote(set->value).text,
                 known || is_ready ? (set->writing ? "can only be read" : "can only be written")
                 : wr_is_word(set->value, "debezium") ? "is not supported yet"
                                                      : "is unknown");
    wr_error_hint(set->err, "Use 'csv', 'tsv', 'jsonl', 'json'%s.",
                  set->writing
                      ? " or 'lines'"
                      : ", 'lines', 'xml', 'regex', 'nginx', 'apache', 'syslog' or 'logfmt'");
    return WR_BAD_SCRIPT;
}

static wr_status keep_text(const setting *set, wr_str *out) {
    *out = (wr_str){wr_arena_text(set->arena, set->value), set->value.size};
    return out->data ? WR_OK : wr_error_no_memory(set->err);
}

static wr_status set_header(const setting *set) {
    uint8_t header;
    if (!wr_parse_boolean(set->value, &header)) return refuse(set, "header", "Use true or false.");
    set->options->header = header ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_delimiter(const setting *set) {
    wr_str value = set->value;
    if (wr_is_word(value, "\\t") || wr_is_word(value, "tab")) value = WR_STR("\t");
    if (value.size != 1 || (int8_t)value.data[0] <= 0 || strchr("\"\r\n", value.data[0])) {
        return refuse(set, "delimiter",
                      "Use one ASCII character other than a double quote or a line break, such as "
                      "';', or '\\t' for a tab.");
    }
    set->options->delimiter = value.data[0];
    return WR_OK;
}

static wr_status set_null(const setting *set) {
    return keep_text(set, &set->options->null);
}

static wr_status set_skip(const setting *set) {
    int64_t lines;
    if (!wr_parse_bigint(set->value, &lines) || lines < 0)
        return refuse(set, "skip", "Give the number of lines above the header, such as 2.");
    set->options->skip = (uint64_t)lines;
    set->options->skip_is_set = true;
    return WR_OK;
}

static wr_status set_tidy(const setting *set) {
    uint8_t tidy;
    if (!wr_parse_boolean(set->value, &tidy)) return refuse(set, "tidy", "Use true or false.");
    set->options->tidy = tidy ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_year(const setting *set) {
    char date[] = "YYYY-01-01";
    int64_t days;
    if (set->value.size == 4 || set->value.size == 7)
        memcpy(date, set->value.data, set->value.size);
    if (!wr_parse_date(wr_str_of(date), &days)) {
        return refuse(
            set, "year",
            "Give a year, such as 2024, or the first of twelve months, such as '2024-11'.");
    }
    set->options->year_start = wr_civil_from_days(days);
    return WR_OK;
}

static wr_status set_time_format(const setting *set) {
    static const char *const names[] = {"epoch_ns", "epoch_us", "epoch_ms", "epoch_s"};
    for (size_t at = 0; at < WR_COUNT(names); at++) {
        if (wr_is_word(set->value, names[at])) {
            set->options->epoch_unit_ns = (int64_t)wr_powers_of_ten[3 * at];
            return WR_OK;
        }
    }
    set->options->serial_days = wr_is_word(set->value, "excel");
    if (set->options->serial_days) return WR_OK;
    if (!set->value.size || !memchr(set->value.data, '%', set->value.size)) {
        return refuse(set, "time_format",
                      "Use strptime's codes, as in '%d/%m/%Y %H:%M', or one of 'epoch_s', "
                      "'epoch_ms', 'epoch_us', 'epoch_ns' and 'excel'.");
    }
    wr_time_pattern pattern;
    if (wr_time_pattern_compile(set->value, WR_LIKE_STRFTIME, !set->writing, &pattern, set->err))
        return set->err->status = WR_BAD_SCRIPT;
    return keep_text(set, &set->options->time_pattern);
}

static wr_status set_time_zone(const setting *set) {
    return wr_zone_load(set->value, set->arena, &set->options->time_zone, set->err);
}

static wr_status set_decimal(const setting *set) {
    if (!wr_is_word(set->value, ".") && !wr_is_word(set->value, ","))
        return refuse(set, "decimal", "Use '.' or ','.");
    set->options->decimal = set->value.data[0];
    return WR_OK;
}

// A slash would ask iconv to drop or replace what it cannot convert.
static wr_status set_encoding(const setting *set) {
    wr_str name;
    WR_TRY(keep_text(set, &name));
    const bool plain = name.size && strcspn(name.data, "/") == name.size;
    iconv_t converter = plain ? iconv_open("UTF-8", name.data) : NULL;
    if (!plain || (intptr_t)converter == -1) {
        return refuse(set, "encoding",
                      "Use a name such as 'utf-8', 'utf-16' or 'windows-1252'. 'iconv -l' lists "
                      "them all.");
    }
    iconv_close(converter);
    set->options->encoding = name.data;
    return WR_OK;
}

static wr_status set_excel(const setting *set) {
    uint8_t excel;
    if (!wr_parse_boolean(set->value, &excel)) return refuse(set, "excel", "Use true or false.");
    set->options->excel = excel;
    return WR_OK;
}

static wr_status set_quote(const setting *set) {
    if (set->value.size && !wr_is_word(set->value, "\""))
        return refuse(set, "quote", "Use '\"', or '' if quotes are ordinary characters.");
    set->options->quoting = set->value.size ? WR_YES : WR_NO;
    return WR_OK;
}

static wr_status set_element(const setting *set) {
    if (!set->value.size) return refuse(set, "element", "Name the element that holds one row.");
    return keep_text(set, &set->options->element);
}

static const struct {
    const char *name;
    int uses;
    wr_status (*apply)(const setting *set);
} known_options[] = {
    {"format", READING | WRITING, set_format},
    {"header", READING | WRITING, set_header},
    {"delimiter", READING | WRITING, set_delimiter},
    {"null", READING | WRITING, set_null},
    {"decimal", READING | WRITING, set_decimal},
    {"encoding", READING | WRITING, set_encoding},
    {"quote", READING, set_quote},
    {"skip", READING, set_skip},
    {"tidy", READING, set_tidy},
    {"year", READING, set_year},
    {"time_format", READING | WRITING, set_time_format},
    {"time_zone", READING | WRITING, set_time_zone},
    {"pattern", READING, set_pattern},
    {"element", READING, set_element},
    {"excel", WRITING, set_excel},
};

wr_status wr_format_options_set(wr_format_options *options, bool writing, wr_str name, wr_str value,
                                wr_arena *arena, bool *known, wr_suggestion *unknown,
                                wr_error *err) {
    *known = true;
    for (size_t at = 0; at < WR_COUNT(known_options); at++) {
        const char *option = known_options[at].name;
        bool applies = known_options[at].uses & (writing ? WRITING : READING);
        if (!wr_is_word(name, option)) {
            if (applies) wr_suggestion_offer(unknown, wr_str_of(option));
        } else if (applies) {
            return known_options[at].apply(&(setting){options, writing, value, arena, err});
        } else {
            return WR_FAIL(err, WR_BAD_SCRIPT, "%s is an option of %s only", option,
                           writing ? "sources" : "sinks");
        }
    }
    *known = false;
    return WR_OK;
}

// Takes "gz" off "trades.csv.gz", and then "csv".
static wr_str take_extension(wr_str *name) {
    const char *dot = name->size ? memrchr(name->data, '.', name->size) : NULL;
    if (!dot) return WR_STR("");
    const wr_str extension = {dot + 1, (size_t)(name->data + name->size - dot - 1)};
    name->size = (size_t)(dot - name->data);
    return extension;
}

wr_status wr_format_options_from_path(wr_format_options *options, const char *path, wr_error *err) {
    static const char *const archives[] = {"bz2", "xz", "lz4", "zip", "7z", "tar", "tgz", NULL};
    static const char *const foreign[] = {"parquet", "xlsx", "xls", "avro", "arrow", NULL};
    wr_str name = wr_str_of(path), extension = take_extension(&name);
    options->compression = wr_is_word(extension, "gz") ? WR_GZIP
                           : wr_is_word(extension, "zst") || wr_is_word(extension, "zstd")
                               ? WR_ZSTD
                               : WR_UNCOMPRESSED;
    if (options->compression) extension = take_extension(&name);
    if (is_among(extension, archives)) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s names a kind of archive that is not supported",
                     wr_quote(wr_str_of(path)).text);
        wr_error_hint(err, "Use .gz or .zst, or a pipe, as in: xz -dc FILE | weir run ...");
        return WR_BAD_SCRIPT;
    }
    if (options->format) return WR_OK;
    const size_t at = find_format(extension);
    if (at < WR_COUNT(known_formats) && known_formats[at].is_extension) choose_format(options, at);
    if (options->element.data && options->format != WR_FORMAT_JSON) options->format = WR_FORMAT_XML;
    if (!is_among(extension, foreign)) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the format of %s is not supported",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "Use CSV or JSON. If the file is one of those, set format.");
    return WR_BAD_SCRIPT;
}
