// Outputs at a checkpoint, and at their end.
#include "runtime/output_state.h"

#include "runtime/checkpoint.h"
#include "runtime/rejects.h"

#include <errno.h>

// A job that names a new file each day would otherwise remember ever more of them.
enum { OTHER_FILES_MAX = 1000 };

// Writes out all that the sink holds, and leaves its encoder and its compressor between pieces.
static wr_status settle(wr_sink *sink, wr_error *err) {
    WR_TRY(wr_sink_flush(sink, err));
    if (sink->encoder && sink->has_text)
        WR_TRY(wr_output_write(&sink->output, wr_encoder_settle(sink->encoder), err));
    return wr_output_seal(&sink->output, err);
}

// The sink must have been settled, and stays so: its footer ends in a line break.
static wr_status make_ending(wr_sink *sink, wr_error *err) {
    wr_kept_file *kept = sink->kept;
    wr_str footer = sink->writer ? wr_writer_footer(sink->writer) : WR_STR("");
    if (!footer.size || kept->record.ending.size) return WR_OK;
    if (sink->encoder) WR_TRY(wr_encoder_convert(sink->encoder, &footer, err));
    WR_TRY(wr_output_pack(&sink->output, &footer, err));
    assert(footer.size <= sizeof kept->own_ending);
    kept->record.ending = (wr_str){memcpy(kept->own_ending, footer.data, footer.size), footer.size};
    return WR_OK;
}

static wr_status note_position(wr_sink *sink, wr_error *err) {
    wr_kept_file *kept = sink->kept;
    kept->record.length = sink->output.length;
    kept->record.has_rows = sink->has_rows;
    if (!sink->table) return make_ending(sink, err);
    kept->own_widths.size = 0;
    wr_terminal_table_save(sink->table, &kept->own_widths);
    kept->record.widths = wr_buffer_str(&kept->own_widths);
    return kept->own_widths.failed ? wr_error_no_memory(err) : WR_OK;
}

wr_status wr_kept_file_end(wr_sink *sink, wr_error *err) {
    WR_TRY(settle(sink, err));
    if (sink->output.closed_downstream) return WR_OK; // by a failure that has been reported
    WR_TRY(note_position(sink, err));
    sink->kept->record.is_closed = true;
    return wr_output_write_packed(&sink->output, sink->kept->record.ending, err);
}

static wr_status take_fingerprint(wr_system *system, wr_kept_file *kept, wr_error *err) {
    wr_output_record *record = &kept->record;
    const int code =
        wr_output_fingerprint(system, kept->reader, record->length, &record->fingerprint);
    if (!code) return WR_OK;
    if (code != ENODATA)
        return wr_error_system(err, WR_FAILED, code, "read", kept->path), WR_FAILED;
    wr_error_set(err, WR_FAILED, "another program has cut %s short", wr_quote(record->path).text);
    wr_error_hint(err,
                  "To rotate an output, stop the job, move the file, and start the job again.");
    return WR_FAILED;
}

// With no buffer, only counts them.
static size_t put_files(wr_buffer *out, const wr_kept_files *files,
                        bool (*is_listed)(const wr_kept_file *file)) {
    size_t count = 0, departed = 0;
    for (size_t i = 0; i < files->all.count; i++) {
        const wr_kept_file *file = files->all.items[i];
        if (!is_listed(file) || (!file->output && ++departed > OTHER_FILES_MAX)) continue;
        if (out) wr_put_output_record(out, &file->record);
        count++;
    }
    return count;
}

void wr_put_rest_of_rejects(wr_buffer *out, const wr_kept_files *files,
                            bool (*is_listed)(const wr_kept_file *file), wr_str unread) {
    wr_put_uint(out, put_files(NULL, files, is_listed));
    put_files(out, files, is_listed);
    wr_put_bytes(out, unread);
}

static bool has_left(const wr_kept_file *file) {
    return !file->output;
}

static wr_status save_sink(wr_sink *sink, wr_error *err) {
    if (!sink->output.system) return WR_OK;
    WR_TRY(settle(sink, err));
    return sink->kept ? note_position(sink, err) : WR_OK;
}

static wr_status save_rejects(wr_rejects *rejects, wr_error *err) {
    if (!rejects->file.system) return WR_OK;
    WR_TRY(wr_output_seal(&rejects->file, err));
    if (!rejects->kept) return WR_OK;
    rejects->kept->record.length = rejects->file.length;
    rejects->kept->record.has_rows |= rejects->refused_in_run > 0;
    return WR_OK;
}

wr_status wr_output_save(wr_network *network, wr_node *sink, wr_buffer *summary,
                         wr_files_to_sync *files, wr_error *err) {
    wr_output *output = sink ? &sink->sink->output : &network->rejects.file;
    wr_kept_file *kept = sink ? sink->sink->kept : network->rejects.kept;
    WR_TRY(sink ? save_sink(sink->sink, err) : save_rejects(&network->rejects, err));
    if (output->needs_sync) {
        if (kept) WR_TRY(take_fingerprint(network->system, kept, err));
        const wr_file_to_sync file = {output->file, output->name};
        if (!WR_ARRAY_PUSH(wr_network_budget(network), files, file)) return wr_error_no_memory(err);
        output->needs_sync = false;
    }
    wr_put_output_record(summary, kept ? &kept->record : &(wr_output_record){0});
    if (!sink)
        wr_put_rest_of_rejects(summary, network->kept_files, has_left,
                               wr_rejects_unread(&network->rejects));
    return summary->failed ? wr_error_no_memory(err) : WR_OK;
}

// One that has lost its reader, or NULL.
static const wr_output *find_closed_pipe(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_sink *sink = network->nodes.items[i]->sink;
        if (sink && sink->output.closed_downstream) return &sink->output;
    }
    return network->rejects.file.closed_downstream ? &network->rejects.file : NULL;
}

bool wr_outputs_allow_checkpoint(wr_network *network) {
    const wr_output *pipe = find_closed_pipe(network);
    if (!pipe) return true;
    bool is_endless = false;
    for (size_t i = 0; i < network->nodes.count; i++)
        is_endless |= network->nodes.items[i]->live && network->nodes.items[i]->is_endless;
    if (is_endless && !network->kept_files->told_of_closed_pipe) {
        network->kept_files->told_of_closed_pipe = true;
        WR_NETWORK_WARN(network,
                        "The reader of %s has left. The job goes on, so the rows that it "
                        "misses will not come again after a restart.",
                        wr_quote(wr_str_of(pipe->name)).text);
    }
    return network->kept_files->told_of_closed_pipe;
}

// An ending that was written after the last checkpoint is synced here.
static int close_file(wr_system *system, wr_kept_file *kept, bool syncs) {
    wr_output *output = kept->output;
    wr_buffer_free(&kept->own_widths);
    if (kept->reader >= 0) (void)system->close(system, kept->reader);
    kept->reader = -1;
    if (!output || !output->stays_open) return 0;
    output->stays_open = false;
    const int code = syncs && output->needs_sync ? system->sync(system, output->file) : 0;
    const int closing_code = system->close(system, output->file);
    return code ? code : closing_code;
}

wr_status wr_kept_files_close(wr_network *network, wr_error *err) {
    wr_kept_files *files = network->kept_files;
    if (!files) return WR_OK;
    wr_buffer_free(&network->rejects.unread);
    wr_status status = wr_folder_wait(network->config.folder, err);
    const wr_status ending = network->failure.status;
    const bool syncs = status == WR_OK && (ending == WR_OK || ending == WR_CANCELLED);
    for (size_t i = 0; i < files->all.count; i++) {
        wr_kept_file *kept = files->all.items[i];
        const int code = close_file(network->system, kept, syncs);
        if (status == WR_OK) status = wr_output_check(kept->path, code, WR_FAILED, err);
    }
    network->kept_files = NULL;
    return status;
}
