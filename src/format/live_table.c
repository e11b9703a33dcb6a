#include "format/live_table.h"

#include "data/row_codec.h"
#include "expr/sort_key.h"
#include "state/multiset.h"

#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

enum {
    FINAL_ROWS_AT_ONCE = 2000,
    LINES_BESIDES_ROWS = 4, // the cursor's, the names, the rule, and what is hidden
};

// An item of the multiset is a sort key, the encoded row, and the key's size.
struct wr_live_table {
    wr_schema schema;
    const wr_live_layout *layout;
    wr_heap *heap;
    wr_handle rows;
    uint64_t held, written, absent;
    wr_terminal_table *final, *frame;
    wr_buffer scratch;
    bool is_drawn;
};

wr_live_table *wr_live_table_create(wr_schema schema, const wr_live_layout *layout,
                                    wr_table_style style, wr_budget *budget) {
    wr_live_table *table = wr_alloc_zeroed(budget, sizeof *table);
    if (!table) return NULL;
    table->schema = (wr_schema){schema.fields + 1, schema.count - 1};
    table->layout = layout;
    table->scratch.budget = budget;
    if ((table->heap = wr_heap_create(budget)) &&
        (table->final = wr_terminal_table_create(table->schema, style, budget)) &&
        (table->frame = wr_terminal_table_create(table->schema, style, budget)))
        return table;
    wr_live_table_destroy(table);
    return NULL;
}

void wr_live_table_destroy(wr_live_table *table) {
    if (!table) return;
    wr_budget *budget = table->scratch.budget;
    wr_terminal_table_destroy(table->final);
    wr_terminal_table_destroy(table->frame);
    wr_heap_destroy(table->heap);
    wr_buffer_free(&table->scratch);
    wr_free(budget, table, sizeof *table);
}

// ---- Rows

static void add_term(wr_buffer *item, const wr_vector *columns, uint32_t row, wr_live_term term) {
    const wr_value value = wr_vector_get(&columns[term.column], row);
    const void *slot = value.null ? NULL : &value.as;
    uint8_t *start = (uint8_t *)wr_buffer_reserve(item, wr_sort_term_room(value.type.kind, slot));
    if (!start) return;
    const int flags =
        (term.descending ? WR_SORT_DESCENDING : 0) | (term.nulls_first ? WR_SORT_NULLS_FIRST : 0);
    item->size += (size_t)(wr_sort_term_write(start, value.type.kind, slot, flags) - start);
}

static bool make_item(wr_live_table *table, const wr_vector *columns, uint32_t row) {
    wr_buffer *item = &table->scratch;
    item->size = 0;
    for (uint32_t i = 0; i < table->layout->order_count; i++)
        add_term(item, columns, row, table->layout->order[i]);
    for (uint32_t column = 0; column < table->schema.count; column++)
        add_term(item, columns, row, (wr_live_term){.column = column});
    const size_t key_size = item->size, size = wr_row_size(columns, table->schema.count, row);
    char *end = wr_buffer_reserve(item, size);
    if (!end) return false;
    wr_row_encode(columns, table->schema.count, row, end);
    item->size += size;
    wr_buffer_add(item, (wr_str){(const char *)&key_size, sizeof key_size});
    return !item->failed;
}

static const char *row_of(wr_str item) {
    size_t key_size;
    memcpy(&key_size, item.data + item.size - sizeof key_size, sizeof key_size);
    return item.data + key_size;
}

bool wr_live_table_add(wr_live_table *table, const wr_batch *changes) {
    for (uint32_t i = 0; i < changes->count; i++) {
        const uint32_t row = changes->rows[i];
        const int64_t weight = changes->columns[0].texts[row].bytes[0] == '-' ? -1 : 1;
        int64_t count;
        if (!make_item(table, changes->columns + 1, row) ||
            !wr_multiset_add(table->heap, &table->rows, wr_buffer_str(&table->scratch), weight,
                             &count))
            return false;
        if (count < 0) {
            table->absent++;
        } else {
            table->held += (uint64_t)weight;
        }
    }
    return true;
}

wr_live_counts wr_live_table_counts(const wr_live_table *table) {
    return (wr_live_counts){table->held + table->written, table->absent};
}

// ---- Final rows

static bool is_before(const wr_live_table *table, wr_str item, int64_t watermark) {
    if (!table->layout->starts_with_time) return false;
    wr_row_cursor cursor = wr_row_open(row_of(item), table->schema.count);
    wr_value time = {0};
    for (uint32_t column = 0; column <= table->layout->order[0].column; column++)
        time = wr_row_next(&cursor, table->schema.fields[column].type);
    return !time.null && time.as.i64 < watermark;
}

bool wr_live_table_write_final(wr_live_table *table, int64_t watermark, bool last, uint32_t width,
                               wr_buffer *out) {
    uint32_t taken = 0;
    for (; taken < FINAL_ROWS_AT_ONCE && table->held; taken++, table->held--, table->written++) {
        const wr_str first = wr_multiset_at(table->heap, table->rows, 0).bytes;
        if (!last && !is_before(table, first, watermark)) break;
        if (!wr_terminal_table_add_encoded(table->final, row_of(first)) ||
            !wr_multiset_add(table->heap, &table->rows, first, -1, &(int64_t){0})) {
            out->failed = true;
            return false;
        }
    }
    if (!taken && !last) return false;
    wr_live_table_erase(table, out);
    wr_terminal_table_resize(table->final, width);
    wr_terminal_table_flush(table->final, last, out);
    return taken == FINAL_ROWS_AT_ONCE;
}

// ---- Frames

void wr_live_table_erase(wr_live_table *table, wr_buffer *out) {
    if (table->is_drawn) wr_buffer_add_text(out, "\r" ERASE_BELOW);
    table->is_drawn = false;
}

static void say_hidden(uint64_t rows, uint32_t columns, uint32_t width, wr_buffer *lines) {
    const size_t start = lines->size;
    if (rows) wr_buffer_printf(lines, "%" PRIu64 " more row%s", rows, rows == 1 ? "" : "s");
    if (columns)
        wr_buffer_printf(lines, "%s%" PRIu32 " more column%s", rows ? ", " : "", columns,
                         columns == 1 ? "" : "s");
    lines->size = WR_MIN(lines->size, start + width);
    if (rows || columns) wr_buffer_add_char(lines, '\n');
}

static bool write_lines(wr_live_table *table, uint32_t width, uint32_t height, wr_buffer *lines) {
    const uint64_t room = height > LINES_BESIDES_ROWS ? height - LINES_BESIDES_ROWS : 0;
    const uint64_t shown = WR_MIN(table->held, room);
    for (uint64_t rank = 0; rank < shown; rank++) {
        const wr_multiset_item item = wr_multiset_at(table->heap, table->rows, (int64_t)rank);
        if (!wr_terminal_table_add_encoded(table->frame, row_of(item.bytes))) return false;
    }
    wr_terminal_table_resize(table->frame, width);
    const uint32_t columns = wr_terminal_table_flush_cut(table->frame, lines);
    say_hidden(table->held - shown, table->schema.count - columns, width, lines);
    return !lines->failed;
}

// Each line is erased just before it is written, so that the frame does not flicker.
void wr_live_table_draw(wr_live_table *table, uint32_t width, uint32_t height, bool stays,
                        wr_buffer *out) {
    wr_buffer *lines = &table->scratch;
    lines->size = 0;
    if (!write_lines(table, width, height, lines)) {
        out->failed = true;
        return;
    }
    wr_buffer_add_text(out, "\r" ERASE_LINE);
    uint32_t count = 0;
    for (size_t at = 0; at < lines->size && count + 1 < height; count++) {
        const char *line = lines->data + at, *end = memchr(line, '\n', lines->size - at);
        const bool is_last = end + 1 == lines->data + lines->size || count + 2 == height;
        wr_buffer_add_text(out, is_last ? "\n" ERASE_BELOW : "\n" ERASE_LINE);
        wr_buffer_add(out, (wr_str){line, (size_t)(end - line)});
        at += (size_t)(end - line) + 1;
    }
    if (stays) {
        wr_buffer_add_char(out, '\n');
    } else if (count) {
        wr_buffer_printf(out, "\033[%" PRIu32 "A\r", count);
    }
    table->is_drawn = !stays;
}
