// The names that rotation gives to app.log: app.log.1, app.log-20240301.gz, app.2024-03-01.log.
#ifndef WR_ROTATION_H
#define WR_ROTATION_H

#include "base/text.h"

typedef enum {
    WR_STAMP_COUNTER, // which may count up or down
    WR_STAMP_TIME,    // that starts with its year, or counts from the epoch
    WR_STAMP_OTHER,   // says nothing of the order
} wr_stamp_kind;

typedef struct {
    wr_str stamp; // what was put into the name, after the separator
    wr_stamp_kind kind;
    uint32_t count; // of a counter
    uint32_t digits;
    bool is_before_extension;
} wr_rotation;

// Whether `path` is such a name for `original`. *out borrows from `path`.
bool wr_rotation_of(const char *path, const char *original, wr_rotation *out);

// worker-2.log is more likely the neighbour of worker.log than its past. A date has more digits.
static inline bool wr_may_be_neighbour(const wr_rotation *name) {
    return name->is_before_extension && name->digits < sizeof "240301" - 1;
}

// Orders stamps by the numbers in them.
int wr_rotation_compare(const wr_rotation *a, const wr_rotation *b);

// The path less an extension such as .gz.
wr_str wr_without_archive_extension(const char *path);

static inline bool wr_is_named_as_archive(const char *path) {
    return path[wr_without_archive_extension(path).size] != '\0';
}

// Less one more. Each name that rotation gives starts so.
wr_str wr_without_extension(const char *path);

// The path up to the first dot within its file's name, which any number of rotations leave alone.
wr_str wr_path_stem(const char *path);

#endif
