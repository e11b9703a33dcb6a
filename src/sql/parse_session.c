// The statements about a session: its settings, its transaction blocks and its cursors.
#include "sql/parse_command.h"

static wr_ast_name parse_name_or_all(wr_parser *p, const char *what) {
    return wr_accept(p, "ALL") ? (wr_ast_name){0} : wr_parse_label(p, what);
}

// Absent unless it is one of those that have keywords of their own.
static wr_ast_name accept_setting_phrase(wr_parser *p) {
    static const char *const phrases[][2] = {
        {"TIME ZONE", "timezone"},
        {"NAMES", "client_encoding"},
        {"SCHEMA", "search_path"},
        {"SESSION AUTHORIZATION", "session_authorization"},
        {"TRANSACTION ISOLATION LEVEL", "transaction_isolation"},
    };
    const wr_str start = p->token.text;
    for (size_t i = 0; i < WR_COUNT(phrases); i++) {
        if (wr_accept(p, phrases[i][0]))
            return (wr_ast_name){wr_str_of(phrases[i][1]), wr_span_from(p, start)};
    }
    return (wr_ast_name){0};
}

static wr_str join(wr_parser *p, wr_str left, const char *between, wr_str right) {
    const size_t gap = strlen(between), size = left.size + gap + right.size;
    char *text = wr_arena_alloc(p->arena, size + 1);
    if (!text) {
        wr_parser_no_memory(p);
        return left;
    }
    if (left.size) memcpy(text, left.data, left.size);
    memcpy(text + left.size, between, gap + 1);
    if (right.size) memcpy(text + left.size + gap, right.data, right.size);
    return (wr_str){text, size};
}

static wr_ast_name parse_setting_name(wr_parser *p) {
    wr_ast_name name = accept_setting_phrase(p);
    if (name.text.size) return name;
    name = parse_name_or_all(p, "the name of a setting");
    if (name.text.size && wr_accept(p, ".")) {
        name.text = join(p, name.text, ".", wr_parse_label(p, "a name after '.'").text);
        name.at = wr_span_from(p, name.at);
    }
    return name;
}

void wr_parse_show(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    if (wr_accept(p, "CREATE")) {
        command->kind = WR_COMMAND_SHOW_CREATE;
        const wr_token_kind next = wr_peek(p).kind;
        if (next == WR_TOKEN_WORD || next == WR_TOKEN_QUOTED_NAME)
            command->object = wr_parse_object_kind(p, false);
        statement->name = wr_parse_object_name(p, "a name");
    } else if ((command->object = wr_parse_object_kind(p, true))) {
        command->kind = WR_COMMAND_LIST;
    } else {
        statement->name = parse_setting_name(p);
    }
}

static void parse_transaction_modes(wr_parser *p, wr_ast_command *command) {
    for (;; (void)wr_accept(p, ",")) {
        if (wr_accept(p, "ISOLATION")) {
            wr_expect(p, "LEVEL");
            command->isolates = wr_accept(p, "SERIALIZABLE") || wr_accept(p, "REPEATABLE READ");
            if (!command->isolates && !wr_accept(p, "READ COMMITTED") &&
                !wr_accept(p, "READ UNCOMMITTED"))
                wr_expected(p, "a level such as READ COMMITTED");
        } else if (wr_accept(p, "READ ONLY")) {
            command->access = WR_ACCESS_READ_ONLY;
        } else if (wr_accept(p, "READ WRITE")) {
            command->access = WR_ACCESS_READ_WRITE;
        } else if (!wr_accept(p, "DEFERRABLE") && !wr_accept(p, "NOT DEFERRABLE")) {
            return;
        }
    }
}

static wr_str parse_setting_item(wr_parser *p) {
    const wr_str start = p->token.text;
    const wr_token_kind kind = p->token.kind;
    if (kind == WR_TOKEN_STRING || kind == WR_TOKEN_WORD || kind == WR_TOKEN_QUOTED_NAME)
        return wr_take_value(p);
    if (!wr_accept(p, "-")) (void)wr_accept(p, "+");
    if (p->token.kind != WR_TOKEN_NUMBER) wr_expected(p, "a value");
    wr_advance(p);
    (void)wr_parse_unit(p, true);
    return wr_span_from(p, start);
}

static const wr_ast_expr *parse_setting_value(wr_parser *p) {
    enum { ITEMS_MAX = 64 };
    if (wr_peek(p).kind != WR_TOKEN_END && !wr_follows(p, ";")) (void)wr_accept(p, "INTERVAL");
    if (p->token.kind == WR_TOKEN_PARAMETER) return wr_parse_literal(p);
    const wr_str start = p->token.text;
    wr_str text = parse_setting_item(p);
    for (size_t i = 1; i < ITEMS_MAX && wr_accept(p, ","); i++)
        text = join(p, text, ", ", parse_setting_item(p));
    return wr_new_string(p, text, wr_span_from(p, start));
}

void wr_parse_setting(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    if (!wr_at(p, "SESSION AUTHORIZATION") && !wr_accept(p, "SESSION"))
        command->is_local = wr_accept(p, "LOCAL");
    command->is_for_session = wr_accept(p, "CHARACTERISTICS AS TRANSACTION");
    if (command->is_for_session || wr_accept(p, "TRANSACTION")) {
        command->kind = WR_COMMAND_SET_TRANSACTION;
        parse_transaction_modes(p, command);
        return;
    }
    statement->name = accept_setting_phrase(p);
    const bool has_phrase = statement->name.text.size;
    if (!has_phrase) {
        if (wr_token_is(p->token, "ALL")) wr_expected(p, "the name of a setting");
        if (!wr_follows(p, "=") && !wr_follows(p, "TO"))
            wr_refuse(p, "ROLE", "Connect as that user.");
        statement->name = parse_setting_name(p);
    }
    if (!wr_accept(p, "TO") && !wr_accept(p, "=") && !has_phrase) wr_expected(p, "TO or '='");
    if (wr_accept(p, "DEFAULT") || (has_phrase && wr_accept(p, "LOCAL"))) {
        command->kind = WR_COMMAND_RESET;
    } else {
        command->value = parse_setting_value(p);
    }
}

void wr_parse_reset(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)command;
    statement->name = parse_setting_name(p);
}

void wr_parse_discard(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    static const char *const targets[][2] = {{"ALL", "all"},
                                             {"PLANS", "plans"},
                                             {"SEQUENCES", "sequences"},
                                             {"TEMP", "temp"},
                                             {"TEMPORARY", "temp"}};
    (void)command;
    for (size_t i = 0; i < WR_COUNT(targets); i++) {
        if (!wr_accept(p, targets[i][0])) continue;
        statement->name = (wr_ast_name){wr_str_of(targets[i][1]), p->previous};
        return;
    }
    wr_expected(p, "ALL, PLANS, SEQUENCES or TEMP");
}

void wr_parse_unlisten(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)command;
    if (!wr_accept(p, "*")) statement->name = wr_parse_name(p, "a channel's name, or *");
}

void wr_parse_deallocate(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)command;
    (void)wr_accept(p, "PREPARE");
    statement->name = parse_name_or_all(p, "a prepared statement's name, or ALL");
}

void wr_parse_begin(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)statement;
    command->is_start = wr_spells(p->previous, "START");
    if (command->is_start) {
        wr_expect(p, "TRANSACTION");
    } else if (!wr_accept(p, "TRANSACTION")) {
        (void)wr_accept(p, "WORK");
    }
    parse_transaction_modes(p, command);
}

void wr_parse_savepoint(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    if (command->kind != WR_COMMAND_SAVEPOINT) (void)wr_accept(p, "SAVEPOINT");
    statement->name = wr_parse_name(p, "a savepoint's name");
}

void wr_parse_transaction_end(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    if (!wr_accept(p, "TRANSACTION")) (void)wr_accept(p, "WORK");
    if (command->kind == WR_COMMAND_ROLLBACK && wr_accept(p, "TO")) {
        command->kind = WR_COMMAND_ROLLBACK_TO;
        wr_parse_savepoint(p, statement, command);
        return;
    }
    wr_refuse(p, "AND CHAIN", "Follow it with BEGIN.");
    (void)wr_accept(p, "AND NO CHAIN");
}

void wr_parse_declare(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    statement->name = wr_parse_name(p, "a name for the cursor");
    do {
        wr_refuse(p, "SCROLL", "A cursor moves only forward.");
        command->is_binary |= wr_at(p, "BINARY");
    } while (wr_accept(p, "BINARY") || wr_accept(p, "NO SCROLL") || wr_accept(p, "INSENSITIVE") ||
             wr_accept(p, "ASENSITIVE"));
    wr_expect(p, "CURSOR");
    command->holds = !wr_accept(p, "WITHOUT HOLD") && wr_accept(p, "WITH HOLD");
    wr_expect(p, "FOR");
    command->inner = wr_parse_reader(p);
}

static uint64_t parse_fetch_count(wr_parser *p) {
    const wr_str at = p->token.text, digits = wr_take_value(p);
    uint64_t count = 0;
    for (size_t i = 0; i < digits.size; i++) {
        const char c = digits.data[i];
        if (c < '0' || c > '9' || i >= 18) {
            wr_syntax_error(p, at, "%s is not a count of rows", wr_quote(at).text);
            return 0;
        }
        count = count * 10 + (uint64_t)(c - '0');
    }
    return count;
}

void wr_parse_fetch(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    static const char *const jumps[] = {"PRIOR",    "FIRST",    "LAST", "ABSOLUTE",
                                        "RELATIVE", "BACKWARD", "-",    NULL};
    command->only_moves = wr_spells(p->previous, "MOVE");
    command->count = 1;
    const bool is_last_word = wr_peek(p).kind == WR_TOKEN_END || wr_follows(p, ";");
    if (!is_last_word && !wr_accept(p, "NEXT")) {
        (void)wr_accept(p, "FORWARD");
        if (wr_token_is_any(p->token, jumps))
            wr_not_yet(p, p->token.text, "this direction", "A cursor moves only forward.");
        if (wr_accept(p, "ALL")) {
            command->count = WR_FETCH_ALL;
        } else if (p->token.kind == WR_TOKEN_NUMBER) {
            command->count = parse_fetch_count(p);
        }
    }
    if (!wr_accept(p, "FROM")) (void)wr_accept(p, "IN");
    statement->name = wr_parse_name(p, "a cursor's name");
}

void wr_parse_close(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    (void)command;
    statement->name = parse_name_or_all(p, "a cursor's name, or ALL");
}
