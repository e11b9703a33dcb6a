// Column pruning. From the sinks down, each node asks its inputs for the columns that it reads and
// those that its own consumers need. Aggregate calls all stay, so a grouping's state does not
// depend on who reads it.
#include "plan/rewrite.h"

#include "base/hash.h"
#include "plan/arrange.h"
#include "plan/declarations.h"
#include "plan/keyed_watermark.h"
#include "plan/rel_rules.h"

#include <stdlib.h>

static bool add_own_reads(wr_planner *p, const wr_rel *node, wr_columns *set) {
    if (!wr_set_add_all(p, set, &node->operands) ||
        (node->time && !wr_set_add(p, set, node->time)) ||
        (node->window && node->window->time && !wr_set_add(p, set, node->window->time)))
        return false;
    for (size_t i = 0; node->kind != WR_REL_UNNEST && i < node->conjuncts.count; i++) {
        if (!wr_set_add_inputs(p, set, node->conjuncts.items[i])) return false;
    }
    for (size_t i = 0; i < node->calls.count; i++) {
        const wr_rel_call *call = &node->calls.items[i];
        if (!wr_set_add_all(p, set, &call->inputs) ||
            (call->filter_column && !wr_set_add(p, set, call->filter_column)))
            return false;
    }
    return true;
}

bool wr_columns_read(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                     wr_columns *set) {
    wr_set_start(p, set);
    if (node->rules && node->rules->reads) return node->rules->reads(p, node, input, needed, set);
    const bool is_grouping = node->kind == WR_REL_GROUP || node->kind == WR_REL_COLLECT;
    for (size_t i = 0; !is_grouping && i < needed->count; i++) {
        wr_column *column = needed->items[i];
        bool ok = !wr_rel_makes(node, column) ? wr_set_add(p, set, column)
                  : column->branches          ? wr_set_add(p, set, column->branches[input])
                  : column->definition        ? wr_set_add_inputs(p, set, column->definition)
                                              : true;
        if (!ok || (column->declared_as && wr_rel_makes(node, column) &&
                    !wr_set_add(p, set, column->declared_as)))
            return false;
    }
    return add_own_reads(p, node, set);
}

// ---- Sources

// A column that repeats another only to give it a bracket's watermark takes its place, if nothing
// else needs the original. The clock is read afresh in any case, as its watermark must follow it.
static bool settle_repeats(wr_planner *p, const wr_rel *source, wr_columns *set) {
    const wr_columns *made = &source->made;
    for (size_t i = 0; i < made->count; i++) {
        wr_column *column = made->items[i];
        column->position = 0;
        if (column->original && wr_set_has(p, column))
            p->columns.items[column->original->id]->position++;
    }
    for (size_t i = 0; i < made->count; i++) {
        wr_column *repeat = made->items[i];
        if (!repeat->original || !wr_set_has(p, repeat)) continue;
        wr_column *original = p->columns.items[repeat->original->id];
        if ((!wr_set_has(p, original) && original->position == 1) ||
            original->source.kind == WR_COLUMN_ARRIVAL_TIME) {
            const wr_watermark_spec *watermark = repeat->source.watermark;
            repeat->source = original->source;
            repeat->source.watermark = watermark;
            repeat->definition = original->definition;
        } else if (!wr_set_add(p, set, original)) {
            return false;
        }
    }
    return true;
}

static bool settle_source(wr_planner *p, wr_rel *source, wr_columns *set) {
    const wr_columns *made = &source->made;
    for (size_t i = 0; source->serves_keyed_time && i < made->count; i++) {
        if (made->items[i]->per && !wr_set_add_all(p, set, made->items[i]->per)) return false;
    }
    for (size_t i = made->count; i-- > 0;) {
        wr_column *column = made->items[i];
        if (wr_column_screens_rows(column) && !wr_set_add(p, set, column)) return false;
        if (wr_set_has(p, column) && !wr_set_add_declared(p, set, source, column)) return false;
        const wr_expr *definition = (column->original ? column->original : column)->definition;
        if (wr_set_has(p, column) && definition && !wr_set_add_inputs(p, set, definition))
            return false;
    }
    if (!settle_repeats(p, source, set)) return false;

    source->needed = (wr_columns){0};
    for (int stored = 1; stored >= 0; stored--) {
        for (size_t i = 0; i < made->count; i++) {
            wr_column *column = made->items[i];
            if (wr_set_has(p, column) && (column->source.kind == WR_COLUMN_STORED) == stored &&
                !WR_ADD(p, &source->needed, column))
                return false;
        }
    }
    return true;
}

// ---- The whole plan

static int compare_ids(const void *a, const void *b) {
    const uint32_t x = (*(wr_column *const *)a)->id, y = (*(wr_column *const *)b)->id;
    return (x > y) - (x < y);
}

static bool settle(wr_planner *p, wr_rel *node) {
    wr_note_keyed_time(node);
    wr_columns set;
    wr_set_start(p, &set);
    for (size_t i = 0; i < node->uses.count; i++) {
        if (!wr_set_add_all(p, &set, &node->uses.items[i].read)) return false;
    }
    if (node->kind == WR_REL_SOURCE) return settle_source(p, node, &set);
    if (set.count) qsort(set.items, set.count, sizeof(wr_column *), compare_ids);
    node->needed = set;
    if (!wr_arrange_as_saved(p, node)) return false;
    if (node->kind == WR_REL_COLLECT && !wr_rel_collect_needed(p, node)) return false;

    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_rel_use use = {.link = &node->inputs.items[i]};
        if (!wr_columns_read(p, node, i, &node->needed, &use.read) ||
            !WR_ADD(p, &(*use.link)->uses, use))
            return false;
    }
    return true;
}

// A hash of the columns that can fail among those that a use has computed for it, by the chain of
// filters and projections that ends at the node, or read for it from a changing input's records.
static bool hash_risks(wr_planner *p, const wr_rel *node, wr_columns needed, uint64_t *hash) {
    for (*hash = 0; wr_rel_maps_rows(node); node = wr_rel_input(node)) {
        for (size_t i = 0; i < needed.count; i++) {
            const wr_column *column = needed.items[i];
            if (wr_rel_makes(node, column) && wr_expr_can_fail(column->definition))
                *hash += wr_hash_word(0, column->id);
        }
        const wr_columns above = needed;
        if (!wr_planner_spend(p, 1) || !wr_columns_read(p, node, 0, &above, &needed)) return false;
    }
    for (size_t i = 0; node->kind == WR_REL_APPLY && i < needed.count; i++) {
        if (!wr_columns_hold(&node->operands, needed.items[i]))
            *hash += wr_hash_word(0, needed.items[i]->id);
        p->work += node->operands.count;
    }
    return true;
}

static wr_rel *copy_node(wr_planner *p, const wr_rel *node) {
    wr_rel *copy = wr_rel_copy(p, node);
    if (copy) copy->uses = (wr_rel_uses){0};
    return copy;
}

// A row that fails in a projection is lost to all its consumers, but one query must not change
// another's result. So uses that risk different failures get separate copies of a shared node, as
// do those that saved state can serve and those that it cannot.
static bool settle_shared(wr_planner *p, wr_rel *node) {
    typedef struct {
        uint64_t risks;
        wr_rel *node;
    } variant;
    WR_ARRAY(variant) variants = {0};
    const wr_rel_uses uses = node->uses;
    node->uses = (wr_rel_uses){0};
    for (size_t i = 0; i < uses.count; i++) {
        uint64_t risks, age;
        if (!hash_risks(p, node, uses.items[i].read, &risks) ||
            !wr_age_of_state(p, node, uses.items[i].read, &age) ||
            !wr_planner_spend(p, variants.count))
            return false;
        risks += age;
        size_t at = 0;
        while (at < variants.count && variants.items[at].risks != risks) at++;
        if (at == variants.count) {
            wr_rel *serving = at ? copy_node(p, node) : node;
            if (!serving || !WR_ADD(p, &variants, (variant){risks, serving})) return false;
        }
        wr_rel *serving = *uses.items[i].link = variants.items[at].node;
        if (!WR_ADD(p, &serving->uses, uses.items[i])) return false;
    }
    for (size_t i = 0; i < variants.count; i++) {
        if (!settle(p, variants.items[i].node)) return false;
    }
    return true;
}

bool wr_prune_columns(wr_planner *p, const wr_rels *nodes) {
    for (size_t at = nodes->count; at-- > 0;) {
        wr_rel *node = nodes->items[at];
        bool may_split = node->uses.count > 1 && !wr_rel_is_volatile(node) &&
                         (node->kind == WR_REL_APPLY || wr_rel_maps_rows(node) ||
                          (p->memos && node->inputs.count));
        if (!(may_split ? settle_shared(p, node) : settle(p, node))) return false;
    }
    return true;
}
