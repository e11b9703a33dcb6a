// The views that a ROUTE defines.
#ifndef WR_BIND_ROUTE_H
#define WR_BIND_ROUTE_H

#include "plan/binder.h"

WR_MUST_USE bool wr_bind_branch(wr_binder *b, const wr_definition *branch, wr_relation *out);

#endif
