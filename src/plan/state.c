#include "plan/state.h"

#include "ops/loop.h"
#include "plan/cql.h"
#include "plan/declarations.h"
#include "plan/group_promises.h"
#include "plan/keyed_watermark.h"
#include "plan/promises_met.h"
#include "plan/rel_rules.h"

#include <ctype.h>

#define KEYS_END "If keys come to an end, declare that with PUNCTUATED ON or CLUSTERED ON."

const char *wr_state_bound_name(wr_state_bound bound) {
    static const char *const names[] = {"bounded", "bounded per key", "unbounded"};
    return names[bound];
}

static const wr_rel_call *first_growing_call(const wr_rel *node) {
    for (size_t i = 0; i < node->calls.count; i++) {
        if (node->calls.items[i].aggregate->grows) return &node->calls.items[i];
    }
    return NULL;
}

const char *wr_state_watermark_on(wr_planner *p, const wr_column *time) {
    return wr_planner_text(p, "the watermark on %s", wr_quote(wr_column_name(p, time)).text);
}

// Input that itself comes only at the end has already been reported.
static const wr_rel *input_awaited(const wr_rel *node, bool counts_files) {
    const wr_rel *found = NULL;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const wr_rel *input = node->inputs.items[i];
        const bool goes_on = input->extent != WR_BOUNDED || input->change == WR_CHANGES;
        const bool counts = input->on_pipe || (counts_files && input->extent != WR_BOUNDED);
        if (counts && !input->at_end && goes_on && (!found || input->endless)) found = input;
    }
    return found;
}

// Nothing that would bound the state of changing rows makes them final.
static const char *advise(wr_planner *p, const wr_rel *node, const wr_rel *awaited,
                          const char *would_bound) {
    static const char *const emit = "the query with EMIT CHANGES, to get each change at once.";
    static const char *const stopped = "EMIT CHANGES cannot give them early: they go on to now(), "
                                       "random(), or a step that needs final rows.";
    const bool changes = awaited->change == WR_CHANGES;
    if (node->emit == WR_EMIT_WOULD_HELP)
        return changes ? wr_planner_text(p, "End %s", emit)
                       : wr_planner_text(p, "%s Or end %s", would_bound, emit);
    if (node->emit == WR_EMIT_IS_STOPPED)
        return changes ? stopped : wr_planner_text(p, "%s %s", would_bound, stopped);
    return changes ? "To read each record as a row of its own, declare the stream without PRIMARY "
                     "KEY or mode."
                   : would_bound;
}

static bool follows_files(const wr_planner *p) {
    for (size_t i = 0; i < p->inputs.count; i++) {
        const wr_input *input = p->inputs.items[i];
        if (input && wr_input_is_endless(input) && wr_input_kind_of(input) != WR_INPUT_PUSHED)
            return true;
    }
    return false;
}

bool wr_state_report_wait(wr_planner *p, const wr_rel *node, wr_severity severity, const char *what,
                          wr_state_report *out) {
    if (!what || !out->would_bound) return false;
    const bool holds = p->options->restarts.holds_at_end;
    const wr_rel *awaited = input_awaited(node, holds && severity == WR_WARNING);
    if (!awaited || out->may_evict || node->eager || node->promises.count ||
        (node->change == WR_TIMED && node->kind != WR_REL_HOLD))
        return true;
    const char *advice = advise(p, node, awaited, out->would_bound);
    if (!advice) return false;
    if (awaited->endless) {
        return WR_REFUSE(p, node->at, advice,
                         "%c%s only when the input ends, and %s one never does",
                         tolower((unsigned char)what[0]), what + 1,
                         follows_files(p) ? "a followed" : "an endless");
    }
    out->message.severity = severity;
    out->message.text = wr_planner_text(p, "%s only when the input ends%s. %s", what,
                                        holds ? ", in a run without --at-end hold" : "", advice);
    return out->message.text;
}

static bool follows_bsort(const wr_rel *node) {
    do node = wr_rel_input(node);
    while (wr_rel_maps_rows(node) || node->kind == WR_REL_JUDGE || node->kind == WR_REL_MARK ||
           node->kind == WR_REL_EXPAND);
    return node->kind == WR_REL_BSORT;
}

static const char *advise_watermark(wr_planner *p, const wr_rel *node, const wr_column *time,
                                    bool in_bracket) {
    if (follows_bsort(node))
        return "BSORT gives none. Say how far out of order it leaves the rows, with SLACK inside a "
               "window's bracket.";
    while (time->twin_of) time = time->twin_of;
    if (time->source.watermark)
        return "A step on the way loses the one that it had, as lead, a row-count window or a join "
               "with no bound in time does. Do that step afterwards, or use lag or WITHIN.";
    const wr_str name = wr_column_name(p, time);
    const char *slack = time->type.kind == WR_TIMESTAMP ? "SLACK 5 SECONDS"
                        : time->type.kind == WR_DATE    ? "SLACK 1 DAY"
                                                        : "SLACK 10";
    return wr_planner_text(
        p,
        "Say how far out of order its rows can come: %s%s%sdeclare WATERMARK FOR "
        "%.*s %s on the stream.",
        in_bracket ? "add " : "", in_bracket ? slack : "",
        in_bracket ? " inside the bracket, or " : "", (int)WR_MIN(name.size, 64), name.data, slack);
}

bool wr_state_report_no_watermark(wr_planner *p, const wr_rel *node, const wr_column *time,
                                  bool in_bracket, const char *what, wr_state_report *out) {
    out->bound = WR_UNBOUNDED;
    out->freed_by = WR_FREED_AT_END;
    out->would_bound = advise_watermark(p, node, time, in_bracket);
    what = wr_planner_text(p, "The column %s has no watermark, so %s",
                           wr_quote(wr_column_name(p, time)).text, what);
    return wr_state_report_wait(p, node, WR_WARNING, what, out);
}

// A key that falls silent keeps what its watermark has not passed.
static bool report_keyed_time(const wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_column *time = wr_group_keyed_time(p, node);
    if (!time) return false;
    out->freed_by = wr_promises_keyed_time(p, &node->promises, time)->name;
    out->bound = WR_BOUNDED_PER_KEY;
    out->would_bound = "A key that falls silent keeps what it has open. " KEYS_END;
    return true;
}

static bool analyse_window(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_window *window = node->window;
    const wr_state_bound groups = node->operands.count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
    const bool collects = node->kind == WR_REL_COLLECT;
    out->holds = collects ? "the rows of each open window" : "the groups of each open window";
    if (window->kind == WR_BY_ROWS) {
        out->freed_by =
            window->timeout_us ? "each window's last row or TIMEOUT" : "each window's last row";
        out->bound = groups;
        out->would_bound =
            "Each key keeps its place for ever. A window of time would free it. " KEYS_END;
        out->order_varies = wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
        return true;
    }
    if (report_keyed_time(p, node, out)) return true;
    const bool watermarked = wr_rel_timing(p, wr_rel_input(node), window->time);
    if (!watermarked && !window->timeout_us) {
        if (!wr_state_report_no_watermark(p, node, window->time, window->bracket,
                                          "its windows close", out))
            return false;
        if (node->operands.count && wr_window_closes_by_key(window))
            out->would_bound = wr_planner_text(p, "%s " KEYS_END, out->would_bound);
        return out->would_bound;
    }
    const wr_loop *loop = window->shape.loop;
    if (window->shape.kind != WR_WINDOW_LANDMARK && !(loop && wr_loop_follows_rows(loop)))
        return (out->freed_by =
                    watermarked ? wr_state_watermark_on(p, window->time) : "its TIMEOUT");

    out->holds = collects ? "every row so far" : "every group so far";
    out->freed_by = WR_FREED_AT_END;
    out->bound = first_growing_call(node) ? WR_UNBOUNDED : groups;
    out->would_bound = loop ? "Give the loop a TO, or a window whose start moves."
                            : "Give the window a RANGE other than UNBOUNDED.";
    return true;
}

static bool analyse_groups(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    out->holds = node->operands.count ? "its open groups" : "one group";
    if (node->time) return (out->freed_by = wr_state_watermark_on(p, node->time));
    if (report_keyed_time(p, node, out)) return true;

    const bool changes = !wr_rel_only_gains(wr_rel_input(node));
    const char *advice = node->change == WR_TIMED ? "Give each stream a RANGE other than UNBOUNDED."
                         : changes ? "Delete the rows that are no longer needed from the input."
                                   : "Add a window, or group by time_bucket(duration, t), where t "
                                     "is a column with a watermark.";
    const wr_rel_call *growing = first_growing_call(node);
    out->freed_by = changes ? "the deletion of their rows" : WR_FREED_AT_END;
    out->bound = growing ? WR_UNBOUNDED : node->operands.count ? WR_BOUNDED_PER_KEY : WR_BOUNDED;
    out->would_bound =
        growing ? wr_planner_text(p, "The state of %s grows with the rows. %s",
                                  wr_quote(wr_column_name(p, growing->result)).text, advice)
                : advice;
    if (out->would_bound && node->operands.count && node->change != WR_TIMED && !changes)
        out->would_bound = wr_planner_text(p, "%s " KEYS_END, out->would_bound);
    if (node->at_once) return out->would_bound;
    const char *what = node->operands.count ? "No watermark closes these groups, so they come out"
                                            : "An aggregate of all rows comes out";
    return wr_state_report_wait(p, node, WR_NOTE, what, out);
}

static bool analyse_sort(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    if (node->time) {
        out->holds = "the rows that the watermark has not passed";
        return (out->freed_by = wr_state_watermark_on(p, node->time));
    }
    const bool limited = node->limit != UINT64_MAX;
    out->holds = limited ? "the first rows so far" : "every row";
    out->freed_by = WR_FREED_AT_END;
    out->bound = limited ? WR_BOUNDED : WR_UNBOUNDED;
    if (node->implied) {
        out->would_bound = "Add a window, whose groups are counted as it closes.";
        return wr_state_report_wait(
            p, node, WR_NOTE,
            "LIMIT and ROWS count groups in the order of their keys, so they come out", out);
    }
    wr_promises promises;
    if (!wr_rel_promises(p, wr_rel_input(node), &promises)) return false;
    const wr_promise *keyed =
        wr_promises_keyed_time(p, &promises, wr_column_read_by(p, node->order.items[0].expr));
    out->would_bound =
        keyed ? wr_planner_text(
                    p,
                    "No watermark holds of all rows, since %s gives each key a time of its own. "
                    "Drop PER, or sort within keys: OVER (PARTITION BY ... ORDER BY ...).",
                    keyed->name)
        : limited ? "For the top of each window, write QUALIFY row_number() OVER (PARTITION BY "
                    "window_end ORDER BY ...) <= n. For the earliest rows, start ORDER BY with a "
                    "column that has a watermark, in ascending order."
                  : "Start ORDER BY with a column that has a watermark, in ascending order.";
    return wr_state_report_wait(p, node, WR_NOTE, "Sorted rows come out", out);
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    switch (node->kind) {
    case WR_REL_GROUP:
    case WR_REL_COLLECT:
        return node->window ? analyse_window(p, node, out) : analyse_groups(p, node, out);
    case WR_REL_SOURCE:
        return wr_analyse_declarations(p, node, out) && wr_analyse_keyed_watermarks(p, node, out);
    case WR_REL_SORT: return analyse_sort(p, node, out);
    case WR_REL_UNION: return wr_union_analyse(node, out);
    case WR_REL_JUDGE:
        out->order_varies = node->finds_start && wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
        return true;
    case WR_REL_LIMIT:
        out->order_varies = wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
        return true;
    default: return !node->rules || !node->rules->analyse || node->rules->analyse(p, node, out);
    }
}

bool wr_analyse_state(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    if (!analyse(p, node, out) || !wr_report_promises(p, node, out)) return false;

    // It cannot hold more than all of its input.
    wr_state_bound extent = WR_BOUNDED;
    for (size_t i = 0; i < node->inputs.count; i++)
        extent = WR_MAX(extent, node->inputs.items[i]->extent);
    if (out->holds && node->inputs.count) out->bound = WR_MIN(out->bound, extent);
    if (out->bound == WR_BOUNDED) out->would_bound = NULL;
    return true;
}
