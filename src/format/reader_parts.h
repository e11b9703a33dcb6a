// What the reader's parts share. A batch is read in three passes: scan.c finds the structure,
// the format's own part finds the wanted cells, and convert.c turns them into vectors.
#ifndef WR_READER_PARTS_H
#define WR_READER_PARTS_H

#include "format/debezium.h"
#include "format/layout_parts.h"
#include "format/reader.h"
#include "format/scan.h"

// A cell's place is kept as a pair: the place before it, which wraps round at 0, and its end. In
// a sound CSV record, those are two neighbours among the scan's ends.
typedef struct {
    uint32_t before, end;
} wr_bounds;

#define WR_EMPTY_CELL ((wr_bounds){UINT32_MAX, 0})

// The cells of one column: row r has the pair that starts at places[r * stride].
typedef struct {
    const uint32_t *places;
    size_t stride;
} wr_cells;

static inline wr_bounds wr_cells_bounds(wr_cells cells, size_t row) {
    return (wr_bounds){cells.places[row * cells.stride], cells.places[row * cells.stride + 1]};
}

static inline wr_str wr_bounds_text(wr_bounds bounds, const char *bytes) {
    uint32_t begin = bounds.before + 1;
    return (wr_str){bytes + begin, bounds.end - begin};
}

static inline wr_bounds wr_bounds_of(wr_str cell, const char *bytes) {
    uint32_t begin = (uint32_t)(cell.data - bytes);
    return (wr_bounds){begin - 1, begin + (uint32_t)cell.size};
}

// A cell that the kernels must not see.
typedef struct {
    uint32_t column, row;
    wr_str cell;
} wr_deferred_cell;

typedef struct wr_key_cache wr_key_cache;

struct wr_reader {
    wr_pool *pool;
    wr_arena arena; // the scratch space of fixed size, which is never cleared
    wr_scan scan;   // ends[-1] is there too
    wr_key_cache *keys;
    WR_ARRAY(wr_bounds) table;
    WR_ARRAY(wr_bounds) record_cells;    // of one CSV record
    WR_ARRAY(wr_str) line_cells;         // of one line of free text
    WR_ARRAY(wr_deferred_cell) deferred; // of one batch
    wr_bounds *column;                   // room for one column of a batch
    wr_buffer text;
};

// One batch in the making.
typedef struct {
    wr_reader *reader;
    const wr_layout *layout;
    wr_chunk *chunk;
    wr_batch *batch;
    uint32_t *starts, *lines; // of the origin
    uint32_t row_count, row_limit;
    uint32_t text_end; // of the last row, which in JSON is past the chunk's position
    bool unusual_text, ordinary_quotes;
    bool failed; // memory ran out

    // Column c has the cells table[c * table_stride] onward, unless the scan's ends serve as they
    // are; then this is NULL.
    wr_bounds *table;
    size_t table_stride;

    // What the latest change event's schema says of each column.
    wr_str debezium_schema;
    wr_debezium_type *debezium_types;
} wr_filling;

// Gives the batch a table with room for `row_limit` rows. There is one more column than is wanted,
// for whatever is to be thrown away.
WR_MUST_USE bool wr_filling_add_table(wr_filling *fill);

// Empties the cells of `count` rows, from the next on.
static inline void wr_filling_clear_rows(wr_filling *fill, size_t count) {
    wr_bounds *cells = fill->table + fill->row_count;
    for (uint32_t left = fill->layout->column_count; left; left--, cells += fill->table_stride) {
        for (size_t row = 0; row < count; row++) cells[row] = WR_EMPTY_CELL;
    }
}

// For a line at the chunk's position.
static inline void wr_chunk_note_aside(wr_chunk *chunk, wr_aside aside) {
    if (aside && !chunk->passed.lines[aside])
        chunk->passed.lines[aside] = chunk->line + UINT64_C(1);
}

// Moves past the rest of a chunk, which wr_csv_size_before_ending has found to hold no rows.
void wr_chunk_pass_ending(wr_chunk *chunk, const wr_syntax *syntax);

// Adds the record at the chunk's position, unless it is blank, and moves past it. Its cells are
// found a byte at a time, and put into the table.
void wr_filling_add_record(wr_filling *fill, const wr_record *record);

// Adds it to the origin. False if it is to take the next slot instead, as a row with a fault.
bool wr_filling_add_punctuation(wr_filling *fill, const wr_record *record);

// Where the next line of CSV starts that is a punctuation, or inside a quoted cell; or `size`.
size_t wr_chunk_find_punctuation(const wr_chunk *chunk);

// Has the cell converted by the whole rule after the rest of its column, in which it must be empty.
// If it is empty itself, it is empty text.
static inline void wr_filling_defer(wr_filling *fill, uint32_t column, uint32_t row, wr_str cell) {
    fill->failed |= !WR_ARRAY_PUSH(fill->reader->pool->budget, &fill->reader->deferred,
                                   (wr_deferred_cell){column, row, cell});
}

// The column that a key feeds, given as it is written. Notes one that inference did not see.
wr_key_target wr_filling_find_key(wr_filling *fill, wr_str key);

void wr_filling_add_fault(wr_filling *fill, uint32_t row, uint32_t column, const wr_error *fault);

static inline bool wr_filling_has_room(const wr_filling *fill) {
    return fill->row_count < fill->row_limit && fill->chunk->position < fill->chunk->stop;
}

// Adds a row of one line, whose cells are in place, and moves past it.
static inline void wr_filling_add_line(wr_filling *fill, uint32_t line_feed) {
    fill->starts[fill->row_count] = (uint32_t)fill->chunk->position;
    fill->lines[fill->row_count++] = fill->chunk->line++;
    fill->chunk->position = (size_t)line_feed + 1;
}

// These add the rows of the reader's scan, which has found at least one line.
void wr_fill_from_csv(wr_filling *fill);
void wr_fill_from_jsonl(wr_filling *fill);

// Scans the text up to `size`, and returns how many lines it finds.
uint32_t wr_filling_scan(wr_filling *fill, size_t size);

// Scans as it goes, from one punctuation to the next.
void wr_fill_from_punctuated_csv(wr_filling *fill);

// Puts the next row's cells into the table. False for a tombstone, which is no row.
bool wr_place_debezium_cells(wr_filling *fill, wr_str json);

// Each of the lines ends at a line feed, or at the end of the input.
void wr_fill_from_lines(wr_filling *fill, const uint32_t *ends, uint32_t count);

// Scans as it goes, since no line ends tell how far the batch will reach.
void wr_fill_from_json(wr_filling *fill);

// Converts the cells of a batch that has rows.
void wr_filling_finish(wr_filling *fill);

// The cells of a column when there is no table.
wr_cells wr_csv_cells(const wr_filling *fill, uint32_t column);

// The cells without the spaces around them, in the reader's `column`.
wr_cells wr_cells_without_padding(wr_filling *fill, wr_cells cells);

// Fills a column of the batch.
void wr_convert_column(wr_filling *fill, uint32_t column, wr_cells cells);

// Converts one cell by the whole rule, and makes it NULL, with a fault, if it does not fit.
void wr_convert_cell(wr_filling *fill, uint32_t column, uint32_t row, wr_str cell);

// That rule for a cell that is not NULL, of a column that is not text. `text` is what it says.
WR_MUST_USE bool wr_parse_cell(const wr_layout *layout, const wr_layout_column *column, wr_str cell,
                               wr_str text, wr_scalar *out);

// Two ways to fill a column whose vector is ready.
void wr_convert_written_times(wr_filling *fill, uint32_t column, wr_cells cells);
void wr_convert_each_cell(wr_filling *fill, uint32_t column, wr_cells cells);

// Says why a cell does not fit its column, and what would read it. `text` is what it says.
void wr_explain_misfit(wr_filling *fill, uint32_t column, wr_str cell, wr_str text,
                       wr_error *fault);

#endif
