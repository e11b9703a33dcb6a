// A join of the outer rows to the subquery's. Here outer values take their placeholders' places,
// and the subquery's columns give way to twins, as both sides may read the same stream.
#include "plan/decorrelate.h"

#include "expr/placeholder.h"

static const wr_expr *read_joined(wr_planner *p, const wr_expr *part, const void *context) {
    wr_subquery_join *join = *(wr_subquery_join *const *)context;
    if (wr_expr_is_outer(part)) return join->d->values.items[wr_placeholder_number(part)];
    if (part->kind != WR_EXPR_COLUMN) return part;

    const wr_column *twin = wr_join_twin(p, &join->request, 1, wr_column_read_by(p, part));
    return twin ? twin->ref : NULL;
}

const wr_expr *wr_subquery_join_read(wr_subquery_join *join, const wr_expr *expr) {
    return wr_planner_rewrite(join->d->p, expr, read_joined, &join);
}

const wr_expr *wr_subquery_join_witness(wr_subquery_join *join) {
    wr_planner *p = join->d->p;
    const wr_column *found =
        wr_rel_compute(p, &join->request.inputs[1], wr_planner_boolean(p, true), WR_STR("found"));
    return found ? wr_subquery_join_read(join, found->ref) : NULL;
}

// A test of the outer row alone becomes a key, so that a row that fails it meets no other.
bool wr_subquery_join_add(wr_subquery_join *join, const wr_expr *condition) {
    wr_planner *p = join->d->p;
    const wr_expr *conjunct = wr_subquery_join_read(join, condition);
    if (conjunct && !wr_reads_inner_row(condition))
        conjunct = WR_CALL(p, "=", conjunct, wr_subquery_join_witness(join));
    return conjunct && WR_ADD(p, &join->request.conjuncts, conjunct);
}

bool wr_subquery_join_start(wr_decorrelation *d, wr_join_form form, wr_subquery_join *join) {
    wr_planner *p = d->p;
    *join = (wr_subquery_join){
        d, {.form = form, .at = d->subquery->at, .inputs = {d->outer, d->rows}, .asof = d->as_of}};
    if (form == WR_JOIN_MARK) {
        join->request.mark = wr_column_create(p, WR_STR("exists"), WR_TYPE(WR_BOOLEAN));
        if (!join->request.mark) return false;
    }
    for (size_t i = 0; i < d->conditions.count; i++) {
        if (!wr_subquery_join_add(join, d->conditions.items[i])) return false;
    }
    return true;
}

bool wr_subquery_join_finish(wr_subquery_join *join) {
    return (join->d->outer = wr_rel_join(join->d->p, &join->request));
}
