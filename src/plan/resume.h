// Matches a network with the checkpoint that it resumes from. A step keeps its state if that has
// its id, unless something that feeds it starts afresh. All else is new, and what is left over in
// the checkpoint is lost.
#ifndef WR_RESUME_H
#define WR_RESUME_H

#include "plan/lower.h"
#include "plan/memo.h"

// State that the script has no use for.
typedef struct {
    const wr_saved_node *saved;
    uint64_t bytes;
    const char *holds;
    const char *reason;   // starts in lower case, has no full stop
    wr_str at;            // the statement that takes its place, if one does
    bool has_other_input; // it is a source that had given rows, and a new one takes its place
} wr_loss;

typedef WR_ARRAY(wr_plan_message) wr_plan_messages;

typedef struct wr_edits {
    WR_ARRAY(wr_loss) losses;
    WR_ARRAY(wr_loss) files; // of sinks. Only for explain: a run judges them as it opens them
    const char *unanswered;  // a new sink or operator whose input has ended, or NULL
    wr_plan_messages messages;
    const int64_t *missed; // for each column of the SELECT, or NULL: see wr_plan_missed()
} wr_edits;

// Sets each node's `saved` and `definition`, as for --reset-changed, and may add filters.
WR_MUST_USE bool wr_resume(wr_planner *p, wr_lowered *network, wr_edits *edits);

uint64_t wr_saved_size(const wr_saved_node *saved); // in bytes

// Fails if state is lost, or something is unanswered.
WR_MUST_USE wr_status wr_refuse_edits(const wr_edits *edits, wr_error *err);

// ---- Between the files that do it

const wr_saved_node *wr_find_saved(const wr_planner *p, const wr_node_plan *node);

// The step that holds a CQL relation's changes until their instants pass, and then gives them to
// this one; itself, if there is no single such step.
uint32_t wr_keeper_of_instants(const wr_lowered *network, uint32_t at);

// Whether a new step can go on from the changes that its kept inputs are yet to give.
bool wr_can_take_over(const wr_lowered *network, uint32_t at);
WR_MUST_USE bool wr_take_over(wr_planner *p, wr_lowered *network, uint32_t at); // if it can

WR_MUST_USE bool wr_keep_whole_windows(wr_planner *p, wr_lowered *network);

WR_MUST_USE bool wr_list_lost_files(wr_planner *p, const wr_lowered *network, wr_edits *edits);

// Lists the losses, and what is to be said at the start.
WR_MUST_USE bool wr_report_edits(wr_planner *p, const wr_lowered *network, wr_edits *edits);

#endif
