// What the files that bind a window share.
#ifndef WR_BIND_WINDOW_H
#define WR_BIND_WINDOW_H

#include "plan/binder.h"

typedef struct {
    wr_scope constants;
    const wr_ast_window *ast;
    wr_window *window;
} wr_window_binding;

// The scope for a constant, which messages name as the window was written.
static inline const wr_scope *wr_window_clause(wr_window_binding *w, const char *in_bracket,
                                               const char *in_function) {
    w->constants.clause = w->window->bracket ? in_bracket : in_function;
    return &w->constants;
}

// Finds the window's time column, and gives it the bracket's watermark if there is one.
WR_MUST_USE bool wr_bind_window_time(wr_window_binding *w, wr_from *from);

// For a window that has its time, and that slides or is a session.
WR_MUST_USE bool wr_bind_window_shape(wr_window_binding *w);

#endif
