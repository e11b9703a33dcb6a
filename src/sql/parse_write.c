// The statements that change rows: INSERT, UPDATE, DELETE, TRUNCATE and PUNCTUATE.
#include "sql/parse_command.h"

static const wr_ast_expr *parse_value(wr_parser *p) {
    const wr_token first = p->token;

    // Nearly every value of an INSERT is a bare literal, and needs no search for an operator.
    if (first.kind == WR_TOKEN_NUMBER || first.kind == WR_TOKEN_STRING ||
        first.kind == WR_TOKEN_PARAMETER) {
        const char *next = first.text.data + first.text.size;
        if (next < p->text.data + p->text.size && (*next == ',' || *next == ')'))
            return wr_parse_literal(p);
    }
    if (wr_accept(p, "DEFAULT")) return wr_new_expr(p, WR_AST_DEFAULT, first.text);
    return wr_parse_expr(p);
}

static wr_ast_exprs parse_row(wr_parser *p) {
    wr_ast_exprs row = {0};
    wr_expect(p, "(");
    do {
        wr_check_column_count(p, row.count + 1);
        WR_APPEND(p, &row, parse_value(p));
    } while (wr_accept(p, ","));
    if (!wr_accept(p, ")")) wr_expected(p, "',' or ')'");
    return row;
}

static const wr_ast_query *parse_rows(wr_parser *p) {
    static const char *const clauses[] = {"UNION", "INTERSECT", "EXCEPT", "ORDER",
                                          "LIMIT", "OFFSET",    "FETCH",  NULL};
    const wr_token keyword = p->token;
    const size_t parameter_count = p->script->parameters.count;
    if (!wr_accept(p, "VALUES")) return wr_parse_query(p);
    wr_ast_query *values = wr_parse_values(p, parse_row);
    if (!wr_token_is_any(p->token, clauses)) return values;
    p->token = keyword;
    p->script->parameters.count = parameter_count;
    return wr_parse_query(p);
}

static void assign(wr_parser *p, wr_ast_command *command, wr_names *seen, wr_ast_name column,
                   const wr_ast_expr *value) {
    wr_refuse_repeat(p, "column", seen, column);
    wr_check_column_count(p, command->assignments.count + 1);
    WR_APPEND(p, &command->assignments, ((wr_ast_assignment){column, value}));
}

// (a, b) = (1, 2)
static void parse_row_assignment(wr_parser *p, wr_ast_command *command, wr_names *seen) {
    const wr_str start = p->token.text;
    const wr_ast_names columns = wr_parse_column_names(p);
    wr_expect(p, "=");
    (void)wr_accept(p, "ROW");
    if (wr_at_subquery(p))
        wr_not_yet(p, start, "setting several columns from one query", "Set each on its own.");
    const wr_ast_exprs values = parse_row(p);
    if (values.count != columns.count) {
        wr_syntax_error(p, wr_span_from(p, start), "the numbers of columns and values differ");
        return;
    }
    for (size_t i = 0; i < columns.count; i++)
        assign(p, command, seen, columns.items[i], values.items[i]);
}

static void parse_assignments(wr_parser *p, wr_ast_command *command) {
    wr_names seen = {0};
    wr_expect(p, "SET");
    do {
        if (wr_at(p, "(")) {
            parse_row_assignment(p, command, &seen);
            continue;
        }
        const wr_ast_name column = wr_parse_name(p, "a column's name");
        if (wr_at(p, ".") && wr_expected(p, "'='"))
            wr_error_hint(p->err, "In SET, a column's name stands alone, without its table.");
        wr_expect(p, "=");
        assign(p, command, &seen, column, parse_value(p));
    } while (wr_accept(p, ","));
}

static void parse_conflict(wr_parser *p, wr_ast_command *command) {
    if (!wr_accept(p, "ON")) return;
    wr_expect(p, "CONFLICT");
    wr_refuse(p, "ON CONSTRAINT", "List the key's columns: ON CONFLICT (id).");
    command->conflict_columns = wr_parse_column_names(p);
    wr_expect(p, "DO");
    command->conflict = wr_accept(p, "NOTHING") ? WR_CONFLICT_SKIPS : WR_CONFLICT_UPDATES;
    if (command->conflict == WR_CONFLICT_SKIPS) return;
    if (!wr_accept(p, "UPDATE")) wr_expected(p, "NOTHING or UPDATE");
    parse_assignments(p, command);
    if (wr_accept(p, "WHERE")) command->where = wr_parse_expr(p);
}

static void refuse_returning(wr_parser *p) {
    wr_refuse(p, "RETURNING", "Follow the statement with a SELECT.");
}

void wr_parse_insert(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    wr_expect(p, "INTO");
    statement->name = wr_parse_object_name(p, "a stream or table");
    if (wr_accept(p, "AS")) command->alias = wr_parse_name(p, "an alias");
    if (wr_at(p, "(") && !wr_at_subquery(p)) command->columns = wr_parse_promised_columns(p);
    command->default_values = !command->columns.count && wr_accept(p, "DEFAULT VALUES");
    if (!command->default_values) statement->query = parse_rows(p);
    parse_conflict(p, command);
    refuse_returning(p);
}

static wr_ast_query *parse_target(wr_parser *p, wr_ast_statement *statement,
                                  wr_ast_command *command) {
    const wr_str keyword = p->previous;
    if (!wr_follows(p, "SET") && !wr_follows(p, "WHERE") && wr_peek(p).kind != WR_TOKEN_END)
        (void)wr_accept(p, "ONLY");
    statement->name = wr_parse_object_name(p, "a table");
    if (!wr_at(p, "SET")) command->alias = wr_parse_alias(p);
    wr_ast_query *select =
        wr_select_from(p, (wr_ast_from){.name = statement->name, .alias = command->alias}, NULL);
    select->at = keyword;
    statement->query = select;
    return select;
}

static void parse_where(wr_parser *p, wr_ast_command *command, wr_ast_query *select) {
    if (wr_accept(p, "WHERE")) select->where = command->where = wr_parse_expr(p);
    refuse_returning(p);
}

void wr_parse_update(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    wr_ast_query *select = parse_target(p, statement, command);
    parse_assignments(p, command);
    for (size_t i = 0; i < command->assignments.count; i++)
        WR_APPEND(p, &select->items, (wr_ast_item){.expr = command->assignments.items[i].value});
    if (wr_at(p, "FROM"))
        wr_not_yet(p, p->token.text, "UPDATE with FROM", "Use subqueries in SET and WHERE.");
    parse_where(p, command, select);
}

void wr_parse_delete(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    wr_expect(p, "FROM");
    wr_ast_query *select = parse_target(p, statement, command);
    if (wr_at(p, "USING"))
        wr_not_yet(p, p->token.text, "DELETE with USING", "Use EXISTS or IN in WHERE.");
    parse_where(p, command, select);
}

// Nothing has a sequence or a foreign key, so the options have nothing to act on.
void wr_parse_truncate(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)wr_accept(p, "TABLE");
    do WR_APPEND(p, &command->names, wr_parse_object_name(p, "a table"));
    while (wr_accept(p, ","));
    if (command->names.count) statement->name = command->names.items[0];
    if (!wr_accept(p, "RESTART IDENTITY")) (void)wr_accept(p, "CONTINUE IDENTITY");
    if (!wr_accept(p, "CASCADE")) (void)wr_accept(p, "RESTRICT");
}

void wr_parse_punctuate(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    statement->name = wr_parse_object_name(p, "a stream");
    command->value = wr_parse_text(p, "a pattern in single quotes, such as '{\"id\": 7}'");
}
