// Whether a table's files hold what they held in an earlier run.
#ifndef WR_TABLE_VERSION_H
#define WR_TABLE_VERSION_H

#include "connect/input.h"

// A hash that a copy of the files has too, unless one is large. It is stored, so it cannot change.
WR_MUST_USE wr_status wr_table_version(const wr_input *input, uint64_t *version, wr_error *err);

#endif
