#include "plan/promises.h"

#include "plan/join.h"
#include "plan/promises_met.h"
#include "plan/rel_rules.h"

// ---- What flows

static bool passes_promises(const wr_rel *node) {
    return wr_rel_maps_rows(node) || (node->kind == WR_REL_JUDGE && !node->finds_start) ||
           node->kind == WR_REL_GUARD || node->kind == WR_REL_UNNEST ||
           node->kind == WR_REL_EXPAND || node->kind == WR_REL_LIMIT ||
           node->kind == WR_REL_SPELL || node->kind == WR_REL_REPEAT;
}

bool wr_rel_promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    *out = (wr_promises){0};
    if (!node->is_punctuated || node->change == WR_TIMED) return true;
    if (!wr_planner_spend(p, WR_WORK_COPY)) return false;
    if (node->rules && node->rules->promises) return node->rules->promises(p, node, out);
    if (node->kind == WR_REL_UNION) return wr_union_promises(p, node, out);
    if (!passes_promises(node)) {
        for (size_t i = 0; i < node->promises.count; i++) {
            if (!WR_ADD(p, out, node->promises.items[i])) return false;
        }
        return true;
    }
    if (!wr_rel_promises(p, wr_rel_input(node), out)) return false;
    for (wr_promise *promise = out->items; promise && promise < out->items + out->count;
         promise++) {
        if (node->kind == WR_REL_JUDGE && wr_columns_hold(&node->operands, promise->broken))
            promise->broken = NULL;
        if (node->kind == WR_REL_UNNEST || node->kind == WR_REL_EXPAND ||
            node->kind == WR_REL_SPELL || node->kind == WR_REL_REPEAT)
            promise->is_unique = false;
    }
    return true;
}

// The column whose ranges give ranges of this one, or NULL.
static wr_column *ranged_by(const wr_planner *p, const wr_column *column) {
    const wr_rel *home = column->home;
    if (home && home->kind == WR_REL_EXPAND) return home->window->time;
    if (!column->definition || (home && home->kind != WR_REL_PROJECT)) return NULL;
    return wr_column_behind(p, column->definition);
}

wr_parts wr_promise_part(const wr_planner *p, const wr_promise *promise, const wr_column *column) {
    for (wr_parts allowed = promise->all; column; column = ranged_by(p, column)) {
        for (size_t i = 0; i < promise->columns.count; i++) {
            if (promise->columns.items[i].column == column)
                return promise->columns.items[i].part & allowed;
        }
        allowed = promise->ranged;
    }
    return 0;
}

static wr_parts parts_left(const wr_promise *promise) {
    wr_parts parts = 0;
    for (size_t i = 0; i < promise->columns.count; i++) parts |= promise->columns.items[i].part;
    return parts;
}

bool wr_promise_is_whole(const wr_promise *promise) {
    return parts_left(promise) == promise->all;
}

// ---- Using it

static bool cut_down(wr_planner *p, const wr_promise *promise, const wr_columns *columns,
                     wr_promise *out) {
    *out = *promise;
    out->columns.items = NULL;
    out->columns.count = out->columns.capacity = 0;
    out->broken = NULL;
    out->is_stamped = false;
    for (size_t i = 0; i < columns->count; i++) {
        const wr_parts part = wr_promise_part(p, promise, columns->items[i]);
        if (part && !WR_ADD(p, &out->columns, (wr_promised_column){columns->items[i], part}))
            return false;
    }
    return wr_planner_spend(p, columns->count * promise->columns.count);
}

// Only ranges pass through a function or close a window, so a source must make them of constants.
static bool ask_for_ranges(wr_planner *p, wr_column *column, bool is_needed) {
    if (!column || column->needs_ranges) return true;
    if (!wr_planner_spend(p, 1)) return false;
    column->needs_ranges = is_needed;
    if (column->declared_as) return ask_for_ranges(p, column->declared_as, is_needed);
    if (column->twin_of) return ask_for_ranges(p, column->twin_of, is_needed);
    for (size_t i = 0; column->branches && column->home && i < column->home->inputs.count; i++) {
        if (!ask_for_ranges(p, column->branches[i], is_needed)) return false;
    }
    return ask_for_ranges(p, ranged_by(p, column), true);
}

static void make_demand(wr_demand *demand) {
    if (!demand || demand->is_made) return;
    demand->is_made = true;
    for (size_t i = 0; i < demand->passed_to.count; i++) make_demand(demand->passed_to.items[i]);
}

wr_rel *wr_rel_use_promises(wr_planner *p, wr_rel *input, const wr_columns *columns,
                            wr_promises *used) {
    wr_promises offered;
    if (!input || !wr_rel_promises(p, input, &offered)) return NULL;
    wr_rel *judge = input;
    for (size_t i = 0; i < offered.count; i++) {
        const wr_promise *promise = &offered.items[i];
        wr_promise kept;
        if (!cut_down(p, promise, columns, &kept)) return NULL;
        if (promise->names_all ? !wr_promise_is_whole(&kept) : !kept.columns.count) continue;
        if (!WR_ADD(p, used, kept)) return NULL;
        make_demand(promise->demand);
        for (size_t at = 0; !promise->time && at < kept.columns.count; at++) {
            const wr_promised_column held = kept.columns.items[at];
            if ((held.part & kept.ranged) && !ask_for_ranges(p, held.column, false)) return NULL;
        }
        if (!promise->broken) continue;
        if (judge == input) judge = wr_rel_create(p, WR_REL_JUDGE, input);
        if (!judge || (!wr_columns_hold(&judge->operands, promise->broken) &&
                       !WR_ADD(p, &judge->operands, promise->broken)))
            return NULL;
    }
    return judge;
}

// ---- Watermarks for each key

const wr_promise *wr_promises_keyed_time(const wr_planner *p, const wr_promises *promises,
                                         const wr_column *column) {
    for (size_t i = 0; i < promises->count; i++) {
        const wr_promise *promise = &promises->items[i];
        if (promise->time & wr_promise_part(p, promise, column)) return promise;
    }
    return NULL;
}

// A failure stays in the planner, whose next step then fails too.
bool wr_rel_is_stamped(wr_planner *p, wr_rel *node, const wr_column *column) {
    if (wr_rel_timing(p, node, column) == WR_STAMPED) return true;
    wr_promises promises;
    if (!wr_rel_promises(p, node, &promises)) return true;
    const wr_promise *keyed = wr_promises_keyed_time(p, &promises, column);
    return keyed && keyed->is_stamped;
}

bool wr_rel_check_keyed_time(wr_planner *p, wr_rel *input, const wr_column *time, const char *what,
                             wr_str at) {
    wr_promises promises;
    if (!wr_rel_promises(p, input, &promises)) return false;
    const wr_promise *keyed = wr_promises_keyed_time(p, &promises, time);
    if (!keyed) return true;
    return WR_REFUSE(
        p, at,
        "Add the columns of PER to its GROUP BY, its PARTITION BY or the equalities of "
        "its join; or drop PER, to have one watermark for the stream.",
        "%s must have the columns of PER in its key, since %s gives each key a time "
        "of its own",
        what, keyed->name);
}

// ---- Explaining it

// Nothing promises the NULLs that an outer join pads with. They do no harm as a group's only key.
static bool leaves_padded_rows(wr_planner *p, const wr_rel *node, const wr_promise *promise) {
    if (node->kind == WR_REL_GROUP && !node->window && node->operands.count == 1) return false;
    wr_parts unpadded = 0;
    for (size_t i = 0; i < promise->columns.count; i++) {
        const wr_promised_column *own = &promise->columns.items[i];
        if (!wr_join_padded_twin(p, own->column)) unpadded |= own->part;
    }
    return unpadded != promise->all;
}

bool wr_report_promises(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    if (!out->holds || node->inputs.count != 1 || !node->promises.count) return true;
    wr_buffer text = wr_planner_buffer(p);
    if (strcmp(out->freed_by, WR_FREED_AT_END) != 0) wr_buffer_add_text(&text, out->freed_by);
    for (size_t i = 0; i < node->promises.count; i++) {
        const wr_promise *promise = &node->promises.items[i];
        const bool is_whole = wr_promise_is_whole(promise);
        if (promise->time) continue; // the node has said what its watermark frees
        const char *limit = !is_whole ? " where a punctuation names only its keys"
                            : leaves_padded_rows(p, node, promise)
                                ? " except for an outer join's NULLs"
                                : "";
        wr_buffer_printf(&text, "%s%s%s", text.size ? ", or " : "", promise->name, limit);
        if (!*limit) out->bound = WR_BOUNDED;
    }
    if (!text.size) wr_buffer_add_text(&text, out->freed_by);
    return (out->freed_by = wr_planner_keep(p, &text));
}
