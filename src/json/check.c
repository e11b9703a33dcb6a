// Checks JSON against RFC 8259. It does not recurse, so no setting can exhaust the stack.
#include "json/json.h"
#include "json/scan.h"

enum { DEPTH_MAX = 1 << 16 };

static const char cut_off[] = "it is cut off";

static const char *refuse(const char **problem, const char *phrase) {
    *problem = phrase;
    return NULL;
}

static WR_ALWAYS_INLINE const char *skip_string(const char *at, const char *end,
                                                const char **problem) {
    for (at++;;) {
        at = wr_json_skip_plain(at, end);
        if (at == end) return refuse(problem, cut_off);
        if (WR_LIKELY(*at == '"')) return at + 1;
        if (*at == '\\') {
            if (end - at < 2 || (at[1] == 'u' && end - at < 6)) return refuse(problem, cut_off);
            bool known = at[1] == 'u' ? wr_json_hex4(at + 2) >= 0
                                      : at[1] != '\0' && strchr("\"\\/bfnrt", at[1]) != NULL;
            if (!known) return refuse(problem, "a string holds an unknown escape");
            at += at[1] == 'u' ? 6 : 2;
        } else if ((uint8_t)*at < ' ') {
            return refuse(problem, "a string holds a control character that is not escaped");
        } else {
            size_t length = wr_utf8_length(at, end);
            if (!length)
                return refuse(problem, "a string is not UTF-8; the option encoding names another");
            at += length;
        }
    }
}

// NULL unless there is at least one.
static const char *skip_digits(const char *at, const char *end) {
    const char *first = at;
    while (at < end && *at >= '0' && *at <= '9') at++;
    return at == first ? NULL : at;
}

static const char *skip_number(const char *at, const char *end, const char **problem) {
    const char *first = at + (*at == '-');
    at = skip_digits(first, end);
    if (at && *first == '0' && at - first > 1)
        return refuse(problem, "a number has a leading zero");
    if (at && at < end && *at == '.') at = skip_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')), end);
    return at ? at : refuse(problem, "a number lacks its digits");
}

static const char *skip_scalar(const char *at, const char *end, const char **problem) {
    if (*at == '"') return skip_string(at, end, problem);
    if (WR_UNLIKELY(*at == 'N' || *at == 'I' || (*at == '-' && end - at > 1 && at[1] == 'I')))
        return refuse(problem,
                      "JSON has no words but null, true and false, not even NaN or Infinity");
    if (*at == '-' || (*at >= '0' && *at <= '9')) return skip_number(at, end, problem);
    if (end - at >= 4 && (!memcmp(at, "true", 4) || !memcmp(at, "null", 4))) return at + 4;
    if (end - at >= 5 && !memcmp(at, "false", 5)) return at + 5;
    return refuse(problem, "a value is missing or misspelled");
}

static const char *skip_key(const char *at, const char *end, const char **problem) {
    at = wr_json_skip_space(at, end);
    if (at == end) return refuse(problem, cut_off);
    if (*at != '"') return refuse(problem, "a key in double quotes is missing");
    at = skip_string(at, end, problem);
    if (!at) return NULL;
    at = wr_json_skip_space(at, end);
    if (at == end) return refuse(problem, cut_off);
    return *at == ':' ? at + 1 : refuse(problem, "a colon is missing after a key");
}

const char *wr_json_skip(const char *at, const char *end, uint32_t max_nesting,
                         const char **problem) {
    uint64_t outer[DEPTH_MAX / 64]; // `objects` as it was at each multiple of 64 levels
    uint64_t objects = 0;           // a bit for each open container, the innermost lowest
    uint32_t depth = 0;
    for (;;) {
        if (objects & 1) at = skip_key(at, end, problem);
        if (!at) return NULL;
        at = wr_json_skip_space(at, end);
        if (at == end) return refuse(problem, cut_off);
        if (*at == '{' || *at == '[') {
            if (depth >= max_nesting || depth == DEPTH_MAX)
                return refuse(problem, "it nests deeper than the setting max_nesting allows");
            if (depth % 64 == 0) outer[depth / 64] = objects;
            objects = objects << 1 | (*at == '{');
            depth++;
            at = wr_json_skip_space(at + 1, end);
            if (at == end || *at != (objects & 1 ? '}' : ']')) continue;
        } else {
            at = skip_scalar(at, end, problem);
            if (!at) return NULL;
        }
        for (;;) {
            if (depth == 0) return at;
            at = wr_json_skip_space(at, end);
            if (at == end) return refuse(problem, cut_off);
            if (*at == ',') break;
            if (*at++ != (objects & 1 ? '}' : ']'))
                return refuse(problem, "a comma or a closing bracket is missing");
            depth--;
            objects = depth % 64 == 0 ? outer[depth / 64] : objects >> 1;
        }
        at++;
    }
}

const char *wr_json_problem(wr_str text, uint32_t max_nesting) {
    if (!text.size) return cut_off;
    const char *problem = NULL, *end = text.data + text.size;
    const char *at = wr_json_skip(text.data, end, max_nesting, &problem);
    if (!at) return problem;
    return wr_json_skip_space(at, end) == end ? NULL : "more text follows the value";
}

bool wr_json_is_cut_off(const char *problem) {
    return problem == cut_off;
}
