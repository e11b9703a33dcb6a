// A disk in memory, behind wr_system, that can fail any call and lose its power.
//
// It promises no more than POSIX does. A file's bytes last once the file has been synced, and a
// name once its folder has. Until then, any of the changes may be lost, whatever their order. As on
// Linux, writes that a failed sync could not save are not saved by a later one either.
#ifndef WR_TESTS_SIMULATED_DISK_H
#define WR_TESTS_SIMULATED_DISK_H

#include "check.h"

#include "base/glob.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum { INODES_MAX = 512, NAMES_MAX = 64, NAME_BYTES = 40, OPEN_MAX = 64, FIRST_FILE = 1000 };
enum { NO_INODE = 0, ROOT_INODE = 1 };

typedef struct {
    char *data;
    size_t size;
} contents;

typedef struct {
    bool is_cut; // to `offset`; else `bytes` were written there
    size_t offset;
    contents bytes;
} file_change;

typedef struct {
    bool is_folder;
    contents seen, synced;
    WR_ARRAY(file_change) unsynced;
} inode;

typedef struct {
    char path[NAME_BYTES];
    int seen, synced; // inodes
} name;

// A renaming has both.
typedef struct {
    int folder;
    int removed, added; // names, or -1
    int inode;
} name_change;

typedef struct {
    inode inodes[INODES_MAX];
    name names[NAMES_MAX];
    int inode_count, name_count;
    WR_ARRAY(name_change) unsynced;
} disk_image;

typedef enum {
    CALL_OPEN,
    CALL_WRITE,
    CALL_SYNC,
    CALL_TRUNCATE,
    CALL_RENAME,
    CALL_REMOVE,
    CALL_MAKE_FOLDER,
    CALL_KINDS
} call_kind;

typedef enum {
    FAULT_FAILS,
    FAULT_TEARS, // a write, of which the first part arrives
    FAULT_KILLS, // tears too, and no later call has any effect
} fault_style;

// Calls for the state folder are counted apart from the rest, since another thread makes them.
typedef struct {
    call_kind call;
    bool in_state;
    int nth; // 0: there is no fault
    fault_style style;
} fault;

static struct {
    pthread_mutex_t lock;
    disk_image image;
    struct {
        int inode;
        bool in_state;
        size_t position;
    } open[OPEN_MAX];
    fault fault;
    int calls[CALL_KINDS][2];
    bool has_struck, is_dead;
    int renames_since_fault;
} disk = {.lock = PTHREAD_MUTEX_INITIALIZER};

// ---- Contents and names

static void resize(contents *file, size_t size) {
    file->data = realloc(file->data, size + 1);
    assert(file->data);
    if (size > file->size) memset(file->data + file->size, 0, size - file->size);
    file->size = size;
}

static contents copy_of(wr_str bytes) {
    contents copy = {0};
    resize(&copy, bytes.size);
    if (bytes.size) memcpy(copy.data, bytes.data, bytes.size);
    return copy;
}

static wr_str text_of(contents file) {
    return (wr_str){file.data, file.size};
}

static void apply(contents *file, const file_change *change) {
    const size_t end = change->offset + change->bytes.size;
    if (change->is_cut || end > file->size) resize(file, end);
    if (change->bytes.size)
        memcpy(file->data + change->offset, change->bytes.data, change->bytes.size);
}

static void note_change(inode *file, file_change change) {
    if (!WR_ARRAY_PUSH(NULL, &file->unsynced, change)) abort();
}

static void change_file(inode *file, file_change change) {
    apply(&file->seen, &change);
    note_change(file, change);
}

static void forget_changes(inode *file) {
    for (size_t i = 0; i < file->unsynced.count; i++) free(file->unsynced.items[i].bytes.data);
    WR_ARRAY_FREE(NULL, &file->unsynced);
}

static int name_of(const char *path, size_t size) {
    disk_image *image = &disk.image;
    while (size && path[size - 1] == '/') size--;
    const wr_str wanted = size ? (wr_str){path, size} : WR_STR(".");
    for (int i = 0; i < image->name_count; i++) {
        if (wr_str_equal(wr_str_of(image->names[i].path), wanted)) return i;
    }
    assert(image->name_count < NAMES_MAX && wanted.size < NAME_BYTES);
    memcpy(image->names[image->name_count].path, wanted.data, wanted.size);
    return image->name_count++;
}

static name *find(const char *path) {
    return &disk.image.names[name_of(path, strlen(path))];
}

static name *folder_of(const name *entry) {
    return &disk.image
                .names[name_of(entry->path, wr_folder_size(entry->path, strlen(entry->path)))];
}

static void change_names(name *removed, name *added, int number) {
    name *names = disk.image.names;
    const name_change change = {folder_of(added ? added : removed)->seen,
                                removed ? (int)(removed - names) : -1,
                                added ? (int)(added - names) : -1, number};
    if (!WR_ARRAY_PUSH(NULL, &disk.image.unsynced, change)) abort();
    if (removed) removed->seen = NO_INODE;
    if (added) added->seen = number;
}

static void save_name_change(const name_change *change) {
    if (change->removed >= 0) disk.image.names[change->removed].synced = NO_INODE;
    if (change->added >= 0) disk.image.names[change->added].synced = change->inode;
}

static int create(name *entry, bool is_folder) {
    if (!folder_of(entry)->seen) return ENOENT;
    assert(disk.image.inode_count < INODES_MAX);
    disk.image.inodes[disk.image.inode_count].is_folder = is_folder;
    change_names(NULL, entry, disk.image.inode_count++);
    return 0;
}

// ---- The calls

static bool is_in_state(const char *path) {
    return wr_str_starts_with(wr_str_of(path), WR_STR("state"));
}

static int *inode_number(int file) {
    if (file < FIRST_FILE || !disk.open[file - FIRST_FILE].inode) abort(); // closed too soon
    return &disk.open[file - FIRST_FILE].inode;
}

static inode *inode_of(int file) {
    return &disk.image.inodes[*inode_number(file)];
}

// Takes the lock, and says whether the call fails.
static bool enter(call_kind call, bool in_state) {
    pthread_mutex_lock(&disk.lock);
    if (disk.is_dead) return true;
    const int nth = ++disk.calls[call][in_state];
    if (call != disk.fault.call || in_state != disk.fault.in_state || nth != disk.fault.nth)
        return false;
    disk.has_struck = true;
    disk.is_dead = disk.fault.style == FAULT_KILLS;
    return true;
}

static bool enter_for(call_kind call, int file) {
    return enter(call, disk.open[file - FIRST_FILE].in_state);
}

static int leave(int code) {
    pthread_mutex_unlock(&disk.lock);
    return code;
}

static int disk_open(wr_system *system, const char *path, wr_open_mode mode, int *file) {
    (void)system;
    if (mode != WR_OPEN_WRITE) pthread_mutex_lock(&disk.lock);
    if (mode == WR_OPEN_WRITE && enter(CALL_OPEN, is_in_state(path))) return leave(ENOSPC);
    name *entry = find(path);
    if (!entry->seen && (mode != WR_OPEN_WRITE || create(entry, false))) return leave(ENOENT);
    int slot = 0;
    while (disk.open[slot].inode) slot++;
    assert(slot + 1 < OPEN_MAX);
    disk.open[slot].inode = entry->seen;
    disk.open[slot].in_state = is_in_state(path);
    disk.open[slot].position = 0;
    *file = FIRST_FILE + slot;
    return leave(0);
}

static int disk_close(wr_system *system, int file) {
    (void)system;
    pthread_mutex_lock(&disk.lock);
    *inode_number(file) = NO_INODE;
    return leave(0);
}

static int disk_write(wr_system *system, int file, wr_str bytes) {
    (void)system;
    const bool fails = enter_for(CALL_WRITE, file);
    size_t *position = &disk.open[file - FIRST_FILE].position;
    if (fails) {
        const bool tears = disk.fault.call == CALL_WRITE && disk.fault.style != FAULT_FAILS;
        bytes.size = tears ? bytes.size / 2 : 0;
        disk.fault.call = CALL_KINDS;
    }
    if (bytes.size) change_file(inode_of(file), (file_change){false, *position, copy_of(bytes)});
    *position += bytes.size;
    return leave(fails ? ENOSPC : 0);
}

static int disk_truncate(wr_system *system, int file, uint64_t size) {
    (void)system;
    if (enter_for(CALL_TRUNCATE, file)) return leave(EIO);
    change_file(inode_of(file), (file_change){.is_cut = true, .offset = size});
    return leave(0);
}

static int disk_seek(wr_system *system, int file, uint64_t offset) {
    (void)system;
    disk.open[file - FIRST_FILE].position = offset;
    return 0;
}

static void sync_names(int folder) {
    size_t kept = 0;
    for (size_t i = 0; i < disk.image.unsynced.count; i++) {
        const name_change change = disk.image.unsynced.items[i];
        if (change.folder == folder) {
            save_name_change(&change);
        } else {
            disk.image.unsynced.items[kept++] = change;
        }
    }
    disk.image.unsynced.count = kept;
}

static int disk_sync(wr_system *system, int file) {
    (void)system;
    const bool fails = enter_for(CALL_SYNC, file);
    inode *own = inode_of(file);
    if (disk.is_dead) return leave(EIO);
    if (!fails) sync_names(*inode_number(file));
    for (size_t i = 0; i < own->unsynced.count; i++) {
        if (!fails || own->unsynced.items[i].is_cut) apply(&own->synced, &own->unsynced.items[i]);
    }
    forget_changes(own);
    return leave(fails ? EIO : 0);
}

static int disk_rename(wr_system *system, const char *from, const char *to) {
    (void)system;
    if (enter(CALL_RENAME, is_in_state(to))) return leave(EIO);
    if (!find(from)->seen) return leave(ENOENT);
    disk.renames_since_fault += disk.has_struck;
    change_names(find(from), find(to), find(from)->seen);
    return leave(0);
}

static int disk_remove(wr_system *system, const char *path) {
    (void)system;
    if (enter(CALL_REMOVE, is_in_state(path))) return leave(EIO);
    if (!find(path)->seen) return leave(ENOENT);
    change_names(find(path), NULL, NO_INODE);
    return leave(0);
}

static int disk_make_folder(wr_system *system, const char *path) {
    (void)system;
    if (enter(CALL_MAKE_FOLDER, is_in_state(path))) return leave(ENOSPC);
    return leave(find(path)->seen ? EEXIST : create(find(path), true));
}

static int disk_describe(wr_system *system, const char *path, int file, wr_file_info *info) {
    (void)system;
    pthread_mutex_lock(&disk.lock);
    if (!path && file < FIRST_FILE) return leave(EBADF);
    const int number = path ? find(path)->seen : *inode_number(file);
    const inode *own = &disk.image.inodes[number];
    if (!number) return leave(ENOENT);
    *info = (wr_file_info){.inode = (uint64_t)number,
                           .born_ns = number,
                           .size = own->seen.size,
                           .regular = !own->is_folder,
                           .directory = own->is_folder};
    return leave(0);
}

static int disk_read(wr_system *system, int file, int64_t offset, char *into, size_t size,
                     size_t *got) {
    (void)system;
    pthread_mutex_lock(&disk.lock);
    const contents seen = inode_of(file)->seen;
    assert(offset >= 0);
    *got = (size_t)offset < seen.size ? WR_MIN(size, seen.size - (size_t)offset) : 0;
    if (*got) memcpy(into, seen.data + offset, *got);
    return leave(0);
}

static int disk_glob(wr_system *system, const char *pattern, wr_arena *arena, wr_paths *paths) {
    (void)system;
    pthread_mutex_lock(&disk.lock);
    for (const name *entry = disk.image.names; entry->path[0]; entry++) {
        if (!entry->seen || fnmatch(pattern, entry->path, FNM_PATHNAME) != 0) continue;
        const char *path = wr_arena_text(arena, wr_str_of(entry->path));
        if (!path || !WR_ARENA_PUSH(arena, paths, path)) return leave(ENOMEM);
    }
    return leave(0);
}

static int disk_read_link(wr_system *system, const char *path, wr_arena *arena,
                          const char **target) {
    (void)system, (void)path, (void)arena, (void)target;
    return EINVAL;
}

static int disk_lock(wr_system *system, int file) {
    (void)system, (void)file;
    return 0;
}

static int64_t stopped_clock_us(wr_system *system) {
    (void)system;
    return INT64_C(1709294400000000);
}

static void disk_wait(wr_system *system, const int *files, bool *ready, size_t count,
                      int64_t timeout_us) {
    (void)system, (void)files, (void)timeout_us;
    for (size_t i = 0; i < count; i++) ready[i] = false;
}

// ---- For tests

static inline wr_system disk_system(void) {
    return (wr_system){.wall_clock_us = stopped_clock_us,
                       .steady_clock_us = stopped_clock_us,
                       .wait = disk_wait,
                       .open = disk_open,
                       .close = disk_close,
                       .remove = disk_remove,
                       .remove_folder = disk_remove,
                       .truncate = disk_truncate,
                       .seek = disk_seek,
                       .rename = disk_rename,
                       .make_folder = disk_make_folder,
                       .sync = disk_sync,
                       .lock = disk_lock,
                       .describe = disk_describe,
                       .read_link = disk_read_link,
                       .glob = disk_glob,
                       .read = disk_read,
                       .write = disk_write};
}

// For the next run. The last one has closed its files.
static inline void disk_plan(fault planned) {
    for (int slot = 0; slot < OPEN_MAX; slot++) assert_int_equal(disk.open[slot].inode, NO_INODE);
    memset(disk.calls, 0, sizeof disk.calls);
    disk.fault = planned;
    disk.has_struck = disk.is_dead = false;
    disk.renames_since_fault = 0;
}

static inline uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

static void keep_some_changes(inode *file, uint64_t *random) {
    for (size_t i = 0; i < file->unsynced.count; i++) {
        file_change change = file->unsynced.items[i];
        if (next_random(random) % 4 == 0) change.bytes.size /= 2;
        if (next_random(random) % 2) apply(&file->synced, &change);
    }
}

// With the seed 0, all that was not synced is lost; with another, about half of it.
static inline void disk_lose_power(uint64_t seed) {
    disk_image *image = &disk.image;
    uint64_t random = seed;
    for (inode *file = image->inodes; file < image->inodes + image->inode_count; file++) {
        if (seed) keep_some_changes(file, &random);
        forget_changes(file);
        free(file->seen.data);
        file->seen = copy_of(text_of(file->synced));
    }
    for (size_t i = 0; seed && i < image->unsynced.count; i++) {
        if (next_random(&random) % 2) save_name_change(&image->unsynced.items[i]);
    }
    image->unsynced.count = 0;
    for (name *entry = image->names; entry->path[0]; entry++) {
        if (!folder_of(entry)->synced) entry->synced = NO_INODE;
        entry->seen = entry->synced;
    }
}

static inline void image_free(disk_image *image) {
    for (inode *file = image->inodes; file < image->inodes + image->inode_count; file++) {
        forget_changes(file);
        free(file->seen.data);
        free(file->synced.data);
    }
    WR_ARRAY_FREE(NULL, &image->unsynced);
    memset(image, 0, sizeof *image);
}

static inline void image_copy(disk_image *to, const disk_image *from) {
    image_free(to);
    memcpy(to->names, from->names, sizeof to->names);
    to->name_count = from->name_count;
    to->inode_count = from->inode_count;
    for (int i = 0; i < from->inode_count; i++) {
        const inode *file = &from->inodes[i];
        to->inodes[i] = (inode){.is_folder = file->is_folder,
                                .seen = copy_of(text_of(file->seen)),
                                .synced = copy_of(text_of(file->synced))};
        for (size_t j = 0; j < file->unsynced.count; j++) {
            file_change change = file->unsynced.items[j];
            change.bytes = copy_of(text_of(change.bytes));
            note_change(&to->inodes[i], change);
        }
    }
    for (size_t i = 0; i < from->unsynced.count; i++)
        assert_true(WR_ARRAY_PUSH(NULL, &to->unsynced, from->unsynced.items[i]));
}

// Leaves just the folders "." and "out".
static inline void disk_format(void) {
    image_free(&disk.image);
    disk.image.inode_count = ROOT_INODE + 1;
    disk.image.inodes[ROOT_INODE].is_folder = true;
    find(".")->seen = find(".")->synced = ROOT_INODE;
    assert_ok(create(find("out"), true));
    sync_names(ROOT_INODE);
}

// A file in ".", which is synced.
static inline void disk_put(const char *path, wr_str text) {
    assert_ok(create(find(path), false));
    disk.image.inodes[find(path)->seen] = (inode){.seen = copy_of(text), .synced = copy_of(text)};
    sync_names(ROOT_INODE);
}

// Its `data` is NULL if there is no such file.
static inline wr_str disk_get(const char *path) {
    const contents file = disk.image.inodes[find(path)->seen].seen;
    return !find(path)->seen ? (wr_str){0} : file.size ? text_of(file) : WR_STR("");
}

#endif
