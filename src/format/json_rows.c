#include "format/json_rows.h"

#include "base/hash.h"

const char *wr_json_take_key(const char *at, const char *end, wr_str *key) {
    const char *problem, *first = wr_json_skip_space(at, end);
    at = first < end && *first == '"' ? wr_json_skip(first, end, 0, &problem) : NULL;
    if (!at) return NULL;
    *key = (wr_str){first, (size_t)(at - first)};
    at = wr_json_skip_space(at, end);
    return at < end && *at == ':' ? wr_json_skip_space(at + 1, end) : NULL;
}

uint64_t wr_json_first_key_hash(const char *at, const char *end) {
    wr_str key;
    return wr_json_take_key(at + 1, end, &key) ? wr_hash_bytes(key) : 0;
}

// ---- Rows that are not sound objects

// The closing quote, or the byte before the line feed that shows it to be missing.
static const char *last_of_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) {
        if (*at == '\n') return at - 1;
        at += *at == '\\' && at + 1 < end && at[1] != '\n';
    }
    return WR_MIN(at, end - 1);
}

// Whether no sound value could go on with a '{' here, while the next row could start with it.
static bool starts_next_row(char previous, bool starts_line, bool in_object) {
    return previous == ',' ? in_object : starts_line && previous != ':' && previous != '[';
}

// Follows brackets and strings alone, so that a broken row costs only itself. Sets the record's
// text and `next`.
static void delimit_broken(const wr_syntax *syntax, const char *first, const char *end,
                           wr_record *record) {
    uint64_t objects = 0; // a bit for each open bracket, the innermost lowest
    size_t depth = 0;
    char previous = ':';
    bool starts_line = false, closed = false;
    const char *at = first;
    for (; at < end; at++) {
        const char c = *at;
        if (c == '\n' && !depth && !syntax->in_array) break;
        starts_line |= c == '\n';
        if (wr_json_is_space(c)) continue;
        const bool is_outermost = depth == (*first == '{');
        if (at > first && syntax->in_array && (c == ']' ? is_outermost : c == ',' && !depth)) break;
        if (c == '{' && starts_next_row(previous, starts_line, objects & 1)) break;
        if (c == '"') {
            at = last_of_string(at, end);
        } else if (c == '{' || c == '[') {
            objects = objects << 1 | (c == '{');
            depth++;
        } else if ((c == '}' || c == ']') && depth) {
            closed = c == '}' && is_outermost;
            if (closed) break;
            objects >>= 1;
            depth--;
        }
        previous = c;
        starts_line = false;
    }
    record->text = wr_str_trim((wr_str){first, (size_t)(at - first) + closed});
    record->next = at;
    record->terminated = at < end;
}

static wr_record row_at(const wr_syntax *syntax, const char *first, const char *end) {
    wr_record record = {.terminated = true};
    const char *stop =
        *first == '{' ? wr_json_skip(first, end, syntax->max_nesting, &record.problem) : NULL;
    if (stop) {
        record.text = (wr_str){first, (size_t)(stop - first)};
        record.next = stop - 1;
        return record;
    }
    delimit_broken(syntax, first, end, &record);
    record.problem = wr_json_problem(record.text, syntax->max_nesting);
    record.state = record.problem ? WR_RECORD_BROKEN_JSON : WR_RECORD_NO_OBJECT;
    return record;
}

wr_record wr_json_row_of(const wr_syntax *syntax, wr_str text) {
    return row_at(syntax, text.data, text.data + text.size);
}

// ---- The end of an array

// Passes the remaining members of the objects around the array. NULL if they are broken.
static const char *close_wrappers(const wr_syntax *syntax, const char *at, const char *end) {
    for (uint32_t open = syntax->wrapper_count; at && open;) {
        at = wr_json_skip_space(at, end);
        const char *problem;
        wr_str key;
        if (at < end && *at == '}') {
            open--;
            at++;
        } else {
            at = at < end && *at == ',' ? wr_json_take_key(at + 1, end, &key) : NULL;
            if (at) at = wr_json_skip(at, end, syntax->max_nesting, &problem);
        }
    }
    return at;
}

// `at` is past the ']'. Only the end of the input shows that nothing else follows.
static wr_record after_array(const wr_syntax *syntax, const char *at, const char *end) {
    const char *closed = close_wrappers(syntax, at, end);
    const wr_str rest = wr_str_trim(closed ? (wr_str){closed, (size_t)(end - closed)} : WR_STR(""));
    wr_record record = {.state = WR_RECORD_AFTER_ARRAY, .text = rest, .next = end};
    if (!rest.size) {
        record.state = closed ? WR_RECORD_BLANK : WR_RECORD_UNCLOSED_JSON;
        record.text = (wr_str){at, 0};
    } else if (rest.data[0] == '[' && !syntax->wrapper_count) { // which may be of any size
        record.text.size = 1;
        record.next = rest.data;
        record.terminated = true;
    }
    return record;
}

// ---- Records

static wr_record find_record(const wr_syntax *syntax, const char *at, const char *end) {
    const char *first = wr_json_row_start(syntax, at, end);
    if (first) return row_at(syntax, first, end);

    const char *passed = at + (*at == '}' || (syntax->in_array && *at == '['));
    first = wr_json_skip_space(passed, end);
    if (first < end && *first == ',') first = wr_json_skip_space(passed = first + 1, end);
    if (first == end) {
        return (wr_record){.state = syntax->in_array ? WR_RECORD_UNCLOSED_JSON : WR_RECORD_BLANK,
                           .text = {passed, 0},
                           .next = end};
    }
    if (syntax->in_array && *first == ']') return after_array(syntax, first + 1, end);
    wr_record record = row_at(syntax, first, end);
    if (record.state == WR_RECORD_SOUND) {
        record.state = WR_RECORD_BROKEN_JSON;
        record.problem = "a comma is missing before it";
    }
    return record;
}

wr_record wr_json_row_at(const wr_syntax *syntax, const char *at, const char *end) {
    wr_record record = find_record(syntax, at, end);
    record.breaks_before = wr_count_line_feeds(at, record.text.data);
    record.line_breaks = record.breaks_before + wr_count_line_feeds(record.text.data, record.next);
    return record;
}

// ---- Starting in the middle

// An object that follows another may be a row, or part of a string or of an array within a row.
// The last two soon lead to something that is no row. Returns the first '}' from which only rows
// follow for `proof_size` bytes, or as far as the bytes go; or NULL.
static const char *find_run_of_rows(const wr_syntax *syntax, const char *at, const char *end,
                                    size_t proof_size) {
    enum { RUNS_TRIED = 200 };
    for (int tried = 0; tried < RUNS_TRIED && (at = memchr(at, '}', (size_t)(end - at))); at++) {
        if (!wr_json_row_start(syntax, at, end)) continue;
        tried++;
        for (const char *start = at;;) {
            const wr_record record = find_record(syntax, at, end);
            if (record.state == WR_RECORD_BLANK || (size_t)(at - start) >= proof_size) return start;
            if (record.state != WR_RECORD_SOUND) {
                const char *after = wr_json_skip_space(at + 1, end);
                if (at > start && !record.terminated && (after == end || *after != ']'))
                    return start; // the bytes end here
                break;
            }
            at = record.next;
        }
    }
    return NULL;
}

size_t wr_json_rows_guess_start(const wr_syntax *syntax, const char *bytes, size_t size) {
    enum { PROOF_SIZE = 2048 };
    const char *start = size ? find_run_of_rows(syntax, bytes + 1, bytes + size, PROOF_SIZE) : NULL;
    return start ? (size_t)(start - bytes) : size;
}

// All the bytes may lie within one row's array, so the rows must also begin as the first one did.
size_t wr_json_rows_safe_start(const wr_syntax *syntax, const char *bytes, size_t size) {
    const char *start = size ? find_run_of_rows(syntax, bytes, bytes + size, size) : NULL;
    if (!start) return size;
    const char *end = bytes + size, *first = wr_json_row_start(syntax, start, end);
    return wr_json_first_key_hash(first, end) == syntax->first_key_hash ? (size_t)(start - bytes)
                                                                        : size;
}
