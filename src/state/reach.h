// Makes a sequence an interval tree. Each record reaches as far as some number, and a walk can pass
// over those that fall short in logarithmic time, however many they are.
#ifndef WR_REACH_H
#define WR_REACH_H

#include "state/sequence.h"

// Every record has this at the same `offset`.
typedef struct {
    int64_t own;
    int64_t furthest; // of its subtree
} wr_reach;

// Each follows the sequence's own insertion or removal at once.
void wr_reach_note_inserted(wr_store *store, uint32_t offset, uint32_t id, int64_t reach);
void wr_reach_note_removed(wr_store *store, uint32_t offset, uint32_t id);

// The first record after `id` that reaches `least`, or 0.
uint32_t wr_reach_next(const wr_store *store, uint32_t offset, uint32_t id, int64_t least);

#endif
