// The rules of the TOP node.
#include "plan/describe.h"
#include "plan/identity.h"
#include "plan/key_promises.h"
#include "plan/over.h"
#include "plan/top.h"

wr_terms wr_top_ties(const wr_rel *node) {
    const bool flow_decides =
        wr_top_keeps_first(node) && wr_rel_input(node)->flow == WR_FLOW_IN_ORDER;
    return wr_top_of(node)->function == WR_OVER_ROW_NUMBER && !flow_decides ? wr_top_of(node)->ties
                                                                            : (wr_terms){0};
}

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    static const char *const functions[] = {[WR_OVER_ROW_NUMBER] = "row_number",
                                            [WR_OVER_RANK] = "rank",
                                            [WR_OVER_DENSE_RANK] = "dense_rank"};
    wr_buffer_printf(out, "%s() OVER (%s", functions[wr_top_of(node)->function],
                     node->operands.count ? "PARTITION BY " : "");
    wr_describe_columns(out, &node->operands, names);
    if (node->operands.count && node->order.count) wr_buffer_add_char(out, ' ');
    wr_describe_order(out, node->order.items, node->order.count, names);
    wr_buffer_add_char(out, ')');
    if (node->offset + 1 == node->limit) {
        wr_buffer_printf(out, " = %" PRIu64, node->limit);
    } else if (node->limit == WR_NO_LIMIT) {
        if (node->offset) wr_buffer_printf(out, " > %" PRIu64, node->offset);
    } else if (node->offset) {
        wr_buffer_printf(out, " BETWEEN %" PRIu64 " AND %" PRIu64, node->offset + 1, node->limit);
    } else {
        wr_buffer_printf(out, " <= %" PRIu64, node->limit);
    }
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    const wr_terms ties = wr_top_ties(node);
    return WR_DIGEST("top", wr_top_of(node)->function, wr_identify_terms(p, ties.items, ties.count),
                     wr_print_of(wr_rel_closer(node)));
}

static bool add_terms_read(wr_planner *p, wr_columns *set, wr_terms terms) {
    for (size_t i = 0; i < terms.count; i++) {
        if (!wr_set_add_inputs(p, set, terms.items[i].expr)) return false;
    }
    return true;
}

// The partition's columns come first.
static bool reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                  wr_columns *set) {
    (void)input;
    if (!wr_set_add_all(p, set, &node->operands)) return false;
    for (size_t i = 0; i < needed->count; i++) {
        if (!wr_rel_makes(node, needed->items[i]) && !wr_set_add(p, set, needed->items[i]))
            return false;
    }
    return add_terms_read(p, set, node->order) && add_terms_read(p, set, wr_top_ties(node));
}

static wr_timing timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    if ((!node->time && !node->other_times.count) || wr_rel_key_clock(p, node))
        return WR_UNWATERMARKED;
    return wr_over_timing_once_judged(p, node, column);
}

static bool promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    for (size_t i = 0; i < node->promises.count; i++) {
        if (!wr_pass_listed_promise(p, node, node->promises.items[i], node->time, out))
            return false;
    }
    return true;
}

static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    const wr_terms *own = &wr_top_of(node)->rank;
    if (!own->count) return wr_rel_rank(p, wr_rel_input(node), terms);
    for (size_t i = 0; i < own->count; i++) {
        if (!WR_ADD(p, terms, own->items[i])) return false;
    }
    return wr_planner_spend(p, own->count * WR_WORK_COPY);
}

// Over changing rows, a watermark on the time could free nothing.
static bool takes_changes(const wr_rel *node) {
    return !node->time;
}

static bool can_be_eager(const wr_rel *node) {
    (void)node;
    return true;
}

static void analyse_rows(const wr_rel *node, wr_state_report *out) {
    out->bound = WR_UNBOUNDED;
    out->would_bound = "Add to PARTITION BY a column that has a watermark, such as window_end.";
    if (wr_top_takes_changes(node)) {
        out->holds = "every row, since a deletion can bring any to the top";
    } else if (node->limit == WR_NO_LIMIT) {
        out->holds = "every row";
    } else if (wr_top_of(node)->function != WR_OVER_ROW_NUMBER) {
        out->holds = "the first rows of each partition, and all that tie with them";
        out->would_bound = "Use row_number(), which keeps no ties, or add to PARTITION BY a column "
                           "that has a watermark, such as window_end.";
    } else {
        out->holds = node->time ? "each key, and its first row until the watermark has passed it"
                     : node->operands.count ? "the first rows of each partition"
                                            : "the first rows so far";
        out->bound = node->operands.count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
        if (node->time)
            out->would_bound = "To forget old keys, add time_bucket(duration, t) to PARTITION BY, "
                               "where t is a column with a watermark.";
    }
}

static bool has_window_bound(const wr_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->bound != WR_NOT_A_BOUND) return true;
    }
    return false;
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    analyse_rows(node, out);
    const wr_column *closer = node->other_times.count
                                  ? wr_rel_closer(node)
                                  : wr_key_closer(p, &node->promises, &node->operands);
    if (closer) return wr_report_closer(p, node, closer, out);
    if (node->operands.count &&
        !(out->would_bound = wr_planner_text(p, "%s " WR_OR_PROMISE_PARTITIONS, out->would_bound)))
        return false;
    out->freed_by = wr_top_takes_changes(node) ? "their deletion" : WR_FREED_AT_END;
    if (node->time || wr_top_takes_changes(node)) return true;

    wr_state_report wait = *out;
    wait.would_bound = has_window_bound(&node->operands)
                           ? "Use a window of time over a column that has a watermark, and "
                             "partition by its window_end."
                           : "For the top of each window, add window_end to PARTITION BY.";
    const bool ok = wr_state_report_wait(
        p, node, WR_NOTE, "No watermark closes these partitions, so their first rows come out",
        &wait);
    out->message = wait.message;
    return ok;
}

static const wr_rel_rules rules = {.describe = describe,
                                   .identify = identify,
                                   .reads = reads,
                                   .timing = timing,
                                   .promises = promises,
                                   .rank = rank,
                                   .takes_changes = takes_changes,
                                   .can_be_eager = can_be_eager,
                                   .analyse = analyse,
                                   .lower = wr_lower_top};

// A column on which the rows already agree could break no tie.
static bool drop_idle_ties(wr_planner *p, const wr_rel *node, wr_terms *ties) {
    const wr_terms all = *ties;
    wr_columns agreed;
    wr_set_start(p, &agreed);
    bool ok =
        wr_set_add_all(p, &agreed, &node->operands) && add_terms_read(p, &agreed, node->order);
    *ties = (wr_terms){0};
    for (size_t i = 0; ok && i < all.count; i++) {
        if (wr_set_lacks(p, all.items[i].expr))
            ok = WR_ADD(p, ties, all.items[i]) && wr_set_add_inputs(p, &agreed, all.items[i].expr);
    }
    return ok;
}

bool wr_top_define(wr_planner *p, wr_rel *node, wr_over_function function, wr_terms ties,
                   wr_column *number) {
    if (!drop_idle_ties(p, node, &ties)) return false;
    const wr_top_rel top = {function, ties,
                            .order_key = wr_column_create(p, WR_STR("sort_key"), WR_TYPE(WR_BYTES)),
                            .tie_key = wr_column_create(p, WR_STR("tie_key"), WR_TYPE(WR_BYTES))};
    node->kind = WR_REL_TOP;
    node->rules = &rules;
    node->flow = WR_FLOW_GROUPED;
    return top.order_key && top.tie_key && (node->detail = wr_planner_copy(p, &top, sizeof top)) &&
           wr_rel_make(p, node, number);
}

wr_rel *wr_rel_first_rows(wr_planner *p, wr_rel *input, wr_terms order, uint64_t offset,
                          uint64_t limit) {
    wr_rel *node = wr_rel_create(p, WR_REL_TOP, input);
    if (!node || !wr_top_define(p, node, WR_OVER_ROW_NUMBER, (wr_terms){0},
                                wr_column_create(p, WR_STR("row_number"), WR_TYPE(WR_BIGINT))))
        return NULL;
    wr_top_of(node)->rank = order;
    node->order = order;
    node->offset = WR_MIN(offset, (uint64_t)WR_NO_LIMIT);
    node->limit = node->offset + WR_MIN(limit, WR_NO_LIMIT - node->offset);
    node->at_end = true;
    if (node->limit != WR_NO_LIMIT) node->extent = WR_BOUNDED;
    return node;
}
