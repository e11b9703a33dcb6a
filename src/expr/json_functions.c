// Dotted paths, -> and ->>, and the functions that inspect and build JSON.
#include "data/parse.h"
#include "data/print.h"
#include "expr/function.h"
#include "json/json.h"

enum {
    AS_TEXT = 1,  // a string without its quotes, and null as NULL
    ANY_CASE = 2, // a step of a dotted path, to which null is NULL too
};

// A string's text, which is in the batch's arena if it has escapes; any other value as it is.
static wr_str unwrap(wr_call *call, wr_str json) {
    if (json.data[0] != '"') return json;
    if (!memchr(json.data, '\\', json.size)) return (wr_str){json.data + 1, json.size - 2};
    char *text = wr_call_alloc(call, json.size);
    return text ? (wr_str){text, wr_json_unquote(json, text)} : WR_STR("");
}

static void return_part(wr_call *call, uint32_t row, bool found, wr_str json) {
    int variant = call->expr->function->variant;
    if (!found || (variant && json.data[0] == 'n')) {
        wr_return_null(call, row);
    } else {
        wr_return_slice(call, row, variant & AS_TEXT ? unwrap(call, json) : json);
    }
}

static void step(wr_call *call) {
    bool any_case = call->expr->function->variant & ANY_CASE;
    bool by_index = call->expr->args[1]->type.kind == WR_BIGINT;
    WR_EACH_ROW(call, row) {
        wr_str json = wr_text_arg(call, 0, row), part = {0};
        bool found = by_index ? wr_json_element(json, wr_i64_arg(call, 1, row), &part)
                              : wr_json_member(json, wr_text_arg(call, 1, row), any_case, &part);
        return_part(call, row, found, part);
    }
}

static void extract_path(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str json = wr_text_arg(call, 0, row);
        bool found = true;
        for (uint32_t at = 1; found && at < call->expr->arg_count; at++) {
            wr_str name = wr_text_arg(call, at, row);
            int64_t index;
            found = json.data[0] == '['
                        ? wr_parse_bigint(name, &index) && wr_json_element(json, index, &json)
                        : wr_json_member(json, name, false, &json);
        }
        return_part(call, row, found, json);
    }
}

static const wr_function path_to_json = {".", .flags = WR_NEVER_FAILS, .kernel = step,
                                         .variant = ANY_CASE},
                         json_to_text = {"cast", .flags = WR_NEVER_FAILS | WR_FLEXIBLE,
                                         .kernel = extract_path, .variant = AS_TEXT};

const wr_expr *wr_expr_unwrap(wr_expr_builder *builder, const wr_expr *expr) {
    if (!expr || expr->type.kind != WR_JSON) return expr;
    return wr_expr_apply(builder, &json_to_text, WR_TYPE(WR_TEXT), &expr, 1);
}

bool wr_expr_is_path(const wr_expr *expr) {
    return wr_expr_is_unwrapped(expr);
}

const wr_expr *wr_expr_path_as_json(wr_expr_builder *builder, const wr_expr *expr) {
    if (!expr || !wr_expr_is_unwrapped(expr)) return expr;
    if (expr->function == &json_to_text) return expr->args[0];
    return wr_expr_apply(builder, &path_to_json, WR_TYPE(WR_JSON), expr->args, expr->arg_count);
}

static int order_of_numbers(wr_str a, wr_str b) {
    int64_t i, j;
    if (wr_parse_bigint(a, &i) && wr_parse_bigint(b, &j)) return (i > j) - (i < j);
    double x, y;
    if (wr_parse_double(a, &x) && wr_parse_double(b, &y)) return (x > y) - (x < y);
    return wr_str_compare(a, b);
}

// Two numbers compare as numbers, and anything else by its text.
static void compare_json(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str a = wr_text_arg(call, 0, row), b = wr_text_arg(call, 1, row);
        bool numbers = wr_json_kind_of(a) == WR_JSON_NUMBER && wr_json_kind_of(b) == WR_JSON_NUMBER;
        call->out.i64[row] =
            numbers ? order_of_numbers(a, b) : wr_str_compare(unwrap(call, a), unwrap(call, b));
    }
}

static const char *kind_name(wr_str json) {
    static const char *const names[] = {
        [WR_JSON_NULL] = "null",     [WR_JSON_BOOLEAN] = "boolean", [WR_JSON_NUMBER] = "number",
        [WR_JSON_STRING] = "string", [WR_JSON_ARRAY] = "array",     [WR_JSON_OBJECT] = "object"};
    return names[wr_json_kind_of(json)];
}

static void type_of(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_return_slice(call, row, wr_str_of(kind_name(wr_text_arg(call, 0, row))));
    }
}

static bool open_array(wr_call *call, uint32_t row, wr_json_cursor *cursor) {
    wr_str json = wr_text_arg(call, 0, row);
    if (json.data[0] != '[') {
        wr_call_fail(call, row, "%s is a JSON %s, not an array", wr_quote(json).text,
                     kind_name(json));
        return false;
    }
    *cursor = wr_json_open(json);
    return true;
}

static void array_length(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_json_cursor cursor;
        if (!open_array(call, row, &cursor)) continue;
        int64_t count = 0;
        for (wr_str key, value; wr_json_next(&cursor, &key, &value);) count++;
        call->out.i64[row] = count;
    }
}

static void array_to_string(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_json_cursor cursor;
        if (!open_array(call, row, &cursor)) continue;
        wr_buffer *out = wr_call_scratch(call);
        wr_str separator = {0};
        for (wr_str key, value;
             wr_json_next(&cursor, &key, &value) && !wr_call_scratch_full(call);) {
            bool null = value.data[0] == 'n';
            if (null && call->expr->arg_count < 3) continue;
            wr_buffer_add(out, separator);
            wr_buffer_add(out, null ? wr_text_arg(call, 2, row) : unwrap(call, value));
            separator = wr_text_arg(call, 1, row);
        }
        wr_return_scratch(call, row);
    }
}

static void is_valid(wr_call *call) {
    WR_EACH_ROW(call, row) {
        wr_str text = wr_str_trim(wr_text_arg(call, 0, row));
        const char *problem, *end = text.data + text.size;
        call->out.booleans[row] =
            wr_json_skip(text.data, end, call->expr->limits->max_nesting, &problem) == end;
    }
}

// The variant is the opening bracket, or 0 for a bare value. An object's names are TEXT.
static void build(wr_call *call) {
    char open = (char)call->expr->function->variant;
    WR_EACH_ROW(call, row) {
        wr_buffer *out = wr_call_scratch(call);
        bool null_name = false;
        if (open) wr_buffer_add_char(out, open);
        for (uint32_t at = 0; at < call->expr->arg_count && !wr_call_scratch_full(call); at++) {
            wr_value value = wr_value_arg(call, at, row);
            null_name |= open == '{' && at % 2 == 0 && value.null;
            if (at) wr_buffer_add_char(out, open == '{' && at % 2 ? ':' : ',');
            wr_print_json(out, &value);
        }
        if (open) wr_buffer_add_char(out, open == '{' ? '}' : ']');
        if (null_name) {
            wr_call_fail(call, row, "the name of a JSON object's member is NULL");
        } else {
            wr_return_scratch(call, row);
        }
    }
}

static const wr_expr *bind_build(wr_expr_builder *builder, const wr_function *function,
                                 const wr_expr **args, uint32_t count) {
    bool object = function->variant == '{';
    if (object && count % 2) {
        return wr_expr_refuse(builder,
                              "Give names and values in turn: json_build_object('a', 1, 'b', 2).",
                              "a JSON object needs a value for each name");
    }
    for (uint32_t at = 0; at < count; at++) {
        args[at] = object && at % 2 == 0 ? wr_expr_cast(builder, args[at], WR_TYPE(WR_TEXT), false)
                                         : wr_expr_path_as_json(builder, args[at]);
        if (!args[at]) return NULL;
    }
    return wr_expr_apply(builder, function, WR_TYPE(WR_JSON), args, count);
}

// JSON counts from 0. The functions that give arrays of text count from 1, as in PostgreSQL,
// where regexp_match(...)[1] is the usual way to get a group.
static const wr_expr *bind_subscript(wr_expr_builder *builder, const wr_function *function,
                                     const wr_expr **args, uint32_t count) {
    (void)function, (void)count;
    if (!args[0]->is_text_array || args[1]->type.kind != WR_BIGINT)
        return wr_expr_binary(builder, "->", args[0], args[1]);
    return wr_expr_binary(builder, "$element", args[0], args[1]);
}

static void element(wr_call *call) {
    WR_EACH_ROW(call, row) {
        int64_t position = wr_i64_arg(call, 1, row);
        wr_str part = {0};
        bool found =
            position > 0 && wr_json_element(wr_text_arg(call, 0, row), position - 1, &part);
        return_part(call, row, found, part);
    }
}

enum { SAFE = WR_NEVER_FAILS };

const wr_function wr_json_functions[] = {
    {".", "jt:t", SAFE | WR_FLEXIBLE, step, .variant = AS_TEXT | ANY_CASE},
    {"->", "jt:j", SAFE, .kernel = step},
    {"->", "ji:j", SAFE, .kernel = step},
    {"[]", "jt", .bind = bind_subscript},
    {"[]", "ji", .bind = bind_subscript},
    {"$element", "ji:t", SAFE, element, .variant = AS_TEXT},
    {"->>", "jt:t", SAFE, step, .variant = AS_TEXT},
    {"->>", "ji:t", SAFE, step, .variant = AS_TEXT},
    {"json_extract_path|jsonb_extract_path", "jt*:j", SAFE, .kernel = extract_path},
    {"json_extract_path_text|jsonb_extract_path_text", "jt*:t", SAFE, extract_path,
     .variant = AS_TEXT},
    {"$compare_json", "jj:i", SAFE, .kernel = compare_json},
    {"json_typeof|jsonb_typeof", "j:t", SAFE, .kernel = type_of},
    {"json_array_length|jsonb_array_length|cardinality|array_length", "j:i",
     .kernel = array_length},
    {"array_to_string", "jt|t:t", .kernel = array_to_string},
    {"json_valid", "t:b", SAFE, .kernel = is_valid},
    {"json_valid", "j:b", SAFE, .kernel = is_valid},
    {"to_json|to_jsonb", "a", 0, build, .bind = bind_build},
    {"json_build_array|jsonb_build_array|json_array", "|a*", WR_TAKES_NULLS, build,
     .bind = bind_build, .variant = '['},
    {"json_build_object|jsonb_build_object|json_object", "|a*", WR_TAKES_NULLS, build,
     .bind = bind_build, .variant = '{'},
    {0},
};
