#include "plan/planner.h"

#include <stdarg.h>
#include <stdio.h>

enum { WORK_PER_ALLOWED_BYTE = 16, WORK_PER_WRITTEN_BYTE = 128, MADE_UP_NAME_MAX = 60 };

void wr_planner_refuse(wr_planner *p, wr_str at, const char *hint, const char *format, ...) {
    char message[sizeof p->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    wr_error_set(p->err, WR_BAD_SCRIPT, "%s", message);
    if (hint) wr_error_hint(p->err, "%s", hint);
    p->err->at = at;
}

static void place(wr_planner *p, wr_str at) {
    if (p->err->status == WR_BAD_SCRIPT && !p->err->at.data) p->err->at = at;
}

const wr_expr *wr_planner_placed(wr_planner *p, const wr_expr *built, wr_str at) {
    if (!built) place(p, at);
    return built;
}

bool wr_planner_check(wr_planner *p, wr_status status, wr_str at) {
    if (status != WR_OK) place(p, at);
    return status == WR_OK;
}

bool wr_planner_nest(wr_planner *p, size_t depth, const char *what, wr_str at) {
    const uint32_t limit = p->options->limits.max_nesting;
    if (depth <= limit) return true;
    return WR_REFUSE(p, at, "Simplify the query, or raise the setting max_nesting.",
                     "%s are nested more than %" PRIu32 " deep", what, limit);
}

uint64_t wr_planner_allowance(const wr_limits *limits, const wr_ast_script *script) {
    const uint64_t allowed = WR_MAX(limits->max_script_size, WR_DEFAULT_LIMITS.max_script_size);
    uint64_t written = 0;
    for (size_t i = 0; i < script->statements.count; i++) {
        const wr_ast_statement *statement = script->statements.items[i];
        if (!statement->branch) written += statement->at.size; // a ROUTE's views share its text
    }
    return allowed * WORK_PER_ALLOWED_BYTE + written * WORK_PER_WRITTEN_BYTE;
}

bool wr_planner_can_afford(wr_planner *p, uint64_t work) {
    if (p->err && p->err->status == WR_NO_MEMORY) return false; // in a step that could not say so
    if (p->work + work <= p->work_max) return true;
    return WR_REFUSE(p, p->at,
                     "Nest fewer views and functions, or raise the setting max_script_size.",
                     "the script is too large to plan, once its views and functions are expanded");
}

bool wr_planner_spend(wr_planner *p, uint64_t work) {
    p->work += work;
    return wr_planner_can_afford(p, 0);
}

void *wr_planner_alloc(wr_planner *p, size_t size) {
    void *memory = wr_arena_zeroed(&p->arena, size);
    wr_planner_got(p, memory);
    return memory;
}

void *wr_planner_copy(wr_planner *p, const void *bytes, size_t size) {
    void *memory = wr_arena_copy(&p->arena, bytes, size);
    wr_planner_got(p, memory);
    return memory;
}

const char *wr_planner_text(wr_planner *p, const char *format, ...) {
    char text[sizeof p->err->hint * 2];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return wr_planner_copy(p, text, strlen(text) + 1);
}

wr_buffer wr_planner_buffer(const wr_planner *p) {
    return (wr_buffer){.budget = p->arena.pool->budget};
}

const char *wr_planner_keep(wr_planner *p, wr_buffer *text) {
    const char *kept = text->failed ? NULL : wr_arena_text(&p->arena, wr_buffer_str(text));
    wr_buffer_free(text);
    wr_planner_got(p, kept);
    return kept;
}

// ---- Columns

wr_column *wr_column_create(wr_planner *p, wr_str name, wr_type type) {
    if (!wr_planner_spend(p, WR_WORK_MAKE)) return NULL;
    wr_column *column = WR_MAKE(p, wr_column, 1);
    if (!column) return NULL;
    column->id = (uint32_t)p->columns.count;
    column->type = type;
    column->bound = WR_NOT_A_BOUND;
    column->ref = wr_expr_column(&p->builder, column->id, type);
    return column->ref && WR_ADD(p, &p->names, name) && WR_ADD(p, &p->columns, column) ? column
                                                                                       : NULL;
}

static bool name_after(wr_planner *p, const wr_expr *expr, wr_str *name) {
    wr_buffer text = wr_planner_buffer(p);
    wr_expr_print(&text, expr, p->names.items);
    if (text.size > MADE_UP_NAME_MAX) {
        text.size = wr_utf8_valid_prefix((wr_str){text.data, MADE_UP_NAME_MAX});
        wr_buffer_add_text(&text, "...");
    }
    name->size = text.size;
    name->data = wr_planner_keep(p, &text);
    return name->data;
}

bool wr_definitions_add(wr_planner *p, wr_definitions *defined, wr_column *column) {
    const uint64_t hash = column->definition ? wr_expr_hash(column->definition) : column->id;
    return WR_ADD(p, &defined->columns, column) &&
           wr_planner_index(p, &defined->by_definition, hash);
}

static wr_column *find_definition(const wr_definitions *defined, const wr_expr *expr) {
    WR_EACH_CANDIDATE(&defined->by_definition, wr_expr_hash(expr), at) {
        wr_column *column = defined->columns.items[at];
        if (wr_expr_equal(column->definition, expr)) return column;
    }
    return NULL;
}

wr_column *wr_column_for(wr_planner *p, const wr_expr *expr, wr_str name, wr_definitions *defined) {
    if (!expr) return NULL;
    if (expr->kind == WR_EXPR_COLUMN) return wr_column_read_by(p, expr);
    wr_column *equal = wr_expr_is_volatile(expr) ? NULL : find_definition(defined, expr);
    if (equal) return equal;
    if (!name.size && !name_after(p, expr, &name)) return NULL;
    wr_column *column = wr_column_create(p, name, expr->type);
    if (!column) return NULL;
    column->definition = expr;
    return wr_definitions_add(p, defined, column) ? column : NULL;
}

wr_column *wr_column_behind(const wr_planner *p, const wr_expr *expr) {
    if (!wr_kind_is_i64(expr->type.kind)) return NULL;
    uint32_t id = expr->kind == WR_EXPR_COLUMN ? expr->column : wr_expr_monotone_column(expr);
    return id == WR_NONE ? NULL : p->columns.items[id];
}

bool wr_columns_hold(const wr_columns *columns, const wr_column *column) {
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i] == column) return true;
    }
    return false;
}

bool wr_columns_append(wr_planner *p, wr_columns *columns, const wr_columns *more) {
    for (size_t i = 0; i < more->count; i++) {
        if (!WR_ADD(p, columns, more->items[i])) return false;
    }
    return true;
}

typedef bool column_test(const wr_column *column, const void *context);

static wr_column *first_column(const wr_planner *p, const wr_expr *expr, column_test *test,
                               const void *context) {
    if (expr->kind == WR_EXPR_COLUMN) {
        wr_column *column = wr_column_read_by(p, expr);
        return test(column, context) ? column : NULL;
    }
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        wr_column *found = first_column(p, expr->args[i], test, context);
        if (found) return found;
    }
    return NULL;
}

static bool is_among(const wr_column *column, const void *columns) {
    return wr_columns_hold(columns, column);
}

wr_column *wr_columns_find_in(const wr_planner *p, const wr_columns *columns, const wr_expr *expr) {
    return first_column(p, expr, is_among, columns);
}

static bool is_not_among(const wr_column *column, const void *columns) {
    return !wr_columns_hold(columns, column);
}

wr_column *wr_columns_lack(const wr_planner *p, const wr_columns *columns, const wr_expr *expr) {
    return first_column(p, expr, is_not_among, columns);
}

static bool is_awaited(const wr_column *column, const void *unused) {
    (void)unused;
    return column->is_aggregate && !column->home;
}

bool wr_expr_awaits_aggregate(const wr_planner *p, const wr_expr *expr) {
    return first_column(p, expr, is_awaited, NULL);
}

static bool is_made_by(const wr_column *column, const void *node) {
    return column->home == node;
}

bool wr_expr_reads_made_by(const wr_planner *p, const wr_expr *expr, const wr_rel *node) {
    return first_column(p, expr, is_made_by, node);
}

static bool is_not_in_set(const wr_column *column, const void *p) {
    return !wr_set_has(p, column);
}

wr_column *wr_set_lacks(const wr_planner *p, const wr_expr *expr) {
    return first_column(p, expr, is_not_in_set, p);
}

void wr_set_start(wr_planner *p, wr_columns *set) {
    p->set++;
    *set = (wr_columns){0};
}

bool wr_set_add(wr_planner *p, wr_columns *set, wr_column *column) {
    if (wr_set_has(p, column)) return true;
    column->set = p->set;
    return wr_planner_spend(p, WR_WORK_COPY) && WR_ADD(p, set, column);
}

bool wr_set_add_all(wr_planner *p, wr_columns *set, const wr_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        if (!wr_set_add(p, set, columns->items[i])) return false;
    }
    return true;
}

bool wr_set_add_inputs(wr_planner *p, wr_columns *set, const wr_expr *expr) {
    if (expr->kind == WR_EXPR_COLUMN) return wr_set_add(p, set, wr_column_read_by(p, expr));
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (!wr_set_add_inputs(p, set, expr->args[i])) return false;
    }
    return wr_planner_spend(p, 1);
}

// ---- Expressions

const wr_expr *wr_planner_rewrite(wr_planner *p, const wr_expr *expr, wr_rewrite_rule *rule,
                                  const void *context) {
    if (!expr) return NULL;
    const wr_expr *replacement = rule(p, expr, context);
    if (replacement != expr) return replacement;

    const wr_expr **args = NULL;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        const wr_expr *arg = wr_planner_rewrite(p, expr->args[i], rule, context);
        if (!arg) return NULL;
        if (arg == expr->args[i]) continue;
        if (!args) args = wr_planner_copy(p, expr->args, sizeof(wr_expr *) * expr->arg_count);
        if (!args) return NULL;
        args[i] = arg;
    }
    return args ? wr_expr_with_args(&p->builder, expr, args) : expr;
}

bool wr_planner_inline(wr_planner *p, const wr_expr *expr, size_t depth, wr_str at) {
    if (!expr || !wr_planner_nest(p, depth, "expressions", at)) return false;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (!wr_planner_inline(p, expr->args[i], depth + 1, at)) return false;
    }
    return wr_planner_spend(p, expr->kind == WR_EXPR_CONSTANT ? WR_WORK_BIND : WR_WORK_INLINE);
}

const wr_expr *wr_planner_bigint(wr_planner *p, int64_t value) {
    return wr_expr_constant(&p->builder, (wr_value){WR_TYPE(WR_BIGINT), .as.i64 = value});
}

const wr_expr *wr_planner_boolean(wr_planner *p, bool value) {
    return wr_expr_constant(&p->builder, (wr_value){WR_TYPE(WR_BOOLEAN), .as.boolean = value});
}

const wr_expr *wr_planner_null(wr_planner *p, wr_type type) {
    return wr_expr_constant(&p->builder, (wr_value){type, .null = true});
}

const wr_expr *wr_planner_all_of(wr_planner *p, const wr_exprs *conjuncts) {
    if (conjuncts->count == 1) return conjuncts->items[0];
    return wr_expr_call(&p->builder, WR_STR("and"), conjuncts->items, (uint32_t)conjuncts->count);
}
