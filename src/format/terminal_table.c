#include "format/terminal_table.h"

#include "data/print.h"

#include <utf8proc.h>

// A value wider than this pushes the rest of its own row aside, and leaves the others alone.
enum { WIDTH_MAX = 100, GAP = 2 };

typedef struct {
    size_t end; // in `text`, where the next starts
    size_t width;
} cell;

struct wr_terminal_table {
    wr_schema schema;
    wr_budget *budget;
    bool has_heading; // the first waiting row holds the names
    WR_ARRAY(cell) cells;
    wr_buffer text, scratch;
    size_t widths[];
};

static size_t size_of(wr_schema schema) {
    return sizeof(wr_terminal_table) + schema.count * sizeof(size_t);
}

// Controls, line separators, and the marks that make a terminal reorder a line.
static bool is_unsafe(int32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
           code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

// `code` is negative if `byte` starts no character.
static void add_escape(wr_buffer *out, int32_t code, uint8_t byte) {
    if (code == '\n' || code == '\r' || code == '\t') {
        wr_buffer_printf(out, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    } else if (code < 0x80) {
        wr_buffer_printf(out, "\\x%02X", byte);
    } else {
        wr_buffer_printf(out, "\\u%04" PRIX32, code);
    }
}

static bool add_cell(wr_terminal_table *table, uint32_t column, wr_str text) {
    wr_buffer *out = &table->text;
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        const uint8_t *bytes = (const uint8_t *)text.data + at;
        int32_t code;
        ptrdiff_t got = utf8proc_iterate(bytes, (ptrdiff_t)(text.size - at), &code);
        size_t size = got > 0 ? (size_t)got : 1, before = out->size;
        if (is_unsafe(code)) {
            add_escape(out, code, *bytes);
            width += out->size - before;
        } else {
            wr_buffer_add(out, (wr_str){text.data + at, size});
            width += (size_t)utf8proc_charwidth(code);
        }
        at += size;
    }
    if (width <= WIDTH_MAX) table->widths[column] = WR_MAX(table->widths[column], width);
    return !out->failed && WR_ARRAY_PUSH(table->budget, &table->cells, (cell){out->size, width});
}

wr_terminal_table *wr_terminal_table_create(wr_schema schema, wr_budget *budget) {
    wr_terminal_table *table = wr_alloc_zeroed(budget, size_of(schema));
    if (!table) return NULL;
    table->schema = schema;
    table->budget = table->text.budget = table->scratch.budget = budget;
    table->has_heading = true;
    for (uint32_t column = 0; column < schema.count; column++) {
        if (add_cell(table, column, schema.fields[column].name)) continue;
        wr_terminal_table_destroy(table);
        return NULL;
    }
    return table;
}

void wr_terminal_table_destroy(wr_terminal_table *table) {
    if (!table) return;
    WR_ARRAY_FREE(table->budget, &table->cells);
    wr_buffer_free(&table->text);
    wr_buffer_free(&table->scratch);
    wr_free(table->budget, table, size_of(table->schema));
}

// Text that would pass for NULL, or for nothing at all, is shown in quotes.
static bool add_value(wr_terminal_table *table, uint32_t column, const wr_value *value) {
    wr_buffer *shown = &table->scratch;
    shown->size = 0;
    bool quoted = false;
    if (value->type.kind == WR_TEXT && !value->null) {
        wr_str text = wr_str_trim(wr_text_str(&value->as.text));
        quoted = text.size == 0 || wr_str_equal(text, WR_STR("NULL"));
    }
    if (quoted) wr_buffer_add_char(shown, '"');
    if (value->type.kind == WR_JSON && !value->null) {
        wr_print_json(shown, value);
    } else {
        wr_print_value(shown, value);
    }
    if (quoted) wr_buffer_add_char(shown, '"');
    return !shown->failed && add_cell(table, column, wr_buffer_str(shown));
}

bool wr_terminal_table_add(wr_terminal_table *table, const wr_batch *batch) {
    for (uint32_t at = 0; at < batch->count; at++) {
        for (uint32_t column = 0; column < table->schema.count; column++) {
            wr_value value = wr_vector_get(&batch->columns[column], batch->rows[at]);
            if (add_value(table, column, &value)) continue;
            table->cells.count -= column; // only whole rows wait
            return false;
        }
    }
    return true;
}

static void repeat(wr_buffer *out, wr_str piece, size_t count) {
    while (count--) wr_buffer_add(out, piece);
}

static void write_row(const wr_terminal_table *table, size_t first, wr_buffer *out) {
    size_t owed = 0; // spaces are written only when something follows them
    for (uint32_t column = 0; column < table->schema.count; column++) {
        const cell *shown = &table->cells.items[first + column];
        size_t start = first + column ? shown[-1].end : 0;
        size_t slack = table->widths[column] - WR_MIN(shown->width, table->widths[column]);
        wr_kind kind = table->schema.fields[column].type.kind;
        bool right = kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL;
        repeat(out, WR_STR(" "), owed + (right ? slack : 0));
        if (shown->end > start)
            wr_buffer_add(out, (wr_str){table->text.data + start, shown->end - start});
        owed = GAP + (right ? 0 : slack);
    }
    wr_buffer_add_char(out, '\n');
}

static void write_rule(const wr_terminal_table *table, wr_buffer *out) {
    for (uint32_t column = 0; column < table->schema.count; column++) {
        repeat(out, WR_STR(" "), column ? GAP : 0);
        repeat(out, WR_STR("─"), table->widths[column]);
    }
    wr_buffer_add_char(out, '\n');
}

void wr_terminal_table_flush(wr_terminal_table *table, bool last, wr_buffer *out) {
    if (table->has_heading && table->cells.count == table->schema.count && !last) return;
    for (size_t first = 0; first < table->cells.count; first += table->schema.count) {
        write_row(table, first, out);
        if (table->has_heading) write_rule(table, out);
        table->has_heading = false;
    }
    table->cells.count = table->text.size = 0;
}
