// Which class runs which statement.
#include "hub/classes.h"

#include "hub/intake.h"
#include "hub/select.h"
#include "hub/statement.h"
#include "hub/table.h"

static const wr_statement_class *const by_kind[] = {
    [WR_AST_QUERY] = &wr_select_class, [WR_AST_STREAM] = &wr_create_class,
    [WR_AST_TABLE] = &wr_create_class, [WR_AST_VIEW] = &wr_create_class,
    [WR_AST_SINK] = &wr_create_class,  [WR_AST_FUNCTION] = &wr_create_class,
};

static const wr_statement_class *const by_command[] = {
    [WR_COMMAND_SUBSCRIBE] = &wr_subscribe_class,
    [WR_COMMAND_EXPLAIN] = &wr_explain_class,

    [WR_COMMAND_INSERT] = &wr_insert_class,
    [WR_COMMAND_COPY_FROM] = &wr_copy_from_class,
    [WR_COMMAND_PUNCTUATE] = &wr_punctuate_class,
    [WR_COMMAND_UPDATE] = &wr_change_class,
    [WR_COMMAND_DELETE] = &wr_change_class,
    [WR_COMMAND_TRUNCATE] = &wr_truncate_class,

    [WR_COMMAND_DROP] = &wr_drop_class,
    [WR_COMMAND_LIST] = &wr_list_class,
    [WR_COMMAND_SHOW_CREATE] = &wr_show_create_class,
    [WR_COMMAND_CHECKPOINT] = &wr_checkpoint_class,

    [WR_COMMAND_SHOW] = &wr_show_class,
    [WR_COMMAND_SET] = &wr_control_class,
    [WR_COMMAND_RESET] = &wr_control_class,
    [WR_COMMAND_DISCARD] = &wr_control_class,
    [WR_COMMAND_UNLISTEN] = &wr_control_class,
    [WR_COMMAND_DEALLOCATE] = &wr_control_class,
    [WR_COMMAND_BEGIN] = &wr_block_class,
    [WR_COMMAND_SET_TRANSACTION] = &wr_block_class,
    [WR_COMMAND_COMMIT] = &wr_block_class,
    [WR_COMMAND_ROLLBACK] = &wr_block_class,
    [WR_COMMAND_SAVEPOINT] = &wr_block_class,
    [WR_COMMAND_RELEASE] = &wr_block_class,
    [WR_COMMAND_ROLLBACK_TO] = &wr_block_class,

    [WR_COMMAND_BACKUP] = &wr_backup_class,
    [WR_COMMAND_DECLARE] = &wr_declare_class,
    [WR_COMMAND_FETCH] = &wr_fetch_class,
    [WR_COMMAND_CLOSE] = &wr_close_class,

    [WR_COMMAND_CREATE_USER] = &wr_create_user_class,
    [WR_COMMAND_ALTER_USER] = &wr_alter_user_class,
    [WR_COMMAND_CREATE_TOKEN] = &wr_create_token_class,
};

const wr_statement_class *wr_class_of(const wr_ast_statement *ast) {
    if (ast->kind != WR_AST_COMMAND)
        return ast->kind < WR_COUNT(by_kind) ? by_kind[ast->kind] : NULL;
    const wr_ast_command *command = ast->command;
    const bool is_of_users =
        command->object == WR_OBJECT_USER || command->object == WR_OBJECT_TOKEN;
    if (is_of_users && command->kind == WR_COMMAND_DROP) return &wr_drop_user_class;
    if (is_of_users && command->kind == WR_COMMAND_LIST) return &wr_list_users_class;
    return command->kind < WR_COUNT(by_command) ? by_command[command->kind] : NULL;
}

weir_status weir_session_append(weir_session *session, const char *stream, const char *format,
                                const char *key, weir_statement **statement, weir_error **error) {
    wr_error err;
    weir_statement *made = wr_statement_create(session, &wr_append_class);
    *statement = NULL;
    if (!made) {
        weir_session_abandon(session);
        return wr_report(session->hub->engine, NULL, wr_error_no_memory(&err), &err, error);
    }
    wr_status status = wr_statement_check_rights(made, &err);
    if (status == WR_OK) status = wr_append_prepare(made, stream, format, key, &err);
    const weir_status result = wr_statement_report(made, status, &err, error);
    if (status == WR_OK) *statement = made;
    if (status != WR_OK) weir_statement_close(made);
    return result;
}
