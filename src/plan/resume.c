#include "plan/resume.h"

#include "plan/arrange.h"
#include "plan/horizon.h"
#include "plan/identity.h"
#include "plan/join.h"

static wr_saved_role role_of(const wr_node_plan *node) {
    if (node->kind == WR_NODE_SOURCE) return WR_SAVED_SOURCE;
    if (node->kind == WR_NODE_SINK) return WR_SAVED_SINK;
    return node->op->key_count ? WR_SAVED_STATEFUL : WR_SAVED_STATELESS;
}

const wr_saved_node *wr_find_saved(const wr_planner *p, const wr_node_plan *node) {
    WR_EACH_CANDIDATE(&p->memos_by_id, node->id, at) {
        const wr_saved_node *saved = p->memos[at].saved;
        if (saved->id == node->id && saved->role == role_of(node)) return saved;
    }
    return NULL;
}

uint64_t wr_saved_size(const wr_saved_node *saved) {
    uint64_t bytes = saved->entry_bytes;
    for (uint32_t i = 0; i < saved->summary_count; i++) bytes += saved->summaries[i].size;
    return bytes;
}

static bool has_ended(const wr_node_plan *node) {
    return node->saved && node->saved->ended;
}

// Whether anything comes of the rows that it gets.
static bool takes_rows(const wr_lowered *network, size_t at) {
    return network->nodes.items[at].kind == WR_NODE_SINK || wr_step_remembers(network, at);
}

// ---- Changes

// Has the state behind a step's changing rows start afresh, and says whether any was kept.
static bool reset_changes(wr_lowered *network, size_t at, const char *for_whom) {
    wr_node_plan *node = &network->nodes.items[at];
    wr_step *step = &network->steps.items[at];
    if (wr_step_remembers(network, at)) {
        if (!node->saved || node->saved->ended) return false;
        node->saved = NULL;
        step->is_reset = true;
        step->reset_for = for_whom;
        return true;
    }
    // Where records are themselves the changes, only reading from the start gives them all.
    const bool are_records = step->node->kind == WR_REL_APPLY || step->node->change == WR_GROWS;
    bool found = false;
    for (uint32_t i = 0; i < wr_step_streams(network, at); i++) {
        const uint32_t input = node->inputs[i];
        if (are_records || network->steps.items[input].node->change != WR_GROWS)
            found |= reset_changes(network, input, for_whom);
    }
    return found;
}

static void reset_what_follows(wr_lowered *network) {
    for (size_t at = 0; at < network->nodes.count; at++) {
        wr_node_plan *node = &network->nodes.items[at];
        wr_step *step = &network->steps.items[at];
        for (uint32_t i = 0; i < wr_step_streams(network, at); i++)
            step->is_reset |= network->steps.items[node->inputs[i]].is_reset;
        if (step->is_reset) node->saved = NULL;
    }
}

// New state cannot be fed by changes that have been going on: they take back rows that it never
// had.
static void reset_for_new_state(wr_lowered *network) {
    for (bool again = true; again; reset_what_follows(network)) {
        again = false;
        for (uint32_t at = (uint32_t)network->nodes.count; at-- > 0;) {
            const wr_node_plan *node = &network->nodes.items[at];
            if (node->saved || !wr_step_remembers(network, at) || wr_can_take_over(network, at))
                continue;
            for (uint32_t i = 0; i < node->input_count; i++) {
                if (network->steps.items[node->inputs[i]].node->change != WR_GROWS)
                    again |= reset_changes(network, node->inputs[i], node->name);
            }
        }
    }
}

// ---- Streams that have ended

// What is below a step.
typedef struct {
    const char *newcomer; // that would take its rows
    bool goes_on;         // something that took them before still does
} demand;

static void find_demands(const wr_lowered *network, demand *demands) {
    for (size_t at = network->nodes.count; at-- > 0;) {
        const wr_node_plan *node = &network->nodes.items[at];
        demand *own = &demands[at];
        if (takes_rows(network, at) && !node->saved && !network->steps.items[at].helps)
            own->newcomer = node->name;
        own->goes_on |= takes_rows(network, at) && node->saved && !node->saved->ended;
        for (uint32_t i = 0; i < node->input_count; i++) {
            demand *above = &demands[node->inputs[i]];
            if (!above->newcomer) above->newcomer = own->newcomer;
            above->goes_on |= own->goes_on;
        }
    }
}

// A stream that has ended is read again for what is new, unless that would repeat rows for what
// goes on. The runtime sees to tables.
static bool read_again_for_newcomers(wr_planner *p, wr_lowered *network, wr_edits *edits) {
    demand *demands = WR_MAKE(p, demand, network->nodes.count);
    if (!demands) return false;
    find_demands(network, demands);
    for (size_t at = 0; at < network->nodes.count; at++) {
        wr_node_plan *node = &network->nodes.items[at];
        wr_step *step = &network->steps.items[at];
        if (!demands[at].newcomer) continue;
        step->runs_again = node->kind == WR_NODE_SOURCE && has_ended(node) &&
                           !step->node->source->spec.is_table && !demands[at].goes_on;
        if (step->runs_again && !edits->unanswered) edits->unanswered = demands[at].newcomer;
        for (uint32_t i = 0; i < node->input_count; i++)
            step->runs_again |= network->steps.items[node->inputs[i]].runs_again;
        if (step->runs_again) node->saved = NULL;
    }
    return true;
}

// ---- What each step can expect

static void find_prospects(wr_lowered *network, wr_edits *edits) {
    for (size_t at = 0; at < network->nodes.count; at++) {
        wr_node_plan *node = &network->nodes.items[at];
        wr_step *step = &network->steps.items[at];
        step->is_of_tables = node->input_count || step->node->source->spec.is_table;
        step->is_mid_stream =
            !node->input_count && !step->is_of_tables && node->saved && node->saved->counts.rows_in;
        step->gets_rows = !node->input_count;
        for (uint32_t i = 0; i < node->input_count; i++) {
            const wr_step *input = &network->steps.items[node->inputs[i]];
            step->is_of_tables &= input->is_of_tables;
            step->is_mid_stream |= input->is_mid_stream;
            step->gets_rows |= input->gets_rows && !input->is_of_tables;
        }
        step->gets_rows = step->is_of_tables || (step->gets_rows && !has_ended(node));
        if (node->kind != WR_NODE_SINK || node->saved) continue;
        node->starts_over = step->is_of_tables || (step->runs_again && !step->is_mid_stream);
        if (!step->gets_rows && !edits->unanswered) edits->unanswered = node->name;
    }
}

// ---- Memos

static const char *what_would_be_lost(const wr_lowered *network, size_t at) {
    const wr_step *step = &network->steps.items[at];
    const wr_rel_source *source = step->node->source;
    if (step->helps || step->is_of_tables || !wr_step_remembers(network, at)) return "";
    if (source) return source->options->takes_rejects ? "" : "its place in its input";
    if (step->state.holds) return step->state.holds;
    if (step->node->kind == WR_REL_MARK) return "its watermark";
    return step->node->kind == WR_REL_LIMIT ? "its count of rows" : "the rows on their way";
}

static uint64_t identify_times(const wr_rel *node) {
    uint64_t digest = node->time ? node->time->watermarks : 0;
    if (node->window && node->window->time) digest += node->window->time->watermarks;
    for (size_t i = 0; i < node->other_times.count; i++)
        digest += node->other_times.items[i]->watermarks;
    for (uint32_t side = 0; node->kind == WR_REL_JOIN && side < 2; side++) {
        const wr_column *time = wr_join_of(node)->timings[side].time;
        if (time) digest += time->watermarks;
    }
    return digest;
}

static bool note_source(wr_planner *p, const wr_rel *node, wr_memo *memo) {
    memo->inferred = node->source->inferred;
    for (size_t i = 0; i < node->needed.count; i++) {
        const wr_column *column = node->needed.items[i];
        if (column->source.watermark && (!WR_ADD(p, &memo->timed_columns, column->fingerprint) ||
                                         !WR_ADD(p, &memo->watermarks, wr_timed_print_of(column))))
            return false;
    }
    return true;
}

static bool make_memo(wr_planner *p, wr_lowered *network, size_t at) {
    const wr_node_plan *planned = &network->nodes.items[at];
    wr_step *step = &network->steps.items[at];
    const wr_rel *node = step->node;
    const wr_saved_role role = role_of(planned);
    if (role != WR_SAVED_SOURCE && role != WR_SAVED_STATEFUL) return true;
    wr_memo *memo = step->memo = WR_MAKE(p, wr_memo, 1);
    if (!memo) return false;
    *memo = (wr_memo){.born = p->options->saved ? p->options->saved->number : 0,
                      .ttl_ticks = planned->ttl.ticks,
                      .definition = step->definition,
                      .kinship = step->kinship,
                      .holds = what_would_be_lost(network, at)};
    if (planned->saved) {
        assert(p->options->saved);
        memo->born = wr_memo_of(p, planned->saved)->born;
        memo->starts = wr_memo_of(p, planned->saved)->starts;
    }
    if (step->helps) return true;
    memo->kind = wr_digest_text(wr_rel_tag(node));
    memo->meaning = node->meaning;
    memo->inputs = node->seed;
    memo->times = identify_times(node);
    return node->source ? note_source(p, node, memo)
                        : wr_note_arrangement(p, node, &step->columns, memo);
}

// ---- Sources that start late

static bool find_late_starts(wr_lowered *network) {
    bool found = false;
    for (size_t at = 0; at < network->nodes.count; at++) {
        const wr_node_plan *node = &network->nodes.items[at];
        wr_step *step = &network->steps.items[at];
        step->starts_late = !node->input_count && wr_source_starts_late(step->node->source);
        for (uint32_t i = 0; i < node->input_count; i++)
            step->starts_late |= network->steps.items[node->inputs[i]].starts_late;
        found |= step->starts_late;
    }
    return found;
}

static bool find_missed(wr_planner *p, wr_lowered *network, wr_edits *edits) {
    uint32_t at = 0;
    while (network->nodes.items[at].kind != WR_NODE_SINK) at++;
    const wr_rel *sink = network->steps.items[at].node;
    int64_t *missed = WR_MAKE(p, int64_t, sink->operands.count);
    wr_horizons h = {p, network, .failed = !missed};
    for (size_t i = 0; !h.failed && i < sink->operands.count; i++) {
        const wr_column *column = sink->operands.items[i];
        const wr_expr *limit =
            column->timing ? wr_horizon_of(&h, at, wr_rel_input(sink), column) : NULL;
        missed[i] = limit && limit->kind == WR_EXPR_CONSTANT ? limit->constant.as.i64 : INT64_MIN;
    }
    edits->missed = missed;
    return !h.failed;
}

// With no checkpoint to resume from.
static bool start_late(wr_planner *p, wr_lowered *network, wr_edits *edits) {
    if (p->options->punctuates && !find_missed(p, network, edits)) return false;
    if (!wr_keep_whole_windows(p, network)) return false;
    for (size_t at = 0; at < network->nodes.count; at++) {
        const char *condition = network->steps.items[at].whole_when;
        if (!condition) continue;
        const char *text = wr_planner_text(p,
                                           "%s starts after its stream's first rows, and gives "
                                           "only the windows that it sees whole: those whose %s.",
                                           network->nodes.items[at].name, condition);
        if (!text || !WR_ADD(p, &edits->messages, (wr_plan_message){WR_NOTE, text})) return false;
    }
    return true;
}

bool wr_resume(wr_planner *p, wr_lowered *network, wr_edits *edits) {
    const bool starts_late = find_late_starts(network);
    if (!p->options->keeps_state) return !starts_late || start_late(p, network, edits);
    for (size_t at = 0; at < network->nodes.count; at++)
        network->nodes.items[at].saved = wr_find_saved(p, &network->nodes.items[at]);
    reset_for_new_state(network);
    if (!read_again_for_newcomers(p, network, edits)) return false;
    find_prospects(network, edits);
    for (uint32_t at = 0; at < network->nodes.count; at++) {
        if (!wr_take_over(p, network, at) || !make_memo(p, network, at)) return false;
    }
    if (!p->memos && starts_late && !start_late(p, network, edits)) return false;
    if (p->memos && (!wr_keep_whole_windows(p, network) || !wr_report_edits(p, network, edits) ||
                     !wr_list_lost_files(p, network, edits)))
        return false;
    for (size_t at = 0; at < network->nodes.count; at++) {
        const wr_memo *memo = network->steps.items[at].memo;
        if (memo && !wr_write_memo(p, memo, &network->nodes.items[at].definition)) return false;
    }
    return true;
}
