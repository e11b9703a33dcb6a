// Finds the rows of CSV among the scan's ends. Usually every line has the right number of cells,
// and the ends are already a table with a row for each.
#include "format/reader_parts.h"

// There are only line_count line feeds, so if each is where it should be, no other end is one.
static bool is_regular(const wr_scan *scan, const char *bytes, size_t cell_count) {
    if (scan->needs_second_look || scan->quoted_breaks ||
        scan->line_count * cell_count > scan->end_count)
        return false;
    const uint32_t *last = scan->ends + cell_count - 1;
    unsigned differences = 0;
    for (size_t line = 0; line < scan->line_count; line++)
        differences |= (uint8_t)bytes[last[line * cell_count]] ^ '\n';
    return differences == 0;
}

static void add_regular_rows(wr_filling *fill) {
    wr_chunk *chunk = fill->chunk;
    const uint32_t *before = fill->reader->scan.ends - 1, first_line = chunk->line;
    size_t cell_count = fill->layout->syntax.cell_count, count = fill->row_limit;
    while ((uint32_t)(before[(count - 1) * cell_count] + 1) >= chunk->stop) count--;
    uint32_t *restrict starts = fill->starts, *restrict lines = fill->lines;
    for (size_t row = 0; row < count; row++) {
        starts[row] = before[row * cell_count] + 1;
        lines[row] = first_line + (uint32_t)row;
    }
    fill->row_count = (uint32_t)count;
    chunk->position = (size_t)before[count * cell_count] + 1;
    chunk->line += fill->row_count;
}

// Outside quotes, a CR that passed the scan can only be the one before a line feed.
static inline wr_bounds without_return(wr_bounds cell, const char *bytes) {
    cell.end -= cell.end != (uint32_t)(cell.before + 1) && bytes[cell.end - 1] == '\r';
    return cell;
}

static bool is_aside(const wr_syntax *syntax, wr_str line) {
    if (!wr_syntax_has_asides_anywhere(syntax)) return false;
    line.size -= line.size && line.data[line.size - 1] == '\r';
    return wr_line_aside(syntax, line) != WR_NO_ASIDE;
}

static void add_irregular_rows(wr_filling *fill) {
    const wr_layout *layout = fill->layout;
    const wr_scan *scan = &fill->reader->scan;
    const char *bytes = fill->chunk->bytes;
    const uint32_t *before = scan->ends - 1;
    if (!wr_filling_add_table(fill)) return;
    for (uint32_t line = 0; line < scan->line_count && wr_filling_has_room(fill); line++) {
        size_t count = 1;
        while (bytes[before[count]] != '\n') count++;
        const char *at = bytes + fill->chunk->position;
        size_t size = before[count] - fill->chunk->position;
        if (count != layout->syntax.cell_count || is_aside(&layout->syntax, (wr_str){at, size}) ||
            (scan->needs_second_look && (memchr(at, '"', size) || memchr(at, '\r', size)))) {
            wr_record record = wr_record_at(&layout->syntax, at, at + size + 1);
            wr_filling_add_record(fill, &record);
        } else {
            for (uint32_t column = 0; column < layout->column_count; column++) {
                wr_bounds cell =
                    wr_cells_bounds((wr_cells){before, 1}, layout->columns[column].cell);
                fill->table[column * fill->table_stride + fill->row_count] =
                    without_return(cell, bytes);
            }
            wr_filling_add_line(fill, before[count]);
            if (scan->quoted_breaks) fill->chunk->line += wr_count_line_feeds(at, at + size);
        }
        before += count;
    }
}

// The scan does not know that a quote after padding opens a cell.
static bool may_have_padded_quotes(const wr_filling *fill) {
    const wr_scan *scan = &fill->reader->scan;
    const wr_chunk *chunk = fill->chunk;
    const wr_syntax *syntax = &fill->layout->syntax;
    return syntax->padded && syntax->quoting == WR_QUOTES_USUAL &&
           memchr(chunk->bytes + chunk->position, '"',
                  scan->ends[scan->end_count - 1] - chunk->position);
}

static void note_unscanned(wr_filling *fill, const wr_record *record) {
    if (record->is_punctuation) return;
    fill->unusual_text = true;
    fill->ordinary_quotes |= fill->layout->syntax.quoting != WR_QUOTES_USUAL;
}

static void add_rows_without_scan(wr_filling *fill) {
    const wr_chunk *chunk = fill->chunk;
    if (!wr_filling_add_table(fill)) return;
    while (wr_filling_has_room(fill)) {
        const wr_record record = wr_record_at(&fill->layout->syntax, chunk->bytes + chunk->position,
                                              chunk->bytes + chunk->size);
        if (!record.terminated && !chunk->at_end) return;
        note_unscanned(fill, &record);
        wr_filling_add_record(fill, &record);
    }
}

static void add_scanned_rows(wr_filling *fill, bool is_whole_batch) {
    const wr_syntax *syntax = &fill->layout->syntax;
    wr_scan *scan = &fill->reader->scan;
    scan->ends[-1] = (uint32_t)fill->chunk->position - 1;
    scan->needs_second_look |= fill->ordinary_quotes && syntax->quoting == WR_QUOTES_WHOLE_CELLS;
    if (may_have_padded_quotes(fill)) {
        add_rows_without_scan(fill);
    } else if (is_whole_batch && !wr_syntax_has_asides_anywhere(syntax) &&
               is_regular(scan, fill->chunk->bytes, syntax->cell_count)) {
        add_regular_rows(fill);
    } else {
        add_irregular_rows(fill);
    }
}

void wr_fill_from_csv(wr_filling *fill) {
    add_scanned_rows(fill, true);
}

// The scan would take a punctuation's quotes for those of cells.
void wr_fill_from_punctuated_csv(wr_filling *fill) {
    const wr_syntax *syntax = &fill->layout->syntax;
    const wr_chunk *chunk = fill->chunk;
    if (!wr_filling_add_table(fill)) return;
    while (!fill->failed && wr_filling_has_room(fill)) {
        const size_t start = chunk->position, next = wr_chunk_find_punctuation(chunk);
        if (next > start && wr_filling_scan(fill, next)) add_scanned_rows(fill, false);
        if (chunk->position > start) continue;
        const wr_record record =
            wr_record_at(syntax, chunk->bytes + start, chunk->bytes + chunk->size);
        if (fill->failed || (!record.terminated && !chunk->at_end)) return;
        note_unscanned(fill, &record);
        wr_filling_add_record(fill, &record);
    }
}

void wr_chunk_pass_ending(wr_chunk *chunk, const wr_syntax *syntax) {
    while (chunk->position < chunk->size) {
        const wr_record record =
            wr_record_at(syntax, chunk->bytes + chunk->position, chunk->bytes + chunk->size);
        if (wr_line_is_separators(syntax, record.text)) {
            wr_chunk_note_aside(chunk, WR_ASIDE_SEPARATORS);
        } else if (record.text.size && !record.is_punctuation) {
            wr_chunk_note_aside(chunk, WR_ASIDE_TOTALS);
        }
        chunk->position = (size_t)(record.next - chunk->bytes);
        chunk->line += record.line_breaks;
    }
}

wr_cells wr_csv_cells(const wr_filling *fill, uint32_t column) {
    const wr_scan *scan = &fill->reader->scan;
    uint32_t cell = fill->layout->columns[column].cell;
    wr_cells cells = {scan->ends - 1 + cell, fill->layout->syntax.cell_count};
    if (!scan->crlf || cell + 1 < cells.stride) return cells;
    wr_bounds *trimmed = fill->reader->column;
    const char *bytes = fill->chunk->bytes;
    for (size_t row = 0, count = fill->row_count; row < count; row++)
        trimmed[row] = without_return(wr_cells_bounds(cells, row), bytes);
    return (wr_cells){(const uint32_t *)trimmed, 2};
}
