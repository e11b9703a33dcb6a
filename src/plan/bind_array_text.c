// x = ANY ('{a,b}'), which is how drivers pass a list as one parameter. The array is a constant in
// PostgreSQL's notation, and becomes the list of an IN.
#include "plan/bind_parameter.h"

#include "expr/unbound.h"

static void skip(wr_str *rest, size_t size) {
    *rest = wr_str_trim((wr_str){rest->data + size, rest->size - size});
}

// Takes an element into `out`, which has room for all that is left. False if it is malformed.
static bool take_element(wr_str *rest, char *out, wr_str *element, bool *is_null) {
    const bool is_quoted = rest->size && rest->data[0] == '"';
    size_t at = is_quoted, size = 0;
    for (; at < rest->size; at++) {
        const char c = rest->data[at];
        if (c == '"' || (!is_quoted && (c == ',' || c == '{' || c == '}'))) break;
        at += c == '\\' && at + 1 < rest->size;
        out[size++] = rest->data[at];
    }
    if (is_quoted ? at == rest->size : size == 0) return false;
    *element = is_quoted ? (wr_str){out, size} : wr_str_trim((wr_str){out, size});
    *is_null = !is_quoted && at == size && wr_name_equal(*element, WR_STR("null"));
    skip(rest, at + is_quoted);
    return true;
}

static bool refuse_array(wr_planner *p, wr_str text, wr_str at) {
    wr_planner_refuse(p, at, "Write one such as '{1,2}' or '{\"a\",\"b\"}', with one dimension.",
                      "%s is not a valid array", wr_quote(text).text);
    p->err->code = "22P02";
    return false;
}

static bool add_elements(wr_planner *p, const wr_ast_expr *array, wr_str text, wr_exprs *list) {
    wr_str rest = wr_str_trim(text);
    if (rest.size < 2 || rest.data[0] != '{' || rest.data[rest.size - 1] != '}')
        return refuse_array(p, text, array->at);
    char *scratch = WR_MAKE(p, char, rest.size);
    if (!scratch) return false;
    rest.size--;
    skip(&rest, 1);
    for (bool more = rest.size; more;) {
        wr_ast_parameter element = {.type = array->type};
        if (!take_element(&rest, scratch, &element.value, &element.null) ||
            (rest.size && rest.data[0] != ','))
            return refuse_array(p, text, array->at);
        const wr_expr *value = wr_bind_parameter(p, &element);
        if (!value || !wr_planner_spend(p, WR_WORK_BIND) || !WR_ADD(p, list, value)) return false;
        if ((more = rest.size)) skip(&rest, 1);
    }
    return true;
}

const wr_expr *wr_bind_in_array(const wr_scope *scope, const wr_ast_expr *call) {
    wr_planner *p = scope->binder->p;
    const wr_expr *value = wr_bind_expr(scope, call->args.items[0]);
    const wr_expr *array = value ? wr_bind_expr(scope, call->args.items[1]) : NULL;
    if (!array) return NULL;
    if (wr_expr_is_unbound(array)) // stands for a test that is not known yet
        return wr_expr_type_unbound(&p->builder, array, WR_TYPE(WR_TEXT))
                   ? WR_CALL(p, "=", value, value)
                   : NULL;
    if (array->kind == WR_EXPR_CONSTANT && array->constant.null)
        return wr_planner_null(p, WR_TYPE(WR_BOOLEAN));
    array = wr_expr_coerce(&p->builder, array, WR_TYPE(WR_TEXT));
    if (!array) return NULL;
    if (array->kind != WR_EXPR_CONSTANT)
        return WR_REFUSE(p, call->at, NULL, "this array must be a constant");

    wr_exprs list = {0};
    if (!WR_ADD(p, &list, value) ||
        !add_elements(p, call, wr_text_str(&array->constant.as.text), &list))
        return NULL;
    if (list.count == 1) return wr_planner_boolean(p, false);
    return wr_expr_call(&p->builder, WR_STR("in"), list.items, (uint32_t)list.count);
}
