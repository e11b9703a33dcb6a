// Replaces parts of a statement that have a known shape. Shapes are compared token by token, so
// spaces, comments, letter case and `pg_catalog.` before a name do not matter.
#ifndef WR_SQL_REWRITE_H
#define WR_SQL_REWRITE_H

#include "base/buffer.h"

typedef struct {
    const char *clue; // text that the statement must hold somewhere

    // ${a} to ${d} each stand for the fewest tokens that will do, with balanced brackets. One that
    // ends the shape takes the rest of the statement.
    const char *shape;
    const char *replacement;
} wr_sql_rewrite;

// Applies each in turn, wherever it fits. The caller checks text->failed.
void wr_sql_apply_rewrites(wr_buffer *text, const wr_sql_rewrite *rewrites, size_t count);

// ---- client_queries.c

// Puts into Weir's SQL those parts of well-known clients' catalog queries that are beyond it.
void wr_rewrite_client_query(wr_buffer *text);

#endif
