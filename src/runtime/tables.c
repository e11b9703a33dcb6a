#include "runtime/tables.h"

#include "ops/lookup.h"
#include "runtime/reread.h"
#include "runtime/source.h"
#include "runtime/stage.h"

static wr_precedence precedence_of(const wr_node *node) {
    for (size_t i = 0; i < node->consumers.count; i++) {
        const wr_edge edge = node->consumers.items[i];
        if (edge.node->live &&
            (wr_edge_fills_index(edge) || edge.node->precedence == WR_READ_FOR_INDEX))
            return WR_READ_FOR_INDEX;
    }
    return node->source && node->source->spec->is_table ? WR_READ_AS_TABLE : WR_READ_AS_STREAM;
}

void wr_tables_hold_back(wr_network *network) {
    wr_node *const *nodes = network->nodes.items;
    const size_t count = network->nodes.count;
    const bool is_rereading = wr_is_rereading(network);
    for (size_t i = count; i--;) {
        nodes[i]->precedence = precedence_of(nodes[i]);
        nodes[i]->leading_precedence = WR_READ_AS_STREAM;
    }
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i]->source) continue;
        nodes[i]->source->is_held = is_rereading && !nodes[i]->first_counts;
        if (!nodes[i]->live || nodes[i]->source->is_held) continue;
        wr_node *meeting = wr_node_meeting(nodes[i]);
        meeting->leading_precedence = WR_MIN(meeting->leading_precedence, nodes[i]->precedence);
    }
    for (size_t i = 0; i < count; i++) {
        if (nodes[i]->source)
            nodes[i]->source->is_held |=
                nodes[i]->precedence > wr_node_meeting(nodes[i])->leading_precedence;
    }
}

void wr_tables_share(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        if (!node->live || !node->lanes || !node->plan.op->probes_table || node->is_shared ||
            node == network->failed)
            continue;
        const wr_op *keeper = node->lanes[0].op;
        if (!wr_lookup_index_of(keeper) || wr_stage_has_work(node)) continue;
        for (uint32_t seat = 0; seat <= network->config.threads; seat++)
            wr_lookup_share(node->instances[seat], keeper);
        node->is_shared = true;
        node->fan_out = wr_lookup_index_fan_out(wr_lookup_index_of(keeper));
        wr_network_count_copies(network);
    }
}
