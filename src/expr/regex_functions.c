// The ~ operators and the regexp_ functions.
#include "expr/function.h"
#include "expr/regex.h"
#include "expr/utf8.h"

enum { NEGATED = WR_REGEX_OWN_BIT, NO_FLAGS = WR_REGEX_FLAGS_AT };

static uint32_t select_matching(wr_call *call, uint32_t *kept) {
    bool negated = call->expr->function->variant & NEGATED;
    uint32_t count = 0;
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        kept[count] = row;
        count += wr_regex_next(&search) != negated;
    }
    return count;
}

// An optional argument that counts from `least`. One that is less fails the row.
static int64_t count_arg(wr_regex_search *search, uint32_t at, int64_t least, int64_t otherwise) {
    const wr_expr *expr = search->call->expr;
    if (at >= expr->arg_count || expr->args[at]->type.kind != WR_BIGINT) return otherwise;
    int64_t value = wr_i64_arg(search->call, at, search->row);
    if (value >= least) return value;
    search->failed = true;
    wr_call_fail(search->call, search->row, "argument %" PRIu32 " of %s must be at least %" PRId64,
                 at + 1, wr_quote(wr_function_name(expr->function)).text, least);
    return otherwise;
}

// Starts at the character that argument `at` names, if there is one.
static void start_from(wr_regex_search *search, wr_call *call, uint32_t row, uint32_t at) {
    wr_regex_start(search, call, row);
    int64_t skipped = count_arg(search, at, 1, 1) - 1;
    bool past_end = skipped && skipped > wr_utf8_length(search->text);
    search->next = wr_utf8_offset(search->text, skipped) + past_end;
}

static void return_group(wr_regex_search *search, bool found, int64_t group) {
    wr_str text;
    if (found && wr_regex_group(search, group, &text)) {
        wr_return_slice(search->call, search->row, text);
    } else {
        wr_return_null(search->call, search->row);
    }
}

// The first group if there is one, else the whole match.
static void substring(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        return_group(&search, wr_regex_next(&search), search.group_count > 0);
    }
}

// text, pattern, start, which match, flags, group
static void nth_substring(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        start_from(&search, call, row, 2);
        int64_t left = count_arg(&search, 3, 1, 1), group = count_arg(&search, 5, 0, 0);
        while (left && wr_regex_next(&search)) left--;
        return_group(&search, left == 0, group == 1 && !search.group_count ? 0 : group);
    }
}

// As in DuckDB, no match gives empty text.
static void extract(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        int64_t group = count_arg(&search, 2, 0, 0);
        wr_str text = WR_STR("");
        if (wr_regex_next(&search)) wr_regex_group(&search, group, &text);
        wr_return_slice(call, row, text);
    }
}

static void add_group(wr_regex_search *search, int64_t group) {
    wr_str text;
    wr_call_add_element(search->call, wr_regex_group(search, group, &text) ? &text : NULL);
}

static void extract_all(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        int64_t group = count_arg(&search, 2, 0, 0);
        wr_call_scratch(call);
        while (wr_regex_next(&search)) add_group(&search, group);
        wr_return_array(call, row);
    }
}

static void groups(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        if (!wr_regex_next(&search)) {
            wr_return_null(call, row);
            continue;
        }
        wr_call_scratch(call);
        for (int64_t group = search.group_count > 0; group <= search.group_count; group++)
            add_group(&search, group);
        wr_return_array(call, row);
    }
}

static void count_matches(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        start_from(&search, call, row, 2);
        int64_t count = 0;
        while (wr_regex_next(&search)) count++;
        call->out.i64[row] = count;
    }
}

// An empty match at either end of the text, or straight after another match, splits nothing.
static void split(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        wr_regex_start(&search, call, row);
        wr_call_scratch(call);
        size_t start = 0;
        while (wr_regex_next(&search)) {
            if (search.start == search.text.size || search.end == start) continue;
            wr_str field = wr_str_slice(search.text, start, search.start);
            wr_call_add_element(call, &field);
            start = search.end;
        }
        wr_str last = wr_str_slice(search.text, start, search.text.size);
        wr_call_add_element(call, &last);
        wr_return_array(call, row);
    }
}

// \1 to \9 are groups, \& and \0 the whole match, and \\ a backslash.
static void add_replacement(wr_buffer *out, const wr_regex_search *search, wr_str replacement) {
    for (size_t at = 0; at < replacement.size && !wr_call_scratch_full(search->call); at++) {
        wr_str text = wr_str_slice(replacement, at, at + 1);
        char next = text.data[0] == '\\' && at + 1 < replacement.size ? text.data[1] : '\0';
        bool is_group = next == '&' || (next >= '0' && next <= '9');
        at += is_group || next == '\\';
        if (!is_group || wr_regex_group(search, next == '&' ? 0 : next - '0', &text))
            wr_buffer_add(out, text);
    }
}

// text, pattern, replacement, then flags, or else: start, which match (0 for all), flags
static void replace(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_regex_search search;
        start_from(&search, call, row, 3);
        int64_t wanted = count_arg(&search, 4, 0, !search.global);
        wr_buffer *out = wr_call_scratch(call);
        size_t copied = 0;
        for (int64_t seen = 1;
             (!wanted || seen <= wanted) && !wr_call_scratch_full(call) && wr_regex_next(&search);
             seen++) {
            if (seen < wanted) continue;
            wr_buffer_add(out, wr_str_slice(search.text, copied, search.start));
            add_replacement(out, &search, wr_text_arg(call, 2, row));
            copied = search.end;
        }
        wr_buffer_add(out, wr_str_slice(search.text, copied, search.text.size));
        wr_return_scratch(call, row);
    }
}

#define PATTERN(flags_at) .prepare = wr_regex_prepare, .variant = (flags_at)

const wr_function wr_regex_functions[] = {
    {"~", "tt:b", .select = select_matching, PATTERN(NO_FLAGS)},
    {"~*", "tt:b", .select = select_matching, PATTERN(NO_FLAGS | WR_REGEX_ANY_CASE)},
    {"!~", "tt:b", .select = select_matching, PATTERN(NO_FLAGS | NEGATED)},
    {"!~*", "tt:b", .select = select_matching, PATTERN(NO_FLAGS | NEGATED | WR_REGEX_ANY_CASE)},
    {"regexp_like|regexp_matches", "tt|t:b", .select = select_matching, PATTERN(2)},
    {"substring", "tt:t", 0, substring, PATTERN(NO_FLAGS)},
    {"regexp_substr", "tt|iiti:t", 0, nth_substring, PATTERN(4)},
    {"regexp_extract", "tt|it:t", 0, extract, PATTERN(3)},
    {"regexp_extract_all", "tt|it:j", WR_TEXT_ARRAY, extract_all, PATTERN(3)},
    {"regexp_match", "tt|t:j", WR_TEXT_ARRAY, groups, PATTERN(2)},
    {"regexp_count", "tt|it:i", 0, count_matches, PATTERN(3)},
    {"regexp_split_to_array", "tt|t:j", WR_TEXT_ARRAY, split, PATTERN(2)},
    {"regexp_replace", "ttt|t:t", 0, replace, PATTERN(3 | WR_REGEX_TAKES_G)},
    {"regexp_replace", "ttti|it:t", 0, replace, PATTERN(5 | WR_REGEX_TAKES_G)},
    {0},
};
