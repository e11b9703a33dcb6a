// Where the rows of a freshly read batch came from, and what was wrong with them. It follows
// the rows as far as the first stateful operator, so that a refusal can name the file and line
// and show the whole record, including columns that no query reads.
#ifndef WR_ORIGIN_H
#define WR_ORIGIN_H

#include "base/arena.h"

typedef enum {
    WR_REASON_LATE,
    WR_REASON_NO_TIME,
    WR_REASON_FUTURE,
    WR_REASON_MALFORMED,
    WR_REASON_ERROR,
    WR_REASON_COUNT,
} wr_reason;

typedef struct {
    uint32_t row;
    uint32_t column; // whose value is bad, and now NULL; WR_NONE if the whole record is broken
    wr_reason reason;
    const char *message;
    const char *hint; // or NULL
} wr_fault;

typedef struct {
    // Row r is text[starts[r] .. starts[r + 1]), which may end in line breaks and blank lines.
    // NULL for rows that were never text.
    const char *text;
    const uint32_t *starts;

    // Row r starts on line first_line + lines[r]. A reader counts from the start of its chunk;
    // the runtime sets first_line once the chunks before have been counted.
    const uint32_t *lines;
    uint64_t first_line;

    WR_ARRAY(wr_fault) faults; // in any order; lives in the batch's arena

    // In order, and in the same arena: see format/punctuation_lines.h.
    struct {
        struct wr_punctuation_line *items;
        size_t count, capacity;
    } punctuations;

    // The first key or header that inference did not see, although all that it saw is read: its
    // values are being left out. `data` is NULL if there is none.
    wr_str unread_name;

    // Of rows that were stored: when each arrived, or else NULL; and the first one's row_seq().
    const int64_t *arrivals;
    uint64_t first_seq;

    // The runtime sets these, and only it looks inside.
    const struct wr_partition *partition;
    const struct wr_segment *segment; // NULL for rows that were never text
    const struct wr_marks *marks;
} wr_origin;

static inline void wr_origin_drop_faults_from(wr_origin *origin, uint32_t row) {
    size_t kept = 0;
    for (size_t i = 0; i < origin->faults.count; i++) {
        if (origin->faults.items[i].row < row)
            origin->faults.items[kept++] = origin->faults.items[i];
    }
    origin->faults.count = kept;
}

#endif
