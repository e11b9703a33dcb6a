// The first changes that a run makes, once it is known that nothing will be refused.
#include "runtime/output_state.h"

#include <errno.h>

// ---- Files that have left the script

static int write_end(wr_system *system, const wr_kept_file *kept) {
    int file;
    int code = system->open(system, kept->path, WR_OPEN_WRITE, &file);
    if (code) return code;
    code = system->truncate(system, file, kept->record.length);
    if (!code) code = system->seek(system, file, kept->record.length);
    if (!code) code = system->write(system, file, kept->record.ending);
    if (!code) code = system->sync(system, file);
    const int closing_code = system->close(system, file);
    return code ? code : closing_code;
}

// Of a file with no bytes to know it by, only the time of its making tells.
static int compare_by_path(wr_system *system, const wr_kept_file *kept, const wr_file_info *info) {
    if (!info->regular) return ENODATA;
    if (!kept->record.length) return info->born_ns == kept->record.born_ns ? 0 : ENODATA;
    int reader;
    int code = system->open(system, kept->path, WR_OPEN_READ, &reader);
    if (code) return code;
    code = wr_output_compare(system, reader, &kept->record);
    (void)system->close(system, reader);
    return code;
}

// Its rows after the checkpoint will go elsewhere. Even a run that ended there may not have lived
// to write the ending.
static wr_status close_departed(wr_network *network, wr_kept_file *kept, wr_error *err) {
    wr_system *system = network->system;
    wr_output_record *record = &kept->record;
    if (record->is_closed) return WR_OK;
    record->is_closed = true;
    wr_file_info info;
    int code = system->describe(system, kept->path, -1, &info);
    if (kept->is_at_rest && (code || info.size >= record->length + record->ending.size))
        return WR_OK;
    if (!code) code = compare_by_path(system, kept, &info);
    if (!code) code = write_end(system, kept);
    if (code != ENOENT && code != ENODATA) return wr_output_check(kept->path, code, WR_FAILED, err);
    if (kept->is_at_rest) return WR_OK;
    WR_NETWORK_WARN(network,
                    "%s has gone or changed since the last run broke off. What that wrote to it "
                    "after its first %" PRIu64 " bytes may be written again.",
                    wr_quote(record->path).text, record->length);
    return WR_OK;
}

// ---- Telling the folder

static bool is_of_no_node(const wr_kept_file *file) {
    return !file->saved_in;
}

static bool resave_node(wr_network *network, wr_saved_node *node, const wr_saved_node *saved) {
    const wr_kept_files *files = network->kept_files;
    const wr_output_record *own = &(wr_output_record){0};
    for (size_t i = 0; i < files->all.count; i++) {
        if (files->all.items[i]->saved_in == saved) own = &files->all.items[i]->record;
    }
    wr_buffer bytes = {.budget = wr_network_budget(network)};
    wr_put_output_record(&bytes, own);
    if (node->role == WR_SAVED_REJECTS)
        wr_put_rest_of_rejects(&bytes, files, is_of_no_node, files->unread_rejects);
    wr_str summary = {NULL, bytes.size};
    if (!bytes.failed) summary.data = wr_arena_copy(&network->arena, bytes.data, bytes.size);
    node->summaries = wr_arena_copy(&network->arena, &summary, sizeof summary);
    wr_buffer_free(&bytes);
    return summary.data && node->summaries;
}

// The same checkpoint again, but no longer the last of a run, and with the files as they will
// begin.
static wr_status recommit(wr_network *network, const wr_manifest *saved, wr_error *err) {
    wr_saved_node *nodes =
        wr_arena_copy(&network->arena, saved->nodes, saved->node_count * sizeof *nodes);
    if (!nodes) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < saved->node_count; i++) {
        const bool is_output = nodes[i].role == WR_SAVED_SINK || nodes[i].role == WR_SAVED_REJECTS;
        if (is_output && !resave_node(network, &nodes[i], &saved->nodes[i]))
            return wr_error_no_memory(err);
    }
    wr_manifest manifest = *saved;
    manifest.is_last = false;
    manifest.nodes = nodes;
    WR_TRY(wr_folder_commit(network->config.folder, &manifest, NULL, 0, err));
    return wr_folder_wait(network->config.folder, err);
}

wr_status wr_kept_files_take_over(wr_network *network, wr_error *err) {
    const wr_kept_files *files = network->kept_files;
    bool will_write = false;
    for (size_t i = 0; files && i < files->all.count; i++) {
        wr_kept_file *kept = files->all.items[i];
        const wr_output *output = kept->output;
        if (!output) WR_TRY(close_departed(network, kept, err));
        if (!output || kept->is_finished || output->begun) continue;
        will_write = true;
        const int code =
            wr_sync_parent(network->system, output->real_path ? output->real_path : output->name);
        WR_TRY(wr_output_check(output->name, code, WR_FAILED, err));
    }
    const wr_manifest *saved = will_write ? wr_folder_manifest(network->config.folder) : NULL;
    return saved && !network->rounds ? recommit(network, saved, err) : WR_OK;
}
