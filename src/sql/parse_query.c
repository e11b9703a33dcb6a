// Queries: WITH, SELECT, VALUES, the set operations, and the clauses that end a query.
#include "sql/grammar.h"

static wr_ast_query *new_query(wr_parser *p, wr_ast_query_kind kind, wr_str at) {
    wr_ast_query *query = WR_NODE(p, wr_ast_query);
    *query = (wr_ast_query){.kind = kind, .at = at, .depth = 1};
    return query;
}

static void stand_on(wr_parser *p, wr_ast_query *query, uint32_t depth_below) {
    query->depth = WR_MAX(query->depth, depth_below + 1);
    wr_check_depth(p, query->depth, query->at);
}

static void add_input(wr_parser *p, wr_ast_query *query, const wr_ast_query *input) {
    stand_on(p, query, input->depth);
    WR_APPEND(p, &query->inputs, input);
}

static const wr_ast_expr *parse_star(wr_parser *p, bool qualified) {
    wr_ast_expr *star = wr_new_expr(p, WR_AST_STAR, p->token.text);
    if (qualified) WR_APPEND(p, &star->parts, wr_parse_name(p, "a relation's name"));
    wr_expect(p, qualified ? ". *" : "*");
    star->at = wr_span_from(p, star->at);
    if (wr_at(p, "EXCLUDE") || wr_at(p, "EXCEPT ("))
        wr_not_yet(p, p->token.text, "leaving columns out of *", "List the columns that you want.");
    return star;
}

static wr_ast_item parse_item(wr_parser *p) {
    if (p->in_database && wr_token_names(p->token, "PUBLIC") && wr_follows(p, ".") &&
        wr_token_is(wr_peek_at(p, 4), "*") && wr_token_is(wr_peek_at(p, 3), ".")) {
        wr_advance(p);
        wr_advance(p);
    }
    bool qualified = wr_at_name(p) && wr_follows(p, ". *");
    if (qualified || wr_at(p, "*")) return (wr_ast_item){.expr = parse_star(p, qualified)};
    wr_ast_item item = {.expr = wr_parse_expr(p)};
    item.alias = wr_parse_alias(p);

    // In `SELECT DISTINT t.a`, the keyword passed for a column, and t for its alias.
    bool ends = p->token.kind != WR_TOKEN_SYMBOL || wr_at(p, ",") || wr_at(p, ";") || wr_at(p, ")");
    if (!ends && item.alias.text.size && !wr_at(p, "DISTINCT"))
        wr_refuse_misspelling(p, item.expr->at);
    return item;
}

static void parse_items(wr_parser *p, wr_ast_query *select) {
    if (select->at.data == p->exists_select && wr_at(p, "FROM")) {
        WR_APPEND(p, &select->items, (wr_ast_item){.expr = wr_new_one(p, select->at)});
        return;
    }
    do {
        wr_check_column_count(p, select->items.count + 1);
        WR_APPEND(p, &select->items, parse_item(p));
    } while (wr_accept(p, ","));
}

static void parse_group_by(wr_parser *p, wr_ast_query *select) {
    static const char *const sets[] = {"ROLLUP", "CUBE", NULL};
    select->group_by_all = wr_accept(p, "ALL");
    if (select->group_by_all) return;
    if (wr_at(p, "( )")) wr_not_yet(p, p->token.text, "GROUP BY ()", "Leave out the GROUP BY.");
    do {
        wr_refuse(p, "GROUPING SETS", "Use UNION ALL of a query for each grouping.");
        if (wr_token_is_any(p->token, sets) && wr_follows(p, "("))
            wr_not_yet(p, p->token.text, "GROUP BY with ROLLUP or CUBE",
                       "Use UNION ALL of a query for each grouping.");
        if (wr_at_row_value(p) && wr_accept(p, "(")) {
            wr_parse_exprs(p, &select->group_by);
            wr_expect(p, ")");
        } else {
            WR_APPEND(p, &select->group_by, wr_parse_expr(p));
        }
    } while (wr_accept(p, ","));
}

bool wr_at_observation(wr_parser *p) {
    return wr_at(p, "ISTREAM (") || wr_at(p, "DSTREAM (") || wr_at(p, "RSTREAM (");
}

// Takes its keyword and the parenthesis after that.
static wr_ast_query *open_observation(wr_parser *p) {
    const wr_ast_query_kind kind = wr_at(p, "ISTREAM")   ? WR_AST_ISTREAM
                                   : wr_at(p, "DSTREAM") ? WR_AST_DSTREAM
                                                         : WR_AST_RSTREAM;
    wr_ast_query *observation = new_query(p, kind, p->token.text);
    wr_advance(p);
    wr_expect(p, "(");
    return observation;
}

static wr_ast_query *close_observation(wr_parser *p, wr_ast_query *observation,
                                       const wr_ast_query *relation) {
    add_input(p, observation, relation);
    if (!wr_accept(p, "EVERY")) return observation;
    if (observation->kind != WR_AST_RSTREAM &&
        wr_syntax_error(p, p->previous, "only RSTREAM takes EVERY"))
        wr_error_hint(p->err, "ISTREAM and DSTREAM give each change at its own instant.");
    observation->every = wr_parse_arithmetic(p);
    return observation;
}

// After SELECT. In CQL's own spelling, ISTREAM(...) stands around the select list.
static wr_ast_query *parse_select(wr_parser *p) {
    wr_ast_query *select = new_query(p, WR_AST_SELECT, p->previous);
    wr_refuse(p, "DISTINCT ON",
              "Write QUALIFY row_number() OVER (PARTITION BY ... ORDER BY ...) = 1.");
    select->distinct = !wr_accept(p, "ALL") && wr_accept(p, "DISTINCT");
    wr_ast_query *observation = wr_at_observation(p) ? open_observation(p) : NULL;
    if (observation) select->distinct |= wr_accept(p, "DISTINCT");
    if (wr_token_is(p->token, "TOP") && wr_peek(p).kind == WR_TOKEN_NUMBER)
        wr_not_yet(p, p->token.text, "TOP", "Put LIMIT at the end of the query.");
    parse_items(p, select);
    if (observation) wr_expect(p, ")");
    wr_refuse(p, "INTO", "Use CREATE SINK name WITH (path = 'out.csv') AS SELECT ...");
    if (wr_accept(p, "FROM")) {
        select->from = wr_parse_from(p);
        stand_on(p, select, select->from->depth);
    }
    if (wr_accept(p, "WHERE")) select->where = wr_parse_expr(p);
    if (wr_accept(p, "GROUP")) {
        wr_expect(p, "BY");
        parse_group_by(p, select);
    }
    if (wr_accept(p, "HAVING")) select->having = wr_parse_expr(p);
    if (wr_accept(p, "WINDOW")) wr_parse_named_windows(p, select);
    if (wr_accept(p, "QUALIFY")) select->qualify = wr_parse_expr(p);
    if (!select->windows.count && wr_accept(p, "WINDOW")) wr_parse_named_windows(p, select);
    return observation ? close_observation(p, observation, select) : select;
}

static wr_ast_exprs parse_values_row(wr_parser *p) {
    wr_ast_exprs row = {0};
    wr_expect(p, "(");
    wr_parse_exprs(p, &row);
    wr_check_column_count(p, row.count);
    wr_expect(p, ")");
    return row;
}

wr_ast_query *wr_parse_values(wr_parser *p, wr_ast_exprs parse_row(wr_parser *)) {
    wr_ast_query *values = new_query(p, WR_AST_VALUES, p->previous);
    do {
        wr_str start = p->token.text;
        const wr_ast_exprs row = parse_row(p);
        size_t width = values->rows.count ? values->rows.items[0].count : row.count;
        if (row.count != width) {
            wr_syntax_error(
                p, wr_span_from(p, start),
                "the rows of VALUES differ in length: the first has %zu and this one %zu", width,
                row.count);
        }
        WR_APPEND(p, &values->rows, row);
    } while (wr_accept(p, ","));
    return values;
}

wr_ast_query *wr_parse_observation(wr_parser *p) {
    wr_ast_query *observation = open_observation(p);
    wr_enter(p);
    const wr_ast_query *relation = wr_parse_query(p);
    wr_leave(p);
    wr_expect(p, ")");
    return close_observation(p, observation, relation);
}

static wr_ast_query *parse_term(wr_parser *p) {
    if (wr_at_observation(p)) return wr_parse_observation(p);
    if (wr_accept(p, "SELECT")) return parse_select(p);
    if (wr_accept(p, "VALUES")) return wr_parse_values(p, parse_values_row);
    if (!wr_accept(p, "(")) {
        wr_expected(p, "SELECT");
        return new_query(p, WR_AST_SELECT, p->token.text);
    }
    wr_enter(p);
    wr_ast_query *inner = wr_parse_query(p);
    wr_leave(p);
    wr_expect(p, ")");
    return inner;
}

// Combines `left` with the operand that follows. `chain` is the node that the caller made last.
static wr_ast_query *combine(wr_parser *p, wr_ast_query_kind kind, wr_ast_query *left,
                             wr_ast_query *chain, wr_ast_query *parse_operand(wr_parser *)) {
    wr_str at = p->previous;
    bool all = !wr_accept(p, "DISTINCT") && wr_accept(p, "ALL");
    wr_refuse(p, "BY NAME", "List the columns in the same order on both sides.");
    if (!chain || chain->kind != kind || chain->all != all) {
        chain = new_query(p, kind, at);
        chain->all = all;
        add_input(p, chain, left);
    }
    add_input(p, chain, parse_operand(p));
    return chain;
}

static wr_ast_query *parse_intersection(wr_parser *p) {
    wr_ast_query *query = parse_term(p), *chain = NULL;
    while (wr_accept(p, "INTERSECT"))
        query = chain = combine(p, WR_AST_INTERSECT, query, chain, parse_term);
    return query;
}

static wr_ast_query *parse_union(wr_parser *p) {
    wr_ast_query *query = parse_intersection(p), *chain = NULL;
    while (wr_accept(p, "UNION") || wr_accept(p, "EXCEPT")) {
        wr_ast_query_kind kind = wr_spells(p->previous, "UNION") ? WR_AST_UNION : WR_AST_EXCEPT;
        query = chain = combine(p, kind, query, chain, parse_intersection);
    }
    return query;
}

// After WITH.
static void parse_with(wr_parser *p, wr_ast_query *clauses) {
    if (!wr_follows(p, "AS") && wr_at(p, "RECURSIVE"))
        wr_not_yet(p, p->token.text, "WITH RECURSIVE", NULL);
    wr_names seen = {0};
    do {
        wr_ast_with with = {.name = wr_parse_name(p, "a name for the query")};
        with.columns = wr_parse_column_names(p);
        wr_expect(p, "AS");
        if (!wr_accept(p, "MATERIALIZED")) (void)wr_accept(p, "NOT MATERIALIZED");
        wr_expect(p, "(");
        wr_enter(p);
        with.query = wr_parse_query(p);
        wr_leave(p);
        wr_expect(p, ")");
        wr_refuse_repeat(p, "query", &seen, with.name);
        clauses->depth = WR_MAX(clauses->depth, with.query->depth);
        WR_APPEND(p, &clauses->with, with);
    } while (wr_accept(p, ","));
}

static bool accept_rows(wr_parser *p) {
    return wr_accept(p, "ROWS") || wr_accept(p, "ROW");
}

// After FETCH.
static const wr_ast_expr *parse_fetch(wr_parser *p) {
    const wr_ast_expr *count = wr_new_one(p, p->previous);
    if (!wr_accept(p, "NEXT")) wr_expect(p, "FIRST");
    if (!accept_rows(p)) {
        count = wr_parse_arithmetic(p);
        if (!accept_rows(p)) wr_expected(p, "ROWS");
    }
    wr_refuse(p, "WITH TIES", "Write QUALIFY rank() OVER (ORDER BY ...) <= n.");
    wr_expect(p, "ONLY");
    return count;
}

static void parse_limit_and_offset(wr_parser *p, wr_ast_query *clauses) {
    for (bool limited = false;;) {
        if (!limited && wr_accept(p, "LIMIT")) {
            limited = true;
            if (!wr_accept(p, "ALL")) clauses->limit = wr_parse_expr(p);
        } else if (!limited && wr_accept(p, "FETCH")) {
            limited = true;
            clauses->limit = parse_fetch(p);
        } else if (!clauses->offset && wr_accept(p, "OFFSET")) {
            clauses->offset = wr_parse_expr(p);
            (void)accept_rows(p);
        } else {
            return;
        }
    }
}

static bool has_clauses(const wr_ast_query *query) {
    return query->with.count || query->order.count || query->limit || query->offset;
}

void wr_refuse_inner_emit(wr_parser *p, const char *place) {
    const wr_str start = p->token.text;
    if (wr_accept(p, "EMIT CHANGES") &&
        wr_syntax_error(p, wr_span_from(p, start), "EMIT CHANGES cannot stand in %s", place))
        wr_error_hint(p->err, "Move it to the end of the SELECT or CREATE SINK that writes the "
                              "result. It applies to the views and subqueries that are read.");
}

wr_ast_query *wr_parse_query(wr_parser *p) {
    wr_ast_query clauses = {0};
    if (wr_accept(p, "WITH")) parse_with(p, &clauses);
    wr_ast_query *query = parse_union(p);
    if (wr_accept(p, "ORDER")) {
        wr_expect(p, "BY");
        clauses.order = wr_parse_order(p);
    }
    parse_limit_and_offset(p, &clauses);
    wr_refuse(p, "FOR UPDATE", "Leave it out: there are no transactions, and so no locks.");
    if (p->nesting) wr_refuse_inner_emit(p, "a subquery");
    if (!has_clauses(&clauses)) return query;

    if (has_clauses(query)) {
        const wr_ast_query *inner = query;
        query = new_query(p, WR_AST_NESTED, inner->at);
        add_input(p, query, inner);
    }
    query->with = clauses.with;
    query->order = clauses.order;
    query->limit = clauses.limit;
    query->offset = clauses.offset;
    stand_on(p, query, clauses.depth);
    return query;
}

bool wr_at_query(wr_parser *p) {
    return wr_at_observation(p) || wr_at(p, "SELECT") || wr_at(p, "WITH") || wr_at(p, "VALUES") ||
           wr_at(p, "(");
}
