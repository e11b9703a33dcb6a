#include "hub/cursor.h"

#include "hub/classes.h"
#include "hub/interrupt.h"
#include "hub/statement.h"

#include <stdio.h>

enum { CURSORS_MAX = 64 }; // each is a query, with its descriptors

typedef struct wr_cursors cursor;
struct wr_cursors {
    cursor *next;
    wr_str name; // in the statement's script
    bool holds;  // past COMMIT
    weir_statement *statement;
    wr_schema columns;
    wr_batch *rows; // that it has given, or NULL
    uint32_t taken; // of those
};

static cursor **link_to(weir_session *session, wr_str name) {
    cursor **link = &session->cursors;
    while (*link && !wr_name_equal((*link)->name, name)) link = &(*link)->next;
    return link;
}

static wr_status find(weir_statement *self, cursor **found, wr_error *err) {
    if ((*found = *link_to(self->session, self->ast->name.text))) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "34000", "there is no cursor %s",
                     wr_quote(self->ast->name.text).text);
    wr_error_hint(err, "One that was not declared WITH HOLD is closed by COMMIT and ROLLBACK.");
    return WR_BAD_SCRIPT;
}

static void close_cursor(weir_session *session, cursor *closed) {
    pthread_mutex_lock(&session->lock); // a FETCH is woken through the list
    *link_to(session, closed->name) = closed->next;
    pthread_mutex_unlock(&session->lock);
    wr_batch_release(closed->rows);
    weir_statement_close(closed->statement);
    wr_free(&session->budget, closed, sizeof *closed);
}

void wr_cursors_close(weir_session *session, bool also_held) {
    for (cursor *each = session->cursors, *next; each; each = next) {
        next = each->next;
        if (also_held || !each->holds) close_cursor(session, each);
    }
}

// Cancelling reaches the cursor's own statement.
static void wake(weir_statement *self) {
    const cursor *found = *link_to(self->session, self->ast->name.text);
    if (found) wr_statement_interrupt(found->statement, self->interruption);
}

// Makes sure that it has a row to give, unless none comes in time. A failure closes it.
static wr_status refill(weir_statement *self, cursor *c, int64_t timeout_us, wr_error *err) {
    if (c->rows && c->taken < c->rows->count) return WR_OK;
    wr_batch_release(c->rows);
    c->taken = 0;
    wr_schema columns;
    wr_status status = wr_statement_step(c->statement, timeout_us, &c->rows, &columns, err);
    if (status == WR_OK && c->rows) status = wr_statement_check_columns(c->statement, columns, err);
    if (status == WR_OK) return WR_OK;
    if (status == WR_CANCELLED && c->statement->is_cancelled)
        status = wr_statement_check_cancelled(c->statement, err);
    err->at = (wr_str){0};
    close_cursor(self->session, c);
    return status;
}

// ---- DECLARE

// The cursor outlives the DECLARE, so it has a script of its own.
static wr_status prepare_query(weir_statement *self, weir_statement **query, wr_error *err) {
    WR_TRY(wr_statement_parse(self->session, wr_buffer_str(&self->script->text), query, err));
    WR_TRY(wr_statement_become(query, (*query)->ast->command->inner, err));
    return wr_statement_copy_arguments(*query, self, err);
}

// Moves the error's place from the query's script to the DECLARE's, which has the same text.
static wr_status give_up(weir_statement *self, weir_statement *query, wr_status status,
                         wr_error *err) {
    if (status != WR_OK && query && query->script && wr_script_holds(query->script, err->at))
        err->at.data = self->script->text.data + (err->at.data - query->script->text.data);
    weir_statement_close(query);
    return status;
}

static wr_status describe_declare(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                                  wr_error *err) {
    if (!self->argument_count) return WR_OK;
    weir_statement *query;
    wr_statement_shape shape = {.argument_types = out->argument_types};
    wr_status status = prepare_query(self, &query, err);
    if (status == WR_OK) status = wr_statement_fill_parameters(query, out->argument_types, err);
    if (status == WR_OK) status = query->methods->describe(query, arena, &shape, err);
    return give_up(self, query, status, err);
}

static wr_status check_can_declare(weir_statement *self, wr_error *err) {
    const wr_str name = self->ast->name.text;
    if (self->ast->command->is_binary) {
        (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "0A000", "a BINARY cursor is not supported yet");
        wr_error_hint(err, "Ask for binary results with each FETCH.");
        return WR_BAD_SCRIPT;
    }
    if (*link_to(self->session, name))
        return WR_FAIL_AS(err, WR_BAD_SCRIPT, "42P03", "a cursor named %s already exists",
                          wr_quote(name).text);
    size_t count = 0;
    for (const cursor *each = self->session->cursors; each; each = each->next) count++;
    if (count < CURSORS_MAX) return WR_OK;
    (void)WR_FAIL_AS(err, WR_BAD_SCRIPT, "54000", "a session can have at most %d cursors",
                     CURSORS_MAX);
    wr_error_hint(err, "CLOSE those that are no longer needed.");
    return WR_BAD_SCRIPT;
}

// The query starts at once, so that it reads what there is now, and a subscription misses nothing.
static wr_status declare(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                         wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    weir_session *session = self->session;
    WR_TRY(check_can_declare(self, err));
    cursor made = {.next = session->cursors, .holds = self->ast->command->holds};
    wr_status status = prepare_query(self, &made.statement, err);
    if (status == WR_OK) status = wr_statement_columns(made.statement, &made.columns, err);
    cursor *c = status == WR_OK ? wr_alloc(&session->budget, sizeof *c) : NULL;
    if (!c) return give_up(self, made.statement, status ? status : wr_error_no_memory(err), err);
    wr_statement_promise_columns(made.statement);
    made.name = made.statement->script->tree.statements.items[0]->name.text;
    *c = made;
    pthread_mutex_lock(&session->lock);
    session->cursors = c;
    if (self->interruption) wake(self);
    pthread_mutex_unlock(&session->lock);
    WR_TRY(refill(self, c, 0, err));
    return wr_statement_finish(self, "DECLARE CURSOR", is_done);
}

// ---- FETCH and CLOSE

static wr_status describe_fetch(weir_statement *self, wr_arena *arena, wr_statement_shape *out,
                                wr_error *err) {
    (void)arena;
    cursor *c;
    WR_TRY(find(self, &c, err));
    if (!self->ast->command->only_moves) out->columns = c->columns;
    return WR_OK;
}

static wr_status finish_fetch(weir_statement *self, bool *is_done) {
    (void)snprintf(self->tag, sizeof self->tag, "%s %" PRIu64,
                   self->ast->command->only_moves ? "MOVE" : "FETCH", self->count);
    *is_done = true;
    return WR_OK;
}

// From a subscription, it waits for one row, and then takes only those that are ready.
static wr_status fetch(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                       wr_schema *columns, bool *is_done, wr_error *err) {
    const wr_ast_command *command = self->ast->command;
    cursor *c;
    WR_TRY(find(self, &c, err));
    if (!command->only_moves) *columns = c->columns;
    while (self->count < command->count) {
        const bool has_enough = self->count && c->statement->methods->kind == WEIR_SUBSCRIBES;
        WR_TRY(refill(self, c, has_enough ? 0 : timeout_us, err));
        if (!c->rows && !has_enough && c->statement->phase != WR_STATEMENT_DONE) return WR_OK;
        if (!c->rows) break;
        const uint32_t *slots = c->rows->rows + c->taken;
        const uint32_t count =
            (uint32_t)WR_MIN(c->rows->count - c->taken, command->count - self->count);
        c->taken += count;
        self->count += count;
        if (command->only_moves) continue;
        *rows = wr_batch_select(&self->session->pool, c->rows, slots, count);
        return *rows ? WR_OK : wr_error_no_memory(err);
    }
    return finish_fetch(self, is_done);
}

static wr_status close_cursors(weir_statement *self, int64_t timeout_us, wr_batch **rows,
                               wr_schema *columns, bool *is_done, wr_error *err) {
    (void)timeout_us, (void)rows, (void)columns;
    if (!self->ast->name.text.size) {
        wr_cursors_close(self->session, true);
        return wr_statement_finish(self, "CLOSE CURSOR ALL", is_done);
    }
    cursor *c;
    WR_TRY(find(self, &c, err));
    close_cursor(self->session, c);
    return wr_statement_finish(self, "CLOSE CURSOR", is_done);
}

const wr_statement_class wr_declare_class = {.size = sizeof(weir_statement),
                                             .kind = WEIR_READS,
                                             .needs = WR_MAY_READ,
                                             .describe = describe_declare,
                                             .next = declare,
                                             .wake = wake};

const wr_statement_class wr_fetch_class = {.size = sizeof(weir_statement),
                                           .kind = WEIR_READS,
                                           .needs = WR_MAY_READ,
                                           .describe = describe_fetch,
                                           .next = fetch,
                                           .wake = wake};

const wr_statement_class wr_close_class = {
    .size = sizeof(weir_statement), .kind = WEIR_CONTROLS, .next = close_cursors};
