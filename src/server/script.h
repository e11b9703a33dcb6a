// The statements of one text, all parsed before any is run.
#ifndef WR_SERVER_SCRIPT_H
#define WR_SERVER_SCRIPT_H

#include "base/budget.h"
#include "base/text.h"
#include "weir.h"

typedef struct {
    weir_statement *statement; // NULL once it has been closed
    wr_str text;               // from its first word
} wr_script_step;

// Start with `{.budget = budget}`, and close it even after a failure.
typedef struct {
    wr_budget *budget;
    WR_ARRAY(wr_script_step) steps;
} wr_server_script;

// Borrows the text. WEIR_NO_MEMORY may come with no error.
weir_status wr_server_script_prepare(wr_server_script *script, weir_engine *engine,
                                     weir_session *session, wr_str sql, weir_error **error);
void wr_server_script_close(wr_server_script *script);

// The text from its first word on, without the comments before that.
wr_str wr_sql_skip_comments(weir_engine *engine, wr_str sql);

// For such a text.
bool wr_sql_starts_with(wr_str sql, const char *keyword);

#endif
