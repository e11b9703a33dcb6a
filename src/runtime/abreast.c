#include "runtime/abreast.h"

// Progress comes only at the end of a round, so a join may have to store all its rows. A sparse
// input's rounds are smaller still, or each would leap far ahead of a dense one.
enum { ROUND_ROWS_FOR_EACH_THREAD = 16384, SPARSEST_SHARE = 8 };

// Sets bit i of `feeds` in each node that leads to input i of the join.
static void trace_inputs(wr_node *const *nodes, size_t join) {
    for (size_t i = 0; i < join; i++) nodes[i]->feeds = 0;
    for (uint32_t input = 0; input < 2; input++)
        nodes[nodes[join]->plan.inputs[input]]->feeds |= 1 << input;
    for (size_t i = join; i--;) {
        for (uint32_t input = 0; input < nodes[i]->plan.input_count; input++)
            nodes[nodes[i]->plan.inputs[input]]->feeds |= nodes[i]->feeds;
    }
}

// A join with no times to go by stores an input only until the other ends, so the one that can end
// sooner goes first. WR_NONE if neither can be read to its end.
static uint32_t smaller_input(wr_node *const *nodes, size_t join) {
    wr_u128 sizes[2] = {0};
    for (size_t i = 0; i < join; i++) {
        const wr_source *source = nodes[i]->source;
        for (uint32_t input = 0; source && input < 2; input++) {
            if (!(nodes[i]->feeds & 1 << input)) continue;
            const bool takes_time = wr_source_is_live(source) || wr_pace_is_set(&source->pace);
            sizes[input] += takes_time ? UINT64_MAX : source->bytes_total;
        }
    }
    return WR_MIN(sizes[0], sizes[1]) >= UINT64_MAX ? WR_NONE : sizes[1] <= sizes[0];
}

static void compare_at(wr_node *const *nodes, size_t join) {
    const wr_node *node = nodes[join];
    trace_inputs(nodes, join);
    uint32_t first = node->plan.op->lagging_input(node->lanes[0].op);
    if (first == WR_NONE && !node->lanes[0].eviction) first = smaller_input(nodes, join);
    const unsigned wanted = first == WR_NONE ? 0 : 1U << first;
    bool can_catch_up = false;
    for (size_t i = 0; i < join; i++)
        can_catch_up |=
            nodes[i]->source && nodes[i]->source->is_ready && (nodes[i]->feeds & wanted);
    for (size_t i = 0; i < join; i++) {
        wr_source *source = nodes[i]->source;
        if (!source || !nodes[i]->feeds) continue;
        source->feeds_join = true;
        source->is_ahead |= can_catch_up && !(nodes[i]->feeds & wanted);
    }
}

// Joins can disagree, so that each source is ahead at one of them.
static void break_deadlocks(wr_node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i]->source || !nodes[i]->source->is_ahead) continue;
        bool waits_for_any = false;
        for (size_t j = 0; j < count && !waits_for_any; j++) {
            const wr_source *other = nodes[j]->source;
            waits_for_any = other && other->is_ready && !other->is_ahead &&
                            wr_node_meeting(nodes[j]) == wr_node_meeting(nodes[i]);
        }
        nodes[i]->source->is_ahead = waits_for_any;
    }
}

void wr_abreast_compare(wr_network *network) {
    wr_node *const *nodes = network->nodes.items;
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_source *source = nodes[i]->source;
        if (source) source->is_ahead = source->feeds_join = false;
        if (nodes[i]->live && nodes[i]->lanes && nodes[i]->plan.op->lagging_input)
            compare_at(nodes, i);
    }
    break_deadlocks(nodes, network->nodes.count);
}

// How many times more rows than this source the densest that it meets has brought.
static uint64_t sparseness(const wr_source *source) {
    uint64_t most = 0;
    for (size_t i = 0; i < source->network->nodes.count; i++) {
        wr_node *node = source->network->nodes.items[i];
        if (node->live && node->source && wr_node_meeting(node) == wr_node_meeting(source->node))
            most = WR_MAX(most, node->source->rows_in);
    }
    return most / source->rows_in;
}

uint64_t wr_abreast_round_bytes(const wr_source *source, uint64_t rows, uint64_t bytes) {
    if (!source->feeds_join || rows == 0) return UINT64_MAX;
    const uint64_t share = WR_MIN(1 + sparseness(source) / 2, SPARSEST_SHARE);
    return (bytes / rows + 1) * source->network->config.threads * ROUND_ROWS_FOR_EACH_THREAD /
           share;
}
