// Gives each step of a network an id of its own.
//
// Steps whose state would mean the same form a family: two joins that differ only in what else they
// ask of a pair, say, or two streams on one path. They may have been started at different times, so
// each must find its own state again, wherever its statement now stands.
#include "plan/identity.h"
#include "plan/memo.h"

#include <stdlib.h>

// ---- Ids that are taken

typedef struct {
    uint64_t id, last_given; // in its stead
} taken_id;

typedef struct {
    WR_ARRAY(taken_id) ids;
    wr_index index;
} id_set;

static taken_id *find_taken(const id_set *set, uint64_t id) {
    if (!set->ids.items) return NULL;
    WR_EACH_CANDIDATE(&set->index, id, at) {
        if (set->ids.items[at].id == id) return &set->ids.items[at];
    }
    return NULL;
}

// Makes *id the first of its family that is free.
static bool take(wr_planner *p, id_set *set, uint64_t *id) {
    for (taken_id *first = find_taken(set, *id); first && find_taken(set, *id);)
        *id = first->last_given = WR_DIGEST("again", first->last_given);
    return WR_ADD(p, &set->ids, (taken_id){*id, *id}) && wr_planner_index(p, &set->index, *id);
}

// ---- Telling the members of a family apart

// `seen` has, for each step, one more than the last sink that was found to read it.
static bool add_reader(wr_planner *p, wr_lowered *network, uint32_t sink, uint32_t at,
                       uint32_t *seen) {
    if (seen[at] == sink + 1) return true;
    seen[at] = sink + 1;
    const wr_rel_sink *own = &network->steps.items[sink].node->sink;
    const wr_reader_mark reader = {wr_digest_text(own->options ? own->options->path : NULL),
                                   wr_name_hash(0, own->name)};
    const wr_node_plan *node = &network->nodes.items[at];
    if (wr_step_remembers(network, at) &&
        !WR_ADD(p, &network->steps.items[at].kinship.readers, reader))
        return false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (!add_reader(p, network, sink, node->inputs[i], seen)) return false;
    }
    return true;
}

static bool mark_steps(wr_planner *p, wr_lowered *network) {
    uint32_t *seen = WR_MAKE(p, uint32_t, network->nodes.count);
    for (uint32_t at = 0; seen && at < network->nodes.count; at++) {
        wr_step *step = &network->steps.items[at];
        step->kinship.form =
            WR_DIGEST("form", step->node->id, wr_identify_set(&step->columns, wr_print_of));
        if (network->nodes.items[at].kind == WR_NODE_SINK && !add_reader(p, network, at, at, seen))
            return false;
    }
    return seen;
}

// What a step may have in common with a saved one. Each outweighs all those before it.
enum { SAME_FORM = 1, SINK_NAME = 2, SINK_PATH = 4, SOURCE_NAME = 8, LIKENESS_MAX = 15 };

static unsigned likeness(const wr_node_plan *node, const wr_kinship *own, const wr_memo *memo) {
    const wr_kinship *saved = &memo->kinship;
    unsigned found = own->form == saved->form ? SAME_FORM : 0;
    if (node->kind != WR_NODE_SOURCE ||
        wr_name_equal(wr_str_of(node->name), wr_str_of(memo->saved->name)))
        found |= SOURCE_NAME;
    for (size_t i = 0; i < own->readers.count; i++) {
        for (size_t j = 0; j < saved->readers.count; j++) {
            if (own->readers.items[i].path == saved->readers.items[j].path) found |= SINK_PATH;
            if (own->readers.items[i].name == saved->readers.items[j].name) found |= SINK_NAME;
        }
    }
    return found;
}

// The oldest saved step of its family that is still free and at least so much like it, or NULL.
static const wr_memo *find_forebear(const wr_planner *p, const wr_lowered *network, uint32_t at,
                                    const id_set *set, unsigned least) {
    const wr_kinship *own = &network->steps.items[at].kinship;
    const wr_memo *found = NULL;
    WR_EACH_CANDIDATE(&p->memos_by_family, own->family, i) {
        const wr_memo *memo = &p->memos[i];
        const bool is_older =
            !found || memo->born < found->born || (memo->born == found->born && memo < found);
        if (memo->kinship.family == own->family && is_older && !find_taken(set, memo->saved->id) &&
            likeness(&network->nodes.items[at], own, memo) >= least)
            found = memo;
    }
    return found;
}

// ---- The network

// A step's id rests on those of the steps that remember above it. So the members of a family are of
// one generation, and can be dealt with together.
typedef struct {
    uint32_t generation; // odd for a step that remembers, and even for the others that it feeds
    uint32_t step;
    bool has_id;
} turn;

static int compare_turns(const void *a, const void *b) {
    const turn *x = a, *y = b;
    if (x->generation != y->generation) return x->generation < y->generation ? -1 : 1;
    return (x->step > y->step) - (x->step < y->step);
}

static turn *list_turns(wr_planner *p, const wr_lowered *network) {
    turn *turns = WR_MAKE(p, turn, network->nodes.count);
    for (uint32_t at = 0; turns && at < network->nodes.count; at++) {
        uint32_t above = 0;
        for (uint32_t i = 0; i < wr_step_streams(network, at); i++)
            above = WR_MAX(above, turns[network->nodes.items[at].inputs[i]].generation);
        turns[at] = (turn){above + above % 2 + wr_step_remembers(network, at), at, false};
    }
    if (turns) qsort(turns, network->nodes.count, sizeof *turns, compare_turns);
    return turns;
}

// `lineages` has, for each step, a digest of the nearest that remember.
static void find_family(wr_lowered *network, uint32_t at, uint64_t *lineages) {
    wr_node_plan *node = &network->nodes.items[at];
    for (uint32_t i = 0; i < wr_step_streams(network, at); i++) {
        const uint64_t input = lineages[node->inputs[i]];
        lineages[at] = i ? WR_DIGEST("inputs", lineages[at], input) : input;
    }
    if (node->input_count) node->id = WR_DIGEST("step", node->id, lineages[at]);
    network->steps.items[at].kinship.family = node->id;
}

// The best matches are made first.
static bool take_saved_ids(wr_planner *p, wr_lowered *network, turn *turns, size_t count,
                           id_set *set) {
    for (unsigned least = LIKENESS_MAX + 1; least-- > 0;) {
        for (turn *t = turns; t < turns + count; t++) {
            const wr_memo *memo = t->has_id ? NULL : find_forebear(p, network, t->step, set, least);
            if (!memo) continue;
            uint64_t *id = &network->nodes.items[t->step].id;
            *id = memo->saved->id;
            if (!(t->has_id = take(p, set, id))) return false;
        }
    }
    return true;
}

static bool identify_generation(wr_planner *p, wr_lowered *network, turn *turns, size_t count,
                                id_set *set, uint64_t *lineages) {
    const bool remembers = turns->generation % 2;
    for (size_t i = 0; i < count; i++) find_family(network, turns[i].step, lineages);
    if (remembers && p->memos && !take_saved_ids(p, network, turns, count, set)) return false;
    for (size_t i = 0; i < count; i++) {
        const uint32_t at = turns[i].step;
        wr_node_plan *node = &network->nodes.items[at];
        if (!turns[i].has_id && !take(p, set, &node->id)) return false;
        const wr_rel *rel = network->steps.items[at].node;
        const bool is_table = !node->input_count && rel->source->spec.is_table;
        if (remembers) lineages[at] = is_table ? rel->id : node->id;
    }
    return true;
}

bool wr_identify_network(wr_planner *p, wr_lowered *network) {
    const size_t count = network->nodes.count;
    turn *turns = list_turns(p, network);
    uint64_t *lineages = WR_MAKE(p, uint64_t, count);
    if (!turns || !lineages || (p->options->keeps_state && !mark_steps(p, network))) return false;
    id_set set = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && turns[end].generation == turns[start].generation) end++;
        if (!identify_generation(p, network, turns + start, end - start, &set, lineages))
            return false;
    }
    return true;
}
