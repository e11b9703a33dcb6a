#include "format/terminal_table.h"

#include "data/print.h"
#include "data/row_codec.h"
#include "format/display.h"

enum {
    GAP = 2,
    NARROWEST_WRAP = 16, // text is hard to read in less

    // With no screen to fit, a wider value pushes the rest of its own row aside, and leaves the
    // other rows alone.
    WIDEST_ALIGNED = 100,
};

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

typedef struct {
    size_t end; // in `text`, where the next starts
    const char *color;
} cell;

typedef struct {
    size_t needed; // by its widest value so far
    size_t width;
    bool to_right;

    // What is left to write of its cell in the row at hand.
    wr_str rest;
    const char *color;
} column;

struct wr_terminal_table {
    wr_schema schema;
    wr_table_style style;
    wr_budget *budget;
    WR_ARRAY(cell) cells; // the names, then the waiting rows
    wr_buffer text, scratch;
    size_t widest_name;
    uint64_t rows_written;
    column columns[];
};

static size_t size_of(wr_schema schema) {
    return sizeof(wr_terminal_table) + schema.count * sizeof(column);
}

static wr_str text_of(const wr_terminal_table *table, size_t index) {
    const size_t start = index ? table->cells.items[index - 1].end : 0;
    const size_t size = table->cells.items[index].end - start;
    return (wr_str){size ? table->text.data + start : "", size};
}

static bool add_cell(wr_terminal_table *table, uint32_t at, wr_str text, const char *color) {
    wr_display_escape(&table->text, text);
    const cell added = {table->text.size, table->style.color ? color : NULL};
    if (table->text.failed || !WR_ARRAY_PUSH(table->budget, &table->cells, added)) return false;
    const size_t width = wr_display_fit(text_of(table, table->cells.count - 1), SIZE_MAX).width;
    if (table->style.width || width <= WIDEST_ALIGNED)
        table->columns[at].needed = WR_MAX(table->columns[at].needed, width);
    return true;
}

wr_terminal_table *wr_terminal_table_create(wr_schema schema, wr_table_style style,
                                            wr_budget *budget) {
    wr_terminal_table *table = wr_alloc_zeroed(budget, size_of(schema));
    if (!table) return NULL;
    table->schema = schema;
    table->style = style;
    table->budget = table->text.budget = table->scratch.budget = budget;
    for (uint32_t at = 0; at < schema.count; at++) {
        if (!add_cell(table, at, schema.fields[at].name, BOLD)) {
            wr_terminal_table_destroy(table);
            return NULL;
        }
        const wr_kind kind = schema.fields[at].type.kind;
        table->columns[at].to_right = kind == WR_BIGINT || kind == WR_DOUBLE || kind == WR_DECIMAL;
        table->widest_name = WR_MAX(table->widest_name, table->columns[at].needed);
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
static bool add_value(wr_terminal_table *table, uint32_t at, const wr_value *value) {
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
    return !shown->failed && add_cell(table, at, wr_buffer_str(shown), value->null ? FAINT : NULL);
}

bool wr_terminal_table_add(wr_terminal_table *table, const wr_batch *batch) {
    for (uint32_t row = 0; row < batch->count; row++) {
        for (uint32_t at = 0; at < table->schema.count; at++) {
            wr_value value = wr_vector_get(&batch->columns[at], batch->rows[row]);
            if (add_value(table, at, &value)) continue;
            table->cells.count -= at; // only whole rows wait
            return false;
        }
    }
    return true;
}

bool wr_terminal_table_add_encoded(wr_terminal_table *table, const char *row) {
    wr_row_cursor cursor = wr_row_open(row, table->schema.count);
    for (uint32_t at = 0; at < table->schema.count; at++) {
        const wr_value value = wr_row_next(&cursor, table->schema.fields[at].type);
        if (add_value(table, at, &value)) continue;
        table->cells.count -= at;
        return false;
    }
    return true;
}

// ---- Widths

void wr_terminal_table_resize(wr_terminal_table *table, uint32_t width) {
    table->style.width = width;
}

void wr_terminal_table_save(const wr_terminal_table *table, wr_buffer *out) {
    for (uint32_t at = 0; at < table->schema.count; at++)
        wr_put_uint(out, table->columns[at].needed);
}

void wr_terminal_table_restore(wr_terminal_table *table, wr_cursor *in) {
    for (uint32_t at = 0; at < table->schema.count; at++)
        table->columns[at].needed = wr_get_at_most(in, WIDEST_ALIGNED);
    table->rows_written = 1;
}

static size_t width_when_wrapped(const wr_terminal_table *table, uint32_t at, size_t wrap) {
    const wr_kind kind = table->schema.fields[at].type.kind;
    const size_t needed = table->columns[at].needed;
    return kind == WR_TEXT || kind == WR_JSON ? WR_MIN(needed, wrap) : needed;
}

static bool fits_screen(const wr_terminal_table *table, size_t wrap) {
    size_t total = 0;
    for (uint32_t at = 0; at < table->schema.count; at++)
        total += (at ? GAP : 0) + width_when_wrapped(table, at, wrap);
    return total <= table->style.width;
}

// The widest that text can be if the table is to fit, or 0 if it cannot.
static size_t choose_wrap(const wr_terminal_table *table) {
    if (!table->style.width) return SIZE_MAX;
    if (!fits_screen(table, NARROWEST_WRAP)) return 0;
    size_t wrap = NARROWEST_WRAP;
    while (wrap < table->style.width && fits_screen(table, wrap + 1)) wrap++;
    return wrap;
}

// Says whether any has changed.
static bool set_widths(wr_terminal_table *table, size_t wrap) {
    bool changed = false;
    for (uint32_t at = 0; at < table->schema.count; at++) {
        const size_t width = width_when_wrapped(table, at, wrap);
        changed |= width != table->columns[at].width;
        table->columns[at].width = width;
    }
    return changed;
}

// ---- Writing

static void repeat(wr_buffer *out, wr_str piece, size_t count) {
    while (count--) wr_buffer_add(out, piece);
}

// Breaks after a space, unless that would leave most of the line empty.
static wr_display_span next_line(wr_str text, size_t width) {
    const wr_display_span line = wr_display_fit(text, width);
    if (line.size == text.size) return line;
    const char *space = memrchr(text.data, ' ', line.size);
    if (!space || (size_t)(space - text.data) < line.size / 2) return line;
    return wr_display_fit((wr_str){text.data, (size_t)(space - text.data) + 1}, width);
}

// Writes one line of each column's cell, and says whether any has more.
static bool write_line(column *columns, uint32_t count, bool wraps, wr_buffer *out) {
    size_t owed = 0; // spaces are written only when something follows them
    bool more = false;
    for (column *own = columns; own < columns + count; own++) {
        const wr_display_span line = next_line(own->rest, wraps ? own->width : SIZE_MAX);
        const size_t slack = own->width - WR_MIN(line.width, own->width);
        owed += own->to_right ? slack : 0;
        if (line.size) {
            repeat(out, WR_STR(" "), owed);
            if (own->color) wr_buffer_add_text(out, own->color);
            wr_buffer_add(out, (wr_str){own->rest.data, line.size});
            if (own->color) wr_buffer_add_text(out, PLAIN);
            owed = 0;
        }
        owed += GAP + (own->to_right ? 0 : slack);
        own->rest = (wr_str){own->rest.data + line.size, own->rest.size - line.size};
        more |= own->rest.size > 0;
    }
    wr_buffer_add_char(out, '\n');
    return more;
}

static void load_cell(const wr_terminal_table *table, size_t index, column *into) {
    into->rest = text_of(table, index);
    into->color = table->cells.items[index].color;
}

static void write_row(wr_terminal_table *table, size_t first, wr_buffer *out) {
    for (uint32_t at = 0; at < table->schema.count; at++)
        load_cell(table, first + at, &table->columns[at]);
    while (write_line(table->columns, table->schema.count, table->style.width, out)) continue;
}

static void write_rule(const column *columns, uint32_t count, bool color, wr_buffer *out) {
    if (color) wr_buffer_add_text(out, FAINT);
    for (uint32_t at = 0; at < count; at++) {
        repeat(out, WR_STR(" "), at ? GAP : 0);
        repeat(out, WR_STR("─"), columns[at].width);
    }
    wr_buffer_add_text(out, color ? PLAIN "\n" : "\n");
}

static void write_heading(wr_terminal_table *table, wr_buffer *out) {
    if (table->rows_written) wr_buffer_add_char(out, '\n');
    write_row(table, 0, out);
    write_rule(table->columns, table->schema.count, table->style.color, out);
}

// A row as a list, under a rule. The names' own row gives just the names.
static void write_list(const wr_terminal_table *table, size_t first, wr_buffer *out) {
    const size_t room = WR_MAX(table->style.width, 2 * GAP) - GAP;
    const size_t name_width = WR_MIN(table->widest_name, room / 2);
    column pair[] = {{.width = name_width}, {.width = room - name_width, .rest = WR_STR("")}};
    write_rule(pair, WR_COUNT(pair), table->style.color, out);
    for (uint32_t at = 0; at < table->schema.count; at++) {
        load_cell(table, at, &pair[0]);
        if (first) load_cell(table, first + at, &pair[1]);
        while (write_line(pair, WR_COUNT(pair), true, out)) continue;
    }
}

static void forget_rows(wr_terminal_table *table) {
    table->cells.count = table->schema.count;
    table->text.size = table->cells.items[table->schema.count - 1].end;
}

void wr_terminal_table_flush(wr_terminal_table *table, bool last, wr_buffer *out) {
    const uint32_t count = table->schema.count;
    const bool has_rows = table->cells.count > count;
    if (!count || (!has_rows && (table->rows_written || !last))) return;

    const size_t wrap = choose_wrap(table);
    if (wrap) {
        const bool moved = set_widths(table, wrap);
        if (!table->rows_written || (moved && table->style.width)) write_heading(table, out);
    } else if (!has_rows) {
        write_list(table, 0, out);
    }
    for (size_t first = count; first < table->cells.count; first += count) {
        if (wrap) {
            write_row(table, first, out);
        } else {
            write_list(table, first, out);
        }
        table->rows_written++;
    }
    forget_rows(table);
}

// The first column is shown even if it must be cut to the screen.
static uint32_t fit_columns(wr_terminal_table *table) {
    const size_t wrap = choose_wrap(table), screen = table->style.width;
    set_widths(table, wrap ? wrap : NARROWEST_WRAP);
    column *columns = table->columns;
    size_t used = columns[0].width = WR_MIN(columns[0].width, screen);
    uint32_t count = 1;
    while (count < table->schema.count && (used += GAP + columns[count].width) <= screen) count++;
    return count;
}

// A cell that is too wide ends with an ellipsis. The row's cells are put together in `scratch`.
static void write_cut_row(wr_terminal_table *table, size_t first, uint32_t count, wr_buffer *out) {
    wr_buffer *cut = &table->scratch;
    cut->size = 0;
    for (uint32_t at = 0; at < count; at++) {
        column *own = &table->columns[at];
        load_cell(table, first + at, own);
        const size_t start = cut->size;
        const bool fits = wr_display_fit(own->rest, SIZE_MAX).width <= own->width;
        const wr_display_span kept = wr_display_fit(own->rest, fits ? SIZE_MAX : own->width - 1);
        if (fits || kept.width < own->width)
            wr_buffer_add(cut, (wr_str){own->rest.data, kept.size});
        if (!fits) wr_buffer_add_text(cut, "…");
        own->rest.size = cut->size - start;
    }
    out->failed |= !wr_buffer_text(cut);
    if (out->failed) return;
    const char *next = cut->data;
    for (column *own = table->columns; own < table->columns + count; next += own++->rest.size)
        own->rest.data = next;
    write_line(table->columns, count, false, out);
}

uint32_t wr_terminal_table_flush_cut(wr_terminal_table *table, wr_buffer *out) {
    const uint32_t count = fit_columns(table);
    for (size_t first = 0; first < table->cells.count; first += table->schema.count) {
        write_cut_row(table, first, count, out);
        if (first == 0) write_rule(table->columns, count, table->style.color, out);
    }
    forget_rows(table);
    return count;
}
