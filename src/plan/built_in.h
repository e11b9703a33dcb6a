// The names that an extension cannot have.
#ifndef WR_BUILT_IN_H
#define WR_BUILT_IN_H

#include "base/text.h"

// Whether `name(...)` already means something.
bool wr_function_is_built_in(wr_str name);

#endif
