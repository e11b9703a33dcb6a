// Tells a database's statements apart, and parses those about definitions and users.
#include "sql/parse_command.h"

static const struct {
    const char *one, *many;
} object_keywords[] = {
    [WR_OBJECT_ANY] = {"OBJECT", "OBJECTS"},
    [WR_OBJECT_STREAM] = {"STREAM", "STREAMS"},
    [WR_OBJECT_TABLE] = {"TABLE", "TABLES"},
    [WR_OBJECT_VIEW] = {"VIEW", "VIEWS"},
    [WR_OBJECT_MATERIALIZED_VIEW] = {"MATERIALIZED VIEW", "MATERIALIZED VIEWS"},
    [WR_OBJECT_SINK] = {"SINK", "SINKS"},
    [WR_OBJECT_FUNCTION] = {"FUNCTION", "FUNCTIONS"},
    [WR_OBJECT_USER] = {"USER", "USERS"},
    [WR_OBJECT_TOKEN] = {"TOKEN", "TOKENS"},
};

const char *wr_object_kind_keyword(wr_object_kind kind) {
    return object_keywords[kind].one;
}

wr_object_kind wr_parse_object_kind(wr_parser *p, bool plural) {
    for (size_t i = WR_OBJECT_STREAM; i < WR_COUNT(object_keywords); i++) {
        if (wr_accept(p, plural ? object_keywords[i].many : object_keywords[i].one))
            return (wr_object_kind)i;
    }
    return WR_OBJECT_ANY;
}

const wr_ast_expr *wr_parse_text(wr_parser *p, const char *what) {
    if (p->token.kind != WR_TOKEN_STRING && p->token.kind != WR_TOKEN_PARAMETER)
        wr_expected(p, what);
    return wr_parse_literal(p);
}

wr_str wr_parse_flag_text(wr_parser *p) {
    if (wr_at(p, ",") || wr_at(p, ")")) return WR_STR("true");
    const wr_token_kind kind = p->token.kind;
    if (kind == WR_TOKEN_END || kind == WR_TOKEN_PARAMETER || kind >= WR_TOKEN_SYMBOL)
        wr_expected(p, "a value");
    return wr_take_value(p);
}

bool wr_parse_flag(wr_parser *p) {
    const wr_str at = p->token.text, text = wr_parse_flag_text(p);
    if (wr_spells(text, "TRUE") || wr_spells(text, "ON") || wr_spells(text, "1")) return true;
    if (!wr_spells(text, "FALSE") && !wr_spells(text, "OFF") && !wr_spells(text, "0"))
        wr_syntax_error(p, at, "expected true or false, but found %s", wr_quote(text).text);
    return false;
}

wr_ast_query *wr_select_from(wr_parser *p, wr_ast_from from, const wr_ast_names *columns) {
    wr_ast_from *relation = WR_NODE(p, wr_ast_from);
    *relation = from;
    relation->at = from.name.at;
    wr_ast_query *select = WR_NODE(p, wr_ast_query);
    *select = (wr_ast_query){.at = relation->at, .from = relation, .depth = 1};
    for (size_t i = 0; columns && i < columns->count; i++) {
        wr_ast_expr *column = wr_new_expr(p, WR_AST_NAME, columns->items[i].at);
        WR_APPEND(p, &column->parts, columns->items[i]);
        WR_APPEND(p, &select->items, (wr_ast_item){.expr = column});
    }
    if (!select->items.count)
        WR_APPEND(p, &select->items,
                  (wr_ast_item){.expr = wr_new_expr(p, WR_AST_STAR, select->at)});
    return select;
}

static void parse_subscribe(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)wr_accept(p, "TO");
    if (wr_at_query(p)) {
        wr_parse_result(p, statement);
    } else {
        const wr_ast_from *from = wr_parse_relation(p);
        if (from->kind == WR_AST_FROM_NAME) statement->name = from->name;
        wr_ast_query *select = wr_select_from(p, (wr_ast_from){.name.at = from->at}, NULL);
        select->from = from;
        select->depth = from->depth + 1;
        statement->query = select;
        statement->emits_changes = wr_accept(p, "EMIT CHANGES");
    }
    command->snapshot = true;
    if (!wr_accept(p, "WITH")) return;
    wr_expect(p, "( SNAPSHOT");
    (void)wr_accept(p, "=");
    command->snapshot = wr_parse_flag(p);
    wr_expect(p, ")");
    if (!statement->emits_changes) statement->emits_changes = wr_accept(p, "EMIT CHANGES");
}

const wr_ast_statement *wr_parse_reader(wr_parser *p) {
    if (!wr_at(p, "SUBSCRIBE") && !wr_at_query(p)) wr_expected(p, "SELECT or SUBSCRIBE");
    return wr_parse_any_statement(p);
}

static void parse_explain(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    static const char measuring[] = "The table weir.queries shows what the standing queries do.";
    if (!wr_at_subquery(p) && wr_accept(p, "(")) {
        do {
            wr_refuse(p, "ANALYZE", measuring);
            wr_ast_option option = {.name = wr_parse_label(p, "an option such as FORMAT")};
            const wr_str text = wr_parse_flag_text(p);
            option.value = wr_new_string(p, text, p->previous);
            WR_APPEND(p, &statement->options, option);
        } while (wr_accept(p, ","));
        wr_expect(p, ")");
    }
    wr_refuse(p, "ANALYZE", measuring);
    (void)wr_accept(p, "VERBOSE");
    const bool defines = wr_at(p, "CREATE") && !wr_follows(p, "USER") && !wr_follows(p, "TOKEN");
    command->inner = defines ? wr_parse_any_statement(p) : wr_parse_reader(p);
}

// A function has one definition, so its arguments' types tell nothing.
static void skip_argument_types(wr_parser *p) {
    if (!wr_accept(p, "(") || wr_accept(p, ")")) return;
    do (void)wr_parse_type(p);
    while (wr_accept(p, ","));
    wr_expect(p, ")");
}

static void parse_drop(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    command->object = wr_accept(p, "ROLE") ? WR_OBJECT_USER : wr_parse_object_kind(p, false);
    if (!command->object)
        wr_expected(p, "STREAM, TABLE, VIEW, MATERIALIZED VIEW, SINK, FUNCTION, USER or TOKEN");
    command->if_exists = wr_accept(p, "IF EXISTS");
    do {
        WR_APPEND(p, &command->names, wr_parse_object_name(p, "a name"));
        if (command->object == WR_OBJECT_FUNCTION) skip_argument_types(p);
    } while (wr_accept(p, ","));
    if (command->names.count) statement->name = command->names.items[0];
    command->cascade = !wr_accept(p, "RESTRICT") && wr_accept(p, "CASCADE");
}

static void parse_backup(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)statement;
    wr_expect(p, "TO");
    command->value = wr_parse_text(p, "a folder's path in single quotes");
}

static wr_ast_role parse_role(wr_parser *p) {
    static const char *const roles[] = {
        [WR_ROLE_READ] = "READ", [WR_ROLE_WRITE] = "WRITE", [WR_ROLE_ADMIN] = "ADMIN"};
    (void)wr_accept(p, "=");
    const wr_str at = p->token.text, text = wr_parse_flag_text(p);
    for (size_t i = WR_ROLE_READ; i < WR_COUNT(roles); i++) {
        if (wr_spells(text, roles[i])) return (wr_ast_role)i;
    }
    if (wr_syntax_error(p, at, "there is no role %s", wr_quote(text).text))
        wr_error_hint(p->err, "The roles are read, write and admin.");
    return WR_ROLE_ABSENT;
}

static void parse_user(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    const bool creates = command->kind == WR_COMMAND_CREATE_USER;
    statement->if_not_exists = creates && wr_accept(p, "IF NOT EXISTS");
    statement->name = wr_parse_name(p, "a user's name");
    (void)wr_accept(p, "WITH");
    for (;;) {
        if (!command->value && (wr_accept(p, "PASSWORD") || wr_accept(p, "ENCRYPTED PASSWORD"))) {
            command->value = wr_accept(p, "NULL") ? wr_new_expr(p, WR_AST_NULL, p->previous)
                                                  : wr_parse_text(p, "a password in single quotes");
        } else if (!command->role && wr_accept(p, "ROLE")) {
            command->role = parse_role(p);
        } else if (!wr_accept(p, "LOGIN")) {
            break;
        }
    }
    if (!creates && !command->value && !command->role) wr_expected(p, "PASSWORD or ROLE");
    if (creates && command->value && command->value->kind == WR_AST_NULL) command->value = NULL;
}

static void parse_token(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    statement->name = wr_parse_name(p, "a name for the token");
    wr_expect(p, "FOR");
    if (wr_peek(p).kind == WR_TOKEN_WORD || wr_peek(p).kind == WR_TOKEN_QUOTED_NAME)
        (void)wr_accept(p, "USER");
    command->user = wr_parse_name(p, "a user's name");
}

#define WRITE_A_SINK "To write a file, use CREATE SINK name WITH (path = 'out.csv') AS SELECT ..."

static const struct {
    const char *phrase;
    wr_command_kind kind; // the rule may change it
    wr_command_rule *rule;
    const char *without_server; // what to do in a script, or NULL
} commands[] = {
    {"INSERT", WR_COMMAND_INSERT, wr_parse_insert, WRITE_A_SINK},
    {"UPDATE", WR_COMMAND_UPDATE, wr_parse_update, NULL},
    {"DELETE", WR_COMMAND_DELETE, wr_parse_delete, NULL},
    {"TRUNCATE", WR_COMMAND_TRUNCATE, wr_parse_truncate, NULL},
    {"PUNCTUATE", WR_COMMAND_PUNCTUATE, wr_parse_punctuate, NULL},
    {"COPY", WR_COMMAND_COPY_TO, wr_parse_copy, WRITE_A_SINK},
    {"SUBSCRIBE", WR_COMMAND_SUBSCRIBE, parse_subscribe, "Use SELECT."},
    {"EXPLAIN", WR_COMMAND_EXPLAIN, parse_explain, "Use the command `weir explain`."},
    {"DROP", WR_COMMAND_DROP, parse_drop, NULL},
    {"SHOW", WR_COMMAND_SHOW, wr_parse_show, NULL},
    {"SET", WR_COMMAND_SET, wr_parse_setting, NULL},
    {"RESET", WR_COMMAND_RESET, wr_parse_reset, NULL},
    {"DISCARD", WR_COMMAND_DISCARD, wr_parse_discard, NULL},
    {"UNLISTEN", WR_COMMAND_UNLISTEN, wr_parse_unlisten, NULL},
    {"DEALLOCATE", WR_COMMAND_DEALLOCATE, wr_parse_deallocate, NULL},
    {"BEGIN", WR_COMMAND_BEGIN, wr_parse_begin, NULL},
    {"START", WR_COMMAND_BEGIN, wr_parse_begin, NULL},
    {"COMMIT", WR_COMMAND_COMMIT, wr_parse_transaction_end, NULL},
    {"END", WR_COMMAND_COMMIT, wr_parse_transaction_end, NULL},
    {"ROLLBACK", WR_COMMAND_ROLLBACK, wr_parse_transaction_end, NULL},
    {"ABORT", WR_COMMAND_ROLLBACK, wr_parse_transaction_end, NULL},
    {"SAVEPOINT", WR_COMMAND_SAVEPOINT, wr_parse_savepoint, NULL},
    {"RELEASE", WR_COMMAND_RELEASE, wr_parse_savepoint, NULL},
    {"DECLARE", WR_COMMAND_DECLARE, wr_parse_declare, NULL},
    {"FETCH", WR_COMMAND_FETCH, wr_parse_fetch, NULL},
    {"MOVE", WR_COMMAND_FETCH, wr_parse_fetch, NULL},
    {"CLOSE", WR_COMMAND_CLOSE, wr_parse_close, NULL},
    {"BACKUP", WR_COMMAND_BACKUP, parse_backup, NULL},
    {"CHECKPOINT", WR_COMMAND_CHECKPOINT, NULL, "Use `weir run --state DIR`."},
    {"CREATE USER", WR_COMMAND_CREATE_USER, parse_user, NULL},
    {"ALTER USER", WR_COMMAND_ALTER_USER, parse_user, NULL},
    {"ALTER ROLE", WR_COMMAND_ALTER_USER, parse_user, NULL},
    {"CREATE TOKEN", WR_COMMAND_CREATE_TOKEN, parse_token, NULL},
};

bool wr_accept_command(wr_parser *p, wr_ast_statement *statement) {
    for (size_t i = 0; i < WR_COUNT(commands); i++) {
        wr_need_server(p, commands[i].phrase, commands[i].without_server);
        if (!p->in_database || !wr_accept(p, commands[i].phrase)) continue;
        wr_ast_command *command = WR_NODE(p, wr_ast_command);
        command->kind = commands[i].kind;
        statement->kind = WR_AST_COMMAND;
        statement->command = command;
        if (commands[i].rule) commands[i].rule(p, statement, command);
        return true;
    }
    return false;
}

uint32_t wr_script_parameter_count(const wr_ast_script *script) {
    uint32_t count = 0;
    for (size_t i = 0; i < script->parameters.count; i++)
        count = WR_MAX(count, script->parameters.items[i]->number);
    return count;
}
