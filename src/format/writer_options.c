// From a sink's options to its writer. An option that would do nothing is refused, not ignored.
#include "data/print.h"
#include "format/time_spelling.h"
#include "format/writer_parts.h"
#include "json/json.h"

// ---- Checking

static bool is_json(wr_format format) {
    return format == WR_FORMAT_JSONL || format == WR_FORMAT_JSON;
}

static char delimiter_of(const wr_format_options *options) {
    return options->delimiter ? options->delimiter : ',';
}

static wr_status refuse(wr_error *err, const char *problem, const char *hint) {
    wr_error_set(err, WR_BAD_SCRIPT, "%s", problem);
    wr_error_hint(err, "%s", hint);
    return WR_BAD_SCRIPT;
}

static const char *name_of(wr_format format) {
    switch (format) {
    case WR_FORMAT_UNKNOWN:
    case WR_FORMAT_CSV: return "csv";
    case WR_FORMAT_JSONL: return "jsonl";
    case WR_FORMAT_JSON: return "json";
    case WR_FORMAT_LINES: return "lines";
    case WR_FORMAT_TABLE: return "table";
    default: return NULL;
    }
}

// The first option that is set and that the format has no use for, or NULL.
static const char *useless_option(const wr_format_options *options) {
    const bool table = options->format == WR_FORMAT_TABLE, json = is_json(options->format);
    const bool no_cells = table || json || options->format == WR_FORMAT_LINES;
    if (no_cells && options->delimiter) return "delimiter";
    if (no_cells && options->excel) return "excel";
    if (no_cells && options->header == (table ? WR_NO : WR_YES)) return "header";
    if ((table || json) && options->null.data) return "null";
    if ((table || json) && options->decimal == ',') return "decimal";
    if (table && options->encoding) return "encoding";
    if (table && options->time_zone) return "time_zone";
    if (table && (options->epoch_unit_ns || options->time_pattern.data)) return "time_format";
    return NULL;
}

static bool holds(wr_str text, char c) {
    return text.size && memchr(text.data, c, text.size);
}

// A promise holds for a reader only if distinct values stay distinct, and in order.
static wr_status check_punctuating(const wr_format_options *options, wr_schema schema,
                                   wr_error *err) {
    const char *format = name_of(options->format);
    if (options->format != WR_FORMAT_JSONL && strcmp(format, "csv") != 0) {
        wr_error_set(err, WR_BAD_SCRIPT, "the format %s cannot hold punctuations", format);
        wr_error_hint(err, "Write csv, tsv or jsonl, or leave out punctuate.");
        return WR_BAD_SCRIPT;
    }
    if (options->excel) {
        return refuse(err, "a spreadsheet would take punctuations for rows",
                      "Leave out excel, or else punctuate.");
    }
    for (uint32_t at = 0; options->time_pattern.data && at < schema.count; at++) {
        if (!wr_kind_is_time(schema.fields[at].type.kind)) continue;
        return refuse(err, "a time_format with codes may round times, and so break a punctuation",
                      "With punctuate, leave out time_format, or use one such as 'epoch_ms'.");
    }
    return WR_OK;
}

wr_status wr_writer_check_options(const wr_format_options *options, wr_schema schema,
                                  wr_error *err) {
    const char *format = name_of(options->format), *useless = useless_option(options);
    const bool lines = options->format == WR_FORMAT_LINES;
    if (!format) {
        return refuse(err, "the path's extension names a format that can only be read",
                      "Set format to 'csv', 'tsv', 'jsonl', 'json' or 'lines'.");
    }
    if (useless) {
        wr_error_set(err, WR_BAD_SCRIPT, "the format %s has no use for the option %s", format,
                     useless);
        wr_error_hint(err, "Leave the option out, or set format = 'csv'.");
        return WR_BAD_SCRIPT;
    }
    if (lines && schema.count != 1) {
        wr_error_set(err, WR_BAD_SCRIPT, "the format lines writes one column, not %" PRIu32,
                     schema.count);
        wr_error_hint(err, "Join the columns with || or concat(), or write CSV.");
        return WR_BAD_SCRIPT;
    }
    if (holds(options->null, '\n') || holds(options->null, '\r') ||
        (!lines && (holds(options->null, '"') || holds(options->null, delimiter_of(options))))) {
        return refuse(err, "null cannot hold the delimiter, a double quote or a line break",
                      "Use a plain word, such as 'NULL' or '\\N'.");
    }
    if (options->serial_days) {
        return refuse(err, "the time_format 'excel' can only be read",
                      "Spreadsheets take time_format = '%Y-%m-%d %H:%M:%S' for a time.");
    }
    if (options->epoch_unit_ns && options->time_zone) {
        return refuse(err, "an epoch time has no use for the option time_zone",
                      "Leave out time_zone, or else time_format.");
    }
    return options->punctuate ? check_punctuating(options, schema, err) : WR_OK;
}

// ---- Describing

static void add_option(wr_buffer *out, const char *name, wr_str value) {
    wr_buffer_printf(out, ", %s ", name);
    wr_buffer_add(out, value);
}

static void add_encoding(wr_buffer *out, const char *name) {
    char plain[64];
    size_t size = 0;
    for (; name && *name && size < sizeof plain; name++) {
        if (*name == '-' || *name == '_') continue;
        plain[size++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    }
    const wr_str text = {plain, size};
    if (size && !wr_str_equal(text, WR_STR("utf8"))) add_option(out, "encoding", text);
}

void wr_writer_describe(const wr_format_options *options, wr_schema schema, wr_buffer *out) {
    const char *format = name_of(options->format), delimiter = delimiter_of(options);
    const char *zone = wr_zone_name(options->time_zone);
    wr_buffer_printf(out, "%s (", format);
    for (uint32_t at = 0; at < schema.count; at++) {
        if (at) wr_buffer_add_text(out, ", ");
        wr_buffer_add(out, schema.fields[at].name);
    }
    wr_buffer_add_char(out, ')');
    if (options->compression)
        wr_buffer_add_text(out, options->compression == WR_GZIP ? ", gzip" : ", zstd");
    if (delimiter != ',') add_option(out, "delimiter", (wr_str){&delimiter, 1});
    if (options->header == WR_NO && strcmp(format, "csv") == 0)
        wr_buffer_add_text(out, ", no header");
    if (options->excel) wr_buffer_add_text(out, ", excel");
    if (options->punctuate) wr_buffer_add_text(out, ", punctuate");
    if (options->null.size) add_option(out, "null", options->null);
    if (options->decimal == ',') wr_buffer_add_text(out, ", decimal comma");
    add_encoding(out, options->encoding);
    if (strcmp(zone, "UTC") != 0) add_option(out, "time_zone", wr_str_of(zone));
    if (options->time_pattern.data) add_option(out, "time_format", options->time_pattern);
    if (options->epoch_unit_ns)
        wr_buffer_printf(out, ", time_format epoch of %" PRId64 " ns", options->epoch_unit_ns);
}

// ---- Creating

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool could_be_a_value(wr_str null) {
    static const char *const words[] = {"true", "false", "NaN", "Infinity"};
    for (size_t at = 0; at < WR_COUNT(words); at++) {
        if (wr_str_equal(null, wr_str_of(words[at]))) return true;
    }
    return null.size && is_one_of(null.data[0], "-0123456789");
}

static bool could_be_in_a_value(char c) {
    return is_one_of(c, " +-.:0123456789") || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_unusual(const wr_writer *writer, wr_kind kind) {
    if (writer->lines || could_be_in_a_value(writer->delimiter) || could_be_a_value(writer->null))
        return true;
    switch (kind) {
    case WR_BOOLEAN:
    case WR_BIGINT: return false;
    case WR_DECIMAL: return writer->decimal != '.';
    case WR_DOUBLE: return writer->decimal != '.' || writer->excel; // for -Infinity
    case WR_DATE: return writer->time_pattern;
    case WR_TIMESTAMP: return writer->time_pattern || writer->epoch_unit_ns || writer->time_zone;
    default: return writer->excel;
    }
}

static bool find_unusual_columns(wr_writer *writer, wr_arena *arena) {
    bool *unusual = WR_NEW(arena, bool, writer->schema.count);
    for (uint32_t at = 0; unusual && at < writer->schema.count; at++) {
        unusual[at] = is_unusual(writer, writer->schema.fields[at].type.kind);
        writer->plain &= !unusual[at];
    }
    writer->unusual = unusual;
    return unusual != NULL;
}

static bool make_leads(wr_writer *writer, wr_arena *arena) {
    wr_str *leads = WR_NEW(arena, wr_str, writer->schema.count);
    wr_buffer lead = {.budget = arena->pool->budget};
    for (uint32_t at = 0; leads && at < writer->schema.count; at++) {
        lead.size = 0;
        wr_buffer_add_text(&lead, at ? "," : writer->in_array ? ",\n{" : "{");
        wr_writer_json_key(writer->schema.fields[at].name, &lead);
        leads[at] = (wr_str){wr_arena_text(arena, wr_buffer_str(&lead)), lead.size};
        writer->row_room += lead.size;
        if (lead.failed || !leads[at].data) leads = NULL;
    }
    wr_buffer_free(&lead);
    writer->leads = leads;
    return leads != NULL;
}

static bool compile_time_pattern(wr_writer *writer, wr_str text, wr_arena *arena) {
    wr_time_pattern *pattern = WR_NEW(arena, wr_time_pattern, 1);
    wr_error err; // the pattern has been checked
    if (!pattern || wr_time_pattern_compile(text, WR_LIKE_STRFTIME, false, pattern, &err) != WR_OK)
        return false;
    writer->time_pattern = pattern;
    for (uint32_t at = 0; at < pattern->count; at++) {
        const wr_time_field field = pattern->items[at].field;
        writer->shows_offset |= field == WR_TIME_OFFSET || field == WR_TIME_ZONE;
    }
    return true;
}

const wr_writer *wr_writer_create(const wr_format_options *options, wr_schema schema,
                                  wr_arena *arena) {
    const bool json = is_json(options->format), lines = options->format == WR_FORMAT_LINES;
    const wr_str null = json ? WR_STR("null") : options->null;
    const bool lone_column = !json && !lines && schema.count == 1 && options->delimiter != '\t';
    wr_writer writer = {.schema = schema,
                        .plain = options->format != WR_FORMAT_JSON && !lone_column,
                        .lone_column = lone_column,
                        .json = json,
                        .in_array = options->format == WR_FORMAT_JSON,
                        .lines = lines,
                        .header = !json && !lines && options->header != WR_NO,
                        .excel = options->excel,
                        .delimiter = delimiter_of(options),
                        .decimal = options->decimal ? options->decimal : '.',
                        .null = {wr_arena_text(arena, null), null.size},
                        .row_room = WR_PRINT_MAX + schema.count * (WR_PRINT_MAX + null.size),
                        .epoch_unit_ns = options->epoch_unit_ns,
                        .time_zone = options->time_zone,
                        .shows_offset = !options->time_pattern.data};
    const wr_str pattern = options->time_pattern;
    const bool ok = writer.null.data && (!json || make_leads(&writer, arena)) &&
                    (!pattern.data || compile_time_pattern(&writer, pattern, arena)) &&
                    find_unusual_columns(&writer, arena);
    return ok ? wr_arena_copy(arena, &writer, sizeof writer) : NULL;
}
