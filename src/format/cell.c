// The cells of a record, and what they say.
#include "format/debezium.h"
#include "format/logfmt.h"
#include "format/record.h"

static wr_str object_of(const wr_syntax *syntax, wr_str json) {
    if (!syntax->is_debezium) return json;
    const wr_debezium_event event = wr_debezium_event_of(json);
    return wr_debezium_row(&event);
}

wr_cell_cursor wr_cells_open(const wr_syntax *syntax, const wr_record *record) {
    const wr_str text = record->text;
    wr_cell_cursor cursor; // `matched` is large, and seldom used
    cursor.syntax = syntax;
    cursor.index = WR_NONE;
    cursor.is_missing = false;
    cursor.key = cursor.cell = WR_STR("");
    cursor.rest = wr_syntax_is_json(syntax)
                      ? wr_json_open(object_of(syntax, wr_str_trim(text)))
                      : (wr_json_cursor){text.data, text.data + text.size, false};
    cursor.matched[0] = text;
    cursor.lacks_memory = syntax->pattern && wr_pattern_match(syntax->pattern, text,
                                                              cursor.matched) == WR_MATCH_NO_MEMORY;
    return cursor;
}

static bool next_csv_cell(wr_cell_cursor *cursor) {
    if (!cursor->rest.at) return false;
    cursor->cell = wr_csv_cell_at(cursor->syntax, cursor->rest.at, cursor->rest.end);
    cursor->is_missing = !cursor->cell.size;
    const char *stop = cursor->cell.data + cursor->cell.size;
    cursor->rest.at = stop < cursor->rest.end ? stop + 1 : NULL;
    return true;
}

static bool next_pair(wr_cell_cursor *cursor) {
    wr_str rest = {cursor->rest.at, (size_t)(cursor->rest.end - cursor->rest.at)};
    const char *problem;
    const bool found = wr_logfmt_next(&rest, &cursor->key, &cursor->cell, &problem);
    cursor->rest.at = rest.data;
    cursor->is_missing = !cursor->cell.size;
    return found;
}

static bool next_matched(wr_cell_cursor *cursor) {
    if (cursor->index >= cursor->syntax->cell_count) return false;
    const wr_str cell = cursor->matched[cursor->index];
    cursor->is_missing = !cell.data;
    cursor->cell = cell.data ? cell : WR_STR("");
    return true;
}

bool wr_cells_next(wr_cell_cursor *cursor) {
    cursor->index++;
    switch (cursor->syntax->format) {
    case WR_FORMAT_CSV: return next_csv_cell(cursor);
    case WR_FORMAT_LOGFMT: return next_pair(cursor);
    case WR_FORMAT_LINES:
    case WR_FORMAT_REGEX: return next_matched(cursor);
    default: return wr_json_next(&cursor->rest, &cursor->key, &cursor->cell);
    }
}

bool wr_cell_is_well_quoted(wr_str cell) {
    size_t at = 1;
    for (; at + 1 < cell.size; at++) {
        if (cell.data[at] == '"' && cell.data[++at] != '"') return false;
    }
    return at + 1 == cell.size && cell.data[at] == '"';
}

static size_t undouble_quotes(wr_str inside, char *out) {
    size_t size = 0;
    for (size_t at = 0; at < inside.size; at += inside.data[at] == '"' ? 2 : 1)
        out[size++] = inside.data[at];
    return size;
}

wr_str wr_cell_text(const wr_syntax *syntax, wr_str cell, wr_buffer *scratch) {
    const wr_str inside = wr_cell_inside(syntax, cell);
    const bool may_escape =
        syntax->pattern ? syntax->pattern->has_escapes : inside.size < cell.size;
    const char escape = syntax->format == WR_FORMAT_CSV ? '"' : '\\';
    if (!may_escape || !inside.size || !memchr(inside.data, escape, inside.size)) return inside;
    char *out = wr_buffer_reserve(scratch, cell.size);
    if (!out) return WR_STR("");
    switch (syntax->format) {
    case WR_FORMAT_CSV: return (wr_str){out, undouble_quotes(inside, out)};
    case WR_FORMAT_REGEX: return wr_access_log_unescape(cell, out);
    case WR_FORMAT_LOGFMT: return (wr_str){out, wr_logfmt_unquote(cell, out)};
    default: return (wr_str){out, wr_json_unquote(cell, out)};
    }
}

wr_str wr_key_name(const wr_syntax *syntax, wr_str key, wr_buffer *scratch) {
    wr_str name = wr_str_trim(wr_cell_text(syntax, key, scratch));
    return name.size ? name : WR_STR("unnamed");
}
