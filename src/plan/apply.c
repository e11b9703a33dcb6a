#include "plan/apply.h"

#include "ops/apply_delta.h"
#include "ops/apply_keyed.h"
#include "ops/apply_unique.h"
#include "plan/describe.h"
#include "plan/identity.h"
#include "plan/key_promises.h"
#include "plan/rel_rules.h"

typedef enum {
    UNIQUE,
    DELTA, // passes changes on unchecked, and holds nothing
    KEYED,
} method;

typedef struct {
    wr_records records;
    method method;
    wr_rel *as_read; // the input, before it is put in arrival order
} apply;

static const apply *apply_of(const wr_rel *node) {
    return node->detail;
}

static void describe(wr_buffer *out, const wr_rel *node, const wr_str *names) {
    const wr_records *records = &apply_of(node)->records;
    if (records->is_primary) {
        wr_buffer_add_text(out, "PRIMARY KEY (");
        wr_describe_columns(out, &records->key, names);
        wr_buffer_add_text(out, records->weight ? "), with deletions" : ")");
    } else if (records->weight) {
        wr_buffer_add_text(out, "inserts or deletes each row, as its record says");
    } else {
        wr_buffer_add_text(out, "the first row with each value of ");
        wr_describe_columns(out, &records->key, names);
    }
    if (records->is_table) wr_buffer_add_text(out, ", as a table");
}

static uint64_t identify(const wr_planner *p, const wr_rel *node) {
    (void)p;
    const wr_records *records = &apply_of(node)->records;
    return WR_DIGEST("apply", records->is_primary, records->is_table, records->old_key.count,
                     wr_print_of(records->weight));
}

static wr_timing timing(wr_planner *p, const wr_rel *node, const wr_column *column) {
    return apply_of(node)->method == UNIQUE ? wr_rel_timing(p, wr_rel_input(node), column)
                                            : WR_UNWATERMARKED;
}

static bool promises(wr_planner *p, wr_rel *node, wr_promises *out) {
    if (apply_of(node)->method == UNIQUE) return wr_rel_promises(p, wr_rel_input(node), out);
    for (size_t i = 0; i < node->promises.count; i++) {
        if (!WR_ADD(p, out, node->promises.items[i])) return false;
    }
    return true;
}

static bool rank(wr_planner *p, wr_rel *node, wr_terms *terms) {
    if (apply_of(node)->method == UNIQUE) return wr_rel_rank(p, wr_rel_input(node), terms);
    const wr_columns *key = &apply_of(node)->records.key;
    for (size_t i = 0; i < key->count; i++) {
        if (!WR_ADD(p, terms, (wr_order_term){.expr = key->items[i]->ref})) return false;
    }
    return wr_planner_spend(p, key->count * WR_WORK_COPY);
}

static bool analyse(wr_planner *p, const wr_rel *node, wr_state_report *out) {
    (void)p;
    const apply *self = apply_of(node);
    if (self->method == DELTA) return true;
    out->holds = self->records.is_primary ? "the row of each key" : "each distinct row";
    out->freed_by = self->records.weight ? "their deletion" : WR_FREED_AT_END;
    out->bound = WR_BOUNDED_PER_KEY;
    out->would_bound =
        wr_rel_input(node)->implied
            ? "To forget those that have not come for long, SET state_ttl. No punctuation gets "
              "past the sort that puts the records in order of time."
            : "To forget those that have not come for long, SET state_ttl. PUNCTUATED ON would "
              "free those that can change no more.";
    out->order_varies = self->method == KEYED && wr_rel_input(node)->flow != WR_FLOW_IN_ORDER;
    return true;
}

// ---- Lowering

static bool plan_unique(wr_lowering *l, wr_columns *read, wr_step_request *step) {
    const wr_rel *node = step->node;
    wr_set_start(l->p, read);
    if (!wr_set_add_all(l->p, read, &node->operands) || !wr_set_add_all(l->p, read, &node->needed))
        return false;
    step->name = "unique", step->op = &wr_apply_unique_op, step->columns = *read;
    step->passes_punctuation = true;
    return (step->spec = WR_SPEC(l, wr_apply_unique_spec, (uint32_t)node->operands.count,
                                 node->promises.count > 0));
}

static bool plan_delta(wr_lowering *l, wr_columns *read, wr_step_request *step) {
    const wr_rel *node = step->node;
    step->name = "apply changes", step->op = &wr_apply_delta_op;
    step->spec = WR_SPEC(l, wr_apply_delta_spec, node->promises.count > 0);
    return wr_columns_append(l->p, read, &node->needed) &&
           wr_columns_append(l->p, read, &node->operands);
}

static const char *explain_absence(const wr_records *records) {
    if (records->is_primary) return "there is no row with this key to delete";
    if (!records->old_key.count) return "there is no such row to delete";
    return "no row equals this record's 'before'; if that is null or holds only the key, declare "
           "the PRIMARY KEY";
}

static bool plan_keyed(wr_lowering *l, wr_columns *read, wr_step_request *step) {
    wr_planner *p = l->p;
    const wr_records *records = &apply_of(step->node)->records;
    step->name = records->is_primary ? "upsert" : "apply changes", step->op = &wr_apply_keyed_op;
    step->spec = WR_SPEC(l, wr_apply_keyed_spec, (uint32_t)records->key.count, records->is_primary,
                         records->old_key.count > 0, records->weight != NULL, records->is_table,
                         explain_absence(records));
    return step->spec && wr_columns_append(p, read, &records->key) &&
           wr_columns_append(p, read, &step->columns) &&
           wr_columns_append(p, read, &records->old_key) &&
           (!records->weight || WR_ADD(p, read, records->weight));
}

static uint32_t lower(wr_lowering *l, wr_rel *node) {
    const method chosen = apply_of(node)->method;
    wr_step_request step = {.node = node,
                            .columns = node->needed,
                            .keys_in_one_lane = (uint32_t)apply_of(node)->records.key.count};
    wr_columns read = {0};
    const bool planned = chosen == UNIQUE  ? plan_unique(l, &read, &step)
                         : chosen == DELTA ? plan_delta(l, &read, &step)
                                           : plan_keyed(l, &read, &step);
    if (!planned || (step.input = wr_lower_as(l, wr_rel_input(node), &read)) == WR_NONE)
        return WR_NONE;
    return wr_lower_add(l, step);
}

// ---- Building

static const wr_rel_rules rules = {.describe = describe,
                                   .identify = identify,
                                   .timing = timing,
                                   .promises = promises,
                                   .rank = rank,
                                   .analyse = analyse,
                                   .lower = lower};

// An update's `before` may be only part of its row, which no later operator could tell.
static method method_for(const wr_records *records) {
    if (records->is_primary || records->old_key.count) return KEYED;
    if (!records->weight) return UNIQUE;
    return records->is_table ? KEYED : DELTA;
}

wr_rel *wr_rel_apply(wr_planner *p, wr_rel *input, const wr_records *records) {
    const apply self = {*records, method_for(records), input};
    if (records->is_primary) input = wr_rel_in_arrival_order(p, input, records->time, UINT64_MAX);
    // Deltas are judged here too, since a row and its deletion may differ in breaking a promise.
    wr_promises used = {0};
    if (!records->is_table)
        input = wr_rel_use_timeless_promises(p, input, self.method == DELTA ? NULL : &records->key,
                                             &used);
    wr_rel *node = wr_rel_create_with(p, WR_REL_APPLY, &rules, &input, 1);
    if (!node || !(node->detail = wr_planner_copy(p, &self, sizeof self)) ||
        (self.method != DELTA && !wr_columns_append(p, &node->operands, &records->key)) ||
        !wr_columns_append(p, &node->operands, &records->old_key) ||
        (records->weight && !WR_ADD(p, &node->operands, records->weight)))
        return NULL;
    node->promises = used;
    if (self.method == UNIQUE) return node;
    node->flow = WR_FLOW_GROUPED;
    node->change = records->is_table ? WR_GROWS : WR_CHANGES;
    node->at_end |= records->is_table;
    if (records->is_primary) node->extent = WR_MIN(node->extent, WR_BOUNDED_PER_KEY);
    return node;
}

const wr_records *wr_rel_keyed_records(const wr_rel *node, wr_rel **input) {
    if (node->kind != WR_REL_APPLY) return NULL;
    const apply *self = apply_of(node);
    if (!self->records.is_primary || self->records.is_table) return NULL;
    *input = self->as_read;
    return &self->records;
}
