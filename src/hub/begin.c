#include "hub/begin.h"

#include "hub/classes.h"
#include "hub/cursor.h"
#include "hub/statement.h"

enum { SAVEPOINTS_MAX = 1000 };

// The session as it was at BEGIN or at a savepoint.
typedef struct {
    uint64_t name_hash;
    uint64_t commit_count;
    wr_session_settings settings, lasting;
} mark;

typedef struct wr_block_marks {
    bool is_read_only;
    wr_session_settings lasting;
    WR_ARRAY(mark) marks; // the first is BEGIN's
} block;

int weir_session_has_begun(weir_session *session) {
    return session->block != NULL;
}

bool wr_session_is_read_only(const weir_session *session) {
    return session->block ? session->block->is_read_only : session->settings->is_read_only;
}

wr_session_settings *wr_session_settings_after_block(weir_session *session) {
    return session->block ? &session->block->lasting : NULL;
}

void wr_session_end_block(weir_session *session) {
    wr_cursors_close(session, false);
    if (!session->block) return;
    *session->settings = session->block->lasting;
    WR_ARRAY_FREE(&session->budget, &session->block->marks);
    wr_free(&session->budget, session->block, sizeof(block));
    session->block = NULL;
}

static wr_status add_mark(weir_session *session, wr_str name, wr_error *err) {
    block *b = session->block;
    if (b->marks.count > SAVEPOINTS_MAX)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "54000", "there can be at most %d savepoints",
                          SAVEPOINTS_MAX);
    const mark made = {wr_name_hash(0, name), session->commit_count, *session->settings,
                       b->lasting};
    return WR_ARRAY_PUSH(&session->budget, &b->marks, made) ? WR_OK : wr_error_no_memory(err);
}

static wr_status take_modes(weir_statement *self, wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    weir_session *session = self->session;
    if (command->access == WR_ACCESS_ABSENT) return WR_OK;
    const bool is_read_only = command->access == WR_ACCESS_READ_ONLY;
    if (!command->is_for_session) {
        if (session->block) session->block->is_read_only = is_read_only;
        if (!session->block) wr_session_notify(session, WR_WARNING, "No BEGIN has been sent.");
        return WR_OK;
    }
    const wr_str name = WR_STR("default_transaction_read_only");
    const wr_str value = wr_str_of(is_read_only ? "on" : "off");
    if (session->block) WR_TRY(wr_session_settings_set(&session->block->lasting, name, value, err));
    return wr_session_settings_set(session->settings, name, value, err);
}

static wr_status begin(weir_session *session, wr_error *err) {
    if (session->block) {
        wr_session_notify(session, WR_WARNING, "BEGIN has already been sent.");
        return WR_OK;
    }
    if (!(session->block = wr_alloc(&session->budget, sizeof(block))))
        return wr_error_no_memory(err);
    *session->block = (block){session->settings->is_read_only, *session->settings, {0}};
    const wr_status status = add_mark(session, WR_STR(""), err);
    if (status != WR_OK) wr_session_end_block(session);
    return status;
}

static wr_status roll_back_to(weir_session *session, size_t at, wr_error *err) {
    const mark *to = &session->block->marks.items[at];
    *session->settings = to->settings;
    session->block->lasting = to->lasting;
    session->block->marks.count = at + 1;
    weir_session_abandon(session);
    if (session->commit_count == to->commit_count) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                     "ROLLBACK cannot undo what has been written or defined since %s: it stays",
                     at ? "the savepoint" : "BEGIN");
    wr_error_hint(err, "There are no transactions: each request is applied as it ends. Send "
                       "statements in one request to have all of them applied or none.");
    return WR_BAD_SCRIPT;
}

static wr_status end(weir_session *session, bool commits, wr_error *err) {
    if (!session->block) wr_session_notify(session, WR_WARNING, "No BEGIN has been sent.");
    wr_status status = WR_OK;
    if (commits) {
        status = wr_session_commit(session, err);
    } else if (session->block) {
        status = roll_back_to(session, 0, err);
    }
    weir_session_abandon(session);
    wr_session_end_block(session);
    return status;
}

static wr_status use_savepoint(weir_statement *self, wr_error *err) {
    weir_session *session = self->session;
    const wr_str name = self->ast->name.text;
    if (!session->block)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "25P01", "there are savepoints only after BEGIN");
    if (self->ast->command->kind == WR_COMMAND_SAVEPOINT) {
        WR_TRY(wr_session_commit(session, err)); // or going back to it would abandon too much
        return add_mark(session, name, err);
    }
    size_t at = session->block->marks.count - 1;
    while (at && session->block->marks.items[at].name_hash != wr_name_hash(0, name)) at--;
    if (!at)
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "3B001", "there is no savepoint %s",
                          wr_quote(name).text);
    if (self->ast->command->kind == WR_COMMAND_ROLLBACK_TO) return roll_back_to(session, at, err);
    session->block->marks.count = at;
    return WR_OK;
}

static wr_status run(weir_statement *self, wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    if (command->isolates) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000",
                         "no isolation level above READ COMMITTED is supported");
        wr_error_hint(err, "There are no transactions: each statement sees what was committed "
                           "before it.");
        return WR_BAD_SCRIPT;
    }
    switch (command->kind) {
    case WR_COMMAND_BEGIN: WR_TRY(begin(self->session, err)); return take_modes(self, err);
    case WR_COMMAND_SET_TRANSACTION: return take_modes(self, err);
    case WR_COMMAND_COMMIT: return end(self->session, true, err);
    case WR_COMMAND_ROLLBACK: return end(self->session, false, err);
    default: return use_savepoint(self, err);
    }
}

static wr_status next(weir_statement *self, int64_t timeout_us, wr_batch **rows, wr_schema *columns,
                      bool *is_done, wr_error *err) {
    static const char *const tags[] = {
        [WR_COMMAND_BEGIN] = "BEGIN",          [WR_COMMAND_SET_TRANSACTION] = "SET",
        [WR_COMMAND_COMMIT] = "COMMIT",        [WR_COMMAND_ROLLBACK] = "ROLLBACK",
        [WR_COMMAND_SAVEPOINT] = "SAVEPOINT",  [WR_COMMAND_RELEASE] = "RELEASE",
        [WR_COMMAND_ROLLBACK_TO] = "ROLLBACK",
    };
    (void)timeout_us, (void)rows, (void)columns;
    const wr_ast_command *command = self->ast->command;
    WR_TRY(run(self, err));
    return wr_statement_finish(self, command->is_start ? "START TRANSACTION" : tags[command->kind],
                               is_done);
}

const wr_statement_class wr_block_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CONTROLS, .next = next};
