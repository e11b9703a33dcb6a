// The statements that read through a query.
#ifndef WR_SELECT_H
#define WR_SELECT_H

#include "hub/query.h"

extern const wr_statement_class wr_select_class, wr_subscribe_class, wr_explain_class;

// Plans a SELECT or a SUBSCRIBE as the session sees things, and takes no place.
WR_MUST_USE wr_status wr_plan_reading(weir_statement *statement, const wr_ast_statement *ast,
                                      wr_hub_query **out, wr_error *err);

#endif
