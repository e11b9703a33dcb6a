// WATERMARK FOR t ... PER (keys). To the planner, t has no watermark, but its source has a promise
// whose `time` it is (promises.h). The source keeps it only if a node uses that.
#ifndef WR_PLAN_KEYED_WATERMARK_H
#define WR_PLAN_KEYED_WATERMARK_H

#include "plan/binder.h"
#include "plan/state.h"

// For a column of the source that is rows->node, once that has its declarations.
WR_MUST_USE bool wr_declare_keyed_watermark(wr_binder *b, const wr_definition *definition,
                                            const wr_ast_watermark *ast, const wr_relation *rows,
                                            wr_column *time);

// For one bracket: a column with the values of `time` and that watermark.
wr_column *wr_bind_keyed_watermark(wr_binder *b, wr_catalog catalog, const wr_ast_watermark *ast,
                                   const wr_from *from, const wr_column *time);

// From the sinks down: tells a node's inputs whether it, or a node below it, goes by one.
void wr_note_keyed_time(wr_rel *node);

uint64_t wr_identify_keyed_watermark(const wr_column *time);

// While the source's needed columns have their positions.
WR_MUST_USE bool wr_lower_keyed_watermark(wr_planner *p, const wr_rel *source,
                                          const wr_column *time, wr_source_column *out);

WR_MUST_USE bool wr_analyse_keyed_watermarks(wr_planner *p, const wr_rel *source,
                                             wr_state_report *out);

#endif
