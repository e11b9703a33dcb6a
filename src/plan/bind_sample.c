// A sample is a filter on a hash of each row's rank and a seed. It keeps no state, and a row gets
// the same answer on any thread, after any restart, and when it is taken back.
#include "plan/bind_sample.h"

#include "expr/bernoulli.h"
#include "expr/digest.h"

#include <math.h>

static bool bind_number(const wr_scope *scope, const wr_ast_expr *ast, const char *hint,
                        double *out) {
    wr_planner *p = scope->binder->p;
    const wr_expr *number = wr_bind_constant(scope, ast, WR_DOUBLE);
    if (!number) return false;
    const wr_kind kind = number->type.kind;
    if (number->constant.null || (kind != WR_BIGINT && kind != WR_DECIMAL && kind != WR_DOUBLE))
        return WR_REFUSE(p, ast->at, hint, "%s needs a number, not %s", scope->clause,
                         number->constant.null ? "NULL" : wr_type_name(number->type).text);
    number = wr_planner_placed(p, wr_expr_coerce(&p->builder, number, WR_TYPE(WR_DOUBLE)), ast->at);
    if (!number) return false;
    *out = number->constant.as.f64;
    if (!isnan(*out)) return true;
    return WR_REFUSE(p, ast->at, hint, "%s needs a number, not NaN", scope->clause);
}

static bool bind_percent(wr_binder *b, wr_catalog catalog, const wr_ast_expr *ast, double *out) {
    static const char *const hint = "For a tenth of the rows, write BERNOULLI (10).";
    const wr_scope scope = wr_scope_of(b, catalog, "TABLESAMPLE", NULL);
    if (!bind_number(&scope, ast, hint, out)) return false;
    if (*out >= 0 && *out <= 100) return true;
    return WR_REFUSE(b->p, ast->at, hint, "TABLESAMPLE needs a percentage from 0 to 100");
}

// Samples with one seed choose the same ranks. That would bias a join of two, so by default each
// gets its own. A sample of a sample would remove nothing, so it always does.
static bool bind_seed(wr_binder *b, wr_catalog catalog, const wr_ast_from *ast, const wr_rel *rows,
                      uint64_t *out) {
    if (!ast->sample.seed) {
        *out =
            WR_DIGEST("sample", rows->samples, wr_name_hash(0, ast->name.text), ast->sample.place);
        return true;
    }
    const wr_scope scope = wr_scope_of(b, catalog, "REPEATABLE", NULL);
    double seed;
    if (!bind_number(&scope, ast->sample.seed, "Write REPEATABLE (42).", &seed)) return false;
    *out = WR_DIGEST("repeatable", rows->samples, seed == 0 ? 0 : wr_load_u64(&seed));
    return true;
}

static const wr_expr *rank_as_one_value(wr_planner *p, wr_rel *rows) {
    wr_terms terms = {0};
    if (!wr_rel_rank(p, rows, &terms)) return NULL;
    if (!terms.count) return wr_planner_bigint(p, 0); // there is only one row
    const wr_expr *first = terms.items[0].expr;
    const bool is_plain = first->type.kind == WR_BIGINT || first->type.kind == WR_BYTES;
    if (terms.count == 1 && is_plain) return first;
    return wr_expr_sort_key(&p->builder, terms.items, (uint32_t)terms.count);
}

bool wr_bind_sample(wr_binder *b, wr_catalog catalog, const wr_ast_from *ast, wr_from *from) {
    wr_planner *p = b->p;
    double percent;
    uint64_t seed;
    if (!bind_percent(b, catalog, ast->sample.percent, &percent) ||
        !bind_seed(b, catalog, ast, from->rows.node, &seed) ||
        (from->window && !wr_from_form_window(p, from)))
        return false;
    const wr_expr *chosen =
        wr_expr_bernoulli(&p->builder, rank_as_one_value(p, from->rows.node), percent, seed);
    wr_exprs conjuncts = {0};
    if (!chosen || !WR_ADD(p, &conjuncts, chosen) ||
        !(from->rows.node = wr_rel_filter(p, from->rows.node, conjuncts)))
        return false;
    from->rows.node->samples++;
    return true;
}
