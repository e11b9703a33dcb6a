// Cuts a script into tokens. The lexer keeps no state, so the parser can look ahead freely, and
// it knows no keywords: what a word means depends on where it stands.
#ifndef WR_LEXER_H
#define WR_LEXER_H

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    WR_TOKEN_END,
    WR_TOKEN_WORD,
    WR_TOKEN_QUOTED_NAME,
    WR_TOKEN_STRING,
    WR_TOKEN_NUMBER,
    WR_TOKEN_PARAMETER,
    WR_TOKEN_SYMBOL,
    WR_TOKEN_BAD,
} wr_token_kind;

typedef struct {
    wr_token_kind kind;
    wr_str text;                // as written
    const char *problem, *hint; // of a bad token; the hint may be NULL
} wr_token;

// The first token of `rest`, which is well-formed UTF-8, after any spaces and comments.
wr_token wr_lex(wr_str rest);

// What a token stands for: without its quotes, and with its escapes undone.
WR_MUST_USE wr_status wr_token_value(wr_token token, wr_arena *arena, wr_str *out, wr_error *err);

// Whether the text is that keyword or symbol, which is given in upper case.
bool wr_spells(wr_str text, const char *keyword);

#endif
