// Tests of row values such as (a, b). A row is no value of its own: a comparison of two is written
// out as comparisons of their fields, which a join can then take as its keys.
#include "sql/grammar.h"

static void refuse_row(wr_parser *p, wr_str at) {
    wr_not_yet(
        p, at, "this use of a row value such as (a, b)",
        "Compare two rows with =, <>, IS DISTINCT FROM or IN, or write each value on its own.");
}

// Parses a row. Gives `test` of each field and the same one of `left`, with `connective` between.
static const wr_ast_expr *compare_fields(wr_parser *p, wr_str start, const wr_ast_exprs *left,
                                         const char *test, const char *connective) {
    const wr_str at = p->token.text;
    if (wr_at_subquery(p) || !wr_at_row_value(p)) refuse_row(p, start);
    wr_ast_exprs right = {0};
    wr_expect(p, "(");
    wr_enter(p);
    wr_parse_exprs(p, &right);
    wr_leave(p);
    wr_expect(p, ")");
    if (right.count != left->count)
        wr_syntax_error(p, wr_span_from(p, at), "a row of %zu values is compared with one of %zu",
                        left->count, right.count);
    wr_ast_expr *all = wr_new_operator(p, connective, wr_span_from(p, start));
    for (size_t i = 0; i < WR_MIN(left->count, right.count); i++)
        wr_add_arg(p, all, wr_apply(p, test, start, left->items[i], right.items[i]));
    return all;
}

// After IN.
static const wr_ast_expr *parse_row_in(wr_parser *p, wr_str start, const wr_ast_exprs *row) {
    if (wr_at_subquery(p)) return wr_parse_any(p, row, "=", start);
    wr_ast_expr *any = wr_new_operator(p, "or", start);
    wr_expect(p, "(");
    do wr_add_arg(p, any, compare_fields(p, start, row, "=", "and"));
    while (wr_accept(p, ","));
    wr_expect(p, ")");
    any->at = wr_span_from(p, start);
    return any->args.count == 1 ? any->args.items[0] : any;
}

// A join takes each field's IS NOT DISTINCT FROM as a key, but not the negation of their OR.
static const wr_ast_expr *parse_row_not_distinct(wr_parser *p, wr_str start,
                                                 const wr_ast_exprs *row) {
    const wr_ast_expr *differs = compare_fields(p, start, row, "is distinct from", "or");
    wr_ast_expr *same = wr_new_operator(p, "and", differs->at);
    for (size_t i = 0; i < differs->args.count; i++)
        wr_add_arg(p, same, wr_apply(p, "not", start, differs->args.items[i], NULL));
    return same;
}

const wr_ast_expr *wr_parse_row_test(wr_parser *p, wr_str start, const wr_ast_expr *first) {
    wr_ast_exprs row = {0};
    WR_APPEND(p, &row, first);
    wr_parse_exprs(p, &row);
    wr_expect(p, ")");
    if (wr_accept(p, "IN")) return parse_row_in(p, start, &row);
    if (wr_accept(p, "NOT IN"))
        return wr_apply(p, "not", start, parse_row_in(p, start, &row), NULL);
    if (wr_accept(p, "= ANY") || wr_accept(p, "= SOME")) return wr_parse_any(p, &row, "=", start);
    if (wr_accept(p, "<> ALL") || wr_accept(p, "!= ALL"))
        return wr_apply(p, "not", start, wr_parse_any(p, &row, "=", start), NULL);
    if (wr_accept(p, "=")) return compare_fields(p, start, &row, "=", "and");
    if (wr_accept(p, "<>") || wr_accept(p, "!=")) return compare_fields(p, start, &row, "<>", "or");
    if (wr_accept(p, "IS NOT DISTINCT FROM")) return parse_row_not_distinct(p, start, &row);
    if (wr_accept(p, "IS DISTINCT FROM"))
        return compare_fields(p, start, &row, "is distinct from", "or");
    refuse_row(p, start);
    return first;
}
