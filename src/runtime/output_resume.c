// Finds the files that earlier runs wrote, and decides where each goes on.
#include "runtime/output_state.h"
#include "runtime/outputs.h"
#include "runtime/rejects.h"

#include <errno.h>

static const char rejects_layout[] = "rejects";

static const wr_manifest *manifest_of(const wr_network *network) {
    return wr_folder_manifest(network->config.folder);
}

// ---- Loading

static wr_kept_file *add_file(wr_network *network, const wr_output_record *record) {
    wr_kept_file *kept = WR_NEW(&network->arena, wr_kept_file, 1);
    if (!kept) return NULL;
    *kept = (wr_kept_file){.record = *record,
                           .path = wr_arena_text(&network->arena, record->path),
                           .reader = -1,
                           .own_widths = {.budget = wr_network_budget(network)}};
    const bool ok = kept->path && WR_ARENA_PUSH(&network->arena, &network->kept_files->all, kept);
    return ok ? kept : NULL;
}

static wr_status load_node(wr_network *network, const wr_saved_node *node, wr_error *err) {
    const bool has_note = node->role == WR_SAVED_REJECTS && node->summary_count == 2;
    wr_cursor in =
        wr_cursor_of(node->summary_count == 1 || has_note ? node->summaries[0] : WR_STR(""));
    for (size_t i = 0, others = 0; i <= others; i++) {
        const wr_output_record record = wr_get_output_record(&in);
        if (i == 0 && node->role == WR_SAVED_REJECTS) others = wr_get_count(&in);
        if (in.is_bad || !record.path.size) continue;
        wr_kept_file *kept = add_file(network, &record);
        if (!kept) return wr_error_no_memory(err);
        kept->saved_in = i == 0 ? node : NULL;
        kept->is_at_rest = record.is_closed || manifest_of(network)->is_last;
    }
    if (node->role == WR_SAVED_REJECTS) network->kept_files->unread_rejects = wr_get_bytes(&in);
    if (wr_cursor_is_done(&in)) return WR_OK;
    return wr_folder_damaged(network->config.folder, node->name, err);
}

wr_status wr_kept_files_list(wr_network *network, wr_error *err) {
    if (!network->config.folder || network->kept_files) return WR_OK;
    network->kept_files = WR_NEW(&network->arena, wr_kept_files, 1);
    if (!network->kept_files) return wr_error_no_memory(err);
    const wr_manifest *manifest = manifest_of(network);
    for (wr_saved_role role = WR_SAVED_SINK; manifest && role <= WR_SAVED_REJECTS; role++) {
        for (uint32_t i = 0; i < manifest->node_count; i++) {
            if (manifest->nodes[i].role == role)
                WR_TRY(load_node(network, &manifest->nodes[i], err));
        }
    }
    return WR_OK;
}

wr_status wr_kept_files_load(wr_network *network, wr_error *err) {
    WR_TRY(wr_kept_files_list(network, err));
    if (!network->kept_files || network->kept_files->is_loaded) return WR_OK;
    network->kept_files->is_loaded = true;
    if (!network->rejects.stream) return WR_OK;
    return wr_rejects_stream(&network->rejects, network->kept_files->unread_rejects, err);
}

// ---- Knowing a file again

static wr_kept_file *find_by_path(const wr_network *network, const char *path) {
    for (size_t i = 0; i < network->kept_files->all.count; i++) {
        wr_kept_file *kept = network->kept_files->all.items[i];
        if (!kept->output && strcmp(kept->path, path) == 0) return kept;
    }
    return NULL;
}

// The path may be spelled otherwise now, or the last run's file may have been moved to it.
static wr_kept_file *find_elsewhere(const wr_network *network, const wr_output *output,
                                    int reader) {
    wr_system *system = network->system;
    for (size_t i = 0; output->info.size && i < network->kept_files->all.count; i++) {
        wr_kept_file *kept = network->kept_files->all.items[i];
        if (kept->output) continue;
        wr_file_info info;
        const int code = system->describe(system, kept->path, -1, &info);
        if (!code && wr_same_file(&info, &output->info)) return kept;
        if (code == ENOENT && kept->saved_in && kept->record.has_rows &&
            wr_output_compare(system, reader, &kept->record) == 0)
            return kept;
    }
    return NULL;
}

static bool is_spent(const wr_node *node, const bool *spent) {
    if (node->plan.kind != WR_NODE_SINK && node->plan.saved && node->plan.saved->ended) return true;
    bool only_passes_on = node->plan.kind == WR_NODE_SINK || (node->instances && !node->lanes);
    for (uint32_t i = 0; i < node->plan.input_count; i++)
        only_passes_on &= spent[node->plan.inputs[i]];
    return only_passes_on;
}

// Whether the sink, or with NULL every sink, had been given all its rows by the checkpoint.
static wr_status had_all_rows(wr_network *network, const wr_node *sink, bool *had, wr_error *err) {
    const wr_arena before = network->arena;
    bool *spent = WR_NEW(&network->arena, bool, network->nodes.count);
    if (!spent) return wr_error_no_memory(err);
    *had = true;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        spent[i] = is_spent(node, spent);
        if (sink ? node == sink : node->plan.kind == WR_NODE_SINK) *had &= spent[i];
    }
    wr_arena_rewind(&network->arena, before);
    return WR_OK;
}

// ---- Deciding where it goes on

// The record of a file that is started anew.
static wr_status make_record(wr_network *network, const wr_node *sink, const char *path,
                             wr_output_record *record, wr_error *err) {
    *record = (wr_output_record){.path = wr_str_of(path), .layout = wr_str_of(rejects_layout)};
    if (!sink) return WR_OK;
    const wr_schema schema = sink->plan.schema;
    wr_buffer text = {.budget = wr_network_budget(network)};
    wr_writer_describe(&sink->sink->format, schema, &text);
    const size_t layout_size = text.size;
    for (uint32_t i = 0; i < schema.count; i++)
        wr_buffer_printf(&text, "%s%s", i ? ", " : "", wr_type_name(schema.fields[i].type).text);
    const char *copy = text.failed ? NULL : wr_arena_text(&network->arena, wr_buffer_str(&text));
    if (copy) {
        record->layout = (wr_str){copy, layout_size};
        record->types = (wr_str){copy + layout_size, text.size - layout_size};
    }
    wr_buffer_free(&text);
    return copy ? WR_OK : wr_error_no_memory(err);
}

// An empty file in its place, as logrotate leaves one, is as good as none.
static bool has_gone(const wr_kept_file *kept) {
    const wr_output *output = kept->output;
    return output->real_path ||
           (!output->info.size && output->info.born_ns != kept->record.born_ns);
}

// A file with no rows is simply started anew, unless that would empty another that has taken its
// place: perhaps its forerunner, which was away for one run. An empty table gets its heading
// only after the last checkpoint, so its size tells nothing.
static bool is_usurped(const wr_kept_file *kept, const wr_node *sink) {
    if (sink && sink->sink->table) return false;
    const wr_file_info *info = &kept->output->info;
    return kept->is_at_rest && info->born_ns != kept->record.born_ns &&
           info->size > kept->record.length + kept->record.ending.size;
}

// Sets the error that says why the file cannot be continued, if it cannot.
static wr_status check_file(const wr_kept_file *kept, const wr_output_record *fresh,
                            bool has_other_bytes, wr_error *err) {
    const wr_output *output = kept->output;
    const wr_quoted path = wr_quote(fresh->path);
    if (has_gone(kept)) {
        wr_error_set(err, WR_FAILED, "the output %s is missing", path.text);
    } else if (output->info.size < kept->record.length) {
        wr_error_set(err, WR_FAILED,
                     "the output %s has %" PRIu64 " bytes, but had %" PRIu64 " at the checkpoint",
                     path.text, output->info.size, kept->record.length);
    } else if (has_other_bytes) {
        wr_error_set(err, WR_FAILED, "the output %s no longer holds what was written to it",
                     path.text);
    } else if (!wr_str_equal(kept->record.layout, fresh->layout)) {
        wr_error_set(err, WR_BAD_SCRIPT, "the output %s holds %s, and would now get %s", path.text,
                     wr_quote(kept->record.layout).text, wr_quote(fresh->layout).text);
        wr_error_hint(err, "Write to another path, or give --reset-changed to empty the file. The "
                           "rows that it has are not written again.");
        return WR_BAD_SCRIPT;
    } else {
        return WR_OK;
    }
    wr_error_hint(err, "Put the file back as it was, or give --reset-changed to start it anew. The "
                       "rows that it had are not written again.");
    return WR_FAILED;
}

static wr_status decide(wr_network *network, wr_kept_file *kept, const wr_output_record *fresh,
                        bool *goes_on, wr_error *err) {
    const wr_connect_context *context = network->config.connect;
    *goes_on = false;
    if (kept->is_at_rest && has_gone(kept)) {
        wr_notify(context, WR_NOTE, "%s has gone since the last run, so a new one is started.",
                  wr_quote(fresh->path).text);
        return WR_OK;
    }
    const int code = wr_output_compare(network->system, kept->reader, &kept->record);
    if (code && code != ENODATA)
        return wr_error_system(err, WR_FAILED, code, "read", fresh->path.data), WR_FAILED;
    const wr_status status = check_file(kept, fresh, code || !kept->record.has_rows, err);
    *goes_on = status == WR_OK;
    if (*goes_on || !network->config.restarts.resets_changed) return status;
    wr_notify(context, WR_WARNING, "Starting anew, since %s.", err->message);
    return WR_OK;
}

static void warn_of_changes(wr_network *network, const wr_kept_file *kept,
                            const wr_output_record *fresh) {
    const wr_output_record *record = &kept->record;
    const uint64_t beyond = kept->output->info.size - record->length;
    if (kept->is_at_rest && beyond > record->ending.size)
        WR_NETWORK_WARN(network, "%s has grown by %s since the last run ended. That is cut off.",
                        wr_quote(fresh->path).text,
                        wr_size_name(beyond - record->ending.size).text);
    if (!wr_str_equal(record->types, fresh->types))
        WR_NETWORK_WARN(network, "The columns of %s had the types %s, and now have %s.",
                        wr_quote(fresh->path).text, wr_quote(record->types).text,
                        wr_quote(fresh->types).text);
}

static wr_status take_up(wr_network *network, wr_node *sink, wr_kept_file *kept,
                         wr_output_record fresh, wr_error *err) {
    bool goes_on = false;
    const bool has_any_to_lose = kept->record.has_rows || is_usurped(kept, sink);
    if (has_any_to_lose && (!sink || !sink->plan.starts_over))
        WR_TRY(decide(network, kept, &fresh, &goes_on, err));
    fresh.born_ns = kept->output->info.born_ns;
    if (goes_on) {
        warn_of_changes(network, kept, &fresh);
        fresh.length = kept->output->length = kept->record.length;
        fresh.fingerprint = kept->record.fingerprint;
        fresh.has_rows = true;
        fresh.ending = kept->record.ending;
        fresh.widths = kept->record.widths;
    }
    kept->record = fresh;
    kept->path = fresh.path.data;
    if (!goes_on || !sink || wr_sink_go_on(sink->sink, fresh.widths)) return WR_OK;
    return wr_folder_damaged(network->config.folder, sink->plan.name, err);
}

wr_status wr_kept_file_open(wr_network *network, wr_node *sink, const char *path,
                            wr_compression compression, wr_error *err) {
    wr_system *system = network->system;
    wr_output *output = sink ? &sink->sink->output : &network->rejects.file;
    if (!network->kept_files) return wr_outputs_open_file(network, output, path, compression, err);
    wr_kept_file **own = sink ? &sink->sink->kept : &network->rejects.kept;
    wr_output_record fresh;
    WR_TRY(make_record(network, sink, path, &fresh, err));
    wr_kept_file *kept = find_by_path(network, path);
    if (kept && (kept->record.is_closed || !sink) &&
        wr_str_equal(kept->record.layout, fresh.layout))
        WR_TRY(had_all_rows(network, sink, &kept->is_finished, err));
    if (kept && kept->is_finished) {
        kept->record.is_closed = true;
        kept->output = output;
        *own = kept;
        return WR_OK;
    }
    WR_TRY(wr_outputs_open_file(network, output, path, compression, err));
    if (!wr_output_is_own_file(output)) return WR_OK;
    int reader;
    const int code = system->open(system, path, WR_OPEN_READ, &reader);
    if (code) return wr_error_system(err, WR_FAILED, code, "read", path), WR_FAILED;
    if (!kept) kept = find_elsewhere(network, output, reader);
    if (!kept) kept = add_file(network, &fresh);
    if (!kept) {
        (void)system->close(system, reader);
        return wr_error_no_memory(err);
    }
    kept->reader = reader;
    kept->output = output;
    output->stays_open = true;
    *own = kept;
    return take_up(network, sink, kept, fresh, err);
}
