// weir.rejects: the rows that a script's other streams and operators refuse, as a stream.
#ifndef WR_BIND_REJECTS_H
#define WR_BIND_REJECTS_H

#include "plan/binder.h"

// Every use is the same source.
WR_MUST_USE bool wr_bind_rejects(wr_binder *b, wr_str at, wr_relation *out);

// The stream lasts as long as the script's inputs, which are known only once all is bound. `nodes`
// has each after its inputs.
void wr_settle_rejects(const wr_rels *nodes);

#endif
