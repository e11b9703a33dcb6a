// The arguments of BSORT.
#include "plan/bsort.h"

static bool bind_keys(const wr_scope *scope, const wr_ast_exprs *asts, wr_columns *out) {
    wr_planner *p = scope->binder->p;
    wr_group_keys keys = {0};
    for (size_t i = 0; i < asts->count; i++) {
        if (!wr_group_keys_add(p, &keys, wr_bind_expr(scope, asts->items[i]), (wr_str){0}))
            return false;
    }
    return wr_group_keys_columns(p, &keys, out);
}

static wr_column *bind_order(const wr_scope *scope, const wr_ast_expr *ast) {
    wr_planner *p = scope->binder->p;
    const wr_expr *by = wr_bind_expr(scope, ast);
    if (!by || !wr_check_orderable(p, by, ast->at)) return NULL;
    if (by->kind == WR_EXPR_CONSTANT)
        return WR_REFUSE(p, ast->at, "Name a column, without single quotes: BSORT(s, ts, 10).",
                         "BSORT cannot sort by a constant");
    return wr_column_for(p, by, (wr_str){0}, &(wr_definitions){0});
}

bool wr_bind_bsort(wr_binder *b, wr_namespace names, const wr_ast_from *ast, wr_from *from) {
    wr_planner *p = b->p;
    if (!wr_bind_from(b, names, ast->input, from) ||
        (from->window && !wr_from_form_window(p, from)) ||
        !wr_rel_check_grows(p, from->rows.node, "BSORT", ast->at))
        return false;
    *from = (wr_from){.rows = from->rows};

    const wr_scope scope = wr_scope_of(b, names.catalog, "BSORT", from);
    const wr_scope constants = wr_scope_of(b, names.catalog, "the buffer of BSORT", NULL);
    wr_relation *rows = &from->rows;
    wr_column *by = bind_order(&scope, ast->function->column);
    wr_columns keys = {0};
    int64_t kept;
    if (!by || !bind_keys(&scope, &ast->function->partition_by, &keys) ||
        !wr_bind_row_count(&constants, ast->function->range, 0, &kept) ||
        !(rows->node = wr_rel_bsort(p, rows->node, rows->time, keys, by, (uint64_t)kept)))
        return false;
    if (rows->time_dropped) rows->time = NULL; // it only ordered arrivals
    return true;
}

wr_column *wr_time_sorted_by(wr_planner *p, const wr_relation *rows) {
    const wr_rel *node = rows->node;
    for (; wr_rel_maps_rows(node) || node->kind == WR_REL_MARK; node = wr_rel_input(node))
        p->work++;
    if (node->kind != WR_REL_BSORT) return NULL;
    wr_column *by = wr_bsort_column(node);
    for (size_t i = 0; wr_kind_is_i64(by->type.kind) && i < rows->columns.count; i++) {
        if (rows->columns.items[i].column == by) return by;
    }
    return NULL;
}
