// SELECT and SUBSCRIBE, which run on their caller's thread.
#include "hub/select.h"

#include "sql/command.h"

#include <stdio.h>

typedef struct {
    weir_statement statement;
    wr_hub_query *query;
    bool has_committed; // what was pending before it
} reading_statement;

// The rest of the spec follows from the statement.
static wr_status open_query(weir_statement *statement, const wr_ast_statement *ast,
                            wr_query_spec spec, wr_hub_query **out, wr_error *err) {
    const bool subscribes = ast->kind == WR_AST_COMMAND;
    wr_ast_statement select = *ast;
    if (subscribes)
        select = (wr_ast_statement){.kind = WR_AST_QUERY,
                                    .at = ast->at,
                                    .query = ast->query,
                                    .emits_changes = ast->emits_changes};
    spec.edition = wr_session_edition(statement->session);
    spec.reading = subscribes ? WR_READ_ON : WR_READ_ONCE;
    spec.ast = &select;
    spec.statement = statement;
    spec.skips_stored = subscribes && !ast->command->snapshot;
    const wr_status status = wr_hub_query_open(&spec, out, err);
    wr_edition_release(spec.edition);
    return status;
}

wr_status wr_plan_reading(weir_statement *statement, const wr_ast_statement *ast,
                          wr_hub_query **out, wr_error *err) {
    return open_query(statement, ast, (wr_query_spec){.only_plans = true}, out, err);
}

wr_status wr_statement_plan_select(weir_statement *statement, const wr_ast_statement *select,
                                   wr_arena *arena, wr_schema *columns, wr_error *err) {
    wr_hub_query *query;
    WR_TRY(wr_plan_reading(statement, select, &query, err));
    const wr_status status = wr_copy_columns(query->query->plan->select, arena, columns, err);
    wr_hub_query_close(query);
    return status;
}

wr_status wr_statement_run_select(weir_statement *statement, const wr_ast_statement *select,
                                  wr_take_rows *take, void *context, wr_error *err) {
    wr_hub_query *query;
    WR_TRY(open_query(statement, select, (wr_query_spec){.sees_pending = true}, &query, err));
    wr_status status = WR_OK;
    for (bool is_done = false; status == WR_OK && !is_done;) {
        wr_batch *rows;
        status = wr_hub_query_next(query, -1, &rows, &is_done, err);
        if (rows) status = take(context, query->query->plan->select, rows, err);
        wr_batch_release(rows);
    }
    wr_hub_query_close(query);
    return status;
}

static wr_status describe(weir_statement *statement, wr_arena *arena, wr_statement_shape *out,
                          wr_error *err) {
    return wr_statement_plan_select(statement, statement->ast, arena, &out->columns, err);
}

// A statement that is refused must commit nothing, and one that is not must see what was pending.
static wr_status commit_pending(weir_statement *statement, wr_error *err) {
    weir_session *session = statement->session;
    if (!session->pending.records && !session->effects && !session->draft && !session->is_changing)
        return WR_OK;
    wr_hub_query *trial;
    WR_TRY(wr_plan_reading(statement, statement->ast, &trial, err));
    wr_hub_query_close(trial);
    WR_TRY(wr_session_commit(session, err));
    ((reading_statement *)statement)->has_committed = true;
    return WR_OK;
}

static wr_status read_rows(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                           wr_schema *columns, bool *is_done, wr_error *err) {
    reading_statement *self = (reading_statement *)statement;
    if (!self->query) {
        WR_TRY(commit_pending(statement, err));
        WR_TRY(open_query(statement, statement->ast, (wr_query_spec){0}, &self->query, err));
    }
    *columns = self->query->query->plan->select;
    WR_TRY(wr_hub_query_next(self->query, timeout_us, rows, is_done, err));
    if (*rows) statement->count += (*rows)->count;
    if (*is_done)
        (void)snprintf(statement->tag, sizeof statement->tag, "SELECT %" PRIu64, statement->count);
    return WR_OK;
}

static wr_status next(weir_statement *statement, int64_t timeout_us, wr_batch **rows,
                      wr_schema *columns, bool *is_done, wr_error *err) {
    const wr_status status = read_rows(statement, timeout_us, rows, columns, is_done, err);
    if (status == WR_OK || !((reading_statement *)statement)->has_committed) return status;
    char advice[sizeof err->hint];
    memcpy(advice, err->hint, sizeof advice);
    wr_error_hint(err,
                  "What the request wrote or defined before this query has been applied.%s%.500s",
                  *advice ? " " : "", advice);
    return status;
}

static void reset(weir_statement *statement) {
    reading_statement *self = (reading_statement *)statement;
    self->has_committed = false;
    wr_hub_query_close(self->query);
    self->query = NULL;
}

const wr_statement_class wr_select_class = {.size = sizeof(reading_statement),
                                            .kind = WEIR_READS,
                                            .needs = WR_MAY_READ,
                                            .describe = describe,
                                            .next = next,
                                            .reset = reset};

const wr_statement_class wr_subscribe_class = {.size = sizeof(reading_statement),
                                               .kind = WEIR_SUBSCRIBES,
                                               .needs = WR_MAY_READ,
                                               .describe = describe,
                                               .next = next,
                                               .reset = reset};
