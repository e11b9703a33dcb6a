// Settles whether the quotes in tab-separated text are CSV's, as Excel writes them, or ordinary
// characters, as databases and Unix tools do.
#include "format/csv_survey.h"
#include "format/dialect_parts.h"
#include "format/look.h"

static const wr_syntax with_quotes = {.format = WR_FORMAT_CSV, .delimiter = '\t'};
static const wr_syntax without_quotes = {
    .format = WR_FORMAT_CSV, .delimiter = '\t', .quoting = WR_QUOTES_NONE};

// Counts of records.
typedef struct {
    size_t quoted;   // with a cell that may be either: "yes"
    size_t needed;   // that make sense only with CSV's quotes
    size_t literal;  // that no writer of CSV would have made
    size_t doubtful; // that are one good row with CSV's quotes, and several without
    wr_str first_doubtful;
} evidence;

static uint32_t width_of(wr_str line) {
    uint32_t width = 1;
    for (size_t at = 0; at < line.size; at++) width += line.data[at] == '\t';
    return width;
}

static wr_record first_record(const wr_syntax *syntax, wr_str text) {
    return wr_record_at(syntax, text.data, text.data + text.size);
}

// A line of a long cell may have tabs too, but then it is indented, or has words below numbers.
static bool is_like(const wr_record *row, wr_str line) {
    const wr_record other = first_record(&without_quotes, line);
    if (other.cell_count != row->cell_count) return false;
    wr_cell_cursor above = wr_cells_open(&without_quotes, row);
    wr_cell_cursor below = wr_cells_open(&without_quotes, &other);
    while (wr_cells_next(&above) && wr_cells_next(&below)) {
        if (!above.index && above.cell.size && !below.cell.size) return false;
        if (wr_looks_like_value(wr_cell_looks(&without_quotes, above.cell)) &&
            wr_looks_like_word(wr_cell_looks(&without_quotes, below.cell)) &&
            !memchr(below.cell.data, '"', below.cell.size))
            return false;
    }
    return true;
}

// Whether a record whose quotes enclose tabs or line breaks is mostly whole rows if they do not.
static bool is_rows_as_it_stands(const wr_record *record, uint32_t width, bool at_end) {
    enum { LINES_TRIED = 20 };
    wr_str text = {record->text.data, (size_t)(record->next - record->text.data)};
    const wr_record first = first_record(&without_quotes, wr_take_line(&text));
    int tried = 0, alike = 0;
    for (; text.size && tried < LINES_TRIED; tried++) {
        const wr_str line = wr_take_line(&text);
        if (!wr_line_is_whole(line) && !at_end) break;
        alike += is_like(&first, line);
    }
    return width > 1 && first.cell_count == width && alike * 2 >= tried &&
           (tried || record->terminated || at_end);
}

// A header may have a tab in a quoted name, and then the row below it shows the width.
static uint32_t first_width(wr_str text) {
    const wr_record header = first_record(&with_quotes, text);
    const wr_str rest = {header.next, (size_t)(text.data + text.size - header.next)};
    const bool agree =
        wr_record_has_cells(&header) &&
        (!rest.size || first_record(&with_quotes, rest).cell_count == header.cell_count);
    return agree ? header.cell_count : width_of(wr_first_line(text));
}

static void weigh_cells(const wr_record *record, evidence *found) {
    bool has_quoted = false, has_doubled = false, has_stray = false;
    for (wr_cell_cursor at = wr_cells_open(&with_quotes, record); wr_cells_next(&at);) {
        const wr_str inside = wr_cell_inside(&with_quotes, at.cell);
        const bool is_quoted = inside.size < at.cell.size;
        has_quoted |= is_quoted && !memchr(inside.data, '\n', inside.size);
        if (memchr(inside.data, '"', inside.size)) *(is_quoted ? &has_doubled : &has_stray) = true;
    }
    found->quoted += has_quoted;
    found->needed += has_doubled;
    found->literal += has_stray;
}

static void weigh_text(wr_str text, bool at_end, evidence *found) {
    enum { MISFITS_ENOUGH = 100 }; // each may be followed to the end of the text
    uint32_t width = text.size ? first_width(text) : 0;
    while (text.size && found->literal < MISFITS_ENOUGH) {
        const wr_str line = wr_first_line(text);
        if (!wr_line_is_whole(line) && !at_end) return;
        if (wr_line_is_punctuation(line)) {
            (void)wr_take_line(&text);
            continue;
        }
        if (!memchr(line.data, '"', line.size)) {
            if (wr_str_trim(wr_take_line(&text)).size) width = width_of(line);
            continue;
        }
        const wr_record record = first_record(&with_quotes, text);
        const bool is_open = record.state == WR_RECORD_UNCLOSED_QUOTE;
        const bool encloses =
            is_open || record.text.size > line.size || record.cell_count != width_of(line);
        const bool is_rows = encloses && is_rows_as_it_stands(&record, width, at_end);
        if (record.state == WR_RECORD_TEXT_AFTER_QUOTE || (is_open && at_end) ||
            (is_rows && (is_open || record.cell_count != width))) {
            found->literal++;
            (void)wr_take_line(&text);
            continue;
        }
        if (is_rows && !found->doubtful++) found->first_doubtful = record.text;
        found->needed += encloses && !is_rows;
        if (is_open) return;
        if (!encloses || is_rows) weigh_cells(&record, found);
        width = record.cell_count;
        text = (wr_str){record.next, (size_t)(text.data + text.size - record.next)};
    }
}

// One damaged row among many that are quoted is a fault, and no sign of another dialect.
wr_tsv_quotes wr_tsv_weigh_quotes(const wr_sample *sample, wr_str table) {
    evidence found = {0}, later = {0};
    weigh_text(table, sample->head_is_all, &found);
    const size_t odd = found.literal + found.doubtful;
    if (found.literal > found.needed && odd * 10 > found.quoted)
        return (wr_tsv_quotes){.quoting = WR_QUOTES_NONE};
    if (!found.needed && odd * 10 > found.quoted)
        return (wr_tsv_quotes){WR_QUOTES_USUAL, found.first_doubtful};
    if (found.quoted || found.needed) return (wr_tsv_quotes){.quoting = WR_QUOTES_USUAL};

    // These may start inside a quoted cell, so they can speak only for quotes.
    const wr_str parts[] = {sample->middle, sample->tail};
    for (size_t at = 0; at < WR_COUNT(parts); at++) {
        wr_str part = parts[at];
        if (part.size && wr_take_line(&part).size) weigh_text(part, false, &later);
    }
    const bool has_quotes = later.needed > (later.literal ? later.literal + 1 : 0);
    return (wr_tsv_quotes){.quoting = has_quotes ? WR_QUOTES_USUAL : WR_QUOTES_WHOLE_CELLS};
}

wr_status wr_tsv_refuse_doubt(const wr_reading *reading, const wr_dialect *dialect, wr_str record,
                              wr_error *err) {
    wr_error_set(err, WR_BAD_ROW,
                 "this is one row if quotes enclose a cell, and several if they do not: %s",
                 wr_quote(record).text);
    wr_error_hint(err, "Say which with quote = '\"', or quote = '' for ordinary characters.");
    const uint32_t above = wr_count_line_feeds(dialect->table.data, record.data);
    return wr_reading_blame(reading, dialect->table_line + above, err);
}

wr_status wr_tsv_check_name(const wr_reading *reading, const wr_dialect *dialect, wr_error *err) {
    if (memchr(dialect->table.data, '\t', dialect->table.size)) return WR_OK;
    wr_str rest = dialect->table;
    const wr_str first = wr_take_line(&rest), second = wr_first_line(rest);
    if (first.size && first.data[0] == '"' && wr_cell_is_well_quoted(wr_str_trim(first)))
        return WR_OK;
    for (const char *other = ",;|"; *other; other++) {
        if (!memchr(first.data, *other, first.size) || !memchr(second.data, *other, second.size))
            continue;
        wr_error_set(err, WR_BAD_ROW, "%s has no tab, and seems to be separated by '%c'",
                     wr_quote(wr_str_of(reading->name)).text, *other);
        wr_error_hint(err, "Set delimiter = '%c', or if it is one column, delimiter = '\\t'.",
                      *other);
        return WR_BAD_ROW;
    }
    return WR_OK;
}
