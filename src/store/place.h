// Where a state folder is, what its files are called, and how their faults are told.
#ifndef WR_PLACE_H
#define WR_PLACE_H

#include "base/error.h"
#include "base/system.h"

#include <errno.h>
#include <limits.h>

// All but the first end in ".weir", so that no file of the user's is taken for a crash's debris.
#define WR_MANIFEST_NAME "checkpoint"
#define WR_NEXT_MANIFEST_NAME "next.weir"
#define WR_LOG_NAME "log-%" PRIu64 ".weir"
#define WR_ANY_LOG_NAME "log-*.weir"

enum { WR_PLACE_NAME_BYTES_MAX = 40 };

typedef struct {
    wr_system *system;
    wr_pool *pool;
    const char *path; // leaves room in PATH_MAX for a name
} wr_place;

typedef struct {
    char text[PATH_MAX];
} wr_place_path;

wr_place_path wr_place_file(const wr_place *place, const char *name);
wr_place_path wr_place_log(const wr_place *place, uint64_t generation);

// Whether the path has one of our names in the folder, or is a link to the manifest or that log.
bool wr_place_has(const wr_place *place, uint64_t generation, const char *path);

// Makes the folder and those above it, if they are missing, to last. Returns 0 or an errno value.
int wr_make_folders(wr_system *system, const char *path);

// Sets "the state in <folder> is damaged: <the file's name> <fault>". The path may be NULL.
WR_PRINTF(4, 5)
void wr_place_set_damaged(const wr_place *place, const char *path, wr_error *err, const char *fault,
                          ...);
#define WR_DAMAGED(...) (wr_place_set_damaged(__VA_ARGS__), WR_FAILED)

// For what a call to the system has returned.
WR_MUST_USE static inline wr_status wr_place_check(int code, const char *action, const char *path,
                                                   wr_error *err) {
    if (!code) return WR_OK;
    wr_error_system(err, WR_FAILED, code, action, path);
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        wr_error_hint(err, "Make room and run again: the job goes on from its last checkpoint.");
    return WR_FAILED;
}

#endif
