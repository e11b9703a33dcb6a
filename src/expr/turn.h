// When a row takes its turn, if rows are put in order of time and none may be refused.
#ifndef WR_TURN_H
#define WR_TURN_H

#include "expr/expr.h"

// A BIGINT that has the column's watermark, and is never late or NULL. It is the column's value;
// for a late row, the watermark that it met; and for a row with no time, the greatest.
const wr_expr *wr_expr_turn(wr_expr_builder *builder, const wr_expr *time_column);

#endif
