// PostgreSQL's codes for errors.
#ifndef WR_SQLSTATE_H
#define WR_SQLSTATE_H

#include "base/error.h"

// Five characters: the error's own `code`, or else what its status and its wording say.
const char *wr_sqlstate(const wr_error *err);

#endif
