// What the parts of detection share. Each takes a dialect whose `table` is set, and completes it.
#ifndef WR_DIALECT_PARTS_H
#define WR_DIALECT_PARTS_H

#include "format/dialect.h"

// With its line feed, if it has one.
static inline wr_str wr_first_line(wr_str text) {
    const char *line_feed = text.size ? memchr(text.data, '\n', text.size) : NULL;
    return line_feed ? (wr_str){text.data, (size_t)(line_feed + 1 - text.data)} : text;
}

static inline wr_str wr_take_line(wr_str *text) {
    const wr_str line = wr_first_line(*text);
    *text = (wr_str){line.data + line.size, text->size - line.size};
    return line;
}

static inline bool wr_line_is_whole(wr_str line) {
    return line.size && line.data[line.size - 1] == '\n';
}

// ---- dialect_json.c

// `content` is trimmed, and not empty.
bool wr_json_is_likely(const wr_format_options *options, wr_str content, wr_schema expected);

WR_MUST_USE wr_status wr_json_detect(const wr_reading *reading, const wr_sample *sample,
                                     wr_schema expected, wr_arena *arena, wr_dialect *dialect,
                                     wr_error *err);

// ---- dialect_lines.c

// Sets the format, if the content or the name is that of a log.
bool wr_log_recognise(const wr_reading *reading, const wr_sample *sample, wr_schema expected,
                      wr_dialect *dialect);

WR_MUST_USE wr_status wr_lines_detect(const wr_sample *sample, wr_arena *arena, wr_dialect *dialect,
                                      wr_error *err);

// ---- dialect_tsv.c

wr_quoting wr_tsv_quoting(const wr_sample *sample, wr_str table);

// Refuses a file that is named as TSV, and seems to have another separator.
WR_MUST_USE wr_status wr_tsv_check_name(const wr_reading *reading, const wr_dialect *dialect,
                                        wr_error *err);

#endif
