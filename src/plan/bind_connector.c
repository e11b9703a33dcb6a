#include "plan/bind_connector.h"

#include "connect/puller.h"
#include "expr/extension.h"

static bool find_connector(wr_planner *p, const wr_ast_statement *statement,
                           const wr_ast_expr *value, wr_connect_options *options) {
    wr_str name;
    if (!wr_bind_text(p, value, &name)) return false;
    if (wr_connector_is_built_in(name)) return true;
    const wr_extensions *extensions = p->builder.extensions;
    if (!(options->connector = wr_extensions_find_source(extensions, name))) {
        wr_suggestion suggestion = {.wanted = name};
        wr_suggestion_offer(&suggestion, WR_STR("file"));
        wr_extensions_suggest_source(extensions, &suggestion);
        wr_planner_refuse(p, value->at, "That of an extension needs --load.",
                          "there is no connector %s", wr_quote(name).text);
        wr_error_suggest(p->err, &suggestion);
        return false;
    }
    if (statement->kind == WR_AST_SINK)
        return WR_REFUSE(p, value->at, "Use it in CREATE STREAM or CREATE TABLE.",
                         "the connector %s can only be read", wr_quote(name).text);
    if (statement->kind != WR_AST_TABLE || !wr_connector_is_endless(options)) return true;
    return WR_REFUSE(p, value->at, "Declare it with CREATE STREAM.",
                     "a table is read whole, and the connector %s never ends", wr_quote(name).text);
}

bool wr_bind_connector(wr_planner *p, const wr_ast_statement *statement,
                       wr_connect_options *options) {
    for (size_t i = 0; i < statement->options.count; i++) {
        const wr_ast_option *option = &statement->options.items[i];
        if (wr_name_equal(option->name.text, WR_STR("connector")))
            return find_connector(p, statement, option->value, options);
    }
    return true;
}

bool wr_check_pulled(wr_planner *p, const wr_ast_statement *statement,
                     const wr_connect_options *options, wr_schema stored) {
    if (stored.count == 0)
        return WR_REFUSE(p, statement->name.at, "Declare its columns and their types.",
                         "the columns of %s cannot be inferred from the connector '%s'",
                         wr_quote(statement->name.text).text, wr_connector_name(options));
    return wr_planner_check(p, wr_extension_check_saving(options->connector, p->err),
                            statement->name.at);
}
