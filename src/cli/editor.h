// The shell's prompt, on libedit. A statement of many lines is one text with line breaks in it, so
// any of its lines can be edited until it is run, and it comes back from the history whole.
#ifndef WR_CLI_EDITOR_H
#define WR_CLI_EDITOR_H

#include <stdbool.h>
#include <stddef.h>

// Text is UTF-8, and places in it are in bytes.
typedef struct {
    void *context;

    // Whether Enter should hand the text over, or start another line of it.
    bool (*is_finished)(void *context, const char *text);

    // What may replace the text from *start to the cursor, one to a line, for the editor to
    // free(); or NULL.
    char *(*complete)(void *context, const char *text, size_t cursor, size_t *start);
} wr_editor_syntax;

typedef struct wr_editor wr_editor;

// Reads standard input, and draws on `terminal`. NULL on failure.
wr_editor *wr_editor_open(int terminal, wr_editor_syntax syntax);
void wr_editor_close(wr_editor *editor); // accepts NULL

// Lends the next text, which is empty after Ctrl-C. NULL after Ctrl-D or SIGTERM.
const char *wr_editor_read(wr_editor *editor);

#endif
