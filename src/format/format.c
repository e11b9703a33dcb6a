#include "format/format.h"

#include "data/parse.h"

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

// Takes the name of a format, which is also its extension.
static bool choose_format(wr_format_options *options, wr_str name) {
    if (wr_is_word(name, "jsonl") || wr_is_word(name, "ndjson")) {
        options->format = WR_FORMAT_JSONL;
    } else if (wr_is_word(name, "csv") || wr_is_word(name, "tsv")) {
        options->format = WR_FORMAT_CSV;
        if (!options->delimiter && wr_is_word(name, "tsv")) options->delimiter = '\t';
    } else {
        return false;
    }
    return true;
}

static wr_status set_format(const setting *set) {
    static const char *const later[] = {"json", "lines", "regex", "xml", "debezium", NULL};
    if (choose_format(set->options, set->value)) return WR_OK;
    if (set->writing && wr_is_word(set->value, "table")) {
        set->options->format = WR_FORMAT_TABLE;
        return WR_OK;
    }
    wr_error_set(set->err, WR_BAD_SCRIPT, "the format %s is %s", wr_quote(set->value).text,
                 is_among(set->value, later) ? "not supported yet" : "unknown");
    wr_error_hint(set->err, "Use 'csv', 'tsv', or 'jsonl' for one JSON object a line.");
    return WR_BAD_SCRIPT;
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
    set->options->null = (wr_str){wr_arena_text(set->arena, set->value), set->value.size};
    return set->options->null.data ? WR_OK : wr_error_no_memory(set->err);
}

static wr_status set_skip(const setting *set) {
    int64_t lines;
    if (!wr_parse_bigint(set->value, &lines) || lines < 0)
        return refuse(set, "skip", "Give the number of lines above the header, such as 2.");
    set->options->skip = (uint64_t)lines;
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
    return refuse(set, "time_format",
                  "Use 'epoch_s', 'epoch_ms', 'epoch_us' or 'epoch_ns'. Patterns are not supported "
                  "here yet: declare the column as TEXT and convert it with strptime().");
}

static wr_status set_time_zone(const setting *set) {
    return wr_zone_load(set->value, set->arena, &set->options->time_zone, set->err);
}

static wr_status set_decimal(const setting *set) {
    if (wr_is_word(set->value, ".")) return WR_OK;
    return refuse(set, "decimal", "Only '.' is supported yet.");
}

static wr_status set_encoding(const setting *set) {
    if (wr_is_word(set->value, "utf-8") || wr_is_word(set->value, "utf8")) return WR_OK;
    return refuse(set, "encoding", "Only 'utf-8' is supported yet; iconv converts other text.");
}

static wr_status set_excel(const setting *set) {
    uint8_t excel;
    if (wr_parse_boolean(set->value, &excel) && !excel) return WR_OK;
    return refuse(set, "excel", "Output for spreadsheets is not supported yet.");
}

enum { READING = 1, WRITING = 2 };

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
    {"skip", READING, set_skip},
    {"time_format", READING, set_time_format},
    {"time_zone", READING, set_time_zone},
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

wr_status wr_format_options_from_path(wr_format_options *options, const char *path, wr_error *err) {
    static const char *const compressed[] = {"gz", "zst", "bz2", "xz", "zip", NULL};
    static const char *const foreign[] = {"xml", "parquet", "xlsx", "xls", "avro", "arrow", NULL};
    const char *dot = strrchr(path, '.');
    wr_str extension = wr_str_of(dot ? dot + 1 : "");
    if (is_among(extension, compressed)) {
        wr_error_set(err, WR_BAD_SCRIPT, "%s names a compressed file, which is not supported yet",
                     wr_quote(wr_str_of(path)).text);
        wr_error_hint(err, "Pipe it through gzip or zstd, as in: gzip -dc FILE | weir run ...");
        return WR_BAD_SCRIPT;
    }
    if (options->format != WR_FORMAT_UNKNOWN || choose_format(options, extension)) return WR_OK;
    if (wr_is_word(extension, "json")) options->format = WR_FORMAT_JSONL;
    if (!is_among(extension, foreign)) return WR_OK;
    wr_error_set(err, WR_BAD_SCRIPT, "the format of %s is not supported",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "Use CSV or JSON Lines. If the file is one of those, set format.");
    return WR_BAD_SCRIPT;
}
