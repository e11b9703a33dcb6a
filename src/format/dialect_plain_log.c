// Tells a log of no known kind from a CSV, whose header its first line would otherwise become.
// A line of a log has a stamp and then words, all before any separator.
#include "data/parse.h"
#include "format/dialect_parts.h"
#include "format/look.h"

// In the shape, 9 stands for any digit.
static bool has_shape_at(wr_str text, size_t at, const char *shape) {
    for (; *shape; shape++, at++) {
        if (at == text.size) return false;
        if (*shape == '9' ? !wr_is_digit(text.data[at]) : text.data[at] != *shape) return false;
    }
    return true;
}

static bool has_shape(wr_str text, const char *shape) {
    for (size_t at = 0; at < text.size; at++) {
        if (has_shape_at(text, at, shape)) return true;
    }
    return false;
}

// Neither the comma of prose nor that of "12:00:00,123 INFO" is one.
static bool is_separator_at(wr_str line, size_t at) {
    const char byte = line.data[at];
    if (byte != ',' && byte != ';') return byte == '\t' || byte == '|';
    return !has_shape_at(line, at + 1, " ") &&
           !(at >= 3 &&
             (has_shape_at(line, at - 3, ":99,999 ") || has_shape_at(line, at - 3, ":99,999]")));
}

static bool has_level(wr_str text) {
    static const char *const levels[] = {"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"};
    for (size_t at = 0; at < WR_COUNT(levels); at++) {
        if (memmem(text.data, text.size, levels[at], strlen(levels[at]))) return true;
    }
    return false;
}

typedef struct {
    size_t spaces; // before the first separator
    size_t separators;
    bool is_stamped; // with a time, a level or a number, as a name may be too
    bool is_timed;   // it starts with a time to the second, as no name does
} line_signs;

static line_signs signs_of(wr_str line) {
    enum { LEAD_MAX = 200 };
    line_signs signs = {0};
    wr_str lead = {line.data, 0};
    for (size_t at = 0; at < line.size; at++) {
        signs.separators += is_separator_at(line, at);
        if (signs.separators || at >= LEAD_MAX) continue;
        signs.spaces += line.data[at] == ' ';
        lead.size++;
    }
    const wr_syntax csv = {.format = WR_FORMAT_CSV};
    const bool has_words = signs.spaces || memchr(lead.data, ':', lead.size);
    if (!has_words || lead.data[0] == '"' || wr_cell_looks(&csv, lead) != WR_LOOKS_TEXT)
        return signs;
    const bool opens_as_log = wr_is_digit(lead.data[0]) || lead.data[0] == '[';
    signs.is_timed = opens_as_log && has_shape(lead, "9:99:99");
    signs.is_stamped =
        opens_as_log || has_level(lead) || has_shape(lead, "9:99") || has_shape(lead, "9999-99-99");
    return signs;
}

// Counts of the lines below the first.
typedef struct {
    line_signs first;
    int lines, stamped, timed;
    int cut;       // that have separators and no stamp
    int cut_alike; // that have as many separators as the first
} log_survey;

static log_survey survey(wr_str text, bool at_end) {
    enum { LINES_TRIED = 20 };
    log_survey found = {.first = signs_of(wr_str_trim(wr_take_line(&text)))};
    while (text.size && found.lines < LINES_TRIED) {
        wr_str line = wr_take_line(&text);
        if (!wr_line_is_whole(line) && !at_end) break;
        if (!(line = wr_str_trim(line)).size) continue;
        const line_signs signs = signs_of(line);
        found.lines++;
        found.stamped += signs.is_stamped;
        found.timed += signs.is_timed;
        found.cut += signs.separators && !signs.is_stamped;
        found.cut_alike += signs.separators == found.first.separators;
    }
    return found;
}

wr_plain_log wr_plain_log_weigh(wr_str text, bool at_end) {
    const log_survey found = survey(text, at_end);
    const line_signs first = found.first;
    if (!first.is_stamped) {
        const bool is_banner =
            !first.separators && first.spaces >= 2 && found.timed * 2 > found.lines;
        return is_banner ? WR_PLAIN_LOG : WR_NO_PLAIN_LOG;
    }
    // A stack trace may follow one timed line, but so may the table whose title it is.
    const bool is_log = (found.stamped && found.stamped * 2 >= found.lines) ||
                        (first.is_timed && found.cut * 2 <= found.lines);
    if (!is_log) return WR_PERHAPS_PLAIN_LOG;
    if (!first.separators || found.cut_alike < found.lines) return WR_PLAIN_LOG;
    return found.lines || at_end ? WR_PLAIN_LOG_OR_ROWS : WR_PERHAPS_PLAIN_LOG;
}

bool wr_may_be_free_text(wr_str line) {
    return signs_of(line).spaces >= 2 || has_shape(line, "9:99:99");
}

wr_status wr_plain_log_refuse(const wr_reading *reading, const wr_dialect *dialect, wr_error *err) {
    wr_error_set(err, WR_BAD_ROW, "the first line looks like a row, not a header: %s",
                 wr_quote(wr_str_trim(wr_first_line(dialect->table))).text);
    wr_error_hint(err, "Say which it is with header = false or header = true. To read each line "
                       "whole, as of a log, set format = 'lines'.");
    return wr_reading_blame(reading, dialect->table_line, err);
}
