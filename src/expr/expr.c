// Makes, copies and inspects the nodes of an expression.
#include "expr/expr.h"

#include "base/hash.h"
#include "data/parse.h"
#include "expr/decimal.h"
#include "expr/function.h"

#include <stdarg.h>
#include <stdio.h>

// Casts and rewrites add levels that the user did not write.
enum { DEPTH_PER_NESTING = 4 };

// How many more nodes a walk of an expression may meet than were ever made, as some are shared.
enum { REPEATS_MAX = 1 << 20 };

typedef struct wr_expr_resource {
    struct wr_expr_resource *next;
    void *resource;
    void (*release)(void *);
} wr_expr_resource;

void *wr_expr_alloc(wr_expr_builder *builder, size_t size) {
    void *memory = wr_arena_zeroed(builder->arena, size);
    if (!memory) wr_error_no_memory(builder->err);
    return memory;
}

bool wr_expr_own(wr_expr_builder *builder, void *resource, void (*release)(void *)) {
    wr_expr_resource *owned = wr_expr_alloc(builder, sizeof *owned);
    if (!owned) {
        release(resource);
        return false;
    }
    *owned = (wr_expr_resource){builder->resources, resource, release};
    builder->resources = owned;
    return true;
}

void wr_expr_builder_release(wr_expr_builder *builder) {
    for (const wr_expr_resource *owned = builder->resources; owned; owned = owned->next)
        owned->release(owned->resource);
    builder->resources = NULL;
    builder->kept_limits = NULL;
}

const wr_expr *wr_expr_refuse(wr_expr_builder *builder, const char *hint, const char *format, ...) {
    char message[2 * sizeof builder->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wr_error_set(builder->err, WR_BAD_SCRIPT, "%s", message);
    if (hint) wr_error_hint(builder->err, "%s", hint);
    return NULL;
}

// Its arguments follow it.
static wr_expr *make_node(wr_expr_builder *builder, uint32_t arg_count) {
    builder->nodes_made++;
    return wr_expr_alloc(builder, sizeof(wr_expr) + arg_count * sizeof(void *));
}

const wr_expr *wr_expr_column(wr_expr_builder *builder, uint32_t column, wr_type type) {
    wr_expr *expr = make_node(builder, 0);
    if (expr) *expr = (wr_expr){.kind = WR_EXPR_COLUMN, .type = type, .column = column};
    return expr;
}

static wr_expr *make_constant(wr_expr_builder *builder, wr_value value) {
    wr_expr *expr = make_node(builder, 0);
    if (!expr) return NULL;
    expr->kind = WR_EXPR_CONSTANT;
    expr->type = expr->constant.type = value.type;
    expr->constant.null = value.null || value.type.kind == WR_NULL;
    if (expr->constant.null) return expr;
    if (!wr_kind_is_text(value.type.kind)) {
        memcpy(&expr->constant.as, &value.as, wr_kind_width(value.type.kind));
    } else if (!wr_text_copy(builder->arena, wr_text_str(&value.as.text),
                             &expr->constant.as.text)) {
        wr_error_no_memory(builder->err);
        return NULL;
    }
    return expr;
}

const wr_expr *wr_expr_constant(wr_expr_builder *builder, wr_value value) {
    return make_constant(builder, value);
}

const wr_expr *wr_expr_null(wr_expr_builder *builder, wr_type type) {
    return make_constant(builder, (wr_value){.type = type, .null = true});
}

const wr_expr *wr_expr_bigint(wr_expr_builder *builder, int64_t value) {
    return make_constant(builder, (wr_value){.type = WR_TYPE(WR_BIGINT), .as.i64 = value});
}

const wr_expr *wr_expr_quoted(wr_expr_builder *builder, wr_str text) {
    wr_value value = {.type = WR_TYPE(WR_TEXT), .as.text = wr_text_of(text)};
    wr_expr *expr = make_constant(builder, value);
    if (expr) expr->flexible = true;
    return expr;
}

const wr_expr *wr_expr_number(wr_expr_builder *builder, wr_str digits) {
    wr_value value = {.type = WR_TYPE(WR_BIGINT)};
    if (wr_parse_bigint(digits, &value.as.i64)) return make_constant(builder, value);
    bool rounded;
    if (wr_decimal_type_of_text(digits, &value.type) &&
        wr_parse_decimal(digits, value.type, &value.as.i128, &rounded))
        return make_constant(builder, value);
    value.type = WR_TYPE(WR_DOUBLE);
    if (wr_parse_double(digits, &value.as.f64)) return make_constant(builder, value);
    return wr_expr_refuse(builder, NULL, "%s is not a number that a DOUBLE can hold",
                          wr_quote(digits).text);
}

// A call that fails is left as it is: it is an error only for the rows that reach it. Text past
// the limit is refused at once, since it is slow to make and each call around it would try again.
static const wr_expr *fold(wr_expr_builder *builder, const wr_expr *call) {
    wr_arena arena = {.pool = builder->arena->pool};
    wr_budget *budget = arena.pool->budget;
    wr_evaluator evaluator = {.budget = budget, .scratch.budget = budget};
    wr_eval eval = {.evaluator = &evaluator, .size = 1, .arena = &arena};
    wr_vector result;
    if (!wr_eval_vector(&eval, call, wr_all_rows, 1, &result)) {
        wr_error_no_memory(builder->err);
        call = NULL;
    } else if (eval.failures.count == 0) {
        wr_expr *constant = make_constant(builder, wr_vector_get(&result, 0));
        if (constant) constant->is_text_array = call->is_text_array;
        call = constant;
    } else if (evaluator.met_text_limit) {
        call = wr_expr_refuse(builder, "Raise the limit with the setting max_record_size.", "%s",
                              eval.failures.messages[0]);
    }
    wr_evaluator_release(&evaluator);
    wr_arena_clear(&arena);
    return call;
}

static const wr_limits *keep_limits(wr_expr_builder *builder) {
    const wr_limits *kept = builder->kept_limits, *now = &builder->limits;
    if (kept && kept->max_nesting == now->max_nesting &&
        kept->max_record_size == now->max_record_size)
        return kept;
    wr_limits *copy = wr_expr_alloc(builder, sizeof *copy);
    if (copy) *copy = now->max_nesting ? *now : WR_DEFAULT_LIMITS;
    builder->kept_limits = copy;
    return copy;
}

// Sums up the arguments in the call, and checks it against the limits.
static bool measure(wr_expr_builder *builder, wr_expr *call) {
    uint64_t size = 1;
    call->hash = wr_hash_word((uintptr_t)call->function, call->type.kind);
    for (uint32_t at = 0; at < call->arg_count; at++) {
        const wr_expr *arg = call->args[at];
        size += WR_MAX(arg->size, 1);
        call->depth = WR_MAX(call->depth, arg->depth + 1);
        call->hash = wr_hash_word(call->hash, wr_expr_hash(arg));
        call->can_fail |= arg->can_fail;
        call->is_volatile |= arg->is_volatile;
        call->is_deferred |= arg->is_deferred;
        call->is_correlated |= arg->is_correlated;
        call->reads_columns |= arg->reads_columns || arg->kind == WR_EXPR_COLUMN;
    }
    call->size = (uint32_t)size;
    if (call->depth > (uint64_t)call->limits->max_nesting * DEPTH_PER_NESTING) {
        return wr_expr_refuse(builder, "Split it up, or raise max_nesting.",
                              "an expression is nested too deeply for max_nesting, %" PRIu32,
                              call->limits->max_nesting);
    }
    if (size > WR_MIN(builder->nodes_made + REPEATS_MAX, UINT32_MAX)) {
        return wr_expr_refuse(builder, "Compute the parts that repeat as columns of their own.",
                              "an expression repeats more than %d parts", REPEATS_MAX);
    }
    return true;
}

static const wr_expr *make_call(wr_expr_builder *builder, const wr_function *function, wr_type type,
                                const wr_expr *const *args, uint32_t count, bool flexible) {
    bool has_null = false;
    for (uint32_t at = 0; at < count; at++) {
        if (!args[at]) return NULL;
        has_null |= args[at]->kind == WR_EXPR_CONSTANT && args[at]->constant.null;
    }
    bool foldable = !(function->flags & WR_FLEXIBLE); // a path must stay a path
    if (has_null && foldable && !(function->flags & (WR_TAKES_NULLS | WR_LAZY)))
        return wr_expr_null(builder, type);

    const wr_limits *limits = keep_limits(builder);
    wr_expr *call = limits ? make_node(builder, count) : NULL;
    if (!call) return NULL;
    const wr_expr **own_args = (const wr_expr **)(call + 1);
    for (uint32_t at = 0; at < count; at++) own_args[at] = args[at];
    *call = (wr_expr){.kind = WR_EXPR_CALL,
                      .type = type,
                      .flexible = flexible,
                      .is_text_array = function->flags & WR_TEXT_ARRAY,
                      .function = function,
                      .args = own_args,
                      .arg_count = count,
                      .can_fail = !(function->flags & (WR_NEVER_FAILS | WR_LENIENT)),
                      .is_volatile = function->flags & WR_VOLATILE,
                      .reads_columns = function->flags & WR_DEFERRED,
                      .is_deferred = function->flags & WR_DEFERRED,
                      .is_correlated = function->flags & WR_CORRELATED,
                      .limits = limits};
    if (!measure(builder, call)) return NULL;
    if (function->prepare && !function->prepare(builder, call)) return NULL;
    return foldable && !call->reads_columns && !call->is_volatile ? fold(builder, call) : call;
}

const wr_expr *wr_expr_apply(wr_expr_builder *builder, const wr_function *function, wr_type type,
                             const wr_expr *const *args, uint32_t count) {
    return make_call(builder, function, type, args, count, function->flags & WR_FLEXIBLE);
}

const wr_expr *wr_expr_with_args(wr_expr_builder *builder, const wr_expr *call,
                                 const wr_expr *const *args) {
    if (!call) return NULL;
    uint32_t same = 0;
    while (same < call->arg_count && args[same] == call->args[same]) same++;
    if (same == call->arg_count) return call;
    const wr_expr *copy =
        make_call(builder, call->function, call->type, args, call->arg_count, call->flexible);
    // The copies of one volatile call still share their values.
    if (copy && copy->kind == WR_EXPR_CALL && call->function->flags & WR_EXTENSION)
        ((wr_expr *)copy)->prepared = call->prepared;
    return copy;
}

const wr_expr *wr_expr_substitute(wr_expr_builder *builder, const wr_expr *expr,
                                  const wr_expr *const *replacements) {
    if (!expr) return NULL;
    if (expr->kind == WR_EXPR_COLUMN) return replacements[expr->column];
    if (!expr->reads_columns) return expr;
    const wr_expr **args = wr_expr_alloc(builder, expr->arg_count * sizeof(void *));
    if (!args) return NULL;
    for (uint32_t at = 0; at < expr->arg_count; at++) {
        args[at] = wr_expr_substitute(builder, expr->args[at], replacements);
        if (!args[at]) return NULL;
    }
    return wr_expr_with_args(builder, expr, args);
}

static bool same_constant(const wr_value *a, const wr_value *b) {
    if (a->null || b->null) return a->null == b->null;
    if (wr_kind_is_text(a->type.kind)) return wr_text_equal(&a->as.text, &b->as.text);
    return memcmp(&a->as, &b->as, wr_kind_width(a->type.kind)) == 0;
}

bool wr_expr_equal(const wr_expr *a, const wr_expr *b) {
    if (a == b) return true;
    if (!a || !b || a->kind != b->kind || !wr_type_equal(a->type, b->type)) return false;
    if (a->kind == WR_EXPR_COLUMN) return a->column == b->column;
    if (a->kind == WR_EXPR_CONSTANT) return same_constant(&a->constant, &b->constant);
    if (a->function != b->function || a->arg_count != b->arg_count) return false;
    for (uint32_t at = 0; at < a->arg_count; at++) {
        if (!wr_expr_equal(a->args[at], b->args[at])) return false;
    }
    return true;
}

uint64_t wr_expr_hash(const wr_expr *expr) {
    if (expr->kind == WR_EXPR_CALL) return expr->hash;
    if (expr->kind == WR_EXPR_COLUMN) return wr_hash_word(0, expr->column);
    const wr_value *value = &expr->constant;
    if (value->null) return value->type.kind;
    if (wr_kind_is_text(value->type.kind)) return wr_hash_bytes(wr_text_str(&value->as.text));
    return wr_hash_bytes((wr_str){(const char *)&value->as, wr_kind_width(value->type.kind)});
}

bool wr_expr_is_call(const wr_expr *expr, const char *name) {
    return expr->kind == WR_EXPR_CALL && wr_function_is_named(expr->function, wr_str_of(name));
}

bool wr_expr_can_fail(const wr_expr *expr) {
    return expr->can_fail;
}

bool wr_expr_is_volatile(const wr_expr *expr) {
    return expr->is_volatile;
}

bool wr_expr_is_strict(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CALL &&
           !(expr->function->flags & (WR_TAKES_NULLS | WR_LAZY | WR_DEFERRED));
}

void wr_expr_mark_columns(const wr_expr *expr, bool *used) {
    if (expr->kind == WR_EXPR_COLUMN) used[expr->column] = true;
    for (uint32_t at = 0; at < expr->arg_count; at++) wr_expr_mark_columns(expr->args[at], used);
}

bool wr_rises_always(const wr_expr *call, uint32_t at) {
    (void)call, (void)at;
    return true;
}

// A key such as t / 10 also never decreases, but it is not a time: grouping by it must keep late
// rows. So arithmetic other than a shift counts only on the way to a timestamp.
static bool gives_a_time(const wr_expr *call) {
    if (call->type.kind != WR_BIGINT) return wr_kind_is_i64(call->type.kind);
    return wr_expr_is_call(call, "+") || wr_expr_is_call(call, "-") ||
           wr_expr_is_call(call, "time_bucket") || wr_expr_is_call(call, "epoch_ms") ||
           wr_expr_is_call(call, "turn");
}

uint32_t wr_expr_monotone_column(const wr_expr *expr) {
    bool becomes_timestamp = false;
    while (expr->kind == WR_EXPR_CALL) {
        uint32_t varying = WR_NONE;
        for (uint32_t at = 0; at < expr->arg_count; at++) {
            if (wr_expr_is_known(expr->args[at])) continue;
            if (varying != WR_NONE) return WR_NONE;
            varying = at;
        }
        if (varying == WR_NONE || !expr->function->rises || !expr->function->rises(expr, varying))
            return WR_NONE;
        if (!becomes_timestamp && !gives_a_time(expr)) return WR_NONE;
        becomes_timestamp |= expr->type.kind == WR_TIMESTAMP;
        expr = expr->args[varying];
    }
    return expr->kind == WR_EXPR_COLUMN ? expr->column : WR_NONE;
}
