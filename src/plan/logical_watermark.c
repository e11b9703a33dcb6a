// A watermark that one bracket declares. It can only be kept where rows are read, so the column is
// traced down to its sources, and each gets a further column that has the watermark. Nothing else
// reads that column, and so no other use of the same nodes can tell. BSORT gives its rows a new
// order, so there the trace ends, and a node after it keeps the watermark.
#include "plan/bsort.h"
#include "plan/join.h"

typedef struct {
    const wr_watermark_spec *watermark;
    wr_str name, at;
    const wr_expr *lowest; // the column as an expression where the first trace ends
    bool hides_errors;     // a source computes it quietly, ahead of filters that may discard a row
} tracer;

static void *refuse_trace(wr_planner *p, const tracer *t, const char *reason) {
    return WR_REFUSE(p, t->at,
                     "Remove it, and declare the watermark where the rows are read: with WATERMARK "
                     "FOR on the stream, or with SLACK in the innermost bracket.",
                     "SLACK cannot apply to %s, which %s", wr_quote(t->name).text, reason);
}

static const wr_expr *inline_definition(wr_planner *p, const wr_expr *part, const void *node) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    const wr_column *column = wr_column_read_by(p, part);
    return column->home == node ? column->definition : part;
}

static const wr_expr *read_branch(wr_planner *p, const wr_expr *part, const void *branch) {
    if (part->kind != WR_EXPR_COLUMN) return part;
    return wr_column_read_by(p, part)->branches[*(const size_t *)branch]->ref;
}

static const wr_expr *read_instead(wr_planner *p, const wr_expr *part, const void *other) {
    (void)p;
    return part->kind == WR_EXPR_COLUMN ? other : part;
}

static bool watermarks_equal(const wr_watermark_spec *a, const wr_watermark_spec *b) {
    return a->by_rows == b->by_rows && a->slack == b->slack && a->max_jump == b->max_jump &&
           a->max_ahead_us == b->max_ahead_us && a->idle_us == b->idle_us &&
           a->percentile == b->percentile;
}

static wr_column *source_column(wr_planner *p, const tracer *t, wr_rel *source,
                                const wr_expr *definition) {
    if (!wr_planner_spend(p, source->made.count)) return NULL;
    for (size_t i = 0; i < source->made.count; i++) {
        wr_column *other = source->made.items[i];
        if (other->for_one_use && !other->per &&
            watermarks_equal(other->source.watermark, t->watermark) &&
            wr_expr_equal(other->definition, definition))
            return other;
    }
    const wr_column *original =
        definition->kind == WR_EXPR_COLUMN ? wr_column_read_by(p, definition) : NULL;
    wr_column *column =
        wr_column_create(p, original ? wr_column_name(p, original) : t->name, definition->type);
    if (!column) return NULL;
    column->definition = definition;
    column->original = original;
    column->for_one_use = true;
    column->timing = WR_STAMPED;
    column->source = (wr_source_column){
        .kind = WR_COLUMN_COMPUTED, .quiet = !original, .watermark = t->watermark};
    return wr_rel_make(p, source, column) ? column : NULL;
}

static wr_column *mark_column(wr_planner *p, const tracer *t, wr_rel **link,
                              const wr_expr *definition) {
    for (; (*link)->kind == WR_REL_MARK; link = &(*link)->inputs.items[0]) {
        wr_column *other = (*link)->made.items[0];
        if (!wr_planner_spend(p, WR_WORK_COPY)) return NULL;
        if (watermarks_equal(other->source.watermark, t->watermark) &&
            wr_expr_equal(other->definition, definition))
            return other;
    }
    return wr_rel_mark(p, link, definition, t->name, t->watermark);
}

static bool can_declare(wr_planner *p, const tracer *t, const wr_rel *node) {
    if (node->kind == WR_REL_SOURCE)
        return !node->source->is_table ||
               WR_REFUSE(p, t->at, "Remove SLACK, or declare the input with CREATE STREAM.",
                         "a table has no watermark");
    if (t->watermark->max_ahead_us < 0 && t->watermark->idle_us < 0) return true;
    return WR_REFUSE(p, t->at, "Remove it. MAX JUMP guards against times far ahead.",
                     "%s compares a source with the clock, and cannot follow BSORT",
                     t->watermark->idle_us >= 0 ? "IDLE" : "MAX AHEAD");
}

static const wr_expr *declare(wr_planner *p, const tracer *t, wr_rel **link,
                              const wr_expr *definition) {
    const wr_column *column = (*link)->kind == WR_REL_SOURCE
                                  ? source_column(p, t, *link, definition)
                                  : mark_column(p, t, link, definition);
    return column ? column->ref : NULL;
}

// At a source, or at the output of BSORT.
static const wr_expr *stamp_origin(wr_planner *p, tracer *t, wr_rel **link, const wr_expr *expr) {
    if (!can_declare(p, t, *link)) return NULL;

    // The slack is in the units of the traced column, so it moves only to one of the same kind.
    const wr_column *behind = wr_column_behind(p, expr);
    if (behind && behind->type.kind == expr->type.kind) {
        if (behind->original && (*link)->kind == WR_REL_SOURCE) behind = behind->original;
        const wr_expr *repeat = declare(p, t, link, behind->ref);
        return repeat ? wr_planner_rewrite(p, expr, read_instead, repeat) : NULL;
    }
    if (wr_expr_is_volatile(expr))
        return refuse_trace(p, t, "depends on now(), random() or another volatile function");
    t->hides_errors |= wr_expr_can_fail(expr);
    return declare(p, t, link, expr);
}

static bool ends_trace(const wr_rel *node) {
    return node->kind == WR_REL_SOURCE || node->kind == WR_REL_UNION ||
           node->kind == WR_REL_BSORT || node->kind == WR_REL_MARK;
}

static const wr_expr *stamp(wr_planner *p, tracer *t, wr_rel **link, const wr_expr *expr);

static const wr_expr *stamp_union(wr_planner *p, tracer *t, wr_rel *node, const wr_expr *expr) {
    wr_column **branches = WR_MAKE(p, wr_column *, node->inputs.count);
    if (!branches) return NULL;
    for (size_t i = 0; i < node->inputs.count; i++) {
        wr_rel **input = &node->inputs.items[i];
        const wr_expr *in_branch = wr_planner_rewrite(p, expr, read_branch, &i);
        branches[i] = wr_rel_compute(p, input, stamp(p, t, input, in_branch), t->name);
        if (!branches[i]) return NULL;
    }
    const wr_column *column = wr_rel_union_column(p, node, t->name, branches);
    return column ? column->ref : NULL;
}

// An expression with the same value at the node, through which the new watermark passes.
static const wr_expr *stamp(wr_planner *p, tracer *t, wr_rel **link, const wr_expr *expr) {
    for (; expr && !ends_trace(*link); link = &(*link)->inputs.items[0]) {
        const wr_rel *node = *link;
        if (!wr_planner_spend(p, WR_WORK_COPY + node->made.count)) return NULL;
        bool is_made_here = wr_columns_find_in(p, &node->made, expr);
        switch (node->kind) {
        case WR_REL_FILTER: break;
        case WR_REL_JUDGE:
            if (node->operands.items[0]->type.kind == WR_BOOLEAN) break; // of promises
            return refuse_trace(p, t, "has been through a grouping or a window");
        case WR_REL_PROJECT:
            if (!is_made_here) break;
            expr = wr_planner_rewrite(p, expr, inline_definition, node);
            if (!wr_planner_inline(p, expr, 1, t->at)) return NULL;
            break;
        case WR_REL_UNNEST:
            if (is_made_here) return refuse_trace(p, t, "comes from the elements of UNNEST");
            break;
        case WR_REL_EXPAND:
            if (is_made_here) return refuse_trace(p, t, "comes from the bounds of a window");
            break;
        case WR_REL_APPLY:
            if (node->change == WR_GROWS) break;
            return refuse_trace(p, t, "is in rows that can be replaced or deleted");
        case WR_REL_JOIN:
            if (!is_made_here && wr_join_of(node)->lookup && wr_rel_is_table(node->inputs.items[1]))
                break;
            return refuse_trace(p, t, "has been through a join");
        case WR_REL_SORT:
        case WR_REL_LIMIT: return refuse_trace(p, t, "has been through ORDER BY or LIMIT");
        default: return refuse_trace(p, t, "has been through a grouping or a window");
        }
    }
    if (!expr) return NULL;
    if (!t->lowest) t->lowest = expr;
    return (*link)->kind == WR_REL_UNION ? stamp_union(p, t, *link, expr)
                                         : stamp_origin(p, t, link, expr);
}

// Computes a missing time once more, so that a row that has come this far raises its error.
static wr_rel *raise_hidden_errors(wr_planner *p, const tracer *t, wr_rel *node,
                                   const wr_column *time) {
    const wr_expr *is_missing = WR_CALL(p, "is null", time->ref);
    const wr_expr *is_truly_missing = WR_CALL(p, "is null", t->lowest);
    const wr_expr *otherwise = wr_planner_boolean(p, true);
    const wr_expr *test = WR_CALL(p, "case", is_missing, is_truly_missing, otherwise);
    wr_exprs conjuncts = {0};
    return test && WR_ADD(p, &conjuncts, test) ? wr_rel_filter(p, node, conjuncts) : NULL;
}

wr_column *wr_rel_with_watermark(wr_planner *p, wr_rel **node, const wr_column *column,
                                 const wr_watermark_spec *watermark, wr_str at) {
    tracer t = {.watermark = watermark, .name = wr_column_name(p, column), .at = at};
    wr_column *time = wr_rel_compute(p, node, stamp(p, &t, node, column->ref), t.name);
    if (time && t.hides_errors) *node = raise_hidden_errors(p, &t, *node, time);
    return *node ? time : NULL;
}
