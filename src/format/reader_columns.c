// Turns the cells that a batch has found into its columns. What the kernels in convert.c would
// misread is settled here, before them or after.
#include "format/reader_parts.h"

// Empties the cells that the option `null` names, so that the kernels need not look for them.
static wr_cells without_named_nulls(const wr_filling *fill, wr_kind kind, wr_cells cells) {
    const wr_syntax *syntax = &fill->layout->syntax;
    bool quotes_protect = kind == WR_JSON || (kind == WR_TEXT && syntax->format == WR_FORMAT_CSV);
    wr_bounds *column = fill->reader->column;
    for (uint32_t row = 0; row < fill->row_count; row++) {
        wr_bounds bounds = wr_cells_bounds(cells, row);
        wr_str cell = wr_bounds_text(bounds, fill->chunk->bytes);
        bool null =
            wr_str_equal(quotes_protect ? cell : wr_cell_inside(syntax, cell), syntax->null);
        column[row] = null ? WR_EMPTY_CELL : bounds;
    }
    return (wr_cells){(const uint32_t *)column, 2};
}

// In XML, <price currency="EUR">9.5</price> is an object, of which a plain column wants the text.
static wr_cells without_attributes(const wr_filling *fill, wr_cells cells) {
    wr_bounds *column = fill->reader->column;
    for (uint32_t row = 0; row < fill->row_count; row++) {
        column[row] = wr_cells_bounds(cells, row);
        wr_str cell = wr_bounds_text(column[row], fill->chunk->bytes), text;
        if (cell.size && cell.data[0] == '{' && wr_json_member(cell, WR_STR("#text"), false, &text))
            column[row] = wr_bounds_of(text, fill->chunk->bytes);
    }
    return (wr_cells){(const uint32_t *)column, 2};
}

// The kernels would take a quote at the start of a cell for one of a pair.
static wr_cells without_quoted_cells(wr_filling *fill, uint32_t column, wr_cells cells) {
    wr_bounds *kept = fill->reader->column;
    for (uint32_t row = 0; row < fill->row_count; row++) {
        kept[row] = wr_cells_bounds(cells, row);
        const wr_str cell = wr_bounds_text(kept[row], fill->chunk->bytes);
        if (cell.data[0] != '"' || !cell.size) continue;
        wr_filling_defer(fill, column, row, cell);
        kept[row] = WR_EMPTY_CELL;
    }
    return (wr_cells){(const uint32_t *)kept, 2};
}

static void convert_deferred(wr_filling *fill, const wr_deferred_cell *own) {
    const wr_syntax *syntax = &fill->layout->syntax;
    wr_vector *vector = &fill->batch->columns[own->column];
    if (syntax->null.data && wr_str_equal(own->cell, syntax->null)) return;
    if (!own->cell.size && vector->type.kind != WR_TEXT) return;
    if (vector->valid) wr_bit_set(vector->valid, own->row);
    if (own->cell.size) {
        wr_convert_cell(fill, own->column, own->row, own->cell);
    } else {
        vector->texts[own->row] = wr_text_of(own->cell);
    }
}

// Takes the line breaks and indentation out of objects and arrays.
static void compact_json(wr_filling *fill, uint32_t column, wr_cells cells) {
    if (fill->failed || !wr_kind_is_text(fill->layout->columns[column].type.kind)) return;
    wr_vector *vector = &fill->batch->columns[column];
    wr_buffer *compact = &fill->reader->text;
    for (uint32_t row = 0; row < fill->row_count; row++) {
        const wr_str cell = wr_bounds_text(wr_cells_bounds(cells, row), fill->chunk->bytes);
        if ((cell.data[0] | 0x20) != '{' || !memchr(cell.data, '\n', cell.size)) continue;
        wr_json_compact(compact, cell);
        fill->failed |=
            !wr_text_copy(&fill->batch->arena, wr_buffer_str(compact), &vector->texts[row]);
        compact->size = 0;
    }
}

void wr_filling_finish(wr_filling *fill) {
    const wr_layout *layout = fill->layout;
    fill->starts[fill->row_count] = WR_MAX((uint32_t)fill->chunk->position, fill->text_end);
    fill->batch->size = fill->batch->count = fill->row_count;
    for (uint32_t column = 0; !fill->failed && column < layout->column_count; column++) {
        wr_cells cells =
            fill->table
                ? (wr_cells){(const uint32_t *)(fill->table + column * fill->table_stride), 2}
                : wr_csv_cells(fill, column);
        if (layout->syntax.padded) cells = wr_cells_without_padding(fill, cells);
        if (layout->syntax.is_untyped && layout->columns[column].type.kind != WR_JSON)
            cells = without_attributes(fill, cells);
        if (layout->syntax.null.size)
            cells = without_named_nulls(fill, layout->columns[column].type.kind, cells);
        if (fill->ordinary_quotes) cells = without_quoted_cells(fill, column, cells);
        wr_convert_column(fill, column, cells);
        if (layout->syntax.format == WR_FORMAT_JSON) compact_json(fill, column, cells);
    }
    for (size_t at = 0; !fill->failed && at < fill->reader->deferred.count; at++)
        convert_deferred(fill, &fill->reader->deferred.items[at]);
}
