// A system table is read while its query is planned, and becomes rows of constants.
#include "plan/bind_session.h"

static bool read_table(wr_planner *p, wr_str schema, wr_str name, wr_plan_table *out,
                       wr_suggestion *near) {
    const wr_plan_session *session = p->options->session;
    *out = (wr_plan_table){0};
    return session->read_table(session, schema, name, &p->arena, out, near, p->err) == WR_OK &&
           wr_planner_spend(p, out->values.count * WR_WORK_COPY);
}

static bool is_same(const wr_value *a, const wr_value *b) {
    if (a->null || b->null) return a->null == b->null;
    if (wr_kind_is_text(a->type.kind)) return wr_text_equal(&a->as.text, &b->as.text);
    if (a->type.kind == WR_BOOLEAN) return a->as.boolean == b->as.boolean;
    return wr_kind_is_i64(a->type.kind) && a->as.i64 == b->as.i64;
}

static bool bind_rows(wr_planner *p, const wr_plan_table *table, wr_relation *out) {
    const size_t width = table->columns.count, count = table->values.count;
    const wr_expr **values = WR_MAKE(p, const wr_expr *, count + 1);
    for (size_t i = 0; values && i < count; i++) {
        const wr_value *value = &table->values.items[i];
        const bool repeats = i >= width && is_same(value, value - width); // as most do
        values[i] = repeats ? values[i - width] : wr_expr_constant(&p->builder, *value);
        if (!values[i]) return false;
    }
    const wr_source_spec spec = {
        .stored = table->columns, .values = values, .value_rows = (uint32_t)(count / width)};
    return values && wr_bind_constant_rows(p, spec, out);
}

bool wr_bind_system_table(wr_planner *p, const wr_ast_from *ast, wr_relation *out) {
    if (!p->options->session)
        return WR_REFUSE(p, ast->at, "Read it with a SELECT of its own.",
                         "a standing query cannot read the system table %s",
                         wr_quote(ast->name.text).text);
    wr_plan_table table;
    wr_suggestion near = {.wanted = ast->name.text};
    if (!read_table(p, ast->schema.text, ast->name.text, &table, &near)) return false;
    if (table.columns.count) return bind_rows(p, &table, out);
    wr_planner_refuse(p, ast->at, "information_schema.tables lists those that there are.",
                      "there is no table %s in %s", wr_quote(ast->name.text).text,
                      wr_quote(ast->schema.text).text);
    wr_error_suggest(p->err, &near);
    return false;
}

bool wr_bind_catalog_table(wr_planner *p, const wr_ast_from *ast, wr_relation *out) {
    wr_plan_table table = {0};
    wr_suggestion near = {.wanted = ast->name.text};
    out->node = NULL;
    if (p->options->session && !read_table(p, WR_STR("pg_catalog"), ast->name.text, &table, &near))
        return false;
    return !table.columns.count || bind_rows(p, &table, out);
}

static uint32_t find_column(wr_schema columns, const wr_expr *name) {
    uint32_t at = 0;
    while (!wr_str_equal(columns.fields[at].name, wr_text_str(&name->constant.as.text))) at++;
    return at;
}

static const wr_expr *folded(wr_planner *p, const wr_expr *key) {
    return key && key->type.kind == WR_TEXT ? WR_CALL(p, "lower", key) : key;
}

const wr_expr *wr_bind_catalog_lookup(wr_planner *p, const wr_expr *const *args) {
    wr_plan_table table;
    const wr_str name = wr_text_str(&args[0]->constant.as.text);
    if (!read_table(p, WR_STR("pg_catalog"), name, &table, &(wr_suggestion){.wanted = name}))
        return NULL;
    const uint32_t key_at = find_column(table.columns, args[1]);
    const uint32_t value_at = find_column(table.columns, args[2]);
    const wr_expr *key =
        folded(p, wr_expr_coerce(&p->builder, args[3], table.columns.fields[key_at].type));
    if (!key) return NULL;

    wr_exprs branches = {0};
    for (size_t row = 0; row < table.values.count; row += table.columns.count) {
        const wr_value *values = &table.values.items[row];
        const wr_expr *test =
            WR_CALL(p, "=", key, folded(p, wr_expr_constant(&p->builder, values[key_at])));
        if (!test || !wr_planner_spend(p, WR_WORK_MAKE)) return NULL;
        if (test->kind == WR_EXPR_CONSTANT && (test->constant.null || !test->constant.as.boolean))
            continue;
        if (!WR_ADD(p, &branches, test) ||
            !WR_ADD(p, &branches, wr_expr_constant(&p->builder, values[value_at])))
            return NULL;
    }
    const wr_expr *none = wr_planner_null(p, table.columns.fields[value_at].type);
    if (!branches.count) return none;
    if (!WR_ADD(p, &branches, none)) return NULL;
    return wr_expr_call(&p->builder, WR_STR("case"), branches.items, (uint32_t)branches.count);
}
