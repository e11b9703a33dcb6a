// The digests of what nodes are defined by.
#include "base/hash.h"
#include "expr/extension.h"
#include "ops/loop.h"
#include "plan/identity.h"
#include "runtime/watermark.h"

static uint64_t fingerprint_by_id(const void *planner, uint32_t column) {
    return ((const wr_planner *)planner)->columns.items[column]->fingerprint;
}

uint64_t wr_identify_expr(const wr_planner *p, const wr_expr *expr) {
    return expr ? wr_digest_expr(expr, fingerprint_by_id, p) : 0;
}

static bool is_value(const wr_expr *expr) {
    return expr->kind == WR_EXPR_CONSTANT && !expr->constant.null;
}

uint64_t wr_identify_conjuncts(const wr_planner *p, const wr_exprs *conjuncts) {
    uint64_t set = 0;
    for (size_t i = 0; i < conjuncts->count; i++) {
        const wr_expr *conjunct = conjuncts->items[i];
        const bool always_holds = is_value(conjunct) && conjunct->constant.as.boolean;
        if (!always_holds) set += WR_DIGEST("conjunct", wr_identify_expr(p, conjunct));
    }
    return set;
}

uint64_t wr_identify_terms(const wr_planner *p, const wr_order_term *terms, size_t count) {
    uint64_t list = 0;
    for (size_t i = 0; i < count; i++)
        list = WR_DIGEST("term", list, wr_identify_expr(p, terms[i].expr), terms[i].descending,
                         terms[i].nulls_first);
    return list;
}

static const char *plain_name(const wr_aggregate *aggregate) {
    if (!aggregate) return NULL;
    return strcmp(aggregate->name, "stddev_samp") == 0 ? "stddev"
           : strcmp(aggregate->name, "var_samp") == 0  ? "variance"
                                                       : aggregate->name;
}

// As count(1) does.
static bool counts_all_rows(const wr_rel_call *call) {
    const wr_aggregate_request *request = &call->request;
    return call->aggregate && strcmp(call->aggregate->name, "count") == 0 && !request->distinct &&
           request->arg_count == 1 && is_value(request->args[0]);
}

uint64_t wr_identify_call(const wr_planner *p, const wr_rel_call *call) {
    const wr_aggregate_request *request = &call->request;
    const wr_aggregate *aggregate = call->aggregate;
    uint64_t args = 0;
    for (uint32_t i = 0; !counts_all_rows(call) && i < request->arg_count; i++)
        args = wr_hash_word(args, wr_identify_expr(p, request->args[i]));
    const uint64_t function = aggregate && aggregate->extension
                                  ? wr_extension_digest(aggregate->extension)
                                  : wr_digest_text(plain_name(aggregate));
    return WR_DIGEST("aggregate", function, aggregate && aggregate->is_reversible,
                     request->distinct, args,
                     wr_identify_terms(p, request->order, request->order_count),
                     wr_identify_expr(p, call->filter));
}

static uint64_t identify_term(wr_loop_term term) {
    return WR_DIGEST("term", term.base, term.ticks);
}

static uint64_t identify_loop(const wr_loop *loop) {
    return WR_DIGEST("loop", identify_term(loop->from), loop->has_to ? identify_term(loop->to) : 0,
                     loop->step, identify_term(loop->low), identify_term(loop->high));
}

uint64_t wr_identify_window(const wr_window *window) {
    if (!window) return 0;
    const wr_windows *shape = &window->shape;
    uint64_t id = WR_DIGEST("window", window->kind, shape->kind, shape->unit, shape->range,
                            shape->slide, shape->offset, shape->day_starts_at,
                            shape->zone ? wr_name_hash(0, wr_str_of(wr_zone_name(shape->zone))) : 0,
                            wr_timed_print_of(window->time));
    if (shape->loop) id = wr_hash_word(id, identify_loop(shape->loop));
    return window->timeout_us ? WR_DIGEST("timeout", id, window->timeout_us) : id;
}

uint64_t wr_identify_watermark(const wr_watermark_spec *watermark) {
    if (!watermark) return 0;
    const uint64_t id = WR_DIGEST("watermark", watermark->by_rows, watermark->slack,
                                  watermark->max_jump, watermark->max_ahead_us, watermark->idle_us);
    if (watermark->ignores_rows) return WR_DIGEST("punctuated", id);
    return wr_watermark_adapts(watermark) ? WR_DIGEST("adaptive", id, wr_trails_kept(watermark))
                                          : id;
}

uint64_t wr_identify_list(const wr_columns *columns, wr_column_print *print) {
    uint64_t list = 0;
    for (size_t i = 0; i < columns->count; i++) list = wr_hash_word(list, print(columns->items[i]));
    return list;
}

uint64_t wr_identify_set(const wr_columns *columns, wr_column_print *print) {
    uint64_t set = 0;
    for (size_t i = 0; i < columns->count; i++)
        set += WR_DIGEST("member", print(columns->items[i]));
    return set;
}
