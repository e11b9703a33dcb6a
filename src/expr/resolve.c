// Finds the overload that a name and its arguments mean.
#include "expr/cast.h"
#include "expr/decimal.h"
#include "expr/extension_parts.h"
#include "expr/function.h"
#include "expr/unbound.h"

#include <stdio.h>

static const wr_function *const tables[] = {
    wr_logic_functions,       wr_comparison_functions,  wr_arithmetic_functions,
    wr_math_functions,        wr_decimal_functions,     wr_time_arithmetic_functions,
    wr_time_bucket_functions, wr_time_part_functions,   wr_time_format_functions,
    wr_text_functions,        wr_text_search_functions, wr_format_functions,
    wr_like_functions,        wr_regex_functions,       wr_json_functions,
    wr_histogram_functions};

// Walks the functions that have a name, or all of them if the name is empty.
typedef struct {
    wr_str name;
    const wr_extensions *extensions; // or NULL
    size_t table, row;
} function_cursor;

static const wr_function *next_function(function_cursor *cursor) {
    for (; cursor->table < WR_COUNT(tables); cursor->table++, cursor->row = 0) {
        while (tables[cursor->table][cursor->row].names) {
            const wr_function *function = &tables[cursor->table][cursor->row++];
            if (!cursor->name.size || wr_function_is_named(function, cursor->name)) return function;
        }
    }
    while (cursor->extensions && cursor->row < cursor->extensions->count) {
        const wr_extension *extension = &cursor->extensions->items[cursor->row++];
        if (extension->kind != WR_EXTENSION_SOURCE &&
            wr_function_is_named(&extension->function, cursor->name))
            return &extension->function;
    }
    return NULL;
}

// Takes the first name from a list, which is NULL after the last.
static wr_str next_name(const char **names) {
    const char *start = *names, *bar = start[0] == '|' ? NULL : strchr(start, '|');
    *names = bar ? bar + 1 : NULL;
    return bar ? (wr_str){start, (size_t)(bar - start)} : wr_str_of(start);
}

wr_str wr_function_name(const wr_function *function) {
    const char *names = function->names;
    return next_name(&names);
}

bool wr_function_is_named(const wr_function *function, wr_str name) {
    for (const char *names = function->names; names;) {
        wr_str own = next_name(&names);
        if (own.size == name.size && wr_name_equal(own, name)) return true;
    }
    return false;
}

static bool is_word(wr_str name) {
    return name.data[0] >= 'a' && name.data[0] <= 'z';
}

// Whether it is written as a call. The others are SQL's keywords and operators.
static bool is_callable(wr_str name) {
    static const char *const keywords[] = {"and", "or", "not", "case", "in", "like", "ilike"};
    for (size_t at = 0; at < WR_COUNT(keywords); at++) {
        if (wr_str_equal(name, wr_str_of(keywords[at]))) return false;
    }
    return is_word(name) && !memchr(name.data, ' ', name.size);
}

bool wr_expr_is_function(wr_str name) {
    return name.size && next_function(&(function_cursor){.name = name});
}

void wr_expr_suggest_function(wr_suggestion *suggestion) {
    function_cursor cursor = {0};
    for (const wr_function *function; (function = next_function(&cursor));) {
        for (const char *names = function->names; names;) {
            wr_str name = next_name(&names);
            if (is_callable(name)) wr_suggestion_offer(suggestion, name);
        }
    }
}

// Signatures.

// The letter of argument `at`, or 0 if there cannot be so many.
static char letter_at(const char *signature, uint32_t at) {
    for (; *signature && *signature != ':'; signature++) {
        if (*signature == '|') continue;
        if (at == 0 || signature[1] == '*') return *signature;
        at--;
    }
    return 0;
}

static bool takes_count(const char *signature, uint32_t count) {
    return count >= strcspn(signature, "|*:") && (count == 0 || letter_at(signature, count - 1));
}

// WR_NULL for a letter that takes any type.
static wr_kind kind_of(char letter) {
    switch (letter) {
    case 'b': return WR_BOOLEAN;
    case 'i': return WR_BIGINT;
    case 'f': return WR_DOUBLE;
    case 'n': return WR_DECIMAL;
    case 't':
    case 'z': return WR_TEXT;
    case 'j': return WR_JSON;
    case 's': return WR_TIMESTAMP;
    case 'd': return WR_DATE;
    case 'v': return WR_INTERVAL;
    default: return WR_NULL;
    }
}

char wr_signature_letter(wr_kind kind) {
    const char *letter = "bifntjsdv";
    while (*letter && kind_of(*letter) != kind) letter++;
    return *letter;
}

// What it costs to pass an argument as another type. A literal that does not read as the type
// still beats widening another argument, so that `n + '1.5'` is an error, as `n = '1.5'` is.
enum {
    COST_NULL = 1,
    COST_NATURAL = 2,
    COST_ZONE_NAME = 3,
    COST_UNREADABLE = 5,
    COST_EXACT_WIDENING = 10,
    COST_TO_DOUBLE = 12,
    COST_UNUSUAL = 20,
    COST_LAST_RESORT = 100,
    COST_IMPOSSIBLE = 1 << 20,
};

static unsigned literal_cost(wr_str text, char letter) {
    wr_type type = WR_TYPE(kind_of(letter));
    if (letter == 'z')
        return text.size && (text.data[0] == '+' || text.data[0] == '-') ? 0 : COST_ZONE_NAME;
    if (type.kind == WR_TEXT) return 0;
    if (type.kind == WR_JSON) return COST_NATURAL;
    wr_scalar value;
    bool reads = type.kind == WR_DECIMAL ? wr_decimal_type_of_text(wr_str_trim(text), &type)
                                         : wr_cast_text(text, type, &value);
    return reads ? COST_NATURAL : COST_UNREADABLE;
}

static unsigned path_cost(wr_kind to) {
    if (to == WR_TEXT || to == WR_JSON) return 0;
    return to == WR_DOUBLE ? COST_NATURAL : to == WR_DECIMAL ? COST_IMPOSSIBLE : COST_UNUSUAL;
}

static unsigned cost_of(const wr_expr *arg, char letter) {
    wr_kind from = arg->type.kind, to = kind_of(letter);
    if (to == WR_NULL) return 0;
    if (wr_expr_is_quoted(arg)) return literal_cost(wr_expr_text(arg), letter);
    if (wr_expr_is_unwrapped(arg)) return path_cost(to);
    if (from == to) return 0;
    if (wr_expr_is_unbound(arg)) return to == WR_DOUBLE ? COST_NULL : COST_NATURAL;
    if (from == WR_NULL || arg->flexible) return COST_NULL;
    if (from == WR_JSON) return COST_NATURAL + path_cost(to);
    if ((from == WR_BIGINT && to == WR_DECIMAL) || (from == WR_DATE && to == WR_TIMESTAMP))
        return COST_EXACT_WIDENING;
    if ((from == WR_BIGINT || from == WR_DECIMAL) && to == WR_DOUBLE) return COST_TO_DOUBLE;
    bool whole = from == WR_DECIMAL && arg->type.scale == 0; // such as extract(year FROM t)
    if ((whole && to == WR_BIGINT) || (from == WR_TEXT && to == WR_JSON)) return COST_LAST_RESORT;
    return COST_IMPOSSIBLE;
}

static const wr_function *cheapest(function_cursor cursor, const wr_expr *const *args,
                                   uint32_t count) {
    const wr_function *best = NULL;
    uint64_t least = UINT64_MAX;
    for (const wr_function *function; least && (function = next_function(&cursor));) {
        bool fits = takes_count(function->signature, count);
        uint64_t total = 0;
        for (uint32_t at = 0; fits && at < count; at++) {
            unsigned cost = cost_of(args[at], letter_at(function->signature, at));
            fits = cost < COST_IMPOSSIBLE;
            total += cost;
        }
        if (fits && total < least) {
            best = function;
            least = total;
        }
    }
    return best;
}

// Errors.

typedef struct {
    char text[512];
    size_t size;
} phrase;

static void say(phrase *out, const char *first, const char *second) {
    size_t room = sizeof out->text - out->size;
    size_t size = (size_t)snprintf(out->text + out->size, room, "%s%s", first, second);
    out->size += WR_MIN(size, room - 1);
}

static void say_signature(phrase *out, const char *signature) {
    say(out, out->size ? " or " : "", "(");
    const char *separator = "";
    bool optional = false;
    for (; *signature && *signature != ':'; signature++) {
        if (*signature == '|') {
            optional = true;
            say(out, *separator ? " " : "", "[");
            continue;
        }
        wr_kind kind = kind_of(*signature);
        wr_type_label label = wr_type_name(WR_TYPE(kind));
        const char *type = kind == WR_NULL ? "value" : kind == WR_DECIMAL ? "DECIMAL" : label.text;
        say(out, separator, *signature == '*' ? "..." : *signature == 'z' ? "zone" : type);
        separator = ", ";
    }
    say(out, optional ? "]" : "", ")");
}

static const wr_expr *refuse_arguments(wr_expr_builder *builder, wr_str name,
                                       const wr_expr *const *args, uint32_t count) {
    phrase given = {0}, taken = {0};
    bool has_text = false;
    for (uint32_t at = 0; at < count; at++) {
        say(&given, at ? ", " : "", wr_type_name(args[at]->type).text);
        has_text |= args[at]->type.kind == WR_TEXT && !args[at]->flexible;
    }
    function_cursor cursor = {.name = name, .extensions = builder->extensions};
    bool named = false;
    for (const wr_function *function; (function = next_function(&cursor));) {
        say_signature(&taken, function->signature);
        named = is_word(wr_function_name(function));
    }
    wr_expr_refuse(builder, NULL, "%s %s does not take (%s)", named ? "function" : "operator",
                   wr_quote(name).text, given.text);
    if (named) {
        wr_error_hint(builder->err, "It takes %s.", taken.text);
    } else {
        wr_error_hint(builder->err, "Convert one side with a cast, such as %s.",
                      has_text ? "x::DOUBLE or x::TIMESTAMP" : "x::TEXT or x::DOUBLE");
    }
    return NULL;
}

static const wr_expr *refuse_name(wr_expr_builder *builder, wr_str name) {
    wr_suggestion suggestion = {.wanted = name};
    wr_expr_suggest_function(&suggestion);
    wr_expr_refuse(builder, NULL, "unknown function %s", wr_quote(name).text);
    wr_error_suggest(builder->err, &suggestion);
    return NULL;
}

// Calls.

static const wr_expr *convert(wr_expr_builder *builder, const wr_expr *arg, wr_kind to) {
    if (to == WR_NULL || (arg->type.kind == to && !wr_expr_is_unbound(arg))) return arg;
    return wr_expr_cast(builder, arg, to == WR_DECIMAL ? wr_decimal_type_of(arg) : WR_TYPE(to),
                        false);
}

// A signature's letters do not tell a DECIMAL's digits, which an extension declares.
static const wr_expr *convert_for(wr_expr_builder *builder, const wr_function *function,
                                  uint32_t at, const wr_expr *arg) {
    const wr_kind to = kind_of(letter_at(function->signature, at));
    if (to != WR_DECIMAL || !(function->flags & WR_EXTENSION)) return convert(builder, arg, to);
    return wr_expr_coerce(builder, arg, wr_extension_of(function)->arguments.fields[at].type);
}

const wr_function *wr_function_resolve(wr_expr_builder *builder, wr_str name,
                                       const wr_expr *const *args, uint32_t count,
                                       const wr_expr ***converted) {
    for (uint32_t at = 0; at < count; at++) {
        if (!args[at]) return NULL;
    }
    if (!wr_expr_is_function(name) && !wr_extensions_function_kind(builder->extensions, name)) {
        refuse_name(builder, name);
        return NULL;
    }
    const wr_function *function =
        cheapest((function_cursor){.name = name, .extensions = builder->extensions}, args, count);
    if (!function) refuse_arguments(builder, name, args, count);
    if (!function || !(*converted = wr_expr_alloc(builder, count * sizeof(void *)))) return NULL;
    for (uint32_t at = 0; at < count; at++) {
        if (!((*converted)[at] = convert_for(builder, function, at, args[at]))) return NULL;
    }
    return function;
}

const wr_expr *wr_expr_call(wr_expr_builder *builder, wr_str name, const wr_expr *const *args,
                            uint32_t count) {
    const wr_expr **converted;
    const wr_function *function = wr_function_resolve(builder, name, args, count, &converted);
    if (!function) return NULL;
    if (function->flags & WR_EXTENSION)
        return wr_expr_apply(builder, function, wr_extension_of(function)->result, converted,
                             count);

    const char *signature = function->signature, *colon = strchr(signature, ':');
    if (signature[0] == 'c' && !wr_expr_unify(builder, converted, count)) return NULL;
    if (function->bind) return function->bind(builder, function, converted, count);
    wr_type type = colon[1] == 'a' ? converted[0]->type : WR_TYPE(kind_of(colon[1]));
    return wr_expr_apply(builder, function, type, converted, count);
}

const wr_expr *wr_expr_unary(wr_expr_builder *builder, const char *name, const wr_expr *arg) {
    return wr_expr_call(builder, wr_str_of(name), &arg, 1);
}

const wr_expr *wr_expr_binary(wr_expr_builder *builder, const char *name, const wr_expr *left,
                              const wr_expr *right) {
    return wr_expr_call(builder, wr_str_of(name), (const wr_expr *[]){left, right}, 2);
}
