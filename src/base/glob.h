// The real disk's globs: the shell's patterns and braces, and `**` for folders at any depth.
#ifndef WR_GLOB_H
#define WR_GLOB_H

#include "base/system.h"

// Lists each match once, in byte order. Returns 0 or an errno value.
int wr_glob(const char *pattern, wr_arena *arena, wr_paths *paths);

// The pattern that matches just `path`, then `joint`, then the pattern `rest`; or NULL.
WR_MUST_USE const char *wr_glob_after(const char *path, const char *joint, const char *rest,
                                      wr_arena *arena);

#endif
