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
