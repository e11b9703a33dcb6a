#include "hub/lookups.h"

#include "connect/intake.h"

static void look_at_latest(wr_table_watch *watch) {
    wr_looked_up_table *table = (wr_looked_up_table *)watch;
    const uint64_t latest = wr_contents_figures_of(table->contents).commit;
    if (latest == table->loaded) return;
    table->all->commit = WR_MAX(table->all->commit, latest);
    table->all->is_checked = false;
    watch->is_stale = true;
}

void wr_lookups_add(wr_lookups *lookups, wr_looked_up_table *table, wr_contents *contents) {
    *table = (wr_looked_up_table){.watch.look = look_at_latest,
                                  .all = lookups,
                                  .next = lookups->tables,
                                  .contents = contents};
    lookups->tables = table;
}

wr_status wr_lookups_snapshot(wr_looked_up_table *table, wr_snapshot **out, wr_error *err) {
    const uint64_t commit = table->is_loaded ? table->all->commit : UINT64_MAX;
    WR_TRY(wr_snapshot_take_as_of(table->contents, commit, out, err));
    // Otherwise it is read for the sake of another table in the same view, and not for every join.
    if (!table->is_loaded || table->watch.is_stale) table->loaded = wr_snapshot_commit(*out);
    table->is_loaded = true;
    return WR_OK;
}

bool wr_lookups_admit(wr_lookups *lookups, uint64_t commit) {
    if (!lookups->tables || (lookups->is_checked && commit <= lookups->commit)) return true;
    for (const wr_looked_up_table *table = lookups->tables; table; table = table->next) {
        if (table->watch.is_stale) return false;
    }
    lookups->commit = WR_MAX(lookups->commit, commit);
    lookups->is_checked = true;
    for (wr_looked_up_table *table = lookups->tables; table; table = table->next) {
        if (!table->watch.is_heeded ||
            (table->is_loaded &&
             wr_contents_is_as_of(table->contents, table->loaded, lookups->commit)))
            continue;
        // One that has not been read was restored from a checkpoint, in some version.
        table->is_loaded = table->watch.is_stale = true;
        lookups->is_checked = false;
    }
    return lookups->is_checked;
}

// What a node's rows come of.
typedef struct {
    bool stream;
    bool table; // that is watched, and has not gone into an index that a stream probes
} ancestry;

static ancestry ancestry_of(const wr_node_plan *node, const ancestry *earlier) {
    if (node->kind == WR_NODE_SOURCE) {
        const wr_source_spec *source = node->spec;
        const wr_supply *supply = source->input ? source->input->options.supply : NULL;
        return (ancestry){!source->is_table, supply && supply->watch};
    }
    ancestry all = {0};
    for (uint32_t i = 0; i < node->input_count; i++) {
        const ancestry input = earlier[node->inputs[i]];
        all.table |= input.table && !(i == 1 && all.stream && node->op->probes_table);
        all.stream |= input.stream;
    }
    return all;
}

wr_status wr_lookups_suffice(const wr_lookups *lookups, const wr_network_plan *plan,
                             wr_arena *arena, bool *suffice, wr_error *err) {
    *suffice = true;
    for (const wr_looked_up_table *table = lookups->tables; table; table = table->next)
        *suffice &= !table->watch.is_refused;
    if (!plan || !lookups->tables) return WR_OK;
    ancestry *all = WR_NEW(arena, ancestry, plan->node_count);
    if (!all) return wr_error_no_memory(err);
    for (uint32_t at = 0; at < plan->node_count; at++) {
        all[at] = ancestry_of(&plan->nodes[at], all);
        *suffice &= plan->nodes[at].kind != WR_NODE_SINK || !all[at].table;
    }
    return WR_OK;
}
