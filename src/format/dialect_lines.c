// The formats in which a row is a line of free text, and how a log is known by its content.
#include "format/dialect_parts.h"
#include "format/logfmt.h"

static const wr_field line_field = {WR_STR("line"), {.kind = WR_TEXT}};

static bool is_access_log(wr_str line) {
    wr_str cells[WR_PATTERN_CELLS_MAX] = {0};
    return wr_access_log_pattern.split(line, cells);
}

static bool is_syslog(wr_str line) {
    wr_str cells[WR_PATTERN_CELLS_MAX] = {0};
    return wr_syslog_pattern.split(line, cells) && wr_syslog_is_evident(line, cells);
}

static bool is_logfmt(wr_str line) {
    const wr_logfmt_line found = wr_logfmt_check(line);
    wr_str key, value;
    const char *problem;
    return !found.problem && found.pair_count >= 2 && found.bare_count < found.pair_count &&
           wr_logfmt_next(&line, &key, &value, &problem) && !wr_logfmt_is_bare(key, value);
}

// A log may start in the middle of a line, but a CSV of log lines starts with its header.
static bool is_mostly(bool (*fits)(wr_str line), wr_str text, bool at_end) {
    enum { LINES_TRIED = 20 };
    int tried = 0, fitting = 0;
    while (text.size && tried < LINES_TRIED) {
        wr_str line = wr_take_line(&text);
        if (!wr_line_is_whole(line) && !at_end) break;
        if (!(line = wr_str_trim(line)).size) continue;
        const bool does_fit = fits(line);
        if (!tried++ && !does_fit && !memchr(line.data, ' ', line.size)) return false;
        fitting += does_fit;
    }
    return fitting && fitting * 2 >= tried;
}

// Such as app.log, app.log.1 or app.log-20240301.gz.
static bool is_named_as_log(const char *path) {
    const char *slash = strrchr(path, '/'), *extension = strstr(slash ? slash : path, ".log");
    return extension && (!extension[4] || extension[4] == '.' || extension[4] == '-');
}

// The columns of a header are short names.
static bool may_be_header(wr_str line) {
    bool has_delimiter = false;
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] == ':' || line.data[at] == '=') return false;
        has_delimiter |= line.data[at] && strchr(",;\t|", line.data[at]);
    }
    return has_delimiter;
}

static bool wants_lines(wr_schema expected) {
    return expected.count == 1 && wr_name_equal(expected.fields->name, line_field.name);
}

static wr_status recognise_plain_log(const wr_reading *reading, const wr_sample *sample,
                                     wr_schema expected, wr_dialect *dialect, wr_error *err) {
    if (expected.count && !wants_lines(expected)) return WR_OK;
    const wr_plain_log verdict = wr_plain_log_weigh(dialect->table, sample->head_is_all);
    if (verdict == WR_PLAIN_LOG || (verdict != WR_NO_PLAIN_LOG && wants_lines(expected)) ||
        (is_named_as_log(reading->name) && !may_be_header(wr_first_line(dialect->table)))) {
        dialect->syntax.format = WR_FORMAT_LINES;
    } else if (verdict == WR_PLAIN_LOG_OR_ROWS) {
        return wr_plain_log_refuse(reading, dialect, err);
    }
    return WR_OK;
}

wr_status wr_log_recognise(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                           wr_dialect *dialect, wr_error *err) {
    const wr_str text = dialect->table;
    wr_syntax *syntax = &dialect->syntax;
    if (is_mostly(is_access_log, text, sample->head_is_all)) {
        syntax->pattern = &wr_access_log_pattern;
    } else if (is_mostly(is_syslog, text, sample->head_is_all)) {
        syntax->pattern = &wr_syslog_pattern;
    } else if (is_mostly(is_logfmt, text, sample->head_is_all)) {
        syntax->format = WR_FORMAT_LOGFMT;
    } else {
        return recognise_plain_log(reading, sample, expected, dialect, err);
    }
    if (wants_lines(expected)) {
        syntax->pattern = NULL;
        syntax->format = WR_FORMAT_LINES;
    }
    if (syntax->pattern) syntax->format = WR_FORMAT_REGEX;
    return WR_OK;
}

wr_status wr_lines_detect(const wr_sample *sample, wr_arena *arena, wr_dialect *dialect,
                          wr_error *err) {
    wr_syntax *syntax = &dialect->syntax;
    const wr_str rows = {sample->head.data + dialect->first_byte,
                         sample->head.size - dialect->first_byte};
    dialect->known = sample->head_is_all || wr_line_is_whole(wr_first_line(rows));
    if (syntax->format == WR_FORMAT_LOGFMT) return WR_OK;

    const wr_schema cells = syntax->pattern ? syntax->pattern->fields : (wr_schema){&line_field, 1};
    syntax->quoting = WR_QUOTES_NONE;
    syntax->cell_count = cells.count;
    dialect->fields = cells.fields;
    wr_str *names = WR_NEW(arena, wr_str, cells.count);
    dialect->headers = dialect->names = names;
    for (uint32_t cell = 0; cell < cells.count; cell++) {
        if (!names || !wr_names_add(&dialect->cells, cells.fields[cell].name, cell, arena))
            return wr_error_no_memory(err);
        names[cell] = cells.fields[cell].name;
    }
    return WR_OK;
}
