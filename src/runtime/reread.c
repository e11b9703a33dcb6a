#include "runtime/reread.h"

#include "ops/lookup.h"
#include "runtime/source.h"
#include "runtime/table_version.h"

// What resuming means for one node.
typedef struct wr_reread {
    bool is_table;        // all its sources are
    bool is_wanted;       // a consumer needs its rows from the first on
    bool is_wanted_again; // one that runs again does
    bool runs_again;
    bool gives_again; // the rows that it gave in an earlier run
    bool is_same;     // and they are exactly those

    // Of a source that is a table.
    uint64_t version;
    bool was_read_whole; // in that version
    bool has_changed;

    bool is_finished_table; // scratch for wr_reread_omit_tables()
} wr_reread;

static const wr_source_spec *table_spec(const wr_node_plan *node) {
    const wr_source_spec *spec = node->spec;
    return node->kind == WR_NODE_SOURCE && spec->is_table ? spec : NULL;
}

// The next run may be given another standard input, or none.
static bool can_read_again(const wr_source_spec *table) {
    return !table->input || table->input->options.supply ||
           (table->input->kind == WR_INPUT_FILES && !table->input->is_stdin);
}

// ---- Which nodes run again

static bool needs_all_rows(const wr_node_plan *node, const wr_reread *self, uint32_t input) {
    const wr_saved_node *saved = node->saved;
    if (self->runs_again) return true;
    if (!saved) return node->kind == WR_NODE_SINK || node->op->key_count || self->is_wanted;
    return input == 1 && node->op && node->op->probes_table && !saved->ended &&
           saved->summary_count && wr_lookup_lacks_table(saved->summaries[0]);
}

static wr_status refuse_half_read(const wr_node_plan *node, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT,
                 "the script now needs all the rows of %s, but the checkpoint was taken in the "
                 "middle of that table",
                 wr_quote(wr_str_of(node->name)).text);
    wr_error_hint(err, "Run the script as it was until the table has been read, or give this one "
                       "another state folder.");
    return WR_BAD_SCRIPT;
}

static wr_status refuse_piped(const wr_node_plan *node, wr_error *err) {
    wr_error_set(err, WR_BAD_SCRIPT,
                 "the script now needs the rows of %s, which were given to an earlier run",
                 wr_quote(wr_str_of(node->name)).text);
    wr_error_hint(err, "Give the table again, with --reset-changed.");
    return WR_BAD_SCRIPT;
}

// Its consumers have said what they want.
static wr_status decide(const wr_network *network, const wr_node_plan *node, wr_reread *self,
                        wr_error *err) {
    const wr_saved_node *saved = node->saved;
    if (!self->is_table || !self->is_wanted) return WR_OK;
    if (saved && !saved->ended) return saved->counts.rows_out ? refuse_half_read(node, err) : WR_OK;
    self->runs_again = saved || self->is_wanted_again;
    const wr_source_spec *table = table_spec(node);
    if (saved && table && !can_read_again(table) && !network->config.restarts.resets_changed)
        return refuse_piped(node, err);
    return WR_OK;
}

wr_status wr_reread_plan(wr_network *network, const wr_network_plan *plan, wr_error *err) {
    wr_reread *all = WR_NEW(&network->arena, wr_reread, plan->node_count);
    if (!(network->rereads = all)) return wr_error_no_memory(err);
    network->reread_count = plan->node_count;
    for (uint32_t at = 0; at < plan->node_count; at++) {
        const wr_node_plan *node = &plan->nodes[at];
        all[at].is_table = node->kind == WR_NODE_OP || table_spec(node);
        for (uint32_t i = 0; i < node->input_count; i++)
            all[at].is_table &= all[node->inputs[i]].is_table;
    }
    for (uint32_t at = plan->node_count; at--;) {
        const wr_node_plan *node = &plan->nodes[at];
        WR_TRY(decide(network, node, &all[at], err));
        for (uint32_t i = 0; i < node->input_count; i++) {
            all[node->inputs[i]].is_wanted |= needs_all_rows(node, &all[at], i);
            all[node->inputs[i]].is_wanted_again |= all[at].runs_again;
        }
    }
    return WR_OK;
}

// ---- Opening them

static wr_status look_at_table(wr_network *network, const wr_node *node, wr_reread *self,
                               wr_error *err) {
    const wr_source_spec *table = node->plan.spec;
    const wr_saved_node *saved = node->plan.saved;
    if (table->input && !table->input->options.supply && can_read_again(table))
        WR_TRY(wr_table_version(table->input, &self->version, err));
    if (!saved || !saved->ended || saved->summary_count < 2) return WR_OK;
    wr_cursor in = wr_cursor_of(saved->summaries[1]);
    const uint64_t version = wr_get_word(&in);
    const bool was_read_whole = wr_get_bool(&in);
    if (!wr_cursor_is_done(&in))
        return wr_folder_damaged(network->config.folder, node->plan.name, err);
    self->has_changed = version != self->version;
    if (self->runs_again && (self->has_changed || !can_read_again(table))) return WR_OK;
    self->version = version;
    self->is_same = self->was_read_whole = was_read_whole;
    return WR_OK;
}

static void set_passages(wr_network *network, wr_node *node, wr_reread *self) {
    const bool only_passes_on =
        self->is_table && !node->plan.saved && node->plan.op && !node->plan.op->key_count;
    for (uint32_t i = 0; i < node->plan.input_count; i++) {
        const wr_reread *from = &network->rereads[node->plan.inputs[i]];
        self->is_same = from->is_same && (i == 0 || self->is_same);
        if (!from->gives_again) continue;
        const wr_node *input = network->nodes.items[node->plan.inputs[i]];
        wr_edge *edge = input->consumers.items + input->consumers.count - 1;
        while (edge->input != i) edge--; // it may be several of this node's inputs
        edge->passage = !needs_all_rows(&node->plan, self, i) ? WR_PASS_NO_ROWS
                        : node->plan.saved                    ? WR_PASS_AGAIN
                                                              : WR_PASS_ROWS;
        self->gives_again |= only_passes_on && edge->passage != WR_PASS_NO_ROWS;
    }
}

static bool has_refused(const wr_saved_counts *counts) {
    bool any = false;
    for (int reason = 0; reason < WR_REASON_COUNT; reason++) any |= counts->rejected[reason] != 0;
    return any;
}

wr_status wr_reread_admit(wr_network *network, wr_node *node, wr_error *err) {
    static const wr_saved_counts none;
    if (node->index >= network->reread_count) return WR_OK;
    wr_reread *self = &network->rereads[node->index];
    if (table_spec(&node->plan)) WR_TRY(look_at_table(network, node, self, err));
    set_passages(network, node, self);
    if (!self->runs_again) return WR_OK;
    self->gives_again = true;
    node->first_counts = node->plan.saved ? &node->plan.saved->counts : &none;
    // One that refused nothing may have been shut down before it met a bad row.
    node->repeats_refusals = self->is_same && has_refused(node->first_counts);
    memcpy(node->rejected, node->first_counts->rejected, sizeof node->rejected);
    node->plan.saved = NULL;
    return WR_OK;
}

static bool meets_live_node(const wr_network *network, wr_node *node) {
    for (size_t i = 0; i < network->nodes.count; i++) {
        wr_node *other = network->nodes.items[i];
        if (other->live && wr_node_meeting(other) == wr_node_meeting(node)) return true;
    }
    return false;
}

void wr_reread_start(wr_network *network) {
    for (size_t i = 0; i < network->reread_count; i++) {
        wr_node *node = network->nodes.items[i];
        const wr_reread *self = &network->rereads[i];
        if (!node->source) continue;
        if (self->runs_again) node->source->pace = (wr_pace){0};
        if (!self->has_changed || !meets_live_node(network, node)) continue;
        wr_notify(network->config.connect, WR_NOTE,
                  "%s has changed since an earlier run read it. %s", node->plan.name,
                  self->runs_again ? "Rows that look it up from here on find its new contents."
                                   : "The job goes on with the rows that it read before.");
    }
}

bool wr_is_rereading(const wr_network *network) {
    for (size_t i = 0; i < network->reread_count; i++) {
        if (network->rereads[i].runs_again && network->nodes.items[i]->live) return true;
    }
    return false;
}

// ---- Checkpoints

void wr_reread_omit_tables(wr_network *network) {
    wr_reread *all = network->rereads;
    for (size_t at = 0; at < network->reread_count; at++) {
        const wr_node *node = network->nodes.items[at];
        const wr_node_plan *plan = &node->plan;
        all[at].is_finished_table =
            all[at].is_table && !node->live && (!node->source || can_read_again(plan->spec));
        for (uint32_t i = 0; i < plan->input_count; i++)
            all[at].is_finished_table &= all[plan->inputs[i]].is_finished_table;
        if (node->live && node->lanes && plan->op->probes_table &&
            all[plan->inputs[1]].is_finished_table)
            wr_lookup_omit_table(node->lanes[0].op);
    }
}

void wr_reread_save(const wr_node *table, wr_buffer *summary) {
    const wr_network *network = table->source->network;
    const wr_reread self =
        table->index < network->reread_count ? network->rereads[table->index] : (wr_reread){0};
    const bool was_skipped = table->plan.saved && table->plan.saved->ended;
    *summary = (wr_buffer){.budget = wr_network_budget(network)};
    wr_put_word(summary, self.version);
    wr_put_bool(summary, self.was_read_whole || (table->ended && !was_skipped));
}
