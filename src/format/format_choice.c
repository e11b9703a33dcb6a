// Chooses a format by its name, by a pattern, or by the extension of a path.
#include "data/parse.h"
#include "format/format_setting.h"
#include "format/pattern.h"

// `names` ends with NULL.
static bool is_among(wr_str word, const char *const *names) {
    while (*names && !wr_is_word(word, *names)) names++;
    return *names != NULL;
}

static const struct {
    const char *name;
    wr_format format;
    int uses;
    bool is_extension;
} known_formats[] = {
    {"csv", WR_FORMAT_CSV, WR_READING | WR_WRITING, true},
    {"tsv", WR_FORMAT_CSV, WR_READING | WR_WRITING, true},
    {"jsonl", WR_FORMAT_JSONL, WR_READING | WR_WRITING, true},
    {"ndjson", WR_FORMAT_JSONL, WR_READING | WR_WRITING, true},
    {"json", WR_FORMAT_JSON, WR_READING | WR_WRITING, true},
    {"geojson", WR_FORMAT_JSON, WR_READING, true},
    {"lines", WR_FORMAT_LINES, WR_READING | WR_WRITING, false},
    {"regex", WR_FORMAT_REGEX, WR_READING, false},
    {"logfmt", WR_FORMAT_LOGFMT, WR_READING, true},
    {"debezium", WR_FORMAT_JSONL, WR_READING, false},
    {"xml", WR_FORMAT_XML, WR_READING, true},
    {"table", WR_FORMAT_TABLE, WR_WRITING, false},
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

static wr_status refuse_pattern(const wr_setting *set) {
    wr_error_set(set->err, WR_BAD_SCRIPT, "pattern goes only with the format 'regex'");
    wr_error_hint(set->err, "Leave out one of the two options.");
    return WR_BAD_SCRIPT;
}

wr_status wr_set_pattern(const wr_setting *set) {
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

wr_status wr_format_options_check_punctuations(const wr_format_options *options, wr_error *err) {
    const wr_format format = options->format;
    const bool can_carry = format == WR_FORMAT_UNKNOWN || format == WR_FORMAT_CSV ||
                           format == WR_FORMAT_JSONL || format == WR_FORMAT_JSON;
    if (!options->has_punctuations || options->is_undeclared ||
        (can_carry && !options->is_debezium))
        return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "only CSV, TSV and JSON can carry punctuations, not %s",
                 options->is_debezium         ? "Debezium's change events"
                 : format == WR_FORMAT_XML    ? "XML"
                 : format == WR_FORMAT_LOGFMT ? "logfmt"
                                              : "lines of text");
    wr_error_hint(err, "Instead of PUNCTUATED, use SLACK, CLUSTERED ON or UNIQUE, which go by the "
                       "rows.");
    return WR_BAD_SCRIPT;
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
    options->is_debezium = strcmp(known_formats[at].name, "debezium") == 0;
    if (!options->delimiter && strcmp(known_formats[at].name, "tsv") == 0)
        options->delimiter = '\t';
}

wr_status wr_set_format(const wr_setting *set) {
    const bool is_ready = find_ready_pattern(set->value) < WR_COUNT(ready_patterns);
    if (is_ready && !set->writing) return wr_set_pattern(set);
    if (has_pattern(set->options))
        return wr_is_word(set->value, "regex") ? WR_OK : refuse_pattern(set);
    const size_t at = find_format(set->value);
    const bool known = at < WR_COUNT(known_formats);
    if (known && (known_formats[at].uses & (set->writing ? WR_WRITING : WR_READING))) {
        choose_format(set->options, at);
        return WR_OK;
    }
    wr_error_set(set->err, WR_BAD_SCRIPT, "the format %s %s", wr_quote(set->value).text,
                 known || is_ready ? (set->writing ? "can only be read" : "can only be written")
                                   : "is unknown");
    wr_error_hint(
        set->err, "Use 'csv', 'tsv', 'jsonl', 'json'%s.",
        set->writing
            ? " or 'lines'"
            : ", 'lines', 'xml', 'debezium', 'regex', 'nginx', 'apache', 'syslog' or 'logfmt'");
    return WR_BAD_SCRIPT;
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
        wr_error_hint(err, "Use .gz or .zst, or pipe the rows through its own tool, as in: xz -dc "
                           "FILE | weir run ...");
        return WR_BAD_SCRIPT;
    }
    if (options->format) return WR_OK;
    const size_t at = find_format(extension);
    options->tabs_by_extension = !options->delimiter && wr_is_word(extension, "tsv");
    if (at < WR_COUNT(known_formats) && known_formats[at].is_extension) choose_format(options, at);
    if (options->element.data && options->format != WR_FORMAT_JSON) options->format = WR_FORMAT_XML;
    if (!is_among(extension, foreign)) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the format of %s is not supported",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "Use CSV or JSON. If the file is one of those, set format.");
    return WR_BAD_SCRIPT;
}
