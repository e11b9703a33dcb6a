// TelegraphCQ's loop: [FOR t FROM a TO b STEP d WINDOW (lo, hi)].
#ifndef WR_BIND_LOOP_H
#define WR_BIND_LOOP_H

#include "plan/binder.h"

// Sets the shape of a window that has its time. `scope` is for constants.
WR_MUST_USE bool wr_bind_loop(wr_scope scope, const wr_ast_window *ast, wr_window *window);

// If the window is a loop with ST, adds the node that finds it among the rows. `as_named` are
// those before the bracket added to them.
WR_MUST_USE bool wr_find_loop_start(wr_planner *p, wr_window *window, const wr_rel *as_named,
                                    wr_rel **rows);

// Whether two loops that are written alike have one ST, or none.
bool wr_loops_start_together(const wr_window *a, const wr_window *b);

#endif
