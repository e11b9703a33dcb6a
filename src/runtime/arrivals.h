// Waiting for input, choosing which source to read, and what silence does to watermarks.
#ifndef WR_ARRIVALS_H
#define WR_ARRIVALS_H

#include "runtime/source.h"

// Takes in what has arrived, waiting up to `timeout_us` (-1: for ever) if no source has rows. It
// returns early when the clock moves a watermark, and when the network is cancelled.
void wr_arrivals_wait(wr_network *network, int64_t timeout_us);

// Whether a program has pushed rows that have yet to be read.
bool wr_arrivals_have_pushed_rows(wr_network *network);

// Whether the inputs have all ended, under a policy by which that ends no stream.
bool wr_arrivals_are_over(const wr_network *network);

// The source to read next, or NULL. Unrelated sources take turns. Of those whose rows meet, the
// one that is furthest behind goes first, so that none runs ahead and fills the memory.
wr_source *wr_arrivals_choose(wr_network *network);

// Whether a supply has given rows that are yet to be read; and whether a file or VALUES has any.
bool wr_arrivals_have_batches(const wr_network *network);
bool wr_arrivals_have_text(const wr_network *network);

#endif
