// What cuts a line into named cells: a user's regular expression, or the ready pattern of a kind
// of log. A pattern never changes, so any thread can use it.
#ifndef WR_PATTERN_H
#define WR_PATTERN_H

#include "base/arena.h"
#include "base/error.h"
#include "data/type.h"

enum { WR_PATTERN_CELLS_MAX = 128 };

typedef struct wr_pattern {
    const char *title; // as in "the line does not match <title>"
    wr_schema fields;  // one for each cell; of the kind WR_NULL where its values must tell

    const struct wr_pattern_code *code; // of a regular expression

    // Of a ready pattern. `split` takes cells that are all absent, and is false for a misfit.
    bool (*split)(wr_str line, wr_str *cells);
    bool has_escapes; // as web servers write them
} wr_pattern;

// The pattern lasts until the arena is cleared. A bad expression is WR_BAD_SCRIPT.
WR_MUST_USE wr_status wr_pattern_compile(wr_str expression, wr_arena *arena, const wr_pattern **out,
                                         wr_error *err);

// One thread's means of matching. Start with {.pattern = pattern}.
typedef struct {
    const wr_pattern *pattern;
    bool is_ascii; // may be set if every line is known to be
    struct wr_match_scratch *scratch;
} wr_matcher;

typedef enum {
    WR_MATCHED,
    WR_UNMATCHED,
    WR_MATCH_NOT_UTF8,
    WR_MATCH_TOO_COSTLY,
    WR_MATCH_NO_MEMORY,
} wr_match;

// Sets all the pattern's cells if the line matches. An absent one has NULL for its `data`.
wr_match wr_matcher_run(wr_matcher *matcher, wr_str line, wr_str *cells);
void wr_matcher_finish(wr_matcher *matcher);

// The same for one line.
wr_match wr_pattern_match(const wr_pattern *pattern, wr_str line, wr_str *cells);

// Says why a line was not matched.
void wr_match_explain(const wr_pattern *pattern, wr_match outcome, wr_str line, wr_error *err);

// ---- pattern_access_log.c and pattern_syslog.c

extern const wr_pattern wr_access_log_pattern, wr_syslog_pattern;

// Writes what a cell of an access log says to `out`, which has room for cell.size bytes. Returns
// the cell itself if that would not be printable text, as with the bytes of a TLS handshake.
wr_str wr_access_log_unescape(wr_str cell, char *out);

// Whether a line that fits the pattern of syslog could hardly be anything else.
bool wr_syslog_is_evident(wr_str line, const wr_str *cells);

#endif
