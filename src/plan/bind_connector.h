// Streams that an extension reads: WITH (connector = 'name').
#ifndef WR_BIND_CONNECTOR_H
#define WR_BIND_CONNECTOR_H

#include "plan/binder.h"

// Sets options->connector if the statement names an extension's, which then takes its options.
WR_MUST_USE bool wr_bind_connector(wr_planner *p, const wr_ast_statement *statement,
                                   wr_connect_options *options);

WR_MUST_USE bool wr_check_pulled(wr_planner *p, const wr_ast_statement *statement,
                                 const wr_connect_options *options, wr_schema stored);

#endif
