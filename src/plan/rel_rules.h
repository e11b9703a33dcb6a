// What the stages after binding ask of a kind of node. Each stage knows the simple kinds; any other
// gives its rules here, beside its builder.
#ifndef WR_REL_RULES_H
#define WR_REL_RULES_H

#include "plan/lower.h"

// A rule that is NULL has the default that its comment ends with.
typedef struct wr_rel_rules {
    void (*describe)(wr_buffer *out, const wr_rel *node, const wr_str *names);

    // A digest of all in its `detail` that bears on its rows or its state. Default: nothing does.
    uint64_t (*identify)(const wr_planner *p, const wr_rel *node);

    // Adds to the planner's set what it reads from one input in order to yield `needed`. Default:
    // its operands, time, conjuncts and calls, and those of `needed` that it does not make.
    bool (*reads)(wr_planner *p, const wr_rel *node, size_t input, const wr_columns *needed,
                  wr_columns *set);

    // Of a column that it passes on from its first input. Default: as it comes.
    wr_timing (*timing)(wr_planner *p, const wr_rel *node, const wr_column *column);

    // Adds the promises that hold of its output. Default: its own `promises`.
    bool (*promises)(wr_planner *p, wr_rel *node, wr_promises *out);

    // See wr_rel_rank(). Default: that of its first input.
    bool (*rank)(wr_planner *p, wr_rel *node, wr_terms *terms);

    // Whether it has a form that takes rows with weights. Default: no.
    bool (*takes_changes)(const wr_rel *node);

    // Whether, if it is `eager`, it gives rows before they are final. Default: no.
    bool (*can_be_eager)(const wr_rel *node);

    // Default: it holds nothing.
    bool (*analyse)(wr_planner *p, const wr_rel *node, wr_state_report *out);

    uint32_t (*lower)(wr_lowering *l, wr_rel *node);
} wr_rel_rules;

// `inputs` may be empty, or hold a NULL, which is passed on.
wr_rel *wr_rel_create_with(wr_planner *p, wr_rel_kind kind, const wr_rel_rules *rules,
                           wr_rel *const *inputs, size_t input_count);

#endif
