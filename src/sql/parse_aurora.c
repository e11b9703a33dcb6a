// Aurora's operators: ROUTE, BSORT and TABLESAMPLE.
#include "sql/grammar.h"

#define ROUTE_USAGE "Write it as ROUTE stream WHEN test THEN view ELSE other_view."

static void parse_branch(wr_parser *p, wr_names *seen, wr_ast_names *branches) {
    const wr_ast_name name = wr_parse_name(p, "a name for the branch's view");
    wr_refuse_repeat(p, "branch", seen, name);
    WR_APPEND(p, branches, name);
}

void wr_parse_route(wr_parser *p) {
    const wr_str start = p->token.text;
    wr_ast_route *route = WR_NODE(p, wr_ast_route);
    wr_ast_names branches = {0};
    wr_names seen = {0};
    wr_expect(p, "ROUTE");
    route->from = wr_parse_from(p);
    if (!wr_at(p, "WHEN") && wr_expected(p, "WHEN") && !p->err->hint[0])
        wr_error_hint(p->err, ROUTE_USAGE);
    while (wr_accept(p, "WHEN")) {
        WR_APPEND(p, &route->tests, wr_parse_expr(p));
        wr_expect(p, "THEN");
        parse_branch(p, &seen, &branches);
    }
    if (wr_accept(p, "ELSE")) parse_branch(p, &seen, &branches);
    if ((wr_token_is(p->token, "END") || wr_token_is(p->token, "WHEN")) &&
        wr_expected(p, "the end of the statement"))
        wr_error_hint(p->err, ROUTE_USAGE " ELSE comes last, and there is no END.");

    for (uint32_t i = 0; i < branches.count; i++) {
        wr_ast_statement *view = WR_NODE(p, wr_ast_statement);
        *view = (wr_ast_statement){.kind = WR_AST_VIEW,
                                   .at = wr_span_from(p, start),
                                   .name = branches.items[i],
                                   .route = route,
                                   .branch = i};
        WR_APPEND(p, &p->script->statements, view);
    }
}

static const wr_ast_expr *parse_argument(wr_parser *p) {
    const bool described = wr_accept(p, "DESCRIPTOR (");
    const wr_ast_expr *argument = wr_parse_expr(p);
    if (described) wr_expect(p, ")");
    return argument;
}

// The keys and the arguments after them are one list with commas, so all are read, and the last
// two are taken back.
bool wr_parse_bsort(wr_parser *p, wr_ast_from *from) {
    if (!wr_at(p, "BSORT")) return false;
    wr_ast_window *arguments = WR_NODE(p, wr_ast_window);
    wr_ast_exprs *list = &arguments->partition_by;
    from->kind = WR_AST_FROM_BSORT;
    from->function = arguments;
    from->name = wr_parse_name(p, "a table function");
    wr_expect(p, "(");
    wr_parse_function_input(p, from);
    const bool has_keys = wr_accept(p, "PARTITION BY");
    if (has_keys && wr_at_row_value(p)) {
        wr_expect(p, "(");
        wr_parse_exprs(p, list);
        wr_expect(p, ")");
    } else if (has_keys) {
        WR_APPEND(p, list, wr_parse_expr(p));
    }
    const size_t least = list->count + 2;
    while ((has_keys || list->count < least) && wr_accept(p, ","))
        WR_APPEND(p, list, parse_argument(p));
    if (list->count >= least && wr_accept(p, ")")) {
        arguments->range = list->items[--list->count];
        arguments->column = list->items[--list->count];
    } else if (wr_expected(p, list->count < least ? "',' and a further argument" : "')'")) {
        wr_error_hint(p->err, "Write it as BSORT(stream, column, rows), or as BSORT(stream "
                              "PARTITION BY key, column, rows).");
    }
    return true;
}

static const wr_ast_expr *parse_in_parentheses(wr_parser *p, const char *hint) {
    if (!wr_accept(p, "(") && wr_expected(p, "'('")) wr_error_hint(p->err, "%s", hint);
    const wr_ast_expr *value = wr_parse_expr(p);
    if (!wr_accept(p, ")") && wr_expected(p, "')'")) wr_error_hint(p->err, "%s", hint);
    return value;
}

void wr_parse_sample(wr_parser *p, wr_ast_from *from) {
    static const char *const usage = "For a tenth of the rows, write TABLESAMPLE BERNOULLI (10).";
    const wr_str at = p->token.text;
    if (!wr_accept(p, "TABLESAMPLE")) return;
    if (from->sample.percent && wr_syntax_error(p, at, "this relation already has a TABLESAMPLE"))
        wr_error_hint(p->err, "To sample a sample, put the first in a subquery.");
    if (!wr_accept(p, "BERNOULLI") && wr_expected(p, "BERNOULLI"))
        wr_error_hint(p->err, "%s", usage);
    from->sample.place = p->samples++;
    from->sample.percent = parse_in_parentheses(p, usage);
    if (wr_accept(p, "REPEATABLE"))
        from->sample.seed = parse_in_parentheses(p, "Write the seed as in REPEATABLE (42).");
}
