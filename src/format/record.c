#include "format/record.h"

#include "format/json_rows.h"
#include "format/logfmt.h"

const char *wr_syntax_name(const wr_syntax *syntax) {
    switch (syntax->format) {
    case WR_FORMAT_CSV: return "CSV";
    case WR_FORMAT_JSONL: return syntax->is_debezium ? "Debezium's change events" : "JSON Lines";
    case WR_FORMAT_LINES: return "lines of text";
    case WR_FORMAT_LOGFMT: return "logfmt";
    case WR_FORMAT_REGEX:
        return syntax->pattern->split ? syntax->pattern->title : "a pattern's groups";
    default: return syntax->is_untyped ? "XML" : syntax->in_array ? "a JSON array" : "JSON objects";
    }
}

uint32_t wr_count_line_feeds(const char *at, const char *end) {
    uint32_t count = 0;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++) count++;
    return count;
}

bool wr_line_is_separators(const wr_syntax *syntax, wr_str line) {
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] != syntax->delimiter) return false;
    }
    return line.size > 0;
}

// Each of the joined files may have had a BOM.
bool wr_line_repeats_header(wr_str line, wr_str header) {
    if (line.size == header.size + WR_UTF8_BOM.size && wr_str_starts_with(line, WR_UTF8_BOM))
        line = (wr_str){line.data + WR_UTF8_BOM.size, header.size};
    return header.size && wr_str_equal(line, header);
}

wr_aside wr_line_aside(const wr_syntax *syntax, wr_str line) {
    const wr_asides *asides = &syntax->asides;
    if (wr_line_repeats_header(line, asides->header)) return WR_ASIDE_HEADER;
    if (asides->units.size && wr_str_equal(line, asides->units)) return WR_ASIDE_UNITS;
    return asides->separators && wr_line_is_separators(syntax, line) ? WR_ASIDE_SEPARATORS
                                                                     : WR_NO_ASIDE;
}

static bool is_padding(const wr_syntax *syntax, char c) {
    return syntax->padded && (c == ' ' || c == '\t') && c != syntax->delimiter;
}

// Whether CSV's rules would carry the cell on past `end`.
static bool is_left_open(const char *at, const char *end) {
    while (at < end && *at == '"') {
        if (!(at = memchr(at + 1, '"', (size_t)(end - at - 1)))) return true;
        at++;
    }
    return false;
}

// Returns the delimiter or line feed that ends the cell, or `end`.
static const char *csv_cell_end(const wr_syntax *syntax, const char *at, const char *end,
                                wr_record *record) {
    while (at < end && is_padding(syntax, *at)) at++;
    const char delimiter = syntax->delimiter, *const start = at;
    const bool quoted = at < end && *at == '"' && syntax->quoting == WR_QUOTES_USUAL;
    // A doubled quote closes one quoted part and opens the next.
    while (quoted && at < end && *at == '"') {
        for (at++; at < end && *at != '"'; at++) record->line_breaks += *at == '\n';
        if (at == end) {
            record->state = WR_RECORD_UNCLOSED_QUOTE;
            return end;
        }
        at++;
    }
    while (!quoted && at < end && *at != delimiter && (uint8_t)*at > '\r') at++; // the usual cell
    for (; at < end && *at != delimiter && *at != '\n'; at++) {
        if (record->state != WR_RECORD_SOUND) continue;
        if (*at == '\r') {
            if (at + 1 < end && at[1] != '\n') record->state = WR_RECORD_LONE_CR;
        } else if (quoted && !is_padding(syntax, *at)) {
            record->state = WR_RECORD_TEXT_AFTER_QUOTE;
        }
    }
    if (syntax->quoting == WR_QUOTES_WHOLE_CELLS && is_left_open(start, at))
        record->state = WR_RECORD_OPEN_CELL;
    return at;
}

wr_str wr_csv_cell_at(const wr_syntax *syntax, const char *at, const char *end) {
    return (wr_str){at, (size_t)(csv_cell_end(syntax, at, end, &(wr_record){0}) - at)};
}

static void end_record(wr_record *record, const char *at, const char *stop, const char *end) {
    record->terminated = stop < end;
    record->next = stop + record->terminated;
    record->line_breaks += record->terminated;
    record->text = (wr_str){at, (size_t)(stop - at) - (stop > at && stop[-1] == '\r')};
}

static bool ends_in_extra_separator(const wr_syntax *syntax, const wr_record *record) {
    const wr_str text = record->text;
    return record->cell_count > syntax->cell_count && text.size &&
           text.data[text.size - 1] == syntax->delimiter;
}

// Its quotes are those of JSON, and enclose no line break.
static wr_record punctuation_record(const char *at, const char *end) {
    wr_record record = {.state = WR_RECORD_BLANK, .is_punctuation = true};
    const char *stop = memchr(at, '\n', (size_t)(end - at));
    end_record(&record, at, stop ? stop : end, end);
    return record;
}

static wr_record csv_record(const wr_syntax *syntax, const char *at, const char *end) {
    if (syntax->has_punctuations && wr_line_is_punctuation((wr_str){at, (size_t)(end - at)}))
        return punctuation_record(at, end);
    wr_record record = {.cell_count = 1};
    const char *stop = csv_cell_end(syntax, at, end, &record);
    for (; stop < end && *stop != '\n'; record.cell_count++)
        stop = csv_cell_end(syntax, stop + 1, end, &record);
    end_record(&record, at, stop, end);
    if (wr_syntax_has_asides_anywhere(syntax)) record.aside = wr_line_aside(syntax, record.text);
    if (record.aside) record.state = WR_RECORD_BLANK;
    if (syntax->extra_separator && ends_in_extra_separator(syntax, &record)) {
        record.text.size--;
        record.cell_count--;
    }
    if (record.state == WR_RECORD_SOUND && record.cell_count != syntax->cell_count)
        record.state = wr_str_trim(record.text).size ? WR_RECORD_RAGGED : WR_RECORD_BLANK;
    return record;
}

static void check_json(const wr_syntax *syntax, wr_record *record) {
    const wr_str json = wr_str_trim(record->text);
    if ((record->problem = wr_json_problem(json, syntax->max_nesting))) {
        record->state = WR_RECORD_BROKEN_JSON;
    } else if (wr_json_kind_of(json) != WR_JSON_OBJECT) {
        record->state = WR_RECORD_NO_OBJECT;
    }
}

static wr_record line_record(const wr_syntax *syntax, const char *at, const char *end) {
    wr_record record = {.cell_count = syntax->cell_count};
    const char *stop = memchr(at, '\n', (size_t)(end - at));
    end_record(&record, at, stop ? stop : end, end);
    if (syntax->format == WR_FORMAT_LINES) return record;
    if (!wr_str_trim(record.text).size) {
        record.state = WR_RECORD_BLANK;
    } else if (syntax->format == WR_FORMAT_REGEX) {
        wr_str cells[WR_PATTERN_CELLS_MAX];
        record.match = wr_pattern_match(syntax->pattern, record.text, cells);
        if (record.match != WR_MATCHED) record.state = WR_RECORD_UNMATCHED;
    } else if (syntax->format == WR_FORMAT_LOGFMT) {
        record.problem = wr_logfmt_check(record.text).problem;
        if (record.problem) record.state = WR_RECORD_BROKEN_LOGFMT;
    } else {
        check_json(syntax, &record);
        if (syntax->has_punctuations) return wr_record_or_punctuation(syntax, record);
    }
    return record;
}

wr_record wr_record_at(const wr_syntax *syntax, const char *at, const char *end) {
    switch (syntax->format) {
    case WR_FORMAT_CSV: return csv_record(syntax, at, end);
    case WR_FORMAT_JSON: return wr_record_or_punctuation(syntax, wr_json_row_at(syntax, at, end));
    default: return line_record(syntax, at, end);
    }
}

bool wr_record_take(const wr_syntax *syntax, wr_str *text, bool at_end, wr_record *out) {
    while (text->size) {
        const char *end = text->data + text->size;
        *out = wr_record_at(syntax, text->data, end);
        if (!out->terminated && !at_end) return false;
        *text = (wr_str){out->next, (size_t)(end - out->next)};
        if (out->state != WR_RECORD_BLANK) return true;
    }
    return false;
}

static void explain_extra_cells(const wr_syntax *syntax, const wr_record *record, wr_error *err) {
    const wr_quoted delimiter = wr_quote((wr_str){&syntax->delimiter, 1});
    const char late_quote[] = {syntax->delimiter, ' ', '"'};
    if (!syntax->padded &&
        memmem(record->text.data, record->text.size, late_quote, sizeof late_quote)) {
        wr_error_hint(err, "A quote after a space encloses nothing, unless the header and the "
                           "first rows all have spaces after their separators.");
    } else if (record->cell_count == syntax->cell_count + 1 &&
               ends_in_extra_separator(syntax, record)) {
        wr_error_hint(err,
                      "It ends in an extra %s, or else a value that holds one needs double quotes.",
                      delimiter.text);
    } else {
        wr_error_hint(err, "A value that holds %s needs double quotes around it.", delimiter.text);
    }
}

void wr_record_explain(const wr_syntax *syntax, const wr_record *record, wr_error *err) {
    wr_quoted text = wr_quote(record->text);
    const char *unit = syntax->format == WR_FORMAT_JSON ? "row" : "line";
    switch (record->state) {
    case WR_RECORD_RAGGED:
        wr_error_set(err, WR_BAD_ROW, "the row has %" PRIu32 " cell%s instead of %" PRIu32 ": %s",
                     record->cell_count, record->cell_count == 1 ? "" : "s", syntax->cell_count,
                     text.text);
        if (record->cell_count > syntax->cell_count) explain_extra_cells(syntax, record, err);
        break;
    case WR_RECORD_TEXT_AFTER_QUOTE:
        wr_error_set(err, WR_BAD_ROW, "text follows the closing quote of a cell: %s", text.text);
        wr_error_hint(err, "Inside a quoted cell, write a quote twice: \"5\"\" nail\".");
        break;
    case WR_RECORD_LONE_CR:
        wr_error_set(err, WR_BAD_ROW, "a carriage return (CR) has no line feed after it: %s",
                     text.text);
        wr_error_hint(err,
                      "The other lines do not end so. A cell that holds one needs double quotes.");
        break;
    case WR_RECORD_UNCLOSED_QUOTE:
        wr_error_set(err, WR_BAD_ROW, "a quote is never closed: %s", text.text);
        break;
    case WR_RECORD_OPEN_CELL:
        wr_error_set(err, WR_BAD_ROW, "a quote may or may not enclose a tab or a line break: %s",
                     text.text);
        wr_error_hint(err, "Say which with quote = '\"', or quote = '' for ordinary characters.");
        return;
    case WR_RECORD_BROKEN_JSON:
        wr_error_set(err, WR_BAD_ROW, "the %s is not valid JSON (%s): %s", unit, record->problem,
                     text.text);
        break;
    case WR_RECORD_UNCLOSED_JSON:
        wr_error_set(err, WR_BAD_ROW, "the JSON is cut off: %s is never closed",
                     syntax->wrapper_count ? "the array of rows, or an object around it,"
                                           : "the array of rows");
        wr_error_hint(err, "Rows may be missing. Check that the input is complete.");
        break;
    case WR_RECORD_UNMATCHED:
        wr_match_explain(syntax->pattern, record->match, record->text, err);
        break;
    case WR_RECORD_BROKEN_LOGFMT:
        wr_error_set(err, WR_BAD_ROW, "the line is not logfmt (%s): %s", record->problem,
                     text.text);
        break;
    case WR_RECORD_AFTER_ARRAY:
        wr_error_set(err, WR_BAD_ROW, "text follows the end of the JSON array: %s", text.text);
        wr_error_hint(err, "An input holds one array. Read several files with a glob.");
        break;
    default:
        wr_error_set(err, WR_BAD_ROW, "the %s is not a JSON object: %s", unit, text.text);
        break;
    }
    if (syntax->format != WR_FORMAT_CSV) return;
    if (wr_line_is_punctuation(record->text)) {
        wr_error_hint(err, "To read it as a punctuation, declare the stream PUNCTUATED ON the "
                           "columns that it names.");
        return;
    }
    uint32_t lines = record->line_breaks + (record->next[-1] != '\n');
    if (lines > 1) {
        wr_error_hint(err,
                      "A quote made one record of %" PRIu32 " lines. A cell that starts with a "
                      "quote must end with one, and any quote inside it is written twice.",
                      lines);
    }
    if (syntax->delimiter != '\t' || !memchr(record->text.data, '"', record->text.size)) return;
    wr_error_hint(err, "%s",
                  syntax->quoting == WR_QUOTES_USUAL
                      ? "If the quotes in this input are ordinary characters, set quote = ''."
                      : "If quotes enclose the cells of this input, set quote = '\"'.");
}

static bool quotes_enclose(const wr_syntax *syntax) {
    return syntax->format == WR_FORMAT_CSV && syntax->quoting == WR_QUOTES_USUAL;
}

static bool records_follow(const wr_syntax *syntax, wr_str text) {
    wr_record record;
    for (int count = 0; count < 3 && wr_record_take(syntax, &text, false, &record); count++) {
        if (record.state != WR_RECORD_SOUND) return false;
    }
    return true;
}

// A line feed may be inside a quoted cell. If so, the lines after it seldom pass for records,
// and a quote comes before the first that do.
size_t wr_record_guess_start(const wr_syntax *syntax, const char *bytes, size_t size) {
    enum { LINES_TRIED = 200 };
    if (syntax->format == WR_FORMAT_JSON) return wr_json_rows_guess_start(syntax, bytes, size);
    const char *first = size ? memchr(bytes, '\n', size) : NULL;
    if (!first) return size;
    const char *end = bytes + size, *line_feed = first;
    for (int tried = 0; quotes_enclose(syntax) && line_feed && tried < LINES_TRIED; tried++) {
        wr_str rest = {line_feed + 1, (size_t)(end - line_feed - 1)};
        if (records_follow(syntax, rest)) {
            if (memchr(first, '"', (size_t)(line_feed - first))) first = line_feed;
            break;
        }
        line_feed = memchr(rest.data, '\n', rest.size);
    }
    return (size_t)(first + 1 - bytes);
}

// Where the next record starts, if `at` is inside a quoted cell. NULL if no quote could end one.
static const char *record_after_quoted(const wr_syntax *syntax, const char *at, const char *end) {
    for (; (at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end; at += 2) {
        if (at[1] == '"') continue;
        bool ends_cell = at[1] == syntax->delimiter || at[1] == '\n' || at[1] == '\r';
        return ends_cell ? csv_record(syntax, at + 1, end).next : NULL;
    }
    return NULL;
}

// The first line feed is either between records or inside a quoted cell. Both readings are
// followed until they agree.
size_t wr_record_safe_start(const wr_syntax *syntax, const char *bytes, size_t size) {
    if (syntax->format == WR_FORMAT_JSON) return wr_json_rows_safe_start(syntax, bytes, size);
    const char *line_feed = size ? memchr(bytes, '\n', size) : NULL;
    if (!line_feed) return size;
    const char *end = bytes + size, *outside = line_feed + 1;
    const char *inside = quotes_enclose(syntax) ? record_after_quoted(syntax, outside, end) : NULL;
    while (inside && inside != outside) {
        const char **behind = inside < outside ? &inside : &outside;
        *behind = csv_record(syntax, *behind, end).next;
    }
    return (size_t)(outside - bytes);
}
