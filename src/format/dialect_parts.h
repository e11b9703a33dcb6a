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

// Sets the format, if the content or the name is that of a log. Fails if it may as well be a CSV.
WR_MUST_USE wr_status wr_log_recognise(const wr_reading *reading, const wr_sample *sample,
                                       wr_schema expected, wr_dialect *dialect, wr_error *err);

WR_MUST_USE wr_status wr_lines_detect(const wr_sample *sample, wr_arena *arena, wr_dialect *dialect,
                                      wr_error *err);

// ---- dialect_plain_log.c

typedef enum {
    WR_NO_PLAIN_LOG,
    WR_PERHAPS_PLAIN_LOG, // only its first line is like one
    WR_PLAIN_LOG_OR_ROWS, // its lines are also cut alike, as by a CSV with no header
    WR_PLAIN_LOG,
} wr_plain_log;

wr_plain_log wr_plain_log_weigh(wr_str text, bool at_end);
WR_MUST_USE wr_status wr_plain_log_refuse(const wr_reading *reading, const wr_dialect *dialect,
                                          wr_error *err);

// Whether a first line is unlike most headers.
bool wr_may_be_free_text(wr_str line);

// ---- dialect_tsv.c

typedef struct {
    wr_quoting quoting;
    wr_str doubtful; // if nothing settles that: the first record that has two readings
} wr_tsv_quotes;

wr_tsv_quotes wr_tsv_weigh_quotes(const wr_sample *sample, wr_str table);
WR_MUST_USE wr_status wr_tsv_refuse_doubt(const wr_reading *reading, const wr_dialect *dialect,
                                          wr_str record, wr_error *err);

// Refuses a file that is named as TSV, and seems to have another separator.
WR_MUST_USE wr_status wr_tsv_check_name(const wr_reading *reading, const wr_dialect *dialect,
                                        wr_error *err);

#endif
