#include "runtime/outputs.h"

#include "runtime/sink.h"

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

// Terminals and /dev/null may be shared, since nothing in them can be overwritten.
static wr_status claim(claims *claimed, written_file file, wr_error *err) {
    wr_network *network = claimed->network;
    for (size_t i = 0; i < claimed->files.count; i++) {
        const written_file *other = &claimed->files.items[i];
        if (file.borrowed >= 0 && file.borrowed == other->borrowed)
            return clash(&file, "would get the rows of two outputs", err);
        if (file.info.regular && wr_same_file(&file.info, &other->info) &&
            (file.borrowed < 0 || other->borrowed < 0))
            return clash(&file, "would overwrite another output", err);
    }
    for (size_t i = 0; file.info.regular && i < claimed->plan->input_count; i++) {
        const wr_input *input = claimed->plan->inputs[i];
        if (input && wr_input_reads(input, &file.info))
            return clash(&file, "is an input, and would be overwritten", err);
    }
    wr_file_info script;
    if (file.info.regular && network->config.script_path &&
        network->system->describe(network->system, network->config.script_path, -1, &script) == 0 &&
        wr_same_file(&file.info, &script))
        return clash(&file, "is the script, and would be overwritten", err);
    return WR_ARENA_PUSH(&network->arena, &claimed->files, file) ? WR_OK : wr_error_no_memory(err);
}

static wr_status claim_output(claims *claimed, const wr_output *output, wr_error *err) {
    if (!output->system) return WR_OK;
    return claim(claimed,
                 (written_file){output->name, output->info, output->borrowed ? output->file : -1},
                 err);
}

static wr_status check_all(wr_network *network, const wr_network_plan *plan, wr_error *err) {
    claims claimed = {.network = network, .plan = plan};
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_sink *sink = network->nodes.items[i]->sink;
        if (sink) WR_TRY(claim_output(&claimed, &sink->output, err));
    }
    WR_TRY(claim_output(&claimed, &network->rejects.file, err));
    written_file stats = {.name = network->config.stats_path, .borrowed = -1};
    if (!stats.name || network->system->describe(network->system, stats.name, -1, &stats.info))
        return WR_OK;
    return claim(&claimed, stats, err);
}

wr_status wr_outputs_open(wr_network *network, const wr_network_plan *plan, size_t first,
                          wr_error *err) {
    wr_output *rejects = &network->rejects.file;
    const bool opens_rejects = network->config.rejects_path && !rejects->system;
    for (size_t i = first; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (node->plan.kind == WR_NODE_SINK) WR_TRY(wr_sink_open(network, node, err));
    }
    if (opens_rejects) {
        WR_TRY(wr_output_open(rejects, network->system, network->config.rejects_path,
                              wr_network_budget(network), err));
    }
    WR_TRY(check_all(network, plan, err));
    for (size_t i = first; i < network->nodes.count; i++) {
        wr_sink *sink = network->nodes.items[i]->sink;
        if (sink) WR_TRY(wr_sink_begin(sink, err));
    }
    return opens_rejects ? wr_output_begin(rejects, err) : WR_OK;
}
