// Finds the cells of the formats in which a row is a line of free text: lines, regex and logfmt.
#include "format/logfmt.h"
#include "format/reader_parts.h"

enum { KEY_SLOT_BITS = 7 };

typedef struct {
    wr_str key;
    wr_key_target target;
} known_key;

typedef struct {
    wr_filling *fill;
    bool has_escapes; // in some line of the batch
    wr_str *cells;    // of one line: the pattern's, or in logfmt the wanted ones
    wr_matcher matcher;
    known_key keys[1 << KEY_SLOT_BITS];
} line_reading;

// Only a cell that the kernels would read rightly goes into the table. They take an empty one for
// NULL and a leading quote for CSV's, know no backslashes, and see nothing but the chunk.
static inline void place_cell(line_reading *self, uint32_t column, wr_str cell, bool has_quotes) {
    wr_filling *fill = self->fill;
    wr_bounds *place = &fill->table[column * fill->table_stride + fill->row_count];
    *place = WR_EMPTY_CELL;
    if (!cell.data) return;
    if (WR_LIKELY(cell.size &&
                  (uintptr_t)cell.data - (uintptr_t)fill->chunk->bytes < fill->chunk->size &&
                  (has_quotes || cell.data[0] != '"') &&
                  !(self->has_escapes && memchr(cell.data, '\\', cell.size)))) {
        *place = wr_bounds_of(cell, fill->chunk->bytes);
    } else {
        wr_filling_defer(fill, column, fill->row_count, cell);
    }
}

static bool place_matched(line_reading *self, wr_str line) {
    const wr_layout *layout = self->fill->layout;
    const wr_match outcome = wr_matcher_run(&self->matcher, line, self->cells);
    self->fill->failed |= outcome == WR_MATCH_NO_MEMORY;
    if (outcome != WR_MATCHED) return false;
    for (uint32_t column = 0; column < layout->column_count; column++)
        place_cell(self, column, self->cells[layout->columns[column].cell], false);
    return true;
}

static inline wr_key_target find_key(line_reading *self, wr_str key) {
    const uint64_t start = wr_load_u64(key.data) << (64 - 8 * WR_MIN(key.size, 8));
    known_key *slot = &self->keys[(start + key.size) * 0x9E3779B97F4A7C15 >> (64 - KEY_SLOT_BITS)];
    if (WR_UNLIKELY(!wr_str_equal(slot->key, key)))
        *slot = (known_key){key, wr_filling_find_key(self->fill, key)};
    return slot->target;
}

static bool place_pairs(line_reading *self, wr_str line) {
    const uint32_t column_count = self->fill->layout->column_count;
    memset(self->cells, 0, column_count * sizeof *self->cells);
    const char *problem = NULL;
    bool has_pair = false;
    for (wr_str key, value; wr_logfmt_next(&line, &key, &value, &problem);) {
        const wr_key_target target = find_key(self, key);
        has_pair |= !wr_logfmt_is_bare(key, value);
        if (target.column != WR_NONE && (target.exact || !self->cells[target.column].data))
            self->cells[target.column] = value;
    }
    if (problem || !has_pair) return false;
    for (uint32_t column = 0; column < column_count; column++)
        place_cell(self, column, self->cells[column].size ? self->cells[column] : (wr_str){0},
                   true);
    return true;
}

static bool place_line(line_reading *self, wr_str line) {
    const wr_layout *layout = self->fill->layout;
    if (layout->syntax.format == WR_FORMAT_LINES) {
        for (uint32_t column = 0; column < layout->column_count; column++)
            place_cell(self, column, line, false);
        return true;
    }
    if (!line.size || ((uint8_t)line.data[0] <= ' ' && !wr_str_trim(line).size)) return false;
    return layout->syntax.pattern ? place_matched(self, line) : place_pairs(self, line);
}

void wr_fill_from_lines(wr_filling *fill, const uint32_t *ends, uint32_t count) {
    const wr_syntax *syntax = &fill->layout->syntax;
    wr_chunk *chunk = fill->chunk;
    wr_reader *reader = fill->reader;
    const size_t cell_count = WR_MAX(fill->layout->column_count, WR_PATTERN_CELLS_MAX);
    fill->failed |= !WR_ARRAY_RESERVE(reader->pool->budget, &reader->line_cells, cell_count);
    if (fill->failed || !wr_filling_add_table(fill)) return;
    line_reading self = {.fill = fill,
                         .has_escapes = wr_syntax_has_backslashes(syntax) &&
                                        memchr(chunk->bytes + chunk->position, '\\',
                                               ends[count - 1] - chunk->position),
                         .cells = reader->line_cells.items,
                         .matcher = {.pattern = syntax->pattern, .is_ascii = !fill->unusual_text}};
    for (uint32_t at = 0; at < count && !fill->failed && wr_filling_has_room(fill); at++) {
        wr_str line = {chunk->bytes + chunk->position, ends[at] - chunk->position};
        line.size -= line.size && chunk->bytes[ends[at] - 1] == '\r';
        if (WR_LIKELY(place_line(&self, line))) {
            wr_filling_add_line(fill, ends[at]);
        } else {
            const wr_record record = wr_record_at(syntax, line.data, chunk->bytes + chunk->size);
            fill->failed |= record.state == WR_RECORD_SOUND || record.match == WR_MATCH_NO_MEMORY;
            if (!fill->failed) wr_filling_add_record(fill, &record);
        }
    }
    if (chunk->position > chunk->size) { // the last line had no line feed
        chunk->position--;
        chunk->line--;
    }
    wr_matcher_finish(&self.matcher);
}
