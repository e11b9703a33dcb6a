// The real disk's globs: the shell's patterns and braces, and `**` for folders at any depth.
#ifndef WR_GLOB_H
#define WR_GLOB_H

#include "base/system.h"

// Lists each match once, in byte order. Returns 0 or an errno value.
int wr_glob(const char *pattern, wr_arena *arena, wr_paths *paths);

// How much of a pattern comes before its first wildcard or brace.
static inline size_t wr_glob_plain_size(const char *pattern) {
    return strcspn(pattern, "*?[{");
}

// How much of a path's first `size` bytes names a folder, with its last slash.
static inline size_t wr_folder_size(const char *path, size_t size) {
    while (size && path[size - 1] != '/') size--;
    return size;
}

// The pattern that matches just `path`, then `joint`, then the pattern `rest`; or NULL.
WR_MUST_USE const char *wr_glob_after(const char *path, const char *joint, const char *rest,
                                      wr_arena *arena);

#endif
