// SET, RESET, DISCARD and DEALLOCATE.
#include "hub/begin.h"
#include "hub/classes.h"
#include "hub/cursor.h"
#include "hub/session_settings.h"
#include "hub/statement.h"
#include "sql/lexer.h"

static wr_status change(const weir_statement *self, wr_session_settings *settings, wr_error *err) {
    const wr_ast_statement *ast = self->ast;
    const wr_session_settings *defaults = self->session->default_settings;
    if (!ast->name.text.size) {
        *settings = *defaults;
        return WR_OK;
    }
    uint32_t setting;
    WR_TRY(wr_setting_find(ast->name.text, &setting, err));
    wr_str value = wr_str_of(defaults->values[setting]);
    if (ast->command->kind == WR_COMMAND_SET)
        WR_TRY(wr_text_of_literal(ast->command->value, &value, err));
    return wr_session_settings_set(settings, ast->name.text, value, err);
}

static wr_status set(weir_statement *self, wr_error *err) {
    weir_session *session = self->session;
    wr_session_settings *lasting = wr_session_settings_after_block(session);
    if (self->ast->command->is_local && !lasting) {
        wr_session_notify(session, WR_WARNING, "SET LOCAL does nothing unless it follows BEGIN.");
        wr_session_settings unused = *session->settings;
        return change(self, &unused, err);
    }
    WR_TRY(change(self, session->settings, err));
    return lasting && !self->ast->command->is_local ? change(self, lasting, err) : WR_OK;
}

static wr_status discard(weir_statement *self, bool *is_done) {
    const wr_str what = self->ast->name.text;
    if (wr_spells(what, "PLANS")) return wr_statement_finish(self, "DISCARD PLANS", is_done);
    if (wr_spells(what, "SEQUENCES"))
        return wr_statement_finish(self, "DISCARD SEQUENCES", is_done);
    if (!wr_spells(what, "ALL")) return wr_statement_finish(self, "DISCARD TEMP", is_done);
    wr_cursors_close(self->session, true);
    wr_session_end_block(self->session);
    *self->session->settings = *self->session->default_settings;
    return wr_statement_finish(self, "DISCARD ALL", is_done);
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
    case WR_COMMAND_UNLISTEN: return wr_statement_finish(self, "UNLISTEN", is_done);
    case WR_COMMAND_DISCARD: return discard(self, is_done);
    default: // DEALLOCATE: prepared statements are the caller's, who acts on the tag
        return wr_statement_finish(
            self, self->ast->name.text.size ? "DEALLOCATE" : "DEALLOCATE ALL", is_done);
    }
}

const wr_statement_class wr_control_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CONTROLS, .next = control};
