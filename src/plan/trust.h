// What a script may reach. In a database, a client's paths stay in one folder, and it has no
// secrets.
#ifndef WR_TRUST_H
#define WR_TRUST_H

#include "plan/binder.h"

// Turns a client's path into the one that it means, or refuses it. `written` may be NULL.
WR_MUST_USE bool wr_confine(wr_planner *p, const wr_ast_expr *written, wr_str at, wr_str *path);

// The folder that the files of such a path must be in, or NULL for any.
const char *wr_confining_folder(const wr_planner *p, const wr_ast_expr *written);

// The value of an option, with its secret read or its path confined, which `options` then note.
WR_MUST_USE bool wr_bind_option_value(wr_planner *p, const wr_ast_option *option,
                                      wr_connect_options *options, wr_str *out);

#endif
