// Nodes as normalised text, for explain and for messages.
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

#endif
