// What the files behind a weir_statement share.
#ifndef WR_STATEMENT_H
#define WR_STATEMENT_H

#include "data/batch.h"
#include "hub/session.h"

// ---- classes.c

// NULL if that kind of statement is not supported.
const wr_statement_class *wr_class_of(const wr_ast_statement *ast);

// ---- statement.c

// Parses the first statement of the text. *out is NULL if it has none; after a failure it may be a
// statement that is only good for reporting the error and for closing.
WR_MUST_USE wr_status wr_statement_parse(weir_session *session, wr_str text, weir_statement **out,
                                         wr_error *err);

// Turns it into a statement of the class that runs `ast`, which is in its script.
WR_MUST_USE wr_status wr_statement_become(weir_statement **statement, const wr_ast_statement *ast,
                                          wr_error *err);

// Reports the status. A failure ends its run, and abandons what the session has pending.
weir_status wr_statement_report(weir_statement *statement, wr_status status, wr_error *err,
                                weir_error **error);

// ---- statement_arguments.c

WR_MUST_USE wr_status wr_statement_grow_arguments(weir_statement *statement, size_t count,
                                                  wr_error *err);
WR_MUST_USE wr_status wr_statement_copy_arguments(weir_statement *to, const weir_statement *from,
                                                  wr_error *err);
void wr_statement_free_arguments(weir_statement *statement);

// Gives the script's parameters their values. With `used_as`, which has room for every argument,
// those that are not bound will note their types there; without, they are an error.
WR_MUST_USE wr_status wr_statement_fill_parameters(weir_statement *statement, wr_type *used_as,
                                                   wr_error *err);

// ---- statement_describe.c

// The columns last until it is next described.
WR_MUST_USE wr_status wr_statement_columns(weir_statement *statement, wr_schema *columns,
                                           wr_error *err);

// Once its columns have been promised, as describing it does, the second fails for other types.
void wr_statement_promise_columns(weir_statement *statement);
WR_MUST_USE wr_status wr_statement_check_columns(const weir_statement *statement, wr_schema columns,
                                                 wr_error *err);
void wr_statement_forget_description(weir_statement *statement);

// ---- statement_run.c

WR_MUST_USE wr_status wr_statement_check_rights(const weir_statement *statement, wr_error *err);

// Starts it if need be, and calls its class's `next`. It does not become the running statement.
WR_MUST_USE wr_status wr_statement_step(weir_statement *statement, int64_t timeout_us,
                                        wr_batch **rows, wr_schema *columns, wr_error *err);

// Stops its run, and leaves it in that phase.
void wr_statement_stop(weir_statement *statement, bool has_failed);

// Sets the tag, and *is_done.
wr_status wr_statement_finish(weir_statement *statement, const char *tag, bool *is_done);

// The text of a STRING or a PARAMETER, which must not be NULL.
WR_MUST_USE wr_status wr_text_of_literal(const wr_ast_expr *literal, wr_str *text, wr_error *err);

// ---- statement_text.c

// The lines of a batch, which may be NULL, after a header if that is due. They last until the next
// call.
WR_MUST_USE wr_status wr_statement_spell(weir_statement *statement, const char *format,
                                         const wr_batch *rows, wr_schema columns, wr_str *text,
                                         wr_error *err);
WR_MUST_USE wr_status wr_statement_check_format(const weir_statement *statement, const char *format,
                                                wr_error *err);
void wr_statement_forget_text(weir_statement *statement);

#endif
