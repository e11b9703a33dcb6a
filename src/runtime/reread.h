// Tables across restarts. One that can be read again is not saved with the joins that index it.
// Instead the nodes between the two, which had ended, run again when the network resumes; and so do
// those between a table and any node that is new.
//
// Invariants:
//   R1. A node that keeps its state, and a sink that keeps its rows, get no row a second time.
//   R2. A node that runs again counts no row again, and refuses none again unless a file changed.
//   R3. Until all of them have ended again, nothing else is read and no checkpoint is taken.
#ifndef WR_REREAD_H
#define WR_REREAD_H

#include "runtime/node.h"

// ---- In the order in which a network with a state folder calls them

// Refuses a new node that needs rows of a table which cannot be had again.
WR_MUST_USE wr_status wr_reread_plan(wr_network *network, const wr_network_plan *plan,
                                     wr_error *err);

// Once a node is connected to its inputs, and before it opens. One that is to run again is left
// with no `saved`.
WR_MUST_USE wr_status wr_reread_admit(wr_network *network, wr_node *node, wr_error *err);

// Once it has resumed: tells of the tables that have changed.
void wr_reread_start(wr_network *network);

bool wr_is_rereading(const wr_network *network);

// ---- Taking a checkpoint

// First: tells the joins whose tables could be read again that they need not save them.
void wr_reread_omit_tables(wr_network *network);

// Starts and writes the second summary of a source that is a table.
void wr_reread_save(const wr_node *table, wr_buffer *summary);

#endif
