// Regular expressions, on PCRE2. A constant pattern is compiled once and shared by all threads;
// others are compiled as rows bring them, and each thread keeps its latest. Private to this folder.
//
// A call's first argument is the text, and its second the pattern.
#ifndef WR_REGEX_H
#define WR_REGEX_H

#include "expr/call.h"

// A function's variant is the position of its optional flags, and any of these.
enum {
    WR_REGEX_FLAGS_AT = 7,
    WR_REGEX_ANY_CASE = 8,
    WR_REGEX_TAKES_G = 16,
    WR_REGEX_OWN_BIT = 32, // for the kernel
};

WR_MUST_USE bool wr_regex_prepare(wr_expr_builder *builder, wr_expr *call);

// The matches in one row's text.
typedef struct {
    wr_call *call;
    uint32_t row;
    const struct wr_regex *regex;
    wr_str text;
    size_t next; // where the next search starts
    uint32_t group_count;
    bool global; // the flag g
    bool failed; // and the row has been marked

    // Of the latest match.
    size_t start, end;
    const size_t *offsets;
} wr_regex_search;

void wr_regex_start(wr_regex_search *search, wr_call *call, uint32_t row);
bool wr_regex_next(wr_regex_search *search);

// Group 0 is the whole match. False if there is no such group, or it took no part.
bool wr_regex_group(const wr_regex_search *search, int64_t group, wr_str *out);

void wr_regex_scratch_destroy(struct wr_regex_scratch *scratch); // accepts NULL

#endif
