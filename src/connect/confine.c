#include "connect/confine.h"

#include "base/glob.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { SECRET_BYTES_MAX = 64 * 1024 };

#define NOT_ALLOWED "42501"

// Resolves as much of the path as exists. A link to nothing could be made to lead anywhere.
static bool resolve(const char *path, char *real) {
    char rest[PATH_MAX];
    size_t size = strlen(path);
    if (size >= sizeof rest) return false;
    memcpy(rest, path, size + 1);
    while (!realpath(size ? rest : ".", real)) {
        struct stat status;
        if (!size || (errno != ENOENT && errno != ENOTDIR) || lstat(rest, &status) == 0)
            return false;
        size = wr_folder_size(rest, size);
        while (size > 1 && rest[size - 1] == '/') size--;
        rest[size] = '\0';
    }
    return true;
}

bool wr_path_is_within(const char *folder, const char *path) {
    char root[PATH_MAX], real[PATH_MAX];
    if (!realpath(folder, root) || !resolve(path, real)) return false;
    const size_t size = root[1] ? strlen(root) : 0;
    return strncmp(real, root, size) == 0 && (real[size] == '/' || real[size] == '\0');
}

wr_status wr_refuse_outside(wr_str written, wr_error *err) {
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, NOT_ALLOWED,
                     "%s leads outside the folder that the server's clients may use",
                     wr_quote(written).text);
    wr_error_hint(err, "Write a path relative to the folder of --files, with no '..', braces or "
                       "backslashes, and no link that leaves it.");
    return WR_BAD_SCRIPT;
}

// Braces and escapes could spell ".." in too many ways.
static bool may_climb(char *path) {
    bool climbs = strpbrk(path, "{\\") != NULL;
    char *place;
    for (char *name = strtok_r(path, "/", &place); name; name = strtok_r(NULL, "/", &place))
        climbs |= fnmatch(name, "..", FNM_PERIOD) == 0;
    return climbs;
}

wr_status wr_confine_path(const char *folder, wr_str written, wr_arena *arena, const char **out,
                          wr_error *err) {
    if (wr_str_equal(written, WR_STR("-")))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, NOT_ALLOWED,
                          "a client cannot use the server's standard input or output");
    if (!folder) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, NOT_ALLOWED, "this server's clients may use no files");
        wr_error_hint(err, "Start it with --files DIR, or send the rows with COPY or HTTP.");
        return WR_BAD_SCRIPT;
    }
    if (written.size == 0 || written.size >= PATH_MAX || memchr(written.data, '\0', written.size))
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not a path", wr_quote(written).text);
    char *names = wr_arena_printf(arena, "%.*s", (int)written.size, written.data);
    const bool is_whole = written.data[0] == '/';
    *out =
        names ? wr_arena_printf(arena, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", names)
              : NULL;
    if (!*out) return wr_error_no_memory(err);
    return !may_climb(names) && wr_path_is_within(folder, *out) ? WR_OK
                                                                : wr_refuse_outside(written, err);
}

wr_status wr_read_secret(wr_system *system, const char *folder, wr_str name, wr_arena *arena,
                         wr_str *out, wr_error *err) {
    if (!folder) {
        wr_error_set(err, WR_BAD_SCRIPT, "there is no folder of secrets");
        wr_error_hint(err, "Name it with --secrets DIR.");
        return WR_BAD_SCRIPT;
    }
    if (name.size == 0 || name.size > NAME_MAX || name.data[0] == '.' ||
        memchr(name.data, '/', name.size))
        return WR_FAIL(err, WR_BAD_SCRIPT, "%s is not the name of a file in the folder of secrets",
                       wr_quote(name).text);
    const char *path = wr_arena_printf(arena, "%s/%.*s", folder, (int)name.size, name.data);
    char *text = wr_arena_alloc(arena, SECRET_BYTES_MAX + 1);
    if (!path || !text) return wr_error_no_memory(err);
    size_t size = 0;
    int file, code = system->open(system, path, WR_OPEN_READ, &file);
    if (!code) {
        code = system->read(system, file, 0, text, SECRET_BYTES_MAX + 1, &size);
        (void)system->close(system, file);
    }
    if (code || size > SECRET_BYTES_MAX) {
        wr_error_system(err, WR_BAD_SCRIPT, code ? code : EFBIG, "read the secret", path);
        return WR_BAD_SCRIPT;
    }
    if (size && text[size - 1] == '\n') size -= 1 + (size > 1 && text[size - 2] == '\r');
    *out = (wr_str){text, size};
    return WR_OK;
}
