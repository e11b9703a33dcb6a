// The rules of a database's statements. Each starts after the statement's first words.
#ifndef WR_PARSE_COMMAND_H
#define WR_PARSE_COMMAND_H

#include "sql/grammar.h"

typedef void wr_command_rule(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command);

wr_command_rule wr_parse_insert, wr_parse_update, wr_parse_delete, wr_parse_truncate,
    wr_parse_punctuate, wr_parse_copy;

wr_command_rule wr_parse_show, wr_parse_setting, wr_parse_reset, wr_parse_discard,
    wr_parse_unlisten, wr_parse_deallocate, wr_parse_begin, wr_parse_transaction_end,
    wr_parse_savepoint, wr_parse_declare, wr_parse_fetch, wr_parse_close;

// A SELECT or a SUBSCRIBE.
const wr_ast_statement *wr_parse_reader(wr_parser *p);

// A string or a parameter.
const wr_ast_expr *wr_parse_text(wr_parser *p, const char *what);

// A string, a number or a word, as its text. With none at the cursor, it is "true".
wr_str wr_parse_flag_text(wr_parser *p);
bool wr_parse_flag(wr_parser *p);

// SELECT those columns, or * if there are none, FROM a named relation.
wr_ast_query *wr_select_from(wr_parser *p, wr_ast_from from, const wr_ast_names *columns);

// STREAM, TABLE and the rest; or WR_OBJECT_ANY if none is at the cursor.
wr_object_kind wr_parse_object_kind(wr_parser *p, bool plural);

#endif
