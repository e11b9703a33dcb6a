// Joins in which each row of one input looks up rows of the other: joins to tables, and ASOF joins.
#ifndef WR_PLAN_LOOKUP_H
#define WR_PLAN_LOOKUP_H

#include "ops/lookup_spec.h"
#include "plan/join.h"

// The input whose rows can look up those of the other, which is a table; or WR_NONE.
uint32_t wr_lookup_side(wr_planner *p, const wr_join_request *request);

wr_rel *wr_rel_table_join(wr_planner *p, const wr_join_request *request, uint32_t side);
wr_rel *wr_rel_asof_join(wr_planner *p, const wr_join_request *request);

// Refuses a join that goes on to keep a stream's rows, if a table in it would be reloaded.
WR_MUST_USE bool wr_lookup_check_no_reload(wr_planner *p, const wr_join_request *request);

// For a stream or a table that has just been opened.
WR_MUST_USE bool wr_check_reload(wr_planner *p, const wr_rel_source *source, wr_str at);

// ---- Between the files that plan them

// A join's `lookup`.
typedef struct wr_lookup {
    // See wr_lookup_spec. The columns are of the left input and the right.
    struct {
        wr_asof comparison;
        wr_column *columns[2];
    } limits[2];

    wr_asof asof;
    wr_column *times[2];      // for ASOF: columns of the inputs
    wr_column *rank, *weight; // for ASOF with a stream: of the right input, or NULL

    wr_promises promises[2]; // of an ASOF join to a stream: those of each input that it uses
} wr_lookup;

wr_rel *wr_lookup_create(wr_planner *p, const wr_join_request *request, const wr_rel_rules *rules);

// Takes from the join's conjuncts the comparison that ASOF goes by. The times get homes.
WR_MUST_USE bool wr_asof_take_comparison(wr_planner *p, wr_rel *node, bool is_first);

// Finds among a table join's conjuncts the comparisons that can narrow its search.
WR_MUST_USE bool wr_lookup_find_limits(wr_planner *p, wr_rel *node);

// Refuses a conjunct that is left over after the keys, and reads both inputs, unless it only says
// how far away the nearest row may be.
WR_MUST_USE bool wr_asof_check_conjuncts(wr_planner *p, wr_rel *node);

void wr_lookup_describe(wr_buffer *out, const wr_rel *node, const wr_str *names);
bool wr_lookup_reads(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                     wr_columns *set);

// `kind` ends its name: "table join".
uint32_t wr_lookup_lower(wr_lowering *l, wr_rel *node, const wr_op_class *op, const char *kind);

// Of a join to a table: see wr_lookup_spec's `passes_punctuation` and `passed_keys`.
bool wr_lookup_passes_promises(const wr_rel *node);
bool wr_lookup_passes_key(wr_planner *p, const wr_rel *node, size_t key);

// ---- lookup_reload.c

// Refuses a join to a table that is reloaded, if it could not go on with the new rows.
WR_MUST_USE bool wr_lookup_check_reload(wr_planner *p, const wr_rel *node);

#endif
