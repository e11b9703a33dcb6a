#include "format/csv_asides.h"
#include "format/reader_parts.h"

// Wide rows make short batches, so that a batch stays near the size of a cache.
enum { TABLE_CELLS_MAX = 64 * 1024 };

wr_reader *wr_reader_create(wr_pool *pool) {
    wr_arena arena = {.pool = pool};
    wr_reader *reader = WR_NEW(&arena, wr_reader, 1);
    if (!reader) return NULL;
    *reader = (wr_reader){.pool = pool, .arena = arena, .text = {.budget = pool->budget}};
    reader->column = WR_NEW_RAW(&reader->arena, wr_bounds, WR_BATCH_ROWS_MAX);
    uint32_t *ends = wr_alloc(pool->budget, (1 + WR_SCAN_ENDS_ROOM) * sizeof *ends);
    reader->scan.ends = ends ? ends + 1 : NULL;
    if (ends && reader->column) return reader;
    wr_reader_destroy(reader);
    return NULL;
}

void wr_reader_destroy(wr_reader *reader) {
    if (!reader) return;
    wr_budget *budget = reader->pool->budget;
    if (reader->scan.ends)
        wr_free(budget, reader->scan.ends - 1, (1 + WR_SCAN_ENDS_ROOM) * sizeof(uint32_t));
    WR_ARRAY_FREE(budget, &reader->table);
    WR_ARRAY_FREE(budget, &reader->record_cells);
    WR_ARRAY_FREE(budget, &reader->line_cells);
    WR_ARRAY_FREE(budget, &reader->deferred);
    wr_buffer_free(&reader->text);
    wr_arena_clear(&reader->arena);
}

bool wr_filling_add_table(wr_filling *fill) {
    wr_reader *reader = fill->reader;
    size_t columns = (size_t)fill->layout->column_count + 1;
    fill->table_stride = fill->row_limit + 8; // keeps the columns out of each other's cache sets
    if (!WR_ARRAY_RESERVE(reader->pool->budget, &reader->table, columns * fill->table_stride)) {
        fill->failed = true;
        return false;
    }
    fill->table = reader->table.items;
    return true;
}

void wr_filling_add_fault(wr_filling *fill, uint32_t row, uint32_t column, const wr_error *fault) {
    wr_arena *arena = &fill->batch->arena;
    wr_fault added = {.row = row,
                      .column = column,
                      .reason = WR_REASON_MALFORMED,
                      .message = wr_arena_text(arena, wr_str_of(fault->message)),
                      .hint = fault->hint[0] ? wr_arena_text(arena, wr_str_of(fault->hint)) : NULL};
    fill->failed |= !added.message || (fault->hint[0] && !added.hint) ||
                    !WR_ARENA_PUSH(arena, &fill->batch->origin->faults, added);
}

static void place_csv_cells(wr_filling *fill, const wr_record *record, wr_bounds *row) {
    const wr_layout *layout = fill->layout;
    wr_reader *reader = fill->reader;
    fill->failed |=
        !WR_ARRAY_RESERVE(reader->pool->budget, &reader->record_cells, record->cell_count);
    if (fill->failed) return;
    wr_bounds *cells = reader->record_cells.items;
    for (wr_cell_cursor at = wr_cells_open(&layout->syntax, record); wr_cells_next(&at);)
        cells[at.index] = wr_bounds_of(at.cell, fill->chunk->bytes);
    for (uint32_t column = 0; column < layout->column_count; column++)
        row[column * fill->table_stride] = cells[layout->columns[column].cell];
}

wr_key_target wr_filling_find_key(wr_filling *fill, wr_str key) {
    const wr_layout *layout = fill->layout;
    wr_str name = wr_key_name(&layout->syntax, key, &fill->reader->text);
    wr_key_target target = wr_layout_find_key(layout, name);
    wr_str *unread = &fill->batch->origin->unread_name;
    if (target.column == WR_NONE && layout->wants_all && !unread->data) {
        *unread = (wr_str){wr_arena_text(&fill->batch->arena, name), name.size};
        fill->failed |= !unread->data;
    }
    return target;
}

static void place_json_cells(wr_filling *fill, const wr_record *record, wr_bounds *row) {
    for (wr_cell_cursor at = wr_cells_open(&fill->layout->syntax, record); wr_cells_next(&at);) {
        wr_key_target target = wr_filling_find_key(fill, at.key);
        if (target.column == WR_NONE) continue;
        wr_bounds *cell = &row[target.column * fill->table_stride];
        if (target.exact || cell->end == 0) *cell = wr_bounds_of(at.cell, fill->chunk->bytes);
    }
}

void wr_filling_add_record(wr_filling *fill, const wr_record *record) {
    const wr_layout *layout = fill->layout;
    wr_chunk *chunk = fill->chunk;
    uint32_t row = fill->row_count;
    wr_filling_clear_rows(fill, 1);
    bool is_row = record->state != WR_RECORD_BLANK;
    if (record->is_punctuation) {
        is_row = !wr_filling_add_punctuation(fill, record);
    } else if (layout->syntax.is_debezium &&
               (record->state == WR_RECORD_SOUND || record->state == WR_RECORD_NO_OBJECT)) {
        is_row = wr_place_debezium_cells(fill, wr_str_trim(record->text));
    } else if (record->state == WR_RECORD_SOUND) {
        if (layout->syntax.format == WR_FORMAT_CSV) {
            place_csv_cells(fill, record, fill->table + row);
        } else {
            place_json_cells(fill, record, fill->table + row);
        }
    } else if (is_row) {
        wr_error fault;
        wr_record_explain(&layout->syntax, record, &fault);
        (void)wr_offer_lines(&layout->syntax, WR_BAD_ROW, &fault);
        wr_filling_add_fault(fill, row, WR_NONE, &fault);
    }
    fill->starts[row] = (uint32_t)(record->text.data - chunk->bytes);
    fill->lines[row] = chunk->line + record->breaks_before;
    fill->text_end = fill->starts[row] + (uint32_t)record->text.size;
    fill->row_count += is_row;
    wr_chunk_note_aside(chunk, record->aside);
    chunk->position = (size_t)(record->next - chunk->bytes);
    chunk->line += record->line_breaks;
}

static bool start_batch(wr_filling *fill, uint32_t column_count) {
    uint32_t row_limit = fill->row_limit;
    wr_batch *batch = fill->batch = wr_batch_create(fill->reader->pool, row_limit, column_count);
    fill->failed = true;
    if (!batch) return false;
    batch->input = wr_block_retain(fill->chunk->block);
    batch->origin = WR_NEW(&batch->arena, wr_origin, 1);
    fill->starts = WR_NEW_RAW(&batch->arena, uint32_t, 2 * (size_t)row_limit + 1);
    if (!batch->origin || !fill->starts) return false;
    fill->failed = false;
    fill->lines = fill->starts + row_limit + 1;
    *batch->origin = (wr_origin){.text = fill->chunk->bytes,
                                 .starts = fill->starts,
                                 .lines = fill->lines,
                                 .unread_name = fill->layout->unread_header};
    return true;
}

static bool add_bitmaps(wr_reader *reader) {
    wr_scan *scan = &reader->scan;
    if (scan->string_stops) return true;
    scan->string_stops = WR_NEW_RAW(&reader->arena, uint64_t, 2 * WR_SCAN_WORDS_ROOM);
    if (scan->string_stops) scan->digit_stops = scan->string_stops + WR_SCAN_WORDS_ROOM;
    return scan->string_stops != NULL;
}

uint32_t wr_filling_scan(wr_filling *fill, size_t size) {
    const wr_layout *layout = fill->layout;
    const wr_chunk *chunk = fill->chunk;
    wr_scan *found = &fill->reader->scan;
    const wr_syntax *syntax = &layout->syntax;
    const bool is_csv = syntax->format == WR_FORMAT_CSV; // free text is scanned as one cell
    const wr_scan_range range = {.bytes = chunk->bytes,
                                 .start = chunk->position,
                                 .stop = WR_MIN(chunk->stop, size),
                                 .size = size,
                                 .max_lines = fill->row_limit - fill->row_count,
                                 .delimiter = is_csv ? syntax->delimiter : (char)'\n',
                                 .quotes_are_ordinary =
                                     !is_csv || syntax->quoting != WR_QUOTES_USUAL};
    if (syntax->format == WR_FORMAT_JSONL) {
        wr_scan_jsonl(layout->simd, &range, found);
    } else {
        wr_scan_csv(layout->simd, &range, found);
    }
    fill->ordinary_quotes |= is_csv && found->ordinary_quotes;
    fill->unusual_text |= found->unusual_text;
    return found->line_count;
}

// For a record that has no line end, or is too long for a scan.
static void fill_from_one_record(wr_filling *fill, uint32_t column_count) {
    const wr_chunk *chunk = fill->chunk;
    const wr_syntax *syntax = &fill->layout->syntax;
    const char *at = chunk->bytes + chunk->position;
    if (!chunk->at_end && !memchr(at, '\n', chunk->size - chunk->position)) return;
    wr_record record = wr_record_at(syntax, at, chunk->bytes + chunk->size);
    if (!record.terminated && !chunk->at_end) return;
    fill->row_limit = 1;
    fill->unusual_text = true;
    if (!start_batch(fill, column_count)) return;
    if (wr_syntax_is_free_text(syntax)) {
        wr_fill_from_lines(
            fill, &(uint32_t){(uint32_t)(record.next - chunk->bytes) - record.terminated}, 1);
    } else if (wr_filling_add_table(fill)) {
        fill->ordinary_quotes = syntax->quoting != WR_QUOTES_USUAL;
        wr_filling_add_record(fill, &record);
    }
}

// Takes nothing if the next record is unfinished.
static void add_rows(wr_filling *fill, uint32_t column_count) {
    enum { USUAL_JSON_ROW_SIZE_MIN = 8 };
    const wr_syntax *syntax = &fill->layout->syntax;
    fill->failed = wr_syntax_is_json(syntax) && !add_bitmaps(fill->reader);
    if (fill->failed) return;
    if (syntax->format == WR_FORMAT_JSON) {
        const size_t rows = (fill->chunk->stop - fill->chunk->position) / USUAL_JSON_ROW_SIZE_MIN;
        fill->row_limit = (uint32_t)WR_MIN(fill->row_limit, rows + 1);
        if (start_batch(fill, column_count)) wr_fill_from_json(fill);
        return;
    }
    const wr_chunk *chunk = fill->chunk;
    if (syntax->has_punctuations && syntax->format == WR_FORMAT_CSV &&
        wr_chunk_find_punctuation(chunk) < chunk->size) {
        fill->row_limit = (uint32_t)WR_MIN(fill->row_limit, chunk->stop - chunk->position);
        if (start_batch(fill, column_count)) wr_fill_from_punctuated_csv(fill);
        return;
    }
    const uint32_t lines = wr_filling_scan(fill, chunk->size);
    fill->row_limit = WR_MIN(fill->row_limit, lines);
    if (!fill->row_limit) {
        fill_from_one_record(fill, column_count);
    } else if (start_batch(fill, column_count)) {
        if (syntax->format == WR_FORMAT_CSV) {
            wr_fill_from_csv(fill);
        } else if (syntax->format == WR_FORMAT_JSONL) {
            wr_fill_from_jsonl(fill);
        } else {
            wr_fill_from_lines(fill, fill->reader->scan.ends, fill->reader->scan.line_count);
        }
    }
}

static wr_status next_batch(wr_reader *reader, const wr_layout *layout, wr_chunk *chunk,
                            uint32_t max_rows, uint32_t column_count, wr_batch **out,
                            wr_error *err) {
    assert(max_rows > 0 && column_count >= layout->column_count);
    *out = NULL;
    const uint32_t rows_that_fit = WR_MAX(TABLE_CELLS_MAX / (layout->column_count + 1), 1);
    const uint32_t row_limit = WR_MIN(WR_MIN(max_rows, WR_BATCH_ROWS_MAX), rows_that_fit);
    while (chunk->position < WR_MIN(chunk->stop, chunk->size)) {
        const size_t start = chunk->position;
        wr_filling fill = {
            .reader = reader, .layout = layout, .chunk = chunk, .row_limit = row_limit};
        reader->deferred.count = 0;
        add_rows(&fill, column_count);
        if (fill.row_count) wr_filling_finish(&fill);
        if (fill.failed || reader->text.failed) {
            wr_batch_release(fill.batch);
            wr_buffer_free(&reader->text);
            return wr_error_no_memory(err);
        }
        if (fill.row_count ||
            (chunk->wants_punctuations && fill.batch && fill.batch->origin->punctuations.count)) {
            fill.batch->size = fill.batch->count = fill.row_count;
            *out = fill.batch;
            break;
        }
        wr_batch_release(fill.batch);
        if (chunk->position == start) break; // else its lines were all blank
    }
    return WR_OK;
}

static void find_ending(wr_chunk *chunk, const wr_syntax *syntax) {
    const size_t start = WR_MIN(chunk->position, chunk->size);
    const wr_str rest = {chunk->bytes + start, chunk->size - start};
    chunk->ending = start + wr_csv_size_before_ending(syntax, rest);
    chunk->knows_ending = true;
}

wr_status wr_reader_next(wr_reader *reader, const wr_layout *layout, wr_chunk *chunk,
                         uint32_t max_rows, uint32_t column_count, wr_batch **out, wr_error *err) {
    if (!chunk->knows_ending) find_ending(chunk, &layout->syntax);
    const size_t stop = chunk->stop, ending = chunk->ending;
    chunk->stop = WR_MIN(stop, ending);
    const wr_status status = next_batch(reader, layout, chunk, max_rows, column_count, out, err);
    chunk->stop = stop;
    if (!*out && chunk->at_end && chunk->position >= ending && chunk->position < stop)
        wr_chunk_pass_ending(chunk, &layout->syntax);
    return status;
}
