#include "store/place.h"

#include "base/glob.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

wr_place_path wr_place_file(const wr_place *place, const char *name) {
    const size_t size = strlen(place->path);
    const bool has_slash = size && place->path[size - 1] == '/';
    wr_place_path path;
    (void)snprintf(path.text, sizeof path.text, "%s%s%s", place->path, has_slash ? "" : "/", name);
    return path;
}

wr_place_path wr_place_log(const wr_place *place, uint64_t generation) {
    char name[WR_PLACE_NAME_BYTES_MAX];
    (void)snprintf(name, sizeof name, WR_LOG_NAME, generation);
    return wr_place_file(place, name);
}

static bool are_one_file(wr_system *system, const char *path, const char *other) {
    wr_file_info a, b;
    return !system->describe(system, path, -1, &a) && !system->describe(system, other, -1, &b) &&
           wr_same_file(&a, &b);
}

bool wr_place_has(const wr_place *place, uint64_t generation, const char *path) {
    if (are_one_file(place->system, path, wr_place_file(place, WR_MANIFEST_NAME).text) ||
        are_one_file(place->system, path, wr_place_log(place, generation).text))
        return true;
    const size_t size = wr_folder_size(path, strlen(path));
    const char *name = path + size;
    if (strcmp(name, WR_MANIFEST_NAME) != 0 && strcmp(name, WR_NEXT_MANIFEST_NAME) != 0 &&
        fnmatch(WR_ANY_LOG_NAME, name, 0) != 0)
        return false;
    wr_place_path parent;
    (void)snprintf(parent.text, sizeof parent.text, "%.*s", (int)size, path);
    return are_one_file(place->system, size ? parent.text : ".", place->path);
}

void wr_place_set_damaged(const wr_place *place, const char *path, wr_error *err, const char *fault,
                          ...) {
    char text[sizeof err->message];
    va_list arguments;
    va_start(arguments, fault);
    (void)vsnprintf(text, sizeof text, fault, arguments);
    va_end(arguments);
    const char *name = path ? path + wr_folder_size(path, strlen(path)) : "";
    wr_error_set(err, WR_FAILED, "the state in %s is damaged: %s%s%s",
                 wr_quote(wr_str_of(place->path)).text, path ? wr_quote(wr_str_of(name)).text : "",
                 path ? " " : "", text);
    wr_error_hint(err, "Restore the folder from a copy, or name another to start the job afresh.");
}

// Makes the folder that the path's first `size` bytes name, and those above it.
static int make_folders(wr_system *system, char *path, size_t size) {
    while (size > 1 && path[size - 1] == '/') size--;
    const char after = path[size];
    path[size] = '\0';
    int code = system->make_folder(system, path);
    const size_t parent = wr_folder_size(path, size);
    if (code == ENOENT && parent && parent < size) {
        code = make_folders(system, path, parent);
        if (!code) code = system->make_folder(system, path);
    }
    if (!code) code = wr_sync_parent(system, path);
    path[size] = after;
    return code == EEXIST ? 0 : code;
}

int wr_make_folders(wr_system *system, const char *path) {
    wr_place_path copy;
    const size_t size = strlen(path);
    if (size >= sizeof copy.text) return ENAMETOOLONG;
    memcpy(copy.text, path, size + 1);
    return make_folders(system, copy.text, size);
}
