// Taking one checkpoint: the outputs first, so that it counts no row that has not been written.
#include "runtime/checkpoint_parts.h"
#include "runtime/eviction.h"
#include "runtime/output_state.h"
#include "runtime/reread.h"
#include "runtime/source.h"

typedef struct {
    wr_saver saver;
    wr_folder *folder;
    uint64_t owner;
    wr_error failure; // of the folder
} node_saver;

static uint64_t number_block(wr_saver *saver) {
    return wr_folder_new_number(((node_saver *)saver)->folder);
}

static bool ship(wr_saver *saver, wr_entry_block *block) {
    node_saver *self = (node_saver *)saver;
    return wr_folder_append(self->folder, self->owner, block, &self->failure) == WR_OK;
}

static void start_saver(node_saver *self, const wr_network *network, const wr_node *node) {
    wr_budget *budget = wr_network_budget(network);
    self->saver = (wr_saver){.number_block = number_block,
                             .ship = ship,
                             .summary = {.budget = budget},
                             .block.bytes = {.budget = budget}};
    self->folder = network->config.folder;
    self->owner = node->owner;
    self->failure.status = WR_OK;
}

// `status` is that of the saving. The summary is the caller's to free, whatever it is.
static wr_status finish_saver(node_saver *self, wr_ledger *ledger, wr_status status,
                              wr_buffer *summary, wr_error *err) {
    self->saver.failed |= status != WR_OK;
    const bool ok = wr_saver_finish(&self->saver) && !ledger->failed;
    *summary = self->saver.summary;
    WR_TRY(status);
    if (self->failure.status != WR_OK) return (*err = self->failure).status;
    return ok ? wr_folder_drop(self->folder, ledger, err) : wr_error_no_memory(err);
}

static void save_lane(wr_task *task) {
    wr_network *network = task->network;
    wr_node *node = network->head;
    wr_lane *lane = &node->lanes[task->index];
    node_saver self;
    start_saver(&self, network, node);
    const wr_status status = node->plan.op->save(lane->op, &task->worker, &self.saver);
    if (lane->eviction)
        wr_recency_save(&lane->eviction->recency, &self.saver, WR_RECENCY_KIND,
                        node->keys.count > 0);
    task->error.status = finish_saver(&self, &lane->ledger, status,
                                      &network->checkpoints->summaries[task->index], &task->error);
}

// Moves the first `count` of the network's summaries to the record.
static wr_status keep_summaries(wr_network *network, uint32_t count, wr_status status,
                                wr_arena *arena, wr_saved_node *record, wr_error *err) {
    wr_str *kept = WR_NEW(arena, wr_str, count);
    bool ok = kept != NULL;
    for (uint32_t i = 0; i < count; i++) {
        wr_buffer *summary = &network->checkpoints->summaries[i];
        const char *copy = ok ? wr_arena_text(arena, wr_buffer_str(summary)) : NULL;
        ok = copy && !summary->failed;
        if (ok) kept[i] = (wr_str){copy, summary->size};
        wr_buffer_free(summary);
    }
    record->summaries = kept;
    record->summary_count = count;
    return status != WR_OK || ok ? status : wr_error_no_memory(err);
}

static wr_status save_state(wr_network *network, wr_node *node, wr_arena *arena,
                            wr_saved_node *record, wr_error *err) {
    if (node->source) {
        node_saver self;
        start_saver(&self, network, node);
        wr_status status = wr_source_save(node->source, &self.saver, err);
        status = finish_saver(&self, &node->ledger, status, network->checkpoints->summaries, err);
        record->owner = node->owner;
        const bool is_table = node->source->spec->is_table;
        if (is_table) wr_reread_save(node, &network->checkpoints->summaries[1]);
        return keep_summaries(network, 1 + is_table, status, arena, record, err);
    }
    if (!node->lanes || !node->live) return WR_OK;
    wr_tasks_run(network, node, node->lane_count, node->budget.used >= WR_STATE_WORTH_THREADS,
                 save_lane);
    if (wr_network_has_failed(network)) *err = network->failure;
    record->owner = node->owner;
    return keep_summaries(network, node->lane_count, network->failure.status, arena, record, err);
}

static wr_status save_output(wr_network *network, wr_node *sink, wr_files_to_sync *files,
                             wr_arena *arena, wr_saved_node *record, wr_error *err) {
    wr_buffer *summary = network->checkpoints->summaries;
    *summary = (wr_buffer){.budget = wr_network_budget(network)};
    const wr_status status = wr_output_save(network, sink, summary, files, err);
    return keep_summaries(network, 1, status, arena, record, err);
}

static wr_saved_counts saved_counts(wr_counts counts) {
    wr_saved_counts saved = {counts.rows_in, counts.rows_out, counts.evicted, {0}};
    memcpy(saved.rejected, counts.rejected, sizeof saved.rejected);
    return saved;
}

static wr_saved_node record_of(const wr_network *network, uint32_t index) {
    const wr_node *node = network->nodes.items[index];
    return (wr_saved_node){.role = node->source  ? WR_SAVED_SOURCE
                                   : node->sink  ? WR_SAVED_SINK
                                   : node->lanes ? WR_SAVED_STATEFUL
                                                 : WR_SAVED_STATELESS,
                           .id = node->plan.id,
                           .name = node->plan.name,
                           .definition = node->plan.definition,
                           .counts = saved_counts(wr_network_node_counts(network, index))};
}

// A node has given its all if it has ended, or was shut down because all below it have. One that
// was shut down for a closed pipe has not; it is left out, and so starts afresh in the next run.
static bool mark_ended(const wr_network *network, wr_saved_node *records) {
    bool any_counts = false;
    for (size_t i = network->nodes.count; i--;) {
        const wr_node *node = network->nodes.items[i];
        bool is_satisfied = !node->live && !node->sink;
        for (size_t j = 0; j < node->consumers.count; j++)
            is_satisfied &= records[node->consumers.items[j].node->index].ended;
        const bool is_cut_off = node->sink && node->sink->output.closed_downstream;
        records[i].ended = (node->ended && !is_cut_off) || is_satisfied;
        any_counts |= node->sink && (node->live || records[i].ended);
    }
    return any_counts;
}

// It is a second summary of the rejects, which every checkpoint has.
static wr_status add_note(wr_network *network, wr_arena *arena, wr_saved_node *rejects,
                          wr_error *err) {
    wr_keeper *keeper = network->config.keeper;
    wr_str note = {0};
    if (keeper) WR_TRY(keeper->prepare(keeper, &note, err));
    if (!note.size) return WR_OK;
    const wr_str both[] = {rejects->summaries[0], note};
    rejects->summaries = wr_arena_copy(arena, both, sizeof both);
    rejects->summary_count = WR_COUNT(both);
    return rejects->summaries ? WR_OK : wr_error_no_memory(err);
}

wr_str wr_keeper_note_in(const wr_manifest *saved) {
    for (uint32_t i = 0; saved && i < saved->node_count; i++) {
        const wr_saved_node *node = &saved->nodes[i];
        if (node->role == WR_SAVED_REJECTS && node->summary_count == 2) return node->summaries[1];
    }
    return (wr_str){0};
}

static wr_status take(wr_network *network, bool is_last, wr_files_to_sync *files, wr_arena *arena,
                      wr_error *err) {
    const uint32_t count = (uint32_t)network->nodes.count;
    wr_node *const *nodes = network->nodes.items;
    wr_saved_node *records = WR_NEW(arena, wr_saved_node, count + 1);
    if (!records) return wr_error_no_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        records[i] = record_of(network, i);
        if (nodes[i]->sink) WR_TRY(save_output(network, nodes[i], files, arena, &records[i], err));
    }
    records[count] = (wr_saved_node){.role = WR_SAVED_REJECTS,
                                     .name = "rejects",
                                     .counts = saved_counts(wr_network_counts(network))};
    WR_TRY(save_output(network, NULL, files, arena, &records[count], err));
    wr_network_retire(network); // a flush may have found a pipe closed
    if (wr_network_has_failed(network)) return (*err = network->failure).status;
    if (!wr_outputs_allow_checkpoint(network) || !mark_ended(network, records)) return WR_OK;

    wr_reread_omit_tables(network);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!nodes[i]->live && !records[i].ended) continue;
        WR_TRY(save_state(network, nodes[i], arena, &records[i], err));
        records[kept++] = records[i];
    }
    WR_TRY(add_note(network, arena, &records[count], err));
    records[kept++] = records[count];
    const wr_manifest manifest = {.taken_at_us = network->system->wall_clock_us(network->system),
                                  .is_last = is_last,
                                  .nodes = records,
                                  .node_count = kept};
    WR_TRY(wr_folder_commit(network->config.folder, &manifest, files->items, files->count, err));
    network->checkpoints->owes_keeper = true;
    return WR_OK;
}

wr_status wr_checkpoint_take(wr_network *network, bool is_last, wr_error *err) {
    wr_arena arena = {.pool = network->arena.pool};
    wr_files_to_sync files = {0};
    const wr_status status = take(network, is_last, &files, &arena, err);
    WR_ARRAY_FREE(wr_network_budget(network), &files);
    wr_arena_clear(&arena);
    return status;
}
