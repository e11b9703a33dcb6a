// The statements that change a session. BEGIN groups nothing, so ROLLBACK succeeds only where there
// is nothing that it would have to undo.
#include "hub/classes.h"
#include "hub/cursor.h"
#include "hub/session_settings.h"
#include "hub/statement.h"
#include "sql/lexer.h"

static wr_status set(weir_statement *self, wr_error *err) {
    const wr_ast_statement *ast = self->ast;
    wr_session_settings *settings = self->session->settings;
    wr_str value = {0};
    if (ast->command->kind == WR_COMMAND_SET)
        WR_TRY(wr_text_of_literal(ast->command->value, &value, err));
    if (ast->name.text.size) return wr_session_settings_set(settings, ast->name.text, &value, err);
    wr_session_settings_init(settings);
    return WR_OK;
}

static wr_status discard(weir_statement *self, bool *is_done) {
    const wr_str what = self->ast->name.text;
    if (wr_spells(what, "PLANS")) return wr_statement_finish(self, "DISCARD PLANS", is_done);
    if (wr_spells(what, "SEQUENCES"))
        return wr_statement_finish(self, "DISCARD SEQUENCES", is_done);
    if (!wr_spells(what, "ALL")) return wr_statement_finish(self, "DISCARD TEMP", is_done);
    wr_cursors_close(self->session, true);
    wr_session_settings_init(self->session->settings);
    return wr_statement_finish(self, "DISCARD ALL", is_done);
}

static wr_status take_modes(weir_statement *self, wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    weir_session *session = self->session;
    if (command->isolates) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                         "no isolation level above READ COMMITTED is supported");
        wr_error_hint(err, "There are no transactions: each statement sees what was committed "
                           "before it.");
        return WR_BAD_SCRIPT;
    }
    if (command->access == WR_ACCESS_ABSENT) return WR_OK;
    const bool is_read_only = command->access == WR_ACCESS_READ_ONLY;
    if (!command->is_for_session) {
        session->has_begun_read_only = is_read_only;
        return WR_OK;
    }
    const wr_str value = wr_str_of(is_read_only ? "on" : "off");
    return wr_session_settings_set(session->settings, WR_STR("default_transaction_read_only"),
                                   &value, err);
}

static wr_status begin(weir_statement *self, wr_error *err) {
    weir_session *session = self->session;
    if (session->has_begun) {
        wr_session_notify(session, WR_WARNING, "BEGIN has already been sent.");
        return take_modes(self, err);
    }
    if (!session->settings_at_begin)
        session->settings_at_begin = wr_alloc(&session->budget, sizeof(wr_session_settings));
    if (!session->settings_at_begin) return wr_error_no_memory(err);
    *session->settings_at_begin = *session->settings;
    session->has_begun_read_only = session->settings->is_read_only;
    WR_TRY(take_modes(self, err));
    session->has_begun = true;
    session->has_written_since_begin = false;
    return WR_OK;
}

static void end_block(weir_session *session) {
    if (!session->has_begun) wr_session_notify(session, WR_WARNING, "No BEGIN has been sent.");
    session->has_begun = false;
    wr_cursors_close(session, false);
}

static wr_status roll_back(weir_session *session, wr_error *err) {
    const bool is_too_late = session->has_begun && session->has_written_since_begin;
    if (session->has_begun) *session->settings = *session->settings_at_begin;
    weir_session_abandon(session);
    end_block(session);
    if (!is_too_late) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                     "ROLLBACK cannot undo what has been written or defined since BEGIN: it stays");
    wr_error_hint(err, "There are no transactions: each request is applied as it ends. Send "
                       "statements in one request to have all of them applied or none.");
    return WR_BAD_SCRIPT;
}

static wr_status control(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                         wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    const wr_ast_command *command = self->ast->command;
    switch (command->kind) {
    case WR_COMMAND_SET:
    case WR_COMMAND_RESET:
        WR_TRY(set(self, err));
        return wr_statement_finish(
            self, wr_spells(wr_lex(self->ast->at).text, "SET") ? "SET" : "RESET", is_done);
    case WR_COMMAND_SET_TRANSACTION:
        WR_TRY(take_modes(self, err));
        return wr_statement_finish(self, "SET", is_done);
    case WR_COMMAND_DISCARD: return discard(self, is_done);
    case WR_COMMAND_DEALLOCATE: // prepared statements are the caller's, who acts on the tag
        return wr_statement_finish(
            self, self->ast->name.text.size ? "DEALLOCATE" : "DEALLOCATE ALL", is_done);
    case WR_COMMAND_BEGIN:
        WR_TRY(begin(self, err));
        return wr_statement_finish(self, command->is_start ? "START TRANSACTION" : "BEGIN",
                                   is_done);
    case WR_COMMAND_SAVEPOINT: return wr_statement_finish(self, "SAVEPOINT", is_done);
    case WR_COMMAND_RELEASE: return wr_statement_finish(self, "RELEASE", is_done);
    case WR_COMMAND_COMMIT:
        end_block(self->session);
        WR_TRY(wr_session_commit(self->session, err));
        return wr_statement_finish(self, "COMMIT", is_done);
    default:
        WR_TRY(roll_back(self->session, err));
        return wr_statement_finish(self, "ROLLBACK", is_done);
    }
}

const wr_statement_class wr_control_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CONTROLS, .next = control};
