// Preparing a statement, reporting its errors, and closing it.
#include "hub/statement.h"

#include "hub/interrupt.h"
#include "sql/lexer.h"
#include "sql/rewrite.h"

// Of a statement that is not yet known to be of any kind.
static const wr_statement_class unknown_class = {.size = sizeof(weir_statement)};

weir_statement *wr_statement_create(weir_session *session, const wr_statement_class *methods) {
    weir_statement *statement = wr_alloc_zeroed(&session->budget, methods->size);
    if (!statement) return NULL;
    statement->session = session;
    statement->methods = methods;
    return statement;
}

void weir_statement_close(weir_statement *statement) {
    if (!statement) return;
    weir_statement_reset(statement);
    wr_statement_forget_description(statement);
    wr_statement_free_arguments(statement);
    wr_script_destroy(statement->script);
    wr_free(&statement->session->budget, statement, statement->methods->size);
}

wr_status wr_statement_become(weir_statement **statement, const wr_ast_statement *ast,
                              wr_error *err) {
    weir_statement *old = *statement;
    const wr_statement_class *methods = wr_class_of(ast);
    if (!methods) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000", "this statement is not supported yet");
        err->at = wr_lex(ast->at).text;
        return WR_BAD_SCRIPT;
    }
    weir_statement *made = wr_statement_create(old->session, methods);
    if (!made) return wr_error_no_memory(err);
    made->script = old->script;
    made->ast = ast;
    old->script = NULL;
    weir_statement_close(old);
    *statement = made;
    return wr_statement_grow_arguments(made, wr_script_parameter_count(&made->script->tree), err);
}

static wr_status choose_class(weir_statement **statement, wr_error *err) {
    const wr_ast_statement *ast = (*statement)->script->tree.statements.items[0];
    if (ast->kind != WR_AST_COMMAND || ast->command->kind != WR_COMMAND_COPY_TO)
        return wr_statement_become(statement, ast, err);
    WR_TRY(wr_statement_become(statement, ast->command->inner, err));
    (*statement)->copy_out = &ast->command->copy;
    return WR_OK;
}

wr_status wr_statement_parse(weir_session *session, wr_str text, weir_statement **out,
                             wr_error *err) {
    *out = NULL;
    const wr_limits limits = wr_hub_limits(session->hub);
    WR_TRY(wr_script_check_size(text.size, &limits, err));
    weir_statement *statement = *out = wr_statement_create(session, &unknown_class);
    wr_script *script = statement ? wr_script_create(&session->budget) : NULL;
    if (!script) return wr_error_no_memory(err);
    statement->script = script;
    script->is_part = true;
    wr_buffer_add(&script->text, text);
    if (!script->text.failed) wr_rewrite_client_query(&script->text);
    if (script->text.failed) return wr_error_no_memory(err);

    size_t offset = 0;
    const wr_status status = wr_parse_statement(wr_buffer_str(&script->text), &offset, &limits,
                                                &script->arena, &script->tree, err);
    if (status == WR_BAD_SCRIPT && !err->code && !strstr(err->message, "not supported yet"))
        err->code = "42601";
    WR_TRY(status);
    if (!session->user) wr_script_trust(script);
    if (script->tree.statements.count) return choose_class(out, err);
    weir_statement_close(statement);
    *out = NULL;
    return WR_OK;
}

// ---- Errors

// It errs on the side of caution, since the text may be anything.
static bool may_hold_password(wr_str text) {
    wr_token before = {.kind = WR_TOKEN_END};
    for (size_t i = 0; text.size; i++) {
        const wr_token token = wr_lex(text);
        if (token.kind == WR_TOKEN_END || !token.text.size) break;
        if (i == 1 && (wr_spells(token.text, "USER") || wr_spells(token.text, "ROLE")) &&
            (wr_spells(before.text, "CREATE") || wr_spells(before.text, "ALTER")))
            return true;
        if (wr_spells(before.text, "PASSWORD") &&
            (token.kind == WR_TOKEN_STRING || token.kind == WR_TOKEN_BAD))
            return true;
        before = token;
        const size_t used = (size_t)(token.text.data - text.data) + token.text.size;
        text = (wr_str){text.data + used, text.size - used};
    }
    return false;
}

// A syntax error quotes what it found, and any error may show its line.
static void hide_password(const weir_statement *statement, wr_error *err) {
    if (!statement->script || !may_hold_password(wr_buffer_str(&statement->script->text))) return;
    err->at = (wr_str){0};
    if (statement->ast || err->status != WR_BAD_SCRIPT) return;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42601",
                     "syntax error, in a statement that is not shown as it may hold a password");
    wr_error_hint(err, "Write CREATE USER name [PASSWORD '...'] [ROLE read | write | admin], or "
                       "the same with ALTER.");
}

// A statement always stops at a bad row.
static void drop_advice_to_skip(wr_error *err) {
    char *advice = strstr(err->hint, "To count such rows and go on");
    if (advice) advice[advice > err->hint ? -1 : 0] = '\0';
}

weir_status wr_statement_report(weir_statement *statement, wr_status status, wr_error *err,
                                weir_error **error) {
    if (status == WR_OK) return WEIR_OK;
    if (status == WR_CANCELLED && atomic_load(&statement->is_cancelled))
        status = wr_statement_check_cancelled(statement, err);
    hide_password(statement, err);
    drop_advice_to_skip(err);
    const weir_status result =
        wr_report(statement->session->hub->engine, statement->script, status, err, error);
    wr_statement_stop(statement, statement->phase != WR_STATEMENT_FRESH);
    weir_session_abandon(statement->session);
    return result;
}

// ---- Preparing

// Counting from the start for each statement would make a long script take quadratic time.
static void count_up_to(weir_session *session, const char *sql, size_t offset) {
    __typeof__(session->prepared) *at = &session->prepared;
    if (at->sql != sql || at->offset > offset) *at = (__typeof__(*at)){.sql = sql};
    for (; at->offset < offset; at->offset++) {
        const char c = sql[at->offset];
        at->lines += c == '\n';
        at->columns = c == '\n' ? 0 : at->columns + !wr_utf8_continues(c);
    }
}

weir_status weir_session_prepare(weir_session *session, const char *sql, size_t size,
                                 size_t *offset, weir_statement **statement, weir_error **error) {
    weir_engine *engine = session->hub->engine;
    weir_statement *made = *statement = NULL;
    wr_error err;
    wr_status status = WR_OK;
    while (status == WR_OK && !made && *offset < size) {
        const size_t first = *offset;
        size_t start, end;
        (void)weir_find_statement(engine, sql + first, size - first, &start, &end, NULL);
        *offset += end;
        count_up_to(session, sql, first);
        status = wr_statement_parse(session, (wr_str){sql + first, end}, &made, &err);
        if (!made || !made->script) continue;
        made->script->bytes_before = first;
        made->script->lines_before = session->prepared.lines;
        made->script->columns_before = session->prepared.columns;
    }
    if (status == WR_OK) {
        *statement = made;
        return WEIR_OK;
    }
    weir_session_abandon(session);
    const weir_status result = made ? wr_statement_report(made, status, &err, error)
                                    : wr_report(engine, NULL, status, &err, error);
    weir_statement_close(made);
    return result;
}

weir_statement_kind weir_statement_kind_of(const weir_statement *statement) {
    return statement->methods->kind;
}
