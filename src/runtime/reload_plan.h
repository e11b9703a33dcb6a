// The plan of one reload: the nodes that lead to the indexes that a table goes into, with inputs of
// their own, and in place of each join an operator that only fills a new index.
#ifndef WR_RELOAD_PLAN_H
#define WR_RELOAD_PLAN_H

#include "ops/lookup_index.h"
#include "runtime/node.h"

typedef struct {
    wr_node *join;
    wr_lookup_index *index; // whoever takes it leaves NULL
} wr_new_index;

typedef struct {
    wr_arena arena;
    wr_network_plan network;
    wr_input *table; // among the network's inputs
    WR_ARRAY(wr_input *) inputs;
    WR_ARRAY(wr_new_index) indexes; // empty if no join wants the table any more
} wr_reload_plan;

// Borrows the context for the inputs. Clear the plan even if this fails.
WR_MUST_USE wr_status wr_reload_plan_make(const wr_network *network, const wr_node *table,
                                          const wr_connect_context *context, wr_reload_plan *plan,
                                          wr_error *err);
void wr_reload_plan_clear(wr_reload_plan *plan); // also takes one that is all zeros

#endif
