// How a network lives within its memory limit, and what it says when it cannot.
#ifndef WR_RUNTIME_MEMORY_H
#define WR_RUNTIME_MEMORY_H

#include "runtime/network.h"

// Each thread needs buffers, so a low limit allows fewer than were asked for.
uint32_t wr_threads_within(const wr_budget *budget, uint32_t threads);

// How much a step should leave waiting for sinks and for the next stage.
size_t wr_room_for_output(const wr_network *network);

// Between steps: if the engine is beyond its limit, has room made, or else fails the network.
void wr_network_mind_limit(wr_network *network);

// If a limit is why memory ran out, rewrites the error to say so and to name who holds most.
void wr_network_explain_memory(const wr_network *network, wr_error *err);

// Between calls, on any thread: fails it for holding more than any other, and frees its state. It
// writes nothing and calls no callback; its next step closes the outputs.
void wr_network_evict(wr_network *network);

#endif
