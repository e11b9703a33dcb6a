#include "plan/resume.h"

static wr_saved_role role_of(const wr_node_plan *node) {
    if (node->kind == WR_NODE_SOURCE) return WR_SAVED_SOURCE;
    if (node->kind == WR_NODE_SINK) return WR_SAVED_SINK;
    return node->op->key_count ? WR_SAVED_STATEFUL : WR_SAVED_STATELESS;
}

bool wr_match_saved(wr_planner *p, wr_lowered *network) {
    const wr_manifest *manifest = p->options->saved;
    if (!manifest) return true;
    wr_index by_id = {0};
    for (uint32_t i = 0; i < manifest->node_count; i++) {
        if (!wr_planner_index(p, &by_id, manifest->nodes[i].id)) return false;
    }
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node_plan *node = &network->nodes.items[i];
        WR_EACH_CANDIDATE(&by_id, node->id, at) {
            const wr_saved_node *saved = &manifest->nodes[at];
            if (saved->id == node->id && saved->role == role_of(node)) node->saved = saved;
        }
    }
    return true;
}
