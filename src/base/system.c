#include "base/system.h"

#include "base/calendar.h"
#include "base/glob.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int64_t clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WR_US_PER_SECOND + now.tv_nsec / 1000;
}

static int64_t wall_clock_us(wr_system *system) {
    (void)system;
    return clock_us(CLOCK_REALTIME);
}

static int64_t steady_clock_us(wr_system *system) {
    (void)system;
    return clock_us(CLOCK_MONOTONIC);
}

static void wait_for_files(wr_system *system, const int *files, bool *ready, size_t count,
                           int64_t timeout_us) {
    (void)system;
    assert(count <= WR_WAIT_FILES_MAX);
    struct pollfd polled[WR_WAIT_FILES_MAX];
    for (size_t i = 0; i < count; i++) polled[i] = (struct pollfd){files[i], POLLIN, 0};
    struct timespec timeout = {timeout_us / WR_US_PER_SECOND, timeout_us % WR_US_PER_SECOND * 1000};
    int found = ppoll(polled, count, timeout_us < 0 ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++) ready[i] = found > 0 && polled[i].revents;
}

static int open_file(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    (void)system;
    // Without O_NONBLOCK, opening a named pipe would wait for its other end, beyond cancelling.
    const int flags = mode == WR_OPEN_WRITE    ? O_WRONLY | O_CREAT
                      : mode == WR_OPEN_FOLDER ? O_RDONLY | O_DIRECTORY
                                               : O_RDONLY;
    *file = open(path, flags | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0666);
    return *file < 0 ? errno : 0;
}

static int close_file(wr_system *system, int file) {
    (void)system;
    return close(file) && errno != EINTR ? errno : 0;
}

static int remove_file(wr_system *system, const char *path) {
    (void)system;
    return unlink(path) ? errno : 0;
}

static int remove_folder(wr_system *system, const char *path) {
    (void)system;
    return rmdir(path) ? errno : 0;
}

static int truncate_file(wr_system *system, int file, uint64_t size) {
    (void)system;
    return ftruncate(file, (off_t)size) ? errno : 0;
}

static int seek_file(wr_system *system, int file, uint64_t offset) {
    (void)system;
    return lseek(file, (off_t)offset, SEEK_SET) < 0 ? errno : 0;
}

static int rename_file(wr_system *system, const char *from, const char *to) {
    (void)system;
    return rename(from, to) ? errno : 0;
}

static int make_folder(wr_system *system, const char *path) {
    (void)system;
    return mkdir(path, 0777) ? errno : 0;
}

// EINVAL comes from what has nothing to sync: a pipe, a device, or on some file systems a folder.
// The times of a file that is being written need not last, and saving them is a second write.
static int sync_file(wr_system *system, int file) {
    (void)system;
    const bool is_written = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
    while (is_written ? fdatasync(file) : fsync(file)) {
        if (errno != EINTR) return errno == EINVAL ? 0 : errno;
    }
    return 0;
}

static int lock_file(wr_system *system, int file) {
    (void)system;
    return flock(file, LOCK_EX | LOCK_NB) ? errno : 0;
}

static int64_t nanoseconds(struct statx_timestamp time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

static int describe_file(wr_system *system, const char *path, int file, wr_file_info *info) {
    (void)system;
    struct statx status;
    if (statx(path ? AT_FDCWD : file, path ? path : "", path ? 0 : AT_EMPTY_PATH,
              STATX_BASIC_STATS | STATX_BTIME, &status))
        return errno;
    *info = (wr_file_info){.device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
                           .inode = status.stx_ino,
                           .modified_ns = nanoseconds(status.stx_mtime),
                           .changed_ns = nanoseconds(status.stx_ctime),
                           .size = status.stx_size,
                           .regular = S_ISREG(status.stx_mode),
                           .directory = S_ISDIR(status.stx_mode),
                           .pipe = S_ISFIFO(status.stx_mode),
                           .deleted = status.stx_nlink == 0};
    if (status.stx_mask & STATX_BTIME) info->born_ns = nanoseconds(status.stx_btime);
    if (!path && info->regular) info->position = (uint64_t)lseek(file, 0, SEEK_CUR);
    return 0;
}

static int read_link(wr_system *system, const char *path, wr_arena *arena, const char **target) {
    (void)system;
    char text[PATH_MAX];
    const ssize_t size = readlink(path, text, sizeof text);
    if (size < 0) return errno;
    *target = wr_arena_text(arena, (wr_str){text, (size_t)size});
    return *target ? 0 : ENOMEM;
}

static int glob_files(wr_system *system, const char *pattern, wr_arena *arena, wr_paths *paths) {
    (void)system;
    return wr_glob(pattern, arena, paths);
}

static int read_file(wr_system *system, int file, int64_t offset, char *into, size_t size,
                     size_t *got) {
    (void)system;
    *got = 0;
    while (*got < size) {
        ssize_t count = offset < 0 ? read(file, into, size)
                                   : pread(file, into + *got, size - *got, offset + (off_t)*got);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return errno;
        *got += (size_t)count;
        if (count == 0 || offset < 0) break;
    }
    return 0;
}

static int write_all(int file, wr_str bytes, const int *give_up) {
    while (bytes.size) {
        ssize_t count = write(file, bytes.data, bytes.size);
        if (count >= 0) {
            bytes.data += count;
            bytes.size -= (size_t)count;
        } else if (errno == EAGAIN) {
            struct pollfd polled[] = {{file, POLLOUT, 0}, {give_up ? *give_up : -1, POLLIN, 0}};
            if (poll(polled, WR_COUNT(polled), -1) > 0 && !polled[0].revents) return ECANCELED;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

// The host program's handling of signals is not ours to change, so the two that a write can
// raise are blocked around it and taken back.
static int write_file(wr_system *system, int file, wr_str bytes) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int code = write_all(file, bytes, system->give_up);
    if (code == EPIPE || code == EFBIG) sigtimedwait(&blocked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static void widen_pipe(wr_system *system, int file, size_t size) {
    (void)system;
    (void)fcntl(file, F_SETPIPE_SZ, (int)size);
}

static int open_watcher(wr_system *system, int *watcher) {
    (void)system;
    *watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return *watcher < 0 ? errno : 0;
}

static int add_watch(wr_system *system, int watcher, const char *path, bool is_folder, int *watch) {
    (void)system;
    // Without IN_MASK_ADD, watching it again blanks its watch for a moment, and changes go unseen.
    const uint32_t changes = is_folder ? IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR : IN_MODIFY;
    *watch = inotify_add_watch(watcher, path, changes | IN_MASK_ADD);
    return *watch < 0 ? errno : 0;
}

static void remove_watch(wr_system *system, int watcher, int watch) {
    (void)system;
    (void)inotify_rm_watch(watcher, watch);
}

static wr_change_kind kind_of_change(uint32_t mask) {
    return mask & IN_MODIFY       ? WR_CHANGE_WRITTEN
           : mask & IN_CREATE     ? WR_CHANGE_ADDED
           : mask & IN_DELETE     ? WR_CHANGE_REMOVED
           : mask & IN_MOVED_FROM ? WR_CHANGE_RENAMED_FROM
           : mask & IN_MOVED_TO   ? WR_CHANGE_RENAMED_TO
           : mask & IN_Q_OVERFLOW ? WR_CHANGES_LOST
                                  : WR_CHANGE_WATCH_ENDED;
}

// Stops once a read has room to spare, or a busy writer could keep it here for ever.
static void take_changes(wr_system *system, int watcher, wr_on_change *take, void *context) {
    (void)system;
    _Alignas(struct inotify_event) char events[8192];
    const ssize_t longest = sizeof(struct inotify_event) + NAME_MAX + 1;
    for (ssize_t size = sizeof events; size + longest > (ssize_t)sizeof events;) {
        size = read(watcher, events, sizeof events);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const struct inotify_event *)(events + at);
            take(context, &(wr_change){kind_of_change(event->mask), event->wd, event->cookie,
                                       event->len ? event->name : ""});
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

wr_system wr_system_real(void) {
    return (wr_system){.wall_clock_us = wall_clock_us,
                       .steady_clock_us = steady_clock_us,
                       .wait = wait_for_files,
                       .open = open_file,
                       .close = close_file,
                       .remove = remove_file,
                       .remove_folder = remove_folder,
                       .truncate = truncate_file,
                       .seek = seek_file,
                       .rename = rename_file,
                       .make_folder = make_folder,
                       .sync = sync_file,
                       .lock = lock_file,
                       .describe = describe_file,
                       .read_link = read_link,
                       .glob = glob_files,
                       .read = read_file,
                       .write = write_file,
                       .widen_pipe = widen_pipe,
                       .open_watcher = open_watcher,
                       .watch = add_watch,
                       .unwatch = remove_watch,
                       .take_changes = take_changes};
}

int wr_sync_parent(wr_system *system, const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') size--;
    size = wr_folder_size(path, size);
    char parent[PATH_MAX];
    if (size >= sizeof parent) return ENAMETOOLONG;
    (void)snprintf(parent, sizeof parent, "%.*s", (int)size, path);
    int folder;
    int code = system->open(system, size ? parent : ".", WR_OPEN_FOLDER, &folder);
    if (code) return code == EACCES ? 0 : code; // one may be let write where one may not read
    code = system->sync(system, folder);
    (void)system->close(system, folder);
    return code;
}
