// Column pruning. From the sinks down, each node asks its inputs for the columns that it reads and
// those that its own consumers need. Aggregate calls all stay, so a grouping's state does not
// depend on who reads it.
#include "plan/rewrite.h"

#include <stdlib.h>

static bool add_own_reads(wr_planner *p, const wr_rel *node, wr_columns *set) {
    if (!wr_set_add_all(p, set, &node->operands) ||
        (node->time && !wr_set_add(p, set, node->time)) ||
        (node->window && node->window->time && !wr_set_add(p, set, node->window->time)))
        return false;
    for (size_t i = 0; i < node->conjuncts.count; i++) {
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
    const bool is_grouping = node->kind == WR_REL_GROUP || node->kind == WR_REL_COLLECT;
    for (size_t i = 0; !is_grouping && i < needed->count; i++) {
        wr_column *column = needed->items[i];
        bool ok = column->home != node ? wr_set_add(p, set, column)
                  : column->branches   ? wr_set_add(p, set, column->branches[input])
                  : column->definition ? wr_set_add_inputs(p, set, column->definition)
                                       : true;
        if (!ok) return false;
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
    for (size_t i = made->count; i-- > 0;) {
        wr_column *column = made->items[i];
        if (wr_column_screens_rows(column) && !wr_set_add(p, set, column)) return false;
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

// Its consumers have each appended what they need.
static bool settle(wr_planner *p, wr_rel *node) {
    wr_columns set;
    wr_set_start(p, &set);
    if (!wr_set_add_all(p, &set, &node->needed)) return false;
    if (node->kind == WR_REL_SOURCE) return settle_source(p, node, &set);
    if (set.count) qsort(set.items, set.count, sizeof(wr_column *), compare_ids);
    node->needed = set;
    return node->kind != WR_REL_COLLECT || wr_rel_collect_needed(p, node);
}

bool wr_prune_columns(wr_planner *p, const wr_rels *nodes) {
    for (size_t at = nodes->count; at-- > 0;) {
        wr_rel *node = nodes->items[at];
        if (!settle(p, node)) return false;
        for (size_t input = 0; input < node->inputs.count; input++) {
            wr_columns read;
            if (!wr_columns_read(p, node, input, &node->needed, &read)) return false;
            for (size_t i = 0; i < read.count; i++) {
                if (!WR_ADD(p, &node->inputs.items[input]->needed, read.items[i])) return false;
            }
        }
    }
    return true;
}
