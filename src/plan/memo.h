// What the planner leaves in a checkpoint, as a node's `definition`, for the planner of a later
// run. Whether state fits is decided by ids alone; a memo helps to plan so that it does, and to say
// why it does not. docs/state-format/identity.md gives the bytes.
#ifndef WR_MEMO_H
#define WR_MEMO_H

#include "plan/planner.h"

typedef WR_ARRAY(uint64_t) wr_prints;

// The lists whose order and length a node's definition leaves open.
typedef enum {
    WR_LIST_KEYS,
    WR_LIST_CALLS,
    WR_LIST_CARRIED,
    WR_LIST_LEFT, // the columns that a join takes from each input
    WR_LIST_RIGHT,
    WR_LIST_COUNT,
} wr_list;

// Where one of a source's watermarks stood when an operator was started.
typedef struct {
    uint64_t source, watermark; // an id and a fingerprint
    int64_t largest, promised;
} wr_start;

typedef struct {
    uint64_t path, name; // digests
} wr_reader_mark;

// What tells a step from others whose state would mean the same: see identity_network.c.
typedef struct {
    uint64_t family;                  // the id that they would all have
    uint64_t form;                    // a digest of the rows and columns that it gives
    WR_ARRAY(wr_reader_mark) readers; // the sinks that it feeds; a memo keeps the first few
} wr_kinship;

typedef struct wr_memo {
    const wr_saved_node *saved; // that it was read from

    uint64_t kind, meaning, inputs, times; // digests
    uint64_t born;                         // the checkpoint that its first run resumed from, or 0
    int64_t ttl_ticks;
    const char *definition; // as explain had it
    const char *holds;      // empty if nothing is lost with it

    wr_kinship kinship;

    wr_prints lists[WR_LIST_COUNT];
    uint64_t unarranged; // a digest of the lists that its script alone would give it

    WR_ARRAY(wr_start) starts; // see horizon.h

    // Of a source.
    wr_prints timed_columns, watermarks; // in pairs
    wr_schema inferred;
} wr_memo;

// Gives the planner one for each node of the checkpoint that it resumes from.
WR_MUST_USE bool wr_read_memos(wr_planner *p);

WR_MUST_USE bool wr_write_memo(wr_planner *p, const wr_memo *memo, wr_str *out);

static inline const wr_memo *wr_memo_of(const wr_planner *p, const wr_saved_node *saved) {
    return &p->memos[saved - p->options->saved->nodes];
}

// Of a saved source with that origin, and if there is a choice, with that name; or NULL.
const wr_memo *wr_memo_of_source(const wr_planner *p, uint64_t origin, const char *name);

#endif
