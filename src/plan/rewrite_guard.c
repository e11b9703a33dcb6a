// A value that cannot be read or computed spoils its row only for the queries that read its column.
// Where a source's consumers differ in that, the source lets such rows go on, and each consumer
// gets a guard. A consumer is whatever ends a chain of filters and projections from the source.
#include "plan/cql.h"
#include "plan/declarations.h"
#include "plan/rewrite.h"

typedef struct {
    wr_rel *source;
    wr_rel **place; // the first link of the chain that leads to this consumer alone
    bool *reads;
} consumer;

static bool can_spoil_a_row(const wr_column *column) {
    return column->source.kind == WR_COLUMN_STORED ||
           wr_column_max_ahead_us(&column->source) >= 0 ||
           (column->definition && !column->source.quiet && wr_expr_can_fail(column->definition));
}

static bool find_reads(wr_planner *p, wr_rel *node, size_t input, consumer *c) {
    if (node->kind == WR_REL_CLOCK) node = wr_clock_reads_as(node);
    wr_columns read;
    if (!wr_columns_read(p, node, input, &node->needed, &read)) return false;
    for (node = node->inputs.items[input]; node != c->source; node = wr_rel_input(node)) {
        const wr_columns needed = read;
        if (!wr_columns_read(p, node, 0, &needed, &read)) return false;
    }
    const wr_columns *columns = &c->source->needed;
    if (!wr_planner_spend(p, columns->count) || !(c->reads = WR_MAKE(p, bool, columns->count)))
        return false;
    for (size_t i = columns->count; i-- > 0;) {
        const wr_column *column = columns->items[i];
        c->reads[i] = wr_set_has(p, column) || wr_column_screens_rows(column);
        if (c->reads[i] && column->definition && !wr_set_add_inputs(p, &read, column->definition))
            return false;
        if (c->reads[i] && !wr_set_add_declared(p, &read, c->source, column)) return false;
        if (!c->reads[i] && can_spoil_a_row(column)) c->source->source->spec.guarded = true;
    }
    return true;
}

// Has no source unless the input is such a chain from one that several places read.
static consumer follow_chain(wr_planner *p, wr_rel **link) {
    consumer c = {0};
    for (;; link = &(*link)->inputs.items[0]) {
        p->work++;
        if (!c.place && (*link)->consumers > 1) c.place = link;
        if (!wr_rel_maps_rows(*link)) break;
    }
    if (c.place && (*link)->kind == WR_REL_SOURCE) c.source = *link;
    return c;
}

bool wr_guard_sources(wr_planner *p, const wr_rels *nodes) {
    WR_ARRAY(consumer) consumers = {0};
    for (size_t at = 0; at < nodes->count; at++) {
        wr_rel *node = nodes->items[at];
        for (size_t i = 0; !wr_rel_maps_rows(node) && i < node->inputs.count; i++) {
            consumer c = follow_chain(p, &node->inputs.items[i]);
            if (c.source && (!find_reads(p, node, i, &c) || !WR_ADD(p, &consumers, c)))
                return false;
        }
    }
    for (size_t i = 0; i < consumers.count; i++) {
        const consumer *c = &consumers.items[i];
        if (!c->source->source->spec.guarded) continue;
        if (!(*c->place = wr_rel_create(p, WR_REL_GUARD, *c->place))) return false;
        (*c->place)->reads = c->reads;
        (*c->place)->read_count = c->source->needed.count;
    }
    return true;
}
