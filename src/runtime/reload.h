// Reads a table again at intervals. All that lies between the table and the joins that index it
// runs once more as a network of its own, a little before each round, and fills new indexes. Only
// if that succeeds do they replace the old ones, all at once and between rounds.
//
// A table that a database stores is read again when it is stale, and nothing else is read
// meanwhile.
#ifndef WR_RELOAD_H
#define WR_RELOAD_H

#include "runtime/source.h"

// Gives a source that has just been opened its `reload`, if its options ask for one.
WR_MUST_USE wr_status wr_reload_open(wr_source *source, wr_error *err);

// A timeout (-1: none) that ends no later than the next reload has work.
int64_t wr_reloads_limit_wait(const wr_network *network, int64_t timeout_us);

// Between rounds: does a few milliseconds of the reloads that are due.
void wr_reloads_work(wr_network *network);

// Gives up those that are under way.
void wr_reloads_abandon(wr_network *network);

#endif
