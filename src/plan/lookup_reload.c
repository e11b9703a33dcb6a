// Where the option reload can be used: on a table in files, for the joins that only look it up.
#include "plan/lookup.h"

#include "connect/supply.h"

static bool is_in_files(const wr_rel_source *source) {
    return wr_input_kind_of(source->spec.input) == WR_INPUT_FILES &&
           strcmp(source->options->path, "-") != 0;
}

bool wr_check_reload(wr_planner *p, const wr_rel_source *source, wr_str at) {
    if (!source->options->reload_us) return true;
    if (!source->is_table)
        return WR_REFUSE(p, at,
                         "Declare it with CREATE TABLE. To read the rows that are added to a "
                         "stream's file, set follow = true.",
                         "a stream is read once, so it cannot be reloaded");
    return is_in_files(source) ||
           WR_REFUSE(p, at, "Remove reload, or keep the table in a file.",
                     "only files can be read again, and %s is not in one", source->label);
}

// Of the sources below a table: one that is reloaded, and one that could not be read again.
typedef struct {
    const wr_rel_source *reloaded, *read_once;
} table_sources;

static void find_sources(wr_planner *p, const wr_rel *node, table_sources *found) {
    p->work++;
    for (size_t i = 0; i < node->inputs.count; i++) find_sources(p, node->inputs.items[i], found);
    const wr_rel_source *source = node->source;
    if (!source || !source->spec.input) return;
    const wr_supply *supply = source->options->supply;
    if (source->options->reload_us || (supply && supply->watch)) found->reloaded = source;
    if (!supply && !is_in_files(source)) found->read_once = source;
}

// There are none unless the node is a table, and `rows` are not.
static table_sources sources_joined_to(wr_planner *p, const wr_rel *rows, const wr_rel *node) {
    table_sources found = {0};
    if (wr_rel_is_table(node) && !wr_rel_is_table(rows)) find_sources(p, node, &found);
    return found;
}

// A database then plans again, with its table as rows that change.
static void tell_of_refusal(const wr_rel_source *table) {
    if (table->options->supply) table->options->supply->watch->is_refused = true;
}

static bool refuse_keeping(wr_planner *p, const wr_rel_source *table, wr_str at) {
    tell_of_refusal(table);
    return WR_REFUSE(p, at,
                     "Remove reload, or look the table up from the stream: stream JOIN table, or "
                     "stream LEFT JOIN table.",
                     "this join follows each row of %s for the whole run, so the table cannot be "
                     "reloaded",
                     table->label);
}

bool wr_lookup_check_no_reload(wr_planner *p, const wr_join_request *request) {
    for (uint32_t side = 0; side < 2; side++) {
        const wr_rel_source *table =
            sources_joined_to(p, request->inputs[!side], request->inputs[side]).reloaded;
        if (table) return refuse_keeping(p, table, request->at);
    }
    return true;
}

bool wr_lookup_check_reload(wr_planner *p, const wr_rel *node) {
    const wr_join *join = wr_join_of(node);
    const wr_rel *rows = node->inputs.items[join->leading_side];
    const table_sources found = sources_joined_to(p, rows, node->inputs.items[!join->leading_side]);
    if (!found.reloaded) return true;
    if (wr_join_keeps_unmatched(join->form, !join->leading_side))
        return refuse_keeping(p, found.reloaded, join->at);
    if (rows->change != WR_GROWS) tell_of_refusal(found.reloaded);
    if (rows->change != WR_GROWS)
        return WR_REFUSE(p, join->at,
                         "Join the table to rows that only grow, before any grouping or window. Or "
                         "declare it as a stream with a PRIMARY KEY, and follow its file.",
                         "these rows can be taken back, and by then %s may have been reloaded with "
                         "other matches",
                         found.reloaded->label);
    return !found.read_once ||
           WR_REFUSE(p, join->at, "Join the two tables to the stream one after the other.",
                     "reloading %s here would mean reading %s again, which is not in a file",
                     found.reloaded->label, found.read_once->label);
}
