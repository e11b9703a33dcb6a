// Settles whether the quotes in tab-separated text are CSV's, as Excel writes them, or ordinary
// characters, as databases and Unix tools do.
#include "format/dialect_parts.h"

// Counts of records.
typedef struct {
    size_t quoted;  // with a cell that may be either: "yes"
    size_t needed;  // that make sense only with CSV's quotes
    size_t literal; // that no writer of CSV would have made
} evidence;

static uint32_t width_of(wr_str line) {
    uint32_t width = 1;
    for (size_t at = 0; at < line.size; at++) width += line.data[at] == '\t';
    return width;
}

// Whether a record whose quotes enclose tabs or line breaks is whole rows if they do not.
static bool is_rows_as_it_stands(wr_str text, uint32_t width) {
    const wr_str first = wr_take_line(&text), second = wr_first_line(text);
    return width > 1 && width_of(first) == width &&
           (!wr_line_is_whole(second) || width_of(second) == width) &&
           (!second.size || width_of(second) > 1);
}

static void weigh_cells(const wr_syntax *syntax, const wr_record *record, evidence *found) {
    bool has_quoted = false, has_doubled = false, has_stray = false;
    for (wr_cell_cursor at = wr_cells_open(syntax, record); wr_cells_next(&at);) {
        const wr_str inside = wr_cell_inside(syntax, at.cell);
        const bool is_quoted = inside.size < at.cell.size;
        has_quoted |= is_quoted;
        if (memchr(inside.data, '"', inside.size)) *(is_quoted ? &has_doubled : &has_stray) = true;
    }
    found->quoted += has_quoted;
    found->needed += has_doubled;
    found->literal += has_stray;
}

static void weigh_text(const wr_syntax *syntax, wr_str text, bool at_end, evidence *found) {
    enum { MISFITS_ENOUGH = 100 }; // each may be followed to the end of the text
    uint32_t width = width_of(wr_first_line(text));
    while (text.size && found->literal < MISFITS_ENOUGH) {
        const wr_str line = wr_first_line(text);
        if (!wr_line_is_whole(line) && !at_end) return;
        if (!memchr(line.data, '"', line.size)) {
            if (wr_str_trim(wr_take_line(&text)).size) width = width_of(line);
            continue;
        }
        const wr_record record = wr_record_at(syntax, text.data, text.data + text.size);
        const bool encloses = record.text.size > line.size ||
                              record.state == WR_RECORD_UNCLOSED_QUOTE ||
                              record.cell_count != width_of(line);
        if (record.state == WR_RECORD_TEXT_AFTER_QUOTE ||
            (record.state == WR_RECORD_UNCLOSED_QUOTE && at_end) ||
            (encloses && (record.terminated || at_end || record.line_breaks > 1) &&
             is_rows_as_it_stands(record.text, width))) {
            found->literal++;
            (void)wr_take_line(&text);
            continue;
        }
        found->needed += encloses;
        if (record.state == WR_RECORD_UNCLOSED_QUOTE) return;
        if (!encloses) weigh_cells(syntax, &record, found);
        width = record.cell_count;
        text = (wr_str){record.next, (size_t)(text.data + text.size - record.next)};
    }
}

// One damaged row among many that are quoted is a fault, and no sign of another dialect.
wr_quoting wr_tsv_quoting(const wr_sample *sample, wr_str table) {
    const wr_syntax syntax = {.format = WR_FORMAT_CSV, .delimiter = '\t'};
    evidence found = {0}, later = {0};
    weigh_text(&syntax, table, sample->head_is_all, &found);
    if (found.literal > found.needed && found.literal * 10 > found.quoted) return WR_QUOTES_NONE;
    if (found.quoted || found.needed) return WR_QUOTES_USUAL;

    // These may start inside a quoted cell, so they can speak only for quotes.
    const wr_str parts[] = {sample->middle, sample->tail};
    for (size_t at = 0; at < WR_COUNT(parts); at++) {
        wr_str part = parts[at];
        if (part.size && wr_take_line(&part).size) weigh_text(&syntax, part, false, &later);
    }
    return later.needed > later.literal + 1 ? WR_QUOTES_USUAL : WR_QUOTES_WHOLE_CELLS;
}

wr_status wr_tsv_check_name(const wr_reading *reading, const wr_dialect *dialect, wr_error *err) {
    if (memchr(dialect->table.data, '\t', dialect->table.size)) return WR_OK;
    wr_str rest = dialect->table;
    const wr_str first = wr_take_line(&rest), second = wr_first_line(rest);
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
