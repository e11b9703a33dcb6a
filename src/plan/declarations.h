// PUNCTUATED ON, CLUSTERED ON and UNIQUE: the promises that a stream declares (promises.h).
//
// Each has a hidden column of its source, which says whether a row breaks it. A declaration costs
// nothing at run time unless a judge reads that column.
#ifndef WR_PLAN_DECLARATIONS_H
#define WR_PLAN_DECLARATIONS_H

#include "plan/binder.h"
#include "plan/state.h"

// Before the input is opened: the options, told whether it has punctuations among its rows.
const wr_connect_options *wr_bind_punctuated_options(wr_planner *p,
                                                     const wr_ast_statement *statement,
                                                     const wr_connect_options *options);

// Once the source, which is rows->node, has its own columns and their watermarks.
WR_MUST_USE bool wr_bind_declarations(wr_binder *b, const wr_definition *definition,
                                      const wr_relation *rows);

// Whether the source's punctuations can give ranges of the column.
bool wr_source_promises_ranges(const wr_planner *p, const wr_rel *source, const wr_column *column);

// What queries are to see of a computed column, which a projection has computed again: that, and
// then the source's promises hold of it too, unless it is some other column as well, or has to do
// with PER.
wr_column *wr_source_stand_in(wr_planner *p, wr_rel *source, wr_column *column,
                              wr_column *projected);

// If it is a declaration's hidden column, adds those that it is found from.
WR_MUST_USE bool wr_set_add_declared(wr_planner *p, wr_columns *set, const wr_rel *source,
                                     const wr_column *column);

uint64_t wr_identify_declaration(const wr_rel *source, uint32_t index);

// Completes the source's spec, while its needed columns have their positions.
WR_MUST_USE bool wr_lower_declarations(wr_planner *p, const wr_rel *source);

WR_MUST_USE bool wr_analyse_declarations(wr_planner *p, const wr_rel *source, wr_state_report *out);

#endif
