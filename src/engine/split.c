// Finds where a statement ends, for a program that takes a script piece by piece.
#include "engine/engine.h"
#include "sql/lexer.h"

// A string, name or comment that more text may yet close.
static bool is_unclosed(wr_token token) {
    return token.kind == WR_TOKEN_BAD &&
           (wr_spells(token.text, "'") || wr_spells(token.text, "E'") ||
            wr_spells(token.text, "\"") || wr_spells(token.text, "/*") ||
            (token.text.size > 1 && token.text.data[0] == '$'));
}

weir_status weir_find_statement(weir_engine *engine, const char *sql, size_t size, size_t *start,
                                size_t *end, weir_error **error) {
    wr_token token = wr_lex((wr_str){sql, size});
    *start = (size_t)(token.text.data - sql);
    const bool may_end = size && memchr(sql, ';', size); // far quicker to see than the tokens
    while (may_end && token.kind != WR_TOKEN_END && !is_unclosed(token)) {
        *end = (size_t)(token.text.data - sql) + token.text.size;
        if (wr_spells(token.text, ";")) return WEIR_OK;
        token = wr_lex((wr_str){sql + *end, size - *end});
    }
    *end = size;

    pthread_mutex_lock(&engine->lock);
    const wr_limits limits = engine->settings.limits;
    pthread_mutex_unlock(&engine->lock);
    wr_error err;
    const wr_status status = wr_script_check_size(size, &limits, &err);
    return status == WR_OK ? WEIR_WAITING : wr_report(NULL, NULL, status, &err, error);
}
