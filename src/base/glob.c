#include "base/glob.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

// A folder that cannot be listed would otherwise lose its files in silence.
static int stop_at_unreadable(const char *folder, int code) {
    (void)folder;
    return code != ENOENT && code != ENOTDIR;
}

static int add_matches(const char *pattern, wr_arena *arena, wr_paths *paths) {
    if (!pattern) return ENOMEM;
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, stop_at_unreadable, &found);
    int code = result == GLOB_NOSPACE ? ENOMEM : result == GLOB_ABORTED ? EACCES : 0;
    for (size_t i = 0; result == 0 && !code && i < found.gl_pathc; i++) {
        const char *path = wr_arena_text(arena, wr_str_of(found.gl_pathv[i]));
        if (!path || !WR_ARENA_PUSH(arena, paths, path)) code = ENOMEM;
    }
    globfree(&found);
    return code;
}

static const char *find_any_depth(const char *pattern) {
    for (const char *at = pattern; (at = strstr(at, "**")); at++) {
        if ((at == pattern || at[-1] == '/') && (at[2] == '/' || at[2] == '\0')) return at;
    }
    return NULL;
}

const char *wr_glob_after(const char *path, const char *joint, const char *rest, wr_arena *arena) {
    char *escaped = wr_arena_alloc(arena, 2 * strlen(path) + 1), *end = escaped;
    if (!escaped) return NULL;
    for (; *path; path++) {
        if (strchr("*?[]{},\\", *path)) *end++ = '\\';
        *end++ = *path;
    }
    *end = '\0';
    return wr_arena_printf(arena, "%s%s%s", escaped, joint, rest);
}

// As in the shell, `**` does not follow links to folders, so it cannot go round in a circle.
static int expand(const char *pattern, wr_arena *arena, wr_paths *paths) {
    const char *stars = pattern ? find_any_depth(pattern) : NULL;
    if (!stars) return add_matches(pattern, arena, paths);
    const int lead = (int)(stars - pattern);
    wr_paths below = {0};
    int code = expand(wr_arena_printf(arena, "%.*s%s", lead, pattern, stars[2] ? stars + 3 : "*"),
                      arena, paths);
    if (!code) code = add_matches(wr_arena_printf(arena, "%.*s*", lead, pattern), arena, &below);
    for (size_t i = 0; !code && i < below.count; i++) {
        struct stat status;
        if (lstat(below.items[i], &status) == 0 && S_ISDIR(status.st_mode))
            code = expand(wr_glob_after(below.items[i], "/", stars, arena), arena, paths);
    }
    return code;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int wr_glob(const char *pattern, wr_arena *arena, wr_paths *paths) {
    int code = expand(pattern, arena, paths);
    if (code || paths->count == 0) return code;
    qsort((void *)paths->items, paths->count, sizeof(char *), compare_paths);
    size_t kept = 1;
    for (size_t i = 1; i < paths->count; i++) {
        if (strcmp(paths->items[i], paths->items[kept - 1]) != 0)
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
    return 0;
}
