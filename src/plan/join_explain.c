// What explain says of a join: its conditions, what it holds, and what frees that.
#include "plan/describe.h"
#include "plan/join.h"
#include "plan/promises.h"

static const char *const side_names[] = {"left", "right"};

const char *wr_join_form_prefix(wr_join_form form) {
    static const char *const prefixes[] = {
        [WR_JOIN_INNER] = "",     [WR_JOIN_LEFT] = "left ", [WR_JOIN_RIGHT] = "right ",
        [WR_JOIN_FULL] = "full ", [WR_JOIN_SEMI] = "semi ", [WR_JOIN_ANTI] = "anti ",
        [WR_JOIN_MARK] = "mark "};
    return prefixes[form];
}

static bool is_of_windows(const wr_join *join) {
    const wr_join_timing *left = &join->timings[0];
    return left->time->bound != WR_NOT_A_BOUND && join->timings[1].time->bound != WR_NOT_A_BOUND &&
           left->earliest.column == left->latest.column &&
           left->earliest.offset == left->latest.offset;
}

const char *wr_join_name(wr_planner *p, const wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    const char *kind = !join->timed ? "" : is_of_windows(join) ? "window " : "interval ";
    return wr_planner_text(p, "%s%sjoin", wr_join_form_prefix(join->form), kind);
}

// ---- Conditions

typedef struct {
    wr_buffer *out;
    const wr_str *names;
    const char *separator;
} describer;

static void start_conjunct(describer *d) {
    wr_buffer_add_text(d->out, d->separator);
    d->separator = " AND ";
}

static void add_column(const describer *d, uint32_t side, const wr_column *column) {
    wr_buffer_printf(d->out, "%s.", side_names[side]);
    wr_buffer_add(d->out, d->names[column->id]);
}

static void add_reach(const describer *d, const char *word, uint32_t side, wr_join_reach reach) {
    wr_buffer_add_text(d->out, word);
    add_column(d, side, reach.column);
    if (reach.offset)
        wr_describe_length(d->out, reach.offset < 0 ? " - " : " + ",
                           reach.offset < 0 ? -reach.offset : reach.offset,
                           reach.column->type.kind);
}

static void add_timing(describer *d, const wr_join *join, uint32_t side, wr_join_reach earliest) {
    const wr_join_reach latest = join->timings[side].latest;
    if (!earliest.column && !latest.column) return;
    start_conjunct(d);
    add_column(d, !side, join->timings[!side].time);
    if (earliest.column) add_reach(d, latest.column ? " BETWEEN " : " >= ", side, earliest);
    if (latest.column) add_reach(d, earliest.column ? " AND " : " <= ", side, latest);
}

static bool times_are_a_key(const wr_join *join) {
    const wr_join_timing *left = &join->timings[0];
    if (left->earliest.offset || left->latest.offset) return false;
    for (size_t i = 0; i < join->keys[0].count; i++) {
        if (join->keys[0].items[i] == left->time && join->keys[1].items[i] == join->timings[1].time)
            return true;
    }
    return false;
}

void wr_join_describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_join *join = wr_join_of(node);
    wr_buffer_add_text(out, join->form == WR_JOIN_INNER  ? "pairs rows"
                            : join->form == WR_JOIN_LEFT ? "pairs rows, or pads a left one,"
                            : join->form == WR_JOIN_FULL ? "pairs rows, or pads either,"
                            : join->form == WR_JOIN_SEMI ? "keeps left rows with a match"
                            : join->form == WR_JOIN_ANTI ? "keeps left rows with no match"
                                                         : "marks left rows with a match");
    wr_join_describe_conditions(out, node, names);
}

void wr_join_describe_conditions(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_join *join = wr_join_of(node);
    describer d = {out, names, " ON "};
    for (size_t i = 0; i < join->keys[0].count; i++) {
        start_conjunct(&d);
        add_column(&d, 0, join->keys[0].items[i]);
        wr_buffer_add_text(out, join->nulls_match.items[i] ? " IS NOT DISTINCT FROM " : " = ");
        add_column(&d, 1, join->keys[1].items[i]);
    }
    if (join->timed && !times_are_a_key(join)) {
        add_timing(&d, join, 0, join->timings[0].earliest);
        if (join->timings[1].latest.column != join->timings[1].time)
            add_timing(&d, join, 1, (wr_join_reach){0});
    }
    for (size_t i = 0; i < node->conjuncts.count; i++) {
        const bool is_or = wr_expr_is_call(node->conjuncts.items[i], "or");
        start_conjunct(&d);
        if (is_or) wr_buffer_add_char(out, '(');
        wr_expr_print(out, node->conjuncts.items[i], names);
        if (is_or) wr_buffer_add_char(out, ')');
    }
    if (d.separator[1] == 'O') wr_buffer_add_text(out, " ON true");
}

// ---- State

// A table ends before a stream starts, so the rows that are joined to it need not be kept.
static bool is_stored(const wr_rel *node, uint32_t side) {
    return !wr_rel_is_table(node->inputs.items[!side]) || wr_rel_is_table(node->inputs.items[side]);
}

static void add_freers(wr_planner *p, const wr_join *join, uint32_t side, wr_buffer *text) {
    const wr_promises *theirs = &join->promised[!side];
    const char *separator = "";
    wr_buffer_printf(text, "%sfor %s rows, ", side ? "; " : "", side_names[side]);
    if (wr_join_frees(join, side)) {
        wr_buffer_printf(text, "the watermark on the %s's %s", side_names[!side],
                         wr_quote(wr_column_name(p, join->timings[!side].time)).text);
        separator = ", or ";
    }
    for (size_t i = 0; i < theirs->count; i++) {
        const wr_promise *promise = &theirs->items[i];
        if (promise->time && join->timings[!side].is_keyed && !wr_join_frees_by_key(join, side))
            continue;
        wr_buffer_printf(text, "%sthe %s's %s%s", separator, side_names[!side], promise->name,
                         wr_promise_is_whole(promise) ? ""
                                                      : " where a punctuation names only its keys");
        separator = ", or ";
    }
    if (!*separator) wr_buffer_add_text(text, WR_FREED_AT_END);
}

static const char *say_freed_by(wr_planner *p, const wr_rel *node) {
    if (node->promises.count) {
        wr_buffer text = wr_planner_buffer(p);
        for (uint32_t side = 0; side < 2; side++) add_freers(p, wr_join_of(node), side, &text);
        return wr_planner_keep(p, &text);
    }
    const wr_join *join = wr_join_of(node);
    const wr_join_timing *timings = join->timings;
    const bool freed[] = {wr_join_frees(join, 0), wr_join_frees(join, 1)};
    if (!freed[0] && !freed[1])
        return node->change == WR_GROWS || node->eager ? WR_FREED_AT_END
                                                       : "their deletion, or the end of input";
    if (freed[0] && freed[1])
        return wr_planner_text(p, "the watermarks on the left's %s and the right's %s",
                               wr_quote(wr_column_name(p, timings[0].time)).text,
                               wr_quote(wr_column_name(p, timings[1].time)).text);
    return wr_planner_text(p, "for %s rows, the watermark on the %s's %s; for %s rows, %s",
                           side_names[freed[1]], side_names[freed[0]],
                           wr_quote(wr_column_name(p, timings[freed[0]].time)).text,
                           side_names[freed[0]], WR_FREED_AT_END);
}

// How progress could free that input's rows.
static const char *advise(wr_planner *p, const wr_rel *node, uint32_t side) {
    const wr_join *join = wr_join_of(node);
    const wr_join_timing *own = &join->timings[side], *other = &join->timings[!side];
    if (node->change != WR_GROWS && !node->eager)
        return "Join inputs that have a PRIMARY KEY or a window, so that rows replace older ones.";
    if (own->latest.column && !other->is_keyed &&
        !wr_rel_timing(p, node->inputs.items[!side], other->time))
        return wr_planner_text(p, "Declare WATERMARK FOR the %s input's %s.", side_names[!side],
                               wr_quote(wr_column_name(p, other->time)).text);
    if (join->timed)
        return wr_planner_text(p,
                               "Bound the times on both sides: say how far the %s input's %s "
                               "can be after the %s's %s.",
                               side_names[!side], wr_quote(wr_column_name(p, other->time)).text,
                               side_names[side], wr_quote(wr_column_name(p, own->time)).text);
    for (size_t i = 0; i < join->keys[0].count; i++) {
        if (join->keys[0].items[i]->bound != WR_NOT_A_BOUND)
            return "Give the time of each window a watermark: add SLACK inside its bracket, or "
                   "declare WATERMARK FOR it on the stream.";
    }
    return wr_planner_text(
        p,
        "Bound the distance between two times that have watermarks, as with JOIN ... WITHIN 1 "
        "MINUTE ON ..., or give both inputs the same window. If one is reference data, declare "
        "it with CREATE TABLE.%s",
        join->keys[0].count ? " Or declare the keys of each PUNCTUATED ON, CLUSTERED ON or UNIQUE."
                            : "");
}

// A row without a match waits for the end of the other input, whatever its own does.
static bool report_wait(wr_planner *p, const wr_rel *node, uint32_t side, wr_state_report *out) {
    wr_state_report waiting = {.would_bound = advise(p, node, side)};
    wr_rel awaiting = *node;
    awaiting.at = wr_join_of(node)->at;
    awaiting.promises = (wr_promises){0};
    awaiting.inputs = (wr_rels){.items = &node->inputs.items[!side], .count = 1};
    if (!wr_state_report_wait(p, &awaiting, WR_NOTE, "Rows with no match come out", &waiting))
        return false;
    if (waiting.message.text) out->message = waiting.message;
    return true;
}

// Whether the other input's promises free any of this one's rows, and in *left, how many may stay.
static bool find_what_stays(const wr_rel *node, uint32_t side, wr_state_bound *left) {
    const wr_join *join = wr_join_of(node);
    const wr_promises *own = &join->promised[side], *theirs = &join->promised[!side];
    bool frees = false;
    *left = node->inputs.items[side]->extent;
    for (size_t i = 0; i < own->count; i++) {
        if (own->items[i].is_unique) *left = WR_MIN(*left, WR_BOUNDED_PER_KEY);
    }
    for (size_t i = 0; i < theirs->count; i++) {
        const wr_promise *promise = &theirs->items[i];
        if (promise->time && join->timings[!side].is_keyed && !wr_join_frees_by_key(join, side))
            continue;
        frees = true;
        // Rows that change stay until their own input has promised too.
        const bool is_prompt = node->inputs.items[side]->change == WR_GROWS || own->count;
        if (wr_promise_is_whole(promise) && is_prompt)
            *left = WR_MIN(*left, promise->time ? WR_BOUNDED_PER_KEY : WR_BOUNDED);
    }
    return frees;
}

// UNIQUE and CLUSTERED ON say nothing of a key that has no row.
static void note_absent_keys(const wr_rel *node, uint32_t side, wr_state_report *out) {
    const wr_promises *theirs = &wr_join_of(node)->promised[!side];
    for (size_t i = 0; i < theirs->count; i++) {
        if (!theirs->items[i].names_all || theirs->items[i].time) return;
    }
    if (node->inputs.items[!side]->on_pipe && !out->may_evict && !out->message.text)
        out->message = (wr_plan_message){
            WR_NOTE,
            "A row whose key never comes in the other input comes out only when that "
            "ends. Bound the wait with WITHIN, or declare that input PUNCTUATED ON the key."};
}

static const char *advise_for_promises(const wr_join *join) {
    return join->timings[0].is_keyed || join->timings[1].is_keyed
               ? "Each key keeps its time for ever. Drop PER, to have one watermark for the stream."
               : "Declare the same keys of both inputs PUNCTUATED ON, CLUSTERED ON or UNIQUE.";
}

bool wr_join_analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    const wr_join *join = wr_join_of(node);
    const bool stored[] = {is_stored(node, 0), is_stored(node, 1)};
    const bool frees = wr_join_frees(join, 0) || wr_join_frees(join, 1) || node->promises.count;
    out->holds = !stored[0] || !stored[1] ? "the table's rows"
                 : frees                  ? "the rows that can still match"
                                          : "the rows of both inputs";
    if (!(out->freed_by = say_freed_by(p, node))) return false;
    for (uint32_t side = 0; side < 2; side++) {
        if (!stored[side] || wr_join_frees(join, side)) continue;
        wr_state_bound left;
        const bool is_freed = find_what_stays(node, side, &left);
        if (left > out->bound &&
            !(out->would_bound = is_freed && left == WR_BOUNDED_PER_KEY ? advise_for_promises(join)
                                                                        : advise(p, node, side)))
            return false;
        out->bound = WR_MAX(out->bound, left);
        const bool waits = wr_join_keeps_unmatched(join->form, side) && node->change == WR_GROWS;
        if (waits && is_freed) note_absent_keys(node, side, out);
        if (waits && !is_freed && !report_wait(p, node, side, out)) return false;
    }
    if (out->bound == WR_BOUNDED && !(wr_join_frees(join, 0) && wr_join_frees(join, 1)) &&
        !wr_join_promises_are_even(p, node)) {
        out->bound = WR_BOUNDED_PER_KEY; // it remembers the patterns that only one input gives
        out->would_bound = advise_for_promises(join);
    }
    return true;
}
