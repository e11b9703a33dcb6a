// Brackets and window table functions: their time column, their geometry and their bounds.
#include "data/parse.h"
#include "ops/loop.h"
#include "plan/bind_cql.h"
#include "plan/bind_loop.h"
#include "plan/binder.h"
#include "plan/bsort.h"

enum { FIRST_MONDAY = -3, CANDIDATES_MAX = 6 }; // 1969-12-29, as for time_bucket

typedef struct {
    wr_scope constants;
    const wr_ast_window *ast;
    wr_window *window;
} window_binding;

static const wr_scope *clause(window_binding *w, const char *in_bracket, const char *in_function) {
    w->constants.clause = w->window->bracket ? in_bracket : in_function;
    return &w->constants;
}

// ---- The time column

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
static const wr_expr *settle_path(window_binding *w, const wr_expr *path) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_expr *ast = length_of_time(w->ast);
    const wr_expr *length = ast ? wr_bind_expr(clause(w, "a length", "a length"), ast) : NULL;
    if (ast && !length) return NULL;
    int64_t number;
    const bool is_quoted = length && length->flexible && length->kind == WR_EXPR_CONSTANT;
    const bool counts = is_quoted ? wr_parse_bigint(wr_text_str(&length->constant.as.text), &number)
                                  : length && length->type.kind != WR_INTERVAL;
    return counts ? wr_expr_coerce(&p->builder, path, WR_TYPE(WR_BIGINT))
                  : WR_CALL(p, "$time", path);
}

static const wr_expr *bind_time_value(window_binding *w, const wr_from *from,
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

static wr_column *find_time(window_binding *w, wr_from *from) {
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
static wr_column *apply_slack(window_binding *w, wr_relation *rows, const wr_column *time) {
    wr_binder *b = w->constants.binder;
    const wr_ast_watermark *ast = w->ast->watermark;
    const wr_watermark_spec *spec = wr_bind_watermark(b, w->constants.catalog, ast, time);
    wr_column *twin = spec ? wr_rel_with_watermark(b->p, &rows->node, time, spec, ast->at) : NULL;
    for (size_t i = 0; twin && i < rows->columns.count; i++) {
        if (rows->columns.items[i].column == time) rows->columns.items[i].column = twin;
    }
    if (rows->time == time) rows->time = twin;
    return twin;
}

static bool bind_time(window_binding *w, wr_from *from) {
    const wr_ast_window *ast = w->ast;
    const bool counts_rows = ast->kind == WR_AST_WINDOW_ROWS && ast->slide;
    if (counts_rows && !ast->column && !ast->watermark) return true;
    wr_column *time = find_time(w, from);
    if (time && ast->watermark) time = apply_slack(w, &from->rows, time);
    if (!time) return false;
    if (!from->rows.time || from->rows.time_dropped) from->rows.time = time;
    from->rows.time_dropped = false;
    w->window->time = counts_rows ? NULL : time;
    return true;
}

// ---- Geometry

static bool is_in_weeks(const wr_ast_expr *length) {
    if (length->kind == WR_AST_DURATION) {
        if (length->unit != WR_AST_NO_UNIT) return length->unit == WR_AST_WEEK;
        length = length->args.items[0];
    }
    wr_str amount,
        text = length->kind == WR_AST_PARAMETER ? length->parameter->value : length->text;
    return wr_ast_duration_split(text, &amount) == WR_AST_WEEK;
}

static bool bind_zone(window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_expr *ast = w->ast->time_zone;
    const wr_column *time = w->window->time;
    if (time->type.kind == WR_BIGINT)
        return WR_REFUSE(p, ast->at, "Remove it, or make the column a TIMESTAMP.",
                         "TIME ZONE needs a calendar, but %s is a BIGINT",
                         wr_quote(wr_column_name(p, time)).text);
    const wr_expr *name = wr_bind_constant(clause(w, "TIME ZONE", "TIME ZONE"), ast, WR_TEXT);
    if (!name) return false;
    if (name->type.kind != WR_TEXT || name->constant.null)
        return WR_REFUSE(p, ast->at, "Write TIME ZONE 'Europe/Berlin'.",
                         "TIME ZONE needs the name of a zone");
    const wr_zone *zone;
    wr_status status = wr_zone_load(wr_text_str(&name->constant.as.text), &p->arena, &zone, p->err);
    if (!wr_planner_check(p, status, ast->at)) return false;
    if (time->type.kind == WR_TIMESTAMP) w->window->shape.zone = zone;
    return true;
}

// A range or a slide, in the shape's units.
static bool to_units(const wr_scope *scope, const wr_ast_expr *ast, const wr_windows *shape,
                     wr_length length, int64_t *out) {
    wr_planner *p = scope->binder->p;
    if (shape->unit == WR_UNIT_MONTH && length.ticks)
        return WR_REFUSE(p, ast->at, "Write both lengths in months or years, or both in days.",
                         "%s mixes months with shorter units", scope->clause);
    if (shape->unit == WR_UNIT_DAY && length.ticks % shape->ticks_per_day)
        return WR_REFUSE(p, ast->at,
                         "Remove TIME ZONE. To shift shorter windows, use OFFSET, as in OFFSET 30 "
                         "MINUTES.",
                         "with TIME ZONE, %s must be whole days, weeks or months", scope->clause);
    *out = shape->unit == WR_UNIT_MONTH ? length.months
           : shape->unit == WR_UNIT_DAY ? length.ticks / shape->ticks_per_day
                                        : length.ticks;
    if (*out > 0) return true;
    return WR_REFUSE(p, ast->at, "Give it a larger value.", "%s must be more than zero",
                     scope->clause);
}

static bool bind_offset(window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_window *ast = w->ast;
    wr_windows *shape = &w->window->shape;
    wr_length length = {0};
    if (ast->offset &&
        !wr_bind_length(clause(w, "OFFSET", "the offset"), ast->offset, w->window->time, &length))
        return false;
    if (length.months && shape->unit != WR_UNIT_MONTH)
        return WR_REFUSE(p, ast->offset->at, "Write it in days.",
                         "only windows of months can be shifted by months");

    int64_t offset = length.ticks;
    if (shape->unit == WR_UNIT_DAY) {
        offset = wr_floor_div(length.ticks, shape->ticks_per_day);
        const int64_t period = shape->kind == WR_WINDOW_CUMULATE ? shape->range : shape->slide;
        if (period % 7 == 0 && (is_in_weeks(ast->slide) || (ast->range && is_in_weeks(ast->range))))
            offset += FIRST_MONDAY;
        shape->day_starts_at = wr_floor_mod(length.ticks, shape->ticks_per_day);
    } else if (shape->unit == WR_UNIT_MONTH) {
        if (length.ticks / shape->ticks_per_day / 28)
            return WR_REFUSE(p, ast->offset->at, "Write it in months and days.",
                             "windows of months can be shifted by less than 28 days");
        offset = length.months;
        shape->day_starts_at = length.ticks;
    }
    shape->offset =
        wr_floor_mod(offset, shape->kind == WR_WINDOW_CUMULATE ? shape->range : shape->slide);
    return true;
}

// Like a landmark, a loop with an end that stands still is not limited.
static uint64_t windows_per_row(const wr_windows *shape) {
    const wr_loop *loop = shape->loop;
    if (loop && wr_loop_term_moves(loop->low) && wr_loop_term_moves(loop->high))
        return (uint64_t)((loop->high.ticks - loop->low.ticks) / loop->step) + 1;
    return (uint64_t)((shape->range - 1) / shape->slide) + 1;
}

static bool check_overlap(window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_windows *shape = &w->window->shape;
    if (shape->kind == WR_WINDOW_CUMULATE && shape->range % shape->slide)
        return WR_REFUSE(p, w->ast->range->at, "Write CUMULATE(s, ts, step, size), the step first.",
                         "the size of CUMULATE must be a multiple of its step");
    const uint64_t per_row = windows_per_row(shape);
    const uint64_t limit = p->options->limits.max_windows_per_row;
    if (per_row <= limit) return true;
    return WR_REFUSE(
        p, w->ast->at,
        "Slide further or shorten the range, or raise the setting max_windows_per_row.",
        "each row would be in %" PRIu64 " windows, and the limit is %" PRIu64, per_row, limit);
}

static bool bind_sliding(window_binding *w, wr_window_kind kind) {
    const wr_ast_window *ast = w->ast;
    const wr_ast_expr *range_ast = kind == WR_WINDOW_LANDMARK ? ast->slide : ast->range;
    const wr_column *time = w->window->time;
    const wr_scope range_scope =
        *clause(w, kind == WR_WINDOW_LANDMARK ? "SLIDE" : "RANGE", "the window's size");
    const wr_scope slide_scope = *clause(w, "SLIDE", "the window's step");
    wr_windows *shape = &w->window->shape;
    wr_length range, slide;
    if (!wr_bind_length(&range_scope, range_ast, time, &range) ||
        !wr_bind_length(&slide_scope, ast->slide, time, &slide) ||
        (ast->time_zone && !bind_zone(w)))
        return false;

    shape->kind = kind;
    shape->unit = range.months || slide.months ? WR_UNIT_MONTH
                  : ast->time_zone             ? WR_UNIT_DAY
                                               : WR_UNIT_TICK;
    shape->ticks_per_day = time->type.kind == WR_TIMESTAMP ? WR_US_PER_DAY : 1;
    return to_units(&range_scope, range_ast, shape, range, &shape->range) &&
           to_units(&slide_scope, ast->slide, shape, slide, &shape->slide) && bind_offset(w) &&
           check_overlap(w);
}

static bool bind_per_row(window_binding *w) {
    wr_planner *p = w->constants.binder->p;
    const wr_ast_window *ast = w->ast;
    wr_windows *shape = &w->window->shape;
    shape->kind = WR_WINDOW_PER_ROW;
    if (!wr_bind_ticks(clause(w, "RANGE", "RANGE"), ast->range, w->window->time, 1,
                       &shape->range) ||
        !wr_bind_row_count(clause(w, "SLIDE", "SLIDE"), ast->slide, 1, &shape->slide))
        return false;
    if (shape->slide != 1)
        return WR_REFUSE(p, ast->slide->at, "Write SLIDE 1 ROW, or slide by a length of time.",
                         "a range of time can slide by one row, but not by several");
    if (ast->partition_by.count)
        return WR_REFUSE(p, ast->partition_by.items[0]->at,
                         "Use GROUP BY, which gives every group of each row's window.",
                         "PARTITION BY is not supported with SLIDE 1 ROW");
    return true;
}

static bool bind_shape(window_binding *w) {
    const wr_ast_window *ast = w->ast;
    wr_window *window = w->window;
    wr_windows *shape = &window->shape;
    if (ast->kind == WR_AST_WINDOW_RANGE) return bind_sliding(w, WR_WINDOW_FIXED);
    if (ast->kind == WR_AST_WINDOW_CUMULATE) return bind_sliding(w, WR_WINDOW_CUMULATE);
    if (ast->kind == WR_AST_WINDOW_LANDMARK) return bind_sliding(w, WR_WINDOW_LANDMARK);

    if (ast->offset || ast->time_zone)
        return WR_REFUSE(w->constants.binder->p, (ast->offset ? ast->offset : ast->time_zone)->at,
                         "Remove it.", "%s applies only to windows that slide by a length of time",
                         ast->offset ? "OFFSET" : "TIME ZONE");
    if (ast->kind == WR_AST_WINDOW_PER_ROW) return bind_per_row(w);
    if (ast->loop) return wr_bind_loop(w->constants, ast, window) && check_overlap(w);
    if (ast->kind == WR_AST_WINDOW_SESSION) {
        window->kind = WR_BY_SESSION;
        const wr_scope *gap = clause(w, "SESSION", "the session's gap");
        return wr_bind_ticks(gap, ast->range, window->time, 1, &shape->range);
    }
    window->kind = WR_BY_ROWS;
    return wr_bind_row_count(clause(w, "ROWS", "ROWS"), ast->range, 1, &shape->range) &&
           wr_bind_row_count(clause(w, "SLIDE", "SLIDE"), ast->slide, 1, &shape->slide) &&
           check_overlap(w);
}

// ---- Bounds

// A table function's column replaces an older one of that name. A bracket's only hides it, and
// leaves it its table's name.
static bool displace(wr_relation *rows, wr_str name, bool bracket) {
    bool any = false;
    size_t kept = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        wr_named_column named = rows->columns.items[i];
        bool clashes = wr_name_equal(named.name, name);
        any |= clashes;
        named.shadowed |= clashes;
        if (!clashes || bracket) rows->columns.items[kept++] = named;
    }
    rows->columns.count = kept;
    return any && bracket;
}

static bool name_bounds(wr_planner *p, wr_window *window, wr_str table, wr_relation *rows) {
    static const char *const names[] = {"window_start", "window_end", "window_time"};
    const wr_type type = window->time ? window->time->type : WR_TYPE(WR_BIGINT);
    for (size_t i = 0; i < WR_COUNT(names); i++) {
        const wr_str name = wr_str_of(names[i]);
        wr_column *bound = wr_column_create(p, name, type);
        if (!bound || !WR_ADD(p, &window->bounds, bound)) return false;
        bound->bound = (wr_window_bound)i;
        bound->never_null = i != WR_WINDOW_START || window->shape.kind != WR_WINDOW_LANDMARK;
        wr_named_column named = {.name = name, .column = bound, .not_in_star = window->bracket};
        if (!displace(rows, name, window->bracket)) named.table = table;
        if (!WR_ADD(p, &rows->columns, named)) return false;
    }
    wr_forget_searched_names(p);
    return true;
}

bool wr_bind_window(wr_binder *b, wr_catalog catalog, const wr_ast_window *ast, bool bracket,
                    wr_str table, wr_from *from) {
    wr_planner *p = b->p;
    if (from->window && from->window->bracket)
        return WR_REFUSE(p, ast->at, "Put the first window in a subquery or a view.",
                         "this input already has a window");
    if (from->window && !wr_from_form_window(p, from)) return false;
    if (!wr_rel_check_grows(p, from->rows.node, "a window", ast->at)) return false;
    *from = (wr_from){.rows = from->rows};

    window_binding w = {wr_scope_of(b, catalog, NULL, NULL), ast, WR_MAKE(p, wr_window, 1)};
    if (!w.window) return false;
    w.window->bracket = bracket;
    if (!bind_time(&w, from)) return false;
    if (!ast->slide && ast->kind != WR_AST_WINDOW_SESSION)
        return wr_bind_hold(b, catalog, ast, w.window->time, from);
    if (!bind_shape(&w) ||
        (ast->timeout &&
         !wr_bind_micros(clause(&w, "TIMEOUT", "TIMEOUT"), ast->timeout, 1, &w.window->timeout_us)))
        return false;

    const wr_scope scope = wr_scope_of(b, catalog, "PARTITION BY", from);
    for (size_t i = 0; i < ast->partition_by.count; i++) {
        const wr_expr *key = wr_bind_expr(&scope, ast->partition_by.items[i]);
        if (key && key->is_deferred)
            return WR_REFUSE(p, ast->partition_by.items[i]->at,
                             "Give it a name in a subquery in FROM, and use that.",
                             "a window's PARTITION BY cannot hold a subquery or an outer column");
        if (!wr_group_keys_add(p, &from->partition, key, (wr_str){0})) return false;
    }
    from->window = w.window;
    return name_bounds(p, w.window, table, &from->rows) &&
           wr_find_loop_start(p, w.window, &from->rows.node);
}

bool wr_window_precedes_where(const wr_window *window) {
    return window->kind == WR_BY_ROWS || (window->kind == WR_BY_SESSION && !window->bracket);
}

bool wr_from_form_window(wr_planner *p, wr_from *from) {
    const wr_window *window = from->window;
    wr_relation *rows = &from->rows;
    if (from->formed) return true;
    from->formed = true;
    if (!window->bracket && window->kind == WR_BY_TIME)
        return (rows->node = wr_rel_expand(p, rows->node, window));

    if (window->kind == WR_BY_ROWS)
        rows->node = wr_rel_in_arrival_order(p, rows->node, rows->time, UINT64_MAX);
    wr_terms order = {0};
    wr_columns keys = {0};
    if (!wr_rel_arrival(p, rows->node, rows->time, &order) ||
        !wr_group_keys_columns(p, &from->partition, &keys) ||
        !(rows->node = wr_rel_collect(p, rows->node, keys, window, order)))
        return false;
    from->number = rows->node->made.items[rows->node->made.count - 1];
    if (window->bracket && window->time) rows->time = window->bounds.items[WR_WINDOW_TIME];
    return true;
}
