// The column that a window goes by.
#include "data/parse.h"
#include "plan/bind_window.h"
#include "plan/bsort.h"
#include "plan/keyed_watermark.h"

enum { CANDIDATES_MAX = 6 };

static size_t list_candidates(const wr_relation *rows, bool numbers, wr_buffer *list) {
    size_t count = 0;
    for (size_t i = 0; i < rows->columns.count && count < CANDIDATES_MAX; i++) {
        const wr_named_column *named = &rows->columns.items[i];
        const wr_kind kind = named->column->type.kind;
        if (wr_kind_is_i64(kind) && (kind == WR_BIGINT) == numbers)
            wr_buffer_printf(list, "%s%s", count++ ? ", " : "", wr_quote(named->name).text);
    }
    return count;
}

static void *refuse_no_time(wr_planner *p, const wr_relation *rows, wr_str at) {
    wr_planner_refuse(
        p, at,
        "No column is a TIMESTAMP, a DATE or a BIGINT. Inside the bracket, name a path into JSON "
        "or convert a column, as in WATTR a.b or WATTR to_timestamp(seconds).",
        "this window needs a time column, and its input has no watermark to name one");
    wr_buffer list = wr_planner_buffer(p);
    bool any = list_candidates(rows, false, &list) || list_candidates(rows, true, &list);
    const char *names = wr_buffer_text(&list);
    if (any && names)
        wr_error_hint(p->err,
                      "Name it with WATTR inside the bracket, or declare WATERMARK FOR it on the "
                      "stream. It could be %s.",
                      names);
    wr_buffer_free(&list);
    return NULL;
}

// A length that is measured along the time column, or NULL.
static const wr_ast_expr *length_of_time(const wr_ast_window *ast) {
    if (ast->kind != WR_AST_WINDOW_ROWS && (ast->range || ast->slide))
        return ast->range ? ast->range : ast->slide;
    const wr_ast_watermark *watermark = ast->watermark;
    return watermark && !watermark->by_rows && !watermark->adapts ? watermark->slack : NULL;
}

// A path into JSON is a BIGINT if the window's lengths are plain numbers, and else a TIMESTAMP.
static const wr_expr *settle_path(wr_window_binding *w, const wr_expr *path) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_expr *ast = length_of_time(w->ast);
    const wr_expr *length =
        ast ? wr_bind_expr(wr_window_clause(w, "a length", "a length"), ast) : NULL;
    if (ast && !length) return NULL;
    int64_t number;
    const bool is_quoted =
        length && length->flexible && length->kind == WR_EXPR_CONSTANT && !length->constant.null;
    const bool counts = is_quoted ? wr_parse_bigint(wr_text_str(&length->constant.as.text), &number)
                                  : length && length->type.kind != WR_INTERVAL;
    return counts ? wr_expr_coerce(&p->builder, path, WR_TYPE(WR_BIGINT))
                  : WR_CALL(p, "$time", path);
}

static const wr_expr *bind_time_value(wr_window_binding *w, const wr_from *from,
                                      const wr_ast_expr *ast) {
    wr_planner *p = w->constants.binder->p;
    const wr_scope scope =
        wr_scope_of(w->constants.binder, w->constants.catalog, "a window's time", from);
    const wr_expr *time = wr_bind_expr(&scope, ast);
    if (time && wr_expr_is_path(time)) time = wr_planner_placed(p, settle_path(w, time), ast->at);
    if (!time) return NULL;
    if (time->kind == WR_EXPR_CONSTANT)
        return WR_REFUSE(p, ast->at, "Name a column, without single quotes.",
                         "a window's time cannot be a constant");
    return wr_check_time_type(p, ast->at, time->type, ast->at) ? time : NULL;
}

static wr_column *find_time(wr_window_binding *w, wr_from *from) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_window *ast = w->ast;
    const wr_ast_expr *named = ast->column ? ast->column : ast->slide_column;
    if (!named) {
        bool has_time = from->rows.time && !from->rows.time_dropped;
        wr_column *time = has_time ? from->rows.time : wr_time_sorted_by(p, &from->rows);
        return time ? time : refuse_no_time(p, &from->rows, ast->at);
    }
    const wr_expr *time = bind_time_value(w, from, named);
    if (!time) return NULL;
    if (ast->slide_column) {
        const wr_expr *slides_by = bind_time_value(w, from, ast->slide_column);
        if (!slides_by) return NULL;
        if (!wr_expr_equal(slides_by, time))
            return WR_REFUSE(p, ast->slide_column->at,
                             "Slide by the same column, or write SLIDE 1 ROW.",
                             "SATTR on another column than the window's time is not supported");
    }
    const wr_str name = named->kind == WR_AST_NAME ? named->at : (wr_str){0};
    return wr_rel_compute(p, &from->rows.node, time, name);
}

// From here on, the column's names stand for its twin that has the bracket's watermark.
static wr_column *apply_slack(wr_window_binding *w, wr_from *from, const wr_column *time) {
    wr_relation *rows = &from->rows;
    wr_binder *b = w->constants.binder;
    const wr_ast_watermark *ast = w->ast->watermark;
    wr_column *twin;
    if (ast->per.count) {
        twin = wr_bind_keyed_watermark(b, w->constants.catalog, ast, from, time);
    } else {
        const wr_watermark_spec *spec = wr_bind_watermark(b, w->constants.catalog, ast, time);
        twin = spec ? wr_rel_with_watermark(b->p, &rows->node, time, spec, ast->at) : NULL;
    }
    for (size_t i = 0; twin && i < rows->columns.count; i++) {
        if (rows->columns.items[i].column == time) rows->columns.items[i].column = twin;
    }
    if (rows->time == time) rows->time = twin;
    return twin;
}

bool wr_bind_window_time(wr_window_binding *w, wr_from *from) {
    const wr_ast_window *ast = w->ast;
    const bool counts_rows = ast->kind == WR_AST_WINDOW_ROWS && ast->slide;
    if (counts_rows && !ast->column && !ast->watermark) return true;
    wr_column *time = find_time(w, from);
    if (time && ast->watermark) time = apply_slack(w, from, time);
    if (!time) return false;
    if (!from->rows.time || from->rows.time_dropped) from->rows.time = time;
    from->rows.time_dropped = false;
    w->window->time = counts_rows ? NULL : time;
    return true;
}
