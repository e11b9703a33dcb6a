// TABLESAMPLE.
#ifndef WR_BIND_SAMPLE_H
#define WR_BIND_SAMPLE_H

#include "plan/binder.h"

// Applies the sample that `ast` has to its rows, which do not have its bracket yet.
WR_MUST_USE bool wr_bind_sample(wr_binder *b, wr_catalog catalog, const wr_ast_from *ast,
                                wr_from *from);

#endif
