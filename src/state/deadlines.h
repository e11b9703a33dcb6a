// Deadlines on the clock, earliest first. They are set in the order in which they fall due, and
// nearly all are cancelled, so they are kept as a list in which both take constant time.
#ifndef WR_DEADLINES_H
#define WR_DEADLINES_H

#include "state/store.h"

#define WR_NO_DEADLINE INT64_MAX

typedef struct {
    int64_t due_us;
    uint32_t owner, next_of_owner; // the caller's
    uint32_t earlier, later;
} wr_deadline;

// Id 0 is none. One that is all zeros holds nothing, and takes nothing until it is opened.
typedef struct {
    wr_store store;
} wr_deadlines;

WR_MUST_USE bool wr_deadlines_open(wr_deadlines *deadlines, wr_budget *budget);
void wr_deadlines_close(wr_deadlines *deadlines);

static inline wr_deadline *wr_deadline_at(wr_deadlines *deadlines, uint32_t id) {
    return wr_store_relink(&deadlines->store, id);
}

// The earliest, if it is due by then; or else 0.
uint32_t wr_deadlines_first(const wr_deadlines *deadlines, int64_t now_us);
int64_t wr_deadlines_due_us(const wr_deadlines *deadlines); // or WR_NO_DEADLINE

// Adds it last. 0 if memory ran out.
WR_MUST_USE uint32_t wr_deadlines_add(wr_deadlines *deadlines, int64_t due_us, uint32_t owner);
void wr_deadlines_remove(wr_deadlines *deadlines, uint32_t id);

// For those that were restored, in any order. False if memory ran out.
WR_MUST_USE bool wr_deadlines_sort(wr_deadlines *deadlines);

// Reads a saved deadline. None is later than `latest_us`, even if the clock has been set back.
static inline int64_t wr_get_deadline(wr_cursor *in, int64_t latest_us) {
    const int64_t due_us = wr_get_int(in);
    return WR_MIN(due_us, latest_us);
}

#endif
