// Writes an expression as SQL. Every operand that is itself an operation is in parentheses.
#include "data/print.h"
#include "expr/function.h"

typedef struct {
    wr_buffer *out;
    const wr_str *column_names;
} printer;

static void print_expr(printer to, const wr_expr *expr, bool enclosed);

static void print_constant(wr_buffer *out, const wr_value *value) {
    wr_kind kind = value->type.kind;
    bool finite = kind == WR_DOUBLE && value->as.f64 - value->as.f64 == 0;
    if (value->null || kind == WR_BOOLEAN || kind == WR_BIGINT || kind == WR_DECIMAL || finite) {
        wr_print_value(out, value);
        return;
    }
    if (kind != WR_TEXT) wr_buffer_printf(out, "%s ", wr_type_name(value->type).text);
    wr_buffer_add_char(out, '\'');
    wr_str text = wr_kind_is_text(kind) ? wr_text_str(&value->as.text) : (wr_str){0};
    for (size_t at = 0; at < text.size; at++) {
        if (kind == WR_BYTES) {
            wr_buffer_printf(out, "%02x", (uint8_t)text.data[at]);
            continue;
        }
        if (text.data[at] == '\'') wr_buffer_add_char(out, '\'');
        wr_buffer_add_char(out, text.data[at]);
    }
    if (!wr_kind_is_text(kind)) wr_print_value(out, value);
    wr_buffer_add_char(out, '\'');
}

static void print_list(printer to, const wr_expr *call, uint32_t first) {
    wr_buffer_add_char(to.out, '(');
    for (uint32_t at = first; at < call->arg_count; at++) {
        if (at > first) wr_buffer_add_text(to.out, ", ");
        print_expr(to, call->args[at], true);
    }
    wr_buffer_add_char(to.out, ')');
}

static void print_case(printer to, const wr_expr *call) {
    wr_buffer_add_text(to.out, "CASE");
    for (uint32_t at = 0; at < call->arg_count; at++) {
        bool last = at + 1 == call->arg_count;
        wr_buffer_add_text(to.out, last ? " ELSE " : at % 2 ? " THEN " : " WHEN ");
        print_expr(to, call->args[at], true);
    }
    wr_buffer_add_text(to.out, " END");
}

static void print_keyword(wr_buffer *out, wr_str name) {
    for (size_t at = 0; at < name.size; at++) {
        char c = name.data[at];
        wr_buffer_add_char(out, (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c));
    }
}

static bool is_operator(const wr_expr *call, wr_str name) {
    static const char *const words[] = {"and", "or", "not", "in", "like", "ilike"};
    for (size_t at = 0; at < WR_COUNT(words); at++) {
        if (wr_expr_is_call(call, words[at])) return true;
    }
    bool word = name.data[0] == '$' || (name.data[0] >= 'a' && name.data[0] <= 'z');
    return !word || memchr(name.data, ' ', name.size);
}

static void print_operation(printer to, const wr_expr *call, wr_str name) {
    if (call->arg_count == 1 && !memchr(name.data, ' ', name.size)) {
        print_keyword(to.out, name);
        if (name.size > 1) wr_buffer_add_char(to.out, ' ');
        print_expr(to, call->args[0], false);
        return;
    }
    bool is_like = wr_expr_is_call(call, "like") || wr_expr_is_call(call, "ilike");
    print_expr(to, call->args[0], false);
    for (uint32_t at = 1; at < WR_MAX(call->arg_count, 2); at++) {
        wr_buffer_add_char(to.out, ' ');
        print_keyword(to.out, is_like && at == 2 ? WR_STR("escape") : name);
        if (at == call->arg_count) return;
        wr_buffer_add_char(to.out, ' ');
        if (wr_expr_is_call(call, "in")) {
            print_list(to, call, 1);
            return;
        }
        print_expr(to, call->args[at], false);
    }
}

static void print_call(printer to, const wr_expr *call, bool enclosed) {
    wr_str name = wr_function_name(call->function);
    if (wr_expr_is_call(call, "cast") || wr_expr_is_call(call, "try_cast")) {
        print_keyword(to.out, name);
        wr_buffer_add_char(to.out, '(');
        print_expr(to, call->args[0], true);
        wr_buffer_printf(to.out, " AS %s)", wr_type_name(call->type).text);
    } else if (wr_expr_is_call(call, "case")) {
        print_case(to, call);
    } else if (wr_expr_is_call(call, ".") && wr_expr_is_known(call->args[1])) {
        print_expr(to, call->args[0], false);
        wr_buffer_add_char(to.out, '.');
        wr_buffer_add(to.out, wr_expr_text(call->args[1]));
    } else if (is_operator(call, name)) {
        if (!enclosed) wr_buffer_add_char(to.out, '(');
        print_operation(to, call, name);
        if (!enclosed) wr_buffer_add_char(to.out, ')');
    } else {
        wr_buffer_add(to.out, name);
        print_list(to, call, 0);
    }
}

static void print_expr(printer to, const wr_expr *expr, bool enclosed) {
    if (expr->kind == WR_EXPR_CALL) {
        print_call(to, expr, enclosed);
    } else if (expr->kind == WR_EXPR_CONSTANT) {
        print_constant(to.out, &expr->constant);
    } else if (to.column_names) {
        wr_buffer_add(to.out, to.column_names[expr->column]);
    } else {
        wr_buffer_printf(to.out, "#%" PRIu32, expr->column);
    }
}

void wr_expr_print(wr_buffer *out, const wr_expr *expr, const wr_str *column_names) {
    print_expr((printer){out, column_names}, expr, true);
}
