// Keeps the inputs of a join abreast, since it must store whatever one has brought that the other
// has yet to reach. Times are compared where they meet, so views may change them on the way. With
// no times to compare, the smaller input goes first.
#ifndef WR_ABREAST_H
#define WR_ABREAST_H

#include "runtime/source.h"

// Sets each source's `is_ahead` and `feeds_join`, from its `is_ready`. One is ahead if some join
// would rather have the rows of another that is ready. If any is ready,
// then so is one that is not ahead.
void wr_abreast_compare(wr_network *network);

// The most that a source's next round should take, when its last had so many rows and bytes.
uint64_t wr_abreast_round_bytes(const wr_source *source, uint64_t rows, uint64_t bytes);

#endif
