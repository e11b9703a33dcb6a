// What is written to a folder, and in which order. A checkpoint takes effect when its manifest is
// renamed into place, and by then all that it counts on is on the disk (F1).
#include "store/folder_parts.h"

#include <errno.h>

// A log may have this much beyond twice its live size, so that a small one is not always rewritten.
enum { LOG_SLACK_BYTES = 64 * 1024 };

static wr_status sync_folder(wr_folder *folder, wr_error *err) {
    wr_system *system = folder->place.system;
    return wr_place_check(system->sync(system, folder->file), "sync", folder->place.path, err);
}

static wr_status write_synced(wr_system *system, const char *path, wr_str bytes, wr_error *err) {
    int file;
    WR_TRY(wr_place_check(system->open(system, path, WR_OPEN_WRITE, &file), "write", path, err));
    int code = system->truncate(system, file, 0);
    if (!code) code = system->write(system, file, bytes);
    const int sync_code = code ? 0 : system->sync(system, file);
    const int close_code = system->close(system, file);
    WR_TRY(wr_place_check(sync_code, "sync", path, err));
    return wr_place_check(code ? code : close_code, "write", path, err);
}

static wr_status replace_manifest(wr_folder *folder, const wr_manifest_file *file, uint64_t *size,
                                  wr_error *err) {
    wr_system *system = folder->place.system;
    const wr_place_path next = wr_place_file(&folder->place, WR_NEXT_MANIFEST_NAME);
    const wr_place_path path = wr_place_file(&folder->place, WR_MANIFEST_NAME);
    wr_buffer bytes = {.budget = folder->place.pool->budget};
    wr_manifest_encode(file, &bytes);
    *size = bytes.size;
    const wr_status status = bytes.failed
                                 ? wr_error_no_memory(err)
                                 : write_synced(system, next.text, wr_buffer_str(&bytes), err);
    wr_buffer_free(&bytes);
    WR_TRY(status);
    WR_TRY(wr_place_check(system->rename(system, next.text, path.text), "replace", path.text, err));
    return sync_folder(folder, err);
}

static wr_status remove_file(wr_folder *folder, wr_place_path path, wr_error *err) {
    const int code = folder->place.system->remove(folder->place.system, path.text);
    return wr_place_check(code == ENOENT ? 0 : code, "remove", path.text, err);
}

static wr_status remove_log(wr_folder *folder, uint64_t generation, wr_error *err) {
    return remove_file(folder, wr_place_log(&folder->place, generation), err);
}

// One that was left behind is not written over, since it may be a link to some other file.
static wr_status remove_next_manifest(wr_folder *folder, wr_error *err) {
    return remove_file(folder, wr_place_file(&folder->place, WR_NEXT_MANIFEST_NAME), err);
}

// With a manifest in place first, a log that has none is known to be damage and not debris.
static wr_status claim(wr_folder *folder, wr_error *err) {
    const char *path = folder->place.path;
    WR_TRY(wr_place_check(wr_sync_parent(folder->place.system, path), "sync the folder above", path,
                          err));
    uint64_t size;
    WR_TRY(remove_next_manifest(folder, err));
    WR_TRY(replace_manifest(folder, &(wr_manifest_file){0}, &size, err));
    folder->is_claimed = true;
    return WR_OK;
}

wr_status wr_folder_claim(wr_folder *folder, wr_error *err) {
    return wr_folder_manifest(folder) ? WR_OK : claim(folder, err);
}

// The folder was synced when it was locked, so no manifest that needs these files can come back.
static wr_status clear_debris(wr_folder *folder, wr_error *err) {
    const uint64_t generation = folder->log.mark.generation;
    WR_TRY(remove_next_manifest(folder, err));
    if (generation > 1) WR_TRY(remove_log(folder, generation - 1, err));
    return remove_log(folder, generation + 1, err);
}

static wr_status start_writing(wr_folder *folder, wr_error *err) {
    if (folder->log.writing >= 0) return WR_OK;
    WR_TRY(wr_folder_verify(folder, err));
    WR_TRY(folder->is_claimed ? clear_debris(folder, err) : claim(folder, err));
    if (!folder->log.mark.generation)
        wr_log_init(&folder->log, &folder->place, (wr_log_mark){.generation = 1});
    return wr_log_start_writing(&folder->log, err);
}

wr_status wr_folder_write_block(wr_folder *folder, wr_log_record record, uint64_t number,
                                wr_str entries, wr_error *err) {
    WR_TRY(start_writing(folder, err));
    wr_strip_list_add_block(&folder->log.strips, number, entries);
    return wr_log_add_entries(&folder->log, record, entries, err);
}

static wr_status sort_directory(wr_folder *folder, wr_error *err) {
    if (wr_directory_sort(&folder->log.directory, folder->last_number)) return WR_OK;
    return WR_DAMAGED(&folder->place, folder->log.path.text, err, "numbers its entries wrongly");
}

// The old file stays until the manifest no longer names it.
static wr_status rewrite_log(wr_folder *folder, wr_error *err) {
    WR_TRY(wr_log_flush(&folder->log, err));
    wr_log old = folder->log;
    wr_log_init(&folder->log, &folder->place, (wr_log_mark){.generation = old.mark.generation + 1});
    wr_status status = wr_log_start_writing(&folder->log, err);
    if (status == WR_OK) status = wr_log_copy_live(&old, &folder->log, err);
    wr_log_close(&old);
    return status == WR_OK ? sort_directory(folder, err) : status;
}

// Tells each node what it has in the log, and yields the bytes of all.
static uint64_t measure_nodes(const wr_folder *folder, const wr_queued_commit *commit) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < commit->manifest.node_count; i++) {
        wr_saved_node *node = &commit->nodes[i];
        const wr_live_size size = wr_directory_live_size(&folder->log.directory, node->owner);
        node->entry_count = size.entries;
        node->entry_bytes = size.bytes;
        bytes += size.bytes;
    }
    return bytes;
}

static wr_status sync_outputs(wr_system *system, const wr_queued_commit *commit, wr_error *err) {
    for (size_t i = 0; i < commit->file_count; i++) {
        const wr_file_to_sync *output = &commit->files[i];
        WR_TRY(wr_place_check(system->sync(system, output->file), "sync", output->name, err));
    }
    return WR_OK;
}

wr_status wr_folder_write_commit(wr_folder *folder, const wr_queued_commit *commit,
                                 wr_folder_counts *counts, wr_error *err) {
    wr_log *log = &folder->log;
    WR_TRY(sync_outputs(folder->place.system, commit, err));
    WR_TRY(start_writing(folder, err));
    WR_TRY(wr_log_add_drops(log, err));
    WR_TRY(sort_directory(folder, err));
    wr_directory_keep_owners(&log->directory, &commit->manifest);

    const uint64_t added_bytes = log->mark.size - folder->committed.size;
    const bool is_bloated = log->mark.size > 2 * measure_nodes(folder, commit) + LOG_SLACK_BYTES;
    if (is_bloated) WR_TRY(rewrite_log(folder, err));
    if (added_bytes || is_bloated) WR_TRY(wr_log_sync(log, err));
    if (log->mark.generation != folder->committed.generation) WR_TRY(sync_folder(folder, err));

    const uint64_t entry_bytes = measure_nodes(folder, commit);
    wr_manifest_file file = {
        .log = log->mark, .last_number = folder->last_number, .manifest = commit->manifest};
    file.manifest.number = folder->checkpoint_number + 1;
    uint64_t manifest_bytes;
    WR_TRY(replace_manifest(folder, &file, &manifest_bytes, err));
    folder->checkpoint_number++;
    folder->committed = log->mark;

    counts->checkpoints++;
    counts->last_bytes = added_bytes + manifest_bytes;
    counts->written_bytes += counts->last_bytes + (is_bloated ? log->mark.size : 0);
    counts->live_bytes = entry_bytes + manifest_bytes;
    return is_bloated ? remove_log(folder, log->mark.generation - 1, err) : WR_OK;
}
