// A failing function returns a status and fills its caller's wr_error. The layer that finds a
// fault says what is wrong and how to fix it; the layer that knows the position adds where.
// Nothing here allocates, so running out of memory can be reported too.
#ifndef WR_ERROR_H
#define WR_ERROR_H

#include "base/text.h"

typedef enum {
    WR_OK,
    WR_BAD_SCRIPT, // the SQL or a setting is wrong, or an input is missing
    WR_BAD_ROW,    // data that cannot be read or computed
    WR_FAILED,     // the system refused something
    WR_NO_MEMORY,
    WR_CANCELLED,
} wr_status;

typedef struct {
    wr_status status;
    const char *code;  // PostgreSQL's SQLSTATE, or NULL if the status tells enough
    wr_str at;         // the part of a script at fault; points into the script's text
    char message[640]; // starts in lower case, has no full stop
    char where[640];   // the place in the data
    char hint[640];    // whole sentences
} wr_error;

#define WR_TRY(call)                                                                               \
    do {                                                                                           \
        wr_status tried_ = (call);                                                                 \
        if (WR_UNLIKELY(tried_ != WR_OK)) return tried_;                                           \
    } while (0)

// Starts a new error, with no place and no hint.
WR_PRINTF(3, 4) void wr_error_set(wr_error *err, wr_status status, const char *format, ...);
WR_PRINTF(2, 3) void wr_error_hint(wr_error *err, const char *format, ...);
WR_PRINTF(2, 3) void wr_error_where(wr_error *err, const char *format, ...);

// Sets the error and yields its status: `return WR_FAIL(err, WR_BAD_ROW, "...");`. A macro, so
// that static analysis sees the value.
#define WR_FAIL(err, status, ...) (wr_error_set((err), (status), __VA_ARGS__), (status))

// The same, with a `code`.
#define WR_FAIL_AS(err, status, sqlstate, ...)                                                     \
    (wr_error_set((err), (status), __VA_ARGS__), (err)->code = (sqlstate), (status))

static inline wr_status wr_error_no_memory(wr_error *err) {
    return WR_FAIL(err, WR_NO_MEMORY, "out of memory");
}

// Sets "cannot <action> '<path>': <the system's reason for `code`>".
void wr_error_system(wr_error *err, wr_status status, int code, const char *action,
                     const char *path);

// Adds "Did you mean ...?" if the suggestion found a name, and says whether it did.
bool wr_error_suggest(wr_error *err, const wr_suggestion *suggestion);

#endif
