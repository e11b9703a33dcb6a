// The clock and the disk. The engine reaches them only through this table, so tests can run
// time-outs and failing writes on a simulation. Calls that can fail return 0 or an errno value.
#ifndef WR_SYSTEM_H
#define WR_SYSTEM_H

#include "base/arena.h"

typedef struct {
    uint64_t device, inode;
    int64_t born_ns; // tells a file from a later one with its inode; 0 where it is not kept
    int64_t modified_ns;
    int64_t changed_ns; // in any way; unlike the last, a program cannot set it back
    uint64_t size;
    uint64_t position; // of an open regular file
    bool regular, directory, pipe;
    bool deleted; // of an open file
} wr_file_info;

static inline bool wr_same_file(const wr_file_info *a, const wr_file_info *b) {
    return a->device == b->device && a->inode == b->inode;
}

typedef enum {
    WR_OPEN_READ,
    WR_OPEN_WRITE,  // creates the file, or leaves its contents; ENXIO if no one reads a named pipe
    WR_OPEN_FOLDER, // to sync or lock it
} wr_open_mode;

typedef WR_ARRAY(const char *) wr_paths;

typedef enum {
    WR_CHANGE_WRITTEN, // the watched file was
    WR_CHANGE_ADDED,   // this and the next three: `name` in the watched folder
    WR_CHANGE_REMOVED,
    WR_CHANGE_RENAMED_FROM,
    WR_CHANGE_RENAMED_TO, // is missing if the file went to a folder that is not watched
    WR_CHANGE_WATCH_ENDED,
    WR_CHANGES_LOST, // too many were waiting
} wr_change_kind;

typedef struct {
    wr_change_kind kind;
    int watch;
    uint32_t rename; // the same in both halves of one
    const char *name;
} wr_change;

typedef void wr_on_change(void *context, const wr_change *change);

enum { WR_WAIT_FILES_MAX = 256 };

typedef struct wr_system wr_system;
struct wr_system {
    int64_t (*wall_clock_us)(wr_system *system);
    int64_t (*steady_clock_us)(wr_system *system);

    // Sleeps until a file can be read or the time is up (-1: never); sets ready[i] for each.
    // May return early.
    void (*wait)(wr_system *system, const int *files, bool *ready, size_t count,
                 int64_t timeout_us);

    int (*open)(wr_system *system, const char *path, wr_open_mode mode, int *file);
    int (*close)(wr_system *system, int file);
    int (*remove)(wr_system *system, const char *path);
    int (*remove_folder)(wr_system *system, const char *path); // if it is empty
    int (*truncate)(wr_system *system, int file, uint64_t size);
    int (*seek)(wr_system *system, int file, uint64_t offset);          // for the next write
    int (*rename)(wr_system *system, const char *from, const char *to); // replaces, at one stroke
    int (*make_folder)(wr_system *system, const char *path);

    // Makes a file's bytes, or the names in a folder, outlast a loss of power.
    int (*sync)(wr_system *system, int file);

    // Holds until the file is closed or the process ends. EAGAIN if another does.
    int (*lock)(wr_system *system, int file);

    // Describes `path`, or if that is NULL, `file`.
    int (*describe)(wr_system *system, const char *path, int file, wr_file_info *info);

    // Sets *target to what a symbolic link holds. EINVAL if the path is not one.
    int (*read_link)(wr_system *system, const char *path, wr_arena *arena, const char **target);

    // Fills an empty list with the paths that match, in byte order, allocating from `arena`.
    int (*glob)(wr_system *system, const char *pattern, wr_arena *arena, wr_paths *paths);

    // With an offset, fills the buffer unless the file ends. With -1, takes what has arrived.
    // *got is 0 only at the end; EAGAIN means that nothing had.
    int (*read)(wr_system *system, int file, int64_t offset, char *into, size_t size, size_t *got);

    // Writes all of it. A closed pipe gives EPIPE, never a signal.
    int (*write)(wr_system *system, int file, wr_str bytes);
    const int *give_up; // or NULL. Once this file can be read, a write that must wait is ECANCELED

    // Asks that a pipe hold this much, so that rounds can grow under load. May do nothing.
    void (*widen_pipe)(wr_system *system, int file, size_t size);

    // A watcher is a file that can be read while changes wait in it. Not every file system
    // reports them. Watching one file or folder twice gives the same watch.
    int (*open_watcher)(wr_system *system, int *watcher);
    int (*watch)(wr_system *system, int watcher, const char *path, bool is_folder, int *watch);
    void (*unwatch)(wr_system *system, int watcher, int watch);
    void (*take_changes)(wr_system *system, int watcher, wr_on_change *take, void *context);
};

wr_system wr_system_real(void);

// Syncs the folder that holds `path`, so that a new file's name lasts as well as its bytes.
int wr_sync_parent(wr_system *system, const char *path);

#endif
