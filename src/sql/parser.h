// SQL text to a syntax tree. The parser checks syntax only; names and types are the planner's.
#ifndef WR_PARSER_H
#define WR_PARSER_H

#include "base/error.h"
#include "base/limits.h"
#include "sql/ast.h"

// The tree is allocated from `arena` and borrows `text`.
WR_MUST_USE wr_status wr_parse_script(wr_str text, const wr_limits *limits, wr_arena *arena,
                                      wr_ast_script *out, wr_error *err);

// Types with commas between them, or none. `types` has room for `most`.
WR_MUST_USE wr_status wr_parse_types(wr_str text, wr_type *types, uint32_t most, uint32_t *count,
                                     wr_error *err);

// Whether `name(` starts something other than a plain call.
bool wr_name_has_own_syntax(wr_str name);

// Whether a name must be written in double quotes to be read back as that name.
bool wr_name_needs_quotes(wr_str name);

#endif
