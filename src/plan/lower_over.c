// Lowers an OVER node.
#include "plan/over.h"

bool wr_analyse_over(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    (void)p, (void)node, (void)out;
    return true;
}

uint32_t wr_lower_over(wr_lowering *l, wr_rel *node) {
    wr_planner_refuse(l->p, node->at, NULL, "a function with OVER is not supported yet");
    return WR_NONE;
}
