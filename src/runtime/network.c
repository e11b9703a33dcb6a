// Building a network, and taking it apart. scheduler.c runs it.
#include "runtime/checkpoint.h"
#include "runtime/memory.h"
#include "runtime/output_state.h"
#include "runtime/outputs.h"
#include "runtime/rejects.h"
#include "runtime/reload.h"
#include "runtime/reread.h"
#include "runtime/sink.h"
#include "runtime/source.h"
#include "runtime/stage.h"

// Enough that the wait for a round's last chunk is a small part of the round.
enum { CHUNKS_FOR_EACH_THREAD = 32 };

int64_t *wr_network_no_watermarks(wr_network *network, size_t count) {
    int64_t *watermarks = WR_NEW_RAW(&network->arena, int64_t, count);
    for (size_t i = 0; watermarks && i < count; i++) watermarks[i] = WR_NO_WATERMARK;
    return watermarks;
}

static bool create_seats(wr_network *network) {
    wr_budget *budget = wr_network_budget(network);
    network->seats = WR_NEW(&network->arena, wr_seat, network->config.threads);
    wr_pool_init(&network->spare_blocks, budget);
    bool ok = network->seats != NULL;
    for (uint32_t i = 0; network->seats && i < network->config.threads; i++) {
        wr_seat *seat = &network->seats[i];
        wr_pool_init_sharing(&seat->pool, &network->spare_blocks);
        seat->evaluator = wr_evaluator_create(budget, (uint64_t)network->now_us * 1024 + i);
        seat->reader = wr_reader_create(&seat->pool);
        ok &= seat->evaluator && seat->reader;
    }
    return ok;
}

wr_status wr_network_create(const wr_network_config *config, wr_network **out, wr_error *err) {
    wr_network *network = *out = wr_alloc_zeroed(config->budget, sizeof *network);
    if (!network) return wr_error_no_memory(err);
    network->config = *config;
    network->system = config->connect->system;
    network->arena.pool = config->connect->pool;
    network->state.parent = config->budget;
    network->commit_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    network->commits_paused = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    network->now_us = network->system->wall_clock_us(network->system);
    network->row_allowance = UINT64_MAX;
    network->flushed_at_us = wr_network_clock_us(network);
    if (create_seats(network) && wr_tasks_create(network, config->threads * CHUNKS_FOR_EACH_THREAD))
        return WR_OK;
    wr_network_destroy(network);
    *out = NULL;
    return wr_error_no_memory(err);
}

static bool connect_inputs(wr_network *network, wr_node *node) {
    for (uint32_t i = 0; i < node->plan.input_count; i++) {
        wr_node *input = network->nodes.items[node->plan.inputs[i]];
        if (!WR_ARENA_PUSH(&network->arena, &input->consumers, (wr_edge){node, i, WR_PASS_ROWS}))
            return false;
        node->is_endless |= input->is_endless;
        node->reads_rejects |= input->reads_rejects;
        wr_node *theirs = wr_node_meeting(input), *ours = wr_node_meeting(node);
        // All lead to the first input's, or a union would make a chain as long as it is wide.
        if (i == 0) node->meeting = theirs;
        if (i > 0 && theirs != ours) theirs->meeting = ours;
    }
    return true;
}

static wr_status add_node(wr_network *network, const wr_node_plan *plan, wr_error *err) {
    wr_node *node = WR_NEW(&network->arena, wr_node, 1);
    if (!node) return wr_error_no_memory(err);
    node->plan = *plan;
    node->index = (uint32_t)network->nodes.count;
    node->live = true;
    node->budget.parent = wr_network_budget(network);
    node->watermarks = wr_network_no_watermarks(network, plan->schema.count + 1);
    if (!node->watermarks || !WR_ARENA_PUSH(&network->arena, &network->nodes, node) ||
        !connect_inputs(network, node))
        return wr_error_no_memory(err);
    WR_TRY(wr_reread_admit(network, node, err));
    WR_TRY(wr_checkpoints_admit(network, node, err));
    if (plan->kind == WR_NODE_SOURCE) {
        WR_TRY(wr_source_open(network, node, err));
        wr_rejects_attach(node->source);
        return wr_reload_open(node->source, err);
    }
    if (plan->kind != WR_NODE_OP) return WR_OK;
    WR_TRY(wr_operator_open(network, node, err));
    return wr_checkpoints_restore_lanes(network, node, err);
}

// A node can join a running one, but not one that has ended or that nothing kept alive.
static wr_status check_inputs(const wr_network *network, const wr_network_plan *plan,
                              wr_error *err) {
    size_t pipes = 0;
    for (uint32_t i = 0; i < plan->node_count; i++) {
        const wr_node_plan *node = &plan->nodes[i];
        const wr_source_spec *source = node->kind == WR_NODE_SOURCE ? node->spec : NULL;
        pipes += source && source->input &&
                 (wr_input_kind_of(source->input) == WR_INPUT_PIPE ||
                  wr_input_is_endless(source->input));
        for (uint32_t j = 0; i >= network->nodes.count && j < node->input_count; j++) {
            if (node->inputs[j] < network->nodes.count &&
                !network->nodes.items[node->inputs[j]]->live)
                return WR_FAIL(err, WR_BAD_SCRIPT, "the input of %s has ended", node->name);
        }
    }
    if (pipes < WR_WAIT_FILES_MAX) return WR_OK;
    return WR_FAIL(err, WR_BAD_SCRIPT, "a script may read at most %d pipes and followed paths",
                   WR_WAIT_FILES_MAX - 1);
}

void wr_network_count_copies(wr_network *network) {
    for (size_t i = network->nodes.count; i--;) {
        wr_node *node = network->nodes.items[i];
        node->copies = 1;
        for (size_t j = 0; j < node->consumers.count; j++) {
            const wr_node *below = node->consumers.items[j].node;
            if (!below->instances) continue;
            uint64_t own = below->plan.op->copies ? below->plan.op->copies(below->plan.spec) : 1;
            if (below->is_shared) own = below->fan_out;
            node->copies =
                WR_MAX(node->copies, WR_MIN(WR_MIN(own, UINT32_MAX) * below->copies, UINT32_MAX));
        }
    }
}

wr_status wr_network_extend(wr_network *network, const wr_network_plan *plan, wr_error *err) {
    const size_t first = network->nodes.count;
    WR_TRY(check_inputs(network, plan, err));
    wr_status status = first == 0 ? wr_checkpoints_open(network, err) : WR_OK;
    if (status == WR_OK && first == 0 && network->checkpoints)
        status = wr_reread_plan(network, plan, err);
    for (size_t i = first; status == WR_OK && i < plan->node_count; i++)
        status = add_node(network, &plan->nodes[i], err);
    if (status == WR_OK && first == 0 && network->checkpoints)
        status = wr_folder_verify(network->config.folder, err);
    if (status == WR_OK && first == 0 && network->checkpoints)
        status = wr_folder_claim(network->config.folder, err);
    if (status == WR_OK) status = wr_outputs_open(network, plan, first, err);
    if (status == WR_NO_MEMORY) wr_network_explain_memory(network, err);
    for (size_t i = first; status != WR_OK && i < network->nodes.count; i++)
        network->nodes.items[i]->ended = true;
    wr_network_count_copies(network);
    if (status == WR_OK && first == 0) wr_checkpoints_resume(network);
    wr_network_retire(network);
    return status;
}

void wr_network_drop_sink(wr_network *network, uint32_t node) {
    network->nodes.items[node]->ended = true;
    wr_network_retire(network);
}

// The program may go on pushing to a source that nothing needs any more.
static void drop_unwanted_rows(wr_input *input) {
    if (input && input->kind == WR_INPUT_PUSHED) wr_input_drop_pushed(input);
}

void wr_network_retire(wr_network *network) {
    for (size_t i = network->nodes.count; i--;) {
        wr_node *node = network->nodes.items[i];
        if (!node->live && node->source) drop_unwanted_rows(node->source->input);
        if (!node->live) continue;
        bool wanted = node->sink && !node->sink->output.closed_downstream;
        for (size_t j = 0; j < node->consumers.count; j++)
            wanted |= node->consumers.items[j].node->live;
        if (wanted && !node->ended) continue;
        node->live = false;
        wr_error err;
        if (node->sink && wr_sink_close(network, node->sink, &err) != WR_OK)
            wr_network_fail(network, node, &err);
        if (node->source) wr_source_close(node->source);
        wr_operator_close(network, node);
    }
}

void wr_network_release_results(wr_network *network) {
    for (size_t i = 0; i < network->results.count; i++) wr_batch_release(network->results.items[i]);
    network->results.count = 0;
    network->results_taken = false;
}

size_t wr_network_take(wr_network *network, wr_batch *const **batches) {
    if (network->results_taken) wr_network_release_results(network);
    network->results_taken = true;
    *batches = network->results.items;
    return network->results.count;
}

void wr_network_take_punctuations(wr_network *network, wr_buffer *out) {
    if (network->punctuations.size) wr_buffer_add(out, wr_buffer_str(&network->punctuations));
    network->punctuations.size = 0;
}

bool wr_network_has_lost_reader(const wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_sink *sink = network->nodes.items[i]->sink;
        if (sink && sink->output.closed_downstream) return true;
    }
    return false;
}

int64_t wr_network_select_watermark(const wr_network *network, uint32_t column) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_sink *sink = network->nodes.items[i]->sink;
        if (sink && sink->punctuation.watermarked) return sink->punctuation.written[column];
    }
    return WR_NO_WATERMARK;
}

wr_counts wr_network_node_counts(const wr_network *network, uint32_t index) {
    if (index >= network->nodes.count) return (wr_counts){0};
    const wr_node *node = network->nodes.items[index];
    wr_counts counts = {.rows_in = node->source ? node->source->rows_in : node->rows_in,
                        .rows_out = node->sink ? node->sink->rows : node->rows_out,
                        .evicted = node->evicted,
                        .peak_state_bytes = node->lanes ? node->budget.peak : 0};
    if (node->first_counts) {
        counts.rows_in = node->first_counts->rows_in;
        counts.rows_out = node->first_counts->rows_out;
    }
    memcpy(counts.rejected, node->rejected, sizeof counts.rejected);
    return counts;
}

wr_counts wr_network_counts(const wr_network *network) {
    wr_counts counts = {.peak_state_bytes = network->state.peak};
    memcpy(counts.rejected, network->rejects.counts, sizeof counts.rejected);
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        if (node->source && !node->reads_rejects)
            counts.rows_in += wr_network_node_counts(network, node->index).rows_in;
        counts.evicted += node->evicted;
        if (node->sink) counts.rows_out += node->sink->rows;
    }
    return counts;
}

uint64_t wr_network_state_bytes(const wr_network *network) {
    return network->state.used;
}

int64_t wr_network_watermark_us(const wr_network *network) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        if (!node->live || !node->source || !node->source->mark_count) continue;
        const uint32_t column = node->source->marks[0].column;
        if (node->plan.schema.fields[column].type.kind == WR_TIMESTAMP)
            least = WR_MIN(least, node->watermarks[column]);
    }
    return least == INT64_MAX ? WR_NO_WATERMARK : least;
}

void wr_network_progress(const wr_network *network, uint64_t *done, uint64_t *total) {
    *done = *total = 0;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_source *source = network->nodes.items[i]->source;
        *done += source ? source->bytes_read : 0;
        *total += source ? source->bytes_total : 0;
    }
}

void wr_network_destroy(wr_network *network) {
    if (!network) return;
    wr_budget *budget = wr_network_budget(network);
    wr_network_close_all(network);
    wr_network_release_results(network);
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (node->source) wr_source_sweep(node->source);
        WR_ARRAY_FREE(node->ledger.budget, &node->ledger.dropped);
    }
    WR_ARRAY_FREE(budget, &network->results);
    wr_buffer_free(&network->punctuations);
    wr_tasks_destroy(network);
    for (uint32_t i = 0; network->seats && i < network->config.threads; i++) {
        wr_evaluator_destroy(network->seats[i].evaluator);
        wr_reader_destroy(network->seats[i].reader);
        wr_pool_destroy(&network->seats[i].pool);
    }
    wr_pool_destroy(&network->spare_blocks);
    wr_arena_clear(&network->arena);
    wr_free(budget, network, sizeof *network);
}

void wr_network_close_all(wr_network *network) {
    wr_error err;
    wr_reloads_abandon(network);
    for (size_t i = 0; i < network->nodes.count; i++) network->nodes.items[i]->ended = true;
    wr_network_retire(network);
    if (wr_output_close(&network->rejects.file, &err) != WR_OK)
        wr_network_fail(network, NULL, &err);
    if (wr_kept_files_close(network, &err) != WR_OK) wr_network_fail(network, NULL, &err);
}
