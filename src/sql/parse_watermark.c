// The watermark clause, of a stream or inside a bracket.
#include "sql/grammar.h"

static void parse_slack(wr_parser *p, wr_ast_watermark *watermark) {
    watermark->adapts = wr_accept(p, "ADAPTIVE");
    if (!watermark->adapts) {
        watermark->slack = wr_parse_length(p);
        watermark->by_rows = wr_accept_rows_unit(p);
        return;
    }
    const bool has_number = p->token.kind == WR_TOKEN_NUMBER || p->token.kind == WR_TOKEN_PARAMETER;
    if (has_number) watermark->slack = wr_parse_primary(p);
    if (!(has_number && wr_accept(p, "PERCENT")) &&
        wr_expected(p, has_number ? "PERCENT" : "a percentage"))
        wr_error_hint(p->err, "Write it as in SLACK ADAPTIVE 99 PERCENT.");
}

// A stream must know before it is read whether it has punctuations, so a bracket is too late.
static bool accept_punctuated(wr_parser *p, wr_ast_watermark *watermark) {
    if (!watermark->column.at.data && wr_token_is(p->token, "PUNCTUATED") &&
        wr_syntax_error(p, p->token.text, "PUNCTUATED is declared on a stream, not in a bracket"))
        wr_error_hint(p->err, "Write WATERMARK FOR ts PUNCTUATED among the stream's columns.");
    if (!watermark->column.at.data || !wr_accept_part(p, "PUNCTUATED", watermark->is_punctuated))
        return false;
    return (watermark->is_punctuated = true);
}

static void check_punctuated(wr_parser *p, const wr_ast_watermark *watermark) {
    if ((watermark->as || watermark->slack || watermark->max_jump) &&
        wr_syntax_error(p, watermark->at,
                        "rows do not move a PUNCTUATED watermark, so it has no %s",
                        watermark->as      ? "AS"
                        : watermark->slack ? "SLACK"
                                           : "MAX JUMP"))
        wr_error_hint(p->err, "To have both rows and punctuations move it, give it a SLACK, and "
                              "declare PUNCTUATED ON its column too.");
}

bool wr_accept_watermark_part(wr_parser *p, wr_ast_watermark *watermark) {
    if (accept_punctuated(p, watermark)) return true;
    if (wr_accept_part(p, "PER", watermark->per.count > 0)) {
        watermark->per = wr_parse_promised_columns(p);
        return true;
    }
    if (wr_accept_part(p, "SLACK", watermark->slack || watermark->as)) {
        parse_slack(p, watermark);
        return true;
    }
    if (!wr_accept(p, "MAX")) return wr_accept_length(p, "IDLE", &watermark->idle);
    if (!wr_accept_length(p, "JUMP", &watermark->max_jump) &&
        !wr_accept_length(p, "AHEAD", &watermark->max_ahead))
        wr_expected(p, "JUMP or AHEAD after MAX");
    return true;
}

wr_ast_watermark wr_parse_watermark(wr_parser *p) {
    wr_ast_watermark watermark = {.at = p->token.text};
    wr_expect(p, "WATERMARK FOR");
    watermark.column = wr_parse_name(p, "a column's name");
    if (wr_at(p, ".") &&
        wr_syntax_error(p, watermark.column.at, "a watermark is declared for a column, not a path"))
        wr_error_hint(p->err,
                      "Compute a column, as in ts AS a.b::TIMESTAMP or ts AS epoch_ms(a.b). "
                      "If the column's own name has dots, put it in double quotes.");
    if (wr_accept(p, "AS")) watermark.as = wr_parse_arithmetic(p);
    while (wr_accept_watermark_part(p, &watermark)) continue;
    if (!watermark.as && !watermark.slack && !watermark.is_punctuated &&
        wr_expected(p, "AS, SLACK or PUNCTUATED"))
        wr_error_hint(p->err,
                      "Say how far rows may trail, as in WATERMARK FOR ts SLACK 5 SECONDS.");
    watermark.at = wr_span_from(p, watermark.at);
    if (watermark.is_punctuated) check_punctuated(p, &watermark);
    return watermark;
}
