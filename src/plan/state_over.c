// What an OVER node holds, and what frees it.
#include "plan/key_promises.h"
#include "plan/over.h"

static bool keeps_all(const wr_over_call *call) {
    if (call->function == WR_OVER_LEAD) return call->ignore_nulls;
    return call->call.aggregate && call->call.aggregate->grows && call->frame.start.unbounded;
}

static bool follows_look_ahead(const wr_rel *node) {
    do {
        node = wr_rel_input(node);
    } while (wr_rel_maps_rows(node));
    return node->kind == WR_REL_OVER && node->time && wr_over_node_sight(node) != WR_SEES_BACK;
}

static bool analyse_wait(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const char *what = "A function with OVER that needs its whole partition gives its rows";
    out->holds = node->promises.count ? "the rows of each open partition" : "every row";
    out->freed_by = WR_FREED_AT_END;
    out->bound = WR_UNBOUNDED;
    out->would_bound =
        "Add a column that has a watermark to PARTITION BY, such as window_end or "
        "time_bucket(duration, t). Or use a frame that ends: ORDER BY t ROWS BETWEEN "
        "9 PRECEDING AND CURRENT ROW.";
    if (wr_over_node_sight(node) != WR_SEES_ALL) {
        what = "No watermark settles the order of OVER, so its rows come out";
        out->would_bound =
            "Start its ORDER BY with a column that has a watermark, in ascending order, or add one "
            "to PARTITION BY, such as window_end. WATERMARK FOR t SLACK 5 SECONDS gives t one.";
    }
    if (follows_look_ahead(node))
        out->would_bound =
            "An earlier function with OVER looks ahead, as lead does, and so passes on "
            "no watermark. Give both the same PARTITION BY and ORDER BY, or look back "
            "from the later row with lag.";
    if (node->operands.count)
        out->would_bound = wr_planner_text(p, "%s " WR_OR_PROMISE_PARTITIONS, out->would_bound);
    return wr_state_report_wait(p, node, WR_NOTE, what, out);
}

static bool analyse_open_partitions(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_over_calls *calls = &wr_over_of(node)->calls;
    const wr_over_call *growing = NULL, *lasting = NULL;
    for (size_t i = calls->count; i-- > 0;) {
        const wr_over_call *call = &calls->items[i];
        if (keeps_all(call)) growing = call;
        if (!wr_over_has_frame(call->function) || !wr_frame_is_measured(&call->frame))
            lasting = call;
    }
    out->holds = node->time
                     ? "the rows that the watermark has not passed, and each partition's frames"
                     : "each partition's frames";
    out->freed_by = node->time ? wr_state_watermark_on(p, node->time) : "the rows that follow";
    if (!out->freed_by) return false;
    if (!growing && (!lasting || !node->operands.count)) return true;

    out->bound = growing ? WR_UNBOUNDED : WR_BOUNDED_PER_KEY;
    const char *why = !growing                            ? "keeps something for each key ever seen"
                      : growing->function == WR_OVER_LEAD ? "holds rows for as long as NULLs come"
                                                          : "grows with the rows";
    out->would_bound = wr_planner_text(
        p,
        "%s %s. A RANGE frame with a limit on both sides would not, nor would a partition that "
        "time_bucket(duration, t) closes.%s",
        wr_quote(wr_column_name(p, (growing ? growing : lasting)->call.result)).text, why,
        node->operands.count ? " " WR_OR_PROMISE_PARTITIONS : "");
    return out->would_bound;
}

bool wr_analyse_over(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_over_release release = wr_over_of(node)->release;
    out->order_varies =
        release == WR_OVER_AS_THEY_COME && wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
    const wr_column *closer = node->other_times.count
                                  ? wr_rel_closer(node)
                                  : wr_key_closer(p, &node->promises, &node->operands);
    if (closer) {
        out->holds = release >= WR_OVER_AT_CLOSE ? "the rows of each open partition"
                                                 : "the rows and frames of each open partition";
        return wr_report_closer(p, node, closer, out);
    }
    if (release == WR_OVER_AT_END || wr_over_node_sight(node) == WR_SEES_ALL)
        return analyse_wait(p, node, out);
    return analyse_open_partitions(p, node, out);
}
