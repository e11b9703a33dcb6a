// Running a statement, whatever its class.
#include "data/arrow.h"
#include "hub/interrupt.h"
#include "hub/statement.h"

#include <stdio.h>

static wr_status refuse_for_rights(wr_rights rights, wr_rights needs, wr_error *err) {
    if (!rights) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42501",
                         "permission denied: this session does not belong to a user");
        wr_error_hint(err, "Its user was dropped, or it was opened before there were users. "
                           "Connect again.");
        return WR_BAD_SCRIPT;
    }
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "42501", "permission denied: this needs the role %s",
                     needs & WR_MAY_ADMINISTER ? "admin" : "write");
    wr_error_hint(err, "An admin can give it with ALTER USER.");
    return WR_BAD_SCRIPT;
}

wr_status wr_statement_check_rights(const weir_statement *statement, wr_error *err) {
    const wr_statement_class *methods = statement->methods;
    const wr_rights rights = atomic_load(&statement->session->rights);
    if (methods->needs & ~rights) return refuse_for_rights(rights, methods->needs, err);
    if ((methods->kind != WEIR_APPENDS && methods->kind != WEIR_CHANGES) ||
        !wr_session_is_read_only(statement->session))
        return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "25006", "the session is read-only");
    wr_error_hint(err, "It was made so by BEGIN READ ONLY or default_transaction_read_only.");
    return WR_BAD_SCRIPT;
}

static wr_status go_on(weir_statement *statement, wr_error *err) {
    if (statement->phase == WR_STATEMENT_FAILED)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000",
                          "the statement has failed, and was not reset");
    const bool starts = statement->phase == WR_STATEMENT_FRESH;
    statement->phase = WR_STATEMENT_STARTED;
    WR_TRY(wr_statement_check_cancelled(statement, err));
    WR_TRY(wr_statement_check_rights(statement, err));
    return starts ? wr_statement_fill_parameters(statement, NULL, err) : WR_OK;
}

void wr_statement_stop(weir_statement *statement, bool has_failed) {
    wr_statement_detach(statement); // first, so that no other thread wakes what is being freed
    if (statement->methods->reset) statement->methods->reset(statement);
    statement->query = NULL;
    wr_statement_forget_text(statement);
    statement->phase = has_failed ? WR_STATEMENT_FAILED : WR_STATEMENT_FRESH;
}

void weir_statement_reset(weir_statement *statement) {
    wr_statement_stop(statement, false);
    statement->count = 0;
    statement->tag[0] = '\0';
}

wr_status wr_statement_finish(weir_statement *statement, const char *tag, bool *is_done) {
    (void)snprintf(statement->tag, sizeof statement->tag, "%s", tag);
    *is_done = true;
    return WR_OK;
}

wr_status wr_text_of_literal(const wr_ast_expr *literal, wr_str *text, wr_error *err) {
    const bool is_parameter = literal->kind == WR_AST_PARAMETER;
    *text = is_parameter ? literal->parameter->value : literal->text;
    if (!text->data) *text = WR_STR("");
    if (!is_parameter || !literal->parameter->null) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "22004", "this parameter cannot be NULL");
    err->at = literal->at;
    return WR_BAD_SCRIPT;
}

// ---- Copying in

static wr_status start_writing(weir_statement *statement, bool can, wr_error *err) {
    if (!can || statement->phase == WR_STATEMENT_DONE)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "55000", "the statement takes no data now");
    wr_statement_enter(statement);
    return go_on(statement, err);
}

weir_status weir_statement_write(weir_statement *statement, const char *text, size_t size,
                                 weir_error **error) {
    wr_error err;
    const wr_statement_class *methods = statement->methods;
    wr_status status = start_writing(statement, methods->write, &err);
    if (status == WR_OK) status = methods->write(statement, (wr_str){text, size}, &err);
    return wr_statement_report(statement, status, &err, error);
}

weir_status weir_statement_write_rows(weir_statement *statement, const struct ArrowSchema *schema,
                                      const struct ArrowArray *rows, weir_error **error) {
    wr_error err;
    const wr_statement_class *methods = statement->methods;
    wr_status status = start_writing(statement, methods->write_rows, &err);
    if (status == WR_OK) status = methods->write_rows(statement, schema, rows, &err);
    return wr_statement_report(statement, status, &err, error);
}

// ---- Taking rows

wr_status wr_statement_step(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                            wr_schema *columns, wr_error *err) {
    *rows = NULL;
    *columns = (wr_schema){0};
    if (statement->phase == WR_STATEMENT_DONE) return WR_OK;
    WR_TRY(go_on(statement, err));
    bool is_done = false;
    wr_status status;
    do {
        status = statement->methods->next(statement, timeout_us, rows, columns, &is_done, err);
        if (status == WR_OK && !*rows && !is_done)
            status = wr_statement_check_cancelled(statement, err);
    } while (status == WR_OK && !*rows && !is_done && timeout_us < 0);
    if (status != WR_OK || !is_done) return status;

    statement->phase = WR_STATEMENT_DONE;
    wr_statement_leave(statement);
    if (statement->copy_out)
        (void)snprintf(statement->tag, sizeof statement->tag, "COPY %" PRIu64, statement->count);
    return WR_OK;
}

static wr_status take_rows(weir_statement *statement, int64_t timeout_ms, wr_batch **rows,
                           wr_schema *columns, wr_error *err) {
    if (statement->phase != WR_STATEMENT_DONE) wr_statement_enter(statement);
    const bool is_endless = timeout_ms < 0 || timeout_ms > INT64_MAX / 2000;
    return wr_statement_step(statement, is_endless ? -1 : timeout_ms * 1000, rows, columns, err);
}

static weir_status without_rows(const weir_statement *statement) {
    return statement->phase == WR_STATEMENT_DONE ? WEIR_DONE : WEIR_WAITING;
}

weir_status weir_statement_next(weir_statement *statement, int64_t timeout_ms,
                                struct ArrowArray *rows, weir_error **error) {
    *rows = (struct ArrowArray){0};
    wr_error err;
    wr_batch *batch;
    wr_schema columns;
    wr_status status = take_rows(statement, timeout_ms, &batch, &columns, &err);
    if (status == WR_OK && !batch) return without_rows(statement);
    if (status == WR_OK) status = wr_statement_check_columns(statement, columns, &err);
    if (status == WR_OK) status = wr_arrow_export(columns, &batch, 1, rows, &err);
    if (status != WR_OK) *rows = (struct ArrowArray){0};
    wr_batch_release(batch);
    return wr_statement_report(statement, status, &err, error);
}

weir_status weir_statement_next_text(weir_statement *statement, int64_t timeout_ms,
                                     const char *format, const char **text, size_t *size,
                                     weir_error **error) {
    wr_error err;
    wr_batch *batch = NULL;
    wr_schema columns;
    wr_str lines = WR_STR("");
    wr_status status = wr_statement_check_format(statement, format, &err);
    if (status == WR_OK) status = take_rows(statement, timeout_ms, &batch, &columns, &err);
    if (status == WR_OK)
        status = wr_statement_spell(statement, format, batch, columns, &lines, &err);
    wr_batch_release(batch);
    *text = lines.data;
    *size = lines.size;
    if (status == WR_OK && !batch && !lines.size) return without_rows(statement);
    return wr_statement_report(statement, status, &err, error);
}

uint64_t weir_statement_count(const weir_statement *statement) {
    return statement->count;
}

const char *weir_statement_tag(const weir_statement *statement) {
    return statement->tag;
}
