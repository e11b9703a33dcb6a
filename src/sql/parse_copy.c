// COPY, with its options in parentheses or in PostgreSQL's older spelling.
#include "sql/parse_command.h"

// What was written, before the format's defaults are known.
typedef struct {
    wr_ast_copy *copy;
    wr_str quoting_at, layout_at; // of an option that only CSV has; that text has too
    wr_names seen;
} copy_options;

static const char *parse_format(wr_parser *p) {
    static const char *const formats[] = {"text", "csv", "binary", "jsonl"};
    const wr_str at = p->token.text, text = wr_parse_flag_text(p);
    for (size_t i = 0; i < WR_COUNT(formats); i++) {
        if (wr_name_equal(text, wr_str_of(formats[i]))) return formats[i];
    }
    if (wr_syntax_error(p, at, "COPY has no format %s", wr_quote(text).text))
        wr_error_hint(p->err, "The formats are text, csv, binary and jsonl.");
    return formats[0];
}

static wr_str parse_string(wr_parser *p) {
    (void)wr_accept(p, "AS");
    if (p->token.kind != WR_TOKEN_STRING) wr_expected(p, "a string");
    return wr_take_value(p);
}

static char parse_character(wr_parser *p) {
    const wr_str text = parse_string(p);
    if (text.size == 1 && text.data[0] != '\n' && text.data[0] != '\r') return text.data[0];
    if (wr_syntax_error(p, p->previous, "this must be one character of one byte, and no line end"))
        wr_error_hint(p->err, "A tab is written E'\\t'.");
    return ',';
}

static void parse_encoding(wr_parser *p) {
    const wr_str name = parse_string(p);
    if (!wr_spells(name, "UTF8") && !wr_spells(name, "UTF-8") && !wr_spells(name, "UNICODE"))
        wr_not_yet(p, p->previous, "an encoding other than UTF8", "Convert the text to UTF-8.");
}

static void parse_option(wr_parser *p, copy_options *options, bool listed) {
    static const char *const unbuilt[] = {"FORCE_QUOTE", "FORCE_NOT_NULL", "FORCE_NULL", "FORCE",
                                          "DEFAULT",     "ON_ERROR",       "WHERE"};
    wr_ast_copy *copy = options->copy;
    const wr_str at = p->token.text;
    wr_refuse_repeat(p, "option", &options->seen, (wr_ast_name){at, at});
    for (size_t i = 0; i < WR_COUNT(unbuilt); i++) wr_refuse(p, unbuilt[i], NULL);
    if (listed ? wr_accept(p, "FORMAT") : wr_at(p, "CSV") || wr_at(p, "BINARY")) {
        copy->format = parse_format(p);
    } else if (wr_accept(p, "HEADER")) {
        copy->header_must_match = listed && wr_accept(p, "MATCH");
        copy->header = copy->header_must_match || !listed || wr_parse_flag(p);
        if (copy->header) options->layout_at = at;
    } else if (wr_accept(p, "DELIMITER") || (!listed && wr_accept(p, "USING DELIMITERS"))) {
        copy->delimiter = parse_character(p);
        options->layout_at = at;
    } else if (wr_accept(p, "NULL")) {
        copy->null = parse_string(p);
        options->layout_at = at;
    } else if (wr_accept(p, "QUOTE")) {
        copy->quote = parse_character(p);
        options->quoting_at = at;
    } else if (wr_accept(p, "ESCAPE")) {
        copy->escape = parse_character(p);
        options->quoting_at = at;
    } else if (wr_accept(p, "ENCODING")) {
        parse_encoding(p);
    } else if (wr_accept(p, "FREEZE")) { // advice on storage, which pgbench gives
        if (listed) (void)wr_parse_flag(p);
    } else {
        wr_expected(p, "an option such as FORMAT, HEADER, DELIMITER or NULL");
    }
}

static void settle(wr_parser *p, const copy_options *options, wr_str at) {
    wr_ast_copy *copy = options->copy;
    const bool is_csv = strcmp(copy->format, "csv") == 0;
    const bool is_text = strcmp(copy->format, "text") == 0;
    const wr_str misplaced = !is_csv && options->quoting_at.size ? options->quoting_at
                             : !is_csv && !is_text               ? options->layout_at
                                                                 : (wr_str){0};
    if (misplaced.size && wr_syntax_error(p, misplaced, "the format %s has no option %s",
                                          copy->format, wr_quote(misplaced).text))
        wr_error_hint(p->err, "Leave it out, or use FORMAT csv.");
    if (!copy->delimiter) copy->delimiter = is_csv ? ',' : '\t';
    if (!copy->quote) copy->quote = '"';
    if (!copy->escape) copy->escape = copy->quote;
    if (!copy->null.data) copy->null = is_csv ? WR_STR("") : WR_STR("\\N");
    if (is_csv ? copy->delimiter == copy->quote
               : strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", copy->delimiter) != NULL)
        wr_syntax_error(p, at, "this delimiter has another meaning in the format %s", copy->format);
    for (size_t i = 0; i < copy->null.size; i++) {
        const char c = copy->null.data[i];
        if (c == copy->delimiter || c == '\n' || c == '\r' || (is_csv && c == copy->quote))
            wr_syntax_error(p, at, "NULL's text cannot hold the delimiter, a quote or a line end");
    }
}

static void parse_copy_options(wr_parser *p, wr_ast_copy *copy) {
    copy_options options = {.copy = copy};
    const wr_str start = p->token.text;
    (void)wr_accept(p, "WITH");
    if (wr_accept(p, "(")) {
        do parse_option(p, &options, true);
        while (wr_accept(p, ","));
        if (!wr_accept(p, ")")) wr_expected(p, "',' or ')'");
    }
    while (p->token.kind == WR_TOKEN_WORD) {
        if (!wr_accept(p, "WITH")) parse_option(p, &options, false);
    }
    settle(p, &options, wr_span_from(p, start));
}

static void expect_client(wr_parser *p, const char *keyword, const char *hint) {
    if (!wr_accept(p, keyword) && wr_expected(p, keyword)) wr_error_hint(p->err, "%s", hint);
}

void wr_parse_copy(wr_parser *p, wr_ast_statement *statement, wr_ast_command *command) {
    command->copy.format = "text";
    if (wr_accept(p, "(")) {
        command->inner = wr_parse_reader(p);
        wr_expect(p, ")");
    } else {
        if (!wr_follows(p, "FROM") && !wr_follows(p, "TO") && !wr_follows(p, "(") &&
            wr_accept(p, "BINARY"))
            command->copy.format = "binary";
        statement->name = wr_parse_object_name(p, "a stream, a table or a query in parentheses");
        if (wr_at(p, "(")) command->columns = wr_parse_promised_columns(p);
    }
    if (!command->inner && wr_accept(p, "FROM")) {
        command->kind = WR_COMMAND_COPY_FROM;
        expect_client(p, "STDIN", "To send a file, use psql's \\copy.");
    } else {
        if (!wr_accept(p, "TO")) wr_expected(p, command->inner ? "TO" : "FROM or TO");
        expect_client(p, "STDOUT", "To write a file, use psql's \\copy, or CREATE SINK.");
    }
    if (command->kind == WR_COMMAND_COPY_TO && !command->inner) {
        wr_ast_statement *select = WR_NODE(p, wr_ast_statement);
        select->at = statement->name.at;
        select->query =
            wr_select_from(p, (wr_ast_from){.name = statement->name}, &command->columns);
        command->inner = select;
    }
    parse_copy_options(p, &command->copy);
}
