// What a stream declares of the order of its rows: PUNCTUATED ON, CLUSTERED ON and UNIQUE.
#include "sql/grammar.h"

wr_ast_names wr_parse_promised_columns(wr_parser *p) {
    if (!wr_at(p, "(")) wr_expected(p, "its columns in parentheses");
    const wr_ast_names columns = wr_parse_column_names(p);
    wr_names seen = {0};
    for (size_t i = 0; i < columns.count; i++)
        wr_refuse_repeat(p, "column", &seen, columns.items[i]);
    return columns;
}

static const wr_ast_expr *parse_cluster_slack(wr_parser *p) {
    if (!wr_accept(p, "SLACK")) return NULL;
    const wr_ast_expr *slack = wr_parse_length(p);
    if (!wr_accept_rows_unit(p) && wr_expected(p, "ROWS"))
        wr_error_hint(p->err, "Say how many rows of other keys may come between two of one key, "
                              "as in SLACK 10 ROWS.");
    return slack;
}

bool wr_accept_promise(wr_parser *p, wr_ast_statement *statement) {
    wr_ast_promise promise = {.at = p->token.text};
    const bool has_on = wr_follows(p, "ON");
    if (!has_on && !wr_follows(p, "(")) return false;
    if (wr_accept(p, "PUNCTUATED")) {
        promise.kind = WR_AST_PUNCTUATED;
    } else if (wr_accept(p, "CLUSTERED")) {
        promise.kind = WR_AST_CLUSTERED;
    } else if (wr_accept(p, "UNIQUE")) {
        promise.kind = WR_AST_UNIQUE;
    } else {
        return false;
    }
    if (promise.kind != WR_AST_UNIQUE) wr_expect(p, "ON");
    promise.columns = wr_parse_promised_columns(p);
    if (promise.kind == WR_AST_CLUSTERED) promise.slack = parse_cluster_slack(p);
    promise.at = wr_span_from(p, promise.at);
    WR_APPEND(p, &statement->promises, promise);
    return true;
}

void wr_accept_unique_column(wr_parser *p, wr_ast_statement *statement, wr_ast_name column) {
    wr_ast_promise promise = {.kind = WR_AST_UNIQUE, .at = p->token.text};
    if (!wr_accept(p, "UNIQUE")) return;
    WR_APPEND(p, &promise.columns, column);
    WR_APPEND(p, &statement->promises, promise);
}

// A watermark that is PUNCTUATED for each key reads punctuations on those keys and its column.
void wr_parse_stream_watermark(wr_parser *p, wr_ast_statement *statement) {
    const wr_ast_watermark watermark = wr_parse_watermark(p);
    WR_APPEND(p, &statement->watermarks, watermark);
    if (!watermark.is_punctuated || !watermark.per.count) return;
    wr_ast_promise promise = {.kind = WR_AST_PUNCTUATED, .at = watermark.at};
    for (size_t i = 0; i < watermark.per.count; i++)
        WR_APPEND(p, &promise.columns, watermark.per.items[i]);
    WR_APPEND(p, &promise.columns, watermark.column);
    WR_APPEND(p, &statement->promises, promise);
}
