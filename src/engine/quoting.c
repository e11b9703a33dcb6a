#include "engine/quoting.h"

#include "format/display.h"
#include "sql/parser.h"

bool wr_sql_can_name(wr_str name) {
    for (size_t at = 0; at < name.size; at++) {
        at += wr_display_safe_prefix((wr_str){name.data + at, name.size - at});
        if (at < name.size && name.data[at] != '\n' && name.data[at] != '\t') return false;
    }
    return name.size > 0;
}

void wr_sql_add_doubling(wr_buffer *out, wr_str text, char quote) {
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == quote) wr_buffer_add_char(out, quote);
        wr_buffer_add_char(out, text.data[at]);
    }
}

static void add_quoted(wr_buffer *out, wr_str text, char quote) {
    wr_buffer_add_char(out, quote);
    wr_sql_add_doubling(out, text, quote);
    wr_buffer_add_char(out, quote);
}

void wr_sql_add_name(wr_buffer *out, wr_str name) {
    if (wr_name_needs_quotes(name)) {
        add_quoted(out, name, '"');
    } else {
        wr_buffer_add(out, name);
    }
}

void wr_sql_add_string(wr_buffer *out, wr_str text) {
    if (wr_display_safe_prefix(text) == text.size) {
        add_quoted(out, text, '\'');
        return;
    }
    wr_buffer doubled = {.budget = out->budget}, escaped = {.budget = out->budget};
    wr_sql_add_doubling(&doubled, text, '\\');
    wr_display_escape(&escaped, wr_buffer_str(&doubled));
    wr_buffer_add_char(out, 'E');
    add_quoted(out, wr_buffer_str(&escaped), '\'');
    out->failed |= doubled.failed || escaped.failed;
    wr_buffer_free(&doubled);
    wr_buffer_free(&escaped);
}
