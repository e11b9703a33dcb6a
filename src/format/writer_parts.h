// The inside of a writer. writer_options.c makes one, writer.c writes ordinary cells quickly, and
// writer_cell.c writes any cell.
#ifndef WR_WRITER_PARTS_H
#define WR_WRITER_PARTS_H

#include "expr/time_pattern.h"
#include "format/writer.h"

struct wr_writer {
    wr_schema schema;
    const wr_str *leads; // in JSON, before each value: a brace or a comma, the name, a colon
    const bool *unusual; // by column: an option may change how its values look
    bool plain;          // CSV or JSON Lines with no unusual column, which have loops of their own
    bool json, in_array, lines, header, excel;
    bool lone_column; // of CSV, which shows a reader no separator but those in its text
    char delimiter, decimal;
    wr_str null;
    size_t row_room;

    const wr_time_pattern *time_pattern; // or NULL
    int64_t epoch_unit_ns;               // or 0
    const wr_zone *time_zone;
    bool shows_offset;
};

// Appends a value that is not NULL.
void wr_writer_cell(const wr_writer *writer, const wr_value *value, wr_buffer *out);

// Appends a DATE or a TIMESTAMP as a JSON value, whatever the writer's format.
void wr_writer_json_time(const wr_writer *writer, const wr_value *value, wr_buffer *out);

// Appends a name and a colon, in a spelling that never marks a punctuation.
void wr_writer_json_key(wr_str name, wr_buffer *out);

// Whether a cell needs quotes, whatever the bytes in it: it would read back as another, or
// might start a punctuation.
static inline bool wr_writer_is_mistakable(const wr_writer *writer, wr_str text) {
    if (text.size == 0) return true;
    const char first = text.data[0], last = text.data[text.size - 1];
    return first == ' ' || first == '\t' || last == ' ' || last == '\t' ||
           wr_str_equal(text, writer->null) ||
           (first == '#' && wr_str_starts_with(text, WR_STR("#punctuation")));
}

#endif
