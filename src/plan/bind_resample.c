#include "plan/bind_resample.h"

#include "expr/interpolate.h"
#include "plan/group_promises.h"
#include "plan/join_tree.h"

typedef struct wr_resample {
    wr_join_request join;
    const wr_column *sample_time; // the right input's, as a twin
    wr_terms sample_rank;         // likewise, once something has asked for it
} wr_resample;

bool wr_is_resample(const wr_ast_from *ast) {
    return ast && ast->kind == WR_AST_FROM_JOIN && ast->join.resample && !ast->alias.text.size &&
           !ast->bracket && !ast->sample.percent;
}

// ---- FROM

static bool bind_input(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_relation *out) {
    wr_from from = {0};
    if (!wr_bind_from(b, names, ast, &from) ||
        !wr_rel_check_grows(b->p, from.rows.node, "RESAMPLE JOIN", ast->at))
        return false;
    if (from.window)
        return WR_REFUSE(b->p, ast->at,
                         "Put the window in a subquery, or apply it to the resampled rows.",
                         "an input of RESAMPLE JOIN cannot have a window");
    *out = from.rows;
    return !out->time || out->time_dropped ||
           wr_refuse_keyed_time(b->p, out->node, out->time, "RESAMPLE JOIN",
                                "Use an ASOF join, or JOIN ... WITHIN", ast->at);
}

// Each name of USING then stands for the left input's column.
static bool bind_using(wr_binder *b, wr_catalog catalog, const wr_ast_names *names,
                       const wr_relation *rows, wr_relation *samples, wr_exprs *conjuncts) {
    for (size_t i = 0; i < names->count; i++) {
        wr_ast_name part = names->items[i];
        const wr_ast_expr name = {WR_AST_NAME, part.at, .parts = {.items = &part, .count = 1}};
        const wr_from sides[] = {{.rows = *rows}, {.rows = *samples}};
        const wr_expr *values[2];
        for (size_t side = 0; side < 2; side++) {
            const wr_scope scope = wr_scope_of(b, catalog, "USING", &sides[side]);
            if (!(values[side] = wr_bind_expr(&scope, &name))) return false;
        }
        const wr_expr *equal = WR_CALL(b->p, "=", values[0], values[1]);
        if (!wr_add_conjuncts(b->p, wr_planner_placed(b->p, equal, part.at), conjuncts))
            return false;
        for (size_t at = 0; at < samples->columns.count; at++)
            samples->columns.items[at].shadowed |=
                wr_name_equal(samples->columns.items[at].name, part.text);
    }
    return true;
}

bool wr_bind_resample(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    wr_planner *p = b->p;
    wr_resample *resample = from->resample = WR_MAKE(p, wr_resample, 1);
    wr_relation *rows = &from->rows, samples;
    if (!resample || !bind_input(b, names, ast->input, rows) ||
        !bind_input(b, names, ast->right, &samples))
        return false;
    wr_join_request *join = &resample->join;
    *join = (wr_join_request){.form = WR_JOIN_LEFT, .at = ast->join.at};
    join->times[0] = rows->time_dropped ? NULL : rows->time;
    if (!wr_join_set_right(p, join, &samples) ||
        !wr_bind_within(b, names.catalog, &ast->join, join) ||
        !bind_using(b, names.catalog, &ast->join.using, rows, &samples, &join->conjuncts))
        return false;
    resample->sample_time = samples.time;
    for (size_t i = 0; i < samples.columns.count; i++) {
        wr_named_column named = samples.columns.items[i];
        named.not_in_star = true;
        if (!WR_ADD(p, &rows->columns, named)) return false;
    }
    const wr_scope on = wr_scope_of(b, names.catalog, "ON", from);
    return !ast->join.on ||
           wr_add_conjuncts(p, wr_bind_condition(&on, ast->join.on), &join->conjuncts);
}

// ---- Aggregates

static bool add_rank(wr_planner *p, wr_resample *resample, wr_terms *terms) {
    wr_terms *rank = &resample->sample_rank;
    if (!rank->count) {
        if (!wr_rel_rank(p, resample->join.inputs[1], rank)) return false;
        for (size_t i = 0; i < rank->count; i++) {
            wr_column *column = wr_column_read_by(p, rank->items[i].expr);
            const wr_column *twin = wr_join_twin(p, &resample->join, 1, column);
            if (!twin) return false;
            rank->items[i].expr = twin->ref;
        }
    }
    for (size_t i = 0; i < rank->count; i++) {
        if (!WR_ADD(p, terms, rank->items[i])) return false;
    }
    return true;
}

bool wr_resample_order(wr_planner *p, const wr_from *from, wr_terms *terms) {
    return WR_ADD(p, terms, (wr_order_term){.expr = from->resample->sample_time->ref}) &&
           add_rank(p, from->resample, terms);
}

// The nearest row on one side that has a value. Of equal times the later arrival wins, as in ASOF.
static bool find_nearest(const wr_scope *scope, const wr_rel_call *call, bool after,
                         wr_timed_value *out) {
    wr_planner *p = scope->binder->p;
    wr_resample *resample = scope->from->resample;
    const wr_expr *time = resample->sample_time->ref, *wanted = resample->join.times[0]->ref;
    const wr_expr *has_value = WR_CALL(p, "not", WR_CALL(p, "is null", call->request.args[0]));
    const wr_expr *counts = after ? WR_CALL(p, ">=", time, wanted) : WR_CALL(p, "<=", time, wanted);
    if (call->filter) counts = WR_CALL(p, "and", counts, call->filter);
    wr_terms order = {0};
    if (!(counts = WR_CALL(p, "and", counts, has_value)) ||
        !WR_ADD(p, &order, (wr_order_term){time, .descending = after}) ||
        !add_rank(p, resample, &order))
        return false;

    const wr_aggregate_request value = {WR_STR("last"), call->request.args, 1,
                                        false,          order.items,        (uint32_t)order.count};
    const wr_aggregate_request when = {after ? WR_STR("min") : WR_STR("max"),
                                       &resample->sample_time->ref, .arg_count = 1};
    const wr_column *columns[] = {
        wr_aggregation_add(p, scope->aggregation, (wr_rel_call){when, .filter = counts}),
        wr_aggregation_add(p, scope->aggregation, (wr_rel_call){value, .filter = counts})};
    if (!columns[0] || !columns[1]) return false;
    *out = (wr_timed_value){columns[0]->ref, columns[1]->ref};
    return true;
}

bool wr_is_interpolate(const wr_ast_expr *call) {
    return wr_name_equal(call->name.text, WR_STR("interpolate"));
}

const wr_expr *wr_bind_interpolate(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    if (!scope->from || !scope->from->resample || !scope->aggregation || scope->in_aggregate)
        return WR_REFUSE(
            p, ast->at,
            "Write SELECT a.t, interpolate(b.x) FROM a RESAMPLE JOIN b WITHIN 1 MINUTE.",
            "interpolate can stand only where an aggregate of a RESAMPLE JOIN can");
    if (ast->args.count != 1 || ast->distinct || ast->order.count)
        return WR_REFUSE(p, ast->at, "Write interpolate(x), and FILTER (WHERE ...) if you want it.",
                         "interpolate takes one value, without DISTINCT or ORDER BY");
    wr_scope inner = *scope;
    inner.in_aggregate = true;
    inner.aggregation = NULL;
    inner.clause = "interpolate";
    wr_rel_call call = {0};
    const wr_expr **value = WR_MAKE(p, const wr_expr *, 1);
    if (!value || !wr_bind_aggregate_request(&inner, ast, WR_ORDER_NONE, &call) ||
        !(*value = wr_expr_coerce(&p->builder, call.request.args[0], WR_TYPE(WR_DOUBLE))))
        return NULL;
    call.request.args = value;
    wr_timed_value before, after;
    if (!find_nearest(scope, &call, false, &before) || !find_nearest(scope, &call, true, &after))
        return NULL;
    return wr_expr_interpolate(&p->builder, scope->from->resample->join.times[0]->ref, before,
                               after);
}

// ---- The plan

static bool check_no_samples(const wr_select *s, const wr_expr *expr, wr_str at) {
    const wr_column *sample = wr_columns_find_in(s->p, &s->from->resample->join.twins, expr);
    if (!sample) return true;
    return WR_REFUSE(s->p, at,
                     "Use it inside an aggregate, such as avg or interpolate. To choose among "
                     "those rows, use ON or FILTER.",
                     "%s is a column of the input that is resampled, so it has several values",
                     wr_quote(wr_column_name(s->p, sample)).text);
}

static bool add_keys_read(wr_select *s, const wr_expr *expr) {
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (!add_keys_read(s, expr->args[i])) return false;
    }
    const bool is_input = expr->kind == WR_EXPR_COLUMN && wr_column_read_by(s->p, expr)->home;
    return !is_input || wr_select_add_key(s, &s->aggregation.keys, expr);
}

// What an expression reads of the left row goes through the grouping as keys.
static const wr_expr *pass_on(const void *select, const wr_ast_expr *ast, const wr_expr *expr) {
    wr_select *s = *(wr_select *const *)select;
    const bool ok =
        check_no_samples(s, expr, ast ? ast->at : s->query->at) && add_keys_read(s, expr);
    return ok ? expr : NULL;
}

// Changes that are spelled out as rows are ranked by their values, which may repeat.
static bool may_share_ranks(const wr_rel *node) {
    bool may = node->change != WR_GROWS;
    for (size_t i = 0; i < node->inputs.count; i++) may |= may_share_ranks(node->inputs.items[i]);
    return may;
}

static bool tell_equal_rows_apart(wr_select *s) {
    wr_planner *p = s->p;
    const wr_group_keys *keys = &s->aggregation.keys;
    wr_rel **node = &s->from->rows.node;
    if (!may_share_ranks(*node)) return true;
    wr_over_window window = {.at = s->from->resample->join.at};
    wr_column *copy = wr_column_create(p, WR_STR("copy"), WR_TYPE(WR_BIGINT));
    for (size_t i = 0; i < keys->count; i++) {
        if (!WR_ADD(p, &window.partition, keys->items[i].expr)) return false;
    }
    return copy &&
           WR_ADD(p, &window.calls, (wr_over_call){WR_OVER_ROW_NUMBER, .call.result = copy}) &&
           (*node = wr_rel_over(p, *node, &window, 1, NULL)) && add_keys_read(s, copy->ref);
}

static bool choose_keys(wr_select *s) {
    const wr_relation *rows = &s->from->rows;
    wr_terms rank = {0};
    if (!add_keys_read(s, rows->time->ref) || !wr_rel_rank(s->p, rows->node, &rank)) return false;
    for (size_t i = 0; i < rank.count; i++) {
        if (!wr_select_add_key(s, &s->aggregation.keys, rank.items[i].expr)) return false;
    }
    if (!tell_equal_rows_apart(s)) return false;
    for (size_t i = 0; i < s->outputs.count; i++) {
        if (!pass_on(&s, s->outputs.items[i].ast, s->outputs.items[i].expr)) return false;
    }
    return (!s->having.count || pass_on(&s, s->query->having, s->having.items[0])) &&
           (!s->qualify.count || pass_on(&s, s->query->qualify, s->qualify.items[0])) &&
           wr_overs_rewrite(s->p, &s->overs, pass_on, &s);
}

// The row of NULLs that stands for no samples is not one itself.
static bool skip_padding(wr_select *s) {
    wr_planner *p = s->p;
    const wr_expr *time = s->from->resample->sample_time->ref;
    const wr_expr *is_sample = WR_CALL(p, "not", WR_CALL(p, "is null", time));
    for (size_t i = 0; i < s->aggregation.calls.count; i++) {
        const wr_expr **filter = &s->aggregation.calls.items[i].filter;
        if (!(*filter = *filter ? WR_CALL(p, "and", is_sample, *filter) : is_sample)) return false;
    }
    s->aggregation.calls_by_hash = (wr_index){0}; // their filters have changed
    return true;
}

bool wr_plan_resample(wr_select *s) {
    wr_planner *p = s->p;
    wr_from *from = s->from;
    wr_join_request *join = &from->resample->join;
    if (s->query->group_by.count || s->query->group_by_all)
        return WR_REFUSE(p, s->query->group_by.count ? s->query->group_by.items[0]->at : join->at,
                         "Remove GROUP BY, or group the result in an outer query.",
                         "RESAMPLE JOIN gives one row for each of its left rows, so it takes no "
                         "GROUP BY");
    for (size_t i = 0; i < s->where.count; i++) {
        if (!check_no_samples(s, s->where.items[i], s->query->where->at)) return false;
    }
    from->rows.node = wr_rel_filter(p, from->rows.node, s->where);
    s->where = (wr_exprs){0};
    if (!from->rows.node || !choose_keys(s) || !skip_padding(s)) return false;
    join->inputs[0] = from->rows.node;
    return (from->rows.node = wr_rel_join(p, join));
}
