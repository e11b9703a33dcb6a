#include "runtime/timeouts.h"

#include "state/deadlines.h"

static uint32_t timed_lanes(const wr_node *node) {
    return node->live && node->lanes && node->plan.op->due_us ? node->lane_count : 0;
}

static int64_t due_us_of(const wr_node *node, const wr_lane *lane) {
    return lane->ended ? WR_NO_DEADLINE : node->plan.op->due_us(lane->op);
}

int64_t wr_timeouts_limit_wait(const wr_network *network, int64_t timeout_us) {
    int64_t due_us = WR_NO_DEADLINE;
    for (size_t i = 0; i < network->nodes.count; i++) {
        const wr_node *node = network->nodes.items[i];
        for (uint32_t lane = 0; lane < timed_lanes(node); lane++)
            due_us = WR_MIN(due_us, due_us_of(node, &node->lanes[lane]));
    }
    if (due_us == WR_NO_DEADLINE) return timeout_us;
    if (due_us <= network->now_us) return 0;
    // The network's own time stands still while a clock that was set back catches up with it.
    const int64_t left_us = WR_MAX(due_us - network->system->wall_clock_us(network->system), 0);
    return timeout_us < 0 ? left_us : WR_MIN(timeout_us, left_us);
}

void wr_timeouts_tell_time(wr_network *network) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *node = network->nodes.items[i];
        for (uint32_t lane = 0; lane < timed_lanes(node); lane++)
            node->lanes[lane].awaits_tick = due_us_of(node, &node->lanes[lane]) <= network->now_us;
    }
}
