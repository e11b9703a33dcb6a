// Nodes as normalised text. With the columns' names, it is what explain shows; with their
// fingerprints in place of names, it is what a node's id is the hash of.
#ifndef WR_DESCRIBE_H
#define WR_DESCRIBE_H

#include "plan/logical.h"

// `names` has one for each column, by id.
// `clause`, then the length in the largest unit that it is a whole number of.
void wr_describe_length(wr_buffer *out, const char *clause, int64_t ticks, wr_kind kind);

void wr_describe_exprs(wr_buffer *out, const wr_expr *const *exprs, size_t count,
                       const char *separator, const wr_str *names);
void wr_describe_order(wr_buffer *out, const wr_order_term *terms, size_t count,
                       const wr_str *names);
void wr_describe_call(wr_buffer *out, const wr_rel_call *call, const wr_str *names);
void wr_describe_columns(wr_buffer *out, const wr_columns *columns, const wr_str *names);
void wr_describe_watermark(wr_buffer *out, const wr_column *column);

// What the node does, without the columns that it computes or carries. May write nothing.
void wr_describe_node(wr_buffer *out, const wr_rel *node, const wr_str *names);

// Gives each node an id that depends only on what it and its inputs do to rows: not on spacing,
// aliases, other queries, or the columns that it carries for them. `nodes` has each after its
// inputs. Returns the columns' fingerprints, which are as stable, by id.
const wr_str *wr_identify_nodes(wr_planner *p, const wr_rels *nodes);

#endif
