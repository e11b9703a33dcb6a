// A large state of the functions that keep their rows, such as count(DISTINCT) and median, is saved
// in instalments, so that a checkpoint costs what has been added to it. The first is the state as
// it stood. From then on each row also goes to a second state, which a checkpoint saves as the next
// instalment and empties. Restoring merges them in order, and the group's own entry names them.
//
// Invariants:
//   I1. A state's instalments, merged with its recent rows, are the state.
//   I2. They are at most about twice as large as it is, and the recent rows half as large.
#ifndef WR_INSTALMENTS_H
#define WR_INSTALMENTS_H

#include "ops/aggregator.h"

// The kind of their entries, which comes before those that name them.
enum { WR_INSTALMENT_KIND };

// For an aggregator that has just been opened. It stays as it is unless the operator is
// checkpointed and has such a function; then each state grows by a word.
WR_MUST_USE bool wr_instalments_open(wr_aggregator *aggregator, const wr_op *op);

// ---- The aggregator calls these, after doing the same itself, if it has instalments.

void wr_instalments_close(wr_aggregator *aggregator);
WR_MUST_USE bool wr_instalments_update(wr_aggregator *aggregator, char *const *states,
                                       const wr_batch *in, wr_arena *scratch);
WR_MUST_USE bool wr_instalments_merge(wr_aggregator *aggregator, char *const *into,
                                      char *const *from, uint32_t count);
void wr_instalments_release(wr_aggregator *aggregator, char *const *states, uint32_t count);

// ---- Saving and restoring, for any aggregator

// Saves a state's next instalment if it is large, before its own entry is begun.
void wr_instalments_save(wr_aggregator *aggregator, char *state, uint32_t key_group,
                         wr_saver *saver);

// As wr_aggregator_put() and wr_aggregator_get(), but for what is in instalments.
void wr_instalments_put_rest(const wr_aggregator *aggregator, const char *state, wr_buffer *out);
WR_MUST_USE bool wr_instalments_get_rest(wr_aggregator *aggregator, char *const *states,
                                         wr_cursor *cursors, uint32_t count, wr_arena *scratch);

WR_MUST_USE bool wr_instalments_restore(wr_aggregator *aggregator, const wr_entries *entries,
                                        wr_arena *scratch);

// Once all entries have been restored: WR_FAILED if some instalments are no state's.
WR_MUST_USE wr_status wr_instalments_restored(wr_aggregator *aggregator);

#endif
