// Tables come first. A source is held back while another that meets it must be read before it, and
// a join to a table leaves its own stage for that of its rows once its index is complete.
#ifndef WR_TABLES_H
#define WR_TABLES_H

#include "runtime/node.h"

// Before a round: sets `is_held` of each source.
void wr_tables_hold_back(wr_network *network);

// Between steps: lets the workers share each index that has become complete.
void wr_tables_share(wr_network *network);

// Whether an edge is the one by which a table comes to the join that indexes it.
static inline bool wr_edge_fills_index(wr_edge edge) {
    return edge.input == 1 && edge.node->plan.op && edge.node->plan.op->probes_table;
}

#endif
