#include "runtime/outputs.h"

#include "runtime/output_state.h"

#include <limits.h>
#include <stdlib.h>

// Nothing tells the writer of a named pipe that a reader has come, so it looks again and again.
enum { READER_POLL_US = 10 * 1000, READER_NOTE_AFTER_US = 2 * 1000 * 1000 };

static wr_sink *sink_in(const wr_network *network, size_t slot) {
    return slot < network->nodes.count ? network->nodes.items[slot]->sink : NULL;
}

// Each node has a slot, and the rejects have the one after. NULL if no output is open there.
static wr_output *output_in(wr_network *network, size_t slot) {
    wr_sink *sink = sink_in(network, slot);
    wr_output *output = slot == network->nodes.count ? &network->rejects.file
                        : sink                       ? &sink->output
                                                     : NULL;
    return output && output->system ? output : NULL;
}

// ---- Compressing

static void run_on_workers(void *workers, uint32_t count, wr_work *work, void *context) {
    wr_workers_run(workers, count, work, context);
}

wr_status wr_outputs_open_file(wr_network *network, wr_output *output, const char *path,
                               wr_compression compression, wr_error *err) {
    const wr_team team = {run_on_workers, network->config.workers, network->config.threads};
    WR_TRY(wr_output_open(output, network->system, path, &network->arena, err));
    return wr_output_compress(output, compression, team, network->arena.pool, err);
}

void wr_outputs_catch_up(wr_network *network) {
    for (size_t slot = 0; slot <= network->nodes.count; slot++) {
        wr_output *output = output_in(network, slot);
        wr_error err;
        if (output && wr_output_catch_up(output, &err) != WR_OK)
            wr_network_fail(network, NULL, &err);
        wr_sink *sink = sink_in(network, slot);
        if (sink && wr_live_sink_refresh(network, sink, &err) != WR_OK)
            wr_network_fail(network, NULL, &err);
    }
}

int64_t wr_outputs_limit_wait(wr_network *network, int64_t timeout_us) {
    for (size_t slot = 0; slot <= network->nodes.count; slot++) {
        const wr_output *output = output_in(network, slot);
        const wr_sink *sink = sink_in(network, slot);
        const int64_t patience_us = !output ? INT64_MAX
                                    : sink && sink->live.table
                                        ? wr_live_sink_patience_us(network, &sink->live)
                                        : wr_output_patience_us(output);
        if (patience_us < (timeout_us < 0 ? INT64_MAX : timeout_us)) timeout_us = patience_us;
    }
    return timeout_us;
}

// ---- Clashes

typedef struct {
    const char *name;
    wr_file_info info;
    int borrowed; // its descriptor, or -1
} written_file;

typedef struct {
    wr_network *network;
    const wr_network_plan *plan;
    WR_ARRAY(written_file) files;
} claims;

static wr_status clash(const written_file *file, const char *problem, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT, "%s %s", wr_quote(wr_str_of(file->name)).text, problem);
    wr_error_hint(err, "Give each output a path of its own. Nothing has been written.");
    return WR_BAD_SCRIPT;
}

static bool is_state_file(const wr_network *network, const char *path) {
    char real_path[PATH_MAX];
    return network->config.folder &&
           wr_folder_owns(network->config.folder, realpath(path, real_path) ? real_path : path);
}

// Terminals and /dev/null may be shared, since nothing in them can be overwritten.
static wr_status claim(claims *claimed, written_file file, wr_error *err) {
    wr_network *network = claimed->network;
    for (size_t i = 0; i < claimed->files.count; i++) {
        const written_file *other = &claimed->files.items[i];
        if (file.borrowed >= 0 && file.borrowed == other->borrowed)
            return clash(&file, "would get the rows of two outputs", err);
        if (!wr_same_file(&file.info, &other->info) || (file.borrowed >= 0 && other->borrowed >= 0))
            continue;
        if (file.info.regular) return clash(&file, "would overwrite another output", err);
        if (file.info.pipe && file.borrowed < 0 && other->borrowed < 0)
            return clash(&file, "would get the rows of two outputs", err);
    }
    for (size_t i = 0; (file.info.regular || file.info.pipe) && i < claimed->plan->input_count;
         i++) {
        const wr_input *input = claimed->plan->inputs[i];
        if (input && wr_input_reads(input, &file.info))
            return clash(&file, "is an input, and would be overwritten", err);
    }
    if (file.borrowed < 0 && is_state_file(network, file.name))
        return clash(&file, "is one of the state folder's own files", err);
    wr_file_info script;
    if (file.info.regular && network->config.script_path &&
        network->system->describe(network->system, network->config.script_path, -1, &script) == 0 &&
        wr_same_file(&file.info, &script))
        return clash(&file, "is the script, and would be overwritten", err);
    return WR_ARENA_PUSH(&network->arena, &claimed->files, file) ? WR_OK : wr_error_no_memory(err);
}

static wr_status claim_unopened(claims *claimed, const char *path, wr_error *err) {
    wr_system *system = claimed->network->system;
    written_file file = {.name = path, .borrowed = -1};
    const bool exists = system->describe(system, path, -1, &file.info) == 0;
    return exists || is_state_file(claimed->network, path) ? claim(claimed, file, err) : WR_OK;
}

static wr_status check_all(wr_network *network, const wr_network_plan *plan, wr_error *err) {
    claims claimed = {.network = network, .plan = plan};
    for (size_t slot = 0; slot <= network->nodes.count; slot++) {
        const wr_output *output = output_in(network, slot);
        if (!output) continue;
        const written_file file = {output->name, output->info,
                                   output->borrowed ? output->file : -1};
        WR_TRY(claim(&claimed, file, err));
    }
    for (size_t i = 0; network->kept_files && i < network->kept_files->all.count; i++) {
        const wr_kept_file *kept = network->kept_files->all.items[i];
        if (kept->is_finished) WR_TRY(claim_unopened(&claimed, kept->path, err));
    }
    const char *stats_path = network->config.stats_path;
    return stats_path ? claim_unopened(&claimed, stats_path, err) : WR_OK;
}

// ---- Opening

// Tries every named pipe, since their reader may open them in any order. *lacking is one that
// still has none, or NULL.
static wr_status connect_pipes(wr_network *network, const wr_output **lacking, wr_error *err) {
    *lacking = NULL;
    for (size_t slot = 0; slot <= network->nodes.count; slot++) {
        wr_output *output = output_in(network, slot);
        if (!output || !wr_output_lacks_reader(output)) continue;
        WR_TRY(wr_output_connect(output, err));
        if (wr_output_lacks_reader(output)) *lacking = output;
    }
    return WR_OK;
}

static void note_wait(const wr_network *network, const wr_output *pipe) {
    wr_notify(network->config.connect, WR_NOTE, "Waiting for a program to read the named pipe %s.",
              wr_quote(wr_str_of(pipe->name)).text);
}

static wr_status wait_for_readers(wr_network *network, wr_error *err) {
    wr_waker *waker = network->config.connect->waker;
    for (int64_t waited_us = 0;; waited_us += READER_POLL_US) {
        const wr_output *lacking;
        WR_TRY(connect_pipes(network, &lacking, err));
        if (!lacking) return WR_OK;
        if (atomic_load(&waker->cancelled)) return WR_FAIL(err, WR_CANCELLED, "cancelled");
        if (waited_us == READER_NOTE_AFTER_US) note_wait(network, lacking);
        if (network->config.keeper && waited_us > READER_NOTE_AFTER_US) { // it may wait for days
            bool is_woken;
            network->system->wait(network->system, &waker->file, &is_woken, 1, WR_US_PER_SECOND);
            wr_waker_clear(waker);
        } else {
            network->system->wait(network->system, NULL, NULL, 0, READER_POLL_US);
        }
    }
}

static wr_status open_rejects(wr_network *network, wr_error *err) {
    const char *path = network->config.rejects_path;
    if (!path || network->rejects.file.system || network->rejects.kept) return WR_OK;
    wr_format_options options = {.format = WR_FORMAT_JSONL};
    WR_TRY(wr_format_options_from_path(&options, path, err));
    return wr_kept_file_open(network, NULL, path, options.compression, err);
}

wr_status wr_outputs_open(wr_network *network, const wr_network_plan *plan, size_t first,
                          wr_error *err) {
    wr_node **const nodes = network->nodes.items;
    const size_t count = network->nodes.count;
    WR_TRY(wr_kept_files_load(network, err));
    for (size_t i = first; i < count; i++) {
        if (nodes[i]->plan.kind == WR_NODE_SINK) WR_TRY(wr_sink_create(network, nodes[i], err));
    }
    for (size_t i = first; i < count; i++) {
        if (nodes[i]->sink) WR_TRY(wr_sink_open(network, nodes[i], err));
    }
    WR_TRY(open_rejects(network, err));
    WR_TRY(check_all(network, plan, err));
    WR_TRY(wait_for_readers(network, err));
    WR_TRY(wr_kept_files_take_over(network, err));
    for (size_t slot = first; slot <= count; slot++) {
        wr_output *output = output_in(network, slot);
        if (!output || output->begun) continue;
        WR_TRY(wr_output_begin(output, err));
        if (slot < count) WR_TRY(wr_sink_begin(network, nodes[slot]->sink, err));
    }
    return WR_OK;
}
