#include "plan/bind_loop.h"

#include "ops/loop.h"
#include "ops/time_checks.h"

typedef struct {
    wr_scope scope;
    wr_str variable;
    const wr_column *time;
} loop_binding;

static wr_loop_base base_named(const loop_binding *l, const wr_ast_expr *ast) {
    if (ast->kind != WR_AST_NAME || ast->parts.count != 1) return WR_FROM_ZERO;
    const wr_str name = ast->parts.items[0].text;
    return wr_name_equal(name, l->variable)    ? WR_FROM_VARIABLE
           : wr_name_equal(name, WR_STR("ST")) ? WR_FROM_START
                                               : WR_FROM_ZERO;
}

static bool is_constant(const loop_binding *l, const wr_ast_expr *ast) {
    if (ast->kind == WR_AST_NAME) return base_named(l, ast) == WR_FROM_ZERO;
    for (size_t i = 0; i < ast->args.count; i++) {
        if (!is_constant(l, ast->args.items[i])) return false;
    }
    return true;
}

static bool is_operator(const wr_ast_expr *ast, wr_str name) {
    return ast->kind == WR_AST_CALL && ast->args.count == 2 && wr_str_equal(ast->name.text, name);
}

static bool bind_point(const loop_binding *l, const wr_ast_expr *ast, int64_t *out) {
    wr_planner *p = l->scope.binder->p;
    const wr_type type = l->time->type;
    const wr_expr *point = wr_bind_constant(&l->scope, ast, type.kind);
    if (!point) return false;
    const wr_value *value = &point->constant;
    const bool widens = value->type.kind == WR_DATE && type.kind == WR_TIMESTAMP;
    if (value->null || (value->type.kind != type.kind && !widens))
        return WR_REFUSE(p, ast->at,
                         "Write a value of that type, or count from ST, the first row's time.",
                         "%s needs a %s, as %s is one", l->scope.clause, wr_type_name(type).text,
                         wr_quote(wr_column_name(p, l->time)).text);
    *out = value->as.i64 * (widens ? WR_US_PER_DAY : 1);
    if (wr_time_fits_windows(*out)) return true;
    return WR_REFUSE(p, ast->at, "Give it a value nearer to zero.",
                     "%s is out of range for a window, which ends at 2^62", l->scope.clause);
}

static bool bind_term(const loop_binding *l, const wr_ast_expr *ast, wr_loop_term *out) {
    wr_planner *p = l->scope.binder->p;
    *out = (wr_loop_term){base_named(l, ast), 0};
    if (out->base != WR_FROM_ZERO) return true;
    if (is_constant(l, ast)) return bind_point(l, ast, &out->ticks);

    const bool adds = is_operator(ast, WR_STR("+"));
    const bool length_is_first = adds && is_constant(l, ast->args.items[0]);
    if (!length_is_first &&
        !((adds || is_operator(ast, WR_STR("-"))) && is_constant(l, ast->args.items[1])))
        return WR_REFUSE(p, ast->at, "Write it as in WINDOW (t - 9, t) or WINDOW (ST, t + 5).",
                         "%s takes a constant, or else ST or the loop's variable plus or minus one",
                         l->scope.clause);
    int64_t length;
    if (!bind_term(l, ast->args.items[length_is_first], out) ||
        !wr_bind_ticks(&l->scope, ast->args.items[!length_is_first], l->time, INT64_MIN, &length))
        return false;
    out->ticks += adds ? length : -length;
    if (out->ticks >= -WR_LENGTH_MAX && out->ticks <= WR_LENGTH_MAX) return true;
    return WR_REFUSE(p, ast->at, "Give it a smaller value.", "%s is too large", l->scope.clause);
}

static bool bind_limit(loop_binding *l, const char *clause, const wr_ast_expr *ast,
                       wr_loop_term *out) {
    l->scope.clause = clause;
    if (!bind_term(l, ast, out)) return false;
    if (!wr_loop_term_moves(*out)) return true;
    return WR_REFUSE(l->scope.binder->p, ast->at, "Write a constant, or count from ST.",
                     "%s cannot use the loop's own variable", clause);
}

static bool bind_step(loop_binding *l, const wr_ast_expr *ast, int64_t *step) {
    l->scope.clause = "STEP";
    if (!wr_bind_ticks(&l->scope, ast, l->time, INT64_MIN, step)) return false;
    if (*step > 0) return true;
    return WR_REFUSE(l->scope.binder->p, ast->at,
                     "A stream only moves forward. Loop from the earliest time to the latest, and "
                     "for the reverse order add ORDER BY window_end DESC.",
                     "STEP must be more than zero");
}

static bool is_surely_before(wr_loop_term a, wr_loop_term b) {
    return a.base == b.base && a.ticks < b.ticks;
}

static bool check_loop(wr_planner *p, const wr_ast_loop *ast, const wr_loop *loop) {
    if (is_surely_before(loop->high, loop->low))
        return WR_REFUSE(p, ast->high->at, "Write the earlier end first.",
                         "this window ends before it starts");
    if (ast->to && is_surely_before(loop->to, loop->from))
        return WR_REFUSE(p, ast->to->at, "Write the earlier time after FROM.",
                         "this loop ends before it starts");
    if (loop->has_to || wr_loop_term_moves(loop->low) || wr_loop_term_moves(loop->high))
        return true;
    return WR_REFUSE(p, ast->high->at, "Add TO. For one snapshot, write FROM ST TO ST.",
                     "this loop would give the same window for ever");
}

static bool make_start(wr_planner *p, wr_loop *loop) {
    if (loop->from.base != WR_FROM_START && loop->to.base != WR_FROM_START &&
        loop->low.base != WR_FROM_START && loop->high.base != WR_FROM_START)
        return true;
    loop->start = WR_MAKE(p, _Atomic int64_t, 1);
    if (loop->start) atomic_init(loop->start, WR_START_UNKNOWN);
    return loop->start != NULL;
}

bool wr_bind_loop(wr_scope scope, const wr_ast_window *ast, wr_window *window) {
    wr_planner *p = scope.binder->p;
    const wr_ast_loop *parts = ast->loop;
    loop_binding l = {scope, parts->variable.text, window->time};
    if (wr_name_equal(l.variable, WR_STR("ST")))
        return WR_REFUSE(p, parts->variable.at, "Give the variable another name, such as t.",
                         "ST is the time of the first row");
    wr_loop *loop = WR_MAKE(p, wr_loop, 1);
    if (!loop || !bind_limit(&l, "FROM", parts->from, &loop->from) ||
        !bind_step(&l, ast->slide, &loop->step) ||
        (parts->to && !bind_limit(&l, "TO", parts->to, &loop->to)))
        return false;
    loop->has_to = parts->to != NULL;
    l.scope.clause = "WINDOW";
    if (!bind_term(&l, parts->low, &loop->low) || !bind_term(&l, parts->high, &loop->high) ||
        !check_loop(p, parts, loop) || !make_start(p, loop))
        return false;
    window->shape = (wr_windows){.kind = WR_WINDOW_LOOP, .range = 1, .slide = 1, .loop = loop};
    return true;
}

bool wr_find_loop_start(wr_planner *p, wr_window *window, const wr_rel *as_named, wr_rel **rows) {
    if (!window->shape.loop || !window->shape.loop->start) return true;
    wr_rel *node =
        wr_rel_create(p, WR_REL_JUDGE, wr_rel_in_arrival_order(p, *rows, window->time, UINT64_MAX));
    if (!node || !WR_ADD(p, &node->operands, window->time)) return false;
    node->window = window;
    node->finds_start = true;
    if (wr_rel_input(node)->flow == WR_FLOW_IN_ORDER) window->start_rows = as_named;
    *rows = node;
    return true;
}

static const wr_expr *time_as_written(const wr_window *window) {
    const wr_column *time = window->time;
    return time->home->kind == WR_REL_PROJECT ? time->definition : time->ref;
}

bool wr_loops_start_together(const wr_window *a, const wr_window *b) {
    return !a->shape.loop->start || (a->start_rows && a->start_rows == b->start_rows &&
                                     wr_expr_equal(time_as_written(a), time_as_written(b)));
}
