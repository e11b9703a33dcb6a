// Opening a folder: making it, locking it, and reading its manifest.
#include "base/glob.h"
#include "store/folder_parts.h"

#include <errno.h>

// A process that has just been killed keeps its lock until the kernel has taken it apart.
enum { LOCK_TRIES = 40, LOCK_PAUSE_US = 25000 };

// Above this, a manifest that does not fit in memory is blamed rather than the limit.
enum { MANIFEST_BYTES_PLAUSIBLE = 1 << 30 };

static wr_status make_and_lock(wr_folder *folder, wr_error *err) {
    wr_system *system = folder->place.system;
    const char *path = folder->place.path;
    int file;
    int code = system->open(system, path, WR_OPEN_FOLDER, &file);
    if (code == ENOENT) {
        code = wr_make_folders(system, path);
        WR_TRY(wr_place_check(code, "make the state folder", path, err));
        code = system->open(system, path, WR_OPEN_FOLDER, &file);
    }
    WR_TRY(wr_place_check(code, "open the state folder", path, err));
    folder->file = file;
    for (int tries = 1; (code = system->lock(system, file)) == EAGAIN && tries < LOCK_TRIES;
         tries++)
        system->wait(system, NULL, NULL, 0, LOCK_PAUSE_US);
    // The last run may have died before it synced its rename, and this one will count on that even
    // if it finds nothing to do.
    if (!code) return wr_place_check(system->sync(system, file), "sync", path, err);
    if (code != EAGAIN) return wr_place_check(code, "lock the state folder", path, err);
    wr_error_set(err, WR_FAILED, "the state folder %s is locked: another run is using it",
                 wr_quote(wr_str_of(path)).text);
    wr_error_hint(err, "Wait for that run to end, or give this one a folder of its own.");
    return WR_FAILED;
}

// The magic is read first, since a stranger's file of that name may be of any size.
static wr_status read_manifest_bytes(wr_folder *folder, int file, const char *path, wr_str *out,
                                     wr_error *err) {
    wr_system *system = folder->place.system;
    wr_file_info info;
    WR_TRY(wr_place_check(system->describe(system, NULL, file, &info), "read", path, err));
    if (!info.regular) return WR_DAMAGED(&folder->place, path, err, "is not a file");
    char magic[sizeof(uint64_t)];
    size_t got = 0;
    WR_TRY(wr_place_check(system->read(system, file, 0, magic, sizeof magic, &got), "read", path,
                          err));
    if (!wr_str_starts_with(WR_MANIFEST_MAGIC, (wr_str){magic, got}))
        return WR_DAMAGED(&folder->place, path, err, "does not start as Weir's checkpoints do");
    char *bytes = wr_arena_alloc(&folder->arena, info.size);
    if (!bytes && info.size > MANIFEST_BYTES_PLAUSIBLE)
        return WR_DAMAGED(&folder->place, path, err, "is far too large, at %s",
                          wr_size_name(info.size).text);
    if (!bytes) return wr_error_no_memory(err);
    WR_TRY(
        wr_place_check(system->read(system, file, 0, bytes, info.size, &got), "read", path, err));
    *out = (wr_str){bytes, got};
    return got < sizeof magic ? WR_DAMAGED(&folder->place, path, err, "is cut short") : WR_OK;
}

static wr_status decode_manifest(wr_folder *folder, wr_str bytes, const char *path, wr_error *err) {
    wr_manifest_file *found = &folder->found;
    switch (wr_manifest_decode(bytes, &folder->arena, found)) {
    case WR_MANIFEST_SOUND: return WR_OK;
    case WR_MANIFEST_NO_MEMORY: return wr_error_no_memory(err);
    case WR_MANIFEST_MALFORMED: return WR_DAMAGED(&folder->place, path, err, "is malformed");
    case WR_MANIFEST_BAD_CHECKSUM:
        if (found->format <= WR_STATE_FORMAT)
            return WR_DAMAGED(&folder->place, path, err, "fails its checksum");
        return WR_DAMAGED(&folder->place, path, err,
                          "fails its checksum, and claims the newer format version %" PRIu64,
                          found->format);
    case WR_MANIFEST_NEWER: break;
    }
    wr_error_set(err, WR_FAILED,
                 "the state in %s has format version %" PRIu64
                 ", which is newer than this Weir's version %d",
                 wr_quote(wr_str_of(folder->place.path)).text, found->format, WR_STATE_FORMAT);
    wr_error_hint(err, "It was written by Weir %s. Use that or a later one.",
                  wr_quote(wr_str_of(found->written_by)).text);
    return WR_FAILED;
}

// A folder is claimed with a manifest before its first log is made, so no crash leaves a log alone.
static wr_status refuse_lone_log(wr_folder *folder, const char *path, bool *is_missing,
                                 wr_error *err) {
    wr_system *system = folder->place.system;
    const char *pattern =
        wr_glob_after(wr_place_file(&folder->place, "").text, "", WR_ANY_LOG_NAME, &folder->arena);
    wr_paths logs = {0};
    const int code = pattern ? system->glob(system, pattern, &folder->arena, &logs) : ENOMEM;
    if (code == ENOMEM) return wr_error_no_memory(err);
    WR_TRY(wr_place_check(code, "list", folder->place.path, err));
    *is_missing = logs.count > 0;
    return *is_missing ? WR_DAMAGED(&folder->place, path, err, "is missing") : WR_OK;
}

static wr_status open_files(wr_folder *folder, bool *is_missing, wr_error *err) {
    wr_system *system = folder->place.system;
    const wr_place_path path = wr_place_file(&folder->place, WR_MANIFEST_NAME);
    int file;
    const int code = system->open(system, path.text, WR_OPEN_READ, &file);
    if (code == ENOENT) return refuse_lone_log(folder, path.text, is_missing, err);
    if (code == ENOTDIR)
        return wr_place_check(code, "open the state folder", folder->place.path, err);
    WR_TRY(wr_place_check(code, "open", path.text, err));
    wr_str bytes;
    const wr_status status = read_manifest_bytes(folder, file, path.text, &bytes, err);
    (void)system->close(system, file);
    WR_TRY(status);
    WR_TRY(decode_manifest(folder, bytes, path.text, err));
    folder->is_claimed = true;
    folder->found_bytes = bytes;
    if (!folder->found.log.generation) return WR_OK;
    wr_log_init(&folder->log, &folder->place, folder->found.log);
    return wr_log_open(&folder->log, is_missing, err);
}

// A running job may replace the log between our opening the manifest and that. A file is missing
// for good once it has been so twice for one checkpoint. An open log stays as its manifest says.
static wr_status find_checkpoint(wr_folder *folder, wr_error *err) {
    for (uint64_t tried = UINT64_MAX;; tried = folder->found.manifest.number) {
        bool is_missing = false;
        const wr_status status = open_files(folder, &is_missing, err);
        if (!is_missing || folder->found.manifest.number == tried) return status;
    }
}

static wr_status open_folder(wr_folder *folder, const char *path, wr_folder_mode mode,
                             wr_error *err) {
    const size_t size = strlen(path);
    const int code = !size ? ENOENT : size + WR_PLACE_NAME_BYTES_MAX >= PATH_MAX ? ENAMETOOLONG : 0;
    WR_TRY(wr_place_check(code, "open the state folder", path, err));
    folder->place.path = wr_arena_text(&folder->arena, wr_str_of(path));
    if (!folder->place.path) return wr_error_no_memory(err);
    if (mode == WR_FOLDER_RUN) WR_TRY(make_and_lock(folder, err));
    WR_TRY(find_checkpoint(folder, err));

    const wr_manifest *manifest = &folder->found.manifest;
    folder->last_number = folder->found.last_number;
    folder->committed = folder->log.mark;
    folder->checkpoint_number = manifest->number;
    folder->queue.counts.live_bytes = folder->found_bytes.size;
    for (uint32_t i = 0; i < manifest->node_count; i++)
        folder->queue.counts.live_bytes += manifest->nodes[i].entry_bytes;
    return WR_OK;
}

wr_status wr_folder_open(wr_system *system, wr_pool *pool, const char *path, wr_folder_mode mode,
                         wr_folder **out, wr_error *err) {
    *out = NULL;
    wr_folder *folder = wr_alloc(pool->budget, sizeof *folder);
    if (!folder) return wr_error_no_memory(err);
    *folder = (wr_folder){
        .place = {system, pool, path},
        .arena = {.pool = pool},
        .file = -1,
        .queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER}};
    wr_log_init(&folder->log, &folder->place, (wr_log_mark){0});
    const wr_status status = open_folder(folder, path, mode, err);
    if (status == WR_OK) {
        *out = folder;
    } else {
        wr_folder_close(folder);
    }
    return status;
}

void wr_folder_close(wr_folder *folder) {
    if (!folder) return;
    wr_folder_stop_writer(folder);
    wr_log_close(&folder->log);
    if (folder->file >= 0) (void)folder->place.system->close(folder->place.system, folder->file);
    wr_arena_clear(&folder->arena);
    wr_free(folder->place.pool->budget, folder, sizeof *folder);
}

const wr_manifest *wr_folder_manifest(const wr_folder *folder) {
    return folder->found.manifest.number ? &folder->found.manifest : NULL;
}

void wr_folder_keep_only_manifest(wr_folder *folder) {
    wr_log_close(&folder->log);
}

bool wr_folder_owns(const wr_folder *folder, const char *path) {
    return wr_place_has(&folder->place, folder->found.log.generation, path);
}

wr_folder_facts wr_folder_facts_of(const wr_folder *folder) {
    return (wr_folder_facts){.format = folder->found.format,
                             .written_by = folder->found.written_by,
                             .file_bytes = folder->found_bytes.size + folder->found.log.size};
}

wr_status wr_folder_damaged(const wr_folder *folder, const char *node, wr_error *err) {
    const wr_quoted name =
        wr_quote(wr_str_of(node)); // shown bare, as it may hold quotes of its own
    return WR_DAMAGED(&folder->place, NULL, err, "what was saved for the %.*s makes no sense",
                      (int)strlen(name.text) - 2, name.text + 1);
}

uint64_t wr_folder_new_number(wr_folder *folder) {
    return atomic_fetch_add(&folder->last_number, 1) + 1;
}
