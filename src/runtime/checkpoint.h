// Checkpoints of a network, and resuming from one.
//
// One is taken between rounds, when nothing is in flight. Lanes encode what has changed, in
// parallel; the folder's thread writes it while the rounds go on.
//
// On resuming, sources and lanes are restored as they open, and all can still be refused: only then
// are the outputs cut back. Progress is not saved. Instead the sources, and the nodes that had
// ended, promise again what they had, which rebuilds it in old and new operators alike.
#ifndef WR_CHECKPOINT_H
#define WR_CHECKPOINT_H

#include "runtime/node.h"

// ---- checkpoint.c. These also serve a network with no state folder.

// By this run, from its inputs; and whether that is all that it was asked to read.
uint64_t wr_rows_read(const wr_network *network);
bool wr_has_read_enough(const wr_network *network);

// When nothing is in flight: takes a checkpoint if one is due, and sets the row allowance.
void wr_checkpoints_before_round(wr_network *network);

// Shortens a wait (-1: for ever), so that it ends when a checkpoint needs attention.
int64_t wr_checkpoints_limit_wait(const wr_network *network, int64_t timeout_us);

// Each returns once the checkpoint is on disk. The second takes none after a failure.
void wr_checkpoint_now(wr_network *network);
void wr_checkpoints_finish(wr_network *network);

// ---- checkpoint_resume.c, in the order in which a network calls them

WR_MUST_USE wr_status wr_checkpoints_open(wr_network *network, wr_error *err);

// Before a node opens, and after an operator has.
WR_MUST_USE wr_status wr_checkpoints_admit(wr_network *network, wr_node *node, wr_error *err);
WR_MUST_USE wr_status wr_checkpoints_restore_lanes(wr_network *network, wr_node *node,
                                                   wr_error *err);

// Once the outputs are open.
void wr_checkpoints_resume(wr_network *network);

// While a source opens: its saved entries, if plan.saved says that it has any.
WR_MUST_USE static inline wr_status wr_restore_source_entries(wr_network *network,
                                                              const wr_node *node,
                                                              wr_on_entries *take, void *context,
                                                              wr_error *err) {
    return wr_folder_read(network->config.folder, node->plan.saved, 0, WR_KEY_GROUPS,
                          network->config.connect->pool, take, context, err);
}

// ---- source_state.c

// Also for one that has ended. It drops its receipts in the node's ledger.
WR_MUST_USE wr_status wr_source_save(struct wr_source *source, wr_saver *saver, wr_error *err);

// Once every node is open: promises again the watermarks, or the end.
void wr_source_resume(struct wr_source *source);

// ---- output_state.c

typedef WR_ARRAY(wr_file_to_sync) wr_files_to_sync; // charged to the network's budget

// For a sink, also one that has ended, or with NULL for the rejects: writes out all that it has
// been given, and says where it stands.
WR_MUST_USE wr_status wr_output_save(wr_network *network, wr_node *sink, wr_buffer *summary,
                                     wr_files_to_sync *files, wr_error *err);

#endif
